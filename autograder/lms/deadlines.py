"""Due dates, the late policy and extensions, from `deadlines.toml` in the work folder."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any, Literal, Self

from dateutil import tz
from pydantic import ConfigDict, Field, InstanceOf, ValidationInfo, field_validator, model_validator

from autograder.base.files import write_whole
from autograder.base.moments import parse_moment
from autograder.base.text_files import Table, check_names, read_settings
from autograder.core.course import Course

FILE_NAME = "deadlines.toml"
CONNECTION = "lms.toml"
EXAMPLE = """\
# Due dates, the late policy and extensions. To use a line, remove its "# ".

# These hold for every assignment. An assignment's own table may set them again.
# timezone = "Asia/Taipei"
# percent_per_day = 10   # Of the assignment's points, for each day or part of a day.
# flat_percent = 5       # Taken once from all late work, even if only Canvas's LATE says that it is late.
# max_percent = 50       # The penalty grows no further.
# grace_minutes = 15     # Work that is no later than this is on time.
# zero_after_days = 7    # Work that is later than this scores 0.
# late_attempt = "ask"   # If late work follows work on time: "ask", "on-time", "latest" or "best" counts.
# early_pages = 3        # How often `course watch` gives a student feedback before the due time.

# [{assignment}]
# due = "{year}-12-01 23:59"

# [{assignment}.extensions]   # By the student_id in grades.csv.
# "0812345" = "{year}-12-04 23:59"
"""


class _Policy(Table):
    timezone: str | None = None
    percent_per_day: float = Field(default=0, ge=0, le=100)
    flat_percent: float = Field(default=0, ge=0, le=100)
    max_percent: float = Field(default=100, ge=0, le=100)
    grace_minutes: float = Field(default=0, ge=0, le=100_000)
    zero_after_days: float = Field(default=math.inf, ge=0, le=1000)
    late_attempt: Literal["ask", "on-time", "latest", "best"] = "ask"
    early_pages: int = Field(default=3, ge=0, le=100)

    @field_validator("timezone")
    @classmethod
    def _is_a_place(cls, name: str) -> str:
        # Abbreviations are refused: CST is both Taipei and Chicago, and EST has no summer time.
        if not ("/" in name.strip("/") or name == "UTC") or tz.gettz(name) is None:
            raise ValueError(f'the timezone "{name}" is not known. Use a name such as "Asia/Taipei" or "UTC"')
        return name


SHARED_KEYS = tuple(_Policy.model_fields)


class Deadline(_Policy):
    """What deadlines.toml says about one assignment. The LMS may give due times of its own."""

    due: datetime | None = None
    zone: InstanceOf[tzinfo] | None = None
    extensions: dict[str, datetime] = Field(default={})  # By the id as it is typed there.

    def in_zone(self, moment: datetime | None) -> datetime | None:
        """In UTC. A moment with no zone is in this file's, and is unknown if the file has none."""
        zone = moment and (moment.tzinfo or self.zone)
        return moment.replace(tzinfo=zone).astimezone(UTC) if moment and zone else None

    def is_late(self, time: datetime, due: datetime) -> bool:
        return time - due > timedelta(minutes=self.grace_minutes)

    def penalty(self, late_by: timedelta, score: float, max_points: float) -> float:
        """The points to take off late work: never more than its score."""
        days = late_by / timedelta(days=1)
        percent = min(self.flat_percent + math.ceil(days) * self.percent_per_day, self.max_percent)
        taken = score if days > self.zero_after_days else round(max_points * percent / 100, 2)
        return max(0, min(score, taken))


class _AssignmentTable(_Policy):
    due: Any = None
    extensions: dict[str, Any] = Field(default={})

    def deadline(self, name: str, shared: _Policy) -> Deadline:
        settings = shared.model_dump(include=set(SHARED_KEYS), exclude_unset=True)
        settings |= self.model_dump(include=set(SHARED_KEYS), exclude_unset=True)
        zone = tz.gettz(settings["timezone"]) if "timezone" in settings else None
        due = None if self.due is None else _moment(self.due, zone, f"the due date of {name}")
        zone, extensions = zone or (due.tzinfo if due else None), {}
        for student, value in _dotted(self.extensions):
            extensions[student] = _moment(value, zone, f"the extension for {student}")
            if due and extensions[student] < due:
                raise ValueError(f"the extension for {student} ends before {name} is due")
        return Deadline(due=due, zone=zone, extensions=extensions, **settings)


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
    def _has_sound_dates(self, info: ValidationInfo) -> Self:
        course: Any = info.context
        for name in self.__pydantic_extra__:
            if not self.deadline(name).due and not (course.real_workdir / CONNECTION).exists():
                raise ValueError(f"[{name}] has no `due`")
        return self

    def deadline(self, name: str) -> Deadline:
        return self.__pydantic_extra__.get(name, _AssignmentTable()).deadline(name, self)


def load_deadline(course: Course, assignment: str) -> Deadline:
    """The whole file is checked, so that a misspelt assignment is not taken for one with no deadline."""
    return read_settings(course.workdir / FILE_NAME, _File, course).deadline(assignment)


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
