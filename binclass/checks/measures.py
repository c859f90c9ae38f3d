"""The confusion matrix and AUC, in forms that are quick enough to work out thousands of times."""

import numpy as np
from numpy.typing import ArrayLike


def count_outcomes(y: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """The confusion matrix: a row for each true class, and a column for each predicted one."""
    cells = 2 * np.ravel(y).astype(int) + np.ravel(predicted).astype(int)
    return np.bincount(cells, minlength=4).reshape(2, 2)


def area_under_roc(y: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a positive outscores a negative, with ties counting half. NaN with one class."""
    is_positive, values = np.asarray(y) == 1, np.asarray(scores, dtype=float)
    negatives, positives = np.sort(values[~is_positive]), np.sort(values[is_positive])
    below = sum(np.searchsorted(negatives, positives, side).sum() for side in ("left", "right"))
    return float(np.divide(below, 2 * len(positives) * len(negatives)))
