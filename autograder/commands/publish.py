"""`course publish`."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.commands import current_course


def publish(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder of its own, new or published before.")
    ],
    repo: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/NAME", help="Where it will be on GitHub.", show_default="from course.toml"
        ),
    ] = None,
    hold_back: Annotated[
        list[str] | None,
        typer.Option(metavar="ASSIGNMENT", help="Leave it out this time. course.toml has the lasting list."),
    ] = None,
    solutions: Annotated[
        list[str] | None,
        typer.Option(metavar="ASSIGNMENT", help="Include its model answers this time. Likewise."),
    ] = None,
) -> None:
    """Write the student edition, with Colab links, and verify that it gives nothing away."""
    from autograder.base import console
    from autograder.publish.command import publish
    from autograder.publish.settings import Settings

    course = current_course()
    settings = Settings.load(course).with_options(repo, hold_back or (), solutions or ())
    console.say(*publish(course, folder, settings))
