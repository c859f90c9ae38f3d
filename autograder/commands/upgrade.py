"""`course upgrade`."""

from pathlib import Path

import typer


def upgrade() -> None:
    """Bring this folder's check library and manual up to date. Your questions and notebooks are kept."""
    from autograder.publish.upgrade import upgrade_course

    written, aside = upgrade_course(Path.cwd())
    if not written:
        typer.echo("This course's check library is up to date.")
        return
    typer.echo(f"Wrote {len(written)} files of the check library and the manual.")
    if aside.exists():
        typer.echo(f"The files that were replaced are in {aside.relative_to(Path.cwd())}.")
    typer.echo("Now run `course build` and `course check`. Grade again before you next export.")
