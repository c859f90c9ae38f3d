"""Hw 9's hidden judges."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from scipy.special import expit

from autograder.assignments.hw9 import formulas
from binclass.assignments import hw9
from binclass.assignments.hw9 import LOGITS, mild_inputs, variants
from binclass.assignments.hw9 import curve_at as F
from binclass.assignments.hw9 import slope_at as f
from binclass.assignments.hw9.accounts import FEATURES, load_sample
from binclass.assignments.logit_cases import Array
from binclass.assignments.logit_formulas import Logit
from binclass.chains.proofs import proof_holds
from binclass.checks import Data, Mistake, Seen, Slip, Tolerance, judge, matches, private_inputs
from binclass.checks.declared import as_inputs, matches_formula, matches_reference
from binclass.checks.plain import from_plain

# A chain earns its points when it also holds at two points that students do not see.

proof_holds(hw9.density_proof, hw9.link_proof, hw9.gradient_proof, seeds=(906, 4211))


# The coded functions, on unseen inputs. A slip that is carried into the next function costs once.

# Loose enough for a probability that was padded with an epsilon of 1e-6.
NEAR = Tolerance(rtol=1e-3, atol=1e-4)
SCORES = np.random.default_rng(900).uniform(-3, 3, 25)
SHAPES = [(901, 23, 4), (902, 9, 2), (903, 14, 5)]
CASES = [mild_inputs(*shape) for shape in SHAPES]
_on_unseen_inputs = partial(matches_formula, on=CASES, within=NEAR)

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
SCALED = NEGATIVE, MEAN, LOSS
SYMMETRIC = Slip(
    "curve taken as symmetric",
    lambda beta, X, y: np.log(F((2 * y - 1) * (X @ beta))).sum(),
    "For the logit and the probit, 1 - F(z) = F(-z). Is that so for your curve? Try z = 0.",
    credit=0.25,
)


def logit_loss(beta: Array, X: Array, y: Array) -> float:
    return float(np.logaddexp(0, (1 - 2 * y) * (X @ beta)).sum())


def logit_estimate(X: Array, y: Array) -> Array:
    return Logit.fit(X[:, 1:], y, standardise=False).beta


def _with_weights(weight: Callable[[Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda beta, X: (X.T * weight(X @ beta)) @ X


_on_unseen_inputs(hw9.inverse_link, F, on={"z": SCORES})
_on_unseen_inputs(hw9.density, f, on={"z": SCORES})

log_likelihood = _on_unseen_inputs(
    hw9.log_likelihood,
    formulas.log_likelihood,
    slips=[*SCALED, LOGITS.giving(lambda beta, X, y: -logit_loss(beta, X, y)), SYMMETRIC],
    otherwise=Mistake("not the log-likelihood", "With every coefficient 0, what should each row add?"),
)

gradient = _on_unseen_inputs(
    hw9.gradient,
    formulas.gradient,
    slips=[
        *SCALED,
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
information = _on_unseen_inputs(
    hw9.information,
    formulas.information,
    on=[mild_inputs(*shape, "beta", "X") for shape in SHAPES],
    slips=[NEGATIVE, MEAN, *INFORMATION_SLIPS],
    otherwise=Mistake("not the information", "Compare each row's weight with the formula in the question."),
    follows=[log_likelihood, gradient],
)

matches_formula(
    hw9.fisher_scoring,
    formulas.scoring,
    on=[mild_inputs(seed, 150, columns, "X", "y") for seed, columns in [(904, 2), (905, 4)]],
    slips=[
        LOGITS.giving(logit_estimate),
        Slip(
            "stops after one step",
            lambda X, y: formulas.scoring(X, y, steps=1),
            "Is the `return` inside the loop, or is the test for stopping reversed?",
            credit=0.5,
        ),
    ],
    within=Tolerance(rtol=1e-3, atol=1e-3),
    otherwise=Mistake("not the maximum", "Print the size of each step. Does it shrink below 1e-8?"),
    lend=formulas.lent_to_the_fit,
)


def is_for_their_own_link(earlier: Mapping[str, Seen]) -> None:
    """These functions are lent the right curve, so work for another link would otherwise pass."""
    curve = getattr(earlier.get("inverse_link"), "results", None)
    if any(matches(curve, [other(SCORES)], NEAR) for other in formulas.other_curves()):
        raise Mistake("written for another link", "Your `inverse_link` is another model's curve, not yours.")


for _question in (hw9.density, hw9.log_likelihood, hw9.gradient, hw9.information, hw9.fisher_scoring):
    judge(_question, weight=0)(is_for_their_own_link)


# The log-likelihood in each tail, against the solution's.

OUTCOMES = np.array([1.0, 1, 0])
# Each score is the variant's far score to one of these powers, so the first is 1.
POWERS = np.array([0, 0.3, 0.6, 0.8, 0.95, 0.97])
SIGNS = {"lower": -1.0, "upper": 1.0}  # Of the scores in each tail.
EXACT = Tolerance(rtol=1e-4, atol=1e-5)


def _far_cases() -> list[Data]:
    """In each, three accounts share one score."""
    scores = np.outer([*SIGNS.values()], variants.current.far**POWERS).ravel()
    return [{"beta": np.array([0.0, 1]), "X": np.tile([1, z], (3, 1)), "y": OUTCOMES} for z in scores]


private_inputs(hw9.stable_log_likelihood)(lambda: as_inputs(_far_cases))


def _scale_already_charged(earlier: Mapping[str, Seen]) -> float:
    """A wrong sign, or a mean for a sum, has cost its points in `log_likelihood`."""
    given = getattr(earlier.get("log_likelihood"), "results", None)
    rights, rows = np.transpose([(formulas.log_likelihood(**case), len(case["y"])) for case in CASES])
    for sign, power in [(-1, 0), (1, -1), (-1, -1)]:
        if matches(given, sign * rights * rows**power, NEAR):
            return sign * len(OUTCOMES) ** power
    return 1


def _check_tail(tail: str, given: Array, rights: list[Array]) -> None:
    if any(matches(given, each, EXACT) for each in rights):
        return
    if not any(matches(given[:1], each[:1], EXACT) for each in rights):
        symmetric = SYMMETRIC.value(np.ones(1), np.full((len(OUTCOMES), 1), SIGNS[tail]), OUTCOMES)
        if matches(given[0], symmetric, EXACT):
            raise Mistake(SYMMETRIC.name, SYMMETRIC.hint)
        raise Mistake("not the log-likelihood", "At ordinary scores, does it agree with the plain formula?")
    if not np.isfinite(given).all():
        raise Mistake(f"not finite in the {tail} tail", "Where is p stored as 0 or 1? What is its log then?")
    if np.isclose(given[-1], given[-2], rtol=1e-3):
        raise Mistake(f"clipped in the {tail} tail", "It stops changing, but the true value keeps falling.")
    raise Mistake(f"digits lost in the {tail} tail", "Does it subtract two numbers that are nearly equal?")


def holds_in(where: str, seen: Seen, reference: Seen, earlier: Mapping[str, Seen]) -> None:
    with np.errstate(all="ignore"):
        plain_results = [formulas.log_likelihood(**case) for case in _far_cases()]
    given, right, plain = (
        dict(zip(SIGNS, np.array(results, dtype=float).reshape(len(SIGNS), -1), strict=True))
        for results in (from_plain(seen.results), from_plain(reference.results), plain_results)
    )
    # A tail in which the plain formula already holds earns its points only together with the other one.
    for tail in SIGNS if matches(plain[where], right[where], EXACT) else [where]:
        _check_tail(tail, given[tail], [right[tail], right[tail] * _scale_already_charged(earlier)])


for _tail in SIGNS:
    judge(hw9.stable_log_likelihood)(partial(holds_in, _tail))


# The results on the student's own sample.

# statsmodels stops when the deviance has settled, which is before the last digits have.
FITTED = Tolerance(rtol=1e-3, atol=2e-4, decimals=3)
EFFECT = Tolerance(rtol=1e-3, atol=2e-5, decimals=3, percent=True)
AIC = Tolerance(rtol=0, atol=0.02, decimals=1)
PENALTY = 2 * len(FEATURES)
ON_THE_SAMPLE = "Are `X` and `y` still your sample, or has a test of yours replaced them?"
_as_in_formula = partial(matches_formula, within=FITTED, lend=formulas.lent_to_the_results)
_as_in_solution = partial(matches_reference, within=FITTED, lend=formulas.lent_to_the_results)


def _sample() -> tuple[Array, Array]:
    return load_sample(variants.current)


def _errors(information: Callable[[Array, Array], Array]) -> Callable[[Array], Array]:
    def errors(beta_hat: Array) -> Array:
        matrix = information(beta_hat, _sample()[0])
        # A fit that has run off to infinity has no standard errors.
        return np.sqrt(np.diag(np.linalg.pinv(matrix))) if np.isfinite(matrix).all() else beta_hat * np.nan

    return errors


def _effects(slope: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda beta_hat: np.mean(slope(_sample()[0] @ beta_hat)) * beta_hat[1:]


_as_in_solution(
    hw9.beta_hat,
    slips=[LOGITS.giving(lambda: logit_estimate(*_sample()))],
    otherwise=Mistake("not the estimate", ON_THE_SAMPLE),
)

_as_in_formula(
    hw9.standard_errors,
    _errors(formulas.information),
    slips=[
        Slip("variances, not standard errors", np.square, "In what units is a variance?", credit=0.5),
        Slip(
            "diagonal taken before the inverse",
            lambda beta_hat: np.diag(formulas.information(beta_hat, _sample()[0])) ** -0.5,
            "That ignores how the features move together. Which comes first, the inverse or the diagonal?",
            credit=0.3,
        ),
        MEAN.giving(lambda right: right * np.sqrt(len(_sample()[1]))),
        *(slip.giving(_errors(slip.value)) for slip in INFORMATION_SLIPS),
    ],
    otherwise=Mistake("not the standard errors", "Do they match those of statsmodels?"),
    follows=[information],
)

_as_in_solution(
    hw9.glm,
    otherwise=Mistake("not the fit of your sample", f"{ON_THE_SAMPLE} Is `.fit()` called with no options?"),
)

_as_in_formula(
    hw9.effects,
    _effects(f),
    slips=[
        Slip(
            "effects at the mean",
            _effects(lambda z: f(z.mean())),
            "That is the effect for an average account. Which comes first, the density or the mean?",
            credit=0.5,
        ),
        Slip(
            "density taken as F(1 - F)",
            _effects(lambda z: F(z) * (1 - F(z))),
            "That holds for the logit alone. What is the slope of your curve?",
            credit=0.25,
        ),
        Slip(
            "the curve, not its slope",
            _effects(F),
            "A marginal effect is a derivative. Which function is the derivative of F?",
        ),
    ],
    within=EFFECT,
    otherwise=Mistake("not the average marginal effects", "What is one account's effect, by the chain rule?"),
)

AIC_SLIPS = [
    Slip("no penalty", lambda right: right - PENALTY, "What does each coefficient cost?", credit=0.5),
    Slip("constant not counted", lambda right: right - 2, "How many coefficients are fitted?", credit=0.5),
    NEGATIVE.giving(lambda right: 2 * PENALTY - right),
    MEAN.giving(lambda right: PENALTY + (right - PENALTY) / len(_sample()[1])),
    LOSS.giving(lambda right: PENALTY - (right - PENALTY) / len(_sample()[1])),
]
aic_mine = _as_in_formula(
    hw9.aic_mine,
    lambda beta_hat: PENALTY - 2 * formulas.log_likelihood(beta_hat, *_sample()),
    slips=AIC_SLIPS,
    within=AIC,
    otherwise=Mistake("not your model's AIC", "Does it match `glm.aic`?"),
    follows=[log_likelihood],
)
matches_formula(
    hw9.aic_logit,
    lambda: PENALTY + 2 * logit_loss(logit_estimate(*_sample()), *_sample()),
    slips=AIC_SLIPS,
    within=AIC,
    otherwise=Mistake("not the logit's AIC", ON_THE_SAMPLE),
    follows=[aic_mine],
)
