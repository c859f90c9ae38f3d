"""The verdict on each test cell of one notebook, by the kind of test that it is."""

import ast
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import determine_grade

from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.cells import question_titles
from autograder.core.code import defined_names, statements
from autograder.core.model import Run
from autograder.grading.judge.checks import (
    Checks,
    compared_names,
    compares_values,
    shown_verdicts,
    time_limit,
    untied_tests,
)
from autograder.grading.run.enclosure import Stop
from autograder.grading.run.supervisor import is_builtin_error
from binclass.checks import visible
from binclass.checks.answers import RAISED
from binclass.checks.judging import SEEN, Finding, Observation, Outcome, Verdict, in_brief
from binclass.checks.questions import Data
from binclass.checks.solution import VALUES, judge_value, why_unusable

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
    if cells.error_in(cell):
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
    if (error := cells.error_in(cell)) is None:
        return Verdict(Outcome.NOT_YET, 0, (Finding("test fails", "The test reported a failure."),))
    if error.ename == "NotImplementedError":
        return Verdict(Outcome.NOT_ATTEMPTED)
    name, text = error.ename, error.evalue
    if cell.source != released.source:  # The error's text and name may quote a hidden test.
        name, text = public_name(name), _typed_message(cell.source, text)
    name = name if name.isidentifier() and len(name) < 40 else "Exception"
    detail = f": {text[:300]}" if text else ""
    return Verdict(Outcome.NOT_YET, 0, (Finding("test fails", f"The test ended in `{name}`{detail}"),))


def public_name(error: str) -> str:
    """A student's code can name an error after what it has seen of a hidden test."""
    return (
        error if is_builtin_error(error) or any(error == stop.value.error for stop in Stop) else "Exception"
    )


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


def judge_values(cell: NotebookNode, wanted: Sequence[Data], asserts: Verdict) -> Verdict:
    """`asserts` is the verdict on the rest of the cell, by nbgrader's rule."""
    if cause := why_unusable(wanted):
        return Verdict(Outcome.FAULT, message=cause)
    given, has_stopped = reports_in(cell), bool(cells.error_in(cell))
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
    value = in_brief("; ".join(each.value for each in verdicts if each.value))
    return replace(asserts, outcome=Outcome.NOT_YET, share=share, findings=findings, value=value)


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


@dataclass(frozen=True)
class Reference:
    """What the tests see in the reference solution."""

    observations: Mapping[str, Observation]
    failed_tests: tuple[str, ...]
    values: Mapping[str, Sequence[Data]] = field(default_factory=dict)  # From `matches_solution`, by test.
    untied_tests: tuple[str, ...] = ()  # They ran a visible check where no probe took their place.

    @classmethod
    def from_run(cls, run: Run) -> "Reference":
        tests = {cells.grade_id(cell): cell for cell in run.notebook.cells if cells.is_test(cell)}
        failed = (name for name, cell in tests.items() if has_failed(cell, run.notebook))
        values = {name: reports for name, cell in tests.items() if (reports := reports_in(cell))}
        untied = (
            name for name, cell in tests.items() if name not in run.observations and shown_verdicts(cell)
        )
        return cls(run.observations, tuple(failed), values, tuple(untied))

    @property
    def is_sound(self) -> bool:
        has_seen_all = all(each.kind == SEEN for each in self.observations.values())
        return has_seen_all and not self.failed_tests and not self.untied_tests


STUB = re.compile(r"^[ \t]*raise NotImplementedError\b", re.MULTILINE)
UNFINISHED = "Your code reaches `raise NotImplementedError()`. Is that line left over, or a `return` missing?"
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
            return self._unless_begun(cell, self._by_nbgraders_rule(cell))
        name, verdict = cells.grade_id(cell), self._unless_begun(cell, self._by_judge(cell))
        title = self._titles.get(name) or self.checks.titles.get(name) or name
        is_quiet = name in self._untied or name in self.checks.catalogue.questions
        kept = [] if is_quiet else [each for each in cell.outputs if each.output_type != "execute_result"]
        cell.outputs = [*verdict_outputs(title, verdict, cells.points(cell)), *kept]
        return verdict

    def is_blank(self, cell: NotebookNode) -> bool:
        """Whether it is an answer that is still as it was handed out."""
        given = self._handout.get(cells.grade_id(cell))
        return cells.is_answer(cell) and given is not None and cells.is_untouched(cell.source, given.source)

    def share_by_judge(self, cell: NotebookNode) -> float:
        """The share of its points that a judge gives it. Unlike `settle`, it leaves the cell as it is."""
        return self._by_judge(cell).share

    def _unless_begun(self, test: NotebookNode, verdict: Verdict) -> Verdict:
        """An answer that the student has written in, and that still ends in its stub, was attempted."""
        seen = self.run.observations.get(cells.grade_id(test))
        is_ready_made = seen is not None and seen.kind == SEEN
        if verdict.outcome != Outcome.NOT_ATTEMPTED or is_ready_made or self._is_unanswered(test):
            return verdict
        answers = list(self._answers_above(test))
        stubs = [len(STUB.findall(self._handout[cells.grade_id(each)].source)) for each in answers]
        if stubs == [1] and STUB.search(answers[0].source):
            return Verdict(Outcome.NOT_YET, 0, (Finding("answer unfinished", UNFINISHED),))
        return verdict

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
        if verdict.outcome == Outcome.NOT_YET and not verdict.share and self._is_unanswered(cell):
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

    def _is_unanswered(self, test: NotebookNode) -> bool:
        answers = list(self._answers_above(test))
        return bool(answers) and all(map(self.is_blank, answers))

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
