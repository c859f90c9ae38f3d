"""Stage 2: from files in any state to the released notebooks with one student's work in them."""

import copy
import posixpath
from collections.abc import Sequence
from pathlib import Path

from nbformat import NotebookNode

from autograder.core.assignment import Template
from autograder.core.handouts import Handouts
from autograder.core.model import Note, Presence, Repaired, Submission, SubmittedFile, not_handed_in
from autograder.core.notebook_file import UnreadableNotebook
from autograder.grading.repair.rebuild import rebuild
from autograder.grading.repair.recognise import Recognition, recognise


def repair(
    submission: Submission, templates: Sequence[Template], handouts: Handouts | None = None
) -> tuple[Repaired, ...]:
    """One notebook for each template. Raises `UnreadableNotebook` if there is none to grade."""
    handouts = handouts or {}
    latest = recognise(submission.files, templates, handouts)
    attempts = [(submission.files, latest)]
    if len(latest.chosen) < len(templates):
        attempts += [(files, recognise(files, templates, handouts)) for files in submission.earlier]
    if not any(recognition.chosen for _, recognition in attempts):
        raise UnreadableNotebook(" ".join(note.text for note in latest.notes) or _no_notebook(submission))
    return tuple(_repair_one(each, attempts, handouts.get(each.name, ())) for each in templates)


def _repair_one(
    template: Template,
    attempts: Sequence[tuple[Sequence[SubmittedFile], Recognition]],
    handouts: Sequence[NotebookNode],
) -> Repaired:
    latest = attempts[0][1]
    notes = list(latest.notes)
    for files, recognition in attempts:
        if version := recognition.chosen.get(template.name):
            if recognition is not latest:
                text = f"The latest submission has no readable {template.name}, so an earlier one was graded."
                notes.append(Note(text, attention=True))
            notebook, repairs = rebuild(version.notebook, template, handouts)
            beside = _files_beside(version.file, files)
            return Repaired(template.name, notebook, (*notes, *version.notes, *repairs), files=beside)
    if latest.has_unreadable:
        text = f"No readable {template.name} was found, so it has no score yet."
        presence, note = Presence.UNREADABLE, Note(text, attention=True)
    else:
        presence, note = Presence.MISSING, not_handed_in(template.name)
    return Repaired(template.name, copy.deepcopy(template.master), (*notes, note), presence)


def _files_beside(notebook: SubmittedFile, files: Sequence[SubmittedFile]) -> dict[str, Path]:
    folder = posixpath.join(posixpath.dirname(notebook.name), "")
    return {file.name.removeprefix(folder): file.path for file in files if not file.name.endswith(".ipynb")}


def _no_notebook(submission: Submission) -> str:
    names = ", ".join(file.name for file in submission.files[:5])
    return f"No notebook was handed in, only {names}." if names else "The submission is empty."
