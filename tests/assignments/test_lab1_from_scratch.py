import textwrap

import numpy as np
import pytest
import statsmodels.api as sm

from binclass.assignments.lab1_from_scratch import ready_made
from binclass.checks.declared import WRAPPER
from binclass.checks.judging import Outcome
from binclass.checks.steps import ready
from tests.assignments.labs import with_later_steps
from tests.solving import Solver, mistakes

LAB = "lab1_from_scratch"
STEPS = [
    "sigmoid",
    "loss",
    "gradient",
    "finite_difference",
    "descent",
    "hessian",
    "newton",
    "errors",
    "ridge",
    "class",
]
WRITTEN_STEPS = {
    f"{step}_step": function
    for step, function in zip(STEPS, [*ready_made.functions, "ScratchLogit"], strict=True)
}
OVERFLOW, BROADCAST = "no guard against overflow or log 0", "a column broadcast against a vector"
SIGMOID = "np.where(z >= 0, 1, small) / (1 + small)"
LOSS = "np.mean(np.logaddexp(0, -margin))"
NAIVE_LOSS = "-np.mean(y * np.log(p := {}) + (1 - y) * np.log(1 - p))"
GRADIENT = "X.T @ errors / len(y)"
MOVE = "path.append(path[-1] - rate * gradient(path[-1], X, y))"
CURVATURE = "(X.T * (p * (1 - p))) @ X"
NEWTON_STEP = "np.linalg.solve(hessian(beta, X, y), gradient(beta, X, y))"
ERRORS = "np.sqrt(np.diag(covariance))"

# The step, a piece of its model answer, and what a student writes in its place.
RIGHT = [
    ("sigmoid_step", SIGMOID, "1 / (1 + np.exp(-z))"),
    ("sigmoid_step", SIGMOID, "(1 + np.tanh(z / 2)) / 2"),
    ("sigmoid_step", SIGMOID, "[1 / (1 + np.exp(-np.clip(score, -30, 30))) for score in z]"),
    ("loss_step", LOSS, "np.mean(np.maximum(-margin, 0) + np.log1p(np.exp(-abs(margin))))"),
    ("loss_step", "(2 * y - 1)", "np.array([-1, 1])[y]"),
    ("gradient_step", GRADIENT, f"np.matrix({GRADIENT}).T"),
    ("gradient_step", GRADIENT, "pd.DataFrame(X).mul(errors, axis=0).mean()"),
    ("descent_step", "np.array(path)", "path"),
    ("rates_step", "5, 40", "3, 1e6"),
    ("hessian_step", CURVATURE, "np.einsum('i,ij,ik->jk', p * (1 - p), X, X)"),
    ("newton_step", NEWTON_STEP, "np.linalg.inv(hessian(beta, X, y)) @ gradient(beta, X, y)"),
    ("newton_step", "np.linalg.solve", "__import__('scipy.linalg').linalg.solve"),
    ("ridge_step", "    penalty = ", "    if not strength:\n        return newton(X, y)\n    penalty = "),
    ("class_step", "X, y = with_ones(X),", "X, y = np.asarray(sm.add_constant(X)),"),
    ("class_step", ".astype(int)", ""),
]
WRONG = [
    ("sigmoid_step", SIGMOID, "np.exp(z) / (1 + np.exp(z))", OVERFLOW),
    ("sigmoid_step", "z >= 0", "z < 0", "sign of the exponent flipped"),
    ("loss_step", LOSS, NAIVE_LOSS.format("sigmoid(X @ beta)"), OVERFLOW),
    (
        "loss_step",
        LOSS,
        NAIVE_LOSS.format("sigmoid(X @ beta).clip(1e-15, 1 - 1e-15)"),
        "loss capped by clipping",
    ),
    (
        "sigmoid_step",
        "np.where(z >= 0, 1, small)",
        "(1 if z >= 0 else small)",
        "an array tested as one number",
    ),
    ("loss_step", "logaddexp(0", "logaddexp(1", "1 in place of exp(0)"),
    ("finite_difference_step", "(2 * h)", "2 * h", "multiplied by h"),
    ("newton_step", "np.abs(step)", "step", "no absolute value in the stopping rule"),
    ("newton_step", "np.abs(step)", "(-step)", "no absolute value in the stopping rule"),
    ("class_step", " if self.strength == 0 else None", "", "standard errors despite a penalty"),
    ("loss_step", "np.mean", "-np.mean", "minus sign missing"),
    ("loss_step", "np.mean", "np.sum", "1/N missing"),
    ("loss_step", LOSS, "np.mean(np.log10(1 + np.exp(-margin)))", "not the natural logarithm"),
    ("gradient_step", "len(y)", "len(beta)", "divided by the number of coefficients"),
    ("newton_step", "range(max_steps)", "range(50)", "stopping rule ignored"),
    ("newton_step", "<= tolerance", "<= 1e-8", "stopping rule ignored"),
    ("class_step", "y, self.strength)", "y, 2 * self.strength)", "wrong penalised coefficients"),
    ("loss_step", "-margin", "margin", "sign of the margin flipped"),
    ("loss_step", "(X @ beta)", "(X @ beta[:, None])", BROADCAST),
    ("gradient_step", " / len(y)", "", "1/N missing"),
    ("gradient_step", "X.T @", "-X.T @", "y − p in place of p − y"),
    ("gradient_step", "X.T @", "2 * X.T @", "a stray factor 2"),
    ("gradient_step", "beta) - y", "beta - y)", "y inside the sigmoid"),
    ("gradient_step", "X @ beta", "X @ beta[:, None]", BROADCAST),
    ("gradient_step", "X.T", "X[:, 1:].T", "no intercept"),
    ("gradient_step", "sigmoid(X @ beta)", "np.exp(X @ beta) / (1 + np.exp(X @ beta))", OVERFLOW),
    ("gradient_step", "len(y)", "32", "not the gradient"),
    ("finite_difference_step", "(2 * h)", "h", "divided by h, not 2h"),
    (
        "finite_difference_step",
        "- nudge) for nudge in nudges]) / (2 * h)",
        ") for nudge in nudges]) / h",
        "one-sided difference",
    ),
    ("descent_step", "- rate", "+ rate", "steps uphill"),
    ("descent_step", "np.array(path)", "np.array(path[1:])", "path one row short"),
    (
        "descent_step",
        MOVE,
        "path[-1] -= rate * gradient(path[-1], X, y); path.append(path[-1])",
        "every row is the same array",
    ),
    ("descent_step", "np.array(path)", "path[-1]", "answer in the wrong form"),
    ("rates_step", "5, 40", "1, 40", "good rate does not arrive"),
    ("rates_step", "5, 40", "np.nan, 40", "not a learning rate"),
    ("rates_step", "5, 40", "5, 9", "bad rate does not fail"),
    ("rates_step", "5, 40", "5, -1", "not a learning rate"),
    ("hessian_step", CURVATURE, "X.T @ np.diag(p * (1 - p)) @ X", "builds an N × N matrix"),
    ("hessian_step", CURVATURE, "X.T @ X", "weights missing"),
    ("hessian_step", " / len(y)", "", "1/N missing"),
    ("newton_step", "<= tolerance", "> tolerance", "stops after one step"),
    ("newton_step", NEWTON_STEP, "gradient(beta, X, y)", "does not reach the minimum"),
    ("errors_step", ERRORS, "np.diag(covariance)", "variances, not standard errors"),
    ("errors_step", "len(y) * ", "", "information not scaled by N"),
    ("errors_step", "np.linalg.inv", "1 / ", "diagonal taken before inverting"),
    ("ridge_step", "np.abs(step)", "step", "no absolute value in the stopping rule"),
    ("ridge_step", "np.abs(step)", "(-step)", "no absolute value in the stopping rule"),
    ("ridge_step", "penalty[0, 0] = 0", "", "intercept penalised"),
    ("ridge_step", "strength * np", "2 * strength * np", "penalty doubled"),
    ("ridge_step", "strength * np", "strength / len(y) * np", "penalty divided by N"),
    ("ridge_step", " + penalty @ beta", "", "not the penalised minimum"),
    ("class_step", "return self\n", "return\n", "fit does not return self"),
    ("class_step", "with_ones(X)", "np.asarray(X)", "no intercept"),
    ("class_step", "y, self.strength)", "y, 0)", "strength ignored"),
    ("class_step", "[1 - p, p]", "[p, 1 - p]", "columns swapped"),
    ("class_step", "np.column_stack([1 - p, p])", "p", "not two columns"),
    ("class_step", "self.classes_", "self.classes", "attribute missing"),
    ("class_step", ">= 0.5", "< 0.5", "wrong predictions"),
    ("pipeline_step", "roc_auc", "accuracy", "not the cross-validated AUC"),
    ("pipeline_step", "StandardScaler(), ", "", "no scaler"),
    ("pipeline_step", "ScratchLogit()", "LogisticRegression()", "not your estimator"),
]
# After these there is no estimator to cross-validate.
NO_ESTIMATOR = ("not two columns", "attribute missing")
# Figures and 30,000 rows would only slow the tests down.
QUICK = "plot_descent = len\ncredit_X, credit_y = credit_X[:600], credit_y[:600]\n"
WRAPPERS = [
    ("sigmoid_step", "from scipy.special import expit as sigmoid"),
    ("sigmoid_step", "from scipy.special import expit as f\ndef sigmoid(z): return f(z)"),
    ("sigmoid_step", "import scipy.special\ndef sigmoid(z): return scipy.special.expit(z)"),
    ("sigmoid_step", "ready_made('sigmoid_step')\ntheirs = sigmoid\ndef sigmoid(z): return theirs(z)"),
    (
        "loss_step",
        "from sklearn import metrics\ndef log_loss(b, X, y): return metrics.log_loss(y, sigmoid(X @ b))",
    ),
    ("gradient_step", "def gradient(beta, X, y): return -sm.Logit(y, X).score(beta) / len(y)"),
    ("newton_step", "def newton(X, y): return sm.GLM(y, X, sm.families.Binomial()).fit().params"),
    ("ridge_step", "def ridge(X, y, s): return LogisticRegression(fit_intercept=False).fit(X, y).coef_"),
    (
        "class_step",
        """
        class ScratchLogit(ScratchLogit):
            def fit(self, X, y):
                model = sm.Logit(np.asarray(y), with_ones(X)).fit(disp=False)
                self.beta_, self.standard_errors_, self.classes_ = model.params, model.bse, [0, 1]
                return self
        """,
    ),
]


@pytest.fixture(scope="module")
def solver():
    return Solver(LAB, LAB)


def verdict_with(solver, step, old, new):
    source = solver.template.solution(f"{step}_answer")
    assert old in source
    return solver.verdict_after(step, QUICK + source.replace(old, new))


def test_the_reference_earns_everything(solver):
    assert [verdict.share for verdict in solver.verdicts_on_reference().values()] == [1] * 12


def test_the_handout_earns_nothing(solver):
    verdicts = solver.verdicts_on_handout().values()
    assert {verdict.outcome for verdict in verdicts} == {Outcome.NOT_ATTEMPTED, Outcome.WAITING}
    assert not any(verdict.share for verdict in verdicts)


@pytest.mark.parametrize(("step", "old", "new"), RIGHT)
def test_a_sound_choice_earns_everything(solver, step, old, new):
    assert mistakes({step: verdict_with(solver, step, old, new)}) == {}


@pytest.mark.parametrize(("step", "old", "new", "name"), WRONG)
def test_a_mistake_is_named_and_costs_once(solver, step, old, new, name):
    verdicts = with_later_steps(solver, step, {old: new}, QUICK)
    waiting = {"pipeline_step": Outcome.WAITING} if name in NO_ESTIMATOR else {}
    assert mistakes(verdicts) == {step: name} | waiting
    assert verdicts[step].share < 1


@pytest.mark.parametrize(("step", "code"), WRAPPERS)
def test_a_wrapper_round_a_library_earns_nothing(solver, step, code):
    verdict = solver.verdict_after(step, textwrap.dedent(code))
    assert (mistakes({step: verdict}), verdict.share) == ({step: WRAPPER}, 0)


@pytest.mark.parametrize("value", ["0.5", "np.nan"])
@pytest.mark.parametrize(
    ("step", "shape"),
    [
        ("sigmoid_step", "len(a[0])"),
        ("loss_step", "()"),
        ("gradient_step", "len(a[0])"),
        ("finite_difference_step", "len(a[1])"),
        ("descent_step", "(a[3] + 1, a[0].shape[1])"),
        ("hessian_step", "(len(a[0]),) * 2"),
        ("newton_step", "a[0].shape[1]"),
        ("errors_step", "len(a[0])"),
        ("ridge_step", "a[0].shape[1]"),
    ],
)
def test_a_constant_earns_nothing(solver, step, shape, value):
    code = f"def {WRITTEN_STEPS[step]}(*a): return np.full({shape}, {value})"
    assert solver.verdict_after(step, code).points(1) == 0


@pytest.mark.parametrize("step", list(WRITTEN_STEPS)[1:])
def test_broken_earlier_steps_cost_nothing_more_and_are_put_back(solver, step):
    earlier = list(WRITTEN_STEPS.values())[: list(WRITTEN_STEPS).index(step)]
    namespace = solver.namespace | dict.fromkeys(earlier, abs)
    exec(solver.template.solution(f"{step}_answer"), namespace)
    observation = solver.probe(step, namespace)
    assert solver.checks.verdict(step, {step: observation}, solver.reference).share == 1
    assert {namespace[name] for name in earlier} == {abs}


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (
            "ridge_step",
            """
            solve = ridge
            def newton(X, y, strength=0, tolerance=1e-8, max_steps=50): return solve(X, y, strength)
            def ridge(X, y, strength): return newton(X, y, strength)
            """,
        ),
        (
            "errors_step",
            """
            plain = hessian
            def hessian(b, X, y): return plain(b, X, y)
            def standard_errors(beta, X, y):
                return np.diag(np.linalg.inv(len(y) * hessian(b=beta, X=X, y=y))) ** 0.5
            """,
        ),
        (
            "errors_step",
            """
            plain = hessian
            def hessian(beta, X, y): return np.matrix(plain(beta, X, y))
            def standard_errors(beta, X, y): return np.diag(hessian(beta, X, y).I / len(y)) ** 0.5
            """,
        ),
    ],
)
def test_a_step_may_rely_on_the_design_of_the_students_earlier_steps(solver, step, code):
    assert solver.verdict_after(step, textwrap.dedent(code)).share == 1


@pytest.mark.parametrize(("rate", "advice"), [(1, "raise"), (2, "raise"), (10, "lower"), (30, "lower")])
def test_the_advice_on_a_rate_points_the_right_way(solver, rate, advice):
    assert advice in solver.verdict_after("rates_step", f"good_rate = {rate}").findings[0].hint


def test_a_missing_return_self_keeps_most_of_the_estimators_points(solver):
    assert verdict_with(solver, "class_step", "return self\n", "return\n").share == pytest.approx(0.7)


def test_ready_made_steps_earn_nothing_but_open_every_cell(solver):
    steps = list(solver.reference)
    namespace = solver.namespace | {"ready": ready, "ready_made": ready_made, "steps": steps}
    exec(
        "credit_X, credit_y = credit_X[:600], credit_y[:600]\nfor step in steps: ready_made(step)", namespace
    )
    observations = {step: solver.probe(step, namespace) for step in steps}
    outcomes = {solver.checks.verdict(step, observations, solver.reference).outcome for step in steps}
    assert outcomes == {Outcome.NOT_ATTEMPTED}
    assert eval("ready(*steps)", namespace)


def test_a_cell_waits_for_the_step_that_is_wrong(solver, capsys):
    for own, is_shown in [({}, True), ({"sigmoid": abs}, False)]:
        exec("when_ready(lambda: print('drawn'), 'descent_step')", solver.namespace | own)
        assert eval("ready('descent_step')", solver.namespace | own | {"ready": ready}) == is_shown
        shown = capsys.readouterr().out
        assert ("drawn" in shown, "taken ready-made: 1.1 The sigmoid." in shown) == (is_shown, not is_shown)


def test_a_waiting_cell_names_the_step_as_the_notebook_does(solver, capsys, monkeypatch):
    monkeypatch.setitem(solver.namespace["check"].__self__._listed, "sigmoid_step", "1.1 An S-shaped curve")
    exec("when_ready(lambda: None, 'descent_step')", solver.namespace | {"sigmoid": abs})
    assert "1.1 An S-shaped curve" in capsys.readouterr().out


def test_the_finished_class_matches_statsmodels_on_spector_and_the_credit_data(solver):
    lab = solver.namespace
    for X, y in [(lab["features"], lab["y"]), (lab["credit_X"], lab["credit_y"])]:
        ours, theirs = lab["ScratchLogit"]().fit(X, y), sm.Logit(y, sm.add_constant(X)).fit(disp=False)
        np.testing.assert_allclose(ours.beta_, theirs.params, rtol=1e-6)
        np.testing.assert_allclose(ours.standard_errors_, theirs.bse, rtol=1e-6)


def test_the_figures_in_the_prose(solver):
    lab = solver.namespace
    free, default = (lab["ridge"](lab["X_scaled"], lab["y"], strength) for strength in (0, 1 / 32))
    assert (1 - default / free)[[1, 3]] == pytest.approx([0.25, 0.25], abs=0.05)
    assert np.exp(lab["target"].conf_int()[3]) == pytest.approx([1.3, 87], rel=0.04)
    assert (round(lab["lowest_loss"], 3), round(lab["auc_scores"].mean(), 2)) == (0.403, 0.72)
