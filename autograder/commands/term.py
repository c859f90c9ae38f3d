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
    middle = f" The median is {median(totals):.1f} out of 100." if totals else ""
    say(f"Students with a total: {len(totals)} of {len(whole.rows)}.{middle}", *whole.remarks)
    if waiting := open_work(whole):
        say("These totals are open:")
    for (name, cause), rows in waiting.items():
        say(f"  {name}, {cause}: {listing([row.student_id for row in rows])}")
    out = course.workdir / "out"
    say("", f"Term report  {short(out / 'term.html')}", f"Totals       {short(out / 'term.csv')}")
