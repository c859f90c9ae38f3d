"""One student's cells, laid into the instructor's notebook."""

import copy
from collections.abc import Sequence

import nbformat
from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.model import Note
from autograder.grading.repair import answers, earlier, given
from autograder.grading.repair.draft import Draft, Entry
from autograder.grading.repair.match import Matching

NAMED_CELLS = 6
STEPS = (
    answers.settle_copies,
    given.undo_edits,
    given.keep_one_of_each,
    given.restore_missing,
    answers.adopt_nearby_cells,
    earlier.drop_removed,
)


def rebuild(
    submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode] = ()
) -> tuple[NotebookNode, list[Note]]:
    draft, matching = _repaired(submitted, template, handouts)
    # Built by hand, because nbformat's constructors validate every cell and that is slow.
    notebook = NotebookNode(nbformat=4, nbformat_minor=5, metadata=copy.deepcopy(template.master.metadata))
    notebook.cells = [_cell(entry, index, template) for index, entry in enumerate(draft.entries)]
    return notebook, _notes(draft, matching) + _encoding_notes(submitted.metadata.get("encoding", "utf"))


def answered_questions(
    submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode]
) -> frozenset[str]:
    draft, _ = _repaired(submitted, template, handouts)
    return frozenset(map(draft.label, draft.answered))


def _repaired(
    submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode]
) -> tuple[Draft, Matching]:
    draft, matching = earlier.start_draft(submitted, template, handouts)
    for step in STEPS:
        step(draft)
    return draft, matching


def _cell(entry: Entry, index: int, template: Template) -> NotebookNode:
    if entry.slot is None:
        metadata = {} if entry.removed else {cells.OWN: True}
        cell = nbformat.from_dict({"cell_type": entry.cell_type, "metadata": metadata})
    else:
        cell = nbformat.from_dict(template.master.cells[entry.slot])  # A deep copy, and a quick one.
    if entry.slot is None or "id" not in cell:
        cell.id = f"repaired-{index}"
    if entry.slot is None or not (cells.is_protected(cell) or _has_old_placeholder(entry, cell, template)):
        cell.source = entry.source
        if entry.attachments and cell.cell_type == "markdown":
            cell.attachments = entry.attachments
    if cell.cell_type == "code":
        cell.update(outputs=[], execution_count=None)
    return cell


def _has_old_placeholder(entry: Entry, cell: NotebookNode, template: Template) -> bool:
    """Later stages know a blank answer only by today's placeholder."""
    is_old = entry.handed_out not in (None, template.released.cells[entry.slot].source)
    return cells.is_answer(cell) and is_old and cells.is_untouched(entry.source, entry.handed_out or "")


def _notes(draft: Draft, matching: Matching) -> list[Note]:
    notes = [Note(f"{repair}: {_listed(labels)}.") for repair, labels in draft.repairs.items()]
    if matching.without_metadata:
        notes.insert(0, Note("Cells without nbgrader's metadata were matched by id, content and position."))
    if matching.guesses:
        labels = _listed([draft.label(slot) for slot in matching.guesses])
        notes.append(Note(f"Which cell answers these questions is a guess: {labels}.", attention=True))
    if unclear := [draft.label(slot) for slot in draft.unclear]:
        text = "Left blank, with cells below that seem to belong to another question"
        notes.append(Note(f"{text}: {_listed(unclear)}.", attention=True))
    if added := [draft.label(slot) for slot in draft.answer_slots() if slot in draft.added_slots]:
        notes.append(Note(f"Added to the assignment after this copy was handed out: {_listed(added)}.", True))
    return notes


def _encoding_notes(encoding: str) -> list[Note]:
    text = f"The file was saved in a code page and read as {encoding}, so some letters may look wrong."
    return [] if encoding.lower().startswith("utf") else [Note(text)]


def _listed(labels: list[str]) -> str:
    more = len(labels) - NAMED_CELLS
    return ", ".join(labels[:NAMED_CELLS]) + (f" and {more} more" if more > 0 else "")
