"""Due dates, the late policy and extensions, from `deadlines.toml` in the work folder."""

import difflib
import math
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any

from dateutil import tz

from autograder.base.decoding import decoded
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.moments import parse_moment
from autograder.base.names import folded
from autograder.core.course import Course

FILE_NAME = "deadlines.toml"
POLICY_LIMITS = {
    "percent_per_day": 100,
    "max_percent": 100,
    "grace_minutes": 100_000,
    "zero_after_days": 1000,
}
SHARED_KEYS = ("timezone", *POLICY_LIMITS)
EXAMPLE = """\
# Due dates, the late policy and extensions. To use a line, remove its "# ".

# These hold for every assignment. An assignment's own table may set them again.
# timezone = "Asia/Taipei"
# percent_per_day = 10   # Of the assignment's points, for each day or part of a day.
# max_percent = 50       # The penalty grows no further.
# grace_minutes = 15     # Work that is no later than this is on time.
# zero_after_days = 7    # Work that is later than this scores 0.

# [{assignment}]
# due = "{year}-12-01 23:59"

# [{assignment}.extensions]   # By the student_id in grades.csv.
# "0812345" = "{year}-12-04 23:59"
"""


@dataclass(frozen=True)
class Deadline:
    due: datetime
    zone: tzinfo = UTC
    extensions: Mapping[str, datetime] = field(default_factory=dict)
    percent_per_day: float = 0
    max_percent: float = 100
    grace_minutes: float = 0
    zero_after_days: float = math.inf

    def due_for(self, student_id: str) -> datetime:
        return next(
            (due for who, due in self.extensions.items() if folded(who) == folded(student_id)), self.due
        )

    def penalty(self, student_id: str, time: datetime | None, score: float, max_points: float) -> float:
        """The points to take off: never more than the score."""
        late = time - self.due_for(student_id) if time else timedelta()
        if late <= timedelta(minutes=self.grace_minutes) or score <= 0:
            return 0.0
        days = late / timedelta(days=1)
        if days > self.zero_after_days:
            return score
        percent = min(math.ceil(days) * self.percent_per_day, self.max_percent)
        return min(score, round(max_points * percent / 100, 2))


def load_deadline(course: Course, assignment: str) -> Deadline | None:
    """The whole file is checked, so that a misspelt assignment is not taken for one with no deadline."""
    path = course.workdir / FILE_NAME
    if not path.exists():
        return None
    try:
        text = decoded(path.read_bytes()).replace("\N{NO-BREAK SPACE}", " ")
        return _deadlines(tomllib.loads("\n".join(text.splitlines())), course.assignments()).get(assignment)
    except tomllib.TOMLDecodeError as error:
        raise CourseError(
            f'{path}: {error}. Dates and names go in straight quotes: due = "2026-12-01 23:59".'
        ) from None
    except (ValueError, OSError, RecursionError) as error:
        raise CourseError(f"{path}: {error}.") from None


def write_example(course: Course) -> None:
    path = course.workdir / FILE_NAME
    if not path.exists():
        assignment = next(iter(course.assignments()), "hw1")
        name = assignment if assignment.isascii() and assignment.isidentifier() else f'"{assignment}"'
        write_whole(path, EXAMPLE.format(assignment=name, year=datetime.now().year))


def _deadlines(document: dict[str, Any], assignments: Collection[str]) -> dict[str, Deadline]:
    tables = {name: value for name, value in document.items() if isinstance(value, dict)}
    shared = {key: value for key, value in document.items() if key not in tables}
    if "due" in shared:
        raise ValueError("`due` must stand under an assignment's name in square brackets")
    _check_keys(shared, SHARED_KEYS, "a setting")
    _check_keys(tables, assignments, "an assignment of this course")
    return {name: _deadline(name, shared | table) for name, table in tables.items()}


def _deadline(name: str, settings: dict[str, Any]) -> Deadline:
    _check_keys(settings, ("due", "extensions", *SHARED_KEYS), f"a setting of [{name}]")
    if "due" not in settings:
        raise ValueError(f"[{name}] has no `due`")
    zone = _zone(settings["timezone"]) if "timezone" in settings else None
    due = _moment(settings["due"], zone, f"the due date of {name}")
    zone = zone or due.tzinfo or UTC
    if not isinstance(settings.get("extensions", {}), dict):
        raise ValueError(f'extensions go under [{name}.extensions], as "ID" = "DATE"')
    extensions = {
        student: _moment(value, zone, f"the extension for {student}")
        for student, value in _dotted(settings.get("extensions", {}))
    }
    for student, extended in extensions.items():
        if extended < due:
            raise ValueError(f"the extension for {student} ends before {name} is due")
    return Deadline(
        due,
        zone,
        extensions,
        **{key: _number(key, settings[key]) for key in POLICY_LIMITS if key in settings},
    )


def _check_keys(given: Collection[str], known: Collection[str], kind: str) -> None:
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, n=1)
            advice = f"Write `{close[0]}` if you meant that" if close else f"Choose from: {', '.join(known)}"
            raise ValueError(f"`{key}` is not {kind}. {advice}")


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `ada.lin` as a table in a table."""
    for key, value in table.items():
        if key in SHARED_KEYS:
            raise ValueError(f"`{key}` stands among the extensions. Move it above them")
        yield from _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _zone(name: Any) -> tzinfo:
    # Abbreviations are refused: CST is both Taipei and Chicago, and EST knows no summer time.
    zone = tz.gettz(name) if isinstance(name, str) and ("/" in name.strip("/") or name == "UTC") else None
    if zone is None:
        raise ValueError(f'the timezone "{name}" is not known. Use a name such as "Asia/Taipei" or "UTC"')
    return zone


def _moment(value: Any, zone: tzinfo | None, what: str) -> datetime:
    try:
        moment = parse_moment(str(value), whole_day=True)
    except ValueError as error:
        raise ValueError(f'{what}, "{value}", {error}. Write it like "2026-12-01 23:59"') from None
    moment = moment.replace(tzinfo=moment.tzinfo or zone)
    if (offset := moment.utcoffset()) is None:
        raise ValueError(f'{what} has no time zone. Add a first line such as timezone = "Asia/Taipei"')
    # With a fixed offset, a difference between two dates is right across a change to summer time.
    return moment.replace(tzinfo=timezone(offset))


def _number(key: str, value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value <= POLICY_LIMITS[key]:
        raise ValueError(
            f"`{key}` must be a number from 0 to {POLICY_LIMITS[key]:,}, without quotes, not {value!r}"
        )
    return value
