"""Parts 4 and 5: the Hessian, Newton's method, standard errors and the penalty."""

import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from binclass.assignments.lab1_from_scratch import library
from binclass.assignments.lab1_from_scratch.loss import gradient_step, sigmoid_step
from binclass.assignments.lab1_from_scratch.written import PROBLEMS, SIX_DIGITS, data_of, written_step
from binclass.assignments.logit_cases import Array, call_for_vector, problem
from binclass.assignments.logit_formulas import OVER_COEFFICIENTS, SUMMED, slip
from binclass.checks import Mistake, Seen, attempt, judge, matches_formula, matrix, same
from binclass.checks.questions import Data

TALL, STRENGTH = 1500, 0.07


def _memory_on_tall_data(function: Callable[..., Any], *parameters: str) -> Data:
    case = problem(104, TALL, 3)
    tracemalloc.start()
    try:
        attempt(function, *(case[each] for each in parameters))
        return {"memory": tracemalloc.get_traced_memory()[1]}
    finally:
        tracemalloc.stop()


def _builds_no_large_matrix(seen: Seen) -> None:
    if seen.memory > TALL**2 * np.dtype(float).itemsize / 2:
        hint = (
            "The numbers are right, but for 30,000 rows that matrix would take 7 GB. "
            "Can you scale each row of `X` by its weight without `np.diag`?"
        )
        raise Mistake("builds an N × N matrix", hint, credit=0.5)


hessian_step = written_step(
    "hessian_step",
    "4.1 The Hessian",
    "hessian",
    call=lambda hessian, name, *arguments: matrix(attempt(hessian, *arguments), name),
    measure=lambda hessian: _memory_on_tall_data(hessian, "beta", "X", "y"),
    after=[sigmoid_step],
    hint="`X.T` has shape (d, N) and the weights have shape (N,), so `X.T * weights` scales each "
    "observation by its weight. That is X'W.",
    revisit="lecture 2, section 9 (The Hessian and convexity)",
)
matches_formula(
    hessian_step,
    library.hessian,
    slips=[
        SUMMED,
        OVER_COEFFICIENTS,
        slip(
            "Hessian of the log-likelihood", np.negative, "The loss is a bowl. What sign has its curvature?"
        ),
        slip("weights missing", lambda X: X.T @ X / len(X), "That is least squares' Hessian. Where is W?"),
    ],
    within=SIX_DIGITS,
    otherwise=Mistake("not the Hessian", "Is each weight p times 1 - p?"),
    weight=0,
)
hessian_is_small = judge(hessian_step)(_builds_no_large_matrix)


def _stopping_on(sign: int, strength: float) -> Callable[[Array, Array], Array]:
    """Newton's method with no absolute value in its test, for steps of this sign."""

    def fit(X: Array, y: Array) -> Array:
        beta, step = np.zeros(X.shape[1]), np.full(X.shape[1], sign)
        penalty = strength * np.diag(np.arange(len(beta)) > 0)
        while (sign * step).max() > 1e-8:
            slope = library.gradient(beta, X, y) + penalty @ beta
            step = np.linalg.solve(library.hessian(beta, X, y) + penalty, slope)
            beta = beta - step
        return beta

    return fit


STOPS_EARLY = slip(
    "no absolute value in the stopping rule",
    None,
    "It stops early on some data. Would your test take a step of -5 for a small one?",
)


def _one_signed() -> list[Data]:
    """Every entry of a step has the same sign, which fools a stopping rule that has no absolute value."""
    X = problem(109, 60, 2)["X"]
    y = (X[:, 1] + np.random.default_rng(109).logistic(1, size=60) > 0) * 1.0
    return [{"X": X, "y": y}, {"X": X, "y": 1 - y}]


def _newton_examples() -> list[Data]:
    """Gradient descent would never finish the last of these."""
    awkward = problem(106, 120, 3)
    return data_of([*PROBLEMS, *_one_signed(), awkward | {"X": awkward["X"] * [1, 1000, 0.01]}])


def _measure_newton(newton: Callable[..., Any]) -> Data:
    X, y = PROBLEMS[0]["X"], PROBLEMS[0]["y"]
    ignored, converged = list[str](), call_for_vector(newton, "newton", X, y)
    for setting in ({"max_steps": 1}, {"tolerance": 100}):
        with suppress(Mistake, TypeError, ValueError):  # To raise an error at the limit is to heed it.
            if same(np.ravel(attempt(newton, X.copy(), y.copy(), **setting)), converged):
                ignored += setting
    return {"ignored": ignored} | _memory_on_tall_data(newton, "X", "y")


newton_step = written_step(
    "newton_step",
    "4.2 Newton's method",
    "newton",
    examples=_newton_examples,
    measure=_measure_newton,
    after=[gradient_step, hessian_step],
    hint="`np.linalg.solve(H, g)` gives the step. Subtract it, and leave the loop when "
    "`np.abs(step).max()` is below the tolerance.",
    revisit="lecture 3, section 6 (Newton's method and IRLS)",
)
matches_formula(
    newton_step,
    library.newton,
    slips=[
        slip(
            "stops after one step",
            lambda X, y: np.linalg.solve(X.T @ X / 4, X.T @ (y - 0.5)),
            "Is your `return` inside the loop, or its test reversed?",
        ),
        *(STOPS_EARLY.giving(_stopping_on(sign, 0)) for sign in (1, -1)),
    ],
    within=SIX_DIGITS,
    otherwise=Mistake(
        "does not reach the minimum",
        "It should match statsmodels to six digits. Print each step: they should shrink fast. "
        "Do you subtract the step, and stop only when every entry is small in absolute value?",
    ),
    weight=0,
)


@judge(newton_step)
def newton_is_small_and_stops_when_told(seen: Seen) -> None:
    _builds_no_large_matrix(seen)
    if seen.ignored:
        hint = f"The answer is right, but `{seen.ignored[0]}` changes nothing. When should the loop end?"
        raise Mistake("stopping rule ignored", hint, credit=0.8)


errors_step = written_step(
    "errors_step",
    "4.3 Standard errors",
    "standard_errors",
    examples=lambda: [each | {"beta": library.newton(each["X"], each["y"])} for each in PROBLEMS],
    after=[hessian_step],
    hint="Undo the Hessian's 1/N, invert with `np.linalg.inv`, and take out the diagonal with `np.diag`. "
    "Those are variances.",
    revisit="lecture 3, section 8 (Standard errors from the information matrix)",
)
matches_formula(
    errors_step,
    library.standard_errors,
    slips=[
        slip("variances, not standard errors", np.square, "One square root is missing."),
        slip(
            "information not scaled by N",
            lambda right, y: right * np.sqrt(len(y)),
            "Your errors would not shrink as the sample grows. Is `hessian` a sum or a mean?",
        ),
        slip(
            "diagonal taken before inverting",
            lambda beta, X, y: np.diag(len(y) * library.hessian(beta, X, y)) ** -0.5,
            "That ignores how the estimates are correlated. Invert the whole matrix first.",
        ),
    ],
    otherwise=Mistake(
        "not the standard errors",
        "Follow the formula from the inside out: multiply by N, invert, take the diagonal, then its root.",
    ),
)


def _ridge_examples() -> list[Data]:
    """The last has classes that a line separates."""
    X = problem(107, 30, 3)["X"]
    return data_of([*PROBLEMS, *_one_signed(), {"X": X, "y": (X[:, 1] > 0) * 1.0}], strength=STRENGTH)


ridge_step = written_step(
    "ridge_step",
    "5.1 An L2 penalty",
    "ridge",
    examples=_ridge_examples,
    measure=lambda ridge: {
        "unpenalised": call_for_vector(ridge, "ridge", PROBLEMS[0]["X"], PROBLEMS[0]["y"], 0.0)
    },
    after=[gradient_step, hessian_step],
    hint="Copy your `newton`. Before the loop, make D from `np.eye` and set its first entry to 0. "
    "Then add one term to the gradient and one to the Hessian.",
    revisit="lecture 3, section 12 (What a penalty does)",
)
matches_formula(
    ridge_step,
    library.ridge,
    slips=[
        *(STOPS_EARLY.giving(_stopping_on(sign, STRENGTH)) for sign in (1, -1)),
        slip(
            "intercept penalised",
            lambda X, y: library.penalised(STRENGTH, len(y), fit_intercept=False).fit(X, y).coef_,
            "The first coefficient should have no penalty. What is the top left entry of D?",
        ),
        slip("penalty doubled", lambda X, y: library.ridge(X, y, 2 * STRENGTH), "Differentiate λβ²/2."),
        slip("penalty halved", lambda X, y: library.ridge(X, y, STRENGTH / 2), "Differentiate λβ²/2."),
        slip(
            "penalty divided by N", lambda X, y: library.ridge(X, y, STRENGTH / len(y)), "Only J is a mean."
        ),
    ],
    within=SIX_DIGITS,
    otherwise=Mistake(
        "not the penalised minimum",
        "Do the gradient and the Hessian have their penalty term, for every slope and not the intercept?",
    ),
    weight=0,
)


@judge(ridge_step)
def ridge_uses_its_strength(seen: Seen) -> None:
    if not same(seen.unpenalised, library.newton(PROBLEMS[0]["X"], PROBLEMS[0]["y"]), atol=1e-7):
        raise Mistake("strength ignored", "With `strength=0` it should agree with `newton`.")
