"""A SymPy expression as plain data. The judge evaluates it with NumPy, so untrusted text is never run."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

MAX_NODES, MAX_DEPTH = 5000, 60
POINTS, FEWEST_POINTS = 48, 6
# By the name of SymPy's class: how many operands it takes (None for any number), and its NumPy version.
OPERATIONS: dict[str, tuple[int | None, Callable[..., Any]]] = {
    "Add": (None, lambda *terms: sum(terms)),
    "Mul": (None, lambda *factors: math.prod(factors)),
    "Max": (None, lambda *values: reduce(np.maximum, values)),
    "Min": (None, lambda *values: reduce(np.minimum, values)),
    "Pow": (2, np.power),
    "binomial": (2, special.binom),
    "Abs": (1, np.abs),
    "ceiling": (1, np.ceil),
    "cot": (1, lambda x: 1 / np.tan(x)),
    "sec": (1, lambda x: 1 / np.cos(x)),
    "csc": (1, lambda x: 1 / np.sin(x)),
    "sech": (1, lambda x: 1 / np.cosh(x)),
    "factorial": (1, lambda x: special.gamma(x + 1)),
    **{name: (1, getattr(special, name)) for name in ("erf", "erfc", "gamma")},
    **{name: (1, getattr(np, name)) for name in ("exp", "log", "sign", "floor")},
    **{name: (1, getattr(np, name)) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": (1, getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}


@dataclass(frozen=True)
class Formula:
    """`tree` is a number, a symbol's name, or a list of an operation's name and its operands."""

    tree: Any

    @classmethod
    def from_sympy(cls, expression: Any) -> "Formula":
        """A part that is not in `OPERATIONS`, such as `f(x)`, counts as a symbol named by its text."""

        def tree(node: Any) -> Any:
            if type(node).__name__ in OPERATIONS:
                return [type(node).__name__, *map(tree, node.args)]
            return float(node) if node.is_number and node.is_extended_real else str(node)

        return cls.from_tree(tree(expression.doit()))

    @classmethod
    def from_tree(cls, tree: Any) -> "Formula":
        """Raises `ValueError` for an untrusted tree that is malformed or past the limits."""
        pending, count = [(tree, 1)], 0
        while pending:
            node, depth = pending.pop()
            count += 1
            if count > MAX_NODES or depth > MAX_DEPTH:
                raise ValueError(f"an expression may have {MAX_NODES:,} parts, nested {MAX_DEPTH} deep")
            match node:
                case float() | str():
                    pass
                case [str(name), _, *rest] if name in OPERATIONS and OPERATIONS[name][0] in (
                    None,
                    len(rest) + 1,
                ):
                    pending += [(operand, depth + 1) for operand in node[1:]]
                case _:
                    raise ValueError("an expression has a part that is not known")
        return cls(tree)

    def to_sympy(self) -> Any:
        """Only for a trusted formula: SymPy can take hours over a large power."""
        import sympy

        def build(node: Any) -> Any:
            if isinstance(node, list):
                return getattr(sympy, node[0])(*map(build, node[1:]))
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
    return (
        (first[shared], second[shared])
        if shared.sum() >= FEWEST_POINTS
        else (first * np.nan, np.ones(POINTS))
    )


def _evaluate(node: Any) -> NDArray[np.float64]:
    if isinstance(node, list):
        return OPERATIONS[node[0]][1](*map(_evaluate, node[1:]))
    if isinstance(node, str):
        # A third are probabilities, a third are above 1, and a third have either sign.
        random = np.random.default_rng(zlib.crc32(node.encode(errors="replace")))
        return random.uniform([0.05, 1, -3], [0.95, 4, 3], (POINTS // 3, 3)).ravel()
    return np.full(POINTS, node)
