"""The results on the student's own sample."""

from collections.abc import Callable

import numpy as np

from autograder.assignments.hw9 import functions
from autograder.assignments.hw9.functions import INFORMATION_SLIPS, LOSS, MEAN, NEGATIVE
from binclass.assignments.hw9 import formulas, results, variants
from binclass.assignments.hw9.accounts import FEATURES, load_sample
from binclass.assignments.hw9.functions import LOGITS
from binclass.assignments.logit_cases import Array
from binclass.checks import Mistake, Slip, Tolerance, matches_formula, matches_reference

# statsmodels stops when the deviance has settled, which is before the last digits have.
FITTED = Tolerance(rtol=1e-3, atol=2e-4, decimals=3)
EFFECT = Tolerance(rtol=1e-3, atol=2e-5, decimals=3, percent=True)
AIC = Tolerance(rtol=0, atol=0.02, decimals=1)
PENALTY = 2 * len(FEATURES)
ON_THE_SAMPLE = "Are `X` and `y` still your sample, or has a test of yours replaced them?"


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


matches_reference(
    results.beta_hat,
    slips=[LOGITS.giving(lambda: functions.logit_estimate(*_sample()))],
    within=FITTED,
    otherwise=Mistake("not the estimate", ON_THE_SAMPLE),
)

matches_formula(
    results.standard_errors,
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
    within=FITTED,
    otherwise=Mistake("not the standard errors", "Do they match those of statsmodels?"),
    follows=[functions.information],
)

matches_reference(
    results.glm,
    within=FITTED,
    otherwise=Mistake("not the fit of your sample", f"{ON_THE_SAMPLE} Is `.fit()` called with no options?"),
)

matches_formula(
    results.effects,
    _effects(formulas.density),
    slips=[
        Slip(
            "effects at the mean",
            _effects(lambda z: formulas.density(z.mean())),
            "That is the effect for an average account. Which comes first, the density or the mean?",
            credit=0.5,
        ),
        Slip(
            "density taken as F(1 - F)",
            _effects(lambda z: formulas.inverse_link(z) * (1 - formulas.inverse_link(z))),
            "That holds for the logit alone. What is the slope of your curve?",
            credit=0.25,
        ),
        Slip(
            "the curve, not its slope",
            _effects(formulas.inverse_link),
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
aic_mine = matches_formula(
    results.aic_mine,
    lambda beta_hat: PENALTY - 2 * formulas.log_likelihood(beta_hat, *_sample()),
    slips=AIC_SLIPS,
    within=AIC,
    otherwise=Mistake("not your model's AIC", "Does it match `glm.aic`?"),
    follows=[functions.log_likelihood],
)
matches_formula(
    results.aic_logit,
    lambda: PENALTY + 2 * functions.logit_loss(functions.logit_estimate(*_sample()), *_sample()),
    slips=AIC_SLIPS,
    within=AIC,
    otherwise=Mistake("not the logit's AIC", ON_THE_SAMPLE),
    follows=[aic_mine],
)
