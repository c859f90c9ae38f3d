"""A drill as the student meets it: the problem, the check, the hints and the solution."""

from typing import Any

from IPython.display import display

from binclass.checks import Mistake
from binclass.checks.cards import HINT_COLOR, LOOKS, card
from binclass.checks.judging import Outcome
from binclass.practice.parts import Choice, Number, Recipe, clear_sheet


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
