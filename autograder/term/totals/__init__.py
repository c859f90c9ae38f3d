"""Every student by every assignment, with the weighted total."""

from autograder.core.course import Course
from autograder.term.totals.outputs import write_term_page, write_term_sheet
from autograder.term.totals.reading import read_term
from autograder.term.totals.table import Term


def write_term(course: Course) -> Term:
    """Writes term.csv and term.html."""
    term = read_term(course)
    write_term_sheet(term, course.workdir / "out" / "term.csv")
    write_term_page(course, term, course.workdir / "out" / "term.html")
    return term
