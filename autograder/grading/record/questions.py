"""Bringing the gradebook's questions into line with the source, even after submissions exist."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from nbformat import NotebookNode
from nbgrader import api

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.handouts import keep_handouts
from autograder.core.model import Stray
from autograder.core.outline import question_titles
from autograder.core.results import FIXED_COLUMNS, VARIANT_COLUMN, Item
from autograder.core.variants import NO_VARIANTS, VariantList
from autograder.grading.record.backups import back_up
from autograder.grading.record.internals import rows_for
from autograder.grading.record.records import update_overview


def save_overview(
    gradebook: api.Gradebook,
    assignment: Assignment,
    titles: Mapping[str, str],
    strays: Sequence[Stray],
    variants: VariantList = NO_VARIANTS,
) -> None:
    """What the reports need to know of the assignment as it was graded."""
    items = items_of(assignment, titles, variants)
    update_overview(gradebook, assignment.name, items=items, strays=tuple(strays), variants=variants)


def items_of(
    assignment: Assignment, titles: Mapping[str, str], variants: VariantList = NO_VARIANTS
) -> tuple[Item, ...]:
    scored = [
        (template.name, cell)
        for template in assignment.templates
        for cell in template.master.cells
        if cells.is_scored(cell)
    ]
    uses = Counter(cells.grade_id(cell) for _, cell in scored)
    uses.update([*FIXED_COLUMNS, VARIANT_COLUMN] if variants.names else FIXED_COLUMNS)
    headings = {template.name: question_titles(template.released) for template in assignment.templates}
    items = []
    for notebook, cell in scored:
        name = cells.grade_id(cell)
        column = name if uses[name] == 1 else f"{notebook}/{name}"
        title = headings[notebook].get(name) or titles.get(name) or name.replace("_", " ").capitalize()
        items.append(Item(notebook, name, column, title, cells.points(cell), cells.is_manual(cell)))
    return tuple(items)


def record_questions(gradebook: api.Gradebook, course: Course, assignment: Assignment) -> list[str]:
    """Returns a remark if marks were removed along with their question."""
    keep_handouts(gradebook, course, assignment)
    session = gradebook.db
    row = session.query(api.Assignment).filter_by(name=assignment.name).one_or_none()
    row = row or api.Assignment(assignment.name, course_id=course.course_id)
    session.add(row)
    notebooks = {notebook.name: notebook for notebook in row.notebooks}
    obsolete: list[Any] = []
    for template in assignment.templates:
        notebook = notebooks.pop(template.name, None) or api.Notebook(name=template.name, assignment=row)
        notebook.kernelspec = json.dumps(template.master.metadata.get("kernelspec", {}))
        session.add(notebook)
        obsolete += _record_cells(gradebook, notebook, template.master.cells)
    for notebook in notebooks.values():
        obsolete += [*_record_cells(gradebook, notebook, []), *notebook.submissions, notebook]
    remarks = []
    if any(map(holds_a_mark, obsolete)):
        backup = back_up(course, "before removing a marked question", for_good=True)
        remarks.append(f"A question that had marks is no longer in the source. They are kept in {backup}.")
    for each in obsolete:
        session.delete(each)
    session.commit()
    return remarks


def holds_a_mark(row: object) -> bool:
    """Whether this is a grade or a comment that a person gave."""
    if isinstance(row, api.Grade):
        return row.manual_score is not None or bool(row.extra_credit)
    return isinstance(row, api.Comment) and bool(row.manual_comment)


def _record_cells(gradebook: api.Gradebook, notebook: api.Notebook, master: list[NotebookNode]) -> list[Any]:
    """Adds and updates this notebook's rows, and returns those that no cell stands for any more."""
    rows = [*notebook.grade_cells, *notebook.solution_cells, *notebook.task_cells, *notebook.source_cells]
    existing = {(type(row), row.name): row for row in rows}
    for cell in filter(cells.grade_id, master):
        for kind, values in rows_for(cell).items():
            row = existing.pop((kind, cells.grade_id(cell)), None)
            if row is None:
                row = kind(name=cells.grade_id(cell), notebook=notebook, **values)
                gradebook.db.add(row)
            for column, value in values.items():
                setattr(row, column, value)
    return [
        each
        for row in existing.values()
        for each in (*(getattr(row, "grades", None) or ()), *(getattr(row, "comments", None) or ()), row)
    ]
