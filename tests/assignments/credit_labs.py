"""What the tests of labs 2 and 3 share."""

import copy
import itertools
from contextlib import contextmanager

import pytest

from autograder.core import cells
from autograder.demo.students import Approach, edited
from binclass import data
from binclass.assignments.credit_labs import accounts
from binclass.checks.judging import Outcome
from tests.solving import mistakes

JUNK = ["'text'", "0", "float('nan')", "[]", "{}", "np.zeros((3, 3))", "pd.DataFrame()", "lambda *a: 1"]
OWN_LOGIT = """
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin

class OwnLogit(ClassifierMixin, BaseEstimator):
    def __init__(self, penalty=1.0):
        self.penalty = penalty

    def fit(self, X, y):
        X, self.classes_ = np.c_[np.ones(len(y)), X], np.array([0, 1])
        self.beta_, ridge = np.zeros(X.shape[1]), self.penalty * np.eye(X.shape[1])
        for _ in range(6):
            p = expit(X @ self.beta_)
            gradient = X.T @ (p - np.asarray(y)) + ridge @ self.beta_
            self.beta_ -= np.linalg.solve((X.T * p * (1 - p)) @ X + ridge, gradient)
        return self

    def predict_proba(self, X):
        p = expit(self.beta_[0] + X @ self.beta_[1:])
        return np.c_[1 - p, p]
"""


@contextmanager
def part_of_the_file(*, every):
    """The notebooks and the checks all see only one client in `every`."""
    part = data.load_credit()[::every]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(data, "load_credit", part.copy)
        patch.setattr(accounts, "_read_once", lambda: part)
        yield


def rework(solver, edits, until=None, before=""):
    """The verdicts from the first edited step to `until`, on top of the finished reference.

    `edits` gives each step a new answer, or replacements to make in the reference's. `before` runs first.
    """
    variant = Approach("edited", {f"{step}_answer": edit for step, edit in edits.items()})
    notebook = edited(solver.template.source, [variant])
    start = min(i for i, cell in enumerate(notebook.cells) if cells.grade_id(cell) in variant.edits)
    notebook.cells = notebook.cells[start:]
    namespace = copy.copy(solver.namespace)
    exec(before, namespace)
    for step in edits:
        for variable in defined_by(solver, step):
            del namespace[variable]
    seen = solver.observe(notebook, namespace, until or list(edits)[-1])
    return {name: solver.checks.verdict(name, solver.reference | seen, solver.reference) for name in seen}


def defined_by(solver, step):
    return solver.namespace["ready_made"].variables_of(step)


def steps_of(solver):
    return list(solver.checks.catalogue.questions)


class GuidedLab:
    """What holds for both labs. Each test module supplies its own `solver`."""

    def test_the_reference_passes_every_step(self, solver):
        verdicts = solver.verdicts_on_reference()
        assert list(verdicts) == steps_of(solver)
        assert not mistakes(verdicts), mistakes(verdicts)

    def test_the_handout_earns_nothing(self, solver):
        outcomes = {verdict.outcome for verdict in solver.verdicts_on_handout().values()}
        assert outcomes == {Outcome.NOT_ATTEMPTED, Outcome.WAITING}, outcomes

    def test_a_senseless_answer_is_refused_without_a_crash(self, solver):
        for step in steps_of(solver):
            for variable, junk in itertools.product(defined_by(solver, step), JUNK):
                verdict = solver.verdict_after(step, f"{variable} = {junk}")
                assert verdict.outcome == Outcome.NOT_YET, (variable, junk, verdict)
