"""Part 3: the paper's two measures, and its logit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import CONDUCT, area_ratio, error_rate
from binclass.assignments.credit_labs.checks import require_test_rows
from binclass.assignments.lab2_credit_default.preparing import identify, rebuild, split_clients
from binclass.assignments.lab2_credit_default.recipes import PREDICTORS, plain_logit
from binclass.checks import RATE, Answers, Mistake, Seen, Slip, judge, probabilities, probe, require_match
from binclass.checks.answers import attempt_on_example
from binclass.checks.labelled import labelled_numbers
from binclass.checks.questions import Data

# Sound choices of scaler, solver and mild penalty move the probabilities by less than this.
SOUND_DISTANCE = 0.03
# No slip is this near to the right probabilities, so none needs to be fitted.
SAME_MODEL = 2e-4


def forecasts() -> Data:
    rng = np.random.default_rng(2)
    chances = [rng.beta(2, 4, size).round(3) for size in (61, 237, 413)]
    return {"cases": [{"y": (rng.random(len(p)) < p).astype(int), "p": p} for p in chances]}


@probe(
    "3.1 The paper's two measures",
    examples=forecasts,
    hint="`p >= 0.5` gives the predictions, and the error is the share of them that differ from `y`.\n"
    "`metrics.roc_auc_score` takes the outcomes first, then the probabilities.",
    revisit="lecture 4, section 6 (The ROC curve and AUC)",
)
def paper_measures(answers: Answers, cases: list[Data]) -> Data:
    results = [attempt_on_example(answers.score, pd.Series(case["y"]), np.array(case["p"])) for case in cases]
    errors, ratios = np.transpose(
        [labelled_numbers(each, "score(y, p)", ["error", "area ratio"]) for each in results]
    )
    return {"errors": errors, "ratios": ratios}


@judge(paper_measures)
def measures_the_error(seen: Seen, inputs: Seen) -> None:
    other = Mistake(
        "wrong error rate", "Predict default when `p >= 0.5`. What share of predictions is wrong?"
    )
    errors = [error_rate(**case) for case in inputs.cases]
    require_match(seen.errors, errors, [checks.ACCURACY], other, name="error", within=RATE)


@judge(paper_measures)
def measures_the_area_ratio(seen: Seen, inputs: Seen) -> None:
    of_labels = [area_ratio(case["y"], np.array(case["p"]) >= 0.5) for case in inputs.cases]
    known = [checks.AUC, checks.FROM_LABELS.giving(of_labels)]
    other = Mistake("wrong area ratio", "How is the area ratio related to AUC?")
    ratios = [area_ratio(**case) for case in inputs.cases]
    require_match(seen.ratios, ratios, known, other, name="area ratio", within=RATE)


@probe(
    "3.2 Fit the paper's logit",
    after=[split_clients],
    hint="`make_pipeline(StandardScaler(), LogisticRegression())` scales and fits together.\n"
    "Fit it on `train[PREDICTORS]`, then take column 1 of `predict_proba(test[PREDICTORS])`.",
    revisit="lecture 8, section 5 (Fit a benchmark)",
)
def paper_logit(answers: Answers) -> Data:
    p = probabilities(answers.p_paper, "p_paper")
    return {"p": p, "train": identify(answers.train, "train"), "test": identify(answers.test, "test")}


@judge(paper_logit)
def reproduces_the_logit(seen: Seen) -> None:
    train, test = rebuild(seen.train, seen.test)
    p = np.array(seen.p)
    require_test_rows(len(p), len(train), len(test), "p_paper")
    if train["default"].nunique() < 2:
        raise Mistake("one class only", "`train` needs both payers and defaulters. Did you split at random?")
    if np.mean(np.abs(p - test["default"])) < 0.05:
        raise Mistake(
            checks.OUTCOME_LEAK, "No model of default is this good. Is `default` among its columns?"
        )
    if np.isin(p, (0, 1)).all():
        raise checks.LABELS.mistake()
    # With no penalty, and with scikit-learn's usual one.
    distance = min(
        _distance(p, plain_logit(train, C=C).predict_proba(test[PREDICTORS])[:, 1]) for C in (1e4, 1)
    )
    if distance < SAME_MODEL:
        return
    nearest = min(_slips(train, test), key=lambda slip: _distance(p, slip.value))
    # Solvers and scalers differ a little, so a slip cannot fit exactly. It must explain most of the distance.
    if _distance(p, nearest.value) < min(distance / 3, SOUND_DISTANCE):
        raise nearest.mistake()
    if distance > SOUND_DISTANCE:
        raise Mistake(
            "not the paper's logit",
            "Did all 23 `PREDICTORS` go in as numbers, with little or no penalty? "
            "If the solver warned that it had not converged, scale the columns first.",
        )


def _distance(p: np.ndarray, q: np.ndarray) -> float:
    return float(np.sqrt(np.mean((p - q) ** 2)))


def _slips(train: pd.DataFrame, test: pd.DataFrame) -> Iterator[Slip]:
    """The probabilities that each common mistake would give on the student's own split."""

    def predicted(rows: pd.DataFrame, columns: list[str] = PREDICTORS, **options: Any) -> np.ndarray:
        return plain_logit(rows, columns, **options).predict_proba(test[columns])[:, 1]

    scaler, logit = plain_logit(train)
    yield checks.OTHER_CLASS.giving(logit.predict_proba(scaler.transform(test[PREDICTORS]))[:, 0])
    hint = "The test rows were scaled by their own means. Whose means did the model learn with?"
    rescaled = logit.predict_proba(scaler.fit_transform(test[PREDICTORS]))[:, 1]
    yield Slip("scaler refitted on the test rows", rescaled, hint, credit=0.5)
    hint = "This model has seen the test clients. Which table went to `fit`?"
    for rows in (pd.concat([train, test]), test):
        if rows["default"].nunique() == 2:
            yield Slip("fitted on the test rows", predicted(rows), hint)
    yield checks.REWEIGHTED.giving(predicted(train, class_weight="balanced"))
    hint = "The model has no constant. statsmodels adds none unless you ask, with `sm.add_constant`."
    yield Slip("no intercept", predicted(train, fit_intercept=False), hint, credit=0.5)
    hint = "The paper's logit takes the 23 `PREDICTORS`, and no `ID`."
    for columns in (["ID", *PREDICTORS], CONDUCT):
        yield Slip("wrong columns", predicted(train, columns), hint, credit=0.5)
