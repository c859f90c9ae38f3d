"""Opening nbgrader's gradebook, and keeping the record of the class in tables of our own beside its tables.

They share one file, so that a score and its explanation are saved in one transaction, and a backup is whole.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import filelock
from nbgrader.api import Gradebook
from pydantic import ValidationError
from sqlalchemy import Column, Integer, MetaData, String, Table, Text, literal_column, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DatabaseError

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.core.record import AssignmentRecord, Attempt, AttemptScores, Delivery, Fact, Record, Student
from autograder.grading.record import internals, marks
from autograder.grading.record.backups import GRADES, back_up, list_backups
from autograder.grading.record.internals import copy_database

FORMAT = 3
WAIT_SECONDS = 5
Stored = TypeVar("Stored", bound=Fact)

TABLES = MetaData()
# Formats 1 and 2 kept everything here. Now it has one row, by which every release knows the format.
RECORDS = Table(
    "course_record",
    TABLES,
    Column("assignment", String(128), primary_key=True),
    Column("student_id", String(128), primary_key=True),
    Column("format", Integer, nullable=False),
    Column("body", Text, nullable=False),
)
STUDENTS, ASSIGNMENTS, DELIVERIES, ATTEMPTS, SCORES, SENT = (
    Table(
        f"course_{name}",
        TABLES,
        Column("assignment", String(128), primary_key=True),
        Column("key", String(128), primary_key=True),
        Column("body", Text, nullable=False),
    )
    for name in ("student", "assignment", "delivery", "attempt", "scores", "sent")
)


@contextmanager
def open_gradebook(course: Course, reason: str = "", *, backs_up: bool = True) -> Iterator[Gradebook]:
    """Locks the work folder, and backs up what has changed, before and after. `reason` names the backup."""
    with locked(course):
        _prepare(course)
        with Gradebook(course.database_url, course.course_id) as gradebook:
            found = internals.format_of(course.database)
            if found > FORMAT:
                raise CourseError(
                    "This gradebook was written by a later version of `course`. Upgrade to open it."
                )
            TABLES.create_all(gradebook.engine)
            marks.create_tables(gradebook)
            internals.add_indexes(gradebook)
            if found < FORMAT:
                _upgrade(gradebook, course, found)
            if backs_up:
                back_up(course, f"before {reason}" if reason else "as found")
            yield gradebook
        if backs_up:
            back_up(course, f"after {reason}" if reason else "changed")


@contextmanager
def read_gradebook(course: Course) -> Iterator[Gradebook]:
    """With no lock and no backup. Only a gradebook that has to be made or upgraded first is written."""
    with _explained(course):
        require_sound(course)
        if not course.database.exists() or internals.format_of(course.database) != FORMAT:
            with open_gradebook(course):
                pass
        with Gradebook(course.database_url, course.course_id) as gradebook:
            yield gradebook


@contextmanager
def locked(course: Course, wait: float | None = None) -> Iterator[None]:
    """The system lifts the lock when the process ends, however it ends."""
    course.make_workdir()
    with (
        _explained(course),
        filelock.FileLock(course.workdir / ".lock", timeout=WAIT_SECONDS if wait is None else wait),
    ):
        yield


def was_graded(course: Course) -> bool:
    """Whether the work folder shows that it had a gradebook with scores in it."""
    return bool(list_backups(course) or any(course.workdir.glob("autograded/*/*/*.ipynb")))


def load_assignments(gradebook: Gradebook) -> list[AssignmentRecord]:
    """Without their deliveries, attempts and scores."""
    return [each for _, _, each in _load(gradebook, ASSIGNMENTS, AssignmentRecord)]


def load_record(gradebook: Gradebook, name: str = "") -> Record:
    """Of the scores, only those of the assignment that is named."""
    record = Record({key: each for _, key, each in _load(gradebook, STUDENTS, Student)})
    record.assignments = {each.name: each for each in load_assignments(gradebook)}
    for assignment, _, delivery in _load(gradebook, DELIVERIES, Delivery):
        record.of(assignment).deliveries.append(delivery)
    for assignment, key, attempt in _load(gradebook, ATTEMPTS, Attempt):
        record.of(assignment).attempts[key] = attempt
    for assignment, key, scores in _load(gradebook, SCORES, AttemptScores, name):
        record.of(assignment).scores[key] = scores
    return record


def save_record(gradebook: Gradebook, record: Record) -> None:
    """All but the scores, in one transaction."""
    _save(gradebook, STUDENTS, "", record.students)
    for name, assignment in record.assignments.items():
        _save(gradebook, ASSIGNMENTS, name, {"": assignment})
        _save(
            gradebook,
            DELIVERIES,
            name,
            {str(place): each for place, each in enumerate(assignment.deliveries)},
        )
        _save(gradebook, ATTEMPTS, name, assignment.attempts)
    gradebook.db.commit()


def save_scores(gradebook: Gradebook, name: str, attempt: str, scores: AttemptScores) -> None:
    """The caller commits."""
    _put(gradebook, SCORES, name, {attempt: scores.model_dump_json(exclude_defaults=True)})


def deliveries_in(path: Path) -> list[tuple[str, Delivery]]:
    """Each with its assignment. None, if the gradebook is damaged or in an earlier format."""
    if not path.is_file() or internals.damage_in(path) or not internals.row_count(path, DELIVERIES.name):
        return []
    with internals.connect(path) as connection:
        return [
            (row.assignment, Delivery.model_validate_json(row.body))
            for row in connection.execute(select(DELIVERIES))
        ]


def load_sent(course: Course, name: str) -> dict[str, str]:
    """What has gone to the LMS or to a student. A restore does not take that back."""
    with read_gradebook(course) as gradebook:
        return _bodies(gradebook, SENT, name)


def save_sent(course: Course, name: str, key: str, value: str) -> None:
    """At once, and without the lock. Call `load_sent` first, which makes sure of the table."""
    with _explained(course), internals.connect(course.database) as connection:
        connection.execute(
            insert(SENT).prefix_with("OR REPLACE"), {"assignment": name, "key": key, "body": value}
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


@contextmanager
def _explained(course: Course) -> Iterator[None]:
    try:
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


def _load(
    gradebook: Gradebook, table: Table, kind: type[Stored], name: str | None = None
) -> Iterator[tuple[str, str, Stored]]:
    """In the order in which they were first saved."""
    query = select(table).order_by(literal_column("rowid"))
    for row in gradebook.db.execute(query if name is None else query.where(table.c.assignment == name)).all():
        try:
            yield row.assignment, row.key, kind.model_validate_json(row.body)
        except ValidationError:
            raise CourseError(
                f"A record in the gradebook is damaged, in {table.name}. `course restore` lists the backups."
            ) from None


def _bodies(gradebook: Gradebook, table: Table, name: str) -> dict[str, str]:
    return {
        row.key: row.body for row in gradebook.db.execute(select(table).where(table.c.assignment == name))
    }


def _save(gradebook: Gradebook, table: Table, name: str, facts: Mapping[str, Fact]) -> None:
    before, bodies = (
        _bodies(gradebook, table, name),
        ((key, each.model_dump_json(exclude_defaults=True)) for key, each in facts.items()),
    )
    if changed := {key: body for key, body in bodies if body != before.get(key)}:
        _put(gradebook, table, name, changed)


def _put(gradebook: Gradebook, table: Table, name: str, bodies: Mapping[str, str]) -> None:
    statement = insert(table)
    statement = statement.on_conflict_do_update(
        index_elements=["assignment", "key"], set_={"body": statement.excluded.body}
    )
    gradebook.db.execute(
        statement, [{"assignment": name, "key": key, "body": body} for key, body in bodies.items()]
    )


def _upgrade(gradebook: Gradebook, course: Course, found: int) -> None:
    """In one transaction. A new gradebook, or nbgrader's own, only gains the row with the format."""
    from autograder.grading.record.migration import migrate

    if found:
        back_up(course, f"format {found}", for_good=True)
    record = migrate(gradebook, course, gradebook.db.execute(select(RECORDS)).all())
    for name, assignment in record.assignments.items():
        for attempt, scores in assignment.scores.items():
            save_scores(gradebook, name, attempt, scores)
    gradebook.db.execute(RECORDS.delete())
    gradebook.db.execute(RECORDS.insert().values(assignment="", student_id="", format=FORMAT, body="{}"))
    save_record(gradebook, record)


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
