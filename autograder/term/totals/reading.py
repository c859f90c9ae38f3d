"""Reading the whole term from the gradebook."""

from nbgrader import api
from sqlalchemy import literal_column

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.grading.export import current_results
from autograder.grading.record.database import open_gradebook, was_graded
from autograder.grading.record.records import student_records
from autograder.term.totals.table import Term, tabulate
from autograder.term.totals.weights import load_categories


def read_term(course: Course) -> Term:
    assignments, categories = course.assignments(), load_categories(course)
    graded, without_source = {}, []
    if course.database.exists() or was_graded(course):
        with open_gradebook(course) as gradebook:
            names = [name for name in _in_order(gradebook) if student_records(gradebook, name)]
            graded = {name: current_results(gradebook, course, name) for name in names if name in assignments}
            # Again, because reading the results brings in the due dates of deadlines.toml.
            graded = {name: graded[name] for name in _in_order(gradebook) if name in graded}
            without_source = [name for name in names if name not in assignments]
    if without_source and not categories:
        raise CourseError(
            f"The gradebook has scores for {', '.join(without_source)}, which the course no longer has. "
            f"Put the source back, or list the assignments that count in {course.workdir / 'term.toml'}."
        )
    if not graded:
        raise CourseError(f"Nothing has been graded in {course.workdir}. Run `course grade` first.")
    return tabulate(assignments, graded, categories)


def _in_order(gradebook: api.Gradebook) -> list[str]:
    """By due date if every assignment has one, and otherwise as they were first graded."""
    rows = gradebook.db.query(api.Assignment).order_by(literal_column("rowid")).all()
    if all(row.duedate for row in rows):
        rows.sort(key=lambda row: row.duedate)
    return [row.name for row in rows]
