"""The checks that a student runs in the notebook: `check`, `check_all` and `hint`."""

import json
import os
import sys
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from IPython import get_ipython

from binclass.checks import cards
from binclass.checks.judging import Outcome, Verdict, decide
from binclass.checks.observing import Observation, as_plain, observe
from binclass.checks.questions import Catalogue, Question, catalogue

NO_JUDGES = (
    "This test needs the course's judges, and nbgrader is running without them. Add to nbgrader_config.py: "
    "`from pathlib import Path`, `from autograder.plain import use_judges` and "
    "`use_judges(c, Path(__file__).resolve().parent)`. Or grade with `course grade`."
)


class JudgesMissing(RuntimeError):
    """Raised under an nbgrader that lacks the course's settings, which would give blank work full marks."""


class CheckNotPassed(AssertionError):
    """Raised under nbgrader's Validate, which would otherwise call blank work a success."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the kit's own code. Validate cuts off a longer line."""
        return textwrap.wrap(str(self), 80)


class VisibleChecks:
    """The public judges of one notebook's questions."""

    def __init__(self, module: str) -> None:
        self.module = module
        self._checked: set[str] = set()

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue(sys.modules[self.module])

    def check(self, name: str = "") -> None:
        """Check one answer, and say what to look at if it is not there yet."""
        _require_judges()
        if not (question := self._asked_for("check", name)):
            return
        self._checked.add(name)
        verdict = self.verdict(question, sys._getframe(1).f_globals, {})
        cards.show_verdict(question, verdict, is_final=self._is_final(question))
        if verdict.outcome != Outcome.PASSED and os.environ.get("NBGRADER_EXECUTION") == "validate":
            raise CheckNotPassed(f"{question.title}: {verdict.outcome}. {cards.explain(verdict)}")

    def check_all(self) -> None:
        """Check every answer in this notebook, and show a summary."""
        if is_being_graded():
            return  # The grader's own verdicts take this summary's place.
        namespace, observations = sys._getframe(1).f_globals, dict[str, Observation]()
        questions = list(map(self._question, self._in_notebook()))
        verdicts = [(question, self.verdict(question, namespace, observations)) for question in questions]
        cards.show_summary(verdicts, is_final=all(map(self._is_final, questions)))

    def hint(self, name: str = "") -> None:
        """Show a hint for one question. It costs nothing."""
        if question := self._asked_for("hint", name):
            cards.show_hint(question)

    def verdict(
        self, question: Question, namespace: Mapping[str, Any], observations: dict[str, Observation]
    ) -> Verdict:
        _observe_with_earlier(question, namespace, observations)
        judges = self.catalogue.judges_of(question.name)
        return decide(question, judges, observations, as_plain(question.examples()))

    def _is_final(self, question: Question) -> bool:
        return any(judge.weight for judge in self.catalogue.judges_of(question.name))

    def _asked_for(self, command: str, name: object) -> Question | None:
        """A student is shown the right names. A grader or a script gets an error, so that no test passes."""
        if isinstance(name, str) and name in self.catalogue.questions:
            return self._question(name)
        if get_ipython() is None or os.environ.get("NBGRADER_EXECUTION"):
            raise ValueError(f"No question is named {name!r}. Try {', '.join(self.catalogue.questions)}.")
        cards.show_names(command, name, [self._question(each) for each in self._in_notebook()])
        return None

    def _question(self, name: str) -> Question:
        return self.as_in_notebook(self.catalogue.questions[name])

    def as_in_notebook(self, question: Question) -> Question:
        """With the notebook's title. It does not wait for a question that the notebook has dropped."""
        listed = self._listed
        after = (each for each in question.after if each.name in listed or not listed)
        title = listed.get(question.name) or question.title
        return replace(question, title=title, after=tuple(map(self.as_in_notebook, after)))

    def _in_notebook(self) -> list[str]:
        """In the notebook's order. One that is too new to be listed counts once it has been checked."""
        defined = self.catalogue.questions
        names = [*(self._listed or defined), *(name for name in defined if name in self._checked)]
        return [name for name in dict.fromkeys(names) if name in defined]

    @cached_property
    def _listed(self) -> dict[str, str | None]:
        """The notebooks' test cells and their titles, which `course build` writes beside the module."""
        assignment = self.module.removeprefix("binclass.assignments.").partition(".")[0]
        path = Path(__file__).parents[1] / "assignments" / f"{assignment}.questions.json"
        return json.loads(path.read_bytes()) if path.exists() else {}


def visible_checks(module: str) -> tuple[Callable[[str], None], Callable[[], None], Callable[[str], None]]:
    """`check`, `check_all` and `hint` for the questions in the module of this name."""
    checks = VisibleChecks(module)
    return checks.check, checks.check_all, checks.hint


def is_being_graded() -> bool:
    """Whether a grader is running this notebook. It raises if that grader has no judges."""
    _require_judges()
    return os.environ.get("NBGRADER_EXECUTION") == "autograde"


def _require_judges() -> None:
    if os.environ.get("NBGRADER_EXECUTION") == "autograde" and not os.environ.get("COURSE_GRADER"):
        raise JudgesMissing(NO_JUDGES)


def _observe_with_earlier(
    question: Question, namespace: Mapping[str, Any], observations: dict[str, Observation]
) -> None:
    if question.name not in observations:
        for earlier in question.after:
            _observe_with_earlier(earlier, namespace, observations)
        report = observe(question, namespace, as_plain(question.examples()))
        observations[question.name] = Observation.from_json(report)
