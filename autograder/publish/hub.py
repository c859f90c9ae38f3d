"""The edition's `hub/`: a package that gives a JupyterHub's students nbgrader and the exchange's settings."""

import inspect
import stat
from importlib import metadata
from pathlib import Path

from autograder import DISTRIBUTION
from autograder.core.course import Course
from autograder.plain import validating
from autograder.publish.kit import requirements

PYPROJECT = """\
[build-system]
requires = ["hatchling>=1.27,<2"]
build-backend = "hatchling.build"

[project]
name = "binary-classification-hub"
version = "{version}"
description = "Assignment List and its settings, for the students' environment on a JupyterHub"
dependencies = ["{nbgrader}"]

[tool.hatch.build.targets.wheel]
bypass-selection = true
shared-data = {{ "nbgrader_config.py" = "etc/jupyter/nbgrader_config.py" }}
"""
# What both sides must agree on. With no course id, Assignment List shows the hub's other courses too.
SHARED = (
    *("Exchange.root", "Exchange.path_includes_course", "Exchange.timezone", "Exchange.timestamp_format"),
    *("CourseDirectory.groupshared", "Execute.timeout"),
)


def shared_exchange(course: Course) -> Path | None:
    """None if the exchange lies among the instructor's own files, where no student can reach it."""
    if "root" not in course.config.Exchange:
        return None
    root = Path(course.root, course.config.Exchange.root)
    is_private = any(root.resolve().is_relative_to(each.resolve()) for each in (course.root, course.workdir))
    return None if is_private else root


def hub_files(course: Course) -> dict[str, bytes]:
    if not shared_exchange(course):
        return {}
    settings = [
        f"c.{owner}.{name} = {course.config[owner][name]!r}"
        for owner, name in (each.split(".") for each in SHARED)
        if name in course.config[owner]
    ]
    code = inspect.getsource(validating).partition('"""\n\n')[2]
    config = [
        '"""nbgrader\'s settings for the students of a JupyterHub. `course publish` wrote this file."""\n',
        f"{code}\n",
        "c = get_config()",
        *settings,
        "c.Execute.on_notebook_start = name_blank_answers\n",
    ]
    project = {"version": metadata.version(DISTRIBUTION), "nbgrader": requirements(DISTRIBUTION)["nbgrader"]}
    return {
        "hub/pyproject.toml": PYPROJECT.format(**project).encode(),
        "hub/nbgrader_config.py": "\n".join(config).encode(),
    }


def hub_remarks(course: Course, edition: Path) -> list[str]:
    if not (root := shared_exchange(course)):
        return []
    remarks = [f'In the students\' environment on the hub, run: pip install "{edition}" "{edition / "hub"}"']
    if root.is_dir() and not root.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        remarks.append(f'Only its owner can write to the exchange, so also run: chmod 1777 "{root}"')
    return remarks
