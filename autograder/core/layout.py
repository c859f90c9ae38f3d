"""Where student data lives, said in nbgrader's own settings so that both tools agree."""

import os
from pathlib import Path

from traitlets.config import Config

STEPS = ("release", "submitted", "autograded", "feedback")


def default_workdir(root: Path) -> Path:
    return (root / Path(os.environ.get("COURSE_WORKDIR") or "gradebook").expanduser()).resolve()


def use_workdir(config: Config, root: Path, workdir: Path) -> None:
    """Point nbgrader's gradebook and step folders into the work folder."""
    base = workdir.relative_to(root) if workdir.is_relative_to(root) else workdir
    config.CourseDirectory.root = str(root)
    config.CourseDirectory.db_url = f"sqlite:///{workdir / 'gradebook.db'}"
    for step in STEPS:
        config.CourseDirectory[f"{step}_directory"] = (base / step).as_posix()
