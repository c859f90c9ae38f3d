"""The one tolerant equality, and the one rule for rounding and for percentages."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binclass.checks.aligning import DoesNotAlign, align
from binclass.checks.formulas import Formula, at_shared_points
from binclass.checks.questions import Mistake

MOST_DECIMALS = 6


@dataclass(frozen=True)
class Tolerance:
    """How near an answer must be.

    `decimals` also accepts the right value rounded to that many decimals or more, or to whole numbers if it
    is above 100. `percent` also accepts it as a percentage. `ordered` demands its labels in their order.
    """

    rtol: float = 1e-6
    atol: float = 1e-9
    decimals: int | None = None
    percent: bool = False
    ordered: bool = False

    def accepts(self, given: NDArray[np.float64], right: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which entries agree. All of them must be shares, or all percentages."""
        scales = (1, 100) if self.percent else (1,)
        with np.errstate(all="ignore"):
            return max((self._accepts(given, right, scale) for scale in scales), key=np.sum)

    def _accepts(
        self, given: NDArray[np.float64], right: NDArray[np.float64], scale: int
    ) -> NDArray[np.bool_]:
        near = [np.isclose(given, scale * each, self.rtol, self.atol, True) for each in self._forms(right)]
        return np.any(near, axis=0)

    def _forms(self, right: NDArray[np.float64]) -> Iterator[NDArray[np.float64]]:
        yield right
        if self.decimals is not None:
            yield np.where(np.abs(right) > 100, right.round(), right)
            yield np.where(np.abs(right) > 100, right.round(1), right)
            yield from (right.round(places) for places in range(self.decimals, MOST_DECIMALS + 1))


CLOSE = Tolerance()
ROUNDED = Tolerance(1e-5, 1e-6, decimals=2)
RATE = Tolerance(1e-5, 1e-6, decimals=2, percent=True)
# A tolerance, or a function of the given and the right value that says whether they agree.
Within = Tolerance | Callable[[Any, Any], bool]


def matches(given: Any, right: Any, within: Within = CLOSE) -> bool:
    """Whether the two hold the same values, in any container.

    NaN matches NaN, but a right value that is nothing but NaN matches nothing.
    """
    if not isinstance(within, Tolerance):
        return bool(within(given, right))
    try:
        own, wanted = align(given, right, ordered=within.ordered)
    except (DoesNotAlign, Mistake):
        return False
    is_blank = wanted.cells.size > 0 and np.all(pd.isna(wanted.cells))
    return not is_blank and bool(agreeing_entries(own.cells, wanted.cells, within).all())


def agreeing_entries(given: np.ndarray, right: np.ndarray, within: Tolerance) -> NDArray[np.bool_]:
    if given.dtype == right.dtype == float:
        return np.asarray(within.accepts(given, right))
    pairs = list(zip(given.flat, right.flat, strict=True))
    is_numeric = np.array([_is_number(first) and _is_number(second) for first, second in pairs], dtype=bool)
    agree = np.array(
        [numeric or _agree(*pair, within) for pair, numeric in zip(pairs, is_numeric, strict=True)],
        dtype=bool,
    )
    agree[is_numeric] = within.accepts(*(each.ravel()[is_numeric].astype(float) for each in (given, right)))
    return agree.reshape(right.shape)


def _is_number(value: Any) -> bool:
    return value is None or isinstance(value, Real)


def _agree(given: Any, right: Any, within: Tolerance) -> bool:
    if isinstance(given, str) and isinstance(right, str):
        return given.strip() == right.strip()
    if all(isinstance(each, Formula | Real) for each in (given, right)):
        first, second = (
            each if isinstance(each, Formula) else Formula(float(each)) for each in (given, right)
        )
        return bool(np.allclose(*at_shared_points(first, second), within.rtol, within.atol))
    is_single = [_is_number(each) or isinstance(each, str | Formula) for each in (given, right)]
    return not all(is_single) and matches(given, right, within)
