"""Formgrader's page, which shows one whole notebook. Formgrader's own scripts load and save the marks."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup
from nbformat import NotebookNode
from nbgrader.coursedir import CourseDirectory
from traitlets import Unicode, default
from traitlets.config import Configurable

from autograder.base.files import files_under
from autograder.core import cells, rubric
from autograder.core.variants import for_variant, stamp_of
from autograder.grading.report.notebook_html import (
    cell_html,
    pictures_among,
    read_graded,
    with_additions,
)
from autograder.grading.report.pages import PAGES
from autograder.grading.report.prose import prose

TEMPLATES = PAGES.overlay(
    loader=ChoiceLoader([PackageLoader("autograder.marking"), PackageLoader("autograder.grading.report")])
)
COMMENT_SIGN = rubric.COMMENT_SIGN


@dataclass(frozen=True)
class Guide:
    """What the source says about one answer. It is for the marker's eyes alone."""

    model: Markup
    rubric: Markup


@dataclass(frozen=True)
class Passage:
    cell: NotebookNode
    html: Markup
    guide: Guide | None


class MarkingPage(Configurable):
    """An nbconvert filter, from a graded notebook to the whole page."""

    source_folder = Unicode(help="Where the source notebooks are, with {assignment} for its name.").tag(
        config=True
    )

    site_assignment = Unicode(help="The assignment that the marking site serves, if there is one.").tag(
        config=True
    )

    @default("source_folder")
    def _default_source_folder(self) -> str:
        directory = CourseDirectory(parent=self)
        return directory.format_path(directory.source_directory, ".", "{assignment}")

    def __call__(self, notebook: NotebookNode, resources: Mapping[str, Any]) -> Markup:
        folder = Path(self.source_folder.replace("{assignment}", resources["assignment_id"]))
        source = folder / f"{resources['notebook_id']}.ipynb"
        pictures = pictures_among(files_under(folder))
        answers = filter(cells.is_answer, read_graded(source).cells if source.exists() else ())
        variant = stamp_of(notebook)
        guides = {cells.grade_id(cell): self._guide(for_variant(cell, variant), pictures) for cell in answers}
        passages = [
            Passage(
                group[0],
                Markup().join(cell_html(cell, pictures) for cell in group),
                guides.get(cells.grade_id(group[0])),
            )
            for group in with_additions(notebook)
        ]
        page = TEMPLATES.get_template("whole_notebook.html").render(
            passages=passages,
            resources=resources,
            cells=cells,
            variant=variant,
            nonce=secrets.token_urlsafe(),
            has_site=self.site_assignment == resources["assignment_id"],
        )
        return Markup(f"<!DOCTYPE html>\n{page}")

    def _guide(self, cell: NotebookNode, pictures: Mapping[str, str]) -> Guide:
        model = NotebookNode(cell, source=rubric.split(cell.source, self.config)[0], outputs=[])
        found = rubric.rubric_of(cell, self.config)
        items = "\n".join(f"- **{item.points:g}** {item.text}" for item in found.items)
        # In a prose rubric, a criterion that ends its line keeps a line to itself.
        guidance = re.sub(r"(?<=[.;])\n", "  \n", found.guidance)
        return Guide(cell_html(model, pictures), prose(f"{guidance}\n\n{items}".strip()))
