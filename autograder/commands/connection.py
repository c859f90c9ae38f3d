"""The commands that use the connection to an LMS: connect and watch, and the `--send` of export and term."""

import os
import sys
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands import AssignmentName, current_course
from autograder.commands.grading import cores

if TYPE_CHECKING:
    from autograder.core.course import Course
    from autograder.core.results import ClassResults
    from autograder.grading.report.uploads import OutgoingGrade
    from autograder.grading.sending import Write
    from autograder.grading.watch import Watch
    from autograder.lms.service import Activity


def connect(
    url: Annotated[str, typer.Argument(metavar="URL", help="The address of your course's page in the LMS.")],
) -> None:
    """Connect to the LMS, and pair its assignments with this course's."""
    from autograder.base.console import say, short
    from autograder.grading.report.uploads import TERM
    from autograder.lms import connection

    course = current_course()
    names = [*course.assignments(), TERM]
    system, site, course_id = connection.recognise(url)
    say(f"{site} is a {system.NAME}.")
    courses = None
    if token := connection.stored_token(site):
        try:
            courses = connection.signed_in(system, site, token).courses()
        except CourseError:
            if os.environ.get(connection.TOKEN_VARIABLE):
                raise
    if courses is None:
        token = connection.ask_for_token(system, site)
        courses = connection.signed_in(system, site, token).courses()
        if not connection.store_token(site, token):
            say(
                "This computer has no keyring. Each command will ask again, "
                f"unless you set {connection.TOKEN_VARIABLE}."
            )
    if not courses:
        raise CourseError(f"You are in no course on {site}.")
    earlier = None
    with suppress(CourseError):  # A damaged file is about to be replaced.
        earlier = connection.load_connection(course)
    earlier = earlier if earlier and earlier.url == site else None
    if course_id not in courses:
        course_id = next(iter(courses))
        if len(courses) > 1:
            _show(courses)
            course_id = _choose("Which course", courses, earlier.course if earlier else 0)
    if not course_id:
        raise CourseError("No course was chosen. Give the address of your course's own page.")
    service = connection.signed_in(system, site, token, course_id)
    activities = service.activities()
    titles, pairs = {each.id: each.title for each in activities}, dict[str, "Activity"]()
    say(f"The assignments of {courses[course_id]}:")
    _show(titles)
    say("Give the number for each of this course's, or 0 for none. `term` takes the totals of the term.")
    for name in names:
        likely = connection.likely_pair(name, activities)
        before = earlier.assignments.get(name) if earlier and earlier.course == course_id else None
        taken = {each.id for each in pairs.values()}
        if chosen := _choose(name, titles, before or (likely.id if likely else 0), taken):
            pairs[name] = next(each for each in activities if each.id == chosen)
    connection.save_connection(course, service, pairs)
    say(*(f"{name} is “{each.title}”." for name, each in pairs.items()))
    say(
        f"Saved {short(course.workdir / connection.FILE_NAME)}.",
        f"`course grade ASSIGNMENT` now takes the work from {system.NAME}.",
    )


def _show(titles: Mapping[int, str]) -> None:
    from autograder.base.console import say

    say(*(f"{number:4}  {title}" for number, title in enumerate(titles.values(), 1)))


def _choose(question: str, titles: Mapping[int, str], default: int, taken: Collection[int] = ()) -> int:
    """The id of what is chosen by its number in the list, or 0. A script with no input gets the default."""
    ids = [0, *titles]
    suggested = ids.index(default) if default in ids and default not in taken else 0
    while True:
        typer.echo(f"{question} [{suggested}]: ", nl=False)
        typed = sys.stdin.readline().strip() or str(suggested)
        if not sys.stdin.isatty():
            typer.echo(typed)
        if typed.isdecimal() and int(typed) < len(ids) and ids[int(typed)] not in taken:
            return ids[int(typed)]
        typer.echo(f"Give a number from 0 to {len(titles)} that is not paired yet.")


def watch(
    assignment: AssignmentName,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Notebooks to run at once.", show_default="all cores"),
    ] = None,
    unconfined: Annotated[
        bool, typer.Option("--unconfined", help="Run students' code although it cannot be confined.")
    ] = False,
) -> None:
    """Until the due time, return early feedback on each new upload. It sends no grade."""
    from autograder.base.console import say

    with watching(current_course(), assignment, jobs, unconfined=unconfined) as watcher:
        say(
            f"Watching {assignment} until {watcher.due_text}.",
            f"Each student gets {watcher.deadline.early_pages} pages. Ctrl-C stops it.",
        )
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


def take_in_for_term(course: "Course", title: str | None) -> None:
    """No total goes out for a student who has uploaded again since, or has been given more time."""
    from autograder.grading.export import graded_names
    from autograder.grading.pipeline import take_in_new_work
    from autograder.grading.record.database import read_gradebook
    from autograder.grading.report.uploads import TERM
    from autograder.lms.connection import open_target

    open_target(course, TERM, title)
    with read_gradebook(course) as gradebook:
        names = graded_names(gradebook, course)
    for name in names:
        take_in_new_work(course, name)


def send_results(course: "Course", results: "ClassResults", yes: bool) -> None:
    from autograder.grading.report.uploads import outgoing_grades

    send_grades(course, results.assignment, outgoing_grades(results, course), yes)


def send_grades(
    course: "Course", name: str, grades: Sequence["OutgoingGrade"], yes: bool, title: str | None = None
) -> None:
    """Shows what would change, asks, sends and reads back. `title` chooses the assignment in the LMS."""
    from autograder.base.console import say
    from autograder.grading.report.uploads import counted
    from autograder.grading.sending import Sending
    from autograder.lms.connection import open_target

    service, activity = open_target(course, name, title)
    say("", f"Comparing with “{activity.title}” in {service.NAME}, which is out of {activity.maximum:g}.")
    sending = Sending(course, name, service, activity)
    preview = sending.preview(grades)
    writes = sorted(preview.writes, key=lambda each: (not each.outgoing.is_missing, each.outgoing.student_id))
    say(*map(_describe, writes), *counted(preview.remarks, limit=len(grades)))
    if preview.unchanged:
        say(f"{preview.unchanged} already have their grade and pages.")
    if not writes:
        say("Nothing needs sending.")
        return
    if not yes and not typer.confirm(f"Send to {len(writes)} of the students?"):
        say("Nothing was sent.")
        return
    failures = 0
    for write in writes:
        if problem := sending.send(write):
            failures += 1
            say(f"  {write.outgoing.name_and_id}: {problem}")
    say(f"Sent to {len(writes) - failures} of {len(writes)}, and read back.")
    if activity.hidden:
        say(f"Students may not see this yet: {activity.hidden}.")
    if failures:
        raise CourseError(
            f"{failures} did not arrive whole. Put the cause right, and run the same command again."
        )


def _describe(write: "Write") -> str:
    old, new = write.posted.grade or "no grade", write.grade or "no grade"
    parts = {
        f"{old} → {new}" if old != new else f"stays {new}": True,
        write.outgoing.why_not: not write.grade,
        "no submission by their deadline": write.outgoing.is_missing and bool(write.grade),
        f"{len(write.pages)} page{'s' * (len(write.pages) != 1)}": bool(write.pages),
        f"matched to {write.member.name} by name alone": write.is_by_name,
    }
    return f"  {write.outgoing.name_and_id}: {', '.join(text for text, holds in parts.items() if holds)}"


COMMANDS = (connect, watch)
