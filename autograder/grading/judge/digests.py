"""What a mark rests on, so that a regrade can tell whether the marked work has changed.

Only what the student handed in counts, never an output, so a new version of a library reopens no mark.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from nbformat import NotebookNode

from autograder.base.files import digest
from autograder.core import cells
from autograder.core.code import statements
from autograder.core.rubric import rubric_of
from autograder.core.variants import stamp_of

PICTURE_TYPES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp")
CELL_DIGEST_CHARACTERS = 8


@dataclass(frozen=True)
class Basis:
    """The student's cells that one mark rests on."""

    answer: list[NotebookNode]
    earlier: list[NotebookNode]  # Those that the rubric names, and the code that they or the answer need.


def basis_of(notebook: NotebookNode, question: str, rests_on: Sequence[str] = ()) -> Basis:
    work = cells.work_by_question(notebook)
    places = {id(cell): place for place, cell in enumerate(notebook.cells)}
    own = {places[id(cell)] for cell in work.get(question, ())}
    named = {places[id(cell)] for group in cells.cells_named(notebook, rests_on).values() for cell in group}
    earlier = (notebook.cells[place] for place in sorted(depended_on(notebook.cells, own | named) - own))
    return Basis(work.get(question, []), list(filter(cells.is_students, earlier)))


def depended_on(notebook: Sequence[NotebookNode], starts: Collection[int]) -> set[int]:
    """The positions of the starting cells, and of every cell that their code depends on."""
    from binclass.checks.dependencies import behind  # The kit is slow to import.

    code = [
        (place, statement)
        for place, cell in enumerate(notebook)
        if cell["cell_type"] == "code"
        for statement in statements(cell["source"]) or ()
    ]
    first = {at for at, (place, _) in enumerate(code) if place in starts}
    return {*starts, *(code[at][0] for at in behind([statement for _, statement in code], starts=first))}


def answer_digests(notebook: NotebookNode, source: NotebookNode | None = None) -> Mapping[str, str]:
    """By question, four fields: its answer, the cells it rests on, the other cells, and its pictures.

    `source` has the rubrics. Format 1 has the first field only. Compare two digests with `has_changed`.
    """
    everything = _cell_digests(filter(cells.is_students, notebook.cells))
    questions = filter(cells.is_manual, source.cells if source else ())
    rests_on = {cells.grade_id(cell): rubric_of(cell).rests_on for cell in questions}
    digests = {}
    for name in map(cells.grade_id, filter(cells.is_scored, notebook.cells)):
        basis = basis_of(notebook, name, rests_on.get(name, ()))
        earlier = _cell_digests(basis.earlier)
        pasted = filter(None, (cell.get("attachments") for cell in basis.answer))
        fields = (
            digest(filter(None, [stamp_of(notebook), *map(_text, basis.answer)])),
            " ".join(sorted(earlier)),
            " ".join(sorted(everything - earlier)),
            digest(json.dumps(each, sort_keys=True) for each in pasted)[:CELL_DIGEST_CHARACTERS],
        )
        digests[name] = "|".join(fields)
    return digests


def has_changed(before: str, after: str) -> bool:
    """A cell counts only if its text has changed, so an edit to the rubric's `Rests on` reopens no mark."""
    old, new = ([set(field.split()) for field in each.split("|")] for each in (before, after))
    if old[0] != new[0] or min(len(old), len(new)) == 1:
        return old[0] != new[0]
    is_same_code = old[1] <= new[1] | new[2] and new[1] <= old[1] | old[2]
    return not is_same_code or (len(old) == len(new) and old[3:] != new[3:])


def completed(recorded: str, from_notebook: str) -> str:
    """A digest of format 1, with the cells of the notebook that it was made from. That had no pictures."""
    is_its_notebook = from_notebook.startswith(f"{recorded}|")
    return from_notebook.rpartition("|")[0] if is_its_notebook else recorded


def _text(cell: NotebookNode) -> str:
    return " ".join(cell.source.split())


def _cell_digests(some: Iterable[NotebookNode]) -> set[str]:
    return {digest([text])[:CELL_DIGEST_CHARACTERS] for text in map(_text, some) if text}
