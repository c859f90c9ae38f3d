"""A notebook of the student edition, made ready to be a page."""

import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from markupsafe import Markup
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.grading.report.rendering import derivation_html
from autograder.publish.material import relinked

TITLE = re.compile(r"^# +(.+)", re.MULTILINE)
HEADING = re.compile(r"^#+ +(.+)", re.MULTILINE)
CELL_SECONDS = 600


def for_mathjax(tex: str) -> Markup:
    return Markup(r'<span class="math">\(%s\)</span>') % tex


def as_derivation(output: NotebookNode) -> Markup | None:
    return derivation_html(output.get("data", {}).get("text/latex", ""), for_mathjax)


def description(output: NotebookNode, section: str) -> str:
    """The alt text of a figure: its own, which `binclass.plots` makes of its titles and labels."""
    return output.get("metadata", {}).get("image/png", {}).get("alt") or f"A figure in “{section}”"


def as_page(notebook: NotebookNode) -> NotebookNode:
    section = ""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            section = [section, *HEADING.findall(cell.source)][-1]
        figures = [each for each in cell.get("outputs", ()) if "image/png" in each.get("data", {})]
        if figures:
            cell.metadata.mystnb = {
                "image": {"alt": " ".join(description(each, section) for each in figures)}
            }
        for output in cell.get("outputs", ()):
            if steps := as_derivation(output):
                output.data = {"text/html": str(steps)}
    return notebook


def link_to_deck(notebook: NotebookNode, address: str) -> None:
    link = Markup('<p class="deck-link"><a href="%s">See this lecture as slides</a></p>') % address
    _change_title(notebook, lambda title: f"# {title}\n\n{link}")


def show_as_model_answers(notebook: NotebookNode, path: str, files: Mapping[str, bytes]) -> None:
    """Says so in its title, and runs it among the edition's files, as a student would."""
    notice = (
        "```{note}\nThese are model answers, with their outputs. Other answers can be just as right.\n```"
    )
    _change_title(notebook, lambda title: f"# Model answers to {title}\n\n{notice}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = path.rpartition("/")[0] + "/"
        for name, content in files.items():
            if name.startswith((folder, "binclass/")):
                write_whole(Path(scratch, name.removeprefix(folder)), content)
        try:
            NotebookClient(notebook, timeout=CELL_SECONDS, record_timing=False).execute(cwd=scratch)
        except CellExecutionError as error:
            raise CourseError(
                f"The site was not built: {path} stops with {error.ename}: {error.evalue}"
            ) from None
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [each for each in cell.outputs if each.get("name") != "stderr"]


def relink(notebook: NotebookNode, path: str, new_path: Callable[[str], str | None]) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = relinked(cell.source, path, new_path)


def _change_title(notebook: NotebookNode, change: Callable[[str], str]) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and TITLE.search(cell.source):
            cell.source = TITLE.sub(lambda title: change(title[1]), cell.source, count=1)
            return
