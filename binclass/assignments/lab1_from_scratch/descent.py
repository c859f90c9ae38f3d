"""Part 3: gradient descent, and its learning rate."""

import numpy as np
from sklearn.preprocessing import scale

from binclass import data
from binclass.assignments.lab1_from_scratch import library
from binclass.assignments.lab1_from_scratch.loss import gradient_step
from binclass.assignments.lab1_from_scratch.written import (
    PROBLEMS,
    SIX_DIGITS,
    data_of,
    ready_made,
    written_step,
)
from binclass.assignments.logit_cases import Array, with_ones
from binclass.assignments.logit_formulas import slip
from binclass.checks import Answers, Mistake, Seen, attempt, judge, matches_formula, matrix, number, probe
from binclass.checks.questions import Data

SECTION = "lecture 3, section 5 (Gradient descent)"
RATE, STEPS = 0.7, 6
BUDGET, GOAL = 30, 1e-6

descent_step = written_step(
    "descent_step",
    "3.1 Gradient descent",
    "gradient_descent",
    examples=data_of(PROBLEMS, rate=RATE, steps=STEPS),
    call=lambda descend, name, *arguments: matrix(attempt(descend, *arguments), name),
    after=[gradient_step],
    hint="Start a list with `np.zeros(X.shape[1])`. In a loop, work out the next coefficients from "
    "`path[-1]` and append them. Return `np.array(path)`.",
    revisit=SECTION,
)
IN_PLACE = slip(
    "every row is the same array",
    lambda path: path[[-1] * (STEPS + 1)],
    "`beta -= ...` changes the array that is already in your list. Can you make a new one?",
)
ONE_SHORT = slip(
    "path one row short",
    lambda path: path[1:],
    "Your path is one row short. It needs the start, and then a row for every step.",
)
UPHILL = slip(
    "steps uphill",
    lambda X, y: library.gradient_descent(X, y, -RATE, STEPS),
    "The gradient points uphill. Should you add it or subtract it?",
)
matches_formula(
    descent_step,
    library.gradient_descent,
    slips=[
        IN_PLACE,
        IN_PLACE.giving(lambda path: path[[0] + [-1] * STEPS]),
        UPHILL,
        ONE_SHORT,
        ONE_SHORT.giving(lambda path: path[:-1]),
    ],
    within=SIX_DIGITS,
    otherwise=Mistake(
        "not gradient descent",
        "Row 0 should be zeros. Does each later row use `rate`, and the gradient at the row before it?",
    ),
)
ready_made.values("rates_step", good_rate=5.0, bad_rate=50.0)


@probe(
    "3.2 Choose the learning rate",
    hint="Try `plot_descent([1, 3, 10, 30])`. Which curve drops fastest, and which never comes down? "
    "Then try rates near the best one.",
    revisit=SECTION,
)
def rates_step(answers: Answers) -> Data:
    return {name: number(getattr(answers, name), name) for name in ("good_rate", "bad_rate")}


@judge(rates_step)
def the_good_rate_arrives(seen: Seen) -> None:
    _require_positive(seen.good_rate, "good_rate")
    gaps = _gaps(seen.good_rate)
    if not gaps[-1] < GOAL:
        # A rate a little too large also lowers the loss at every step, so ask which way is better.
        is_too_small = (np.diff(gaps) < 0).all() and _gaps(1.01 * seen.good_rate)[-1] < gaps[-1]
        advice = "It is still falling: raise the rate." if is_too_small else "It overshoots: lower the rate."
        hint = f"After {BUDGET} steps at `good_rate`, the loss is {gaps[-1]:.1e} above its minimum. {advice}"
        raise Mistake("good rate does not arrive", hint)


@judge(rates_step)
def the_bad_rate_fails(seen: Seen) -> None:
    _require_positive(seen.bad_rate, "bad_rate")
    gaps = _gaps(seen.bad_rate)
    if gaps[-1] <= gaps[0]:
        hint = f"After {BUDGET} steps at `bad_rate`, the loss is no higher than at the start. Raise it."
        raise Mistake("bad rate does not fail", hint)


def _require_positive(rate: float, name: str) -> None:
    if not 0 < rate < np.inf:
        raise Mistake("not a learning rate", f"`{name}` should be a positive number.")


def _gaps(rate: float) -> Array:
    """How far the loss is above its minimum at each step, on the standardised Spector data."""
    spector = data.load_spector()
    X, y = with_ones(scale(spector[["GPA", "TUCE", "PSI"]])), spector.GRADE.to_numpy()
    losses = [library.log_loss(beta, X, y) for beta in library.gradient_descent(X, y, rate, BUDGET)]
    return np.array(losses) - library.log_loss(library.newton(X, y), X, y)
