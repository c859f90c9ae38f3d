"""What a source has that its handout lacks: model answers to release, and everything else to keep back."""

import copy
import re

from nbformat import NotebookNode
from nbgrader.preprocessors import ClearSolutions

from autograder.core.assignment import Template
from autograder.core.cells import RUBRIC, grade_id, is_answer
from autograder.core.course import Course


def model_answers(course: Course, template: Template) -> NotebookNode:
    """The handout with the reference's answers filled in. It has no rubric and no hidden test."""
    notebook = copy.deepcopy(template.released)
    for cell in filter(is_answer, notebook.cells):
        cell.source = answer_and_rubric(course, template.solution(grade_id(cell)))[0]
    return notebook


def answer_and_rubric(course: Course, source: str) -> tuple[str, str]:
    """A rubric runs to the end of its solution region."""
    markers = ClearSolutions(config=course.config)
    marker = "|".join(map(re.escape, (markers.begin_solution_delimeter, markers.end_solution_delimeter)))
    answer, rubric = [], []
    for stretch in re.split(rf"(?m)^.*(?:{marker}).*\n?", source):
        end = found.start() if (found := RUBRIC.search(stretch)) else len(stretch)
        answer.append(stretch[:end])
        rubric.append(stretch[end:])
    return "".join(answer).rstrip(), "".join(rubric)
