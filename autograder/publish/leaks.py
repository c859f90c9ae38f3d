"""Searching the student edition for solutions, rubrics, hidden checks and student data."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from autograder.base.decoding import decoded
from autograder.base.errors import CourseError
from autograder.core.cells import RUBRIC, grade_id, is_answer
from autograder.core.typed import typed_in
from autograder.publish.answers import answer_and_rubric
from autograder.publish.material import Material
from autograder.publish.secrets import MARKER, Secrets, words_of
from autograder.publish.settings import FILE_NAME, Settings
from autograder.publish.student_data import Students

LISTED_LEAKS = 20
WORK_FILES = re.compile(
    r"gradebook\.db|feedback\.zip|(grades|roster|worksheet)\.(csv|xlsx)|submission_secret\.txt"
)


def require_no_leaks(files: Mapping[str, bytes], material: Material, settings: Settings) -> None:
    if leaks := _leaks(files, material, settings):
        lines = ["Nothing was published, because students would get these:"]
        lines += [f"  {leak}" for leak in leaks[:LISTED_LEAKS]]
        if len(leaks) > LISTED_LEAKS:
            lines.append(f"  and {len(leaks) - LISTED_LEAKS} more.")
        if any("the solution of" in leak for leak in leaks):
            lines.append(
                f'If an answer is meant to be public, add it to {FILE_NAME}: may_share = ["ASSIGNMENT/CELL"].'
            )
        if any("details of the student" in leak for leak in leaks):
            lines.append(f'If that person is staff, add their id to {FILE_NAME}: may_share = ["ID"].')
        raise CourseError("\n".join(lines))


def _leaks(files: Mapping[str, bytes], material: Material, settings: Settings) -> list[str]:
    """A sentence for each thing in these files that students must not get."""
    secrets = Secrets.of(material, settings)
    given, students = (
        _allowed_cell_texts(material, settings),
        Students.of(material.course, settings.may_share),
    )
    leaks = []
    for path, content in files.items():
        raw = "" if b"\0" in content and content[:2] not in (b"\xff\xfe", b"\xfe\xff") else decoded(content)
        cells = _cells(raw)
        text = "\n".join(_strings(cells)) if cells else raw
        words = words_of(text)
        found = [*secrets.found_in(words, is_lecture=path in material.lectures)]
        found += [
            *_instructors_markers(text),
            *_filled_answers(cells, given),
            *_student_records(path, raw),
            *students.found_in(words),
        ]
        leaks += [f"{path} holds {what}." for what in dict.fromkeys(found)]
    return leaks


def _instructors_markers(text: str) -> Iterator[str]:
    if marker := MARKER.search(text):
        yield f"the marker “{marker[0]}”"
    if RUBRIC.search(text):
        yield "a rubric"
    if re.search(r"^\s*(from|import) autograder\b", text, re.MULTILINE):
        yield "an import of the instructor's package, autograder"


def _allowed_cell_texts(material: Material, settings: Settings) -> dict[str, set[str]]:
    """What a cell with each grade id may say."""
    given: dict[str, set[str]] = {}
    for assignment in material.assignments:
        for template in assignment.templates:
            for cell in filter(grade_id, template.released.cells):
                texts = given.setdefault(grade_id(cell), set())
                texts.add(cell.source)
                if is_answer(cell) and assignment.name in settings.solutions:
                    texts.add(answer_and_rubric(material.course, template.solution(grade_id(cell)))[0])
    return given


def _filled_answers(cells: Sequence[object], given: Mapping[str, set[str]]) -> Iterator[str]:
    """This finds an answer however short it is, and whoever wrote it."""
    for cell in cells:
        match cell:
            case {"metadata": {"nbgrader": {"grade_id": str(name), **marks}}, "source": source}:
                is_changed = name in given and "".join(_strings(source)) not in given[name]
                if is_changed and (marks.get("solution") or marks.get("grade")):
                    yield f"{'an answer' if marks.get('solution') else 'a changed test'} in the cell {name}"
                    return


def _student_records(path: str, raw: str) -> Iterator[str]:
    if WORK_FILES.fullmatch(posixpath.basename(path).lower()):
        yield "student data, to judge by its name"
    if path.endswith(".ipynb") and any(typed_in(raw)):
        yield "a student's typed name or id"


def _cells(text: str) -> list[object]:
    """Empty unless the text is a notebook."""
    try:
        return list(json.loads(text)["cells"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return []


def _strings(value: object) -> Iterator[str]:
    """All the text in cells, their metadata and their outputs, without the pictures."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if not key.startswith("image/"):
                yield from _strings(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner)
    elif isinstance(value, str):
        yield value
