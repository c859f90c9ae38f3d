"""The commands, grouped by the user's job. Each imports what it needs when it runs, to start quickly."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.base.errors import CourseError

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


@contextmanager
def term_kept_current() -> Iterator[None]:
    """A change to the record removes the term's totals. If there were any, this writes them again."""
    from autograder.core.layout import default_workdir

    totals = default_workdir(Path.cwd()) / "out" / "term.csv"
    were_written = totals.exists()

    def rewrite() -> None:
        if were_written and not totals.exists():
            from autograder.commands.term import rewrite_term

            rewrite_term(current_course())

    try:
        yield
    except (typer.Exit, CourseError):  # It may have changed marks before it failed.
        rewrite()
        raise
    rewrite()
