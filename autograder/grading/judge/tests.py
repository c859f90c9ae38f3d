"""The verdict on each test cell of one notebook, by the kind of test that it is."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import determine_grade

from autograder.base.files import write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.cells import question_titles
from autograder.core.code import defined_names, statements
from autograder.core.course import Course
from autograder.core.model import Run
from autograder.grading.judge.checks import (
    Checks,
    compared_names,
    compares_values,
    shown_verdicts,
    time_limit,
    untied_tests,
)
from autograder.grading.judge.key import GRADING_CODE, grading_key
from autograder.grading.run.supervisor import VALUES
from binclass.checks import visible
from binclass.checks.answers import RAISED, WRONG_FORM
from binclass.checks.judging import SEEN, Finding, Observation, Outcome, Verdict
from binclass.checks.questions import Data, Mistake

# An ordinary nbgrader test cell, scored by nbgrader's rule, except that not all of stderr fails it.

# With the line of code in its first frame, which is where the error was caught.
TRACEBACK = re.compile(r"Traceback \(most recent call last\)(?::\n  File .*\n    (.+))?")
# A warning, a line of `logging`, or a traceback, each with its further lines.
LIBRARY_TEXT = re.compile(
    r"^(?:.*Warning: |(?:DEBUG|INFO|WARNING|ERROR|CRITICAL):[\w.]+:).*(?:\n  .*)*"
    r"|^Traceback .*(?:\n  .*)*\n.*",
    re.MULTILINE,
)
MESSAGE_KEYWORDS = ("msg", "err_msg")


def judge_asserts(
    cell: NotebookNode,
    released: NotebookNode,
    failed_by_reference: Collection[str],
    notebook: NotebookNode | None = None,
) -> Verdict:
    """`notebook` is the one that holds the cell. It tells the student's code from the instructor's."""
    if has_failed(cell, notebook):
        return _failure(cell, released, failed_by_reference)
    if not cells.points(cell):
        return Verdict(Outcome.PASSED, 1)
    results = [output for output in cell.outputs if output.output_type == "execute_result"]
    try:
        points, max_points = determine_grade(NotebookNode(cell, outputs=results))
    except (KeyError, ValueError) as error:
        return Verdict(Outcome.FAULT, message=f"nbgrader cannot score the test's result: {error}")
    if points == max_points:
        return Verdict(Outcome.PASSED, 1)
    return Verdict(
        Outcome.NOT_YET, points / max_points, (Finding("partial credit", "Part of the test passed."),)
    )


def has_failed(cell: NotebookNode, notebook: NotebookNode | None = None) -> bool:
    """Whether the test raised an error, or reported a failure on stderr."""
    if any(output.output_type == "error" for output in cell.outputs):
        return True
    stderr = "".join(output.text for output in cell.outputs if output.get("name") == "stderr")
    code = [each for each in (notebook.cells if notebook and stderr else ()) if each.cell_type == "code"]
    given = "\n".join(each.source for each in (cell, *filter(cells.is_protected, code)))
    students = "\n".join(each.source for each in filter(cells.is_students, code))
    if any(line in given or line not in students for line in TRACEBACK.findall(stderr)):
        return True
    return "sys.stderr" in given and bool(LIBRARY_TEXT.sub("", stderr).strip())


def _failure(cell: NotebookNode, released: NotebookNode, failed_by_reference: Collection[str]) -> Verdict:
    if cells.grade_id(cell) in failed_by_reference:
        return Verdict(Outcome.FAULT, message="The reference solution fails this test too.")
    error = next((output for output in cell.outputs if output.output_type == "error"), None)
    if error is None:
        return Verdict(Outcome.NOT_YET, 0, (Finding("test fails", "The test reported a failure."),))
    if error.ename == "NotImplementedError":
        return Verdict(Outcome.NOT_ATTEMPTED)
    text = error.evalue
    if cell.source != released.source:  # The error's text may quote a hidden test.
        text = _typed_message(cell.source, text)
    name = error.ename if error.ename.isidentifier() and len(error.ename) < 40 else "an error"
    detail = f": {text[:300]}" if text else ""
    return Verdict(Outcome.NOT_YET, 0, (Finding("test fails", f"The test ended in `{name}`{detail}"),))


def _typed_message(source: str, error_text: str) -> str:
    """The message in the error that the author typed for the student, with nothing computed in it."""
    typed = (
        node.value
        for node in _messages(source)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    # A testing library puts the message on a line of its own, or after its own words.
    found = (each for each in typed if re.search(rf"(^| : ){re.escape(each)}$", error_text, re.M))
    return max(found, key=len, default="")


def _messages(source: str) -> Iterator[ast.expr | None]:
    for node in (node for statement in statements(source) or () for node in ast.walk(statement)):
        match node:
            case ast.Assert(msg=ast.JoinedStr(values=[message]) | message):
                yield message
            case ast.Raise(exc=ast.Call(args=[message])):
                yield message
            case ast.keyword(arg=name, value=message) if name in MESSAGE_KEYWORDS:
                yield message


# A test cell that calls `matches_solution`: the student's values against the solution's.
# Names, tolerances and slips come from the solution's report. From the student's, only the values are read.

NOT_READ = "The values of this test did not reach the grader."


def reports_in(cell: NotebookNode) -> list[Data] | None:
    """One for each call that was made. None if the cell reported nothing that can be read."""
    texts = [output.data[VALUES] for output in cell.get("outputs", ()) if VALUES in output.get("data", {})]
    try:
        reports = json.loads(texts[-1])
    except (IndexError, TypeError, ValueError, RecursionError):
        return None
    return reports if isinstance(reports, list) and all(isinstance(each, dict) for each in reports) else None


def remove_reports(notebook: NotebookNode) -> None:
    for cell in notebook.cells:
        if cell.get("outputs"):
            cell.outputs = [output for output in cell.outputs if VALUES not in output.get("data", {})]


def why_unusable(wanted: Sequence[Data]) -> str:
    """Empty if the solution's report can be compared with."""
    if not wanted:
        return "The reference solution reported no value in this test."
    for report in wanted:
        if "mistake" in report:
            return f"The reference solution's value cannot be compared. {report['mistake'][1]}"
        if report["value"] is None:
            return "The reference solution's value is `None`, which a blank answer gives too."
        for slip in report["slips"]:
            if "error" in slip:
                return f"The slip “{slip['name']}” fails on the solution's value: {slip['error']}"
    return ""


def judge_values(cell: NotebookNode, wanted: Sequence[Data], asserts: Verdict) -> Verdict:
    """`asserts` is the verdict on the rest of the cell, by nbgrader's rule."""
    if cause := why_unusable(wanted):
        return Verdict(Outcome.FAULT, message=cause)
    given, has_stopped = reports_in(cell), any(each.output_type == "error" for each in cell.outputs)
    if asserts.outcome == Outcome.FAULT or (has_stopped and not given):
        return asserts
    if given is None:
        return Verdict(Outcome.FAULT, message=NOT_READ)
    if len(given) != len(wanted) and not has_stopped:
        hint = f"The test compares {len(wanted)} values of the solution's, and got {len(given)} of yours."
        return Verdict(Outcome.NOT_YET, 0, (Finding("wrong number of values", hint),))
    verdicts = [judge_value(*pair) for pair in zip(given, wanted, strict=False)]
    if faults := [each for each in verdicts if each.outcome == Outcome.FAULT]:
        return faults[0]
    share = sum(each.share for each in verdicts) / len(wanted)
    # Where only comparisons were still to come, an error costs those alone.
    keeps_earlier = has_stopped and len(given) < len(wanted) and not _asserts_after_first_value(cell.source)
    if asserts.outcome == Outcome.NOT_ATTEMPTED:
        asserts = replace(asserts, findings=(Finding("answer missing", "Part of it is not written yet."),))
    findings = tuple(dict.fromkeys(finding for each in (*verdicts, asserts) for finding in each.findings))
    if asserts.outcome == Outcome.PASSED and not findings:
        return asserts
    share *= 1 if keeps_earlier else asserts.share
    return replace(asserts, outcome=Outcome.NOT_YET, share=share, findings=findings)


def judge_value(given: Data, wanted: Data) -> Verdict:
    """One call, as if it were alone in its cell."""
    # Imported late, because an older kit has none of these.
    from binclass.checks import Slip, Tolerance, require_match
    from binclass.checks.comparing import WRONG_VALUE
    from binclass.checks.plain import from_plain

    try:
        with warnings.catch_warnings(action="ignore"):
            require_match(
                from_plain(_value_in(given)),
                from_plain(wanted["value"]),
                [Slip(**slip | {"value": from_plain(slip["value"])}) for slip in wanted["slips"]],
                Mistake(WRONG_VALUE, wanted["hint"]),
                name=wanted["name"],
                within=Tolerance(**wanted["within"]),
            )
    except Mistake as mistake:
        finding = Finding(mistake.name, mistake.hint, mistake.revisit or wanted["revisit"])
        return Verdict(Outcome.NOT_YET, mistake.credit, (finding,))
    except Exception as error:
        return Verdict(Outcome.FAULT, message=f"{type(error).__name__}: {error!s:.300}")
    return Verdict(Outcome.PASSED, 1.0)


def _value_in(report: Data) -> Any:
    """The report's own words are never shown: the student's code could put the hidden inputs in them."""
    match report:
        case {"mistake": ["answer too large" as name, _]}:
            raise Mistake(name, "The value is too large to compare. Is an array far larger than you meant?")
        case {"mistake": _}:
            raise Mistake(WRONG_FORM, "The value should be numbers, text, a table or a SymPy expression.")
    return report.get("value")


def _asserts_after_first_value(source: str) -> bool:
    before, _, after = source.partition("matches_solution(")
    in_loop = any(line.lstrip().startswith(("for ", "while ", "def ")) for line in before.splitlines())
    return any(word in (source if in_loop or not after else after) for word in ("assert", "raise"))


# A verdict as the outputs of its test cell, where formgrader shows it and nbgrader can score it.


def verdict_outputs(title: str, verdict: Verdict, max_points: float) -> list[NotebookNode]:
    sign, color = visible.LOOKS[verdict.outcome]
    card = visible.card(f"{sign} {title}: {verdict.outcome}", visible.explain(verdict).splitlines(), color)
    points = {"text/plain": repr(float(verdict.points(max_points) or 0))}
    return [
        nbformat.from_dict({"output_type": "display_data", "data": card, "metadata": {}}),
        nbformat.from_dict(
            {"output_type": "execute_result", "data": points, "metadata": {}, "execution_count": None}
        ),
    ]


# What the tests see in the reference solutions.

__all__ = ["GRADING_CODE", "Reference", "grading_key", "reference_of"]


@dataclass(frozen=True)
class Reference:
    observations: Mapping[str, Observation]
    failed_tests: tuple[str, ...]
    values: Mapping[str, Sequence[Data]] = field(default_factory=dict)  # From `matches_solution`, by test.
    untied_tests: tuple[str, ...] = ()  # They ran a visible check where no probe took their place.
    loaded: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_run(cls, run: Run) -> "Reference":
        tests = {cells.grade_id(cell): cell for cell in run.notebook.cells if cells.is_test(cell)}
        failed = (name for name, cell in tests.items() if has_failed(cell, run.notebook))
        values = {name: reports for name, cell in tests.items() if (reports := reports_in(cell))}
        untied = (
            name for name, cell in tests.items() if name not in run.observations and shown_verdicts(cell)
        )
        return cls(run.observations, tuple(failed), values, tuple(untied), run.loaded)

    @property
    def is_sound(self) -> bool:
        has_seen_all = all(each.kind == SEEN for each in self.observations.values())
        return has_seen_all and not self.failed_tests and not self.untied_tests


def reference_of(
    course: Course,
    assignment: Assignment,
    template: Template,
    key: str,
    run: Callable[[], Run],
    variant: str = "",
) -> Reference:
    """For plain nbgrader, which judges each notebook apart. `course grade` keeps whole runs instead."""
    path = course.workdir / "reference" / assignment.name / variant / f"{template.name}.json"
    try:
        cached = json.loads(path.read_bytes())
        if cached["key"] == key:
            observations = {name: Observation(**seen) for name, seen in cached["seen"].items()}
            return Reference(observations, (), cached.get("values", {}))
    except (OSError, ValueError):
        pass
    result = run()
    reference = Reference.from_run(result)
    # A failure may not happen again, so only a sound run is kept.
    if reference.is_sound and not result.fault:
        seen = {name: vars(observation) for name, observation in result.observations.items()}
        write_whole(path, json.dumps({"key": key, "seen": seen, "values": reference.values}))
    return reference


UNTIED = "The cell runs a visible check, but no question has the cell's id, so no judge is tied to it."


@dataclass(frozen=True)
class NotebookTests:
    run: Run
    template: Template
    checks: Checks
    reference: Reference

    def needs_a_judge(self, cell: NotebookNode) -> bool:
        """False for an ordinary nbgrader test."""
        name = cells.grade_id(cell)
        return name in self._untied or name in self.checks.catalogue.questions or self._compares(cell)

    def settle(self, cell: NotebookNode) -> Verdict:
        """Its verdict. A judge's also goes first in the cell's outputs, where nbgrader reads the points."""
        if not self.needs_a_judge(cell):
            return self._by_nbgraders_rule(cell)
        name, verdict = cells.grade_id(cell), self._by_judge(cell)
        title = self._titles.get(name) or self.checks.titles.get(name) or name
        is_quiet = name in self._untied or name in self.checks.catalogue.questions
        kept = [] if is_quiet else [each for each in cell.outputs if each.output_type != "execute_result"]
        cell.outputs = [*verdict_outputs(title, verdict, cells.points(cell)), *kept]
        return verdict

    def share_by_judge(self, cell: NotebookNode) -> float:
        """The share of its points that a judge gives it. Unlike `settle`, it leaves the cell as it is."""
        return self._by_judge(cell).share

    def _by_judge(self, cell: NotebookNode) -> Verdict:
        name = cells.grade_id(cell)
        if name in self._untied:
            return Verdict(Outcome.FAULT, message=self._untied[name])
        return self._by_probe(cell) if name in self.checks.catalogue.questions else self._by_values(cell)

    def _by_probe(self, cell: NotebookNode) -> Verdict:
        question = self.checks.catalogue.questions[cells.grade_id(cell)]
        verdict = self.checks.verdict(question.name, self.run.observations, self.reference.observations)
        if verdict.outcome == Outcome.NOT_ATTEMPTED and (error := self._answer_error(cell)):
            return Verdict(
                Outcome.NOT_YET, 0, (Finding(RAISED, f"{error} {verdict.message}", question.revisit),)
            )
        for earlier in question.after:
            title = self._titles.get(earlier.name, earlier.title)
            verdict = replace(verdict, message=verdict.message.replace(f"“{earlier.title}”", f"“{title}”"))
        return verdict

    def _by_values(self, cell: NotebookNode) -> Verdict:
        name = cells.grade_id(cell)
        if name in self.reference.failed_tests:
            return Verdict(Outcome.FAULT, message="The reference solution fails this test.")
        rest = self._by_nbgraders_rule(cell)
        if cause := self._why_undefined(cell):
            rest = Verdict(Outcome.NOT_YET, 0, (cause,))
        wanted, names = self.reference.values.get(name, ()), compared_names(cell, self._answer_names)
        if len(names) == len(wanted):  # Not so in a loop.
            wanted = [
                each | {"name": each.get("name") or own} for each, own in zip(wanted, names, strict=True)
            ]
        with time_limit():
            verdict = judge_values(cell, wanted, rest)
        if verdict.outcome == Outcome.NOT_YET and not verdict.share and self._is_blank(cell):
            return Verdict(Outcome.NOT_ATTEMPTED, message="No answer.")
        return verdict

    def _why_undefined(self, test: NotebookNode) -> Finding | None:
        """If the test stopped at a name that an answer should define. A hidden test shows no error text."""
        texts = [each.evalue for each in test.outputs if each.get("ename") == "NameError"]
        for name in self._answer_names if texts else ():
            if texts[0].startswith(f"name '{name}' "):
                error, missing = self._answer_error(test), f"`{name}` is not defined."
                return Finding(RAISED, f"{error} {missing}") if error else Finding("answer missing", missing)
        return None

    def _by_nbgraders_rule(self, cell: NotebookNode) -> Verdict:
        released = self._handout.get(cells.grade_id(cell), cell)
        return judge_asserts(cell, released, self.reference.failed_tests, self.run.notebook)

    def _compares(self, cell: NotebookNode) -> bool:
        is_reported = cells.grade_id(cell) in self.reference.values or reports_in(cell) is not None
        return is_reported or compares_values(cell)

    def _answer_error(self, test: NotebookNode) -> str:
        """What the answer above it raised. Such an answer defines nothing, but it was attempted."""
        outputs = (each for cell in self._answers_above(test) for each in cell.get("outputs", ()))
        for each in outputs:
            if each.output_type == "error" and each.ename != "NotImplementedError":
                text = " ".join(f"`{each.ename:.60}`: {each.evalue:.200}".split()).rstrip(".")
                return f"Your cell stopped with {text}."
        return ""

    def _is_blank(self, test: NotebookNode) -> bool:
        pairs = [(cell, self._handout.get(cells.grade_id(cell))) for cell in self._answers_above(test)]
        return bool(pairs) and all(
            given and cells.is_untouched(cell.source, given.source) for cell, given in pairs
        )

    def _answers_above(self, test: NotebookNode) -> Iterator[NotebookNode]:
        """The autograded answers since the test before it, the nearest first."""
        notebook = self.run.notebook.cells
        for cell in reversed(notebook[: next(at for at, each in enumerate(notebook) if each is test)]):
            if cells.is_test(cell):
                return
            if cells.is_answer(cell) and not cells.is_manual(cell):
                yield cell

    @cached_property
    def _answer_names(self) -> set[str]:
        answers = filter(cells.is_answer, self.template.source.cells)
        return {name for cell in answers if cell.cell_type == "code" for name in defined_names(cell.source)}

    @cached_property
    def _handout(self) -> dict[str, NotebookNode]:
        return {cells.grade_id(cell): cell for cell in self.template.released.cells}

    @cached_property
    def _titles(self) -> dict[str, str]:
        return question_titles(self.template.released)

    @cached_property
    def _untied(self) -> dict[str, str]:
        # The solution's run also shows a check that was called through some other name.
        return dict.fromkeys(self.reference.untied_tests, UNTIED) | untied_tests(
            self.template.master, self.checks
        )


# Answers that are wrong for the student's variant, and right for another.


def fitting_variants(
    own: NotebookTests, variants: Iterable[tuple[Checks, Reference]]
) -> dict[str, tuple[str, ...]]:
    """By variant, the questions that would pass for it. Nothing is run again."""
    others = [(checks, reference) for checks, reference in variants if checks.variant != own.checks.variant]
    if not others or own.run.fault:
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
