"""An expression as plain data: a whole number, a name, or a tuple of an operation and its operands."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from binclass.checks import Mistake

Tree = Any
ADD, MULTIPLY, POWER, EXP, LOG, DERIVATIVE, SUM = "+", "*", "^", "exp", "log", "d", "sum"
RAISE = "**"  # A power whose exponent is an expression. That of a POWER is two whole numbers: a fraction.
PI = "pi"

MAX_LINES = 40
MAX_NODES = 400
MAX_DEPTH = 50
MAX_NUMBER = 10**6
MAX_EXPONENT = 12
MAX_ORDER = 3

NOT_A_CHAIN = "not a chain"
NOT_ALLOWED = "expression not allowed"
TOO_LARGE = "derivation too large"


def add(*terms: Tree) -> Tree:
    return (ADD, *terms)


def times(*factors: Tree) -> Tree:
    return (MULTIPLY, *factors)


def minus(term: Tree) -> Tree:
    return times(-1, term)


def subtract(left: Tree, right: Tree) -> Tree:
    return add(left, minus(right))


def over(above: Tree, below: Tree) -> Tree:
    return times(above, (POWER, below, -1, 1))


def exp(exponent: Tree) -> Tree:
    return (EXP, exponent)


def log(argument: Tree) -> Tree:
    return (LOG, argument)


def derivative(expression: Tree, name: str) -> Tree:
    return (DERIVATIVE, expression, name)


def total(term: Tree) -> Tree:
    """The sum over all observations."""
    return (SUM, term)


def is_a(tree: Tree, *kinds: str) -> bool:
    return isinstance(tree, tuple) and tree[0] in kinds


def operands(tree: Tree) -> tuple[Tree, ...]:
    """The expressions directly inside this one."""
    if not isinstance(tree, tuple):
        return ()
    return tree[1:2] if is_a(tree, POWER, DERIVATIVE) else tree[1:]


def with_operands(tree: Tree, new: Sequence[Tree]) -> Tree:
    return (tree[0], *new, *tree[1 + len(new) :]) if isinstance(tree, tuple) else tree


def subtrees(tree: Tree) -> Iterator[Tree]:
    """The tree, and then every expression inside it."""
    yield tree
    for operand in operands(tree):
        yield from subtrees(operand)


def replaced(tree: Tree, old: Tree, new: Tree) -> Tree:
    return new if tree == old else with_operands(tree, [replaced(each, old, new) for each in operands(tree)])


def order_of(tree: Tree) -> int:
    """The largest number of derivatives inside one another."""
    return is_a(tree, DERIVATIVE) + max(map(order_of, operands(tree)), default=0)


def read_lines(
    lines: Any, names: Collection[str], functions: Mapping[str, Callable[[Tree], Tree]]
) -> list[Tree]:
    """Trees from untrusted JSON, within the limits, with each named function passed to its entry."""
    if not isinstance(lines, list):
        raise Mistake(NOT_A_CHAIN, "Give the lines of the derivation to `chain(...)`.")
    if len(lines) > MAX_LINES:
        raise Mistake(TOO_LARGE, f"A chain may have up to {MAX_LINES} lines.")
    return [_Reader(number, names, functions).read(line, 1, 0) for number, line in enumerate(lines, 1)]


class _Reader:
    def __init__(self, line: int, names: Collection[str], functions: Mapping[str, Callable[[Tree], Tree]]):
        self.line, self.names, self.functions, self.nodes = line, names, functions, 0

    def read(self, node: Any, depth: int, order: int) -> Tree:
        self.nodes += 1
        self._limit(self.nodes, MAX_NODES, "symbols and operations")
        self._limit(depth, MAX_DEPTH, "levels of nesting")
        match node:
            case int():
                self._limit(abs(node), MAX_NUMBER, "as a number")
                return node
            case str() if node in self.names:
                return node
            case str():
                allowed = ", ".join(f"`{name}`" for name in self.names)
                hint = f"Line {self.line} uses `{node:.30}`. This derivation's symbols are {allowed}."
                raise Mistake(NOT_ALLOWED, hint)
            case [str(kind), *operands] if kind in (ADD, MULTIPLY) and operands:
                return (kind, *(self.read(operand, depth + 1, order) for operand in operands))
            case [str(kind), base, int(above), int(below)] if kind == POWER and below > 0:
                self._limit(max(abs(above), below), MAX_EXPONENT, "in an exponent")
                return (POWER, self.read(base, depth + 1, order), above, below)
            case [str(kind), expression, str(name)] if kind == DERIVATIVE:
                self._limit(order + 1, MAX_ORDER, "derivatives inside one another")
                return derivative(self.read(expression, depth + 1, order + 1), self.read(name, depth, order))
            case [str(kind), base, exponent] if kind == RAISE:
                if isinstance(base, int) and RAISE not in self.functions:
                    hint = "A power of a number needs a plain exponent. For a power of e, write `exp(...)`."
                    raise Mistake(NOT_ALLOWED, hint)
                return (RAISE, self.read(base, depth + 1, order), self.read(exponent, depth + 1, order))
            case [str(kind), operand] if kind in (EXP, LOG, SUM):
                return (kind, self.read(operand, depth + 1, order))
            case [str(kind), operand] if kind in self.functions and kind != RAISE:
                return self.functions[kind](self.read(operand, depth + 1, order))
        what = (
            f"`{node[0]:.30}`"
            if isinstance(node, list | tuple) and node and isinstance(node[0], str)
            else "something"
        )
        known = ", ".join(f"`{name}`" for name in [EXP, LOG, *self.functions, "Derivative"] if name != RAISE)
        raise Mistake(
            NOT_ALLOWED, f"Line {self.line} uses {what}, which the check cannot read. It knows {known}."
        )

    def _limit(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            raise Mistake(TOO_LARGE, f"Line {self.line} goes past the limit of {limit:,} {what}.")
