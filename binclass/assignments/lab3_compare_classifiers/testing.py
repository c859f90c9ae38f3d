"""Parts 3 and 4: naming the champion by cross-validation, then one look at the test rows."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import C_FN, C_FP, TAU, area_ratio, cost_per_client, error_rate
from binclass.assignments.credit_labs.checks import require_test_rows
from binclass.assignments.lab3_compare_classifiers import contestants
from binclass.assignments.lab3_compare_classifiers.recipes import MEASURES, MODELS
from binclass.assignments.lab3_compare_classifiers.searches import SAMPLE, checked_rows
from binclass.checks import (
    RATE,
    ROUNDED,
    Answers,
    Mistake,
    Seen,
    Slip,
    Tolerance,
    judge,
    matches,
    probabilities,
    probe,
    require_match,
)
from binclass.checks.answers import WRONG_FORM
from binclass.checks.labelled import columns_of, labelled_numbers, labelled_table, one_of
from binclass.checks.measures import area_under_roc
from binclass.checks.models import fitted_search, predicted_probabilities
from binclass.checks.questions import Data


def _searches(answers: Answers) -> dict[str, Any]:
    searches = answers.searches
    if not isinstance(searches, Mapping) or not all(name in searches for name in MODELS):
        raise Mistake(WRONG_FORM, f"`searches` should be a dict with the keys {', '.join(MODELS)}.")
    return {name: fitted_search(searches[name], f'searches["{name}"]', refitted=True) for name in MODELS}


@probe(
    "3.1 Name the champion",
    after=[getattr(contestants, f"tuned_{name}") for name in MODELS],
    hint="A search keeps its winner's mean score on the held-out folds in `best_score_`.\n"
    "A Series' `idxmax` gives the label of its largest entry.",
    revisit="lecture 8, section 7 (Test once)",
)
def choose_champion(answers: Answers) -> Data:
    searches, scores = _searches(answers), labelled_numbers(answers.cv_scores, "cv_scores", MODELS)
    best = [search.best_score_ for search in searches.values()]
    chosen, test_auc = MODELS.index(one_of(answers.champion, "champion", MODELS)), []
    # Predicting the test rows takes seconds, so it is done only when there is something to explain.
    if not matches(scores, best, ROUNDED) or chosen != np.argmax(best):
        X, y = checked_rows(answers, "test")
        test_auc = [area_under_roc(y, predicted_probabilities(searches[name], X, name)) for name in MODELS]
    return {"scores": scores, "best": best, "chosen": chosen, "test_auc": test_auc}


ON_TEST = Slip(
    "chosen on the test rows",
    None,
    "This follows the test scores. If they choose, what is left to test the winner?",
)


@judge(choose_champion)
def lists_the_cross_validated_scores(seen: Seen) -> None:
    other = Mistake("not the cross-validated scores", "Which score did each get on its held-out folds?")
    within = Tolerance(atol=1e-4, decimals=2, percent=True)
    require_match(
        seen.scores, seen.best, [ON_TEST.giving(seen.test_auc)], other, name="cv_scores", within=within
    )


@judge(choose_champion)
def follows_the_scores(seen: Seen) -> None:
    if seen.scores[seen.chosen] == max(seen.scores):
        return
    if seen.test_auc and seen.chosen == np.argmax(seen.test_auc):
        raise ON_TEST.mistake()
    raise Mistake("not the best score", "We agreed that the highest cross-validated AUC would win.")


def _forecasts(answers: Answers) -> dict[str, np.ndarray]:
    return columns_of(answers.p_test, "p_test", MODELS, probabilities)


@probe(
    "4.1 One look at the test clients",
    after=[choose_champion],
    hint="A fitted search predicts with its best model, so `search.predict_proba(X_test)` works.\n"
    "A dict of arrays makes a DataFrame.",
    revisit="lecture 8, section 7 (Test once)",
)
def one_look(answers: Answers) -> Data:
    p, (X, _) = _forecasts(answers), checked_rows(answers, "test")
    require_test_rows(len(p["logit"]), len(checked_rows(answers, "train")[0]), len(X), "p_test")
    sample = np.linspace(0, len(X) - 1, SAMPLE).astype(int)
    own = {
        name: predicted_probabilities(search, X.iloc[sample], name)
        for name, search in _searches(answers).items()
    }
    return {"given": {name: p[name][sample] for name in MODELS}, "own": own}


def _nearly_all_agree(given: Any, right: Any) -> bool:
    """Nearest neighbours may break a tie in distance differently in a smaller batch."""
    return bool(np.mean(np.abs(np.subtract(given, right, dtype=float)) < 6e-3) > 0.95)


@judge(one_look)
def forecasts_with_each_model(seen: Seen) -> None:
    for name in MODELS:
        other = Mistake("not this model's forecast", "Did you change its search after making `p_test`?")
        known = [checks.LABELS, checks.OTHER_CLASS]
        require_match(seen.given[name], seen.own[name], known, other, name=name, within=_nearly_all_agree)


def forecasts_and_outcomes(answers: Answers) -> Data:
    """`p_test`, with the outcomes of its clients. Predicting the wrong ones has already cost its points."""
    p = _forecasts(answers)
    for part in ("test", "train"):
        _, y = checked_rows(answers, part)
        if len(y) == len(p["logit"]):
            return {"p": p, "y": y}
    raise Mistake("wrong length", "`p_test` should have one row for each test client.")


@probe(
    "4.2 The results",
    after=[one_look],
    hint="Write a function from one column of `p_test` to a dict of three numbers, and apply it to each.\n"
    "The error cuts at 0.5, the cost cuts at `TAU`, and the area ratio does not cut at all.",
    revisit="lecture 4, section 10 (Three thresholds compared)",
)
def results_table(answers: Answers) -> Data:
    results = labelled_table(answers.results, "results", MODELS, MEASURES)
    return {"results": results.T, **forecasts_and_outcomes(answers)}


def _each_model(seen: Seen, measure: Callable[[Any, np.ndarray], float]) -> list[float]:
    return [measure(seen.y, np.array(p)) for p in seen.p.values()]


@judge(results_table)
def reports_the_errors(seen: Seen) -> None:
    # KNN can give exactly one half, which `predict` and `round` count as a payer.
    right, also = _each_model(seen, error_rate), [_each_model(seen, lambda y, p: error_rate(y, p > 0.5))]
    other = Mistake("wrong error rate", "The paper's error cuts at 0.5.")
    require_match(seen.results[0], right, [checks.ACCURACY], other, name="error", within=RATE, also=also)


@judge(results_table)
def reports_the_area_ratios(seen: Seen) -> None:
    def of_labels(cut: float) -> Slip:
        return checks.FROM_LABELS.giving(_each_model(seen, lambda y, p: area_ratio(y, p >= cut)))

    right, known = _each_model(seen, area_ratio), [of_labels(0.5), of_labels(TAU), checks.AUC]
    other = Mistake("wrong area ratio", "`area_ratio` takes the outcomes first, then the probabilities.")
    require_match(seen.results[1], right, known, other, name="area ratio", within=RATE)


@judge(results_table)
def reports_the_costs(seen: Seen) -> None:
    def priced(cut: float, *costs: float) -> list[float]:
        return _each_model(seen, lambda y, p: cost_per_client(y, p >= cut, *costs))

    known = [
        checks.CUT_AT_HALF.giving(priced(0.5)),
        checks.COSTS_SWAPPED.giving(priced(TAU, C_FN, C_FP)),
        checks.TOTAL_COST.giving(lambda right: right * len(seen.y)),
    ]
    other = Mistake("wrong cost", "Count each kind of error at `TAU`, and price it.")
    # A tree or KNN can give exactly `TAU`, where either action costs the same on average.
    also = [priced(np.nextafter(TAU, 1))]
    require_match(seen.results[2], priced(TAU), known, other, name="cost", within=ROUNDED, also=also)
