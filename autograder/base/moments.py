"""Dates and times as people and nbgrader write them."""

import re
from datetime import UTC, datetime

from dateutil import parser, tz

ZONE_NAME = re.compile(r"\s([A-Za-z_]+(?:/[\w+-]+)+)$")
NOT_A_DATE = "is not a date"
# A text is read twice, with different defaults. What differs is what the text leaves out.
START, END = datetime(2001, 1, 1), datetime(2002, 3, 3, 23, 59, 59)


def parse_moment(text: str, *, whole_day: bool = False) -> datetime:
    """Without a zone if the text has none. With `whole_day`, a date alone means the end of that day.

    The text of the `ValueError` completes a sentence about the value.
    """
    text = re.sub(r"\b(?:UTC|GMT)\s*(?=[+-]\d)", "", text.strip())  # dateutil reads UTC+8 as 8 hours behind.
    zone = None
    if named := ZONE_NAME.search(text):
        text, zone = text[: named.start()], _zone(named[1], None)
    year_first = bool(re.match(r"\d{4}", text))
    try:
        first = parser.parse(text, default=START, tzinfos=_zone)
        second = parser.parse(text, default=END, tzinfos=_zone, dayfirst=not year_first)
        first.utcoffset()
    except (ValueError, OverflowError) as error:
        raise ValueError(
            str(error) if isinstance(error.__cause__ or error, _UnknownZone) else NOT_A_DATE
        ) from None
    if not 1970 < first.year < 3000 or str(first.year) not in text or first.year != second.year:
        raise ValueError("has no full year")
    if first.date() != second.date():
        raise ValueError("does not make its day and month clear")
    if first.hour != second.hour:
        if not whole_day:
            raise ValueError("has no time of day")
        first = second
    return first.replace(tzinfo=zone) if zone else first


class _UnknownZone(ValueError):
    pass


def _zone(name: str | None, offset: int | None) -> tz.tzoffset | tz.tzfile | None:
    if offset is not None:
        return tz.tzoffset(name, offset)
    if name is None:
        return None
    if (zone := tz.gettz(name)) is None:
        raise _UnknownZone(f"has a time zone, {name}, that is unknown or has several meanings")
    return zone


def nbgrader_timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S.%f UTC")
