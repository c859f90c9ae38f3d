"""Work that came through nbgrader: its exchange, and an ordinary course's own `submitted/`."""

import os
import tempfile
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any

from nbgrader.api import Gradebook, MissingEntry
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory, default

from autograder.base.errors import CourseError
from autograder.base.moments import nbgrader_timestamp
from autograder.core.course import QUIET, Course
from autograder.core.model import Note, Stray
from autograder.grading.intake.delivery import Delivery, from_folder
from autograder.grading.intake.entries import Reader, files_in
from autograder.grading.intake.sorting import Sorted
from autograder.grading.intake.stamps import StampFormat, stamp_format


def waiting_work(course: Course, assignment: str) -> list[Delivery]:
    """What can be seen without collecting. An exchange plug-in can only be read by collecting from it."""
    with tempfile.TemporaryDirectory() as scratch, closing(Reader(Path(scratch))) as reader:
        found = list(from_own_submitted(course, assignment, reader).values())
        if type(_collector(course, assignment)) is default.ExchangeCollect:
            found.append(from_exchange(course, assignment, reader))
    return [delivery for each in found for delivery in each.deliveries]


def from_own_submitted(course: Course, assignment: str, reader: Reader) -> dict[str, Sorted]:
    """By its path, if the course has such a folder outside the work folder."""
    own = Path(course.sources.root, course.sources.submitted_directory).resolve()
    is_ours = own == course.real_workdir / "submitted"
    return (
        {}
        if is_ours
        else {str(own): from_submitted(course.sources, assignment, reader, stamp_format(course))}
    )


def _collector(course: Course, assignment: str) -> Any:
    authenticator = Authenticator(config=course.config, log=QUIET)
    return ExchangeFactory(config=course.config).Collect(
        coursedir=course.directory(assignment), authenticator=authenticator, config=course.config, log=QUIET
    )


def from_exchange(course: Course, assignment: str, reader: Reader) -> Sorted:
    collector = _collector(course, assignment)
    directory = collector.coursedir
    directory.submitted_directory = str(reader.scratch / "collected")
    try:
        if type(collector) is default.ExchangeCollect:
            return _from_inbound(collector, reader, stamp_format(course))
        collector.start()
    except ExchangeError as error:
        raise CourseError(f"nbgrader could not collect {assignment}: {error}") from None
    return from_submitted(directory, assignment, reader, stamp_format(course))


def from_submitted(
    directory: CourseDirectory, assignment: str, reader: Reader, stamps: StampFormat | None = None
) -> Sorted:
    before, after = (
        Path(directory.format_path(directory.submitted_directory, "\0", assignment)).as_posix().split("\0")
    )
    folders = {each.name: Path(f"{each}{after}") for each in sorted(Path(before).glob("*"))}
    return Sorted(
        [
            from_folder(name, reader.unzipped(files_in(folder)), stamps=stamps)
            for name, folder in folders.items()
            if folder.is_dir()
        ]
    )


def _from_inbound(collector: default.ExchangeCollect, reader: Reader, stamps: StampFormat) -> Sorted:
    """Read in place. nbgrader's copying follows links, skips earlier work, and stops at one bad folder."""
    directory, result = collector.coursedir, Sorted()
    inbound = Path(collector.root, directory.course_id, "inbound")
    if not directory.course_id or not inbound.is_dir():
        return result
    for name in sorted(os.listdir(inbound)):
        student_id, separator, rest = name.partition(f"+{directory.assignment_id}+")
        folder = inbound / name
        if not separator:
            continue
        if (
            not student_id
            or folder.is_symlink()
            or not folder.is_dir()
            or not os.access(folder, os.R_OK | os.X_OK)
        ):
            result.strays.append(
                Stray(name, "It is on the exchange, but is not a student's folder that can be opened.")
            )
            continue
        # nbgrader names the folder ID+ASSIGNMENT+TIMESTAMP, and may add 12 random characters.
        timestamp = rest[:-13] if rest[-13:-12] == "+" and " " not in rest[-12:] else rest
        delivery = from_folder(student_id, reader.unzipped(files_in(folder)), timestamp, stamps)
        result.deliveries.append(_checked_for_owner(delivery, folder) if collector.check_owner else delivery)
    if collector.before_duedate:
        result.deliveries = _on_time_if_any(result.deliveries, directory)
    return result


def _on_time_if_any(deliveries: list[Delivery], directory: CourseDirectory) -> list[Delivery]:
    """nbgrader's rule for `before_duedate`. Its own code would read an abbreviation such as CST as UTC."""
    due = None
    with Gradebook(directory.db_url, directory.course_id) as gradebook, suppress(MissingEntry):
        due = gradebook.find_assignment(directory.assignment_id).duedate
    if due is None:
        return deliveries
    limit = nbgrader_timestamp(due.replace(tzinfo=UTC))
    punctual = {each.sender.key for each in deliveries if "" < each.facts.timestamp <= limit}
    return [each for each in deliveries if each.facts.timestamp <= limit or each.sender.key not in punctual]


def _checked_for_owner(delivery: Delivery, folder: Path) -> Delivery:
    if not hasattr(os, "getuid") or folder.stat().st_uid == os.getuid():
        return delivery
    try:
        owner = folder.owner()
    except KeyError:
        return delivery  # A hub's users often have no account on the instructor's machine.
    if owner == delivery.sender.account:
        return delivery
    note = Note(
        f"It was put on the exchange by the user {owner}, not by {delivery.sender.account}.", attention=True
    )
    return replace(delivery, notes=(*delivery.notes, note))
