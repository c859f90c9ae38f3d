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
        if not draft.is_untouched(entry):
            continue
        adopt = _adopt_code if entry.cell_type == "code" else _adopt_text
        if adopt(draft, entry, slot):
            draft.report("Answer taken from a cell next to its placeholder", slot)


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


def _merge(draft: Draft, target: Entry, parts: list[Entry]) -> None:
    target.source = "\n\n".join(dict.fromkeys(part.source for part in parts))
    target.attachments = {name: image for part in parts for name, image in part.attachments.items()}
    draft.entries = [entry for entry in draft.entries if entry is target or entry not in parts]
