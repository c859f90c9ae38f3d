"""Putting an assignment and its feedback on nbgrader's exchange, whichever one the course has set up."""

import sys
from collections.abc import Sequence
from typing import Any

from nbgrader.auth import Authenticator
from nbgrader.exchange import ExchangeError, ExchangeFactory

from autograder.base.errors import CourseError
from autograder.core.course import QUIET, Course

HAS_EXCHANGE = sys.platform != "win32"


def release_assignment(course: Course, assignment: str) -> None:
    _start(course, ExchangeFactory(config=course.config).ReleaseAssignment, assignment, force=True)


def release_feedback(course: Course, assignment: str, student_ids: Sequence[str]) -> list[str]:
    """For the students who submitted through the exchange, which left a secret to address them by."""
    reachable = [
        each for each in student_ids if (course.feedback(each, assignment) / "submission_secret.txt").exists()
    ]
    for student_id in reachable:
        _start(course, ExchangeFactory(config=course.config).ReleaseFeedback, assignment, student_id)
    return [f"Feedback is on the exchange for {len(reachable)} of the students."] if reachable else []


def _start(course: Course, action: Any, assignment: str, student_id: str = "*", **settings: object) -> None:
    authenticator = Authenticator(config=course.config, log=QUIET)
    directory = course.directory(assignment, student_id)
    try:
        action(
            coursedir=directory, authenticator=authenticator, config=course.config, log=QUIET, **settings
        ).start()
    except ExchangeError as error:
        raise CourseError(f"nbgrader's exchange refused: {error}") from error
