"""`course check`."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.base.errors import CourseError
from autograder.commands import current_course
from autograder.commands.grade import cores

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
    from autograder.publish.checking import problems_without_a_run
    from autograder.publish.checking.slips import across_variants, slip_previews
    from autograder.publish.checking.trial import run_trials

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
