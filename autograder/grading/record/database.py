"""Opening nbgrader's gradebook, with one table of our own for what nbgrader has no place for."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
from nbgrader.api import Gradebook
from sqlalchemy import Column, Integer, MetaData, String, Table, Text, delete, func, select
from sqlalchemy.exc import DatabaseError

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.grading.record import internals, marks
from autograder.grading.record.backups import GRADES, back_up, list_backups
from autograder.grading.record.internals import copy_database

FORMAT = 2  # Format 1 is read as it is, and a row becomes format 2 when it is next saved.
WAIT_SECONDS = 5
WHOLE_CLASS = ""  # The student id of the row about the assignment itself.

# It shares nbgrader's file so that a score and its explanation are saved in one transaction.
RECORDS = Table(
    "course_record",
    MetaData(),
    Column("assignment", String(128), primary_key=True),
    Column("student_id", String(128), primary_key=True),
    Column("format", Integer, nullable=False),
    Column("body", Text, nullable=False),
)


@contextmanager
def open_gradebook(course: Course, reason: str = "") -> Iterator[Gradebook]:
    """Locks the work folder, and backs up what has changed, before and after. `reason` names the backup."""
    with locked(course):
        _prepare(course)
        with Gradebook(course.database_url, course.course_id) as gradebook:
            RECORDS.create(gradebook.engine, checkfirst=True)
            if (gradebook.db.scalar(select(func.max(RECORDS.c.format))) or 0) > FORMAT:
                raise CourseError(
                    "This gradebook was written by a later version of `course`. Upgrade to open it."
                )
            marks.create_tables(gradebook)
            back_up(course, f"before {reason}" if reason else "as found")
            yield gradebook
        back_up(course, f"after {reason}" if reason else "changed")


@contextmanager
def locked(course: Course, wait: float | None = None) -> Iterator[None]:
    """The system lifts the lock when the process ends, however it ends."""
    course.workdir.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(course.workdir / ".lock", timeout=WAIT_SECONDS if wait is None else wait):
            yield
    except filelock.Timeout:
        raise CourseError(
            f"Another `course` command is at work in {course.workdir}. Wait for it to end."
        ) from None
    except (DatabaseError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "orig", error)
        raise CourseError(
            f"{course.database} cannot be used: {cause}. Saved grades were not changed."
        ) from error


def was_graded(course: Course) -> bool:
    """Whether the work folder shows that it had a gradebook with scores in it."""
    return bool(list_backups(course) or any(course.workdir.glob("autograded/*/*/*.ipynb")))


def load_records(gradebook: Gradebook, assignment: str, student_id: str | None = None) -> dict[str, Any]:
    query = select(RECORDS).where(RECORDS.c.assignment == assignment)
    if student_id is not None:
        query = query.where(RECORDS.c.student_id == student_id)
    try:
        return {row.student_id: json.loads(row.body) for row in gradebook.db.execute(query)}
    except ValueError:
        raise CourseError(
            "A record in the gradebook is damaged. `course restore` lists the backups."
        ) from None


def save_record(gradebook: Gradebook, assignment: str, student_id: str, body: dict[str, Any]) -> None:
    drop_record(gradebook, assignment, student_id)
    values = {"assignment": assignment, "student_id": student_id, "format": FORMAT, "body": json.dumps(body)}
    gradebook.db.execute(RECORDS.insert().values(values))


def drop_record(gradebook: Gradebook, assignment: str, student_id: str) -> None:
    gradebook.db.execute(
        delete(RECORDS).where(RECORDS.c.assignment == assignment, RECORDS.c.student_id == student_id)
    )


def require_sound(course: Course) -> None:
    """Starting again after a loss would overwrite the last marks."""
    path = course.database
    if path.exists() and (damage := internals.damage_in(path)):
        raise _lost(course, f"cannot be used: {damage}")
    has_records = path.exists() and internals.row_count(path, RECORDS.name)
    has_scores = path.exists() and internals.row_count(path, "submitted_assignment")
    if (not has_records and any(course.workdir.glob(GRADES))) or (
        not has_records and not has_scores and was_graded(course)
    ):
        raise _lost(course, "has lost its grades" if path.exists() else "is missing")


def _prepare(course: Course) -> None:
    """Makes or upgrades the gradebook."""
    require_sound(course)
    path = course.database
    if not path.exists() or not path.stat().st_size:
        _replace(course, course.own_database)
    elif internals.has_old_schema(path):
        back_up(course, "old schema", for_good=True)
        # A copy that was never usable holds nothing new, and the course's own may have moved on.
        has_records = internals.row_count(path, RECORDS.name)
        _replace(course, path if has_records else course.own_database or path)


def _replace(course: Course, source: Path | None) -> None:
    """Under another name first, so that a crash leaves no half-made gradebook."""
    draft = course.workdir / ".gradebook.draft"
    for leftover in course.workdir.glob(f"{draft.name}*"):
        leftover.unlink()
    if source:
        if damage := internals.damage_in(source):
            raise CourseError(f"{source} cannot be used: {damage}. Put a sound copy of it in its place.")
        copy_database(source, draft)
    if internals.has_old_schema(draft):
        internals.bring_schema_up_to_date(draft)
    draft.replace(course.database)


def _lost(course: Course, problem: str) -> CourseError:
    if backups := list_backups(course):
        advice = f"`course restore {backups[0].name}` goes back to the latest backup."
    else:
        advice = (
            "There is no backup for `course restore`, so put your own copy of the file in its place. "
            f"Without one, keep this folder: {GRADES} and feedback/ have the last marks. "
            "Set COURSE_WORKDIR to a new folder, and grade the downloads again."
        )
    return CourseError(f"{course.database} {problem}. Nothing was changed, so that no mark is lost. {advice}")
