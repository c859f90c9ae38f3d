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

from binclass.algebra import as_aligned, typeset, typeset_reason
from binclass.chains.trees import NOT_A_CHAIN, TOO_LARGE
from binclass.checks.answers import Answers
from binclass.checks.plain import Tree, as_tree
from binclass.checks.questions import Data, Mistake, NotAttempted
from binclass.checks.replay import statements_run
from binclass.checks.visible import show_card

CELL_FAILED = "the chain's cell failed"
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
    display(as_aligned(rows, f"A chain of {len(lines)} lines"), raw=True)
    if global_parameters.evaluate:
        show_card("SymPy has tidied these lines", [TIDIED])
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


def _calculated_lines(answers: Answers, variable: str, count: int) -> list[int] | None:
    """The places of those from `diff`, `simplify` or the like. None if it is not known which."""
    names: set[str] = set()  # Those that now hold something calculated.
    found: list[int] | None = []

    def is_calculated(node: ast.AST) -> bool:
        return any(_calculates(part) or getattr(part, "id", "") in names for part in ast.walk(node))

    for statement in statements_run(answers._namespace):
        with suppress(RecursionError):
            for name, value in _bindings(statement.node):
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
        case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
            yield from _assigned(target, value)
        case ast.AugAssign(ast.Name(name)) | ast.Call(ast.Attribute(ast.Name(name), "append" | "extend")):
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


class ChainVariable:
    """Reads one variable. It notices when a cell that should have made a new chain fails, and leaves the old.

    Outside IPython there are no cells to follow.
    """

    def __init__(self, name: str) -> None:
        self.name, self._error = name, ""
        self._latest = self._left_over = None
        if shell := get_ipython():
            self._namespace = shell.user_ns
            shell.events.register("post_run_cell", self._after_cell)

    def read(self, answers: Answers) -> Data:
        try:
            chain = getattr(answers, self.name)
        except NotAttempted as absent:
            advice = "If you wrote a chain, does its cell run without an error, and say"
            raise NotAttempted(f"{absent} {advice} `{self.name} = chain(...)`?") from None
        # The grader runs every cell once. There, a failed second attempt does not undo a first that is sound.
        if chain is self._left_over and os.environ.get("NBGRADER_EXECUTION") != "autograde":
            cause = f"It stopped with `{self._error}`, so `{self.name}` still holds an earlier chain."
            raise Mistake(CELL_FAILED, f"{cause} Correct the cell, and run it again.")
        lines = as_trees(chain, self.name)
        return {"lines": lines, "calculated": _calculated_lines(answers, self.name, len(lines))}

    def _after_cell(self, result: Any) -> None:
        before, self._latest = self._latest, self._namespace.get(self.name)
        # The source is searched as text, since the error may be that it cannot be parsed.
        assigns = rf"^[^#\n]*(?<![\w.]){re.escape(self.name)}\s*(:[^=\n]+)?\+?=(?!=)"
        if result is not None and re.search(assigns, result.info.raw_cell or "", re.MULTILINE):
            error = result.error_before_exec or result.error_in_exec
            self._left_over = before if error is not None and self._latest is before else None
            self._error = type(error).__name__
