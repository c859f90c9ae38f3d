"""Personal variants: which one a piece of work is for, and that variant's part of a model answer."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from nbformat import NotebookNode

from autograder.core.code import nodes_in
from autograder.core.notebook_file import typed_in_code

STAMP = "course_variant"  # In a graded notebook's metadata.
SHOWS_TASK = re.compile(r"\bvariants\.mine\(([^)]*)\)")
PARAGRAPH = re.compile(r"^\*\*Variant ([\w-]+)\.\*\*\s*((?:[^\n]*\S[^\n]*(?:\n|\Z))*)\n*", re.MULTILINE)


@dataclass(frozen=True)
class VariantList:
    """The names, and the assignment whose module lists them. It is empty if there are no variants."""

    assignment: str = ""
    names: tuple[str, ...] = ()

    def of(self, student_id: object) -> str:
        """The one that this id selects, or ""."""
        if not self.names:
            return ""
        from binclass.checks.variants import variant_of  # The kit is slow to import.

        return variant_of(self.assignment, self.names, student_id)

    def typed_in(self, notebook: NotebookNode) -> str:
        """The one that its `STUDENT_ID` selects, or ""."""
        code = (cell.source for cell in notebook.cells if cell.cell_type == "code")
        return self.of(typed_in_code(code).student_id) if self.names else ""


def stamp(notebook: NotebookNode, variant: str) -> None:
    notebook.metadata.pop(STAMP, None)
    if variant:
        notebook.metadata[STAMP] = variant


def stamp_of(notebook: NotebookNode) -> str:
    """The variant on which it was graded, or ""."""
    return str(notebook.get("metadata", {}).get(STAMP, ""))


def for_variant(cell: NotebookNode, variant: str) -> NotebookNode:
    """A source cell without the other variants' cases of `match variant.name`, or their paragraphs."""
    if not variant:
        return cell
    if cell.cell_type != "code":
        kept = PARAGRAPH.sub(lambda found: f"{found[2]}\n" if found[1] == variant else "", cell.source)
        return NotebookNode(cell, source=kept)
    source = cell.source
    while (branching := next(_branchings(source), None)) is not None:
        source = _with_one_case(source, branching, variant)
    return NotebookNode(cell, source=source)


def names_in(cell: NotebookNode) -> set[str]:
    """The variants that have a case or a paragraph of their own in this cell."""
    if cell.cell_type != "code":
        return {name for name, _ in PARAGRAPH.findall(cell.source)}
    return {name for each in _branchings(cell.source) for case in each.cases for name in _names_of(case)}


def _branchings(source: str) -> Iterator[ast.Match]:
    for node in nodes_in(source):
        if isinstance(node, ast.Match) and ast.unparse(node.subject) == "variant.name":
            yield node


def _names_of(case: ast.match_case) -> list[str]:
    return [str(each.value) for each in ast.walk(case.pattern) if isinstance(each, ast.Constant)]


def _with_one_case(source: str, branching: ast.Match, variant: str) -> str:
    lines, body = source.splitlines(keepends=True), "pass\n"
    for case in branching.cases:
        if variant in (_names_of(case) or [variant]):
            first = case.body[0]
            if first.lineno == case.pattern.end_lineno:
                lines[first.lineno - 1] = lines[first.lineno - 1].encode()[first.col_offset :].decode()
            start = min(case.pattern.end_lineno or 0, first.lineno - 1)
            body = textwrap.dedent("".join(lines[start : case.body[-1].end_lineno]))
            break
    indented = textwrap.indent(body, " " * branching.col_offset)
    return "".join([*lines[: branching.lineno - 1], indented, *lines[branching.end_lineno :]])
