"""The commands that look across a class or a term."""

from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.commands import AssignmentName, current_course

if TYPE_CHECKING:
    from autograder.core.course import Course

PAIRS_PRINTED = 10
ColumnTitle = Annotated[
    str | None, typer.Option(metavar="TITLE", help="The column, if several could be meant.")
]


def similar(assignment: AssignmentName) -> None:
    """Rank the pairs of submissions that share unusual passages. It changes no grade."""
    from autograder.base.console import say, short
    from autograder.base.names import listing
    from autograder.core.assignment import Assignment
    from autograder.grading.export import current_results, require_graded
    from autograder.grading.record.database import read_gradebook
    from autograder.term.similarity import write_similar

    course = current_course()
    loaded = Assignment.load(course, assignment)
    require_graded(course, assignment)
    with read_gradebook(course) as gradebook:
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


def import_marks(
    name: Annotated[str, typer.Argument(help="What term.toml will call it, such as midterm.")],
    file: Annotated[Path, typer.Argument(help="A sheet of students and marks, or the LMS's export.")],
    max_points: Annotated[float, typer.Option("--max", metavar="N", help="Full marks.")],
    column: ColumnTitle = None,
) -> None:
    """Take in marks that were given elsewhere, such as a paper exam's. Give it again to correct them."""
    from autograder.base.console import say, short
    from autograder.base.names import listing
    from autograder.commands.summary import show_changes
    from autograder.core.results import Status
    from autograder.grading.export import read_people
    from autograder.term.importing import import_sheet

    course = current_course()
    stored = import_sheet(course, name, file, max_points, column)
    results = {each.key: each for each in stored.results.students}
    by_status: dict[Status, list[str]] = defaultdict(list)
    for student in (everyone := read_people(course).present):
        status = results[student.key].status if student.key in results else Status.MISSING
        by_status[status].append(f"{student.name} {student.student_id}".strip())
    say(*stored.remarks, f"{name} has marks for {len(by_status[Status.GRADED])} of {len(everyone)} students.")
    for status, meaning in ((Status.MISSING, "Absent, which counts 0"), (Status.EXCUSED, "Excused")):
        if names := by_status[status]:
            say(f"{meaning}: {listing(names, len(names))}.")
    show_changes(stored.changes)
    say(f"If {short(course.workdir / 'term.toml')} gives weights, list {name} in it. Then run: course term")


def term(
    worksheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The LMS's sheet, to fill in with the totals.")
    ] = None,
    column: ColumnTitle = None,
    send: Annotated[bool, typer.Option("--send", help="Send the totals and statements to the LMS.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Send without asking.")] = False,
) -> None:
    """Each student's total, letter and statement, by the weights in term.toml."""
    from autograder.base.console import say, short
    from autograder.base.errors import CourseError
    from autograder.base.names import listing
    from autograder.grading.report.uploads import TERM, fill_grades
    from autograder.term.totals import WORKSHEET, open_work, outgoing_totals, write_term

    course = current_course()
    out = course.workdir / "out"
    if column and not (worksheet or send):
        raise CourseError("--column chooses where the totals go with --worksheet FILE or --send.")
    if worksheet and worksheet.resolve() == out / WORKSHEET:
        raise CourseError(f"{short(out / WORKSHEET)} is written anew each time. Give the LMS's own sheet.")
    if send:
        from autograder.grading.sending import send_grades, take_in_first

        take_in_first(course, TERM, column)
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
    if worksheet:
        filled = fill_grades(outgoing_totals(course, whole), TERM, worksheet, out / WORKSHEET, column)
        say("", *filled.remarks)
    outputs = {
        "Term report": "term.html",
        "Totals": "term.csv",
        "Statements": "statements",
        "To upload": WORKSHEET,
    }
    say("", *(f"{title:<12} {short(out / name)}" for title, name in outputs.items() if (out / name).exists()))
    if send:
        send_grades(course, TERM, outgoing_totals(course, whole), yes, column)


def rewrite_term(course: "Course") -> None:
    """After a command has changed a grade, and so removed the term's outputs."""
    from autograder.base.console import say
    from autograder.base.errors import CourseError
    from autograder.term.totals import write_term

    try:
        write_term(course)
    except CourseError as error:
        say(f"term.csv and the statements held earlier grades, and were removed. {error}")


import_marks.__name__ = "import"  # The command's name, which Python keeps for itself.
COMMANDS = (similar, import_marks, term)
