"""Opening nbgrader's gradebook, with one table of our own for what nbgrader has no place for."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import filelock
from nbgrader.api import Base, Gradebook
from nbgrader.dbutil import ALEMBIC_DIR
from sqlalchemy import Column, Integer, MetaData, String, Table, Text, create_engine, delete, select, text
from sqlalchemy.exc import DatabaseError

from autograder.base.errors import CourseError
from autograder.core.course import Course

FORMAT = 1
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
def open_gradebook(course: Course) -> Iterator[Gradebook]:
    """Also locks the work folder. The system lifts the lock when the process ends, however it ends."""
    course.workdir.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(course.workdir / ".lock", timeout=WAIT_SECONDS):
            if not course.database.exists():
                _create(course)
            with Gradebook(f"sqlite:///{course.database}", course.course_id) as gradebook:
                RECORDS.create(gradebook.engine, checkfirst=True)
                yield gradebook
    except filelock.Timeout:
        raise CourseError(
            f"Another `course` command is at work in {course.workdir}. Wait for it to end."
        ) from None
    except (DatabaseError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "orig", error)
        raise CourseError(
            f"{course.database} cannot be used: {cause}. Saved grades were not changed."
        ) from error


def load_records(gradebook: Gradebook, assignment: str, student_id: str | None = None) -> dict[str, Any]:
    query = select(RECORDS).where(RECORDS.c.assignment == assignment)
    if student_id is not None:
        query = query.where(RECORDS.c.student_id == student_id)
    rows = gradebook.db.execute(query).all()
    if any(row.format > FORMAT for row in rows):
        raise CourseError("This gradebook was written by a later version of `course`. Upgrade to open it.")
    return {row.student_id: json.loads(row.body) for row in rows}


def save_record(gradebook: Gradebook, assignment: str, student_id: str, body: dict[str, Any]) -> None:
    drop_record(gradebook, assignment, student_id)
    values = {"assignment": assignment, "student_id": student_id, "format": FORMAT, "body": json.dumps(body)}
    gradebook.db.execute(RECORDS.insert().values(values))


def drop_record(gradebook: Gradebook, assignment: str, student_id: str) -> None:
    gradebook.db.execute(
        delete(RECORDS).where(RECORDS.c.assignment == assignment, RECORDS.c.student_id == student_id)
    )


def copy_database(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
        original.backup(copy)


def _create(course: Course) -> None:
    """Under another name first, so that a crash leaves no half-made gradebook."""
    draft = course.workdir / ".gradebook.draft"
    for leftover in course.workdir.glob(f"{draft.name}*"):
        leftover.unlink()
    if course.own_database:
        copy_database(course.own_database, draft)
    else:
        _create_tables(draft)
    draft.replace(course.database)


def _create_tables(path: Path) -> None:
    # nbgrader would do this itself, but only with an `alembic` command on the PATH.
    from alembic.script import ScriptDirectory

    engine = create_engine(f"sqlite:///{path}")
    with engine.begin() as connection:
        Base.metadata.create_all(connection)
        connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL)"))
        head = ScriptDirectory(ALEMBIC_DIR).get_current_head()
        connection.execute(text("INSERT INTO alembic_version VALUES (:head)"), {"head": head})
    engine.dispose()
