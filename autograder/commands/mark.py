"""`course mark`."""

from typing import Annotated

import typer

from autograder.commands import AssignmentName, current_course


def mark(
    assignment: AssignmentName,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="The port on this computer.", show_default="a free one"),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open it in a browser.")] = True,
    base_url: Annotated[
        str, typer.Option(metavar="URL", help="Where a proxy shows it: /marking/ or https://host/marking/.")
    ] = "/",
) -> None:
    """Mark the written answers, one question at a time. Ctrl-C ends it and refreshes the outputs."""
    from autograder.base import console
    from autograder.commands import summary
    from autograder.grading.export import export
    from autograder.marking import open_formgrader

    course = current_course()
    open_formgrader(course, assignment, port=port, open_browser=browser, base_url=base_url)
    summary.show_class(export(course, assignment, to_exchange=False).results)
    console.say(f"The outputs now hold your marks. To return them: course export {assignment}")
