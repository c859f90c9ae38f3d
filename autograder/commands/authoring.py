"""The commands for a course's author: from `course init` to `course publish`."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands import AssignmentName, current_course
from autograder.commands.grading import cores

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


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Start your own copy of the course, with its solutions and checks."""
    from autograder.publish.init import start_course

    start_course(folder)
    typer.echo(f"Your course is in {folder.resolve()}. Change to it, read README.md, and try `course demo`.")


def upgrade(
    replace: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Take the new version of this assignment or file, although you edited it."
        ),
    ] = None,
) -> None:
    """Bring this folder up to the installed version. What you have edited, added or deleted stays so."""
    from autograder.base.console import say
    from autograder.publish.init import upgrade_course

    say(*upgrade_course(Path.cwd().resolve(), replace or ()))


def lectures(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LECTURE]...", help="Numbers or file names. Without any, all."),
    ] = None,
) -> None:
    """Run the lectures, and save them with their new outputs."""
    from autograder.authoring.lectures import run_lectures
    from autograder.base.console import say

    for path in run_lectures(current_course(), names or ()):
        say(f"Ran {path}")


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as hw10. A lab's name starts with lab.")],
) -> None:
    """Start an assignment with one question of each kind. It builds and grades as it is."""
    from autograder.authoring.new import start_assignment
    from autograder.base import console

    console.say(*(f"Wrote {console.short(path)}" for path in start_assignment(current_course(), name)))
    console.say(f"Edit the notebook in JupyterLab. Then run `course check {name}` and `course build`.")


def check(
    assignment: Annotated[
        str | None, typer.Argument(metavar="[ASSIGNMENT]", help="Its folder's name. Without it, every one.")
    ] = None,
    timeout: Timeout = None,
) -> None:
    """Prove that the solution earns every automatic point and the handout none, and show each slip."""
    from autograder.authoring.checking import page_flaws
    from autograder.base.console import say
    from autograder.base.startup import require_current_library

    course = current_course()
    require_current_library(course.root)
    names = [assignment] if assignment else course.assignments()
    failed = [name for name in names if not check_and_show(course, name, timeout, is_release=False)]
    say(*map(str, page_flaws(course)))
    if failed:
        raise CourseError(f"Not ready to hand out: {', '.join(failed)}.")
    say(f"Ready to hand out: {', '.join(names)}.")


def check_and_show(course: "Course", name: str, timeout: float | None, *, is_release: bool) -> bool:
    """Whether it has no error."""
    from autograder.authoring.checking import flaws_without_a_run
    from autograder.authoring.trials import across_variants, run_trials, slip_previews
    from autograder.base.console import say
    from autograder.core.assignment import Assignment
    from autograder.grading.judge.checks import Checks
    from autograder.grading.run import Limits, open_runner
    from autograder.publish.release import release_files

    limits = Limits(cell_seconds=timeout or course.cell_timeout or Limits().cell_seconds)
    try:
        assignment = Assignment.load(course, name)
        flaws, trials = flaws_without_a_run(course, assignment), []
        if not any(flaw.is_error for flaw in flaws):
            if not is_release:  # The release searches for leaks itself.
                release_files(course, assignment)
            with open_runner(course.kit_root, name, limits, private=[course.root, course.workdir]) as runner:
                trials = run_trials(course, assignment, Checks.load(course.root, name), runner, cores())
    except CourseError as error:
        say(str(error))
        return False
    for _, group in groupby(trials, lambda trial: trial.template.name):
        variants = list(group)
        previews = across_variants([each for trial in variants for each in slip_previews(trial)])
        say(*(trial.summary() for trial in variants))
        if previews and not is_release:
            say("  What a student sees for each slip:", *dict.fromkeys(f"    {each}" for each in previews))
        flaws += (each for trial in variants for each in trial.flaws(is_ordinary=not course.kit_root))
        flaws += (flaw for each in previews for flaw in each.flaws())
    say(*map(str, dict.fromkeys(flaws)))
    return not any(flaw.is_error for flaw in flaws)


def build(
    check: Annotated[bool, typer.Option("--check", help="Only report drift, and exit 1 on any.")] = False,
) -> None:
    """Write labs/ and homework/ from the solutions, and bring the Colab links up to date."""
    from autograder.authoring.checking import require_sound
    from autograder.base import console
    from autograder.publish import release
    from autograder.publish.material import Material, offer_origin

    course = current_course()
    material = Material.load(course)
    console.say(*require_sound(course, material.assignments, "Nothing was built."))
    if check:
        if drift := release.drift(course, release.generated(material)):
            console.say(*(f"{name} {flaw}." for name, flaw in drift.items()))
            raise CourseError("Run `course build` to bring them up to date.")
    else:
        offer_origin(course)
        changed, aside = release.build(course, material)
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
    from autograder.authoring.checking import require_sound
    from autograder.base import console
    from autograder.core.assignment import Assignment
    from autograder.publish.release import release

    course = current_course()
    if no_run:
        console.say(
            *require_sound(course, [Assignment.load(course, assignment)], f"{assignment} was not released.")
        )
    elif not check_and_show(course, assignment, timeout, is_release=True):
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
    from autograder.authoring.checking import require_sound
    from autograder.base import console
    from autograder.publish.edition import publish
    from autograder.publish.material import Material, Settings

    course = current_course()
    settings = Settings.load(course).with_options(repo, hold_back or (), solutions or ())
    material = Material.load(course)
    published = (each for each in material.assignments if each.name not in settings.hold_back)
    console.say(*require_sound(course, published, "Nothing was published."))
    console.say(*publish(material, folder, settings))


COMMANDS = (init, new, check, build, lectures, release, publish, upgrade)
