"""One module for each command. It imports what it needs when it runs, so that `--help` answers at once."""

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


def refresh_outputs(course: "Course", assignment: str) -> None:
    """After a decision: rewrite the outputs, and show the class as it now stands."""
    from autograder.base.console import say
    from autograder.commands.summary import show_class
    from autograder.grading.export import export

    exported = export(course, assignment, to_exchange=False)
    show_class(exported.results)
    say(*exported.remarks)
