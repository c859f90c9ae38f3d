"""Recognising a fitted logit from its numbers alone, whichever library, solver or penalty made it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit, logit

from autograder.assignments.hw8.titanic.arithmetic import Array, linear_map
from autograder.assignments.hw8.titanic.sample import Sample
from binclass.assignments.logit_cases import with_ones
from binclass.checks import Seen

ROUNDING = 6e-3  # Lets a probability or a coefficient be rounded to two decimals.
SOLVER_STOPS = 1e-4  # The gradient at which scikit-learn's solvers stop.


@dataclass(frozen=True)
class Logit:
    """Coefficients, intercept first, for features that a pipeline may have rescaled once more."""

    beta: Array
    centre: Array | float = 0.0
    scale: Array | float = 1.0

    def design(self, X: Array) -> Array:
        return with_ones((X - self.centre) / self.scale)

    def scores(self, X: Array) -> Array:
        return self.design(X) @ self.beta

    def gives(self, X: Array, p: Array) -> bool:
        rows = np.isfinite(X).all(axis=1)
        if len(p) != len(X) or not rows.any():
            return False
        Z = self.design(X[rows])
        # σ has a slope of at most 1/4, which bounds what rounding the coefficients can do.
        slack = ROUNDING * (1 + np.abs(Z) @ (self.beta == self.beta.round(2)) / 4)
        return bool((np.abs(expit(Z @ self.beta) - p[rows]) < slack).all())


def slopes(values: list[float] | None, columns: int) -> Array | None:
    """One number per feature. A leading extra one is the constant's, as statsmodels lists it."""
    if values is None or len(values) not in (columns, columns + 1):
        return None
    return np.array(values[-columns:], dtype=float)


def from_coefficients(fit: Seen, sample: Sample) -> Logit | None:
    """The model of `intercept` and `coefficients`, on the scale where it gives `p_train` if there is one."""
    X = sample.train.X
    beta = slopes(fit.coefficients, X.shape[1])
    if beta is None or fit.intercept is None or not np.isfinite([fit.intercept, *beta]).all():
        return None
    constant = fit.coefficients[0] if len(fit.coefficients) > len(beta) else 0.0
    intercept = fit.intercept if constant == fit.intercept else fit.intercept + constant
    beta, p = np.r_[intercept, beta], np.array(fit.p_train or [])
    return next((model for model in _on_each_scale(beta, X) if model.gives(X, p)), Logit(beta))


def from_probabilities(p: list[float] | None, X: Array) -> Logit | None:
    """The logit that gives these probabilities, if one does."""
    if p is None or len(p) != len(X):
        return None
    beta = linear_map(X, logit(np.array(p, dtype=float)), 1e-2)
    return None if beta is None else Logit(beta)


def best_fit(X: Array, y: Array) -> Logit:
    """By Newton's method, with just enough penalty to survive separation and a full set of dummies."""
    X, y = complete_rows(X, y)
    spread = X.std(axis=0)
    model = Logit(np.zeros(X.shape[1] + 1), X.mean(axis=0), np.where(spread > 0, spread, 1))
    Z, beta, penalty = model.design(X), model.beta, 1e-2
    for _ in range(8):
        p = expit(Z @ beta)
        curvature = (Z.T * (p * (1 - p))) @ Z + penalty * np.eye(len(beta))
        step = np.linalg.solve(curvature, Z.T @ (y - p) - penalty * beta)
        beta = beta + step
        if np.abs(step).max() < 0.05:
            break
    return Logit(beta, model.centre, model.scale)


def share_of_best_fit(model: Logit, X: Array, y: Array) -> float:
    """The share of the way from the log loss with no features to the lowest possible."""
    X, y = complete_rows(X, y)
    scores = (np.full(len(y), logit(y.mean())), model.scores(X), best_fit(X, y).scores(X))
    start, reached, lowest = (np.mean(np.logaddexp(0, z) - y * z) for z in scores)
    return float((start - reached) / (start - lowest))


def correlation_with_best_fit(model: Logit, X: Array, y: Array) -> float:
    """The correlation of its scores with those of the best fit."""
    X, y = complete_rows(X, y)
    return float(np.corrcoef(model.scores(X), best_fit(X, y).scores(X))[0, 1])


def gradient_left(model: Logit, X: Array, y: Array, first: int = 0) -> float:
    """How far the first-order conditions are from holding, for the likeliest penalty and class weights.

    With `first=1`, the intercept's condition is left out.
    """
    X, y = complete_rows(X, y)
    Z, beta = model.design(X), model.beta
    misses, errors = [], y - expit(Z @ beta)
    # The last weight for survivors is the one that would explain the intercept.
    for ratio in (1, (1 - y.mean()) / y.mean(), -errors[y == 0].sum() / errors[y == 1].sum()):
        weights = np.where(y == 1, ratio, 1)
        gradient = Z.T @ (weights * errors) / weights.sum()
        if not np.isfinite(gradient).all():
            return np.inf
        for penalised in (np.r_[0, beta[1:]], beta):  # Some solvers penalise the intercept.
            ridge_and_lasso = np.column_stack([penalised, np.sign(penalised)])
            # The lasso holds whatever it penalises at 0, as long as that gradient is small.
            is_free = np.r_[penalised is not beta or beta[0] != 0, beta[1:] != 0]
            strengths = nnls(ridge_and_lasso[is_free], gradient[is_free])[0]
            miss = np.abs(gradient - ridge_and_lasso @ strengths) - np.where(is_free, 0, strengths[1])
            misses.append((miss / np.maximum(1, Z.std(axis=0)))[first:].max())
            if misses[-1] < SOLVER_STOPS:
                return float(misses[-1])
    return float(min(misses))


def complete_rows(X: Array, y: Array) -> tuple[Array, Array]:
    rows = np.isfinite(X).all(axis=1)
    return X[rows], y[rows]


def _on_each_scale(beta: Array, X: Array) -> Iterator[Logit]:
    yield Logit(beta)
    low, lower, middle, upper, high = np.nanpercentile(X, [0, 25, 50, 75, 100], axis=0)
    standard = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
    for centre, scale in (standard, (low, high - low), (middle, upper - lower)):
        yield Logit(beta, centre, np.where(scale > 0, scale, 1))
