"""Keeps the other assignments' code in the kit, such as a lab's ready-made steps, out of a homework's run."""

import contextlib
import glob
import json
import pkgutil
import re
import sys
from collections.abc import Collection
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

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
