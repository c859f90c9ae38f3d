"""Reading answers that have labels: Series, dicts, tables, and a choice among named options."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from binclass.checks.answers import WRONG_FORM, matrix, number, require_returned, table, vector
from binclass.checks.comparing import label_key, label_keys
from binclass.checks.questions import Mistake

Reader = Callable[[Any, str], Any]


def by_label(value: Any, name: str, heading: str = "") -> dict[str, float]:
    """A Series, a dict or a table with one column of results, as numbers under the student's own labels.

    A bare vector is labelled "0", "1" and so on. `heading` is a pattern for a wider table's column.
    """
    if isinstance(value, pd.DataFrame):
        value = _results_column(value, name, heading)
    entries = value.items() if isinstance(value, pd.Series | Mapping) else enumerate(vector(value, name))
    return {str(label): np.nan if entry is pd.NA else number(entry, name) for label, entry in entries}


def labelled_numbers(value: Any, name: str, keys: Sequence[Any], heading: str = "") -> list[float]:
    """The numbers with these labels, in this order. Other entries are ignored."""
    require_returned(value, name)
    if isinstance(value, pd.DataFrame):
        value = _results_column(value, name, heading)
    if not isinstance(value, pd.Series | Mapping):
        raise Mistake(WRONG_FORM, f"`{name}` should be a Series or a dict, so that each number has a label.")
    labels, entries = zip(*value.items(), strict=True) if len(value) else ((), ())
    return [number(entries[place], name) for place in _places(keys, labels, name)]


def labelled_table(value: Any, name: str, rows: Sequence[Any], columns: Sequence[Any]) -> np.ndarray:
    """The numbers with these labels, from a DataFrame that lies either way round."""
    return matrix(table_with(value, name, rows, columns), name)


def table_with(value: Any, name: str, rows: Sequence[Any], columns: Sequence[Any]) -> pd.DataFrame:
    """These rows and columns of a DataFrame, under these labels. An empty list keeps them all."""
    frame = table(value, name)

    def has(labels: Iterable[Any], keys: Sequence[Any]) -> bool:
        return len(keys) > 0 and set(label_keys(keys)) <= set(label_keys(labels))

    if frame.shape[1] > 1 and not has(frame.index, rows) and has(frame.iloc[:, 0], rows):
        frame = frame.iloc[:, 1:].set_axis(frame.iloc[:, 0])
    if has(frame.index, columns[:1]) and not has(frame.columns, columns):
        frame = frame.T
    for axis, keys in (("index", rows), ("columns", columns)):
        if len(keys):
            places = _places(keys, getattr(frame, axis), name)
            frame = frame.take(places, axis=axis).set_axis(list(keys), axis=axis)
    return frame


def each_labelled(value: Any, name: str, keys: Sequence[str], read: Reader = vector) -> dict[str, Any]:
    """What `read` makes of each of these entries that is there: in a dict, or as a table's column or row."""
    wanted = {label_key(key): key for key in keys}
    if isinstance(value, pd.DataFrame) and wanted.keys() & set(map(label_key, value.index)):
        value = value.T
    has_labels = isinstance(value, Mapping | pd.Series | pd.DataFrame)
    found = {label_key(label): entry for label, entry in value.items()} if has_labels else {}
    if not found.keys() & wanted.keys():
        raise Mistake(WRONG_FORM, f"`{name}` should be labelled with {', '.join(keys)}.")
    return {key: read(found[plain], f"{name}['{key}']") for plain, key in wanted.items() if plain in found}


def columns_of(value: Any, name: str, columns: Sequence[str], read: Reader = vector) -> dict[str, Any]:
    frame = table(value, name)
    if missing := [column for column in columns if column not in frame.columns]:
        raise Mistake("column missing", f"`{name}` should have a column named `{missing[0]}`.")
    return {column: read(frame[column], f'{name}["{column}"]') for column in columns}


def one_of(value: Any, name: str, options: Iterable[str]) -> str:
    """The option that this text names, whatever its case."""
    known = {label_key(option): option for option in options}
    if not (isinstance(value, str) and label_key(value) in known):
        raise Mistake(WRONG_FORM, f"`{name}` should be one of these strings: {', '.join(known.values())}.")
    return known[label_key(value)]


def _results_column(frame: pd.DataFrame, name: str, heading: str) -> pd.Series:
    frame = table(frame, name)
    if len(frame) == 1 < frame.shape[1]:
        return frame.iloc[0]
    if frame.shape[1] > 1 and isinstance(frame.index, pd.RangeIndex):
        frame = frame.set_index(frame.columns[0])
    if list(frame.columns) == [0, 1]:  # A crosstab of shares, with a column for each outcome.
        return frame.iloc[:, 1]
    if frame.shape[1] > 1 and heading:
        frame = frame.loc[:, [bool(re.search(heading, str(each), re.IGNORECASE)) for each in frame.columns]]
    if frame.shape[1] != 1:
        raise Mistake(
            WRONG_FORM, f"`{name}` should be a Series. Which one column of your table is asked for?"
        )
    return frame.iloc[:, 0]


def _places(keys: Sequence[Any], labels: Iterable[Any], name: str) -> list[int]:
    found, wanted = label_keys(labels), label_keys(keys)
    if missing := [f"`{key}`" for key, plain in zip(keys, wanted, strict=True) if plain not in found]:
        raise Mistake("label missing", f"`{name}` has nothing labelled {', '.join(missing)}.")
    return [found.index(plain) for plain in wanted]
