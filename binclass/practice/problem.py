"""What a problem is made of, and how one answer to it is told from another."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from fractions import Fraction
from itertools import combinations, product
from random import Random
from typing import Any

import pandas as pd

from binclass.checks import WRONG_FORM, Mistake, Slip, number, one_of
from binclass.checks.questions import with_title

RELATIVE = 0.002
NOT_KNOWN = "not the expected value"
TYPED_NUMBER = re.compile(r"(?:TWD)?([-+]?[\d.,]{1,30}(?:/\d{1,30})?)(%?)")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


@dataclass
class Part:
    """One thing that a problem asks. `working` is the arithmetic that gives its answer.

    A quiz may show a part alone with the story, so `ask` does not refer to another part.
    """

    name: str
    ask: str
    _: KW_ONLY
    working: str = ""
    hint: str = ""


@dataclass
class Number(Part):
    """A number to work out. A share may be given in percent."""

    right: float
    _: KW_ONLY
    slips: list[Slip] = field(default_factory=list)
    is_share: bool = False
    decimals: int = 2  # The fewest that an answer needs.

    def slip(self, name: str, value: float, hint: str) -> None:
        """Add a known mistake, and the value that it leads to."""
        self.slips.append(Slip(name, value, hint))

    @property
    def question(self) -> str:
        return self.ask if self.decimals == 2 else f"{self.ask}, to {self.decimals} decimals"

    @property
    def advice(self) -> str:
        """For a wrong answer that is no known slip."""
        return f"{self.hint} Keep {self.decimals + 1} decimals in your working."

    def judge(self, answer: Any) -> None:
        given = _typed(answer, self.name) if isinstance(answer, str) else number(answer, self.name)
        if self.accepts(given):
            return
        for slip in self.slips:
            if self._fits(given, slip.value):
                raise slip.mistake()
        raise Mistake(NOT_KNOWN, self.advice)

    def accepts(self, given: Any) -> bool:
        return self._fits(given, self.right)

    def forms_of(self, value: float) -> list[tuple[float, float]]:
        """Each way to give this value, with its tolerance.

        There is room for an answer that is rounded, after working that was rounded to one more decimal.
        """
        room = 0.6 / 10**self.decimals + RELATIVE * abs(value)
        return [(scale * value, scale * room) for scale in ((1, 100) if self.is_share and value else (1,))]

    def is_clear(self) -> bool:
        """Whether no answer can fit two of the right value, the slips and a guess of zero."""
        values = [0, self.right, *(slip.value for slip in self.slips)]
        return all(
            abs(first - second) > room + other_room
            for pair in combinations(map(self.forms_of, values), 2)
            for (first, room), (second, other_room) in product(*pair)
        )

    def shown(self, value: float) -> str:
        return f"{value:.{self.decimals + 1}f}".rstrip("0").rstrip(".")

    def solution(self) -> str:
        return f"{self.working} = {self.shown(self.right)}"

    def _fits(self, given: float, value: float) -> bool:
        return any(abs(given - middle) <= room for middle, room in self.forms_of(value))


def _typed(text: str, name: str) -> float:
    """A number as people write it: 57%, 1,200, 0,57 or 3/7."""
    plain = "".join(unicodedata.normalize("NFKC", text).replace("−", "-").split())
    if found := TYPED_NUMBER.fullmatch(plain):
        digits = found[1].replace(",", "" if THOUSANDS.fullmatch(found[1]) else ".")
        with suppress(ValueError, ZeroDivisionError):
            return float(Fraction(digits) / (100 if found[2] else 1))
    raise Mistake(WRONG_FORM, f'`{name}` should be one number, such as 0.57 or "57%".')


@dataclass
class Choice(Part):
    """One of a few words to choose."""

    right: str
    options: Sequence[str]

    @property
    def question(self) -> str:
        return f"{self.ask}: " + " or ".join(f'"{option}"' for option in self.options)

    def judge(self, answer: Any) -> None:
        if one_of(answer, self.name, self.options) != self.right:
            raise Mistake("not the better choice", self.hint)

    def solution(self) -> str:
        return f'{self.working}, so "{self.right}"'


@dataclass(frozen=True)
class Problem:
    """Its text, with the numbers filled in. A drill then adds each part, and its working, hint and slips."""

    title: str
    story: str
    _: KW_ONLY
    lecture: int
    section: int
    table: pd.DataFrame | None = None
    parts: list[Number | Choice] = field(default_factory=list)

    def number(self, name: str, ask: str, right: float, *, decimals: int = 2) -> Number:
        self.parts.append(part := Number(name, ask, right, decimals=decimals))
        return part

    def share(self, name: str, ask: str, right: float, *, decimals: int = 2) -> Number:
        self.parts.append(part := Number(name, ask, right, decimals=decimals, is_share=True))
        return part

    def choice(self, name: str, ask: str, right: str, options: Sequence[str]) -> Choice:
        self.parts.append(part := Choice(name, ask, right, options))
        return part

    @property
    def revisit(self) -> str:
        return with_title(f"lecture {self.lecture}, section {self.section}")


# A drill draws the numbers of one kind of problem.
Drill = Callable[[Random], Problem]


def clear_problem(drill: Drill, random: Random) -> Problem:
    """Draw numbers until every slip leads to an answer of its own."""
    while True:
        problem = drill(random)
        if all(part.is_clear() for part in problem.parts if isinstance(part, Number)):
            return problem


def signed(value: float) -> str:
    """A term of a sum, such as "+ 0.4" or "− 0.4"."""
    return f"{'−' if value < 0 else '+'} {abs(value):g}"
