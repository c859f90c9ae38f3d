"""From the gradebook as it stands to the files that an instructor reads, uploads and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nbgrader import api

from autograder.base.errors import CourseError
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.exchange import release_feedback
from autograder.core.model import Person
from autograder.core.results import ClassResults
from autograder.grading.record.database import load_records, open_gradebook
from autograder.grading.record.lateness import lateness_remarks, record_penalties
from autograder.grading.record.reading import read_results
from autograder.grading.report.class_report import write_class_report
from autograder.grading.report.feedback import write_feedback
from autograder.grading.report.feedback_zip import write_feedback_zip
from autograder.grading.report.grades_csv import write_grades
from autograder.grading.report.worksheet import fill_worksheet
from autograder.lms.deadlines import Deadline, load_deadline
from autograder.lms.roster import load_roster


@dataclass(frozen=True)
class Export:
    results: ClassResults
    remarks: tuple[str, ...]


def export(course: Course, name: str, *, worksheet: Path | None = None, to_exchange: bool = True) -> Export:
    assignment = Assignment.load(course, name)
    roster, deadline = load_roster(course), load_deadline(course, name)
    require_graded(course, name)
    with open_gradebook(course) as gradebook:
        results, remarks = write_outputs(gradebook, course, assignment, roster, deadline)
        if worksheet:
            remarks += fill_worksheet(results, worksheet, course.out(name) / "worksheet.csv").remarks
        if to_exchange:
            remarks += release_feedback(course, name, [student.student_id for student in results.students])
    return Export(results, tuple(remarks))


def require_graded(course: Course, name: str) -> None:
    if course.database.exists():
        with open_gradebook(course) as gradebook:
            if load_records(gradebook, name):
                return
    raise CourseError(f"{name} has not been graded in {course.workdir}. Run `course grade {name}` first.")


def write_outputs(
    gradebook: api.Gradebook,
    course: Course,
    assignment: Assignment,
    roster: Sequence[Person],
    deadline: Deadline | None,
) -> tuple[ClassResults, list[str]]:
    record_penalties(gradebook, course, assignment.name, deadline)
    results, out = read_results(gradebook, assignment.name, roster), course.out(assignment.name)
    write_grades(results, out / "grades.csv")
    write_feedback(course, assignment, results)
    write_feedback_zip(course, results, out / "feedback.zip")
    write_class_report(course, results, out / "report.html")
    return results, lateness_remarks(results, deadline)
