"""`course term`."""

from statistics import median

from autograder.commands import current_course


def term() -> None:
    """Every student by every assignment, with the total by the weights in term.toml."""
    from autograder.base.console import say, short
    from autograder.base.names import listing
    from autograder.term.totals import write_term
    from autograder.term.totals.outputs import open_work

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
