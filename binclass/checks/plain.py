"""Any answer as JSON data, and back. The data is untrusted: nothing in it is evaluated or unpickled."""

import datetime
import math
from collections.abc import Mapping, Set, ValuesView
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from binclass.checks.answers import WRONG_FORM, telling_levels
from binclass.checks.expressions import Formula
from binclass.checks.questions import Mistake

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
