"""Each known mistake is made in turn, the rest of the notebook is run on it, and no other question loses."""

import re
from functools import cache

import pytest

from autograder.assignments.hw8_simulated import SIGMOID_WRONG
from autograder.core import cells
from autograder.demo.students import Approach, edited
from binclass.checks.judging import Outcome
from tests.assignments import test_lab1_from_scratch as lab1
from tests.assignments import test_lab2_credit_default as lab2
from tests.assignments import test_lab3_compare_classifiers as lab3
from tests.assignments.credit_labs import part_of_the_file
from tests.solving import Solver, mistakes, run_quietly

# This runs each lab some sixty times.
pytestmark = pytest.mark.full

BEFORE = {lab2.LAB: lab2.LIBRARIES, lab3.LAB: f"{lab3.LIBRARIES}\nsolved = p_test"}
# After these there is no estimator to cross-validate, or no data to tune on.
WAITING = {
    "not two columns": {"pipeline_step": Outcome.WAITING},
    "attribute missing": {"pipeline_step": Outcome.WAITING},
    "parts in the wrong order": {"tuning_function": Outcome.WAITING},
}
# A `tune` that returns one fixed search leaves five models unbuilt.
NO_WORK = "arguments ignored"
KNOWN = [
    *(
        ("hw8", step, variant.edits[f"{step}_answer"], name)
        for variant in SIGMOID_WRONG
        for step, name in variant.mistakes.items()
        if step.endswith("_code")
    ),
    *((lab1.LAB, step, {old: new}, name) for step, old, new, name in lab1.WRONG),
    *((lab.LAB, *case) for lab in (lab2, lab3) for case in lab.WRONG if case[2] != NO_WORK),
]


@pytest.fixture(scope="module")
def solver_of():
    with part_of_the_file(every=20):
        yield cache(lambda name: Solver(name, "1_sigmoid" if name == "hw8" else name))


def later_verdicts(solver, step, edit, before):
    """Runs the edited answer, and every later answer that uses a variable which has changed.

    It stops at an answer that raises an error. There a student mends the mistake, or takes a ready-made step.
    """
    notebook = edited(solver.template.source, [Approach("mistake", {f"{step}_answer": edit})])
    namespace, seen = dict(solver.namespace), {}
    exec(before, namespace)
    unchanged = dict(namespace)
    for cell in notebook.cells:
        question = (cells.grade_id(cell) or "").removesuffix("_answer")
        changed = {name for name, value in namespace.items() if unchanged.get(name) is not value}
        is_affected = question == step or (seen and changed & set(re.findall(r"\w+", cell.source)))
        if is_affected and cells.grade_id(cell) == f"{question}_answer":
            if hasattr(namespace.get("ready_made"), "variables_of"):
                for variable in namespace["ready_made"].variables_of(question):
                    del namespace[variable]
            has_run = run_quietly(cell.source.replace("p_test, 500", "p_test, 200"), namespace)
            if not has_run and question not in (step, "pipeline_step"):
                break
            seen[question] = solver._observe(question, namespace)
    return {
        name: solver.checks.verdict(name, solver.reference | seen, solver.reference)
        for name in seen
        if name != step
    }


@pytest.mark.parametrize(
    ("lab", "step", "edit", "name"), KNOWN, ids=[f"{case[0][:4]} {case[1]}: {case[3]}" for case in KNOWN]
)
def test_no_other_question_is_touched(solver_of, lab, step, edit, name):
    assert mistakes(later_verdicts(solver_of(lab), step, edit, BEFORE.get(lab, ""))) == WAITING.get(name, {})
