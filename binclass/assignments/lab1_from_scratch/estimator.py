"""Part 6: the class, and its use inside scikit-learn."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from binclass.assignments.lab1_from_scratch import library
from binclass.assignments.lab1_from_scratch.curvature import errors_step, ridge_step
from binclass.assignments.lab1_from_scratch.written import LIBRARIES, ready_made, versions_before
from binclass.assignments.logit_cases import NO_INTERCEPT, Array, problem, with_ones
from binclass.assignments.logit_formulas import slip
from binclass.checks import (
    Answers,
    Mistake,
    Seen,
    Tolerance,
    attempt,
    judge,
    labels,
    matches,
    probe,
    require_match,
    same,
    vector,
)
from binclass.checks.answers import WRONG_FORM
from binclass.checks.from_scratch import calls_no_library, lending, read_alone
from binclass.checks.questions import Data

PART_CREDIT = 0.4
STRENGTH = 0.2
FOLDS = 5


def _training_and_new_rows() -> Data:
    case = problem(108, 80, 5)
    return {"X": case["X"][:65, 1:], "y": case["y"][:65], "new": case["X"][65:, 1:]}


def _attribute(model: Any, name: str) -> np.ndarray:
    if getattr(model, name, None) is None:
        raise Mistake("attribute missing", f"After `fit` with no penalty, the model should have `{name}`.")
    return vector(getattr(model, name), name)


@probe(
    "6.1 The estimator",
    examples=_training_and_new_rows,
    after=[errors_step, ridge_step],
    hint="Each method is a few lines, as your functions do the work. `fit` and `predict_proba` both begin "
    "with `with_ones(X)`. `np.column_stack` makes the two columns, and `predict` can call `predict_proba`.",
    revisit="lecture 3, section 13 (scikit-learn penalises by default)",
)
def class_step(answers: Answers, **rows: Any) -> Data:
    own = answers.ScratchLogit
    return read_alone(own, lambda: _fit_and_predict(own, **rows), versions_before("ScratchLogit"), LIBRARIES)


ready_made.values("class_step", ScratchLogit=library.ScratchLogit)
is_from_scratch = judge(class_step, weight=0)(calls_no_library)


def _fit_and_predict(ScratchLogit: Any, X: list[list[float]], y: list[float], new: list[list[float]]) -> Data:
    model = attempt(clone, attempt(ScratchLogit))
    returns_self = attempt(model.fit, np.array(X), np.array(y)) is model
    penalised = attempt(ScratchLogit, strength=STRENGTH)
    attempt(penalised.fit, pd.DataFrame(X), pd.Series(y, dtype=int))
    chances = attempt(model.predict_proba, np.array(new))
    if np.shape(chances) != (len(new), 2):
        hint = (
            f"`predict_proba` needs a column for each class. For {len(new)} rows it gave {np.shape(chances)}."
        )
        raise Mistake("not two columns", hint)
    return {
        "returns_self": returns_self,
        "beta": _attribute(model, "beta_"),
        "errors": _attribute(model, "standard_errors_"),
        "classes": _attribute(model, "classes_"),
        "penalised": _attribute(penalised, "beta_"),
        "has_penalised_errors": getattr(penalised, "standard_errors_", None) is not None,
        "chances": [vector(column, "predict_proba") for column in np.transpose(np.asarray(chances))],
        "predictions": labels(attempt(model.predict, pd.DataFrame(new)), "predict"),
    }


@judge(class_step)
def fits_as_the_libraries_do(seen: Seen, inputs: Seen) -> None:
    truth = library.ScratchLogit().fit(inputs.X, inputs.y)
    if len(seen.beta) == len(truth.beta_) - 1:
        raise Mistake(NO_INTERCEPT, "`beta_` is one entry short. Who adds the column of ones?")
    if not same(seen.beta, truth.beta_):
        raise Mistake(
            "wrong coefficients", "With no penalty, `beta_` should match statsmodels, intercept first."
        )
    require_match(
        seen.penalised,
        library.ScratchLogit(STRENGTH).fit(inputs.X, inputs.y).beta_,
        [slip("strength ignored", truth.beta_, "Does `fit` pass `self.strength` on?")],
        Mistake(
            "wrong penalised coefficients", "With a penalty, does `fit` call `ridge`?", credit=PART_CREDIT
        ),
        name="beta_",
    )
    if not same(seen.errors, np.asarray(truth.standard_errors_)):
        hint = "`standard_errors_` should come from the fitted `beta_`, and from `X` with its column of ones."
        raise Mistake("wrong standard errors", hint, credit=PART_CREDIT)
    if not seen.returns_self:
        hint = "scikit-learn chains its calls. What should `fit` return?"
        raise Mistake("fit does not return self", hint, credit=PART_CREDIT)
    if seen.has_penalised_errors:
        hint = "With a penalty our formula does not apply, so `standard_errors_` should be `None`."
        raise Mistake("standard errors despite a penalty", hint, credit=0.8)
    if not same(seen.classes, truth.classes_):
        raise Mistake("wrong classes", "`classes_` should be `np.array([0, 1])`.", credit=PART_CREDIT)


@judge(class_step)
def predicts_from_its_own_coefficients(seen: Seen, inputs: Seen) -> None:
    columns = with_ones(inputs.new)[:, -len(seen.beta) :]
    p = library.sigmoid(columns @ seen.beta) if columns.shape[1] == len(seen.beta) else np.array([])
    if len(set(p)) < 2:
        raise Mistake("wrong coefficients", "`beta_` should hold the fitted coefficients.")
    if same(seen.chances, [p, 1 - p]):
        hint = "scikit-learn reads the columns in the order of `classes_`. Which class comes first?"
        raise Mistake("columns swapped", hint, credit=PART_CREDIT)
    if not same(seen.chances, [1 - p, p]):
        raise Mistake("wrong probabilities", "Is the second column the sigmoid of the new rows' scores?")
    if not same(seen.predictions, p >= 0.5):
        hint = "`predict` should give 1 where the probability of class 1 is at least 0.5."
        raise Mistake("wrong predictions", hint, credit=0.6)


@probe(
    "6.2 Cross-validate on the credit data",
    after=[class_step],
    hint="`make_pipeline` takes the steps in order. `cross_val_score` takes the pipeline, `credit_X` and "
    "`credit_y`, and then `cv` and `scoring`.",
    revisit="lecture 8, section 6 (Tune by cross-validation)",
)
def pipeline_step(answers: Answers) -> Data:
    pipeline, X, y = answers.pipeline, answers.credit_X, answers.credit_y
    if not isinstance(pipeline, Pipeline):
        raise Mistake(WRONG_FORM, "`pipeline` should come from `make_pipeline`.")

    def scores_of(model: Pipeline) -> Array:
        return attempt(cross_val_score, model, X, y, cv=FOLDS, scoring="roc_auc", error_score="raise")

    steps = [type(each).__name__ for _, each in pipeline.steps]
    try:
        rerun = scores_of(pipeline)
    except Mistake:
        # If only an earlier function is at fault, no scores can be had, and that has cost its own points.
        with lending(pipeline[-1], versions_before("ScratchLogit")):
            rerun = scores_of(pipeline)
        return {"steps": steps, "scores": rerun, "rerun": rerun}
    return {"steps": steps, "scores": vector(answers.auc_scores, "auc_scores"), "rerun": rerun}


@ready_made.recipe("pipeline_step", "pipeline", "auc_scores")
def _cross_validated(credit_X: pd.DataFrame, credit_y: pd.Series) -> tuple[Pipeline, Array]:
    pipeline = make_pipeline(StandardScaler(), library.ScratchLogit())
    return pipeline, cross_val_score(pipeline, credit_X, credit_y, cv=FOLDS, scoring="roc_auc")


@judge(pipeline_step)
def scores_their_own_pipeline(seen: Seen) -> None:
    if seen.steps[-1] != "ScratchLogit":
        raise Mistake("not your estimator", "The pipeline should end in your own `ScratchLogit()`.")
    if not matches(seen.scores, seen.rerun, Tolerance(atol=1e-4, decimals=2, percent=True)):
        hint = f'`auc_scores` should hold a score for each fold, with `cv={FOLDS}` and `scoring="roc_auc"`.'
        raise Mistake("not the cross-validated AUC", hint, credit=PART_CREDIT)
    if not any(name.endswith("Scaler") for name in seen.steps):
        raise Mistake("no scaler", "Put a `StandardScaler()` before the estimator.", credit=0.6)
