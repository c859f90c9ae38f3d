"""`course similar`."""

from autograder.commands import AssignmentName, current_course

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
