"""Reading and writing one question's marks and rubric in the gradebook."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from nbgrader import api
from sqlalchemy import and_, select, update
from sqlalchemy.exc import DatabaseError

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.grading.record import marks
from autograder.grading.record.database import locked
from autograder.grading.record.marks import MARKED_WORK, MARKS, RUBRICS, StoredMark, StoredRubric
from autograder.marking.questions import Question

LOCK_SECONDS = 0.2  # The page tries again by itself, and other markers wait meanwhile.


class Busy(CourseError):
    """The gradebook cannot be used now. The same request may succeed later."""


@dataclass(frozen=True)
class HandMark:
    """All that a marker can change about one answer."""

    stored: StoredMark
    needs_marking: bool
    comment: str

    @property
    def points(self) -> float | None:
        return self.stored.points


@dataclass(frozen=True)
class Answer:
    id: str  # nbgrader's id for the grade.
    student_id: str
    notebook_id: str
    comment_id: str | None
    auto_score: float | None
    extra_credit: float | None
    mark: HandMark

    @property
    def score(self) -> float | None:
        return self.auto_score if self.mark.points is None else self.mark.points


class Book:
    """One assignment's part of the gradebook."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.gradebook = api.Gradebook(course.database_url, course.course_id)
        self._cell_ids: dict[Any, dict[tuple[str, str], str]] = {}

    @contextmanager
    def opened(self, *, to_write: bool = False) -> Iterator[None]:
        """One transaction. Nothing stays open after it, because another command may replace the file."""
        if not self.course.database.exists():
            raise Busy(f"{self.course.database} is missing. `course restore` lists the backups.")
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.course, LOCK_SECONDS) if to_write else nullcontext())
            except CourseError as error:
                raise Busy(str(error)) from None
            stack.callback(self.gradebook.close)
            stack.callback(self._cell_ids.clear)
            try:
                yield
                self.gradebook.db.commit()
            except DatabaseError as error:
                raise Busy(f"{self.course.database} cannot be used: {error.orig}.") from error

    def answers(self, question: Question, only: str | None = None) -> list[Answer]:
        """In the order of their ids, which says nothing about the students."""
        grade, comment = api.Grade, api.Comment
        is_its_comment = and_(
            comment.notebook_id == grade.notebook_id,
            comment.cell_id == self._cell_id(question, question.comment_cell, api.SolutionCell, api.TaskCell),
        )
        columns = (grade.id, grade.notebook_id, grade.auto_score, grade.manual_score, grade.extra_credit)
        query = (
            select(*columns, grade.needs_manual_grade, api.SubmittedAssignment.student_id, MARKS.c.body)
            .add_columns(comment.id, comment.manual_comment)
            .join(api.SubmittedNotebook, api.SubmittedNotebook.id == grade.notebook_id)
            .join(api.SubmittedAssignment, api.SubmittedAssignment.id == api.SubmittedNotebook.assignment_id)
            .outerjoin(comment, is_its_comment)
            .outerjoin(MARKS, MARKS.c.id == grade.id)
            .where(grade.cell_id == self._question_id(question), *([grade.id == only] if only else []))
        )
        return [_answer(row) for row in self.gradebook.db.execute(query.order_by(grade.id)).all()]

    def write(self, answer: Answer, mark: HandMark) -> None:
        values = {"manual_score": mark.points, "needs_manual_grade": mark.needs_marking}
        self.gradebook.db.execute(update(api.Grade).where(api.Grade.id == answer.id).values(values))
        marks.store(self.gradebook, MARKS, answer.id, mark.stored.model_dump_json())
        if mark.comment != answer.mark.comment:
            statement = update(api.Comment).where(api.Comment.id == answer.comment_id)
            self.gradebook.db.execute(statement.values(manual_comment=mark.comment or None))

    def rubric(self, question: Question) -> StoredRubric:
        """The source's items, until a marker has ticked or changed one."""
        if body := marks.load(self.gradebook, RUBRICS, self._question_id(question)):
            return StoredRubric.model_validate_json(body)
        return StoredRubric(items=question.rubric.items, source_items=question.rubric.items)

    def write_rubric(self, question: Question, rubric: StoredRubric) -> None:
        marks.store(self.gradebook, RUBRICS, self._question_id(question), rubric.model_dump_json())

    def marked_texts(self, answer: Answer) -> dict[str, str] | None:
        """What the student's cells held when the answer was marked, if it has changed since."""
        return json.loads(marks.load(self.gradebook, MARKED_WORK, answer.id) or "null")

    def _question_id(self, question: Question) -> str:
        return self._cell_id(question, question.item.name, api.GradeCell, api.TaskCell)

    def _cell_id(self, question: Question, name: str, *kinds: Any) -> str:
        for kind in kinds:
            if kind not in self._cell_ids:
                query = select(api.Notebook.name, kind.name, kind.id).join(
                    kind, api.Notebook.id == kind.notebook_id
                )
                rows = self.gradebook.db.execute(
                    query.join(api.Assignment).where(api.Assignment.name == self.assignment)
                )
                self._cell_ids[kind] = {(notebook, cell): cell_id for notebook, cell, cell_id in rows}
            if found := self._cell_ids[kind].get((question.item.notebook, name)):
                return found
        return ""


def _answer(row: Any) -> Answer:
    grade_id, notebook_id, auto_score, points, extra_credit, waits, student_id, body, comment_id, comment = (
        row
    )
    needs_marking = waits or (points is None and auto_score is None)
    mark = HandMark(stored_mark(body, points), needs_marking, comment or "")
    return Answer(grade_id, student_id, notebook_id, comment_id, auto_score, extra_credit, mark)


@lru_cache(maxsize=8192)
def stored_mark(body: str | None, score: float | None) -> StoredMark:
    return StoredMark.model_validate_json(body or "{}").for_score(score)
