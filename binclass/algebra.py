"""Show a derivation as typeset maths, one reason per step, after SymPy has proved every step.

    with as_written():
        show_steps(
            1 / (1 + exp(-x)),
            (exp(x) / (exp(x) * (1 + exp(-x))), "multiply by $e^x / e^x$"),
            (exp(x) / (exp(x) + 1), "multiply out"),
        )

Outside `as_written()`, SymPy tidies each expression as it is built, and the steps run together.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

import sympy as sp
from IPython.display import display
from sympy.core.parameters import global_parameters
from sympy.printing.latex import LatexPrinter

Step = tuple[sp.Expr | int, str]
Definitions = Mapping[sp.Basic | sp.FunctionClass, sp.Basic]

# A piece of Python's own message, and the slip in typing that lies behind it.
SLIPS = {
    "for ^": "Write a power as `a ** b`, and a power of e as `exp(b)`.",
    "name 'e' is": "Write a power of e as `exp(...)`.",
    "object is not callable": "Is a `*` missing before a bracket, or a comma between two lines?",
    "loop of ufunc": "Use SymPy's plain `exp` and `log` here, not NumPy's.",
    "expression to float": "Use SymPy's plain `exp` and `log` here, not those of `math`.",
    "UndefinedFunction": "A function needs its argument: `f(x)`, not `f`.",
}


class NotationError(Exception):
    """A line of a derivation is not typed in a way that SymPy can read."""


class StepError(AssertionError):
    """A step of a derivation could not be shown to equal the line before it."""


@contextmanager
def as_written() -> Iterator[None]:
    """Within this block, SymPy keeps expressions as they are typed."""
    try:
        with sp.evaluate(False), _calculating(sp.Expr, "diff"), _calculating(sp.Derivative, "doit"):
            yield
    except RecursionError:
        advice = "`simplify` and its relatives do not work inside `as_written`. Type the step yourself."
        raise NotationError(advice) from None
    except (TypeError, NameError) as error:
        for sign, advice in SLIPS.items():
            if sign in str(error):
                raise NotationError(advice) from error
        raise


@contextmanager
def _calculating(owner: type, name: str) -> Iterator[None]:
    """Let this method differentiate. With evaluation off it returns debris, or recurses for ever."""
    method = getattr(owner, name)

    def calculate(expression: sp.Expr, *variables: Any, **options: Any) -> sp.Expr:
        if global_parameters.evaluate:
            return method(expression, *variables, **options)
        with sp.evaluate(True):
            result = method(_evaluated(expression), *variables, **options)
        if result != 0:
            return result
        # SymPy takes a name such as J for a constant, though it may stand for a function of the variable.
        return sp.Derivative(expression, *variables) if variables else expression

    setattr(owner, name, calculate)
    try:
        yield
    finally:
        setattr(owner, name, method)


def show_steps(start: sp.Expr, *steps: Step, where: Definitions | None = None) -> None:
    """Prove and display `start = first step = second step ...`. A step is (expression, reason).

    A reason is plain text, with any maths between dollar signs. `where` says what the names in the
    steps stand for: a symbol maps to an expression, and a function to a `Lambda`. List the outermost
    name first, as in `{p: sigma(z), sigma: Lambda(x, ...), z: beta * x}`.
    """
    if not steps or not all(isinstance(step, tuple) and len(step) == 2 for step in steps):
        raise TypeError("Give the starting expression, then one or more (expression, reason) pairs.")
    lines = [sp.sympify(line, strict=True) for line in (start, *(line for line, _ in steps))]
    reasons = [reason for _, reason in steps]
    with sp.evaluate(True):
        _prove(lines, reasons, where or {})
        rows = [
            rf"&= {typeset(line)} && \quad {typeset_reason(reason)}"
            for line, reason in zip(lines[1:], reasons, strict=True)
        ]
        rows[0] = f"{typeset(lines[0])} {rows[0]}"
    display(as_aligned(rows, "\n".join(f"{at}. {reason}" for at, reason in enumerate(reasons, 1))), raw=True)


def as_aligned(rows: list[str], text: str) -> dict[str, str]:
    """A derivation's output: these rows of LaTeX, and the text for a viewer that shows none."""
    body = r" \\[1ex] ".join(rows)
    return {"text/latex": rf"$\displaystyle \begin{{aligned}} {body} \end{{aligned}}$", "text/plain": text}


def typeset(expression: sp.Expr) -> str:
    """LaTeX that keeps the terms, factors and fractions in the order they were typed."""
    return _AsWrittenPrinter({"order": "none"}).doprint(expression)


def _prove(lines: list[sp.Expr], reasons: list[str], where: Definitions) -> None:
    values = [_value(line, where) for line in lines]
    for number, ((before, after), reason) in enumerate(zip(pairwise(values), reasons, strict=True), 1):
        if (gap := sp.simplify(sp.expand_log(after - before))) != 0:
            raise StepError(
                f"Step {number} ({reason}) could not be shown to equal the line before it. "
                f"Their difference simplifies to {gap}, not to 0."
            )


def _value(line: sp.Expr, where: Definitions) -> sp.Expr:
    """The line with its names written out and its derivatives taken."""
    line = _evaluated(line)
    for name, meaning in where.items():
        # Differentiate with respect to a name while it is still there.
        due = {d: d.doit() for d in line.atoms(sp.Derivative) if name in d.variables}
        line = line.xreplace(due)
        if isinstance(name, sp.FunctionClass):
            line = line.replace(name, _evaluated(meaning))
        else:
            line = line.xreplace({name: _evaluated(meaning)})
    return line.doit()


def _evaluated(expression: sp.Basic) -> sp.Basic:
    return expression.func(*map(_evaluated, expression.args)) if expression.args else expression


def typeset_reason(reason: str) -> str:
    """Words, with maths between dollar signs. Maths that would break the derivation is shown as words."""
    pieces = re.split(r"(\$[^$]+\$)", " ".join(reason.split()))
    return "".join(
        f"{{{piece[1:-1]}}}" if place % 2 and _is_whole(piece[1:-1]) else _as_words(piece)
        for place, piece in enumerate(pieces)
    )


def _as_words(text: str) -> str:
    # Some viewers read escapes inside \text and others do not, so special characters step outside it.
    # TeX has no escape for a caret or a tilde, so they become characters that look the same.
    pieces = re.split(r"([%&#_{}$\\])", text.replace("^", "\u02c6").replace("~", "\u223c"))
    return "".join(
        (r"\backslash " if piece == "\\" else rf"\{piece}") if place % 2 else rf"\text{{{piece}}}"
        for place, piece in enumerate(pieces)
        if piece
    )


def _is_whole(tex: str) -> bool:
    """Whether its braces pair up, each ^ and _ has an argument, and nothing in it ends a row or a column."""
    unescaped = re.sub(r"\\[^A-Za-z\\]", "x", tex)
    depths = list(accumulate((each == "{") - (each == "}") for each in unescaped))
    is_balanced = min(depths) >= 0 == depths[-1] and tex.count(r"\left") == len(re.findall(r"\\right\b", tex))
    return is_balanced and not re.search(r"[%&#]|\\(\\|$)|[_^]\s*([_^}]|$)|([_^])\w\3", unescaped)


def _is_reciprocal(factor: sp.Expr) -> bool:
    return factor.is_Pow and factor.exp == -1


class _AsWrittenPrinter(LatexPrinter):
    """SymPy's own printer regroups products and signs, which would hide the step being shown."""

    def _bracketed(self, expression: sp.Expr, needed: bool) -> str:
        latex = self._print(expression)
        return rf"\left({latex}\right)" if needed else latex

    def _print_Add(self, expr: sp.Expr, order: str | None = None) -> str:
        latex = self._print(expr.args[0])
        for term in expr.args[1:]:
            written = self._bracketed(term, term.is_Add)
            latex += f" {written}" if written.startswith("-") else f" + {written}"
        return latex

    def _print_Mul(self, expr: sp.Expr) -> str:
        factors = expr.args
        if factors[0] == -1 and not (len(factors) == 2 and _is_reciprocal(factors[1])):
            rest = sp.Mul(*factors[1:], evaluate=False)
            return "-" + self._bracketed(rest, rest.is_Add or self._print(rest).startswith("-"))
        above = [factor for factor in factors if not _is_reciprocal(factor)]
        below = [factor.base for factor in factors if _is_reciprocal(factor)]
        if not below or _is_reciprocal(factors[0]):
            return self._product(list(factors))
        numerator = self._product(above)
        if numerator.startswith("-") and not above[0].is_Add:
            return rf"-\frac{{{numerator[1:]}}}{{{self._product(below)}}}"
        return rf"\frac{{{numerator}}}{{{self._product(below)}}}"

    def _product(self, factors: list[sp.Expr]) -> str:
        latex = self._bracketed(factors[0], factors[0].is_Add and len(factors) > 1)
        for previous, factor in pairwise(factors):
            if isinstance(previous, sp.Sum):  # or the next factor would seem to be summed too
                latex = rf"\left({latex}\right)"
            written = self._bracketed(factor, factor.is_Add or self._print(factor).startswith("-"))
            needs_dot = written[0].isdigit() or written.startswith(r"\frac") or previous.has(sp.Derivative)
            # A bracket brings its own space.
            gap = " " if written.startswith(r"\left(") or latex.endswith(r"\right)") else r" \, "
            latex += (r" \cdot " if needs_dot else gap) + written
        return latex

    def _print_Pow(self, expr: sp.Expr) -> str:
        if _is_reciprocal(expr):
            return rf"\frac{{1}}{{{self._print(expr.base)}}}"
        # SymPy would send a negative power to `_print_Mul`, to be made into a fraction.
        if expr.base.is_Add or expr.exp.could_extract_minus_sign():
            plain = expr.base.is_Symbol or (expr.base.is_Integer and expr.base > 0)
            return f"{self._bracketed(expr.base, not plain)}^{{{self._print(expr.exp)}}}"
        return super()._print_Pow(expr)

    def _print_Derivative(self, expr: sp.Derivative) -> str:
        d = "d" if expr.expr.free_symbols == set(expr.variables) else r"\partial"
        top = d if expr.derivative_count == 1 else f"{d}^{{{expr.derivative_count}}}"
        bottom = r" \, ".join(
            f"{d} {self._print(variable)}" + (f"^{{{count}}}" if count != 1 else "")
            for variable, count in reversed(expr.variable_count)
        )
        if expr.expr.is_Atom or expr.expr.is_Indexed:
            return rf"\frac{{{top} {self._print(expr.expr)}}}{{{bottom}}}"
        if expr.expr.is_Add or expr.expr.is_Mul:
            return rf"\frac{{{top}}}{{{bottom}}} \left[{self._print(expr.expr)}\right]"
        return rf"\frac{{{top}}}{{{bottom}}} {self._print(expr.expr)}"

    def _print_Sum(self, expr: sp.Sum) -> str:
        # Sum multiplies its term by 1, which nobody typed and `as_written` would keep.
        term = expr.function
        if term.is_Mul and len(term.args) == 2 and term.args[0] == 1:
            term = term.args[1]
        signs = "".join(
            rf"\sum_{{{self._print(index)}={self._print(first)}}}^{{{self._print(last)}}} "
            for index, first, last in expr.limits
        )
        return signs + self._bracketed(term, term.is_Add or self._print(term).startswith("-"))

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        return f"{self._print(expr.base)}_{{{' '.join(map(self._print, expr.indices))}}}"

    def _hprint_Function(self, func: str) -> str:
        # GitHub's preview refuses \operatorname.
        return super()._hprint_Function(func).replace(r"\operatorname", r"\mathrm")
