"""What marking adds to nbgrader's gradebook. The points and the comments stay in nbgrader's own tables.

Rows are keyed by nbgrader's ids, so they follow work whose student id changes.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader import api
from pydantic import BaseModel
from sqlalchemy import Column, MetaData, NullPool, String, Table, Text, create_engine, inspect, select
from sqlalchemy.dialects.sqlite import insert

from autograder.core import cells
from autograder.core.model import Judged
from autograder.core.rubric import MarkDetails, RubricItem, ticked_points
from autograder.grading.judge.digests import answer_digests, completed, has_changed

TABLES = MetaData()


def _table(name: str) -> Table:
    return Table(name, TABLES, Column("id", String, primary_key=True), Column("body", Text, nullable=False))


MARKS = _table("course_mark")  # A `StoredMark`, by grade id.
MARKED_WORK = _table("course_marked_work")  # The student's cells as they were marked, by grade id.
EARLIER_MARKS = _table("course_earlier_marks")  # An `_EarlierMarks`, by grade id.
RUBRICS = _table("course_rubric")  # A `StoredRubric`, by the id of the question's cell.
HISTORIES = _table("course_history")  # A digest of each value that a mark, comment or rubric has had.


class StoredMark(BaseModel, frozen=True):
    points: float | None = None  # What the rest explains. Plain formgrader may have changed the score since.
    ticked: tuple[str, ...] | None = None  # The items' keys. None if the points were given as a number.
    adjustment: float = 0.0
    marker: str = ""
    time: datetime | None = None
    come_back: bool = False
    new_items: tuple[str, ...] = ()  # The keys of the items that were added after it was marked.

    def with_rubric(
        self, items: Sequence[RubricItem], keys_before: Collection[str], max_points: float
    ) -> "StoredMark":
        """After the rubric has changed. A mark that was given as a number stays as it is."""
        if self.ticked is None:
            return self
        keys = [item.key for item in items]
        points = ticked_points(items, self.ticked, max_points) + self.adjustment
        return self.model_copy(
            update={
                "points": round(min(max(points, 0), max_points), 4),
                "ticked": tuple(key for key in keys if key in self.ticked),
                "new_items": tuple(key for key in keys if key in self.new_items or key not in keys_before),
            }
        )


@lru_cache(maxsize=8192)
def stored_mark(body: str | None, score: float | None) -> StoredMark:
    """Without what no longer explains the score in the gradebook."""
    mark = StoredMark.model_validate_json(body or "{}")
    if score == mark.points:
        return mark
    return StoredMark(points=score, adjustment=score or 0, come_back=mark.come_back)


class StoredRubric(BaseModel, frozen=True):
    """Kept from the first tick or edit on."""

    items: tuple[RubricItem, ...]
    source_items: tuple[RubricItem, ...]  # The source's at that time, to tell when the author changes them.


def create_tables(gradebook: api.Gradebook) -> None:
    TABLES.create_all(gradebook.engine)


def load(gradebook: api.Gradebook, table: Table, key: str) -> str | None:
    return gradebook.db.execute(select(table.c.body).where(table.c.id == key)).scalar()


def store(gradebook: api.Gradebook, table: Table, key: str, body: str | None) -> None:
    """None removes the row."""
    if body is None:
        gradebook.db.execute(table.delete().where(table.c.id == key))
        return
    statement = insert(table).values(id=key, body=body)
    gradebook.db.execute(statement.on_conflict_do_update(index_elements=["id"], set_={"body": body}))


def rubric_items(database_url: str, assignment: str, notebook: str) -> dict[str, tuple[RubricItem, ...]]:
    """By question, the items that markers use. Formgrader knows only the gradebook's address."""
    with create_engine(database_url, poolclass=NullPool).connect() as connection:
        if not inspect(connection).has_table(RUBRICS.name):
            return {}
        query = (
            select(api.BaseCell.name, RUBRICS.c.body)
            .join(RUBRICS, RUBRICS.c.id == api.BaseCell.id)
            .join(api.Notebook, api.Notebook.id == api.BaseCell.notebook_id)
            .join(api.Assignment)
            .where(api.Assignment.name == assignment, api.Notebook.name == notebook)
        )
        return {name: _items(body) for name, body in connection.execute(query)}


def _items(body: str | None) -> tuple[RubricItem, ...]:
    return StoredRubric.model_validate_json(body).items if body else ()


def mark_details(gradebook: api.Gradebook, assignment: str) -> dict[tuple[str, str, str], MarkDetails]:
    """By student id, notebook and question."""
    rubrics = {row.id: _items(row.body) for row in gradebook.db.execute(select(RUBRICS))}
    columns = (api.BaseCell.name, api.Grade.cell_id, api.Grade.manual_score, MARKS.c.body)
    rows = _grades(gradebook, assignment, *columns).join(MARKS, MARKS.c.id == api.Grade.id)
    return {
        (row.student_id, row.notebook, row.name): _details(
            stored_mark(row.body, row.manual_score), rubrics.get(row.cell_id, ())
        )
        for row in rows
    }


def _grades(gradebook: api.Gradebook, assignment: str, *columns: Any) -> Any:
    """A row for each grade, with `student_id`, `notebook` and these columns."""
    work, sheet = api.SubmittedAssignment, api.SubmittedNotebook
    selected = gradebook.db.query(work.student_id, api.Notebook.name.label("notebook"), *columns)
    notebooks = selected.select_from(work).join(work.assignment).join(work.notebooks).join(sheet.notebook)
    return notebooks.join(sheet.grades).join(api.Grade.cell).filter(api.Assignment.name == assignment)


def _details(mark: StoredMark, items: Sequence[RubricItem]) -> MarkDetails:
    new = tuple(item for item in items if item.key in mark.new_items)
    # Points given with no tick say nothing about the items, unless they are zero.
    if mark.ticked is None or (mark.points and not mark.ticked):
        return MarkDetails(mark.marker, come_back=mark.come_back, new_items=new)
    earned = tuple(item for item in items if item.key in mark.ticked)
    missed = tuple(item for item in items if item.points > 0 and item not in (*earned, *new))
    return MarkDetails(mark.marker, earned, missed, mark.adjustment, mark.come_back, new)


# When a student's answer changes, its mark is put aside. It returns if that answer counts again.


class _WholeMark(BaseModel, frozen=True):
    mark: StoredMark
    waits: bool
    comment: str | None
    marked_work: str | None
    item_keys: tuple[str, ...]


class _EarlierMarks(BaseModel):
    by_answer: dict[str, _WholeMark] = {}  # By the answer's digest.
    # The answer that the latest grading brought, and the mark that it left. A grading that is stopped
    # just afterwards is repeated with the old digests, and must not take that mark for the old answer's.
    latest: tuple[str, _WholeMark] | None = None


def reopen_changed(
    gradebook: api.Gradebook,
    assignment: str,
    student_id: str,
    judged: Judged,
    earlier_digests: Mapping[str, str],
    earlier_file: Path,
) -> None:
    """Each answer that has changed gets back the mark that it once had, or else waits to be marked again.

    Call it, and commit, before the newly graded notebook replaces `earlier_file`.
    """
    rows = _grades(gradebook, assignment, api.BaseCell.name, api.Grade, EARLIER_MARKS.c.body).filter(
        api.SubmittedAssignment.student_id == student_id, api.Notebook.name == judged.name
    )
    rows = rows.outerjoin(EARLIER_MARKS, EARLIER_MARKS.c.id == api.Grade.id)
    marked = {row.name: row for row in rows if row.Grade.manual_score is not None or row.body}
    if not (scores := [each for each in judged.scores if each.name in marked.keys() & earlier_digests]):
        return
    notebook = _read_if_whole(earlier_file)
    on_disk = answer_digests(notebook) if notebook else {}
    places = cells.comment_cells(notebook) if notebook else {}
    by_cell = {each.name: each for each in marked[scores[0].name].Grade.notebook.comments}
    comments = {name: by_cell.get(places.get(name, name)) for name in marked}
    # All are read first, since two tests can share a comment.
    found = {name: _whole_mark(gradebook, row.Grade, comments[name]) for name, row in marked.items()}
    for score in scores:
        row, mark, shown = marked[score.name], found[score.name], on_disk.get(score.name, "")
        kept = _EarlierMarks.model_validate_json(row.body or "{}")
        answer = completed(earlier_digests[score.name], shown)
        if kept.latest and kept.latest[1] == mark:
            answer = kept.latest[0]
        if has_changed(answer, score.answer_digest):
            kept.by_answer.pop(answer, None)
            kept.by_answer[answer] = mark
            same = (each for each in reversed(kept.by_answer) if not has_changed(each, score.answer_digest))
            if earlier := next(same, None):
                _restore(
                    gradebook, row.Grade, comments[score.name], kept.by_answer[earlier], score.max_points
                )
            elif mark.mark.points is not None and not mark.waits:
                row.Grade.needs_manual_grade = True
                texts = students_texts(notebook) if notebook and not has_changed(answer, shown) else None
                store(gradebook, MARKED_WORK, row.Grade.id, json.dumps(texts))
        else:
            store(gradebook, MARKED_WORK, row.Grade.id, mark.marked_work if mark.waits else None)
        if kept.by_answer:
            kept.latest = score.answer_digest, _whole_mark(gradebook, row.Grade, comments[score.name])
            store(gradebook, EARLIER_MARKS, row.Grade.id, kept.model_dump_json())


def _whole_mark(gradebook: api.Gradebook, grade: api.Grade, comment: api.Comment | None) -> _WholeMark:
    return _WholeMark(
        mark=stored_mark(load(gradebook, MARKS, grade.id), grade.manual_score),
        waits=grade.needs_manual_grade,
        comment=comment.manual_comment if comment else None,
        marked_work=load(gradebook, MARKED_WORK, grade.id),
        item_keys=tuple(item.key for item in _items(load(gradebook, RUBRICS, grade.cell_id))),
    )


def _restore(
    gradebook: api.Gradebook,
    grade: api.Grade,
    comment: api.Comment | None,
    earlier: _WholeMark,
    max_points: float,
) -> None:
    items = _items(load(gradebook, RUBRICS, grade.cell_id))
    mark = earlier.mark.with_rubric(items, earlier.item_keys, max_points)
    grade.manual_score = mark.points
    grade.needs_manual_grade = earlier.waits or (mark.points or 0) > max_points
    store(gradebook, MARKS, grade.id, mark.model_dump_json())
    store(gradebook, MARKED_WORK, grade.id, earlier.marked_work)
    if comment:
        comment.manual_comment = earlier.comment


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
