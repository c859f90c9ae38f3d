"""A drill as the student meets it: the problem, the check, the hints and the solution."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import combinations, product
from random import Random
from typing import Any

import pandas as pd
from IPython.display import display

from binclass.checks import Mistake, Slip, number
from binclass.checks.judging import Outcome
from binclass.checks.labelled import one_of
from binclass.checks.visible import HINT_COLOR, LOOKS, card

# What a drill is made of, and how one answer is told from another.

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


class Problem:
    def __init__(self, name: str, seed: int, recipe: Recipe) -> None:
        self._name, self._seed = name, seed
        self._sheet = clear_sheet(recipe, seed)

    def __repr__(self) -> str:
        return f'To answer, keep it in a variable: problem = drill("{self._name}", seed={self._seed})'

    def show(self) -> None:
        """Show the problem again."""
        sheet = self._sheet
        _show(f"{sheet.title} (seed {self._seed})", [sheet.story])
        if sheet.table is not None:
            display(sheet.table)
        blanks = ", ".join(f"{part.name}=..." for part in sheet.parts)
        lines = [f"`{part.name}`: {part.ask}" for part in sheet.parts]
        lines += [
            f"Answer any of them in a new cell, to two decimals or more: `problem.check({blanks})`",
            "If you are stuck, run `problem.hint()`, and then `problem.solution()`.",
        ]
        _show("Work out", lines)

    def check(self, *in_order: Any, **answers: Any) -> None:
        """Check some or all of the answers, given by name or in the order of the parts."""
        names = [part.name for part in self._sheet.parts]
        if answers.keys() - set(names[len(in_order) :]) or len(in_order) > len(names):
            raise ValueError(f"This problem asks for {', '.join(names)}. Give each at most once.")
        answers |= dict(zip(names, in_order, strict=False))
        results = [_judged(part, answers.get(part.name)) for part in self._sheet.parts]
        outcomes = [outcome for outcome, _ in results]
        lines = [
            f"{LOOKS[outcome][0]} `{name}`: {words}"
            for name, (outcome, words) in zip(names, results, strict=True)
        ]
        if Outcome.NOT_YET in outcomes:
            overall = Outcome.NOT_YET
            lines.append(f"See {self._sheet.revisit}.")
        elif Outcome.NOT_ATTEMPTED in outcomes:
            overall = Outcome.NOT_ATTEMPTED
        else:
            overall = Outcome.PASSED
            lines.append(f'For new numbers, run `problem = drill("{self._name}")`.')
        _show(f"{outcomes.count(Outcome.PASSED)} of {len(names)} right", lines, LOOKS[overall][1])

    def hint(self) -> None:
        """Show a hint for each part."""
        lines = [f"`{part.name}`: {part.hint}" for part in self._sheet.parts]
        _show("Hints", [*lines, f"See {self._sheet.revisit}."])

    def solution(self) -> None:
        """Show the working and the answer for each part."""
        _show("Solution", [f"`{part.name}`: {part.solution()}" for part in self._sheet.parts])


def _judged(part: Number | Choice, answer: Any) -> tuple[Outcome, str]:
    if answer is None or answer is Ellipsis:
        return Outcome.NOT_ATTEMPTED, "not attempted"
    try:
        part.judge(answer)
    except Mistake as mistake:
        return Outcome.NOT_YET, f"{mistake.name}. {mistake.hint}"
    return Outcome.PASSED, "right"


def _show(heading: str, lines: list[str], color: str = HINT_COLOR) -> None:
    display(card(heading, lines, color), raw=True)
