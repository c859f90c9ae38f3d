"""An assignment's questions, with their public and hidden judges."""

import importlib
import importlib.util
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType

from nbformat import NotebookNode

from autograder import assignments
from autograder.base.errors import CourseError
from autograder.core import cells
from binclass.checks.judging import Outcome, Verdict, decide
from binclass.checks.observing import SEEN, Observation, as_plain
from binclass.checks.questions import Catalogue, Data, catalogue

JUDGE_SECONDS = 120


@dataclass(frozen=True)
class Checks:
    catalogue: Catalogue
    _reference_passes: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def load(cls, root: Path, assignment: str) -> "Checks":
        """The checks in this course's folder. An ordinary nbgrader assignment has none."""
        if not (root / "binclass").is_dir():
            return cls(Catalogue())
        # The course's own judges come before those of an installed package.
        assignments.__path__[:] = [str(root / "autograder" / "assignments")]
        try:
            names = [f"{package}.assignments.{assignment}" for package in ("binclass", "autograder")]
            return cls(catalogue(*filter(None, map(_optional_module, names))))
        except Exception as error:
            raise CourseError(
                f"The checks of {assignment} do not load: {type(error).__name__}: {error}"
            ) from error

    @property
    def titles(self) -> dict[str, str]:
        return {name: question.title for name, question in self.catalogue.questions.items()}

    @cached_property
    def inputs(self) -> dict[str, Data]:
        """What each probe is given when grading."""
        private = self.catalogue.private
        return {
            name: as_plain(private[name].make() if name in private else question.examples())
            for name, question in self.catalogue.questions.items()
        }

    def verdict(
        self, name: str, observations: Mapping[str, Observation], reference: Mapping[str, Observation]
    ) -> Verdict:
        judges = self.catalogue.judges_of(name)
        if not any(judge.weight for judge in judges):
            return Verdict(Outcome.FAULT, message="It has no judge that gives points.")
        if name not in reference or reference[name].kind != SEEN:
            return Verdict(Outcome.FAULT, message="Its probe fails on the reference solution.")
        question = self.catalogue.questions[name]
        with _time_limit(JUDGE_SECONDS):
            verdict = decide(question, judges, observations, self.inputs[name], reference[name].data)
        if verdict.findings and observations is not reference and not self._passes(name, reference):
            return Verdict(Outcome.FAULT, message="The reference solution does not pass this check either.")
        return verdict

    def probes_in(self, notebook: NotebookNode) -> dict[str, Data]:
        names = (cells.grade_id(cell) for cell in notebook.cells if cells.is_test(cell))
        return {name: self.inputs[name] for name in names if name in self.inputs}

    def _passes(self, name: str, reference: Mapping[str, Observation]) -> bool:
        if name not in self._reference_passes:
            self._reference_passes[name] = self.verdict(name, reference, reference).outcome == Outcome.PASSED
        return self._reference_passes[name]


@contextmanager
def _time_limit(seconds: int) -> Iterator[None]:
    """Stops a judge that a student's data has sent into a long computation, where the system has alarms."""
    if not hasattr(signal, "SIGALRM") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> None:
        raise TimeoutError(f"judging took over {seconds} seconds")

    previous = signal.signal(signal.SIGALRM, stop)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)


def _optional_module(name: str) -> ModuleType | None:
    is_importable = all(part.isidentifier() for part in name.split("."))
    return importlib.import_module(name) if is_importable and importlib.util.find_spec(name) else None
