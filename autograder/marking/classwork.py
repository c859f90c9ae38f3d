"""One assignment's questions, answers and marks. Every mark is written here, wherever it was given."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nbgrader import api
from sqlalchemy import and_, select, update
from sqlalchemy.exc import DatabaseError

from autograder.base.errors import CourseError
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.results import Status
from autograder.core.rubric import RubricItem
from autograder.grading.export import current_results, require_graded
from autograder.grading.record import marks
from autograder.grading.record.database import locked
from autograder.grading.record.marks import HISTORIES, MARKS, RUBRICS, StoredRubric, stored_mark
from autograder.grading.report.rendering import pictures_among
from autograder.marking.answers import AnswerCells, SourceQuestion, Summaries, like_order, load_questions
from autograder.marking.edits import (
    HandMark,
    MarkEdit,
    MarkVersion,
    StudentAnswer,
    comment_digest,
    edited,
    require_seen,
    short_digest,
)


class GradebookBusy(CourseError):
    """The gradebook cannot be used now. The same request may succeed later."""


@dataclass(frozen=True)
class MarkChange:
    answer: StudentAnswer
    mark: HandMark  # What it becomes.


def stamps(mark: HandMark) -> dict[str, str]:
    """What a history keeps of each part. With its time, no two markers' scores are taken for one."""
    return {
        "score": short_digest(mark.stored.time or mark.points),
        "comment": comment_digest(mark.comment),
        "come_back": str(mark.stored.come_back),
        "extra_credit": str(float(mark.extra_credit or 0)),
    }


class Classwork:
    """Call `refresh` outside `opened`, and the other methods inside it."""

    lock_seconds: float | None = None  # As long as any command waits.

    def __init__(self, course: Course, assignment: str) -> None:
        require_graded(course, assignment)
        self.course, self.assignment = course, assignment
        self.gradebook = api.Gradebook(course.database_url, course.course_id)
        self.summaries = Summaries()
        self._cell_ids: dict[Any, dict[tuple[str, str], str]] = {}
        self._paths: dict[tuple[str, str], Path] = {}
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
        self.questions = load_questions(self.course, assignment, self._items)
        self.pictures = pictures_among(assignment.files)
        self.summaries.ask_for(self.questions.values())
        self._loaded_at = loaded_at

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
        is_its_comment = and_(
            comment.notebook_id == grade.notebook_id,
            comment.cell_id == self._cell_id(question, question.comment_cell, api.SolutionCell, api.TaskCell),
        )
        query = (
            select(grade.id, api.SubmittedAssignment.student_id, grade.notebook_id, comment.id)
            .add_columns(grade.auto_score, MARKS.c.body, grade.manual_score, grade.needs_manual_grade)
            .add_columns(comment.manual_comment, grade.extra_credit)
            .select_from(grade)
            .join(api.SubmittedNotebook, api.SubmittedNotebook.id == grade.notebook_id)
            .join(api.SubmittedAssignment, api.SubmittedAssignment.id == api.SubmittedNotebook.assignment_id)
            .outerjoin(comment, is_its_comment)
            .outerjoin(MARKS, MARKS.c.id == grade.id)
            .where(grade.cell_id == self._question_id(question), *conditions)
        )
        return [_answer(*row) for row in self.gradebook.db.execute(query.order_by(grade.id)).all()]

    def in_like_order(self, question: SourceQuestion) -> list[StudentAnswer]:
        answers = self.answers(question)
        summaries = [self.summaries.get(self.path(question, each), question) for each in answers]
        order = like_order(tuple(each.text for each in summaries))
        # One variant at a time, so that the model answer seldom changes.
        return [answers[place] for place in sorted(order, key=lambda place: summaries[place].variant)]

    def path(self, question: SourceQuestion, answer: StudentAnswer) -> Path:
        key = (answer.student_id, question.item.notebook)
        if key not in self._paths:  # Making a path takes longer than all else that is done for each answer.
            self._paths[key] = self.course.autograded(key[0], self.assignment) / f"{key[1]}.ipynb"
        return self._paths[key]

    def cells(self, question: SourceQuestion, answer: StudentAnswer) -> AnswerCells:
        return AnswerCells.read(self.path(question, answer), question)

    def version(self, question: SourceQuestion, answer: StudentAnswer) -> MarkVersion:
        work, items = self.cells(question, answer).version(question), self.rubric_version(question)
        version = MarkVersion(work=work, items=items, max_points=round(question.item.max_points, 4))
        return version.with_mark(answer.mark)

    # Writing marks.

    def edited(
        self, question: SourceQuestion, answer: StudentAnswer, edit: MarkEdit, marker: str
    ) -> HandMark:
        return edited(answer, edit, self.rubric(question).items, question.item.max_points, marker)

    def give(
        self, question: SourceQuestion, answer: StudentAnswer, mark: HandMark, seen: MarkVersion
    ) -> bool:
        """Returns whether anything changed. Raises `Conflict` if the marker has not seen what it replaces."""
        self.cells(question, answer).require_readable()
        now, before = self.version(question, answer), answer.mark
        require_seen(seen, now, before, mark)
        is_same_score = now.with_mark(replace(mark, comment=before.comment)) == now
        if is_same_score and (mark.comment, mark.stored.come_back) == (
            before.comment,
            before.stored.come_back,
        ):
            return False
        if mark.stored.ticked is not None:
            self._write_rubric(question, self.rubric(question))
        self.write(MarkChange(answer, mark))
        return True

    def write(self, change: MarkChange) -> None:
        answer, mark, run = change.answer, change.mark, self.gradebook.db.execute
        values = {
            "manual_score": mark.points,
            "needs_manual_grade": mark.needs_manual_grade,
            "extra_credit": mark.extra_credit,
        }
        run(update(api.Grade).where(api.Grade.id == answer.id).values(values))
        marks.store(self.gradebook, MARKS, answer.id, mark.stored.model_dump_json())
        comment = update(api.Comment).where(api.Comment.id == answer.comment_id)
        run(comment.values(manual_comment=mark.comment or None))
        before = stamps(answer.mark)
        for part, stamp in stamps(mark).items():
            if stamp != before[part]:
                self.set_history(answer, part, [*self.history(answer, part), stamp])

    def history(self, answer: StudentAnswer, part: str) -> list[str]:
        """The oldest first. Two copies of a work folder agree on it up to the time of the copy."""
        return self._history(_history_key(answer, part), stamps(answer.mark)[part])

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
        keys = {item.key for item in self.rubric(question).items}
        return [
            MarkChange(each, replace(each.mark, stored=stored))
            for each in self.all_answers(question)
            if (stored := each.mark.stored.with_rubric(items, keys, question.item.max_points))
            != each.mark.stored
        ]

    def change_rubric(
        self, question: SourceQuestion, rubric: StoredRubric, history: Sequence[str] = ()
    ) -> None:
        """`history` is that of a rubric which comes from a copy of the work folder."""
        for change in self.rubric_changes(question, rubric.items):
            self.write(change)
        history = history or [*self.rubric_history(question), _items_digest(rubric.items)]
        marks.store(self.gradebook, HISTORIES, self._question_id(question), " ".join(history))
        self._write_rubric(question, rubric)

    def _write_rubric(self, question: SourceQuestion, rubric: StoredRubric) -> None:
        marks.store(self.gradebook, RUBRICS, self._question_id(question), rubric.model_dump_json())

    def _question_id(self, question: SourceQuestion) -> str:
        return self._cell_id(question, question.item.name, api.GradeCell, api.TaskCell)

    def _cell_id(self, question: SourceQuestion, name: str, *kinds: Any) -> str:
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


def _answer(*row: Any) -> StudentAnswer:
    grade_id, student_id, notebook_id, comment_id, auto_score, body, points, waits, comment, extra_credit = (
        row
    )
    waits = waits or (points is None and auto_score is None)
    mark = HandMark(stored_mark(body, points), waits, comment or "", extra_credit)
    return StudentAnswer(grade_id, student_id, notebook_id, comment_id, auto_score, mark)


def _history_key(answer: StudentAnswer, part: str) -> str:
    return f"{answer.comment_id if part == 'comment' else answer.id} {part}"


def _items_digest(items: Sequence[RubricItem]) -> str:
    return short_digest([(item.key, float(item.points), item.text) for item in items])


def _written_at(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0
