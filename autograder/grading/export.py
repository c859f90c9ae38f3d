"""From the record as it stands to results, and to the files that an instructor reads, uploads and returns."""

import glob
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from nbgrader import api

from autograder.base.console import short
from autograder.base.errors import CourseError
from autograder.base.files import digest, write_if_changed
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.record import AssignmentRecord, Delivery, ImportedMark, Record
from autograder.core.results import ClassResults, Item, Status
from autograder.grading.intake import Intake, Receiver
from autograder.grading.intake.people import People
from autograder.grading.keys import Keys
from autograder.grading.record import database
from autograder.grading.record.results import ResultReader, Submissions, lateness_remarks
from autograder.grading.record.scores import Recorder
from autograder.lms.deadlines import load_deadline
from autograder.lms.roster import load_roster

WORKSHEET, FEEDBACK_ZIP = "worksheet.csv", "feedback.zip"
LAST_TOTALS = ".totals.json"  # What the outputs beside it show, so that the next command can say what moved.


@dataclass(frozen=True)
class TotalChange:
    student_id: str
    name: str
    before: float | None
    after: float | None
    causes: tuple[str, ...]  # The questions and other parts of the total that moved.


# By assignment, since its outputs were last written. One that had no outputs is not there.
Changes = dict[str, tuple[TotalChange, ...]]


@dataclass
class Export:
    results: ClassResults
    remarks: tuple[str, ...]
    changes: Changes


# Reading.


def current_results(gradebook: api.Gradebook, course: Course, name: str) -> ClassResults:
    """Each student's result, with the instructor's decisions. A score that no longer holds is not final."""
    return results_of(gradebook, open_intake(gradebook, course, name))


def open_intake(gradebook: api.Gradebook, course: Course, name: str, roster: Path | None = None) -> Intake:
    record = database.load_record(gradebook, name)
    return Intake(course, record, name, roster, _nbgraders_due(gradebook, name))


def results_of(gradebook: api.Gradebook, intake: Intake) -> ClassResults:
    return Exporter(gradebook, intake).results()


def graded_names(gradebook: api.Gradebook, course: Course) -> list[str]:
    """Imported ones too. By due date if every assignment has one, and otherwise as they were first graded."""
    names = [each.name for each in database.load_assignments(gradebook) if each.items]
    dues = {name: load_deadline(course, name).due or _nbgraders_due(gradebook, name) for name in names}
    return sorted(names, key=lambda name: dues[name] or 0) if all(dues.values()) else names


def _nbgraders_due(gradebook: api.Gradebook, name: str) -> datetime | None:
    due = gradebook.db.query(api.Assignment.duedate).filter_by(name=name).scalar()
    return due and due.replace(tzinfo=UTC)


def require_graded(course: Course, name: str) -> None:
    if database.read_assignment(course, name).items:
        return
    if name not in course.assignments():
        Assignment.load(course, name)  # It says which names there are.
    raise CourseError(f"{name} has not been graded in {course.workdir}. Run `course grade {name}` first.")


def read_people(course: Course) -> People:
    if not (course.database.exists() or database.was_graded(course)):
        return People(Record(), load_roster(course))
    with database.read_gradebook(course) as gradebook:
        return People(database.load_record(gradebook), load_roster(course))


# Writing.


def export(
    course: Course,
    name: str,
    *,
    worksheet: Path | None = None,
    to_exchange: bool = True,
    column: str | None = None,
    times: Path | None = None,
) -> Export:
    from autograder.grading.report.uploads import return_feedback

    require_graded(course, name)
    if column and not worksheet:
        raise CourseError("--column chooses a column of the gradebook that you give with --worksheet FILE.")
    with changing(course, name, f"export {name}") as (receiver, exporter):
        receiver.take_sheets([each for each in (worksheet, times) if each])
        exported = exporter.write_all(receiver, worksheet, column or "")
        if exporter.source and to_exchange:
            exported.remarks += tuple(return_feedback(course, exporter.source, exported.results))
    return exported


def store_imported(
    course: Course, name: str, max_points: float, marks: Mapping[str, ImportedMark | None], source: str
) -> Export:
    """By students' keys, or by new ids. Other students keep their marks, and None clears one."""
    with changing(course, name, f"import {name}") as (receiver, exporter):
        assignment, people = exporter.intake.assignment, exporter.intake.people
        if name in course.assignments() or assignment.attempts:
            advice = "Give the imported marks another name."
            raise CourseError(f"{name} is an assignment with notebooks. {advice}")
        stored = {people[key].key: each for key, each in (assignment.imported or {}).items()}
        assignment.imported = dict(stored)
        for key, mark in marks.items():
            student = people[key] if key in people.students else people.add(key)
            assignment.imported[student.key] = mark + 0.0 if isinstance(mark, float | int) else mark
        assignment.items = (Item("", "mark", "mark", "Mark", max_points, is_manual=True),)
        if assignment.imported != stored or not assignment.deliveries:
            assignment.deliveries.append(Delivery(source=source, taken=datetime.now(UTC)))
        database.back_up(course, f"before import {name}", even_if_empty=True)
        return exporter.write_all(receiver)


def rewrite_all_outputs(course: Course) -> tuple[list[str], Changes]:
    """After a restore. What was graded only later has no outputs any more. Returns remarks and changes."""
    remarks, changes = list[str](), Changes()
    with database.open_gradebook(course) as gradebook:
        graded = graded_names(gradebook, course)
        remove_term_outputs(course)
        for name in sorted({*graded, *(path.parent.name for path in course.workdir.glob(database.GRADES))}):
            intake = open_intake(gradebook, course, name)
            with intake.receiving(takes_edits=name in graded) as receiver:
                if _can_be_written(course, intake.assignment):
                    written = Exporter(gradebook, intake).write(receiver)
                    remarks, changes = [*remarks, *written.remarks], changes | written.changes
                    continue
                remarks += remove_uploads(course, name)
                if name not in graded:
                    remarks.append(f"{name} had not been graded then, so its outputs were removed.")
                    receiver.show(intake.all_work())
                    _remove_outputs(course, name)
    return remarks, changes


@contextmanager
def changing(
    course: Course, name: str, reason: str = "", *, backs_up: bool = True
) -> Iterator[tuple[Receiver, "Exporter"]]:
    """Locks the work folder, to take something into an assignment's record and write what follows from it."""
    with database.open_gradebook(course, reason, backs_up=backs_up) as gradebook:
        intake = open_intake(gradebook, course, name)
        with intake.receiving() as receiver:
            yield receiver, Exporter(gradebook, intake)


class Exporter:
    """Makes one assignment's results and outputs. Whoever writes holds the lock."""

    def __init__(self, gradebook: api.Gradebook, intake: Intake) -> None:
        self.gradebook, self.intake, self.course, self.name = gradebook, intake, intake.course, intake.name
        self.record, self.out = intake.assignment, intake.course.out(intake.name)

    @property
    def has_notebooks(self) -> bool:
        return self.record.imported is None and bool(self.record.items)

    @cached_property
    def source(self) -> Assignment | None:
        return Assignment.load(self.course, self.name) if self.has_notebooks else None

    @cached_property
    def key(self) -> str:
        return Keys.of(self.course, self.name).score if self.has_notebooks else ""

    def submissions(self) -> Submissions:
        return Submissions(self.gradebook, self.course, self.intake.all_work(), self.key)

    def results(self, submissions: Submissions | None = None) -> ClassResults:
        submissions = submissions or self.submissions()
        waiting = self.intake.not_taken_in(submissions.all_work) if self.has_notebooks else {}
        return ResultReader(submissions, waiting).read()

    def save_intake(self, receiver: Receiver) -> None:
        """The files first, then the record that names them, then the copies in submitted/."""
        all_work = self.intake.all_work()
        if receiver.arrived_anew:
            remove_term_outputs(self.course)
        receiver.commit()
        database.save_record(self.gradebook, self.intake.record)
        receiver.show(all_work)

    def write_all(self, receiver: Receiver, worksheet: Path | None = None, column: str = "") -> Export:
        """With the other assignments, which a new roster or an edit of deadlines.toml may have reached."""
        course, exported = self.course, self.write(receiver, worksheet, column)
        basis = _basis(course, self.intake.people)
        for each in () if course.copied_from else database.load_assignments(self.gradebook):
            last = _remembered(course, each.name)
            if last.get("basis", basis) == basis or not _can_be_written(course, each):
                continue
            other = Exporter(self.gradebook, open_intake(self.gradebook, course, each.name))
            if _totals(other.results()) == last.get("totals"):
                _remember(course, each.name, basis=basis)
                continue
            with other.intake.receiving() as its_receiver:
                exported.changes |= other.write(its_receiver).changes
        return exported

    def write(self, receiver: Receiver, worksheet: Path | None = None, column: str = "") -> Export:
        """Saves the record, and rewrites or removes all that is made from it."""
        from autograder.grading.report.uploads import fill_worksheet

        course, name, source, title = self.course, self.name, self.source, column or self.record.column
        if worksheet:  # A sheet that is refused must change nothing, so it is tried first.
            fill_worksheet(self.results(), worksheet, receiver.reader.scratch / WORKSHEET, title)
        self.save_intake(receiver)
        recorder = Recorder(self.submissions(), source) if source else None
        submissions, last = self.submissions(), _remembered(course, name)
        results, all_work = self.results(submissions), submissions.all_work
        remarks = [*receiver.summary(all_work), *all_work.remarks, *lateness_remarks(all_work)]
        if recorder:
            recorder.copy_results(results, submissions)
        if worksheet:
            filled = fill_worksheet(results, worksheet, self.out / WORKSHEET, title)
            self.record.column = filled.title if column else title
            _remember(course, name, worksheet=_final_grades(results))
            remarks += filled.remarks
        elif last.get("worksheet") != _final_grades(results):
            remarks += remove_uploads(course, name)
        database.save_record(self.gradebook, self.intake.record)
        if (totals := _totals(results)) != last.get("totals"):
            remove_term_outputs(course)
        if not course.copied_from:  # Nobody would read the outputs of a dry run.
            remarks += self._write_files(results)
            _remember(course, name, totals=totals, basis=_basis(course, self.intake.people))
        moved = tuple(_changes(last.get("totals", {}), totals, self.intake.people))
        return Export(results, tuple(remarks), {name: moved} if last.get("totals") else {})

    def _write_files(self, results: ClassResults) -> list[str]:
        from autograder.grading.report import class_report, feedback, uploads

        class_report.write_grades(results, self.out / "grades.csv")
        remarks = []
        if self.source:
            feedback.write_feedback(self.course, self.source, results)
            ready = replace(results, students=tuple(each for each in results.students if each.gets_feedback))
            remarks += uploads.write_feedback_zip(self.course, ready, self.out / FEEDBACK_ZIP)
            class_report.write_class_report(self.course, results, self.out / "report.html")
        if waiting := sum(student.is_outdated for student in results.students):
            advice = f"They are not uploaded or returned until you run `course grade {self.name}`."
            remarks.append(f"The scores of {waiting} of the students are from an earlier run. {advice}")
        return remarks


def _can_be_written(course: Course, record: AssignmentRecord) -> bool:
    return bool(record.items) and (record.imported is not None or record.name in course.assignments())


def remove_uploads(course: Course, name: str) -> list[str]:
    """The files for the LMS must not outlast the scores in them."""
    (course.out(name) / FEEDBACK_ZIP).unlink(missing_ok=True)
    if not (path := course.out(name) / WORKSHEET).exists():
        return []
    path.unlink()
    advice = f"To fill in a new one: course export {name} --worksheet FILE"
    return [f"{short(path)} held earlier grades, and was removed. {advice}"]


def remove_term_outputs(course: Course) -> None:
    """The command writes them again when it ends. If it is killed, none is left that is stale."""
    for name in ("term.csv", "term.html", "term-worksheet.csv"):
        (course.workdir / "out" / name).unlink(missing_ok=True)
    shutil.rmtree(course.workdir / "out" / "statements", ignore_errors=True)


def _remove_outputs(course: Course, name: str) -> None:
    for output in ("grades.csv", "report.html", "marks.csv", "similar.csv", "similar.html", LAST_TOTALS):
        (course.out(name) / output).unlink(missing_ok=True)
    for generated in ("feedback", "autograded"):
        for folder in course.workdir.glob(f"{generated}/*/{glob.escape(name)}"):
            shutil.rmtree(folder)


# What the outputs showed when they were last written, and what has moved since, by whatever route.


def _remember(course: Course, name: str, **shown: object) -> None:
    write_if_changed(course.out(name) / LAST_TOTALS, json.dumps(_remembered(course, name) | shown).encode())


def _remembered(course: Course, name: str) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads((course.out(name) / LAST_TOTALS).read_bytes()))
    return {}


def _final_grades(results: ClassResults) -> str:
    grades = [
        (each.student_id, each.total, each.status)
        for each in results.students
        if each.is_final or each.is_overdue or each.status is Status.EXCUSED
    ]
    return digest([repr((results.max_points, grades))])


def _basis(course: Course, people: People) -> str:
    """A digest of what all assignments share: the people, and the instructor's files."""
    files = (path.read_bytes() for name in database.SETTINGS for path in course.workdir.glob(name))
    return digest([*(each.model_dump_json() for each in people.students.values()), *files])


def _totals(results: ClassResults) -> dict[str, Any]:
    totals = {}
    for each in results.students:
        parts = {mark.item.column: mark.points for mark in each.marks}
        parts |= {"late_penalty": each.late_penalty, "adjustment": each.adjustment}
        who = {"id": each.student_id, "name": each.name}
        totals[each.key] = {**who, "status": each.status.value, "total": each.total, "parts": parts}
    return totals


def _changes(before: Mapping[str, Any], after: Mapping[str, Any], people: People) -> Iterator[TotalChange]:
    for key, old in before.items():
        new = after.get(people[key].key if key in people.students else key, {**old, "total": None})
        was, now = old["parts"], new["parts"]
        moved = tuple(part for part in now | was if (was.get(part) or 0) != (now.get(part) or 0))
        causes = () if None in (old["total"], new["total"]) else moved
        if causes or old["total"] != new["total"]:
            yield TotalChange(new["id"], new["name"], old["total"], new["total"], causes)
