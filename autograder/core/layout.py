"""Where student data lives, said in nbgrader's own settings so that both tools agree."""

import os
import stat
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from traitlets.config import Config

from autograder.base.errors import CourseError

STEPS = ("release", "submitted", "autograded", "feedback")
GRADER_ONLY = "grader_only"  # The folder, beside a source notebook, of files that no student gets.
# Set while a course's configuration, which asks for the default, is read.
CHOSEN_WORKDIR: ContextVar[Path | None] = ContextVar("workdir", default=None)


def default_workdir(root: Path) -> Path:
    name = CHOSEN_WORKDIR.get() or os.environ.get("COURSE_WORKDIR") or "gradebook"
    return (root / Path(name).expanduser()).resolve()


def sqlite_url(path: Path) -> str:
    """Only what SQLAlchemy would misread is escaped, because `nbgrader db upgrade` takes it as a path."""
    return "sqlite:///" + str(path).replace("%", "%25").replace("?", "%3F")


def use_workdir(config: Config, root: Path, workdir: Path) -> None:
    """Point nbgrader's gradebook and step folders into the work folder, and keep `grader_only/` back."""
    base = workdir.relative_to(root) if workdir.is_relative_to(root) else workdir
    config.CourseDirectory.root = str(root)
    config.CourseDirectory.db_url = sqlite_url(workdir / "gradebook.db")
    config.CourseDirectory.ignore.append(GRADER_ONLY)
    for step in STEPS:
        config.CourseDirectory[f"{step}_directory"] = (base / step).as_posix()


def make_private(workdir: Path, config: Config) -> None:
    """Closes the work folder to other accounts. They may still pass through it to a shared exchange."""
    if os.name != "posix" or not workdir.is_dir():
        return
    if workdir.stat().st_mode & stat.S_ISVTX:
        raise CourseError(f"Every account shares {workdir}. Give the work folder a folder of its own.")
    # With nbgrader's `groupshared`, the group is the teaching staff.
    closed = stat.S_IRWXO if config.CourseDirectory.get("groupshared") else stat.S_IRWXO | stat.S_IRWXG
    exchange = Path(config.CourseDirectory.root, config.Exchange.get("root", "")).resolve()
    is_shared = workdir in exchange.parents and exchange.is_dir() and exchange.stat().st_mode & stat.S_IWOTH
    if is_shared:
        os.umask(os.umask(closed) | closed)  # The folder no longer hides what is written into it.
    _close(workdir, closed, exchange if is_shared else None)


def _close(path: Path, closed: int, exchange: Path | None) -> None:
    if path == exchange or path.is_symlink():
        return
    leads_there = exchange is not None and path in exchange.parents
    for inner in path.iterdir() if leads_there else ():
        _close(inner, closed, exchange)
    with suppress(OSError):  # An archived term may be on a read-only disk.
        mode = stat.S_IMODE(path.stat().st_mode)
        if (private := mode & ~closed | (stat.S_IXGRP | stat.S_IXOTH) * leads_there) != mode:
            path.chmod(private)
