"""An assignment: its notebooks in three forms, and the handouts that went out."""

import copy
import difflib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import jsonschema
import nbformat
from nbformat import NotebookNode
from nbgrader import api
from nbgrader.converters import GenerateAssignment
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.preprocessors import CheckCellMetadata, IncludeHeaderFooter, InstantiateTests, SaveCells
from traitlets.utils.importstring import import_item

from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.core.cells import grade_id, is_scored, points
from autograder.core.course import QUIET, Course
from autograder.core.layout import GRADER_ONLY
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
    files: Mapping[str, Path]  # What lies beside the notebooks, by relative name, without `grader_only/`.
    editable_files: tuple[str, ...] = ()  # Those of them that each student must hand in.

    @classmethod
    def load(cls, course: Course, name: str, *, runs_autotests: bool = True) -> "Assignment":
        if name not in (names := course.assignments()):
            guess = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(name, names, n=1))
            known = f"The course has: {', '.join(names)}."
            raise CourseError(f"There is no assignment named {name}.{guess} {known}")
        folder = course.source(name)
        with chdir(course.root):  # nbgrader's steps look there for a header or autotests.yml.
            paths = sorted(folder.glob("*.ipynb"))
            templates = tuple(_template(course, name, path, runs_autotests) for path in paths)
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


def _files_beside(folder: Path, ignored: list[str], above: tuple[Path, ...] = ()) -> dict[str, Path]:
    """nbgrader's own search follows no link to a folder, and ignores nothing if the path holds a `[`."""
    files, above = dict[str, Path](), (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        target = path.resolve()
        if GRADER_ONLY in (path.name, *target.parts) or any(fnmatch(path.name, each) for each in ignored):
            continue
        if any(each.is_relative_to(target) for each in above):
            raise CourseError(f"{path} is a link to a folder that holds it. Link to the data's own folder.")
        if path.is_dir():
            inner = _files_beside(path, ignored, above)
            files |= {f"{path.name}/{name}": each for name, each in inner.items()}
        elif path.is_file():
            files[path.name] = path
        elif path.is_symlink() and not path.name.startswith("."):  # An editor's lock is such a link.
            raise CourseError(f"{path} is a link to {target}, which is not there. Restore or delete it.")
    return files


def _template(course: Course, assignment: str, path: Path, runs_autotests: bool) -> Template:
    usual = GenerateAssignment.preprocessors.default()
    steps = course.config.GenerateAssignment.get("preprocessors", usual)
    steps = steps if isinstance(steps, list) else steps.get_value(usual)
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
            elif (issubclass(step, InstantiateTests) and not runs_autotests) or (
                step is CheckCellMetadata and _has_sound_metadata(notebook)
            ):
                continue
            elif (preprocessor := step(config=course.config, log=QUIET)).enabled:
                notebook, resources = preprocessor.preprocess(notebook, resources)
                if isinstance(preprocessor, IncludeHeaderFooter | InstantiateTests):
                    source = copy.deepcopy(notebook)
        for handout in (master, notebook):
            ClearLeftovers().preprocess(handout, resources)
    except Exception as error:
        raise CourseError(f"nbgrader cannot make an assignment of {path}: {error}") from error
    return Template(path.stem, source, master, notebook)


def _has_sound_metadata(notebook: NotebookNode) -> bool:
    """nbgrader's own step checks its schema again for every cell, which is most of the time of a load."""
    validator = MetadataValidator()
    schema = jsonschema.Draft4Validator(validator.schema)
    validator.schema = {"$schema": validator.schema["$schema"]}  # It still applies its other rules.
    try:
        validator.validate_nb(notebook)
    except Exception:  # That step then says what is wrong.
        return False
    marked = (cell for cell in notebook.cells if "nbgrader" in cell.metadata)
    return all(schema.is_valid(cell.metadata.nbgrader) for cell in marked)


# Every form in which an assignment was handed out is kept in `handouts/`, in the work folder.
# The source may change after students have their copies, and repair compares a copy with its own handout.

Handouts = Mapping[str, Sequence[NotebookNode]]  # By the notebook's name.
ROLES = ("grade", "solution", "locked", "task")


def keep_handouts(gradebook: api.Gradebook, course: Course, assignment: Assignment) -> None:
    """Call it before `release/` and the gradebook's cells are replaced, as they may show an earlier form."""
    for template in assignment.templates:
        folder = _folder(course, assignment.name, template)
        found = [template.released.cells]
        with suppress(OSError, ValueError, nbformat.ValidationError):
            released = course.workdir / "release" / assignment.name / f"{template.name}.ipynb"
            found.append(nbformat.read(released, as_version=4).cells)
        if not folder.exists():
            with suppress(api.MissingEntry):
                recorded = gradebook.find_notebook(template.name, assignment.name)
                found.append(list(_recorded(recorded, template)))
        for each in reversed(found):
            text = json.dumps({"cells": [_essentials(cell) for cell in each]}, indent=1)
            if not (path := folder / f"{digest([text])[:16]}.json").exists():
                write_whole(path, text)


def load_handouts(course: Course, assignment: Assignment) -> Handouts:
    folders = {each.name: _folder(course, assignment.name, each) for each in assignment.templates}
    return {name: list(map(_read, sorted(folder.glob("*.json")))) for name, folder in folders.items()}


def _folder(course: Course, assignment: str, template: Template) -> Path:
    return course.workdir / "handouts" / assignment / template.name


def _read(path: Path) -> NotebookNode:
    try:
        return nbformat.from_dict({"cells": json.loads(path.read_bytes())["cells"]})
    except (ValueError, KeyError, TypeError):
        raise CourseError(f"{path} is damaged. Restore it or delete it, and run this again.") from None


def _essentials(cell: NotebookNode) -> dict[str, object]:
    given = cell.metadata.get("nbgrader", {})
    roles = {role: bool(given.get(role)) for role in ROLES} | {"grade_id": grade_id(cell)}
    text = {"cell_type": cell.cell_type, "source": cell.source}
    return text | {"id": cell.get("id", ""), "metadata": {"nbgrader": roles}}


def _recorded(notebook: api.Notebook, template: Template) -> Iterator[NotebookNode]:
    """The gradebook has only nbgrader's own cells, in no order. Today's handout gives the rest."""
    rows = {row.name: row for row in notebook.source_cells}
    masters = {grade_id(cell): cell.source for cell in template.master.cells}
    for cell in template.released.cells:
        name = grade_id(cell)
        if row := rows.pop(name, None):
            yield cell if row.source == masters.get(name) else NotebookNode(cell, source=row.source)
        elif not any(cell.metadata.get("nbgrader", {}).get(role) for role in ROLES):
            yield cell
    answers, graded = ({row.name for row in each} for each in (notebook.solution_cells, notebook.grade_cells))
    for name, row in sorted(rows.items()):
        roles = {"grade_id": name, "solution": name in answers, "grade": name in graded, "locked": row.locked}
        metadata = NotebookNode(nbgrader=NotebookNode(roles))
        yield NotebookNode(cell_type=row.cell_type, source=row.source or "", metadata=metadata)
