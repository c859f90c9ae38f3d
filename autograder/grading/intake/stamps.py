"""Timestamps as a course's exchange writes them, by its `Exchange.timezone` and `timestamp_format`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from dateutil import tz
from nbgrader.exchange.abc import ExchangeSubmit
from traitlets import TraitError

from autograder.base.errors import CourseError
from autograder.base.moments import parse_moment
from autograder.core.course import QUIET, Course

SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y"}  # strptime lacks them.


@dataclass(frozen=True)
class StampFormat:
    zone: tzinfo = UTC
    pattern: str = ""

    def read(self, text: str) -> datetime:
        """An abbreviation such as CST is read as the zone's own. Other text with no zone is in UTC."""
        text = text.strip()
        pattern = re.sub("%[FTRD]", lambda found: SHORTHANDS[found[0]], self.pattern)
        names = re.findall(r"[A-Za-z]{2,5}|[+-]\d{2,4}", text) if "%Z" in pattern else [""]
        for name in names if re.search("%[HIXc]", pattern) else ():
            with suppress(ValueError):
                if moment := self._in_zone(datetime.strptime(text, pattern.replace("%Z", name)), name):
                    return moment
        rest, _, name = text.rpartition(" ")
        with suppress(ValueError):
            if name.isalpha() and (moment := self._in_zone(parse_moment(rest), name)):
                return moment
        moment = parse_moment(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC)

    def _in_zone(self, local: datetime, name: str) -> datetime | None:
        """When clocks go back, the abbreviation tells the two readings of that hour apart."""
        readings = (
            [local] if local.tzinfo else [local.replace(tzinfo=self.zone, fold=each) for each in (0, 1)]
        )
        return next((each for each in readings if local.tzinfo or name in ("", each.tzname())), None)


def stamp_format(course: Course) -> StampFormat:
    try:
        exchange = ExchangeSubmit(config=course.config, log=QUIET)
    except TraitError as error:
        raise CourseError(f"nbgrader cannot use the exchange's settings: {error}") from None
    if (zone := tz.gettz(exchange.timezone)) is None:
        raise CourseError(
            f'Exchange.timezone, "{exchange.timezone}", is not known. Use a name such as "Asia/Taipei".'
        )
    return StampFormat(zone, exchange.timestamp_format)
