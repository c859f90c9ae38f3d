"""One way to answer, given as a few edits to the reference solution."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from nbformat import NotebookNode

from autograder.core.cells import grade_id

# An answer cell's new source, or the replacements to make in it.
Edit = str | Mapping[str, str]


@dataclass(frozen=True)
class Variant:
    label: str
    edits: Mapping[str, Edit]  # By the answer cell's grade id.
    mistakes: Mapping[str, str] = field(default_factory=dict)  # By question. Empty for a right answer.


def edited(notebook: NotebookNode, variants: Iterable[Variant]) -> NotebookNode:
    notebook = copy.deepcopy(notebook)
    cells = {grade_id(cell): cell for cell in notebook.cells}
    for variant in variants:
        for name, edit in variant.edits.items():
            if isinstance(edit, str):
                cells[name].source = edit
                continue
            for old, new in edit.items():
                if old not in cells[name].source:
                    raise LookupError(f"“{variant.label}” replaces {old!r}, which cell {name} does not hold.")
                cells[name].source = cells[name].source.replace(old, new)
    return notebook
