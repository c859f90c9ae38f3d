"""What marking adds to nbgrader's gradebook. The points and the comments stay in nbgrader's own tables.

Rows are keyed by nbgrader's ids, so they follow work whose student id changes.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader import api
from pydantic import BaseModel
from sqlalchemy import Column, MetaData, String, Table, Text, delete, select
from sqlalchemy.dialects.sqlite import insert

from autograder.core import cells
from autograder.core.model import Judged
from autograder.core.rubric import MarkDetails, RubricItem
from autograder.grading.judge.digests import answer_digests, completed, has_changed

TABLES = MetaData()
MARKS, MARKED_WORK, RUBRICS = (
    Table(name, TABLES, Column("id", String(32), primary_key=True), Column("body", Text, nullable=False))
    for name in ("course_mark", "course_marked_work", "course_rubric")
)


class StoredMark(BaseModel, frozen=True):
    """Kept in MARKS, by grade id."""

    points: float | None = None  # What the rest explains. Plain formgrader may have changed the score since.
    ticked: tuple[str, ...] | None = None  # The items' keys. None if the points were given as a number.
    adjustment: float = 0.0
    marker: str = ""
    time: datetime | None = None
    come_back: bool = False

    def for_score(self, score: float | None) -> "StoredMark":
        """Without what no longer explains the score in the gradebook."""
        if score == self.points:
            return self
        return StoredMark(points=score, adjustment=score or 0, come_back=self.come_back)


class StoredRubric(BaseModel, frozen=True):
    """Kept in RUBRICS, by the id of the question's cell, from the first tick or edit on."""

    items: tuple[RubricItem, ...]
    source_items: tuple[RubricItem, ...]  # The source's at that time, to tell when the author changes them.


def create_tables(gradebook: api.Gradebook) -> None:
    TABLES.create_all(gradebook.engine)


def load(gradebook: api.Gradebook, table: Table, key: str) -> str | None:
    return gradebook.db.execute(select(table.c.body).where(table.c.id == key)).scalar()


def store(gradebook: api.Gradebook, table: Table, key: str, body: str) -> None:
    statement = insert(table).values(id=key, body=body)
    gradebook.db.execute(statement.on_conflict_do_update(index_elements=["id"], set_={"body": body}))


def mark_details(gradebook: api.Gradebook, assignment: str) -> dict[tuple[str, str, str], MarkDetails]:
    """By student id, notebook and question."""
    rubrics = {
        row.id: StoredRubric.model_validate_json(row.body).items
        for row in gradebook.db.execute(select(RUBRICS))
    }
    columns = (api.BaseCell.name, api.Grade.cell_id, api.Grade.manual_score, MARKS.c.body)
    rows = grades_query(gradebook, assignment, *columns).join(MARKS, MARKS.c.id == api.Grade.id)
    return {
        (row.student_id, row.notebook, row.name): _details(
            StoredMark.model_validate_json(row.body).for_score(row.manual_score), rubrics.get(row.cell_id, ())
        )
        for row in rows
    }


def grades_query(gradebook: api.Gradebook, assignment: str, *columns: Any) -> Any:
    """A row for each grade, with `student_id`, `notebook` and these columns."""
    work, sheet = api.SubmittedAssignment, api.SubmittedNotebook
    selected = gradebook.db.query(work.student_id, api.Notebook.name.label("notebook"), *columns)
    notebooks = selected.select_from(work).join(work.assignment).join(work.notebooks).join(sheet.notebook)
    return notebooks.join(sheet.grades).join(api.Grade.cell).filter(api.Assignment.name == assignment)


def _details(mark: StoredMark, items: Sequence[RubricItem]) -> MarkDetails:
    # Points given with no tick say nothing about the items, unless they are zero.
    if mark.ticked is None or (mark.points and not mark.ticked):
        return MarkDetails(mark.marker, come_back=mark.come_back)
    earned = tuple(item for item in items if item.key in mark.ticked)
    missed = tuple(item for item in items if item.key not in mark.ticked and item.points > 0)
    return MarkDetails(mark.marker, earned, missed, mark.adjustment, mark.come_back)


def reopen_changed(
    gradebook: api.Gradebook,
    assignment: str,
    student_id: str,
    judged: Judged,
    earlier_digests: Mapping[str, str],
    earlier_file: Path,
) -> None:
    """Asks for each mark to be given again whose work has changed, and keeps the work that was marked.

    Call it, and commit, before the newly graded notebook replaces `earlier_file`.
    """
    rows = grades_query(gradebook, assignment, api.BaseCell.name, api.Grade).filter(
        api.SubmittedAssignment.student_id == student_id,
        api.Notebook.name == judged.name,
        api.Grade.manual_score.is_not(None),
        api.Grade.needs_manual_grade.is_(False),
    )
    if not (marked := {row.name: row.Grade for row in rows if row.name in earlier_digests}):
        return
    earlier = _read_if_whole(earlier_file)
    on_disk = answer_digests(earlier) if earlier else {}
    for score in (score for score in judged.scores if score.name in marked):
        recorded = completed(earlier_digests[score.name], on_disk.get(score.name, ""))
        if has_changed(recorded, score.answer_digest):
            marked[score.name].needs_manual_grade = True
            is_marked_work = not has_changed(recorded, on_disk.get(score.name, ""))
            texts = students_texts(earlier) if earlier and is_marked_work else None
            store(gradebook, MARKED_WORK, marked[score.name].id, json.dumps(texts))
        else:
            gradebook.db.execute(delete(MARKED_WORK).where(MARKED_WORK.c.id == marked[score.name].id))


def students_cells(notebook: NotebookNode) -> Iterator[tuple[str, NotebookNode]]:
    """Each cell that the student wrote, with its grade id or else the nearest one above it."""
    name = ""
    for cell in notebook.cells:
        name = cells.grade_id(cell) or name
        if cells.is_students(cell):
            yield name, cell


def students_texts(notebook: NotebookNode) -> dict[str, str]:
    texts: dict[str, str] = {}
    for name, cell in students_cells(notebook):
        texts[name] = f"{texts.get(name, '')}\n\n{cell.source}".strip()
    return texts


def _read_if_whole(path: Path) -> NotebookNode | None:
    try:
        return nbformat.v4.to_notebook_json(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return None
