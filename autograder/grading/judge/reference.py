"""What the probes see in the reference solutions. It is run once, and kept in the work folder."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from autograder.base.files import digest, files_under, write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.model import Run
from binclass.checks.observing import SEEN, Observation

GRADING_CODE = ("repair", "run", "judge")


@dataclass(frozen=True)
class Reference:
    observations: Mapping[str, Observation]
    failed_tests: tuple[str, ...]

    @property
    def is_sound(self) -> bool:
        return not self.failed_tests and all(each.kind == SEEN for each in self.observations.values())


def grading_key(course: Course, assignment: str) -> str:
    """Changes with the source, the checks, the data, or the code that grades."""
    folders = [
        course.source(assignment),
        course.root / "binclass",
        course.root / "autograder/assignments",
    ]
    folders += [Path(__file__).parents[1] / stage for stage in GRADING_CODE]
    contents = (
        part
        for folder in folders
        for name, path in files_under(folder).items()
        for part in (name, path.read_bytes())
    )
    return digest([version("nbgrader"), *contents])


def reference_of(
    course: Course, assignment: Assignment, template: Template, key: str, run: Callable[[], Run]
) -> Reference:
    path = course.workdir / "reference" / assignment.name / f"{template.name}.json"
    try:
        cached = json.loads(path.read_bytes())
        if cached["key"] == key:
            return Reference({name: Observation(**seen) for name, seen in cached["seen"].items()}, ())
    except (OSError, ValueError):
        pass
    result = run()
    tests = filter(cells.is_test, result.notebook.cells)
    failed = (cell for cell in tests if any(output.output_type == "error" for output in cell.outputs))
    reference = Reference(result.observations, tuple(map(cells.grade_id, failed)))
    # A failure may be passing, so only a sound run is kept.
    if reference.is_sound and not result.fault:
        seen = {name: vars(observation) for name, observation in result.observations.items()}
        write_whole(path, json.dumps({"key": key, "seen": seen}))
    return reference
