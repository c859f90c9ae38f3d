"""The kinds of notebook cell, in nbgrader's terms, and which cells belong to which question."""

import re
from collections.abc import Sequence

from nbformat import NotebookNode

OWN = "added_by_student"
# The heading that ends a model answer and starts its rubric.
RUBRIC = re.compile(r"^[ \t]*(?:\*\*Rubric[.:]?\*\*|# Rubric:)", re.MULTILINE)


def grade_id(cell: NotebookNode) -> str:
    return cell["metadata"].get("nbgrader", {}).get("grade_id", "")


def points(cell: NotebookNode) -> float:
    return float(cell.metadata.nbgrader.points)


def is_answer(cell: NotebookNode) -> bool:
    """The student writes in it."""
    return _flag(cell, "solution")


def is_task(cell: NotebookNode) -> bool:
    return _flag(cell, "task")


def is_test(cell: NotebookNode) -> bool:
    """Running it decides its points."""
    return _flag(cell, "grade") and not is_answer(cell) and cell["cell_type"] == "code"


def is_scored(cell: NotebookNode) -> bool:
    return _flag(cell, "grade") or is_task(cell)


def is_manual(cell: NotebookNode) -> bool:
    """A person decides its points."""
    return is_scored(cell) and not is_test(cell)


def is_protected(cell: NotebookNode) -> bool:
    """The student may not change it."""
    return not is_answer(cell) and (is_scored(cell) or _flag(cell, "locked"))


def is_own(cell: NotebookNode) -> bool:
    """The student added it."""
    return bool(cell["metadata"].get(OWN))


def is_students(cell: NotebookNode) -> bool:
    """The student wrote it: an answer, or a cell of their own."""
    return is_answer(cell) or is_own(cell)


def work_by_question(notebook: NotebookNode) -> dict[str, list[NotebookNode]]:
    """The student's cells for each grade id: the code above a test, or the cell and those added below."""
    work: dict[str, list[NotebookNode]] = {}
    code: list[NotebookNode] = []
    answer: list[NotebookNode] = []
    was_test = False
    for cell in notebook.cells:
        if not is_own(cell):
            answer = []
        if is_test(cell):
            work[grade_id(cell)], was_test = code, True
        elif grade_id(cell):
            work[grade_id(cell)] = answer
        if is_students(cell):
            answer.append(cell)
            if cell["cell_type"] == "code" and not is_manual(cell):
                code, was_test = [*([] if was_test else code), cell], False
    return work


def cells_named(notebook: NotebookNode, names: Sequence[str]) -> dict[str, list[NotebookNode]]:
    """For each of these grade ids, the student's cells, or else the given cell itself."""
    if not names:
        return {}
    work, by_name = work_by_question(notebook), {grade_id(cell): cell for cell in notebook.cells}
    return {name: work[name] or [by_name[name]] for name in names if name in work}


def comment_cells(notebook: NotebookNode) -> dict[str, str]:
    """By question, the grade id under which its comment is kept.

    nbgrader keeps no comment on a test, so a test takes that of the nearest code answer above it.
    """
    places, answer = {}, ""
    for cell in notebook.cells:
        if is_answer(cell) and cell["cell_type"] == "code":
            answer = grade_id(cell)
        if is_scored(cell):
            places[grade_id(cell)] = answer if is_test(cell) else grade_id(cell)
    return places


def is_untouched(source: str, placeholder: str) -> bool:
    """It has no line that the handout's cell did not have."""
    return _lines(source) <= _lines(placeholder)


def _lines(source: str) -> set[str]:
    return {"".join(line.split()) for line in source.splitlines()} - {""}


def _flag(cell: NotebookNode, name: str) -> bool:
    return bool(cell["metadata"].get("nbgrader", {}).get(name))
