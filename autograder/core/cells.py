"""Questions about one notebook cell, in nbgrader's terms."""

import re

from nbformat import NotebookNode

OWN = "added_by_student"
# In a source's answer cell, this parts the model answer from its rubric.
RUBRIC = re.compile(r"^[ \t]*(?:\*\*Rubric[.:]?\*\*|# Rubric:)", re.MULTILINE)


def grade_id(cell: NotebookNode) -> str:
    return cell.metadata.get("nbgrader", {}).get("grade_id", "")


def points(cell: NotebookNode) -> float:
    return float(cell.metadata.nbgrader.points)


def is_answer(cell: NotebookNode) -> bool:
    """The student writes in it."""
    return _flag(cell, "solution")


def is_task(cell: NotebookNode) -> bool:
    return _flag(cell, "task")


def is_test(cell: NotebookNode) -> bool:
    """Running it decides its points."""
    return _flag(cell, "grade") and not is_answer(cell) and cell.cell_type == "code"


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
    return bool(cell.metadata.get(OWN))


def is_untouched(source: str, placeholder: str) -> bool:
    """It has no line that the handout's cell did not have."""
    return _lines(source) <= _lines(placeholder)


def _lines(source: str) -> set[str]:
    return {"".join(line.split()) for line in source.splitlines()} - {""}


def _flag(cell: NotebookNode, name: str) -> bool:
    return bool(cell.metadata.get("nbgrader", {}).get(name))
