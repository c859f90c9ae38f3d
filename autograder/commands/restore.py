"""`course restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands import current_course

if TYPE_CHECKING:
    from autograder.core.course import Course


def restore(
    backup: Annotated[
        Path | None, typer.Argument(metavar="[BACKUP]", help="An entry of backups/, by name or path.")
    ] = None,
) -> None:
    """List the backups of the gradebook, or go back to one. The present state is saved first."""
    from autograder.base.console import say, short
    from autograder.grading.export import rewrite_all_outputs
    from autograder.grading.record import backups
    from autograder.grading.record.database import locked

    course = current_course()
    if backup is None:
        _list(course)
        return
    places = [path for path in (course.workdir / "backups" / backup, backup.resolve()) if path.exists()]
    if not places:
        raise CourseError(f"There is no backup named {backup}. `course restore` lists them.")
    with locked(course):
        saved = backups.restore(course, places[0])
    say(f"Went back to {places[0].name}. To undo that: course restore {saved.name}")
    say(*rewrite_all_outputs(course), f"The outputs in {short(course.workdir / 'out')} are up to date.")


def _list(course: "Course") -> None:
    from autograder.base.console import say, short
    from autograder.grading.record import backups, internals

    if not (found := backups.list_backups(course)):
        say(f"{short(course.workdir)} has no backups yet. The first is made when work is graded.")
        return
    say("The backups, the latest first:")
    for each in found:
        path, content = backups.gradebook_in(each), "no sound gradebook"
        if path.is_file() and not internals.damage_in(path):
            work, marks = internals.row_count(path, "submitted_assignment"), internals.mark_count(path)
            content = f"submissions: {work}, marks by hand: {marks}"
        say(f"  {each.name:<50} {content}")
    say("To go back to one: course restore BACKUP")
