"""The verdict on each test cell of one notebook, by the kind of test that it is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Template
from autograder.core.code import defined_names
from autograder.core.model import Run
from autograder.core.outline import question_titles
from autograder.grading.judge.asserts import judge_asserts
from autograder.grading.judge.calls import compared_names, compares_values, untied_tests
from autograder.grading.judge.checks import Checks, time_limit
from autograder.grading.judge.outputs import verdict_outputs
from autograder.grading.judge.reference import Reference
from autograder.grading.judge.values import judge_values, reports_in
from binclass.checks.answers import RAISED
from binclass.checks.judging import Finding, Outcome, Verdict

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
