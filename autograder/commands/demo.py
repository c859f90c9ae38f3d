"""`course demo`: an instructor's first run, on a simulated class and in a work folder of its own."""

import shutil
from pathlib import Path

from autograder import terminal
from autograder.assignment import Assignment
from autograder.course import Course
from autograder.demo.download import CAST, write_download
from autograder.demo.students import ASSIGNMENT
from autograder.errors import CourseError
from autograder.grade_command import grade_and_show

MARKER = "simulated.txt"


def run_demo(root: Path) -> None:
    folder = root / "build" / "demo"
    _start_afresh(folder)
    course, moodle = Course.load(root, folder / "gradebook"), folder / "moodle"
    try:
        write_download(Assignment.load(course, ASSIGNMENT), moodle)
    except LookupError as error:
        raise CourseError(f"The simulated students no longer fit solutions/{ASSIGNMENT}: {error}") from error
    download, setting = (
        terminal.short(moodle / "download.zip"),
        f"COURSE_WORKDIR={terminal.short(course.workdir)}",
    )
    terminal.say(f"A simulated class of {len(CAST)} has handed in {ASSIGNMENT}, as {download}.")
    grade_and_show(course, ASSIGNMENT, moodle / "download.zip", roster=moodle / "roster.csv")
    terminal.say(
        "",
        "Open the class report first: it links to each student's feedback. To try the rest of the week:",
        f"  {setting} course mark {ASSIGNMENT}",
        f"  {setting} course export {ASSIGNMENT} --worksheet {terminal.short(moodle / 'worksheet.csv')}",
    )


def _start_afresh(folder: Path) -> None:
    if folder.exists():
        if any(folder.iterdir()) and not (folder / MARKER).exists():
            raise CourseError(f"{folder} holds files that the demo did not write. Move them, and try again.")
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    (folder / MARKER).write_text("`course demo` replaces this folder each time. Keep nothing in it.\n")
