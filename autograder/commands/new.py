"""`course new`."""

from typing import Annotated

import typer

from autograder.commands import current_course


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as hw10. A lab's name starts with lab.")],
) -> None:
    """Start an assignment with one question of each kind. It builds and grades as it is."""
    from autograder.base import console
    from autograder.publish.new import start_assignment

    console.say(*(f"Wrote {console.short(path)}" for path in start_assignment(current_course(), name)))
    console.say(f"Edit the notebook in JupyterLab. Then run `course check {name}` and `course build`.")
