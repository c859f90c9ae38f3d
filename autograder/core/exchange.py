"""Putting an assignment and its feedback on nbgrader's exchange, whichever one the course has set up."""

import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory, default

from autograder.base.errors import CourseError
from autograder.core.course import QUIET, Course

HAS_EXCHANGE = sys.platform != "win32"
SECRET, MAX_SECRET_BYTES = "submission_secret.txt", 1000


def why_no_exchange(course: Course, assignment: str) -> str:
    """The start of a sentence, or "" if the assignment can be on the exchange."""
    if "+" in assignment:
        return "nbgrader's exchange cannot carry a name with +"
    if not (HAS_EXCHANGE and course.course_id):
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
    _start(
        course,
        ExchangeFactory(config=course.config).ReleaseAssignment,
        course.directory(assignment),
        force=True,
    )


def secrets_of(course: Course, assignment: str, student_ids: Sequence[str]) -> dict[str, bytes]:
    """Of the students who submitted through the exchange, which left a secret to address them by."""
    paths = {each: course.feedback(each, assignment) / SECRET for each in student_ids}
    return {each: path.read_bytes() for each, path in paths.items() if path.exists()}


def inbound_folders(course: Course, assignment: str) -> dict[bytes, Path]:
    """The submissions on the exchange, by their secrets. An exchange plug-in shows none."""
    root = default.Exchange(config=course.config, log=QUIET).root
    folders = {}
    for path in Path(root, course.course_id, "inbound").glob(f"*+{glob.escape(assignment)}+*/{SECRET}"):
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
    reachable = secrets_of(course, assignment, student_ids)
    if not reachable:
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
        _start(course, ExchangeFactory(config=course.config).ReleaseFeedback, directory)
    return [f"Feedback is on the exchange for {len(reachable)} of the students."]


def _start(course: Course, action: Any, directory: CourseDirectory, **settings: object) -> None:
    authenticator = Authenticator(config=course.config, log=QUIET)
    try:
        action(
            coursedir=directory, authenticator=authenticator, config=course.config, log=QUIET, **settings
        ).start()
    except ExchangeError as error:
        raise CourseError(f"nbgrader's exchange refused: {error}") from error
