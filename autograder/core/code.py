"""What code says and imports, found without running it."""

import ast
import os
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

MAX_PARSED_CHARACTERS = 100_000
MAGIC = re.compile(r"^([ \t]*)(?:[%!]|\w+ *= *[%!]).*$", re.MULTILINE)


@lru_cache(maxsize=1024)
def statements(source: str) -> tuple[ast.stmt, ...] | None:
    """A cell's top-level statements, at their own line numbers, or None if the text is not Python."""
    if len(source) > MAX_PARSED_CHARACTERS:
        return None
    if (parsed := _parsed(source)) is None and MAGIC.search(source):
        # Inside a block, something must take the place of a line such as `!pip install`.
        return _parsed(MAGIC.sub(lambda line: line[1] and f"{line[1]}pass", source))
    return parsed


def _parsed(code: str | bytes) -> tuple[ast.stmt, ...] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return tuple(ast.parse(code).body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def nodes_in(source: str) -> Iterator[ast.AST]:
    return (node for statement in statements(source) or () for node in ast.walk(statement))


def defined_names(source: str) -> set[str]:
    from binclass.checks.replay import defined_by  # The kit is slow to import.

    return {name for statement in statements(source) or () for name in defined_by(statement)}


def is_prose(source: str) -> bool:
    """Words typed into a code cell: bare, as comments, or in quotes."""
    parsed = statements(source)
    if parsed is None:
        return True
    is_text = (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant) for each in parsed)
    return all(is_text) and not MAGIC.search(source)


def statement_texts(source: str) -> Iterator[tuple[ast.stmt, str]]:
    lines = source.split("\n")
    for each in statements(source) or ():
        first = min(node.lineno for node in (each, *getattr(each, "decorator_list", ())))
        yield each, "\n".join(lines[first - 1 : each.end_lineno])


def without_fence(source: str) -> str:
    fenced = re.fullmatch(r"\s*```\w*\n(.*)\n```\s*", source, re.DOTALL)
    return fenced[1] if fenced else source


def imported_by_notebooks(notebooks: Iterable[Mapping[str, Any]]) -> set[str]:
    """Every dotted name that they import, with the packages above it. They may be plain JSON data."""
    cells = (cell for notebook in notebooks for cell in notebook["cells"] if cell["cell_type"] == "code")
    return {name for cell in cells for name in _imported(statements("".join(cell["source"])) or (), "")}


@cache
def imported_by_module(code: bytes, package: str) -> frozenset[str]:
    """`package` is the dotted name of the module's folder, for its relative imports."""
    return frozenset(_imported(_parsed(code) or (), package))


def modules_reached(
    names: Iterable[str], places: Mapping[str, Path], leaving_out: Collection[str] = ()
) -> dict[str, Path]:
    """The files of these modules and of all that they import, by name.

    `places` gives the folder of each package to look in. That of "" holds any other top-level module.
    """
    waiting, found = list(names), dict[str, Path | None]()
    left_out = tuple(f"{package}." for package in leaving_out)
    for name in waiting:
        if name not in found and not f"{name}.".startswith(left_out):
            found[name] = path = _file_of(name, places)
            waiting.append(around := name.rpartition(".")[0])
            if path:
                waiting += imported_by_module(path.read_bytes(), name if path.stem == "__init__" else around)
    return {name: path for name, path in sorted(found.items()) if path}


def _file_of(name: str, places: Mapping[str, Path]) -> Path | None:
    package = max((each for each in places if f"{name}.".startswith(f"{each}.")), key=len, default="")
    if package not in places:
        return None
    path = os.path.join(places[package], *filter(None, name.removeprefix(package).split(".")))
    files = (os.path.join(path, "__init__.py"), f"{path}.py") if name else ()
    return next(map(Path, filter(os.path.isfile, files)), None)


def _imported(body: Iterable[ast.AST], package: str) -> Iterator[str]:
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
