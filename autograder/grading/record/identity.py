"""Who sent what, and when. Marks stay with the work they were given to, whatever its id becomes."""

import filecmp
import shutil
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from nbgrader import api

from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.core.model import Note, Submission
from autograder.grading.record.database import drop_record
from autograder.grading.record.questions import holds_a_mark
from autograder.grading.record.records import StudentRecord, save, student_records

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
