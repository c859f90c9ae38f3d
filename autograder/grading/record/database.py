"""nbgrader's gradebook: opening it, the tables of our own that hold the record of the class, and its backups.

All share one file, so that a score and its explanation are saved in one transaction, and a backup is whole.
"""

import re
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import filelock
from nbgrader.api import Gradebook
from pydantic import ValidationError
from sqlalchemy import Column, Integer, String, Table, Text, literal_column, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DatabaseError

from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.core.course import Course
from autograder.core.record import AssignmentRecord, Attempt, AttemptScores, Delivery, Fact, Record, Student
from autograder.grading.record import internals
from autograder.grading.record.internals import copy_database, damage_in, format_of, read_table, row_count
from autograder.grading.record.marks import TABLES

FORMAT = 3
WAIT_SECONDS = 5
GRADES = "out/*/grades.csv"


@contextmanager
def open_gradebook(course: Course, reason: str = "", *, backs_up: bool = True) -> Iterator[Gradebook]:
    """Locks the work folder, and backs up what has changed, before and after. `reason` names the backup."""
    with locked(course):
        require_sound(course)
        _make_usable(course)
        if (found := format_of(course.database)) > FORMAT:
            text = "This gradebook was written by a later version of `course`. Upgrade to open it."
            raise CourseError(text)
        with Gradebook(course.database_url, course.course_id) as gradebook:
            TABLES.create_all(gradebook.engine)
            internals.add_indexes(course.database)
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
        if format_of(course.database) != FORMAT:
            with open_gradebook(course):
                pass
        with Gradebook(course.database_url, course.course_id) as gradebook:
            yield gradebook


@contextmanager
def locked(course: Course, wait: float | None = None) -> Iterator[None]:
    """The system lifts the lock when the process ends, however it ends."""
    course.make_workdir()
    lock = filelock.FileLock(course.workdir / ".lock", timeout=WAIT_SECONDS if wait is None else wait)
    with _explained(course), lock:
        yield


@contextmanager
def _explained(course: Course) -> Iterator[None]:
    try:
        yield
    except filelock.Timeout:
        text = f"Another `course` command is at work in {course.workdir}. Wait for it to end."
        raise CourseError(text) from None
    except (DatabaseError, sqlite3.DatabaseError) as error:
        problem = f"{course.database} cannot be used: {getattr(error, 'orig', error)}"
        raise CourseError(f"{problem}. Saved grades were not changed.") from error


def was_graded(course: Course) -> bool:
    """Whether the work folder shows that it had a gradebook with scores in it."""
    return bool(list_backups(course) or any(course.workdir.glob("autograded/*/*/*.ipynb")))


def require_sound(course: Course) -> None:
    """Starting again after a loss would overwrite the last marks."""
    path = course.database
    if path.exists() and (damage := damage_in(path)):
        problem = f"cannot be used: {damage}"
    elif not format_of(path) and _has_lost_grades(course):
        problem = "has lost its grades" if path.exists() else "is missing"
    else:
        return
    if backups := list_backups(course):
        advice = f"`course restore {backups[0].name}` goes back to the latest backup."
    else:
        advice = (
            "There is no backup for `course restore`, so put your own copy of the file in its place. "
            f"Without one, keep this folder: {GRADES} and feedback/ have the last marks. "
            "Set COURSE_WORKDIR to a new folder, and grade the downloads again."
        )
    raise CourseError(f"{path} {problem}. Nothing was changed, so that no mark is lost. {advice}")


def _has_lost_grades(course: Course) -> bool:
    has_scores = row_count(course.database, "submitted_assignment")
    return any(course.workdir.glob(GRADES)) or (was_graded(course) and not has_scores)


def _make_usable(course: Course) -> None:
    """Makes the gradebook or renews its schema, under another name, so that a crash leaves none half made."""
    path, draft = course.database, course.workdir / ".gradebook.draft"
    if not path.exists() or not path.stat().st_size:
        source = course.own_database
    elif internals.has_old_schema(path):
        back_up(course, "old schema", for_good=True)
        # A copy that was never usable holds nothing new, and the course's own may have moved on.
        source = path if format_of(path) else course.own_database or path
    else:
        return
    for leftover in course.workdir.glob(f"{draft.name}*"):
        leftover.unlink()
    if source:
        if damage := damage_in(source):
            raise CourseError(f"{source} cannot be used: {damage}. Put a sound copy of it in its place.")
        copy_database(source, draft)
    if internals.has_old_schema(draft):
        internals.bring_schema_up_to_date(draft)
    draft.replace(path)


def _upgrade(gradebook: Gradebook, course: Course, found: int) -> None:
    """In one transaction. A new gradebook, or nbgrader's own, only gains the row with the format."""
    from autograder.grading.record.migration import migrate

    if found:
        back_up(course, f"format {found}", for_good=True)
    record = migrate(gradebook, course, gradebook.db.execute(select(RECORDS)).all())
    for name, assignment in record.assignments.items():
        save_facts(gradebook, SCORES, name, assignment.scores)
    gradebook.db.execute(RECORDS.delete())
    gradebook.db.execute(RECORDS.insert().values(assignment="", student_id="", format=FORMAT, body="{}"))
    save_record(gradebook, record)


# The record of the class, as JSON.

Stored = TypeVar("Stored", bound=Fact)


def _table(name: str, key: str = "key", *more: Column) -> Table:
    keys = (Column(each, String(128), primary_key=True) for each in ("assignment", key))
    return Table(f"course_{name}", TABLES, *keys, *more, Column("body", Text, nullable=False))


# Formats 1 and 2 kept everything here. Now it has one row, by which every release knows the format.
RECORDS = _table("record", "student_id", Column("format", Integer, nullable=False))
STUDENTS, ASSIGNMENTS, DELIVERIES = map(_table, ("student", "assignment", "delivery"))
ATTEMPTS, SCORES, SENT = map(_table, ("attempt", "scores", "sent"))


def load_assignments(gradebook: Gradebook) -> list[AssignmentRecord]:
    """Without their deliveries, attempts and scores."""
    return [each for _, _, each in _load(gradebook, ASSIGNMENTS, AssignmentRecord)]


def read_assignment(course: Course, name: str) -> AssignmentRecord:
    """It makes no gradebook where there never was one."""
    found = []
    if course.database.exists() or was_graded(course):
        with read_gradebook(course) as gradebook:
            found = [each for each in load_assignments(gradebook) if each.name == name]
    return found[0] if found else AssignmentRecord(name=name)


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


def _load(
    gradebook: Gradebook, table: Table, kind: type[Stored], name: str | None = None
) -> Iterator[tuple[str, str, Stored]]:
    """In the order in which they were first saved."""
    query = select(table).order_by(literal_column("rowid"))
    for row in gradebook.db.execute(query if name is None else query.filter_by(assignment=name)).all():
        try:
            yield row.assignment, row.key, kind.model_validate_json(row.body)
        except ValidationError:
            text = f"A record in the gradebook is damaged, in {table.name}."
            raise CourseError(f"{text} `course restore` lists the backups.") from None


def save_record(gradebook: Gradebook, record: Record) -> None:
    """All but the scores, in one transaction."""
    save_facts(gradebook, STUDENTS, "", record.students)
    for name, assignment in record.assignments.items():
        deliveries = {str(place): each for place, each in enumerate(assignment.deliveries)}
        save_facts(gradebook, ASSIGNMENTS, name, {"": assignment})
        save_facts(gradebook, DELIVERIES, name, deliveries)
        save_facts(gradebook, ATTEMPTS, name, assignment.attempts)
    gradebook.db.commit()


def save_facts(gradebook: Gradebook, table: Table, name: str, facts: Mapping[str, Fact]) -> None:
    """By key. A row keeps its place, and is written only if it has changed. The caller commits."""
    bodies = {key: each.model_dump_json(exclude_defaults=True) for key, each in facts.items()}
    if rows := [{"assignment": name, "key": key, "body": body} for key, body in bodies.items()]:
        new, keys = insert(table).excluded.body, table.primary_key
        upsert = insert(table).on_conflict_do_update(keys, set_={"body": new}, where=table.c.body != new)
        gradebook.db.execute(upsert, rows)


def deliveries_in(path: Path) -> list[tuple[str, Delivery]]:
    """Each with its assignment. None, if the gradebook is damaged or in an earlier format."""
    rows = [] if damage_in(path) else read_table(path, DELIVERIES.name)
    return [(name, Delivery.model_validate_json(body)) for name, _, body in rows]


def load_sent(course: Course, name: str) -> dict[str, str]:
    """What has gone to the LMS or to a student. A restore does not take that back."""
    with read_gradebook(course) as gradebook:
        return {row.key: row.body for row in gradebook.db.query(SENT).filter_by(assignment=name)}


def save_sent(course: Course, name: str, key: str, value: str) -> None:
    """At once, and without the lock. Call `load_sent` first, which makes sure of the table."""
    with _explained(course), internals.connect(course.database) as database:
        database.execute(f"REPLACE INTO {SENT.name} VALUES (?, ?, ?)", (name, key, value))


# Copies of the gradebook and the instructor's settings, in `backups/` in the work folder.

LATEST, DAYS = 20, 10  # Kept: so many of the latest, and before them the last one of so many days.
FOR_GOOD = "kept"  # A backup whose name ends in this is never deleted.
SETTINGS = ("roster.csv", "roster.xlsx", "deadlines.toml", "decisions.toml", "term.toml")
OLD_INDEXES = ("intake/people.json", "intake/*/index.json")  # Formats 1 and 2 kept part of the record there.
STATE = "state.txt"  # Tells whether anything has changed since.
IN_UTC = "UTC "  # It starts the state. Earlier releases named their backups by the local time.
BACKUP_NAME = re.compile(r"(?:gradebook-)?\d{8}-\d{6}(?:\.db|\.\d{3}-.*)")
HEADER_BYTES = 100  # SQLite counts its transactions there, also those that change nothing.


def list_backups(course: Course) -> list[Path]:
    """The latest first. Format 1 kept a gradebook alone, as a file."""

    def age(path: Path) -> tuple[bool, str]:
        return _state_in(path).startswith(IN_UTC), path.name.removeprefix("gradebook-").removesuffix(".db")

    found = (path for path in course.workdir.glob("backups/*") if BACKUP_NAME.fullmatch(path.name))
    return sorted(found, key=age, reverse=True)


def gradebook_in(backup: Path) -> Path:
    return backup / "gradebook.db" if backup.is_dir() else backup


def back_up(
    course: Course, reason: str, *, for_good: bool = False, even_if_empty: bool = False
) -> Path | None:
    """Returns the backup that holds the present state, which is a new one only if something has changed."""
    if not (even_if_empty or _holds_work(course.database)):
        return None
    with filelock.FileLock(course.workdir / ".backup-lock"):
        files = _files(course.workdir, *SETTINGS)
        settings = (part for path in files for part in (path.name, path.read_bytes()))
        state = digest([course.database.read_bytes()[HEADER_BYTES:], *settings])
        if not for_good and (earlier := list_backups(course)) and _state_in(earlier[0]) == IN_UTC + state:
            return earlier[0]
        backup = _write_backup(course, f"{reason} {FOR_GOOD}" if for_good else reason, state)
        _delete_old_backups(course)
    return backup


def restore(course: Course, backup: Path) -> Path:
    """Returns where the state before it was saved. The caller holds the work folder's lock."""
    source, draft = gradebook_in(backup), course.workdir / ".gradebook.restored"
    if damage_in(source) or not (format_of(source) or _holds_work(source)):
        advice = "Try an earlier backup."
        raise CourseError(f"{backup} holds no sound gradebook, so nothing was changed. {advice}")
    saved = _write_backup(course, "before restore", state="")
    draft.unlink(missing_ok=True)
    copy_database(source, draft)
    # What was sent stays sent. If the gradebook is lost, the latest sound backup knows most about that.
    sound = (each for each in map(gradebook_in, list_backups(course)) if not damage_in(each))
    internals.copy_table(next(filter(format_of, sound), source), draft, SENT.name)
    if backup.is_dir():
        for name in SETTINGS:
            if not (backup / name).exists():
                (course.workdir / name).unlink(missing_ok=True)
        copy_files(backup, course.workdir, *SETTINGS, *OLD_INDEXES)
    for journal in course.workdir.glob(f"{course.database.name}-*"):
        journal.replace(saved / journal.name)
    draft.replace(course.database)
    _delete_old_backups(course, spare=backup)
    return saved


def _holds_work(path: Path) -> bool:
    return any(row_count(path, each) for each in ("submitted_assignment", DELIVERIES.name))


def _files(folder: Path, *patterns: str) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]


def copy_files(source: Path, target: Path, *patterns: str) -> None:
    for path in _files(source, *patterns):
        if path.is_dir():
            shutil.copytree(path, target / path.relative_to(source), symlinks=True, dirs_exist_ok=True)
        else:
            write_whole(target / path.relative_to(source), path.read_bytes())


def _state_in(backup: Path) -> str:
    return (backup / STATE).read_text(errors="replace") if (backup / STATE).is_file() else ""


def _write_backup(course: Course, reason: str, state: str) -> Path:
    """Under another name first, so that a crash or a full disk leaves no half-made backup."""
    draft = course.workdir / "backups" / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    try:
        write_whole(draft / STATE, IN_UTC + state)
        copy_files(course.workdir, draft, *SETTINGS, GRADES)
        if state or not damage_in(course.database):  # Only a restore, which gives no state, can meet damage.
            copy_database(course.database, gradebook_in(draft))
            if format_of(course.database) in (1, 2):
                copy_files(course.workdir, draft, *OLD_INDEXES)
        elif course.database.exists():
            shutil.copyfile(course.database, gradebook_in(draft))
        time = f"{datetime.now(UTC):%Y%m%d-%H%M%S.%f}"[:-3]
        return draft.rename(draft.with_name("-".join([time, *re.findall(r"\w+", reason)])))
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _delete_old_backups(course: Course, spare: Path | None = None) -> None:
    backups = [each for each in list_backups(course) if each.is_dir() and not each.name.endswith(FOR_GOOD)]
    last_of_day = {each.name[:8]: each for each in reversed(backups[LATEST:])}
    for old in set(backups[LATEST:]) - {spare, *list(last_of_day.values())[-DAYS:]}:
        shutil.rmtree(old)
