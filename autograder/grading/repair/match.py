"""Which cell of the handout each of a student's cells is: by id, then by content and position."""

from collections.abc import Sequence
from dataclasses import dataclass

from nbformat import NotebookNode
from rapidfuzz import fuzz

from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.code import defined_names

ALIKE = 0.75  # How similar an edited cell must be to the handout's.
BY_POSITION = 0.2  # The score of an answer that is known only by its place and type.
COMPARED_CHARACTERS = 2000


@dataclass(frozen=True)
class Matching:
    slots: list[int | None]  # For each of the student's cells, its index in the handout.
    without_metadata: int  # How many of nbgrader's cells had lost their grade id.
    guesses: list[int]  # Handout cells that were placed by position alone, with no known cell beside them.


def match(work: Sequence[NotebookNode], template: Template) -> Matching:
    handout = template.released.cells
    by_grade_id = _unique([cells.grade_id(cell) for cell in handout])
    by_id = _unique([cell.get("id", "") for cell in handout])
    by_text = _unique(["" if cells.is_answer(cell) else without_spaces(cell) for cell in handout])
    slots = [
        by_grade_id.get(cells.grade_id(cell), by_id.get(cell.id, by_text.get(without_spaces(cell))))
        for cell in work
    ]
    by_position = _fill_gaps(work, slots, template)
    present = set(slots)
    guesses = [slot for slot in by_position if not present & {slot - 1, slot + 1}]
    pairs = ((cell, handout[slot]) for cell, slot in zip(work, slots, strict=True) if slot is not None)
    lost = sum(bool(cells.grade_id(given)) and not cells.grade_id(cell) for cell, given in pairs)
    return Matching(slots, lost, guesses)


def _unique(keys: list[str]) -> dict[str, int]:
    return {key: index for index, key in enumerate(keys) if key and keys.count(key) == 1}


def without_spaces(cell: NotebookNode) -> str:
    return "".join(cell.source.split())


def _fill_gaps(work: Sequence[NotebookNode], slots: list[int | None], template: Template) -> list[int]:
    """Align the unknown cells with the handout's absent ones, keeping both in order."""
    handout = template.released.cells
    if set(slots) >= set(range(len(handout))) or None not in slots:
        return []
    known = set(slots)
    wanted = [defined_names(template.solution(cells.grade_id(cell))) for cell in handout]

    def score(index: int, slot: int) -> float:
        if slots[index] is not None or slot in known:
            return 2.0 if slots[index] == slot else 0.0
        return _likeness(work[index], handout[slot], wanted[slot])

    scores = [[score(index, slot) for slot in range(len(handout))] for index in range(len(work))]
    by_position = []
    for index, slot in _best_alignment(scores):
        slots[index] = slot
        if scores[index][slot] <= BY_POSITION:
            by_position.append(slot)
    return by_position


def _likeness(cell: NotebookNode, given: NotebookNode, wanted: set[str]) -> float:
    if not cell.source.strip():
        return 0.0
    similarity = fuzz.ratio(cell.source[:COMPARED_CHARACTERS], given.source[:COMPARED_CHARACTERS]) / 100
    if not cells.is_answer(given):
        kept_whole = cell.cell_type == given.cell_type and given.source.strip() in cell.source
        return max(similarity, ALIKE) if similarity >= ALIKE or (kept_whole and given.source.strip()) else 0.0
    if given.cell_type == "code" and (shared := wanted & defined_names(cell.source)):
        return BY_POSITION + 0.7 * len(shared) / len(wanted)
    if similarity == 1:
        return 0.5
    return BY_POSITION if cell.cell_type == given.cell_type else BY_POSITION / 4


def _best_alignment(scores: list[list[float]]) -> list[tuple[int, int]]:
    """The order-keeping pairs with the highest total score. A tie goes to the earlier cell."""
    rows, columns = len(scores), len(scores[0])
    best = [[0.0] * (columns + 1) for _ in range(rows + 1)]
    for row in reversed(range(rows)):
        for column in reversed(range(columns)):
            paired = scores[row][column] + best[row + 1][column + 1]
            best[row][column] = max(paired, best[row + 1][column], best[row][column + 1])
    pairs, row, column = [], 0, 0
    while row < rows and column < columns:
        if scores[row][column] and best[row][column] == scores[row][column] + best[row + 1][column + 1]:
            pairs.append((row, column))
            row, column = row + 1, column + 1
        elif best[row][column] == best[row + 1][column]:
            row += 1
        else:
            column += 1
    return pairs
