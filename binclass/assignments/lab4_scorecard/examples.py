"""The made-up clients that the checks try, and the forms of result that the notebook's later cells need."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from binclass.checks import Mistake, probabilities
from binclass.checks.answers import WRONG_FORM, attempt_on_example, require_returned
from binclass.checks.labelled import table_with

_random = np.random.default_rng(4)
X = pd.DataFrame({"late": _random.integers(0, 4, 240), "limit": _random.integers(1, 60, 240)})
RISK = (0.9 * X.late - 0.04 * X.limit - 1).to_numpy()
Y = pd.Series(_random.binomial(1, expit(RISK)))
NOISY_RISK = RISK + _random.normal(size=240)
SAMPLES = _random.integers(240, size=(30, 240))


def _result(function: Callable[..., Any], name: str, *arguments: Any) -> Any:
    result = attempt_on_example(function, *arguments)
    require_returned(result, name)
    return result


def for_series(function: Callable[..., Any], name: str, *arguments: Any) -> pd.Series:
    result = _result(function, name, *arguments)
    if not isinstance(result, pd.Series):
        raise Mistake(WRONG_FORM, f"`{name}` should return a Series, since later cells use its labels.")
    return result


def for_same_columns(function: Callable[..., Any], name: str, rows: pd.DataFrame, *more: Any) -> pd.DataFrame:
    columns = list(rows.columns)
    return table_with(_result(function, name, rows, *more), f"{name}(...)", [], columns)


def for_coefficients(function: Callable[..., Any], name: str, *arguments: Any) -> pd.Series:
    beta = for_series(function, name, *arguments)
    if "const" not in beta:
        raise Mistake("no intercept", "No coefficient is labelled `const`. Did you add a constant?")
    return beta


def for_probabilities(function: Callable[..., Any], name: str, *arguments: Any) -> np.ndarray:
    return probabilities(_result(function, name, *arguments), f"{name}(...)")
