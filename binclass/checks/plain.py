"""Any answer as JSON data, and back. The data is untrusted: nothing in it is evaluated or unpickled."""

import datetime
import math
import zlib
from collections.abc import Callable, Mapping, Set, ValuesView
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
from binclass.checks.questions import Mistake

# A SymPy expression as plain data. The judge evaluates it with NumPy, so untrusted text is never run.

MAX_NODES, MAX_FORMULA_DEPTH = 5000, 60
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
            if count > MAX_NODES or depth > MAX_FORMULA_DEPTH:
                raise ValueError(
                    f"an expression may have {MAX_NODES:,} parts, nested {MAX_FORMULA_DEPTH} deep"
                )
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


MAX_ENTRIES, MAX_DEPTH = 1_000_000, 12
TOO_LARGE = "answer too large"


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
                labels = {"index": _labels(value.index), "columns": _labels(telling_levels(value.columns))}
                return {"table": each(value.to_numpy(dtype=object)), **labels}
            case pd.Series():
                return {"series": each(value), "index": _labels(value.index)}
            case Mapping():
                return {"dict": each(value.values()), "keys": [_label(key) for key in value]}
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
            case (
                list()
                | tuple()
                | range()
                | Set()
                | ValuesView()
                | pd.Index()
                | pd.api.extensions.ExtensionArray()
            ):
                return each(value)
            case _ if sparse.issparse(value):
                return self.write(value.toarray(), depth)
            case _ if is_sympy(value) and hasattr(value, "tolist"):
                return each(value.tolist())
        return _scalar(value)

    def _count(self, entries: int, depth: int, *, is_estimate: bool = False) -> None:
        if self.entries + entries > MAX_ENTRIES or depth > MAX_DEPTH:
            hint = f"`{self.name}` may have {MAX_ENTRIES:,} entries, nested {MAX_DEPTH} deep."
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


def _labels(index: pd.Index) -> list[Any]:
    return [_label(label) for label in index]


def _label(label: Any) -> Any:
    if isinstance(label, tuple):
        return ", ".join(str(_label(level)) for level in label)
    if isinstance(label, np.generic):
        label = label.item()
    return label if isinstance(label, int | float | str) else str(label).removesuffix(" 00:00:00")


def _read(data: Any, depth: int) -> Any:
    def each(values: list[Any]) -> list[Any]:
        if len(values) > MAX_ENTRIES or depth > MAX_DEPTH:
            raise ValueError(f"it may have {MAX_ENTRIES:,} entries, nested {MAX_DEPTH} deep")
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
        case {"table": list(rows), "index": list(index), "columns": list(columns)} if len(rows) == len(
            index
        ) and all(isinstance(row, list) and len(row) == len(columns) for row in rows):
            return pd.DataFrame(each(rows), _read_labels(index), _read_labels(columns))
    raise ValueError("it is not in a form that the check writes")


def _read_labels(labels: list[Any]) -> list[Any]:
    if not all(isinstance(label, int | float | str) for label in labels):
        raise ValueError("a label is neither a number nor text")
    return labels
