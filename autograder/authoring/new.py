"""`course new`: an assignment with one question of each kind."""

import keyword
import re
from contextlib import ExitStack, suppress
from pathlib import Path

import nbformat

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import WINDOWS_DEVICE
from autograder.base.startup import require_current_library
from autograder.core.course import Course
from autograder.publish.init import PACKAGE
from autograder.publish.material import as_bytes, folder_of

STARTER = PACKAGE / "starter" / "assignment"
PLACEHOLDER = "new_assignment"
NEEDS_MODULE = "needs-module"  # The tag of a cell that a course with no kit cannot have.
LONGEST_NAME = 60


def start_assignment(course: Course, name: str) -> list[Path]:
    """Returns the files that it wrote: all of them, or none."""
    if reason := _why_not(course, name):
        raise CourseError(f"An assignment cannot be named “{name}”. {reason}")
    require_current_library(course.root)
    files = {course.source(name) / f"{name}.ipynb": _notebook(course)}
    if course.kit_root:
        is_lab = folder_of(name).startswith("labs/")
        modules = {"binclass": "lab"} if is_lab else {"binclass": "questions", "autograder": "judges"}
        for package, starter in modules.items():
            files[course.root / package / "assignments" / f"{name}.py"] = (
                STARTER / f"{starter}.py"
            ).read_bytes()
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
        return (
            f"Windows could not open its folder. Choose another name, of at most {LONGEST_NAME} characters."
        )
    if name.endswith("_simulated"):
        return "That ending is kept for an assignment's simulated answers."
    # Windows and macOS take two names that differ only in their capitals for one.
    taken = [
        path
        for package in ("binclass", "autograder")
        for path in course.root.glob(f"{package}/assignments/*")
    ]
    with suppress(CourseError):  # The course has no assignment yet.
        taken += map(course.source, course.assignments())
    for path in taken:
        if path.name.removesuffix(".py").casefold() == name.casefold():
            return f"{path} already exists."
    return ""


def _notebook(course: Course) -> bytes:
    notebook = nbformat.read(STARTER / "notebook.ipynb", as_version=4)
    notebook.cells = [
        cell
        for cell in notebook.cells
        if NEEDS_MODULE not in cell.metadata.pop("tags", ()) or course.kit_root
    ]
    return as_bytes(notebook)
