"""What a student installs: the kit's files, the libraries, and the settings for a JupyterHub."""

import ast
import inspect
import json
import posixpath
import re
import stat
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from nbformat import NotebookNode
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder import DISTRIBUTION, PYTHONS
from autograder.base.files import files_under
from autograder.base.startup import LIBRARY
from autograder.base.text_files import decoded
from autograder.core.assignment import Assignment
from autograder.core.code import (
    defined_names,
    imported_by_module,
    imported_by_notebooks,
    modules_reached,
    statements,
)
from autograder.core.course import Course
from autograder.plain import validating
from autograder.publish.material import Material

DATA = "binclass/data/"
# pyproject.toml holds their versions.
LIKE_COLAB = ("matplotlib", "numpy", "pandas", "scikit-learn", "scipy", "seaborn", "statsmodels", "sympy")
PYPROJECT = """\
[build-system]
requires = ["hatchling>=1.27,<2"]
build-backend = "hatchling.build"

[project]
name = "binary-classification-kit"
version = "{version}"
description = "The course's student kit: data, plots and visible checks"
requires-python = "{python}"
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
  - python{python}
  - pip
  - pip:
      - --editable .[lab]
"""


def kit_files(
    material: Material, assignments: Sequence[Assignment], *, with_lectures: bool
) -> dict[str, bytes]:
    """What these assignments need. With the lectures, also all that belongs to no assignment."""
    root = material.course.root
    paths = {
        f"binclass/{name}": path for name, path in files_under(root / "binclass", follows_links=True).items()
    }
    templates = [template for each in assignments for template in each.templates]
    lectures = list(material.lectures.values()) * with_lectures
    handouts, sources = (
        [*lectures, *(t.released for t in templates)],
        [*lectures, *(t.source for t in templates)],
    )
    scripts = [path for each in assignments for name, path in each.files.items() if name.endswith(".py")]

    # A student may import what the solution does, or what the text names, but no other assignment's code.
    wanted = imported_by_notebooks(sources) | set(re.findall(r"\bbinclass(?:\.\w+)+", _text(handouts)))
    wanted = {name for name in wanted if not name.startswith("binclass.assignments.")}
    wanted |= imported_by_notebooks(handouts)
    wanted |= {name for path in scripts for name in imported_by_module(path.read_bytes(), "")}
    names = [each.name for each in assignments]
    for path in paths:
        is_shared = with_lectures and not path.startswith("binclass/assignments/")
        if path.endswith(".py") and (is_shared or path.startswith(LIBRARY) or owner(path, names)):
            wanted.add(path.removesuffix(".py").removesuffix("/__init__").replace("/", "."))
    modules = modules_reached(["binclass", *wanted], {"binclass": root / "binclass"}).values()
    kept = {path.relative_to(root).as_posix() for path in modules}

    # Any other file goes with the package that it lies in.
    packages = {posixpath.dirname(path) for path in paths if path.endswith("/__init__.py")}
    for path in paths.keys() - kept:
        package = max((each for each in packages if path.startswith(f"{each}/")), key=len, default="")
        if package == "binclass/assignments":
            is_needed = bool(owner(path, names)) or posixpath.basename(path) in _code(paths, kept)
        else:
            is_needed = f"{package}/__init__.py" in kept
        if is_needed and not path.endswith(".py"):
            kept.add(path)

    ours = _text(sources) + _code(paths, {path for path in kept if not path.startswith(DATA)})
    left_out = [each for each in material.assignments if each.name not in names]
    theirs = _text(template.source for each in left_out for template in each.templates)
    theirs += _code(paths, paths.keys() - kept)
    loaders = _code(paths, {path for path in paths if path.startswith(DATA)})
    for path in [path for path in kept if path.startswith(DATA) and not path.endswith(".py")]:
        use = _use_of(posixpath.basename(path), loaders)
        if not use.search(ours) and use.search(theirs if with_lectures else theirs + loaders):
            kept.remove(path)
    return {path: paths[path].read_bytes() for path in sorted(kept)} | material.title_lists(assignments)


def _text(notebooks: Iterable[NotebookNode]) -> str:
    return "".join(f"{cell.source}\n" for notebook in notebooks for cell in notebook.cells)


def _code(paths: Mapping[str, Path], names: Iterable[str]) -> str:
    return "".join(f"{decoded(paths[name].read_bytes())}\n" for name in names if name.endswith(".py"))


def _use_of(data_file: str, loaders: str) -> re.Pattern[str]:
    """Finds the file's name, and the name of each function or constant that leads to it."""
    names, code = [data_file], list(map(ast.unparse, statements(loaders) or ()))
    for name in names:
        names += {new for each in code if name in each for new in defined_names(each)}.difference(names)
    return re.compile("|".join(rf"\b{re.escape(name)}\b" for name in names))


def owner(path: str, assignments: Collection[str]) -> str:
    """Which of the assignments this file of the kit belongs to, if any."""
    match = re.match(r"binclass/assignments/([^/.]+)", path)
    return match[1] if match and match[1] in assignments else ""


def python_range() -> str:
    """As in “3.11 to 3.13”."""
    return " to ".join(f"{major}.{minor}" for major, minor in PYTHONS)


def libraries(kit: Mapping[str, bytes], notebooks: Iterable[NotebookNode]) -> list[str]:
    """Colab's libraries and all else that is imported, with the bounds that the grader has for them."""
    bounds = requirements(DISTRIBUTION)
    modules = imported_by_notebooks(notebooks).union(
        *(imported_by_module(code, "binclass") for path, code in kit.items() if path.endswith(".py"))
    )
    outside = {name.partition(".")[0] for name in modules} - {
        "binclass",
        "autograder",
        *sys.stdlib_module_names,
    }
    # A student may use one of Colab's that no solution does. Another release could then cost points.
    names: set[str] = {*LIKE_COLAB}
    if unknown := outside - {"sklearn", *bounds}:
        providers = metadata.packages_distributions()
        names |= {canonicalize_name(name) for module in unknown for name in providers.get(module, ())}
    names |= outside & bounds.keys()
    brought_along = {each for name in names & bounds.keys() for each in requirements(name)}
    return [bounds.get(name, name) for name in sorted(names) if name in bounds or name not in brought_along]


def requirements_file(needed: Iterable[str]) -> bytes:
    lines = [f"# With Python {python_range()}: pip install -r requirements.txt", *needed, _jupyterlab()]
    return "".join(f"{line}\n" for line in lines).encode()


def install_files(needed: Sequence[str]) -> dict[str, bytes]:
    python = ">={}.{},<{}.{}".format(*PYTHONS[0], PYTHONS[1][0], PYTHONS[1][1] + 1)
    project = {"version": metadata.version(DISTRIBUTION), "libraries": json.dumps(needed, indent=4)}
    return {
        "pyproject.toml": PYPROJECT.format(python=python, jupyterlab=_jupyterlab(), **project).encode(),
        "environment.yml": ENVIRONMENT.format(python=python).encode(),
    }


def _jupyterlab() -> str:
    return requirements(DISTRIBUTION)["jupyterlab"]


def requirements(distribution: str) -> dict[str, str]:
    """What it always needs, by name, with the lower bound first."""
    needs = (each for each in map(Requirement, metadata.requires(distribution) or ()) if not each.marker)
    return {
        canonicalize_name(each.name): each.name + ",".join(sorted(map(str, each.specifier), reverse=True))
        for each in needs
    }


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
