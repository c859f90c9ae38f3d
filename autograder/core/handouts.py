"""Every form in which an assignment was handed out, kept in `handouts/` in the work folder.

The source may change after students have their copies. Repair compares a copy with the handout it came from.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader import api

from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course

Handouts = Mapping[str, Sequence[NotebookNode]]  # By the notebook's name.
ROLES = ("grade", "solution", "locked", "task")


def keep_handouts(gradebook: api.Gradebook, course: Course, assignment: Assignment) -> None:
    """Call it before `release/` and the gradebook's cells are replaced, as they may show an earlier form."""
    for template in assignment.templates:
        folder = _folder(course, assignment.name, template)
        found = [template.released.cells]
        with suppress(OSError, ValueError, nbformat.ValidationError):
            released = course.workdir / "release" / assignment.name / f"{template.name}.ipynb"
            found.append(nbformat.read(released, as_version=4).cells)
        if not folder.exists():
            with suppress(api.MissingEntry):
                found.append(
                    list(_recorded(gradebook.find_notebook(template.name, assignment.name), template))
                )
        for each in reversed(found):
            text = json.dumps({"cells": [_essentials(cell) for cell in each]}, indent=1)
            if not (path := folder / f"{digest([text])[:16]}.json").exists():
                write_whole(path, text)


def load_handouts(course: Course, assignment: Assignment) -> Handouts:
    return {
        template.name: [
            _read(path) for path in sorted(_folder(course, assignment.name, template).glob("*.json"))
        ]
        for template in assignment.templates
    }


def _folder(course: Course, assignment: str, template: Template) -> Path:
    return course.workdir / "handouts" / assignment / template.name


def _read(path: Path) -> NotebookNode:
    try:
        return nbformat.from_dict({"cells": json.loads(path.read_bytes())["cells"]})
    except (ValueError, KeyError, TypeError):
        raise CourseError(f"{path} is damaged. Restore it or delete it, and run this again.") from None


def _essentials(cell: NotebookNode) -> dict[str, object]:
    given = cell.metadata.get("nbgrader", {})
    roles = {role: bool(given.get(role)) for role in ROLES} | {"grade_id": cells.grade_id(cell)}
    return {
        "cell_type": cell.cell_type,
        "source": cell.source,
        "id": cell.get("id", ""),
        "metadata": {"nbgrader": roles},
    }


def _recorded(notebook: api.Notebook, template: Template) -> Iterator[NotebookNode]:
    """The gradebook has only nbgrader's own cells, in no order. Today's handout gives the rest."""
    rows = {row.name: row for row in notebook.source_cells}
    masters = {cells.grade_id(cell): cell.source for cell in template.master.cells}
    for cell in template.released.cells:
        name = cells.grade_id(cell)
        if row := rows.pop(name, None):
            yield cell if row.source == masters.get(name) else NotebookNode(cell, source=row.source)
        elif not any(cell.metadata.get("nbgrader", {}).get(role) for role in ROLES):
            yield cell
    answers, graded = ({row.name for row in each} for each in (notebook.solution_cells, notebook.grade_cells))
    for name, row in sorted(rows.items()):
        roles = {"grade_id": name, "solution": name in answers, "grade": name in graded, "locked": row.locked}
        yield nbformat.from_dict(
            {"cell_type": row.cell_type, "source": row.source or "", "metadata": {"nbgrader": roles}}
        )
