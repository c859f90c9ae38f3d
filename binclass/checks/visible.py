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
from itertools import starmap
from typing import Any

from IPython import get_ipython
from IPython.display import display

from binclass.checks.judging import Observation, Outcome, Verdict, as_plain, decide, observe
from binclass.checks.questions import Catalogue, Question, catalogue, generated

# How a verdict looks in a notebook. Each has a sign and words as well as a colour.

LOOKS = {
    Outcome.PASSED: ("✓", "#009E73"),
    Outcome.NOT_YET: ("✗", "#D55E00"),
    Outcome.NOT_ATTEMPTED: ("○", "#8C8C8C"),
    Outcome.WAITING: ("…", "#8C8C8C"),
    Outcome.FAULT: ("?", "#CC79A7"),
}
HINT_COLOR = "#0072B2"
# A homework's check cannot tell whether an answer is right, so it must not look like a pass.
RIGHT_FORM, RIGHT_FORM_SIGN = "in the right form", "◇"
FORM_ONLY = "This does not say whether the answer is right. The grader checks that."
VERDICT_WORDS = (*Outcome, RIGHT_FORM)


def explain(verdict: Verdict) -> str:
    lines = [f"{finding.name[:1].upper()}{finding.name[1:]}. {finding.hint}" for finding in verdict.findings]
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
    _show(_heading(question, verdict, is_final), lines, color)


def show_summary(verdicts: Sequence[tuple[Question, Verdict, bool]]) -> None:
    """Each verdict comes with whether it is final."""
    passed, lines = (
        sum(each[1].outcome == Outcome.PASSED for each in verdicts),
        [*starmap(_heading, verdicts)],
    )
    words, color = "checks passed", LOOKS[Outcome.PASSED][1]
    if not all(is_final for *_, is_final in verdicts):
        words, color = f"answers are {RIGHT_FORM}", HINT_COLOR
        lines.append(
            f"{RIGHT_FORM_SIGN} does not say whether an answer is right. The grader checks that, "
            "and your instructor marks the plots and written answers."
        )
    color = color if passed == len(verdicts) else LOOKS[Outcome.NOT_ATTEMPTED][1]
    _show(f"{passed} of {len(verdicts)} {words}", lines, color)


def _heading(question: Question, verdict: Verdict, is_final: bool) -> str:
    if verdict.outcome == Outcome.PASSED and not is_final:
        return f"{RIGHT_FORM_SIGN} {question.title}: {RIGHT_FORM}"
    return f"{LOOKS[verdict.outcome][0]} {question.title}: {verdict.outcome}"


def show_hint(question: Question) -> None:
    lines = question.hint.splitlines() + ([f"See {question.revisit}."] if question.revisit else [])
    _show(f"Hint for {question.title}", lines or ["This question has no hint."], HINT_COLOR)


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
    _show(heading, lines, HINT_COLOR)


def show_note(text: str) -> None:
    _show(text, [], LOOKS[Outcome.NOT_ATTEMPTED][1])


def as_html(text: str) -> str:
    """Plain text in which `backticks` mark code, as safe HTML."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))


def card(heading: str, lines: Sequence[str], color: str) -> dict[str, str]:
    body = "".join(f"<div>{as_html(line)}</div>" for line in lines)
    # A tint, not a fill, so that the card reads in light and dark themes alike.
    style = f"border-left: 4px solid {color}; background: {color}1A; padding: 0.5em 0.9em; line-height: 1.5"
    page = f'<div style="{style}"><strong>{as_html(heading)}</strong>{body}</div>'
    return {"text/html": page, "text/plain": "\n".join([heading, *lines])}


def _show(heading: str, lines: Sequence[str], color: str) -> None:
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
        _require_judges()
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
        show_summary(
            [
                (each, self.verdict(each, namespace, observations), self._is_final(each))
                for each in self.questions
            ]
        )

    def hint(self, name: str = "") -> None:
        """Show a hint for one question. It costs nothing."""
        if question := self._asked_for("hint", name):
            show_hint(question)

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
            return self._question(name)
        if get_ipython() is None or os.environ.get("NBGRADER_EXECUTION"):
            raise ValueError(f"No question is named {name!r}. Try {', '.join(self.catalogue.questions)}.")
        show_names(command, name, self.questions)
        return None

    def _question(self, name: str) -> Question:
        return self.as_in_notebook(self.catalogue.questions[name])

    def as_in_notebook(self, question: Question) -> Question:
        """With the notebook's title. It does not wait for a question that the notebook has dropped."""
        listed = self._listed
        after = (each for each in question.after if each.name in listed or not listed)
        title = listed.get(question.name) or question.title
        return replace(question, title=title, after=tuple(map(self.as_in_notebook, after)))

    @property
    def questions(self) -> list[Question]:
        """In the notebook's order. One that is too new to be listed counts once it has been checked."""
        defined = self.catalogue.questions
        names = [*(self._listed or defined), *(name for name in defined if name in self._checked)]
        return [self._question(name) for name in dict.fromkeys(names) if name in defined]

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
