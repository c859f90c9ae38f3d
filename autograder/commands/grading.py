"""The commands that grade an assignment and return it: grade and export."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands import AssignmentName, current_course

if TYPE_CHECKING:
    from autograder.core.course import Course


def grade(
    assignment: AssignmentName,
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PATH]",
            help="An LMS download or a folder. Without it, the connected LMS and the exchange are read.",
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Notebooks to run at once.", show_default="all cores"),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            min=1,
            metavar="SECONDS",
            help="CPU seconds for each cell. A larger limit is remembered.",
            show_default="the course's Execute.timeout, or 60",
        ),
    ] = None,
    student: Annotated[
        str | None, typer.Option(metavar="ID", help="Grade only this student, changed or not.")
    ] = None,
    roster: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A class list, as CSV or xlsx. It is kept.")
    ] = None,
    portable: Annotated[
        bool, typer.Option("--portable", help="Run on standard Jupyter kernels, which is slower.")
    ] = False,
    worksheet: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Moodle's grading worksheet, for its groups and times."),
    ] = None,
    times: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A sheet of ids and times of submission.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show whose score would move, and record nothing.")
    ] = False,
    unconfined: Annotated[
        bool, typer.Option("--unconfined", help="Run students' code although it cannot be confined.")
    ] = False,
) -> None:
    """Grade the submissions that are new or changed, and write grades, feedback and the class report."""
    course = current_course()
    grade_and_show(
        course,
        assignment,
        path,
        jobs=jobs,
        timeout=timeout,
        student=student,
        roster=roster,
        portable=portable,
        sheets=[each for each in (worksheet, times) if each],
        is_dry_run=dry_run,
        unconfined=unconfined,
    )


def grade_and_show(
    course: "Course",
    assignment: str,
    path: Path | None,
    *,
    jobs: int | None = None,
    timeout: float | None = None,
    student: str | None = None,
    roster: Path | None = None,
    portable: bool = False,
    sheets: Sequence[Path] = (),
    is_dry_run: bool = False,
    unconfined: bool = False,
) -> None:
    from autograder.grading.run import Limits, open_runner

    started = time.monotonic()
    limits = Limits(cell_seconds=timeout or course.cell_timeout or Limits().cell_seconds)
    private = [course.root, course.workdir, *([path.resolve()] if path else [])]
    with ExitStack() as stack:
        runner = stack.enter_context(
            open_runner(
                course.kit_root, assignment, limits, private=private, portable=portable, unconfined=unconfined
            )
        )
        # Imported only now, so that the runner warms up on another core meanwhile.
        from autograder.base import console
        from autograder.commands import summary
        from autograder.grading import pipeline
        from autograder.grading.pipeline import as_if_real, copy_for_dry_run

        if is_dry_run:
            console.say("This is a dry run. It shows what `course grade` would do.")
            course = stack.enter_context(copy_for_dry_run(course, assignment))
        grading = pipeline.grade(
            course,
            assignment,
            path,
            runner,
            jobs=jobs or cores(),
            timeout=limits.cell_seconds,
            student=student,
            progress=console.progress_bar,
            is_timeout_given=timeout is not None,
            sheets=sheets,
            roster=roster,
        )
    summary.show_class(grading.after)
    console.say(*course.remarks, *map(as_if_real, grading.remarks), *filter(None, [grading.after.unconfined]))
    unchanged = f" The other {grading.skipped} had not changed." if grading.skipped and not student else ""
    console.say(f"Graded {grading.graded} in {time.monotonic() - started:.1f} s.{unchanged}")
    if grading.reused:
        console.say(f"Of their notebooks, {grading.reused} did not need to run again.")
    summary.show_changes(grading.changes, is_dry_run=is_dry_run)
    if is_dry_run:
        console.say("", "Nothing was recorded. To record it, run the same command without --dry-run.")
    else:
        summary.show_outputs(course.out(assignment), course.workdir / "feedback")


def cores() -> int:
    """Those that this process may use, which in a container can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def export(
    assignment: AssignmentName,
    worksheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The grade sheet from Moodle or Canvas, to fill in.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="TITLE", help="The column of a Canvas gradebook. It is remembered.")
    ] = None,
    times: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A sheet of ids and times of submission.")
    ] = None,
    send: Annotated[
        bool, typer.Option("--send", help="Send the grades and feedback to the connected LMS.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --send: do not ask first.")] = False,
) -> None:
    """Rewrite the outputs from the gradebook, and return feedback through the exchange."""
    from autograder.base import console
    from autograder.commands import summary
    from autograder.grading.export import export, require_graded

    course = current_course()
    if yes and not send:
        raise CourseError("--yes answers the question that --send asks. Give both.")
    if send:  # No grade goes out for a student who has uploaded again since.
        from autograder.grading.pipeline import take_in_new_work
        from autograder.lms.connection import open_target

        require_graded(course, assignment)
        open_target(course, assignment)
        take_in_new_work(course, assignment)
    exported = export(course, assignment, worksheet=worksheet, column=column, times=times)
    summary.show_export(exported)
    if not exported.results.is_imported:
        summary.show_outputs(course.out(assignment), course.workdir / "feedback")
    if send:
        from autograder.commands.connection import send_results

        send_results(course, exported.results, yes)
    if worksheet:
        console.say(f"To upload     {console.short(course.out(assignment) / 'worksheet.csv')}")


COMMANDS = (grade, export)
