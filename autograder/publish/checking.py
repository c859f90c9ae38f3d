"""What `course check` finds in an assignment. `course build` makes the checks that need no run."""

import ast
import copy
import difflib
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from autograder.base.errors import CourseError
from autograder.core import cells, rubric
from autograder.core.assignment import Assignment, Template
from autograder.core.cells import STATED_POINTS, Section, question_titles, sections
from autograder.core.code import statements
from autograder.core.course import Course
from autograder.core.model import Job, Run
from autograder.core.variants import SHOWS_TASK, names_in
from autograder.grading.jobs import job_for, solution_job
from autograder.grading.judge.checks import (
    Checks,
    checked_names,
    compares_values,
    shown_verdicts,
    untied_tests,
)
from autograder.grading.judge.tests import NotebookTests, Reference, judge_value, why_unusable
from autograder.grading.run import Runner
from autograder.publish.material import read_lectures
from binclass.checks.judging import SEEN, Observation, Outcome, Verdict, as_plain
from binclass.checks.visible import explain


@dataclass(frozen=True)
class Problem:
    """An error could give a wrong grade, and stops the command. A warning does not."""

    place: str
    text: str
    is_error: bool = True
    detail: str = ""  # Such as a traceback.

    def __str__(self) -> str:
        line = f"{'Error' if self.is_error else 'Warning'} in {self.place}: {self.text}"
        return f"{line}\n{textwrap.indent(self.detail, '    ')}".rstrip()


def place_of(assignment: Assignment, template: Template, cell: str = "") -> str:
    return f"{assignment.name}/{template.name}.ipynb" + (f", cell {cell}" if cell else "")


# Whether the points that a notebook's text states are those of its cells.

NUMBER = r"\**(\d+(?:\.\d+)?)\**"
UNIT = r"(?:points?|marks?)\b"
# Only phrases that cannot be about something else, such as the points in a plot.
TOTALS = re.compile(
    rf"\bworth {NUMBER}(?= {UNIT}| of the)"
    rf"|(?:(?:homework|assignment|lab|notebook)['’]s|\btotal:) {NUMBER} {UNIT}"
    rf"|{NUMBER} {UNIT} in (?:all|total)"
    rf"|(?:grader|instructor) gives {NUMBER}(?: {UNIT})? for",
    re.IGNORECASE,
)


def prose_problems(assignment: Assignment) -> Iterator[Problem]:
    for template in assignment.templates:
        totals = _totals([template]) | _totals(assignment.templates)
        for section in sections(template.released):
            for text in (
                *_in_heading(section),
                *_in_parts(section),
                *_in_sentences(section, totals, template),
            ):
                yield Problem(place_of(assignment, template), text, is_error=False)


def _in_heading(section: Section) -> Iterator[str]:
    if (stated := STATED_POINTS.search(section.heading)) and not _is_among(stated[1], [section.points]):
        yield f"The heading “{section.heading}” is over cells that give {section.points:g}."


def _in_parts(section: Section) -> Iterator[str]:
    """A question's parts, such as “(a) … (2 points)”, add up to it. Or each states one cell's points."""
    stated = [float(each) for each in STATED_POINTS.findall("\n".join(section.lines))]
    given = [section.points, *map(cells.points, section.scored)]
    if stated and section.scored and not _is_among(sum(stated), given[:1]) and not set(stated) <= set(given):
        where = f"under “{section.heading}”" if section.heading else "above the first heading"
        parts = " + ".join(f"{each:g}" for each in stated)
        yield f"The text {where} states {parts} points, but its cells give {section.points:g}."


def _in_sentences(section: Section, totals: set[float], template: Template) -> Iterator[str]:
    possible = {
        *totals,
        *(each.points for each in section.with_parents()),
        *map(cells.points, section.scored),
    }
    for found in TOTALS.finditer(" ".join(" ".join(section.lines).split())):
        if not _is_among(next(filter(None, found.groups())), possible):
            automatic, by_hand = _points([template], is_manual=False), _points([template], is_manual=True)
            yield (
                f"The text says “{found[0]}”, but the notebook's cells give {automatic + by_hand:g}: "
                f"{automatic:g} automatic and {by_hand:g} by hand."
            )


def _totals(templates: Iterable[Template]) -> set[float]:
    automatic, by_hand = _points(templates, is_manual=False), _points(templates, is_manual=True)
    return {automatic, by_hand, automatic + by_hand}


def _points(templates: Iterable[Template], *, is_manual: bool) -> float:
    scored = (cell for each in templates for cell in each.released.cells if cells.is_scored(cell))
    return sum(cells.points(cell) for cell in scored if cells.is_manual(cell) == is_manual)


def _is_among(stated: str | float, possible: Iterable[float]) -> bool:
    return any(abs(float(stated) - each) < 0.01 for each in possible)


# Whether each `revisit` names a lecture section that exists.

# Other text, such as a chapter of a book, is shown as it is and cannot be checked.
NAMES_A_SECTION = re.compile(r"[Ll]ecture \d+, section \d+(?: \(.*\))?|\d\w*#[\w-]+")


def revisit_problems(course: Course, assignment: Assignment, checks: Checks) -> Iterator[Problem]:
    if named := sorted(filter(NAMES_A_SECTION.fullmatch, set(_texts(assignment, checks)))):
        existing = lecture_sections(course.root)
        known = {form.casefold() for each in existing for form in (each, each.partition(" (")[0])}
        for revisit in (each for each in named if each.casefold() not in known):
            close = difflib.get_close_matches(revisit, existing, n=1)
            guess = "".join(f" Did you mean “{each}”?" for each in close)
            yield Problem(
                assignment.name, f"The lectures have no section “{revisit}”.{guess}", is_error=False
            )


def lecture_sections(root: Path) -> list[str]:
    """Each as “lecture 1, section 10 (Odds and odds ratios)”, and as “01_glm#odds-and-odds-ratios”."""
    names = []
    for path, lecture in read_lectures(root).items():
        stem = Path(path).stem
        for section in sections(lecture)[1:]:
            number, title = re.findall(r"^(?:(\d+)\.? +)?(.*)", section.heading)[0]
            words = re.sub(r"[^\w -]", "", title).lower().split()
            names.append(f"{stem}#{'-'.join(words)}")
            if number and (lecture_number := re.search(r"\d+", stem)):
                names.append(f"lecture {int(lecture_number[0])}, section {number} ({title})")
    return names


def _texts(assignment: Assignment, checks: Checks) -> Iterator[str]:
    """A judge names its section only when it runs, so every text in the checks' code is looked at."""
    yield from (question.revisit for question in checks.catalogue.questions.values())
    tests = (cell for each in assignment.templates for cell in each.master.cells if cells.is_test(cell))
    code: list[ast.AST] = [statement for cell in tests for statement in statements(cell.source) or ()]
    code += [ast.parse(Path(module.__file__).read_bytes()) for module in checks.modules if module.__file__]
    for node in (node for tree in code for node in ast.walk(tree)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


# Whether an assignment's cells, probes, judges and rubrics agree.

NOT_A_TEST = "is in a cell that is not of the kind Autograder tests, so it gives no points."


def structure_problems(course: Course, assignment: Assignment, checks: Checks) -> Iterator[Problem]:
    for template in assignment.templates:
        for name, cause in untied_tests(template.master, checks).items():
            yield Problem(place_of(assignment, template, name), cause)
        for text in rubric.problems(template.source, course.config):
            yield Problem(place_of(assignment, template), text, is_error=bool(course.kit_root))
        for text in _misplaced_checks(template, checks):
            yield Problem(place_of(assignment, template), text, is_error=False)
        for name, text in _variant_faults(template, checks.variant_list.names):
            yield Problem(place_of(assignment, template, name), text)
    code = (
        cell.source
        for each in assignment.templates
        for cell in each.released.cells
        if cell.cell_type == "code"
    )
    if checks.variants and not any(map(SHOWS_TASK.search, code)):
        yield Problem(assignment.name, "No given cell shows the task. Add `variant = variants.mine()`.")
    yield from _replaced_judges(checks)


def _variant_faults(template: Template, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for cell in template.source.cells if names else ():
        place, named = cells.grade_id(cell), names_in(cell)
        if unknown := sorted(named.difference(names)):
            yield place, f"No variant is named {', '.join(unknown)}. They are: {', '.join(names)}."
        elif cell.cell_type != "code":
            if named and (missing := [name for name in names if name not in named]):
                yield place, f"It has a paragraph for some variants, but none for {', '.join(missing)}."
        elif any(SHOWS_TASK.findall(cell.source)):
            yield place, "Every student would see this variant. Take its name out of `variants.mine()`."


def _misplaced_checks(template: Template, checks: Checks) -> Iterator[str]:
    tests = {cells.grade_id(cell) for cell in template.master.cells if cells.is_test(cell)}
    for cell in (each for each in template.released.cells if each.cell_type == "code"):
        if cells.is_test(cell):
            if compares_values(cell) and "Slip(" in cell.source:
                yield f"Students can read the slips of {cells.grade_id(cell)}. Make them hidden tests."
        elif compares_values(cell):
            yield f"`matches_solution` {NOT_A_TEST}"
        else:
            for name in sorted((checked_names(cell) - tests) & checks.catalogue.questions.keys()):
                yield f"`check({name!r})` {NOT_A_TEST}"


def _replaced_judges(checks: Checks) -> Iterator[Problem]:
    """Of two functions with one name, Python keeps the last, and the first would never be asked."""
    for module in (each for each in checks.modules if each.__file__):
        body = ast.parse(Path(str(module.__file__)).read_bytes()).body
        names = Counter(
            node.name
            for node in body
            if isinstance(node, ast.FunctionDef)
            and any(ast.unparse(each).startswith(("judge", "private_inputs")) for each in node.decorator_list)
        )
        for name in (name for name, count in names.items() if count > 1):
            yield Problem(
                module.__name__, f"Two functions are named `{name}`, so the first is lost. Rename one."
            )


# Running the solution under two seeds, and the untouched handout, as the grader runs a submission.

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


# What a student would see for each declared slip, worked out by the real judges.


@dataclass(frozen=True)
class SlipPreview:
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

    def problems(self) -> Iterator[Problem]:
        place = place_of(self.trial.assignment, self.trial.template, self.test)
        if self.verdict.outcome == Outcome.FAULT:
            yield Problem(
                self.trial.place(self.test),
                f"The slip “{self.slip}” cannot be judged. {self.verdict.message}",
            )
        elif self.verdict.outcome == Outcome.PASSED:
            text = f"The slip “{self.slip}” gives the right value, so it earns full marks. Test other inputs."
            yield Problem(place, text, is_error=False)
        elif not self.is_named:
            text = f"The slip “{self.slip}” is never named, because its value looks like another mistake's."
            yield Problem(place, text, is_error=False)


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
        examples = getattr(judge, "slip_examples", None)  # An older kit's judges have none.
        try:
            with checks.judging():
                made = list(examples(checks.inputs[test], right[test].data)) if examples else []
            for slip, data in made:
                yield slip, checks.verdict(test, {**right, test: Observation(SEEN, as_plain(data))}, right)
        except Exception as error:
            yield "…", Verdict(Outcome.FAULT, message=f"{type(error).__name__}: {error!s:.300}")


def problems_without_a_run(course: Course, assignment: Assignment) -> list[Problem]:
    checks = Checks.load(course.root, assignment.name)
    return [
        *structure_problems(course, assignment, checks),
        *prose_problems(assignment),
        *revisit_problems(course, assignment, checks),
    ]


def require_sound(course: Course, assignments: Iterable[Assignment], refusal: str) -> list[str]:
    """Makes the checks that need no run. Returns the warnings, or raises with `refusal` and the errors."""
    problems = [each for assignment in assignments for each in problems_without_a_run(course, assignment)]
    refuse_errors(problems, refusal)
    return list(map(str, problems))


def refuse_errors(problems: Sequence[Problem], refusal: str) -> None:
    if errors := [str(problem) for problem in problems if problem.is_error]:
        raise CourseError("\n".join([*errors, refusal]))
