"""The usual slips in coding a sigmoid, a log loss and its gradient. Lab 1 and Hw 8's judges share them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from binclass.assignments.logit_cases import BROADCAST, BROADCAST_HINT, Array
from binclass.checks import Slip

OVERFLOW = "no guard against overflow or log 0"
# From the scores and the outcomes, what each row multiplies its inputs by.
Errors = Callable[[Array, Array], Array]


def slip(name: str, value: Any, hint: str) -> Slip:
    return Slip(name, value, hint, credit=0.4)


FLIPPED = slip(
    "sign of the exponent flipped",
    lambda right: 1 - right,
    "Your probability falls as the score rises. What should a large score give?",
)
SUMMED = slip(
    "1/N missing",
    lambda right, y: right * len(y),
    "Your result is N times too large. If every row were entered twice, should it change?",
)
OVER_COEFFICIENTS = slip(
    "divided by the number of coefficients",
    lambda right, y, beta: right * len(y) / len(beta),
    "A mean is taken over the observations. What does the length that you divide by count?",
)
PAIRED_WITH_EVERY_ROW = slip(BROADCAST, None, BROADCAST_HINT)
NO_MINUS = slip("minus sign missing", np.negative, "That is the log-likelihood. Can a loss be negative?")
OTHER_BASE = slip(
    "not the natural logarithm",
    lambda right: right / np.log(10),
    "The loss is right but for the base of its logarithm. Which one undoes `exp`?",
)
BACKWARDS = slip(
    "y − p in place of p − y", np.negative, "Your vector points downhill. Which comes first, p or y?"
)


def loss_with_scores_negated(right: float, beta: Array, X: Array, y: Array) -> float:
    return right + np.mean((2 * y - 1) * (X @ beta))


def _loss_of_every_pair(right: float, beta: Array, X: Array, y: Array) -> float:
    return right + np.mean((y - y.mean()) * (X @ beta))


LOSS_SLIPS = [
    NO_MINUS,
    NO_MINUS.giving(lambda right, y: -right * len(y)),
    SUMMED,
    OVER_COEFFICIENTS,
    OTHER_BASE,
    OTHER_BASE.giving(lambda right: right / np.log(2)),
    PAIRED_WITH_EVERY_ROW.giving(_loss_of_every_pair),
    PAIRED_WITH_EVERY_ROW.giving(lambda right, beta, X, y: len(y) * _loss_of_every_pair(right, beta, X, y)),
]


def gradient_slips(gradient_of: Callable[[Errors], Callable[..., Array]]) -> list[Slip]:
    """`gradient_of` turns a formula for each row's error into a formula for the gradient."""
    inside = "The error compares a probability with an outcome. Where does the sigmoid's bracket close?"
    doubled = "The 2 belongs to least squares. Is there a square in this loss?"
    broadcasts: list[Errors] = [
        lambda z, y: expit(z) - y.mean(),
        lambda z, y: expit(z).mean() - y,
        lambda z, y: len(y) * expit(z) - y.sum(),
        lambda z, y: expit(z).sum() - len(y) * y,
    ]
    return [
        BACKWARDS,
        BACKWARDS.giving(lambda right, y: -right * len(y)),
        SUMMED,
        OVER_COEFFICIENTS,
        slip("a stray factor 2", lambda right: 2 * right, doubled),
        slip("y inside the sigmoid", gradient_of(lambda z, y: expit(z - y)), inside),
        FLIPPED.giving(gradient_of(lambda z, y: expit(-z) - y)),
        *(PAIRED_WITH_EVERY_ROW.giving(gradient_of(errors)) for errors in broadcasts),
    ]


GRADIENT_SLIPS = gradient_slips(lambda errors: lambda beta, X, y: errors(X @ beta, y) @ X / len(y))
