"""Whether an assignment's cells, probes, judges and rubrics agree."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from autograder.core import cells, rubric
from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.variants import SHOWS_TASK, names_in
from autograder.grading.judge.calls import checked_names, compares_values, untied_tests
from autograder.grading.judge.checks import Checks
from autograder.publish.checking.problems import Problem, place_of

NOT_A_TEST = "is in a cell that is not of the kind Autograder tests, so it gives no points."


def structure_problems(course: Course, assignment: Assignment, checks: Checks) -> Iterator[Problem]:
    for template in assignment.templates:
        for name, cause in untied_tests(template.master, checks).items():
            yield Problem(place_of(assignment, template, name), cause)
        for text in rubric.problems(template.source, course.config):
            yield Problem(place_of(assignment, template), text, is_error=bool(course.kit_root))
        for text in _misplaced_checks(template, checks):
            yield Problem(place_of(assignment, template), text, is_error=False)
        for name, text in _variant_faults(template, checks.variant_list.names):
            yield Problem(place_of(assignment, template, name), text)
    code = (
        cell.source
        for each in assignment.templates
        for cell in each.released.cells
        if cell.cell_type == "code"
    )
    if checks.variants and not any(map(SHOWS_TASK.search, code)):
        yield Problem(assignment.name, "No given cell shows the task. Add `variant = variants.mine()`.")
    yield from _replaced_judges(checks)


def _variant_faults(template: Template, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for cell in template.source.cells if names else ():
        place, named = cells.grade_id(cell), names_in(cell)
        if unknown := sorted(named.difference(names)):
            yield place, f"No variant is named {', '.join(unknown)}. They are: {', '.join(names)}."
        elif cell.cell_type != "code":
            if named and (missing := [name for name in names if name not in named]):
                yield place, f"It has a paragraph for some variants, but none for {', '.join(missing)}."
        elif any(SHOWS_TASK.findall(cell.source)):
            yield place, "Every student would see this variant. Take its name out of `variants.mine()`."


def _misplaced_checks(template: Template, checks: Checks) -> Iterator[str]:
    tests = {cells.grade_id(cell) for cell in template.master.cells if cells.is_test(cell)}
    for cell in (each for each in template.released.cells if each.cell_type == "code"):
        if cells.is_test(cell):
            if compares_values(cell) and "Slip(" in cell.source:
                yield f"Students can read the slips of {cells.grade_id(cell)}. Make them hidden tests."
        elif compares_values(cell):
            yield f"`matches_solution` {NOT_A_TEST}"
        else:
            for name in sorted((checked_names(cell) - tests) & checks.catalogue.questions.keys()):
                yield f"`check({name!r})` {NOT_A_TEST}"


def _replaced_judges(checks: Checks) -> Iterator[Problem]:
    """Of two functions with one name, Python keeps the last, and the first would never be asked."""
    for module in (each for each in checks.modules if each.__file__):
        body = ast.parse(Path(str(module.__file__)).read_bytes()).body
        names = Counter(
            node.name
            for node in body
            if isinstance(node, ast.FunctionDef)
            and any(ast.unparse(each).startswith(("judge", "private_inputs")) for each in node.decorator_list)
        )
        for name in (name for name, count in names.items() if count > 1):
            yield Problem(
                module.__name__, f"Two functions are named `{name}`, so the first is lost. Rename one."
            )
