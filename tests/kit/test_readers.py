"""The readers of labelled values, folds and searches."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection, naive_bayes, pipeline, preprocessing

from binclass.checks import Mistake, models
from binclass.checks.declared import lending
from binclass.checks.labelled import by_label, each_labelled, labelled_numbers, labelled_table
from binclass.checks.measures import area_under_roc, count_outcomes

RATES = pd.Series({"under_30": 0.25, "Men": 0.5}, name="rate")
ENDS = pd.DataFrame({"Low": [1, 3], "high": [2, 4], "n": [9, 9]}, index=["a", "b"])
X, y = np.random.default_rng(0).integers(9, size=(12, 1)), np.arange(12) % 2


@pytest.mark.parametrize(
    "value",
    [
        RATES,
        RATES.to_dict(),
        RATES.to_frame(),
        RATES.to_frame().T,
        RATES.reset_index(),
        RATES.to_frame().assign(n=3),
    ],
)
def test_numbers_are_found_by_label_in_any_container(value):
    assert labelled_numbers(value, "rates", ["men", "under 30"], "rate") == [0.5, 0.25]
    assert by_label(value, "rates", "rate") == RATES.to_dict()


@pytest.mark.parametrize("value", [ENDS, ENDS.T, ENDS.iloc[::-1, ::-1], ENDS.reset_index()])
def test_a_table_is_read_by_label_whichever_way_it_lies(value):
    assert labelled_table(value, "ends", ["a", "b"], ["low", "high"]).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("value", [ENDS, ENDS.T, {"A": [1, 2, 9], "b": (3, 4, 9)}])
def test_each_entry_that_is_there_is_read(value):
    assert {key: list(each) for key, each in each_labelled(value, "v", ["a", "z"]).items()} == {
        "a": [1, 2, 9]
    }


@pytest.mark.parametrize(
    ("value", "words"),
    [([0.5], "should be a Series"), (RATES, "nothing labelled `women`"), (None, "`return`")],
)
def test_a_missing_label_is_named(value, words):
    with pytest.raises(Mistake, match=words):
        labelled_numbers(value, "rates", ["women"])


@pytest.mark.parametrize(
    ("folds", "repeats", "covers"),
    [
        (3, True, True),
        (model_selection.KFold(3, shuffle=True), False, True),
        (model_selection.ShuffleSplit(3, random_state=0), True, False),
    ],
)
def test_folds(folds, repeats, covers):
    assert models.is_repeatable(folds) == repeats
    assert models.holds_out_each_row_equally(models.held_out(folds, X, y), len(y)) == covers


def test_a_search_is_read_without_fitting_it_again():
    model = pipeline.make_pipeline(preprocessing.StandardScaler(), naive_bayes.GaussianNB())
    search = model_selection.GridSearchCV(model, {"gaussiannb__var_smoothing": [0.1, 1]}, cv=3)
    with pytest.raises(Mistake, match="after `fit`"):
        models.fitted_search(search, "search")
    best = models.fitted_model(search.fit(X, y), "search")
    assert models.fold_scores(search).mean(axis=1) == pytest.approx(search.cv_results_["mean_test_score"])
    assert models.inner_models(best) == [best, best[0], best[1]]


def test_the_measures_agree_with_scikit_learn():
    assert area_under_roc(y, X[:, 0]) == pytest.approx(metrics.roc_auc_score(y, X[:, 0]))
    assert count_outcomes(y, X > 4).tolist() == metrics.confusion_matrix(y, X > 4).tolist()


def test_what_is_lent_is_taken_back_after_an_error():
    namespace = {}
    exec("first = abs\ndef second(): return 1 / first(-1)", namespace)
    with pytest.raises(ZeroDivisionError), lending(namespace["second"], {"first": lambda _: 0}):
        namespace["second"]()
    assert namespace["second"]() == 1
