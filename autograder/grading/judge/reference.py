"""What the tests see in the reference solutions."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from autograder.base.files import write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.course import Course
from autograder.core.model import Run
from autograder.grading.judge.asserts import has_failed
from autograder.grading.judge.calls import shown_verdicts
from autograder.grading.judge.key import GRADING_CODE, grading_key
from autograder.grading.judge.values import reports_in
from binclass.checks.observing import SEEN, Observation
from binclass.checks.questions import Data

__all__ = ["GRADING_CODE", "Reference", "grading_key", "reference_of"]


@dataclass(frozen=True)
class Reference:
    observations: Mapping[str, Observation]
    failed_tests: tuple[str, ...]
    values: Mapping[str, Sequence[Data]] = field(default_factory=dict)  # From `matches_solution`, by test.
    untied_tests: tuple[str, ...] = ()  # They ran a visible check where no probe took their place.
    loaded: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_run(cls, run: Run) -> "Reference":
        tests = {cells.grade_id(cell): cell for cell in run.notebook.cells if cells.is_test(cell)}
        failed = (name for name, cell in tests.items() if has_failed(cell, run.notebook))
        values = {name: reports for name, cell in tests.items() if (reports := reports_in(cell))}
        untied = (
            name for name, cell in tests.items() if name not in run.observations and shown_verdicts(cell)
        )
        return cls(run.observations, tuple(failed), values, tuple(untied), run.loaded)

    @property
    def is_sound(self) -> bool:
        has_seen_all = all(each.kind == SEEN for each in self.observations.values())
        return has_seen_all and not self.failed_tests and not self.untied_tests


def reference_of(
    course: Course,
    assignment: Assignment,
    template: Template,
    key: str,
    run: Callable[[], Run],
    variant: str = "",
) -> Reference:
    """For plain nbgrader, which judges each notebook apart. `course grade` keeps whole runs instead."""
    path = course.workdir / "reference" / assignment.name / variant / f"{template.name}.json"
    try:
        cached = json.loads(path.read_bytes())
        if cached["key"] == key:
            observations = {name: Observation(**seen) for name, seen in cached["seen"].items()}
            return Reference(observations, (), cached.get("values", {}))
    except (OSError, ValueError):
        pass
    result = run()
    reference = Reference.from_run(result)
    # A failure may not happen again, so only a sound run is kept.
    if reference.is_sound and not result.fault:
        seen = {name: vars(observation) for name, observation in result.observations.items()}
        write_whole(path, json.dumps({"key": key, "seen": seen, "values": reference.values}))
    return reference
