"""What a source has that its handout lacks: model answers to release, and everything else to keep back."""

import copy
from urllib.parse import unquote

from nbformat import NotebookNode

from autograder.core import rubric
from autograder.core.assignment import Template
from autograder.core.cells import grade_id, is_answer
from autograder.core.course import Course


def model_answers(course: Course, template: Template) -> NotebookNode:
    """The handout with the reference's answers filled in. It has no rubric and no hidden test."""
    notebook = copy.deepcopy(template.released)
    solved = {grade_id(cell): cell for cell in template.source.cells}
    for cell in filter(is_answer, notebook.cells):
        solution = solved[grade_id(cell)]
        cell.source = answer_and_rubric(course, solution.source)[0]
        cell.pop("attachments", None)
        pasted = solution.get("attachments", {})
        if shown := {name: each for name, each in pasted.items() if name in unquote(cell.source)}:
            cell.attachments = shown
    return notebook


def answer_and_rubric(course: Course, source: str) -> tuple[str, str]:
    return rubric.split(source, course.config)
