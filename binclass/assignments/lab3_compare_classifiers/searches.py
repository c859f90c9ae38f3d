"""Reading a fitted grid search without running it again."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from binclass.assignments.credit_labs.accounts import area_ratio
from binclass.checks import Answers, Mistake, attempt, number, table
from binclass.checks.answers import WRONG_FORM
from binclass.checks.models import (
    distinct_candidates,
    fitted_search,
    held_out,
    inner_models,
    is_repeatable,
    predicted_probabilities,
    rows_of,
)
from binclass.checks.questions import Data

SAMPLE = 200
CHANGING, USED_UP = "changing", "used up"


def checked_rows(answers: Answers, part: str) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = rows_of(answers, part)
    if len(table(X, f"X_{part}")) != len(y) or len(np.unique(y)) < 2:
        hint = f"`y_{part}` should hold one outcome for each row of `X_{part}`, and both classes."
        raise Mistake("outcomes do not match", hint)
    return X, y


def fingerprint(folds: Any, X: pd.DataFrame, y: np.ndarray) -> str:
    """Equal for two schemes that hold out the same rows."""
    if not is_repeatable(folds):
        return USED_UP if isinstance(folds, Iterator) else CHANGING
    return str(zlib.crc32(str(held_out(folds, X, y)).encode()))


def describe(search: Any, name: str, answers: Answers) -> Data:
    """What kind of model it tuned, on which folds, by which measure, and on how many rows."""
    X, y = checked_rows(answers, "train")
    inside = inner_models(fitted_search(search, name, refitted=True).best_estimator_)
    sample = np.concatenate([np.flatnonzero(y == outcome)[: SAMPLE // 2] for outcome in (0, 1)])
    p = predicted_probabilities(search, X.iloc[sample], name)
    if not hasattr(search, "best_score_"):
        raise Mistake(WRONG_FORM, f"`{name}` should choose its candidate by the best score.")
    return {
        "classes": [kind.__name__ for part in inside for kind in type(part).__mro__],
        "prepares": any(hasattr(part, "transform") for part in inside[1:]),
        "weighted": any(getattr(part, "class_weight", None) for part in inside),
        "candidates": len(distinct_candidates(search)),
        "folds": fingerprint(search.cv, X, y),
        "shared_folds": fingerprint(answers.folds, X, y),
        "score": number(attempt(search.score, X.iloc[sample], y[sample]), name),
        "area_ratio": area_ratio(y[sample], p),
        "rows": max(map(_rows_seen, inside)),
        "n_train": len(X),
        "n_test": len(table(answers.X_test, "X_test")),
    }


def _rows_seen(part: Any) -> int:
    """How many rows it was fitted on, where it keeps a record, and otherwise 0."""
    if hasattr(part, "tree_"):
        return int(part.tree_.n_node_samples[0])
    if hasattr(part, "estimators_samples_"):
        return int(max(rows.max() for rows in part.estimators_samples_)) + 1
    return int(np.max(getattr(part, "n_samples_seen_", getattr(part, "n_samples_fit_", 0))))
