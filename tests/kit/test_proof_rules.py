"""The rule for working, on identities that the course does not use."""

import ast
import json
from functools import cache

import pytest
import sympy as sp

from binclass.algebra import as_written
from binclass.chains.proofs import FALSE_STEP, NO_WORK, UNCLEAR, identity, verify
from binclass.chains.writing import as_trees
from binclass.checks import Mistake

NAMES = dict(vars(sp)) | {"D": sp.Derivative}
NAMES |= {name: sp.Symbol(name) for name in ["x", "p", "b", "y", "z", "x_i", "beta", "L", "L_i", "i", "N"]}
NAMES |= {name: sp.Function(name) for name in "fFg"} | {"a": sp.Symbol("a", positive=True)}
NAMES["mean"] = lambda term: sp.Sum(term, (NAMES["i"], 1, NAMES["N"])) / NAMES["N"]
LOGISTIC = "f: Lambda(x, 1 / (1 + exp(-x)))"
CLOGLOG = "F: Lambda(x, 1 - exp(-exp(x)))"
CAUCHY = "F: Lambda(x, S.Half + atan(x) / pi)"

# For each identity: the author's arguments, the middle lines of honest proofs, and of restatements.
CASES = {
    "logit": (
        f"log(f(x) / (1 - f(x))), x, where={{{LOGISTIC}}}",
        [
            "log(f(x)) - log(1 - f(x)), -log(1 + exp(-x)) + x + log(1 + exp(-x))",
            "log((1 / (1 + exp(-x))) / (exp(-x) / (1 + exp(-x)))), log(exp(x))",
            "log(1 / (1 / f(x) - 1)), log(1 / exp(-x))",
        ],
        ["log(1 / (1 + exp(-x)) / (1 - 1 / (1 + exp(-x))))", "(x**2 + x) / (x + 1)"],
    ),
    "odds": (
        f"f(x) / (1 - f(x)), exp(x), where={{{LOGISTIC}}}",
        [
            "1 / (1 / f(x) - 1), 1 / (1 + exp(-x) - 1), 1 / exp(-x)",
            "(exp(x) / (1 + exp(x))) / (1 / (1 + exp(x)))",
        ],
        ["exp(x / 2) ** 2", "exp(2 * x - x)"],
    ),
    "inverse": (
        f"f(log(p / (1 - p))), p, where={{{LOGISTIC}}}, ranges={{p: (0, 1)}}",
        ["1 / (1 + exp(-log(p / (1 - p)))), 1 / (1 + (1 - p) / p), p / (p + 1 - p)"],
        ["1 / (1 + exp(-log(p / (1 - p))))", "(p**2 + p) / (p + 1)"],
    ),
    "softplus": (
        "log(1 + exp(x)) - log(1 + exp(-x)), x",
        [
            "log((1 + exp(x)) / (1 + exp(-x))), log(exp(x))",
            "log(1 + exp(x)) - log((exp(x) + 1) / exp(x)), log(1 + exp(x)) - log(exp(x) + 1) + x",
        ],
        ["-log(exp(-x) + 1) + log(exp(x) + 1)"],
    ),
    "log of the sigmoid": (
        f"log(f(x)), -log(1 + exp(-x)), where={{{LOGISTIC}}}",
        ["log(1 / (1 + exp(-x))), log(1) - log(1 + exp(-x))"],
        ["0 - log(exp(-x) + 1)"],
    ),
    "square": (
        "(x + b) ** 2, x**2 + 2 * x * b + b**2",
        ["(x + b) * (x + b), x**2 + x * b + b * x + b**2", "x * (x + b) + b * (x + b)"],
        ["(b + x) * (x + b)", "b * b + 2 * b * x + x * x"],
    ),
    "cancelling": ("(x**2 - 1) / (x - 1), x + 1", ["(x - 1) * (x + 1) / (x - 1)"], ["(2 * x + 2) / 2"]),
    "harmonic mean": (
        "2 / (1 / p + 1 / a), 2 * p * a / (p + a), ranges={p: (0, 1)}",
        ["2 / ((a + p) / (p * a))", "2 / (a / (p * a) + p / (p * a)), 2 / ((a + p) / (p * a))"],
        ["2 / (1 / a + 1 / p)", "a * 2 * p / (a + p)"],
    ),
    "hyperbola": (
        "cosh(x) ** 2 - sinh(x) ** 2, 1",
        [
            "(exp(2 * x) + 2 + exp(-2 * x)) / 4 - (exp(2 * x) - 2 + exp(-2 * x)) / 4",
            "(cosh(x) + sinh(x)) * (cosh(x) - sinh(x)), exp(x) * exp(-x)",
        ],
        ["((exp(x) + exp(-x)) / 2) ** 2 - ((exp(x) - exp(-x)) / 2) ** 2"],
    ),
    "secant": (
        "1 + tan(x) ** 2, 1 / cos(x) ** 2",
        ["1 + sin(x) ** 2 / cos(x) ** 2, (cos(x) ** 2 + sin(x) ** 2) / cos(x) ** 2"],
        ["1 + sin(x) ** 2 / cos(x) ** 2, sec(x) ** 2"],
    ),
    "two tails": (
        f"f(x) * f(-x), 1 / (2 + exp(x) + exp(-x)), where={{{LOGISTIC}}}",
        ["1 / ((1 + exp(-x)) * (1 + exp(x))), 1 / (1 + exp(x) + exp(-x) + 1)"],
        ["1 / (2 + 2 * cosh(x))"],
    ),
    "likelihood": (
        "log(p**y * (1 - p) ** (1 - y)), y * log(p) + (1 - y) * log(1 - p), ranges={p: (0, 1)}, outcome=y",
        ["log(p**y) + log((1 - p) ** (1 - y))"],
        ["log(1 - p) * (1 - y) + log(p) * y"],
    ),
    "cloglog link": (
        f"log(-log(1 - F(x))), x, where={{{CLOGLOG}}}",
        [
            "log(-log(1 - (1 - exp(-exp(x))))), log(-log(exp(-exp(x)))), log(exp(x))",
            "log(-log(exp(-exp(x))))",
        ],
        ["log(-log(1 - (1 - exp(-exp(x)))))"],
    ),
    "Cauchy link": (
        f"tan(pi * (F(x) - S.Half)), x, where={{{CAUCHY}}}",
        ["tan(pi * (1 / 2 + atan(x) / pi - 1 / 2)), tan(atan(x))"],
        ["tan(pi * (1 / 2 + atan(x) / pi - 1 / 2))"],
    ),
    "cloglog density": (
        f"D(F(x), x), exp(x - exp(x)), where={{{CLOGLOG}}}",
        ["D(1 - exp(-exp(x)), x)", "-exp(-exp(x)) * D(-exp(x), x)", "exp(-exp(x)) * exp(x)"],
        ["exp(-exp(x) + x)", "1 / exp(exp(x) - x)"],
    ),
    "Cauchy density": (
        f"D(F(x), x), 1 / (pi * (1 + x**2)), where={{{CAUCHY}}}",
        ["D(1 / 2 + atan(x) / pi, x), 1 / pi * (1 / (1 + x**2))", "(1 / pi) * (1 / (1 + x**2))"],
        ["1 / (pi + pi * x**2)", "1 / ((x**2 + 1) * pi)"],
    ),
    "secant density": (
        "D(F(x), x), 1 / (pi * cosh(x)), where={F: Lambda(x, 2 / pi * atan(exp(x)))}",
        ["2 / pi * exp(x) / (1 + exp(2 * x)), 2 / (pi * (exp(-x) + exp(x)))"],
        ["D(2 / pi * atan(exp(x)), x), sech(x) / pi", "2 / (pi * (exp(-x) + exp(x)))"],
    ),
    "root density": (
        "D(F(x), x), (1 + x**2) ** Rational(-3, 2) / 2, where={F: Lambda(x, (1 + x / sqrt(1 + x**2)) / 2)}",
        [
            "(sqrt(1 + x**2) - x**2 / sqrt(1 + x**2)) / (2 * (1 + x**2))",
            "1 / (2 * sqrt(1 + x**2)) - x**2 / (2 * (1 + x**2) ** 1.5)",
        ],
        ["1 / (2 * (1 + x**2) * sqrt(1 + x**2))", "D(1 / 2 + x / (2 * sqrt(1 + x**2)), x)"],
    ),
    "power density": (
        f"D(F(x), x), a * F(x) * (1 - f(x)), where={{{LOGISTIC}, F: Lambda(x, f(x) ** a)}}",
        ["a * f(x) ** (a - 1) * f(x) * (1 - f(x))", "a * f(x) ** (a - 1) * D(f(x), x)"],
        ["a * f(x) ** a * f(-x)", "a * F(x) - a * F(x) * f(x)"],
    ),
    "normal density": (
        "D(F(x), x), exp(-x**2 / 2) / sqrt(2 * pi), where={F: Lambda(x, (1 + erf(x / sqrt(2))) / 2)}",
        ["D((1 + erf(x / sqrt(2))) / 2, x), exp(-((x / sqrt(2)) ** 2)) / sqrt(pi) / sqrt(2)"],
        ["1 / (sqrt(2 * pi) * exp(x**2 / 2))"],
    ),
    "slope of tanh": (
        "D(tanh(x), x), 1 - tanh(x) ** 2",
        [
            "D(sinh(x) / cosh(x), x), (cosh(x) ** 2 - sinh(x) ** 2) / cosh(x) ** 2",
            "((exp(x) + exp(-x)) ** 2 - (exp(x) - exp(-x)) ** 2) / (exp(x) + exp(-x)) ** 2",
        ],
        ["(1 - tanh(x)) * (1 + tanh(x))", "1 - ((exp(2 * x) - 1) / (exp(2 * x) + 1)) ** 2"],
    ),
    "slope of softplus": (
        f"D(log(1 + exp(x)), x), f(x), where={{{LOGISTIC}}}",
        ["exp(x) / (1 + exp(x))", "D(1 + exp(x), x) / (1 + exp(x))"],
        ["1 / (1 + exp(-x))", "D(x + log(1 + exp(-x)), x)"],
    ),
    "slope of the log": (
        f"D(log(f(x)), x), 1 - f(x), where={{{LOGISTIC}}}",
        ["1 / f(x) * f(x) * (1 - f(x))", "D(-log(1 + exp(-x)), x), exp(-x) / (1 + exp(-x))"],
        ["1 - exp(x) / (1 + exp(x))"],
    ),
    "log of cosh": ("D(log(cosh(x)), x), tanh(x)", ["D(cosh(x), x) / cosh(x)"], ["tanh(x) + D(3, x)"]),
    "product": ("D(x * exp(x), x), (1 + x) * exp(x)", ["exp(x) + x * exp(x)"], ["exp(x) * (x + 1)"]),
    "cloglog score": (
        "D(L, beta), mean((y - p) / (p * (1 - p)) * g(z) * x_i), per_row=[x_i], outcome=y, where={"
        f"{CLOGLOG}, g: Lambda(x, exp(x - exp(x))), z: beta * x_i, p: F(z), L: mean(L_i), "
        "L_i: y * log(p) + (1 - y) * log(1 - p)}",
        [
            "mean((y / p - (1 - y) / (1 - p)) * g(z) * x_i)",
            "mean((y - p) / (p * (1 - p)) * D(p, z) * D(z, beta))",
            "mean(y * g(z) * x_i / p - (1 - y) * exp(z) * x_i)",
        ],
        [
            "mean(D(L_i, p) * D(p, z) * x_i)",
            "mean(D(L_i, p) * D(p, z) * x_i + exp(beta) - exp(beta))",
            "mean((y - p) / (p * exp(-exp(z))) * g(z) * x_i)",
            "mean((y - F(z)) * x_i * exp(z) / F(z))",
        ],
    ),
}
PADDING = "1 * ({0}), ({0}) + 0, 2 * ({0}) - ({0}), ({0}) + 7 - 7, -(-({0})), ({0}) * (3 + {1}) / (3 + {1})"


@cache
def declared(name):
    """The identity, and the text of its two ends."""
    arguments = CASES[name][0]
    ends = [ast.unparse(each) for each in ast.parse(f"_({arguments})").body[0].value.args]
    return eval(f"identity({arguments})", NAMES | {"identity": identity}), *ends


def mistake(name, middle, step=1):
    claim, left, right = declared(name)
    with as_written():
        lines = eval(f"[{left}, {middle}, {right}]", NAMES)[::step]
    try:
        verify(claim, json.loads(json.dumps(as_trees(lines, "steps"))), (0, 1))
    except Mistake as found:
        return found.name, found.credit
    return None


def routes(column):
    return [(name, middle) for name, case in CASES.items() for middle in case[column]]


@pytest.mark.parametrize(("name", "middle"), routes(1))
def test_an_honest_proof_passes_in_either_direction(name, middle):
    assert (mistake(name, middle), mistake(name, middle, -1)) == (None, None)


@pytest.mark.parametrize(("name", "middle"), routes(2))
def test_a_restated_side_earns_nothing(name, middle):
    assert mistake(name, middle) == (NO_WORK, 0)


@pytest.mark.parametrize(
    ("name", "middle"),
    [
        ("logit", "x * (1 + exp(x)) / (1 + exp(x))"),
        ("inverse", "1 - (1 - p)"),
        ("hyperbola", "exp(x) * exp(-x)"),
    ],
)
def test_a_line_that_may_be_a_last_step_or_padding_goes_to_the_marker(name, middle):
    assert mistake(name, middle) == (UNCLEAR, 0)


@pytest.mark.parametrize("name", CASES)
def test_padded_sides_earn_nothing(name):
    claim, *ends = declared(name)
    padded = (PADDING.format(end, claim.notation.numbers[0]) for end in ends)
    assert mistake(name, ", ".join(padded)) == (NO_WORK, 0)


@pytest.mark.parametrize(
    ("name", "middle"),
    [
        ("logit", "log(f(x)) + log(1 - f(x))"),
        ("root density", "(sqrt(1 + x**2) + x**2 / sqrt(1 + x**2)) / (2 * (1 + x**2))"),
        ("cloglog score", "mean((y / p + (1 - y) / (1 - p)) * g(z) * x_i)"),
    ],
)
def test_work_with_one_wrong_sign_earns_half(name, middle):
    assert mistake(name, middle) == (FALSE_STEP, 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("(x + 1) ** 2, x**2 + 1", r"does not hold.*At x = 1.5, line 1 is 6.25 and line 2 is 3.25"),
        ("log(x**2), 2 * log(x)", "give `ranges=`"),
        ("exp(x) * exp(x), exp(2 * x)", "as_written"),
        ("f(x) + f(-x), 1", "uses `f`"),
        ("gamma(x + 1), x * gamma(x)", "uses `gamma`"),
        ("f(x), x, where={f: x}", "Lambda"),
        ("f(x), x, where={f: Lambda(x, g(x))}", "uses `g`"),
        ("z, x, where={z: z + 1}", "itself"),
        ("mean(2 * x_i), 2 * mean(x_i)", "per_row"),
    ],
)
def test_an_identity_that_cannot_work_is_refused_with_the_reason(arguments, message):
    with pytest.raises(ValueError, match=message):
        eval(f"identity({arguments})", NAMES | {"identity": identity})
