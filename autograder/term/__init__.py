"""What looks across a class or a term: totals over all assignments, and similar submissions."""

from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader

from autograder.base.files import write_whole
from autograder.grading.report.rendering import PAGES

# The templates of this package. They extend those of the class report.

TEMPLATES = PAGES.overlay(
    loader=ChoiceLoader([PackageLoader("autograder.term"), PackageLoader("autograder.grading.report")])
)


def write_page(path: Path, template: str, **values: Any) -> None:
    write_whole(path, f"<!DOCTYPE html>\n{TEMPLATES.get_template(template).render(**values)}")
