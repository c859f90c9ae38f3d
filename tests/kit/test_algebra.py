import math

import numpy as np
import pytest
import sympy as sp
from sympy import Derivative, exp, log

from binclass import algebra
from binclass.algebra import NotationError, StepError, as_written, show_steps, typeset, typeset_reason

a, b, c, x, z, p = sp.symbols("a b c x z p", real=True)
sigma = sp.Function("sigma")
WHERE = {p: sigma(z), sigma: sp.Lambda(x, 1 / (1 + exp(-x))), z: a * b}


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(algebra, "display", lambda bundle, raw: outputs.append(bundle["text/latex"]))
    return outputs


@pytest.mark.parametrize(
    ("build", "latex"),
    [
        (lambda: exp(x) / (exp(x) + exp(0)), r"\frac{e^{x}}{e^{x} + e^{0}}"),
        (lambda: b + a - b, "b + a -b"),
        (lambda: a - (b - c), r"a -\left(b -c\right)"),
        (lambda: a * -b, r"a \left(-b\right)"),
        (lambda: (a / b) * (b / a), r"\frac{a}{b} \cdot \frac{b}{a}"),
        (lambda: (-a + b) / c, r"\frac{-a + b}{c}"),
        (lambda: -a / c, r"-\frac{a}{c}"),
        (lambda: (a + b) ** -2, r"\left(a + b\right)^{-2}"),
        (lambda: a**-2, "a^{-2}"),
        (lambda: exp(a) ** -2, r"\left(e^{a}\right)^{-2}"),
        (lambda: (a * b) ** -c, r"\left(a \, b\right)^{-c}"),
        (lambda: 2**-a, "2^{-a}"),
        (lambda: sp.Sum(a, (a, 1, c)) * b, r"\left(\sum_{a=1}^{c} a\right) b"),
        (lambda: sp.Sum(a + b, (a, 1, c)), r"\sum_{a=1}^{c} \left(a + b\right)"),
        (lambda: Derivative(p, z), r"\frac{\partial p}{\partial z}"),
        (lambda: Derivative(1 + x, x), r"\frac{d}{d x} \left[1 + x\right]"),
        (lambda: sp.Function("logit")(p), r"\mathrm{logit}{\left(p \right)}"),
    ],
)
def test_expressions_are_typeset_as_typed(build, latex):
    with as_written():
        expression = build()
    assert typeset(expression) == latex


def test_a_true_chain_is_shown_with_its_reasons(shown):
    with as_written():
        show_steps(exp(x) * exp(-x), (exp(x - x), "add 100% of $-x$"), (exp(0), "subtract"), (1, "done"))
    assert shown[0].count("&=") == 3
    assert "e^{x -x}" in shown[0]
    assert r"\text{add 100}\%\text{ of }{-x}" in shown[0]


def test_the_first_false_step_is_named_and_nothing_is_shown(shown):
    with pytest.raises(StepError, match=r"Step 2 \(slip\)"), as_written():
        show_steps((a + b) ** 2, ((a + b) * (a + b), "square"), (a**2 + b**2, "slip"), (0, "worse"))
    assert shown == []
    assert (a - a) == 0


def test_derivatives_see_through_definitions(shown):
    with as_written():
        show_steps(
            Derivative(log(p), a),
            (Derivative(log(p), p) * Derivative(p, z) * Derivative(z, a), "chain rule"),
            ((1 - p) * b, "cancel"),
            where=WHERE,
        )
    assert len(shown) == 1


@pytest.mark.parametrize("wrong", [0, 2 * (1 - p) * b, 1 - p])
def test_a_wrong_derivative_is_refused(wrong):
    with pytest.raises(StepError):
        show_steps(Derivative(log(p), a), (wrong, "guess"), where=WHERE)


def test_sums_of_any_length_are_compared(shown):
    i, n = sp.symbols("i n", integer=True, positive=True)
    term = sp.IndexedBase("x")[i]
    start = Derivative(sp.Sum(a**2 * term, (i, 1, n)), a)
    show_steps(start, (2 * a * sp.Sum(term, (i, 1, n)), "right"))
    with pytest.raises(StepError):
        show_steps(start, (a * sp.Sum(term, (i, 1, n)), "the 2 is lost"))


def test_badly_formed_steps_are_explained():
    with pytest.raises(TypeError, match="pairs"):
        show_steps(a, a)


@pytest.mark.parametrize(
    ("reason", "latex"),
    [
        ("multiply by e^x", "\\text{multiply by e\u02c6x}"),
        ("multiply by $e^x$", r"\text{multiply by }{e^x}"),
        ("costs $5", r"\text{costs }\$\text{5}"),
        (r"a \ b_1", r"\text{a }\backslash \text{ b}\_\text{1}"),
        ("$e^{x$", "\\$\\text{e\u02c6}\\{\\text{x}\\$"),
        ("$a & b$", r"\$\text{a }\&\text{ b}\$"),
        ("$e^$", "\\$\\text{e\u02c6}\\$"),
        (r"$\left(5\%\right)$", r"{\left(5\%\right)}"),
    ],
)
def test_no_character_in_a_reason_breaks_the_derivation(reason, latex):
    assert typeset_reason(reason) == latex


@pytest.mark.parametrize(
    ("build", "error", "advice"),
    [
        (lambda: x ^ 2, NotationError, "Write a power"),
        (lambda: eval("e ** x"), NotationError, "power of e"),
        (lambda: sigma(x)(1 - sigma(x)), NotationError, "missing before a bracket"),
        (lambda: np.exp(-x), NotationError, "not NumPy's"),
        (lambda: math.exp(x), NotationError, "not those of `math`"),
        (lambda: 1 - sigma, NotationError, "needs its argument"),
        (lambda: sp.simplify(1 - 1 / (1 + exp(-x))), NotationError, "Type the step yourself"),
        (lambda: x.diff(2 * x), ValueError, "derivative wrt"),
        (lambda: show_steps(x, (2 * x, "false")), StepError, "Step 1"),
        (lambda: eval("undefined"), NameError, "undefined"),
    ],
)
def test_an_error_inside_as_written_is_explained_and_leaves_sympy_normal(build, error, advice):
    methods = sp.Expr.diff, Derivative.doit
    with pytest.raises(error, match=advice), as_written():
        x + x  # Now in SymPy's cache, unevaluated.
        build()
    assert (x + x, exp(0), a.diff(x)) == (2 * x, 1, 0)
    assert (sp.Expr.diff, Derivative.doit) == methods
