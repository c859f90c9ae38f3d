"""`course decide`."""

from typing import TYPE_CHECKING, Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands import AssignmentName, By, Reason, StudentId, Undo, current_course, refresh_outputs

if TYPE_CHECKING:
    from autograder.lms.decisions import Action


def decide(
    assignment: AssignmentName,
    student: StudentId,
    grade: Annotated[
        float | None,
        typer.Option(metavar="POINTS", help="The total, for work that is missing or unreadable."),
    ] = None,
    excuse: Annotated[bool, typer.Option("--excuse", help="Leave it out of their term total.")] = False,
    adjust: Annotated[
        float | None, typer.Option(metavar="POINTS", help="Add to the total. The student sees the reason.")
    ] = None,
    dismiss: Annotated[
        bool, typer.Option("--dismiss", help="You have read the notes that need attention.")
    ] = False,
    undo: Undo = False,
    reason: Reason = "",
    by: By = "",
) -> None:
    """Give a grade by hand, excuse a student, adjust a total, or dismiss a note."""
    from autograder.base.console import say
    from autograder.grading import decide

    asked: dict[Action, bool] = {
        "grade": grade is not None,
        "excuse": excuse,
        "adjust": adjust is not None,
        "dismiss": dismiss,
    }
    actions, course = [action for action, is_asked in asked.items() if is_asked], current_course()
    if undo:
        undone = decide.undo(course, assignment, student, *(actions or asked))
        done = f"Undone for {student}: {', '.join(each.action for each in undone)}."
    elif len(actions) == 1:
        points = adjust if grade is None else grade
        decide.decide(course, assignment, student, actions[0], points=points, by=by, reason=reason)
        done = f"Saved in decisions.toml: {actions[0]} {student}."
    else:
        raise CourseError("Give one of --grade, --excuse, --adjust and --dismiss.")
    refresh_outputs(course, assignment)
    say(done)
