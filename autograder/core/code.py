"""What code defines and imports, found without running it."""

import ast
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path

from nbformat import NotebookNode

# What a cell's code defines, found without running it.

MAX_PARSED_CHARACTERS = 100_000
_MAGIC = re.compile(r"^\s*[%!].*$", re.MULTILINE)


@lru_cache(maxsize=1024)
def statements(source: str) -> tuple[ast.stmt, ...] | None:
    """The top-level statements, or None if the text is not Python."""
    if len(source) > MAX_PARSED_CHARACTERS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return tuple(ast.parse(_MAGIC.sub("", source)).body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    nodes = ast.walk(statement)
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def defined_names(source: str) -> set[str]:
    return {name for statement in statements(source) or () for name in defined_by(statement)}


def is_prose(source: str) -> bool:
    """Words typed into a code cell: bare, as comments, or in quotes."""
    parsed = statements(source)
    if parsed is None:
        return True
    is_text = (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant) for each in parsed)
    return all(is_text) and not _MAGIC.search(source)


def added_statements(source: str, original: str) -> list[tuple[ast.stmt, str]]:
    """The statements that the original does not have, each with its text."""
    text, known = _MAGIC.sub("", source), {" ".join(each.split()) for each in _texts(original)}
    pairs = zip(statements(source) or (), _texts(text), strict=False)
    return [(statement, code) for statement, code in pairs if " ".join(code.split()) not in known]


def without_fence(source: str) -> str:
    fenced = re.fullmatch(r"\s*```\w*\n(.*)\n```\s*", source, re.DOTALL)
    return fenced[1] if fenced else source


def _texts(source: str) -> list[str]:
    lines = _MAGIC.sub("", source).split("\n")
    return [
        "\n".join(
            lines[
                min(node.lineno for node in (each, *getattr(each, "decorator_list", ())))
                - 1 : each.end_lineno
            ]
        )
        for each in statements(source) or ()
    ]


# Which modules a notebook or a module imports, found without running it.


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
