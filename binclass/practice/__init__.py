"""Short problems to work by hand, with new numbers each time: `problem = drill("odds_ratio")`."""

import difflib
import re
from collections.abc import Iterable
from random import Random, SystemRandom
from typing import Any

from IPython.display import display

from binclass.checks import Mistake
from binclass.checks.judging import Outcome
from binclass.checks.visible import LOOKS, show_card
from binclass.practice.drills import DRILLS
from binclass.practice.problem import Choice, Number, clear_problem


def drill(name: str | None = None, *, seed: int | None = None) -> "Practice | None":
    """Show a new problem of this kind, or of any kind, and return it. One seed always gives the same one."""
    # The system's randomness, so that a seed set earlier in the notebook does not repeat the problem.
    seed = SystemRandom().randrange(100_000) if seed is None else int(seed)
    name = Random(seed).choice(list(DRILLS)) if name is None else _as_name(name)
    if name not in DRILLS:
        lines = [f'Did you mean `drill("{each}")`?' for each in _nearest(name, DRILLS)]
        names = ", ".join(f"`{each}`" for each in DRILLS)
        show_card(f'No drill is named "{name:.60}"', [*lines, f"These are all the names: {names}."])
        return None
    practice = Practice(name, seed)
    practice.show()
    return practice


class Practice:
    """A problem as the student meets it, with its check, hints and solution."""

    def __init__(self, name: str, seed: int) -> None:
        self._name, self._seed = name, seed
        self._problem = clear_problem(DRILLS[name], Random(seed))

    def __repr__(self) -> str:
        return f'To answer, keep it in a variable: problem = drill("{self._name}", seed={self._seed})'

    def show(self) -> None:
        """Show the problem again."""
        problem = self._problem
        show_card(f"{problem.title} (seed {self._seed})", [problem.story])
        if problem.table is not None:
            display(problem.table)
        blanks = ", ".join(f"{part.name}=..." for part in problem.parts)
        lines = [f"`{part.name}`: {part.question}" for part in problem.parts]
        lines += [
            f"Answer any of them in a new cell, to two decimals or more: `problem.check({blanks})`",
            "If you are stuck, run `problem.hint()`, and then `problem.solution()`.",
        ]
        show_card("Work out", lines)

    def check(self, /, *in_order: Any, **by_name: Any) -> None:
        """Check some or all of the answers, given by name or in the order of the parts."""
        names = [part.name for part in self._problem.parts]
        answers, lines = dict(zip(names, in_order, strict=False)), []
        if len(in_order) > len(names):
            lines.append(f"There are {len(names)} parts, so the last answers were left out.")
        for typed, answer in by_name.items():
            if (name := _as_name(typed)) in answers:
                lines.append(f"`{name}` was given twice. The first one counts.")
            elif name in names:
                answers[name] = answer
            else:
                guess = "".join(f" Did you mean `{each}`?" for each in _nearest(name, names))
                lines.append(f"No part is named `{typed:.60}`.{guess}")
        outcomes = []
        for part in self._problem.parts:
            outcome, words = _judged(part, answers.get(part.name))
            outcomes.append(outcome)
            lines.append(f"{LOOKS[outcome][0]} `{part.name}`: {words}")
        if Outcome.NOT_YET in outcomes:
            overall = Outcome.NOT_YET
            lines.append(f"See {self._problem.revisit}.")
        elif Outcome.NOT_ATTEMPTED in outcomes:
            overall = Outcome.NOT_ATTEMPTED
        else:
            overall = Outcome.PASSED
            lines.append(f'For new numbers, run `problem = drill("{self._name}")`.')
        show_card(f"{outcomes.count(Outcome.PASSED)} of {len(names)} right", lines, LOOKS[overall][1])

    def hint(self) -> None:
        """Show a hint for each part."""
        lines = [f"`{part.name}`: {part.hint}" for part in self._problem.parts]
        show_card("Hints", [*lines, f"See {self._problem.revisit}."])

    def solution(self) -> None:
        """Show the working and the answer for each part."""
        show_card("Solution", [f"`{part.name}`: {part.solution()}" for part in self._problem.parts])


def _judged(part: Number | Choice, answer: Any) -> tuple[Outcome, str]:
    if answer is None or answer is Ellipsis:
        return Outcome.NOT_ATTEMPTED, "not attempted"
    try:
        part.judge(answer)
    except Mistake as mistake:
        return Outcome.NOT_YET, f"{mistake.name}. {mistake.hint}"
    return Outcome.PASSED, "right"


def _as_name(typed: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(typed).strip().lower())


def _nearest(name: str, names: Iterable[str]) -> list[str]:
    return difflib.get_close_matches(name[:60], names, n=1, cutoff=0.5)
