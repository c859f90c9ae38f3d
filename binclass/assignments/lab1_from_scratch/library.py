"""The libraries' version of each step: the truth for the checks, and a way on for a student who is stuck."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from statsmodels.discrete.discrete_model import Logit
from statsmodels.tools.numdiff import approx_fprime

from binclass.assignments.logit_cases import Array, with_ones


def sigmoid(z: Array) -> Array:
    return expit(z)


def log_loss(beta: Array, X: Array, y: Array) -> float:
    log_chances = log_softmax(np.outer(X @ beta, [0, 1]), axis=1)
    return -np.choose(np.asarray(y, dtype=int), log_chances.T).mean()


def gradient(beta: Array, X: Array, y: Array) -> Array:
    with np.errstate(over="ignore"):
        return -_model(X, y).score(beta) / len(y)


def numerical_gradient(function: Callable[[Array], float], beta: Array, h: float = 1e-5) -> Array:
    return approx_fprime(np.asarray(beta, dtype=float), function, 2 * h, centered=True).ravel()


def gradient_descent(X: Array, y: Array, rate: float, steps: int) -> Array:
    start = np.zeros(X.shape[1])
    return np.array([*accumulate(range(steps), lambda at, _: at - rate * gradient(at, X, y), initial=start)])


def hessian(beta: Array, X: Array, y: Array) -> Array:
    return -_model(X, y).hessian(beta) / len(y)


def newton(X: Array, y: Array, tolerance: float = 1e-8, max_steps: int = 50) -> Array:
    return _model(X, y).fit(disp=False, tol=tolerance, maxiter=max_steps).params


def standard_errors(beta: Array, X: Array, y: Array) -> Array:
    return _model(X, y).fit(beta, disp=False).bse


def ridge(X: Array, y: Array, strength: float, tolerance: float = 1e-8, max_steps: int = 50) -> Array:
    if strength == 0:
        return newton(X, y, tolerance, max_steps)
    model = penalised(strength, len(y)).fit(X[:, 1:], y)
    return np.append(model.intercept_, model.coef_)


def penalised(strength: float, rows: int, **settings: Any) -> LogisticRegression:
    return LogisticRegression(C=1 / (strength * rows), solver="newton-cholesky", tol=1e-12, **settings)


class ScratchLogit(ClassifierMixin, BaseEstimator):
    def __init__(self, strength: float = 0.0) -> None:
        self.strength = strength

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, outcomes = with_ones(X), np.asarray(y, dtype=float)
        self.classes_ = np.array([0, 1])
        self.beta_ = ridge(inputs, outcomes, self.strength)
        self.standard_errors_ = None if self.strength else standard_errors(self.beta_, inputs, outcomes)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        return expit(np.outer(with_ones(X) @ self.beta_, [-1, 1]))

    def predict(self, X: ArrayLike) -> Array:
        return self.predict_proba(X).argmax(axis=1)


# What the student writes, by name, in the order of the lab.
_STEPS = (sigmoid, log_loss, gradient, numerical_gradient, gradient_descent, hessian, newton, standard_errors)
VERSIONS: dict[str, Any] = {each.__name__: each for each in (*_STEPS, ridge, ScratchLogit)}


def _model(X: Array, y: Array) -> Logit:
    return Logit(y, X, check_rank=False, hasconst=True)
