"""The coded functions. The curve and its density get their whole verdict here, as all else rests on them."""

import dis
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import expit

from binclass.assignments.hw9 import formulas
from binclass.assignments.logit_cases import (
    ESTIMATORS,
    STABLE_SECTION,
    Array,
    call,
    call_for_number,
    call_for_vector,
    problem,
)
from binclass.checks import Answers, Mistake, NotAttempted, Slip, function_question, matches_formula, matrix
from binclass.checks.answers import WRONG_FORM, attempt_on_example
from binclass.checks.from_scratch import globals_of
from binclass.checks.questions import Data

SCORING_SECTION = "lecture 3, section 7 (The probit's score)"
LIBRARIES = (*ESTIMATORS, "sympy", "mpmath", __package__)
CURVES = {"inverse_link": formulas.inverse_link, "density": formulas.density}
IN_NUMPY = {name: name for name in ("exp", "log", "sqrt", "sin", "cos", "tan", "cosh", "pi")} | {
    "atan": "arctan"
}
SCORES = {"z": [-2.0, -0.5, 0.0, 0.4, 1.5]}
LOGITS = Slip(
    "the logit's, not your link's", None, "Does it use your own curve, from the top of the notebook?"
)


def mild_problem(seed: int, rows: int, columns: int, *wanted: str) -> Data:
    """Its scores are so near to 0 that no curve's probability is stored as 0 or 1."""
    made = problem(seed, rows, columns)
    made["beta"] = made["beta"] / columns
    return {name: made[name] for name in wanted or made}


def _in_numpy(plain_call: Callable[..., Any]) -> Callable[..., Any]:
    """The notebook imports SymPy's `exp`, `pi` and so on, which give puzzling errors on an array."""

    def checked_call(function: Callable[..., Any], name: str, *arguments: Any) -> Any:
        for step in dis.get_instructions(function) if inspect.isfunction(function) else ():
            is_plain = step.opname == "LOAD_GLOBAL" and step.argval in IN_NUMPY
            if is_plain and globals_of(function).get(step.argval) is getattr(sp, step.argval):
                hint = f"`{step.argval}` is SymPy's, for the proofs. Write `np.{IN_NUMPY[step.argval]}`."
                raise Mistake("SymPy's name in NumPy code", hint)
        return plain_call(function, name, *arguments)

    return checked_call


def _call_for_matrix(function: Callable[..., Any], name: str, beta: Array, X: Array) -> Array:
    result = matrix(attempt_on_example(function, beta, X), name)
    if result.shape != (len(beta),) * 2:
        raise Mistake(WRONG_FORM, f"`{name}` should have shape (d, d), and has shape {result.shape}.")
    return result


def _call_for_fit(function: Callable[..., Any], name: str, X: Array, y: Array) -> Array:
    return call(function, name, X.shape[1], X, y)


def _steps_unless_it_fits(answers: Answers) -> Data:
    """A fit that works keeps the student's own steps, since it may make up for a wrong sign in one."""
    working = CURVES | {"gradient": formulas.gradient, "information": formulas.information}
    X, y = mild_problem(4, 60, 3, "X", "y").values()
    with suppress(Mistake, NotAttempted):
        beta = _call_for_fit(answers.fisher_scoring, "fisher_scoring", X, y)
        if np.allclose(formulas.gradient(beta, X, y), 0, atol=1e-3):
            return {name: globals_of(answers.fisher_scoring).get(name) for name in working}
    return working


inverse_link = function_question(
    "inverse_link",
    examples=SCORES,
    call=_in_numpy(call_for_vector),
    without=LIBRARIES,
    hint="Copy F(z) from your table, with NumPy's functions: `np.exp`, `np.sqrt`, `np.arctan`, `np.pi`.",
)
density = function_question(
    "density",
    examples=SCORES,
    call=_in_numpy(call_for_vector),
    lend={"inverse_link": formulas.inverse_link},
    without=LIBRARIES,
    hint="Use any line of your chain in 1.1 that has no derivative left in it.",
)
log_likelihood = function_question(
    "log_likelihood",
    examples=mild_problem(1, 8, 3),
    call=_in_numpy(call_for_number),
    lend=CURVES,
    without=LIBRARIES,
    hint="Get the scores with `X @ beta`, and the probabilities from those. Then add up one term a row.",
    revisit="lecture 3, section 1 (Likelihood and log-likelihood)",
)
stable_log_likelihood = function_question(
    "stable_log_likelihood",
    examples=mild_problem(1, 8, 3),
    call=_in_numpy(call_for_number),
    without=LIBRARIES,
    hint="Work out log F and log(1 - F) on paper, one at a time. Can a log undo an exp or a power?\n"
    "Look for a subtraction of two numbers that are nearly equal: that is where the digits are lost.\n"
    "For 1 - exp(u) use `np.expm1`. For a difference with a square root, multiply and divide by the sum. "
    "For a difference of angles, what is arctan(u) + arctan(1/u), and what does `np.arctan2` do?",
    revisit=STABLE_SECTION,
)
gradient = function_question(
    "gradient",
    examples=mild_problem(2, 8, 3),
    call=_in_numpy(call_for_vector),
    lend=CURVES,
    without=LIBRARIES,
    hint="1.3 gives one row's part of entry j. Which matrix product adds up the rows, for every j at once?",
    revisit=SCORING_SECTION,
)
information = function_question(
    "information",
    examples=mild_problem(3, 8, 3, "beta", "X"),
    call=_in_numpy(_call_for_matrix),
    lend=CURVES,
    without=LIBRARIES,
    hint="Make a vector with one weight for each row. `X.T * w` multiplies each account by its weight.",
    revisit=SCORING_SECTION,
)
fisher_scoring = function_question(
    "fisher_scoring",
    examples=mild_problem(4, 60, 3, "X", "y"),
    call=_call_for_fit,
    lend=_steps_unless_it_fits,
    without=LIBRARIES,
    hint="`np.linalg.solve` gives the step without an inverse. At the end, is your `gradient` near to 0?",
    revisit=SCORING_SECTION,
)

matches_formula(
    inverse_link,
    formulas.inverse_link,
    slips=[
        LOGITS.giving(lambda z: expit(z)),
        Slip("the curve falls", lambda z: formulas.inverse_link(-z), "Should a higher score be safer?"),
    ],
    otherwise=Mistake("not your curve", "Compare your code with F(z) in your table, bracket by bracket."),
    weight=0,
)
matches_formula(
    density,
    formulas.density,
    slips=[
        LOGITS.giving(lambda z: expit(z) * expit(-z)),
        Slip(
            "density taken as F(1 - F)",
            lambda z: formulas.inverse_link(z) * (1 - formulas.inverse_link(z)),
            "That holds for the logit alone. What did you prove in 1.1?",
        ),
    ],
    otherwise=Mistake("not your density", "Compare your code with f(z) in your table."),
    weight=0,
)
