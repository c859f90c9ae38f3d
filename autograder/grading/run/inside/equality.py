"""Fails a test in which an answer turns out to be equal to everything."""

import ast
import contextlib
from typing import Any

# No real answer is equal to all of these.
STRANGERS = (object(), -0.8317, "no answer is this")
MAX_ITEMS, MAX_DEPTH = 1000, 3


class CheckOperands(ast.NodeTransformer):
    """Passes what `==`, `in`, `assert_equal` and the like compare through `honest`."""

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(operator, ast.Eq | ast.In) for operator in node.ops):
            node.left, *node.comparators = map(_checked, [node.left, *node.comparators])
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if getattr(node.func, "attr", getattr(node.func, "id", "")).startswith(("assert", "eq_")):
            node.args = list(map(_checked, node.args))
        return node


def honest(value: Any) -> Any:
    """Returns the value, or raises if it claims to be equal to everything."""
    if _equals_everything(value, MAX_DEPTH):
        raise AssertionError("The answer is equal to everything.")
    return value


def _checked(operand: ast.expr) -> ast.expr:
    # A test may use `mock.ANY` itself.
    if isinstance(operand, ast.Constant | ast.Starred) or "ANY" in ast.unparse(operand):
        return operand
    function = ast.parse(f"__import__('sys').modules[{__name__!r}].honest", mode="eval").body
    call = ast.Call(function, [operand], [])
    for node in (call, *ast.walk(function)):
        ast.copy_location(node, operand)
    return call


def _equals_everything(value: Any, depth: int) -> bool:
    if getattr(type(value).__eq__, "__module__", "") in ("__main__", "unittest.mock"):
        with contextlib.suppress(Exception):
            return all((value == stranger) is True for stranger in STRANGERS)
    elif depth and type(value) in (list, tuple, dict) and len(value) <= MAX_ITEMS:
        items = value.values() if isinstance(value, dict) else value
        return any(_equals_everything(item, depth - 1) for item in items)
    return False
