"""From the gradebook as it stands to the files that an instructor reads, uploads and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nbgrader import api

from autograder.assignment import Assignment
from autograder.course import Course
from autograder.deadlines import Deadline, load_deadline
from autograder.errors import CourseError
from autograder.exchange import release_feedback
from autograder.model import Person
from autograder.record.database import load_records, open_gradebook
from autograder.record.lateness import lateness_remarks, record_penalties
from autograder.record.reading import read_results
from autograder.report.class_report import write_class_report
from autograder.report.feedback import write_feedback
from autograder.report.feedback_zip import write_feedback_zip
from autograder.report.grades_csv import write_grades
from autograder.report.worksheet import fill_worksheet
from autograder.results import ClassResults
from autograder.roster import load_roster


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
