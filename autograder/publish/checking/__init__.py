"""What `course check` finds in an assignment. `course build` makes the checks that need no run."""

from collections.abc import Iterable, Sequence

from autograder.base.errors import CourseError
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.grading.judge.checks import Checks
from autograder.publish.checking.problems import Problem
from autograder.publish.checking.prose import prose_problems
from autograder.publish.checking.revisits import revisit_problems
from autograder.publish.checking.structure import structure_problems


def problems_without_a_run(course: Course, assignment: Assignment) -> list[Problem]:
    checks = Checks.load(course.root, assignment.name)
    return [
        *structure_problems(course, assignment, checks),
        *prose_problems(assignment),
        *revisit_problems(course, assignment, checks),
    ]


def require_sound(course: Course, assignments: Iterable[Assignment], refusal: str) -> list[str]:
    """Makes the checks that need no run. Returns the warnings, or raises with `refusal` and the errors."""
    problems = [each for assignment in assignments for each in problems_without_a_run(course, assignment)]
    refuse_errors(problems, refusal)
    return list(map(str, problems))


def refuse_errors(problems: Sequence[Problem], refusal: str) -> None:
    if errors := [str(problem) for problem in problems if problem.is_error]:
        raise CourseError("\n".join([*errors, refusal]))
