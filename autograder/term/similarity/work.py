"""What each student wrote, question by question, taken from their repaired notebooks."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from autograder.base.errors import CourseError
from autograder.base.names import listing
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.results import ClassResults, StudentResult

MAX_CELL_CHARACTERS = 20_000
MAX_WORK_CHARACTERS = 200_000
PASTED_PICTURE = re.compile(r"data:image/[\w.+-]{1,20};base64,[\w+/=]+")
IDENTITY_LINE = re.compile(r"^(?:NAME|STUDENT_ID|COLLABORATORS) *=.*\n?", re.MULTILINE)
NO_QUESTION = "other cells"


@dataclass(frozen=True)
class Text:
    """The text of one cell."""

    source: str
    is_code: bool


@dataclass(frozen=True)
class Work:
    """One submission. A group has one for all its members."""

    student: StudentResult
    answers: Mapping[str, Sequence[Text]]  # By the question's column in grades.csv.

    @property
    def authors(self) -> set[str]:
        return {self.student.student_id, *self.student.group}

    @property
    def texts(self) -> list[Text]:
        return [text for answer in self.answers.values() for text in answer]


def read_class(course: Course, assignment: Assignment, results: ClassResults) -> tuple[list[Work], list[str]]:
    """The graded submissions that are not blank, and remarks on what was not read."""
    columns = {(item.notebook, item.name): item.column for item in results.items}
    works, too_long = [], []
    for student in _one_for_each_submission(results.students):
        folder = course.autograded(student.work_id, assignment.name)
        written = [
            (columns.get((template.name, question), NO_QUESTION), text)
            for template in assignment.templates
            for question, text in _written(
                _read_cells(folder / f"{template.name}.ipynb", assignment), template
            )
        ]
        answers, is_cut = _within_limits(written)
        if answers:
            works.append(Work(student, answers))
        if is_cut:
            too_long.append(student.student_id)
    outdated = [work.student.student_id for work in works if work.student.is_outdated]
    remarks = {
        f"Only the first {MAX_CELL_CHARACTERS:,} characters of a cell and {MAX_WORK_CHARACTERS:,} of a "
        "submission are compared. These have more": too_long,
        "These are compared as they were last graded, and may have changed since": outdated,
    }
    return works, [f"{remark}: {listing(ids)}." for remark, ids in remarks.items() if ids]


def _one_for_each_submission(students: Iterable[StudentResult]) -> list[StudentResult]:
    submissions: dict[str, StudentResult] = {}
    for student in students:
        if student.marks:
            submissions.setdefault(student.work_id, student)
    return list(submissions.values())


def _read_cells(path: Path, assignment: Assignment) -> list[NotebookNode]:
    try:
        document = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        raise CourseError(
            f"{path} is missing or damaged. Delete its folder, and run `course grade {assignment.name}`."
        ) from None
    # Without the outputs, which are most of the file. Plain nbgrader saves a source as a list of lines.
    return [
        nbformat.from_dict(cell | {"outputs": [], "source": "".join(cell["source"])})
        for cell in document["cells"]
    ]


def _written(notebook: Sequence[NotebookNode], template: Template) -> Iterator[tuple[str, Text]]:
    """Each cell that the student added or changed, with the grade id of its question."""
    handed_out = {cells.grade_id(cell): cell.source for cell in template.released.cells}
    unchanged = {cell.source for cell in template.released.cells}
    for cell, question in zip(notebook, _questions(notebook), strict=True):
        if cells.is_protected(cell) or cell.source in unchanged:
            continue
        source = PASTED_PICTURE.sub("picture", IDENTITY_LINE.sub("", cell.source))
        if not cells.is_untouched(source, handed_out.get(cells.grade_id(cell), "")):
            yield question, Text(source, cell.cell_type == "code")


def _questions(notebook: Sequence[NotebookNode]) -> list[str]:
    """A cell belongs to the next scored cell. One added right after a scored cell belongs to that one."""
    questions: list[str] = []
    latest = ""
    for position, cell in enumerate(notebook):
        if cells.is_scored(cell):
            latest = cells.grade_id(cell)
            questions += [latest] * (position + 1 - len(questions))
        elif latest and cells.is_own(cell) and len(questions) == position:
            questions.append(latest)
    return questions + [latest] * (len(notebook) - len(questions))


def _within_limits(written: Iterable[tuple[str, Text]]) -> tuple[dict[str, list[Text]], bool]:
    """The texts by question, and whether any was cut."""
    answers: dict[str, list[Text]] = defaultdict(list)
    room, is_cut = MAX_WORK_CHARACTERS, False
    for question, text in written:
        kept = text.source[: min(MAX_CELL_CHARACTERS, room)]
        room, is_cut = room - len(kept), is_cut or kept != text.source
        if kept:
            answers[question].append(Text(kept, text.is_code))
    return dict(answers), is_cut
