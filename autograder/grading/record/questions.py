"""Bringing the gradebook's questions into line with the source, even after submissions exist."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from nbformat import NotebookNode
from nbgrader import api
from nbgrader.utils import is_grade, is_locked

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Stray
from autograder.core.results import FIXED_COLUMNS, Item
from autograder.grading.record.database import WHOLE_CLASS, copy_database, save_record


def save_overview(
    gradebook: api.Gradebook, assignment: Assignment, titles: Mapping[str, str], strays: Sequence[Stray]
) -> None:
    """What the reports need to know of the assignment as it was graded."""
    body = {
        "items": [asdict(item) for item in items_of(assignment, titles)],
        "strays": [asdict(stray) for stray in strays],
    }
    save_record(gradebook, assignment.name, WHOLE_CLASS, body)
    gradebook.db.commit()


def items_of(assignment: Assignment, titles: Mapping[str, str]) -> tuple[Item, ...]:
    scored = [
        (template.name, cell)
        for template in assignment.templates
        for cell in template.master.cells
        if cells.is_scored(cell)
    ]
    uses = Counter(cells.grade_id(cell) for _, cell in scored)
    uses.update(FIXED_COLUMNS)
    items = []
    for notebook, cell in scored:
        name = cells.grade_id(cell)
        column = name if uses[name] == 1 else f"{notebook}/{name}"
        title = titles.get(name) or cell.metadata.get("title") or name.replace("_", " ").capitalize()
        items.append(Item(notebook, name, column, title, cells.points(cell), cells.is_manual(cell)))
    return tuple(items)


def record_questions(gradebook: api.Gradebook, course: Course, assignment: Assignment) -> list[str]:
    """Returns a remark if marks were removed along with their question."""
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
    if any(
        getattr(each, "manual_score", None) is not None or getattr(each, "manual_comment", None)
        for each in obsolete
    ):
        backup = course.workdir / "backups" / f"gradebook-{datetime.now():%Y%m%d-%H%M%S}.db"
        copy_database(course.database, backup)
        remarks.append(f"A question that had marks is no longer in the source. They are kept in {backup}.")
    for each in obsolete:
        session.delete(each)
    session.commit()
    return remarks


def _record_cells(gradebook: api.Gradebook, notebook: api.Notebook, master: list[NotebookNode]) -> list[Any]:
    """Adds and updates this notebook's rows, and returns those that no cell stands for any more."""
    rows = [*notebook.grade_cells, *notebook.solution_cells, *notebook.task_cells, *notebook.source_cells]
    existing = {(type(row), row.name): row for row in rows}
    for cell in filter(cells.grade_id, master):
        for kind, values in _rows_for(cell).items():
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


def _rows_for(cell: NotebookNode) -> dict[type, dict[str, Any]]:
    """The same rows as nbgrader's SaveCells, which refuses to add or remove any once work is graded."""
    rows: dict[type, dict[str, Any]] = {}
    if cells.is_scored(cell):
        kind = api.GradeCell if is_grade(cell) else api.TaskCell
        rows[kind] = {"max_score": cells.points(cell), "cell_type": cell.cell_type}
    if cells.is_answer(cell):
        rows[api.SolutionCell] = {}
    if rows or is_locked(cell):
        checksum = cell.metadata.nbgrader.get("checksum")
        rows[api.SourceCell] = {
            "cell_type": cell.cell_type,
            "locked": is_locked(cell),
            "source": cell.source,
            "checksum": checksum,
        }
    return rows
