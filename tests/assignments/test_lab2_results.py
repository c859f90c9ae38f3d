"""Lab 2 on the whole file: the paper's logit, and what the text says about the results."""

import numpy as np
import pytest

from tests.assignments import test_lab2_credit_default as lab
from tests.solving import Solver


@pytest.fixture(scope="module")
def solver():
    return Solver(lab.LAB, lab.LAB)


@pytest.mark.parametrize(("step", "edit"), lab.cases(lab.RIGHT, on_whole_file=True))
def test_a_sound_logit_earns_full_marks(solver, step, edit):
    lab.test_a_sound_choice_earns_full_marks(solver, step, edit)


@pytest.mark.parametrize(("step", "edit", "name"), lab.cases(lab.WRONG, on_whole_file=True))
def test_a_mistaken_logit_is_named_and_loses_points(solver, step, edit, name):
    lab.test_a_mistake_is_named_and_costs_once(solver, step, edit, name)


def test_the_result_reproduces_the_paper_and_improves_on_it(solver):
    own = solver.namespace
    paper, scorecard = (own["score"](own["test"]["default"], own[p]) for p in ("p_paper", "p_hat"))
    assert paper == pytest.approx({"error": 0.18, "area ratio": 0.44}, abs=0.02)
    assert scorecard["area ratio"] == pytest.approx(0.53, abs=0.01)
    rates = own["rate_by_status"]
    assert max(rates[-2], rates[0]) + 0.02 < rates[-1] < rates[1] < rates[2]
    assert list(own["costs"].sort_values().index[:3]) == ["scorecard", "late", "paper"]


def test_the_model_memo_quotes_the_notebooks_figures(solver):
    own, memo = solver.namespace, solver.template.solution("memo")
    frozen_payers = own["audit"]["false positive rate"]
    figures = [f"{value:,.0f}" for value in [*np.ravel(own["matrix"]), *own["costs"][["scorecard", "late"]]]]
    figures += [f"{frozen_payers[group]:.0%} of" for group in ("under 30", "40 to 49")]
    figures += [f"{100 * own['effects']['two_behind']:.0f} more points"]
    assert [figure for figure in figures if figure not in memo] == []
