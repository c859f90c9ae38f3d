"""`course withdraw`."""

from autograder.commands import AssignmentName, By, Reason, StudentId, Undo, current_course, refresh_outputs


def withdraw(
    assignment: AssignmentName, student: StudentId, undo: Undo = False, reason: Reason = "", by: By = ""
) -> None:
    """Set a submission aside. Its files and marks are kept."""
    from autograder.base.console import say
    from autograder.grading import decide

    course = current_course()
    if undo:
        decide.undo(course, assignment, student, "withdraw")
    else:
        decide.decide(course, assignment, student, "withdraw", by=by, reason=reason)
    refresh_outputs(course, assignment)
    say(f"The work of {student} {'counts again' if undo else 'is set aside'}.")
