"""`course init`: an instructor's own copy of the course.

The wheel's build imports this module, so it uses the standard library alone.
"""

import shutil
from contextlib import ExitStack
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import files_under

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
