"""Reading a notebook that a student sent, keeping only what they wrote."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import compute_checksum

from autograder.base.names import id_key, squashed
from autograder.base.text_files import decoded_with_guess

MAX_BYTES = 50_000_000
MAX_CELLS = 2000
MAX_CODE_CHARACTERS = 2_000_000
HEAD_BYTES = 4096
UNEDITED = "unedited"  # In a cell's metadata: its text still has the checksum that nbgrader gave it.
OTHER_FORMATS = {
    b"%pdf": "a PDF",
    b"<": "an HTML page",
    b"pk\x03\x04": "a zip archive or an Office document",
    b"\x89png": "a picture",
    b"\xff\xd8": "a picture",
}


class UnreadableNotebook(Exception):
    """Its text completes the sentence "The file …"."""


def looks_like_notebook(head: bytes) -> bool:
    """From the first `HEAD_BYTES` of a file, whatever its name."""
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return text.startswith(b"{") and bool(re.search(rb'"(cell_type|nbformat|kernelspec)"\s*:', text))


def read_notebook(path: Path) -> NotebookNode:
    """Cells with their type, text, id, grade id and attachments. Outputs and other metadata are dropped."""
    cells, encoding = _parse(path)
    if len(cells) > MAX_CELLS:
        raise UnreadableNotebook(f"has over {MAX_CELLS:,} cells")
    notebook = nbformat.from_dict(
        {"cells": [_cell(cell) for cell in cells], "metadata": {"encoding": encoding or "utf-8"}}
    )
    if sum(len(cell.source) for cell in notebook.cells if cell.cell_type == "code") > MAX_CODE_CHARACTERS:
        raise UnreadableNotebook(f"has over {MAX_CODE_CHARACTERS:,} characters of code")
    return notebook


def _parse(path: Path) -> tuple[list[dict[str, Any]], str]:
    if path.stat().st_size > MAX_BYTES:
        raise UnreadableNotebook(f"is over {MAX_BYTES // 10**6} MB")
    content = path.read_bytes()
    start = content.removeprefix(b"\xef\xbb\xbf").lstrip()[:8].lower()
    if not start.strip(b"\0"):
        raise UnreadableNotebook("is empty")
    for signature, kind in OTHER_FORMATS.items():
        if start.startswith(signature):
            raise UnreadableNotebook(f"is {kind}, not a notebook")
    text, encoding = decoded_with_guess(content)
    try:
        document = json.loads(text, strict=False)
    except RecursionError:
        raise UnreadableNotebook("is nested too deeply to be a notebook") from None
    except ValueError as error:
        if text.lstrip().startswith("{"):
            raise UnreadableNotebook(f"is truncated or damaged ({error})") from None
        raise UnreadableNotebook("is not a notebook (it may be a script or plain text)") from None
    match document:
        case {"cells": list(cells)} | {"worksheets": [{"cells": list(cells)}]}:
            return [cell for cell in cells if isinstance(cell, dict)], encoding
    raise UnreadableNotebook("is JSON, but not a notebook: it has no cells")


def _cell(raw: dict[str, Any]) -> dict[str, Any]:
    metadata = _mapping(raw.get("metadata"))
    marks = _mapping(metadata.get("nbgrader"))
    cell_type = raw["cell_type"] if raw.get("cell_type") in ("code", "raw") else "markdown"
    source = _text(raw.get("source", raw.get("input"))).replace("\r\n", "\n")
    return {
        "cell_type": cell_type,
        "source": source,
        "id": _text(raw.get("id") or metadata.get("id")),  # Colab keeps the id in the metadata.
        "metadata": {
            "nbgrader": {"grade_id": _text(marks.get("grade_id"))},
            UNEDITED: _has_its_checksum(cell_type, source, marks),
        },
        "attachments": {
            _text(name): {
                kind: _text(data) for kind, data in _mapping(bundle).items() if kind.startswith("image/")
            }
            for name, bundle in _mapping(raw.get("attachments")).items()
        },
    }


def _has_its_checksum(cell_type: str, source: str, marks: dict[str, Any]) -> bool:
    cell = NotebookNode(
        cell_type=cell_type, source=source, metadata=NotebookNode(nbgrader=NotebookNode(marks))
    )
    try:
        return compute_checksum(cell) == marks["checksum"]
    except (KeyError, TypeError, ValueError, OverflowError):
        return False


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    return "".join(part for part in parts if isinstance(part, str)).encode(errors="replace").decode()


# The name and id that a student typed into a notebook.

MAX_LENGTH = 100
# A line of a cell, as it stands in the JSON. Read this way, a truncated notebook still has an owner.
LINE = r'{0}(?:(?<="{0})|(?<=\\n{0})) *= *((?:[^"\\]|\\[^n]){{0,1000}})'
NAME_LINE, ID_LINE = re.compile(LINE.format("NAME")), re.compile(LINE.format("STUDENT_ID"))
VALUE = re.compile(r"""(?:""|'')?\s*(?:"([^"]*)"|'(.*?)'(?=\s*(?:#|$))|[“”‘]([^“”’]*)|([^#"']*))""")


class Typed(NamedTuple):
    name: str = ""
    student_id: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return squashed(self.name), id_key(self.student_id)


def typed_in(text: str) -> Typed:
    name, student_id = (
        next(filter(None, map(_value, line.findall(text))), "") for line in (NAME_LINE, ID_LINE)
    )
    return Typed(name, student_id)


def _value(escaped: str) -> str:
    try:
        match = VALUE.match(json.loads(f'"{escaped}"', strict=False))
    except ValueError:
        return ""
    value = "".join(filter(None, match.groups())) if match else ""
    value = "".join(filter(str.isprintable, " ".join(value.split())))[:MAX_LENGTH]
    return (
        value
        if squashed(value) not in ("", "none", "yourname", "yournamehere", "yourid", "yourstudentid")
        else ""
    )
