"""How a verdict looks in a notebook. Each has a sign and words as well as a colour."""

import difflib
import html
import re
from collections.abc import Sequence

from IPython.display import display

from binclass.checks.judging import Outcome, Verdict
from binclass.checks.questions import Question

LOOKS = {
    Outcome.PASSED: ("✓", "#009E73"),
    Outcome.NOT_YET: ("✗", "#D55E00"),
    Outcome.NOT_ATTEMPTED: ("○", "#8C8C8C"),
    Outcome.WAITING: ("…", "#8C8C8C"),
    Outcome.FAULT: ("?", "#CC79A7"),
}
HINT_COLOR = "#0072B2"
FORM_ONLY = "This confirms what can be told without the answer. The grader checks the rest."


def explain(verdict: Verdict) -> str:
    if verdict.outcome == Outcome.FAULT:
        return f"Is the answer in the form that the question asks for? The check met: {verdict.message}"
    lines = [f"{finding.name[:1].upper()}{finding.name[1:]}. {finding.hint}" for finding in verdict.findings]
    return "\n".join(lines) or verdict.message


def show_verdict(question: Question, verdict: Verdict, *, is_final: bool) -> None:
    sign, color = LOOKS[verdict.outcome]
    lines = explain(verdict).splitlines()
    if verdict.outcome == Outcome.PASSED and not is_final:
        lines.append(FORM_ONLY)
    if verdict.outcome in (Outcome.NOT_YET, Outcome.NOT_ATTEMPTED) and question.hint:
        lines.append(f'For a hint, run `hint("{question.name}")` in a new cell.')
    _show(f"{sign} {question.title}: {verdict.outcome}", lines, color)


def show_summary(verdicts: Sequence[tuple[Question, Verdict]], *, is_final: bool) -> None:
    passed = sum(verdict.outcome == Outcome.PASSED for _, verdict in verdicts)
    lines = [
        f"{LOOKS[verdict.outcome][0]} {question.title}: {verdict.outcome}" for question, verdict in verdicts
    ]
    if not is_final:
        lines.append(f"{FORM_ONLY} Your instructor marks the plots and written answers.")
    color = LOOKS[Outcome.PASSED if passed == len(verdicts) else Outcome.NOT_ATTEMPTED][1]
    _show(f"{passed} of {len(verdicts)} checks passed", lines, color)


def show_hint(question: Question) -> None:
    lines = question.hint.splitlines() + ([f"See {question.revisit}."] if question.revisit else [])
    _show(f"Hint for {question.title}", lines or ["This question has no hint."], HINT_COLOR)


def show_names(command: str, asked: object, questions: Sequence[Question]) -> None:
    """For a call of `check` or `hint` that names no question."""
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
