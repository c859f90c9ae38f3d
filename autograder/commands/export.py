"""`course export`."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.commands import AssignmentName, current_course


def export(
    assignment: AssignmentName,
    worksheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The grade sheet from Moodle or Canvas, to fill in.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="TITLE", help="The column of a Canvas gradebook. It is remembered.")
    ] = None,
    times: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A sheet of ids and times of submission.")
    ] = None,
) -> None:
    """Rewrite the outputs from the gradebook, and return feedback through the exchange."""
    from autograder.base import console
    from autograder.commands import summary
    from autograder.grading.export import export

    course = current_course()
    exported = export(course, assignment, worksheet=worksheet, column=column, times=times)
    summary.show_class(exported.results)
    console.say(*exported.remarks)
    summary.show_outputs(course.out(assignment), course.workdir / "feedback")
    if worksheet:
        console.say(f"To upload     {console.short(course.out(assignment) / 'worksheet.csv')}")
