"""Parts 1 and 2: the sigmoid, the loss and its gradient."""

import numpy as np

from binclass.assignments import logit_cases, logit_formulas
from binclass.assignments.lab1_from_scratch import library
from binclass.assignments.lab1_from_scratch.written import PROBLEMS, SIX_DIGITS, written_step
from binclass.assignments.logit_cases import EXTREME_PROBLEM, EXTREME_SCORES, Array, at_extremes, call
from binclass.assignments.logit_formulas import OVERFLOW, slip
from binclass.checks import Mistake, Seen, judge, matches_formula, same

# An h at which the ways of taking a difference give clearly different results.
COARSE = 0.1

sigmoid_step = written_step(
    "sigmoid_step",
    "1.1 The sigmoid",
    "sigmoid",
    examples={"z": np.linspace(-11.3, 9.1, 17)},
    measure=at_extremes(logit_cases.call_for_vector, EXTREME_SCORES),
    hint="Compute `small = np.exp(-np.abs(z))` once. Both forms have the denominator `1 + small`, "
    "and `np.where(z >= 0, ..., ...)` can choose the numerator.",
    revisit=logit_cases.STABLE_SECTION,
)
_other = Mistake("not the sigmoid", "Try `np.array([-2.0, 0.0, 2.0])`: you should get 0.119, 0.5 and 0.881.")
matches_formula(sigmoid_step, library.sigmoid, slips=[logit_formulas.FLIPPED], otherwise=_other, weight=0)


@judge(sigmoid_step)
def sigmoid_is_guarded(seen: Seen) -> None:
    if not same(seen.extreme, library.sigmoid(EXTREME_SCORES), atol=1e-6):
        hint = "It is right for ordinary scores, but not at ±1000. What is `inf / inf`?"
        raise Mistake(OVERFLOW, hint, credit=0.6)


loss_step = written_step(
    "loss_step",
    "1.2 The log loss",
    "log_loss",
    call=logit_cases.call_for_number,
    measure=at_extremes(logit_cases.call_for_number, *EXTREME_PROBLEM),
    hint="The scores are `X @ beta`, and `2 * y - 1` turns 0 and 1 into -1 and 1. "
    "Since 1 is exp(0), what two arguments make `np.logaddexp` give one row's loss?",
    revisit=logit_cases.STABLE_SECTION,
)
matches_formula(
    loss_step,
    library.log_loss,
    slips=[
        *logit_formulas.LOSS_SLIPS,
        slip(
            "sign of the margin flipped",
            logit_formulas.loss_with_scores_negated,
            "Should a large margin cost more?",
        ),
        slip(
            "1 in place of exp(0)",
            lambda beta, X, y: np.logaddexp(1, (1 - 2 * y) * (X @ beta)).mean(),
            "`np.logaddexp` takes two exponents. Which power of e is 1?",
        ),
    ],
    otherwise=Mistake(
        "not the log loss", "With every coefficient 0 the loss should be log 2, or 0.693. Is it?"
    ),
    weight=0,
)


@judge(loss_step)
def loss_is_guarded(seen: Seen) -> None:
    right = library.log_loss(*EXTREME_PROBLEM)
    if 1 < seen.extreme < 0.99 * right:
        hint = "A margin of -1000 should cost about 1000. Clipping caps it, and hides how bad a guess is."
        raise Mistake("loss capped by clipping", hint, credit=0.8)
    if not same(seen.extreme, right):
        hint = "It is right for ordinary scores, but not at ±1000. Can you avoid forming the probability?"
        raise Mistake(OVERFLOW, hint, credit=0.6)


gradient_step = written_step(
    "gradient_step",
    "2.1 The gradient",
    "gradient",
    measure=at_extremes(logit_cases.call_for_vector, *EXTREME_PROBLEM),
    after=[sigmoid_step],
    hint="First make the errors, a flat array with one entry for each row. "
    "Then `X.T @ errors` sums error times input, for every column at once.",
    revisit=logit_cases.GRADIENT_SECTION,
)
_other = Mistake(
    "not the gradient", "At `beta` = 0 the first entry should be 0.5 less the mean of `y`. Is it?"
)
matches_formula(
    gradient_step, library.gradient, slips=logit_formulas.GRADIENT_SLIPS, otherwise=_other, weight=0
)


@judge(gradient_step)
def gradient_is_guarded(seen: Seen) -> None:
    if not same(seen.extreme, library.gradient(*EXTREME_PROBLEM)):
        raise Mistake(OVERFLOW, "It fails at scores of ±1000. Does it use your `sigmoid`?", credit=0.6)


def _bumpy(beta: Array) -> float:
    return np.sin(beta).sum() + np.prod(beta + 2)


finite_difference_step = written_step(
    "finite_difference_step",
    "2.2 Finite differences",
    "numerical_gradient",
    examples=[{"beta": each["beta"]} for each in PROBLEMS],
    call=lambda function, name, beta: call(function, name, len(beta), _bumpy, beta, COARSE),
    hint="Each row of `h * np.eye(len(beta))` moves one coefficient and leaves the others alone. "
    "Add it to `beta` and subtract it, but do not change `beta` itself.",
    revisit="lecture 2, section 10 (From symbols to NumPy)",
)
matches_formula(
    finite_difference_step,
    lambda beta: library.numerical_gradient(_bumpy, beta, COARSE),
    slips=[
        slip(
            "divided by h, not 2h",
            lambda right: 2 * right,
            "How far apart are the two points that you compare?",
        ),
        slip(
            "multiplied by h", lambda right: COARSE**2 * right, "Python reads `a / 2 * h` as `(a / 2) * h`."
        ),
        slip(
            "one-sided difference",
            lambda beta: library.approx_fprime(beta, _bumpy, COARSE),
            "Move in both directions: the errors of the two sides then cancel.",
        ),
    ],
    within=SIX_DIGITS,
    otherwise=Mistake(
        "not a central difference",
        "Does it use the `function` and the `h` that it is given, and move one entry at a time?",
    ),
)
