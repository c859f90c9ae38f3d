"""The gradebook as it stands, marks from formgrader included, read in a few queries for the whole class."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC
from typing import Any

from nbgrader import api
from nbgrader.preprocessors import AssignLatePenalties

from autograder.base.files import digest
from autograder.core.course import QUIET, Course
from autograder.core.model import Note, Person, Stray, Submission
from autograder.core.results import ClassResults, Item, Mark, Status, StudentResult
from autograder.core.rubric import MarkDetails
from autograder.core.variants import VariantList
from autograder.grading.record.marks import mark_details
from autograder.grading.record.records import NotebookRecord, StudentRecord, overview_of, student_records
from autograder.lms import canvas, moodle
from autograder.lms.deadlines import Deadline
from autograder.lms.decisions import Decision

# Why work on a personal variant needs attention. A new roster changes these notes with no regrade.


def variant_notes(
    student_id: str, record: StudentRecord, variants: VariantList, roster_ids: Collection[str]
) -> Iterator[Note]:
    known = [member.student_id for member in record.group] or [student_id]
    # With no roster, these systems give only a number of their own, which no student would type.
    is_known = (
        record.group or student_id in roster_ids or record.origin.get("lms") not in (canvas.NAME, moodle.NAME)
    )
    own = {each: variants.of(each) for each in known}
    used = dict.fromkeys(filter(None, (each.variant for each in record.notebooks.values())))
    for variant in used if is_known and all(own.values()) else ():
        if variant not in own.values():
            theirs = " and ".join(f"{each} selects `{name}`" for each, name in own.items())
            text = f"Graded on the variant `{variant}`, which the typed id selects, but {theirs}."
            yield Note(
                f"{text} The id may be mistyped, or the work may be another student's.", attention=True
            )
    for notebook in record.notebooks.values():
        if fitting := notebook.fits_variants:
            other = max(fitting, key=lambda name: len(fitting[name]))
            questions = ", ".join(fitting[other])
            text = f"Wrong for the variant `{notebook.variant}`, but right for `{other}`: {questions}."
            cause = "The id may have been changed after the work was done, or the answers may be copied."
            yield Note(f"{text} {cause}", attention=True)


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


# Which saved scores still hold, told from the files and keys as they are now.


def fingerprint(submission: Submission, grading_key: str) -> str:
    """Changes with the student's files, and with anything that they are graded by."""
    files = (
        part for file in submission.files for part in (file.name, str(file.time), file.path.read_bytes())
    )
    return digest([grading_key, str(len(submission.earlier)), *files])


def outdated(
    gradebook: api.Gradebook, course: Course, assignment: str, fingerprints: Mapping[str, str]
) -> dict[str, str]:
    """By student id, why the saved scores may not be uploaded. `fingerprints` are of the stored work."""
    records, auto_scores = student_records(gradebook, assignment), recorded_auto_scores(gradebook, assignment)
    reasons = {}
    for student_id in fingerprints.keys() | {each for each, record in records.items() if record.senders}:
        record = records.get(student_id, StudentRecord())
        points = {
            (name, cell): score.points
            for name, notebook in record.notebooks.items()
            for cell, score in notebook.scores.items()
        }
        if student_id not in fingerprints:
            reasons[student_id] = "The work is no longer in intake/"
        elif record.fingerprint != fingerprints[student_id]:
            reasons[student_id] = "The work or its checks have changed since"
        elif not record.unreadable and points != auto_scores.get(student_id, {}):
            reasons[student_id] = "nbgrader's own Autograde has changed them since"
    return reasons


def stale(
    gradebook: api.Gradebook, course: Course, assignment: str, fingerprints: Mapping[str, str], timeout: float
) -> set[str]:
    """The outdated work, and work that a second try, more time or a deleted file gives a reason to grade."""

    def needs_another_run(student_id: str, record: StudentRecord) -> bool:
        folder, notebooks = (
            course.autograded(student_id, assignment),
            {} if record.unreadable else record.notebooks,
        )
        may_have_been_stopped = any(note.attention for each in notebooks.values() for note in each.notes)
        return (
            record.is_worth_retrying
            or (may_have_been_stopped and timeout > record.timeout)
            or not all((folder / f"{name}.ipynb").exists() for name in notebooks)
        )

    records = student_records(gradebook, assignment)
    again = {student_id for student_id, record in records.items() if needs_another_run(student_id, record)}
    return (again | outdated(gradebook, course, assignment, fingerprints).keys()) & fingerprints.keys()


# Late penalties, worked out from the scores as they stand, so that they follow a marker's points.


def record_penalties(
    gradebook: api.Gradebook, course: Course, assignment: str, deadline: Deadline | None
) -> None:
    """By `deadlines.toml`, or else by the due date and late-submission plug-in of nbgrader itself."""
    row = gradebook.find_assignment(assignment)
    if deadline:
        row.duedate = deadline.due.astimezone(UTC).replace(tzinfo=None)
    plugin = AssignLatePenalties(config=course.config, log=QUIET).plugin_class(
        config=course.config, log=QUIET
    )
    penalised = gradebook.db.query(api.SubmittedAssignment.id).join(api.SubmittedAssignment.notebooks)
    had_penalty = {each.id for each in penalised.filter(api.SubmittedNotebook.late_submission_penalty > 0)}
    records = student_records(gradebook, assignment) if deadline else {}
    for submission in row.submissions:
        is_late = False
        if deadline:
            record = records.get(submission.student_id, StudentRecord())
            # A group has the latest extension of any member.
            who = max(
                [submission.student_id, *(each.student_id for each in record.group)], key=deadline.due_for
            )
            submission.extension = (deadline.due_for(who) - deadline.due) or None
            is_late = record.is_late and not submission.timestamp
        if not (submission.total_seconds_late or is_late):
            if submission.id in had_penalty:
                _spread(submission, 0)
            continue
        if deadline:
            time = submission.timestamp and submission.timestamp.replace(tzinfo=UTC)
            _spread(submission, deadline.penalty(who, time, submission.score, row.max_score, is_late))
            continue
        for notebook in submission.notebooks:
            penalty = plugin.late_submission_penalty(
                submission.student_id, notebook.score, submission.total_seconds_late
            )
            notebook.late_submission_penalty = min(max(penalty or 0, 0), notebook.score)
    gradebook.db.commit()


def lateness_remarks(results: ClassResults, deadline: Deadline | None) -> list[str]:
    if deadline is None:
        return []
    remarks = []
    # Canvas's LATE says who was on time, and each late student has a note.
    untimed = [each for each in results.students if each.marks and each.time is None]
    if count := sum(student.origin.get("lms") != canvas.NAME for student in untimed):
        remarks.append(
            f"No reliable submission time for {count} of the students, so they get no late penalty. "
            "Give Moodle's worksheet with --worksheet FILE, or a sheet of ids and times with --times FILE."
        )
    if unknown := sorted(set(deadline.extensions) - {student.student_id for student in results.students}):
        remarks.append(f"deadlines.toml gives an extension to ids that no student has: {', '.join(unknown)}.")
    return remarks


def _spread(submission: api.SubmittedAssignment, penalty: float) -> None:
    """nbgrader keeps a penalty for each notebook, and none may exceed that notebook's score."""
    for notebook in submission.notebooks:
        notebook.late_submission_penalty = max(0, min(penalty, notebook.score))
        penalty -= notebook.late_submission_penalty


# From the stored work's results to each person's: groups, work set aside, and the instructor's decisions.

Records = Mapping[str, StudentRecord]


def work_of(decision: Decision, records: Records) -> str | None:
    """The id under which the work that was decided on is stored now."""
    if not decision.senders:
        return decision.student if decision.student in records else None
    return next(
        (each for each, record in records.items() if set(record.senders) & set(decision.senders)), None
    )


def withdrawn(decisions: Sequence[Decision], records: Records) -> dict[str, Decision]:
    found = {work_of(each, records): each for each in decisions if each.action == "withdraw"}
    return {work_id: each for work_id, each in found.items() if work_id}


def for_each_person(
    results: ClassResults, records: Records, decisions: Sequence[Decision], roster: Sequence[Person]
) -> ClassResults:
    students = {each.student_id: each for each in results.students}
    for work_id in (each for each, record in records.items() if record.is_held):
        students[work_id] = replace(students[work_id], is_held=True)
    aside = _set_aside(students, records, decisions, roster)
    for decision in decisions:
        if decision.action == "reassign":
            _hold_later_work(students, records, decision, roster)
    for work_id, record in records.items():
        if record.group and work_id not in aside:
            _share(students, students.pop(work_id), record.group)
    unused = []
    for decision in decisions:
        if decision.action in ("withdraw", "reassign"):
            continue
        if student := students.get(subject_of(decision, students, records)):
            students[student.student_id] = _decided(student, decision, records)
        elif work_of(decision, records) not in aside:
            unused.append(Stray("decisions.toml", f"No student has the id {decision.student}."))
    ordered = tuple(students[each] for each in sorted(students))
    return replace(results, students=ordered, strays=(*results.strays, *aside.values(), *unused))


def subject_of(decision: Decision, students: Mapping[str, StudentResult], records: Records) -> str:
    """An excuse and a grade stay with the person. The others follow the work, as its marks do."""
    work_id, named = work_of(decision, records), students.get(decision.student)
    if named and (decision.action in ("excuse", "grade") or work_id in (None, named.work_id)):
        return decision.student
    return work_id or decision.student


def _set_aside(
    students: dict[str, StudentResult],
    records: Records,
    decisions: Sequence[Decision],
    roster: Sequence[Person],
) -> dict[str, Stray]:
    """Takes such work out of `students`. Its files and marks stay where they are."""
    notes = {
        each: Note("Not on the roster any more.") for each, record in records.items() if record.is_off_roster
    }
    for work_id, decision in withdrawn(decisions, records).items():
        is_new = 0 < decision.uploads < records[work_id].uploads
        later = " New work has come in since. To grade it, undo the withdrawal." * is_new
        notes[work_id] = Note(f"Withdrawn {decision.signature}{later}", attention=is_new)
    names = {person.student_id: person.name for person in roster}
    for work_id, note in notes.items():
        del students[work_id]
        for each in {work_id, *(member.student_id for member in records[work_id].group)} & names.keys():
            if each not in students or students[each].status is Status.MISSING:
                status = Status.NEEDS_ATTENTION if note.attention else Status.MISSING
                students[each] = StudentResult(each, names[each], status, notes=(note,))
    return {
        each: Stray(f"The work of {each}", f"{note.text} It is set aside.") for each, note in notes.items()
    }


def _hold_later_work(
    students: dict[str, StudentResult], records: Records, decision: Decision, roster: Sequence[Person]
) -> None:
    """The student whose place held another's work may since have put their own there."""
    work = students.get(work_of(decision, records) or "")
    if (
        not work
        or work.student_id == decision.student
        or decision.uploads >= records[work.student_id].uploads
    ):
        return
    if any(person.student_id == decision.student for person in roster):
        text = (
            f"New work came from {decision.student} after their earlier upload was given to {decision.to}. "
            f"Say whose it is: `course reassign {decision.assignment} {work.student_id} ID`."
        )
        students[work.student_id] = replace(_noted(work, Note(text, attention=True)), is_held=True)


def _share(students: dict[str, StudentResult], work: StudentResult, members: Sequence[Person]) -> None:
    group = tuple(dict.fromkeys([work.student_id, *(member.student_id for member in members)]))
    note = Note(f"Group work of {', '.join(member.student_id for member in members)}.")
    for member in members:
        own = students.get(member.student_id)
        if own and own.status is not Status.MISSING:
            text = f"Also in the group whose work is kept as {work.student_id}. Withdraw one of the two."
            students[member.student_id] = replace(_noted(own, Note(text, attention=True)), is_held=True)
        else:
            shared = replace(work, student_id=member.student_id, name=member.name, group=group)
            students[member.student_id] = _noted(shared, note)


def _decided(student: StudentResult, decision: Decision, records: Records) -> StudentResult:
    points, signature = decision.points or 0, decision.signature
    if decision.action == "excuse":
        return StudentResult(
            student.student_id,
            student.name,
            Status.EXCUSED,
            notes=(Note(f"Excused {signature}"),),
            origin=student.origin,
            group=student.group,
        )
    if student.status is Status.EXCUSED:
        return student
    if decision.action == "adjust":
        student = replace(student, adjustment=points, adjustment_reason=decision.reason)
        return _noted(student, Note(f"The total is adjusted by {points:+g}, {signature}"))
    if decision.action == "dismiss":
        return _dismissed(student, decision)
    record = records.get(student.work_id)
    if student.marks or (record and record.uploads > decision.uploads > 0) or student.is_outdated:
        text = f"Work has come in since a grade of {points:g} was given {signature} That grade is not used."
        return _noted(student, Note(text, attention=True))
    notes = (*map(_as_read, student.notes), Note(f"A grade of {points:g} was given {signature}"))
    return replace(student, status=Status.GRADED, given_grade=points, notes=notes)


def _dismissed(student: StudentResult, decision: Decision) -> StudentResult:
    """Only the notes that were read. A new one needs attention again."""
    if student.status is not Status.NEEDS_ATTENTION or not can_be_dismissed(student):
        return student
    notes = [_as_read(note) if note.text in decision.notes else note for note in student.notes]
    if any(note.attention for note in notes):
        return replace(student, notes=tuple(notes))
    status = Status.NEEDS_MARKING if any(mark.is_pending for mark in student.marks) else Status.GRADED
    return replace(student, status=status, notes=(*notes, Note(f"Read and dismissed {decision.signature}")))


def can_be_dismissed(student: StudentResult) -> bool:
    """Reading a note does not give a score that is missing, old or held back."""
    is_scored = all(mark.points is not None or mark.item.is_manual for mark in student.marks)
    return bool(student.marks) and is_scored and student.gets_feedback


def _as_read(note: Note) -> Note:
    return Note(note.text)


def _noted(student: StudentResult, note: Note) -> StudentResult:
    if note.attention:
        return replace(student, status=Status.NEEDS_ATTENTION, notes=(note, *student.notes))
    return replace(student, notes=(*student.notes, note))
