"""Markdown with maths, as safe HTML."""

import re
import secrets
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markupsafe import Markup

from autograder.grading.report.cleaning import MAX_GROWTH, PICTURE, TOO_INTRICATE, clean
from autograder.grading.report.maths import typeset

MAX_CHARACTERS = 50_000  # Not counting pictures.
MAX_USES = 5  # Of one picture in one cell, since each use is a copy.
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
# A marker who types <threshold> or starts a new line means just that.
AS_TYPED = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])

# As in Jupyter, maths is set aside first, or Markdown would read its _ * | and \ as its own.
# No formula runs past the opening of another of its kind, which keeps the search linear.
ENVIRONMENT = (
    r"(?:align(?:ed|at)?|array|cases|eqnarray|equation|gather(?:ed)?|multline|split|[pbv]?matrix)\*?"
)
CODE_OR_MATHS = re.compile(
    r"^[ ]*(?P<fence>```|~~~).*?(?:^[ ]*(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3})(?!`)[^\n]*?(?P=ticks)"
    r"|\$\$(?P<block>(?:[^\\]|\\.)+?)\$\$"
    r"|\\\\\[(?P<bracketed>(?:(?!\\\\\[).)+?)\\\\\]"
    r"|\\\\\((?P<parenthesised>(?:(?!\\\\\().)+?)\\\\\)"
    rf"|(?P<environment>\\begin\{{(?P<name>{ENVIRONMENT})\}}"
    r"(?:(?!\\begin\{(?P=name)\}).)+?\\end\{(?P=name)\})"
    r"|\\."
    # A dollar sign before a digit closes nothing, so "$5 or $10" stays money.
    r"|\$(?P<inline>(?:[^$\\\n]|\\.|\n(?!\s*\n))++)\$(?!\d)",
    re.DOTALL | re.MULTILINE,
)
IS_BLOCK = {"block": True, "bracketed": True, "environment": True, "inline": False, "parenthesised": False}
PICTURE_NAME = re.compile(r'(<img\b[^<>]*?\bsrc=["\'])([^"\'<>]*)')
TOKEN = secrets.token_hex(8)
SET_ASIDE = re.compile(rf"x{TOKEN}n(\d+)x")


def prose(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """`pictures` maps the names that the text may use to data addresses. Other pictures are left out."""
    if "![" not in text and "<img" not in text and len(text) <= MAX_CHARACTERS:
        return _cached_prose(text)
    uses = Counter[str]()

    def built_in(tag: re.Match[str]) -> str:
        uses[name := unquote(tag[2])] += 1
        return tag[1] + (
            pictures[name] if pictures and name in pictures and uses[name] <= MAX_USES else tag[2]
        )

    return clean(PICTURE_NAME.sub(built_in, _html(text)))


@lru_cache(maxsize=1024)
def comment_html(text: str) -> Markup:
    """A marker's comment: Markdown and maths, with its angle brackets and line breaks kept."""
    return clean(_html(text, AS_TYPED.render))


@lru_cache(maxsize=1024)
def line_html(text: str) -> Markup:
    """A rubric item, to go inside a line."""
    return clean(_html(text, AS_TYPED.renderInline))


@lru_cache(maxsize=512)
def _cached_prose(text: str) -> Markup:
    """Most of a notebook's text is the same for the whole class."""
    return clean(_html(text))


def _html(text: str, render: Callable[[str], str] = MARKDOWN.render) -> str:
    aside: list[str] = []

    def set_aside(html: str) -> str:
        aside.append(html)
        return f"x{TOKEN}n{len(aside) - 1}x"

    def set_maths_aside(match: re.Match[str]) -> str:
        kind = match.lastgroup or ""
        return set_aside(typeset(match[kind], is_block=IS_BLOCK[kind])) if kind in IS_BLOCK else match[0]

    text = PICTURE.sub(lambda picture: set_aside(picture[0]), text)
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]}\n\n*The rest is too long to show.*"
    html = render(CODE_OR_MATHS.sub(set_maths_aside, text))
    # Markdown's references repeat an address, and so a picture, as often as they are used.
    copies = Counter(SET_ASIDE.findall(html))
    if len(html) > MAX_GROWTH * MAX_CHARACTERS or max(copies.values(), default=0) > MAX_USES:
        return TOO_INTRICATE
    return SET_ASIDE.sub(lambda place: aside[int(place[1])], html)
