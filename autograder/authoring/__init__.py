"""Writing for an author: a new assignment, and the lectures' outputs. The other modules check their work."""

import keyword
import os
import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import nbformat

from autograder.base.console import without_colours
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import WINDOWS_DEVICE
from autograder.base.startup import require_current_library
from autograder.core.course import QUIET, Course
from autograder.publish.init import PACKAGE
from autograder.publish.material import as_bytes, folder_of, lecture_number, read_lectures

STARTER = PACKAGE / "starter" / "assignment"
PLACEHOLDER = "new_assignment"
NEEDS_MODULE = "needs-module"  # The tag of a cell that a course with no kit cannot have.
LONGEST_NAME = 60
CELL_SECONDS = 900


def start_assignment(course: Course, name: str) -> list[Path]:
    """It has one question of each kind. Returns the files that it wrote: all of them, or none."""
    if reason := _why_not(course, name):
        raise CourseError(f"An assignment cannot be named “{name}”. {reason}")
    require_current_library(course.root)
    notebook = nbformat.read(STARTER / "notebook.ipynb", as_version=4)
    tags = [(cell, cell.metadata.pop("tags", ())) for cell in notebook.cells]
    notebook.cells = [cell for cell, its_tags in tags if course.kit_root or NEEDS_MODULE not in its_tags]
    files = {course.source(name) / f"{name}.ipynb": as_bytes(notebook)}
    is_lab = folder_of(name).startswith("labs/")
    modules = {"binclass": "lab.py"} if is_lab else {"binclass": "questions.py", "autograder": "judges.py"}
    for package, starter in modules.items() if course.kit_root else ():
        files[course.root / package / "assignments" / f"{name}.py"] = (STARTER / starter).read_bytes()
    with ExitStack() as undo:
        for path, content in files.items():
            write_whole(path, content.replace(PLACEHOLDER.encode(), name.encode()))
            undo.callback(path.unlink)
        undo.pop_all()
    return list(files)


def _why_not(course: Course, name: str) -> str:
    if course.kit_root and not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        example = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
        return (
            "Its modules take its name, so use letters from a to z, digits and underscores, with a letter "
            f"first, as in {example if example[:1].isalpha() else 'hw10'}."
        )
    if not re.fullmatch(r"\w[\w-]*", name):
        return "It names a folder, so use letters, digits, hyphens and underscores, as in hw10."
    if course.kit_root and keyword.iskeyword(name):
        return "That is a word of Python's own, so no module can have it as a name."
    if len(name) > LONGEST_NAME or WINDOWS_DEVICE.match(name):
        return f"Windows could not open its folder. Choose another, of at most {LONGEST_NAME} characters."
    if name.endswith("_simulated"):
        return "That ending is kept for an assignment's simulated answers."
    taken = [*course.root.glob("binclass/assignments/*"), *course.root.glob("autograder/assignments/*")]
    with suppress(CourseError):  # The course has no assignment yet.
        taken += map(course.source, course.assignments())
    # Windows and macOS take two names that differ only in their capitals for one.
    alike = (path for path in taken if path.name.removesuffix(".py").casefold() == name.casefold())
    return next((f"{path} already exists." for path in alike), "")


def run_lectures(course: Course, names: Collection[str]) -> Iterator[str]:
    """Saves each lecture with its new outputs, and yields its path. With no name, it runs them all."""
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

    lectures = read_lectures(course.root)
    chosen = [_lecture_named(name, lectures) for name in names] or list(lectures)
    if not chosen:
        raise CourseError(f"{course.root} has no notebook in lectures/.")
    # A slider is not saved with a notebook, so each is drawn once, as a figure.
    searched = os.pathsep.join(filter(None, [str(course.root), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"BINCLASS_STATIC_FIGURES": "1", "PYTHONPATH": searched}
    for path in chosen:
        client = NotebookClient(
            lectures[path], timeout=CELL_SECONDS, record_timing=False, store_widget_state=False, log=QUIET
        )
        try:
            client.execute(cwd=str(course.root / "lectures"), env=environment)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            cause = without_colours(str(error)).strip()
            raise CourseError(f"{cause}\n{path} does not run, and was left as it was.") from None
        write_whole(course.root / path, as_bytes(lectures[path]))
        yield path


def _lecture_named(name: str, paths: Collection[str]) -> str:
    for path in paths:
        if Path(name).stem == Path(path).stem or (name.isdecimal() and int(name) == lecture_number(path)):
            return path
    raise CourseError(f"There is no lecture {name}. Give its number, or its file's name in lectures/.")
