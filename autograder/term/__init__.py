"""What looks across a class or a term: totals over all assignments, and similar submissions."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.grading.report.rendering import PAGES
from autograder.lms.sheets import BOM, csv_line

# The templates of this package. They extend those of the class report.

TEMPLATES = PAGES.overlay(
    loader=ChoiceLoader([PackageLoader("autograder.term"), PackageLoader("autograder.grading.report")])
)


def write_page(path: Path, template: str, **values: Any) -> None:
    write_whole(path, f"<!DOCTYPE html>\n{TEMPLATES.get_template(template).render(**values)}")


def write_csv(path: Path, rows: Iterable[Iterable[str]]) -> None:
    write_whole(path, BOM + "".join(map(csv_line, rows)))


def refuse_rows(heading: str, faults: Sequence[str], limit: int = 20) -> None:
    if faults:
        more = [f"and {len(faults) - limit} more."] if faults[limit:] else []
        raise CourseError("\n  ".join([heading, *faults[:limit], *more]))
