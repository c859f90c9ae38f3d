"""`course demo`: an instructor's first run, on a simulated class and in a work folder of its own."""

import os
import shutil
from pathlib import Path
from typing import Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands.grading import cores, grade_and_show

MARKER = "simulated.txt"


def demo(
    assignment: Annotated[
        str,
        typer.Argument(
            metavar="[ASSIGNMENT]", help="One that has simulated answers, such as hw9.", show_default="hw8"
        ),
    ] = "",
    term: Annotated[bool, typer.Option(help="Go on through a short term, with its odd cases.")] = True,
) -> None:
    """Grade a class of simulated students, in build/demo/. No real gradebook is touched."""
    from unittest.mock import patch

    from autograder.base.console import say, short
    from autograder.core.course import Course
    from autograder.demo import hand_in, play_term
    from autograder.demo.students import Simulation
    from autograder.lms.connection import FILE_NAME, TOKEN_VARIABLE
    from autograder.lms.simulated import NAME

    root, folder = Path.cwd(), Path.cwd() / "build" / "demo"
    _start_afresh(folder)
    course, files = Course.load(root, folder / "gradebook"), folder / NAME.lower()
    simulation = Simulation.load(course.root, assignment)
    site, name, download = hand_in(course, simulation, files), simulation.assignment, files / "download.zip"
    say(f"A simulated class of {len(simulation.cast)} has handed in {name}, as {short(download)}.")
    grade_and_show(course, name, download, roster=files / "roster.csv", unconfined=True)
    if term and simulation.followed_by in course.assignments():
        later = Course.load(root, shutil.copytree(course.workdir, folder / "term"))
        say("", f"In a copy, {short(later.workdir)}, the class goes on through a short term:")
        # The instructor's own token must not go to the simulated LMS.
        with site, patch.dict(os.environ, {TOKEN_VARIABLE: site.token}):
            for event in play_term(later, simulation, site, folder / "by e-mail", cores()):
                say(f"  {event}")
        (later.workdir / FILE_NAME).unlink()  # Its LMS is gone.
        say(f"Term report   {short(later.workdir / 'out' / 'term.html')}")
        say(f"Similar work  {short(later.out(name) / 'similar.html')}")
    setting = f"COURSE_WORKDIR={short(course.workdir)}"
    say(
        "",
        "Open the class report first: it links to each student's feedback. To try the rest of the week:",
        f"  {setting} course mark {name}",
        f"  {setting} course export {name} --worksheet {short(files / 'worksheet.csv')}",
    )
    for other in Simulation.names(course.root):
        if other != name and other in course.assignments():
            say(f"Another simulated class has handed in {other}: course demo {other}")


def _start_afresh(folder: Path) -> None:
    if folder.exists():
        if any(folder.iterdir()) and not (folder / MARKER).exists():
            raise CourseError(f"{folder} holds files that the demo did not write. Move them, and try again.")
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    (folder / MARKER).write_text("`course demo` replaces this folder each time. Keep nothing in it.\n")


COMMANDS = (demo,)
