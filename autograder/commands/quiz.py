"""The command that makes a quiz from the drills."""

from typing import Annotated

import typer

from autograder.commands import current_course


def quiz(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as midterm. It decides the numbers.")],
    versions: Annotated[int, typer.Option(metavar="N", help="How many sets of numbers.")] = 4,
    lectures: Annotated[str, typer.Option(metavar="LIST", help="Such as 1-4,6.", show_default="all")] = "",
) -> None:
    """Make a quiz from the drills: a file for Moodle, papers to print, and their key."""
    from autograder.base.console import say, short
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


COMMANDS = (quiz,)
