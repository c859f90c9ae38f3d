"""Any answer as JSON data, and back. The data is untrusted: nothing in it is evaluated or unpickled."""

import datetime
import math
import zlib
from collections.abc import Callable, Collection, Mapping, Set, ValuesView
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special

from binclass.checks.answers import WRONG_FORM, telling_levels
from binclass.checks.judging import TOO_LARGE
from binclass.checks.questions import Mistake

MAX_ENTRIES, MAX_NESTING = 1_000_000, 12
SEQUENCES = (list, tuple, range, Set, ValuesView, pd.Index, pd.api.extensions.ExtensionArray)


def to_plain(value: Any, name: str = "the answer") -> Any:
    """Numbers, text, arrays, Series, tables, SymPy expressions, and lists, sets or dicts of them."""
    try:
        return _Writer(name).write(value, 0)
    except (ValueError, OverflowError, RecursionError) as error:
        raise Mistake(WRONG_FORM, f"The check cannot read `{name}`: {error!s:.200}.") from error


def from_plain(data: Any) -> Any:
    """The value that `to_plain` wrote. An array comes back as lists, and an expression as a `Formula`."""
    try:
        return _read(data, 0)
    except (ValueError, TypeError, OverflowError) as error:
        raise Mistake(WRONG_FORM, f"The check cannot read the answer: {error!s:.200}.") from error


def is_sympy(value: Any) -> bool:
    return hasattr(value, "free_symbols") and hasattr(value, "doit")


class _Writer:
    def __init__(self, name: str) -> None:
        self.name, self.entries = name, 0

    def write(self, value: Any, depth: int) -> Any:
        def each(values: Any) -> list[Any]:
            self._count(len(values), depth)
            return [self.write(entry, depth + 1) for entry in values]

        if sparse.issparse(value) or isinstance(value, np.ndarray | pd.DataFrame):
            self._count(math.prod(value.shape), depth, is_estimate=True)
        match value:
            case _ if value is None or value is pd.NA or value is pd.NaT:
                return None
            case pd.DataFrame():
                index, columns = [*map(_label, value.index)], [*map(_label, telling_levels(value.columns))]
                return {"table": each(value.to_numpy(dtype=object)), "index": index, "columns": columns}
            case pd.Series():
                return {"series": each(value), "index": [*map(_label, value.index)]}
            case Mapping():
                return {"dict": each(value.values()), "keys": [*map(_label, value)]}
            case Set() if not isinstance(value, type({}.keys())):
                return {"set": each(sorted(value, key=str))}
            case np.datetime64():
                return self.write(pd.Timestamp(value), depth)
            case np.ndarray() if value.ndim and value.dtype.kind == "M":
                return each(value)
            case np.ndarray() if value.dtype.kind in "bif" and value.dtype != np.longdouble:
                self._count(value.size, depth + value.ndim)
                return value.tolist()
            case np.ndarray() | np.generic():
                return self.write(np.real_if_close(value).tolist(), depth)
            case _ if isinstance(value, SEQUENCES):
                return each(value)
            case _ if sparse.issparse(value):
                return self.write(value.toarray(), depth)
            case _ if is_sympy(value) and hasattr(value, "tolist"):
                return each(value.tolist())
        return _scalar(value)

    def _count(self, entries: int, depth: int, *, is_estimate: bool = False) -> None:
        if self.entries + entries > MAX_ENTRIES or depth > MAX_NESTING:
            hint = f"`{self.name}` may have {MAX_ENTRIES:,} entries, nested {MAX_NESTING} deep."
            raise Mistake(TOO_LARGE, hint)
        self.entries += 0 if is_estimate else entries


def _scalar(value: Any) -> Any:
    if is_sympy(value):
        value = Formula.from_sympy(value)
    match value:
        case Formula(tree):
            return tree if isinstance(tree, float) else {"formula": tree}
        case bool() | str():
            return value
        case int():
            return value if abs(value) < 2**63 else float(value)
        case Real() | Decimal():
            return float(value)
        case datetime.date() | datetime.time() | datetime.timedelta() | pd.Interval() | pd.Period():
            return str(value).removesuffix(" 00:00:00")
    kinds = "numbers, text, arrays, Series, tables and SymPy expressions"
    raise ValueError(f"it holds a `{type(value).__name__}`, and a check compares {kinds}")


def _label(label: Any) -> Any:
    if isinstance(label, tuple):
        return ", ".join(str(_label(level)) for level in label)
    if isinstance(label, np.generic):
        label = label.item()
    return label if isinstance(label, int | float | str) else str(label).removesuffix(" 00:00:00")


def _read(data: Any, depth: int) -> Any:
    def each(values: list[Any]) -> list[Any]:
        if len(values) > MAX_ENTRIES or depth > MAX_NESTING:
            raise ValueError(f"it may have {MAX_ENTRIES:,} entries, nested {MAX_NESTING} deep")
        return [_read(value, depth + 1) for value in values]

    match data:
        case None | bool() | float() | str():
            return data
        case int():
            return _scalar(data)
        case list():
            return each(data)
        case {"formula": tree}:
            return Formula.from_tree(tree)
        case {"set": list(values)}:
            return {tuple(value) if isinstance(value, list) else value for value in each(values)}
        case {"dict": list(values), "keys": list(keys)}:
            return dict(zip(_read_labels(keys), each(values), strict=True))
        case {"series": list(values), "index": list(index)} if len(values) == len(index):
            return pd.Series(each(values), _read_labels(index))
        case {"table": list(rows), "index": list(index), "columns": list(columns)} if len(rows) == len(index):
            if all(isinstance(row, list) and len(row) == len(columns) for row in rows):
                return pd.DataFrame(each(rows), _read_labels(index), _read_labels(columns))
    raise ValueError("it is not in a form that the check writes")


def _read_labels(labels: list[Any]) -> list[Any]:
    if not all(isinstance(label, int | float | str) for label in labels):
        raise ValueError("a label is neither a number nor text")
    return labels


# A SymPy expression as plain data. A judge computes it with numbers, so untrusted text is never run.
# A tree is a number, a symbol's name, or an operation's name followed by its operands. The lines of a chain
# and an answer that is a formula both travel as trees. SymPy is slow to load, so it is not imported here.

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


def at_shared_points(given: Formula, right: Formula) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Both formulas where both are real. With too few such points, `given` is NaN, which matches nothing."""
    with np.errstate(all="ignore"):
        first, second = _evaluate(given.tree), _evaluate(right.tree)
    shared = np.isfinite(first) & np.isfinite(second)
    if shared.sum() < FEWEST_POINTS:
        return first * np.nan, np.ones(POINTS)
    return first[shared], second[shared]


def _evaluate(node: Tree) -> NDArray[np.float64]:
    """Its value at fixed points, and NaN where it is not real. A symbol's name decides its points."""
    if isinstance(node, list):
        return OPERATIONS[node[0]][1](*map(_evaluate, node[1:]))
    if isinstance(node, str):
        # A third are probabilities, a third are above 1, and a third have either sign.
        random = np.random.default_rng(zlib.crc32(node.encode(errors="replace")))
        return random.uniform([0.05, 1, -3], [0.95, 4, 3], (POINTS // 3, 3)).ravel()
    return np.full(POINTS, float(node))
