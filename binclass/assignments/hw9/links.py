"""The eight links, with the results that the handout asks students to prove. The proofs are not here."""

import sympy as sp

from binclass.algebra import as_written, typeset
from binclass.checks import Variant, Variants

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


def _link(number: int, name: str, title: str, about: str, *typed: str, far: str = "100") -> Variant:
    """`typed` is the inverse link, the density, the link and the weight, as a student types them."""
    with as_written():
        curve, density, link, weight = formulas = [sp.parse_expr(text) for text in typed]
    far_in_maths = "10^{20}" if far == HEAVY_TAILS else far
    task = TASK.format(
        *map(typeset, formulas), title=title, about=about, typed=typed, far=far, far_in_maths=far_in_maths
    )
    details = {"curve": curve, "density": density, "link": link, "weight": weight}
    return Variant(name, task, title=title, far=float(far), number=number, **details)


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
