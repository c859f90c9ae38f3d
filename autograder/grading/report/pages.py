"""The templates that the feedback, the class report and the marking pages are made from."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from autograder.grading.report.prose import comment_html, line_html, prose
from binclass.checks.cards import as_html


def number(value: float | None) -> str:
    return "–" if value is None else f"{round(value, 2) + 0:g}"


def signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'}{number(abs(value))}"


def counted(count: float, noun: str) -> str:
    """Such as "1 point" or "2 points"."""
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def sentence(text: str) -> str:
    """With a capital first letter."""
    return text[:1].upper() + text[1:]


PAGES = Environment(
    loader=PackageLoader("autograder.grading.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
PAGES.filters.update(
    number=number,
    counted=counted,
    sentence=sentence,
    prose=prose,
    comment_html=comment_html,
    line_html=line_html,
    signed=signed,
    with_code=lambda text: Markup(as_html(text)),
)
