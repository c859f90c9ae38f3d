"""One sentence on how an answer differs from the right value. It never quotes the right value."""

from typing import Any

import numpy as np
import pandas as pd

from binclass.checks.aligning import DoesNotAlign, Grid, align
from binclass.checks.equality import CLOSE, Tolerance, agreeing_entries, matches
from binclass.checks.formulas import Formula, at_shared_points
from binclass.checks.questions import Mistake

PLACES_SHOWN = 3
NEARLY = 0.01


def difference(given: Any, right: Any, name: str = "", within: Tolerance = CLOSE) -> str:
    """Its shape, labels, kind, sign, scale or order, or else which entries differ. Empty if it matches."""
    if matches(given, right, within):
        return ""
    subject = f"`{name}`" if name else "Your answer"
    if given is None:
        return f"{subject} is `None`. Is a `return` missing?"
    try:
        own, wanted = align(given, right, ordered=within.ordered)
    except DoesNotAlign as problem:
        return f"{subject} {problem}."
    except Mistake as mistake:
        return mistake.hint
    with np.errstate(all="ignore"):
        return f"{subject} {_pattern(own.cells, wanted.cells, within) or _entries(own, wanted, within)}."


def _pattern(given: np.ndarray, right: np.ndarray, within: Tolerance) -> str:
    """What is true of the value as a whole, if anything is."""
    if given.dtype == right.dtype == float:
        return _pattern_in_numbers(given, right, within)
    kinds = [{_kind(cell) for cell in cells.flat} for cells in (given, right)]
    if kinds[0] != kinds[1] and len(kinds[0]) == len(kinds[1]) == 1:
        return f"holds {kinds[0].pop()}, and should hold {kinds[1].pop()}"
    if given.size == 1 and kinds[0] == kinds[1] == {"an expression"}:
        first, second = at_shared_points(given.item(), right.item())
        return (np.isfinite(first).all() and _sign_or_scale(first, second, "is")) or "is another expression"
    if [str(cell).casefold().split() for cell in given.flat] == [
        str(cell).casefold().split() for cell in right.flat
    ]:
        return "differs only in capital letters or spaces"
    return ""


def _kind(cell: Any) -> str:
    kinds = {str: "text", Formula: "an expression", float: "numbers", int: "numbers", bool: "numbers"}
    return next((name for kind, name in kinds.items() if isinstance(cell, kind)), "other values")


def _pattern_in_numbers(given: np.ndarray, right: np.ndarray, within: Tolerance) -> str:
    if (~np.isfinite(given) & np.isfinite(right)).any():
        return "holds a missing or infinite value where a number is expected"
    if given.ndim == 2 and given.shape == given.T.shape and matches(given.T, right, within):
        return "has its rows and columns swapped"
    if given.size > 1 and matches(np.sort(given, None), np.sort(right, None), within):
        return "has the right values, in another order"
    if np.allclose(given, right, NEARLY, 0):
        return "is close, but not close enough. It may have been rounded"
    return _sign_or_scale(given, right, "is" if given.size == 1 else "has entries that are all")


def _sign_or_scale(given: np.ndarray, right: np.ndarray, verb: str) -> str:
    if matches(-given, right):
        return "has the opposite sign"
    if len(np.unique(right[right != 0])) < 2:
        return ""  # One number is always some multiple of another.
    factor, shift = np.sum(given * right) / np.sum(right**2), np.mean(given - right)
    if factor > 0 and matches(given, factor * right):
        return f"{verb} too {'far from' if factor > 1 else 'close to'} zero, by one constant factor"
    if factor < 0 and matches(given, factor * right):
        return "has the opposite sign, and another scale"
    if matches(given, right + shift):
        return f"{verb} too {'high' if shift > 0 else 'low'}, by one constant amount"
    return ""


def _entries(own: Grid, wanted: Grid, within: Tolerance) -> str:
    if own.cells.size <= 1 or np.all(pd.isna(wanted.cells)):
        return "is not the expected value"
    wrong = np.argwhere(~agreeing_entries(own.cells, wanted.cells, within))
    if len(wrong) == own.cells.size:
        return "differs in every entry"
    places = ", ".join(f"`[{own.place(position)}]`" for position in wrong[:PLACES_SHOWN])
    start = "starting with" if len(wrong) > PLACES_SHOWN else "at"
    return f"differs in {len(wrong):,} of its {own.cells.size:,} entries, {start} {places}"
