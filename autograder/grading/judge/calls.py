"""Which test cells call the kit, and whether a judge is tied to each of them."""

import ast
import importlib.util
import re
from collections.abc import Collection, Iterator

from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.code import statements
from autograder.grading.judge.checks import Checks
from binclass.checks.judging import Outcome

CHECKS = ("check", "check_all")
COMPARISON = "matches_solution"
HARMLESS_CALLS = ("check", "hint", "print", "display")
CARD = re.compile(rf". .*: (?:{'|'.join(Outcome)})$", re.MULTILINE)
OLDER_KIT = "This course's binclass/ is older than `{}`. `course upgrade` brings it up to date."


def untied_tests(notebook: NotebookNode, checks: Checks) -> dict[str, str]:
    """By grade id, why each of these test cells of the instructor's notebook cannot be judged."""
    imported = _names_from_kit(notebook)
    causes = {
        cells.grade_id(cell): _cause(cell, imported, checks) for cell in notebook.cells if cells.is_test(cell)
    }
    return {name: cause for name, cause in causes.items() if cause}


def kit_compares_values() -> bool:
    return importlib.util.find_spec("binclass.checks.solution") is not None


def compares_values(cell: NotebookNode) -> bool:
    return any(_called_name(call) == COMPARISON for call in _calls(cell))


def compared_names(cell: NotebookNode, answers: Collection[str]) -> list[str]:
    """For each statement that calls `matches_solution`, the answer that it compares, or ""."""
    names = []
    for statement in statements(cell.source) or ():
        match statement:
            case ast.Expr(ast.Call(args=[ast.Name(name), *_]) as call) if _called_name(call) == COMPARISON:
                names.append(name if name in answers else "")
            case ast.Expr(ast.Call(args=[ast.Call(ast.Name(name)), *_]) as call) if (
                _called_name(call) == COMPARISON
            ):
                names.append(f"{name}(...)" if name in answers else "")
            case _ if any(_called_name(call) == COMPARISON for call in _calls_in(statement)):
                names.append("")
    return names


def checked_names(cell: NotebookNode) -> set[str]:
    return {_first_text(call) or "" for call in _calls(cell) if _called_name(call) == "check"}


def shown_verdicts(cell: NotebookNode) -> list[str]:
    """The text of each card that a visible check has shown under this cell."""
    shown = (output.get("data", {}) for output in cell.get("outputs", ()))
    texts = (data.get("text/plain", "") for data in shown if "border-left" in data.get("text/html", ""))
    return list(filter(CARD.match, texts))


def _cause(cell: NotebookNode, imported: dict[str, str], checks: Checks) -> str:
    name = cells.grade_id(cell)
    if name in checks.catalogue.questions:
        return _cause_in_probed_cell(cell, imported) or checks.why_unjudged(name)
    for call in _calls(cell):
        is_from_kit = ast.unparse(call.func).partition(".")[0] in imported
        if is_from_kit and _called_name(call, imported) in CHECKS:
            asked = _first_text(call)
            if asked in checks.catalogue.questions:
                return f"The cell calls `{ast.unparse(call)}`, but its id is `{name}`. Make its id `{asked}`."
            return f"The cell calls `{ast.unparse(call)}`, but {checks.why_unknown(name)}"
        if is_from_kit and _called_name(call, imported) == COMPARISON and not kit_compares_values():
            return OLDER_KIT.format(COMPARISON)
    return ""


def _cause_in_probed_cell(cell: NotebookNode, imported: dict[str, str]) -> str:
    """The probe runs in this cell's place, so any other test in it would never run."""
    name = cells.grade_id(cell)
    for statement in statements(cell.source) or ():
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case ast.Expr(ast.Call() as call) if _called_name(call, imported) in HARMLESS_CALLS:
                if _called_name(call, imported) == "check" and _first_text(call) not in (name, None):
                    return f"The cell calls `{ast.unparse(call)}`, but its id is `{name}`. They must agree."
            case _:
                return (
                    f"The question `{name}` is checked in this cell's place, so "
                    f"`{ast.unparse(statement):.60}` would never run. Move it to a test cell with another id."
                )
    return ""


def _names_from_kit(notebook: NotebookNode) -> dict[str, str]:
    """What the notebook imports from the kit: each name as it is used, with its name in the kit."""
    names: dict[str, str] = {}
    code = (cell.source for cell in notebook.cells if cell.cell_type == "code" and "binclass" in cell.source)
    for node in (node for source in code for each in statements(source) or () for node in ast.walk(each)):
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "binclass":
            names |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.Import):
            ours = (alias for alias in node.names if alias.name.partition(".")[0] == "binclass")
            names |= {alias.asname or "binclass": alias.name for alias in ours}
    return names | ({name: name for name in (*CHECKS, COMPARISON)} if "*" in names else {})


def _calls(cell: NotebookNode) -> Iterator[ast.Call]:
    return (call for statement in statements(cell.source) or () for call in _calls_in(statement))


def _calls_in(statement: ast.stmt) -> Iterator[ast.Call]:
    return (node for node in ast.walk(statement) if isinstance(node, ast.Call))


def _called_name(call: ast.Call, imported: dict[str, str] | None = None) -> str:
    match call.func:
        case ast.Name(name):
            return (imported or {}).get(name, name)
        case ast.Attribute(attr=name):
            return name
    return ""


def _first_text(call: ast.Call) -> str | None:
    match [*call.args, *(keyword.value for keyword in call.keywords)]:
        case [ast.Constant(str(text)), *_]:
            return text
    return None
