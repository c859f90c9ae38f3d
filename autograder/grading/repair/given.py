"""Putting back the cells that are the instructor's: tests, given code and question text."""

import ast

from rapidfuzz import fuzz

from autograder.core import cells
from autograder.core.code import added_statements, defined_by, defined_names
from autograder.grading.repair.draft import Draft, Entry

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
        if given.cell_type == "code":
            added = _added_code(draft, entry.slot, entry.source, original)
        else:
            added = _added_text(entry.source, original)
        if added:
            index = draft.entries.index(entry) + (0 if cells.is_test(given) else 1)
            draft.entries.insert(index, Entry(given.cell_type, added))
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
            for copy in copies[1:]:
                copy.slot = None
        if len(copies) > 1 and cells.grade_id(given):
            draft.report("Duplicated cell counted once", slot)


def restore_missing(draft: Draft) -> None:
    """Tests and new cells go after the student's own cells, which may hold an answer. Others go before."""
    previous: Entry | None = None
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
        previous = Entry(given.cell_type, given.source, slot)
        draft.entries.insert(index, previous)
        if slot in draft.added_slots or draft.label(slot) in draft.repairs.get(MOVED, ()):
            continue
        if (given.cell_type == "code" or cells.is_answer(given)) and cells.grade_id(given):
            draft.report("Missing cell restored from the handout", slot)


def _test_to_keep(draft: Draft, slot: int, copies: list[Entry]) -> Entry | None:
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
