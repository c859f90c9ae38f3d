"""Matching a student's cells to the handout that they were given, which may be older than today's."""

from collections.abc import Sequence
from dataclasses import replace

from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.notebook_file import UNEDITED
from autograder.grading.repair.draft import Draft, Entry
from autograder.grading.repair.match import Matching, match, without_spaces

REMOVED = "No longer in the assignment, and not graded"


def start_draft(
    submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode]
) -> tuple[Draft, Matching]:
    """The slots in both are those of today's handout."""
    own = _marks(submitted)
    given = max([template.released, *handouts], key=lambda each: _fit(own, _marks(each)))
    today = range(len(template.released.cells))
    now = list[int | None](today) if given is template.released else _slots_today(given, template)
    matching = match(submitted.cells, replace(template, released=given))
    draft = Draft(template, [])
    draft.added_slots = set(today).difference(now)
    added = {name: slot for slot in draft.added_slots if (name := cells.grade_id(draft.handout[slot]))}
    for cell, slot in zip(submitted.cells, matching.slots, strict=True):
        entry = Entry(cell.cell_type, cell.source, None, cell.attachments)
        if cells.grade_id(cell) in added:  # Pasted in from a later handout.
            entry.slot = added[cells.grade_id(cell)]
            draft.added_slots.discard(entry.slot)
        elif slot is None:
            entry.is_unknown = bool(cells.grade_id(cell))
        else:
            original = given.cells[slot]
            entry.slot, entry.handed_out = now[slot], original.source
            if cells.is_protected(original) and cell.metadata.get(UNEDITED):
                entry.handed_out = cell.source
            if entry.slot is None:
                entry.removed = original
                if cells.is_answer(original):
                    draft.repairs[REMOVED].append(cells.grade_id(original))
        draft.entries.append(entry)
    guesses = [slot for slot in (now[each] for each in matching.guesses) if slot is not None]
    return draft, Matching([entry.slot for entry in draft.entries], matching.without_metadata, guesses)


def drop_removed(draft: Draft) -> None:
    """Code that was given or written for a removed question still runs, as later answers may use it."""
    for entry in list(draft.entries):
        if entry.removed and cells.is_answer(entry.removed):
            for own in draft.own_cells_beside(entry, 1):
                own.removed = entry.removed

    def still_runs(entry: Entry, original: NotebookNode) -> bool:
        is_blank = cells.is_answer(original) and cells.is_untouched(entry.source, original.source)
        return entry.cell_type == "code" and not cells.is_test(original) and not is_blank

    draft.entries = [each for each in draft.entries if not each.removed or still_runs(each, each.removed)]


def _marks(notebook: NotebookNode) -> set[str]:
    return {mark for cell in notebook.cells for mark in (cells.grade_id(cell), without_spaces(cell))} - {""}


def _fit(own: set[str], handout: set[str]) -> tuple[int, int]:
    return len(own & handout), -len(handout - own)


def _slots_today(given: NotebookNode, template: Template) -> list[int | None]:
    """An answer goes to a cell with other ids only if the question above it is the same."""
    today, slots = template.released.cells, match(given.cells, template).slots
    for index, (cell, slot) in enumerate(zip(given.cells, slots, strict=True)):
        if slot is None or not (cells.is_answer(cell) or cells.is_answer(today[slot])):
            continue
        is_same = cells.grade_id(cell) == cells.grade_id(today[slot]) or cell.id == today[slot].get("id")
        has_same_question = without_spaces(given.cells[index - 1]) == without_spaces(today[slot - 1])
        if not (is_same or (has_same_question and cells.is_answer(cell) and cells.is_answer(today[slot]))):
            slots[index] = None
    return slots
