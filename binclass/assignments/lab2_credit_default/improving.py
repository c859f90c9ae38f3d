"""Part 4: a pipeline that treats repayment status as categories. It is judged by how it behaves."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import log_loss

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import CONDUCT, PERSONAL, STATUS
from binclass.assignments.credit_labs.checks import (
    STILL_A_NUMBER,
    left_out,
    require_every_column,
    require_test_rows,
    taken_as_numbers,
)
from binclass.assignments.lab2_credit_default.preparing import identify, rebuild, split_clients
from binclass.assignments.lab2_credit_default.recipes import PREDICTORS, plain_logit
from binclass.checks import (
    ROUNDED,
    Answers,
    Mistake,
    Seen,
    attempt,
    judge,
    probabilities,
    probe,
    require_match,
    same,
)
from binclass.checks.answers import WRONG_FORM
from binclass.checks.labelled import columns_of
from binclass.checks.models import predicted_probabilities
from binclass.checks.questions import Data

SAMPLE = 40
UNSEEN_STATUS = 9


def _pipeline(answers: Answers) -> Any:
    """The scorecard, or the winner of the search that tuned it."""
    return getattr(answers.scorecard, "best_estimator_", answers.scorecard)


def _inputs(model: Any, rows: pd.DataFrame) -> list[str]:
    if not hasattr(model, "steps"):
        raise Mistake(WRONG_FORM, "`scorecard` should be one scikit-learn pipeline that ends in the logit.")
    columns = list(getattr(model, "feature_names_in_", CONDUCT))
    if missing := [column for column in columns if column not in rows.columns]:
        hint = f"`scorecard` expects a column `{missing[0]}`. Can it take a client's row as it is in `test`?"
        raise Mistake("prepared outside the pipeline", hint)
    return columns


def _predict(model: Any, rows: pd.DataFrame) -> np.ndarray:
    return predicted_probabilities(model, rows[_inputs(model, rows)], "scorecard")


def _accepts_a_new_status(model: Any, sample: pd.DataFrame) -> bool:
    unseen = str(UNSEEN_STATUS) if isinstance(sample["PAY_1"].iloc[0], str) else UNSEEN_STATUS
    try:
        _predict(model, sample.assign(**dict.fromkeys(STATUS, unseen)))
    except Mistake:
        return False
    return True


def _left_out(model: Any, train: pd.DataFrame) -> list[str]:
    given = _inputs(model, train)
    dropped = attempt(left_out, model, train[given], [column for column in CONDUCT if column in given])
    return [column for column in CONDUCT if column in dropped or column not in given]


def _refits(model: Any, train: pd.DataFrame, test: pd.DataFrame) -> Data:
    """What the pipeline gives a few clients, and what it would give after a fit on either set of rows."""
    columns, sample = _inputs(model, train), train.head(SAMPLE)

    def outputs(fitted: Any) -> Data:
        prepared = fitted[:-1].transform(sample[columns]) if len(fitted) > 1 else sample[columns]
        return {"p": _predict(fitted, sample), "prepared": np.ravel(abs(prepared).sum(axis=1)).astype(float)}

    def refit(rows: pd.DataFrame) -> Data:
        return outputs(clone(model).fit(rows[columns], rows["default"]))

    own, honest = attempt(outputs, model), attempt(refit, train)
    unchanged = all(same(own[key], honest[key]) for key in own)
    leaky = [] if unchanged else [attempt(refit, rows) for rows in (pd.concat([train, test]), test)]
    return {"own": own, "honest": honest, "leaky": leaky}


@probe(
    "4.1 Status as categories, in a pipeline",
    after=[split_clients],
    hint="`make_column_transformer` takes pairs of (transformer, list of columns), and drops the rest.\n"
    "Put it before `LogisticRegression(max_iter=1000)` in `make_pipeline`, and fit on `train[CONDUCT]`.",
    revisit="lecture 8, section 4 (Engineer features)",
)
def category_pipeline(answers: Answers) -> Data:
    model, train, test = _pipeline(answers), answers.train, answers.test
    identity = identify(train, "train")
    identify(test, "test")
    columns_of(train, "train", CONDUCT)
    p_train, sample = _predict(model, train), train.head(SAMPLE)
    barred = [column for column in ["default", "ID", *PERSONAL] if column in sample.columns]
    shuffled = {c: _predict(model, sample.assign(**{c: np.roll(sample[c], 1)})) for c in barred}
    return {
        "train": identity,
        "p_train": p_train,
        "library": type(model[-1]).__module__,
        "uses": [column for column, p in shuffled.items() if not same(p, p_train[:SAMPLE], atol=0)],
        "numbers": taken_as_numbers(partial(_predict, model), train),
        "left_out": _left_out(model, train),
        "accepts_new": _accepts_a_new_status(model, sample),
        **_refits(model, train, test),
    }


@judge(category_pipeline, weight=0)
def is_a_logit_without_the_outcome(seen: Seen) -> None:
    if "default" in seen.uses:
        raise Mistake(checks.OUTCOME_LEAK, "The predictions use `default`. Will you know it in September?")
    if seen.library.startswith("sklearn.") and not seen.library.startswith("sklearn.linear_model"):
        raise Mistake("not a logit", "End the pipeline with a logistic regression. Lab 3 tries the others.")


@judge(category_pipeline, weight=3)
def takes_every_column_in_its_form(seen: Seen) -> None:
    if seen.numbers:
        hint = f"Each step in `{seen.numbers[0]}` adds the same amount to the log-odds. Is it encoded?"
        raise Mistake(STILL_A_NUMBER, hint, credit=0 if "PAY_1" in seen.numbers else 0.5)
    require_every_column(seen.left_out)


@judge(category_pipeline, weight=2)
def learns_from_the_training_rows(seen: Seen) -> None:
    def is_leaky(output: str) -> bool:
        own = np.array(seen.own[output])
        honest = np.abs(own - seen.honest[output]).max()
        return any(np.abs(own - leaky[output]).max() < honest / 10 for leaky in seen.leaky)

    if is_leaky("p"):
        raise Mistake("fitted on the test rows", "`scorecard` has seen the test clients. What went to `fit`?")
    if is_leaky("prepared"):
        hint = "The scaler or the encoder has seen the test clients. Fit the whole pipeline on `train`."
        raise Mistake("prepared before the split", hint)


@judge(category_pipeline, weight=2)
def fits_the_training_rows(seen: Seen) -> None:
    (train,) = rebuild(seen.train)
    y = train["default"]
    if _is_calibrated_for_equal_classes(np.array(seen.p_train), y.to_numpy()):
        raise checks.REWEIGHTED.mistake()
    benchmark = log_loss(y, plain_logit(train).predict_proba(train[PREDICTORS]))
    # Missing columns have already cost their points.
    if not seen.left_out and log_loss(y, seen.p_train) > 1.02 * benchmark:
        hint = "It fits `train` worse than the paper's logit. Is the money scaled, and inside the pipeline?"
        raise Mistake("poor fit", hint)


def _is_calibrated_for_equal_classes(p: np.ndarray, y: np.ndarray) -> bool:
    """A logit's mean probability is the share of positives, under the weights that it was fitted with."""
    return bool(abs((p[y == 0].mean() + p[y == 1].mean()) / 2 - 0.5) < 0.02)


@judge(category_pipeline)
def judges_conduct_alone(seen: Seen) -> None:
    if seen.uses:
        raise Mistake("not conduct alone", f"The predictions depend on `{seen.uses[0]}`. Use only `CONDUCT`.")


@judge(category_pipeline)
def copes_with_a_new_status(seen: Seen) -> None:
    if not seen.accepts_new:
        hint = "A status that is not in `train` raises an error. See `OneHotEncoder`'s `handle_unknown`."
        raise Mistake("fails on a new status", hint)


@probe(
    "4.2 Forecast the test clients",
    after=[category_pipeline],
    hint="The pipeline prepares the columns itself. Give `predict_proba` the same columns of `test` "
    "as you gave `fit` of `train`.",
    revisit="lecture 4, section 1 (From probability to action)",
)
def scorecard_forecast(answers: Answers) -> Data:
    p, n_train = probabilities(answers.p_hat, "p_hat"), len(identify(answers.train, "train")["ID"])
    identify(answers.test, "test")
    require_test_rows(len(p), n_train, len(answers.test), "p_hat")
    return {"p": p, "own": _predict(_pipeline(answers), answers.test)}


@judge(scorecard_forecast)
def forecasts_with_the_scorecard(seen: Seen) -> None:
    other = Mistake("not the scorecard's forecast", "Did you change `scorecard` or `test` after making it?")
    require_match(seen.p, seen.own, [checks.OTHER_CLASS, checks.LABELS], other, name="p_hat", within=ROUNDED)
