"""Reading the six models and their searches."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from binclass.checks import Answers, Mistake, NotAttempted, attempt, labels, matrix, number, vector
from binclass.checks.labelled import Reader, by_label, each_labelled, one_of
from binclass.checks.models import (
    distinct_candidates,
    fitted_model,
    fitted_search,
    fold_scores,
    held_out,
    ranking,
    rows_of,
)
from binclass.checks.questions import Data
from binclass.checks.selection import follows_test_outcomes

METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc")
# Each model's variable, and the scikit-learn classes that it may be or hold.
FAMILIES = {
    "logit": ("LogisticRegression", "LogisticRegressionCV"),
    "knn": ("KNeighborsClassifier",),
    "tree": ("DecisionTreeClassifier",),
    "forest": ("RandomForestClassifier",),
    "svm": ("SVC", "NuSVC", "LinearSVC"),
    "network": ("MLPClassifier",),
}


def model_name(value: Any, name: str) -> str:
    return one_of(value, name, FAMILIES)


def own_metric(answers: Answers) -> str:
    """Any of scikit-learn's, since one that is not on offer has cost its point in part 5.3."""
    from sklearn.metrics import get_scorer_names

    is_known = isinstance(answers.metric, str) and answers.metric in get_scorer_names()
    return answers.metric if is_known else one_of(answers.metric, "metric", METRICS)


def each_model(value: Any, name: str, read: Reader = vector) -> Data:
    return each_labelled(value, name, list(FAMILIES), read)


def number_by_model(value: Any, name: str) -> Data:
    return each_model(by_label(value, name), name, number)


def describe(answers: Answers, name: str) -> Data:
    """The model's kind, and its scores for the training rows beside those of a copy fitted on them here."""
    from sklearn.base import clone

    model, (X, y) = fitted_model(getattr(answers, name), name), rows_of(answers, "train")
    settings = model.get_params()
    return {
        "family": name,
        "classes": [type(each).__name__ for each in (model, *settings.values())],
        "is_seeded": all(isinstance(settings[key], int) for key in settings if key.endswith("random_state")),
        "metric": own_metric(answers),
        "ranking": ranking(model, X),
        "refitted": ranking(attempt(clone(model).fit, X, y), X),
        "follows_test": follows_test(answers, name, lambda each: repr(fitted_model(each, name))),
    }


def follows_test(answers: Answers, name: str, read: Callable[[Any], str]) -> bool:
    """The other answers stay as they are, so that no other search runs again."""
    others = [each for family in FAMILIES if family != name for each in (family, f"{family}_search")]
    given = [*others, "folds", "cv_scores"]
    return follows_test_outcomes(answers, name, read, outcome="Survived", given=given)


def scores_by_metric(model: Any, X: Any, y: Any, cv: Any, own: str) -> dict[str, list[float]]:
    from sklearn.model_selection import cross_validate

    metrics = list(dict.fromkeys([*METRICS, own]))
    results = attempt(cross_validate, model, X, y, cv=cv, scoring=metrics)
    return {metric: results[f"test_{metric}"].tolist() for metric in metrics}


def tuning(answers: Answers, name: str) -> Data:
    """A search's scores, with the chosen candidate's scores computed afresh."""
    from sklearn.base import clone
    from sklearn.metrics import get_scorer

    search = fitted_search(getattr(answers, f"{name}_search"), f"{name}_search")
    seen, train, test = describe(answers, name), rows_of(answers, "train"), rows_of(answers, "test")
    settings, table = search.cv_results_["params"], fold_scores(search, seen["metric"])
    candidates = [clone(search.estimator).set_params(**each) for each in settings]
    means = np.nan_to_num(table.mean(axis=1))
    model = fitted_model(getattr(answers, name), name)
    matching = [place for place, each in enumerate(settings) if _has_settings(model, each)]
    chosen = max(matching, key=means.__getitem__, default=None)
    shown = int(means.argmax()) if chosen is None else chosen
    seen |= {"table": table, "chosen": chosen, "shown": shown, "folds": held_out(search.cv, *train)}
    seen["candidates"] = distinct_candidates(search, seen["metric"])
    seen["scoring"] = "accuracy" if search.scoring is None else str(search.scoring)
    seen["again"] = scores_by_metric(candidates[shown], *train, search.cv, seen["metric"])
    # The test rows are read only to explain scores, or a choice, that the training rows do not explain.
    seen["with_test_rows"], seen["test_scores"] = [], []
    if not any(np.allclose(table[shown], scores) for scores in seen["again"].values()):
        seen["with_test_rows"] = list(
            _with_test_rows(candidates[shown], train, test, search.cv, seen["metric"])
        )
    if means[shown] < means.max():
        score = get_scorer(seen["metric"])
        seen["test_scores"] = [
            attempt(score, attempt(each.fit, *train), *test) if mean else 0.0
            for each, mean in zip(candidates, means, strict=True)
        ]
    return seen


def outputs_on_test_rows(answers: Answers) -> Data:
    """What each model that is ready says about the test rows."""
    outputs = {}
    for name in FAMILIES:
        with contextlib.suppress(NotAttempted, Mistake):
            model = fitted_model(getattr(answers, name), name)
            predicted = labels(attempt(model.predict, answers.X_test), name)
            outputs[name] = {"labels": predicted, "ranking": ranking(model, answers.X_test)}
    return {"outputs": outputs}


def _has_settings(model: Any, settings: Mapping[str, Any]) -> bool:
    """Whether or not either is in a pipeline, which puts its step's name before each setting."""
    own = model.get_params()
    own = {key.rpartition("__")[2]: value for key, value in own.items()} | own
    pairs = ((own.get(key, own.get(key.rpartition("__")[2])), value) for key, value in settings.items())
    return all(repr(left) == repr(right) or np.array_equal(left, right) for left, right in pairs)


def _with_test_rows(model: Any, train: tuple, test: tuple, cv: Any, own: str) -> Iterator[list[float]]:
    """The fold scores that a search of the test rows would give, and one of all the rows."""
    everyone = np.vstack([matrix(train[0], "X_train"), matrix(test[0], "X_test")]), np.r_[train[1], test[1]]
    for X, y in (test, everyone):
        with contextlib.suppress(Mistake):
            yield from scores_by_metric(model, X, y, cv, own).values()
