"""A graded notebook's code, text and outputs as safe HTML, for the feedback and the marker's view."""

import base64
import html
import json
import keyword
import mimetypes
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import nbformat
from markupsafe import Markup
from nbformat import NotebookNode

from autograder.core import cells
from autograder.grading.judge.pictures import PICTURE_TYPES
from autograder.grading.report.cleaning import PICTURE, clean
from autograder.grading.report.derivations import derivation_html
from autograder.grading.report.maths import MAX_TEX_CHARACTERS, typeset
from autograder.grading.report.prose import prose

MAX_TEXT_CHARACTERS = 20_000
MAX_TYPESET_CHARACTERS = 200_000  # In one notebook. An HTML tag counts as one.
WIDE_PIXELS = 750  # Shrunk to a phone's width, a wider plot has labels that are too small.
PNG = "data:image/png;base64,"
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
        displays = [output.data for output in cell.get("outputs", ()) if "data" in output]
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
        if (kind := mimetypes.guess_type(name)[0]) in PICTURE_TYPES
        for prefix in ("", "./")
    }


def cell_html(cell: NotebookNode, pictures: Mapping[str, str]) -> Markup:
    if cell.cell_type == "code":
        return code_html(cell.source) + outputs_html(cell.outputs)
    if cell.cell_type == "raw":
        return _text(cell.source)
    attached = {
        prefix + name: _picture(bundle)
        for name, bundle in cell.get("attachments", {}).items()
        for prefix in ("attachment:", "")
    }
    return Markup('<div class="prose">%s</div>') % prose(
        cell.source, attached if cells.is_own(cell) else {**pictures, **attached}
    )


@lru_cache(maxsize=512)
def code_html(source: str) -> Markup:
    if not source.strip():
        return Markup()
    escaped = html.escape(_shortened(source), quote=False)
    coloured = PYTHON.sub(lambda token: f'<span class="{token.lastgroup}">{token[0]}</span>', escaped)
    return Markup(f'<pre class="code">{coloured}</pre>')


def outputs_html(outputs: Iterable[NotebookNode]) -> Markup:
    shown = Markup().join(map(_output, outputs))
    return shown and Markup('<div class="outputs">%s</div>') % shown


def _output(output: NotebookNode) -> Markup:
    if output.output_type == "stream":
        return _text(output.text, "warning" if output.name == "stderr" else "text")
    if output.output_type != "error":
        return _display(output.data)
    error = _text(f"{output.ename}: {output.evalue}", "error")
    if not output.traceback:
        return error
    return error + Markup("<details><summary>Traceback</summary>%s</details>") % _text(
        "\n".join(output.traceback)
    )


def _display(data: Mapping[str, Any]) -> Markup:
    """The richest form that needs no script, in Jupyter's order of preference."""
    forms = {kind: form for kind, form in data.items() if isinstance(form, str)}
    plain = forms.get("text/plain", "")
    # Without its script, scikit-learn's diagram of a model reads worse than its plain text.
    if forms.get("text/html") and (plain[:1] in ("", "<") or not INTERACTIVE.search(forms["text/html"])):
        return Markup('<div class="prose">%s</div>') % clean(forms["text/html"])
    if text := forms.get("text/markdown") or forms.get("text/latex"):
        return Markup('<div class="prose">%s</div>') % (_derivation(text) or prose(text))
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
    header = re.match(rf"{PNG}([A-Za-z0-9+/]{{32}})", address)
    return int.from_bytes(base64.b64decode(header[1])[16:20]) if header else 0


def _picture(forms: Mapping[str, str]) -> str:
    """A data address. In an <img>, an SVG's scripts and links are dead."""
    kind = next((kind for kind in PICTURE_TYPES if kind in forms), None)
    if kind is None:
        return ""
    content = forms[kind]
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
