"""The hidden judges of Hw 8, notebook 1."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from binclass.assignments import logit_formulas
from binclass.assignments.hw8 import sigmoid
from binclass.assignments.logit_cases import EXTREME_PROBLEM, EXTREME_SCORES, STABLE_SECTION, Array, problem
from binclass.assignments.logit_formulas import FLIPPED, OVERFLOW, Errors
from binclass.chains.proofs import proof_holds
from binclass.checks import Mistake, Seen, Slip, Tolerance, judge, matches, matches_formula, refuse_if

# A chain earns its points when it also holds at points that the student's own check does not use.

proof_holds(*sigmoid.PROOFS, seeds=(5208, 7731))


# The coded functions, on unseen inputs. A slip that is carried into the next function costs once.

# Loose enough for a probability that was clipped at 1e-4, or padded with an epsilon of 1e-5.
NEAR = Tolerance(rtol=1e-3, atol=2e-4)
CASES = [problem(811, 23, 4), problem(812, 9, 2), problem(813, 14, 6)]


def _loss(beta: Array, X: Array, y: Array) -> float:
    return float(np.mean(np.logaddexp(0, X @ beta) - y * (X @ beta)))


def _weighted(errors: Errors) -> Callable[..., Array]:
    return lambda beta, X, y, cost: (np.where(y == 1, cost, 1) * errors(X @ beta, y)) @ X / len(y)


_weighted_gradient = _weighted(lambda z, y: expit(z) - y)

sigmoid_judges = matches_formula(
    sigmoid.sigmoid_code,
    expit,
    on={"z": np.random.default_rng(810).uniform(-9, 9, 25)},
    slips=[FLIPPED],
    within=NEAR,
    otherwise=Mistake("not the sigmoid", "Compare your code with the definition, bracket by bracket."),
    weight=0,
)


@judge(sigmoid.sigmoid_code)
def sigmoid_is_guarded(seen: Seen) -> None:
    hint = "It is right for ordinary scores, but not at ±1000. What do `np.exp(1000)` and `inf / inf` give?"
    refuse_if(not matches(seen.extreme, expit(EXTREME_SCORES), NEAR), OVERFLOW, hint, credit=0.6)


loss = matches_formula(
    sigmoid.loss_code,
    _loss,
    on=CASES,
    slips=[*logit_formulas.LOSS_SLIPS, FLIPPED.giving(logit_formulas.loss_with_scores_negated)],
    within=NEAR,
    otherwise=Mistake("not the log loss", "What should one row's loss be at a score of 0, and at 2? Is it?"),
    weight=0,
    follows=[sigmoid_judges],
)


@judge(sigmoid.loss_code)
def loss_is_guarded(seen: Seen) -> None:
    # Clipping the probabilities is a sound guard, though it caps the loss far below its true value.
    is_guarded = 1 < seen.extreme < 2 * _loss(*EXTREME_PROBLEM)
    hint = "It is right for ordinary scores, but not at ±1000, where p is stored as 0 or 1. What is log 0?"
    refuse_if(not is_guarded, OVERFLOW, hint, credit=0.6, revisit=STABLE_SECTION)


gradient = matches_formula(
    sigmoid.gradient_code,
    lambda beta, X, y: _weighted_gradient(beta, X, y, 1),
    on=CASES,
    slips=logit_formulas.GRADIENT_SLIPS,
    within=NEAR,
    otherwise=Mistake(
        "not the gradient",
        "Move one coefficient a little. Does the change in `log_loss`, per unit, match that entry?",
    ),
    follows=[sigmoid_judges, loss],
)

matches_formula(
    sigmoid.weighted_gradient_code,
    _weighted_gradient,
    on=[case | {"cost": cost} for case, cost in zip(CASES, [3.5, 0.4, 7.0], strict=True)],
    slips=[
        *logit_formulas.gradient_slips(_weighted),
        Slip(
            "divided by the total weight",
            lambda right, y, cost: right / np.where(y == 1, cost, 1).mean(),
            "The weights are right. What does the loss in the question divide by?",
            credit=0.6,
        ),
        Slip(
            "cost on the wrong class",
            lambda beta, X, y, cost: cost * _weighted_gradient(beta, X, y, 1 / cost),
            "Which rows does the term with the cost apply to?",
            credit=0.4,
        ),
        Slip(
            "cost applied to y alone",
            lambda beta, X, y, cost: (expit(X @ beta) - cost * y) @ X / len(y),
            "The cost multiplies the whole loss of a row with y = 1. What does that do to its derivative?",
            credit=0.2,
        ),
    ],
    within=NEAR,
    otherwise=Mistake(
        "not the weighted gradient",
        "Code the weighted loss, and move one coefficient. Does the change, per unit, match that entry?",
    ),
    follows=[sigmoid_judges, gradient],
)
