"""Times of submission in sheets: as Moodle writes them in any language, and in a sheet of ids and times."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from autograder.base.moments import NOT_A_DATE, parse_moment
from autograder.lms import columns
from autograder.lms.sheets import Sheet

MAX_CHARACTERS = 80
ID_TITLES = (*columns.STUDENT_NUMBER, "id", "canvas id", "canvas user id", *columns.LOGIN, *columns.EMAIL)
TIME_TITLES = ("submitted at", "submitted", "submission time", "submission date", "time", "timestamp", "date")
CLOCK = re.compile(r"(?<![\d.])\d{1,2}[:.h](\d{2})(?!\d|\.\d{4})")


@dataclass(frozen=True)
class TimeRow:
    ids: tuple[str, ...]  # One for each column that may identify the student.
    text: str


def read_times(sheet: Sheet) -> list[TimeRow]:
    """Empty if it is no sheet of ids and times."""
    for header in sheet.rows[:20]:
        ids, time = columns.find_columns(header, ID_TITLES), columns.find_column(header, TIME_TITLES)
        if ids and time is not None:
            rows = (row for row in sheet.rows if row.line > header.line and row.cells != header.cells)
            return [
                TimeRow(tuple(row[each] for each in ids), row[time]) for row in rows if row[time].strip("-")
            ]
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
