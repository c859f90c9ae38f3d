"""The commands that look across a class or a term."""

from statistics import median
from typing import TYPE_CHECKING

from autograder.commands import AssignmentName, current_course

if TYPE_CHECKING:
    from autograder.core.course import Course

PAIRS_PRINTED = 10


def similar(assignment: AssignmentName) -> None:
    """Rank the pairs of submissions that share unusual passages. It changes no grade."""
    from autograder.base.console import say, short
    from autograder.base.names import listing
    from autograder.core.assignment import Assignment
    from autograder.grading.export import current_results, require_graded
    from autograder.grading.record.database import open_gradebook
    from autograder.term.similarity import write_similar

    course = current_course()
    loaded = Assignment.load(course, assignment)
    require_graded(course, assignment)
    with open_gradebook(course) as gradebook:
        results = current_results(gradebook, course, assignment)
    comparison, remarks = write_similar(course, loaded, results)
    say(*remarks)
    if comparison.is_too_small:
        say(f"Submissions with work in them: {comparison.size}. That is too few to tell what is unusual.")
    elif not comparison.pairs:
        say(f"No pair stands out among {comparison.size} submissions.")
    else:
        say(f"Pairs that stand out among {comparison.size} submissions: {len(comparison.pairs)}.")
        for pair in comparison.pairs[:PAIRS_PRINTED]:
            students = f"{pair.first.student.student_id} and {pair.second.student.student_id}"
            say(f"  {pair.score:5.1f}  {students}: {listing(pair.questions, limit=3)}")
        say("Shared text can have an innocent cause. Read each pair before you decide anything.")
    out = course.out(assignment)
    say("", f"Side by side  {short(out / 'similar.html')}", f"Pairs         {short(out / 'similar.csv')}")


def term() -> None:
    """Every student by every assignment, with the total by the weights in term.toml."""
    from autograder.base.console import say, short
    from autograder.base.names import listing
    from autograder.term.totals import open_work, write_term

    course = current_course()
    whole = write_term(course)
    totals = [row.total for row in whole.rows if row.total is not None]
    waiting = open_work(whole)
    # While marking goes on, it is mostly those who handed in nothing that have a total.
    middle = f" The median is {median(totals):.1f} out of 100." if totals and not waiting else ""
    say(f"Students with a total: {len(totals)} of {len(whole.rows)}.{middle}", *whole.remarks)
    if not whole.categories:
        say(f"Assignments count by their points, as {short(course.workdir / 'term.toml')} gives no weights.")
    if waiting:
        say("These totals are open:")
    for (name, cause), rows in waiting.items():
        say(f"  {name}, {cause}: {listing([row.student_id for row in rows])}")
    out = course.workdir / "out"
    say("", f"Term report  {short(out / 'term.html')}", f"Totals       {short(out / 'term.csv')}")


def rewrite_term(course: "Course") -> None:
    """After a command has changed a grade, and so removed the term's outputs."""
    from autograder.base.console import say
    from autograder.base.errors import CourseError
    from autograder.term.totals import write_term

    try:
        write_term(course)
    except CourseError as error:
        say(f"term.csv and the statements held earlier grades, and were removed. {error}")


COMMANDS = (similar, term)
