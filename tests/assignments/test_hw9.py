"""Hw 9's checks. The cases take the variants in turn: the default suite has two, and `full` the rest."""

import re
from functools import cache
from itertools import cycle

import numpy as np
import pytest
from nbformat import NotebookNode

from autograder.assignments.hw9.formulas import lent_to_the_results, scoring
from autograder.core import cells
from autograder.core.variants import for_variant
from autograder.demo.students import Approach, edited
from binclass.assignments.hw9 import variants
from binclass.assignments.hw9.accounts import load_sample
from binclass.checks import Answers
from tests.solving import Solver, mistakes, run_cell, simulated

RIGHT, WRONG = simulated("hw9", "hw9")
CLIPPED = WRONG["clips the probabilities"].edits["stable_log_likelihood_answer"]
NAMES = [each.name for each in variants]


def on_variant(name, *values, label=""):
    marks = () if name in ("cloglog", "cauchy") else pytest.mark.full
    return pytest.param(name, *values, marks=marks, id=f"{name} {label}".strip())


def in_turn(approaches):
    cases = [on_variant(name, each, label=each.label) for name, each in zip(cycle(NAMES), approaches)]
    return pytest.mark.parametrize(("name", "approach"), cases)


for_each_variant = pytest.mark.parametrize("name", [*map(on_variant, NAMES)])


@cache
def solver_of(name):
    return Solver("hw9", "hw9", name)


def answers_for(name, *ways):
    """The solution as a student with this variant writes it."""
    source = edited(solver_of(name).template.source, ways)
    return NotebookNode(source, cells=[for_variant(cell, name) for cell in source.cells])


def verdicts(name, notebook):
    solver = solver_of(name)
    seen = solver.observe(notebook, {})
    return {each: solver.checks.verdict(each, seen, solver.reference) for each in seen}


def points(name, found):
    tests = filter(cells.is_test, solver_of(name).template.source.cells)
    earned = {cells.grade_id(cell): cells.points(cell) for cell in tests}
    return sum(found[question].points(most) or 0 for question, most in earned.items())


def way(label="", **edits):
    return Approach(label, {f"{question}_answer": edit for question, edit in edits.items()})


def test_it_has_100_points_and_eight_variants_with_samples_of_their_own():
    scored = list(filter(cells.is_scored, solver_of("cloglog").template.source.cells))
    assert sum(map(cells.points, scored)) == 100
    assert sum(map(cells.points, filter(cells.is_test, scored))) == 82
    samples = [load_sample(each)[0] for each in variants]
    assert {each.shape for each in samples} == {(3750, 5)}
    assert len({each.tobytes() for each in samples}) == len(NAMES) == 8


@for_each_variant
def test_the_solution_earns_every_automatic_point_and_the_handout_none(name):
    assert points(name, solver_of(name).verdicts_on_reference()) == 82
    assert points(name, solver_of(name).verdicts_on_handout()) == 0


@for_each_variant
def test_the_fit_matches_statsmodels_and_the_one_that_is_lent(name):
    own = solver_of(name).namespace
    with variants.judging(name):
        np.testing.assert_allclose(scoring(own["X"], own["y"]), own["beta_hat"], atol=1e-6)
    np.testing.assert_allclose(own["beta_hat"], own["glm"].params, atol=2e-4)
    np.testing.assert_allclose(own["standard_errors"], own["glm"].bse, atol=2e-4)


@for_each_variant
def test_a_classmates_answers_earn_under_a_third(name):
    assert points(name, verdicts(name, answers_for(NAMES[NAMES.index(name) - 1]))) < 82 / 3


LOGIT = way(
    density_identity="""with as_written():
    density_steps = chain(Derivative(F(z), z), exp(-z) / (1 + exp(-z)) ** 2, F(z) * (1 - F(z)))""",
    link_identity="""with as_written():
    link_steps = chain(g(F(z)), log(F(z) / (1 - F(z))), log(1 / exp(-z)), log(exp(z)), z)""",
    gradient_identity="""with as_written():
    gradient_steps = chain(
        Derivative(ell_i, beta_j),
        (y_i / p_i - (1 - y_i) / (1 - p_i)) * p_i * (1 - p_i) * x_ij,
        (y_i - p_i) * x_ij,
    )""",
    inverse_link="def inverse_link(z):\n    return 1 / (1 + np.exp(-z))",
    density="def density(z):\n    return inverse_link(z) * (1 - inverse_link(z))",
    stable_log_likelihood="""def stable_log_likelihood(beta, X, y):
    return -np.logaddexp(0, (1 - 2 * y) * (X @ beta)).sum()""",
    glm="glm = sm.GLM(y, X, family=sm.families.Binomial()).fit()",
)


@in_turn(
    [way("general"), way("pasted", gradient="def gradient(b, X, y): return X.T @ (y - inverse_link(X @ b))")]
)
def test_the_logits_answers_earn_under_a_third(name, approach):
    found = verdicts(name, answers_for(name, LOGIT, approach))
    assert points(name, found) < 82 / 3
    assert mistakes(found)["inverse_link"] == mistakes(found)["glm"] == "the logit's, not your link's"


@in_turn(RIGHT.values())
def test_a_sound_route_earns_full_marks(name, approach):
    assert mistakes(verdicts(name, answers_for(name, approach))) == {}


@in_turn(WRONG.values())
def test_a_usual_mistake_is_named_and_costs_once(name, approach):
    found = verdicts(name, answers_for(name, approach))
    assert mistakes(found).keys() == approach.mistakes.keys()
    for question, text in approach.mistakes.items():
        assert text in [each.name for each in found[question].findings]


@for_each_variant
def test_the_plain_formula_and_clipping_earn_nothing_in_the_tails(name):
    for code in ("stable_log_likelihood = log_likelihood", CLIPPED):
        assert solver_of(name).verdict_after("stable_log_likelihood", code).points(10) == 0


@pytest.mark.parametrize(
    ("name", "spoiled", "earned"),
    [
        on_variant("cloglog", "<", 5),
        on_variant("cloglog", ">", 5),
        on_variant("root", "<", 5),
        on_variant("root", ">", 0),
    ],
)
def test_one_tail_earns_half_unless_the_plain_formula_holds_there(name, spoiled, earned):
    code = f"""whole = stable_log_likelihood
def stable_log_likelihood(beta, X, y):
    return -np.inf if (X @ beta {spoiled} 0).all() and abs(X @ beta).max() > 9 else whole(beta, X, y)"""
    assert solver_of(name).verdict_after("stable_log_likelihood", code).points(10) == earned


BY_SYMPY = way(
    inverse_link="curve = 1 - exp(-exp(z))\ninverse_link = sp.lambdify(z, curve)",
    density="slope = sp.lambdify(z, sp.diff(curve, z))\ndef density(z):\n    return slope(z)",
    stable_log_likelihood="""def stable_log_likelihood(beta, X, y):
    logs = (log(curve) if each else log(1 - curve) for each in y)
    return sum(float(each.subs(z, int(score))) for each, score in zip(logs, X @ beta))""",
    glm={"return 1 / density(self(p))": "return sp.lambdify(z, sp.diff(log(-log(1 - z)), z))(p)"},
)


def test_a_function_that_sympy_worked_out_earns_nothing_and_costs_only_its_own_points():
    found = verdicts("cloglog", answers_for("cloglog", BY_SYMPY))
    questions = ["inverse_link", "density", "stable_log_likelihood", "glm"]
    assert mistakes(found) == dict.fromkeys(questions, "a library does the work")
    assert points("cloglog", found) == 82 - 2 - 3 - 10 - 7


def returning(signature, value):
    return f"def {signature}:\n    return {value}"


NO_PI = returning("density(z)", "1 / (1 + z**2)")
CARRIED = [
    ("density", "not your density", NO_PI),
    ("inverse_link", "not your curve", returning("inverse_link(z)", "(0.5 + np.arctan(z)) / np.pi")),
    ("inverse_link", "SymPy's name in NumPy code", returning("inverse_link(z)", "0.5 + atan(z) / np.pi")),
    ("log_likelihood", "not the log-likelihood", {"np.log(1 - p)": "(1 - np.log(p))"}),
    ("gradient", "not the gradient", {"/ (p * (1 - p))": "/ p * (1 - p)"}),
    ("information", "density not squared", {"** 2": ""}),
    ("fisher_scoring", "stops after one step", {"< 1e-8": "> 1e-8"}),
    ("fisher_scoring", "code raises an error", {"beta + step": "beta + stpe"}),
]


@pytest.mark.parametrize(("question", "mistake", "edit"), CARRIED, ids=[each[1] for each in CARRIED])
@pytest.mark.full
def test_a_wrong_function_costs_nothing_in_the_results(question, mistake, edit):
    found = verdicts("cauchy", answers_for("cauchy", way(**{question: edit})))
    assert mistakes(found) == {question: mistake}


@pytest.mark.full
def test_a_fit_that_runs_off_to_infinity_loses_its_own_points_alone():
    """Rounding decides whether its matrix becomes singular, so the mistake's name varies by processor."""
    found = verdicts("cauchy", answers_for("cauchy", way(fisher_scoring={"beta + step": "beta - step"})))
    assert mistakes(found).keys() == {"fisher_scoring"}
    assert found["fisher_scoring"].points(6) == 0


def test_a_result_keeps_its_own_mistake_beside_a_wrong_function():
    edits = way(density=NO_PI, standard_errors={"np.sqrt": ""}, effects="", beta_hat="beta_hat = np.ones(5)")
    assert mistakes(verdicts("cauchy", answers_for("cauchy", edits))) == {
        "density": "not your density",
        "beta_hat": "not the estimate",
        "standard_errors": "variances, not standard errors",
        "effects": "not attempted",
    }


def test_a_curve_that_gives_sympys_numbers_is_named_and_replaced_in_the_results():
    code = returning("inverse_link(z)", "0.5 + np.arctan(z) / pi")
    (finding,) = solver_of("cauchy").verdict_after("inverse_link", code).findings
    exec(code, namespace := dict(solver_of("cauchy").namespace))
    with variants.judging("cauchy"):
        assert "inverse_link" in lent_to_the_results(Answers(namespace))
    assert finding.name == "SymPy's name in NumPy code"


def test_an_estimate_that_is_not_finite_is_the_students_mistake():
    code = "beta_hat = standard_errors = np.full(5, np.nan)"
    assert solver_of("cloglog").verdict_after("standard_errors", code).points(3) == 0


def test_no_fit_is_lent_for_one_that_is_not_written():
    edits = way(density=NO_PI, fisher_scoring="def fisher_scoring(X, y):\n    pass")
    assert mistakes(verdicts("cauchy", answers_for("cauchy", edits)))["beta_hat"] == "not attempted"


def test_symmetry_is_named_in_the_tails():
    code = returning(
        "stable_log_likelihood(beta, X, y)", "np.log(-np.expm1(-np.exp((2 * y - 1) * (X @ beta)))).sum()"
    )
    verdict = solver_of("cloglog").verdict_after("stable_log_likelihood", code)
    assert [each.name for each in verdict.findings] == ["curve taken as symmetric"]


@for_each_variant
def test_the_model_answer_quotes_this_variants_numbers(name, capsys):
    solver = solver_of(name)
    own = dict(solver.namespace)
    run_cell(solver.template.solution("disagreement_plot"), own)
    exec(solver.template.solution("advice_numbers"), own)
    printed = capsys.readouterr().out
    advice = next(cell for cell in answers_for(name).cells if cells.grade_id(cell) == "advice")
    paragraph = next(line for line in advice.source.splitlines() if line.startswith("(a)")).replace("−", "-")
    number = r"[-+]?\d[\d.,]*\d|\d"
    assert sorted(re.findall(number, paragraph)) == sorted([*re.findall(number, printed), "3,750"])
