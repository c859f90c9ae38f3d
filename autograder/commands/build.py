"""`course build`."""

from typing import Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands import current_course


def build(
    check: Annotated[bool, typer.Option("--check", help="Only report drift, and exit 1 on any.")] = False,
) -> None:
    """Write labs/ and homework/ from the solutions, and bring the Colab links up to date."""
    from autograder.base import console
    from autograder.publish import build
    from autograder.publish.checking import require_sound
    from autograder.publish.material import Material
    from autograder.publish.origin import offer_origin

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
