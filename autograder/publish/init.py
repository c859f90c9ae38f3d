"""An instructor's own copy of the course: `course init`, `course upgrade` and `course new`."""

import keyword
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

import nbformat

from autograder.base.errors import CourseError
from autograder.base.files import files_under, write_whole
from autograder.core.course import Course
from autograder.grading.judge.checks import OLDER_KIT, kit_compares_values
from autograder.publish.material import as_bytes, folder_of

PACKAGE = Path(__file__).resolve().parents[1]
# Inside the package, because a student's code may read every other part of an installation.
PACKED = "starter/course"
FOLDERS = ("lectures", "solutions", "labs", "homework", "docs")
FILES = ("nbgrader_config.py", "course.toml", "autotests.yml", "LICENSE")
DRAFT = ".course-init"


def material(root: Path) -> dict[str, Path]:
    """The part of the course that is not in a Python package, by path in the course."""
    return _contents(root, *FOLDERS) | {name: root / name for name in FILES}


def start_course(folder: Path) -> None:
    """A failure leaves the folder as it was. A kill leaves a hidden draft, which the next run drops."""
    _require_empty(folder)
    files, draft = course_files(), folder / DRAFT
    with ExitStack() as undo:
        for new in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            new.mkdir()
            undo.callback(new.rmdir)
        shutil.rmtree(draft, ignore_errors=True)
        undo.callback(shutil.rmtree, draft, ignore_errors=True)
        for name, source in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, draft / name)  # Not its mode: an installation may be read-only.
        # The folder itself is not replaced, because the user's shell may be in it.
        for entry in list(draft.iterdir()):
            undo.callback(entry.rename(folder / entry.name).rename, entry)
        draft.rmdir()
        undo.pop_all()


def _require_empty(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise CourseError(f"{folder} is a file. Name a new or empty folder.")
    if names := sorted(path.name for path in folder.iterdir() if path.name != DRAFT):
        shown = ", ".join(names[:3]) + (", …" if len(names) > 3 else "")
        raise CourseError(f"{folder} is not empty: it holds {shown}. Name a new or empty folder.")


def course_files() -> dict[str, Path]:
    """Every file of a new course, by its path there."""
    # An editable install has nothing packed, and lies in the checkout.
    root = PACKAGE / PACKED if (PACKAGE / PACKED).is_dir() else PACKAGE.parent
    return {
        **material(root),
        # With no autograder/__init__.py beside the judges, the tool stays the installed one.
        **_contents(PACKAGE.parent, "binclass", "autograder/assignments"),
        "README.md": PACKAGE / "starter" / "README.md",
        ".gitignore": PACKAGE / "starter" / "gitignore",
    }


def _contents(root: Path, *folders: str) -> dict[str, Path]:
    return {
        f"{folder}/{name}": path for folder in folders for name, path in files_under(root / folder).items()
    }


# The instructor's questions, judges, notebooks, plots, data and settings are in none of these.
REPLACED = ("binclass/checks/", "binclass/chains/", "binclass/algebra.py", "docs/")
ONLY_IF_MISSING = ("autotests.yml", "docs/students.md", "docs/data.md")
LOAD_EVERY_CHECK = """
import pathlib, pkgutil, sys
from autograder.base.errors import CourseError
from autograder.grading.judge.checks import Checks
try:
    for module in pkgutil.iter_modules(["binclass/assignments"]):
        Checks.load(pathlib.Path.cwd(), module.name)
except CourseError as error:
    sys.exit(str(error))
"""


def upgrade_course(root: Path) -> tuple[list[str], Path]:
    """Returns the files that it wrote, and where the earlier ones are. A failure puts those back."""
    if not (root / "binclass" / "checks").is_dir():
        raise CourseError(f"{root} has no binclass/ of its own, so it already uses the installed one.")
    wanted = {
        name: source.read_bytes()
        for name, source in course_files().items()
        if (not (root / name).exists() if name in ONLY_IF_MISSING else name.startswith(REPLACED))
    }
    aside = root / "build" / "replaced" / f"{datetime.now():%Y%m%d-%H%M%S-%f}"
    written = []
    with ExitStack() as undo:
        for name, content in wanted.items():
            path = root / name
            if not path.exists():
                undo.callback(path.unlink, missing_ok=True)
            elif (earlier := path.read_bytes()) != content:
                write_whole(aside / name, earlier)
                undo.callback(write_whole, path, earlier)
            else:
                continue
            write_whole(path, content)
            written.append(name)
        if written:
            _require_checks_load(root)
        undo.pop_all()
    return written, aside


def _require_checks_load(root: Path) -> None:
    loading = subprocess.run([sys.executable, "-B", "-c", LOAD_EVERY_CHECK], cwd=root, capture_output=True)
    if loading.returncode:
        cause = (
            loading.stderr.decode(errors="replace").strip().rpartition("\n")[2].partition(" If the name")[0]
        )
        raise CourseError(
            f"Nothing was upgraded. With the new library: {cause}\n"
            "If you added that to binclass/checks/, move it to a file of your own, and try again."
        )


STARTER = PACKAGE / "starter" / "assignment"
PLACEHOLDER = "new_assignment"
NEEDS_MODULE = "needs-module"  # The tag of a cell that a course with no kit cannot have.
LONGEST_NAME = 60
WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def start_assignment(course: Course, name: str) -> list[Path]:
    """Returns the files that it wrote: all of them, or none."""
    if reason := _why_not(course, name):
        raise CourseError(f"An assignment cannot be named “{name}”. {reason}")
    if not kit_compares_values():
        raise CourseError(OLDER_KIT.format("course new"))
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
    if len(name) > LONGEST_NAME or WINDOWS_DEVICE.fullmatch(name):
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
