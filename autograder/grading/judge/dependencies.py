"""Which earlier cells some code depends on, found from the names that each cell uses and changes."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from nbformat import NotebookNode

from autograder.core.code import defined_by, statements

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
IMPORTS = (ast.Import, ast.ImportFrom)
# A call whose result is thrown away is taken to change its object or its arguments, except for these.
ONLY_SHOWS = {"print", "display", "head", "tail", "info", "describe", "value_counts", "round", "plot", "hist"}
# A library's function, such as plt.show, is taken to change nothing, except for these.
CHANGES_A_LIBRARY = re.compile(r"seed|shuffle|use|rc|update|set(_\w+)?")


@dataclass(frozen=True)
class _Names:
    needs: frozenset[str]  # Read before the cell itself has set them.
    needs_later: frozenset[str]  # Read by its functions, whenever they are called.
    replaces: frozenset[str]  # Set whatever they held before.
    changes: frozenset[str]


def depended_on(cells: Sequence[NotebookNode], starts: Collection[int]) -> set[int]:
    """The positions of the starting cells, and of every cell that their code depends on."""
    code = {place: cell["source"] for place, cell in enumerate(cells) if cell["cell_type"] == "code"}
    libraries = frozenset(name for source in code.values() for name in _imported(source))
    found, last = set(starts), max(starts, default=-1)
    needed_later: set[str] = set()
    while True:
        needed, known = set(needed_later), len(needed_later)
        for place in sorted((place for place in code if place <= last), reverse=True):
            names = _names(code[place], libraries)
            if place in starts or names.changes & needed:
                found.add(place)
                needed = (needed - names.replaces) | names.needs
                needed_later |= names.needs_later
        if len(needed_later) == known:
            return found


@lru_cache(maxsize=1024)
def _imported(source: str) -> set[str]:
    imports = (each for each in statements(source) or () if isinstance(each, IMPORTS))
    return {name for each in imports for name in defined_by(each)}


@lru_cache(maxsize=1024)
def _names(source: str, libraries: frozenset[str]) -> _Names:
    needs, needs_later, replaces, changes = set[str](), set[str](), set[str](), set[str]()
    for statement in statements(source) or ():
        reads = _read_by(statement)
        needs |= reads - replaces
        changes |= defined_by(statement)
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            needs_later |= reads
        else:
            changes.update(_changed_in_place(statement, libraries))
        if isinstance(statement, (ast.Assign, ast.ClassDef, *FUNCTIONS, *IMPORTS)):
            replaces |= defined_by(statement)
    return _Names(*map(frozenset, (needs, needs_later, replaces, changes)))


def _read_by(statement: ast.stmt) -> set[str]:
    reads, local = set[str](), set[str]()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            reads.add(node.id)
        elif isinstance(node, ast.AugAssign):
            reads.add(_root(node.target))
        elif isinstance(node, ast.arg):
            local.add(node.arg)
        elif isinstance(node, ast.For | ast.comprehension):
            local.update(each.id for each in ast.walk(node.target) if isinstance(each, ast.Name))
        elif isinstance(node, ast.Name) and isinstance(statement, FUNCTIONS):
            local.add(node.id)
    return reads - local - {""}


def _changed_in_place(statement: ast.stmt, libraries: frozenset[str]) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield _root(node)
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            owner = _root(call.func)
            name = call.func.attr if isinstance(call.func, ast.Attribute) else owner
            if CHANGES_A_LIBRARY.fullmatch(name) if owner in libraries else name not in ONLY_SHOWS:
                yield from [owner] if name != owner else []
                yield from (each.id for each in call.args if isinstance(each, ast.Name))


def _root(node: ast.expr) -> str:
    """`table` in `table.loc[rows].age`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
