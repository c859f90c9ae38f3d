"""Tries answers on an assignment's probes and judges in this process, with no kernel."""

import contextlib
import io
import os
import tempfile
import warnings
from functools import cache
from pathlib import Path
from unittest.mock import patch

import matplotlib

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.demo.students import edited
from autograder.grading.judge.checks import Checks
from binclass.checks.judging import Observation, Outcome, observe
from tests.paths import ROOT

matplotlib.use("agg")
UNDER_THE_GRADER = {"NBGRADER_EXECUTION": "autograde", "COURSE_GRADER": "1"}


@cache
def load_assignment(name):
    with tempfile.TemporaryDirectory() as scratch:
        return Assignment.load(Course.load(ROOT, Path(scratch)), name)


class Solver:
    def __init__(self, assignment, notebook, variant=""):
        self.template = next(each for each in load_assignment(assignment).templates if each.name == notebook)
        self.checks = Checks.load(ROOT, assignment).by_variant[variant]
        self.namespace = {}
        self.reference = self.observe(self.template.source, self.namespace)

    def observe(self, notebook, namespace, until=None):
        """Runs the cells as the grader would, but skips those that a person marks or that only draw."""
        observations = {}
        for cell in notebook.cells:
            name = cells.grade_id(cell)
            if cells.is_test(cell):
                observations[name] = self._observe(name, namespace)
                if name == until:
                    break
            elif (
                cell.cell_type == "code"
                and not cells.is_manual(cell)
                and not cell.source.startswith("when_ready(")
            ):
                with patch.dict(os.environ, COURSE_VARIANT=self.checks.variant):
                    run_quietly(cell.source, namespace)
        return observations

    def verdicts(self, *variants, until=None):
        """Every question's verdict, up to the one named, on the reference with these edits."""
        return self._judge(self.observe(edited(self.template.source, variants), {}, until))

    def verdicts_on_reference(self):
        return self._judge(self.reference)

    def verdicts_on_handout(self):
        return self._judge(self.observe(self.template.released, {}))

    def verdict_after(self, question, code):
        """One verdict, after running `code` on top of the finished reference, which saves refitting."""
        namespace = dict(self.namespace)
        exec(code, namespace)
        observations = self.reference | {question: self._observe(question, namespace)}
        return self.checks.verdict(question, observations, self.reference)

    def _observe(self, name, namespace):
        question = self.checks.catalogue.questions[name]
        with patch.dict(os.environ, UNDER_THE_GRADER), self.checks.judging():
            return Observation.from_json(observe(question, namespace, self.checks.inputs[name]))

    def _judge(self, observations):
        return {name: self.checks.verdict(name, observations, self.reference) for name in observations}


def run_quietly(source, namespace):
    """Returns whether the code ran to its end."""
    import matplotlib.pyplot as plt

    namespace.setdefault("__name__", "__main__")
    namespace.setdefault("display", print)
    # IPython's history, from which cells are replayed.
    namespace["_ih"] = [*namespace.get("_ih", ()), source]
    has_run = False
    with (
        contextlib.suppress(Exception),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        patch.dict(os.environ, UNDER_THE_GRADER),
    ):
        exec(source, namespace)
        has_run = True
    plt.close("all")
    return has_run


def mistakes(verdicts):
    """For each question that did not pass, the name of its first mistake, or else its outcome."""
    return {
        name: verdict.findings[0].name if verdict.findings else verdict.outcome
        for name, verdict in verdicts.items()
        if verdict.outcome != Outcome.PASSED
    }
