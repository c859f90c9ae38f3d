"""From the stored work's results to each person's: groups, work set aside, and the instructor's decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.core.model import Note, Person, Stray
from autograder.core.results import ClassResults, Status, StudentResult
from autograder.grading.record.records import StudentRecord
from autograder.lms.decisions import Decision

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
