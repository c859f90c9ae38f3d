"""What a notebook can import, as it is at one moment: the libraries' versions and the kit's files."""

import contextlib
import glob
import json
import pkgutil
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import Distribution
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from autograder.base.files import digest, files_under
from autograder.core.model import Job
from autograder.grading.run.plan import INSTALLED_KIT

# Keeps the other assignments' code in the kit, such as a lab's ready-made steps, out of a homework's run.

PREFIX = "binclass.assignments."
IMPORT = re.compile(r"^\s*(?:from|import) (?:binclass\.assignments|\.)(?:.*\([^)]*\)|.*)", re.MULTILINE)


def modules_to_close(root: Path, assignment: str) -> list[str]:
    """Those in `binclass.assignments` that the assignment's own modules and notebooks do not import.

    A lab, whose judges are all in the kit, has nothing to protect.
    """
    folder = root / "binclass" / "assignments"
    closed = module_names(folder)
    if assignment in closed - module_names(root / "autograder" / "assignments"):
        return []
    needed = {assignment} | _imported_names(notebook_code(root, assignment))
    while opened := closed & needed:
        closed -= opened
        for name in opened:
            for path in [*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")]:
                needed |= _imported_names(path.read_text(errors="replace"))
    return sorted(closed)


def module_names(folder: Path) -> set[str]:
    return {module.name for module in pkgutil.iter_modules([str(folder)])}


def notebook_code(root: Path, assignment: str) -> str:
    """The code in the course's own notebooks for this assignment."""
    sources: list[str] = []
    for path in root.glob(f"*/{glob.escape(assignment)}/*.ipynb"):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            cells = json.loads(path.read_bytes())["cells"]
            sources += ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return "\n".join(sources)


def close_modules(closed: Collection[str], notes: list[str]) -> None:
    """From now on an import of one of them adds a note, and gives names that raise when they are used.

    The import itself succeeds, so that the student's own answer in the same cell still counts.
    """
    sys.meta_path.insert(0, _Importer(closed, notes))


def _imported_names(code: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(IMPORT.findall(code))))


class _Closed(ModuleType):
    """A closed module, or any name in one."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return __import__(f"{self.__name__}.{name}", fromlist=["__name__"])

    def __call__(self, *_: object, **__: object) -> NoReturn:
        path = self.__name__.removeprefix(PREFIX).split(".")
        raise ImportError(f"`{path[-1]}` is part of `{path[0]}`, so it earns no points here. Write your own.")

    __getitem__ = __mro_entries__ = __call__


class _Importer:
    def __init__(self, closed: Collection[str], notes: list[str]) -> None:
        self.closed, self.notes = closed, notes

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if not name.startswith(PREFIX) or name.split(".")[2] not in self.closed:
            return None
        note = (
            f"The notebook imports `{PREFIX}{name.split('.')[2]}`, which belongs to another assignment. "
            "It cannot be used when this one is graded, so an answer that relies on it earns no points."
        )
        if note not in self.notes:
            self.notes.append(note)
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Closed(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


# In place of a module's name, where it is not known what a run has loaded.
EVERYTHING = "*"
GENERATED = ".questions.json"  # Titles for the visible checks, which no score depends on.
FIRST_NAME = re.compile(r"^\w+(?=[/.]|$)", re.MULTILINE)
REQUIREMENT = re.compile(r"^Requires-Dist: ([\w.-]+)(?!.*extra *==)", re.MULTILINE)


class Installed:
    def __init__(self, kit_root: Path | None, assignment: str) -> None:
        if kit_root:
            kit, self.closed_modules = kit_root / "binclass", modules_to_close(kit_root, assignment)
        else:
            kit, self.closed_modules = INSTALLED_KIT, sorted(module_names(INSTALLED_KIT / "assignments"))
        self._states = module_digests(kit, "binclass")
        # Once it is imported, setuptools puts its private copies of libraries on the path.
        folders = [folder for folder in map(Path, sys.path) if folder.name != "_vendor"]
        # The name of such a folder holds the distribution's name and version.
        self._records = [path for folder in folders for path in sorted(folder.glob("*.*-info"))]
        self._states[EVERYTHING] = digest([*self._states.values(), *_names(self._records)])

    def states(self, modules: Iterable[str]) -> dict[str, str]:
        """For each module, a text that changes when importing it would give something else."""
        return {name: self._state(name) for name in sorted(modules)}

    def versions(self, modules: Iterable[str]) -> list[str]:
        """Of the distributions that provide these modules."""
        return _names(self._providing(modules))

    def versions_with_requirements(self, modules: Iterable[str]) -> list[str]:
        by_name = {_project(record.stem.partition("-")[0]): record for record in reversed(self._records)}
        found = self._providing(modules)
        for record in found:
            needed = map(_project, REQUIREMENT.findall(Distribution.at(record).read_text("METADATA") or ""))
            found += {by_name[name] for name in needed if name in by_name}.difference(found)
        return _names(found)

    def _state(self, name: str) -> str:
        if name.startswith(PREFIX) and name.split(".")[2] in self.closed_modules:
            return "closed"
        if name not in self._states and name.partition(".")[0] != "binclass":
            self._states[name] = " ".join(self.versions([name])) or _loose_module(name)
        return self._states.get(name, "")

    def _providing(self, modules: Iterable[str]) -> list[Path]:
        packages = {name.partition(".")[0] for name in modules} - {"autograder", "binclass"}
        return list({record for name in packages for record in self._providers.get(name, ())})

    @cached_property
    def _providers(self) -> dict[str, list[Path]]:
        """`importlib.metadata.packages_distributions` tells the same, and takes many times as long."""
        providers = defaultdict(list)
        for record in self._records:
            for name in _provided_by(record):
                providers[name].append(record)
        return providers


def module_digests(folder: Path, package: str) -> dict[str, str]:
    """By module name. A file other than code counts with the nearest package around it."""
    files, parts = files_under(folder), defaultdict[str, list[str | bytes]](list)
    for name, path in files.items():
        *place, last = name.split("/")
        if last.endswith(".py"):
            place += [] if last == "__init__.py" else [last.removesuffix(".py")]
        else:
            while place and "/".join([*place, "__init__.py"]) not in files:
                place.pop()
        if not last.endswith(GENERATED):
            parts[".".join([package, *place])] += [name, path.read_bytes()]
    return {name: digest(contents) for name, contents in parts.items()}


@cache
def _provided_by(record: Path) -> set[str]:
    listed = (Distribution.at(record).read_text(name) or "" for name in ("RECORD", "top_level.txt"))
    return set(FIRST_NAME.findall("\n".join(listed)))


def _loose_module(name: str) -> str:
    """One that is on Python's path and in no distribution. Empty if there is no such module."""
    spec = PathFinder.find_spec(name)
    if not (spec and spec.origin):
        return ""
    path = Path(spec.origin)
    files = files_under(path.parent).values() if spec.submodule_search_locations else [path]
    return digest(file.read_bytes() for file in files if file.is_file())


def _names(records: Collection[Path]) -> list[str]:
    return sorted({record.name for record in records})


def _project(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


# Which modules one run depends on, from what its kernel says that it has imported.
# A student's code can falsify this. That earns no points: it can only make their own work be run again too
# often or too seldom.

MAX_MODULES = 2000
MODULE = re.compile(r"\w{1,100}|binclass(\.\w{1,100}){1,10}")
# What another program imports is not reported. An installer is never started.
STARTS_A_PROGRAM = re.compile(
    r"\b(subprocess|multiprocessing|popen|system|getoutput)\b|%(bash|sh|script|sx|python3?)\b"
    r"|(^|=)[ \t]*!(?!.*\binstall\b)",
    re.MULTILINE,
)


class Loaded:
    def __init__(self, job: Job) -> None:
        self._reported: set[str] = set()
        self._is_complete = not any(map(STARTS_A_PROGRAM.search, code_of(job)))

    def hear(self, names: object, *, is_kernel_lost: bool = False) -> None:
        if isinstance(names, list) and len(self._reported) <= MAX_MODULES:
            self._reported.update(name for name in names if isinstance(name, str) and MODULE.fullmatch(name))
        self._is_complete &= not is_kernel_lost and len(self._reported) <= MAX_MODULES

    @property
    def modules(self) -> Iterable[str]:
        """None under a kernel other than our own."""
        return self._reported if self._is_complete or not self._reported else [EVERYTHING]


def code_of(job: Job) -> Iterator[str]:
    """That of its cells, and of the scripts and notebooks beside it."""
    yield from (cell.source for cell in job.notebook.cells if cell.cell_type == "code")
    for name, file in job.files.items():
        if name.endswith((".py", ".ipy", ".ipynb")):
            yield (file.read_bytes() if isinstance(file, Path) else file).decode(errors="replace")
