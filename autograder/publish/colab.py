"""The badge that opens a notebook in Colab, and the cell that brings the kit there."""

import copy
import glob
import json
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode

from autograder.core.cells import is_answer
from autograder.publish.settings import Settings

COLAB = "https://colab.research.google.com"
BADGE_ID, SET_UP_ID = "colab-badge", "colab-set-up"

FROM_GITHUB = """\
# On Colab, this installs the course's kit. Where you already have the kit, it does nothing.
import importlib.util

if not importlib.util.find_spec("binclass"):
    %pip install --quiet --no-deps git+https://github.com/{repo}@{branch}
    importlib.invalidate_caches()"""

FROM_ZIP = """\
# On Colab, upload the zip that this notebook came in to the Files pane, on the left. Then run this cell.
# Where you already have the course's kit, it does nothing.
import glob
import importlib.util
import shutil
import sys

if not importlib.util.find_spec("binclass"):
    for uploaded in glob.glob({zips}):
        shutil.unpack_archive(uploaded, "kit")
    assert glob.glob({kit}), {request}
    sys.path.append({folder})
    importlib.invalidate_caches()"""


def badge(settings: Settings, path: str) -> str:
    address = f"{COLAB}/github/{settings.repo}/blob/{settings.branch}/{quote(path)}"
    return f"[![Open in Colab]({COLAB}/assets/colab-badge.svg)]({address})"


def linked(notebook: NotebookNode, settings: Settings, path: str) -> NotebookNode:
    """The notebook as it stands at this path in the student edition."""
    if not settings.repo:
        return without_colab(notebook)
    result = _with_set_up(notebook, FROM_GITHUB.format(repo=settings.repo, branch=settings.branch))
    result.cells.insert(0, _cell(notebook, BADGE_ID, "markdown", badge(settings, path)))
    return result


def for_zip(notebook: NotebookNode, assignment: str) -> NotebookNode:
    """The notebook as it stands in the release zip, which needs no repository."""
    texts = {
        "zips": f"{glob.escape(assignment)}*.zip",  # A second download is named "hw8 (1).zip".
        "kit": f"kit/{glob.escape(assignment)}/binclass",
        "folder": f"kit/{assignment}",
        "request": f"First upload {assignment}.zip.",
    }
    literals = {key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()}
    return _with_set_up(notebook, FROM_ZIP.format(**literals))


def without_colab(notebook: NotebookNode) -> NotebookNode:
    result = copy.copy(notebook)
    result.cells = [cell for cell in notebook.cells if _id(cell) not in (BADGE_ID, SET_UP_ID)]
    return result


def _with_set_up(notebook: NotebookNode, source: str) -> NotebookNode:
    set_up = _cell(notebook, SET_UP_ID, "code", source)
    set_up.metadata.tags = ["remove-cell"]  # From the website.
    # Running a lecture numbers this cell too, and that is no drift.
    counts = (cell.get("execution_count") for cell in notebook.cells if _id(cell) == SET_UP_ID)
    set_up.update(outputs=[], execution_count=next(counts, None))
    result = without_colab(notebook)
    has_title = any(cell.cell_type == "markdown" and not is_answer(cell) for cell in result.cells[:1])
    result.cells.insert(int(has_title), set_up)
    return result


def _cell(notebook: NotebookNode, name: str, cell_type: str, source: str) -> NotebookNode:
    # Colab saves format 4.0, which has a place for the id only in the metadata.
    metadata = {"id": name, "slideshow": {"slide_type": "skip"}}
    cell = {"cell_type": cell_type, "metadata": metadata, "source": source}
    return nbformat.from_dict(cell | ({"id": name} if notebook.nbformat_minor >= 5 else {}))


def _id(cell: NotebookNode) -> str:
    return cell.metadata.get("id") or cell.get("id", "")
