"""The list from which the kit learns a notebook's checked questions and their titles."""

import json
from collections.abc import Iterable

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.outline import question_titles

QUESTION_LIST = ".questions.json"  # How its name ends. binclass/checks/visible.py reads it.


def question_lists(course: Course, assignments: Iterable[Assignment]) -> dict[str, bytes]:
    """By path in the course, for each assignment that has a module. An older kit reads none."""
    if not (course.root / "binclass/checks/solution.py").exists():
        return {}
    modules = {f"binclass/assignments/{each.name}": each for each in assignments}
    return {
        f"{module}{QUESTION_LIST}": _listed(assignment)
        for module, assignment in modules.items()
        if (course.root / module).is_dir() or (course.root / f"{module}.py").exists()
    }


def _listed(assignment: Assignment) -> bytes:
    """Each test cell's title by its id, or null where the notebook gives it none."""
    titles: dict[str, str | None] = {}
    for template in assignment.templates:
        known = question_titles(template.released)
        tests = map(cells.grade_id, filter(cells.is_test, template.released.cells))
        titles |= {name: known.get(name) for name in tests}
    return f"{json.dumps(titles, indent=1, ensure_ascii=False)}\n".encode()
