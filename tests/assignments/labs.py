"""What the tests of the labs share."""

import ast
import copy
import itertools
from contextlib import contextmanager
from unittest.mock import patch

from autograder.core import cells
from autograder.demo.students import Approach, edited
from binclass import data
from binclass.assignments.credit_labs.accounts import accounts_by_id
from binclass.checks.judging import READY_MADE_CODE, Outcome
from tests.solving import mistakes, run_cell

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
    accounts_by_id.cache_clear()
    try:
        with patch.object(data, "load_credit", part.copy):
            yield
    finally:
        accounts_by_id.cache_clear()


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


def with_later_steps(solver, step, edit, before="", quicker=None):
    """The verdicts on the edited answer, and on every later one that uses a variable which has changed.

    It stops at a later answer that raises an error. There a student mends the mistake, or takes a ready-made
    step. `quicker` has replacements that make the later answers take less time.
    """
    notebook = edited(solver.template.source, [Approach("mistake", {f"{step}_answer": edit})])
    namespace, seen = dict(solver.namespace), {}
    exec(before, namespace)
    unchanged = dict(namespace)
    for cell in notebook.cells:
        question, source = (cells.grade_id(cell) or "").removesuffix("_answer"), cell.source
        if cells.grade_id(cell) != f"{question}_answer":
            continue
        changed = {name for name, value in namespace.items() if unchanged.get(name) is not value}
        if question != step and not (seen and changed & _names_in(source)):
            continue
        for variable in defined_by(solver, question):
            del namespace[variable]
        for old, new in (quicker or {}).items() if seen else ():
            source = source.replace(old, new)
        try:
            run_cell(source, namespace)
        except Exception:
            if question == step:
                raise
            if question != "pipeline_step":  # Its check works without the scores.
                break
        seen[question] = solver.probe(question, namespace)
    return {name: solver.checks.verdict(name, solver.reference | seen, solver.reference) for name in seen}


def _names_in(source):
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def as_if_their_own(solver, steps, before=""):
    """The verdicts on the ready-made steps, when the checks cannot tell where they came from."""
    edits = {step: f"ready_made({step!r}); _ready_made_steps.clear()" for step in steps}
    with patch.dict(READY_MADE_CODE, clear=True):
        return rework(solver, edits, before=before)


def defined_by(solver, step):
    return solver.namespace["ready_made"].variables_of(step)


def steps_of(solver):
    return list(solver.checks.catalogue.questions)


class GuidedLab:
    """What holds for labs 2 to 4. Each test module supplies its own `solver`."""

    def test_the_reference_passes_every_step(self, solver):
        verdicts = solver.verdicts_on_reference()
        assert list(verdicts) == steps_of(solver)
        assert not mistakes(verdicts), mistakes(verdicts)

    def test_the_handout_earns_nothing(self, solver):
        outcomes = {verdict.outcome for verdict in solver.verdicts_on_handout().values()}
        assert outcomes - {Outcome.WAITING} == {Outcome.NOT_ATTEMPTED}, outcomes

    def test_a_senseless_answer_is_refused_without_a_crash(self, solver):
        for step in steps_of(solver):
            for variable, junk in itertools.product(defined_by(solver, step), JUNK):
                verdict = solver.verdict_after(step, f"{variable} = {junk}")
                assert verdict.outcome == Outcome.NOT_YET, (variable, junk, verdict)
