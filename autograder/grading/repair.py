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
from autograder.core import cells, notebook_file
from autograder.core.assignment import Handouts, Template
from autograder.core.code import defined_names, is_prose, nodes_in, statement_texts, statements, without_fence
from autograder.core.model import Note, Presence, Repaired, Submission, SubmittedFile, not_handed_in
from autograder.core.notebook_file import UnreadableNotebook
from binclass.checks.replay import defined_by

# A notebook under repair: the student's cells in their order, each tied to the handout or their own.


@dataclass(eq=False)
class DraftCell:
    cell_type: str
    source: str
    slot: int | None = None  # Its index in the handout. None for a cell of the student's own.
    handed_out: str = ""  # The text of that cell when the student received it.
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)
    removed: NotebookNode | None = None  # The cell of the student's handout, if today's no longer has it.
    is_unknown: bool = False  # It has a grade id that no known handout has.
    saved_run: dict[str, Any] = field(default_factory=dict)  # What the file says of it, as metadata.

    @property
    def is_own(self) -> bool:
        return self.slot is None and self.removed is None and not self.is_unknown

    @property
    def is_untouched(self) -> bool:
        return self.slot is not None and cells.is_untouched(self.source, self.handed_out)


class Draft:
    def __init__(self, template: Template) -> None:
        self.template = template
        self.handout: list[NotebookNode] = template.released.cells
        self.answer_slots = [slot for slot, cell in enumerate(self.handout) if cells.is_answer(cell)]
        self.entries: list[DraftCell] = []
        self.added_slots: set[int] = set()  # Cells that the student's handout did not have yet.
        self.answered: set[int] = set()
        self.has_lost_metadata = False
        # By what happened, the cells' labels. A doubt holds the grade.
        self.repairs: dict[str, list[str]] = defaultdict(list)
        self.doubts: dict[str, list[str]] = defaultdict(list)

    def report(self, repair: str, slot: int) -> None:
        self.repairs[repair].append(self.label(slot))

    def doubt(self, reason: str, slot: int) -> None:
        self.doubts[reason].append(self.label(slot))

    def label(self, slot: int) -> str:
        return cells.grade_id(self.handout[slot]) or f"cell {slot + 1}"

    def copies(self, slot: int) -> list[DraftCell]:
        return [entry for entry in self.entries if entry.slot == slot]

    def tie(self, entry: DraftCell, slot: int) -> None:
        entry.slot, entry.handed_out = slot, self.handout[slot].source

    def drop(self, some: Sequence[DraftCell], keeping: Sequence[DraftCell | None] = ()) -> None:
        self.entries = [entry for entry in self.entries if entry in keeping or entry not in some]

    def answer_before(self, slot: int) -> int | None:
        """The code answer that a test cell is about."""
        code = (each for each in self.answer_slots if self.handout[each].cell_type == "code")
        return max((each for each in code if each < slot), default=None)

    def wanted_names(self, slot: int) -> set[str]:
        return defined_names(self.template.solution(self.label(slot)))

    def own_cells_beside(self, entry: DraftCell, direction: int) -> list[DraftCell]:
        """The student's own cells directly after (+1) or before (-1) this one, in notebook order."""
        found, index = [], self.entries.index(entry) + direction
        while 0 <= index < len(self.entries) and self.entries[index].is_own:
            found.append(self.entries[index])
            index += direction
        return [each for each in found[::direction] if each.source.strip()]


# Which cell of the handout each of a student's cells is: by id, then by content and position.

ALIKE = 0.75  # How similar an edited cell must be to the handout's.
BY_POSITION = 0.2  # The score of an answer that is known only by its place and type.
COMPARED_CHARACTERS = 2000


def _match(work: Sequence[NotebookNode], template: Template) -> tuple[list[int | None], list[int]]:
    """Each cell's slot, and the slots that were filled by position alone, with no known cell beside them."""
    handout = template.released.cells
    by_grade_id = _unique([cells.grade_id(cell) for cell in handout])
    by_id = _unique([cell.get("id", "") for cell in handout])
    by_text = _unique(["" if cells.is_answer(cell) else _without_spaces(cell) for cell in handout])
    slots = [
        by_grade_id.get(cells.grade_id(cell), by_id.get(cell.id, by_text.get(_without_spaces(cell))))
        for cell in work
    ]
    by_position = _fill_gaps(work, slots, template)
    return slots, [slot for slot in by_position if not {slot - 1, slot + 1} & set(slots)]


def _unique(keys: list[str]) -> dict[str, int]:
    return {key: index for index, key in enumerate(keys) if key and keys.count(key) == 1}


def _without_spaces(cell: NotebookNode) -> str:
    return "".join(cell.source.split())


def _fill_gaps(work: Sequence[NotebookNode], slots: list[int | None], template: Template) -> list[int]:
    """Align the unknown cells with the handout's absent ones, keeping both in order."""
    handout, known = template.released.cells, set(slots)
    if known >= set(range(len(handout))) or None not in slots:
        return []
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


def start_draft(submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode]) -> Draft:
    draft, own = Draft(template), set().union(*_signs(submitted)) - {""}

    def fit(handout: NotebookNode) -> tuple[int, int]:
        signs = set().union(*_signs(handout)) - {""}
        return len(own & signs), -len(signs - own)

    given, today = max([template.released, *handouts], key=fit), range(len(draft.handout))
    now = list[int | None](today) if given is template.released else _slots_today(given, template)
    slots, guesses = _match(submitted.cells, replace(template, released=given))
    draft.added_slots = set(today).difference(now)
    added = {name: slot for slot in draft.added_slots if (name := cells.grade_id(draft.handout[slot]))}
    for cell, slot in zip(submitted.cells, slots, strict=True):
        name = cells.grade_id(cell)
        entry = DraftCell(cell.cell_type, cell.source, attachments=cell.attachments)
        entry.saved_run = {key: cell.metadata[key] for key in SAVED_RUN if key in cell.metadata}
        if name in added:  # Pasted in from a later handout.
            draft.tie(entry, added[name])
            draft.added_slots.discard(added[name])
        elif slot is None:
            entry.is_unknown = bool(name)
        else:
            original = given.cells[slot]
            is_unedited = cells.is_protected(original) and cell.metadata.get(notebook_file.UNEDITED)
            entry.slot, entry.handed_out = now[slot], (cell if is_unedited else original).source
            draft.has_lost_metadata |= bool(cells.grade_id(original)) and not name
            if entry.slot is None:
                entry.removed = original
                if cells.is_answer(original):
                    draft.repairs[REMOVED].append(cells.grade_id(original))
        draft.entries.append(entry)
    for slot in (now[each] for each in guesses):
        if slot is not None:
            draft.doubt("Which cell answers these questions is a guess", slot)
    return draft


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


def _signs(notebook: NotebookNode) -> list[set[str]]:
    """Two kinds of sign by which a notebook is known: its grade ids, and its cells' texts."""
    return [set(map(cells.grade_id, notebook.cells)) - {""}, set(map(_without_spaces, notebook.cells))]


def _slots_today(given: NotebookNode, template: Template) -> list[int | None]:
    """An answer goes to a cell with other ids only if the question above it is the same."""
    today, slots = template.released.cells, _match(given.cells, template)[0]
    for index, (cell, slot) in enumerate(zip(given.cells, slots, strict=True)):
        if slot is None or not (cells.is_answer(cell) or cells.is_answer(today[slot])):
            continue
        is_same = cells.grade_id(cell) == cells.grade_id(today[slot]) or cell.id == today[slot].get("id")
        has_same_question = _without_spaces(given.cells[index - 1]) == _without_spaces(today[slot - 1])
        if not (is_same or (has_same_question and cells.is_answer(cell) and cells.is_answer(today[slot]))):
            slots[index] = None
    return slots


# Finding each answer where the student put it.


def move_pasted_answers(draft: Draft) -> None:
    """A cell that is copied keeps its grade id. Under another question, it is that question's answer."""
    for above, entry in list(pairwise(each for each in draft.entries if each.slot is not None)):
        own, asked = entry.slot, _answer_expected_below(draft, above.slot)
        if own is None or asked is None or asked == own or not _may_answer(draft, entry, own, asked):
            continue
        if len(draft.copies(own)) > 1:
            draft.tie(entry, asked)
            draft.report("Answer taken from a pasted copy of another question's cell", asked)
        elif not draft.copies(asked) and cells.is_manual(draft.handout[asked]):
            draft.doubt("Found under another question, whose own answer is missing", own)


def _answer_expected_below(draft: Draft, above: int | None) -> int | None:
    """The answer that follows this cell in the handout, or else this one if it is an answer."""
    assert above is not None
    answers, following = draft.answer_slots, above + 1
    if following in answers and (above not in answers or not draft.copies(following)):
        return following
    return above if above in answers else None


def _may_answer(draft: Draft, entry: DraftCell, own: int, asked: int) -> bool:
    """Not if it is unchanged since it was copied, or if it is another try at its own tested question."""
    given = draft.handout[asked]
    if own not in draft.answer_slots or entry.cell_type != given.cell_type or entry.is_untouched:
        return False
    if any(each is not entry and each.source == entry.source for each in draft.copies(own)):
        return False
    if given.cell_type != "code" or cells.is_manual(draft.handout[own]):
        return True
    defined, for_own = defined_names(entry.source), draft.wanted_names(own)
    return bool(defined & (draft.wanted_names(asked) - for_own)) or not defined & for_own


def skip_leftover_raises(draft: Draft) -> None:
    """The handout's `raise NotImplementedError()` would keep the code below it from running."""
    for slot in draft.answer_slots:
        for entry in draft.copies(slot):
            if entry.cell_type == "code" and "NotImplementedError" in entry.source:
                lines = entry.source.split("\n")
                for number in _leftover_raises(entry.source, entry.handed_out):
                    lines[number] = lines[number].replace("raise", "# Skipped by the grader: raise", 1)
                    draft.report("Leftover `raise NotImplementedError()` skipped", slot)
                entry.source = "\n".join(lines)


def _leftover_raises(source: str, original: str) -> list[int]:
    """The line of each that is not the last of its block, in a block that the student has written in."""
    given, lines = set(map(str.rstrip, original.splitlines())), list(map(str.rstrip, source.split("\n")))
    inner = (getattr(node, part, None) for node in nodes_in(source) for part in ("body", "orelse"))
    return [
        each.lineno - 1
        for block in (statements(source) or (), *(each for each in inner if isinstance(each, list)))
        if any(lines[each.lineno - 1] not in given for each in block)
        for each in block[:-1]
        if lines[each.lineno - 1] in given
        and lines[each.lineno - 1].strip().startswith("raise NotImplemented")
    ]


def settle_copies(draft: Draft) -> None:
    """Every version of a code answer runs, in order. The versions of a written answer are read together."""
    for slot in draft.answer_slots:
        copies, cell_type = draft.copies(slot), draft.handout[slot].cell_type
        if len(copies) > 1:
            draft.report("Duplicated answer counted as on Run All", slot)
        written = [entry for entry in copies if not entry.is_untouched] or copies[:1]
        draft.drop(copies, keeping=written)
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
    for slot in draft.answer_slots:
        *earlier, entry = draft.copies(slot)
        for version in earlier:
            version.slot = None
        adopt = _adopt_code if entry.cell_type == "code" else _adopt_text
        if not entry.is_untouched:
            draft.answered.add(slot)
        elif slot in draft.added_slots:
            continue
        elif cells.is_manual(draft.handout[slot]) and _is_above_another_question(draft, entry):
            draft.doubt("Left blank, with cells below that seem to belong to another question", slot)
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
    """Code that defines a wanted name counts below the placeholder, above it, or below one of its tests."""
    all_tests = (at for at, cell in enumerate(draft.handout) if cells.is_test(cell))
    tests = [test for test in all_tests if draft.answer_before(test) == slot]
    places = [draft.own_cells_beside(entry, 1), draft.own_cells_beside(entry, -1)]
    places += [draft.own_cells_beside(each, 1) for each in draft.entries if each.slot in tests]
    places = [[each for each in place if each.cell_type == "code"] for place in places]
    wanted = draft.wanted_names(slot)
    fitting = (place for place in places if any(wanted & defined_names(each.source) for each in place))
    code = next(fitting, places[0])
    if code is not places[0]:
        draft.drop(code)
        index = draft.entries.index(entry) + 1
        draft.entries[index:index] = code
    if code and cells.is_manual(draft.handout[slot]):
        # The marker's score box belongs on the work, not on the placeholder.
        code[-1].slot, entry.slot = slot, None
    return bool(code)


def _merge(draft: Draft, target: DraftCell, pieces: list[DraftCell]) -> None:
    target.source = "\n\n".join(dict.fromkeys(each.source for each in pieces))
    target.attachments = {name: image for each in pieces for name, image in each.attachments.items()}
    draft.drop(pieces, keeping=[target])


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
        original = entry.handed_out
        if not cells.is_protected(given) or entry.source.split() in (given.source.split(), original.split()):
            continue
        entry.saved_run = {}  # It tells of other code than will run.
        added = _added_code(draft, entry, entry.slot) if given.cell_type == "code" else _added_text(entry)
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
            draft.drop(copies, keeping=[kept])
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
        previous = DraftCell(given.cell_type, given.source, slot, given.source)
        draft.entries.insert(index, previous)
        if slot in draft.added_slots or draft.label(slot) in draft.repairs.get(MOVED, ()):
            continue
        if (given.cell_type == "code" or cells.is_answer(given)) and cells.grade_id(given):
            draft.report("Missing cell restored from the handout", slot)


def _test_to_keep(draft: Draft, slot: int, copies: list[DraftCell]) -> DraftCell | None:
    """The last copy between the answer's last version and the next answer, or else the first after that."""
    answer = draft.answer_before(slot)
    versions = draft.copies(answer) if answer is not None else []
    later_answers, kept = {each for each in draft.answer_slots if each > slot}, None
    for entry in draft.entries[draft.entries.index(versions[-1]) if versions else 0 :]:
        if entry in copies:
            kept = entry
        elif kept and entry.slot in later_answers:
            break
    return kept


def _added_code(draft: Draft, entry: DraftCell, slot: int) -> str:
    given, answer = draft.handout[slot], draft.answer_before(slot)
    known = [code.split() for _, code in statement_texts(entry.handed_out)]
    protected = defined_names(given.source) | defined_names(entry.handed_out)
    wanted, added = set[str](), []
    if answer is not None and all(each.is_untouched for each in draft.copies(answer)):
        wanted = draft.wanted_names(answer)
    for statement, code in statement_texts(entry.source):
        # In a test, only an import or the answer itself may stay: anything else is a change to the test.
        may_be_in_test = isinstance(statement, ast.Import | ast.ImportFrom) or defined_by(statement) & wanted
        is_new = code.split() not in known and not defined_by(statement) & protected
        if is_new and (may_be_in_test or not cells.is_test(given)):
            added.append(code)
    return "\n".join(dict.fromkeys(added))


def _added_text(entry: DraftCell) -> str:
    lines, known = entry.source.splitlines(), entry.handed_out.splitlines()
    added = (line for line in lines if all(fuzz.ratio(line, each) < REWORDED for each in known))
    return "\n".join(added).strip()


# One student's cells, laid into the instructor's notebook.

NAMED_CELLS = 6
GUESSED_CODE_PAGE = (
    "The file was not saved as UTF-8. Its code page was guessed to be {}, so a written answer may be "
    "garbled. An instructor can ask for the file as UTF-8, or dismiss this if the text is right."
)


def rebuild(
    submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode] = ()
) -> tuple[NotebookNode, list[Note]]:
    draft = _repaired(submitted, template, handouts)
    # Built by hand, because nbformat's constructors validate every cell and that is slow.
    notebook = NotebookNode(nbformat=4, nbformat_minor=5, metadata=copy.deepcopy(template.master.metadata))
    notebook.cells = [_cell(entry, index, template) for index, entry in enumerate(draft.entries)]
    _share_input_lines(notebook)
    return notebook, list(_notes(draft, submitted.metadata.get("code_page", "")))


def _repaired(submitted: NotebookNode, template: Template, handouts: Sequence[NotebookNode]) -> Draft:
    draft = start_draft(submitted, template, handouts)
    move_pasted_answers(draft)
    settle_copies(draft)
    skip_leftover_raises(draft)
    undo_edits(draft)
    keep_one_of_each(draft)
    restore_missing(draft)
    adopt_nearby_cells(draft)
    drop_removed(draft)
    return draft


def _cell(entry: DraftCell, index: int, template: Template) -> NotebookNode:
    if entry.slot is None:
        metadata = {} if entry.removed else {cells.OWN: True}
        cell = nbformat.from_dict({"cell_type": entry.cell_type, "metadata": metadata})
    else:
        cell = nbformat.from_dict(template.master.cells[entry.slot])  # A deep copy, and a quick one.
    if entry.slot is None or "id" not in cell:
        cell.id = f"repaired-{index}"
    today = "" if entry.slot is None else template.released.cells[entry.slot].source
    if cells.is_answer(cell) and entry.is_untouched and entry.handed_out not in ("", today):
        cell.source = today  # Later stages know a blank answer only by today's placeholder.
    elif not cells.is_protected(cell):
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


def _notes(draft: Draft, code_page: str) -> Iterator[Note]:
    if draft.has_lost_metadata:
        yield Note("Cells without nbgrader's metadata were matched by id, content and position.")
    for slot in sorted(draft.added_slots.intersection(draft.answer_slots)):
        draft.doubt("Added to the assignment after this copy was handed out", slot)
    for event, labels in (draft.repairs | draft.doubts).items():
        labels = list(dict.fromkeys(labels))
        more = f" and {len(labels) - NAMED_CELLS} more" if len(labels) > NAMED_CELLS else ""
        yield Note(f"{event}: {', '.join(labels[:NAMED_CELLS])}{more}.", attention=event in draft.doubts)
    if code_page:
        yield Note(GUESSED_CODE_PAGE.format(code_page), attention=True)


# Which of several versions of one notebook is graded.
# A file's time is weak evidence: Jupyter saves a backup again when the student only opens it.

SAME_MOMENT_SECONDS = 2  # A zip's clock is no finer.
BACKUP_NAME = re.compile(r"copy|backup|副本|(?<![a-z])(?:old|bak|draft)(?![a-z])")


@dataclass(frozen=True)
class Version:
    file: SubmittedFile
    notebook: NotebookNode
    notes: list[Note]
    # These two are worked out only where there is a choice.
    lines: frozenset[str] = frozenset()  # Those that no handout has.
    answered: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def saved_at(self) -> float:
        return self.file.time.timestamp() if self.file.time else 0.0

    @property
    def copy_number(self) -> int:
        """Browsers, Canvas and Jupyter number a later copy: `a (1)`, `a-1`, `a-Copy1`, `a_v2`."""
        number = re.search(r"(?:\(|-|copy|v)(\d{1,3})\)?\.ipynb$", self.name.lower())
        return int(number[1]) if number else 0

    def contains(self, other: "Version") -> bool:
        return other.lines <= self.lines and other.answered <= self.answered


def choose_version(versions: list[Version], template: Template, handouts: Sequence[NotebookNode]) -> Version:
    if len(versions) == 1:
        return versions[0]
    given, works = frozenset().union(*map(_lines, (template.released, *handouts))), []
    for each in versions:
        draft = _repaired(each.notebook, template, handouts)
        answered = frozenset(map(draft.label, draft.answered))
        works.append(replace(each, lines=_lines(each.notebook) - given, answered=answered))
    # An untouched handout that came along is no version of the work.
    chosen, doubt = _choose([work for work in works if work.lines] or works, template.name)
    names = ", ".join(work.name for work in works)
    text = f"{len(works)} versions of {template.name} were handed in ({names}). "
    if doubt:
        text += f"{chosen.name} was graded. {doubt}"
    else:
        text += f"The latest with work in it, {chosen.name}, was graded."
    doubts = (note for note in chosen.notes if note.attention)
    return replace(chosen, notes=[Note(text, bool(doubt)), *doubts])


def _choose(works: Sequence[Version], notebook: str) -> tuple[Version, str]:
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


def _is_named_as_later(work: Version, other: Version, notebook: str, *, is_saved_later: bool) -> bool:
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


class Recognition:
    """The files of one attempt, with the version to grade of each notebook that is among them."""

    def __init__(
        self, files: Sequence[SubmittedFile], templates: Sequence[Template], handouts: Handouts
    ) -> None:
        self.files, self.unreadable = files, list[Note]()
        found, foreign = defaultdict[str, list[Version]](list), []
        for file in files:
            if (notebook := self._read(file)) is None:
                continue
            identified = _identify(posixpath.basename(file.name), notebook, templates)
            for name, notes in identified.items():
                found[name].append(Version(file, notebook, notes))
            if not identified:
                foreign.append(Note(f"{file.name} is not a notebook of this assignment, and was not graded."))
        self.notes = (*self.unreadable, *foreign)
        self.chosen = {
            each.name: choose_version(found[each.name], each, handouts.get(each.name, ()))
            for each in templates
            if each.name in found
        }

    def _read(self, file: SubmittedFile) -> NotebookNode | None:
        with file.path.open("rb") as content:
            name, head = file.name.lower(), content.read(notebook_file.HEAD_BYTES)
        is_notebook = name.endswith(".ipynb") or notebook_file.looks_like_notebook(head)
        try:
            if is_notebook or re.search(r"\.ipynb|\.json$", name):
                return notebook_file.read_notebook(file.path)
        except UnreadableNotebook as cause:
            if is_notebook:
                self.unreadable.append(Note(f"{file.name} {cause}.", attention=True))
        return None

    def files_beside(self, version: Version) -> dict[str, Path]:
        folder = posixpath.join(posixpath.dirname(version.name), "")
        others = (file for file in self.files if not file.name.endswith(".ipynb"))
        return {file.name.removeprefix(folder): file.path for file in others}


def _identify(file: str, notebook: NotebookNode, templates: Sequence[Template]) -> dict[str, list[Note]]:
    """By the name of each template that this notebook is, the notes on that."""
    shares = _shares(_signs(notebook), {each.name: _signs(each.released) for each in templates})
    enough = min(max(RECOGNISED, *shares.values()), ALSO_CONTAINED)
    if found := [name for name, share in shares.items() if share >= enough]:
        notes = {name: [Note(f"{file} was recognised as {name}.")] for name in found}
        return {name: [] if file == f"{name}.ipynb" else notes[name] for name in found}
    shares = _shares([_variables(notebook)], {each.name: [_variables(each.source)] for each in templates})
    named = (name for name in shares if name.lower() in file.lower())
    alike = (name for name, share in shares.items() if share == max(RECOGNISED, *shares.values()))
    guess = next(named, "") or next(alike, "")
    text = f"{file} has few of the handout's cells. It was graded as {guess}, which is a guess."
    return {guess: [Note(text, attention=True)]} if guess else {}


def _variables(notebook: NotebookNode) -> set[str]:
    return set().union(*(defined_names(cell.source) for cell in notebook.cells if cell.cell_type == "code"))


def _shares(found: list[set[str]], expected: Mapping[str, list[set[str]]]) -> dict[str, float]:
    """By template, the largest share of the signs that it alone has, over the kinds of sign."""
    shares = dict.fromkeys(expected, 0.0)
    for name, kinds in expected.items():
        for kind, signs in enumerate(kinds):
            unique = signs.difference(*(other[kind] for other in expected.values() if other is not kinds))
            shares[name] = max(shares[name], len(unique & found[kind]) / max(len(unique), 1))
    return shares


def repair(
    submission: Submission, templates: Sequence[Template], handouts: Handouts | None = None
) -> tuple[Repaired, ...]:
    """One notebook for each template. Raises `UnreadableNotebook` if there is none to grade."""
    handouts = handouts or {}
    attempts = [latest := Recognition(submission.files, templates, handouts)]
    if len(latest.chosen) < len(templates):
        attempts += [Recognition(files, templates, handouts) for files in submission.earlier]
    if any(attempt.chosen for attempt in attempts):
        return tuple(_repair_one(each, attempts, handouts.get(each.name, ())) for each in templates)
    names = ", ".join(file.name for file in submission.files[:5])
    otherwise = f"No notebook was handed in, only {names}." if names else "The submission is empty."
    raise UnreadableNotebook(" ".join(note.text for note in latest.notes) or otherwise)


def _repair_one(
    template: Template, attempts: Sequence[Recognition], handouts: Sequence[NotebookNode]
) -> Repaired:
    name, latest, notes = template.name, attempts[0], attempts[0].notes
    for attempt in attempts:
        if version := attempt.chosen.get(name):
            if attempt is not latest:
                text = f"The latest submission has no readable {name}, so an earlier one was graded."
                notes += (Note(text, attention=True),)
            notebook, repairs = rebuild(version.notebook, template, handouts)
            notes += (*version.notes, *repairs)
            return Repaired(name, notebook, notes, files=attempt.files_beside(version))
    presence, note = Presence.MISSING, not_handed_in(name)
    if latest.unreadable:
        text = f"No readable {name} was found, so it has no score yet."
        presence, note = Presence.UNREADABLE, Note(text, attention=True)
    return Repaired(name, copy.deepcopy(template.master), (*notes, note), presence)
