"""Copies of the gradebook and the instructor's settings, in `backups/` in the work folder."""

import re
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import filelock

from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.core.course import Course
from autograder.grading.record.internals import copy_database, copy_table, damage_in, format_of, row_count

LATEST, DAYS = 20, 10  # Kept: so many of the latest, and before them the last one of so many days.
FOR_GOOD = "kept"  # A backup whose name ends in this is never deleted.
SETTINGS = ("roster.csv", "roster.xlsx", "deadlines.toml", "decisions.toml", "term.toml")
OLD_INDEXES = ("intake/people.json", "intake/*/index.json")  # Formats 1 and 2 kept part of the record there.
GRADES = "out/*/grades.csv"
STATE = "state.txt"  # Tells whether anything has changed since.
IN_UTC = "UTC "  # It starts the state. Earlier releases named their backups by the local time.
NAME = re.compile(r"(?:gradebook-)?(?P<time>\d{8}-\d{6})(?:\.db|(?P<fraction>\.\d{3})-(?P<reason>.*))")
HEADER_BYTES = 100  # SQLite counts its transactions there, also those that change nothing.


def list_backups(course: Course) -> list[Path]:
    """The latest first. Format 1 kept a gradebook alone, as a file."""
    named = {path: match for path in course.workdir.glob("backups/*") if (match := NAME.fullmatch(path.name))}
    order = {
        path: (_state_in(path).startswith(IN_UTC), each["time"], each["fraction"] or "")
        for path, each in named.items()
    }
    return sorted(order, key=order.__getitem__, reverse=True)


def gradebook_in(backup: Path) -> Path:
    return backup / "gradebook.db" if backup.is_dir() else backup


def back_up(
    course: Course, reason: str, *, for_good: bool = False, even_if_empty: bool = False
) -> Path | None:
    """Returns the backup that holds the present state, which is a new one only if something has changed."""
    if not course.database.exists() or not (even_if_empty or _holds_work(course.database)):
        return None
    with filelock.FileLock(course.workdir / ".backup-lock"):
        state, latest = _state(course), next(iter(list_backups(course)), None)
        if not for_good and latest and _state_in(latest) == IN_UTC + state:
            return latest
        backup = _save(course, f"{reason} {FOR_GOOD}" if for_good else reason, state)
        _delete_old(course)
    return backup


def restore(course: Course, backup: Path) -> Path:
    """Returns where the state before it was saved. The caller holds the work folder's lock."""
    source = gradebook_in(backup)
    if not source.is_file() or damage_in(source) or not (format_of(source) or _holds_work(source)):
        raise CourseError(
            f"{backup} holds no sound gradebook, so nothing was changed. Try an earlier backup."
        )
    saved, draft = _save(course, "before restore", ""), course.workdir / ".gradebook.restored"
    draft.unlink(missing_ok=True)
    copy_database(source, draft)
    # What was sent stays sent. If the gradebook is lost, the latest sound backup knows most about that.
    latest = (
        each for each in map(gradebook_in, list_backups(course)) if each.is_file() and not damage_in(each)
    )
    copy_table(
        next(each for each in chain(latest, [source]) if format_of(each) or each == source),
        draft,
        "course_sent",
    )
    if backup.is_dir():
        _restore_small_files(course, backup)
    for journal in course.workdir.glob(f"{course.database.name}-*"):
        journal.replace(saved / journal.name)
    draft.replace(course.database)
    _delete_old(course, spare=backup)
    return saved


def _restore_small_files(course: Course, backup: Path) -> None:
    for name in SETTINGS:
        if (backup / name).exists():
            write_whole(course.workdir / name, (backup / name).read_bytes())
        else:
            (course.workdir / name).unlink(missing_ok=True)
    for index in (path for pattern in OLD_INDEXES for path in backup.glob(pattern)):
        write_whole(course.workdir / index.relative_to(backup), index.read_bytes())


def _holds_work(path: Path) -> bool:
    return any(row_count(path, each) for each in ("submitted_assignment", "course_delivery"))


def _small_files(course: Course, *more: str) -> Iterator[Path]:
    return (path for pattern in (*SETTINGS, *more) for path in sorted(course.workdir.glob(pattern)))


def _state_in(backup: Path) -> str:
    return (backup / STATE).read_text(errors="replace") if (backup / STATE).is_file() else ""


def _state(course: Course) -> str:
    files = (part for path in _small_files(course) for part in (path.name, path.read_bytes()))
    return digest([course.database.read_bytes()[HEADER_BYTES:], *files])


def _save(course: Course, reason: str, state: str) -> Path:
    """Under another name first, so that a crash or a full disk leaves no half-made backup."""
    draft = course.workdir / "backups" / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    try:
        write_whole(draft / STATE, IN_UTC + state)
        is_damaged = course.database.exists() and not state and damage_in(course.database)
        is_old = course.database.exists() and not is_damaged and format_of(course.database) in (1, 2)
        for path in _small_files(course, GRADES, *(OLD_INDEXES if is_old else ())):
            write_whole(draft / path.relative_to(course.workdir), path.read_bytes())
        if course.database.exists():
            (shutil.copyfile if is_damaged else copy_database)(course.database, gradebook_in(draft))
        time = f"{datetime.now(UTC):%Y%m%d-%H%M%S.%f}"[:-3]
        return draft.rename(draft.with_name("-".join([time, *re.findall(r"\w+", reason)])))
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _delete_old(course: Course, spare: Path | None = None) -> None:
    backups = [each for each in list_backups(course) if each.is_dir() and not each.name.endswith(FOR_GOOD)]
    last_of_day = {each.name[:8]: each for each in reversed(backups[LATEST:])}
    for old in set(backups[LATEST:]) - {spare, *list(last_of_day.values())[-DAYS:]}:
        shutil.rmtree(old)
