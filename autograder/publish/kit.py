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
from string import Template

from nbformat import NotebookNode
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder import DISTRIBUTION, PYTHONS
from autograder.base.files import files_under
from autograder.base.startup import LIBRARY
from autograder.base.text_files import decoded
from autograder.core import code
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.plain import validating
from autograder.publish.init import PACKAGE
from autograder.publish.material import Material

DATA = "binclass/data/"
# pyproject.toml holds their versions.
LIKE_COLAB = ("matplotlib", "numpy", "pandas", "scikit-learn", "scipy", "seaborn", "statsmodels", "sympy")
PYTHON_RANGE = " to ".join(f"{major}.{minor}" for major, minor in PYTHONS)


def kit_files(
    material: Material, assignments: Sequence[Assignment], *, with_lectures: bool
) -> dict[str, bytes]:
    """What these assignments need. With the lectures, also all that belongs to no assignment."""
    root, names = material.course.root, [each.name for each in assignments]
    paths = [f"binclass/{name}" for name in files_under(root / "binclass", follows_links=True)]
    modules = {path: decoded((root / path).read_bytes()) for path in paths if path.endswith(".py")}
    lectures = list(material.lectures.values()) * with_lectures
    handouts = [*lectures, *(template.released for each in assignments for template in each.templates)]
    sources = [*lectures, *sources_of(assignments)]
    scripts = [path for each in assignments for name, path in each.files.items() if name.endswith(".py")]

    # A student may import what the solution does, or what the text names, but no other assignment's code.
    wanted = code.imported_by_notebooks(sources) | set(re.findall(r"\bbinclass(?:\.\w+)+", _text(handouts)))
    wanted = {name for name in wanted if not name.startswith("binclass.assignments.")}
    wanted |= code.imported_by_notebooks(handouts)
    wanted |= {name for path in scripts for name in code.imported_by_module(path.read_bytes(), "")}
    for path in modules:
        is_shared = with_lectures and not path.startswith("binclass/assignments/")
        if is_shared or path.startswith(LIBRARY) or belongs_to(path, names):
            wanted.add(path.removesuffix(".py").removesuffix("/__init__").replace("/", "."))
    reached = code.modules_reached(["binclass", *wanted], {"binclass": root / "binclass"})
    kept = {path.relative_to(root).as_posix() for path in reached.values()}

    kept_code = "\n".join(modules[path] for path in kept)
    loaders = "\n".join(modules[path] for path in modules if path.startswith(DATA))
    ours = _text(sources) + "\n".join(modules[path] for path in kept if not path.startswith(DATA))
    theirs = _text(sources_of(each for each in material.assignments if each.name not in names))
    theirs += "\n".join([*(modules[path] for path in modules.keys() - kept), loaders * (not with_lectures)])
    packages = {posixpath.dirname(path) for path in modules if path.endswith("/__init__.py")}

    def is_needed(path: str) -> bool:
        """A file that is no module goes with its package, unless it is data that only other work uses."""
        package = max((each for each in packages if path.startswith(f"{each}/")), key=len, default="")
        if package == "binclass/assignments":
            return belongs_to(path, names) or posixpath.basename(path) in kept_code
        use = _use_of(posixpath.basename(path), loaders) if path.startswith(DATA) else None
        return f"{package}/__init__.py" in kept and not (use and use.search(theirs) and not use.search(ours))

    chosen = sorted([*kept, *filter(is_needed, set(paths) - modules.keys())])
    return {path: (root / path).read_bytes() for path in chosen} | material.title_lists(assignments)


def sources_of(assignments: Iterable[Assignment]) -> list[NotebookNode]:
    return [template.source for each in assignments for template in each.templates]


def _text(notebooks: Iterable[NotebookNode]) -> str:
    return "".join(f"{cell.source}\n" for notebook in notebooks for cell in notebook.cells)


def _use_of(data_file: str, loaders: str) -> re.Pattern[str]:
    """Finds the file's name, and the name of each function or constant that leads to it."""
    names, texts = [data_file], list(map(ast.unparse, code.statements(loaders) or ()))
    for name in names:
        names += {new for each in texts if name in each for new in code.defined_names(each)}.difference(names)
    return re.compile("|".join(rf"\b{re.escape(name)}\b" for name in names))


def belongs_to(path: str, assignments: Collection[str]) -> bool:
    match = re.match(r"binclass/assignments/([^/.]+)", path)
    return bool(match and match[1] in assignments)


def libraries(kit: Mapping[str, bytes], notebooks: Iterable[NotebookNode]) -> list[str]:
    """Colab's libraries and all else that is imported, with the bounds that the grader has for them."""
    bounds = requirements(DISTRIBUTION)
    in_kit = (code.imported_by_module(kit[path], "binclass") for path in kit if path.endswith(".py"))
    outside = {name.partition(".")[0] for name in code.imported_by_notebooks(notebooks).union(*in_kit)}
    outside -= {"binclass", "autograder", *sys.stdlib_module_names}
    # A student may use one of Colab's that no solution does. Another release could then cost points.
    names = {*LIKE_COLAB, *outside & bounds.keys()}
    if unknown := outside - {"sklearn", *bounds}:
        providers = metadata.packages_distributions()
        names |= {canonicalize_name(name) for module in unknown for name in providers.get(module, ())}
    brought_along = {each for name in names & bounds.keys() for each in requirements(name)}
    return [bounds.get(name, name) for name in sorted(names) if name in bounds or name not in brought_along]


def requirements_file(needed: Iterable[str]) -> bytes:
    lines = [f"# With Python {PYTHON_RANGE}: pip install -r requirements.txt", *needed]
    return "\n".join([*lines, requirements(DISTRIBUTION)["jupyterlab"], ""]).encode()


def install_files(needed: Sequence[str]) -> dict[str, bytes]:
    project = _from_starter("kit.toml", libraries=json.dumps(needed, indent=4))
    return {"pyproject.toml": project, "environment.yml": _from_starter("environment.yml")}


def _from_starter(name: str, **values: str) -> bytes:
    """In the file, a library's name stands for that library with the grader's bounds."""
    values["python"] = ">={}.{},<{}.{}".format(*PYTHONS[0], PYTHONS[1][0], PYTHONS[1][1] + 1)
    values["version"] = metadata.version(DISTRIBUTION)
    text = Template((PACKAGE / "starter" / "edition" / name).read_text(encoding="utf-8"))
    return text.substitute(requirements(DISTRIBUTION), **values).encode()


def requirements(distribution: str) -> dict[str, str]:
    """What it always needs, by name, with the lower bound first."""
    needs = (each for each in map(Requirement, metadata.requires(distribution) or ()) if not each.marker)
    return {
        canonicalize_name(each.name): each.name + ",".join(sorted(map(str, each.specifier), reverse=True))
        for each in needs
    }


# The edition's `hub/`: a package that gives a JupyterHub's students nbgrader and the exchange's settings.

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
    names = (each.split(".") for each in SHARED)
    config = [
        '"""nbgrader\'s settings for the students of a JupyterHub. `course publish` wrote this file."""\n',
        inspect.getsource(validating).partition('"""\n\n')[2] + "\n",
        "c = get_config()",
        *(f"c.{of}.{name} = {course.config[of][name]!r}" for of, name in names if name in course.config[of]),
        "c.Execute.on_notebook_start = name_blank_answers\n",
    ]
    return {
        "hub/pyproject.toml": _from_starter("hub.toml"),
        "hub/nbgrader_config.py": "\n".join(config).encode(),
    }


def hub_remarks(course: Course, edition: Path) -> list[str]:
    if not (root := shared_exchange(course)):
        return []
    remarks = [f'In the students\' environment on the hub, run: pip install "{edition}" "{edition / "hub"}"']
    if root.is_dir() and not root.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        remarks.append(f'Only its owner can write to the exchange, so also run: chmod 1777 "{root}"')
    return remarks
