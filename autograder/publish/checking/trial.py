"""Running the solution under two seeds, and the untouched handout, as the grader runs a submission."""

import copy
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import nbformat
from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.model import Job, Run
from autograder.grading.jobs import job_for, solution_job
from autograder.grading.judge.calls import shown_verdicts
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.reference import Reference
from autograder.grading.judge.tests import NotebookTests
from autograder.grading.run import Runner
from autograder.publish.checking.problems import Problem, place_of
from binclass.checks.judging import Outcome, Verdict
from binclass.checks.observing import SEEN

VISIBLE = "visible_check_of"  # In the metadata of a cell that runs a test as the student does.
TRACEBACK_LINES = 12
CHANGES_WITH_SEED = (
    "The solution's result changes with the random seed, so right answers would fail. "
    "Seed what is random, as in `np.random.default_rng(0)` or `random_state=0`, and tell students the seed."
)


@dataclass(frozen=True)
class Trial:
    assignment: Assignment
    template: Template
    checks: Checks
    solution: Run
    second_seed: Run
    handout: Run

    @cached_property
    def reference(self) -> Reference:
        return Reference.from_run(self.solution)

    @cached_property
    def tests(self) -> dict[str, NotebookNode]:
        return {cells.grade_id(cell): cell for cell in self.template.master.cells if cells.is_test(cell)}

    def place(self, cell: str = "") -> str:
        variant = f", variant {self.checks.variant}" if self.checks.variant else ""
        return place_of(self.assignment, self.template, cell) + variant

    def summary(self) -> str:
        solution, _, handout = (
            sum(verdict.points(cells.points(self.tests[name])) or 0 for name, verdict in verdicts.items())
            for verdicts in self._verdicts
        )
        most = sum(map(cells.points, self.tests.values()))
        return (
            f"{self.place()}: the solution earns {solution:g} of {most:g} "
            f"automatic points, and the handout {handout:g}."
        )

    def problems(self, *, is_ordinary: bool) -> Iterator[Problem]:
        """In an ordinary nbgrader course, a test that the handout passes may be meant as a gift."""
        if fault := self.solution.fault or self.second_seed.fault or self.handout.fault:
            yield self._problem("", fault)
            return
        solution, second_seed, handout = self._verdicts
        has_failed = any(verdict.outcome != Outcome.PASSED for verdict in solution.values())
        for cell, name in _failed_cells(self.solution):
            yield self._problem(
                name, "The solution stops here.", is_error=has_failed, detail=_traceback(cell)
            )
        for name, cell in self.tests.items():
            if solution[name].outcome != Outcome.PASSED:
                yield self._solution_fails(name, solution[name])
            elif second_seed[name].outcome != Outcome.PASSED:
                yield self._problem(name, CHANGES_WITH_SEED, detail=_explained(second_seed[name]))
            elif failure := self._visible_failure(name):
                yield self._problem(
                    name, "The check that students run fails on the solution.", detail=failure
                )
            if points := handout[name].points(cells.points(cell)):
                text = f"The untouched handout earns {points:g} of {cells.points(cell):g} points here."
                yield self._problem(name, text, is_error=not is_ordinary)
        for cell, name in () if has_failed or is_ordinary else _failed_cells(self.handout):
            if not cells.is_answer(cell):
                text = "This given cell fails in the untouched handout, so Run All stops there."
                yield self._problem(name, text, is_error=False, detail=_traceback(cell))

    @cached_property
    def _verdicts(self) -> list[Mapping[str, Verdict]]:
        found: list[Mapping[str, Verdict]] = []
        for run in (self.solution, self.second_seed, self.handout):
            # Settling a test rewrites its outputs, and the tracebacks are still needed.
            notebook = copy.deepcopy(run.notebook)
            tests = NotebookTests(replace(run, notebook=notebook), self.template, self.checks, self.reference)
            scored = [] if run.fault else filter(cells.is_test, notebook.cells)
            found.append({cells.grade_id(cell): tests.settle(cell) for cell in scored})
        return found

    def _solution_fails(self, name: str, verdict: Verdict) -> Problem:
        ran = next(cell for cell in self.solution.notebook.cells if cells.grade_id(cell) == name)
        seen, detail = self.solution.observations.get(name), _traceback(ran) or _explained(verdict)
        if seen and seen.kind != SEEN:
            detail = ". ".join(filter(None, [seen.name, str(seen.data.get("withheld") or seen.message)]))
        elif seen and verdict.outcome == Outcome.FAULT:
            detail = self.checks.traceback_of(name, self.reference.observations) or detail
        return self._problem(name, "The solution does not pass this test.", detail=detail)

    def _visible_failure(self, name: str) -> str:
        for cell in self.second_seed.notebook.cells:
            if cell.metadata.get(VISIBLE) == name:
                failed = (text for text in shown_verdicts(cell) if not text.startswith("✓"))
                return _traceback(cell) or next(failed, "")
        return ""

    def _problem(self, cell: str, text: str, *, is_error: bool = True, detail: str = "") -> Problem:
        return Problem(self.place(cell), text, is_error, detail)


def run_trials(assignment: Assignment, checks: Checks, runner: Runner, jobs: int) -> list[Trial]:
    handouts = {template.name: template.master for template in assignment.templates}
    pairs = list(product(assignment.templates, checks.by_variant.values()))
    with ThreadPoolExecutor(jobs) as threads:
        runs = []
        for template, own in pairs:
            solution = solution_job(assignment, own, template.name)
            handout = job_for(assignment, own, handouts, template.name, assignment.files)
            runs.append(threads.map(runner.run, [solution, _second_run(solution), handout]))
        return [Trial(assignment, *pair, *each) for pair, each in zip(pairs, runs, strict=True)]


def _second_run(job: Job) -> Job:
    """Another seed. Each visible check runs too, which the grader leaves out."""
    notebook = NotebookNode(job.notebook, cells=[])
    for cell in job.notebook.cells:
        notebook.cells.append(cell)
        if cells.is_test(cell) and cells.grade_id(cell) in job.probes:
            notebook.cells.append(
                nbformat.v4.new_code_cell(cell.source, metadata={VISIBLE: cells.grade_id(cell)})
            )
    return replace(job, notebook=notebook, seed=1)


def _failed_cells(run: Run) -> Iterator[tuple[NotebookNode, str]]:
    """Only the first that raised, tests aside, with its id or number. The rest often follow from it."""
    for number, cell in enumerate(run.notebook.cells, start=1):
        is_meant = "raises-exception" in cell.metadata.get("tags", ())
        if (
            not cells.is_test(cell)
            and not is_meant
            and (text := _traceback(cell))
            and "NotImplementedError" not in text
        ):
            yield cell, cells.grade_id(cell) or str(number)
            return


def _traceback(cell: NotebookNode) -> str:
    errors = (output for output in cell.get("outputs", ()) if output.output_type == "error")
    text = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(line for each in errors for line in each.traceback))
    return "\n".join([line for line in text.splitlines() if line.strip()][-TRACEBACK_LINES:])


def _explained(verdict: Verdict) -> str:
    return "\n".join(f"{each.name}: {each.hint}" for each in verdict.findings) or verdict.message
