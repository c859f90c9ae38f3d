"""Searching the student edition for solutions, rubrics, hidden checks and student data."""

import ast
import copy
import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode
from sqlalchemy.exc import DatabaseError

from autograder.base.errors import CourseError
from autograder.base.text_files import decoded
from autograder.core import rubric
from autograder.core.assignment import Template
from autograder.core.cells import RUBRIC, grade_id, is_answer
from autograder.core.code import statements
from autograder.core.course import Course
from autograder.core.notebook_file import typed_in
from autograder.grading.record.internals import students_in
from autograder.lms.roster import load_roster
from autograder.publish.material import FILE_NAME, Material, Settings

# What a source has that its handout lacks: model answers to release, and everything else to keep back.


def model_answers(course: Course, template: Template) -> NotebookNode:
    """The handout with the reference's answers filled in. It has no rubric and no hidden test."""
    notebook = copy.deepcopy(template.released)
    solved = {grade_id(cell): cell for cell in template.source.cells}
    for cell in filter(is_answer, notebook.cells):
        solution = solved[grade_id(cell)]
        cell.source = answer_and_rubric(course, solution.source)[0]
        cell.pop("attachments", None)
        pasted = solution.get("attachments", {})
        if shown := {name: each for name, each in pasted.items() if name in unquote(cell.source)}:
            cell.attachments = shown
    return notebook


def answer_and_rubric(course: Course, source: str) -> tuple[str, str]:
    return rubric.split(source, course.config)


# The text that students must not get, and how to recognise it however it has been laid out.

# A lecture may rightly share a line or two with a solution. It does not share this many words in a row.
PASSAGE_WORDS = 30
# Elsewhere a shorter secret counts too, if all of it is there and it is too long to be there by chance.
FEWEST_WORDS = 15
MARKER = re.compile(r"\b(?:BEGIN|END) +(?:SOLUTION|HIDDEN TEST|MARK SCHEME)S?")

Words = tuple[str, ...]


@dataclass(frozen=True)
class Secrets:
    passages: Mapping[Words, str]  # Each run of words that gives a secret away, with the secret's name.

    @classmethod
    def of(cls, material: Material, settings: Settings) -> "Secrets":
        secrets, public = list(_hidden_functions(material.course.root)), []
        for assignment in material.assignments:
            for template in assignment.templates:
                for cell in filter(grade_id, template.released.cells):
                    name, source = f"{assignment.name}/{grade_id(cell)}", template.solution(grade_id(cell))
                    if not is_answer(cell):
                        secrets.append(
                            (f"the hidden part of {name}", _lines_not_in_handout(source, cell.source))
                        )
                        continue
                    answer, rubric = answer_and_rubric(material.course, source)
                    secrets.append((f"the rubric of {name}", rubric))
                    if assignment.name in settings.solutions or name in settings.may_share:
                        public.append(" ".join(words_of(answer)))
                    else:
                        secrets.append(
                            (f"the solution of {name}", _lines_not_in_handout(answer, cell.source))
                        )
        runs = ((run, what) for what, text in secrets for run in _word_runs(words_of(text)))
        allowed = "\n".join(public)
        return cls({run: what for run, what in runs if " ".join(run) not in allowed})

    def found_in(self, words: Words, *, is_lecture: bool) -> Iterator[str]:
        lengths = range(PASSAGE_WORDS if is_lecture else FEWEST_WORDS, PASSAGE_WORDS + 1)
        for start in range(len(words)):
            if words[start : start + FEWEST_WORDS] in self._passage_starts:
                runs = (words[start : start + length] for length in lengths if start + length <= len(words))
                yield from (self.passages[run] for run in runs if run in self.passages)

    @cached_property
    def _passage_starts(self) -> set[Words]:
        return {passage[:FEWEST_WORDS] for passage in self.passages}


def words_of(text: str) -> Words:
    return tuple(re.findall(r"\w+", text.casefold()))


def _word_runs(words: Words) -> Iterator[Words]:
    length = max(FEWEST_WORDS, min(PASSAGE_WORDS, len(words)))
    return (words[start : start + length] for start in range(len(words) - length + 1))


def _hidden_functions(root: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(root.glob("autograder/assignments/**/*.py")):
        code = path.read_text(encoding="utf-8", errors="replace")
        for statement in statements(code) or ():
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                body = "\n".join(code.splitlines()[statement.lineno - 1 : statement.end_lineno])
                yield f"a hidden check from {path.relative_to(root).as_posix()}", body


def _lines_not_in_handout(source: str, handout: str) -> str:
    given = set(handout.splitlines())
    return "\n".join(line for line in source.splitlines() if line not in given and not MARKER.search(line))


# Recognising the students of the gradebook and the roster in a text.

# One detail alone may be chance: a student may be a passenger's namesake, and a short id a figure.
NEAR_WORDS = 20
SHORTEST_ID, SHORTEST_IN_A_LIST = 4, 6


@dataclass(frozen=True)
class Students:
    details: Mapping[str, set[Words]]  # By id: the id, the name and the e-mail address.

    @classmethod
    def of(cls, course: Course, allowed: Collection[str]) -> "Students":
        people = [(each.student_id, each.name, each.email) for each in load_roster(course)]
        details: dict[str, set[Words]] = {}
        for student_id, name, email in people + _in_gradebook(course):
            known = {words_of(name), words_of(email)}
            if len(student_id) >= SHORTEST_ID and not set(words_of(student_id)) <= set(words_of(name)):
                known.add(words_of(student_id))
            if student_id not in allowed:
                details.setdefault(student_id, known - {()})
        return cls(details)

    def found_in(self, words: Words) -> Iterator[str]:
        places: dict[str, list[int]] = {}
        for place, word in enumerate(words):
            places.setdefault(word, []).append(place)
        named, listed = [], 0
        for student_id, details in self.details.items():
            starts = {
                detail: [at for at in places.get(detail[0], ()) if words[at : at + len(detail)] == detail]
                for detail in details
            }
            pairs = (pair for two in combinations(starts.values(), 2) for pair in product(*two))
            named += [student_id] * any(abs(one - other) <= NEAR_WORDS for one, other in pairs)
            listed += any(len("".join(each)) >= SHORTEST_IN_A_LIST for each in details if starts[each])
        if listed > max(2, len(self.details) / 2):
            yield "a list of the class"
        elif named:
            yield f"details of the student {named[0]}"


def _in_gradebook(course: Course) -> list[tuple[str, str, str]]:
    """Read directly, so that publishing neither creates a gradebook nor waits for grading to end."""
    if not course.database.exists():
        return []
    try:
        return students_in(course.database)
    except DatabaseError as error:
        raise CourseError(
            f"{course.database} cannot be read for the students' names: {error.orig}."
        ) from error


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
