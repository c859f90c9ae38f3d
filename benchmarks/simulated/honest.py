"""Answers that simulated students write alone, by choosing among the wordings in two TOML files."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from random import Random

from autograder.core.results import Status, StudentResult
from autograder.term.similarity import CellText, WrittenWork

PROSE = tomllib.loads(Path(__file__).with_name("prose.toml").read_text(encoding="utf-8"))
CODE = tomllib.loads(Path(__file__).with_name("code.toml").read_text(encoding="utf-8"))
INNERMOST_CHOICE = re.compile("«([^«»]*)»")

Answers = dict[str, str]  # By the answer cell's grade id.


def honest_answers(random: Random) -> Answers:
    names = {role: _pick(options.split(), random) for role, options in CODE["names"].items()}
    answers = {}
    for cell, steps in CODE["steps"].items():
        code = re.sub(r"§([a-z]+)", lambda role: names[role[1]], _choose("\n".join(steps), random))
        answers[cell] = "\n".join(line for line in code.splitlines() if line.strip())
    thoroughness = random.uniform(0.6, 1)
    for cell, ideas in PROSE.items():
        chosen = [idea for idea in ideas if random.random() < thoroughness] or ideas[:1]
        answers[cell] = " ".join(f"{' '.join(_choose(idea, random).split())}." for idea in chosen)
    return answers


def works_of(students: Sequence[Answers]) -> list[WrittenWork]:
    """Each student's id is their place in the list."""
    return [
        WrittenWork(
            StudentResult(str(number), "", Status.GRADED),
            {cell: [CellText(source, is_code=cell not in PROSE)] for cell, source in answers.items()},
        )
        for number, answers in enumerate(students)
    ]


def _choose(text: str, random: Random) -> str:
    while "«" in text:
        text = INNERMOST_CHOICE.sub(lambda choice: _pick(choice[1].split("|"), random), text)
    return re.sub("¤", lambda _: str(random.randint(20, 35)), text)


def _pick(options: list[str], random: Random) -> str:
    """The earlier options are the more popular."""
    return random.choices(options, [1 / rank**0.5 for rank in range(1, len(options) + 1)])[0]
