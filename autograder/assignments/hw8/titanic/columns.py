"""Finding the data's columns among a student's features by their values, whatever they are called."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from autograder.assignments.hw8.titanic.arithmetic import Array, linear_map
from binclass import data

CONTINUOUS, DISCRETE = ("Age", "Fare"), ("Sex", "Pclass")
TOLERANCE = 1e-5  # Features may be kept in single precision.
FEWEST_LEVELS = 6
_CODED = pd.Index(["Survived", *CONTINUOUS, *DISCRETE], dtype=object)


def coded_rows(rows: list[int]) -> pd.DataFrame:
    """These rows of the data file as numbers, with 1 for a woman."""
    return pd.DataFrame(_coded_file(data.FOLDER)[rows], columns=_CODED)


@cache
def _coded_file(folder: Path) -> Array:
    file = data.load_titanic()
    return file.assign(Sex=file["Sex"] == "female")[_CODED].to_numpy(dtype=float)


def raw(passengers: pd.DataFrame, name: str) -> Array:
    """A column of `coded_rows`. A fare of 0 counts as unknown, since a student may treat it so."""
    values = passengers[name].to_numpy()
    return np.where(values == 0, np.nan, values) if name == "Fare" else values


def functions_of(X: Array, values: Array) -> list[int]:
    """The columns that vary, but never between passengers with the same known value."""
    known = np.isfinite(values)
    if not known.any():
        return []
    _, first, level = np.unique(values[known], return_index=True, return_inverse=True)
    X = X[known]
    is_steady = np.abs(X - X[first][level]).max(axis=0) < TOLERANCE
    return np.flatnonzero(is_steady & (np.ptp(X, axis=0) > TOLERANCE)).tolist()


def continuous_column(X: Array, values: Array) -> int | None:
    """The column that holds these values on another scale. The straightest wins, so not their square."""
    known = np.isfinite(values)
    found = [each for each in functions_of(X, values) if len(np.unique(X[known, each])) >= FEWEST_LEVELS]
    return max(found, key=lambda each: abs(np.corrcoef(X[known, each], values[known])[0, 1]), default=None)


def encodes(X: Array, passengers: pd.DataFrame, name: str) -> bool:
    """Whether the features keep what this column of the file says."""
    values = raw(passengers, name)
    if name in CONTINUOUS:
        is_coded = continuous_column(X, values) is not None
    else:
        levels, first = np.unique(values, return_index=True)
        codes = {tuple(code) for code in X[first][:, functions_of(X, values)].round(4)}
        is_coded = len(codes) == len(levels) > 1
    return is_coded or (bool(np.nanstd(values) > 0) and linear_map(X, values, 1e-2) is not None)
