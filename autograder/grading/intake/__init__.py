"""Stage 1: from an LMS download, a folder or the exchange to each student's files, identity and time."""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.moments import nbgrader_timestamp
from autograder.base.names import listing
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Note, Person, Stray, Submission
from autograder.grading.intake.entries import Reader
from autograder.grading.intake.exchange import waiting_work
from autograder.grading.intake.sources import describe, read_sources
from autograder.grading.intake.store import Attempt, Store
from autograder.grading.intake.students import Student, identify
from autograder.grading.intake.submitted import SubmittedFolders
from autograder.lms import blackboard
from autograder.lms.deadlines import Deadline, load_deadline


@dataclass(frozen=True)
class Intake:
    submissions: tuple[Submission, ...]
    strays: tuple[Stray, ...]
    remarks: tuple[str, ...]
    # Only `stored` fills these. `collect` takes such work in.
    changed_by_hand: tuple[str, ...] = ()  # Ids whose folder in submitted/ is new or was changed.
    waiting: tuple[str, ...] = ()  # Ids with newer work on the exchange, or in the course's own submitted/.


def collect(
    course: Course,
    assignment: Assignment,
    path: Path | None,
    roster: Sequence[Person],
    owners: Mapping[str, str] | None = None,
) -> Intake:
    """Store what is new, and return all the stored work. The caller holds the work folder's lock.

    `owners` gives the student id for some of the keys in `Submission.senders`, and overrules all matching.
    """
    store = _open_store(course, assignment)
    shutil.rmtree(store.scratch, ignore_errors=True)
    try:
        store.scratch.mkdir(parents=True)
        with closing(Reader(store.scratch)) as reader:
            return _collect(course, assignment, path, roster, owners or {}, store, reader)
    except OSError as error:
        raise CourseError(
            f"The submissions could not be taken in: {error}. Put that right, and run this again."
        ) from error
    finally:
        shutil.rmtree(store.scratch, ignore_errors=True)


def stored(
    course: Course, assignment: Assignment, roster: Sequence[Person], owners: Mapping[str, str] | None = None
) -> Intake:
    """The work that `collect` has stored, with nothing taken in or written. Its paths are in `intake/`."""
    store, deadline = _open_store(course, assignment), load_deadline(course, assignment.name)
    students = identify(store, roster, owners)
    ids = {sender.key: student.student_id for student in students for sender in student.senders}
    try:
        changed = SubmittedFolders(course, assignment.name, store).changed_senders()
        waiting = [each.sender for each in waiting_work(course, assignment.name) if store.is_newer(each)]
    except OSError as error:
        raise CourseError(f"The submissions could not be read: {error}.") from error
    return Intake(
        tuple(_submission(student, store, None, deadline) for student in students),
        _strays(store),
        (),
        tuple(sorted({ids.get(sender.key, sender.given_id) for sender in changed})),
        tuple(sorted({ids.get(sender.key, sender.given_id) for sender in waiting})),
    )


def _open_store(course: Course, assignment: Assignment) -> Store:
    root = course.workdir / "intake" / assignment.name
    return Store(root, root / ".scratch")


def _strays(store: Store) -> tuple[Stray, ...]:
    return tuple(dict.fromkeys(stray for each in store.strays.values() for stray in each))


def _collect(
    course: Course,
    assignment: Assignment,
    path: Path | None,
    roster: Sequence[Person],
    owners: Mapping[str, str],
    store: Store,
    reader: Reader,
) -> Intake:
    deadline = load_deadline(course, assignment.name)
    sources = read_sources(course, assignment, path, reader)
    folders = SubmittedFolders(course, assignment.name, store)
    by_hand = folders.take_changes(reader)
    remarks = [f"Took what was new in submitted/ for {listing(by_hand)}."] if by_hand else []
    brought: set[str] = set()
    for source, found in sources.items():
        store.strays[source] = list(found.strays)
        for delivery in found.deliveries:
            attempt, refused = store.add(delivery, source)
            brought.add(attempt.folder)
            store.strays[source] += refused
        remarks += describe(source, found)
    students = identify(store, roster, owners)
    remarks += _remarks(students, store, brought, has_roster=bool(roster))
    store.ids |= {sender.key: student.student_id for student in students for sender in student.senders}
    submissions = tuple(
        _submission(each, store, course.submitted(each.student_id, assignment.name), deadline)
        for each in students
    )
    folders.show(
        {
            each.student_id: (student.attempts[0], nbgrader_timestamp(each.time) if each.time else "")
            for student, each in zip(students, submissions, strict=True)
        }
    )
    return Intake(submissions, _strays(store), tuple(remarks))


def _submission(student: Student, store: Store, folder: Path | None, deadline: Deadline | None) -> Submission:
    latest, *earlier = student.attempts
    time, notes, account = _time(latest, deadline), [*student.notes, *latest.notes], student.account
    if latest.facts.is_late and not time:
        notes.append(
            Note(
                "Canvas marks this as late, but not how late, so no penalty was applied here.",
                deadline is not None,
            )
        )
    return Submission(
        student.student_id,
        student.name,
        store.files(latest, folder),
        time,
        tuple(map(store.files, earlier)),
        {"lms": account.kind, "account": account.account, "name": account.name, "prefix": account.prefix}
        if account
        else {},
        tuple(sender.key for sender in student.senders),
        tuple(notes),
    )


def _time(attempt: Attempt, deadline: Deadline | None) -> datetime | None:
    facts = attempt.facts
    if facts.timestamp:
        return datetime.fromisoformat(facts.timestamp.removesuffix(" UTC")).replace(tzinfo=UTC)
    time = blackboard.submitted_at(facts.clock, facts.date_line, deadline.zone if deadline else UTC)
    return time and time.astimezone(UTC)


def _remarks(students: Sequence[Student], store: Store, brought: set[str], *, has_roster: bool) -> list[str]:
    found: dict[str, list[str]] = defaultdict(list)
    for student in students:
        student_id, keys = student.student_id, [sender.key for sender in student.senders]
        if student.attempts[0].folder not in brought and any(
            each.folder in brought for each in student.attempts
        ):
            found["Later work was already stored, and still counts, for"].append(student_id)
        if before := {store.ids[key] for key in keys if key in store.ids} - {student_id}:
            found["Ids have changed:"].append(f"{min(before)} → {student_id}")
        if has_roster and not student.person:
            found["Not matched to the roster:"].append(student_id)
    return [f"{text} {listing(ids)}." for text, ids in found.items()]
