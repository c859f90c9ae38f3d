"""Stage 4: from what the probes saw to points, in a process where no student code has run."""

from collections.abc import Mapping

from nbformat import NotebookNode

from autograder.base.files import digest
from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.model import Judged, Presence, Repaired, Run, Score
from autograder.grading.judge.asserts import judge_asserts
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.digests import answer_digests
from autograder.grading.judge.outputs import verdict_outputs
from autograder.grading.judge.reference import Reference
from binclass.checks.answers import RAISED
from binclass.checks.judging import Finding, Outcome, Verdict


def judge(repaired: Repaired, run: Run, template: Template, checks: Checks, reference: Reference) -> Judged:
    handout = {cells.grade_id(cell): cell for cell in template.released.cells}
    digests, errors = answer_digests(run.notebook), _answer_errors(run.notebook)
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
        elif question := checks.catalogue.questions.get(name):
            verdict = checks.verdict(name, run.observations, reference.observations)
            if verdict.outcome == Outcome.NOT_ATTEMPTED and name in errors:
                hint = f"Your cell stopped with {errors[name]}. {verdict.message}"
                verdict = Verdict(Outcome.NOT_YET, 0, (Finding(RAISED, hint, question.revisit),))
            cell.outputs = verdict_outputs(question.title, verdict, cells.points(cell))
        else:
            verdict = judge_asserts(cell, handout[name], reference.failed_tests)
        points = None if verdict is None else verdict.points(cells.points(cell))
        scores.append(Score(name, points, cells.points(cell), verdict, digests[name]))
    notes, was_run = (*repaired.notes, *run.notes), repaired.presence is Presence.SUBMITTED
    return Judged(repaired.name, run.notebook, tuple(scores), notes, run.seconds, was_run)


def _answer_errors(notebook: NotebookNode) -> Mapping[str, str]:
    """By test, what the answer above it raised. Such an answer defines nothing, but it was attempted."""
    errors, error = {}, ""
    for cell in notebook.cells:
        if cells.is_test(cell) and error:
            errors[cells.grade_id(cell)], error = error, ""
        elif cells.is_answer(cell) and not cells.is_manual(cell):
            raised = (each for each in cell.get("outputs", []) if each.output_type == "error")
            texts = (
                f"`{each.ename:.60}`: {each.evalue:.200}"
                for each in raised
                if each.ename != "NotImplementedError"
            )
            error = " ".join(next(texts, "").split()).rstrip(".")
    return errors
