import pytest

from autograder.core import cells
from autograder.demo.students import Approach
from binclass.checks.judging import Outcome
from tests.solving import Solver, mistakes, simulated

RIGHT, WRONG = (list(each.values()) for each in simulated("hw8", "1_sigmoid"))
VARIANTS = {variant.label: variant for variant in RIGHT + WRONG}
CODED = {
    "sigmoid_code": "sigmoid(z)",
    "loss_code": "log_loss(beta, X, y)",
    "gradient_code": "gradient(beta, X, y)",
    "weighted_gradient_code": "weighted_gradient(beta, X, y, cost)",
}


def function(question, line):
    return Approach(line, {f"{question}_answer": f"def {CODED[question]}:\n    {line}"})


@pytest.fixture(scope="module")
def solver():
    return Solver("hw8", "1_sigmoid")


def test_the_notebook_has_45_points_of_which_40_are_automatic(solver):
    graded = [cell for cell in solver.template.source.cells if cells.is_test(cell) or cells.is_manual(cell)]
    assert sum(cell.metadata.nbgrader.points for cell in graded) == 45
    assert sum(cell.metadata.nbgrader.points for cell in graded if cells.is_test(cell)) == 40


def test_the_reference_earns_everything(solver):
    assert [verdict.share for verdict in solver.verdicts_on_reference().values()] == [1] * 10


def test_the_handout_earns_nothing(solver):
    verdicts = solver.verdicts_on_handout().values()
    assert {verdict.outcome for verdict in verdicts} == {Outcome.NOT_ATTEMPTED}
    assert not any(verdict.share for verdict in verdicts)


@pytest.mark.parametrize("label", VARIANTS)
def test_a_variant_earns_everything_or_has_its_mistake_named(solver, label):
    ((cell, code),) = VARIANTS[label].edits.items()
    question = cell.removesuffix("_answer")
    # The functions build on one another, so a mistake in one is also shown to cost the others nothing.
    verdicts = (
        solver.verdicts(VARIANTS[label])
        if question in CODED
        else {question: solver.verdict_after(question, code)}
    )
    assert mistakes(verdicts) == VARIANTS[label].mistakes
    assert (verdicts[question].share < 1) == bool(VARIANTS[label].mistakes)


@pytest.mark.parametrize("variants", [RIGHT, RIGHT[::-1], WRONG, WRONG[::-1]])
def test_variants_on_different_cells_combine(solver, variants):
    one_for_each_cell = {tuple(variant.edits): variant for variant in variants}.values()
    expected = {
        question: name for variant in one_for_each_cell for question, name in variant.mistakes.items()
    }
    assert mistakes(solver.verdicts(*one_for_each_cell)) == expected


@pytest.mark.parametrize(
    ("first", "built_on_it"),
    [
        ("flips the exponent", "clips the probabilities"),
        ("lets exp overflow", "clips the probabilities"),
        ("sums the losses", "sums the gradient"),
        ("returns the mean log-likelihood", "subtracts the wrong way round"),
    ],
)
def test_a_mistake_carried_forward_costs_once(solver, first, built_on_it):
    assert mistakes(solver.verdicts(VARIANTS[first], VARIANTS[built_on_it])) == VARIANTS[first].mistakes


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("return 1 / (1 + exp(-z))", "SymPy's exp or log on an array"),
        ("return 1 / (1 + np.exp(-z)) if z >= 0 else 1 - sigmoid(-z)", "an array tested as one number"),
        ("1 / (1 + np.exp(-z))", "nothing returned"),
        ("pass", Outcome.NOT_ATTEMPTED),
    ],
)
def test_a_sigmoid_that_gives_no_numbers_costs_only_its_own_points(solver, line, name):
    verdicts = solver.verdicts(function("sigmoid_code", line), VARIANTS["clips the probabilities"])
    assert mistakes(verdicts) == {"sigmoid_code": name}


@pytest.mark.parametrize(
    "chances",
    [
        "np.clip(np.where(y == 1, p, 1 - p), 1e-4, 1 - 1e-4)",
        "np.where(y == 1, p, 1 - p) + 1e-5",
        "np.column_stack([1 - p, p])[np.arange(len(y)), y] + 1e-12",
    ],
)
def test_a_coarse_guard_or_indexing_by_the_outcome_is_sound(solver, chances):
    code = f"def log_loss(beta, X, y):\n    p = sigmoid(X @ beta)\n    return -np.log({chances}).mean()"
    assert solver.verdict_after("loss_code", code).share == 1


def test_a_slip_copied_into_the_weighted_gradient_costs_once(solver):
    line = "return X.T @ (np.where(y == 1, cost, 1) * (y - sigmoid(X @ beta))) / len(y)"
    copied, first = function("weighted_gradient_code", line), VARIANTS["subtracts the wrong way round"]
    assert mistakes(solver.verdicts(first, copied)) == first.mistakes
    assert mistakes(solver.verdicts(copied)) == {"weighted_gradient_code": "y − p in place of p − y"}


@pytest.mark.parametrize("value", ["0.5", "0.0", "np.nan", "np.inf", "'text'"])
def test_constants_earn_nothing_and_crash_no_judge(solver, value):
    shapes = ["z.shape", "()", "beta.shape", "beta.shape"]
    constants = [
        function(question, f"return np.full({shape}, {value})")
        for question, shape in zip(CODED, shapes, strict=True)
    ]
    verdicts = solver.verdicts(*constants)
    assert [verdicts[question].points(1) for question in CODED] == [0] * 4


def test_a_table_of_the_visible_examples_earns_nothing(solver):
    table = {-2: 0.1192029, 0: 0.5, 0.5: 0.6224593, 3: 0.9525741}
    code = f"def sigmoid(z): return [{table}.get(score, score > 0) for score in z]"
    assert solver.verdict_after("sigmoid_code", code).share == 0


@pytest.mark.parametrize(
    ("question", "line", "name"),
    [
        (
            "loss_code",
            "return np.mean(np.log10(1 + np.exp((1 - 2 * y) * (X @ beta))))",
            "not the natural logarithm",
        ),
        (
            "gradient_code",
            "return X.T @ (sigmoid(X @ beta) - y) / len(beta)",
            "divided by the number of coefficients",
        ),
        ("sigmoid_code", "from scipy.special import expit; return expit(z)", "a library does the work"),
        (
            "loss_code",
            "from sklearn import metrics; return metrics.log_loss(y, sigmoid(X @ beta))",
            "a library does the work",
        ),
    ],
)
def test_another_mistake_is_named(solver, question, line, name):
    (code,) = function(question, line).edits.values()
    assert mistakes({question: solver.verdict_after(question, code)}) == {question: name}


@pytest.mark.parametrize(
    "code",
    [
        "def sigmoid(z): return 1 / (1 + np.exp(-np.clip(z, -30, 30)))\n"
        "def log_loss(b, X, y): return -np.mean(y * np.log(p := sigmoid(X @ b)) + (1 - y) * np.log(1 - p))",
        "from scipy.special import log_expit\n"
        "def log_loss(b, X, y): return -log_expit((2 * y - 1) * (X @ b)).mean()",
    ],
)
def test_the_guard_may_be_in_their_sigmoid_or_in_scipy(solver, code):
    assert solver.verdict_after("loss_code", code).share == 1


def test_ignoring_the_cost_earns_nothing(solver):
    code = "def weighted_gradient(beta, X, y, cost): return gradient(beta, X, y)"
    assert solver.verdict_after("weighted_gradient_code", code).share == 0


@pytest.mark.parametrize("wrap", ["list", "pd.Series", "np.matrix"])
def test_a_vector_may_come_in_any_form(solver, wrap):
    code = f"import pandas as pd\nplain = gradient\ndef gradient(*args): return {wrap}(plain(*args))"
    assert solver.verdict_after("gradient_code", code).share == 1


def test_an_overflow_error_costs_only_the_guard(solver):
    code = "import math\ndef sigmoid(z): return [1 / (1 + math.exp(-score)) for score in z]"
    verdict = solver.verdict_after("sigmoid_code", code)
    assert (verdict.findings[0].name, verdict.share) == ("no guard against overflow or log 0", 0.6)
