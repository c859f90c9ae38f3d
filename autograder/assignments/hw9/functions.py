"""The coded functions, on unseen inputs. A slip that is carried into the next function costs once."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import expit

from binclass.assignments.hw9 import formulas, functions
from binclass.assignments.hw9.formulas import density as f
from binclass.assignments.hw9.formulas import inverse_link as F
from binclass.assignments.hw9.functions import LOGITS, mild_problem
from binclass.assignments.logit_cases import Array
from binclass.checks import Mistake, Seen, Slip, Tolerance, judge, matches, matches_formula

# Loose enough for a probability that was padded with an epsilon of 1e-6.
NEAR = Tolerance(rtol=1e-3, atol=1e-4)
SCORES = np.random.default_rng(900).uniform(-3, 3, 25)
SHAPES = [(901, 23, 4), (902, 9, 2), (903, 14, 5)]
CASES = [mild_problem(*shape) for shape in SHAPES]

NEGATIVE = Slip("sign reversed", np.negative, "Have you taken a sign from the log loss?", credit=0.5)
MEAN = Slip(
    "a mean, not a sum",
    lambda right, X: right / len(X),
    "Is anything divided by the number of accounts?",
    credit=0.5,
)
LOSS = Slip(
    "a mean, with the sign reversed",
    lambda right, X: -right / len(X),
    "That suits the log loss. What is the log-likelihood?",
    credit=0.5,
)
SYMMETRIC = Slip(
    "curve taken as symmetric",
    lambda beta, X, y: np.log(F((2 * y - 1) * (X @ beta))).sum(),
    "For the logit and the probit, 1 - F(z) = F(-z). Is that so for your curve? Try z = 0.",
    credit=0.25,
)


def scoring(X: Array, y: Array, steps: int = 200) -> Array:
    beta = np.zeros(X.shape[1])
    for _ in range(steps):
        beta += (step := np.linalg.solve(formulas.information(beta, X), formulas.gradient(beta, X, y)))
        if np.abs(step).max() < 1e-10:
            break
    return beta


def logit_loss(beta: Array, X: Array, y: Array) -> float:
    return float(np.logaddexp(0, (1 - 2 * y) * (X @ beta)).sum())


def logit_estimate(X: Array, y: Array) -> Array:
    beta = np.zeros(X.shape[1])
    for _ in range(12):
        p = expit(X @ beta)
        beta += np.linalg.solve((X.T * p * (1 - p)) @ X, X.T @ (y - p))
    return beta


def _with_weights(weight: Callable[[Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda beta, X: (X.T * weight(X @ beta)) @ X


matches_formula(functions.inverse_link, F, on={"z": SCORES}, within=NEAR)
matches_formula(functions.density, f, on={"z": SCORES}, within=NEAR)

log_likelihood = matches_formula(
    functions.log_likelihood,
    formulas.log_likelihood,
    on=CASES,
    slips=[
        NEGATIVE,
        MEAN,
        LOSS,
        LOGITS.giving(lambda beta, X, y: -logit_loss(beta, X, y)),
        SYMMETRIC,
    ],
    within=NEAR,
    otherwise=Mistake("not the log-likelihood", "With every coefficient 0, what should each row add?"),
)

gradient = matches_formula(
    functions.gradient,
    formulas.gradient,
    on=CASES,
    slips=[
        NEGATIVE,
        MEAN,
        LOSS,
        LOGITS.giving(lambda beta, X, y: X.T @ (y - expit(X @ beta))),
        Slip(
            "weight left out",
            lambda beta, X, y: X.T @ (y - F(X @ beta)),
            "Only the logit's weight is 1. What multiplies the residual in 1.3?",
            credit=0.2,
        ),
        Slip(
            "density as the weight",
            lambda beta, X, y: X.T @ (f(X @ beta) * (y - F(X @ beta))),
            "What do the logarithms put in the denominator?",
            credit=0.2,
        ),
    ],
    within=NEAR,
    otherwise=Mistake(
        "not the gradient",
        "Move one coefficient a little. Does the change in `log_likelihood`, per unit, match that entry?",
    ),
    follows=[log_likelihood],
)

INFORMATION_SLIPS = [
    Slip(
        "the logit's weights",
        _with_weights(lambda z: F(z) * (1 - F(z))),
        "The weights are p(1 - p) only where the density is p(1 - p). What is yours?",
        credit=0.25,
    ),
    Slip(
        "density not squared",
        _with_weights(formulas.weight),
        "The information is the variance of the gradient. What happens to a factor in a variance?",
        credit=0.25,
    ),
]
information = matches_formula(
    functions.information,
    formulas.information,
    on=[mild_problem(*shape, "beta", "X") for shape in SHAPES],
    slips=[NEGATIVE, MEAN, *INFORMATION_SLIPS],
    within=NEAR,
    otherwise=Mistake("not the information", "Compare each row's weight with the formula in the question."),
    follows=[log_likelihood, gradient],
)

fisher_scoring = matches_formula(
    functions.fisher_scoring,
    scoring,
    on=[mild_problem(seed, 150, columns, "X", "y") for seed, columns in [(904, 2), (905, 4)]],
    slips=[
        LOGITS.giving(logit_estimate),
        Slip(
            "stops after one step",
            lambda X, y: scoring(X, y, steps=1),
            "Is the `return` inside the loop, or is the test for stopping reversed?",
            credit=0.5,
        ),
    ],
    within=Tolerance(rtol=1e-3, atol=1e-3),
    otherwise=Mistake("not the maximum", "Print the size of each step. Does it shrink below 1e-8?"),
)


def is_for_their_own_link(earlier: Mapping[str, Seen]) -> None:
    """These functions are lent the right curve, so work for another link would otherwise pass."""
    curve = getattr(earlier.get("inverse_link"), "results", None)
    if any(matches(curve, [other(SCORES)], NEAR) for other in formulas.other_curves()):
        raise Mistake("written for another link", "Your `inverse_link` is another model's curve, not yours.")


OWN_LINK = [
    judge(each, weight=0)(is_for_their_own_link)
    for each in (
        functions.density,
        functions.log_likelihood,
        functions.gradient,
        functions.information,
        functions.fisher_scoring,
    )
]
