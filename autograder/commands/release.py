"""`course release`."""

from typing import Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands import AssignmentName, current_course
from autograder.commands.check import Timeout, check_and_show


def release(
    assignment: AssignmentName,
    timeout: Timeout = None,
    no_run: Annotated[
        bool, typer.Option("--no-run", help="Make only the checks that do not run the notebooks.")
    ] = False,
) -> None:
    """Check an assignment, put it on the exchange, and write a zip to post on an LMS."""
    from autograder.base import console
    from autograder.publish.release import release

    course = current_course()
    if not no_run and not check_and_show(course, assignment, timeout, with_slips=False):
        raise CourseError(f"{assignment} was not released.")
    released = release(course, assignment)
    console.say(*released.remarks, f"To post on an LMS: {console.short(released.archive)}")
