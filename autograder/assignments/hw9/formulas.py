"""The right formulas for the current variant, and which of them to lend so that a mistake costs only once.

The grader sends this module's text to the probes of 2.7 and later, so it imports nothing from `autograder`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from binclass.assignments import hw9
from binclass.assignments.hw9 import CURVES, curve_at, mild_inputs, slope_at, variants
from binclass.assignments.logit_cases import Array
from binclass.checks import Answers, Data, Mistake, NotAttempted, attempt, same
from binclass.checks.declared import globals_of


def other_curves() -> list[Callable[[Array], Array]]:
    return [expit, ndtr, *(hw9.derivative_of(each, 0) for each in variants if each is not variants.current)]


def weight(z: Array) -> Array:
    return slope_at(z) / (curve_at(z) * (1 - curve_at(z)))


def log_likelihood(beta: Array, X: Array, y: Array) -> float:
    p = curve_at(X @ beta)
    return float(np.log(np.where(y == 1, p, 1 - p)).sum())


def gradient(beta: Array, X: Array, y: Array) -> Array:
    return X.T @ (weight(X @ beta) * (y - curve_at(X @ beta)))


def information(beta: Array, X: Array) -> Array:
    return (X.T * weight(X @ beta) * slope_at(X @ beta)) @ X


def scoring(X: Array, y: Array, steps: int = 200) -> Array:
    beta = np.zeros(X.shape[1])
    for _ in range(steps):
        beta += (step := np.linalg.solve(information(beta, X), gradient(beta, X, y)))
        if np.abs(step).max() < 1e-10:
            break
    return beta


def lent_to_the_fit(answers: Answers) -> Data:
    """A fit that works keeps the student's own steps, since it may make up for a wrong sign in one."""
    working = CURVES | {"gradient": gradient, "information": information}
    X, y = mild_inputs(4, 60, 3, "X", "y").values()
    with suppress(Mistake, NotAttempted):
        beta = hw9.call_for_fit(answers.fisher_scoring, "fisher_scoring", X, y)
        if np.allclose(gradient(beta, X, y), 0, atol=1e-3):
            return {name: globals_of(answers.fisher_scoring).get(name) for name in working}
    return working


def lent_to_the_results(answers: Answers) -> Data:
    """Working versions of the wrong functions.

    Nothing is lent for a function that is not written, or to work that is for another link.
    """
    beta, X, y = mild_inputs(4, 60, 3, "beta", "X", "y").values()
    z = X @ beta
    curve = _result(answers, "inverse_link", z)
    if curve is None or any(same(curve, other(z), atol=1e-4) for other in other_curves()):
        return {}
    working: dict[str, tuple[Callable[..., Any], tuple[Array, ...]]] = {
        **{name: (function, (z,)) for name, function in CURVES.items()},
        "log_likelihood": (log_likelihood, (beta, X, y)),
        "stable_log_likelihood": (log_likelihood, (beta, X, y)),
        "gradient": (gradient, (beta, X, y)),
        "information": (information, (beta, X)),
    }
    wrong = {
        name: function
        for name, (function, arguments) in working.items()
        if _is_wrong(_result(answers, name, *arguments), function(*arguments))
    }
    # A wrong step may still fit this small problem, and fail on the sample.
    fit = _result(answers, "fisher_scoring", X, y)
    if fit is not None and (wrong or _is_wrong(fit, scoring(X, y))):
        wrong["fisher_scoring"] = scoring
    # Lending the variant keeps its cell out of the code that runs again.
    return wrong | {"variant": variants.current} if wrong else {}


def _is_wrong(result: Array | None, right: Any) -> bool:
    return result is not None and not same(result, np.ravel(right), atol=1e-6)


def _result(answers: Answers, name: str, *arguments: Array) -> Array | None:
    """None if the function is not written, and NaN if it gives no numbers."""
    try:
        result = np.asarray(attempt(getattr(answers, name), *map(np.copy, arguments)))
        # SymPy's numbers would convert to floats here, but they break the student's later cells.
        return result.astype(float, casting="same_kind").ravel()
    except NotAttempted:
        return None
    except (Mistake, TypeError, ValueError):
        return np.array([np.nan])
