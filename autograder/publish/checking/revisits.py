"""Whether each `revisit` names a lecture section that exists."""

import ast
import difflib
import re
from collections.abc import Iterator
from pathlib import Path

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.code import statements
from autograder.core.course import Course
from autograder.core.outline import sections
from autograder.grading.judge.checks import Checks
from autograder.publish.checking.problems import Problem
from autograder.publish.material import read_lectures

# Other text, such as a chapter of a book, is shown as it is and cannot be checked.
NAMES_A_SECTION = re.compile(r"[Ll]ecture \d+, section \d+(?: \(.*\))?|\d\w*#[\w-]+")


def revisit_problems(course: Course, assignment: Assignment, checks: Checks) -> Iterator[Problem]:
    if named := sorted(filter(NAMES_A_SECTION.fullmatch, set(_texts(assignment, checks)))):
        existing = lecture_sections(course.root)
        known = {form.casefold() for each in existing for form in (each, each.partition(" (")[0])}
        for revisit in (each for each in named if each.casefold() not in known):
            close = difflib.get_close_matches(revisit, existing, n=1)
            guess = "".join(f" Did you mean “{each}”?" for each in close)
            yield Problem(
                assignment.name, f"The lectures have no section “{revisit}”.{guess}", is_error=False
            )


def lecture_sections(root: Path) -> list[str]:
    """Each as “lecture 1, section 10 (Odds and odds ratios)”, and as “01_glm#odds-and-odds-ratios”."""
    names = []
    for path, lecture in read_lectures(root).items():
        stem = Path(path).stem
        for section in sections(lecture)[1:]:
            number, title = re.findall(r"^(?:(\d+)\.? +)?(.*)", section.heading)[0]
            words = re.sub(r"[^\w -]", "", title).lower().split()
            names.append(f"{stem}#{'-'.join(words)}")
            if number and (lecture_number := re.search(r"\d+", stem)):
                names.append(f"lecture {int(lecture_number[0])}, section {number} ({title})")
    return names


def _texts(assignment: Assignment, checks: Checks) -> Iterator[str]:
    """A judge names its section only when it runs, so every text in the checks' code is looked at."""
    yield from (question.revisit for question in checks.catalogue.questions.values())
    tests = (cell for each in assignment.templates for cell in each.master.cells if cells.is_test(cell))
    code: list[ast.AST] = [statement for cell in tests for statement in statements(cell.source) or ()]
    code += [ast.parse(Path(module.__file__).read_bytes()) for module in checks.modules if module.__file__]
    for node in (node for tree in code for node in ast.walk(tree)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
