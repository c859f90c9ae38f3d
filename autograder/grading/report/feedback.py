"""Each student's feedback: one self-contained page for each notebook."""

import glob
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markupsafe import Markup
from nbformat import NotebookNode

from autograder.base.files import digest, files_under, write_whole
from autograder.base.text_files import settings_text
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.model import grouped, not_handed_in
from autograder.core.results import ClassResults, Mark, Status, StudentResult
from autograder.grading.record.scores import copy_stamps
from autograder.grading.report import rendering
from binclass.checks.judging import Finding, Outcome

REGRADE_FILE, MAX_REGRADE_BYTES = "regrade.md", 20_000  # In the work folder: how to ask for a regrade.
MARK_AGAIN = "The answer, its points or its rubric changed after it was marked. It will be marked again."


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


def regrade_text(course: Course) -> str:
    own = settings_text(course.workdir / REGRADE_FILE, MAX_REGRADE_BYTES).strip()
    return own or "Tell your instructor which question it is, and why you think so."


def write_feedback(course: Course, assignment: Assignment, results: ClassResults) -> None:
    """Pages whose inputs have not changed are left as they are."""
    writers = [_PageWriter(course, assignment, template, results) for template in assignment.templates]
    folders, wanted = f"feedback/*/{glob.escape(assignment.name)}", set[Path]()
    with_work = {each.student_id for each in results.students if each.attempts or each.marks}
    for folder in course.workdir.glob(folders):
        if folder.parent.name not in with_work:
            shutil.rmtree(folder)
    for student in results.students:
        if (student.marks or student.status == Status.UNREADABLE) and not student.is_held:
            folder = course.feedback(student.student_id, assignment.name)
            wanted.update(writer.write(folder, student) for writer in writers)
            copy_stamps(course.submitted(student.student_id, assignment.name), folder)
    for stale in set(course.workdir.glob(f"{folders}/*.html")) - wanted:
        stale.unlink()


class WholeFeedback:
    """Makes pages that each hold a student's feedback on all the notebooks."""

    def __init__(self, course: Course, assignment: Assignment, results: ClassResults) -> None:
        self.results = results
        self.writers = [_PageWriter(course, assignment, each, results) for each in assignment.templates]

    def pages(self, student: StudentResult, names: Iterable[str]) -> dict[str, str]:
        """One for each name. A page that is named after a notebook starts with it."""
        # With nothing graded, every notebook's page says the same.
        writers, pages = self.writers if student.marks else self.writers[:1], {}
        parts = {writer.name: Markup(writer.render(student, is_part=True)) for writer in writers}
        for name in names:
            ordered = [parts[each] for each in sorted(parts, key=lambda each: each != name)]
            pages[name] = rendering.page("feedback_together.html", results=self.results, parts=ordered)
        return pages


class _QuestionFeedback:
    """What the page says about one question."""

    def __init__(self, mark: Mark, comments: Mapping[str, str]) -> None:
        self.mark, self.standing, self.comment = mark, standing(mark), comments.get(mark.item.name, "")

    @property
    def message(self) -> str:
        mark, verdict, is_pending = self.mark, self.mark.verdict, self.standing is Standing.PENDING
        if is_pending and mark.is_by_hand:
            return MARK_AGAIN
        if is_pending and not mark.item.is_manual:
            # The fault's own message may quote the reference solution.
            return "This could not be checked automatically, so your instructor will look at it."
        if verdict is None:
            return ""
        automatic = None if mark.item.is_manual else verdict.points(mark.item.max_points)
        if mark.is_by_hand and automatic not in (None, mark.points):
            return f"The automatic check gave {rendering.number(automatic)}. Your marker changed that."
        has_passed = self.standing is Standing.FULL and verdict.outcome == Outcome.PASSED
        return verdict.message if has_passed or self.standing in UNTRIED.values() else ""


class _Subtotal:
    def __init__(self, marks: Sequence[Mark]) -> None:
        pending = [mark.item.max_points for mark in marks if standing(mark) is Standing.PENDING]
        self.points = sum(mark.counted for mark in marks)
        self.max_points = sum(mark.item.max_points for mark in marks)
        self.pending, self.pending_points = len(pending), sum(pending)


class _PageWriter:
    """Writes one notebook's page for any student."""

    def __init__(
        self, course: Course, assignment: Assignment, template: Template, results: ClassResults
    ) -> None:
        self.course, self.name, self.results = course, template.name, results
        self.notebooks = [each.name for each in assignment.templates]
        self.pictures, self.regrade = rendering.pictures_among(assignment.files), regrade_text(course)
        self.handout = handout = template.released.cells
        self.released = {cells.grade_id(cell): cell for cell in handout}
        work = cells.work_by_question(template.master)
        self.commented = {  # By question, the cells whose comments are about it.
            name: {place, *map(cells.grade_id, work.get(name, ()))}
            for name, place in cells.comment_cells(template.master).items()
        }
        text = "\n".join(cell.source for cell in handout if cell.cell_type == "markdown")
        heading = re.search(r"^# +([^$\n]+)$", text, re.MULTILINE)
        self.title = heading[1] if heading else self.name
        own_code = (path.read_bytes() for path in files_under(Path(__file__).parent).values())
        given = [(cells.grade_id(cell), cell.source) for cell in handout]
        shared = (given, self.pictures, self.notebooks, self.regrade, results.items)
        self.key = digest([*own_code, repr(shared)])

    def write(self, folder: Path, student: StudentResult) -> Path:
        path, graded = folder / f"{self.name}.html", self._graded(student)
        who = (student.student_id, student.name, student.group, student.variants)
        totals = (student.late_penalty, student.adjustment, student.adjustment_reason, student.is_final)
        # Plain nbgrader can rewrite the notebook without changing the fingerprint.
        version = (student.fingerprint, graded.exists() and graded.stat().st_mtime_ns)
        inputs = digest([self.key, repr((who, totals, student.marks, self._texts(student), version))])
        # The page itself says what it was made from, so one that anything else wrote is replaced.
        opening = f"<!DOCTYPE html><!-- {inputs} -->\n"
        with suppress(FileNotFoundError), path.open("rb") as page:
            if page.read(len(opening)) == opening.encode():
                return path
        write_whole(path, opening + self.render(student))
        return path

    def render(self, student: StudentResult, *, is_part: bool = False) -> str:
        """A part has no head, and shares its page with the other notebooks."""
        texts, graded, student = self._texts(student), self._graded(student), _as_shown(student)
        by_notebook = grouped(student.marks, lambda mark: mark.item.notebook)
        marks, link = by_notebook.get(self.name, []), "#notebook-{}" if is_part else "{}.html"
        return rendering.PAGES.get_template("feedback.html").render(
            texts,
            is_part=is_part,
            addresses={each: link.format(quote(each)) for each in self.notebooks},
            title=self.title,
            regrade=self.regrade,
            notebook=self.name,
            results=self.results,
            student=student,
            tally=_Subtotal(marks),
            tallies={name: _Subtotal(each) for name, each in by_notebook.items()},
            questions={mark.item.name: _QuestionFeedback(mark, texts["comments"]) for mark in marks},
            passages=list(self._passages(graded)) if student.marks and graded.exists() else [],
            Standing=Standing,
        )

    def _graded(self, student: StudentResult) -> Path:
        return self.course.autograded(student.work_id, self.results.assignment) / f"{self.name}.ipynb"

    def _texts(self, student: StudentResult) -> dict[str, Any]:
        """The notes and comments that this page shows."""
        notes = student.student_notes
        return {
            "comments": self._comments(student),
            "notes": [each for each in notes.get(self.name, ()) if each != not_handed_in(self.name)],
            "missing": [each for each in self.notebooks if not_handed_in(each) in notes.get(each, ())],
            # The notes after the first are for the instructor alone.
            "cause": student.notes[0].text if student.status == Status.UNREADABLE else "",
        }

    def _comments(self, student: StudentResult) -> dict[str, str]:
        """A comment on an answer that a test scores goes with that test: one that was overridden, if any."""
        placed: dict[str, str] = {}
        marks = (mark for mark in student.marks if mark.item.notebook == self.name)
        by_hand = {mark.item.name: mark.is_by_hand for mark in marks}
        for name, comment in student.comments.get(self.name, {}).items():
            tests = (each for each in by_hand if name not in by_hand and name in self.commented.get(each, ()))
            place = max(tests, key=by_hand.__getitem__, default=name)
            placed[place] = f"{placed.get(place, '')}\n\n{comment}".strip()
        return placed

    def _passages(self, graded: Path) -> Iterator[tuple[str, bool, Markup]]:
        """Each cell with those added below it: its grade id, whether it is the student's, and its HTML."""
        notebook = rendering.read_graded(graded)
        written = {cell.source for cell in notebook.cells if not cells.is_protected(cell)}
        if written <= {cell.source for cell in self.handout}:
            return
        for group in rendering.with_additions(notebook):
            if (name := cells.grade_id(group[0])) in self.released or not cells.is_protected(group[0]):
                shown = (rendering.cell_html(self._as_released(cell), self.pictures) for cell in group)
                yield name, cells.is_students(group[0]), Markup().join(shown)

    def _as_released(self, cell: NotebookNode) -> NotebookNode:
        """The graded notebook holds hidden tests and mark schemes, and a test's outputs can quote them."""
        released = self.released[cells.grade_id(cell)] if cells.is_protected(cell) else cell
        is_same = cell.source == released.source and not cells.is_test(cell)
        return cell if is_same else NotebookNode(released, outputs=[])


def _as_shown(student: StudentResult) -> StudentResult:
    """Without a mark that is about to be replaced, and without anything about one member of a group.

    An LMS hands a group's page to every member. Each one's own total is in the LMS, and in their statement.
    """
    marks = tuple(replace(mark, points=None) if mark.is_pending else mark for mark in student.marks)
    if not student.group:
        return replace(student, marks=marks)
    return replace(student, marks=marks, name="", student_id="", adjustment=0, adjustment_reason="")
