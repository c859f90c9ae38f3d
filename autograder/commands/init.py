"""`course init`."""

from pathlib import Path
from typing import Annotated

import typer


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Start your own copy of the course, with its solutions and checks."""
    from autograder.publish.init import start_course

    start_course(folder)
    typer.echo(f"Your course is in {folder.resolve()}. Change to it, read README.md, and try `course demo`.")
