"""What the source says about each question. It is for markers only."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from nbformat import NotebookNode
from nbformat.v4 import new_notebook

from autograder.core import cells, rubric
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.results import Item
from autograder.core.rubric import Rubric


@dataclass(frozen=True)
class Question:
    item: Item
    source: NotebookNode  # Its whole notebook.
    prompt: Sequence[NotebookNode] = ()
    model: Sequence[NotebookNode] = ()  # The model answer, without its rubric.
    rubric: Rubric = field(default_factory=Rubric)  # The source's. Markers may have changed the items since.
    cell_type: str = "markdown"
    comment_cell: str = ""  # The grade id under which its comment is kept.

    def heading(self, name: str) -> str:
        """What to call the cell with this grade id."""
        titles = {cells.grade_id(cell): cell.metadata.get("title") for cell in self.source.cells}
        return titles.get(name) or name.removesuffix("_answer").replace("_", " ").capitalize()


def load_questions(course: Course, assignment: Assignment, items: Sequence[Item]) -> dict[str, Question]:
    """By column. A question that has left the source since it was graded has no prompt and no rubric."""
    sources = {template.name: template.source for template in assignment.templates}
    return {
        item.column: _question(course, item, sources.get(item.notebook, new_notebook())) for item in items
    }


def _question(course: Course, item: Item, source: NotebookNode) -> Question:
    places = {cells.grade_id(cell): place for place, cell in enumerate(source.cells)}
    if item.name not in places:
        return Question(item, source, comment_cell=item.name)
    cell, answers = source.cells[places[item.name]], cells.work_by_question(source)[item.name]
    above = reversed(source.cells[: places[cells.grade_id(answers[0] if answers else cell)]])
    texts = takewhile(lambda each: each.cell_type == "markdown" and not cells.is_answer(each), above)

    def without_rubric(each: NotebookNode) -> NotebookNode:
        return NotebookNode(each, source=rubric.split(each.source, course.config)[0], outputs=[])

    return Question(
        item,
        source,
        prompt=[without_rubric(cell)] if cells.is_task(cell) else [*texts][:1],
        model=[without_rubric(each) for each in answers],
        rubric=rubric.rubric_of(cell, course.config) if item.is_manual else Rubric(),
        cell_type=cell.cell_type,
        comment_cell=cells.comment_cells(source).get(item.name, ""),
    )
