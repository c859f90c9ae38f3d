"""The commands for a course's author: init, upgrade, new, check, build, release and publish."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands import AssignmentName, current_course
from autograder.commands.grading import cores


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Start your own copy of the course, with its solutions and checks."""
    from autograder.publish.init import start_course

    start_course(folder)
    typer.echo(f"Your course is in {folder.resolve()}. Change to it, read README.md, and try `course demo`.")


def upgrade() -> None:
    """Bring this folder's check library and manual up to date. Your questions and notebooks are kept."""
    from autograder.publish.init import upgrade_course

    written, aside = upgrade_course(Path.cwd())
    if not written:
        typer.echo("This course's check library is up to date.")
        return
    typer.echo(f"Wrote {len(written)} files of the check library and the manual.")
    if aside.exists():
        typer.echo(f"The files that were replaced are in {aside.relative_to(Path.cwd())}.")
    typer.echo("Now run `course build` and `course check`. Grade again before you next export.")


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as hw10. A lab's name starts with lab.")],
) -> None:
    """Start an assignment with one question of each kind. It builds and grades as it is."""
    from autograder.base import console
    from autograder.publish.init import start_assignment

    console.say(*(f"Wrote {console.short(path)}" for path in start_assignment(current_course(), name)))
    console.say(f"Edit the notebook in JupyterLab. Then run `course check {name}` and `course build`.")


if TYPE_CHECKING:
    from autograder.core.course import Course

Timeout = Annotated[
    float | None,
    typer.Option(
        min=1,
        metavar="SECONDS",
        help="The limit for each cell.",
        show_default="the course's Execute.timeout, or 60",
    ),
]


def check(
    assignment: Annotated[
        str | None, typer.Argument(metavar="[ASSIGNMENT]", help="Its folder's name. Without it, every one.")
    ] = None,
    timeout: Timeout = None,
) -> None:
    """Prove that the solution earns every automatic point and the handout none, and show each slip."""
    from autograder.base.console import say

    course = current_course()
    names = [assignment] if assignment else course.assignments()
    if failed := [name for name in names if not check_and_show(course, name, timeout, with_slips=True)]:
        raise CourseError(f"Not ready to hand out: {', '.join(failed)}.")
    say(f"Ready to hand out: {', '.join(names)}.")


def check_and_show(course: "Course", name: str, timeout: float | None, *, with_slips: bool) -> bool:
    """Whether it has no error."""
    from autograder.base.console import say
    from autograder.core.assignment import Assignment
    from autograder.grading.judge.checks import Checks
    from autograder.grading.run import Limits, open_runner
    from autograder.publish.checking import across_variants, problems_without_a_run, run_trials, slip_previews

    limits = Limits(cell_seconds=timeout or course.cell_timeout or Limits().cell_seconds)
    try:
        assignment = Assignment.load(course, name)
        problems, trials = problems_without_a_run(course, assignment), []
        if not any(problem.is_error for problem in problems):
            with open_runner(course.kit_root, name, limits, private=[course.root, course.workdir]) as runner:
                trials = run_trials(assignment, Checks.load(course.root, name), runner, cores())
    except CourseError as error:
        say(str(error))
        return False
    for _, group in groupby(trials, lambda trial: trial.template.name):
        variants = list(group)
        previews = across_variants([each for trial in variants for each in slip_previews(trial)])
        say(*(trial.summary() for trial in variants))
        if previews and with_slips:
            say("  What a student sees for each slip:", *dict.fromkeys(f"    {each}" for each in previews))
        problems += (each for trial in variants for each in trial.problems(is_ordinary=not course.kit_root))
        problems += (problem for each in previews for problem in each.problems())
    say(*map(str, dict.fromkeys(problems)))
    return not any(problem.is_error for problem in problems)


def build(
    check: Annotated[bool, typer.Option("--check", help="Only report drift, and exit 1 on any.")] = False,
) -> None:
    """Write labs/ and homework/ from the solutions, and bring the Colab links up to date."""
    from autograder.base import console
    from autograder.publish import build
    from autograder.publish.checking import require_sound
    from autograder.publish.material import Material, offer_origin

    course = current_course()
    material = Material.load(course)
    console.say(*require_sound(course, material.assignments, "Nothing was built."))
    if check:
        if drift := build.drift(course, build.generated(course, material)):
            console.say(*(f"{name} {problem}." for name, problem in drift.items()))
            raise CourseError("Run `course build` to bring them up to date.")
    else:
        offer_origin(course)
        changed, aside = build.build(course, material)
        console.say(*(f"Updated {name}" for name in changed))
        if aside:
            console.say(f"The files that were replaced are in {console.short(aside)}.")
    console.say("labs/ and homework/ match their sources.")


def release(
    assignment: AssignmentName,
    timeout: Timeout = None,
    no_run: Annotated[
        bool, typer.Option("--no-run", help="Make only the checks that do not run the notebooks.")
    ] = False,
) -> None:
    """Check an assignment, put it on the exchange, and write a zip to post on an LMS."""
    from autograder.base import console
    from autograder.publish.release import release

    course = current_course()
    if not no_run and not check_and_show(course, assignment, timeout, with_slips=False):
        raise CourseError(f"{assignment} was not released.")
    released = release(course, assignment)
    console.say(*released.remarks, f"To post on an LMS: {console.short(released.archive)}")


def publish(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder of its own, new or published before.")
    ],
    repo: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/NAME", help="Where it will be on GitHub.", show_default="from course.toml"
        ),
    ] = None,
    hold_back: Annotated[
        list[str] | None,
        typer.Option(metavar="ASSIGNMENT", help="Leave it out this time. course.toml has the lasting list."),
    ] = None,
    solutions: Annotated[
        list[str] | None,
        typer.Option(metavar="ASSIGNMENT", help="Include its model answers this time. Likewise."),
    ] = None,
) -> None:
    """Write the student edition, with Colab links, and verify that it gives nothing away."""
    from autograder.base import console
    from autograder.publish.edition import publish
    from autograder.publish.material import Settings

    course = current_course()
    settings = Settings.load(course).with_options(repo, hold_back or (), solutions or ())
    console.say(*publish(course, folder, settings))


COMMANDS = (init, new, check, build, release, publish, upgrade)
