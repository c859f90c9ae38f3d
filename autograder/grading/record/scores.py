"""Saving one student's scores. A marker's points, comments and overrides are never touched."""

import filecmp
import json
import shutil
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from nbformat import NotebookNode
from nbgrader import api

from autograder.base.files import write_if_changed, write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment, keep_handouts
from autograder.core.cells import question_titles
from autograder.core.course import Course
from autograder.core.model import Graded, Judged, Note, Score, Stray, Submission
from autograder.core.results import FIXED_COLUMNS, VARIANT_COLUMN, Item
from autograder.core.variants import NO_VARIANTS, VariantList
from autograder.grading.record.backups import back_up
from autograder.grading.record.database import drop_record
from autograder.grading.record.internals import rows_for
from autograder.grading.record.marks import reopen_changed
from autograder.grading.record.records import (
    NotebookRecord,
    StudentRecord,
    save,
    student_record,
    student_records,
    update_overview,
)

# Bringing the gradebook's questions into line with the source, even after submissions exist.


def save_overview(
    gradebook: api.Gradebook,
    assignment: Assignment,
    titles: Mapping[str, str],
    strays: Sequence[Stray],
    variants: VariantList = NO_VARIANTS,
) -> None:
    """What the reports need to know of the assignment as it was graded."""
    items = items_of(assignment, titles, variants)
    update_overview(gradebook, assignment.name, items=items, strays=tuple(strays), variants=variants)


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
    if any(map(holds_a_mark, obsolete)):
        backup = back_up(course, "before removing a marked question", for_good=True)
        remarks.append(f"A question that had marks is no longer in the source. They are kept in {backup}.")
    for each in obsolete:
        session.delete(each)
    session.commit()
    return remarks


def holds_a_mark(row: object) -> bool:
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


# Who sent what, and when. Marks stay with the work they were given to, whatever its id becomes.

Rows = dict[str, api.SubmittedAssignment]
IDENTITY = ("name", "senders", "notes", "group", "is_late", "is_held", "is_off_roster")


def record_identities(
    gradebook: api.Gradebook, course: Course, assignment: str, submissions: Sequence[Submission]
) -> None:
    """One transaction. A new name or time needs no regrade."""
    session, saved = gradebook.db, student_records(gradebook, assignment)
    rows: Rows = {row.student_id: row for row in gradebook.find_assignment(assignment).submissions}
    new_ids = _new_ids(submissions, saved, rows)
    moves = {old: new for old, new in new_ids.items() if old != new}
    # A record that no submission continues has become part of another student's work.
    leftovers = {
        old for old, record in saved.items() if old not in new_ids and _is_sent_by(record, submissions)
    }
    for old in sorted(leftovers):
        if old in rows and _is_marked(rows[old]):
            moves[old] = f"{old}-earlier-{api.new_uuid()[:4]}"
            text = f"This work is now graded under another id. These are the marks that it had as {old}."
            saved[old] = StudentRecord(name=saved[old].name, notes=(Note(text, attention=True),))
        elif old in rows:
            session.delete(rows.pop(old))
    for old in leftovers | moves.keys():
        drop_record(gradebook, assignment, old)
        for generated in (course.autograded, course.feedback):
            shutil.rmtree(generated(old, assignment), ignore_errors=True)
    records = {old: record for old, record in saved.items() if old not in leftovers and old not in moves}
    records |= {new: saved[old].model_copy(update={"fingerprint": ""}) for old, new in moves.items()}
    rows = _move(gradebook, rows, moves)

    students = {student.id: student for student in session.query(api.Student)}
    for student_id in {*moves.values(), *(each.student_id for each in submissions)} - students.keys():
        session.add(students.setdefault(student_id, api.Student(id=student_id)))
    for each in submissions:
        if each.name and not students[each.student_id].first_name:
            students[each.student_id].last_name = each.name
        if each.student_id in rows:
            rows[each.student_id].timestamp = naive_utc(each)
            _copy_timestamp(course, assignment, each.student_id)
        identity = {field: getattr(each, field) for field in IDENTITY} | {
            "origin": dict(each.origin),
            "uploads": 1 + len(each.earlier),
        }
        records[each.student_id] = records.get(each.student_id, StudentRecord()).model_copy(update=identity)
    for student_id, record in records.items():
        if record != saved.get(student_id) or student_id in leftovers or student_id in moves:
            save(gradebook, assignment, student_id, record)
    session.commit()


def _copy_timestamp(course: Course, assignment: str, student_id: str) -> None:
    """Formgrader takes work for ungraded if the two folders' timestamps differ."""
    source, copy = (
        each(student_id, assignment) / "timestamp.txt" for each in (course.submitted, course.autograded)
    )
    if source.exists() and copy.parent.exists() and not (copy.exists() and filecmp.cmp(source, copy, False)):
        write_whole(copy, source.read_bytes())


def naive_utc(submission: Submission) -> datetime | None:
    """As nbgrader keeps a time."""
    return submission.time and submission.time.astimezone(UTC).replace(tzinfo=None)


def _new_ids(
    submissions: Sequence[Submission], saved: Mapping[str, StudentRecord], rows: Rows
) -> dict[str, str]:
    """For each recorded id, the id that its work has now. Of two records, a student takes the marked one."""
    holders = {sender: old for old, record in saved.items() for sender in record.senders}
    new_ids: dict[str, str] = {}
    for each in submissions:
        mine = {holders[sender] for sender in each.senders if sender in holders} - new_ids.keys()
        # Scores that nbgrader itself gave under this id are this student's already.
        if mine and (each.student_id in saved or each.student_id not in rows):
            ranked = sorted(mine, key=lambda old: old != each.student_id)
            marked = [old for old in ranked if len(ranked) > 1 and old in rows and _is_marked(rows[old])]
            new_ids[(marked or ranked)[0]] = each.student_id
    return new_ids


def _is_sent_by(record: StudentRecord, submissions: Sequence[Submission]) -> bool:
    return any(sender in each.senders for sender in record.senders for each in submissions)


def _is_marked(row: api.SubmittedAssignment) -> bool:
    return any(
        holds_a_mark(each) for notebook in row.notebooks for each in (*notebook.grades, *notebook.comments)
    )


def _move(gradebook: api.Gradebook, rows: Rows, moves: Mapping[str, str]) -> Rows:
    """By way of ids that nobody has, since two students may be trading tnew_ids."""
    moving = {old: rows[old] for old in moves if old in rows}
    for ids in ({old: api.new_uuid() for old in moving}, moves):
        for old, row in moving.items():
            row.student_id = ids[old]
        gradebook.db.flush()
    return {moves.get(old, old): row for old, row in rows.items()}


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
