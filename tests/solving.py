"""Tries answers on an assignment's probes and judges in this process, so that a case takes milliseconds.

The shell, the probing and the judging are the grader's own. Only its confinement and limits are left out.
An error in a cell fails the test. The one exception is a model answer that an edited answer above has broken,
and its verdict then shows it. tests/assignments/test_hw8_titanic.py compares all this with the real grader.
"""

import atexit
import contextlib
import io
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from IPython.core.interactiveshell import InteractiveShell

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.variants import for_variant
from autograder.demo.students import Simulation, edited
from autograder.grading.judge.checks import Checks
from autograder.grading.run.plan import UNDER_THE_GRADER
from autograder.grading.run.session import probe_report, shell_settings
from binclass.checks.judging import Observation, Outcome
from tests.paths import ROOT

plt.switch_backend("agg")
RAISES = "# raises"  # Marks an answer that is meant to.


@cache
def _shell():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # The shell replaces it.
        shell = InteractiveShell(config=shell_settings(), ipython_dir=folder, ast_node_interactivity="none")
    atexit.unregister(shell.atexit_operations)
    return shell


@contextlib.contextmanager
def _under_the_grader(variant):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (UNDER_THE_GRADER | {"COURSE_VARIANT": variant}).items():
            patch.setenv(name, value)
        yield


def run_cell(source, namespace, variant="", *, store_history=True):
    """A probe replays the cells in the history. Each copy of a namespace gets a history of its own."""
    shell = _shell()
    shell.user_module, shell.user_ns = shell.prepare_user_module(user_ns=namespace)
    shell.history_manager.input_hist_parsed = namespace["_ih"] = list(namespace.get("_ih", ()))
    with (
        _under_the_grader(variant),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        result = shell.run_cell(source, store_history=store_history)
    plt.close("all")
    result.raise_error()


@cache
def load_assignment(name):
    with tempfile.TemporaryDirectory() as scratch:
        return Assignment.load(Course.load(ROOT, Path(scratch)), name)


def template_of(assignment, notebook):
    return next(each for each in load_assignment(assignment).templates if each.name == notebook)


def simulated(assignment, notebook):
    """The right and the wrong approaches to this notebook, each by its label."""
    simulation = Simulation.load(ROOT, assignment)
    ids = set(map(cells.grade_id, template_of(assignment, notebook).source.cells))
    both = simulation.right, simulation.wrong
    return [{each.label: each for each in approaches if each.edits.keys() <= ids} for approaches in both]


class Solver:
    def __init__(self, assignment, notebook, variant=""):
        self.template = template_of(assignment, notebook)
        self.checks = Checks.load(ROOT, assignment).by_variant[variant]
        both = (*self.template.source.cells, *self.template.released.cells)
        self._unedited = {each.source for cell in both for each in (cell, for_variant(cell, variant))}
        self.namespace = {}
        self.reference = self.observe(self.template.source, self.namespace)

    def observe(self, notebook, namespace, until=None):
        """Runs the cells as the grader would, and each probe in its test cell's place."""
        observations, is_after_an_edit = {}, False
        for place, cell in enumerate(notebook.cells):
            name = cells.grade_id(cell)
            if cells.is_test(cell):
                observations[name] = self.probe(name, namespace)
                if name == until:
                    break
            elif _is_needed_by_the_checks(cell, notebook.cells[place + 1 :]):
                is_edited = cells.is_answer(cell) and cell.source not in self._unedited
                may_raise = RAISES in cell.source or (
                    is_after_an_edit and cells.is_answer(cell) and not is_edited
                )
                with contextlib.suppress(*[Exception] * may_raise):
                    run_cell(cell.source, namespace, self.checks.variant)
                is_after_an_edit |= is_edited
        return observations

    def verdicts(self, *approaches, until=None):
        """Every question's verdict, up to the one named, on the reference with these edits."""
        return self.judged(self.observe(edited(self.template.source, approaches), {}, until))

    def verdicts_on_reference(self):
        return self.judged(self.reference)

    def verdicts_on_handout(self):
        return self.judged(self.observe(self.template.released, {}))

    def verdict_after(self, question, code):
        """One verdict, after running `code` on top of the finished reference, which saves refitting."""
        namespace = dict(self.namespace)
        run_cell(code, namespace, self.checks.variant, store_history=False)
        observations = self.reference | {question: self.probe(question, namespace)}
        return self.checks.verdict(question, observations, self.reference)

    def probe(self, name, namespace):
        question = self.checks.catalogue.questions[name]
        with _under_the_grader(self.checks.variant):
            return Observation.from_json(probe_report(question, namespace, self.checks.inputs[name]))

    def judged(self, observations):
        return {name: self.checks.verdict(name, observations, self.reference) for name in observations}


def _is_needed_by_the_checks(cell, later):
    """Not a figure, what a person marks, or the working for that, which no test follows."""
    if cell.cell_type != "code" or cells.is_manual(cell) or cell.source.startswith("when_ready("):
        return False
    return not cells.is_answer(cell) or any(map(cells.is_test, later))


def mistakes(verdicts):
    """For each question that did not pass, the name of its first mistake, or else its outcome."""
    return {
        name: verdict.findings[0].name if verdict.findings else verdict.outcome
        for name, verdict in verdicts.items()
        if verdict.outcome != Outcome.PASSED
    }
