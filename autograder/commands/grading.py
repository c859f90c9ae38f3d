"""The commands that bring work from the class, grade it and return it: grade, export, connect and watch."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autograder.base.errors import CourseError
from autograder.commands import AssignmentName, current_course

if TYPE_CHECKING:
    from autograder.core.course import Course
    from autograder.grading.watch import Watch


Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Notebooks to run at once.", show_default="all cores")
]
Unconfined = Annotated[
    bool, typer.Option("--unconfined", help="Run students' code although it cannot be confined.")
]
Times = Annotated[Path | None, typer.Option(metavar="FILE", help="A sheet of ids and times of submission.")]
PATH_HELP = "An LMS download or a folder. Without it, the connected LMS and the exchange are read."
TIMEOUT = typer.Option(
    min=1,
    metavar="SECONDS",
    help="CPU seconds for each cell. A larger limit is remembered.",
    show_default="the course's Execute.timeout, or 60",
)


def grade(
    assignment: AssignmentName,
    path: Annotated[Path | None, typer.Argument(metavar="[PATH]", help=PATH_HELP)] = None,
    jobs: Jobs = None,
    timeout: Annotated[float | None, TIMEOUT] = None,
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
    times: Times = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show whose score would move, and record nothing.")
    ] = False,
    unconfined: Unconfined = False,
) -> None:
    """Grade the submissions that are new or changed, and write grades, feedback and the class report."""
    grade_and_show(
        current_course(),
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
    portable: bool = False,
    is_dry_run: bool = False,
    unconfined: bool = False,
    **options: Any,
) -> None:
    """The other options are those of `pipeline.grade`."""
    from autograder.grading.run import Limits, open_runner

    started = time.monotonic()
    limits = Limits(cell_seconds=timeout or course.cell_timeout or Limits().cell_seconds)
    private = [course.root, course.workdir, *([path.resolve()] if path else [])]
    with open_runner(
        course.kit_root, assignment, limits, private=private, portable=portable, unconfined=unconfined
    ) as runner:
        # Imported only now, so that the runner warms up on another core meanwhile.
        from autograder.base.console import progress_bar, say
        from autograder.commands import summary
        from autograder.grading import pipeline

        if is_dry_run:
            say("This is a dry run. It shows what `course grade` would do.")
        options.update(jobs=jobs or cores(), timeout=limits.cell_seconds, is_timeout_given=bool(timeout))
        with pipeline.copy_for_dry_run(course, assignment) if is_dry_run else nullcontext(course) as graded:
            grading = pipeline.grade(graded, assignment, path, runner, progress=progress_bar, **options)
    summary.show_class(grading.after)
    remarks = (*course.remarks, *grading.remarks, grading.after.unconfined)
    say(*(pipeline.as_if_real(each) for each in remarks if each))
    unchanged = f" The other {grading.skipped} had not changed." if grading.skipped else ""
    say(f"Graded {grading.graded} in {time.monotonic() - started:.1f} s.{unchanged}")
    if grading.reused:
        say(f"Of their notebooks, {grading.reused} did not need to run again.")
    summary.show_changes(grading.changes, is_dry_run=is_dry_run)
    if is_dry_run:
        say("", "Nothing was recorded. To record it, run the same command without --dry-run.")
    else:
        summary.show_outputs(course, assignment)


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
    times: Times = None,
    send: Annotated[
        bool, typer.Option("--send", help="Send the grades and feedback to the connected LMS.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --send: do not ask first.")] = False,
) -> None:
    """Rewrite the outputs from the gradebook, and return feedback through the exchange."""
    from autograder.base.console import say, short
    from autograder.commands import summary
    from autograder.grading.export import WORKSHEET, export, require_graded
    from autograder.grading.report.uploads import outgoing_grades

    course = current_course()
    if yes and not send:
        raise CourseError("--yes answers the question that --send asks. Give both.")
    if send:
        from autograder.grading import sending

        require_graded(course, assignment)
        sending.take_in_first(course, assignment)
    exported = export(course, assignment, worksheet=worksheet, column=column, times=times)
    summary.show_export(exported)
    if not exported.results.is_imported:
        summary.show_outputs(course, assignment)
    if send:
        sending.send_grades(course, assignment, outgoing_grades(exported.results, course), yes)
    if worksheet:
        say(f"To upload     {short(course.out(assignment) / WORKSHEET)}")


def connect(
    url: Annotated[str, typer.Argument(metavar="URL", help="The address of your course's page in the LMS.")],
) -> None:
    """Connect to the LMS, and pair its assignments with this course's."""
    from autograder.grading.report.uploads import TERM
    from autograder.lms import connection

    course = current_course()
    connection.connect(course, url, [*course.assignments(), TERM])


def watch(assignment: AssignmentName, jobs: Jobs = None, unconfined: Unconfined = False) -> None:
    """Until the due time, return early feedback on each new upload. It sends no grade."""
    from autograder.base.console import say

    with watching(current_course(), assignment, jobs, unconfined=unconfined) as watcher:
        say(f"Watching {assignment} until {watcher.due_text}.")
        say(f"Each student gets {watcher.deadline.early_pages} pages. Ctrl-C stops it.")
        for event in watcher.until_due():
            say(f"{time.strftime('%H:%M:%S')}  {event}")
    say(f"{assignment} is now due. To grade it: course grade {assignment}")


@contextmanager
def watching(course: "Course", name: str, jobs: int | None, *, unconfined: bool) -> Iterator["Watch"]:
    from autograder.base.console import say
    from autograder.grading.run import Limits, open_runner

    limits = Limits(cell_seconds=course.cell_timeout or Limits().cell_seconds)
    private = [course.root, course.workdir]
    with open_runner(course.kit_root, name, limits, private=private, unconfined=unconfined) as runner:
        from autograder.grading.watch import Watch

        watcher = Watch(course, name, runner, jobs or cores())
        say(*filter(None, [runner.require_confinement(course.workdir)]))
        yield watcher


COMMANDS = (grade, export, connect, watch)
