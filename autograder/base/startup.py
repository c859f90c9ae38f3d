"""What is settled before the libraries are imported: their settings, and which kit to import."""

import gc
import io
import os
import sys
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import files_under

IRI_GRAMMAR = "rfc3987_syntax"
# The check library. The grader takes its own data types from it, so a course's copy must be the tool's.
LIBRARY = ("binclass/checks/", "binclass/chains/", "binclass/algebra.py")
INSTALLATION = Path(__file__).resolve().parents[2]


def prepare_process(folder: Path) -> None:
    # The workers already fill the cores, and a forked process cannot use its parent's threads.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # With Python's own 700, the search for garbage takes a sixth of the time of the imports.
    gc.set_threshold(50_000)
    import_jsonschema_quickly()
    prefer_own_kit(folder)
    # A terminal that cannot show a student's name must not stop the command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def import_jsonschema_quickly() -> None:
    """Saves each command 1.4 s of CPU time, which jsonschema would spend on building a grammar for IRIs.

    No notebook schema checks an IRI. The grammar's module is hidden for this one import only.
    """
    if IRI_GRAMMAR not in sys.modules:
        sys.modules[IRI_GRAMMAR] = None  # type: ignore[assignment]
        try:
            import jsonschema  # noqa: F401
        finally:
            del sys.modules[IRI_GRAMMAR]


def prefer_own_kit(root: Path) -> None:
    """The course's own checks and data come first. With another library, its grades can still be read."""
    if not has_current_library(root):
        sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != root]
    elif (root / "binclass").is_dir() and sys.path[0] != str(root):
        sys.path.insert(0, str(root))


def require_current_library(root: Path) -> None:
    """Call it before anything is run, judged or handed out."""
    if not has_current_library(root):
        raise CourseError(
            "This course's check library, in binclass/, is not the one that this version of `course` needs. "
            "Run `course upgrade`."
        )


def has_current_library(root: Path) -> bool:
    has_own = root != INSTALLATION and (root / LIBRARY[0]).is_dir()
    return not has_own or _library(root) == _library(INSTALLATION)


def _library(root: Path) -> dict[str, list[bytes]]:
    """As lines, because git may have changed their endings."""
    files = {f"binclass/{name}": path for name, path in files_under(root / "binclass").items()}
    code = (name for name in files if name.startswith(LIBRARY) and name.endswith(".py"))
    return {name: files[name].read_bytes().splitlines() for name in code}
