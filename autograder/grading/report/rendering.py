"""Untrusted text, maths, code and outputs as safe HTML, for the feedback and the marking pages."""

import base64
import html
import json
import keyword
import mimetypes
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, tostring

import nbformat
import nh3
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup
from nbformat import NotebookNode

from autograder.core import cells
from binclass.checks.visible import as_html

# Untrusted HTML, cut down to markup that can neither run, fetch, nor reach outside its own box.

MAX_TAGS = 20_000
MAX_DEPTH = 100
MAX_GROWTH = 10
TOO_INTRICATE = Markup("<p><em>This is too large or too deeply nested to show.</em></p>")

PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]*")
TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*)")
NEEDS_NO_END = {"br", "hr", "img", "col", "p", "li", "dd", "dt", "tr", "td", "th"}

MATH_TAGS = {
    *("math", "menclose", "mfrac", "mi", "mn", "mo", "mover", "mpadded", "mphantom", "mroot", "mrow"),
    *("mspace", "msqrt", "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr"),
    *("munder", "munderover"),
}
MATH_ATTRIBUTES = {
    *("accent", "columnalign", "columnspacing", "display", "displaystyle", "fence", "form", "largeop"),
    *("linebreak", "linethickness", "lspace", "mathcolor", "mathvariant", "maxsize", "minsize"),
    *("movablelimits", "notation", "rspace", "scriptlevel", "stretchy", "width"),
}
# None of these takes an address or moves a box.
STYLES = {"background-color", "border-left", "color", "font-style", "font-weight", "padding", "text-align"}


def _allowed_address(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "src":
        return value if PICTURE.fullmatch(value) else None
    if attribute == "href":
        return value if value.startswith(("https://", "http://", "mailto:")) else None
    return value


# With no `id` or `class`, nothing can pass for one of the page's own controls.
CLEANER = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS | MATH_TAGS | {"tfoot"})
    - {"area", "map", "nav", "header", "footer", "article", "aside"},
    clean_content_tags={"script", "style", "svg"},
    attributes={
        "*": {"style"},
        "a": {"href"},
        "img": {"src", "alt", "width"},
        "ol": {"start"},
        **{tag: {"colspan", "rowspan"} for tag in ("td", "th")},
        **dict.fromkeys(MATH_TAGS, MATH_ATTRIBUTES),
    },
    attribute_filter=_allowed_address,
    filter_style_properties=STYLES,
    url_schemes={"data", "http", "https", "mailto"},
)


def clean(html: str) -> Markup:
    if _is_too_large_or_deep(html):
        return TOO_INTRICATE
    cleaned = CLEANER.clean(html.encode(errors="replace").decode())
    # A parser repeats each tag that is left open in every paragraph after it.
    return Markup(cleaned) if len(cleaned) <= MAX_GROWTH * len(html) else TOO_INTRICATE


def _is_too_large_or_deep(html: str) -> bool:
    """Parsing takes time in the square of the depth."""
    if html.count("<") > MAX_TAGS:
        return True
    open_tags, depth = Counter[str](), 0
    for closes, name in TAG.findall(html):
        if name not in NEEDS_NO_END and (not closes or open_tags[name]):
            step = -1 if closes else 1
            open_tags[name] += step
            depth += step
            if depth > MAX_DEPTH:
                return True
    return False


# TeX as MathML, which browsers typeset with no script, font or network.

MAX_TEX_CHARACTERS = 10_000
# A macro can expand without bound.
DEFINES_MACRO = re.compile(r"\\(def|newcommand|newenvironment)(?![a-zA-Z])")
# What MathJax accepts, said in the words that latex2mathml knows.
REWORDINGS = (
    (re.compile(r"\\(begin|end)\{(?:aligned|align|eqnarray\*?)\}"), r"\\\1{align*}"),
    (re.compile(r"\\(begin|end)\{(?:gather\*?|gathered|multline\*?)\}"), r"\\\1{matrix}"),
    (re.compile(r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}"), ""),
    (re.compile(r"\\\\\[[\d.]+[a-z]{2}\]"), r"\\\\"),
    (re.compile(r"\\mathrm\{([A-Za-z]+)\}"), r"\\text{\1}"),
)
SCRIPTED = ("msub", "msup", "msubsup")
TALL = ("mfrac", "mtable", "msqrt", "mroot", "munder", "munderover", "msubsup")
THIN_SPACE = "0.1667em"


@lru_cache(maxsize=4096)
def typeset(tex: str, *, is_block: bool) -> str:
    """TeX that cannot be typeset is shown as it was typed. The result is not yet cleaned."""
    as_typed = f"<code>{html.escape(tex)}</code>"
    if len(tex) > MAX_TEX_CHARACTERS or DEFINES_MACRO.search(tex):
        return as_typed
    for pattern, replacement in REWORDINGS:
        tex = pattern.sub(replacement, tex)
    try:
        formula = convert_to_element(tex, display="block" if is_block else "inline")
        for element in formula.iter():
            element.text = element.text and html.unescape(element.text)
        for element in list(formula.iter()):
            _space_as_tex_does(element)
        return tostring(formula, encoding="unicode", short_empty_elements=False)
    except Exception:  # Its errors for bad TeX share no other base class.
        return as_typed


def _space_as_tex_does(element: Element) -> None:
    """Corrects the places where a browser's MathML would not look like TeX."""
    text = element.text or ""
    if element.tag == "mo" and text in ("/", "|", "‖", "⊤", "."):
        element.attrib.update(lspace="0", rspace="0")
    if element.tag == "mi" and "Γ" <= text <= "Ω" and len(text) == 1:
        element.attrib.setdefault("mathvariant", "normal")
    if element.tag not in ("mrow", "mstyle", "mtd"):
        return
    for index in reversed(range(len(element))):
        child, before = element[index], element[index - 1] if index else None
        # A bracket that may stretch is set loosely, and SymPy lets them all stretch.
        if child.get("fence") == "true" and not any(inner.tag in TALL for inner in element.iter()):
            child.set("stretchy", "false")
        is_first = before is None or (before.tag == "mo" and before.text not in tuple(")]}|‖!"))
        if child.text in ("−", "+") and is_first:
            child.set("form", "prefix")
        if _is_function_name(child):
            after = "".join(element[index + 1].itertext()) if index + 1 < len(element) else "("
            if not after.startswith(("(", "[")):
                element.insert(index + 1, Element("mspace", width=THIN_SPACE))
            if not is_first:
                element.insert(index, Element("mspace", width=THIN_SPACE))


def _is_function_name(element: Element) -> bool:
    name = element[0] if element.tag in SCRIPTED and len(element) else element
    is_name = name.tag in ("mi", "mo") and len(name.text or "") > 1 and (name.text or "").isalpha()
    if is_name and name.tag == "mo":
        name.attrib.update(lspace="0", rspace="0")
    return is_name


# Markdown with maths, as safe HTML.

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
    # Money stays text: "5$" opens nothing, and nor does the first sign of "$ 5 or $ 10".
    r"|(?<!\d)\$(?! ?\d[\d.,]*+ [a-z]{2}[^$\\]*+(?:(?<=\s)\$|\$ \d))"
    r"(?P<inline>(?:[^$\\\n]|\\.|\n(?!\s*\n))++)"
    # A sign before a digit closes nothing, and nor does one that stands as if it opens: "$10, and $x$".
    r"(?:(?<![\s(])\$(?!\d)|\$(?![\w\\({]|[-|][\d\\]|[-|]\w\b))",
    re.DOTALL | re.MULTILINE,
)
IS_BLOCK = {"block": True, "bracketed": True, "environment": True, "inline": False, "parenthesised": False}
PICTURE_NAME = re.compile(r'(<img\b[^<>]*?\bsrc=["\'])([^"\'<>]*)')
TOKEN = secrets.token_hex(8)
SET_ASIDE = re.compile(rf"x{TOKEN}n(\d+)x")


def prose(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """`pictures` maps the names that the text may use to data addresses. Other pictures are left out."""
    if "![" not in text and "<img" not in text and len(text) <= MAX_CHARACTERS:
        return _cached_html(text, MARKDOWN.render)
    uses = Counter[str]()

    def built_in(tag: re.Match[str]) -> str:
        uses[name := unquote(tag[2])] += 1
        return tag[1] + (pictures.get(name, tag[2]) if pictures and uses[name] <= MAX_USES else tag[2])

    return clean(PICTURE_NAME.sub(built_in, _html(text, MARKDOWN.render)))


def comment_html(text: str) -> Markup:
    """A marker's comment: Markdown and maths, with its angle brackets and line breaks kept."""
    return _cached_html(text, AS_TYPED.render)


def line_html(text: str) -> Markup:
    """A rubric item, to go inside a line."""
    return _cached_html(text, AS_TYPED.renderInline)


@lru_cache(maxsize=1024)
def _cached_html(text: str, render: Callable[[str], str]) -> Markup:
    """Most text is the same for the whole class."""
    return clean(_html(text, render))


def _html(text: str, render: Callable[[str], str]) -> str:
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


# A chain of steps as rows of HTML, in which a reason moves under its step where there is no room.

ALIGNED = r"\$\\displaystyle \\begin\{aligned\} %s \\end\{aligned\}\$"
# As `binclass.algebra` typesets a chain: `start &= step && \quad reason \\[1ex] &= step …`.
CHAIN = re.compile(ALIGNED % r"(.*?) &= (.*)", re.DOTALL)
NEXT_STEP, REASON = r" \\[1ex] &= ", r" && \quad "
# As `binclass.chains` typesets a student's: `(1) \quad & \phantom{=} start && \quad \\[1ex] (2) \quad & = …`.
NUMBERED = re.compile(ALIGNED % r"(\(1\) \\quad & .*)", re.DOTALL)
NEXT_LINE = r" \\[1ex] "


def derivation_html(latex: str, typeset: Callable[[str], Markup]) -> Markup | None:
    """None if the TeX is no such chain. `typeset` turns TeX into maths within a line."""
    if chain := NUMBERED.fullmatch(latex):
        rows, steps = [], [line.replace(" & ", " ", 1) for line in chain[1].split(NEXT_LINE)]
    elif chain := CHAIN.fullmatch(latex):
        rows = [Markup('<div class="start">%s</div>') % typeset(rf"\displaystyle {chain[1]}")]
        steps = [f"{{}}= {step}" for step in chain[2].split(NEXT_STEP)]
    else:
        return None
    for step in steps:
        formula, _, reason = step.partition(REASON)
        # The words are taken out of the TeX, so that they can wrap.
        pieces = re.split(r"\\text\{([^{}\\]*)\}", reason)
        if any(piece.count("{") != piece.count("}") for piece in pieces):
            pieces = [reason]
        words = (piece if place % 2 else typeset(piece) for place, piece in enumerate(pieces) if piece)
        row = Markup('<div class="step"><span class="formula">%s</span><span class="reason">%s</span></div>')
        rows.append(row % (typeset(rf"\displaystyle {formula}"), Markup().join(words)))
    return Markup('<div class="derivation">%s</div>') % Markup().join(rows)


# A graded notebook's code, text and outputs as safe HTML, for the feedback and the marker's view.

MAX_TEXT_CHARACTERS = 20_000
MAX_TYPESET_CHARACTERS = 200_000  # In one notebook. An HTML tag counts as one.
SAVED_LABEL = "Saved in the student's notebook. The grader's run did not produce this."
PROSE_BOX = Markup('<div class="prose">%s</div>')
WIDE_PIXELS = 750  # Shrunk to a phone's width, a wider plot has labels that are too small.
TYPESET_FORMS = ("text/markdown", "text/latex")
TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
INTERACTIVE = re.compile(r"<(?:script|input|iframe)\b", re.IGNORECASE)

# Pygments would take longer than all the rest of a page.
PYTHON = re.compile(
    r"(?P<remark>#[^\n]*)"
    r"""|(?P<string>(?P<long>\"\"\"|''').*?(?:(?P=long)|\Z)|(?P<short>["'])(?:\\.|[^\\\n])*?(?:(?P=short)|$))"""
    rf"|\b(?P<keyword>{'|'.join(keyword.kwlist)})\b"
    r"|\b(?P<number>\d[\d_]*\.?\d*(?:e-?\d+)?)",
    re.DOTALL | re.MULTILINE,
)


def read_graded(path: Path) -> NotebookNode:
    """Without nbformat's validation, which is slow."""
    return nbformat.v4.to_notebook_json(json.loads(path.read_bytes()))


def with_additions(notebook: NotebookNode) -> list[list[NotebookNode]]:
    """The cells in order, each answer together with the cells that the student added below it."""
    groups: list[list[NotebookNode]] = []
    for cell in within_limit(notebook.cells):
        if groups and cells.is_own(cell) and cells.is_answer(groups[-1][0]):
            groups[-1].append(cell)
        else:
            groups.append([cell])
    return groups


def within_limit(notebook_cells: Iterable[NotebookNode]) -> Iterator[NotebookNode]:
    """Typesetting is slow, so past the limit a cell's Markdown, TeX and HTML are shown as plain text."""
    room = MAX_TYPESET_CHARACTERS
    for cell in notebook_cells:
        displays = [each.data for each in (*cell.get("outputs", ()), *saved_outputs(cell)) if "data" in each]
        texts = [str(data[kind]) for data in displays for kind in TYPESET_FORMS if kind in data]
        texts += [cell.source] if cell.cell_type == "markdown" else []
        size = sum(len(PICTURE.sub("", text)) for text in texts)
        size += sum(str(data.get("text/html", "")).count("<") for data in displays)
        if size <= room:
            room -= size
        elif cell.cell_type == "markdown":
            cell = NotebookNode(cell, cell_type="raw")
        else:
            for data in displays:
                data.update(dict.fromkeys(("text/html", *TYPESET_FORMS), ""))
        yield cell


def pictures_among(files: Mapping[str, Path]) -> dict[str, str]:
    """The pictures beside a notebook, as data addresses by the names that its text may use."""
    return {
        prefix + name: f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
        for name, path in files.items()
        if (kind := mimetypes.guess_type(name)[0]) in cells.PICTURE_TYPES
        for prefix in ("", "./")
    }


def cell_html(cell: NotebookNode, pictures: Mapping[str, str]) -> Markup:
    if cell.cell_type == "code":
        return code_html(cell.source) + results_html(cell)
    if cell.cell_type == "raw":
        return _text(cell.source)
    usable = {} if cells.is_own(cell) else dict(pictures)
    for name, bundle in cell.get("attachments", {}).items():
        usable[name] = usable[f"attachment:{name}"] = _picture(bundle)
    return PROSE_BOX % prose(cell.source, usable)


@lru_cache(maxsize=512)
def code_html(source: str) -> Markup:
    if not source.strip():
        return Markup()
    escaped = html.escape(_shortened(source), quote=False)
    coloured = PYTHON.sub(lambda token: f'<span class="{token.lastgroup}">{token[0]}</span>', escaped)
    return Markup(f'<pre class="code">{coloured}</pre>')


def saved_outputs(cell: NotebookNode) -> list[NotebookNode]:
    """What the cell showed the student, if it stopped when the grader ran it."""
    return cell.metadata.get(cells.SAVED_OUTPUTS, [])


def results_html(cell: NotebookNode) -> Markup:
    saved = outputs_html(saved_outputs(cell))
    box = Markup('<div class="saved"><p class="soft">%s</p>%s</div>')
    return outputs_html(cell.outputs) + (saved and box % (SAVED_LABEL, saved))


def outputs_html(outputs: Iterable[NotebookNode]) -> Markup:
    shown = Markup().join(map(_output, outputs))
    return shown and Markup('<div class="outputs">%s</div>') % shown


def _output(output: NotebookNode) -> Markup:
    if output.output_type == "stream":
        return _text(output.text, "warning" if output.name == "stderr" else "text")
    if output.output_type != "error":
        return _display(output.data)
    details = Markup("<details><summary>Traceback</summary>%s</details>") % _text("\n".join(output.traceback))
    return _text(f"{output.ename}: {output.evalue}", "error") + (details if output.traceback else "")


def _display(data: Mapping[str, Any]) -> Markup:
    """The richest form that needs no script, in Jupyter's order of preference."""
    forms = {kind: form for kind, form in data.items() if isinstance(form, str)}
    plain = forms.get("text/plain", "")
    # Without its script, scikit-learn's diagram of a model reads worse than its plain text.
    if forms.get("text/html") and (plain[:1] in ("", "<") or not INTERACTIVE.search(forms["text/html"])):
        return PROSE_BOX % clean(forms["text/html"])
    if text := forms.get("text/markdown") or forms.get("text/latex"):
        return PROSE_BOX % (_derivation(text) or prose(text))
    if address := _picture(forms):
        plot = Markup(f'<img class="plot" alt="{html.escape(plain[:200]) or "A figure"}" src="{address}">')
        if (width := _width(address)) > WIDE_PIXELS:
            return Markup('<div class="wide-plot" style="--width: %dpx">%s</div>') % (width, plot)
        return plot
    return _text(plain)


@lru_cache(maxsize=512)
def _derivation(latex: str) -> Markup | None:
    if len(latex) > MAX_TEX_CHARACTERS:
        return None
    return derivation_html(latex, lambda tex: clean(typeset(tex, is_block=False)))


def _width(address: str) -> int:
    """In pixels, from a PNG's header. It is 0 for any other picture."""
    header = re.match(r"data:image/png;base64,([A-Za-z0-9+/]{32})", address)
    return int.from_bytes(base64.b64decode(header[1])[16:20]) if header else 0


def _picture(forms: Mapping[str, str]) -> str:
    """A data address. In an <img>, an SVG's scripts and links are dead."""
    kind, content = next(((kind, forms[kind]) for kind in cells.PICTURE_TYPES if kind in forms), ("", ""))
    if kind == "image/svg+xml" and "<" in content:
        content = base64.b64encode(content.encode(errors="replace")).decode()
    address = f"data:{kind};base64,{''.join(content.split())}"
    return address if PICTURE.fullmatch(address) else ""


def _text(text: str, kind: str = "text") -> Markup:
    # A progress bar redraws its line after each carriage return.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in TERMINAL_CODES.sub("", text).split("\n"))
    shown = _shortened("\n".join(lines).rstrip())
    return Markup('<pre class="%s">%s</pre>') % (kind, shown) if shown else Markup()


def _shortened(text: str) -> str:
    if len(text) <= MAX_TEXT_CHARACTERS:
        return text
    half = MAX_TEXT_CHARACTERS // 2
    return f"{text[:half]}\n… {len(text) - 2 * half:,} characters left out …\n{text[-half:]}"


# The templates that the feedback, the class report and the marking pages are made from.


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


def with_code(text: str) -> Markup:
    return Markup(as_html(text))


LOADER = PackageLoader("autograder.grading.report")
PAGES = Environment(
    loader=LOADER,
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
FILTERS = (number, signed, counted, sentence, with_code, prose, comment_html, line_html)
PAGES.filters |= {each.__name__: each for each in FILTERS}


def templates_of(package: str) -> Environment:
    """That package's templates, which may extend and include ours."""
    return PAGES.overlay(loader=ChoiceLoader([PackageLoader(package), LOADER]))


def page(template: str, templates: Environment = PAGES, /, **values: Any) -> str:
    return f"<!DOCTYPE html>\n{templates.get_template(template).render(**values)}"
