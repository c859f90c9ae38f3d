"""Arithmetic that several judges share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from binclass.assignments.logit_cases import with_ones
from binclass.checks.equality import Tolerance, Within, matches

Array = NDArray[np.float64]


def in_any_order(tolerance: Tolerance) -> Within:
    return lambda given, right: matches(np.sort(given), np.sort(right), tolerance)


def linear_map(X: Array, target: Array, tolerance: float = 1e-4) -> Array | None:
    """The intercept and slopes that give `target` from the complete rows of `X`, if any do."""
    rows = np.isfinite(X).all(axis=1) & np.isfinite(target)
    if rows.sum() <= X.shape[1] + 1:
        return None
    beta = np.linalg.lstsq(with_ones(X[rows]), target[rows], rcond=1e-10)[0]
    return beta.astype(float) if np.abs(with_ones(X[rows]) @ beta - target[rows]).max() < tolerance else None


def ratios(tn: Any, fp: Any, fn: Any, tp: Any) -> dict[str, Any]:
    """The metrics of four counts, or of four arrays of counts. 0 / 0 is 0, as in scikit-learn."""
    fractions = {
        "accuracy": (tn + tp, tn + fp + fn + tp),
        "precision": (tp, tp + fp),
        "recall": (tp, tp + fn),
        "specificity": (tn, tn + fp),
        "f1": (2 * tp, 2 * tp + fp + fn),
    }
    return {name: above / np.where(below, below, 1) for name, (above, below) in fractions.items()}
