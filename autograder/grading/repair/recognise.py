"""Which of a student's files is which notebook of the assignment, and which version counts."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.code import defined_names
from autograder.core.model import Note, SubmittedFile
from autograder.core.notebook_file import UnreadableNotebook, read_notebook

RECOGNISED = 0.3  # The share of a notebook's telling cells that marks a file as that notebook.
ALSO_CONTAINED = 0.6  # The share at which one file is taken to hold a second notebook as well.
SAME_MOMENT_SECONDS = 2  # A zip's clock is no finer.


@dataclass(frozen=True)
class Version:
    file: SubmittedFile
    notebook: NotebookNode
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Recognition:
    chosen: Mapping[str, Version]
    notes: tuple[Note, ...]  # About files that were not graded.
    has_unreadable: bool


def recognise(files: Sequence[SubmittedFile], templates: Sequence[Template]) -> Recognition:
    versions: dict[str, list[Version]] = {template.name: [] for template in templates}
    unreadable, foreign = [], []
    for file in files:
        name = file.name.lower()
        if not re.search(r"\.ipynb|\.json$", name):
            continue
        try:
            version = Version(file, read_notebook(file.path))
        except UnreadableNotebook as cause:
            if name.endswith(".ipynb"):
                unreadable.append(Note(f"{file.name} {cause}.", attention=True))
            continue
        matches = _identify(version, templates)
        for template_name, identified in matches.items():
            versions[template_name].append(identified)
        if not matches:
            foreign.append(Note(f"{file.name} is not a notebook of this assignment, and was not graded."))
    chosen = {each.name: _latest(versions[each.name], each) for each in templates if versions[each.name]}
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
            telling = marks.difference(*(other[kind] for other in expected if other is not kinds))
            best = max(best, len(telling & found[kind]) / max(len(telling), 1))
        shares.append(best)
    return shares


def _latest(versions: list[Version], template: Template) -> Version:
    if len(versions) == 1:
        return versions[0]
    handout = {line.strip() for cell in template.released.cells for line in cell.source.splitlines()}
    work = {
        version.file.name: {
            line.strip() for cell in version.notebook.cells for line in cell.source.splitlines()
        }
        - handout
        for version in versions
    }
    # An untouched handout that came along is no version of the work.
    started = [version for version in versions if work[version.file.name]] or versions
    last = max(map(_saved_at, started))
    recent = [version for version in started if last - _saved_at(version) <= SAME_MOMENT_SECONDS]
    highest = max(map(_copy_number, recent))
    tied = [version for version in recent if _copy_number(version) == highest]
    latest = max(tied, key=lambda version: (len(work[version.file.name]), _saved_at(version)))
    is_guess = any(work[version.file.name] != work[latest.file.name] for version in tied)
    names = ", ".join(version.file.name for version in versions)
    reason = "Which is the latest is not clear, so the fullest" if is_guess else "The latest with work in it"
    text = f"{len(versions)} versions of {template.name} were handed in ({names}). "
    text += f"{reason}, {latest.file.name}, was graded."
    return replace(latest, notes=(Note(text, is_guess), *(note for note in latest.notes if note.attention)))


def _saved_at(version: Version) -> float:
    return version.file.time.timestamp() if version.file.time else 0.0


def _copy_number(version: Version) -> int:
    """Browsers, Canvas and Jupyter number a later copy: `a (1)`, `a-1`, `a-Copy1`, `a_v2`."""
    number = re.search(r"(?:\(|-|copy|v)(\d{1,3})\)?\.ipynb$", version.file.name.lower())
    return int(number[1]) if number else 0
