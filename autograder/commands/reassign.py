"""`course reassign`."""

from typing import Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands import AssignmentName, By, Reason, Undo, current_course
from autograder.commands.grade import grade_and_show


def reassign(
    assignment: AssignmentName,
    source: Annotated[str, typer.Argument(metavar="FROM", help="The id that the work has now.")],
    target: Annotated[
        str, typer.Argument(metavar="TO", help="Whose it is. The same id confirms that it is theirs.")
    ] = "",
    swap: Annotated[bool, typer.Option("--swap", help="Each of the two has the other's work.")] = False,
    undo: Undo = False,
    reason: Reason = "",
    by: By = "",
) -> None:
    """Give a submission, with its marks, to another student."""
    from autograder.base.console import say
    from autograder.grading import decide

    course = current_course()
    if undo:
        # With both ids, it is the earlier command again, and the work is now under TO.
        undone, *_ = decide.undo(course, assignment, target or source, "reassign")
        done = f"The work is back with {undone.student}."
    elif target:
        owner = decide.reassign(course, assignment, source, target, swap=swap, by=by, reason=reason)
        done = f"The work of {source} now belongs to {owner}{', and the reverse' * swap}."
    else:
        raise CourseError(f"Say whose work it is: course reassign {assignment} {source} TO")
    grade_and_show(course, assignment, course.workdir / "submitted")
    say(done)
