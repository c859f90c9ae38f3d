"""A SymPy expression as plain data. A judge computes it with numbers, so untrusted text is never run.

A tree is a number, a symbol's name, or an operation's name followed by its operands. The lines of a chain and
an answer that is a formula both travel as trees. This module does not import SymPy, which is slow to load.
"""

import math
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Tree = Any
ADD, MULTIPLY, EXP, LOG, DERIVATIVE, SUM, PI = "+", "*", "exp", "log", "d", "sum", "pi"
POWER = "^"  # Its exponent is a fraction, as two whole numbers: ("^", x, 1, 2) is the root of x.
RAISE = "**"  # A power with any other exponent.
MAX_NODES, MAX_DEPTH, MAX_WHOLE = 5000, 60, 2**53


def as_tree(node: Any, known: Collection[str] | None = None, depth: int = 1) -> Tree:
    """The expression exactly as it stands. Raises `ValueError` if it is nested too deep.

    With `known`, any other operation, such as `f(x)`, becomes a number or else a symbol named by its text.
    """
    if depth > MAX_DEPTH:
        raise ValueError(f"an expression may be nested {MAX_DEPTH} deep")

    def inner(operand: Any) -> Tree:
        return as_tree(operand, known, depth + 1)

    kind = ADD if node.is_Add else MULTIPLY if node.is_Mul else RAISE if node.is_Pow else type(node).__name__
    if node.is_Rational and max(abs(node.p), node.q) < MAX_WHOLE:
        return node.p if node.q == 1 else (MULTIPLY, node.p, (POWER, node.q, -1, 1))
    if node.is_Rational or node.is_Float:
        return float(node)
    if node.is_Symbol:
        return node.name
    if known is not None and kind not in known:
        return float(node) if node.is_number and node.is_extended_real else str(node)
    if node.is_Pow:
        base, exponent = inner(node.base), node.exp
        if base in ((EXP, 1), math.e):
            return (EXP, inner(exponent))
        is_fraction = exponent.is_Rational and max(abs(exponent.p), exponent.q) < MAX_WHOLE
        return (POWER, base, exponent.p, exponent.q) if is_fraction else (RAISE, base, inner(exponent))
    match kind, node.args:
        case "Pi", _:
            return PI
        case "Exp1", _:
            return (EXP, 1)
        case "Derivative", (operand, *orders) if all(
            order.is_Integer and order < MAX_DEPTH for _, order in orders
        ):
            return reduce(lambda tree, name: (DERIVATIVE, tree, str(name)), node.variables, inner(operand))
        case "Sum", (term, limits) if tuple(map(str, limits)) == ("i", "1", "N"):
            return (SUM, inner(term))
    return (kind, *map(inner, node.args))


# An answer that is a formula, which is compared with another at fixed points.

POINTS, FEWEST_POINTS = 48, 6
# How many operands each takes (None for any number), and its NumPy version. A function has SymPy's name.
OPERATIONS: dict[str, tuple[int | None, Callable[..., Any]]] = {
    ADD: (None, lambda *terms: sum(terms)),
    MULTIPLY: (None, lambda *factors: math.prod(factors)),
    POWER: (3, lambda base, above, below: base ** (above / below)),
    RAISE: (2, np.power),
    "Max": (None, lambda *values: reduce(np.maximum, values)),
    "Min": (None, lambda *values: reduce(np.minimum, values)),
    "binomial": (2, special.binom),
    "Abs": (1, np.abs),
    "ceiling": (1, np.ceil),
    "cot": (1, lambda x: 1 / np.tan(x)),
    "sec": (1, lambda x: 1 / np.cos(x)),
    "csc": (1, lambda x: 1 / np.sin(x)),
    "sech": (1, lambda x: 1 / np.cosh(x)),
    "factorial": (1, lambda x: special.gamma(x + 1)),
    **{name: (1, getattr(special, name)) for name in ("erf", "erfc", "gamma")},
    **{name: (1, getattr(np, name)) for name in (EXP, LOG, "sign", "floor")},
    **{name: (1, getattr(np, name)) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": (1, getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}


@dataclass(frozen=True)
class Formula:
    tree: Tree

    @classmethod
    def from_sympy(cls, expression: Any) -> "Formula":
        """The tree of a plain number is a float."""
        expression = expression.doit()
        is_number = expression.is_number and expression.is_extended_real
        return cls.from_tree(float(expression) if is_number else as_tree(expression, OPERATIONS))

    @classmethod
    def from_tree(cls, tree: Any) -> "Formula":
        """Raises `ValueError` for an untrusted tree that is malformed or past the limits."""
        count = 0

        def read(node: Any, depth: int) -> Tree:
            nonlocal count
            count += 1
            if count > MAX_NODES or depth > MAX_DEPTH:
                raise ValueError(f"an expression may have {MAX_NODES:,} parts, nested {MAX_DEPTH} deep")
            match node:
                case float() | str():
                    return node
                case int() if abs(node) < MAX_WHOLE:
                    return node
                case [str(name), *operands] if operands and name in OPERATIONS:
                    if OPERATIONS[name][0] in (None, len(operands)):
                        return [name, *(read(operand, depth + 1) for operand in operands)]
            raise ValueError("an expression has a part that is not known")

        return cls(read(tree, 1))

    def to_sympy(self) -> Any:
        """Only for a trusted formula: SymPy can take hours over a large power."""
        import sympy

        builders = {ADD: sympy.Add, MULTIPLY: sympy.Mul, RAISE: sympy.Pow}
        builders[POWER] = lambda base, above, below: base ** (above / below)

        def build(node: Tree) -> Any:
            if isinstance(node, list):
                return (builders.get(node[0]) or getattr(sympy, node[0]))(*map(build, node[1:]))
            return sympy.Symbol(node) if isinstance(node, str) else sympy.nsimplify(node, rational=True)

        return build(self.tree)

    def values(self) -> NDArray[np.float64]:
        """Its value at fixed points, and NaN where it is not real. A symbol's name decides its points."""
        with np.errstate(all="ignore"):
            return _evaluate(self.tree)


def at_shared_points(given: Formula, right: Formula) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Both formulas where both are real. With too few such points, `given` is NaN, which matches nothing."""
    first, second = given.values(), right.values()
    shared = np.isfinite(first) & np.isfinite(second)
    if shared.sum() < FEWEST_POINTS:
        return first * np.nan, np.ones(POINTS)
    return first[shared], second[shared]


def _evaluate(node: Tree) -> NDArray[np.float64]:
    if isinstance(node, list):
        return OPERATIONS[node[0]][1](*map(_evaluate, node[1:]))
    if isinstance(node, str):
        # A third are probabilities, a third are above 1, and a third have either sign.
        random = np.random.default_rng(zlib.crc32(node.encode(errors="replace")))
        return random.uniform([0.05, 1, -3], [0.95, 4, 3], (POINTS // 3, 3)).ravel()
    return np.full(POINTS, float(node))
