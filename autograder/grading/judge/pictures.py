"""Pictures that a student handed in beside a notebook, put inside it so that every page can show them."""

import base64
import mimetypes
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode

from autograder.core import cells

PICTURE_TYPES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp")
MAX_BYTES = 20_000_000  # For one notebook.
ADDRESS = re.compile(
    r"\]\( ?<([^<>\n]{1,300})>"  # ![text](<my plot.png>)
    r"|\]\( ?((?:[^\s()]|\(\w{0,9}\)){1,300})"  # ![text](plot(1).png)
    r"""|\bsrc=["']([^"'<>\n]{1,300})"""  # <img src="plot.png">
    r"|^\[[^\]\n]{1,300}\]: *(\S{1,300})",  # [name]: plot.png
    re.MULTILINE,
)


def attach_pictures(notebook: NotebookNode, files: Mapping[str, Path]) -> None:
    """Each picture that the student's text names becomes an attachment of that cell, under that address."""
    pictures = {name: path for name, path in files.items() if mimetypes.guess_type(name)[0] in PICTURE_TYPES}
    # An LMS drops folders, and an address may be a path on the student's own computer.
    by_file_name = {_file_name(name): name for name in pictures}
    room = MAX_BYTES
    for cell in notebook.cells:
        if not (pictures and cell.cell_type == "markdown" and cells.is_students(cell)):
            continue
        for address in dict.fromkeys(unquote("".join(each)) for each in ADDRESS.findall(cell.source)):
            name = address.removeprefix("./")
            name = name if name in pictures else by_file_name.get(_file_name(address), "")
            is_pasted = address.removeprefix("attachment:") in cell.get("attachments", {})
            if name and not is_pasted and (size := pictures[name].stat().st_size) <= room:
                room -= size
                content = base64.b64encode(pictures[name].read_bytes()).decode()
                bundle = {mimetypes.guess_type(name)[0]: content}
                cell.attachments = {**cell.get("attachments", {}), address: bundle}


def _file_name(address: str) -> str:
    return re.split(r"[/\\:]", address)[-1].casefold()
