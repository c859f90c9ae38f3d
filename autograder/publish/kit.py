"""The student kit's files, and the libraries that it and the notebooks need."""

import inspect
import json
import posixpath
import re
import stat
import sys
from collections.abc import Collection, Iterable, Mapping
from importlib import metadata
from pathlib import Path

from nbformat import NotebookNode
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder import DISTRIBUTION
from autograder.base.files import files_under
from autograder.core.assignment import QUESTION_LIST
from autograder.core.code import imported_by_module, imported_by_notebooks
from autograder.core.course import Course
from autograder.plain import validating

PYPROJECT = """\
[build-system]
requires = ["hatchling>=1.27,<2"]
build-backend = "hatchling.build"

[project]
name = "binary-classification-kit"
version = "{version}"
description = "The course's student kit: data, plots and visible checks"
requires-python = ">={python}"
dependencies = {libraries}

[project.optional-dependencies]
lab = ["{jupyterlab}"]

[tool.hatch.build.targets.wheel]
packages = ["binclass"]
"""
ENVIRONMENT = """\
# conda env create -f environment.yml && conda activate binclass && jupyter lab
name: binclass
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>={python}
{libraries}  - {jupyterlab}
  - pip
  - pip:
      - --editable .
"""


def kit_files(
    course: Course, held_back: Collection[str], notebooks: Iterable[NotebookNode]
) -> dict[str, bytes]:
    """Without the held-back assignments' modules, except those that the rest or these notebooks import."""
    waiting = {
        f"binclass/{name}": path.read_bytes() for name, path in files_under(course.root / "binclass").items()
    }
    kept, imported = dict[str, bytes](), imported_by_notebooks(notebooks)
    while due := [path for path in waiting if not owner(path, held_back) or _module(path) in imported]:
        batch = {path: waiting.pop(path) for path in due}
        kept |= batch
        imported |= _imported_by_files(batch)
    return dict(sorted(kept.items()))


def owner(path: str, assignments: Collection[str]) -> str:
    """Which of the assignments this file of the kit belongs to, if any."""
    match = re.match(r"binclass/assignments/([^/.]+)", path)
    return match[1] if match and match[1] in assignments else ""


def oldest_python() -> str:
    return metadata.metadata(DISTRIBUTION)["Requires-Python"].removeprefix(">=")


def install_files(kit: Mapping[str, bytes], notebooks: Iterable[NotebookNode]) -> dict[str, bytes]:
    """pyproject.toml and environment.yml, with the bounds that this package has for the same libraries."""
    bounds = requirements(DISTRIBUTION)
    modules = {name.partition(".")[0] for name in imported_by_notebooks(notebooks) | _imported_by_files(kit)}
    providers = metadata.packages_distributions()
    names: set[str] = {
        canonicalize_name(name)
        for module in modules - {"binclass", "autograder", *sys.stdlib_module_names}
        for name in providers.get(module, ())
    }
    brought_along = {each for name in names & bounds.keys() for each in requirements(name)}
    libraries = [
        bounds.get(name, name) for name in sorted(names) if name in bounds or name not in brought_along
    ]
    shared = {"python": oldest_python(), "jupyterlab": bounds["jupyterlab"]}
    version, for_conda = metadata.version(DISTRIBUTION), "".join(f"  - {each}\n" for each in libraries)
    return {
        "pyproject.toml": PYPROJECT.format(
            version=version, libraries=json.dumps(libraries, indent=4), **shared
        ).encode(),
        "environment.yml": ENVIRONMENT.format(libraries=for_conda, **shared).encode(),
    }


def requirements(distribution: str) -> dict[str, str]:
    """What it always needs, by name, with the lower bound first."""
    needs = (each for each in map(Requirement, metadata.requires(distribution) or ()) if not each.marker)
    return {
        canonicalize_name(each.name): each.name + ",".join(sorted(map(str, each.specifier), reverse=True))
        for each in needs
    }


def _module(path: str) -> str:
    """A data file goes with the package that it lies in. Nothing imports a list of questions."""
    if path.endswith(QUESTION_LIST):
        return path
    is_module = path.endswith(".py") and not path.endswith("/__init__.py")
    return (path.removesuffix(".py") if is_module else posixpath.dirname(path)).replace("/", ".")


def _imported_by_files(files: Mapping[str, bytes]) -> set[str]:
    modules = {path: code for path, code in files.items() if path.endswith(".py")}
    packages = {path: posixpath.dirname(path).replace("/", ".") for path in modules}
    return {name for path, code in modules.items() for name in imported_by_module(code, packages[path])}


# The edition's `hub/`: a package that gives a JupyterHub's students nbgrader and the exchange's settings.

HUB_PYPROJECT = """\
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
        "hub/pyproject.toml": HUB_PYPROJECT.format(**project).encode(),
        "hub/nbgrader_config.py": "\n".join(config).encode(),
    }


def hub_remarks(course: Course, edition: Path) -> list[str]:
    if not (root := shared_exchange(course)):
        return []
    remarks = [f'In the students\' environment on the hub, run: pip install "{edition}" "{edition / "hub"}"']
    if root.is_dir() and not root.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        remarks.append(f'Only its owner can write to the exchange, so also run: chmod 1777 "{root}"')
    return remarks
