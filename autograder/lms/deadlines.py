"""Due dates, the late policy and extensions, from `deadlines.toml` in the work folder."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any, Self

from dateutil import tz
from pydantic import ConfigDict, Field, field_validator, model_validator

from autograder.base.files import write_whole
from autograder.base.moments import parse_moment
from autograder.base.names import folded
from autograder.base.text_files import Table, check_names, read_settings
from autograder.core.course import Course

FILE_NAME = "deadlines.toml"
POLICY_LIMITS = {
    "percent_per_day": 100,
    "max_percent": 100,
    "grace_minutes": 100_000,
    "zero_after_days": 1000,
    "flat_percent": 100,
}
SHARED_KEYS = ("timezone", *POLICY_LIMITS)
EXAMPLE = """\
# Due dates, the late policy and extensions. To use a line, remove its "# ".

# These hold for every assignment. An assignment's own table may set them again.
# timezone = "Asia/Taipei"
# percent_per_day = 10   # Of the assignment's points, for each day or part of a day.
# flat_percent = 5       # Taken once from all late work, even if only Canvas's LATE says that it is late.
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
    flat_percent: float = 0

    def due_for(self, student_id: str) -> datetime:
        return next(
            (due for who, due in self.extensions.items() if folded(who) == folded(student_id)), self.due
        )

    def has_extension(self, student_id: str) -> bool:
        return self.due_for(student_id) > self.due

    def penalty(
        self, student_id: str, time: datetime | None, score: float, max_points: float, is_late: bool = False
    ) -> float:
        """The points to take off: never more than the score. `is_late` counts only if there is no time."""
        if time:
            late = time - self.due_for(student_id)
            is_late, days = late > timedelta(minutes=self.grace_minutes), late / timedelta(days=1)
        else:
            is_late, days = is_late and not self.has_extension(student_id), 0
        if not is_late or score <= 0:
            return 0.0
        if days > self.zero_after_days:
            return score
        percent = min(self.flat_percent + math.ceil(days) * self.percent_per_day, self.max_percent)
        return min(score, round(max_points * percent / 100, 2))


class _Policy(Table):
    timezone: str | None = None
    percent_per_day: float = Field(0, ge=0, le=POLICY_LIMITS["percent_per_day"])
    flat_percent: float = Field(0, ge=0, le=POLICY_LIMITS["flat_percent"])
    max_percent: float = Field(100, ge=0, le=POLICY_LIMITS["max_percent"])
    grace_minutes: float = Field(0, ge=0, le=POLICY_LIMITS["grace_minutes"])
    zero_after_days: float = Field(math.inf, ge=0, le=POLICY_LIMITS["zero_after_days"])

    @field_validator("timezone")
    @classmethod
    def _is_a_place(cls, name: str) -> str:
        # Abbreviations are refused: CST is both Taipei and Chicago, and EST has no summer time.
        if not ("/" in name.strip("/") or name == "UTC") or tz.gettz(name) is None:
            raise ValueError(f'the timezone "{name}" is not known. Use a name such as "Asia/Taipei" or "UTC"')
        return name


class _AssignmentTable(_Policy):
    due: Any
    extensions: dict[str, Any] = Field(default={})

    def deadline(self, name: str, shared: _Policy) -> Deadline:
        settings = {key: getattr(shared, key) for key in SHARED_KEYS} | self.model_dump(exclude_unset=True)
        zone = tz.gettz(settings["timezone"]) if settings["timezone"] else None
        due = _moment(self.due, zone, f"the due date of {name}")
        zone = zone or due.tzinfo or UTC
        extensions = {
            student: _moment(value, zone, f"the extension for {student}")
            for student, value in _dotted(self.extensions)
        }
        for student, extended in extensions.items():
            if extended < due:
                raise ValueError(f"the extension for {student} ends before {name} is due")
        return Deadline(due, zone, extensions, **{key: settings[key] for key in POLICY_LIMITS})


class _File(_Policy):
    """The shared settings, and a table for each assignment."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, _AssignmentTable]

    @classmethod
    def check_keys(cls, given: dict[str, Any], context: Any) -> None:
        tables = [name for name, value in given.items() if isinstance(value, dict)]
        if "due" in given:
            raise ValueError("`due` must stand under an assignment's name in square brackets")
        check_names([key for key in given if key not in tables], SHARED_KEYS, "a setting")
        check_names(tables, context.assignments() if tables else (), "an assignment of this course")

    @model_validator(mode="after")
    def _has_sound_dates(self) -> Self:
        self.deadlines()
        return self

    def deadlines(self) -> dict[str, Deadline]:
        return {name: table.deadline(name, self) for name, table in self.__pydantic_extra__.items()}


def load_deadline(course: Course, assignment: str) -> Deadline | None:
    """The whole file is checked, so that a misspelt assignment is not taken for one with no deadline."""
    return read_settings(course.workdir / FILE_NAME, _File, course).deadlines().get(assignment)


def write_example(course: Course) -> None:
    path = course.workdir / FILE_NAME
    if not path.exists():
        assignment = next(iter(course.assignments()), "hw1")
        name = assignment if assignment.isascii() and assignment.isidentifier() else f'"{assignment}"'
        write_whole(path, EXAMPLE.format(assignment=name, year=datetime.now().year))


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `ada.lin` as a table in a table."""
    for key, value in table.items():
        if key in SHARED_KEYS:
            raise ValueError(f"`{key}` stands among the extensions. Move it above them")
        yield from _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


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
