"""What a drill is made of, and how one answer is told from another."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import combinations, product
from random import Random
from typing import Any

import pandas as pd

from binclass.checks import Mistake, Slip, number
from binclass.checks.labelled import one_of

# Room for an answer that is rounded to two decimals, after working that was rounded to three.
ABSOLUTE, RELATIVE = 0.006, 0.002
NOT_KNOWN = "not the expected value"


@dataclass(frozen=True)
class Number:
    """A number to work out. `working` is the arithmetic that gives it. A share may be given in percent."""

    name: str
    ask: str
    right: float
    _: KW_ONLY
    working: str
    hint: str
    slips: Sequence[Slip]
    is_share: bool = False

    def judge(self, answer: Any) -> None:
        given = number(answer, self.name)
        if self._fits(given, self.right):
            return
        for slip in self.slips:
            if self._fits(given, slip.value):
                raise slip.mistake()
        raise Mistake(NOT_KNOWN, f"{self.hint} Keep three decimals in your working.")

    def is_clear(self) -> bool:
        """Whether no answer can fit two of the right value, the slips and a guess of zero."""
        values = [0, self.right, *(slip.value for slip in self.slips)]
        return not any(
            first[0] <= second[1] and second[0] <= first[1]
            for pair in combinations(map(self._ranges, values), 2)
            for first, second in product(*pair)
        )

    def solution(self) -> str:
        return f"{self.working} = {round(self.right, 3):g}"

    def _ranges(self, value: float) -> list[tuple[float, float]]:
        room = ABSOLUTE + RELATIVE * abs(value)
        scales = (1, 100) if self.is_share and value else (1,)
        return [(scale * (value - room), scale * (value + room)) for scale in scales]

    def _fits(self, given: float, value: float) -> bool:
        return any(low <= given <= high for low, high in self._ranges(value))


@dataclass(frozen=True)
class Choice:
    """One of a few words to choose."""

    name: str
    ask: str
    right: str
    _: KW_ONLY
    options: Sequence[str]
    working: str
    hint: str

    def judge(self, answer: Any) -> None:
        if one_of(answer, self.name, self.options) != self.right:
            raise Mistake("not the better choice", self.hint)

    def is_clear(self) -> bool:
        return True

    def solution(self) -> str:
        return f'{self.working}, so "{self.right}"'


@dataclass(frozen=True)
class Sheet:
    """A problem's text, with its numbers filled in, and its parts."""

    title: str
    story: str
    parts: Sequence[Number | Choice]
    _: KW_ONLY
    revisit: str
    table: pd.DataFrame | None = None


Recipe = Callable[[Random], Sheet]


def clear_sheet(recipe: Recipe, seed: int) -> Sheet:
    """Draw numbers until every slip leads to an answer of its own."""
    random = Random(seed)
    while True:
        sheet = recipe(random)
        if all(part.is_clear() for part in sheet.parts):
            return sheet


def signed(value: float) -> str:
    """A term of a sum, such as "+ 0.4" or "− 0.4"."""
    return f"{'−' if value < 0 else '+'} {abs(value):g}"
