"""Which of several versions of one notebook is graded.

A file's time is weak evidence: Jupyter saves a backup again when the student only opens it.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nbformat import NotebookNode

from autograder.base.names import listing
from autograder.core.assignment import Template
from autograder.core.model import Note, SubmittedFile
from autograder.grading.repair.rebuild import answered_questions

SAME_MOMENT_SECONDS = 2  # A zip's clock is no finer.
BACKUP_NAME = re.compile(r"copy|backup|副本|(?<![a-z])(?:old|bak|draft)(?![a-z])")


@dataclass(frozen=True)
class Version:
    file: SubmittedFile
    notebook: NotebookNode
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class _Work:
    version: Version
    lines: frozenset[str]  # Those that no handout has.
    answered: frozenset[str]

    @property
    def name(self) -> str:
        return self.version.file.name

    @property
    def saved_at(self) -> float:
        return self.version.file.time.timestamp() if self.version.file.time else 0.0

    @property
    def copy_number(self) -> int:
        """Browsers, Canvas and Jupyter number a later copy: `a (1)`, `a-1`, `a-Copy1`, `a_v2`."""
        number = re.search(r"(?:\(|-|copy|v)(\d{1,3})\)?\.ipynb$", self.name.lower())
        return int(number[1]) if number else 0

    def contains(self, other: "_Work") -> bool:
        return other.lines <= self.lines and other.answered <= self.answered


def choose_version(versions: list[Version], template: Template, handouts: Sequence[NotebookNode]) -> Version:
    if len(versions) == 1:
        return versions[0]
    given = frozenset().union(*map(_lines, (template.released, *handouts)))
    works = [
        _Work(each, _lines(each.notebook) - given, answered_questions(each.notebook, template, handouts))
        for each in versions
    ]
    # An untouched handout that came along is no version of the work.
    chosen, doubt = _choose([work for work in works if work.lines] or works, template.name)
    names = ", ".join(work.name for work in works)
    text = f"{len(works)} versions of {template.name} were handed in ({names}). "
    text += (
        f"{chosen.name} was graded. {doubt}"
        if doubt
        else f"The latest with work in it, {chosen.name}, was graded."
    )
    others = (note for note in chosen.version.notes if note.attention)
    return replace(chosen.version, notes=(Note(text, bool(doubt)), *others))


def _choose(works: Sequence[_Work], notebook: str) -> tuple[_Work, str]:
    """Also returns why the choice is in doubt, if it is."""
    last = max(work.saved_at for work in works)
    recent = [work for work in works if last - work.saved_at <= SAME_MOMENT_SECONDS]
    latest = max(recent, key=lambda work: (work.copy_number, len(work.lines), work.saved_at))
    fullest = max((work for work in works if work.contains(latest)), key=lambda work: len(work.answered))
    if more := sorted(fullest.answered - latest.answered):
        return fullest, f"{latest.name} seems to be later, but it leaves blank: {listing(more)}."
    differing = [work for work in works if not latest.contains(work)]
    for other in differing:
        if more := sorted(other.answered - latest.answered):
            return latest, f"It is the latest, but only {other.name} answers: {listing(more)}."
    for other in differing:
        if not _is_named_as_later(latest, other, notebook, is_saved_later=other not in recent):
            return latest, f"{other.name} has other answers, and it is not clear which the student meant."
    return latest, ""


def _is_named_as_later(work: _Work, other: _Work, notebook: str, *, is_saved_later: bool) -> bool:
    mine, theirs = (each.name.lower().replace(notebook.lower(), "") for each in (work, other))
    if BACKUP_NAME.search(mine) and not BACKUP_NAME.search(theirs):
        return False
    if work.copy_number > other.copy_number:
        return True
    is_main = posixpath.basename(mine) == ".ipynb" or "final" in mine or BACKUP_NAME.search(theirs)
    return is_saved_later and bool(is_main) and "final" not in theirs


def _lines(notebook: NotebookNode) -> frozenset[str]:
    return frozenset(line.strip() for cell in notebook.cells for line in cell.source.splitlines()) - {""}
