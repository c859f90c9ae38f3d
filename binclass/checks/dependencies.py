"""Which statements lie behind a value, found from the names that each one reads and changes."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
# A call whose result is thrown away is taken to change its object or its arguments, except for these.
ONLY_SHOWS = {"print", "display", "head", "tail", "info", "describe", "value_counts", "round", "plot", "hist"}
# A library's function, such as plt.show, is taken to change nothing, except for these.
CHANGES_A_LIBRARY = re.compile(r"seed|shuffle|use|rc|update|set(_\w+)?")


def behind(
    statements: Sequence[ast.stmt],
    *,
    names: Collection[str] = (),
    starts: Collection[int] = (),
    given: Collection[str] = (),
) -> list[int]:
    """The positions of all that `names` depend on at the end, or that the statements at `starts` depend on.

    The `starts` are among them. The search does not go past a name that is `given`.
    """
    libraries = frozenset(
        name for each in statements if isinstance(each, IMPORTS) for name in defined_by(each)
    )
    last = len(statements) - 1 if names else max(starts, default=-1)
    found, read_by_functions = set[int](), set[str]()
    while True:  # A function reads its names when it is called, so they may be set after it.
        needed, known = {*names, *read_by_functions}, len(read_by_functions)
        for place in range(last, -1, -1):
            statement = statements[place]
            if place in starts or _changes(statement, libraries) & needed:
                found.add(place)
                if isinstance(statement, (ast.Assign, *DEFINITIONS, *IMPORTS)):
                    needed -= defined_by(statement)
                needed |= reads(statement).difference(given)
                if isinstance(statement, DEFINITIONS):
                    read_by_functions |= reads(statement).difference(given)
        if len(read_by_functions) == known:
            return sorted(found)


@lru_cache(maxsize=8192)
def defined_by(statement: ast.stmt) -> frozenset[str]:
    if isinstance(statement, DEFINITIONS):
        return frozenset([statement.name])
    if isinstance(statement, IMPORTS):
        return frozenset(alias.asname or alias.name.partition(".")[0] for alias in statement.names)
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return frozenset(node.id for node in names if isinstance(node.ctx, ast.Store))


@lru_cache(maxsize=8192)
def reads(statement: ast.stmt) -> frozenset[str]:
    """Without its parameters, its loops' variables and a function's own variables."""
    read, local = set[str](), set[str]()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            read.add(node.id)
        elif isinstance(node, ast.AugAssign):
            read.add(_root(node.target))
        elif isinstance(node, ast.arg):
            local.add(node.arg)
        elif isinstance(node, ast.For | ast.comprehension):
            local.update(each.id for each in ast.walk(node.target) if isinstance(each, ast.Name))
        elif isinstance(node, ast.Name) and isinstance(statement, FUNCTIONS):
            local.add(node.id)
    return frozenset(read - local - {""})


@lru_cache(maxsize=8192)
def _changes(statement: ast.stmt, libraries: frozenset[str]) -> frozenset[str]:
    is_definition = isinstance(statement, DEFINITIONS)
    return defined_by(statement).union(() if is_definition else _changed_in_place(statement, libraries))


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
