"""What an LMS's worksheet, or a sheet of times, adds to the stored work: its groups and its times."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.names import id_key, listing, may_be_one, squashed
from autograder.core.course import Course
from autograder.core.model import Person
from autograder.grading.intake.store import ListedTime, Store, groups_in, last_upload
from autograder.grading.intake.students import OWN, Roster, Student
from autograder.lms import moodle
from autograder.lms.roster import is_installed, person_in
from autograder.lms.sheets import ClassList, TimeRow, read_sheets, read_time, read_times


@dataclass(frozen=True)
class GivenSheet:
    name: str
    class_list: ClassList | None
    times: Sequence[TimeRow]
    is_roster: bool


def read_given(course: Course, path: Path) -> GivenSheet:
    """A roster's "Timestamp" column, as from a sign-up form, is no time of submission."""
    sheets, is_roster = read_sheets(path), is_installed(course, path)
    class_list = next((each for each in map(lms.read_class_list, sheets) if each and each.seats), None)
    is_moodle = class_list is not None and class_list.lms == moodle.NAME
    times = [] if is_roster or is_moodle else [row for sheet in sheets for row in read_times(sheet)]
    if not (class_list or times or is_roster):
        raise CourseError(
            f"{path} lists no students as a Moodle grading worksheet does (`Participant 4711` under "
            "Identifier), as a Canvas gradebook does (Student, ID, SIS Login ID), or as a sheet of times "
            "does (student_id, submitted_at)."
        )
    return GivenSheet(path.name, class_list, times, is_roster)


def keep_people(sheet: GivenSheet, store: Store, roster: Sequence[Person], assignment: str) -> None:
    """A sheet is this assignment's if stored work came under its groups' names or its accounts."""
    if sheet.is_roster:
        store.groups = [
            each for each in store.groups if each.has_accounts and not groups_in(roster, assignment)
        ]
    if not sheet.class_list:
        return
    people = [person_in(seat, sheet.class_list.lms) for seat in sheet.class_list.seats]
    labels = {squashed(sender.name) for sender in store.senders.values() if sender.is_from_lms} - {""}
    groups = groups_in(people, assignment)
    if any(squashed(each.name) in labels for each in groups):
        fresh = {squashed(each.name) for each in groups}
        others = [each for each in store.groups if squashed(each.name) not in fresh]
        store.groups = [replace(each, is_only_a_label=True, has_accounts=True) for each in groups] + others
    elif sheet.class_list.lms == moodle.NAME and any(
        map(Roster(people).with_account, store.senders.values())
    ):
        store.seats = people


def feedback_prefixes(store: Store, roster: Sequence[Person]) -> dict[str, str]:
    """By student id, how to address feedback to someone who has no folder in Moodle's download."""
    people, claims = Roster(roster if store.seats else ()), defaultdict(list)
    for seat in store.seats:
        found = people.known_as(seat.email) or people.named(seat.name)
        if len(found) == 1 and seat.account:
            claims[next(iter(found)).student_id].append(moodle.feedback_prefix(seat.name, seat.account[1]))
    return {student_id: prefixes[0] for student_id, prefixes in claims.items() if len(prefixes) == 1}


def keep_times(
    sheet: GivenSheet, store: Store, students: Sequence[Student], roster: Sequence[Person]
) -> list[str]:
    """A time is kept for the files that are the latest now. Later files need a later sheet."""
    is_worksheet = not sheet.times
    texts, unknown = _by_account(sheet, students) if is_worksheet else _by_id(sheet.times, students, roster)
    found: dict[str, list[str]] = defaultdict(list)
    if unknown:
        found[f"These ids in {sheet.name} have no submission:"] = unknown
    count = 0
    for student, each in texts.items():
        times = [_listed(text, is_worksheet) for text in dict.fromkeys(each)]
        time = max(times, key=lambda time: (bool(time.problem), time.moment))
        uploaded = last_upload(student.attempts)
        earlier = student.attempts[student.attempts.index(uploaded) + 1 :]
        is_for_earlier = any(
            store.times.get(each.folder) == time and each.contents != uploaded.contents for each in earlier
        )
        if is_worksheet and is_for_earlier and not time.problem:
            found[f"{sheet.name} is older than the work of these, so download it again:"].append(
                student.student_id
            )
            continue
        store.times[(uploaded if is_worksheet else student.attempts[0]).folder] = time
        count += not time.problem
        if time.problem:
            found[f"These times in {sheet.name} cannot be read:"].append(f"“{time.text}” {time.problem}")
    taken = [f"Took the time of {count} of the submissions from {sheet.name}."] if count else []
    return taken + [f"{text} {listing(items, 5)}." for text, items in found.items()]


def _listed(text: str, is_from_worksheet: bool) -> ListedTime:
    try:
        return ListedTime(text[:80], read_time(text).isoformat(), "", is_from_worksheet)
    except ValueError as problem:
        return ListedTime(text[:80], "", str(problem), is_from_worksheet)


def _by_account(sheet: GivenSheet, students: Sequence[Student]) -> tuple[dict[Student, list[str]], list[str]]:
    seats = [seat for seat in sheet.class_list.seats if seat.submitted] if sheet.class_list else []
    by_account, by_group = {seat.account: seat for seat in seats}, defaultdict(list)
    for seat in seats:
        for name in seat.group_names:
            by_group[squashed(name)].append(seat)
    texts = {}
    for student in students:
        key = last_upload(student.attempts).sender
        for sender in (
            each for each in student.senders if each.kind == moodle.NAME and each.key.removesuffix(OWN) == key
        ):
            found = by_account.get(sender.account)
            own = [found] if found and may_be_one(sender.name, found.name) else []
            if rows := (sender.name and by_group.get(squashed(sender.name))) or own:
                texts[student] = [each.submitted for each in rows]
    return texts, []


def _by_id(
    rows: Sequence[TimeRow], students: Sequence[Student], people: Sequence[Person]
) -> tuple[dict[Student, list[str]], list[str]]:
    """The sheet may give students' ids or the LMS's. The kind that fits the most rows is taken."""
    roster = Roster(people)
    by_id = {id_key(each): student for student in students for each in student.ids}
    by_account = {
        each.account: student for student in students for each in student.senders if each.is_from_lms
    }

    def with_id(text: str) -> Student | None:
        ids = [text, *(person.student_id for person in roster.known_as(text))]
        return next((by_id[id_key(each)] for each in ids if id_key(each) in by_id), None)

    readings = [
        [find(row.ids[column]) if column < len(row.ids) else None for row in rows]
        for column in range(len(rows[0].ids))
        for find in (with_id, by_account.get)
    ]
    texts: dict[Student, list[str]] = defaultdict(list)
    unknown = []
    for row, student in zip(rows, max(readings, key=lambda each: sum(map(bool, each))), strict=True):
        if student:
            texts[student].append(row.text)
        else:
            unknown.append(next(filter(None, row.ids), "(none)"))
    return texts, unknown
