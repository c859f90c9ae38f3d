"""nbgrader's exchange, whichever one the course has set up: its timestamps, and what we put on it."""

import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

from dateutil import tz
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory, abc, default
from nbgrader.utils import notebook_hash
from traitlets import TraitError

from autograder.base.errors import CourseError
from autograder.base.moments import parse_moment
from autograder.core.course import QUIET, Course

TIMESTAMP, SECRET, MAX_SECRET_BYTES = "timestamp.txt", "submission_secret.txt", 1000
SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y"}  # strptime lacks them.


@dataclass(frozen=True)
class StampFormat:
    """How the exchange writes a time, by its `Exchange.timezone` and `timestamp_format`."""

    zone: tzinfo
    pattern: str

    @classmethod
    def of(cls, course: Course) -> "StampFormat":
        try:
            exchange = abc.ExchangeSubmit(config=course.config, log=QUIET)
        except TraitError as error:
            raise CourseError(f"nbgrader cannot use the exchange's settings: {error}") from None
        if (zone := tz.gettz(name := exchange.timezone)) is None:
            raise CourseError(f'Exchange.timezone, "{name}", is not known. Use a name such as "Asia/Taipei".')
        return cls(zone, re.sub("%[FTRD]", lambda found: SHORTHANDS[found[0]], exchange.timestamp_format))

    def read(self, text: str) -> datetime:
        """An abbreviation such as CST is read as the zone's own. Other text with no zone is in UTC."""
        if re.fullmatch(r"20[0-9]{15}", text := text.strip()):  # To the millisecond, in UTC.
            text = f"{text[:8]}T{text[8:14]}Z"
        names = re.findall(r"[A-Za-z]{2,5}|[+-]\d{2,4}", text) if "%Z" in self.pattern else [""]
        for name in names if re.search("%[HIXc]", self.pattern) else ():
            with suppress(ValueError):
                return self._in_zone(datetime.strptime(text, self.pattern.replace("%Z", name)), name)
        rest, _, name = text.rpartition(" ")
        if name.isalpha():
            with suppress(ValueError):
                return self._in_zone(parse_moment(rest), name)
        moment = parse_moment(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC)

    def _in_zone(self, local: datetime, name: str) -> datetime:
        """When clocks go back, the abbreviation tells the two readings of that hour apart."""
        for reading in (local.replace(tzinfo=local.tzinfo or self.zone, fold=each) for each in (0, 1)):
            if local.tzinfo or name in ("", reading.tzname()):
                return reading
        raise ValueError(f"{name} is another zone")


def why_no_exchange(course: Course, assignment: str) -> str:
    """The start of a sentence, or "" if the assignment can be on the exchange."""
    if "+" in assignment:
        return "nbgrader's exchange cannot carry a name with +"
    if sys.platform == "win32" or not course.course_id:
        return "nbgrader's exchange needs a course id and does not run on Windows"
    return ""


@contextmanager
def for_students() -> Iterator[None]:
    """What is written in the block can be read by other accounts. The exchange copies a file's mode."""
    before = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(before)


@for_students()
def release_assignment(course: Course, assignment: str) -> None:
    _start(exchange_action(course, "ReleaseAssignment", course.directory(assignment), force=True))


def secrets_of(course: Course, assignment: str, student_ids: Sequence[str]) -> dict[str, bytes]:
    """Of the students who submitted through the exchange, which left a secret to address them by."""
    paths = {each: course.feedback(each, assignment) / SECRET for each in student_ids}
    return {each: path.read_bytes() for each, path in paths.items() if path.exists()}


def inbound_folders(course: Course, assignment: str) -> dict[bytes, Path]:
    """The submissions on the exchange, by their secrets. An exchange plug-in shows none."""
    folders = {}
    for path in _root(course).glob(f"inbound/*+{glob.escape(assignment)}+*/{SECRET}"):
        with suppress(OSError):  # Its student can change it at any time.
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_SECRET_BYTES:
                folders[path.read_bytes()] = path.parent
    return folders


@for_students()
def release_feedback(
    course: Course,
    assignment: str,
    student_ids: Sequence[str],
    pages_of: Callable[[str], Mapping[str, str]] = lambda student_id: {},
) -> list[str]:
    """`pages_of` gives a student's HTML by notebook name. It replaces a stored page of the same name."""
    if not (reachable := secrets_of(course, assignment, student_ids)):
        return []
    # nbgrader reads the feedback folder's path as a pattern, and finds nothing if it holds `[`, `(` or `?`.
    with tempfile.TemporaryDirectory() as plain_path:
        for student_id in reachable:
            folder = Path(plain_path, "feedback", student_id, assignment)
            folder.mkdir(parents=True)
            for name, page in pages_of(student_id).items():
                (folder / f"{name}.html").write_text(page, encoding="utf-8", errors="replace")
            for path in course.feedback(student_id, assignment).iterdir():
                if path.is_file() and not (folder / path.name).exists():
                    shutil.copyfile(path, folder / path.name)
        directory = course.directory(assignment)
        directory.root, directory.feedback_directory = plain_path, "feedback"
        _start(exchange_action(course, "ReleaseFeedback", directory))
    return [f"Feedback is on the exchange for {len(reachable)} of the students."]


def take_back_feedback(course: Course, assignment: str, secrets: Sequence[str]) -> None:
    """Removes the pages that the holders of these secrets could fetch. A plug-in has no such command."""
    root = _root(course)
    sent = root.glob(f"inbound/*+{glob.escape(assignment)}+*/*.ipynb")
    for name in {path.stem for path in (*course.source(assignment).glob("*.ipynb"), *sent)}:
        for page in (notebook_hash(secret=secret, notebook_id=name) for secret in secrets):
            (root / "feedback" / f"{page}.html").unlink(missing_ok=True)


def exchange_action(course: Course, name: str, directory: CourseDirectory, **settings: object) -> Any:
    """`name` is that of a class in nbgrader's `ExchangeFactory`."""
    common = {"config": course.config, "log": QUIET}
    action = getattr(ExchangeFactory(config=course.config), name)
    return action(coursedir=directory, authenticator=Authenticator(**common), **common, **settings)


def _root(course: Course) -> Path:
    return Path(default.Exchange(config=course.config, log=QUIET).root, course.course_id)


def _start(action: Any) -> None:
    try:
        action.start()
    except ExchangeError as error:
        raise CourseError(f"nbgrader's exchange refused: {error}") from error
