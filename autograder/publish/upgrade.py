"""`course upgrade`: this version's check library, in a folder that an earlier `course init` made.

It imports nothing from the folder, so it can also finish an upgrade that was cut short.
"""

import subprocess
import sys
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.publish.init import course_files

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
