"""One student's cells, laid into the instructor's notebook."""

import copy

import nbformat
from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.model import Note
from autograder.grading.repair import answers, given
from autograder.grading.repair.draft import Draft, Entry
from autograder.grading.repair.match import Matching, match

NAMED_CELLS = 6
STEPS = (
    answers.settle_copies,
    given.undo_edits,
    given.keep_one_of_each,
    given.restore_missing,
    answers.adopt_nearby_cells,
)


def rebuild(submitted: NotebookNode, template: Template) -> tuple[NotebookNode, list[Note]]:
    matching = match(submitted.cells, template)
    pairs = zip(submitted.cells, matching.slots, strict=True)
    draft = Draft(
        template, [Entry(cell.cell_type, cell.source, slot, cell.attachments) for cell, slot in pairs]
    )
    for step in STEPS:
        step(draft)
    # Built by hand, because nbformat's constructors validate every cell and that is slow.
    notebook = NotebookNode(nbformat=4, nbformat_minor=5, metadata=copy.deepcopy(template.master.metadata))
    notebook.cells = [_cell(entry, index, template) for index, entry in enumerate(draft.entries)]
    return notebook, _notes(draft, matching) + _encoding_notes(submitted.metadata.get("encoding", "utf"))


def _cell(entry: Entry, index: int, template: Template) -> NotebookNode:
    if entry.slot is None:
        cell = nbformat.from_dict({"cell_type": entry.cell_type, "metadata": {cells.OWN: True}})
    else:
        cell = copy.deepcopy(template.master.cells[entry.slot])
    if entry.slot is None or "id" not in cell:
        cell.id = f"repaired-{index}"
    if entry.slot is None or not cells.is_protected(cell):
        cell.source = entry.source
        if entry.attachments and cell.cell_type == "markdown":
            cell.attachments = entry.attachments
    if cell.cell_type == "code":
        cell.update(outputs=[], execution_count=None)
    return cell


def _notes(draft: Draft, matching: Matching) -> list[Note]:
    notes = [Note(f"{repair}: {_listed(labels)}.") for repair, labels in draft.repairs.items()]
    if matching.without_metadata:
        notes.insert(0, Note("Cells without nbgrader's metadata were matched by id, content and position."))
    if matching.guesses:
        labels = _listed([draft.label(slot) for slot in matching.guesses])
        notes.append(Note(f"Which cell answers these questions is a guess: {labels}.", attention=True))
    return notes


def _encoding_notes(encoding: str) -> list[Note]:
    text = f"The file was saved in a code page and read as {encoding}, so some letters may look wrong."
    return [] if encoding.lower().startswith("utf") else [Note(text)]


def _listed(labels: list[str]) -> str:
    more = len(labels) - NAMED_CELLS
    return ", ".join(labels[:NAMED_CELLS]) + (f" and {more} more" if more > 0 else "")
