"""Hw 9: a binary model with a link function that differs from student to student.

Students can read this module, so it holds what their table shows and nothing that answers a question.
"""

import dis
import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sympy as sp
from scipy.special import expit
from sympy import Derivative, log

from binclass.algebra import as_written, typeset
from binclass.assignments import logit_cases
from binclass.assignments.hw9.accounts import FEATURES
from binclass.assignments.logit_cases import Array, call_for_number, call_for_vector
from binclass.chains.proofs import proof_question
from binclass.checks import (
    WRONG_FORM,
    Data,
    Mistake,
    Seen,
    Slip,
    Variant,
    Variants,
    attempt,
    attempt_on_example,
    function_question,
    matches_formula,
    matrix,
    number,
    same,
    value_question,
    vector,
    visible_checks,
)
from binclass.checks.declared import DeclaredQuestion, calls_no_library, globals_of, read_alone

check, check_all, hint = visible_checks(__name__)

# The eight links, with the results that the handout asks students to prove.

TASK = r"""Your inverse link is the **{title}** curve. {about}

| For | | In maths | As you type it |
|:--|:--|:--|:--|
| all | the inverse link $F(z)$ | $\displaystyle {0}$ | `{typed[0]}` |
| 1.1 | its density $f(z)$ | $\displaystyle {1}$ | `{typed[1]}` |
| 1.2 | the link $g(p)$ | $\displaystyle {2}$ | `{typed[2]}` |
| 1.3 | the weight $h_i$ | $\displaystyle {3}$ | `{typed[3]}` |
| 2.4 | the far score $R$ | ${far_in_maths}$ | `{far}` |
"""
HEAVY_TAILS = "1e20"
ARCTANGENT = (
    r"You may use that the slope of $\mathrm{atan}\, u$ is $1 / (1 + u^2)$, "
    r"that $\cos^2 u = 1 / (1 + \tan^2 u)$, and that "
)


class _Table(NamedTuple):
    """The formulas in a student's task. A notebook's `variant` lacks them, so an answer must type them."""

    curve: sp.Expr
    density: sp.Expr
    link: sp.Expr
    weight: sp.Expr


_TABLES: dict[str, _Table] = {}


def _link(number: int, name: str, title: str, about: str, *typed: str, far: str = "100") -> Variant:
    """`typed` is the inverse link, the density, the link and the weight, as a student types them."""
    with as_written():
        _TABLES[name] = formulas = _Table(*map(sp.parse_expr, typed))
    far_in_maths = "10^{20}" if far == HEAVY_TAILS else far
    task = TASK.format(
        *map(typeset, formulas), title=title, about=about, typed=typed, far=far, far_in_maths=far_in_maths
    )
    return Variant(name, task, title=title, far=float(far), number=number)


variants = Variants(
    __name__,
    [
        _link(
            0,
            "cloglog",
            "complementary log-log",
            "It is the chance of at least one event, when events occur at the rate $e^z$.",
            "1 - exp(-exp(z))",
            "-(1 - F(z)) * log(1 - F(z))",
            "log(-log(1 - p))",
            "exp(z_i) / p_i",
        ),
        _link(
            1,
            "loglog",
            "log-log",
            "It is Gumbel's distribution, which describes the largest of many random values.",
            "exp(-exp(-z))",
            "-F(z) * log(F(z))",
            "-log(-log(p))",
            "exp(-z_i) / (1 - p_i)",
        ),
        _link(
            2,
            "cauchy",
            "Cauchy",
            "Its tails are so heavy that the distribution has no mean. "
            + ARCTANGENT
            + r"$\sin(\pi/2 + u) = \cos u$.",
            "1 / 2 + atan(z) / pi",
            "sin(pi * F(z))**2 / pi",
            "tan(pi * (p - 1 / 2))",
            "1 / (pi * (1 + z_i**2) * p_i * (1 - p_i))",
            far=HEAVY_TAILS,
        ),
        _link(
            3,
            "secant",
            "hyperbolic secant",
            "It is symmetric, and its density has a sharper peak than the logistic's. "
            + ARCTANGENT
            + r"$\sin 2u = 2 \tan u \, \cos^2 u$. Also, $\cosh u = (e^u + e^{-u}) / 2$.",
            "2 * atan(exp(z)) / pi",
            "sin(pi * F(z)) / pi",
            "log(tan(pi * p / 2))",
            "1 / (pi * cosh(z_i) * p_i * (1 - p_i))",
        ),
        _link(
            4,
            "algebraic",
            "algebraic",
            "It is a rescaled Student's $t$ distribution, with two degrees of freedom.",
            "1 / 2 + z / (2 * sqrt(1 + z**2))",
            "4 * sqrt(F(z) * (1 - F(z)))**3",
            "(2 * p - 1) / (2 * sqrt(p * (1 - p)))",
            "2 / sqrt(1 + z_i**2)",
            far=HEAVY_TAILS,
        ),
        _link(
            5,
            "squared",
            "squared logistic",
            "It is the chance that two independent logistic events both happen.",
            "1 / (1 + exp(-z))**2",
            "2 * F(z) * (1 - sqrt(F(z)))",
            "log(sqrt(p) / (1 - sqrt(p)))",
            "2 / (1 + sqrt(p_i))",
        ),
        _link(
            6,
            "root",
            "square-root logistic",
            "It rises from 0 more slowly than it settles at 1.",
            "1 / sqrt(1 + exp(-z))",
            "F(z) * (1 - F(z)**2) / 2",
            "log(p**2 / (1 - p**2))",
            "(1 + p_i) / 2",
        ),
        _link(
            7,
            "scobit",
            "skewed logistic (scobit)",
            "It is the chance that at least one of two independent logistic events happens.",
            "1 - 1 / (1 + exp(z))**2",
            "2 * (1 - F(z)) * (1 - sqrt(1 - F(z)))",
            "log(1 / sqrt(1 - p) - 1)",
            "2 / (1 + sqrt(1 - p_i))",
        ),
    ],
)


# Section 1: the three identities, whose ends come from the student's table.

z, p, ell_i, p_i, z_i, y_i, beta_j, x_ij, r_i, h_i = sp.symbols("z p ell_i p_i z_i y_i beta_j x_ij r_i h_i")
F, f, g = sp.symbols("F f g", cls=sp.Function)
ONE_ACCOUNT = {z_i: beta_j * x_ij + r_i, p_i: F(z_i), ell_i: y_i * log(p_i) + (1 - y_i) * log(1 - p_i)}


def _functions(variant: Variant) -> dict[sp.Basic, sp.Basic]:
    table = _TABLES[variant.name]
    return {F: sp.Lambda(z, table.curve), f: sp.Lambda(z, table.density), g: sp.Lambda(p, table.link)}


def _weighted_residual(variant: Variant) -> sp.Expr:
    with as_written():  # Its brackets tell this end from the chain rule's factors, which may be the same.
        return (y_i - p_i) * _TABLES[variant.name].weight * x_ij


_proof = partial(proof_question, variants=variants, where=lambda variant: _functions(variant) | {p: F(z)})

density_proof = _proof(
    "density_identity",
    Derivative(F(z), z),
    lambda variant: _TABLES[variant.name].density,
    variable="density_steps",
    work_out=[Derivative, f],
    ask="What do you get when you differentiate the definition?",
    hint="Differentiate the definition first. Then, on paper, write the definition of `F(z)` into the "
    "other end, and simplify. Where do the two meet?",
    revisit="lecture 2, section 4",
)
link_proof = _proof(
    "link_identity",
    g(F(z)),
    z,
    variable="link_steps",
    ask="What does the innermost bracket become, once you have simplified it?",
    hint="Write `g` with `F(z)` in place of `p`, and then put in the definition of `F(z)`. "
    "Simplify from the innermost bracket outwards, one line for each step.",
    revisit="lecture 2, section 6",
)
gradient_proof = _proof(
    "gradient_identity",
    Derivative(ell_i, beta_j),
    _weighted_residual,
    variable="gradient_steps",
    where=lambda variant: _functions(variant) | ONE_ACCOUNT | {h_i: _TABLES[variant.name].weight},
    work_out=[Derivative, f, h_i],
    ranges=dict.fromkeys((beta_j, x_ij, r_i), (-1, 1)),
    outcome=y_i,
    ask="What is each factor of the chain rule, once you have worked it out?",
    hint="The coefficient moves the score, the score moves the probability, and that moves the "
    "log-likelihood. 1.1 gives the middle factor. Write the slope of the log-likelihood in `p_i` as one "
    "fraction: what cancels?",
    revisit="lecture 2, section 8",
)


# Section 2: the functions. The curve and its density get their whole verdict here, as all else rests on them.

SCORING_SECTION = "lecture 3, section 7"
LIBRARIES = (*logit_cases.ESTIMATORS, "sympy", "mpmath", __name__)
FROM_SYMPY = ("exp", "log", "sqrt", "sin", "cos", "tan", "atan", "cosh", "pi")
SCORES = np.array([-1.5, -0.3, 0.0, 0.4, 1.0])
LOGITS = Slip(
    "the logit's, not your link's", None, "Does it use your own curve, from the top of the notebook?"
)


@cache
def derivative_of(variant: Variant, order: int) -> Callable[[Array], Array]:
    """Of its curve. SymPy works it out, so it earns nothing as an answer."""
    return sp.lambdify(z, _TABLES[variant.name].curve.doit().diff(z, order), "numpy")


def curve_at(z: Array) -> Array:
    return derivative_of(variants.current, 0)(np.asarray(z))


def slope_at(z: Array) -> Array:
    return derivative_of(variants.current, 1)(np.asarray(z))


def exact_curve_at(score: int) -> sp.Expr:
    return _TABLES[variants.current.name].curve.doit().subs(z, score)


CURVES = {"inverse_link": curve_at, "density": slope_at}


def mild_inputs(seed: int, rows: int, columns: int, *wanted: str) -> Data:
    """Its scores are so near to 0 that no curve's probability is stored as 0 or 1."""
    made = logit_cases.problem(seed, rows, columns)
    made["beta"] = made["beta"] / columns
    return {name: made[name] for name in wanted or made}


def _coded(name: str, examples: Data, call: Callable[..., Any], **details: Any) -> DeclaredQuestion:
    """Ask for a function in plain NumPy."""

    def checked_call(function: Callable[..., Any], *arguments: Any) -> Any:
        """The notebook imports SymPy's `exp`, `pi` and so on, which give puzzling errors on an array."""
        steps = dis.get_instructions(function) if inspect.isfunction(function) else ()
        for used in (step.argval for step in steps if step.opname == "LOAD_GLOBAL"):
            if used in FROM_SYMPY and globals_of(function).get(used) is getattr(sp, used):
                hint = f"`{used}` is SymPy's, for the proofs. Write `np.{used.replace('atan', 'arctan')}`."
                raise Mistake("SymPy's name in NumPy code", hint)
        return call(function, *arguments)

    return function_question(name, examples=examples, call=checked_call, without=LIBRARIES, **details)


def _call_for_matrix(function: Callable[..., Any], name: str, beta: Array, X: Array) -> Array:
    result = matrix(attempt_on_example(function, beta, X), name)
    if result.shape != (len(beta),) * 2:
        raise Mistake(WRONG_FORM, f"`{name}` should have shape (d, d), and has shape {result.shape}.")
    return result


def call_for_fit(function: Callable[..., Any], name: str, X: Array, y: Array) -> Array:
    return logit_cases.call(function, name, X.shape[1], X, y)


inverse_link = _coded(
    "inverse_link",
    {"z": SCORES},
    call_for_vector,
    is_checked_whole=True,
    hint="Copy F(z) from your table, with NumPy's functions: `np.exp`, `np.sqrt`, `np.arctan`, `np.pi`.",
)
density = _coded(
    "density",
    {"z": SCORES},
    call_for_vector,
    lend={"inverse_link": curve_at},
    is_checked_whole=True,
    hint="Use any line of your chain in 1.1 that has no derivative left in it.",
)
log_likelihood = _coded(
    "log_likelihood",
    mild_inputs(1, 8, 3),
    call_for_number,
    lend=CURVES,
    hint="Get the scores with `X @ beta`, and the probabilities from those. Then add up one term a row.",
    revisit="lecture 3, section 1",
)
stable_log_likelihood = _coded(
    "stable_log_likelihood",
    mild_inputs(1, 8, 3),
    call_for_number,
    hint="Work out log F and log(1 - F) on paper, one at a time. Can a log undo an exp or a power?\n"
    "Look for a subtraction of two numbers that are nearly equal: that is where the digits are lost.\n"
    "For 1 - exp(u) use `np.expm1`. For a difference with a square root, multiply and divide by the sum. "
    "For a difference of angles, what is arctan(u) + arctan(1/u), and what does `np.arctan2` do?",
    revisit=logit_cases.STABLE_SECTION,
)
gradient = _coded(
    "gradient",
    mild_inputs(2, 8, 3),
    call_for_vector,
    lend=CURVES,
    hint="1.3 gives one row's part of entry j. Which matrix product adds up the rows, for every j at once?",
    revisit=SCORING_SECTION,
)
information = _coded(
    "information",
    mild_inputs(3, 8, 3, "beta", "X"),
    _call_for_matrix,
    lend=CURVES,
    hint="Make a vector with one weight for each row. `X.T * w` multiplies each account by its weight.",
    revisit=SCORING_SECTION,
)
fisher_scoring = function_question(
    "fisher_scoring",
    examples=mild_inputs(4, 60, 3, "X", "y"),
    call=call_for_fit,
    without=LIBRARIES,
    hint="`np.linalg.solve` gives the step without an inverse. At the end, is your `gradient` near to 0?",
    revisit=SCORING_SECTION,
)

matches_formula(
    inverse_link,
    curve_at,
    slips=[
        LOGITS.giving(lambda z: expit(z)),
        Slip("the curve falls", lambda z: curve_at(-z), "Should a higher score be safer?"),
    ],
    otherwise=Mistake("not your curve", "Compare your code with F(z) in your table, bracket by bracket."),
    weight=0,
)
matches_formula(
    density,
    slope_at,
    slips=[
        LOGITS.giving(lambda z: expit(z) * expit(-z)),
        Slip(
            "density taken as F(1 - F)",
            lambda z: curve_at(z) * (1 - curve_at(z)),
            "That holds for the logit alone. What did you prove in 1.1?",
        ),
    ],
    otherwise=Mistake("not your density", "Compare your code with f(z) in your table."),
    weight=0,
)


# Sections 3 and 4: results on the student's own sample. Each later one is judged at their own `beta_hat`.

AIC_SECTION = "lecture 3, section 10"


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
    p = curve_at(SCORES)
    if type(link).__name__.lower() == "logit":
        raise Mistake(LOGITS.name, "The family has its default link. Have you given it yours, as `link=`?")
    if not same(vector(attempt(link.inverse, SCORES.copy()), "inverse"), p, atol=1e-5):
        raise Mistake("not your curve", "The link's `inverse` should take a score and give your F(z).")

    def call_both() -> Data:
        return {name: vector(attempt(getattr(link, name), p.copy()), name) for name in ("__call__", "deriv")}

    # How the student's curve and density are worked out has been judged in section 2.
    earlier = {name: globals_of(link.deriv).get(name) for name in CURVES}
    seen = read_alone(link.deriv, call_both, earlier, without=["sympy", "mpmath"])
    calls_no_library(Seen(**seen))
    if not same(seen["__call__"], SCORES, atol=1e-5):
        raise Mistake("not your link", "The link's `__call__` should take a probability and give your g(p).")
    if not same(seen["deriv"], 1 / slope_at(SCORES), rtol=1e-4):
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
    hint="If your tests have replaced `X` or `y`, run the cell that loads the sample again.",
)
standard_errors = value_question(
    "standard_errors",
    read=every_column,
    uses=AT_THE_ESTIMATE,
    hint="Which matrix holds the variances and covariances of the estimates? Where in it are the variances?",
    revisit="lecture 3, section 8",
)
glm = value_question(
    "glm",
    read=_read_glm,
    hint="Differentiate both sides of g(F(z)) = z with respect to z, and solve for the slope of g. "
    "Then write z in terms of p.",
    revisit="lecture 1, section 4",
)
effects = value_question(
    "effects",
    read=_one_for_each(FEATURES[1:]),
    uses=AT_THE_ESTIMATE,
    hint="By the chain rule, what is the slope of F(x'β) in one feature? Work it out for every account.",
    revisit="lecture 1, section 11",
)
aic_mine = value_question(
    "aic_mine",
    read=number,
    uses=AT_THE_ESTIMATE,
    hint="The constant has a coefficient too.",
    revisit=AIC_SECTION,
)
aic_logit = value_question(
    "aic_logit",
    read=number,
    hint="`sm.Logit(y, X).fit()` has the attributes `llf` and `aic`.",
    revisit=AIC_SECTION,
)
