"""Everyone who has been on the roster, in `intake/people.json`, so that their id lasts all term."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import folded, safe_id
from autograder.core.course import Course
from autograder.core.model import Person
from autograder.grading.intake.matching import Roster
from autograder.grading.intake.store import Store
from autograder.lms import canvas
from autograder.lms.roster import FILE_NAMES, Enrolled, enrolled, read_roster

FEW_IN_COMMON = 0.2  # The share of the smaller of two rosters below which they seem to be two classes.


@dataclass(frozen=True)
class People:
    listed: tuple[Enrolled, ...] = ()  # On the latest roster.
    former: tuple[Enrolled, ...] = ()  # Only on earlier ones.

    def with_roster(self, roster: Sequence[Person]) -> "People":
        if not roster:
            return self
        known = (*self.former, *self.listed)
        return People(tuple(map(_lasting, roster)), tuple(_left_out(known, roster)))

    def remarks_on(self, roster: Sequence[Person]) -> list[str]:
        smaller = min(len(roster), len(self.listed))
        shared = len(self.listed) - len(_left_out(self.listed, roster))
        if smaller < 2 or shared > FEW_IN_COMMON * smaller:
            return []
        return [
            f"The new roster has only {shared} of the {len(self.listed)} students in this work folder. "
            "If it is another class's, give the right roster again. "
            "If a new term has begun, start a new work folder with COURSE_WORKDIR."
        ]


_STORED = TypeAdapter(People)


def load_people(course: Course, roster: Sequence[Person]) -> People:
    path = _path(course)
    if not path.exists():
        return _from_older_folder(course, roster)
    try:
        return _STORED.validate_json(path.read_bytes())
    except ValidationError:
        raise CourseError(f"{path} is damaged. Restore it, or delete it to go on from the roster.") from None


def save_people(course: Course, people: People) -> None:
    path, content = _path(course), _STORED.dump_json(people)
    if not path.exists() or path.read_bytes() != content:
        write_whole(path, content)


def _path(course: Course) -> Path:
    return course.workdir / "intake" / "people.json"


def _lasting(person: Person) -> Enrolled:
    """Groups and Moodle's numbers change from one assignment to the next."""
    person = enrolled(person)
    account = person.account if person.account and person.account[0] == canvas.NAME else None
    return replace(person, account=account, groups=())


def _left_out(known: Sequence[Enrolled], roster: Sequence[Person]) -> list[Enrolled]:
    """Someone who is on the roster under a new id has not been left out."""
    listed, old = ({folded(each.student_id) for each in people} for people in (roster, known))
    new = Roster([person for person in roster if folded(person.student_id) not in old])

    def has_new_id(person: Enrolled) -> bool:
        if any(map(new.known_as, (person.student_id, person.email, *person.logins))):
            return True
        # Where most ids have stayed, a newcomer with the same name and another address is another person.
        has_most_ids = 2 * len(listed & old) >= len(old)
        return any(not (has_most_ids and each.email and person.email) for each in new.named(person.name))

    return [each for each in known if folded(each.student_id) not in listed and not has_new_id(each)]


def _from_older_folder(course: Course, roster: Sequence[Person]) -> People:
    """Before people.json, only the ids of stored work and the roster before this one were kept."""
    indexes = sorted((course.workdir / "intake").glob("*/index.json"))
    previous: Sequence[Person] = ()
    for name in FILE_NAMES if indexes else ():
        with suppress(CourseError):
            previous = read_roster(course.workdir / name.replace(".", ".previous."))
    stored = {each.student_id: each for each in _with_roster_ids(indexes)}
    for person in previous:
        stored.pop(person.student_id, None)
    listed = (*map(_lasting, previous), *stored.values())
    # Where the ids were corrected, the earlier roster and the stored work have one person under two ids.
    renamed = set(listed[: len(previous)]) - set(_left_out(listed[: len(previous)], roster))
    current = {person.student_id for person in roster}
    return People(tuple(each for each in listed if each not in renamed or each.student_id in current))


def _with_roster_ids(indexes: Iterable[Path]) -> Iterator[Enrolled]:
    for index in indexes:
        with suppress(CourseError):
            store = Store(index.parent, index.parent)
            for key, student_id in store.ids.items():
                sender = store.senders[key]
                given = safe_id(sender.given_id)
                own_id = rf"({sender.kind.lower()}-)?{re.escape(given)}|{re.escape(given[:24])}-\d+"
                if sender.name and not re.fullmatch(own_id, student_id):
                    yield Enrolled(student_id, sender.name)
