"""Where student data lives, said in nbgrader's own settings so that both tools agree."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from traitlets.config import Config

STEPS = ("release", "submitted", "autograded", "feedback")
_chosen: ContextVar[Path | None] = ContextVar("workdir", default=None)


def default_workdir(root: Path) -> Path:
    name = _chosen.get() or os.environ.get("COURSE_WORKDIR") or "gradebook"
    return (root / Path(name).expanduser()).resolve()


@contextmanager
def chosen_workdir(workdir: Path) -> Iterator[None]:
    """Makes this the default while a course's configuration, which asks for the default, is read."""
    before = _chosen.set(workdir)
    try:
        yield
    finally:
        _chosen.reset(before)


def sqlite_url(path: Path) -> str:
    """Only what SQLAlchemy would misread is escaped, because `nbgrader db upgrade` takes it as a path."""
    return "sqlite:///" + str(path).replace("%", "%25").replace("?", "%3F")


def use_workdir(config: Config, root: Path, workdir: Path) -> None:
    """Point nbgrader's gradebook and step folders into the work folder."""
    base = workdir.relative_to(root) if workdir.is_relative_to(root) else workdir
    config.CourseDirectory.root = str(root)
    config.CourseDirectory.db_url = sqlite_url(workdir / "gradebook.db")
    for step in STEPS:
        config.CourseDirectory[f"{step}_directory"] = (base / step).as_posix()
