"""The student's side of a chain: showing it as typeset maths, and turning its lines into trees."""

import math
import os
import re
from fractions import Fraction
from typing import Any

import sympy as sp
from IPython import get_ipython
from IPython.display import display
from sympy.core.parameters import global_parameters

from binclass.algebra import typeset, typeset_reason
from binclass.chains import trees
from binclass.chains.trees import NOT_A_CHAIN, NOT_ALLOWED, TOO_LARGE, Tree
from binclass.checks import Mistake, NotAttempted
from binclass.checks.visible import HINT_COLOR, card

TIDIED = "This chain is outside `with as_written():`, so some of your steps may have vanished."


def chain(*lines: Any) -> list[sp.Expr]:
    """Show `first line = second line = ...` with numbered lines, and return the lines for checking.

    A line is a SymPy expression, or a pair (expression, reason). Call this inside `with as_written():`.
    """
    if len(lines) == 1 and isinstance(lines[0], list):
        lines = tuple(lines[0])
    expressions = [_expression(line, number) for number, line in enumerate(lines, 1)]
    rows = []
    with sp.evaluate(True):
        for number, (line, expression) in enumerate(zip(lines, expressions, strict=True), 1):
            reason = typeset_reason(line[1]) if isinstance(line, tuple) else ""
            sign = "=" if number > 1 else r"\phantom{=}"
            rows.append(rf"({number}) \quad & {sign} {typeset(expression)} && \quad {reason}")
    body = r" \\[1ex] ".join(rows)
    latex = rf"$\displaystyle \begin{{aligned}} {body} \end{{aligned}}$"
    display({"text/latex": latex, "text/plain": f"A chain of {len(lines)} lines"}, raw=True)
    if global_parameters.evaluate:
        display(card("SymPy has tidied these lines", [TIDIED], HINT_COLOR), raw=True)
    return expressions


def as_trees(lines: Any, name: str) -> list[Tree]:
    """The lines of the student's variable `name`, exactly as they were typed."""
    if not isinstance(lines, list | tuple):
        raise Mistake(NOT_A_CHAIN, f"Write `{name} = chain(first_line, second_line, ...)`.")
    if not lines:
        raise NotAttempted(f"`{name}` has no lines yet.")
    return [as_tree(_expression(line, number)) for number, line in enumerate(lines, 1)]


def as_tree(expression: sp.Expr | float) -> Tree:
    return _tree(_with_plain_orders(sp.sympify(expression, strict=True)), 1)


def _expression(line: Any, number: int) -> sp.Expr:
    if isinstance(line, tuple) and len(line) == 2 and isinstance(line[1], str):
        line = line[0]
    if isinstance(line, str) and number > 1:
        hint = f'Line {number} is text. A reason shares brackets with its line: `(expression, "reason")`.'
        raise Mistake(NOT_A_CHAIN, hint)
    if not isinstance(line, sp.Expr | int | float):
        hint = (
            f"Line {number} is of type `{type(line).__name__}`. A line is one SymPy expression, with no "
            "quotes and no equals sign, or a pair (expression, reason)."
        )
        raise Mistake(NOT_A_CHAIN, hint)
    return _with_plain_orders(sp.sympify(line, strict=True))


def _with_plain_orders(line: sp.Expr) -> sp.Expr:
    """As written, the derivative of a derivative has the order 1 + 1."""
    orders = {order for each in line.atoms(sp.Derivative) for _, order in each.variable_count if order.is_Add}
    if not orders:
        return line
    with sp.evaluate(True):
        meanings = {each: each.doit() for each in orders}
    with sp.evaluate(False):
        return line.xreplace(meanings)


def _tree(node: sp.Basic, depth: int) -> Tree:
    if depth > trees.MAX_DEPTH:
        raise Mistake(TOO_LARGE, f"A line goes past the limit of {trees.MAX_DEPTH} levels of nesting.")
    if node.is_Rational or node.is_Float:
        number = _fraction(node)
        return number.numerator if number.denominator == 1 else trees.over(*number.as_integer_ratio())
    if node.is_Symbol:
        return node.name
    if node in (sp.pi, sp.Float(math.pi)):
        return trees.PI
    if node is sp.E:
        return trees.exp(1)
    if node.is_Pow and node.base in (sp.E, sp.Float(math.e)):
        return trees.exp(_tree(node.exp, depth + 1))
    if node.is_Pow:
        with sp.evaluate(True):
            base, exponent = _tree(node.base, depth + 1), node.exp.doit()
        if exponent.is_Rational or exponent.is_Float:
            return (trees.POWER, base, *_fraction(exponent).as_integer_ratio())
        return (trees.RAISE, base, _tree(node.exp, depth + 1))
    if isinstance(node, sp.Derivative):
        tree = _tree(node.expr, depth + 1)
        for variable in node.variables[: trees.MAX_ORDER + 1]:
            tree = trees.derivative(tree, str(variable))
        return tree
    if isinstance(node, sp.Sum):
        if [tuple(map(str, limit)) for limit in node.limits] != [("i", "1", "N")]:
            raise Mistake(NOT_ALLOWED, "A sum runs over the observations: `Sum(term, (i, 1, N))`.")
        return trees.total(_tree(node.function, depth + 1))
    kind = trees.ADD if node.is_Add else trees.MULTIPLY if node.is_Mul else type(node).__name__
    return (kind, *(_tree(operand, depth + 1) for operand in node.args))


def _fraction(number: sp.Basic) -> Fraction:
    if number.is_Rational:
        return Fraction(number.p, number.q)
    # Python has already turned a typed 1 / 3 into a float.
    return Fraction(str(number)).limit_denominator(trees.MAX_NUMBER)


# Notices when a cell that should have made a new chain fails, and leaves the old chain in its variable.


class ChainVariable:
    """Follows one variable from cell to cell. Outside IPython there are no cells, and it does nothing."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._before: Any = None
        self._left_over: Any = None
        self._error = ""
        if shell := get_ipython():
            self._namespace = shell.user_ns
            shell.events.register("pre_run_cell", self._remember)
            shell.events.register("post_run_cell", self._compare)

    def error_since(self, chain: Any) -> str:
        """The error that stopped this chain from being replaced, or nothing if it is up to date."""
        # The grader runs every cell once. There, a failed second attempt does not undo a first that is sound.
        is_grading = os.environ.get("NBGRADER_EXECUTION") == "autograde"
        return self._error if chain is self._left_over and not is_grading else ""

    def _remember(self, _: Any) -> None:
        self._before = self._namespace.get(self.name)

    def _compare(self, result: Any) -> None:
        # The source is searched as text, since the error may be that it cannot be parsed.
        assigns = rf"^[^#\n]*(?<![\w.]){re.escape(self.name)}\s*(:[^=\n]+)?\+?=(?!=)"
        if result is None or not re.search(assigns, result.info.raw_cell or "", re.MULTILINE):
            return
        error = result.error_before_exec or result.error_in_exec
        is_left_over = error is not None and self._namespace.get(self.name) is self._before
        self._left_over, self._error = (self._before, type(error).__name__) if is_left_over else (None, "")
