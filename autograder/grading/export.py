"""From the record as it stands to results, and to the files that an instructor reads, uploads and returns."""

import glob
import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nbgrader import api

from autograder.base.console import short
from autograder.base.errors import CourseError
from autograder.base.files import digest, write_if_changed
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.record import Delivery, ImportedMark, Record
from autograder.core.results import ClassResults, Item, Status, StudentResult
from autograder.grading.intake import Intake, Receiver
from autograder.grading.intake.people import People
from autograder.grading.keys import Keys
from autograder.grading.record.backups import SETTINGS, back_up
from autograder.grading.record.database import (
    load_assignments,
    load_record,
    open_gradebook,
    read_gradebook,
    save_record,
    was_graded,
)
from autograder.grading.record.results import Freshness, lateness_remarks, read_results
from autograder.grading.record.scores import Recorder
from autograder.lms.deadlines import load_deadline
from autograder.lms.roster import load_roster

WORKSHEET, FEEDBACK_ZIP = "worksheet.csv", "feedback.zip"
LAST_TOTALS = (
    ".totals.json"  # Beside the outputs: what they show, so that the next command can say what moved.
)
TERM_OUTPUTS = ("term.csv", "term.html", "term-worksheet.csv")


@dataclass(frozen=True)
class TotalChange:
    student_id: str
    name: str
    before: float | None
    after: float | None
    causes: tuple[str, ...]  # The questions and other parts of the total that moved.


@dataclass(frozen=True)
class Export:
    results: ClassResults
    remarks: tuple[str, ...]
    # By assignment, since its outputs were last written. One that had no outputs is not there.
    changes: Mapping[str, tuple[TotalChange, ...]] = field(default_factory=dict)


# Reading.


def current_results(gradebook: api.Gradebook, course: Course, name: str) -> ClassResults:
    """Each student's result, with the instructor's decisions. A score that no longer holds is not final."""
    return results_of(gradebook, open_intake(gradebook, course, name))


def open_intake(gradebook: api.Gradebook, course: Course, name: str, roster: Path | None = None) -> Intake:
    due = gradebook.db.query(api.Assignment.duedate).filter_by(name=name).scalar()
    return Intake(course, load_record(gradebook, name), name, roster, due and due.replace(tzinfo=UTC))


def results_of(gradebook: api.Gradebook, intake: Intake, key: str = "") -> ClassResults:
    """`key` is that of the grading, if the caller has it already."""
    all_work = intake.all_work()
    waiting = intake.not_taken_in(all_work) if _has_notebooks(intake) else {}
    return read_results(gradebook, Freshness(intake.course, all_work, key or _key(intake)), waiting)


def graded_names(gradebook: api.Gradebook, course: Course) -> list[str]:
    """Imported ones too. By due date if every assignment has one, and otherwise as they were first graded."""
    names = [each.name for each in load_assignments(gradebook) if each.items]
    dues = {
        name: due and due.replace(tzinfo=UTC)
        for name, due in gradebook.db.query(api.Assignment.name, api.Assignment.duedate)
    }
    dues = {name: load_deadline(course, name).due or dues.get(name) for name in names}
    return sorted(names, key=dues.__getitem__) if all(dues.values()) else names


def require_graded(course: Course, name: str) -> None:
    if course.database.exists() or was_graded(course):
        with read_gradebook(course) as gradebook:
            if any(each.name == name and each.items for each in load_assignments(gradebook)):
                return
    if name not in course.assignments():
        Assignment.load(course, name)  # It says which names there are.
    raise CourseError(f"{name} has not been graded in {course.workdir}. Run `course grade {name}` first.")


def read_people(course: Course) -> People:
    if not (course.database.exists() or was_graded(course)):
        return People(Record(), load_roster(course))
    with read_gradebook(course) as gradebook:
        return People(load_record(gradebook), load_roster(course))


def _has_notebooks(intake: Intake) -> bool:
    return intake.assignment.imported is None and bool(intake.assignment.items)


def _key(intake: Intake) -> str:
    return Keys.of(intake.course, intake.name).score if _has_notebooks(intake) else ""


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
    require_graded(course, name)
    if column and not worksheet:
        raise CourseError("--column chooses a column of the gradebook that you give with --worksheet FILE.")
    with open_gradebook(course, f"export {name}") as gradebook:
        intake = open_intake(gradebook, course, name)
        with intake.receiving() as receiver:
            receiver.take_sheets([each for each in (worksheet, times) if each])
            return write_outputs(
                gradebook, receiver, worksheet=worksheet, column=column, to_exchange=to_exchange
            )


def store_imported(
    course: Course, name: str, max_points: float, marks: Mapping[str, ImportedMark | None], source: str
) -> Export:
    """By students' keys, or by new ids. Other students keep their marks, and None clears one."""
    with open_gradebook(course, f"import {name}") as gradebook:
        intake = open_intake(gradebook, course, name)
        assignment, people = intake.assignment, intake.people
        if name in course.assignments() or assignment.attempts:
            raise CourseError(
                f"{name} is an assignment with notebooks. Give the imported marks another name."
            )
        stored = {people[key].key: each for key, each in (assignment.imported or {}).items()}
        given = {
            (people[key] if key in people.students else people.add(key)).key: each
            for key, each in marks.items()
        }
        numbers = {key: each + 0.0 for key, each in given.items() if isinstance(each, float | int)}
        assignment.imported = stored | given | numbers
        assignment.items = (Item("", "mark", "mark", "Mark", max_points, is_manual=True),)
        if assignment.imported != stored or not assignment.deliveries:
            assignment.deliveries.append(Delivery(source=source, taken=datetime.now(UTC)))
        back_up(course, f"before import {name}", even_if_empty=True)
        with intake.receiving() as receiver:
            return write_outputs(gradebook, receiver)


def save_intake(gradebook: api.Gradebook, receiver: Receiver) -> None:
    """The files first, then the record that names them, then the copies in submitted/."""
    intake = receiver.intake
    all_work = intake.all_work()
    if receiver.arrived_anew:
        remove_term_outputs(intake.course)
    receiver.commit()
    save_record(gradebook, intake.record)
    receiver.show(all_work)


def write_outputs(
    gradebook: api.Gradebook,
    receiver: Receiver,
    *,
    key: str = "",
    worksheet: Path | None = None,
    column: str | None = None,
    to_exchange: bool = False,
    rewrites_others: bool = True,
) -> Export:
    """Saves the record, and rewrites or removes all that is made from it. The caller holds the lock."""
    from autograder.grading.report.uploads import fill_worksheet, return_feedback

    intake = receiver.intake
    course, record, key = intake.course, intake.assignment, key or _key(intake)
    source = Assignment.load(course, intake.name) if _has_notebooks(intake) else None
    if worksheet:  # A sheet that is refused must change nothing, so it is tried first.
        fill_worksheet(
            results_of(gradebook, intake, key),
            worksheet,
            receiver.reader.scratch / WORKSHEET,
            column or record.column,
        )
    save_intake(gradebook, receiver)
    all_work = intake.all_work()
    recorder = Recorder(gradebook, course, Freshness(course, all_work, key)) if source else None
    if recorder:
        recorder.arrange()
    results = results_of(gradebook, intake, key)
    remarks = [*receiver.summary(all_work), *all_work.remarks, *lateness_remarks(all_work)]
    if recorder:
        recorder.copy_results(results)
    if worksheet:
        filled = fill_worksheet(
            results, worksheet, course.out(intake.name) / WORKSHEET, column or record.column
        )
        record.column = filled.title if column else record.column
        _remember(course, intake.name, worksheet=_final_grades(results))
        remarks += filled.remarks
    elif _remembered(course, intake.name).get("worksheet") != _final_grades(results):
        remarks += remove_uploads(course, intake.name)
    save_record(gradebook, intake.record)
    changes = _changes(course, results, intake.people)
    if _totals(results) != _last_totals(course, intake.name):
        remove_term_outputs(course)
    if not course.copied_from:  # Nobody would read the outputs of a dry run.
        remarks += _write_files(course, source, results)
        _remember(course, intake.name, totals=_totals(results), basis=_basis(course, intake.people))
        if source and to_exchange:
            remarks += return_feedback(course, source, results)
        if rewrites_others:
            changes |= _rewrite_others(gradebook, course, intake.people)
    return Export(results, tuple(remarks), changes)


def rewrite_all_outputs(course: Course) -> tuple[list[str], dict[str, tuple[TotalChange, ...]]]:
    """After a restore. What was graded only later has no outputs any more. Returns remarks and changes."""
    remarks: list[str] = []
    changes: dict[str, tuple[TotalChange, ...]] = {}
    with open_gradebook(course) as gradebook:
        graded = graded_names(gradebook, course)
        remove_term_outputs(course)
        for name in sorted(
            {path.parent.name for path in course.workdir.glob("out/*/grades.csv")} | set(graded)
        ):
            intake = open_intake(gradebook, course, name)
            with intake.receiving(takes_edits=name in graded) as receiver:
                has_source = intake.assignment.imported is not None or name in course.assignments()
                if name not in graded or not has_source:
                    remarks += remove_uploads(course, name)
                if name not in graded:
                    remarks.append(f"{name} had not been graded then, so its outputs were removed.")
                    receiver.show(intake.all_work())
                    _remove_outputs(course, name)
                elif has_source:
                    written = write_outputs(gradebook, receiver, rewrites_others=False)
                    remarks += written.remarks
                    changes |= written.changes
    return remarks, changes


def remove_uploads(course: Course, name: str) -> list[str]:
    """The files for the LMS must not outlast the scores in them."""
    (course.out(name) / FEEDBACK_ZIP).unlink(missing_ok=True)
    if not (path := course.out(name) / WORKSHEET).exists():
        return []
    path.unlink()
    return [
        f"{short(path)} held earlier grades, and was removed. "
        f"To fill in a new one: course export {name} --worksheet FILE"
    ]


def remove_term_outputs(course: Course) -> None:
    """The command writes them again when it ends. If it is killed, none is left that is stale."""
    for name in TERM_OUTPUTS:
        (course.workdir / "out" / name).unlink(missing_ok=True)
    shutil.rmtree(course.workdir / "out" / "statements", ignore_errors=True)


def _remove_outputs(course: Course, name: str) -> None:
    for output in ("grades.csv", "report.html", "marks.csv", "similar.csv", "similar.html", LAST_TOTALS):
        (course.out(name) / output).unlink(missing_ok=True)
    for generated in ("feedback", "autograded"):
        for folder in course.workdir.glob(f"{generated}/*/{glob.escape(name)}"):
            shutil.rmtree(folder)


def _rewrite_others(
    gradebook: api.Gradebook, course: Course, people: People
) -> dict[str, tuple[TotalChange, ...]]:
    """A new roster, or an edit of deadlines.toml, may reach every assignment."""
    changes: dict[str, tuple[TotalChange, ...]] = {}
    basis, sources = _basis(course, people), course.assignments()
    for each in load_assignments(gradebook):
        last = _remembered(course, each.name)
        if (
            last.get("basis", basis) == basis
            or not each.items
            or (each.imported is None and each.name not in sources)
        ):
            continue
        intake = open_intake(gradebook, course, each.name)
        if _totals(results_of(gradebook, intake)) == last.get("totals"):
            _remember(course, each.name, basis=basis)
            continue
        with intake.receiving() as receiver:
            changes |= write_outputs(gradebook, receiver, rewrites_others=False).changes
    return changes


def _write_files(course: Course, source: Assignment | None, results: ClassResults) -> list[str]:
    from autograder.grading.report.class_report import write_class_report, write_grades
    from autograder.grading.report.feedback import write_feedback
    from autograder.grading.report.uploads import write_feedback_zip

    name, remarks = results.assignment, []
    write_grades(results, course.out(name) / "grades.csv")
    if source:
        with_work = {each.student_id for each in results.students if each.attempts or each.marks}
        for folder in course.workdir.glob(f"feedback/*/{glob.escape(name)}"):
            if folder.parent.name not in with_work:
                shutil.rmtree(folder)
        write_feedback(course, source, results)
        ready = tuple(student for student in results.students if student.gets_feedback)
        remarks += write_feedback_zip(
            course, replace(results, students=ready), course.out(name) / FEEDBACK_ZIP
        )
        write_class_report(course, results, course.out(name) / "report.html")
    if waiting := sum(student.is_outdated for student in results.students):
        remarks.append(
            f"The scores of {waiting} of the students are from an earlier run. They are not uploaded or "
            f"returned until you run `course grade {name}`."
        )
    return remarks


def _final_grades(results: ClassResults) -> str:
    grades = [
        (each.student_id, each.total, each.status)
        for each in results.students
        if each.is_final or each.is_overdue or each.status is Status.EXCUSED
    ]
    return digest([repr((results.max_points, grades))])


# What has moved since the outputs were last written, by whatever route.


def _totals(results: ClassResults) -> dict[str, Any]:
    def parts(student: StudentResult) -> dict[str, float | None]:
        others = {"late_penalty": student.late_penalty, "adjustment": student.adjustment}
        return {mark.item.column: mark.points for mark in student.marks} | others

    return {
        each.key: {
            "id": each.student_id,
            "name": each.name,
            "status": each.status.value,
            "total": each.total,
            "parts": parts(each),
        }
        for each in results.students
    }


def _last_totals(course: Course, name: str) -> dict[str, Any] | None:
    return _remembered(course, name).get("totals")


def _remember(course: Course, name: str, **shown: object) -> None:
    write_if_changed(course.out(name) / LAST_TOTALS, json.dumps(_remembered(course, name) | shown).encode())


def _remembered(course: Course, name: str) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads((course.out(name) / LAST_TOTALS).read_bytes()))
    return {}


def _basis(course: Course, people: People) -> str:
    """A digest of what all assignments share: the people, and the instructor's files."""
    students = (each.model_dump_json() for each in people.students.values())
    return digest(
        [*students, *(path.read_bytes() for name in SETTINGS for path in course.workdir.glob(name))]
    )


def _changes(course: Course, results: ClassResults, people: People) -> dict[str, tuple[TotalChange, ...]]:
    if not (last := _last_totals(course, results.assignment)):
        return {}
    after, changes = _totals(results), []
    for key, old in last.items():
        new = after.get(
            people[key].key if key in people.students else key, {**old, "total": None, "parts": {}}
        )
        moved = [
            each
            for each in new["parts"] | old["parts"]
            if (old["parts"].get(each) or 0) != (new["parts"].get(each) or 0)
        ]
        causes = () if None in (old["total"], new["total"]) else tuple(moved)
        if causes or old["total"] != new["total"]:
            changes.append(TotalChange(new["id"], new["name"], old["total"], new["total"], causes))
    return {results.assignment: tuple(changes)}
