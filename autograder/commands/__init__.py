"""One module for each command. It imports what it needs when it runs, so that `--help` answers at once."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from autograder.core.course import Course

AssignmentName = Annotated[str, typer.Argument(metavar="ASSIGNMENT", help="Its folder's name, such as hw8.")]


def current_course() -> "Course":
    from autograder.core.course import Course

    return Course.load(Path.cwd())
