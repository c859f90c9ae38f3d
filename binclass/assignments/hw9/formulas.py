"""The handout's formulas for the current variant, so that a mistake in one function costs only once."""

from collections.abc import Callable
from functools import cache

import numpy as np
import sympy as sp
from scipy.special import expit, ndtr

from binclass.assignments.hw9.links import variants
from binclass.assignments.logit_cases import Array
from binclass.checks import Variant


@cache
def derivative_of(variant: Variant, order: int) -> Callable[[Array], Array]:
    z = sp.Symbol("z")
    return sp.lambdify(z, variant.curve.doit().diff(z, order), "numpy")


def inverse_link(z: Array) -> Array:
    return derivative_of(variants.current, 0)(np.asarray(z))


def density(z: Array) -> Array:
    return derivative_of(variants.current, 1)(np.asarray(z))


def other_curves() -> list[Callable[[Array], Array]]:
    return [expit, ndtr, *(derivative_of(each, 0) for each in variants if each is not variants.current)]


def weight(z: Array) -> Array:
    return density(z) / (inverse_link(z) * (1 - inverse_link(z)))


def log_likelihood(beta: Array, X: Array, y: Array) -> float:
    p = inverse_link(X @ beta)
    return float(np.log(np.where(y == 1, p, 1 - p)).sum())


def gradient(beta: Array, X: Array, y: Array) -> Array:
    return X.T @ (weight(X @ beta) * (y - inverse_link(X @ beta)))


def information(beta: Array, X: Array) -> Array:
    return (X.T * weight(X @ beta) * density(X @ beta)) @ X
