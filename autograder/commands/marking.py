"""The commands for marking by hand: on the site, or on a sheet."""

import getpass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.commands import AssignmentName, current_course

if TYPE_CHECKING:
    from autograder.marking.classwork import Classwork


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
    from autograder.marking.site import serve

    course = current_course()
    serve(course, assignment, port=port, open_browser=browser, base_url=base_url)
    summary.show_export(export(course, assignment, to_exchange=False))
    console.say(f"The outputs now hold your marks. To return them: course export {assignment}")


def marks(
    assignment: AssignmentName,
    load: Annotated[Path | None, typer.Option(metavar="FILE", help="A filled sheet, as CSV or xlsx.")] = None,
    marker: Annotated[str, typer.Option(help="Who typed in it.", show_default="your login")] = "",
) -> None:
    """Write the hand marks as a sheet, or take a filled one back."""
    from autograder.marking.classwork import Classwork

    course = current_course()
    classwork = Classwork(course, assignment)
    if load:
        _load(classwork, load, marker or getpass.getuser())
    else:
        _write(classwork, course.out(assignment) / "marks.csv")


def _write(classwork: "Classwork", path: Path) -> None:
    from autograder.base.console import say, short
    from autograder.grading.report.rendering import counted
    from autograder.marking.sheet import has_unloaded_marks, write_sheet

    if path.exists() and has_unloaded_marks(classwork, path):
        kept = path.rename(path.with_stem(f"marks-not-loaded-{datetime.now():%Y%m%d-%H%M%S-%f}"))
        say(f"The earlier sheet may have marks that were never loaded. It is kept as {short(kept)}.")
    say(
        f"{short(path)} has {counted(write_sheet(classwork, path), 'answer')}.",
        "Fill in points and comment. If you marked in a copy of the work folder, send the sheet as it is.",
        f"To take it in: course marks {classwork.assignment} --load FILE",
    )


def _load(classwork: "Classwork", path: Path, marker: str) -> None:
    from autograder.base.console import say
    from autograder.commands import summary
    from autograder.grading.export import export
    from autograder.grading.record.database import back_up
    from autograder.grading.report.rendering import counted
    from autograder.marking.sheet import load_sheet

    back_up(classwork.course, f"before loading marks of {classwork.assignment}")
    loaded = load_sheet(classwork, path, marker)
    back_up(classwork.course, f"after loading marks of {classwork.assignment}")
    say(*loaded.remarks, f"Loaded the marks or comments of {counted(loaded.changed, 'answer')}.")
    if loaded.conflicts:
        say(f"Not loaded: {counted(len(loaded.conflicts), 'row')}. Mark them on a new sheet, or on the site.")
        say(*(f"  {each}" for each in loaded.conflicts))
    summary.show_export(export(classwork.course, classwork.assignment, to_exchange=False))
    if loaded.conflicts:
        raise typer.Exit(1)


COMMANDS = (mark, marks)
