"""Saving one student's scores. A marker's points, comments and overrides are never touched."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from nbgrader import api

from autograder.base.files import write_if_changed
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Graded, Judged, Score, Submission
from autograder.grading.record.freshness import digest_of_states
from autograder.grading.record.identity import naive_utc
from autograder.grading.record.marks import reopen_changed
from autograder.grading.record.records import (
    NotebookRecord,
    StudentRecord,
    save,
    student_record,
    student_records,
)


class Recorder:
    """A student's scores are one transaction, so a crash leaves them either saved whole or not at all."""

    def __init__(self, gradebook: api.Gradebook, course: Course, assignment: Assignment) -> None:
        self.gradebook, self.course, self.assignment = gradebook, course, assignment
        self.session = gradebook.db
        row = gradebook.find_assignment(assignment.name)
        self.assignment_id = row.id
        self.notebook_ids = {notebook.name: notebook.id for notebook in row.notebooks}
        self.scored = {
            notebook.name: {cell.name: cell.id for cell in notebook.grade_cells + notebook.task_cells}
            for notebook in row.notebooks
        }
        self.commented = {
            notebook.name: {cell.id for cell in notebook.solution_cells + notebook.task_cells}
            for notebook in row.notebooks
        }

    def mark_outdated(self, student_ids: Collection[str]) -> None:
        """Until it is saved again, such a score is not final, and the next run grades it."""
        for student_id, record in student_records(self.gradebook, self.assignment.name).items():
            if student_id in student_ids:
                record.fingerprint, record.is_outdated = "", True
                save(self.gradebook, self.assignment.name, student_id, record)
        self.session.commit()

    def save(self, graded: Graded, fingerprint: str, timeout: float) -> None:
        """If nothing could be graded, any scores from before stay as they are."""
        submission, notebooks = graded.submission, graded.notebooks
        record = student_record(self.gradebook, self.assignment.name, submission.student_id)
        record.fingerprint, record.timeout, record.unreadable = fingerprint, timeout, graded.failure
        record.is_worth_retrying, record.is_outdated = graded.is_worth_retrying, bool(graded.failure)
        loaded = {name: state for judged in notebooks for name, state in judged.loaded.items()}
        record.loaded, record.loaded_states = " ".join(sorted(loaded)), digest_of_states(loaded)
        if graded.failure:
            self._commit(submission, record)
            return
        self._reopen_marks(submission, notebooks, record)
        if self._write_files(submission, notebooks) or not record.saved:
            record.saved = api.new_uuid()
        row = self._find_or_add(
            api.SubmittedAssignment, assignment_id=self.assignment_id, student_id=submission.student_id
        )
        row.timestamp = naive_utc(submission)
        for judged in notebooks:
            earlier = record.notebooks.get(judged.name)
            self._save_notebook(row.id, judged, earlier.scores if earlier else {})
        record.notebooks = {
            judged.name: NotebookRecord(
                notes=judged.notes,
                seconds=round(judged.seconds, 3),
                scores={score.name: score for score in judged.scores},
                variant=judged.variant,
                fits_variants=dict(judged.fits_variants),
            )
            for judged in notebooks
        }
        self._commit(submission, record)

    def _reopen_marks(
        self, submission: Submission, notebooks: Sequence[Judged], record: StudentRecord
    ) -> None:
        """Saved before the files change, so that a crash loses no reason to mark again."""
        student_id, name = submission.student_id, self.assignment.name
        for judged in notebooks:
            if earlier := record.notebooks.get(judged.name):
                digests = {cell: score.answer_digest for cell, score in earlier.scores.items()}
                file = self.course.autograded(student_id, name) / f"{judged.name}.ipynb"
                reopen_changed(self.gradebook, name, student_id, judged, digests, file)
        self.session.commit()

    def _save_notebook(self, submission_id: str, judged: Judged, earlier: dict[str, Score]) -> None:
        row = self._find_or_add(
            api.SubmittedNotebook, assignment_id=submission_id, notebook_id=self.notebook_ids[judged.name]
        )
        grades = {grade.cell_id: grade for grade in row.grades}
        for score in judged.scores:
            cell_id = self.scored[judged.name][score.name]
            grade = grades.get(cell_id) or api.Grade(cell_id=cell_id, notebook_id=row.id)
            _set_score(grade, score, earlier.get(score.name))
            self.session.add(grade)
        for cell_id in self.commented[judged.name] - {comment.cell_id for comment in row.comments}:
            self.session.add(api.Comment(cell_id=cell_id, notebook_id=row.id))

    def _write_files(self, submission: Submission, notebooks: Sequence[Judged]) -> bool:
        """Returns whether a notebook has changed. If none has, the feedback may not need writing again."""
        folder = self.course.autograded(submission.student_id, self.assignment.name)
        changes = [
            write_if_changed(folder / f"{judged.name}.ipynb", json.dumps(judged.notebook).encode())
            for judged in notebooks
        ]
        # Formgrader compares the timestamps, and the exchange finds a student's feedback by the secret.
        submitted = self.course.submitted(submission.student_id, self.assignment.name)
        stamps = {name: submitted / name for name in ("timestamp.txt", "submission_secret.txt")}
        for name, path in {**self.assignment.files, **stamps}.items():
            if path.exists():
                write_if_changed(folder / name, path.read_bytes())
            else:
                (folder / name).unlink(missing_ok=True)
        return any(changes)

    def _find_or_add(self, kind: Any, **keys: str) -> Any:
        row = self.session.query(kind).filter_by(**keys).one_or_none()
        if row is None:
            row = kind(id=api.new_uuid(), **keys)
            self.session.add(row)
        return row

    def _commit(self, submission: Submission, record: StudentRecord) -> None:
        save(self.gradebook, self.assignment.name, submission.student_id, record)
        self.session.commit()


def _set_score(grade: api.Grade, score: Score, earlier: Score | None) -> None:
    grade.auto_score = score.points
    if grade.manual_score is None:
        grade.needs_manual_grade = score.points is None
    elif earlier:
        grade.needs_manual_grade |= score.max_points < min(grade.manual_score, earlier.max_points)
