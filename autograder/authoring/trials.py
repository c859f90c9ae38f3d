"""The checks that need a run: of the solution, the author's other right answers, and the handout.

They run as the grader runs a submission. Each declared slip is then given to the real judges.
"""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import nbformat
from nbformat import NotebookNode
from nbgrader.preprocessors import ClearSolutions

from autograder.authoring.checking import Flaw, place_of
from autograder.base.errors import CourseError
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.cells import question_titles
from autograder.core.course import Course
from autograder.core.model import Job, Run
from autograder.grading.jobs import job_for, solution_job
from autograder.grading.judge.checks import Checks, shown_verdicts
from autograder.grading.judge.tests import NotebookTests, Reference
from autograder.grading.run import Runner
from binclass.checks.judging import SEEN, Observation, Outcome, Verdict, as_plain
from binclass.checks.solution import judge_value, why_unusable
from binclass.checks.visible import LOOKS, RIGHT_FORM_SIGN, explain

VISIBLE = "visible_check_of"  # In the metadata of a cell that runs a test as the student does.
TRACEBACK_LINES = 12
ALSO_RIGHT = re.compile(r"[ \t]*#+ *also right\b[:.]?(.*)", re.IGNORECASE)
COMMENT = re.compile(r"([ \t]*)# ?(.*)|[ \t]*")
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
    other_answers: Mapping[str, Run]  # By the author's name for each.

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
            + f" Other right answers tried: {len(self.other_answers)}."
            * bool(self.other_answers)
        )

    def flaws(self, *, is_ordinary: bool) -> Iterator[Flaw]:
        """In an ordinary nbgrader course, a test that the handout passes may be meant as a gift."""
        if fault := self.solution.fault or self.second_seed.fault or self.handout.fault:
            yield self._flaw("", fault)
            return
        solution, second_seed, handout = self._verdicts
        has_failed = any(verdict.outcome != Outcome.PASSED for verdict in solution.values())
        for cell, name in _failed_cells(self.solution):
            yield self._flaw(name, "The solution stops here.", is_error=has_failed, detail=_traceback(cell))
        for name, cell in self.tests.items():
            if solution[name].outcome != Outcome.PASSED:
                yield self._solution_fails(name, solution[name])
            elif second_seed[name].outcome != Outcome.PASSED:
                yield self._flaw(name, CHANGES_WITH_SEED, detail=_explained(second_seed[name]))
            elif failure := self._visible_failure(name):
                yield self._flaw(name, "The check that students run fails on the solution.", detail=failure)
            if points := handout[name].points(cells.points(cell)):
                text = f"The untouched handout earns {points:g} of {cells.points(cell):g} points here."
                yield self._flaw(name, text, is_error=not is_ordinary)
        for label, run in () if has_failed else self.other_answers.items():
            yield from self._unfair_to(label, run)
        for cell, name in () if has_failed or is_ordinary else _failed_cells(self.handout):
            if not cells.is_answer(cell):
                text = "This given cell fails in the untouched handout, so Run All stops there."
                yield self._flaw(name, text, is_error=False, detail=_traceback(cell))

    def verdicts_of(self, run: Run) -> dict[str, Verdict]:
        # Settling a test rewrites its outputs, and the tracebacks are still needed.
        notebook = copy.deepcopy(run.notebook)
        tests = NotebookTests(replace(run, notebook=notebook), self.template, self.checks, self.reference)
        scored = [] if run.fault else filter(cells.is_test, notebook.cells)
        return {cells.grade_id(cell): tests.settle(cell) for cell in scored}

    @cached_property
    def _verdicts(self) -> list[dict[str, Verdict]]:
        return list(map(self.verdicts_of, (self.solution, self.second_seed, self.handout)))

    def _unfair_to(self, label: str, run: Run) -> Iterator[Flaw]:
        if run.fault:
            yield self._flaw("", f"The right answer “{label}” cannot be run. {run.fault}")
        stop = "".join(_traceback(cell) for cell, _ in _failed_cells(run))
        for name, verdict in self.verdicts_of(run).items():
            if verdict.outcome != Outcome.PASSED:
                text = f"The right answer “{label}” does not pass this test."
                yield self._flaw(name, text, detail=stop or _explained(verdict))

    def _solution_fails(self, name: str, verdict: Verdict) -> Flaw:
        ran = next(cell for cell in self.solution.notebook.cells if cells.grade_id(cell) == name)
        seen, detail = self.solution.observations.get(name), _traceback(ran) or _explained(verdict)
        if seen and seen.kind != SEEN:
            detail = ". ".join(filter(None, [seen.name, str(seen.data.get("withheld") or seen.message)]))
        elif seen and verdict.outcome == Outcome.FAULT:
            detail = self.checks.traceback_of(name, self.reference.observations) or detail
        return self._flaw(name, "The solution does not pass this test.", detail=detail)

    def _visible_failure(self, name: str) -> str:
        for cell in self.second_seed.notebook.cells:
            if cell.metadata.get(VISIBLE) == name:
                passed = (LOOKS[Outcome.PASSED][0], RIGHT_FORM_SIGN)
                failed = (text for text in shown_verdicts(cell) if not text.startswith(passed))
                return _traceback(cell) or next(failed, "")
        return ""

    def _flaw(self, cell: str, text: str, *, is_error: bool = True, detail: str = "") -> Flaw:
        return Flaw(self.place(cell), text, is_error, detail)


def run_trials(
    course: Course, assignment: Assignment, checks: Checks, runner: Runner, jobs: int
) -> list[Trial]:
    handouts = {template.name: template.master for template in assignment.templates}
    sources = {template.name: template.source for template in assignment.templates}
    markers, started = ClearSolutions(config=course.config), []
    with ThreadPoolExecutor(jobs) as threads:
        for template, own in product(assignment.templates, checks.by_variant.values()):
            solution = solution_job(assignment, own, template.name)
            handout = job_for(assignment, own, handouts, template.name, assignment.files)
            others = {
                label: job_for(
                    assignment, own, sources | {template.name: each}, template.name, assignment.files
                )
                for label, each in other_answers(template.source, markers).items()
            }
            runs = threads.map(runner.run, [solution, _second_run(solution), handout])
            started.append((template, own, runs, others, threads.map(runner.run, others.values())))
        return [
            Trial(
                assignment,
                template,
                own,
                next(runs),
                next(runs),
                next(runs),
                dict(zip(labels, more, strict=True)),
            )
            for template, own, runs, labels, more in started
        ]


def other_answers(source: NotebookNode, markers: ClearSolutions) -> dict[str, NotebookNode]:
    """By label, the source with the comments under `# Also right: LABEL` in place of those solutions."""
    notebooks: dict[str, NotebookNode] = {}
    for place, cell in enumerate(source.cells):
        if cells.is_answer(cell) and cell.cell_type == "code":
            for label, code in _other_sources(cell, markers).items():
                if label not in notebooks:
                    notebooks[label] = copy.deepcopy(source)
                notebooks[label].cells[place].source = code
    return notebooks


def _other_sources(cell: NotebookNode, markers: ClearSolutions) -> dict[str, str]:
    ends = (re.escape(each) for each in (markers.begin_solution_delimeter, markers.end_solution_delimeter))
    # Given code and solution regions in turn. A cell with no marker is all solution.
    parts = re.split(rf"(?m)^.*(?:{'|'.join(ends)}).*\n?", cell.source)
    parts = parts if len(parts) > 1 else ["", *parts]
    found: dict[str, list[str]] = {}
    for place in range(1, len(parts), 2):
        label = ""
        for line in parts[place].splitlines():
            if heading := ALSO_RIGHT.fullmatch(line):
                label = heading[1].strip() or f"in {cells.grade_id(cell)}"
                if found.setdefault(label, list(parts))[place] != parts[place]:
                    raise CourseError(
                        f"Two answers in {cells.grade_id(cell)} are named “{label}”. Rename one."
                    )
                found[label][place] = ""
            elif label and (comment := COMMENT.fullmatch(line)) and not cells.RUBRIC.match(line):
                found[label][place] += "".join(comment.groups("")) + "\n"
            elif label and not found[label][place].strip():
                raise CourseError(f"In {cells.grade_id(cell)}, write the answer “{label}” as comment lines.")
            else:
                label = ""
    return {label: "".join(each) for label, each in found.items()}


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


@dataclass(frozen=True)
class SlipPreview:
    """What a student would see for a declared slip."""

    trial: Trial
    test: str
    slip: str
    verdict: Verdict

    def __str__(self) -> str:
        title = question_titles(self.trial.template.released).get(self.test, self.test)
        most = cells.points(self.trial.tests[self.test])
        seen = " ".join(explain(self.verdict).splitlines()) or "Passed."
        sections = "".join(f" See {each.revisit}." for each in self.verdict.findings[:1] if each.revisit)
        return f"{title} ({self.verdict.points(most) or 0:g} of {most:g}): {seen}{sections}"

    @property
    def key(self) -> tuple[str, str, str]:
        """The same in every variant."""
        return self.trial.template.name, self.test, self.slip

    @property
    def is_named(self) -> bool:
        return self.slip in (finding.name for finding in self.verdict.findings)

    def flaws(self) -> Iterator[Flaw]:
        place = place_of(self.trial.assignment, self.trial.template, self.test)
        if self.verdict.outcome == Outcome.FAULT and self.verdict.findings:
            text = f"The slip “{self.slip}” is so near the right value that it goes to a marker."
            yield Flaw(place, f"{text} Test other inputs.", is_error=False)
        elif self.verdict.outcome == Outcome.FAULT:
            yield Flaw(
                self.trial.place(self.test),
                f"The slip “{self.slip}” cannot be judged. {self.verdict.message}",
            )
        elif self.verdict.outcome == Outcome.PASSED:
            text = f"The slip “{self.slip}” passes as right, so it would earn full marks."
            yield Flaw(place, f"{text} Test other inputs, or use a narrower tolerance.")
        elif not self.is_named:
            text = f"The slip “{self.slip}” is never named, because its value looks like another mistake's."
            yield Flaw(place, text, is_error=False)


def across_variants(previews: Sequence[SlipPreview]) -> list[SlipPreview]:
    """Each slip in the first variant that names it, or else in all. In some, it may be no mistake."""
    naming = {each.key: each.trial for each in reversed(previews) if each.is_named}
    return [
        each
        for each in previews
        if naming.get(each.key, each.trial) is each.trial or each.verdict.outcome == Outcome.FAULT
    ]


def slip_previews(trial: Trial) -> Iterator[SlipPreview]:
    for test in trial.tests:
        for slip, verdict in (*_in_test_cell(trial, test), *_in_judges(trial, test)):
            yield SlipPreview(trial, test, slip, verdict)


def _in_test_cell(trial: Trial, test: str) -> Iterator[tuple[str, Verdict]]:
    wanted = trial.reference.values.get(test, ())
    for report in () if why_unusable(wanted) else wanted:
        for slip in report["slips"]:
            verdict = judge_value({"value": slip["value"]}, report)
            # The cell's other values are taken to be right.
            yield slip["name"], replace(verdict, share=1 - (1 - verdict.share) / len(wanted))


def _in_judges(trial: Trial, test: str) -> Iterator[tuple[str, Verdict]]:
    checks, right = trial.checks, trial.reference.observations
    if test not in right or right[test].kind != SEEN:
        return
    for judge in checks.catalogue.judges_of(test):
        examples = judge.slip_examples
        try:
            with checks.judging():
                made = list(examples(checks.inputs[test], right[test].data)) if examples else []
            for slip, data in made:
                yield slip, checks.verdict(test, {**right, test: Observation(SEEN, as_plain(data))}, right)
        except Exception as error:
            yield "…", Verdict(Outcome.FAULT, message=f"{type(error).__name__}: {error!s:.300}")
