"""The three ways to read a cell: as prose, as the structure of its code, and as its code was typed."""

import keyword
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from autograder.base.names import squashed
from autograder.term.similarity.work import Text

Token = tuple[str, int, int]  # Its normal form, and where it starts and ends in the cell.
Phrase = tuple[str, ...]  # A few tokens in a row.

STEM_LETTERS = 5  # Enough to make one word of "predicts", "predicted" and "prediction".
REUSE_DISTANCE = 6
# Chinese and Japanese put no spaces between words. A single letter is left out, and so is a TeX command.
WORD = re.compile(r"[\u3040-\u9fff]|(?<![\\\w])[^\W_\u3040-\u9fff]{2,}")
# Not Python's own tokenizer, which gives up on the broken code that students also hand in.
CODE = re.compile(
    r"""(?P<comment>\#.*|[rRfF]?(?P<fence>\"{3}|'{3})(?s:.*?)(?:(?P=fence)|\Z))
    |(?P<string>[rRbBfF]{0,2}(?P<quote>["'])(?P<content>(?:\\.|(?!(?P=quote)).)*+)(?P=quote)?)
    |(?P<number>(?:\d[\d_]*+\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)
    |(?P<dot>\.[ ]*+)?(?P<name>\w++)(?=[ ]*+(?P<next>\(|=(?!=))|)
    |(?P<open>\()|(?P<close>\))
    |(?P<sign>[-+*/%@<>=!&|^~]{1,3}|[\[{:])""",
    re.VERBOSE,
)
DEFINITION = re.compile(r"\b(?:def|class|as) +(\w+)|\b(\w+) *= *lambda\b")


@dataclass(frozen=True)
class Reading:
    name: str
    tokens: Callable[[Text, frozenset[str]], Iterable[Token]]  # Also takes the student's own functions.
    length: int  # Tokens in a phrase.
    short_length: int  # Tokens in the end of a phrase, which is also looked up by itself.
    is_code: bool = True

    def phrases(self, text: Text, functions: frozenset[str]) -> Iterator[Phrase]:
        forms = [form for form, _, _ in self.tokens(text, functions)]
        return zip(*(forms[start:] for start in range(self.length)), strict=False)

    def places(self, text: Text, functions: frozenset[str]) -> Iterator[tuple[int, int]]:
        """Where each phrase starts and ends."""
        tokens = list(self.tokens(text, functions))
        return ((first[1], last[2]) for first, last in zip(tokens, tokens[self.length - 1 :], strict=False))


def own_functions(texts: Iterable[Text]) -> frozenset[str]:
    """The names that may be called and that the writer chose."""
    code = (text.source for text in texts if text.is_code)
    return frozenset(name for source in code for names in DEFINITION.findall(source) for name in names)


def _prose(text: Text, _: frozenset[str]) -> Iterator[Token]:
    """The words of a written answer, or of the comments and docstrings in code."""
    if text.is_code:
        spans = [match.span() for match in CODE.finditer(text.source) if match.lastgroup == "comment"]
    else:
        spans = [(0, len(text.source))]
    return (token for span in spans for token in _words(text.source, *span))


def _structure(text: Text, functions: frozenset[str]) -> Iterator[Token]:
    """Code without what is easy to change: variable names, labels, layout, commas and round brackets."""
    last_use: dict[str, int] = {}
    for position, (match, is_keyword_argument) in enumerate(_code(text)):
        name, form = match["name"], match[0]
        if name:
            is_library_call = match["next"] == "(" and name not in functions
            if match["dot"] or is_keyword_argument or is_library_call or keyword.iskeyword(name):
                form = name
            else:
                # How recently a variable was used tells `a * a` from `a * b`, whatever their names.
                distance = position - last_use.get(name, -REUSE_DISTANCE)
                form, last_use[name] = f"<variable {min(distance, REUSE_DISTANCE)}>", position
        elif match["string"]:
            form = f"<{match['content']}>" if match["content"].isidentifier() else "<text>"
        elif match["number"]:
            form = _number(form)
        yield form, *match.span()


def _as_typed(text: Text, _: frozenset[str]) -> Iterator[Token]:
    """Code with its names and labels, which tell much when two students chose the same."""
    for match, _is_keyword_argument in _code(text):
        if match["string"]:
            yield from _words(text.source, *match.span("content"))
        else:
            yield match["name"] or match[0], *match.span()


def _code(text: Text) -> Iterator[tuple[re.Match[str], bool]]:
    """Each token that is no comment or bracket, and whether it names a keyword argument of a call."""
    depth, is_definition = 0, False
    for match in CODE.finditer(text.source if text.is_code else ""):
        kind = match.lastgroup
        if kind == "open":
            depth += 1
        elif kind == "close":
            depth = max(0, depth - 1)
            is_definition = is_definition and depth > 0
        elif kind != "comment":
            is_definition = is_definition or match[0] == "def"
            yield match, depth > 0 and not is_definition and match["next"] == "="


def _words(source: str, start: int, end: int) -> Iterator[Token]:
    return ((_stem(match[0]), *match.span()) for match in WORD.finditer(source, start, end))


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return squashed(word)[:STEM_LETTERS]


def _number(typed: str) -> str:
    """The same for `0.5`, `.5` and `0.50`."""
    return f"{float(typed.replace('_', '')):g}"


READINGS = (
    Reading("prose", _prose, length=3, short_length=2, is_code=False),
    Reading("code structure", _structure, length=6, short_length=4),
    Reading("code as typed", _as_typed, length=6, short_length=3),
)
