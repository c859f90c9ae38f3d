"""The gradebook as it stands, marks from formgrader included, read in a few queries for the whole class."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC
from typing import Any

from nbgrader import api

from autograder.core.model import Note, Person
from autograder.core.results import ClassResults, Item, Mark, Status, StudentResult
from autograder.core.rubric import MarkDetails
from autograder.grading.record.marks import mark_details
from autograder.grading.record.records import NotebookRecord, StudentRecord, overview_of, student_records
from autograder.grading.record.variant_notes import variant_notes


def read_results(
    gradebook: api.Gradebook, assignment: str, roster: Sequence[Person], outdated: Mapping[str, str] = {}
) -> ClassResults:
    """`outdated` says, by student id, why the saved scores no longer hold."""
    records, overview = student_records(gradebook, assignment), overview_of(gradebook, assignment)
    items = overview.items
    rows = _Rows(gradebook, assignment)
    names = {
        student.id: " ".join(filter(None, (student.first_name, student.last_name)))
        for student in gradebook.students
    }
    names |= {student_id: record.name for student_id, record in records.items() if record.name}
    names |= {person.student_id: person.name for person in roster if person.name}
    roster_ids = {person.student_id for person in roster}
    for each, record in records.items():
        record.notes += tuple(variant_notes(each, record, overview.variants, roster_ids))
    students = {
        each: _student(
            each, names.get(each, ""), items, records.get(each, StudentRecord()), rows, outdated.get(each, "")
        )
        for each in records.keys() | rows.notebooks.keys() | outdated.keys()
    }
    for person in roster:
        students.setdefault(person.student_id, StudentResult(person.student_id, person.name, Status.MISSING))
    ordered = tuple(students[student_id] for student_id in sorted(students))
    return ClassResults(assignment, items, ordered, overview.strays, overview.variants.names)


def recorded_auto_scores(gradebook: api.Gradebook, assignment: str) -> dict[str, dict[tuple[str, str], Any]]:
    grades = _Rows(gradebook, assignment).grades
    return {student: {key: row.auto_score for key, row in rows.items()} for student, rows in grades.items()}


class _Rows:
    def __init__(self, gradebook: api.Gradebook, assignment: str) -> None:
        work, sheet, grade, comment = api.SubmittedAssignment, api.SubmittedNotebook, api.Grade, api.Comment

        def query(*columns: Any) -> Any:
            selected = gradebook.db.query(work.student_id, api.Notebook.name.label("notebook"), *columns)
            joined = (
                selected.select_from(work).join(work.assignment).join(work.notebooks).join(sheet.notebook)
            )
            return joined.filter(api.Assignment.name == assignment)

        self.details = mark_details(gradebook, assignment)
        self.notebooks: dict[str, list[Any]] = defaultdict(list)
        for row in query(work.timestamp, sheet.flagged, sheet.late_submission_penalty):
            self.notebooks[row.student_id].append(row)
        self.grades: dict[str, dict[tuple[str, str], Any]] = defaultdict(dict)
        scores = (grade.auto_score, grade.manual_score, grade.extra_credit, grade.needs_manual_grade)
        for row in query(api.BaseCell.name, *scores).join(sheet.grades).join(grade.cell):
            self.grades[row.student_id][row.notebook, row.name] = row
        self.comments: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
        comments = query(api.BaseCell.name, comment.manual_comment).join(sheet.comments).join(comment.cell)
        for row in comments.filter(comment.manual_comment != ""):
            self.comments[row.student_id][row.notebook][row.name] = row.manual_comment


def _student(
    student_id: str, name: str, items: Sequence[Item], record: StudentRecord, rows: _Rows, change: str
) -> StudentResult:
    notes, origin, sheets = list(record.notes), record.origin, rows.notebooks.get(student_id)
    failure = None if change else record.unreadable
    if not sheets:
        is_unreadable = failure is not None and not failure.attention
        status = Status.UNREADABLE if is_unreadable else Status.NEEDS_ATTENTION
        cause = failure or Note("Not graded yet: run `course grade` for the whole class.", attention=True)
        return StudentResult(student_id, name, status, notes=(cause, *notes), origin=origin)
    if is_outdated := bool(change) or record.is_outdated:
        cause = failure or Note(f"{change or 'The last grading did not finish'}: run `course grade` again.")
        notes.append(Note(f"The scores are from an earlier run. {cause.text}", attention=True))
    notebooks = record.notebooks
    marks = tuple(_mark(item, student_id, rows, notebooks) for item in items)
    student_notes = {name: each.notes for name, each in notebooks.items()}
    notes += _notebook_notes(student_notes) + _mark_notes(marks)
    notes += [Note(f"{sheet.notebook} is flagged in formgrader.", True) for sheet in sheets if sheet.flagged]
    if any(note.attention for note in notes):
        status = Status.NEEDS_ATTENTION
    else:
        status = Status.NEEDS_MARKING if any(mark.is_pending for mark in marks) else Status.GRADED
    return StudentResult(
        student_id,
        name,
        status,
        marks,
        comments=dict(rows.comments[student_id]),
        notes=tuple(sorted(notes, key=lambda note: not note.attention)),
        student_notes=student_notes,
        late_penalty=round(sum(sheet.late_submission_penalty or 0 for sheet in sheets), 2),
        time=sheets[0].timestamp and sheets[0].timestamp.replace(tzinfo=UTC),
        origin=origin,
        fingerprint=record.saved,
        is_outdated=is_outdated,
        variants={name: each.variant for name, each in notebooks.items() if each.variant},
    )


def _mark(item: Item, student_id: str, rows: _Rows, notebooks: Mapping[str, NotebookRecord]) -> Mark:
    grade = rows.grades[student_id].get((item.notebook, item.name))
    if grade is None:
        return Mark(item, None, is_pending=True)
    score = notebooks[item.notebook].scores.get(item.name) if item.notebook in notebooks else None
    # Plain nbgrader may have graded again since, and then our explanation no longer holds.
    verdict = score.verdict if score and score.points == grade.auto_score else None
    points = grade.auto_score if grade.manual_score is None else grade.manual_score
    if points is not None:
        points = round(points + (grade.extra_credit or 0), 4)
    details = rows.details.get((student_id, item.notebook, item.name)) or MarkDetails()
    is_pending = grade.needs_manual_grade or points is None
    return Mark(item, points, verdict, grade.manual_score is not None, is_pending, details)


def _notebook_notes(by_notebook: dict[str, tuple[Note, ...]]) -> list[Note]:
    """Each note once, with its notebook's name where that is not already plain."""
    places: dict[Note, list[str]] = defaultdict(list)
    for notebook, notes in by_notebook.items():
        for note in notes:
            places[note].append(notebook)
    return [
        note
        if len(names) == len(by_notebook) or names[0] in note.text
        else Note(f"{names[0]}: {note.text}", note.attention)
        for note, names in places.items()
    ]


def _mark_notes(marks: Sequence[Mark]) -> list[Note]:
    faults: dict[str, list[str]] = defaultdict(list)
    for mark in marks:
        if mark.points is None and (mark.verdict or not mark.item.is_manual):
            faults[mark.verdict.message if mark.verdict else "Grade again."].append(mark.item.column)
    notes = [Note(f"No score for {', '.join(names)}. {cause}", True) for cause, names in faults.items()]
    if later := [mark.item.column for mark in marks if mark.details.come_back]:
        notes.append(Note(f"A marker wants to come back to {', '.join(later)}.", attention=True))
    if again := [mark.item.column for mark in marks if mark.is_by_hand and mark.is_pending]:
        notes.append(
            Note(f"Mark again, as the answer or its points changed after marking: {', '.join(again)}.")
        )
    return notes
