"""What marking adds to nbgrader's gradebook. The points and the comments stay in nbgrader's own tables.

Rows are keyed by nbgrader's ids, so they follow work whose student id changes.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader import api
from pydantic import BaseModel
from sqlalchemy import Column, MetaData, NullPool, String, Table, Text, create_engine, inspect, select
from sqlalchemy.dialects.sqlite import insert

from autograder.core import cells
from autograder.core.model import Score
from autograder.core.record import NotebookScores
from autograder.core.rubric import (
    MarkDetails,
    RubricItem,
    answer_digests,
    completed,
    has_changed,
    ticked_points,
)

TABLES = MetaData()  # All that are ours. `database` adds those of the record.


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
        changes = {
            "points": round(min(max(points, 0), max_points), 4),
            "ticked": tuple(key for key in keys if key in self.ticked),
            "new_items": tuple(key for key in keys if key in self.new_items or key not in keys_before),
        }
        return self.model_copy(update=changes)

    def details(self, items: Sequence[RubricItem]) -> MarkDetails:
        new = tuple(item for item in items if item.key in self.new_items)
        # Points given with no tick say nothing about the items, unless they are zero.
        if self.ticked is None or (self.points and not self.ticked):
            return MarkDetails(self.marker, come_back=self.come_back, new_items=new)
        earned = tuple(item for item in items if item.key in self.ticked)
        missed = tuple(item for item in items if item.points > 0 and item not in (*earned, *new))
        return MarkDetails(self.marker, earned, missed, self.adjustment, self.come_back, new)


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


def load(gradebook: api.Gradebook, table: Table, key: str) -> str | None:
    return gradebook.db.scalar(select(table.c.body).filter_by(id=key))


def store(gradebook: api.Gradebook, table: Table, key: str, body: str | None) -> None:
    """None removes the row."""
    upsert = insert(table).values(id=key, body=body).on_conflict_do_update(["id"], set_={"body": body})
    gradebook.db.execute(table.delete().filter_by(id=key) if body is None else upsert)


def rubric_items(database_url: str, assignment: str, notebook: str) -> dict[str, tuple[RubricItem, ...]]:
    """By question, the items that markers use. Formgrader knows only the gradebook's address."""
    query = (
        select(api.BaseCell.name, RUBRICS.c.body)
        .join(RUBRICS, RUBRICS.c.id == api.BaseCell.id)
        .join(api.Notebook, api.Notebook.id == api.BaseCell.notebook_id)
        .join(api.Assignment)
        .where(api.Assignment.name == assignment, api.Notebook.name == notebook)
    )
    with create_engine(database_url, poolclass=NullPool).connect() as connection:
        rows = connection.execute(query) if inspect(connection).has_table(RUBRICS.name) else ()
        return {name: items_in(body) for name, body in rows}


def items_in(rubric: str | None) -> tuple[RubricItem, ...]:
    return StoredRubric.model_validate_json(rubric).items if rubric else ()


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


class _MarkedAnswer:
    """The rows that hold one answer's mark."""

    def __init__(self, gradebook: api.Gradebook, grade: api.Grade, comment: api.Comment | None) -> None:
        self.gradebook, self.grade, self.comment = gradebook, grade, comment
        self.items = items_in(load(gradebook, RUBRICS, grade.cell_id))
        self.found = self._whole_mark()

    def follow(self, answer: str, score: Score, shown: str, notebook: NotebookNode | None) -> None:
        """`answer` is the digest before this score. `shown` is that in the notebook which the marker saw."""
        gradebook, key, found = self.gradebook, self.grade.id, self.found
        earlier = _EarlierMarks.model_validate_json(load(gradebook, EARLIER_MARKS, key) or "{}")
        latest_answer, latest_mark = earlier.latest or ("", None)
        answer = latest_answer if latest_mark == found else completed(answer, shown)
        if has_changed(answer, score.answer_digest):
            earlier.by_answer.pop(answer, None)
            earlier.by_answer[answer] = found
            if same := [each for each in earlier.by_answer if not has_changed(each, score.answer_digest)]:
                self._restore(earlier.by_answer[same[-1]], score.max_points)
            elif found.mark.points is not None and not found.waits:
                self.grade.needs_manual_grade = True
                texts = students_texts(notebook) if notebook and not has_changed(answer, shown) else None
                store(gradebook, MARKED_WORK, key, json.dumps(texts))
        elif not found.waits:
            store(gradebook, MARKED_WORK, key, None)
        if earlier.by_answer:
            earlier.latest = score.answer_digest, self._whole_mark()
            store(gradebook, EARLIER_MARKS, key, earlier.model_dump_json())

    def _whole_mark(self) -> _WholeMark:
        return _WholeMark(
            mark=stored_mark(load(self.gradebook, MARKS, self.grade.id), self.grade.manual_score),
            waits=self.grade.needs_manual_grade,
            comment=self.comment.manual_comment if self.comment else None,
            marked_work=load(self.gradebook, MARKED_WORK, self.grade.id),
            item_keys=tuple(item.key for item in self.items),
        )

    def _restore(self, earlier: _WholeMark, max_points: float) -> None:
        mark = earlier.mark.with_rubric(self.items, earlier.item_keys, max_points)
        self.grade.manual_score = mark.points
        self.grade.needs_manual_grade = earlier.waits or (mark.points or 0) > max_points
        store(self.gradebook, MARKS, self.grade.id, mark.model_dump_json())
        store(self.gradebook, MARKED_WORK, self.grade.id, earlier.marked_work)
        if self.comment:
            self.comment.manual_comment = earlier.comment


def reopen_changed(
    gradebook: api.Gradebook, row: str, file: Path, before: NotebookScores, after: NotebookScores
) -> None:
    """Each answer that has changed gets back the mark that it once had, or else waits to be marked again.

    `row` is the submission's id. Call this, and commit, before the newly graded notebook replaces `file`.
    """
    part, grade = api.SubmittedNotebook, api.Grade
    query = (
        gradebook.db.query(api.BaseCell.name, grade)
        .select_from(part)
        .join(part.notebook)
        .join(part.grades)
        .join(grade.cell)
        .filter(part.assignment_id == row, api.Notebook.name == file.stem)
        .filter(grade.manual_score.is_not(None) | grade.id.in_(select(EARLIER_MARKS.c.id)))
    )
    grades = dict(query.all())
    if not (names := [name for name in after.scores if name in grades and name in before.scores]):
        return
    notebook = None
    with suppress(OSError, ValueError):
        notebook = nbformat.v4.to_notebook_json(json.loads(file.read_bytes()))
    shown, places = (answer_digests(notebook), cells.comment_cells(notebook)) if notebook else ({}, {})
    comments = {each.name: each for each in grades[names[0]].notebook.comments}
    # All are read first, since two tests can share a comment.
    marked = [_MarkedAnswer(gradebook, grades[name], comments.get(places.get(name, name))) for name in names]
    for name, each in zip(names, marked, strict=True):
        each.follow(before.scores[name].answer_digest, after.scores[name], shown.get(name, ""), notebook)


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
