"""Judges a typed chain on a homework's proof question, with nothing else of the notebook."""

from functools import cache
from unittest.mock import patch

from autograder.core import cells
from binclass.checks.judging import Observation, decide, observe
from binclass.checks.questions import catalogue
from tests.solving import load_assignment, run_cell

HELD = None  # The share of a chain that goes to the marker.
_catalogue = cache(catalogue)


@cache
def given_names(assignment, *cell_ids):
    """What these given cells of the handout define."""
    namespace = {}
    with patch("binclass.chains.writing.display"):
        for cell in load_assignment(assignment).templates[0].source.cells:
            if cells.grade_id(cell) in cell_ids:
                run_cell(cell.source, namespace)
    return namespace


def verdict_on(code, question, names, *modules):
    """By the judges in these modules."""
    found, namespace = _catalogue(*modules), names | {"_ih": []}
    with patch("binclass.chains.writing.display"):
        run_cell(code, namespace)
    seen = Observation.from_json(observe(found.questions[question], namespace, {}))
    return decide(found.questions[question], found.judges_of(question), {question: seen}, {})


def share_and_name(verdict):
    return verdict.points(1), verdict.findings[0].name if verdict.findings else verdict.message
