"""Working versions of a student's wrong functions, so that the results do not pay for them again."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import root

from binclass.assignments.hw9 import formulas, variants
from binclass.assignments.hw9.functions import CURVES, mild_problem
from binclass.assignments.logit_cases import Array
from binclass.checks import Answers, Mistake, NotAttempted, attempt, same
from binclass.checks.questions import Data


def estimate(X: Array, y: Array) -> Array:
    return root(formulas.gradient, np.zeros(X.shape[1]), args=(X, y), options={"factor": 0.1}).x


def repairs(answers: Answers) -> Data:
    """Nothing is lent for a function that is not written, or to work that is for another link."""
    beta, X, y = mild_problem(4, 60, 3, "beta", "X", "y").values()
    z = X @ beta
    curve = _result(answers, "inverse_link", z)
    if curve is None or any(same(curve, other(z), atol=1e-4) for other in formulas.other_curves()):
        return {}
    working: dict[str, tuple[Callable[..., Any], tuple[Array, ...]]] = {
        **{name: (function, (z,)) for name, function in CURVES.items()},
        "log_likelihood": (formulas.log_likelihood, (beta, X, y)),
        "stable_log_likelihood": (formulas.log_likelihood, (beta, X, y)),
        "gradient": (formulas.gradient, (beta, X, y)),
        "information": (formulas.information, (beta, X)),
    }
    wrong = {
        name: function
        for name, (function, arguments) in working.items()
        if _is_wrong(_result(answers, name, *arguments), function(*arguments))
    }
    # A wrong step may still fit this small problem, and fail on the sample.
    fit = _result(answers, "fisher_scoring", X, y)
    if fit is not None and (wrong or _is_wrong(fit, estimate(X, y))):
        wrong["fisher_scoring"] = estimate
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
