"""The commands that record a decision, or go back to a backup."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.base.errors import CourseError
from autograder.base.names import id_key
from autograder.commands import AssignmentName, By, Reason, StudentId, Undo, current_course
from autograder.commands.grading import grade_and_show

if TYPE_CHECKING:
    from autograder.core.course import Course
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
    attempt: Annotated[
        int | None, typer.Option(metavar="N", help="The attempt that counts. The first is 1.")
    ] = None,
    undo: Undo = False,
    reason: Reason = "",
    by: By = "",
) -> None:
    """Give a grade by hand, excuse a student, adjust a total, choose an attempt, or dismiss a note."""
    from autograder.grading import decide

    asked: dict[Action, bool] = {
        "grade": grade is not None,
        "excuse": excuse,
        "adjust": adjust is not None,
        "dismiss": dismiss,
        "choose": attempt is not None,
    }
    actions, course = [action for action, is_asked in asked.items() if is_asked], current_course()
    if undo:
        undone = decide.undo(course, assignment, student, *(actions or asked))
        done = f"Undone for {student}: {', '.join(each.action for each in undone)}."
    elif len(actions) == 1:
        details = {"points": adjust if grade is None else grade, "attempt": attempt}
        decide.decide(course, assignment, student, actions[0], by=by, reason=reason, **details)
        done = f"Saved in decisions.toml: {actions[0]} {student}."
    else:
        raise CourseError("Give one of --grade, --excuse, --adjust, --attempt and --dismiss.")
    _refresh_outputs(course, assignment, [student] if undo or attempt is not None else [], done)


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
    from autograder.grading import decide

    course = current_course()
    if undo:
        # With both ids, it is the earlier command again, and the work is now under TO.
        source = decide.undo(course, assignment, target or source, "reassign")[0].student
        done = f"The work is back with {source}."
    elif target:
        owner = decide.reassign(course, assignment, source, target, swap=swap, by=by, reason=reason)
        done = f"The work of {source} now belongs to {owner}{', and the reverse' * swap}."
    else:
        raise CourseError(f"Say whose work it is: course reassign {assignment} {source} TO")
    _refresh_outputs(course, assignment, [source, target], done)


def withdraw(
    assignment: AssignmentName, student: StudentId, undo: Undo = False, reason: Reason = "", by: By = ""
) -> None:
    """Set a submission aside. Its files and marks are kept."""
    from autograder.grading import decide

    course = current_course()
    if undo:
        decide.undo(course, assignment, student, "withdraw")
    else:
        decide.decide(course, assignment, student, "withdraw", by=by, reason=reason)
    outcome = "counts again" if undo else "is set aside"
    _refresh_outputs(course, assignment, [student], f"The work of {student} {outcome}.")


def restore(
    backup: Annotated[
        Path | None, typer.Argument(metavar="[BACKUP]", help="An entry of backups/, by name or path.")
    ] = None,
) -> None:
    """List the backups of the gradebook, or go back to one. The present state is saved first."""
    from autograder.base.console import say, short
    from autograder.grading.record import database

    course = current_course()
    if backup is None:
        _list(course)
        return
    places = [path for path in (course.workdir / "backups" / backup, backup.resolve()) if path.exists()]
    if not places:
        raise CourseError(f"There is no backup named {backup}. `course restore` lists them.")
    from autograder.commands.summary import show_changes
    from autograder.grading.export import rewrite_all_outputs

    with database.locked(course):
        saved = database.restore(course, places[0])
    say(f"Went back to {places[0].name}. To undo that: course restore {saved.name}")
    remarks, changes = rewrite_all_outputs(course)
    counting, before = map(database.deliveries_in, (course.database, database.gradebook_in(saved)))
    if later := [each for each in before if each not in counting]:
        say("These came in later, and no longer count. Their files are kept. To count one, give it again:")
        say(*(f"  {name}: {each.source}, taken in {each.taken:%Y-%m-%d %H:%M} UTC" for name, each in later))
    say(*remarks, f"The outputs in {short(course.workdir / 'out')} are up to date.")
    show_changes(changes)


def _refresh_outputs(course: "Course", assignment: str, moved: list[str], done: str) -> None:
    """Other files may count now for the students in `moved`. They are graded, if that needs no flag."""
    from autograder.base.console import say
    from autograder.commands.summary import show_export
    from autograder.grading.export import export

    exported = export(course, assignment, to_exchange=False)
    show_export(exported)
    ids = set(map(id_key, moved)) if not exported.results.unconfined else set()
    for student in exported.results.students:
        has_no_score = any(each.counts and each.auto_score is None for each in student.attempts)
        is_due = student.is_outdated or (student.hold and has_no_score)
        if is_due and ids.intersection(map(id_key, student.ids)):
            grade_and_show(course, assignment, course.workdir / "submitted", student=student.student_id)
    say(done)


def _list(course: "Course") -> None:
    from autograder.base.console import say, short
    from autograder.grading.record import database, internals

    if not (found := database.list_backups(course)):
        say(f"{short(course.workdir)} has no backups yet. The first is made when work is graded.")
        return
    say("The backups, the latest first. Their times are in UTC:")
    for each in found:
        path, content = database.gradebook_in(each), "no sound gradebook"
        if not internals.damage_in(path):
            work, marks = internals.row_count(path, "submitted_assignment"), internals.mark_count(path)
            content = f"submissions: {work}, marks by hand: {marks}"
        say(f"  {each.name:<50} {content}")
    say("To go back to one: course restore BACKUP")


COMMANDS = (decide, reassign, withdraw, restore)
