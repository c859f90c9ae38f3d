"""One assignment's answers and their marks. Every mark is written here, wherever it was given."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nbgrader import api
from pydantic import BaseModel
from sqlalchemy import Table, select, update
from sqlalchemy.exc import DatabaseError

from autograder.base.errors import CourseError
from autograder.base.files import digest
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.results import Status
from autograder.core.rubric import RubricItem, ticked_points
from autograder.grading.export import current_results, require_graded
from autograder.grading.record import marks
from autograder.grading.record.database import locked
from autograder.grading.record.marks import HISTORIES, MARKS, RUBRICS, StoredMark, StoredRubric, stored_mark
from autograder.grading.report.rendering import pictures_among
from autograder.marking.answers import (
    AnswerCells,
    AnswerSummary,
    SourceQuestion,
    like_order,
    read_question,
    summaries_in,
)

MAX_COMMENT_CHARACTERS = 10_000
NUMBER = re.compile(r"[-+]?([0-9]{1,6}([.,][0-9]*)?|[.,][0-9]+)")


@dataclass(frozen=True)
class HandMark:
    """All that a marker can change about one answer."""

    stored: StoredMark
    needs_manual_grade: bool  # As nbgrader has it: there is no score, or the work has changed since.
    comment: str
    extra_credit: float | None = None

    @property
    def points(self) -> float | None:
        return self.stored.points

    @property
    def needs_marking(self) -> bool:
        return self.needs_manual_grade or bool(self.stored.new_items)

    def with_stored(self, **changes: Any) -> "HandMark":
        return replace(self, stored=self.stored.model_copy(update=changes))

    def signed(self, marker: str) -> "HandMark":
        return replace(self, needs_manual_grade=False).with_stored(marker=marker, time=datetime.now(UTC))

    def stamps(self) -> dict[str, str]:
        """What a history keeps of each part. With its time, no two markers' scores are taken for one."""
        return {
            "score": short_digest(self.stored.time or self.points),
            "comment": comment_digest(self.comment),
            "come_back": str(self.stored.come_back),
            "extra_credit": str(float(self.extra_credit or 0)),
        }


@dataclass(frozen=True)
class StudentAnswer:
    """One student's answer to one question, as the gradebook has it."""

    question: SourceQuestion
    id: str  # nbgrader's id for the grade.
    student_id: str
    notebook_id: str
    comment_id: str | None
    auto_score: float | None
    mark: HandMark


class MarkChange(NamedTuple):
    answer: StudentAnswer
    mark: HandMark  # What it becomes.


class TypedPoints(BaseModel, extra="forbid"):
    """The numbers are as the marker typed them."""

    ticked: tuple[str, ...] = ()
    adjustment: str = ""
    points: str = ""  # In place of an adjustment: the total.


class MarkEdit(BaseModel, extra="forbid"):
    """What is left out stays as it is."""

    score: TypedPoints | Literal["full", "zero", "keep", "clear"] | None = None
    comment: str | None = None
    come_back: bool | None = None
    extra_credit: str | None = None


def _scored(
    before: StoredMark, score: TypedPoints | str, items: Sequence[RubricItem], max_points: float
) -> StoredMark:
    if score == "keep":
        if before.points is None or before.points > max_points:
            raise CourseError(f"There is no mark between 0 and {max_points:g} to keep. Give a new one.")
        return before.model_copy(update={"new_items": ()})
    if score == "full":
        earning = tuple(item.key for item in items if item.points > 0)
        score = TypedPoints(ticked=earning) if earning else TypedPoints(points=str(max_points))
    score = score if isinstance(score, TypedPoints) else TypedPoints()
    ticked = tuple(item.key for item in items if item.key in score.ticked)
    is_by_items = bool(ticked or (items and not score.points.strip()))
    by_items = ticked_points(items, ticked, max_points)
    if score.points.strip():
        adjustment = round(points_within(score.points, max_points) - by_items, 4)
    else:
        adjustment = parse_points(score.adjustment.strip() or "0")
    points = round(by_items + adjustment, 4)
    is_outside = (adjustment > 0 and points > max_points) or (adjustment < 0 and points < 0)
    if is_outside and adjustment != before.adjustment:
        raise CourseError(f"That would make {points:g} points, which is not between 0 and {max_points:g}.")
    return StoredMark(
        points=min(max(points, 0), max_points),
        ticked=ticked if is_by_items else None,
        adjustment=adjustment,
        come_back=before.come_back,
    )


def parse_points(typed: str) -> float:
    text = unicodedata.normalize("NFKC", typed).strip().replace("−", "-")
    if not NUMBER.fullmatch(text):
        raise CourseError(f"“{typed:.40}” is not a number. Write points as 2, 1.5 or 1,5.")
    return round(float(text.replace(",", ".")), 4) + 0


def points_within(typed: str, max_points: float) -> float:
    if not 0 <= (points := parse_points(typed)) <= round(max_points, 4):
        raise CourseError(f"{typed.strip()} is not between 0 and {max_points:g}.")
    return points


# The one test for a conflict: a marker may replace only what they have seen.


class Conflict(CourseError):
    """What the page or the sheet showed has changed since, so its change was not made."""


class MarkVersion(BaseModel, frozen=True):
    """Short digests of what a marker saw. They come back with each change. None is not compared."""

    work: str = ""
    points: str = ""
    comment: str = ""
    details: str | None = None  # How the points are made up.
    items: str | None = None
    max_points: float | None = None

    def with_mark(self, mark: HandMark) -> "MarkVersion":
        stored = mark.stored
        details = (stored.ticked, float(stored.adjustment), stored.new_items, float(mark.extra_credit or 0))
        points, comment = points_digest(mark.points, mark.needs_marking), comment_digest(mark.comment)
        return self.model_copy(
            update={"points": points, "details": short_digest(details), "comment": comment}
        )


def short_digest(value: object) -> str:
    return digest([str(value)])[:8]


def points_digest(points: float | None, needs_marking: bool) -> str:
    return short_digest(f"{points if points is None else round(float(points), 4)} {needs_marking}")


def comment_digest(comment: str) -> str:
    """A spreadsheet may change its spaces and line ends."""
    return digest(unicodedata.normalize("NFKC", comment).split())[:8]


def _require_seen(seen: MarkVersion, now: MarkVersion, before: HandMark, after: HandMark) -> None:
    """A change that is sent again, because its reply was lost, replaces nothing and is no conflict."""
    if seen.work != now.work:
        raise Conflict("The student's work has been replaced since it was shown.")
    then = now.with_mark(after)
    if (then.points, then.details) != (now.points, now.details):
        if seen.max_points not in (None, now.max_points):
            raise Conflict(f"The question now has {now.max_points:g} points.")
        if seen.items not in (None, now.items) and after.stored.ticked is not None:
            raise Conflict("The rubric has been changed since it was shown.")
        if seen.points != now.points or seen.details not in (None, now.details):
            raise Conflict(who_gave(before))
    if now.comment not in (seen.comment, then.comment):
        raise Conflict(f"The comment has been changed meanwhile, to “{before.comment:.300}”.")


def who_gave(mark: HandMark) -> str:
    if mark.points is None:
        return "The mark has been cleared meanwhile."
    return f"{mark.stored.marker or 'Someone'} gave this answer {mark.points:g} meanwhile."


class GradebookBusy(CourseError):
    """The gradebook cannot be used now. The same request may succeed later."""


class Classwork:
    """Call `refresh` outside `opened`, and the other methods inside it."""

    lock_seconds: float | None = None  # As long as any command waits.

    def __init__(self, course: Course, assignment: str) -> None:
        require_graded(course, assignment)
        self.course, self.assignment = course, assignment
        self.gradebook = api.Gradebook(course.database_url, course.course_id)
        self.questions: dict[str, SourceQuestion] = {}  # By column.
        self._cell_ids: dict[tuple[str, str, str], str] = {}
        # Making a path takes longer than all else that is done for each answer.
        self._path = cache(lambda student, name: course.autograded(student, assignment) / f"{name}.ipynb")
        self._summaries = cache(lambda path, _written_at: summaries_in(path, self.questions.values()))
        self._load()

    @contextmanager
    def opened(self, *, to_write: bool = False) -> Iterator[None]:
        """One transaction. Nothing stays open after it, because another command may replace the file."""
        if not self.course.database.exists():
            raise GradebookBusy(f"{self.course.database} is missing. `course restore` lists the backups.")
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.course, self.lock_seconds) if to_write else nullcontext())
            except CourseError as error:
                raise GradebookBusy(str(error)) from None
            stack.callback(self.gradebook.close)
            stack.callback(self._cell_ids.clear)
            try:
                yield
                self.gradebook.db.commit()
            except DatabaseError as error:
                raise GradebookBusy(f"{self.course.database} cannot be used: {error.orig}.") from error

    # The questions and the students, which other commands and the author may change while people mark.

    def refresh(self, *, with_marks: bool = False) -> None:
        """`with_marks` also makes `students` follow the latest marks."""
        with suppress(GradebookBusy):
            if self._file_times() != self._loaded_at:
                self._load()
            elif with_marks and _written_at(self.course.database) != self._students_at:
                self._load_students()

    def _load(self) -> None:
        loaded_at = self._file_times()
        self._load_students()
        assignment = Assignment.load(self.course, self.assignment)
        questions = {item.column: read_question(self.course, assignment, item) for item in self._items}
        if questions != self.questions:
            self._summaries.cache_clear()
        self.pictures = pictures_among(assignment.files)
        self.questions, self._loaded_at = questions, loaded_at

    def _load_students(self) -> None:
        with self.opened():
            self._students_at = _written_at(self.course.database)
            results = current_results(self.gradebook, self.course, self.assignment)
        self._items, self.students = results.items, {each.student_id: each for each in results.students}
        # Not the work that has been withdrawn, or whose student is excused.
        self._offered = {
            each.work_id for each in results.students if each.marks and each.status != Status.EXCUSED
        }

    def _file_times(self) -> list[int]:
        """Every command that changes the class ends by writing grades.csv."""
        sources = sorted(self.course.source(self.assignment).glob("*.ipynb"))
        settings = sorted([*self.course.workdir.glob("*.toml"), *self.course.workdir.glob("roster.*")])
        return [*map(_written_at, (self.course.out(self.assignment) / "grades.csv", *settings, *sources))]

    def question(self, column: str) -> SourceQuestion:
        if column not in self.questions:
            raise CourseError(f"{self.assignment} has no question named {column}.")
        return self.questions[column]

    # Reading answers.

    def answers(self, question: SourceQuestion) -> list[StudentAnswer]:
        return [each for each in self.all_answers(question) if each.student_id in self._offered]

    def answer(self, question: SourceQuestion, answer_id: str) -> StudentAnswer:
        found = self.all_answers(question, api.Grade.id == answer_id)
        if not found or found[0].student_id not in self._offered:
            raise CourseError("This work has been set aside, or its student excused, so it takes no mark.")
        return found[0]

    def all_answers(self, question: SourceQuestion, *conditions: Any) -> list[StudentAnswer]:
        """With those that are set aside. In the order of their ids, which says nothing about the students."""
        grade, comment = api.Grade, api.Comment
        notebook, work = api.SubmittedNotebook, api.SubmittedAssignment
        comment_cell = self._cell_id(question, question.comment_cell, "SolutionCell")
        query = (
            select(grade.id, work.student_id, grade.notebook_id, comment.id, grade.auto_score)
            .add_columns(MARKS.c.body, grade.manual_score, grade.needs_manual_grade)
            .add_columns(comment.manual_comment, grade.extra_credit)
            .join_from(grade, notebook, notebook.id == grade.notebook_id)
            .join(work, work.id == notebook.assignment_id)
            .outerjoin(comment, (comment.notebook_id == notebook.id) & (comment.cell_id == comment_cell))
            .outerjoin(MARKS, MARKS.c.id == grade.id)
            .where(grade.cell_id == self._question_id(question), *conditions)
        )
        answers, rows = [], self.gradebook.db.execute(query.order_by(grade.id)).all()
        for key, student, notebook_id, comment_id, auto_score, body, points, waits, text, extra in rows:
            waits = waits or (points is None and auto_score is None)
            mark = HandMark(stored_mark(body, points), waits, text or "", extra)
            answers.append(StudentAnswer(question, key, student, notebook_id, comment_id, auto_score, mark))
        return answers

    def in_like_order(self, question: SourceQuestion) -> list[StudentAnswer]:
        answers = self.answers(question)
        summaries = [*map(self.summary, answers)]
        order = like_order(tuple(each.text for each in summaries))
        # One variant at a time, so that the model answer seldom changes.
        return [answers[place] for place in sorted(order, key=lambda place: summaries[place].variant)]

    def cells(self, answer: StudentAnswer) -> AnswerCells:
        return AnswerCells(self._path(answer.student_id, answer.question.item.notebook), answer.question)

    def summary(self, answer: StudentAnswer) -> AnswerSummary:
        path = self._path(answer.student_id, answer.question.item.notebook)
        return self._summaries(path, _written_at(path))[answer.question.item.column]

    def version(self, answer: StudentAnswer) -> MarkVersion:
        items, max_points = self.rubric_version(answer.question), round(answer.question.item.max_points, 4)
        version = MarkVersion(work=self.cells(answer).version(), items=items, max_points=max_points)
        return version.with_mark(answer.mark)

    # Writing marks.

    def edited(self, answer: StudentAnswer, edit: MarkEdit, marker: str) -> HandMark:
        """Only a score ends the wait for a marker. A comment or a flag does not."""
        mark, question = answer.mark, answer.question
        # With its last tick taken away, an answer is not marked. It has not been given 0.
        if edit.score in ("clear", TypedPoints()):
            cleared = StoredMark(come_back=mark.stored.come_back)
            mark = replace(mark, stored=cleared, needs_manual_grade=answer.auto_score is None)
        elif edit.score:
            stored = _scored(mark.stored, edit.score, self.rubric(question).items, question.item.max_points)
            mark = replace(mark, stored=stored).signed(marker)
        if edit.come_back is not None:
            mark = mark.with_stored(come_back=edit.come_back)
        if edit.comment is not None:
            if edit.comment.strip() and not answer.comment_id:
                raise CourseError(
                    "This test has no answer cell above it, so there is no place for a comment."
                )
            if len(edit.comment) > MAX_COMMENT_CHARACTERS:
                raise CourseError(f"A comment can have at most {MAX_COMMENT_CHARACTERS:,} characters.")
            comment = edit.comment.replace("\r\n", "\n").encode(errors="replace").decode()
            mark = replace(mark, comment=comment if comment.strip() else "")
        if edit.extra_credit is not None:
            mark = replace(mark, extra_credit=parse_points(edit.extra_credit) if edit.extra_credit else None)
            if (mark.extra_credit or 0) < 0:
                raise CourseError("Extra credit cannot be negative.")
        return mark

    def give(self, answer: StudentAnswer, mark: HandMark, seen: MarkVersion) -> bool:
        """Returns whether anything changed. Raises `Conflict` if the marker has not seen what it replaces."""
        self.cells(answer).require_readable()
        now, before = self.version(answer), answer.mark
        _require_seen(seen, now, before, mark)
        has_same_notes = mark.comment == before.comment and mark.stored.come_back == before.stored.come_back
        if has_same_notes and now.with_mark(mark) == now:
            return False
        if mark.stored.ticked is not None:
            self._store(RUBRICS, answer.question, self.rubric(answer.question).model_dump_json())
        self.write(answer, mark)
        return True

    def write(self, answer: StudentAnswer, mark: HandMark) -> None:
        grade = update(api.Grade).filter_by(id=answer.id).values(extra_credit=mark.extra_credit)
        comment = update(api.Comment).filter_by(id=answer.comment_id)
        run = self.gradebook.db.execute
        run(grade.values(manual_score=mark.points, needs_manual_grade=mark.needs_manual_grade))
        run(comment.values(manual_comment=mark.comment or None))
        marks.store(self.gradebook, MARKS, answer.id, mark.stored.model_dump_json())
        for part, stamp in mark.stamps().items() - answer.mark.stamps().items():
            self.set_history(answer, part, [*self.history(answer, part), stamp])

    def history(self, answer: StudentAnswer, part: str) -> list[str]:
        """The oldest first. Two copies of a work folder agree on it up to the time of the copy."""
        return self._history(_history_key(answer, part), answer.mark.stamps()[part])

    def set_history(self, answer: StudentAnswer, part: str, history: Sequence[str]) -> None:
        marks.store(self.gradebook, HISTORIES, _history_key(answer, part), " ".join(history))

    def _history(self, key: str, now: str) -> list[str]:
        kept = (marks.load(self.gradebook, HISTORIES, key) or "").split()
        return kept if kept[-1:] == [now] else [*kept, now]  # Plain formgrader keeps no history.

    # Rubrics.

    def stored_rubric(self, question: SourceQuestion) -> StoredRubric | None:
        body = marks.load(self.gradebook, RUBRICS, self._question_id(question))
        return StoredRubric.model_validate_json(body) if body else None

    def rubric(self, question: SourceQuestion) -> StoredRubric:
        """The source's items, until a marker has ticked or changed one."""
        items = question.rubric.items
        return self.stored_rubric(question) or StoredRubric(items=items, source_items=items)

    def rubric_version(self, question: SourceQuestion) -> str:
        return _items_digest(self.rubric(question).items)

    def rubric_history(self, question: SourceQuestion) -> list[str]:
        return self._history(self._question_id(question), self.rubric_version(question))

    def rubric_changes(self, question: SourceQuestion, items: Sequence[RubricItem]) -> list[MarkChange]:
        """The marks that change if the rubric has these items. Their markers and times stay."""
        keys, max_points = {item.key for item in self.rubric(question).items}, question.item.max_points
        return [
            MarkChange(each, replace(each.mark, stored=stored))
            for each in self.all_answers(question)
            if (stored := each.mark.stored.with_rubric(items, keys, max_points)) != each.mark.stored
        ]

    def change_rubric(self, question: SourceQuestion, new: StoredRubric, history: Sequence[str] = ()) -> None:
        """`history` is that of a rubric which comes from a copy of the work folder."""
        for change in self.rubric_changes(question, new.items):
            self.write(*change)
        history = history or [*self.rubric_history(question), _items_digest(new.items)]
        self._store(HISTORIES, question, " ".join(history))
        self._store(RUBRICS, question, new.model_dump_json())

    def _store(self, table: Table, question: SourceQuestion, body: str) -> None:
        marks.store(self.gradebook, table, self._question_id(question), body)

    def _question_id(self, question: SourceQuestion) -> str:
        return self._cell_id(question, question.item.name, "GradeCell")

    def _cell_id(self, question: SourceQuestion, name: str, kind: str) -> str:
        """A task's one cell holds both its grade and its comment."""
        ids, cell, notebook = self._cell_ids, api.BaseCell, question.item.notebook
        if not ids:
            query = select(api.Notebook.name, cell.name, cell.type, cell.id).join(api.Notebook.assignment)
            query = query.where(cell.notebook_id == api.Notebook.id, api.Assignment.name == self.assignment)
            ids |= {row[:3]: row.id for row in self.gradebook.db.execute(query)}
        return ids.get((notebook, name, kind)) or ids.get((notebook, name, "TaskCell"), "")


def _history_key(answer: StudentAnswer, part: str) -> str:
    return f"{answer.comment_id if part == 'comment' else answer.id} {part}"


def _items_digest(items: Sequence[RubricItem]) -> str:
    return short_digest([(item.key, float(item.points), item.text) for item in items])


def _written_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
