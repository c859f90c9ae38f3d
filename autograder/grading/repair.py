"""Stage 2: from files in any state to the released notebooks with one student's work in them."""

import ast
import copy
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from rapidfuzz import fuzz

from autograder.base.names import listing
from autograder.core import cells
from autograder.core.assignment import Handouts, Template
from autograder.core.code import added_statements, defined_names, is_prose, statements, without_fence
from autograder.core.model import Note, Presence, Repaired, Submission, SubmittedFile, not_handed_in
from autograder.core.notebook_file import (
    HEAD_BYTES,
    UNEDITED,
    UnreadableNotebook,
    looks_like_notebook,
    read_notebook,
)
from binclass.checks.dependencies import defined_by

# A notebook under repair: the student's cells in their order, each tied to the handout or their own.


@dataclass(eq=False)
class DraftCell:
    cell_type: str
    source: str
    slot: int | None = None  # Its index in the handout. None for a cell of the student's own.
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)
    handed_out: str | None = None  # Its text in the handout that the student was given.
    removed: NotebookNode | None = None  # The cell of that handout, if today's no longer has it.
    is_unknown: bool = False  # It has a grade id that no known handout has.
    saved_run: dict[str, Any] = field(default_factory=dict)  # What the file says of it, as metadata.

    @property
    def is_own(self) -> bool:
        return self.slot is None and self.removed is None and not self.is_unknown


class Draft:
    def __init__(self, template: Template, entries: list[DraftCell]) -> None:
        self.template = template
        self.handout: list[NotebookNode] = template.released.cells
        self.entries = entries
        self.repairs: dict[str, list[str]] = defaultdict(list)
        self.added_slots: set[int] = set()  # Cells that the student's handout did not have yet.
        self.answered: set[int] = set()
        self.misplaced: list[int] = []  # Answers that lie where another question's is missing.
        self.unclear: list[int] = []  # Blank answers beside cells that may belong to another question.

    def report(self, repair: str, slot: int) -> None:
        if self.label(slot) not in self.repairs[repair]:
            self.repairs[repair].append(self.label(slot))

    def label(self, slot: int) -> str:
        return cells.grade_id(self.handout[slot]) or f"cell {slot + 1}"

    def copies(self, slot: int) -> list[DraftCell]:
        return [entry for entry in self.entries if entry.slot == slot]

    def answer_slots(self) -> Iterator[int]:
        return (slot for slot, cell in enumerate(self.handout) if cells.is_answer(cell))

    def answer_before(self, slot: int) -> int | None:
        """The code answer that a test cell is about."""
        earlier = (each for each in self.answer_slots() if each < slot)
        return max((each for each in earlier if self.handout[each].cell_type == "code"), default=None)

    def is_untouched(self, entry: DraftCell) -> bool:
        return entry.slot is not None and cells.is_untouched(entry.source, self.original(entry, entry.slot))

    def original(self, entry: DraftCell, slot: int) -> str:
        """The cell's text when the student received it."""
        return self.handout[slot].source if entry.handed_out is None else entry.handed_out

    def own_cells_beside(self, entry: DraftCell, direction: int) -> list[DraftCell]:
        """The student's own cells directly after (+1) or before (-1) this one, in notebook order."""
        found, index = [], self.entries.index(entry) + direction
        while 0 <= index < len(self.entries) and self.entries[index].is_own:
            found.append(self.entries[index])
            index += direction
        return [each for each in found[::direction] if each.source.strip()]

    def put_after(self, anchor: DraftCell, *moved: DraftCell) -> None:
        self.entries = [entry for entry in self.entries if entry not in moved]
        index = self.entries.index(anchor) + 1
        self.entries[index:index] = moved


# Which cell of the handout each of a student's cells is: by id, then by content and position.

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


# Matching a student's cells to the handout that they were given, which may be older than today's.

SAVED_RUN = (cells.RAN, cells.SAVED_OUTPUTS)
REMOVED = "No longer in the assignment, and not graded"


def start_draft(
    submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode]
) -> tuple[Draft, Matching]:
    """The slots in both are those of today's handout."""
    own = _cell_signs(submitted)
    given = max([template.released, *handouts], key=lambda each: _fit(own, _cell_signs(each)))
    today = range(len(template.released.cells))
    now = list[int | None](today) if given is template.released else _slots_today(given, template)
    matching = match(submitted.cells, replace(template, released=given))
    draft = Draft(template, [])
    draft.added_slots = set(today).difference(now)
    added = {name: slot for slot in draft.added_slots if (name := cells.grade_id(draft.handout[slot]))}
    for cell, slot in zip(submitted.cells, matching.slots, strict=True):
        entry = DraftCell(cell.cell_type, cell.source, None, cell.attachments)
        entry.saved_run = {key: cell.metadata[key] for key in SAVED_RUN if key in cell.metadata}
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

    def still_runs(entry: DraftCell, original: NotebookNode) -> bool:
        is_blank = cells.is_answer(original) and cells.is_untouched(entry.source, original.source)
        return entry.cell_type == "code" and not cells.is_test(original) and not is_blank

    draft.entries = [each for each in draft.entries if not each.removed or still_runs(each, each.removed)]


def _cell_signs(notebook: NotebookNode) -> set[str]:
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


# Finding each answer where the student put it.


def move_pasted_answers(draft: Draft) -> None:
    """A cell that is copied keeps its grade id. Under another question, it is that question's answer."""
    for above, entry in list(pairwise(each for each in draft.entries if each.slot is not None)):
        own, asked = entry.slot, _answer_expected_below(draft, above)
        if own is None or asked in (None, own) or not _may_answer(draft, entry, own, asked):
            continue
        assert asked is not None
        if len(draft.copies(own)) > 1:
            entry.slot, entry.handed_out = asked, None
            draft.report("Answer taken from a pasted copy of another question's cell", asked)
        elif not draft.copies(asked) and cells.is_manual(draft.handout[asked]):
            draft.misplaced.append(own)


def _answer_expected_below(draft: Draft, above: DraftCell) -> int | None:
    """The answer that follows this cell in the handout, or else this one if it is an answer."""
    assert above.slot is not None
    answers, following = set(draft.answer_slots()), above.slot + 1
    if following in answers and (above.slot not in answers or not draft.copies(following)):
        return following
    return above.slot if above.slot in answers else None


def _may_answer(draft: Draft, entry: DraftCell, own: int, asked: int) -> bool:
    """Not if it is unchanged since it was copied, or if it is another try at its own tested question."""
    given = draft.handout[asked]
    if (
        not cells.is_answer(draft.handout[own])
        or entry.cell_type != given.cell_type
        or draft.is_untouched(entry)
    ):
        return False
    if any(each is not entry and each.source == entry.source for each in draft.copies(own)):
        return False
    if given.cell_type != "code" or cells.is_manual(draft.handout[own]):
        return True
    for_own, for_asked = (defined_names(draft.template.solution(draft.label(each))) for each in (own, asked))
    defined = defined_names(entry.source)
    return bool(defined & (for_asked - for_own)) or not defined & for_own


def skip_leftover_raises(draft: Draft) -> None:
    """The handout's `raise NotImplementedError()` would keep the code below it from running."""
    for slot in draft.answer_slots():
        for entry in draft.copies(slot):
            if entry.cell_type == "code" and "NotImplementedError" in entry.source:
                lines = entry.source.split("\n")
                for number in _leftover_raises(entry.source, draft.original(entry, slot)):
                    lines[number] = lines[number].replace("raise", "# Skipped by the grader: raise", 1)
                    draft.report("Leftover `raise NotImplementedError()` skipped", slot)
                entry.source = "\n".join(lines)


def _leftover_raises(source: str, original: str) -> list[int]:
    """The line of each that is not the last of its block, in a block that the student has written in."""
    given, lines = set(map(str.rstrip, original.splitlines())), list(map(str.rstrip, source.split("\n")))
    top = statements(source) or ()
    inner = (
        getattr(node, part, None) for each in top for node in ast.walk(each) for part in ("body", "orelse")
    )
    return [
        each.lineno - 1
        for block in (top, *(each for each in inner if isinstance(each, list)))
        if any(lines[each.lineno - 1] not in given for each in block)
        for each in block[:-1]
        if lines[each.lineno - 1] in given
        and lines[each.lineno - 1].strip().startswith("raise NotImplemented")
    ]


def settle_copies(draft: Draft) -> None:
    """Every version of a code answer runs, in order. The versions of a written answer are read together."""
    for slot in draft.answer_slots():
        copies, cell_type = draft.copies(slot), draft.handout[slot].cell_type
        if len(copies) > 1:
            draft.report("Duplicated answer counted as on Run All", slot)
        written = [entry for entry in copies if not draft.is_untouched(entry)] or copies[:1]
        draft.entries = [entry for entry in draft.entries if entry in written or entry not in copies]
        if cell_type == "markdown" and written:
            _merge(draft, written[0], written)
        # Beside a working version, one that was turned into text has been set aside on purpose.
        has_right_type = any(entry.cell_type == cell_type for entry in written)
        for entry in draft.copies(slot):
            if entry.cell_type != cell_type and cell_type == "code" and has_right_type:
                entry.slot = None
            elif entry.cell_type != cell_type:
                entry.cell_type, entry.source = cell_type, without_fence(entry.source)
                draft.report("Cell type changed back", slot)


def adopt_nearby_cells(draft: Draft) -> None:
    """Where a placeholder is untouched, the student's own cells next to it are the answer."""
    for slot in draft.answer_slots():
        *earlier, entry = draft.copies(slot)
        for version in earlier:
            version.slot = None
        adopt = _adopt_code if entry.cell_type == "code" else _adopt_text
        if not draft.is_untouched(entry):
            draft.answered.add(slot)
        elif slot in draft.added_slots:
            continue
        elif cells.is_manual(draft.handout[slot]) and _is_above_another_question(draft, entry):
            draft.unclear.append(slot)
        elif adopt(draft, entry, slot):
            draft.answered.add(slot)
            draft.report("Answer taken from a cell next to its placeholder", slot)


def _is_above_another_question(draft: Draft, entry: DraftCell) -> bool:
    """Whether the cells below it may be the text of a question that no kept handout has in full."""
    below = draft.entries[draft.entries.index(entry) + 1 :]
    end = next((each for each in below if not each.is_own), None)
    if end is None:
        return False
    is_removed_answer = end.removed is not None and cells.is_answer(end.removed)
    return end.is_unknown or (is_removed_answer and bool(draft.own_cells_beside(entry, 1)))


def _adopt_text(draft: Draft, entry: DraftCell, slot: int) -> bool:
    for direction in (1, -1):
        beside = draft.own_cells_beside(entry, direction)
        if prose := [each for each in beside if each.cell_type != "code" or is_prose(each.source)]:
            _merge(draft, entry, prose)
            return True
    return False


def _adopt_code(draft: Draft, entry: DraftCell, slot: int) -> bool:
    below = [each for each in draft.own_cells_beside(entry, 1) if each.cell_type == "code"]
    places = [draft.own_cells_beside(entry, -1)]
    places += [draft.own_cells_beside(test, 1) for test in _tests_of(draft, slot)]
    wanted = defined_names(draft.template.solution(draft.label(slot)))
    if not any(wanted & defined_names(each.source) for each in below):
        for place in places:
            code = [each for each in place if each.cell_type == "code"]
            if any(wanted & defined_names(each.source) for each in code):
                draft.put_after(entry, *code)
                below = code
                break
    if below and cells.is_manual(draft.handout[slot]):
        # The marker's score box belongs on the work, not on the placeholder.
        below[-1].slot, entry.slot = slot, None
    return bool(below)


def _tests_of(draft: Draft, answer: int) -> list[DraftCell]:
    return [
        entry
        for entry in draft.entries
        if entry.slot is not None
        and cells.is_test(draft.handout[entry.slot])
        and draft.answer_before(entry.slot) == answer
    ]


def _merge(draft: Draft, target: DraftCell, pieces: list[DraftCell]) -> None:
    target.source = "\n\n".join(dict.fromkeys(each.source for each in pieces))
    target.attachments = {name: image for each in pieces for name, image in each.attachments.items()}
    draft.entries = [entry for entry in draft.entries if entry is target or entry not in pieces]


# Putting back the cells that are the instructor's: tests, given code and question text.

MOVED = "Test moved below its answer"
REWORDED = 70  # A line this similar to one of the handout's is an older wording, not the student's text.


def undo_edits(draft: Draft) -> None:
    """Restore each protected cell. What the student added to it moves to a cell of their own."""
    for entry in list(draft.entries):
        if entry.slot is None or cells.is_answer(given := draft.handout[entry.slot]):
            continue
        if entry.cell_type != given.cell_type:
            entry.cell_type = given.cell_type
            draft.report("Cell type changed back", entry.slot)
        original = draft.original(entry, entry.slot)
        if not cells.is_protected(given) or entry.source.split() in (given.source.split(), original.split()):
            continue
        entry.saved_run = {}  # It tells of other code than will run.
        if given.cell_type == "code":
            added = _added_code(draft, entry.slot, entry.source, original)
        else:
            added = _added_text(entry.source, original)
        if added:
            index = draft.entries.index(entry) + (0 if cells.is_test(given) else 1)
            draft.entries.insert(index, DraftCell(given.cell_type, added))
        if added or given.cell_type == "code":
            draft.report("Edited cell restored from the handout", entry.slot)


def keep_one_of_each(draft: Draft) -> None:
    for slot, given in enumerate(draft.handout):
        copies = draft.copies(slot)
        if cells.is_answer(given) or not copies:
            continue
        if cells.is_test(given):
            kept = _test_to_keep(draft, slot, copies)
            draft.entries = [entry for entry in draft.entries if entry is kept or entry not in copies]
            if kept is None:
                draft.report(MOVED, slot)
        else:
            for extra in copies[1:]:
                extra.slot = None
        if len(copies) > 1 and cells.grade_id(given):
            draft.report("Duplicated cell counted once", slot)


def restore_missing(draft: Draft) -> None:
    """Tests and new cells go after the student's own cells, which may hold an answer. Others go before."""
    previous: DraftCell | None = None
    for slot, given in enumerate(draft.handout):
        if copies := draft.copies(slot):
            previous = copies[-1]
            continue
        index = draft.entries.index(previous) + 1 if previous else 0
        if cells.is_test(given) and (answer := draft.answer_before(slot)) is not None:
            index = max(index, draft.entries.index(draft.copies(answer)[-1]) + 1)
        if cells.is_test(given) or slot in draft.added_slots:
            while index < len(draft.entries) and draft.entries[index].slot is None:
                index += 1
        previous = DraftCell(given.cell_type, given.source, slot)
        draft.entries.insert(index, previous)
        if slot in draft.added_slots or draft.label(slot) in draft.repairs.get(MOVED, ()):
            continue
        if (given.cell_type == "code" or cells.is_answer(given)) and cells.grade_id(given):
            draft.report("Missing cell restored from the handout", slot)


def _test_to_keep(draft: Draft, slot: int, copies: list[DraftCell]) -> DraftCell | None:
    """The last copy between the answer's last version and the next answer, or else the first after that."""
    answer = draft.answer_before(slot)
    versions = draft.copies(answer) if answer is not None else []
    later_answers = {each for each in draft.answer_slots() if each > slot}
    kept = None
    for entry in draft.entries[draft.entries.index(versions[-1]) if versions else 0 :]:
        if entry in copies:
            kept = entry
        elif kept and entry.slot in later_answers:
            break
    return kept


def _added_code(draft: Draft, slot: int, source: str, original: str) -> str:
    given = draft.handout[slot]
    protected = defined_names(given.source) | defined_names(original)
    added = [pair for pair in added_statements(source, original) if not defined_by(pair[0]) & protected]
    if cells.is_test(given):
        # Only an import or the answer itself may stay: anything else there is a change to the test.
        wanted = _names_still_wanted(draft, draft.answer_before(slot))
        added = [
            (statement, code)
            for statement, code in added
            if isinstance(statement, ast.Import | ast.ImportFrom) or defined_by(statement) & wanted
        ]
    return "\n".join(dict.fromkeys(code for _, code in added))


def _names_still_wanted(draft: Draft, answer: int | None) -> set[str]:
    if answer is None or not all(map(draft.is_untouched, draft.copies(answer))):
        return set()
    return defined_names(draft.template.solution(draft.label(answer)))


def _added_text(source: str, original: str) -> str:
    known = original.splitlines()
    lines = (line for line in source.splitlines() if all(fuzz.ratio(line, each) < REWORDED for each in known))
    return "\n".join(lines).strip()


# One student's cells, laid into the instructor's notebook.

NAMED_CELLS = 6
STEPS = (
    move_pasted_answers,
    settle_copies,
    skip_leftover_raises,
    undo_edits,
    keep_one_of_each,
    restore_missing,
    adopt_nearby_cells,
    drop_removed,
)


def rebuild(
    submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode] = ()
) -> tuple[NotebookNode, list[Note]]:
    draft, matching = _repaired(submitted, template, handouts)
    # Built by hand, because nbformat's constructors validate every cell and that is slow.
    notebook = NotebookNode(nbformat=4, nbformat_minor=5, metadata=copy.deepcopy(template.master.metadata))
    notebook.cells = [_cell(entry, index, template) for index, entry in enumerate(draft.entries)]
    _share_input_lines(notebook)
    return notebook, _notes(draft, matching) + _encoding_notes(submitted.metadata.get("encoding", "utf"))


def answered_questions(
    submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode]
) -> frozenset[str]:
    draft, _ = _repaired(submitted, template, handouts)
    return frozenset(map(draft.label, draft.answered))


def _repaired(
    submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode]
) -> tuple[Draft, Matching]:
    draft, matching = start_draft(submitted, template, handouts)
    for step in STEPS:
        step(draft)
    return draft, matching


def _cell(entry: DraftCell, index: int, template: Template) -> NotebookNode:
    if entry.slot is None:
        metadata = {} if entry.removed else {cells.OWN: True}
        cell = nbformat.from_dict({"cell_type": entry.cell_type, "metadata": metadata})
    else:
        cell = nbformat.from_dict(template.master.cells[entry.slot])  # A deep copy, and a quick one.
    if entry.slot is None or "id" not in cell:
        cell.id = f"repaired-{index}"
    if entry.slot is not None and _has_old_placeholder(entry, cell, template):
        cell.source = template.released.cells[entry.slot].source
    elif entry.slot is None or not cells.is_protected(cell):
        cell.source = entry.source
        if entry.attachments and cell.cell_type == "markdown":
            cell.attachments = entry.attachments
    if cell.cell_type == "code":
        cell.update(outputs=[], execution_count=None)
        cell.metadata.update(entry.saved_run)
    return cell


def _share_input_lines(notebook: NotebookNode) -> None:
    """The student's own cells beside an answer get the lines that its author gave to `input()`."""
    for order in (notebook.cells, reversed(notebook.cells)):
        lines: list[str] = []
        for cell in order:
            if not cells.is_own(cell):
                lines = cells.input_lines(cell) if cells.is_answer(cell) else []
            elif lines:
                cell.metadata.setdefault(cells.INPUT, lines)


def _has_old_placeholder(entry: DraftCell, cell: NotebookNode, template: Template) -> bool:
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
    if misplaced := [draft.label(slot) for slot in draft.misplaced]:
        text = "Found under another question, whose own answer is missing"
        notes.append(Note(f"{text}: {_listed(misplaced)}.", attention=True))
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


# Which of several versions of one notebook is graded.
# A file's time is weak evidence: Jupyter saves a backup again when the student only opens it.

SAME_MOMENT_SECONDS = 2  # A zip's clock is no finer.
BACKUP_NAME = re.compile(r"copy|backup|副本|(?<![a-z])(?:old|bak|draft)(?![a-z])")


@dataclass(frozen=True)
class Version:
    file: SubmittedFile
    notebook: NotebookNode
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class _Candidate:
    version: Version
    lines: frozenset[str]  # Those that no handout has.
    answered: frozenset[str]

    @property
    def name(self) -> str:
        return self.version.file.name

    @property
    def saved_at(self) -> float:
        return self.version.file.time.timestamp() if self.version.file.time else 0.0

    @property
    def copy_number(self) -> int:
        """Browsers, Canvas and Jupyter number a later copy: `a (1)`, `a-1`, `a-Copy1`, `a_v2`."""
        number = re.search(r"(?:\(|-|copy|v)(\d{1,3})\)?\.ipynb$", self.name.lower())
        return int(number[1]) if number else 0

    def contains(self, other: "_Candidate") -> bool:
        return other.lines <= self.lines and other.answered <= self.answered


def choose_version(versions: list[Version], template: Template, handouts: Sequence[NotebookNode]) -> Version:
    if len(versions) == 1:
        return versions[0]
    given = frozenset().union(*map(_lines, (template.released, *handouts)))
    works = [
        _Candidate(each, _lines(each.notebook) - given, answered_questions(each.notebook, template, handouts))
        for each in versions
    ]
    # An untouched handout that came along is no version of the work.
    chosen, doubt = _choose([work for work in works if work.lines] or works, template.name)
    names = ", ".join(work.name for work in works)
    text = f"{len(works)} versions of {template.name} were handed in ({names}). "
    text += (
        f"{chosen.name} was graded. {doubt}"
        if doubt
        else f"The latest with work in it, {chosen.name}, was graded."
    )
    others = (note for note in chosen.version.notes if note.attention)
    return replace(chosen.version, notes=(Note(text, bool(doubt)), *others))


def _choose(works: Sequence[_Candidate], notebook: str) -> tuple[_Candidate, str]:
    """Also returns why the choice is in doubt, if it is."""
    last = max(work.saved_at for work in works)
    recent = [work for work in works if last - work.saved_at <= SAME_MOMENT_SECONDS]
    latest = max(recent, key=lambda work: (work.copy_number, len(work.lines), work.saved_at))
    fullest = max((work for work in works if work.contains(latest)), key=lambda work: len(work.answered))
    if more := sorted(fullest.answered - latest.answered):
        return fullest, f"{latest.name} seems to be later, but it leaves blank: {listing(more)}."
    differing = [work for work in works if not latest.contains(work)]
    for other in differing:
        if more := sorted(other.answered - latest.answered):
            return latest, f"It is the latest, but only {other.name} answers: {listing(more)}."
    for other in differing:
        if not _is_named_as_later(latest, other, notebook, is_saved_later=other not in recent):
            return latest, f"{other.name} has other answers, and it is not clear which the student meant."
    return latest, ""


def _is_named_as_later(work: _Candidate, other: _Candidate, notebook: str, *, is_saved_later: bool) -> bool:
    mine, theirs = (each.name.lower().replace(notebook.lower(), "") for each in (work, other))
    if BACKUP_NAME.search(mine) and not BACKUP_NAME.search(theirs):
        return False
    if work.copy_number > other.copy_number:
        return True
    is_main = posixpath.basename(mine) == ".ipynb" or "final" in mine or BACKUP_NAME.search(theirs)
    return is_saved_later and bool(is_main) and "final" not in theirs


def _lines(notebook: NotebookNode) -> frozenset[str]:
    return frozenset(line.strip() for cell in notebook.cells for line in cell.source.splitlines()) - {""}


# Which of a student's files is which notebook of the assignment.

RECOGNISED = 0.3  # The share of the cells that only this notebook has, which marks a file as that notebook.
ALSO_CONTAINED = 0.6  # The share at which one file is taken to hold a second notebook as well.


@dataclass(frozen=True)
class Recognition:
    chosen: Mapping[str, Version]
    notes: tuple[Note, ...]  # About files that were not graded.
    has_unreadable: bool


def recognise(
    files: Sequence[SubmittedFile], templates: Sequence[Template], handouts: Handouts | None = None
) -> Recognition:
    found: dict[str, list[Version]] = {template.name: [] for template in templates}
    unreadable, foreign = [], []
    for file in files:
        name = file.name.lower()
        with file.path.open("rb") as content:
            is_notebook = name.endswith(".ipynb") or looks_like_notebook(content.read(HEAD_BYTES))
        if not (is_notebook or re.search(r"\.ipynb|\.json$", name)):
            continue
        try:
            version = Version(file, read_notebook(file.path))
        except UnreadableNotebook as cause:
            if is_notebook:
                unreadable.append(Note(f"{file.name} {cause}.", attention=True))
            continue
        matches = _identify(version, templates)
        for template_name, identified in matches.items():
            found[template_name].append(identified)
        if not matches:
            foreign.append(Note(f"{file.name} is not a notebook of this assignment, and was not graded."))
    chosen = {
        each.name: choose_version(found[each.name], each, (handouts or {}).get(each.name, ()))
        for each in templates
        if found[each.name]
    }
    return Recognition(chosen, (*unreadable, *foreign), bool(unreadable))


def _identify(version: Version, templates: Sequence[Template]) -> dict[str, Version]:
    file_name = posixpath.basename(version.file.name)
    shares = _shares(_marks(version.notebook), [_marks(template.released) for template in templates])
    found = {
        template.name: version
        if file_name == f"{template.name}.ipynb"
        else replace(version, notes=(Note(f"{file_name} was recognised as {template.name}."),))
        for template, share in zip(templates, shares, strict=True)
        if share >= ALSO_CONTAINED or share == max(shares) >= RECOGNISED
    }
    if found:
        return found
    shares = _shares([_variables(version.notebook)], [[_variables(each.source)] for each in templates])
    named = [each for each in templates if each.name.lower() in file_name.lower()]
    alike = [
        each for each, share in zip(templates, shares, strict=True) if share == max(shares) >= RECOGNISED
    ]
    for template in (named or alike)[:1]:
        text = (
            f"{file_name} has few of the handout's cells. It was graded as {template.name}, which is a guess."
        )
        return {template.name: replace(version, notes=(Note(text, attention=True),))}
    return {}


def _marks(notebook: NotebookNode) -> list[set[str]]:
    texts = {"".join(cell.source.split()) for cell in notebook.cells}
    return [{cells.grade_id(cell) for cell in notebook.cells} - {""}, texts]


def _variables(notebook: NotebookNode) -> set[str]:
    return {
        name for cell in notebook.cells if cell.cell_type == "code" for name in defined_names(cell.source)
    }


def _shares(found: list[set[str]], expected: list[list[set[str]]]) -> list[float]:
    """For each template, the largest share of the marks that it alone has, over the kinds of mark."""
    shares = []
    for kinds in expected:
        best = 0.0
        for kind, marks in enumerate(kinds):
            unique = marks.difference(*(other[kind] for other in expected if other is not kinds))
            best = max(best, len(unique & found[kind]) / max(len(unique), 1))
        shares.append(best)
    return shares


def repair(
    submission: Submission, templates: Sequence[Template], handouts: Handouts | None = None
) -> tuple[Repaired, ...]:
    """One notebook for each template. Raises `UnreadableNotebook` if there is none to grade."""
    handouts = handouts or {}
    latest = recognise(submission.files, templates, handouts)
    attempts = [(submission.files, latest)]
    if len(latest.chosen) < len(templates):
        attempts += [(files, recognise(files, templates, handouts)) for files in submission.earlier]
    if not any(recognition.chosen for _, recognition in attempts):
        raise UnreadableNotebook(" ".join(note.text for note in latest.notes) or _no_notebook(submission))
    return tuple(_repair_one(each, attempts, handouts.get(each.name, ())) for each in templates)


def _repair_one(
    template: Template,
    attempts: Sequence[tuple[Sequence[SubmittedFile], Recognition]],
    handouts: Sequence[NotebookNode],
) -> Repaired:
    latest = attempts[0][1]
    notes = list(latest.notes)
    for files, recognition in attempts:
        if version := recognition.chosen.get(template.name):
            if recognition is not latest:
                text = f"The latest submission has no readable {template.name}, so an earlier one was graded."
                notes.append(Note(text, attention=True))
            notebook, repairs = rebuild(version.notebook, template, handouts)
            beside = _files_beside(version.file, files)
            return Repaired(template.name, notebook, (*notes, *version.notes, *repairs), files=beside)
    if latest.has_unreadable:
        text = f"No readable {template.name} was found, so it has no score yet."
        presence, note = Presence.UNREADABLE, Note(text, attention=True)
    else:
        presence, note = Presence.MISSING, not_handed_in(template.name)
    return Repaired(template.name, copy.deepcopy(template.master), (*notes, note), presence)


def _files_beside(notebook: SubmittedFile, files: Sequence[SubmittedFile]) -> dict[str, Path]:
    folder = posixpath.join(posixpath.dirname(notebook.name), "")
    return {file.name.removeprefix(folder): file.path for file in files if not file.name.endswith(".ipynb")}


def _no_notebook(submission: Submission) -> str:
    names = ", ".join(file.name for file in submission.files[:5])
    return f"No notebook was handed in, only {names}." if names else "The submission is empty."
