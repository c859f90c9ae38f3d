"""Stage 1: from an LMS download, a folder or the exchange to each student's files, identity and time."""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.moments import nbgrader_timestamp
from autograder.base.names import listing
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Person, Stray, Submission
from autograder.grading.intake.download import describe, read_sources, waiting_work
from autograder.grading.intake.entries import Reader
from autograder.grading.intake.from_sheets import (
    GivenSheet,
    feedback_prefixes,
    keep_people,
    keep_times,
    read_given,
)
from autograder.grading.intake.store import (
    Store,
    SubmittedFolders,
    changed_groups,
    handed_in,
    last_upload,
    late_note,
)
from autograder.grading.intake.students import Student, identify, load_people, save_people
from autograder.lms.deadlines import load_deadline
from autograder.lms.roster import roster_remarks
from autograder.lms.sheets import member_key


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
    sheets: Sequence[Path] = (),
) -> Intake:
    """Store what is new, and return all the stored work. The caller holds the work folder's lock.

    `owners` gives the student id for some of the keys in `Submission.senders`, and overrules all matching.
    `sheets` are read as by `learn_from_sheets`.
    """
    work = _StoredWork(course, assignment, roster, owners)
    scratch = work.store.scratch
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir(parents=True)
        with closing(Reader(scratch)) as reader:
            return work.take_in(path, sheets, reader)
    except OSError as error:
        raise CourseError(
            f"The submissions could not be taken in: {error}. Put that right, and run this again."
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def stored(
    course: Course, assignment: Assignment, roster: Sequence[Person], owners: Mapping[str, str] | None = None
) -> Intake:
    """The work that `collect` has stored, with nothing taken in or written. Its paths are in `intake/`."""
    work = _StoredWork(course, assignment, roster, owners)
    students, store = work.students(), work.store
    ids = {sender.key: student.student_id for student in students for sender in student.senders}
    try:
        changed = SubmittedFolders(course, assignment.name, store).changed_ids(ids)
        waiting = [each.sender for each in waiting_work(course, assignment.name) if store.is_newer(each)]
    except OSError as error:
        raise CourseError(f"The submissions could not be read: {error}.") from error
    return Intake(
        tuple(map(work.submission, students)),
        work.strays(),
        (),
        tuple(sorted(changed)),
        tuple(sorted({ids.get(sender.key, sender.given_id) for sender in waiting})),
    )


def learn_from_sheets(
    course: Course,
    assignment: Assignment,
    roster: Sequence[Person],
    sheets: Sequence[Path],
    owners: Mapping[str, str] | None = None,
) -> list[str]:
    """Keeps the groups and times that these sheets give, and returns remarks. It needs the lock."""
    work = _StoredWork(course, assignment, roster, owners)
    given = [read_given(course, path) for path in sheets]
    remarks = work.learn(given)
    work.store.save()
    return remarks


class _StoredWork:
    def __init__(
        self,
        course: Course,
        assignment: Assignment,
        roster: Sequence[Person],
        owners: Mapping[str, str] | None,
    ) -> None:
        self.course, self.assignment, self.roster, self.owners = course, assignment, roster, owners
        root = course.workdir / "intake" / assignment.name
        self.store, self.deadline = Store(root, root / ".scratch"), load_deadline(course, assignment.name)
        self.known = load_people(course, roster)
        self.people = self.known.with_roster(roster)

    def students(self) -> list[Student]:
        former = self.people.former if self.roster else (*self.people.former, *self.people.listed)
        return identify(self.store, self.roster, self.owners, former)

    @cached_property
    def prefixes(self) -> dict[str, str]:
        return feedback_prefixes(self.store, self.roster)

    def strays(self) -> tuple[Stray, ...]:
        return tuple(dict.fromkeys(stray for each in self.store.strays.values() for stray in each))

    def learn(self, sheets: Sequence[GivenSheet]) -> list[str]:
        remarks = []
        for sheet in sheets:
            keep_people(sheet, self.store, self.roster, self.assignment.name)
            remarks += keep_times(sheet, self.store, self.students(), self.roster)
        return remarks

    def take_in(self, path: Path | None, sheets: Sequence[Path], reader: Reader) -> Intake:
        course, name, store = self.course, self.assignment.name, self.store
        given = [read_given(course, each) for each in sheets]
        sources = read_sources(course, self.assignment, path, reader)
        folders = SubmittedFolders(course, name, store)
        remarks = [*roster_remarks(course), *self.known.remarks_on(self.roster)]
        if by_hand := folders.take_changes(reader):
            remarks.append(f"Took what was new in submitted/ for {listing(by_hand)}.")
        arrived: set[str] = set()
        for source, found in sources.items():
            store.strays[source] = list(found.strays)
            for delivery in found.deliveries:
                attempt, refused = store.add(delivery, source)
                arrived.add(attempt.folder)
                store.strays[source] += refused
            remarks += describe(source, found)
        remarks += self.learn(given)
        students = self.students()
        remarks += self._remarks(students, arrived) + changed_groups(self.roster, store.groups, name)
        store.ids |= {sender.key: student.student_id for student in students for sender in student.senders}
        save_people(course, self.people)
        submissions = tuple(
            self.submission(each, course.submitted(each.student_id, name)) for each in students
        )
        folders.show(
            {
                each.student_id: (student.attempts[0], nbgrader_timestamp(each.time) if each.time else "")
                for student, each in zip(students, submissions, strict=True)
            }
        )
        return Intake(submissions, self.strays(), tuple(remarks))

    def submission(self, student: Student, folder: Path | None = None) -> Submission:
        latest, *earlier = student.attempts
        time, notes = handed_in(student.attempts, self.store, self.deadline)
        is_late = last_upload(student.attempts).facts.is_late
        if is_late and not time:
            notes.append(late_note(student.ids, self.deadline))
        return Submission(
            student.student_id,
            student.name,
            self.store.files(latest, folder),
            time,
            tuple(map(self.store.files, earlier)),
            _origin(student, self.prefixes),
            tuple(sender.key for sender in student.senders),
            (*student.notes, *latest.notes, *notes),
            tuple(student.group),
            is_late,
            student.is_held,
            student.is_off_roster,
        )

    def _remarks(self, students: Sequence[Student], arrived: set[str]) -> list[str]:
        found: dict[str, list[str]] = defaultdict(list)
        for student in students:
            student_id, ids = student.student_id, self.store.ids
            latest, *earlier = (each.folder in arrived for each in student.attempts)
            if any(earlier) and not latest:
                found["Later work was already stored, and still counts, for"].append(student_id)
            if before := {ids[each.key] for each in student.senders if each.key in ids} - {student_id}:
                found["Ids have changed:"].append(f"{min(before)} → {student_id}")
            if self.roster and not (student.person or student.group):
                found["Not matched to the roster:"].append(student_id)
            if student.is_off_roster:
                found["No longer on the roster, and set aside:"].append(student_id)
            if student.is_held:
                found["Held until you say whose work it is (see the notes):"].append(student_id)
        return [f"{text} {listing(ids)}." for text, ids in found.items()]


def _origin(student: Student, prefixes: Mapping[str, str]) -> dict[str, str]:
    origin = {}
    if account := student.account:
        origin = {
            "lms": account.kind,
            "account": account.account,
            "name": account.name,
            "prefix": account.prefix,
        }
    for member, slot in student.member_slots.items():
        if account and slot.kind == account.kind:
            origin |= {member_key("account", member): slot.account, member_key("prefix", member): slot.prefix}
    if (student.group or student.slots == []) and not (student.is_under_group_name and account):
        for each in student.ids:
            origin.setdefault(member_key("prefix", each), prefixes.get(each, f"{each}/"))
    return origin
