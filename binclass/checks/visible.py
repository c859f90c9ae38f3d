"""The checks that a student runs in the notebook: `check`, `check_all` and `hint`."""

import difflib
import html
import os
import re
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from IPython import get_ipython
from IPython.display import display

from binclass.checks.judging import Observation, Outcome, Verdict, as_plain, decide, observe
from binclass.checks.questions import Catalogue, Question, catalogue, generated

# How a verdict looks in a notebook. Each has a sign and words as well as a colour.

GREEN, ORANGE, GREY, PINK, HINT_COLOR = "#009E73", "#D55E00", "#8C8C8C", "#CC79A7", "#0072B2"
LOOKS = {
    Outcome.PASSED: ("✓", GREEN),
    Outcome.NOT_YET: ("✗", ORANGE),
    Outcome.NOT_ATTEMPTED: ("○", GREY),
    Outcome.WAITING: ("…", GREY),
    Outcome.FAULT: ("?", PINK),
}
# A homework's check cannot tell whether an answer is right, so it must not look like a pass.
RIGHT_FORM, RIGHT_FORM_SIGN = "in the right form", "◇"
FORM_ONLY = "This does not say whether the answer is right. The grader checks that."
ALL_FORM_ONLY = (
    f"{RIGHT_FORM_SIGN} does not say whether an answer is right. The grader checks that, "
    "and your instructor marks the plots and written answers."
)
VERDICT_WORDS = (*Outcome, RIGHT_FORM)


def explain(verdict: Verdict) -> str:
    lines = list(map(str, verdict.findings))
    if verdict.outcome == Outcome.FAULT and lines:
        lines.append("If you hand it in as it is, your instructor will mark it.")
    elif verdict.outcome == Outcome.FAULT:
        return f"Is the answer in the form that the question asks for? The check met: {verdict.message}"
    return "\n".join(lines) or verdict.message


def show_verdict(question: Question, verdict: Verdict, *, is_final: bool) -> None:
    lines, color = explain(verdict).splitlines(), LOOKS[verdict.outcome][1]
    if verdict.outcome == Outcome.PASSED and not is_final:
        lines, color = [FORM_ONLY], HINT_COLOR
    if verdict.outcome in (Outcome.NOT_YET, Outcome.NOT_ATTEMPTED) and question.hint:
        lines.append(f'For a hint, run `hint("{question.name}")` in a new cell.')
    show_card(_heading(question, verdict, is_final), lines, color)


def _heading(question: Question, verdict: Verdict, is_final: bool) -> str:
    if verdict.outcome == Outcome.PASSED and not is_final:
        return f"{RIGHT_FORM_SIGN} {question.title}: {RIGHT_FORM}"
    return f"{LOOKS[verdict.outcome][0]} {question.title}: {verdict.outcome}"


def show_names(command: str, asked: object, questions: Sequence[Question]) -> None:
    """For a call of `check`, `hint` or `ready_made` that names no question."""
    if isinstance(asked, str) and asked:
        heading, word = f'No question is named "{asked:.60}"', asked[:60].lower()
    else:
        heading, word = f"`{command}` needs the name of a question, in quotes", getattr(asked, "__name__", "")
    names = [question.name for question in questions]
    close = difflib.get_close_matches(str(word), names, n=1)
    lines = [f'Did you mean `{command}("{close[0]}")`? These are all the names:'] if close else []
    lines += [f'`{command}("{question.name}")` for {question.title}' for question in questions]
    show_card(heading, lines)


def as_html(text: str) -> str:
    """Plain text in which `backticks` mark code, as safe HTML."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))


def card(heading: str, lines: Sequence[str], color: str) -> dict[str, str]:
    body = "".join(f"<div>{as_html(line)}</div>" for line in lines)
    # A tint, not a fill, so that the card reads in light and dark themes alike.
    style = f"border-left: 4px solid {color}; background: {color}1A; padding: 0.5em 0.9em; line-height: 1.5"
    page = f'<div style="{style}"><strong>{as_html(heading)}</strong>{body}</div>'
    return {"text/html": page, "text/plain": "\n".join([heading, *lines])}


def show_card(heading: str, lines: Sequence[str], color: str = HINT_COLOR) -> None:
    display(card(heading, lines, color), raw=True)


# The checks of one notebook.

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
        is_being_graded()  # It raises under a grader that has no judges.
        if not (question := self._asked_for("check", name)):
            return
        self._checked.add(name)
        self._warn_of_no_variant()
        verdict = self.verdict(question, sys._getframe(1).f_globals, {})
        show_verdict(question, verdict, is_final=self._is_final(question))
        if verdict.outcome != Outcome.PASSED and os.environ.get("NBGRADER_EXECUTION") == "validate":
            raise CheckNotPassed(f"{question.title}: {verdict.outcome}. {explain(verdict)}")

    def check_all(self) -> None:
        """Check every answer in this notebook, and show a summary."""
        if is_being_graded():
            return  # The grader's own verdicts take this summary's place.
        namespace, observations = sys._getframe(1).f_globals, dict[str, Observation]()
        self._warn_of_no_variant()
        verdicts = {each: self.verdict(each, namespace, observations) for each in self.questions}
        lines = [_heading(each, verdict, self._is_final(each)) for each, verdict in verdicts.items()]
        words, color = "checks passed", GREEN
        if not all(map(self._is_final, verdicts)):
            words, color, lines = f"answers are {RIGHT_FORM}", HINT_COLOR, [*lines, ALL_FORM_ONLY]
        passed = sum(verdict.outcome == Outcome.PASSED for verdict in verdicts.values())
        show_card(f"{passed} of {len(verdicts)} {words}", lines, color if passed == len(verdicts) else GREY)

    def hint(self, name: str = "") -> None:
        """Show a hint for one question. It costs nothing."""
        if question := self._asked_for("hint", name):
            lines = question.hint.splitlines() + ([f"See {question.revisit}."] if question.revisit else [])
            show_card(f"Hint for {question.title}", lines or ["This question has no hint."])

    def verdict(
        self, question: Question, namespace: Mapping[str, Any], observations: dict[str, Observation]
    ) -> Verdict:
        _observe_with_earlier(question, namespace, observations)
        judges = self.catalogue.judges_of(question.name)
        return decide(question, judges, observations, as_plain(question.examples()))

    def _is_final(self, question: Question) -> bool:
        judges = self.catalogue.judges_of(question.name)
        return question.is_checked_whole or any(judge.weight for judge in judges)

    def _warn_of_no_variant(self) -> None:
        if warn := getattr(getattr(sys.modules[self.module], "variants", None), "warn_of_no_id", None):
            warn()

    def _asked_for(self, command: str, name: object) -> Question | None:
        """A student is shown the right names. A grader or a script gets an error, so that no test passes."""
        if isinstance(name, str) and name in self.catalogue.questions:
            return self.question(name)
        if get_ipython() is None or os.environ.get("NBGRADER_EXECUTION"):
            raise ValueError(f"No question is named {name!r}. Try {', '.join(self.catalogue.questions)}.")
        show_names(command, name, self.questions)
        return None

    def question(self, name: str) -> Question:
        """With the notebook's title. It does not wait for a question that the notebook has dropped."""
        return self._as_listed(self.catalogue.questions[name])

    def _as_listed(self, question: Question) -> Question:
        listed = self._listed
        after = (each for each in question.after if each.name in listed or not listed)
        title = listed.get(question.name) or question.title
        return replace(question, title=title, after=tuple(map(self._as_listed, after)))

    @property
    def questions(self) -> list[Question]:
        """In the notebook's order. One that is too new to be listed counts once it has been checked."""
        defined = self.catalogue.questions
        names = [*(self._listed or defined), *(name for name in defined if name in self._checked)]
        return [self.question(name) for name in dict.fromkeys(names) if name in defined]

    @property
    def _listed(self) -> dict[str, str | None]:
        """The notebooks' test cells and their titles, which `course build` writes beside the module."""
        assignment = self.module.removeprefix("binclass.assignments.").partition(".")[0]
        return generated(f"{assignment}.questions.json")


def visible_checks(module: str) -> tuple[Callable[[str], None], Callable[[], None], Callable[[str], None]]:
    """`check`, `check_all` and `hint` for the questions in the module of this name."""
    checks = VisibleChecks(module)
    return checks.check, checks.check_all, checks.hint


def is_being_graded() -> bool:
    """Whether a grader is running this notebook. It raises if that grader has no judges."""
    is_graded = os.environ.get("NBGRADER_EXECUTION") == "autograde"
    if is_graded and not os.environ.get("COURSE_GRADER"):
        raise JudgesMissing(NO_JUDGES)
    return is_graded


def _observe_with_earlier(
    question: Question, namespace: Mapping[str, Any], observations: dict[str, Observation]
) -> None:
    if question.name not in observations:
        for earlier in question.after:
            _observe_with_earlier(earlier, namespace, observations)
        report = observe(question, namespace, as_plain(question.examples()))
        observations[question.name] = Observation.from_json(report)
