"""Simulated students' copies of an assignment, made by editing the reference solution."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from nbformat import NotebookNode

from autograder.core import cells, rubric
from autograder.core.assignment import Assignment, Template
from autograder.core.variants import for_variant
from autograder.demo.simulation import Sentences, Simulation
from autograder.demo.variants import Variant, edited

DELIMITER = re.compile(r"^.*### (BEGIN|END) SOLUTION.*\n?", re.MULTILINE)

OWN_WORDS = (
    "A simulated answer, to give the marker something to read: $p = 1/(1 + e^{-z})$ rises with the score."
)


@dataclass(frozen=True)
class SimulatedStudent:
    student_id: str
    name: str
    variants: tuple[Variant, ...] = ()
    codes: bool = True
    writes: bool = True  # Attempts the answers that a person marks.
    sentences: Sentences = field(default_factory=dict)
    typed_id: str | None = None  # By default, their own.
    personal_variant: str = ""  # The one that their answers are for, if the assignment has any.

    def notebooks(self, assignment: Assignment) -> dict[str, NotebookNode]:
        return {f"{template.name}.ipynb": self._notebook(template) for template in assignment.templates}

    def _notebook(self, template: Template) -> NotebookNode:
        names = {cells.grade_id(cell) for cell in template.source.cells}
        solved = edited(template.source, [each for each in self.variants if each.edits.keys() <= names])
        answers = {
            cells.grade_id(cell): for_variant(cell, self.personal_variant).source for cell in solved.cells
        }
        notebook = copy.deepcopy(template.released)
        for cell in notebook.cells:
            if cell.id == "identity":
                typed_id = self.student_id if self.typed_id is None else self.typed_id
                cell.source = f'NAME = "{self.name}"\nSTUDENT_ID = "{typed_id}"'
            elif cells.is_answer(cell) and (self.writes if cells.is_manual(cell) else self.codes):
                code = rubric.split(answers[cells.grade_id(cell)])[0]
                cell.source = code if cell.cell_type == "code" else self.written_answer(cells.grade_id(cell))
        return notebook

    def written_answer(self, question: str) -> str:
        random = Random(f"{self.student_id} {question}")
        chosen = (random.choice(group) for group in self.sentences.get(question, [[OWN_WORDS]]))
        return " ".join(filter(None, chosen)).replace(" \n", "\n")


def habits(*labels: str) -> tuple[Variant, ...]:
    """The installed simulation's variants with these labels."""
    return Simulation.load().variants(*labels)


def random_class(size: int, seed: int = 0, simulation: Simulation | None = None) -> list[SimulatedStudent]:
    """Students who all differ. Each has a few right variants of their own, and up to three mistakes."""
    random, simulation = Random(seed), simulation or Simulation.load()
    mixes: dict[frozenset[str], tuple[Variant, ...]] = {}
    while len(mixes) < size:
        wrong = random.sample(simulation.wrong, random.randint(0, 3))
        mix = _without_clashes([*wrong, *random.sample(simulation.right, 4)])
        mixes[frozenset(variant.label for variant in mix)] = mix
    return [
        SimulatedStudent(f"sim{number:03}", f"Simulated {number:03}", mix, sentences=simulation.written)
        for number, mix in enumerate(mixes.values(), 1)
    ]


def _without_clashes(variants: Sequence[Variant]) -> tuple[Variant, ...]:
    """Leaves out each variant that edits a cell which an earlier one edits."""
    kept: list[Variant] = []
    for variant in variants:
        if all(variant.edits.keys().isdisjoint(other.edits) for other in kept):
            kept.append(variant)
    return tuple(kept)
