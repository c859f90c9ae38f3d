"""Each student's feedback: one self-contained page for each notebook."""

import glob
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup
from nbformat import NotebookNode

from autograder.base.files import digest, files_under, write_if_changed, write_whole
from autograder.base.text_files import settings_text
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.model import not_handed_in
from autograder.core.results import ClassResults, Mark, Status, StudentResult
from autograder.grading.report.rendering import (
    PAGES,
    cell_html,
    number,
    pictures_among,
    read_graded,
    with_additions,
)
from binclass.checks.judging import Finding, Outcome


class Standing(Enum):
    """How an answer did. Each kind has a sign and words as well as a colour."""

    FULL = ("✓", "full marks")
    PART = ("◐", "part marks")
    NONE = ("✗", "no marks")
    BLOCKED = ("↑", "needs an earlier part")
    BLANK = ("○", "not attempted")
    PENDING = ("…", "waits for a marker")

    def __init__(self, sign: str, words: str) -> None:
        self.sign, self.words, self.style = sign, words, f"is-{self.name.lower()}"


UNTRIED = {Outcome.NOT_ATTEMPTED: Standing.BLANK, Outcome.WAITING: Standing.BLOCKED}


def standing(mark: Mark) -> Standing:
    if mark.is_pending or mark.points is None:
        return Standing.PENDING
    if mark.verdict and not mark.is_by_hand and mark.verdict.outcome != Outcome.PASSED:
        return Standing.PART if mark.points else UNTRIED.get(mark.verdict.outcome, Standing.NONE)
    if mark.points >= mark.item.max_points:
        return Standing.FULL
    return Standing.PART if mark.points else Standing.NONE


def mistakes_in(mark: Mark) -> tuple[Finding, ...]:
    """Those that the check named, unless a marker has overruled it with full marks."""
    is_overruled = mark.is_by_hand and standing(mark) is Standing.FULL
    return mark.verdict.findings if mark.verdict and not is_overruled else ()


# nbgrader's exchange finds a student's feedback by these.
STAMPS = ("timestamp.txt", "submission_secret.txt")
REGRADE_FILE, MAX_REGRADE_BYTES = "regrade.md", 20_000  # In the work folder: how to ask for a regrade.


@dataclass(frozen=True)
class QuestionFeedback:
    """What the page says about one question."""

    mark: Mark
    standing: Standing
    findings: tuple[Finding, ...]
    message: str
    comment: str


@dataclass(frozen=True)
class ShownCells:
    """One cell of the notebook, or an answer with the cells that the student added below it."""

    html: Markup
    is_students: bool
    name: str


def write_feedback(course: Course, assignment: Assignment, results: ClassResults) -> None:
    """Pages whose inputs have not changed are left as they are."""
    writers, wanted = _writers(course, assignment, results), set()
    for student in results.students:
        if student.is_held or not (student.marks or student.status == Status.UNREADABLE):
            continue
        folder = course.feedback(student.student_id, assignment.name)
        graded = course.autograded(student.work_id, assignment.name)
        for writer in writers:
            wanted.add(path := folder / f"{writer.name}.html")
            writer.write(path, student, graded / f"{writer.name}.ipynb")
        _copy_stamps(course.submitted(student.student_id, assignment.name), folder)
    for stale in set(course.workdir.glob(f"feedback/*/{glob.escape(assignment.name)}/*.html")) - wanted:
        stale.unlink()


class WholeFeedback:
    """Makes pages that each hold a student's feedback on all the notebooks."""

    def __init__(self, course: Course, assignment: Assignment, results: ClassResults) -> None:
        self.course, self.results, self.writers = course, results, _writers(course, assignment, results)

    def pages(self, student: StudentResult, names: Iterable[str]) -> dict[str, str]:
        """One for each name. A page that is named after a notebook starts with it."""
        graded = self.course.autograded(student.work_id, self.results.assignment)
        # With nothing graded, every notebook's page says the same.
        parts = {
            writer.name: Markup(writer.render(student, graded / f"{writer.name}.ipynb", is_part=True))
            for writer in (self.writers if student.marks else self.writers[:1])
        }
        template, pages = PAGES.get_template("feedback_together.html"), {}
        for name in names:
            ordered = [parts[each] for each in sorted(parts, key=lambda each: each != name)]
            pages[name] = f"<!DOCTYPE html>\n{template.render(results=self.results, parts=ordered)}"
        return pages


def _writers(course: Course, assignment: Assignment, results: ClassResults) -> list["_PageWriter"]:
    pictures, notebooks = pictures_among(assignment.files), [each.name for each in assignment.templates]
    regrade = regrade_text(course)
    return [_PageWriter(template, notebooks, pictures, results, regrade) for template in assignment.templates]


def regrade_text(course: Course) -> str:
    own = settings_text(course.workdir / REGRADE_FILE, MAX_REGRADE_BYTES).strip()
    return own or "Tell your instructor which question it is, and why you think so."


def _as_shown(student: StudentResult) -> StudentResult:
    """Without a mark that is about to be replaced, and without anything about one member of a group.

    An LMS hands a group's page to every member. Each one's own total is in the LMS, and in their statement.
    """
    marks = tuple(replace(mark, points=None) if mark.is_pending else mark for mark in student.marks)
    if not student.group:
        return replace(student, marks=marks)
    return replace(student, marks=marks, name="", student_id="", adjustment=0, adjustment_reason="")


class _PageWriter:
    """Writes one notebook's page for any student."""

    def __init__(
        self,
        template: Template,
        notebooks: Sequence[str],
        pictures: Mapping[str, str],
        results: ClassResults,
        regrade: str,
    ) -> None:
        self.regrade = regrade
        self.name, self.notebooks, self.pictures, self.results = template.name, notebooks, pictures, results
        handout = template.released.cells
        self.released = {cells.grade_id(cell): cell for cell in handout}
        self.comment_cells = cells.comment_cells(template.master)
        self.work = {
            name: [cells.grade_id(cell) for cell in group]
            for name, group in cells.work_by_question(template.master).items()
        }
        self.given_texts = {cell.source for cell in handout}
        texts = (cell.source for cell in handout if cell.cell_type == "markdown")
        heading = re.search(r"^# +([^$\n]+)$", "\n".join(texts), re.MULTILINE)
        self.title = heading[1] if heading else template.name
        own_code = (path.read_bytes() for path in files_under(Path(__file__).parent).values())
        given = [[cells.grade_id(cell), cell.source] for cell in handout]
        self.key = digest([*own_code, json.dumps([given, pictures, notebooks, regrade]), repr(results.items)])

    def write(self, path: Path, student: StudentResult, graded: Path) -> None:
        # The page itself says what it was made from, so one that anything else wrote is replaced.
        opening = f"<!DOCTYPE html><!-- {self._inputs_digest(student, graded)} -->\n"
        if path.exists():
            with path.open("rb") as page:
                if page.read(len(opening)) == opening.encode():
                    return
        write_whole(path, opening + self.render(student, graded))

    def _inputs_digest(self, student: StudentResult, graded: Path) -> str:
        marks = [
            (mark.points, mark.verdict, mark.is_by_hand, mark.is_pending, mark.details)
            for mark in student.marks
        ]
        totals = (student.late_penalty, student.adjustment, student.adjustment_reason, student.is_final)
        texts = (
            student.comments.get(self.name),
            student.student_notes.get(self.name),
            self._missing(student),
            _why_unreadable(student),
            student.variants,
        )
        # Plain nbgrader can rewrite the notebook without changing the fingerprint.
        version = (student.fingerprint, graded.exists() and graded.stat().st_mtime_ns)
        return digest(
            [self.key, repr((student.student_id, student.name, student.group, totals, marks, texts, version))]
        )

    def _missing(self, student: StudentResult) -> list[str]:
        return [each for each in self.notebooks if not_handed_in(each) in student.student_notes.get(each, ())]

    def render(self, student: StudentResult, graded: Path, *, is_part: bool = False) -> str:
        """A part has no head, and shares its page with the other notebooks."""
        student = _as_shown(student)
        marks = [mark for mark in student.marks if mark.item.notebook == self.name]
        comments = self._by_question(student.comments.get(self.name, {}), marks)
        questions = {
            mark.item.name: _question_feedback(mark, comments.get(mark.item.name, "")) for mark in marks
        }
        by_notebook = defaultdict(list)
        for mark in student.marks:
            by_notebook[mark.item.notebook].append(mark)
        return PAGES.get_template("feedback.html").render(
            is_part=is_part,
            addresses={
                each: f"#notebook-{quote(each)}" if is_part else f"{quote(each)}.html"
                for each in self.notebooks
            },
            missing=self._missing(student),
            title=self.title,
            regrade=self.regrade,
            notebook=self.name,
            results=self.results,
            student=student,
            cause=_why_unreadable(student),
            tally=_Subtotal.of(marks),
            tallies={name: _Subtotal.of(its_marks) for name, its_marks in by_notebook.items()},
            questions=questions,
            comments=comments,
            notes=[
                each for each in student.student_notes.get(self.name, ()) if each != not_handed_in(self.name)
            ],
            passages=self._passages(read_graded(graded)) if student.marks and graded.exists() else [],
            Standing=Standing,
        )

    def _by_question(self, comments: Mapping[str, str], marks: Sequence[Mark]) -> dict[str, str]:
        """A comment on an answer that a test scores goes with that test: one that was overridden, if any."""
        placed: dict[str, str] = {}
        questions = {mark.item.name for mark in marks}
        for name, comment in comments.items():
            tests = [
                mark
                for mark in marks
                if name not in questions
                and name in (self.comment_cells.get(mark.item.name), *self.work.get(mark.item.name, ()))
            ]
            place = max(tests, key=lambda mark: mark.is_by_hand).item.name if tests else name
            placed[place] = f"{placed.get(place, '')}\n\n{comment}".strip()
        return placed

    def _passages(self, notebook: NotebookNode) -> list[ShownCells]:
        """Nothing, if the notebook holds no work of the student's."""
        passages = [
            ShownCells(
                Markup().join(cell_html(self._as_released(cell), self.pictures) for cell in group),
                is_students=cells.is_students(group[0]),
                name=cells.grade_id(group[0]),
            )
            for group in with_additions(notebook)
            if not cells.is_protected(group[0]) or cells.grade_id(group[0]) in self.released
        ]
        written = {cell.source for cell in notebook.cells if not cells.is_protected(cell)}
        return passages if written - self.given_texts else []

    def _as_released(self, cell: NotebookNode) -> NotebookNode:
        """The graded notebook holds hidden tests and mark schemes, and a test's outputs can quote them."""
        if not cells.is_protected(cell):
            return cell
        released = self.released[cells.grade_id(cell)]
        if cell.source == released.source and not cells.is_test(cell):
            return cell
        return NotebookNode(released, outputs=[])


@dataclass(frozen=True)
class _Subtotal:
    points: float
    max_points: float
    pending: int
    pending_points: float  # What the questions that wait could still add.

    @classmethod
    def of(cls, marks: Sequence[Mark]) -> "_Subtotal":
        pending = [mark for mark in marks if standing(mark) is Standing.PENDING]
        return cls(
            sum(mark.points or 0 for mark in marks),
            sum(mark.item.max_points for mark in marks),
            len(pending),
            sum(mark.item.max_points for mark in pending),
        )


def _question_feedback(mark: Mark, comment: str) -> QuestionFeedback:
    kind, message = standing(mark), ""
    if kind is Standing.PENDING and mark.is_by_hand:
        message = "The answer, its points or its rubric changed after it was marked. It will be marked again."
    elif kind is Standing.PENDING and not mark.item.is_manual:
        # The fault's own message may quote the reference solution.
        message = "This could not be checked automatically, so your instructor will look at it."
    elif mark.is_by_hand and mark.verdict and not mark.item.is_manual:
        automatic = mark.verdict.points(mark.item.max_points)
        if automatic not in (None, mark.points):
            message = f"The automatic check gave {number(automatic)}. Your marker changed that."
    elif mark.verdict and kind in (Standing.BLANK, Standing.BLOCKED):
        message = mark.verdict.message
    return QuestionFeedback(mark, kind, mark.verdict.findings if mark.verdict else (), message, comment)


def _why_unreadable(student: StudentResult) -> str:
    """The notes after the first are for the instructor alone."""
    return student.notes[0].text if student.status == Status.UNREADABLE else ""


def _copy_stamps(submitted: Path, feedback: Path) -> None:
    for name in STAMPS:
        original, copy = submitted / name, feedback / name
        if not original.exists():
            copy.unlink(missing_ok=True)
        else:
            write_if_changed(copy, original.read_bytes())
