"""What a mark rests on, so that a regrade can tell whether the marked work has changed."""

from collections.abc import Mapping

from nbformat import NotebookNode

from autograder.base.files import digest
from autograder.core import cells


def answer_digests(notebook: NotebookNode) -> Mapping[str, str]:
    """What a marker's points rest on: an answer with the cells added below it, or the code above a test."""
    texts: dict[str, list[str]] = {}
    code: list[str] = []
    answer: list[str] = []
    was_test = False
    for cell in notebook.cells:
        if not cells.is_own(cell):
            answer = []
        if cells.is_manual(cell):
            texts[cells.grade_id(cell)] = answer
        if cells.is_test(cell):
            texts[cells.grade_id(cell)], was_test = list(code), True
        elif cells.is_answer(cell) or cells.is_own(cell):
            answer.append(" ".join(cell.source.split()))
            if cell.cell_type == "code" and not cells.is_manual(cell):
                code, was_test = [*([] if was_test else code), answer[-1]], False
    return {name: digest(filter(None, parts)) for name, parts in texts.items()}
