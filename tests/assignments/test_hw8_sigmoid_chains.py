"""Many routes through each identity, typed as a student would, and chains that only look like proofs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.assignments.hw8 import sigmoid as hidden
from binclass.assignments.hw8 import sigmoid
from binclass.chains.proofs import BY_SYMPY, FALSE_STEP, NO_WORK, UNCLEAR, UNFINISHED, verify
from binclass.chains.trees import NOT_A_CHAIN, NOT_ALLOWED, TOO_LARGE
from binclass.checks import Mistake
from tests.assignments.proving import HELD, given_names, share_and_name, verdict_on

SIDES = {
    "share": ("f(x)", "exp(x) / (exp(x) + exp(0))"),
    "derivative": ("Derivative(f(x), x)", "f(x) * (1 - f(x))"),
    "symmetry": ("1 - f(x)", "f(-x)"),
    "gradient": ("Derivative(J, beta_j)", "mean((p_i - y_i) * x_ij)"),
    "tanh": ("tanh(x)", "2 * f(2 * x) - 1"),
    "second_derivative": ("Derivative(f(x), x, 2)", "f(x) * (1 - f(x)) * (1 - 2 * f(x))"),
}
# The lines between the two sides.
HONEST = {
    "share": [
        "exp(x) / (exp(x) + 1)",
        "1 / (1 + exp(-x)), exp(x) / (exp(x) * (1 + exp(-x)))",
        "1 / (1 + exp(-x)) * exp(x) / exp(x)",
        "f(x) * (exp(x) / exp(x))",
        "exp(x) / (exp(x) + exp(x) * exp(-x))",
        "exp(x) / (exp(x) + exp(x - x))",
        "1 / (1 + 1 / exp(x))",
        "1 / (1 + 1 / exp(x)), 1 / ((exp(x) + 1) / exp(x)), exp(x) / (exp(x) + 1)",
        "1 / (exp(0) + exp(-x))",
        "1 / (1 + exp(0) * exp(-x))",
        "exp(-x) * exp(x) / (exp(-x) * (exp(x) + exp(0)))",
        "exp(x / 2) / (exp(x / 2) + exp(-x / 2))",
        "1 / (1 + sp.E ** -x), sp.E ** x / (sp.E ** x + 1), sp.E ** x / (sp.E ** x + sp.E ** 0)",
        "1 - f(-x), 1 - 1 / (1 + exp(x))",
    ],
    "derivative": [
        "exp(-x) / (1 + exp(-x)) ** 2",
        "-((1 + exp(-x)) ** -2) * Derivative(1 + exp(-x), x)",
        "(0 * (1 + exp(-x)) - 1 * -exp(-x)) / (1 + exp(-x)) ** 2, 1 / (1 + exp(-x)) - 1 / (1 + exp(-x)) ** 2",
        "(1 + exp(-x) - 1) / (1 + exp(-x)) ** 2, f(x) - f(x) ** 2",
        "exp(-x) * f(x) ** 2, (1 / f(x) - 1) * f(x) ** 2",
        "exp(x) / (1 + exp(x)) ** 2, f(x) * f(-x)",
        "exp(-x) / (1 + 2 * exp(-x) + exp(-2 * x))",
        "f(x) * Derivative(log(f(x)), x), f(x) * Derivative(-log(1 + exp(-x)), x), f(x) * exp(-x) * f(x)",
        "Derivative(0.5 + 0.5 * tanh(x / 2), x), (1 - tanh(x / 2) ** 2) / 4",
        "sp.diff(1 / (u := 1 + sp.E ** -x), x), -u.diff(x) / u ** 2, sp.E ** -x / u ** 2",
        "np.e ** -x / (1 + np.e ** -x) ** 2",
        "exp(-x) / ((1 + exp(-x)) * (1 + exp(-x)))",
        "Derivative(1 / (1 + exp(-x)), x), f(x) * exp(-x) / (1 + exp(-x))",
        "Derivative(exp(x) / (exp(x) + 1), x), exp(x) / (exp(x) + 1) - exp(x) * exp(x) / (exp(x) + 1) ** 2",
    ],
    "symmetry": [
        "exp(-x) / (1 + exp(-x))",
        "(1 + exp(-x) - 1) / (1 + exp(-x))",
        "(1 + exp(-x)) / (1 + exp(-x)) - 1 / (1 + exp(-x)), exp(-x) / (1 + exp(-x)), 1 / (1 + exp(-(-x)))",
        "1 - exp(x) / (exp(x) + exp(0)), exp(0) / (exp(x) + exp(0))",
        "1 - exp(x) / (exp(x) + 1), (exp(x) + 1 - exp(x)) / (exp(x) + 1)",
        "exp(-x) / (exp(-x) + exp(0))",
        "f(-x) + 1 - ((1 + exp(x)) + (1 + exp(-x))) / ((1 + exp(-x)) * (1 + exp(x))), f(-x) + 1 - 1",
        "1 / 2 - tanh(x / 2) / 2, 1 / 2 + tanh(-x / 2) / 2",
    ],
    "gradient": [
        "mean((-y_i / p_i + (1 - y_i) / (1 - p_i)) * p_i * (1 - p_i) * x_ij)",
        "mean(-y_i * (1 - p_i) * x_ij + (1 - y_i) * p_i * x_ij)",
        "-mean((y_i * (1 - p_i) - (1 - y_i) * p_i) * x_ij), -mean((y_i - p_i) * x_ij)",
        "mean(Derivative(J_i, p_i) * Derivative(p_i, z_i) * Derivative(z_i, beta_j)), "
        "mean((p_i - y_i) / (p_i * (1 - p_i)) * Derivative(p_i, z_i) * x_ij)",
        "mean((p_i - y_i) / (p_i * (1 - p_i)) * Derivative(p_i, beta_j))",
        "mean((p_i - y_i) / (p_i * (1 - p_i)) * p_i * (1 - p_i) * x_ij)",
        "mean(Derivative(J_i, p_i) * p_i * (1 - p_i) * x_ij)",
        "Sum(Derivative(J, z_i) * x_ij, (i, 1, N)), mean((f(z_i) - y_i * f(z_i) - y_i * f(-z_i)) * x_ij)",
        "Derivative(mean(-log(f((2 * y_i - 1) * z_i))), beta_j), "
        "mean(-(2 * y_i - 1) * f(-(2 * y_i - 1) * z_i) * x_ij)",
        "Sum(Derivative(log(1 + exp(beta_j * x_ij + r_i)) - y_i * z_i, beta_j), (i, 1, N)) / N",
        "mean(Derivative(-log(p_i ** y_i * (1 - p_i) ** (1 - y_i)), beta_j)), "
        "mean(-(y_i / p_i - (1 - y_i) / (1 - p_i)) * p_i * (1 - p_i) * x_ij)",
        "mean(Derivative((1 - y_i) * z_i - log(p_i), beta_j)), mean(((1 - y_i) - (1 - p_i)) * x_ij)",
        "mean((-y_i + y_i * p_i + p_i - y_i * p_i) * x_ij)",
    ],
    "tanh": [
        "(1 - exp(-2 * x)) / (1 + exp(-2 * x))",
        "(exp(2 * x) - 1) / (exp(2 * x) + 1), f(2 * x) - f(-2 * x), f(2 * x) - (1 - f(2 * x))",
        "sp.sinh(x) / sp.cosh(x), exp(x) / sp.cosh(x) - 1",
        "(2 * exp(x) - (exp(x) + exp(-x))) / (exp(x) + exp(-x)), 2 * exp(x) / (exp(x) + exp(-x)) - 1",
        "(2 - (1 + exp(-2 * x))) / (1 + exp(-2 * x))",
        "(1 - exp(-x) ** 2) / (1 + exp(-x) ** 2)",
    ],
    "second_derivative": [
        "Derivative(f(x) * (1 - f(x)), x), f(x) * (1 - f(x)) ** 2 - f(x) ** 2 * (1 - f(x))",
        "Derivative(f(x), x) * (1 - 2 * f(x))",
        "f(x) * (1 - f(x)) * (1 - f(x)) + f(x) * (-f(x) * (1 - f(x)))",
        "f(x) * (1 - f(x)) - 2 * f(x) * f(x) * (1 - f(x))",
        "Derivative(Derivative(f(x), x), x), Derivative(f(x), x) - Derivative(f(x) ** 2, x)",
        "2 * exp(-2 * x) / (1 + exp(-x)) ** 3 - exp(-x) / (1 + exp(-x)) ** 2",
        "Derivative(f(x) * f(-x), x), f(x) * f(-x) * (f(-x) - f(x))",
        "Derivative(f(x) * (1 - f(x)), x), f(x) * (1 - f(x)) * (1 - f(x) - f(x))",
        "Derivative(f(x) - f(x) ** 2, x), (1 - 2 * f(x)) * (f(x) * (1 - f(x)))",
    ],
}
# Ways to disguise a side, in which v is the identity's variable.
PADDING = [
    "{0}",
    "1 * ({0})",
    "({0}) / 1 + 0",
    "({0}) ** 1",
    "-(-({0}))",
    "1 / (1 / ({0}))",
    "({0}) + 1 - 1",
    "v + ({0}) - v",
    "({0}) + exp(v) - exp(v)",
    "({0}) + f(v) - f(v)",
    "({0}) + (1 + exp(-v)) - (1 + exp(-v))",
    "({0}) + 2 * exp(v) - exp(v) - exp(v)",
    "({0}) + exp(0) - 1",
    "({0}) + log(1)",
    "({0}) + 0 * exp(v)",
    "2 * ({0}) - ({0})",
    "({0}) / 2 + ({0}) / 2",
    "3 * ({0}) / 3",
    "({0}) * v / v",
    "({0}) * exp(0)",
    "({0}) * exp(3 * v) * exp(-3 * v)",
    "({0}) * (2 + exp(v)) / (2 + exp(v))",
    "log(exp({0}))",
]
RESTATED = {
    "share": ["1 / (1 + exp(-x))", "1 / (exp(-x) + 1), exp(x) / (exp(0) + exp(x))", "2 / (2 + 2 * exp(-x))"],
    "derivative": [
        "Derivative(1 / (1 + exp(-x)), x), 1 / (1 + exp(-x)) * (1 - 1 / (1 + exp(-x)))",
        "f(x) - f(x) ** 2, (1 - f(x)) * f(x)",
        "Derivative(f(x) + 1, x), Derivative(2 * f(x), x) / 2",
    ],
    "symmetry": [
        "1 - 1 / (1 + exp(-x)), 1 / (1 + exp(x))",
        "-f(x) + 1, 1 / (1 + exp(x) + 1 - 1)",
        "exp(0) - f(x)",
        "exp(log(1 - f(x))), 1 - (1 - f(-x))",
    ],
    "gradient": [
        "mean(Derivative(J_i, beta_j))",
        "mean(Derivative(J_i, p_i) * Derivative(p_i, z_i) * Derivative(z_i, beta_j))",
        "mean(p_i * x_ij) - mean(y_i * x_ij), mean((f(z_i) - y_i) * x_ij), -mean(x_ij * (y_i - p_i))",
    ],
    "tanh": ["(exp(x) - exp(-x)) / (exp(x) + exp(-x)), 2 / (1 + exp(-2 * x)) - 1", "f(2 * x) + f(x + x) - 1"],
    "second_derivative": ["Derivative(Derivative(f(x), x), x), (f(x) - f(x) ** 2) * (1 - 2 * f(x))"],
}

# True lines in a new spelling, which do none of the work that the question asks for.
RESPELLED = {
    "derivative": [
        "exp(x) / (exp(x) + 1) * (1 - f(x))",
        "f(x) * f(-x), f(x) / (1 + exp(x)), f(x) * exp(-x) / (1 + exp(-x)), f(-x) - f(-x) ** 2",
        "exp(x) / (1 + exp(x)) * (1 / (1 + exp(x))), (1 + tanh(x / 2)) / 2 * (1 - f(x))",
        "exp(x) / (exp(x) + 1) - (exp(x) / (exp(x) + 1)) ** 2",
        "Derivative(exp(x) / (exp(x) + 1), x)",
        "Derivative(1 / (1 + exp(-x)), x), exp(x) / (exp(x) + 1) * (1 - f(x))",
        "f(x) * (1 - f(x)) * (1 + exp(-x)) / (1 + exp(-x)), f(x) * (1 - f(x)) * (f(x) + f(-x))",
    ],
    "symmetry": ["1 - (1 + tanh(x / 2)) / 2", "1 - 1 / (1 + 1 / exp(x)), 1 / (1 + 1 / exp(-x))"],
    "gradient": [
        "mean((exp(z_i) / (1 + exp(z_i)) - y_i) * x_ij), mean((1 - f(-z_i) - y_i) * x_ij)",
        "mean(exp(z_i) * x_ij / (1 + exp(z_i))) - mean(y_i * x_ij)",
        "mean(Derivative(J_i, z_i) * x_ij), mean((p_i - y_i) * Derivative(z_i, beta_j))",
        "mean(-y_i * Derivative(log(p_i), beta_j) - (1 - y_i) * Derivative(log(1 - p_i), beta_j))",
    ],
    "tanh": ["2 * exp(2 * x) / (exp(2 * x) + 1) - 1", "2 * (1 - f(-2 * x)) - 1, -tanh(-x)"],
    "second_derivative": [
        "exp(x) / (exp(x) + 1) * (1 - f(x)) * (1 - 2 * f(x))",
        "f(x) * f(-x) * (f(-x) - f(x)), exp(-x) / (1 + exp(-x)) ** 2 * (1 - 2 * f(x))",
        "Derivative(exp(x) / (exp(x) + 1), x, 2), -f(x) * (1 - f(x)) * tanh(x / 2)",
    ],
}


def names():
    return given_names("hw8", "sigmoid_setup", "gradient_symbols")


def code(name, lines):
    variable = "beta_j" if name == "gradient" else "x"
    return f"v = {variable}\nwith as_written(): {name}_steps = {lines}"


def result(name, lines):
    return share_and_name(verdict_on(code(name, lines), f"{name}_identity", names(), sigmoid, hidden))


def between(name, middle):
    return f"[{SIDES[name][0]}, {middle}, {SIDES[name][1]}]"


def each(routes):
    return [(name, middle) for name, middles in routes.items() for middle in middles]


@pytest.mark.parametrize(("name", "middle"), each(HONEST))
def test_an_honest_route_earns_everything_in_either_direction(name, middle):
    assert result(name, f"chain({between(name, middle)})") == (1, "")
    if ".diff" not in middle:
        assert result(name, between(name, middle) + "[::-1]") == (1, "")


@pytest.mark.parametrize(
    ("name", "middle", "expected"),
    [
        ("derivative", "f(x).diff(x), sp.diff(1 / (1 + exp(-x)), x)", (0, BY_SYMPY)),
        ("derivative", "Derivative(1 / (1 + sp.E ** -x), x).doit()", (0, BY_SYMPY)),
        ("gradient", "mean((p_i - y_i) / (p_i * (1 - p_i)) * p_i.diff(beta_j))", (HELD, UNCLEAR)),
    ],
)
def test_sympys_work_earns_nothing_and_its_notation_goes_to_the_marker(name, middle, expected):
    assert result(name, between(name, middle)) == expected


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("symmetry", "[f(x) + f(-x), exp(x) / (exp(x) + 1) + 1 / (1 + exp(x)), 1]"),
        ("symmetry", "[1 - f(x) - f(-x), exp(-x) / (1 + exp(-x)) - 1 / (1 + exp(x)), 0]"),
        (
            "gradient",
            "[Derivative(J_i, beta_j), (p_i * (1 - y_i) - y_i * f(-z_i)) * x_ij, (p_i - y_i) * x_ij]",
        ),
        ("tanh", "[(1 + tanh(x)) / 2, exp(x) / (exp(x) + exp(-x)), f(2 * x)]"),
        ("derivative", "[Derivative(f(x), x) - f(x) * (1 - f(x)), (exp(-x) * f(x) - 1 + f(x)) * f(x), 0]"),
    ],
)
def test_the_claim_may_be_put_another_way(name, lines):
    assert result(name, lines) == (1, "")


@pytest.mark.parametrize(("name", "middle"), each(RESTATED) + each(RESPELLED))
def test_restating_the_sides_earns_nothing(name, middle):
    assert result(name, between(name, middle)) == (0, NO_WORK)


@pytest.mark.parametrize("paddings", [PADDING[:12], PADDING[12:]])
@pytest.mark.parametrize("name", SIDES)
def test_padding_earns_nothing(name, paddings):
    """One line of work is enough to pass, so a chain of many paddings tests each of them."""
    middle = ", ".join(padding.format(side) for side in SIDES[name] for padding in paddings)
    assert result(name, between(name, middle)) == (0, NO_WORK)


@pytest.mark.parametrize("rest", ["", ", f(x) - 3 * f(x) ** 2 + 2 * f(x) ** 3"])
def test_only_the_first_of_two_derivatives_earns_half(rest):
    lines = between("second_derivative", "Derivative(f(x) * (1 - f(x)), x)" + rest)
    assert result("second_derivative", lines) == (0.5, NO_WORK)


@pytest.mark.parametrize(
    ("name", "middle", "share"),
    [
        ("share", "exp(x) / (exp(x) - 1)", 0.5),
        ("derivative", "exp(x) / (1 + exp(-x)) ** 2", 0.5),
        ("derivative", "exp(-x) * (1 + exp(-x)) ** 2", 0.5),
        ("derivative", "exp(-x) / ((1 - exp(-x)) * (1 - exp(-x)))", 0.5),
        ("symmetry", "(1 + exp(-x) + 1) / (1 + exp(-x))", 0.5),
        ("gradient", "mean((-y_i / p_i - (1 - y_i) / (1 - p_i)) * p_i * (1 - p_i) * x_ij)", 0.5),
        ("tanh", "(1 - exp(2 * x)) / (1 + exp(-2 * x))", 0.5),
        ("second_derivative", "Derivative(f(x), x) * (1 - f(x)) + f(x) * Derivative(f(x), x)", 0.5),
        ("derivative", "f(x) * (1 + f(x))", 0),
        ("derivative", "exp(x) / (1 - exp(-x)) ** 3", HELD),
    ],
)
def test_one_wrong_sign_keeps_half_if_the_line_is_otherwise_work(name, middle, share):
    assert result(name, between(name, middle)) == (share, FALSE_STEP)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("[1 - f(x), f(-x), exp(-x) / (1 + exp(-x))]", (0, NO_WORK)),
        ("[1 - f(x), 7, f(-x)]", (0, FALSE_STEP)),
        ("[1 - f(x), f(x) - 1, -f(-x), f(-x)]", (0, FALSE_STEP)),
        ("[1 - f(x), -exp(-x) / (1 + exp(-x)), f(-x)]", (0.5, FALSE_STEP)),
        ("[1 - f(x), exp(-x) / (1 + exp(-x)), 1 / (1 - exp(x)), f(-x)]", (0.5, FALSE_STEP)),
        ("[1 - f(x), f(-sp.sqrt(x ** 2)), f(-x)]", (HELD, FALSE_STEP)),
        ("[1 - f(x), f(-x) * (x - x) / (x - x), f(-x)]", (0, FALSE_STEP)),
        ("[1 - f(x), exp(exp(exp(exp(exp(exp(x + 9)))))), f(-x)]", (HELD, FALSE_STEP)),
        ("[1 - f(x), exp(-x) / (1 + exp(-x))]", (0.5, UNFINISHED)),
        ("[1 - f(x)]", (0, UNFINISHED)),
        ("[x + x, 2 * x]", (0, UNFINISHED)),
        ("f(-x)", (0, NOT_A_CHAIN)),
        ("['1 - f(x)', 'f(-x)']", (0, NOT_A_CHAIN)),
        ("[sp.Eq(1 - f(x), f(-x))]", (0, NOT_A_CHAIN)),
        ("[sp.sin(x)]", (0, NOT_ALLOWED)),
        ("[1 - f(x), sp.sin(sp.atan(exp(-x / 2))) ** 2, f(-x)]", (HELD, NOT_ALLOWED)),
        ("[sp.oo, sp.nan, sp.pi]", (0, NOT_ALLOWED)),
        ("[f(z_i)]", (0, NOT_ALLOWED)),
        ("[2 ** x]", (0, NOT_ALLOWED)),
        ("[Sum(x, (i, 0, 10 ** 9))]", (0, NOT_ALLOWED)),
        ("[x] * 41", (0, TOO_LARGE)),
        ("[x ** 1000]", (0, TOO_LARGE)),
        ("[x + 10 ** 400]", (0, TOO_LARGE)),
        ("[sum([x] * 100)]", (0, TOO_LARGE)),
        ("[sp.Add(*[x] * 500)]", (0, TOO_LARGE)),
        ("[Derivative(f(x), x, 4)]", (0, TOO_LARGE)),
        ("[1 - f(x), (u := (x + exp(x) + f(x) + sp.sech(x) + 1) ** 12) - u + f(-x), f(-x)]", (0, NO_WORK)),
        (f"[{'tanh(' * 20}x{')' * 20}]", (HELD, TOO_LARGE)),
    ],
)
def test_a_faulty_chain_is_named(lines, expected):
    assert result("symmetry", lines) == expected


def visible(name, lines):
    return verdict_on(code(name, lines), f"{name}_identity", names(), sigmoid).findings[0].hint


def test_the_visible_check_names_the_first_false_step():
    middle = "exp(-x) / (1 + exp(-x)) ** 2, -exp(-x) * f(x) ** 2, x"
    assert visible("derivative", between("derivative", middle)) == (
        "Line 3 is not equal to line 2. It has the opposite sign. "
        "At x = 1.5, line 2 is 0.1491 and line 3 is -0.1491."
    )


def test_a_false_step_about_a_mean_shows_every_row():
    assert visible("gradient", between("gradient", "mean((p_i + y_i) * x_ij)")) == (
        "Line 2 is not equal to line 1. Changing one sign would make them equal. At beta_j = 1.5, "
        "x_ij = (1.4, 0.9, 0.7), r_i = (1, 0.9, 1.4), y_i = (0, 1, 0), N = 3, "
        "line 1 is 0.6327 and line 2 is 1.233."
    )


WORKED = "(-y_i * (1 - p_i) + (1 - y_i) * p_i) * x_ij"


@pytest.mark.parametrize(
    ("middle", "advice", "share"),
    [
        (WORKED, "a single observation", 0.5),
        (f"Sum({WORKED}, (i, 1, N))", "lacks the factor 1/N", 0.5),
        (f"mean({WORKED} / x_ij)", "lacks the factor x_ij", 0.5),
        ("(p_i - y_i) * x_ij", "a single observation", 0),
    ],
)
def test_a_mean_or_factor_that_goes_missing_is_named_and_real_work_keeps_half(middle, advice, share):
    assert advice in visible("gradient", between("gradient", middle))
    assert result("gradient", between("gradient", middle)) == (share, FALSE_STEP)


def test_a_slip_of_sign_keeps_half_for_one_observation_too():
    lines = f"[Derivative(J_i, beta_j), -{WORKED}, (p_i - y_i) * x_ij]"
    assert result("gradient", lines) == (0.5, FALSE_STEP)


def test_links_that_are_only_named_are_asked_for():
    assert "each link" in visible("gradient", between("gradient", RESTATED["gradient"][1]))


def test_chain_takes_its_lines_as_one_list_too():
    assert result("share", f"chain({between('share', HONEST['share'][0])})") == (1, "")


def test_a_reason_outside_its_brackets_is_named():
    assert '(expression, "reason")' in visible("share", between("share", "'definition'"))


def test_a_chain_with_no_name_is_told_of_the_name():
    assert "`share_steps = chain(...)`" in result("share", "None")[1]


@pytest.mark.parametrize(("block", "is_warned"), [("if True", True), ("with as_written()", False)])
def test_a_chain_outside_as_written_says_so(block, is_warned, capsys):
    exec(f"{block}: chain(f(x), 1 / (1 + exp(-x)))", dict(names()))
    assert ("SymPy has tidied" in capsys.readouterr().out) == is_warned


def test_the_visible_check_warns_of_a_chain_that_would_earn_nothing():
    assert "earns nothing" in visible("share", between("share", "1 * f(x)"))


def test_a_line_fitted_to_the_visible_points_fails_at_the_hidden_ones():
    roots = [sigmoid.symmetry.identity.notation.point(seed)["x"][0] for seed in (0, 1)]
    factors = " * ".join(f"(x - {round(root, 4)}) ** 12" for root in roots)
    lines = between("symmetry", f"f(-x) + {factors}, exp(-x) / (1 + exp(-x))")
    with pytest.raises(IndexError):
        visible("symmetry", lines)
    assert result("symmetry", lines) == (0.5, FALSE_STEP)


NAMES = st.sampled_from(sigmoid.gradient.identity.notation.names)
TREES = st.recursive(
    st.integers(-3, 3) | NAMES,
    lambda inner: (
        st.tuples(st.sampled_from(["+", "*"]), inner, inner)
        | st.tuples(st.sampled_from(["exp", "log", "sum", "f", "tanh"]), inner)
        | st.tuples(st.just("^"), inner, st.integers(-13, 13), st.integers(0, 3))
        | st.tuples(st.just("d"), inner, NAMES)
    ),
    max_leaves=12,
)
JUNK = st.recursive(st.none() | st.floats() | st.text(max_size=3) | TREES, st.lists, max_leaves=4)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(TREES, max_size=3) | JUNK)
def test_arbitrary_data_is_a_mistake_and_never_a_crash(lines):
    with pytest.raises(Mistake):
        verify(sigmoid.gradient.identity, lines, [0, 1])


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(TREES)
def test_adding_anything_times_zero_is_never_work_and_never_a_crash(tree):
    claim = sigmoid.gradient.identity
    with pytest.raises(Mistake) as caught:
        verify(claim, [claim.left, ("+", claim.right, ("*", 0, tree)), claim.right], [0, 1])
    assert caught.value.credit == 0
