"""The scores of one notebook that has run, and the doubts about them that a person must settle."""

import base64
import mimetypes
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.model import Judged, Note, Presence, Repaired, Score
from autograder.core.variants import stamp
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.digests import PICTURE_TYPES, answer_digests, basis_of
from autograder.grading.judge.tests import NotebookTests, Reference, remove_reports
from autograder.grading.run.supervisor import ADVICE
from binclass.checks.answers import RAISED
from binclass.checks.judging import Outcome, Verdict

# An answer is blank, or a note about a limit names the cell already.
EXPLAINED = ("NotImplementedError", "CellNotRun", "CellTimeoutError", "DeadKernelError", "SystemExit")
FROM_INPUT = "EOFError"


def judge(
    repaired: Repaired, tests: NotebookTests, variants: Iterable[tuple[Checks, Reference]] = ()
) -> Judged:
    run, was_run = tests.run, repaired.presence is Presence.SUBMITTED
    notebook, variant = run.notebook, tests.checks.variant
    # These two come first, as a verdict takes the place of its test's outputs.
    fitting = _fitting_variants(tests, variants) if was_run and not run.fault else {}
    errors = _errors_only_here(tests)
    attach_pictures(notebook, repaired.files)
    stamp(notebook, variant)
    digests, scores = answer_digests(notebook, tests.template.source), []
    for cell in filter(cells.is_scored, notebook.cells):
        name, verdict = cells.grade_id(cell), _verdict(cell, repaired.presence, tests)
        points = None if verdict is None else verdict.points(cells.points(cell))
        scores.append(Score(name, points, cells.points(cell), verdict, digests[name]))
    notes = (*repaired.notes, *run.notes, *_doubts(notebook, scores, errors))
    remove_reports(notebook)
    _drop_saved_runs(notebook)
    judged = Judged(repaired.name, notebook, tuple(scores), notes, run.seconds, was_run)
    return replace(judged, is_kept=run.is_kept, variant=variant, fits_variants=fitting)


def _verdict(cell: NotebookNode, presence: Presence, tests: NotebookTests) -> Verdict | None:
    """None for an answer that waits for its marker."""
    if presence is Presence.MISSING:
        return Verdict(Outcome.NOT_ATTEMPTED, message="The notebook was not handed in.")
    if presence is Presence.UNREADABLE:
        return Verdict(Outcome.FAULT, message="The notebook could not be read.")
    if cells.is_manual(cell):
        return Verdict(Outcome.NOT_ATTEMPTED, message="No answer.") if tests.is_blank(cell) else None
    return Verdict(Outcome.FAULT, message=tests.run.fault) if tests.run.fault else tests.settle(cell)


def _errors_only_here(tests: NotebookTests) -> dict[int, str]:
    """By `id` of its cell, the name of each error that the student's own run did not show."""
    errors = {}
    for cell in (each for each in tests.run.notebook.cells if each.metadata.get(cells.RAN)):
        error, seen = cells.error_in(cell), tests.run.observations.get(cells.grade_id(cell))
        if seen:
            saved = str(cell.metadata[cells.SAVED_OUTPUTS]).casefold()
            has_worked = not any(each in saved for each in (RAISED, Outcome.NOT_ATTEMPTED, Outcome.WAITING))
            if seen.name == RAISED and ADVICE not in seen.message and has_worked:
                errors[id(cell)] = RAISED
        elif error and error.ename not in EXPLAINED:
            is_wrong_answer = cells.is_test(cell) and error.ename == "AssertionError"
            if (cells.is_students(cell) or cells.is_test(cell)) and not is_wrong_answer:
                errors[id(cell)] = error.ename
    return errors


def _doubts(notebook: NotebookNode, scores: Sequence[Score], errors: Mapping[int, str]) -> list[Note]:
    """Such an error may be the grader's doing, so it holds the grade wherever it can have cost points."""
    scored, names = {cells.grade_id(cell): cell for cell in notebook.cells}, []
    for score in scores if errors else ():
        basis = basis_of(notebook, score.name)
        involved = (*basis.earlier, *basis.answer, scored[score.name])
        raised = [errors[id(cell)] for cell in involved if id(cell) in errors]
        is_lost = score.points is not None and score.points < score.max_points
        # In place of what needs typed input, a marker reads the saved output.
        if raised and (is_lost or (score.verdict is None and raised[0] != FROM_INPUT)):
            names.append(score.name)
    text = "Code raised an error when it was graded, though the notebook shows that it had run before"
    return [Note(f"{text}: {', '.join(names)}.", attention=True)] if names else []


def _drop_saved_runs(notebook: NotebookNode) -> None:
    """A marker is shown the student's own output only where ours is an error."""
    for cell in notebook.cells:
        has_run, saved = cell.metadata.pop(cells.RAN, False), cell.metadata.pop(cells.SAVED_OUTPUTS, [])
        error = cells.error_in(cell)
        if saved and error and cells.is_students(cell) and (has_run or error.ename == FROM_INPUT):
            cell.metadata[cells.SAVED_OUTPUTS] = saved


def _fitting_variants(
    own: NotebookTests, variants: Iterable[tuple[Checks, Reference]]
) -> dict[str, tuple[str, ...]]:
    """By variant, the questions that fail here and would pass for it. Nothing is run again."""
    others = [(checks, reference) for checks, reference in variants if checks.variant != own.checks.variant]
    if not others:
        return {}
    tests = filter(own.needs_a_judge, filter(cells.is_test, own.run.notebook.cells))
    failed = {cells.grade_id(cell): cell for cell in tests if own.share_by_judge(cell) < 1}
    found = {}
    for checks, reference in others:
        other = replace(own, checks=checks, reference=reference)
        found[checks.variant] = tuple(
            name
            for name, cell in failed.items()
            # Results on one variant's inputs say nothing about another's.
            if checks.inputs.get(name) == own.checks.inputs.get(name) and other.share_by_judge(cell) == 1
        )
    return {variant: names for variant, names in found.items() if names}


# Pictures that a student handed in beside a notebook, put inside it so that every page can show them.

MAX_BYTES = 20_000_000  # For one notebook.
ADDRESS = re.compile(
    r"\]\( ?<([^<>\n]{1,300})>"  # ![text](<my plot.png>)
    r"|\]\( ?((?:[^\s()]|\(\w{0,9}\)){1,300})"  # ![text](plot(1).png)
    r"""|\bsrc=["']([^"'<>\n]{1,300})"""  # <img src="plot.png">
    r"|^\[[^\]\n]{1,300}\]: *(\S{1,300})",  # [name]: plot.png
    re.MULTILINE,
)


def attach_pictures(notebook: NotebookNode, files: Mapping[str, Path]) -> None:
    """Each picture that the student's text names becomes an attachment of that cell, under that address."""
    pictures = {name: path for name, path in files.items() if mimetypes.guess_type(name)[0] in PICTURE_TYPES}
    # An LMS drops folders, and an address may be a path on the student's own computer.
    by_file_name = {_file_name(name): name for name in pictures}
    room = MAX_BYTES
    for cell in notebook.cells:
        if not (pictures and cell.cell_type == "markdown" and cells.is_students(cell)):
            continue
        for address in dict.fromkeys(unquote("".join(each)) for each in ADDRESS.findall(cell.source)):
            name = address.removeprefix("./")
            name = name if name in pictures else by_file_name.get(_file_name(address), "")
            is_pasted = address.removeprefix("attachment:") in cell.get("attachments", {})
            if name and not is_pasted and (size := pictures[name].stat().st_size) <= room:
                room -= size
                content = base64.b64encode(pictures[name].read_bytes()).decode()
                bundle = {mimetypes.guess_type(name)[0]: content}
                cell.attachments = {**cell.get("attachments", {}), address: bundle}


def _file_name(address: str) -> str:
    return re.split(r"[/\\:]", address)[-1].casefold()
