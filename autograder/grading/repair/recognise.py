"""Which of a student's files is which notebook of the assignment."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.code import defined_names
from autograder.core.handouts import Handouts
from autograder.core.model import Note, SubmittedFile
from autograder.core.notebook_file import HEAD_BYTES, UnreadableNotebook, looks_like_notebook, read_notebook
from autograder.grading.repair import versions
from autograder.grading.repair.versions import Version, choose_version

RECOGNISED = 0.3  # The share of the cells that only this notebook has, which marks a file as that notebook.
ALSO_CONTAINED = 0.6  # The share at which one file is taken to hold a second notebook as well.
SAME_MOMENT_SECONDS = versions.SAME_MOMENT_SECONDS


@dataclass(frozen=True)
class Recognition:
    chosen: Mapping[str, Version]
    notes: tuple[Note, ...]  # About files that were not graded.
    has_unreadable: bool


def recognise(
    files: Sequence[SubmittedFile], templates: Sequence[Template], handouts: Handouts | None = None
) -> Recognition:
    found: dict[str, list[Version]] = {template.name: [] for template in templates}
    unreadable, foreign = [], []
    for file in files:
        name = file.name.lower()
        with file.path.open("rb") as content:
            is_notebook = name.endswith(".ipynb") or looks_like_notebook(content.read(HEAD_BYTES))
        if not (is_notebook or re.search(r"\.ipynb|\.json$", name)):
            continue
        try:
            version = Version(file, read_notebook(file.path))
        except UnreadableNotebook as cause:
            if is_notebook:
                unreadable.append(Note(f"{file.name} {cause}.", attention=True))
            continue
        matches = _identify(version, templates)
        for template_name, identified in matches.items():
            found[template_name].append(identified)
        if not matches:
            foreign.append(Note(f"{file.name} is not a notebook of this assignment, and was not graded."))
    chosen = {
        each.name: choose_version(found[each.name], each, (handouts or {}).get(each.name, ()))
        for each in templates
        if found[each.name]
    }
    return Recognition(chosen, (*unreadable, *foreign), bool(unreadable))


def _identify(version: Version, templates: Sequence[Template]) -> dict[str, Version]:
    file_name = posixpath.basename(version.file.name)
    shares = _shares(_marks(version.notebook), [_marks(template.released) for template in templates])
    found = {
        template.name: version
        if file_name == f"{template.name}.ipynb"
        else replace(version, notes=(Note(f"{file_name} was recognised as {template.name}."),))
        for template, share in zip(templates, shares, strict=True)
        if share >= ALSO_CONTAINED or share == max(shares) >= RECOGNISED
    }
    if found:
        return found
    shares = _shares([_variables(version.notebook)], [[_variables(each.source)] for each in templates])
    named = [each for each in templates if each.name.lower() in file_name.lower()]
    alike = [
        each for each, share in zip(templates, shares, strict=True) if share == max(shares) >= RECOGNISED
    ]
    for template in (named or alike)[:1]:
        text = (
            f"{file_name} has few of the handout's cells. It was graded as {template.name}, which is a guess."
        )
        return {template.name: replace(version, notes=(Note(text, attention=True),))}
    return {}


def _marks(notebook: NotebookNode) -> list[set[str]]:
    texts = {"".join(cell.source.split()) for cell in notebook.cells}
    return [{cells.grade_id(cell) for cell in notebook.cells} - {""}, texts]


def _variables(notebook: NotebookNode) -> set[str]:
    return {
        name for cell in notebook.cells if cell.cell_type == "code" for name in defined_names(cell.source)
    }


def _shares(found: list[set[str]], expected: list[list[set[str]]]) -> list[float]:
    """For each template, the largest share of the marks that it alone has, over the kinds of mark."""
    shares = []
    for kinds in expected:
        best = 0.0
        for kind, marks in enumerate(kinds):
            unique = marks.difference(*(other[kind] for other in expected if other is not kinds))
            best = max(best, len(unique & found[kind]) / max(len(unique), 1))
        shares.append(best)
    return shares
