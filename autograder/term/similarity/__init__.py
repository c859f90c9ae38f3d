"""Finding the pairs of submissions that share unusual passages. It reads grades, and changes none."""

from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.results import ClassResults
from autograder.term.similarity.material import course_material
from autograder.term.similarity.outputs import write_pairs_page, write_pairs_sheet
from autograder.term.similarity.pairs import Comparison, compare
from autograder.term.similarity.work import read_class


def write_similar(
    course: Course, assignment: Assignment, results: ClassResults
) -> tuple[Comparison, list[str]]:
    """Writes similar.csv and similar.html. Also returns remarks on what could not be compared."""
    works, remarks = read_class(course, assignment, results)
    comparison = compare(works, course_material(course, assignment))
    out = course.out(assignment.name)
    write_pairs_sheet(comparison, out / "similar.csv")
    write_pairs_page(course, results, comparison, remarks, out / "similar.html")
    return comparison, remarks
