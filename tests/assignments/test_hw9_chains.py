"""Hw 9's three proofs keep the handout's rules, on every variant."""

import re

import pytest

from autograder.assignments import hw9 as hidden
from autograder.core.variants import for_variant
from binclass.assignments import hw9
from binclass.chains.proofs import BY_SYMPY, FALSE_STEP, NO_WORK, ONLY_NAMED, UNCLEAR
from tests.assignments.proving import HELD, given_names, share_and_name, verdict_on
from tests.solving import load_assignment

# The slope of each curve as differentiating gives it, and then with one slip.
SLOPES = {
    "cloglog": ("exp(z) * exp(-exp(z))", "exp(-exp(z))"),
    "loglog": ("exp(-z) * exp(-exp(-z))", "-exp(-z) * exp(-exp(-z))"),
    "cauchy": ("1 / (pi * (1 + z**2))", "1 / (1 + z**2)"),
    "secant": ("2 * exp(z) / (pi * (1 + exp(2 * z)))", "2 / (pi * (1 + exp(2 * z)))"),
    "algebraic": (
        "1 / (2 * sqrt(1 + z**2)) - z**2 / (2 * (1 + z**2) ** (3 / 2))",
        "1 / (2 * sqrt(1 + z**2)) - z**2 / (2 * (1 + z**2) ** (1 / 2))",
    ),
    "squared": ("2 * exp(-z) / (1 + exp(-z)) ** 3", "2 * exp(-z) / (1 + exp(-z)) ** 2"),
    "root": ("exp(-z) / (2 * (1 + exp(-z)) ** (3 / 2))", "exp(-z) / (1 + exp(-z)) ** (3 / 2)"),
    "scobit": ("2 * exp(z) / (1 + exp(z)) ** 3", "2 / (1 + exp(z)) ** 3"),
}
NAMED = "Derivative(ell_i, p_i) * Derivative(p_i, z_i) * Derivative(z_i, beta_j)"
FRACTION = "(y_i - p_i) / (p_i * (1 - p_i))"
each_variant = pytest.mark.parametrize("name", SLOPES)


def table(name):
    """The curve, the density, the link and the weight, as the student's table says to type them."""
    return re.findall(r"`(.+)`", hw9.variants[name].task)[:4]


def for_one_account(text):
    return re.sub(r"\bz\b", "z_i", text.replace("F(z)", "p_i"))


def run(name, proof, code):
    with hw9.variants.judging(name):
        names = given_names("hw9", "setup", "symbols")
        return share_and_name(verdict_on(code, f"{proof}_identity", names, hw9, hidden))


def result(name, proof, *middle, before="", end=""):
    _, density, _, weight = table(name)
    left, right = {
        "density": ("Derivative(F(z), z)", density),
        "link": ("g(F(z))", "z"),
        "gradient": ("Derivative(ell_i, beta_j)", f"(y_i - p_i) * ({weight}) * x_ij"),
    }[proof]
    lines = ", ".join([left, *middle, end or right])
    return run(name, proof, f"{before}\nwith as_written():\n    {proof}_steps = chain({lines})")


def solution(name, proof):
    source = load_assignment("hw9").templates[0].source
    return next(for_variant(cell, name).source for cell in source.cells if f"{proof}_steps = " in cell.source)


@each_variant
def test_the_route_of_each_hint_earns_everything(name):
    curve, density, link, _ = table(name)
    slope = SLOPES[name][0]
    assert result(name, "density", slope, density.replace("F(z)", f"({curve})")) == (1, "")
    definitions = [re.sub(r"\bp\b", each, link) for each in ("F(z)", f"({curve})")]
    own_steps = re.search(r"definition of \$g\$\"\),\n(.*)\n +z,", solution(name, "link"), re.DOTALL)[1]
    assert result(name, "link", *definitions, own_steps.rstrip(",")) == (1, "")
    for middle_factor in map(for_one_account, (slope, density)):
        assert result(name, "gradient", NAMED, f"{FRACTION} * ({middle_factor}) * x_ij") == (1, "")
    assert result(name, "gradient", f"x_ij * ({for_one_account(slope)}) * {FRACTION}") == (1, "")


@each_variant
def test_one_slip_in_the_density_earns_half(name):
    slip = SLOPES[name][1]
    assert result(name, "density", slip) == (0.5, FALSE_STEP)
    for wrong in (for_one_account(slip), "p_i * (1 - p_i)"):
        assert result(name, "gradient", NAMED, f"{FRACTION} * ({wrong}) * x_ij") == (0.5, FALSE_STEP)


def test_a_false_line_that_no_one_slip_explains_goes_to_the_marker():
    assert result("cauchy", "density", "1 / (pi * sqrt(1 - z**2 / 9))") == (HELD, FALSE_STEP)
    assert result("cauchy", "density", "7") == (0, FALSE_STEP)


@each_variant
def test_a_line_that_only_equals_z_never_proves_the_link(name):
    padded = [
        "(z**2 + z) / (z + 1)",
        "(z * F(z) + z) / (F(z) + 1)",
        "z * p / p",
        "sqrt(z**2 + 6 * z + 9) - 3",
    ]
    assert result(name, "link", *padded) == (0, NO_WORK)
    assert result(name, "link", "z * F(z) + z * (1 - F(z))")[0] in (0, HELD)
    assert result(name, "link", "log(exp(z))")[0] in (0, HELD)


@each_variant
def test_the_true_lines_of_another_curve_never_prove_the_link(name):
    lines = {
        "cloglog": "log(-log(exp(-exp(z))))",
        "loglog": "-log(-log(exp(-exp(-z)))), -log(exp(-z))",
        "cauchy": "tan(pi * (atan(z) / pi)), tan(atan(z))",
        "secant": "log(tan(atan(exp(z))))",
        "algebraic": "(z / sqrt(1 + z**2)) / sqrt(1 - z**2 / (1 + z**2))",
        "scobit": "log((1 + exp(z)) - 1)",
    }
    for other, middle in lines.items():
        share, _ = result(name, "link", middle)
        assert share == 1 if other == name else share in (0, HELD), other


def test_a_line_that_ends_many_proofs_goes_to_the_marker_if_no_other_is_the_students_own():
    assert result("cloglog", "link", "1 * g(p)", "log(exp(z))") == (HELD, UNCLEAR)
    assert result("loglog", "link", "-log(-log(F(z)))", "-log(exp(-z))") == (1, "")


@pytest.mark.parametrize(
    ("name", "middle"),
    [("cauchy", "tan(pi * atan(z) / pi)"), ("algebraic", "(z / sqrt(1 + z**2)) / (1 / sqrt(1 + z**2))")],
)
def test_a_last_step_that_looks_like_padding_goes_to_the_marker(name, middle):
    assert result(name, "link", middle) == (HELD, UNCLEAR)


@each_variant
def test_the_handouts_own_symbols_can_be_typed_and_do_not_replace_the_work(name):
    _, density, link, _ = table(name)
    slope, with_h = SLOPES[name][0], "(y_i - p_i) * h_i * x_ij"
    assert result(name, "density", "Derivative(p, z)", slope, end="f(z)") == (1, "")
    assert result(name, "density", "f(z)", density.replace("F(z)", "p")) == (0, NO_WORK)
    assert result(name, "link", "g(p)", link) == (0, NO_WORK)
    named = f"{FRACTION} * f(z_i) * Derivative(beta_j * x_ij + r_i, beta_j)", f"{FRACTION} * f(z_i) * x_ij"
    worked = f"{FRACTION} * ({for_one_account(slope)}) * x_ij"
    assert result(name, "gradient", *named, worked, end=with_h) == (1, "")
    assert result(name, "gradient", *named, with_h) == (0.5, ONLY_NAMED)


CURVE = "curve = 1 - exp(-exp(z))\n"


@pytest.mark.parametrize(
    ("proof", "before", "middle"),
    [
        ("density", "", "sp.diff(1 - exp(-exp(z)), z)"),
        ("density", "", "(Derivative(1 - exp(-exp(z)), z).doit(), 'chain rule')"),
        ("density", "from sympy import diff as D", "D(1 - exp(-exp(z)), z)"),
        ("density", f"{CURVE}slope = curve.diff(z)\nsame = 1 * slope", "same"),
        ("density", f"{CURVE}def slope(u):\n    return sp.diff(u, z)", "slope(curve)"),
        ("link", f"{CURVE}inner = sp.simplify(1 - curve)", "log(-log(inner))"),
        ("gradient", f"{CURVE}slope = sp.diff(curve, z).subs(z, z_i)", f"{FRACTION} * slope * x_ij"),
    ],
)
def test_a_line_that_sympy_worked_out_earns_nothing(proof, before, middle):
    assert result("cloglog", proof, middle, before=before) == (0, BY_SYMPY)


@pytest.mark.parametrize(
    "before",
    [
        f"{CURVE}slope = sp.diff(curve, z)\nslope = exp(z) * exp(-exp(z))",
        f"{CURVE}test, slope = sp.diff(curve, z), exp(z) * exp(-exp(z))\nsp.simplify(test - slope)",
    ],
)
def test_checking_typed_work_with_sympy_costs_nothing(before):
    assert result("cloglog", "density", "sp.diff(1 - exp(-exp(z)), z)", "slope", before=before) == (1, "")


def test_where_it_is_unknown_which_lines_sympy_worked_out_the_marker_decides():
    middle = "*[sp.diff(1 - exp(-exp(z)), z)]"
    assert result("cloglog", "density", middle) == (HELD, UNCLEAR)
