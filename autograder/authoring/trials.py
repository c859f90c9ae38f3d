"""The checks that need a run: of the solution, the author's other right answers, and the handout.

They run as the grader runs a submission. Each declared slip is then given to the real judges.
"""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import nbformat
from nbformat import NotebookNode
from nbgrader.preprocessors import ClearSolutions

from autograder.authoring.checking import Flaw, References, flaws_without_a_run, place_of
from autograder.base.console import say, without_colours
from autograder.base.errors import CourseError
from autograder.base.startup import require_current_library
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.model import Job, Run
from autograder.grading.grader import job_for
from autograder.grading.judge.checks import Checks, shown_verdicts
from autograder.grading.judge.notebook import NotebookTests, Reference
from autograder.grading.run import Limits, Runner, open_runner
from autograder.publish.release import release_files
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


def check(course: Course, names: Sequence[str], timeout: float | None, jobs: int) -> None:
    require_current_library(course.root)
    references = References(course.root)
    failed = [name for name in names if not passes(course, name, references, timeout, jobs, is_release=False)]
    say(*map(str, references.page_flaws()))
    if failed:
        raise CourseError(f"Not ready to hand out: {', '.join(failed)}.")
    say(f"Ready to hand out: {', '.join(names)}.")


def passes(
    course: Course, name: str, references: References, timeout: float | None, jobs: int, *, is_release: bool
) -> bool:
    """Shows what it finds, and returns whether there is no error."""
    limits = Limits(cell_seconds=timeout or course.cell_timeout or Limits().cell_seconds)
    try:
        assignment = Assignment.load(course, name)
        flaws, by_notebook = list(flaws_without_a_run(course, assignment, references)), []
        if not any(flaw.is_error for flaw in flaws):
            if not is_release:  # The release searches for leaks itself.
                release_files(course, assignment)
            with open_runner(course.kit_root, name, limits, private=[course.root, course.workdir]) as runner:
                by_notebook = _run_trials(course, assignment, runner, jobs)
    except CourseError as error:
        say(str(error))
        return False
    for trials in by_notebook:
        slips = _slips_to_show(trials)
        say(*(trial.summary() for trial in trials))
        if slips and not is_release:
            say("  What a student sees for each slip:", *dict.fromkeys(f"    {each}" for each in slips))
        flaws += (flaw for trial in trials for flaw in trial.flaws(is_ordinary=not course.kit_root))
        flaws += (flaw for each in slips for flaw in each.flaws())
    say(*map(str, dict.fromkeys(flaws)))
    return not any(flaw.is_error for flaw in flaws)


class Trial:
    def __init__(
        self, assignment: Assignment, template: Template, checks: Checks, runs: Iterable[Run], *labels: str
    ) -> None:
        """`labels` are the author's names for the other right answers, whose runs come last."""
        self.assignment, self.template, self.checks = assignment, template, checks
        self.solution, self.second_seed, self.handout, *others = runs
        self.other_answers = dict(zip(labels, others, strict=True))
        self.reference = Reference.from_run(self.solution)
        self.tests = {cells.grade_id(cell): cell for cell in filter(cells.is_test, template.master.cells)}

    def place(self, cell: str = "") -> str:
        variant = f", variant {self.checks.variant}" if self.checks.variant else ""
        return place_of(self.assignment, self.template, cell) + variant

    def summary(self) -> str:
        solution, _, handout = (
            sum(verdict.points(cells.points(self.tests[name])) or 0 for name, verdict in verdicts.items())
            for verdicts in self._verdicts
        )
        most = sum(map(cells.points, self.tests.values()))
        earned = f"the solution earns {solution:g} of {most:g} automatic points, and the handout {handout:g}."
        others = f" Other right answers tried: {len(self.other_answers)}." * bool(self.other_answers)
        return f"{self.place()}: {earned}{others}"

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


def _run_trials(course: Course, assignment: Assignment, runner: Runner, jobs: int) -> list[list[Trial]]:
    """For each notebook, one for each variant."""
    variants = Checks.load(course.root, assignment.name).by_variant.values()
    handouts = {template.name: template.master for template in assignment.templates}
    sources = {template.name: template.source for template in assignment.templates}

    def start(template: Template, checks: Checks) -> Callable[[], Trial]:
        others = _other_answers(template.source, ClearSolutions(config=course.config))
        notebooks = [sources, handouts, *(sources | {template.name: each} for each in others.values())]
        made = [job_for(assignment, checks, each, template.name, assignment.files) for each in notebooks]
        runs = threads.map(runner.run, [made[0], _second_run(made[0]), *made[1:]])
        return lambda: Trial(assignment, template, checks, runs, *others)

    with ThreadPoolExecutor(jobs) as threads:
        started = [[start(template, checks) for checks in variants] for template in assignment.templates]
    return [[finish() for finish in each] for each in started]


def _other_answers(source: NotebookNode, markers: ClearSolutions) -> dict[str, NotebookNode]:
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
    name, found = cells.grade_id(cell), dict[str, list[str]]()
    for place in range(1, len(parts), 2):
        label = ""
        for line in parts[place].splitlines():
            if heading := ALSO_RIGHT.fullmatch(line):
                label = heading[1].strip() or f"in {name}"
                if found.setdefault(label, list(parts))[place] != parts[place]:
                    raise CourseError(f"Two answers in {name} are named “{label}”. Rename one.")
                found[label][place] = ""
            elif label and (comment := COMMENT.fullmatch(line)) and not cells.RUBRIC.match(line):
                found[label][place] += "".join(comment.groups("")) + "\n"
            elif label and not found[label][place].strip():
                raise CourseError(f"In {name}, write the answer “{label}” as comment lines.")
            else:
                label = ""
    return {label: "".join(each) for label, each in found.items()}


def _second_run(job: Job) -> Job:
    """Another seed. Each visible check runs too, which the grader leaves out."""
    notebook = NotebookNode(job.notebook, cells=[])
    for cell in job.notebook.cells:
        notebook.cells.append(cell)
        if cells.is_test(cell) and (name := cells.grade_id(cell)) in job.probes:
            notebook.cells.append(nbformat.v4.new_code_cell(cell.source, metadata={VISIBLE: name}))
    return replace(job, notebook=notebook, seed=1)


def _failed_cells(run: Run) -> Iterator[tuple[NotebookNode, str]]:
    """Only the first that raised, tests aside, with its id or number. The rest often follow from it."""
    for number, cell in enumerate(run.notebook.cells, start=1):
        may_raise = cells.is_test(cell) or "raises-exception" in cell.metadata.get("tags", ())
        if not may_raise and (text := _traceback(cell)) and "NotImplementedError" not in text:
            yield cell, cells.grade_id(cell) or str(number)
            return


def _traceback(cell: NotebookNode) -> str:
    errors = (output for output in cell.get("outputs", ()) if output.output_type == "error")
    text = without_colours("\n".join(line for each in errors for line in each.traceback))
    return "\n".join([line for line in text.splitlines() if line.strip()][-TRACEBACK_LINES:])


def _explained(verdict: Verdict) -> str:
    return "\n".join(f"{each.name}: {each.hint}" for each in verdict.findings) or verdict.message


@dataclass(frozen=True, eq=False)
class SlipPreview:
    """What a student would see for a declared slip."""

    trial: Trial
    test: str
    slip: str
    verdict: Verdict

    def __str__(self) -> str:
        title = cells.question_titles(self.trial.template.released).get(self.test, self.test)
        most = cells.points(self.trial.tests[self.test])
        seen = " ".join(explain(self.verdict).splitlines()) or "Passed."
        sections = "".join(f" See {each.revisit}." for each in self.verdict.findings[:1] if each.revisit)
        return f"{title} ({self.verdict.points(most) or 0:g} of {most:g}): {seen}{sections}"

    @property
    def is_named(self) -> bool:
        return self.slip in (finding.name for finding in self.verdict.findings)

    def flaws(self) -> Iterator[Flaw]:
        place = place_of(self.trial.assignment, self.trial.template, self.test)
        if self.verdict.outcome == Outcome.FAULT and self.verdict.findings:
            text = f"The slip “{self.slip}” is so near the right value that it goes to a marker."
            yield Flaw(place, f"{text} Test other inputs.", is_error=False)
        elif self.verdict.outcome == Outcome.FAULT:
            text = f"The slip “{self.slip}” cannot be judged. {self.verdict.message}"
            yield Flaw(self.trial.place(self.test), text)
        elif self.verdict.outcome == Outcome.PASSED:
            text = f"The slip “{self.slip}” passes as right, so it would earn full marks."
            yield Flaw(place, f"{text} Test other inputs, or use a narrower tolerance.")
        elif not self.is_named:
            text = f"The slip “{self.slip}” is never named, because its value looks like another mistake's."
            yield Flaw(place, text, is_error=False)


def _slips_to_show(trials: Sequence[Trial]) -> list[SlipPreview]:
    """Each slip in the first variant that names it, or else in all. In some, it may be no mistake."""
    previews = [
        SlipPreview(trial, test, slip, verdict)
        for trial in trials
        for test in trial.tests
        for slip, verdict in (*_in_test_cell(trial, test), *_in_judges(trial, test))
    ]
    naming = {(each.test, each.slip): each.trial for each in reversed(previews) if each.is_named}
    first = [each for each in previews if naming.get((each.test, each.slip), each.trial) is each.trial]
    return [each for each in previews if each in first or each.verdict.outcome == Outcome.FAULT]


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
