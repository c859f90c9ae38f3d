"""An assignment's notebooks in their three forms, made by nbgrader's own preprocessors."""

import contextlib
import copy
import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.converters import GenerateAssignment
from nbgrader.preprocessors import IncludeHeaderFooter, InstantiateTests, SaveCells
from traitlets.utils.importstring import import_item

from autograder.base.errors import CourseError
from autograder.core.cells import grade_id, is_scored, points
from autograder.core.course import QUIET, Course
from autograder.core.leftovers import ClearLeftovers


@dataclass(frozen=True)
class Template:
    name: str
    source: NotebookNode  # With the solutions, and with any header, footer and generated tests.
    master: NotebookNode  # Without them, but with the hidden tests: what the gradebook holds.
    released: NotebookNode  # What the student gets.

    def solution(self, name: str) -> str:
        """The reference's text in the cell with this grade id."""
        return next((cell.source for cell in self.source.cells if name and grade_id(cell) == name), "")


@dataclass(frozen=True)
class Assignment:
    name: str
    templates: tuple[Template, ...]
    files: Mapping[str, Path]  # What lies beside the notebooks, by relative name.
    editable_files: tuple[str, ...] = ()  # Those of them that each student must hand in.

    @classmethod
    def load(cls, course: Course, name: str) -> "Assignment":
        folder = _source_folder(course, name)
        with contextlib.chdir(course.root):  # nbgrader's steps look there for a header or autotests.yml.
            templates = tuple(_template(course, name, path) for path in sorted(folder.glob("*.ipynb")))
        files = _files_beside(folder, [*course.sources.ignore, "*.ipynb"])
        editable = course.config.Autograde.get("exclude_overwriting", {})
        editable = editable if isinstance(editable, dict) else editable.get_value({})
        return cls(name, templates, files, tuple(Path(each).as_posix() for each in editable.get(name, ())))

    @property
    def max_points(self) -> float:
        return sum(points(cell) for each in self.templates for cell in each.master.cells if is_scored(cell))

    def files_with(self, submitted: Mapping[str, Path]) -> dict[str, Path]:
        """What lies beside a student's notebook when it runs."""
        # The instructor's copy of an editable file may be its solution, so a student's run never has it.
        given = {name: path for name, path in self.files.items() if name not in self.editable_files}
        return {**submitted, **given}


def _files_beside(folder: Path, ignored: list[str]) -> dict[str, Path]:
    """nbgrader's own search ignores nothing in a folder whose path holds a sign such as `[`."""
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        path.as_posix(): folder / path
        for path in paths
        if not any(fnmatch(name, pattern) for name in path.parts for pattern in ignored)
    }


def _source_folder(course: Course, name: str) -> Path:
    names = course.assignments()
    if name not in names:
        guess = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, names, n=1))
        raise CourseError(f"There is no assignment named {name}.{guess} The course has: {', '.join(names)}.")
    return course.source(name)


def _template(course: Course, assignment: str, path: Path) -> Template:
    steps = course.config.GenerateAssignment.get("preprocessors", GenerateAssignment.preprocessors.default())
    if not isinstance(steps, list):
        steps = steps.get_value(GenerateAssignment.preprocessors.default())
    resources = {
        "nbgrader": {"assignment": assignment, "notebook": path.stem, "student": "."},
        "metadata": {"name": path.stem, "path": str(path.parent)},
    }
    try:
        source = nbformat.read(path, as_version=4)
        notebook = master = copy.deepcopy(source)
        for step in (import_item(step) if isinstance(step, str) else step for step in steps):
            if issubclass(step, SaveCells):
                master = copy.deepcopy(notebook)
            elif (preprocessor := step(config=course.config, log=QUIET)).enabled:
                notebook, resources = preprocessor.preprocess(notebook, resources)
                if isinstance(preprocessor, IncludeHeaderFooter | InstantiateTests):
                    source = copy.deepcopy(notebook)
        for handout in (master, notebook):
            ClearLeftovers().preprocess(handout, resources)
    except Exception as error:
        raise CourseError(f"nbgrader cannot make an assignment of {path}: {error}") from error
    return Template(path.stem, source, master, notebook)
