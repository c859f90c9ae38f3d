"""Writing scores into nbgrader's tables, and the graded notebooks that formgrader reads.

A piece of work has one submission in those tables, which shows the attempt that counts. A marker's points,
comments and overrides stay in it, and are never touched.
"""

import glob
import json
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader import api
from sqlalchemy import update
from sqlalchemy.orm import load_only

from autograder.base.files import digest, write_if_changed
from autograder.core import cells
from autograder.core.assignment import Assignment, keep_handouts
from autograder.core.cells import question_titles
from autograder.core.course import Course
from autograder.core.model import Graded, Judged, Score
from autograder.core.record import Attempt, AttemptScores, NotebookScores
from autograder.core.results import FIXED_COLUMNS, VARIANT_COLUMN, ClassResults, Item
from autograder.core.variants import NO_VARIANTS, VariantList
from autograder.grading.intake.works import Work
from autograder.grading.record.backups import back_up
from autograder.grading.record.database import save_scores
from autograder.grading.record.internals import rows_for
from autograder.grading.record.marks import reopen_changed
from autograder.grading.record.results import (
    ASIDE,
    MARKER,
    Freshness,
    SubmissionRows,
    marker_in,
    other_attempts_folder,
)

STAMPS = ("timestamp.txt", "submission_secret.txt")

# Bringing the gradebook's questions into line with the source, even after submissions exist.


def items_of(
    assignment: Assignment, titles: Mapping[str, str], variants: VariantList = NO_VARIANTS
) -> tuple[Item, ...]:
    scored = [
        (template.name, cell)
        for template in assignment.templates
        for cell in template.master.cells
        if cells.is_scored(cell)
    ]
    uses = Counter(cells.grade_id(cell) for _, cell in scored)
    uses.update([*FIXED_COLUMNS, VARIANT_COLUMN] if variants.names else FIXED_COLUMNS)
    headings = {template.name: question_titles(template.released) for template in assignment.templates}
    items = []
    for notebook, cell in scored:
        name = cells.grade_id(cell)
        column = name if uses[name] == 1 else f"{notebook}/{name}"
        title = headings[notebook].get(name) or titles.get(name) or name.replace("_", " ").capitalize()
        items.append(Item(notebook, name, column, title, cells.points(cell), cells.is_manual(cell)))
    return tuple(items)


def record_questions(gradebook: api.Gradebook, course: Course, assignment: Assignment) -> list[str]:
    """Returns a remark if marks were removed along with their question."""
    keep_handouts(gradebook, course, assignment)
    session = gradebook.db
    row = session.query(api.Assignment).filter_by(name=assignment.name).one_or_none()
    row = row or api.Assignment(assignment.name, course_id=course.course_id)
    session.add(row)
    notebooks = {notebook.name: notebook for notebook in row.notebooks}
    obsolete: list[Any] = []
    for template in assignment.templates:
        notebook = notebooks.pop(template.name, None) or api.Notebook(name=template.name, assignment=row)
        notebook.kernelspec = json.dumps(template.master.metadata.get("kernelspec", {}))
        session.add(notebook)
        obsolete += _record_cells(gradebook, notebook, template.master.cells)
    for notebook in notebooks.values():
        obsolete += [*_record_cells(gradebook, notebook, []), *notebook.submissions, notebook]
    remarks = []
    if any(map(_holds_a_mark, obsolete)):
        backup = back_up(course, "before removing a marked question", for_good=True)
        remarks.append(f"A question that had marks is no longer in the source. They are kept in {backup}.")
    for each in obsolete:
        session.delete(each)
    session.commit()
    return remarks


def _holds_a_mark(row: object) -> bool:
    """Whether this is a grade or a comment that a person gave."""
    if isinstance(row, api.Grade):
        return row.manual_score is not None or bool(row.extra_credit)
    return isinstance(row, api.Comment) and bool(row.manual_comment)


def _record_cells(gradebook: api.Gradebook, notebook: api.Notebook, master: list[NotebookNode]) -> list[Any]:
    """Adds and updates this notebook's rows, and returns those that no cell stands for any more."""
    rows = [*notebook.grade_cells, *notebook.solution_cells, *notebook.task_cells, *notebook.source_cells]
    existing = {(type(row), row.name): row for row in rows}
    for cell in filter(cells.grade_id, master):
        for kind, values in rows_for(cell).items():
            row = existing.pop((kind, cells.grade_id(cell)), None)
            if row is None:
                row = kind(name=cells.grade_id(cell), notebook=notebook, **values)
                gradebook.db.add(row)
            for column, value in values.items():
                setattr(row, column, value)
    return [
        each
        for row in existing.values()
        for each in (*(getattr(row, "grades", None) or ()), *(getattr(row, "comments", None) or ()), row)
    ]


# Each piece of work's submission in nbgrader's tables, and its folder in autograded/.


class Recorder:
    """An attempt's scores are one transaction, so a crash leaves them either saved whole or not at all."""

    def __init__(self, gradebook: api.Gradebook, course: Course, freshness: Freshness) -> None:
        self.gradebook, self.session, self.course, self.freshness = gradebook, gradebook.db, course, freshness
        self.all_work, self.name = freshness.all_work, freshness.all_work.name
        self.scores = self.all_work.assignment.scores
        self.assignment = gradebook.find_assignment(self.name)
        self.notebook_ids = {notebook.name: notebook.id for notebook in self.assignment.notebooks}
        self.scored = {
            notebook.name: {cell.name: cell.id for cell in notebook.grade_cells + notebook.task_cells}
            for notebook in self.assignment.notebooks
        }
        self.commented = {
            notebook.name: {cell.id for cell in notebook.solution_cells + notebook.task_cells}
            for notebook in self.assignment.notebooks
        }
        self.row_of: dict[str, str] = {}  # By the id of the work.
        self.shown: dict[str, str] = {}  # By row, the attempt.

    def arrange(self) -> None:
        """Gives each submission its work's present id, and makes it show the attempt that counts."""
        rows = SubmissionRows(self.gradebook, self.all_work)
        self.shown = dict(rows.attempts)
        for row, student_id in rows.ids.items():
            # nbgrader's own Autograde and earlier releases leave no word of what a folder holds.
            if (folder := self.course.autograded(student_id, self.name)).is_dir() and not marker_in(folder):
                key = self.shown.get(row, row)
                (folder / MARKER).write_text(f"{key} {self.scores.get(key, AttemptScores()).fingerprint}")
        for work in self.all_work.works:
            if own := rows.of(work):
                counted = work.counted.key if work.counted else ""
                self.row_of[work.student_id] = best = max(
                    own, key=lambda row: (rows.is_marked(row), self.shown.get(row) == counted)
                )
                for row in (each for each in own if each != best and self.shown.get(each) == counted):
                    self._delete(row)
                    del rows.ids[row]
        ids = self._give_ids(rows.ids)
        self._arrange_folders({student_id: self.shown.get(row, row) for row, student_id in ids.items()})
        for work in self.all_work.works:
            if work.counted and self.freshness.can_be_shown(work, work.counted, self.scored):
                self._show(work.student_id, work.counted.key)

    def save(
        self,
        graded: Graded,
        work: Work,
        attempt: Attempt,
        assignment: Assignment,
        timeout: float,
        unconfined: str,
    ) -> None:
        """If nothing could be graded, earlier scores stay as they are."""
        key, student_id, files = attempt.key, work.student_id, assignment.files
        earlier = self.scores.get(key, AttemptScores())
        scores = earlier.model_copy()
        scores.fingerprint, scores.timeout = self.freshness.fingerprint(work, attempt), timeout
        scores.failure, scores.is_worth_retrying = graded.failure, graded.is_worth_retrying
        scores.unconfined = unconfined
        self.scores[key] = scores
        if not graded.failure:
            scores.notebooks = {each.name: _stored(each) for each in graded.notebooks}
            is_shown = bool(scores.row) and scores.row == self.row_of.get(student_id)
            if is_shown:
                self._reopen_marks(student_id, earlier, scores)
            folder = self.course.autograded(student_id, self.name) if is_shown else self._aside(key)
            contents = {f"{each.name}.ipynb": json.dumps(each.notebook).encode() for each in graded.notebooks}
            scores.saved = digest(contents.values())[:32]
            write_if_changed(folder / MARKER, f"{key} {scores.fingerprint} {scores.saved}".encode())
            for name, content in (
                contents | {name: path.read_bytes() for name, path in files.items()}
            ).items():
                write_if_changed(folder / name, content)
            if is_shown:
                self._set_scores(scores, earlier)
        save_scores(self.gradebook, self.name, key, scores)
        if not graded.failure and attempt is work.counted:
            self._show(student_id, key)
        self.session.commit()

    def copy_results(self, results: ClassResults) -> None:
        """Times, extensions and penalties, for nbgrader's own tools. We read none of these back."""
        deadline, record = self.all_work.deadline, self.all_work.assignment
        if deadline.due or record.has_our_due_date:
            self.assignment.duedate, record.has_our_due_date = _naive(deadline.due), bool(deadline.due)
        rows, notebooks = SubmissionRows(self.gradebook, self.all_work), api.SubmittedNotebook
        for student in {each.work_id: each for each in results.students if each.marks}.values():
            row = rows.by_id[student.work_id]
            extension = rows.sheets[row][0].extension
            if deadline.due and student.due:
                extension = student.due - deadline.due or None
            if (_naive(student.time), extension) != (
                rows.sheets[row][0].timestamp,
                rows.sheets[row][0].extension,
            ):
                work = api.SubmittedAssignment
                self.session.execute(
                    update(work)
                    .where(work.id == row)
                    .values(timestamp=_naive(student.time), extension=extension)
                )
            left = student.late_penalty  # nbgrader keeps one for each notebook, up to that notebook's score.
            for sheet in rows.sheets[row]:
                score = sum(
                    mark.points or 0 for mark in student.marks if mark.item.notebook == sheet.notebook
                )
                left -= (share := max(0, min(left, score)))
                if share != (sheet.late_submission_penalty or 0):
                    self.session.execute(
                        update(notebooks)
                        .where(notebooks.id == sheet.id)
                        .values(late_submission_penalty=share)
                    )
            self._copy_stamps(student.work_id)
        self.session.commit()

    def _copy_stamps(self, student_id: str) -> None:
        """Formgrader takes work for ungraded if the two folders' timestamps differ."""
        submitted, graded = (
            each(student_id, self.name) for each in (self.course.submitted, self.course.autograded)
        )
        for name in STAMPS if submitted.is_dir() and graded.is_dir() else ():
            if (submitted / name).exists():
                write_if_changed(graded / name, (submitted / name).read_bytes())
            else:
                (graded / name).unlink(missing_ok=True)

    def _give_ids(self, before: Mapping[str, str]) -> dict[str, str]:
        """By way of ids that nobody has, since two students may be trading theirs."""
        names = {work.student_id: work.members[0].name for work in self.all_work.works}
        ids = {row: f"{each}{ASIDE}{row[:4]}" if each in names else each for row, each in before.items()}
        ids |= {row: student_id for student_id, row in self.row_of.items()}
        students = {
            student.id: student
            for student in self.session.query(api.Student).options(
                load_only(api.Student.first_name, api.Student.last_name)
            )
        }
        for student_id in sorted({*ids.values(), *names} - students.keys()):
            self.session.add(students.setdefault(student_id, api.Student(id=student_id)))
        for student_id, name in names.items():
            if name and not students[student_id].first_name:
                students[student_id].last_name = name
        moving, work = [row for row in ids if ids[row] != before[row]], api.SubmittedAssignment
        for row, student_id in [*((row, row) for row in moving), *((row, ids[row]) for row in moving)]:
            self.session.execute(update(work).where(work.id == row).values(student_id=student_id))
        self.session.commit()
        return ids

    def _delete(self, row: str) -> None:
        """It has no marks, and its attempt is about to be shown in the one that has."""
        submission = self.session.get(api.SubmittedAssignment, row)
        for notebook in submission.notebooks:
            for each in (*notebook.grades, *notebook.comments, notebook):
                self.session.delete(each)
        self.session.delete(submission)
        self._link(self.shown.pop(row), "")

    def _arrange_folders(self, wanted: Mapping[str, str]) -> None:
        """Each step is one renaming, and each folder says what it holds, so a crash mixes nothing up."""
        for folder in self.course.workdir.glob(f"autograded/*/{glob.escape(self.name)}"):
            if marker_in(folder).partition(" ")[0] != wanted.get(folder.parent.name):
                self._put_aside(folder)
        for student_id, key in wanted.items():
            self._bring(student_id, key)

    def _aside(self, key: str) -> Path:
        return other_attempts_folder(self.course, self.name, key)

    def _put_aside(self, folder: Path) -> None:
        if key := marker_in(folder).partition(" ")[0]:
            shutil.rmtree(self._aside(key), ignore_errors=True)
            self._aside(key).parent.mkdir(parents=True, exist_ok=True)
            folder.rename(self._aside(key))
            with suppress(OSError):  # It stays if it holds other assignments.
                folder.parent.rmdir()

    def _bring(self, student_id: str, key: str) -> None:
        folder = self.course.autograded(student_id, self.name)
        if self._aside(key).is_dir():
            shutil.rmtree(folder, ignore_errors=True)
            folder.parent.mkdir(parents=True, exist_ok=True)
            self._aside(key).rename(folder)

    def _show(self, student_id: str, key: str) -> None:
        scores, row = self.scores[key], self.row_of.get(student_id)
        if row and scores.row == row:
            return
        earlier = self.scores[self.shown[row]] if row in self.shown else AttemptScores()
        self._reopen_marks(student_id, earlier, scores)
        if row is None:
            row = self.row_of[student_id] = api.new_uuid()
            self.session.add(
                api.SubmittedAssignment(id=row, assignment_id=self.assignment.id, student_id=student_id)
            )
        elif row in self.shown:
            self._link(self.shown[row], "")
        self.shown[row] = key
        self._link(key, row)
        self._set_scores(scores, earlier)
        self.session.commit()
        self._put_aside(self.course.autograded(student_id, self.name))
        self._bring(student_id, key)

    def _link(self, key: str, row: str) -> None:
        self.scores[key].row = row
        save_scores(self.gradebook, self.name, key, self.scores[key])

    def _reopen_marks(self, student_id: str, earlier: AttemptScores, scores: AttemptScores) -> None:
        """Saved before the files change, so that a crash loses no reason to mark again."""
        for name in scores.notebooks.keys() & earlier.notebooks.keys():
            judged = Judged(name, NotebookNode(), tuple(scores.notebooks[name].scores.values()))
            digests = {
                question: each.answer_digest for question, each in earlier.notebooks[name].scores.items()
            }
            file = self.course.autograded(student_id, self.name) / f"{name}.ipynb"
            reopen_changed(self.gradebook, self.name, student_id, judged, digests, file)
        if earlier.notebooks:
            self.session.commit()

    def _set_scores(self, scores: AttemptScores, earlier: AttemptScores) -> None:
        for name, notebook in scores.notebooks.items():
            keys = {"assignment_id": scores.row, "notebook_id": self.notebook_ids[name]}
            row = (
                self.session.query(api.SubmittedNotebook)
                .filter_by(**keys)
                .options(load_only(api.SubmittedNotebook.id))
                .one_or_none()
            )
            row = row or api.SubmittedNotebook(id=api.new_uuid(), **keys)
            self.session.add(row)
            grades = {grade.cell_id: grade for grade in row.grades}
            before = earlier.notebooks[name].scores if name in earlier.notebooks else {}
            for score in notebook.scores.values():
                cell_id = self.scored[name][score.name]
                grade = grades.get(cell_id) or api.Grade(cell_id=cell_id, notebook_id=row.id)
                _set_score(grade, score, before.get(score.name))
                self.session.add(grade)
            for cell_id in self.commented[name] - {comment.cell_id for comment in row.comments}:
                self.session.add(api.Comment(cell_id=cell_id, notebook_id=row.id))


def _stored(judged: Judged) -> NotebookScores:
    return NotebookScores(
        notes=judged.notes,
        seconds=round(judged.seconds, 3),
        scores={score.name: score for score in judged.scores},
        variant=judged.variant,
        fits_variants=dict(judged.fits_variants),
    )


def _naive(time: datetime | None) -> datetime | None:
    """As nbgrader keeps a time."""
    return time and time.astimezone(UTC).replace(tzinfo=None)


def _set_score(grade: api.Grade, score: Score, earlier: Score | None) -> None:
    grade.auto_score = score.points
    if grade.manual_score is None:
        grade.needs_manual_grade = score.points is None
    elif earlier:
        grade.needs_manual_grade |= score.max_points < min(grade.manual_score, earlier.max_points)
