"""Setting an answer beside the right value, entry by entry, whatever containers the two come in."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from binclass.checks.plain import from_plain, to_plain

Labels = list[Any] | None


class DoesNotAlign(Exception):
    """The shapes or the labels differ. The message ends a sentence that starts with the answer's name."""


@dataclass(frozen=True)
class Grid:
    """A value's entries, with the labels of each axis. An axis that is only numbered 0, 1, 2 has them too."""

    cells: np.ndarray
    labels: tuple[Labels, ...]

    @classmethod
    def of(cls, value: Any) -> "Grid":
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            return cls(np.asarray(value, dtype=float), (None,) * value.ndim)
        if isinstance(value, list) and all(type(entry) is float for entry in value):
            return cls(np.array(value), (None,))
        value = from_plain(to_plain(value))
        if isinstance(value, pd.DataFrame):
            return cls(_cells(value.to_numpy(dtype=object)), (list(value.index), list(value.columns)))
        if isinstance(value, pd.Series | Mapping):
            items = list(value.items())
            return cls(_cells(_vector([entry for _, entry in items])), ([label for label, _ in items],))
        cells = _cells(_nested(sorted(value, key=str) if isinstance(value, Set) else value))
        return cls(cells, (None,) * cells.ndim)

    def squeezed(self) -> "Grid":
        kept = [labels for labels, size in zip(self.labels, self.cells.shape, strict=True) if size != 1]
        return Grid(self.cells.squeeze(), tuple(kept))

    def transposed(self) -> "Grid":
        return Grid(self.cells.T, self.labels[::-1])

    def place(self, position: Sequence[int]) -> str:
        """An entry's labels or position, as one would write them between square brackets."""
        pairs = zip(self.labels, position, strict=True)
        return ", ".join(f"{int(at) if labels is None else labels[at]!r:.40}" for labels, at in pairs)


def label_key(label: Any) -> str:
    """Equal for labels that differ only in case, in spaces for underscores, or as 1, 1.0 and True do."""
    # A formula calls the dummy of a 0/1 category `C(name)[T.1]` or `name[T.True]`.
    name = re.sub(r"^(?:C\()?(\w+)\)?\[T\.(?:1|True)\]$", r"\1", str(label))
    name = name.strip().lower().replace("_", " ").removesuffix(".0")
    return {"false": "0", "true": "1"}.get(name, name)


def align(given: Any, right: Any, *, ordered: bool = False) -> tuple[Grid, Grid]:
    """Both values in one shape and order. Labels decide where both have them, and otherwise positions."""
    own, wanted = Grid.of(_in_the_form_of(given, right)), Grid.of(right)
    if isinstance(given, Set) or isinstance(right, Set):
        return _align_axes(_sorted(own), _sorted(wanted), ordered)
    if isinstance(right, Mapping) and own.cells.ndim == 2 and wanted.cells.dtype == object:
        wanted = Grid.of(_as_table(right))
    if own.cells.ndim == 1 < wanted.cells.ndim and _holds_containers(own):
        wanted = _rows_as_entries(wanted)
    elif wanted.cells.ndim == 1 < own.cells.ndim and _holds_containers(wanted):
        own = _rows_as_entries(own)
    if own.cells.ndim != wanted.cells.ndim or (
        own.cells.shape != wanted.cells.shape and 1 in own.cells.shape
    ):
        own, wanted = own.squeezed(), wanted.squeezed()
    if own.cells.ndim == wanted.cells.ndim == 2 and _is_on_its_side(own, wanted):
        own = own.transposed()
    return _align_axes(own, wanted, ordered)


def _in_the_form_of(given: Any, right: Any) -> Any:
    """A dict of columns becomes a table, and labels that `reset_index` made a column become labels again."""
    if isinstance(given, Mapping) and np.ndim(right if hasattr(right, "ndim") else 0) == 2:
        return _as_table(given)
    if isinstance(given, pd.DataFrame) and isinstance(right, pd.Series | pd.DataFrame | Mapping):
        extra = given.shape[1] - (right.shape[1] if isinstance(right, pd.DataFrame) else 1)
        if extra > 0 and _is_numbered(list(given.index)):
            indexed = given.iloc[:, extra:].set_axis(pd.MultiIndex.from_frame(given.iloc[:, :extra]))
            if _same_labels(Grid.of(indexed).labels[0], Grid.of(right).labels[0]):
                return indexed
    return given


def _as_table(columns: Mapping[Any, Any]) -> Any:
    try:
        return pd.DataFrame(columns)
    except (ValueError, TypeError):
        return columns


def _holds_containers(grid: Grid) -> bool:
    return any(isinstance(cell, list | dict | pd.Series | pd.DataFrame) for cell in grid.cells)


def _is_on_its_side(own: Grid, wanted: Grid) -> bool:
    rows, columns = own.labels
    return (
        not _is_numbered(wanted.labels[1])
        and _same_labels(rows, wanted.labels[1])
        and not _same_labels(columns, wanted.labels[1])
    )


def _align_axes(own: Grid, wanted: Grid, ordered: bool) -> tuple[Grid, Grid]:
    if own.cells.shape != wanted.cells.shape:
        raise DoesNotAlign(f"{_size(own, 'is', 'has')}, and should {_size(wanted, 'be', 'have')}")
    cells, names = own.cells, list(own.labels)
    for axis, (labels, right) in enumerate(zip(own.labels, wanted.labels, strict=True)):
        if labels is None or (right is not None and _keys(labels) == _keys(right)):
            continue
        if right is not None and _same_labels(labels, right):
            if ordered:
                raise DoesNotAlign("has the right labels, in another order")
            order = np.argsort(_keys(labels), kind="stable")[
                np.argsort(np.argsort(_keys(right), kind="stable"))
            ]
            cells, names[axis] = cells.take(order, axis), [labels[at] for at in order]
        elif right is not None and not (_is_numbered(labels) or _is_numbered(right)):
            # They are not quoted, since a student's function can make labels of its private inputs.
            extra = sum((Counter(_keys(labels)) - Counter(_keys(right))).values())
            kind = "labels" if own.cells.ndim == 1 else ("row labels", "column labels")[axis]
            raise DoesNotAlign(f"has {kind} that are not expected: {extra:,} of {len(labels):,}")
        else:
            names[axis] = None
    return Grid(cells, tuple(names)), wanted


def _size(grid: Grid, be: str, have: str) -> str:
    match grid.cells.shape:
        case ():
            return f"{be} a single value"
        case (entries,):
            return f"{have} {entries:,} {'entry' if entries == 1 else 'entries'}"
    return f"{have} shape {grid.cells.shape}"


def _keys(labels: list[Any]) -> list[str]:
    return [label_key(label) for label in labels]


def _same_labels(first: Labels, second: Labels) -> bool:
    return first is not None and second is not None and sorted(_keys(first)) == sorted(_keys(second))


def _is_numbered(labels: Labels) -> bool:
    return labels is None or labels == list(range(len(labels)))


def _sorted(grid: Grid) -> Grid:
    cells = grid.cells.ravel()
    return Grid(np.sort(cells) if cells.dtype == float else _vector(sorted(cells, key=str)), (None,))


def _vector(entries: Sequence[Any]) -> np.ndarray:
    return np.fromiter(entries, dtype=object, count=len(entries))


def _nested(value: Any) -> np.ndarray:
    """Lists of equal shape become an axis. Lists of unequal shape stay whole, each as one entry."""
    if not isinstance(value, list | tuple):
        return _vector([value]).reshape(())
    if value and all(isinstance(entry, list | tuple) for entry in value):
        rows = [_nested(entry) for entry in value]
        if len({row.shape for row in rows}) == 1:
            return np.stack(rows)
    return _vector(value)


def _rows_as_entries(grid: Grid) -> Grid:
    return Grid(_vector(grid.cells.tolist()), grid.labels[:1])


def _cells(cells: np.ndarray) -> np.ndarray:
    is_numeric = all(cell is None or isinstance(cell, float | int | Real) for cell in cells.flat)
    return cells.astype(float) if is_numeric else cells
