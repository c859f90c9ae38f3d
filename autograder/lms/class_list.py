"""What an LMS says about a class: who is in it, whose each file is, and when it was handed in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from itertools import accumulate
from typing import Any, Protocol

from autograder.base.moments import NOT_A_DATE, parse_moment
from autograder.base.names import squashed, words
from autograder.core.model import Account
from autograder.lms import sheets
from autograder.lms.sheets import Row, Sheet


@dataclass(frozen=True)
class Member:
    """A student as an LMS lists them, in a sheet or over the connection. Times are for `read_time`."""

    accounts: tuple[Account, ...]
    name: str
    ids: tuple[str, ...] = ()  # Student number, login and the like, the most lasting first.
    email: str = ""
    group: str = ""
    maybe_groups: tuple[str, ...] = ()  # Where no title is known, the cells in the places that it may have.
    submitted: str = ""
    due: str = ""  # Their own deadline, with overrides and extensions.
    is_draft: bool = False
    group_id: str = ""
    row: Row = field(default=Row(0, ()))

    @property
    def id(self) -> str:
        """That of their first account."""
        return self.accounts[0].id

    @property
    def group_names(self) -> tuple[str, ...]:
        return (self.group,) if self.group else self.maybe_groups


@dataclass(frozen=True)
class ClassList:
    system: str
    members: tuple[Member, ...]
    is_for_one_assignment: bool = True  # Then its groups and times are that assignment's.
    remarks: tuple[str, ...] = ()  # What it should have said, and does not.
    heading: tuple[Row, ...] = ()  # The column titles, and any rows that the LMS puts under them.
    name_columns: tuple[int, ...] = ()  # They hold what students typed, and the LMS does not read them back.
    separator: str = ","


@dataclass(frozen=True)
class GradeColumn:
    index: int
    title: str
    maximum: str  # As the sheet spells it, which shows its decimal sign.
    locked: Mapping[int, str] = field(default_factory=dict)  # By line, why a cell may not be changed.
    separator: str = ","  # The one that the LMS reads back.
    other_grades: tuple[int, ...] = ()  # Columns that the LMS would import too, so they are left out.
    excused: str = ""  # What stands for an excused student, if the LMS has that.
    advice: tuple[str, ...] = ()  # How to upload it.
    penalty_advice: str = ""  # If the LMS may take a late penalty of its own.


class Downloaded(Protocol):
    """A file in a download, as far as its label depends on it."""

    @property
    def checksum(self) -> int: ...
    @property
    def is_notebook(self) -> bool: ...
    def text(self) -> str: ...


Tops = Mapping[str, Sequence[Downloaded]]  # The files of a download, by the first part of their path.


@dataclass(frozen=True)
class Label:
    """What an LMS wrote into the name of a file or folder."""

    account: Account
    rest: str  # The student's own name for the file. Empty for a folder.
    order: int | None = None  # Grows with each upload.
    attempt: str = ""  # Set where one download can hold several attempts.
    is_late: bool = False
    date_line: str = ""  # From a receipt.
    is_ordered_by_date: bool = False  # A later date in the zip means later work.


def titles_for(name: str, titles: Mapping[int, str], *other_starts: str) -> list[int]:
    """The keys of an LMS's titles that may mean our assignment: `hw8` is `Hw 8`, or else `Hw 8: Titanic`."""
    starts = {squashed(name), *other_starts}
    same = [key for key, title in titles.items() if squashed(title) == squashed(name)]
    return same or [key for key, title in titles.items() if starts.intersection(accumulate(words(title)))]


# Times of submission in sheets: as an LMS writes them in any language, and in a sheet of ids and times.

MAX_CHARACTERS = 80
ID_TITLES = (*sheets.STUDENT_NUMBER, "id", "canvas id", "canvas user id", *sheets.LOGIN, *sheets.EMAIL)
TIME_TITLES = ("submitted at", "submitted", "submission time", "submission date", "time", "timestamp", "date")
CLOCK = re.compile(r"(?<![\d.])\d{1,2}[:.h](\d{2})(?!\d|\.\d{4})")


@dataclass(frozen=True)
class TimeRow:
    ids: tuple[str, ...]  # One for each column that may identify the student.
    text: str


def read_times(sheet: Sheet) -> list[TimeRow]:
    """Empty if it is no sheet of ids and times."""
    for header in sheet.rows[:20]:
        ids, time = sheets.find_columns(header, ID_TITLES), sheets.find_column(header, TIME_TITLES)
        if ids and time is not None:
            rows = (row for row in sheet.below(header) if row[time].strip("-"))
            return [TimeRow(tuple(row[each] for each in ids), row[time]) for row in rows]
    return []


def read_time(text: str) -> datetime:
    """Without a zone if the text has none. The text of the `ValueError` completes a sentence about it."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(NOT_A_DATE)
    try:
        return parse_moment(text)
    except ValueError as error:
        year, clock = re.search(r"20\d\d", text), CLOCK.search(text)
        if str(error) != NOT_A_DATE or not year or not clock:
            raise
    # Chinese and Japanese sites put the day of the week in brackets.
    plain = re.sub(r"[(（][^()（）]*[)）]", " ", text)
    orders = ["YMD"] if plain.startswith(year[0]) else ["DMY", "MDY"]
    readings = {_parser(order).get_date_data(plain).date_obj for order in orders}
    if len(readings) > 1:
        raise ValueError("does not make its day and month clear")
    moment = readings.pop()
    if not moment or moment.tzinfo or (moment.year, moment.minute) != (int(year[0]), int(clock[1])):
        raise ValueError(NOT_A_DATE)
    return moment


@cache
def _parser(order: str) -> Any:
    from dateparser.date import DateDataParser  # Slow to import, and English needs none of it.

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": order}
    return DateDataParser(settings=settings, try_previous_locales=True)
