"""Fitting a logit, and the usual slips in coding one. The labs and the hidden judges use these.

They would answer Hw 8, so no public module of a homework imports this one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from binclass.assignments.logit_cases import BROADCAST, BROADCAST_HINT, Array, with_ones
from binclass.checks import Slip

MOST_STEPS = 25


@dataclass(frozen=True)
class Logit:
    """Coefficients, intercept first, for features that are first centred and scaled."""

    beta: Array
    centre: Array | float = 0.0
    scale: Array | float = 1.0

    @classmethod
    def fit(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        penalty: float = 0.0,
        *,
        weights: ArrayLike = 1.0,
        standardise: bool = True,
        intercept: bool = True,
    ) -> "Logit":
        """By Newton's method. `penalty` is scikit-learn's 1/C, and like it spares the intercept."""
        X, y, weights = (np.asarray(each, dtype=float) for each in (X, y, weights))
        # Centring would put back some of what a model without an intercept lacks.
        centre = X.mean(axis=0) if standardise and intercept else 0.0
        scale = np.where(X.std(axis=0) > 0, X.std(axis=0), 1) if standardise else 1.0
        Z = with_ones((X - centre) / scale)
        Z[:, 0] = intercept
        beta, ridge = np.zeros(Z.shape[1]), np.diag([1e-9, *[penalty + 1e-9] * X.shape[1]])
        for _ in range(MOST_STEPS):
            p = expit(Z @ beta)
            curvature = (Z.T * (weights * p * (1 - p))) @ Z + ridge
            step = np.linalg.solve(curvature, Z.T @ (weights * (y - p)) - ridge @ beta)
            beta = beta + step
            if np.abs(step).max() < 1e-4:  # The next step would be about its square.
                break
        return cls(beta, centre, scale)

    def design(self, X: ArrayLike) -> Array:
        return with_ones((np.asarray(X, dtype=float) - self.centre) / self.scale)

    def scores(self, X: ArrayLike) -> Array:
        return self.design(X) @ self.beta

    def probabilities(self, X: ArrayLike) -> Array:
        return expit(self.scores(X))


# The usual slips in coding a sigmoid, a log loss and its gradient.

OVERFLOW = "no guard against overflow or log 0"
# From the scores and the outcomes, what each row multiplies its inputs by.
Errors = Callable[[Array, Array], Array]
slip = partial(Slip, credit=0.4)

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
