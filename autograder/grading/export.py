"""From the gradebook as it stands to the files that an instructor reads, uploads and returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nbgrader import api

from autograder.base.console import short
from autograder.base.errors import CourseError
from autograder.base.files import digest
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Person
from autograder.core.results import ClassResults
from autograder.grading.intake import learn_from_sheets, stored
from autograder.grading.keys import Keys
from autograder.grading.record.database import load_records, open_gradebook, was_graded
from autograder.grading.record.reading import (
    fingerprint,
    for_each_person,
    lateness_remarks,
    outdated,
    read_results,
    record_penalties,
)
from autograder.grading.record.records import overview_of, student_records, update_overview
from autograder.grading.record.scores import record_identities
from autograder.grading.report.class_report import write_class_report, write_grades
from autograder.grading.report.feedback import write_feedback
from autograder.grading.report.uploads import fill_worksheet, return_feedback, write_feedback_zip
from autograder.lms.deadlines import Deadline, load_deadline
from autograder.lms.decisions import load_decisions, owners
from autograder.lms.roster import load_roster

WORKSHEET, FEEDBACK_ZIP = "worksheet.csv", "feedback.zip"


@dataclass(frozen=True)
class Export:
    results: ClassResults
    remarks: tuple[str, ...]


def export(
    course: Course,
    name: str,
    *,
    worksheet: Path | None = None,
    to_exchange: bool = True,
    column: str | None = None,
    times: Path | None = None,
) -> Export:
    assignment = Assignment.load(course, name)
    roster, deadline = load_roster(course), load_deadline(course, name)
    require_graded(course, name)
    if column and not worksheet:
        raise CourseError("--column chooses a column of the gradebook that you give with --worksheet FILE.")
    with open_gradebook(course, f"export {name}") as gradebook:
        sheets, decisions = [each for each in (worksheet, times) if each], load_decisions(course, name)
        remarks = learn_from_sheets(course, assignment, roster, sheets, owners(decisions)) if sheets else []
        results = _results(gradebook, course, assignment, roster, deadline)
        if worksheet:
            remembered = overview_of(gradebook, name).column
            filled = fill_worksheet(results, worksheet, course.out(name) / WORKSHEET, column or remembered)
            remarks += filled.remarks
            chosen = filled.title if column else remembered
            update_overview(gradebook, name, worksheet=_final_grades(results), column=chosen)
        remarks += _write(gradebook, course, assignment, results, deadline)
        if to_exchange:
            remarks += return_feedback(course, assignment, results)
    return Export(results, tuple(remarks))


def require_graded(course: Course, name: str) -> None:
    if course.database.exists() or was_graded(course):
        with open_gradebook(course) as gradebook:
            if load_records(gradebook, name):
                return
    raise CourseError(f"{name} has not been graded in {course.workdir}. Run `course grade {name}` first.")


def current_results(gradebook: api.Gradebook, course: Course, name: str) -> ClassResults:
    """Each person's result, with the instructor's decisions. A score that no longer holds is not final."""
    roster = load_roster(course)
    if not load_records(gradebook, name):
        return for_each_person(
            read_results(gradebook, name, roster), {}, load_decisions(course, name), roster
        )
    return _results(gradebook, course, Assignment.load(course, name), roster, load_deadline(course, name))


def write_outputs(
    gradebook: api.Gradebook,
    course: Course,
    assignment: Assignment,
    roster: Sequence[Person],
    deadline: Deadline | None,
) -> tuple[ClassResults, list[str]]:
    results = _results(gradebook, course, assignment, roster, deadline)
    return results, _write(gradebook, course, assignment, results, deadline)


def rewrite_all_outputs(course: Course) -> list[str]:
    """After a restore. What was graded only later has no outputs any more."""
    remarks: list[str] = []
    with open_gradebook(course) as gradebook:
        graded = [name for name in course.assignments() if load_records(gradebook, name)]
    for name in course.assignments():
        remove_uploads(course, name)
        if name in graded:
            remarks += export(course, name, to_exchange=False).remarks
        elif (course.out(name) / "grades.csv").exists():
            remarks.append(f"{name} had not been graded then. Its work is kept: `course grade {name}`.")
            for output in ("grades.csv", "report.html"):
                (course.out(name) / output).unlink(missing_ok=True)
    return remarks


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


def _results(
    gradebook: api.Gradebook,
    course: Course,
    assignment: Assignment,
    roster: Sequence[Person],
    deadline: Deadline | None,
) -> ClassResults:
    name, decisions = assignment.name, load_decisions(course, assignment.name)
    intake, key = stored(course, assignment, roster, owners(decisions)), Keys.of(course, name).score
    record_identities(gradebook, course, name, intake.submissions)
    record_penalties(gradebook, course, name, deadline)
    fingerprints = {each.student_id: fingerprint(each, key) for each in intake.submissions}
    changes = {
        **outdated(gradebook, course, name, fingerprints),
        **dict.fromkeys(intake.changed_by_hand, "The work in submitted/ has changed since"),
        **dict.fromkeys(intake.waiting, "Newer work has been handed in since"),
    }
    results = read_results(gradebook, name, roster, changes)
    return for_each_person(results, student_records(gradebook, name), decisions, roster)


def _write(
    gradebook: api.Gradebook,
    course: Course,
    assignment: Assignment,
    results: ClassResults,
    deadline: Deadline | None,
) -> list[str]:
    out, remarks = course.out(assignment.name), lateness_remarks(results, deadline)
    if overview_of(gradebook, assignment.name).worksheet != _final_grades(results):
        remarks += remove_uploads(course, assignment.name)
    write_grades(results, out / "grades.csv")
    write_feedback(course, assignment, results)
    ready = tuple(student for student in results.students if student.gets_feedback)
    write_feedback_zip(course, replace(results, students=ready), out / FEEDBACK_ZIP)
    write_class_report(course, results, out / "report.html")
    if waiting := sum(student.is_outdated for student in results.students):
        remarks.append(
            f"The scores of {waiting} of the students are from an earlier run. They are not uploaded or "
            f"returned until you run `course grade {assignment.name}`."
        )
    return remarks


def _final_grades(results: ClassResults) -> str:
    grades = [(each.student_id, each.total) for each in results.students if each.is_final]
    return digest([repr((results.max_points, grades))])
