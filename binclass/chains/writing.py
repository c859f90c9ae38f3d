"""The student's side of a chain: showing it as typeset maths, and reading it from the notebook."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sympy as sp
from IPython import get_ipython
from IPython.display import display
from sympy.core.parameters import global_parameters

from binclass.algebra import typeset, typeset_reason
from binclass.chains.trees import NOT_A_CHAIN, TOO_LARGE
from binclass.checks.answers import Answers
from binclass.checks.plain import Tree, as_tree
from binclass.checks.questions import Mistake, NotAttempted
from binclass.checks.replay import HISTORY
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
    expressions = [_expression(line, number) for number, line in enumerate(lines, 1)]
    try:
        return list(map(as_tree, expressions))
    except ValueError as error:
        raise Mistake(TOO_LARGE, f"A line goes past the limit: {error}.") from None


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


# Finds the lines that SymPy worked out, by following the names in the cells that have run.

CALCULATORS = re.compile(
    r"diff|doit|\w*simp(lify)?|expand\w*|factor(_terms)?|cancel|together|apart|collect|logcombine|powdenest"
    r"|rewrite|refine|solve(set)?"
)


def calculated_lines(answers: Answers, variable: str, count: int) -> list[int] | None:
    """The places of those from `diff`, `simplify` or the like. None if it is not known which."""
    names: set[str] = set()  # Those that now hold something calculated.
    found: list[int] | None = []

    def is_calculated(node: ast.AST) -> bool:
        return any(_calculates(part) or getattr(part, "id", "") in names for part in ast.walk(node))

    for cell in answers._namespace.get(HISTORY, ()):
        with suppress(SyntaxError, ValueError, RecursionError):
            for name, value in _bindings(ast.parse(cell)):
                if name == variable:
                    lines = _lines_in(value)
                    if len(lines) == count and not any(isinstance(each, ast.Starred) for each in lines):
                        found = [at for at, line in enumerate(lines) if is_calculated(line)]
                    else:
                        found = None if is_calculated(value) else []
                (names.add if is_calculated(value) else names.discard)(name)
    return found


def _calculates(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name("Derivative") | ast.Attribute(attr="Derivative"), keywords=keywords):
            return "evaluate=True" in map(ast.unparse, keywords)
        case ast.Attribute(attr=name) | ast.Call(func=ast.Name(name)) | ast.alias(name=name):
            return bool(CALCULATORS.fullmatch(name))
    return False


def _bindings(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Each name that this code sets or adds to, in order, with the code that gives its new value."""
    match node:
        case ast.FunctionDef(name=name) | ast.alias(asname=str(name)):
            yield name, node
            return
        case ast.For(target=target, iter=value):
            yield from _assigned(target, value)
    for child in ast.iter_child_nodes(node):
        yield from _bindings(child)
    match node:
        case ast.Assign(targets=targets, value=value):
            yield from (pair for target in targets for pair in _assigned(target, value))
        case (
            ast.AnnAssign(target=target, value=ast.expr() as value)
            | ast.NamedExpr(target=target, value=value)
        ):
            yield from _assigned(target, value)
        case ast.AugAssign(target=ast.Name(name)) | ast.Call(
            ast.Attribute(ast.Name(name), "append" | "extend")
        ):
            yield name, node


def _assigned(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.AST]]:
    match target, value:
        case ast.Name(name), _:
            yield name, value
        case ast.Tuple(targets), ast.Tuple(values) if len(targets) == len(values):
            for each, its_value in zip(targets, values, strict=True):
                yield from _assigned(each, its_value)
        case ast.Tuple(targets) | ast.List(targets), _:
            yield from (pair for each in targets for pair in _assigned(each, value))
        case ast.Subscript(ast.Name(name)), _:
            yield name, ast.BinOp(target, ast.Add(), value)  # It keeps what it held.


def _lines_in(value: ast.AST) -> list[ast.expr]:
    match value:
        case ast.Call(ast.Name("chain"), [ast.List(lines)] | lines) | ast.List(lines) | ast.Tuple(lines):
            return lines
    return []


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
