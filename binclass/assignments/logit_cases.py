"""Made-up logit problems, and calling a student's functions on them.

This module is in the homeworks' zips, so it holds no formula that they ask for.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from binclass.checks import Mistake, attempt, vector
from binclass.checks.answers import WRONG_FORM
from binclass.checks.questions import Data

Array = NDArray[np.float64]

BROADCAST = "a column broadcast against a vector"
BROADCAST_HINT = (
    "Combining shape (N, 1) with shape (N,) pairs every row with every other, in an N × N table. "
    "Print the shapes of your intermediate arrays: is each one flat?"
)
NO_INTERCEPT = "no intercept"
STABLE_SECTION = "lecture 2, section 11"
GRADIENT_SECTION = "lecture 2, section 8"
# Modules that would do a student's work. Array helpers and linear algebra are fair to use.
ESTIMATORS = (
    *("scipy.optimize", "scipy.stats", "sklearn._loss", "sklearn.linear_model", "sklearn.metrics"),
    *("statsmodels.discrete", "statsmodels.genmod", "statsmodels.regression", "statsmodels.tools.numdiff"),
)
# A piece of an obscure error message, and the mistake that lies behind it.
CAUSES = {
    "NDimArray": ("SymPy's exp or log on an array", "For arrays, use `np.exp` and `np.log`."),
    "truth value of an array": (
        "an array tested as one number",
        "`if`, `max` and `min` look at one number, and were given a whole array. "
        "`np.where`, `np.maximum` and `np.minimum` work entry by entry.",
    ),
}


def with_ones(X: ArrayLike) -> Array:
    return np.insert(np.asarray(X, dtype=float), 0, 1, axis=1)


def problem(seed: int, rows: int, columns: int) -> Data:
    """Inputs `X` with a leading 1, outcomes `y` of both classes, and a `beta` that does not fit them."""
    random = np.random.default_rng(seed)
    X = with_ones(random.normal(0.3, 1, (rows, columns - 1)))
    y = (X @ random.normal(0, 0.6, columns) + random.logistic(size=rows) > 0).astype(float)
    y[:2] = 0, 1
    return {"beta": random.uniform(-1, 1, columns), "X": X, "y": y}


# Scores near ±1000, on the right and on the wrong side for each class.
EXTREME_SCORES = np.array([-1000.0, -745, -720, 711, 1000])
EXTREME_PROBLEM = (
    np.array([0.5, 1000]),
    np.column_stack([np.ones(5), [0.97, -1.04, 1.08, -0.93, 1.01]]),
    np.array([1.0, 1, 0, 0, 1]),
)


def call_for_number(function: Callable[..., Any], name: str, *args: Any) -> float:
    return call(function, name, 1, *args)[0]


def call_for_vector(function: Callable[..., Any], name: str, *args: Any) -> Array:
    """It should give a number for each entry, or each column, of its first argument."""
    return call(function, name, np.shape(args[0])[-1], *args)


def call(function: Callable[..., Any], name: str, size: int, *args: Any) -> Array:
    """What the student's function `name` returns, which should be `size` numbers."""
    try:
        result = _attempt_with_either_labels(function, args)
        shape = result.shape if isinstance(result, np.ndarray) else ()
        rows = {len(argument) for argument in args if np.ndim(argument) == 2}
        if len(shape) == 2 and min(shape) > 1 and rows & set(shape):
            raise Mistake(BROADCAST, f"`{name}` gave shape {shape}. {BROADCAST_HINT}")
        values = vector(result, name)
    except Mistake as mistake:
        for sign, (cause, hint) in CAUSES.items():
            if sign in mistake.hint:
                raise Mistake(cause, hint) from mistake
        raise
    if rows and size > 1 and len(values) == size - 1:
        hint = f"`{name}` is one entry short. `X` has a column of ones: does that column get an entry?"
        raise Mistake(NO_INTERCEPT, hint)
    if len(values) != size:
        wanted = "one number" if size == 1 else f"{size} numbers"
        raise Mistake(WRONG_FORM, f"`{name}` should give {wanted} here, and gave {len(values)}.")
    return values


def _attempt_with_either_labels(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Outcomes come as floats. Code that indexes with them needs integers, which are as much 0s and 1s."""
    try:
        return attempt(function, *copy.deepcopy(args))
    except Mistake as mistake:
        if not isinstance(mistake.__cause__, IndexError | TypeError):
            raise
    return attempt(
        function, *(each.astype(int) if _is_labels(each) else each for each in copy.deepcopy(args))
    )


def _is_labels(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1 and set(value) == {0, 1}


def at_extremes(caller: Callable[..., Any], *args: Any) -> Callable[[Any], Data]:
    """Measures a function on these arguments. An error is `nan`: `math.exp` raises where NumPy overflows."""

    def measure(function: Callable[..., Any]) -> Data:
        try:
            return {"extreme": caller(function, "", *args)}
        except Mistake:
            return {"extreme": np.nan}

    return measure
