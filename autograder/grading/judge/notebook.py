"""The scores of one notebook that has run: each test's verdict, and the doubts for a person to settle."""

import ast
import base64
import json
import mimetypes
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import determine_grade

from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.code import defined_names, nodes_in
from autograder.core.model import Judged, Note, Presence, Repaired, Run, Score
from autograder.core.rubric import answer_digests, basis_of
from autograder.core.variants import stamp
from autograder.grading.judge.checks import (
    Checks,
    compared_names,
    compares_values,
    shown_verdicts,
    time_limit,
    untied_tests,
)
from autograder.grading.run.plan import Stop
from autograder.grading.run.supervisor import ADVICE, is_builtin_error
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


def judge_asserts(cell: NotebookNode, notebook: NotebookNode, *, is_hidden: bool) -> Verdict:
    """`notebook` is the one that holds the cell. It tells the student's code from the instructor's."""
    if error := cells.error_in(cell):
        if error.ename == "NotImplementedError":
            return Verdict(Outcome.NOT_ATTEMPTED)
        name, text = error.ename, error.evalue
        if is_hidden:  # The error's text and name may quote the test.
            name, text = public_name(name), max(_typed_messages(cell.source, text), key=len, default="")
        name = name if name.isidentifier() and len(name) < 40 else "Exception"
        detail = f": {text[:300]}" if text else ""
        return _not_yet("test fails", f"The test ended in `{name}`{detail}")
    if has_failed(cell, notebook):
        return _not_yet("test fails", "The test reported a failure.")
    if not cells.points(cell):
        return Verdict(Outcome.PASSED, 1)
    results = [output for output in cell.outputs if output.output_type == "execute_result"]
    try:
        points, max_points = determine_grade(NotebookNode(cell, outputs=results))
    except (KeyError, ValueError) as error:
        return Verdict(Outcome.FAULT, message=f"nbgrader cannot score the test's result: {error}")
    if points == max_points:
        return Verdict(Outcome.PASSED, 1)
    return _not_yet("partial credit", "Part of the test passed.", points / max_points)


def _not_yet(mistake: str, hint: str, share: float = 0, revisit: str = "") -> Verdict:
    return Verdict(Outcome.NOT_YET, share, (Finding(mistake, hint, revisit),))


def has_failed(cell: NotebookNode, notebook: NotebookNode) -> bool:
    """Whether the test raised an error, or reported a failure on stderr."""
    if cells.error_in(cell):
        return True
    stderr = "".join(output.text for output in cell.outputs if output.get("name") == "stderr")
    code = [each for each in notebook.cells if stderr and each.cell_type == "code"]
    given = "\n".join(each.source for each in (cell, *filter(cells.is_protected, code)))
    students = "\n".join(each.source for each in filter(cells.is_students, code))
    if any(line in given or line not in students for line in TRACEBACK.findall(stderr)):
        return True
    return "sys.stderr" in given and bool(LIBRARY_TEXT.sub("", stderr).strip())


def public_name(error: str) -> str:
    """A student's code can name an error after what it has seen of a hidden test."""
    return error if is_builtin_error(error) or error in (stop.error for stop in Stop) else "Exception"


def _typed_messages(source: str, error_text: str) -> Iterator[str]:
    """The messages in the error that the author typed for the student, with nothing computed in them."""
    for node in nodes_in(source):
        match node:
            case (
                ast.Assert(msg=ast.Constant(str(text)) | ast.JoinedStr([ast.Constant(str(text))]))
                | ast.Raise(exc=ast.Call(args=[ast.Constant(str(text))]))
                | ast.keyword("msg" | "err_msg", ast.Constant(str(text)))
            ):
                # A testing library puts the message on a line of its own, or after its own words.
                if re.search(rf"(^| : ){re.escape(text)}$", error_text, re.MULTILINE):
                    yield text


# A test cell that calls `matches_solution`: the student's values against the solution's.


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
        return Verdict(Outcome.FAULT, message="The values of this test did not reach the grader.")
    if len(given) != len(wanted) and not has_stopped:
        hint = f"The test compares {len(wanted)} values of the solution's, and got {len(given)} of yours."
        return _not_yet("wrong number of values", hint)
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


@dataclass(frozen=True)
class Reference:
    """What the tests see in the reference solution."""

    observations: Mapping[str, Observation]
    failed_tests: tuple[str, ...]
    values: Mapping[str, Sequence[Data]]  # From `matches_solution`, by test.
    untied_tests: tuple[str, ...]  # They ran a visible check where no probe took their place.

    @classmethod
    def from_run(cls, run: Run) -> "Reference":
        tests = {cells.grade_id(cell): cell for cell in run.notebook.cells if cells.is_test(cell)}
        failed = (name for name, cell in tests.items() if has_failed(cell, run.notebook))
        values = {name: reports for name, cell in tests.items() if (reports := reports_in(cell))}
        untied = (name for name in tests if name not in run.observations and shown_verdicts(tests[name]))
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
        is_reported = cells.grade_id(cell) in self.reference.values or reports_in(cell) is not None
        return self._calls_check(cell) or is_reported or compares_values(cell)

    def settle(self, cell: NotebookNode) -> Verdict:
        """Its verdict. A judge's also goes first in the cell's outputs, for formgrader and nbgrader."""
        if not self.needs_a_judge(cell):
            return self._unless_begun(cell, self._by_nbgraders_rule(cell))
        name, verdict = cells.grade_id(cell), self._unless_begun(cell, self.by_judge(cell))
        title = self._titles.get(name) or self.checks.titles.get(name) or name
        sign, color = visible.LOOKS[verdict.outcome]
        lines = visible.explain(verdict).splitlines()
        card = visible.card(f"{sign} {title}: {verdict.outcome}", lines, color)
        points = {"text/plain": repr(float(verdict.points(cells.points(cell)) or 0))}
        shown = [
            {"output_type": "display_data", "data": card, "metadata": {}},
            {"output_type": "execute_result", "data": points, "metadata": {}, "execution_count": None},
        ]
        if not self._calls_check(cell):
            shown += (each for each in cell.outputs if each.output_type != "execute_result")
        cell.outputs = nbformat.from_dict(shown)
        return verdict

    def by_judge(self, cell: NotebookNode) -> Verdict:
        """Unlike `settle`, it leaves the cell as it is."""
        if cause := self._untied.get(cells.grade_id(cell)):
            return Verdict(Outcome.FAULT, message=cause)
        return self._by_probe(cell) if self._calls_check(cell) else self._by_values(cell)

    def is_blank(self, cell: NotebookNode) -> bool:
        """Whether it is an answer that is still as it was handed out."""
        given = self._handout.get(cells.grade_id(cell))
        return cells.is_answer(cell) and given is not None and cells.is_untouched(cell.source, given.source)

    def _calls_check(self, test: NotebookNode) -> bool:
        return (name := cells.grade_id(test)) in self._untied or name in self.checks.catalogue.questions

    def _unless_begun(self, test: NotebookNode, verdict: Verdict) -> Verdict:
        """An answer that the student has written in, and that still ends in its stub, was attempted."""
        seen = self.run.observations.get(cells.grade_id(test))
        is_ready_made = seen is not None and seen.kind == SEEN
        if verdict.outcome != Outcome.NOT_ATTEMPTED or is_ready_made or self._is_unanswered(test):
            return verdict
        answers = self._answers_above(test)
        stubs = [len(STUB.findall(self._handout[cells.grade_id(each)].source)) for each in answers]
        if stubs == [1] and STUB.search(answers[0].source):
            return _not_yet("answer unfinished", UNFINISHED)
        return verdict

    def _by_probe(self, cell: NotebookNode) -> Verdict:
        question = self.checks.catalogue.questions[cells.grade_id(cell)]
        verdict = self.checks.verdict(question.name, self.run.observations, self.reference.observations)
        if verdict.outcome == Outcome.NOT_ATTEMPTED and (error := self._answer_error(cell)):
            return _not_yet(RAISED, f"{error} {verdict.message}", revisit=question.revisit)
        for earlier in question.after:
            title = self._titles.get(earlier.name, earlier.title)
            verdict = replace(verdict, message=verdict.message.replace(f"“{earlier.title}”", f"“{title}”"))
        return verdict

    def _by_values(self, cell: NotebookNode) -> Verdict:
        name = cells.grade_id(cell)
        if name in self.reference.failed_tests:
            return Verdict(Outcome.FAULT, message="The reference solution fails this test.")
        wanted, names = self.reference.values.get(name, ()), list(compared_names(cell, self._answer_names))
        if len(names) == len(wanted):  # Not so in a loop.
            wanted = [each | {"name": each.get("name") or names[at]} for at, each in enumerate(wanted)]
        with time_limit():
            verdict = judge_values(cell, wanted, self._if_undefined(cell) or self._by_nbgraders_rule(cell))
        if verdict.outcome == Outcome.NOT_YET and not verdict.share and self._is_unanswered(cell):
            return Verdict(Outcome.NOT_ATTEMPTED, message="No answer.")
        return verdict

    def _if_undefined(self, test: NotebookNode) -> Verdict | None:
        """If the test stopped at a name that an answer should define. A hidden test shows no error text."""
        texts = [each.evalue for each in test.outputs if each.get("ename") == "NameError"]
        for name in self._answer_names if texts else ():
            if texts[0].startswith(f"name '{name}' "):
                error = self._answer_error(test)
                hint = f"`{name}` is not defined."
                return _not_yet(RAISED, f"{error} {hint}") if error else _not_yet("answer missing", hint)
        return None

    def _by_nbgraders_rule(self, cell: NotebookNode) -> Verdict:
        name, notebook = cells.grade_id(cell), self.run.notebook
        if name in self.reference.failed_tests and has_failed(cell, notebook):
            return Verdict(Outcome.FAULT, message="The reference solution fails this test too.")
        return judge_asserts(cell, notebook, is_hidden=cell.source != self._handout.get(name, cell).source)

    def _answer_error(self, test: NotebookNode) -> str:
        """What the answer above it raised. Such an answer defines nothing, but it was attempted."""
        outputs = (each for cell in self._answers_above(test) for each in cell.get("outputs", ()))
        for each in outputs:
            if each.output_type == "error" and each.ename != "NotImplementedError":
                text = " ".join(f"`{each.ename:.60}`: {each.evalue:.200}".split()).rstrip(".")
                return f"Your cell stopped with {text}."
        return ""

    def _is_unanswered(self, test: NotebookNode) -> bool:
        answers = self._answers_above(test)
        return bool(answers) and all(map(self.is_blank, answers))

    def _answers_above(self, test: NotebookNode) -> list[NotebookNode]:
        """The autograded answers since the test before it, the nearest first."""
        above = list(takewhile(lambda cell: cell is not test, self.run.notebook.cells))
        since = takewhile(lambda cell: not cells.is_test(cell), reversed(above))
        return [cell for cell in since if cells.is_answer(cell) and not cells.is_manual(cell)]

    @cached_property
    def _answer_names(self) -> set[str]:
        answers = filter(cells.is_answer, self.template.source.cells)
        return {name for cell in answers if cell.cell_type == "code" for name in defined_names(cell.source)}

    @cached_property
    def _handout(self) -> dict[str, NotebookNode]:
        return {cells.grade_id(cell): cell for cell in self.template.released.cells}

    @cached_property
    def _titles(self) -> dict[str, str]:
        return cells.question_titles(self.template.released)

    @cached_property
    def _untied(self) -> dict[str, str]:
        # The solution's run also shows a check that was called through some other name.
        seen_in_run = dict.fromkeys(self.reference.untied_tests, UNTIED)
        return seen_in_run | untied_tests(self.template.master, self.checks)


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
    failed = {cells.grade_id(cell): cell for cell in tests if own.by_judge(cell).share < 1}
    found = {}
    for checks, reference in others:
        other = replace(own, checks=checks, reference=reference)
        found[checks.variant] = tuple(
            name
            for name, cell in failed.items()
            # Results on one variant's inputs say nothing about another's.
            if checks.inputs.get(name) == own.checks.inputs.get(name) and other.by_judge(cell).share == 1
        )
    return {variant: names for variant, names in found.items() if names}


# Pictures that a student handed in beside a notebook, put inside it so that every page can show them.

MAX_PICTURE_BYTES = 20_000_000  # For one notebook.
ADDRESS = re.compile(
    r"\]\( ?<([^<>\n]{1,300})>"  # ![text](<my plot.png>)
    r"|\]\( ?((?:[^\s()]|\(\w{0,9}\)){1,300})"  # ![text](plot(1).png)
    r"""|\bsrc=["']([^"'<>\n]{1,300})"""  # <img src="plot.png">
    r"|^\[[^\]\n]{1,300}\]: *(\S{1,300})",  # [name]: plot.png
    re.MULTILINE,
)


def attach_pictures(notebook: NotebookNode, files: Mapping[str, Path]) -> None:
    """Each picture that the student's text names becomes an attachment of that cell, under that address."""
    kinds = {name: mimetypes.guess_type(name)[0] for name in files}
    pictures = {name: path for name, path in files.items() if kinds[name] in cells.PICTURE_TYPES}
    # An LMS drops folders, and an address may be a path on the student's own computer.
    by_file_name = {_file_name(name): name for name in pictures}
    room = MAX_PICTURE_BYTES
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
                cell.attachments = {**cell.get("attachments", {}), address: {kinds[name]: content}}


def _file_name(address: str) -> str:
    return re.split(r"[/\\:]", address)[-1].casefold()
