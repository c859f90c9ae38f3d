"""The commands for a course's author: from `course init` to `course publish`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from autograder.base.console import say, short
from autograder.base.errors import CourseError
from autograder.commands import AssignmentName, current_course
from autograder.commands.grading import cores

Names = list[str] | None
DEFAULT_LIMIT = "the course's Execute.timeout, or 60"
Timeout = Annotated[
    float | None,
    Option(min=1, metavar="SECONDS", help="The limit for each cell.", show_default=DEFAULT_LIMIT),
]


def init(folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Start your own copy of the course, with its solutions and checks."""
    from autograder.publish.init import start_course

    start_course(folder)
    say(f"Your course is in {folder.resolve()}. Change to it, read README.md, and try `course demo`.")


def upgrade(
    replace: Annotated[
        Names,
        Option(
            metavar="NAME", help="Take the new version of this assignment or file, although you edited it."
        ),
    ] = None,
) -> None:
    """Bring this folder up to the installed version. What you have edited, added or deleted stays so."""
    from autograder.publish.init import upgrade_course

    say(*upgrade_course(Path.cwd().resolve(), replace or ()))


def lectures(
    names: Annotated[
        Names, Argument(metavar="[LECTURE]...", help="Numbers or file names. Without any, all.")
    ] = None,
) -> None:
    """Run the lectures, and save them with their new outputs."""
    from autograder.authoring import run_lectures

    for path in run_lectures(current_course(), names or ()):
        say(f"Ran {path}")


def new(
    name: Annotated[str, Argument(metavar="NAME", help="Such as hw10. A lab's name starts with lab.")],
) -> None:
    """Start an assignment with one question of each kind. It builds and grades as it is."""
    from autograder.authoring import start_assignment

    say(*(f"Wrote {short(path)}" for path in start_assignment(current_course(), name)))
    say(f"Edit the notebook in JupyterLab. Then run `course check {name}` and `course build`.")


def check(
    assignment: Annotated[
        str | None, Argument(metavar="[ASSIGNMENT]", help="Its folder's name. Without it, every one.")
    ] = None,
    timeout: Timeout = None,
) -> None:
    """Prove that the solution earns every automatic point and the handout none, and show each slip."""
    from autograder.authoring.trials import check

    course = current_course()
    check(course, [assignment] if assignment else course.assignments(), timeout, cores())


def build(
    check: Annotated[bool, Option("--check", help="Only report drift, and exit 1 on any.")] = False,
) -> None:
    """Write labs/ and homework/ from the solutions, and bring the Colab links up to date."""
    from autograder.authoring.checking import require_sound
    from autograder.publish.material import Material, offer_origin
    from autograder.publish.release import build

    course = current_course()
    if not check:
        offer_origin(course)
    material = Material.load(course)
    require_sound(course, material.assignments, "Nothing was built.")
    build(material, only_checks=check)


def release(
    assignment: AssignmentName,
    timeout: Timeout = None,
    no_run: Annotated[
        bool, Option("--no-run", help="Make only the checks that do not run the notebooks.")
    ] = False,
) -> None:
    """Check an assignment, put it on the exchange, and write a zip to post on an LMS."""
    from autograder.authoring.checking import References, require_sound
    from autograder.authoring.trials import passes
    from autograder.core.assignment import Assignment
    from autograder.publish.release import release

    course, refusal = current_course(), f"{assignment} was not released."
    if no_run:
        require_sound(course, [Assignment.load(course, assignment)], refusal)
    elif not passes(course, assignment, References(course.root), timeout, cores(), is_release=True):
        raise CourseError(refusal)
    release(course, assignment)


def publish(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder of its own, new or published before.")],
    repo: Annotated[
        str | None,
        Option(metavar="OWNER/NAME", help="Where it will be on GitHub.", show_default="from course.toml"),
    ] = None,
    hold_back: Annotated[
        Names, Option(metavar="ASSIGNMENT", help="Leave it out this time. course.toml has the lasting list.")
    ] = None,
    solutions: Annotated[
        Names, Option(metavar="ASSIGNMENT", help="Include its model answers this time. Likewise.")
    ] = None,
) -> None:
    """Write the student edition, with Colab links, and verify that it gives nothing away."""
    from autograder.authoring.checking import require_sound
    from autograder.publish.material import Material, Settings
    from autograder.publish.release import publish

    course = current_course()
    material = Material.load(course, Settings.load(course, repo, hold_back or (), solutions or ()))
    require_sound(course, material.published, "Nothing was published.")
    publish(material, folder)


def quiz(
    name: Annotated[str, Argument(metavar="NAME", help="Such as midterm. It decides the numbers.")],
    versions: Annotated[int, Option(metavar="N", help="How many sets of numbers.")] = 4,
    lectures: Annotated[str, Option(metavar="LIST", help="Such as 1-4,6.", show_default="all")] = "",
) -> None:
    """Make a quiz from the drills: a file for Moodle, papers to print, and their key."""
    from autograder.quiz import make_quiz, write_quiz

    course = current_course()
    made = make_quiz(course, name, versions, lectures)
    out = write_quiz(course, made)
    say(
        f"Versions: {versions}. Problems in each: {len(made.versions[0])}. Points: {made.points}.",
        f"Lectures: {', '.join(map(str, made.lectures))}.",
        "",
        f"Papers  {short(out / 'papers.html')}",
        f"Key     {short(out / 'key.html')}",
        f"Moodle  {short(out / 'moodle.xml')}",
        "",
        "In Moodle, import it into the question bank as Moodle XML. Each part has a category",
        "with its versions. Add one random question from each category to your quiz.",
    )


COMMANDS = (init, new, check, build, lectures, release, publish, upgrade)
