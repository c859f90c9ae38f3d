"""The lectures and handouts as files, and the order in which they are taught."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from autograder.base.errors import CourseError
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.publish import colab
from autograder.publish.links import local_links
from autograder.publish.settings import Settings

INDEX = "lectures/README.md"


@dataclass(frozen=True)
class Material:
    course: Course
    lectures: Mapping[str, NotebookNode]  # By path in the course.
    assignments: tuple[Assignment, ...]

    @classmethod
    def load(cls, course: Course) -> "Material":
        assignments = tuple(Assignment.load(course, name) for name in course.assignments())
        return cls(course, read_lectures(course.root), assignments)

    def lecture_files(self, settings: Settings) -> dict[str, bytes]:
        """A lecture whose cells are already right keeps its bytes."""
        files = {}
        for path, lecture in self.lectures.items():
            wanted = colab.linked(lecture, settings, path)
            files[path] = (self.course.root / path).read_bytes() if wanted == lecture else as_bytes(wanted)
        return files

    def in_teaching_order(self, assignments: Iterable[Assignment]) -> dict[str, NotebookNode]:
        """As the lectures' index links to them. A folder that it links to twice gives one notebook first."""
        waiting = dict(self.lectures) | {
            f"{folder_of(assignment.name)}/{template.name}.ipynb": template.released
            for assignment in assignments
            for template in assignment.templates
        }
        index = self.course.root / INDEX
        links = local_links(index.read_text(encoding="utf-8"), INDEX) if index.exists() else []
        ordered = {}
        for place, link in enumerate(links):
            meant = [path for path in waiting if link in (path, posixpath.dirname(path))]
            for path in meant[:1] if link in links[place + 1 :] else meant:
                ordered[path] = waiting.pop(path)
        return ordered | waiting


def read_lectures(root: Path) -> dict[str, NotebookNode]:
    lectures = {}
    for path in sorted(root.glob("lectures/[!.]*.ipynb")):
        try:
            lectures[f"lectures/{path.name}"] = nbformat.read(path, as_version=4)
        except (ValueError, AttributeError, nbformat.ValidationError) as error:
            raise CourseError(f"{path} cannot be read as a notebook: {error}") from error
    return lectures


def folder_of(assignment: str) -> str:
    return f"{'labs' if assignment.startswith('lab') else 'homework'}/{assignment}"


def handout(assignment: Assignment, settings: Settings) -> dict[str, bytes]:
    """What a student gets, by file name. Held back, it has no place on GitHub for Colab to open."""
    notebooks = {f"{each.name}.ipynb": each.released for each in assignment.templates}
    if assignment.name not in settings.hold_back:
        folder = folder_of(assignment.name)
        notebooks = {
            name: colab.linked(each, settings, f"{folder}/{name}") for name, each in notebooks.items()
        }
    return {name: as_bytes(each) for name, each in notebooks.items()} | files_beside(assignment)


def handout_files(assignments: Iterable[Assignment], settings: Settings) -> dict[str, bytes]:
    return {
        f"{folder_of(assignment.name)}/{name}": content
        for assignment in assignments
        for name, content in handout(assignment, settings).items()
    }


def files_beside(assignment: Assignment) -> dict[str, bytes]:
    return {name: path.read_bytes() for name, path in assignment.files.items()}


def as_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()


def title_of(path: str, notebook: NotebookNode) -> str:
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# +(.+)", prose, re.MULTILINE)
    return heading[1].strip() if heading else Path(path).stem
