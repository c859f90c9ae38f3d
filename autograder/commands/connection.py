"""The commands that use the connection to an LMS: connect and watch."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.commands import AssignmentName, current_course
from autograder.commands.grading import Jobs, Unconfined, cores

if TYPE_CHECKING:
    from autograder.core.course import Course
    from autograder.grading.watch import Watch


def connect(
    url: Annotated[str, typer.Argument(metavar="URL", help="The address of your course's page in the LMS.")],
) -> None:
    """Connect to the LMS, and pair its assignments with this course's."""
    from autograder.grading.report.uploads import TERM
    from autograder.lms import connection

    course = current_course()
    connection.connect(course, url, [*course.assignments(), TERM])


def watch(assignment: AssignmentName, jobs: Jobs = None, unconfined: Unconfined = False) -> None:
    """Until the due time, return early feedback on each new upload. It sends no grade."""
    from autograder.base.console import say

    with watching(current_course(), assignment, jobs, unconfined=unconfined) as watcher:
        say(f"Watching {assignment} until {watcher.due_text}.")
        say(f"Each student gets {watcher.deadline.early_pages} pages. Ctrl-C stops it.")
        for event in watcher.until_due():
            say(f"{time.strftime('%H:%M:%S')}  {event}")
    say(f"{assignment} is now due. To grade it: course grade {assignment}")


@contextmanager
def watching(course: "Course", name: str, jobs: int | None, *, unconfined: bool) -> Iterator["Watch"]:
    from autograder.base.console import say
    from autograder.grading.run import Limits, open_runner

    limits = Limits(cell_seconds=course.cell_timeout or Limits().cell_seconds)
    private = [course.root, course.workdir]
    with open_runner(course.kit_root, name, limits, private=private, unconfined=unconfined) as runner:
        from autograder.grading.watch import Watch

        watcher = Watch(course, name, runner, jobs or cores())
        say(*filter(None, [runner.require_confinement(course.workdir)]))
        yield watcher


COMMANDS = (connect, watch)
