"""The results on the student's own sample. Each later one is judged at the student's own `beta_hat`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from binclass.assignments.hw9 import formulas
from binclass.assignments.hw9.accounts import FEATURES
from binclass.assignments.hw9.functions import LOGITS
from binclass.assignments.hw9.repairs import repairs
from binclass.assignments.logit_cases import Array
from binclass.checks import Mistake, attempt, number, same, value_question, vector
from binclass.checks.answers import WRONG_FORM
from binclass.checks.questions import Data

ERRORS_SECTION = "lecture 3, section 8 (Standard errors from the information matrix)"
AIC_SECTION = "lecture 3, section 10 (Pseudo-R²)"
SCORES = np.array([-1.5, -0.3, 0.4, 1.0])


def _one_for_each(columns: list[str]) -> Callable[[Any, str], Array]:
    """Labels put the values in order. A value for the constant is left out where none is wanted."""

    def read(value: Any, name: str) -> Array:
        if isinstance(value, dict | pd.Series) and set(columns) <= set(value.keys()):
            value = [value[column] for column in columns]
        values = vector(value, name)
        if len(values) not in (len(columns), len(FEATURES)):
            raise Mistake(WRONG_FORM, f"`{name}` should hold {len(columns)} numbers, and has {len(values)}.")
        return values[-len(columns) :]

    return read


def _read_glm(fit: Any, name: str) -> Data:
    from statsmodels.genmod.generalized_linear_model import GLM

    if isinstance(fit, GLM):
        raise Mistake("model not fitted", f"`{name}` is the model. Have you called `.fit()`?")
    if not isinstance(getattr(fit, "model", None), GLM):
        raise Mistake(WRONG_FORM, f"`{name}` should be what `sm.GLM(...).fit()` returns.")
    if type(fit.model.family).__name__ != "Binomial":
        raise Mistake("not the binomial family", "Which distribution does an outcome of 0 or 1 have?")
    _require_own_link(fit.model.family.link)
    return {"coefficients": every_column(fit.params, name), "standard errors": every_column(fit.bse, name)}


def _require_own_link(link: Any) -> None:
    p = formulas.inverse_link(SCORES)
    if type(link).__name__.lower() == "logit":
        raise Mistake(LOGITS.name, "The family has its default link. Have you given it yours, as `link=`?")
    if not same(vector(attempt(link.inverse, SCORES.copy()), "inverse"), p, atol=1e-5):
        raise Mistake("not your curve", "The link's `inverse` should take a score and give your F(z).")
    if not same(vector(attempt(link, p.copy()), "__call__"), SCORES, atol=1e-5):
        raise Mistake("not your link", "The link's `__call__` should take a probability and give your g(p).")
    if not same(
        vector(attempt(link.deriv, p.copy()), "deriv") * formulas.density(SCORES), [1] * 4, atol=1e-4
    ):
        hint = (
            "`deriv` takes a probability, and `density` a score. How does the slope of g follow from the "
            "slope of F? If you use `density`, does its check pass?"
        )
        raise Mistake("not the link's slope", hint)


every_column = _one_for_each(FEATURES)
AT_THE_ESTIMATE = {"beta_hat": every_column}

beta_hat = value_question(
    "beta_hat",
    read=every_column,
    lend=repairs,
    hint="If your tests have replaced `X` or `y`, run the cell that loads the sample again.",
)
standard_errors = value_question(
    "standard_errors",
    read=every_column,
    uses=AT_THE_ESTIMATE,
    lend=repairs,
    hint="Which matrix holds the variances and covariances of the estimates? Where in it are the variances?",
    revisit=ERRORS_SECTION,
)
glm = value_question(
    "glm",
    read=_read_glm,
    lend=repairs,
    hint="Differentiate both sides of g(F(z)) = z with respect to z, and solve for the slope of g. "
    "Then write z in terms of p.",
    revisit="lecture 1, section 4 (The generalised linear model)",
)
effects = value_question(
    "effects",
    read=_one_for_each(FEATURES[1:]),
    uses=AT_THE_ESTIMATE,
    lend=repairs,
    hint="By the chain rule, what is the slope of F(x'β) in one feature? Work it out for every account.",
    revisit="lecture 1, section 11 (Marginal effects)",
)
aic_mine = value_question(
    "aic_mine",
    read=number,
    uses=AT_THE_ESTIMATE,
    lend=repairs,
    hint="The constant has a coefficient too.",
    revisit=AIC_SECTION,
)
aic_logit = value_question(
    "aic_logit",
    read=number,
    hint="`sm.Logit(y, X).fit()` has the attributes `llf` and `aic`.",
    revisit=AIC_SECTION,
)
