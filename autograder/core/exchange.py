"""Putting an assignment and its feedback on nbgrader's exchange, whichever one the course has set up."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory

from autograder.base.errors import CourseError
from autograder.core.course import QUIET, Course

HAS_EXCHANGE = sys.platform != "win32"


def release_assignment(course: Course, assignment: str) -> None:
    _start(
        course,
        ExchangeFactory(config=course.config).ReleaseAssignment,
        course.directory(assignment),
        force=True,
    )


def release_feedback(course: Course, assignment: str, student_ids: Sequence[str]) -> list[str]:
    """For the students who submitted through the exchange, which left a secret to address them by."""
    reachable = [
        each for each in student_ids if (course.feedback(each, assignment) / "submission_secret.txt").exists()
    ]
    if not reachable:
        return []
    # nbgrader reads the feedback folder's path as a pattern, and finds nothing if it holds `[`, `(` or `?`.
    with tempfile.TemporaryDirectory() as plain_path:
        for student_id in reachable:
            link = Path(plain_path, "feedback", student_id, assignment)
            link.parent.mkdir(parents=True)
            link.symlink_to(course.feedback(student_id, assignment))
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
