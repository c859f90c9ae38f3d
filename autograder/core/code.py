"""What a cell's code defines, found without running it."""

import ast
import re
import warnings
from functools import lru_cache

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
