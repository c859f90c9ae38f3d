"""How an answer differs from the one that was marked."""

import difflib
import re
from collections.abc import Mapping

from markupsafe import Markup, escape

from autograder.grading.judge.digests import basis_of
from autograder.grading.record.marks import students_cells, students_texts
from autograder.marking.questions import Question
from autograder.marking.work import Work

COMPARED_WORDS = 3000  # Comparing takes time in the square of the length.
KEPT_WORDS = 25  # Around a change.


def changes(marked: Mapping[str, str], work: Work, question: Question) -> dict[str, Markup]:
    """By heading, the answer's own change first, and then those in the cells that it rests on."""
    now = students_texts(work.notebook)
    places = {id(cell): name for name, cell in students_cells(work.notebook)}
    basis = basis_of(work.notebook, question.item.name, question.rubric.rests_on)
    names = [places[id(cell)] for cell in (*basis.answer, *basis.earlier)]
    names += sorted(marked.keys() - now.keys())
    return {
        "This answer" if name == question.item.name else question.heading(name): difference(before, after)
        for name in names
        if (before := marked.get(name, "")).split() != (after := now.get(name, "")).split()
    }


def difference(before: str, after: str) -> Markup:
    """Word by word, with long unchanged stretches left out."""
    old, new = (re.findall(r"\w+\s*|\S\s*", f"{text} ")[:COMPARED_WORDS] for text in (before, after))
    matcher = difflib.SequenceMatcher(
        None, [*map(str.strip, old)], [*map(str.strip, new)], autojunk=len(new) > 1000
    )
    shown = Markup()
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if kind == "equal":
            is_long = len(added) > 3 * KEPT_WORDS
            shown += escape(
                "".join([*added[:KEPT_WORDS], " […] ", *added[-KEPT_WORDS:]] if is_long else added)
            )
        else:
            shown += Markup("<del>%s</del>") % "".join(removed) if removed else ""
            shown += Markup("<ins>%s</ins>") % "".join(added) if added else ""
    is_cut = COMPARED_WORDS in (len(old), len(new))
    return shown + (" […] The rest is too long to compare." if is_cut else "")
