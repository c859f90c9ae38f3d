"""Reading a notebook that a student sent: what they wrote, what they saw, and who they say they are."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import compute_checksum

from autograder.base.names import id_key, squashed
from autograder.base.text_files import decoded_with_guess
from autograder.core.cells import RAN, SAVED_OUTPUTS
from autograder.core.code import statements

MAX_BYTES = 50_000_000
MAX_CELLS = 2000
MAX_CODE_CHARACTERS = 2_000_000
MAX_SAVED_OUTPUTS, MAX_SAVED_TEXT, MAX_SAVED_PICTURE = 50, 20_000, 2_000_000  # For a cell, and in characters.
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
    """Cells with their type, text, id, grade id and attachments. Outputs move into the metadata."""
    cells, code_page = _parse(path)
    if len(cells) > MAX_CELLS:
        raise UnreadableNotebook(f"has over {MAX_CELLS:,} cells")
    notebook = nbformat.from_dict({"cells": list(map(_cell, cells)), "metadata": {"code_page": code_page}})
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
    text, code_page = decoded_with_guess(content)
    try:
        document = json.loads(text, strict=False)
    except RecursionError:
        raise UnreadableNotebook("is nested too deeply to be a notebook") from None
    except ValueError as error:
        if not text.lstrip().startswith("{"):
            raise UnreadableNotebook("is not a notebook (it may be a script or plain text)") from None
        if code_page:  # A file that is cut in the middle of a letter is not UTF-8 either.
            cause = f"was not saved as UTF-8, or is cut short, and cannot be read as {code_page}"
            raise UnreadableNotebook(cause) from None
        raise UnreadableNotebook(f"is truncated or damaged ({error})") from None
    match document:
        case {"cells": list(cells)} | {"worksheets": [{"cells": list(cells)}]}:
            return [cell for cell in cells if isinstance(cell, dict)], code_page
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
            **(_saved_run(raw) if cell_type == "code" else {}),
        },
        "attachments": {
            _text(name): {
                kind: _text(data) for kind, data in _mapping(bundle).items() if kind.startswith("image/")
            }
            for name, bundle in _mapping(raw.get("attachments")).items()
        },
    }


def _saved_run(raw: dict[str, Any]) -> dict[str, Any]:
    """Colab clears the counts of an earlier session, but keeps its outputs and its own record of the run."""
    outputs = list(map(_mapping, raw["outputs"])) if isinstance(raw.get("outputs"), list) else []
    in_colab = _mapping(_mapping(raw.get("metadata")).get("executionInfo")).get("status")
    has_run = bool(outputs or in_colab == "ok" or isinstance(raw.get("execution_count"), int))
    has_failed = any(output.get("output_type") == "error" for output in outputs)
    shown = filter(None, map(_saved_output, outputs[:MAX_SAVED_OUTPUTS]))
    return {RAN: has_run and not has_failed, SAVED_OUTPUTS: list(shown)}


def _saved_output(output: dict[str, Any]) -> dict[str, Any] | None:
    """Only its plain text and its picture."""
    if output.get("output_type") == "stream":
        return {"output_type": "stream", "name": "stdout", "text": _text(output.get("text"))[:MAX_SAVED_TEXT]}
    if output.get("output_type") == "error":
        name, value = (_text(output.get(key))[:MAX_SAVED_TEXT] for key in ("ename", "evalue"))
        return {"output_type": "error", "ename": name, "evalue": value, "traceback": [f"{name}: {value}"]}
    given = _mapping(output.get("data"))
    data = {kind: _text(given.get(kind)) for kind in ("image/png", "image/jpeg")}
    data = {kind: picture for kind, picture in data.items() if 0 < len(picture) <= MAX_SAVED_PICTURE}
    if text := _text(given.get("text/plain")):
        data["text/plain"] = text[:MAX_SAVED_TEXT]
    return {"output_type": "display_data", "data": data, "metadata": {}} if data else None


def _has_its_checksum(cell_type: str, source: str, marks: dict[str, Any]) -> bool:
    metadata = NotebookNode(nbgrader=NotebookNode(marks))
    cell = NotebookNode(cell_type=cell_type, source=source, metadata=metadata)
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
ASSIGNS = re.compile(r"(NAME|STUDENT_ID)\b.{0,1000}")
# A value with a slip in it, such as curly quotes or none.
MISTYPED = re.compile(
    r"""\w+ *= *(?:""|'')?\s*(?:"([^"]*)"|'(.*?)'(?=\s*(?:#|$))|[“”‘]([^“”’]*)|([^#"']*))"""
)
JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
# Not a slash, which many ids hold. Spaces separate two ids only if each has many digits.
BETWEEN_IDS = re.compile(r"\s*[,;&+、，；]\s*|\s+and\s+|(?<=\d{3})\s+(?=\D{0,2}\d{4})")
PLACEHOLDERS = ("", "none", "yourname", "yournamehere", "yourid", "yourstudentid")


class Typed(NamedTuple):
    name: str = ""
    student_id: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return squashed(self.name), id_key(self.student_id)

    @property
    def ids(self) -> tuple[str, ...]:
        """Partners type their ids on one line."""
        return tuple(filter(None, BETWEEN_IDS.split(self.student_id)))


def typed_in(text: str) -> Typed:
    """From the text of a notebook's file. Even a truncated one has an owner."""
    try:
        cells = [_mapping(cell) for cell in json.loads(text, strict=False)["cells"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        return typed_in_code(_strings_in(text))
    code = typed_in_code(_text(cell.get("source")) for cell in cells if cell.get("cell_type") == "code")
    return code if any(code) else typed_in_code(_text(cell.get("source")) for cell in cells)


def typed_in_code(sources: Iterable[str]) -> Typed:
    """As on Run All, the last id counts, or the last above the cell that shows a personal task.

    The first name counts, because a student's own code may use `NAME` for something else.
    """
    names, ids, mistyped_ids = list[str](), list[str](), list[str]()
    for line in (line for source in sources for line in source.splitlines()):
        if ids and "variants.mine(" in line.partition("#")[0]:
            break
        if not ASSIGNS.fullmatch(line):
            continue
        values, slip = dict(_assigned(line)), MISTYPED.match(line)
        is_mistyped = not values
        if is_mistyped and slip:
            values = {line.partition("=")[0].strip(): "".join(filter(None, slip.groups()))}
        names += _tidied(values.get("NAME", ""))
        (mistyped_ids if is_mistyped else ids).extend(_tidied(values.get("STUDENT_ID", "")))
    return Typed([*names, ""][0], [*reversed(ids), *mistyped_ids, ""][0])


def _strings_in(damaged: str) -> Iterator[str]:
    for found in JSON_STRING.finditer(damaged):
        with suppress(ValueError):
            yield json.loads(found[0], strict=False)


def _assigned(line: str) -> Iterator[tuple[str, str]]:
    """Each variable that the line sets to a constant, with that as text."""
    for statement in statements(line) or ():
        match statement:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                pairs = list(zip(targets, values, strict=False))
            case ast.Assign([target], value) | ast.AnnAssign(target, value=ast.expr() as value):
                pairs = [(target, value)]
            case _:
                pairs = []
        for target, value in pairs:
            with suppress(ValueError, TypeError, RecursionError):
                typed = ast.literal_eval(value) or ""
                several = typed if isinstance(typed, list | tuple) else [typed]
                yield ast.unparse(target), ", ".join(map(str, several))


def _tidied(value: str) -> list[str]:
    """Empty if it says nothing."""
    value = "".join(filter(str.isprintable, " ".join(value.split())))[:MAX_LENGTH]
    return [] if squashed(value) in PLACEHOLDERS else [value]
