"""Stage 4: from what the probes saw to points, in a process where no student code has run."""

from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.model import Judged, Presence, Repaired, Run, Score
from autograder.core.variants import stamp
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.digests import answer_digests, attach_pictures
from autograder.grading.judge.tests import NotebookTests, Reference, remove_reports
from binclass.checks.judging import Outcome, Verdict


def judge(repaired: Repaired, run: Run, template: Template, checks: Checks, reference: Reference) -> Judged:
    attach_pictures(run.notebook, repaired.files)
    stamp(run.notebook, checks.variant)
    handout = {cells.grade_id(cell): cell for cell in template.released.cells}
    digests = answer_digests(run.notebook, template.source)
    tests = NotebookTests(run, template, checks, reference)
    scores = []
    for cell in filter(cells.is_scored, run.notebook.cells):
        name = cells.grade_id(cell)
        verdict: Verdict | None
        if repaired.presence is Presence.MISSING:
            verdict = Verdict(Outcome.NOT_ATTEMPTED, message="The notebook was not handed in.")
        elif repaired.presence is Presence.UNREADABLE:
            verdict = Verdict(Outcome.FAULT, message="The notebook could not be read.")
        elif cells.is_manual(cell):
            is_blank = cells.is_answer(cell) and cells.is_untouched(cell.source, handout[name].source)
            verdict = Verdict(Outcome.NOT_ATTEMPTED, message="No answer.") if is_blank else None
        elif run.fault:
            verdict = Verdict(Outcome.FAULT, message=run.fault)
        else:
            verdict = tests.settle(cell)
        points = None if verdict is None else verdict.points(cells.points(cell))
        scores.append(Score(name, points, cells.points(cell), verdict, digests[name]))
    remove_reports(run.notebook)
    notes, was_run = (*repaired.notes, *run.notes), repaired.presence is Presence.SUBMITTED
    loaded = {**reference.loaded, **run.loaded}
    return Judged(
        repaired.name,
        run.notebook,
        tuple(scores),
        notes,
        run.seconds,
        was_run,
        loaded,
        run.is_kept,
        checks.variant,
    )
