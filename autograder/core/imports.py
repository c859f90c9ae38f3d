"""Which modules a notebook or a module imports, found without running it."""

import ast
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from nbformat import NotebookNode

from autograder.core.code import statements


def imported_by_notebooks(notebooks: Iterable[NotebookNode]) -> set[str]:
    code = (cell.source for notebook in notebooks for cell in notebook.cells if cell.cell_type == "code")
    return {name for source in code for name in _imported(statements(source) or (), "")}


@cache
def imported_by_module(code: bytes, package: str) -> frozenset[str]:
    """`package` is the dotted name of the module's folder, for its relative imports."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return frozenset(_imported(ast.parse(code).body, package))
    except (SyntaxError, ValueError):
        return frozenset()


def imported_by_file(module: str, path: Path) -> frozenset[str]:
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    return imported_by_module(path.read_bytes(), package)


def modules_reached(names: Iterable[str], places: Mapping[str, Path]) -> dict[str, Path]:
    """The files of these modules and of all that they import, by name.

    `places` gives the folder of each package to look in. That of "" holds any other top-level module.
    """
    waiting, found = list(names), dict[str, Path | None]()
    for name in waiting:
        if name not in found:
            found[name] = path = _file_of(name, places)
            waiting += [name.rpartition(".")[0], *(imported_by_file(name, path) if path else ())]
    return {name: path for name, path in sorted(found.items()) if path}


def _file_of(name: str, places: Mapping[str, Path]) -> Path | None:
    package = max((each for each in places if f"{name}.".startswith(f"{each}.")), key=len, default="")
    if package not in places:
        return None
    path = os.path.join(places[package], *filter(None, name.removeprefix(package).split(".")))
    files = (os.path.join(path, "__init__.py"), f"{path}.py") if name else ()
    return next(map(Path, filter(os.path.isfile, files)), None)


def _imported(body: Iterable[ast.AST], package: str) -> Iterator[str]:
    """Every dotted name that the code imports, with the packages above it."""
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = []
            if isinstance(node, ast.ImportFrom):
                base = package.rsplit(".", node.level - 1)[0].split(".") if node.level else []
                base += node.module.split(".") if node.module else []
            for alias in node.names:
                words = [*base, *alias.name.split(".")]
                yield from (".".join(words[: end + 1]) for end in range(len(words)))
        elif not isinstance(node, ast.expr):
            yield from _imported(ast.iter_child_nodes(node), package)
