"""The commands, grouped by the user's job. Each imports what it needs when it runs, to start quickly."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from autograder.core.course import Course

AssignmentName = Annotated[str, typer.Argument(metavar="ASSIGNMENT", help="Its folder's name, such as hw8.")]
StudentId = Annotated[str, typer.Argument(metavar="ID", help="As in grades.csv.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept in decisions.toml.")]
By = Annotated[str, typer.Option(metavar="NAME", help="Who decides.", show_default="your login")]
Undo = Annotated[bool, typer.Option("--undo", help="Take the decision back.")]


def current_course() -> "Course":
    from autograder.core.course import Course

    return Course.load(Path.cwd())
