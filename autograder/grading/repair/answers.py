"""Finding each answer where the student put it."""

from autograder.core import cells
from autograder.core.code import defined_names, is_prose, without_fence
from autograder.grading.repair.draft import Draft, Entry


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


def _is_above_another_question(draft: Draft, entry: Entry) -> bool:
    """Whether the cells below it may be the text of a question that no kept handout has in full."""
    below = draft.entries[draft.entries.index(entry) + 1 :]
    end = next((each for each in below if not each.is_own), None)
    if end is None:
        return False
    is_removed_answer = end.removed is not None and cells.is_answer(end.removed)
    return end.is_unknown or (is_removed_answer and bool(draft.own_cells_beside(entry, 1)))


def _adopt_text(draft: Draft, entry: Entry, slot: int) -> bool:
    for direction in (1, -1):
        beside = draft.own_cells_beside(entry, direction)
        if prose := [each for each in beside if each.cell_type != "code" or is_prose(each.source)]:
            _merge(draft, entry, prose)
            return True
    return False


def _adopt_code(draft: Draft, entry: Entry, slot: int) -> bool:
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


def _tests_of(draft: Draft, answer: int) -> list[Entry]:
    return [
        entry
        for entry in draft.entries
        if entry.slot is not None
        and cells.is_test(draft.handout[entry.slot])
        and draft.answer_before(entry.slot) == answer
    ]


def _merge(draft: Draft, target: Entry, pieces: list[Entry]) -> None:
    target.source = "\n\n".join(dict.fromkeys(each.source for each in pieces))
    target.attachments = {name: image for each in pieces for name, image in each.attachments.items()}
    draft.entries = [entry for entry in draft.entries if entry is target or entry not in pieces]
