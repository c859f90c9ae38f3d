"""Hw 9's simulated students and their answers, for `course demo hw9` and the tests."""

from autograder.demo import students
from autograder.demo.students import Approach, Character

# Each approach fits every variant.

RESIDUALS = "(y - p) * density(z) / (p * (1 - p))"
WEIGHTS = "density(z) ** 2 / (p * (1 - p))"
CLIPPED = """\
def stable_log_likelihood(beta, X, y):
    p = np.clip(np.nan_to_num(inverse_link(X @ beta)), 1e-12, 1 - 1e-12)
    return np.sum(y * np.log(p) + (1 - y) * np.log(1 - p))"""
HALVING = """\
def fisher_scoring(X, y):
    beta, step = np.zeros(X.shape[1]), 1
    while np.linalg.norm(step) > 1e-7:
        step = np.linalg.inv(information(beta, X)) @ gradient(beta, X, y)
        while log_likelihood(beta + step, X, y) < log_likelihood(beta, X, y) - 1e-9:
            step /= 2
        beta += step
    return beta"""
BY_SCIPY = """\
from scipy.optimize import minimize
beta_hat = minimize(lambda beta: -stable_log_likelihood(beta, X, y), np.zeros(5)).x"""
BY_ROW = """\
def information(beta, X):
    rows = zip(X, inverse_link(X @ beta), density(X @ beta))
    return sum(f * f / p / (1 - p) * np.outer(x, x) for x, p, f in rows)"""


def _way(label: str, mistakes: dict[str, str] | None = None, **edits: str | dict[str, str]) -> Approach:
    return Approach(label, {f"{question}_answer": edit for question, edit in edits.items()}, mistakes or {})


def _slip(label: str, question: str, mistake: str, edit: str | dict[str, str]) -> Approach:
    return Approach(label, {f"{question}_answer": edit}, {question: mistake})


RIGHT = (
    _way(
        "differentiates numerically",
        glm={"1 / density(self(p))": "(self(p + 1e-7) - self(p - 1e-7)) / 2e-7"},
    ),
    _way("loops over the accounts", information=BY_ROW),
    _way("halves its steps", fisher_scoring=HALVING),
    _way(
        "gives columns",
        gradient={f"X.T @ ({RESIDUALS})": f"X.T @ ({RESIDUALS})[:, None]"},
        fisher_scoring={"beta + step": "beta + step.ravel()"},
    ),
    _way(
        "takes its results from statsmodels",
        effects="effects = np.outer(glm.family.link.inverse_deriv(X @ glm.params), glm.params).mean(0)",
        aic_mine="aic_mine = glm.aic",
    ),
    _way(
        "labels and rounds its results",
        standard_errors={
            "standard_errors = ": "errors = ",
            "X))))": "X))))\nstandard_errors = errors.round(4)",
        },
        aic_logit="aic_logit = round(10 - 2 * logit.llf, 1)",
    ),
    _way(
        "pads the logarithms",
        log_likelihood={"np.log(p)": "np.log(p + 1e-9)", "np.log(1 - p)": "np.log(1 - p + 1e-9)"},
    ),
)

WRONG = (
    _way(
        "takes means throughout",
        {"log_likelihood": "a mean, not a sum"},
        log_likelihood={"np.sum": "np.mean"},
        stable_log_likelihood={"np.sum": "np.mean"},
        gradient={"return X.T": "return 1 / len(y) * X.T"},
        information={"return (X.T": "return (1 / len(X) * X.T"},
    ),
    _way(
        "descends a negative gradient",
        {"gradient": "sign reversed"},
        gradient={"(y - p)": "(p - y)"},
        fisher_scoring={"beta + step": "beta - step"},
    ),
    _slip("leaves out the weight", "gradient", "weight left out", {RESIDUALS: "y - p"}),
    _way(
        "uses the logit's weights",
        {"information": "the logit's weights"},
        information={WEIGHTS: "p * (1 - p)"},
        beta_hat=BY_SCIPY,  # With those weights, the steps may never settle.
    ),
    _slip("clips the probabilities", "stable_log_likelihood", "clipped in the lower tail", CLIPPED),
    _slip(
        "keeps the plain formula",
        "stable_log_likelihood",
        "not finite in the upper tail",
        "stable_log_likelihood = log_likelihood",
    ),
    _slip(
        "only names the slope",
        "gradient_identity",
        "a derivative is only named",
        {"* slope *": "* Derivative(p_i, z_i) *", "(slope /": "(Derivative(p_i, z_i) /"},
    ),
    _slip(
        "drops a sign in the chain rule",
        "gradient_identity",
        "a step does not follow",
        {"p_i - (1": "p_i + (1"},
    ),
    _slip("forgets the square root", "standard_errors", "variances, not standard errors", {"np.sqrt": ""}),
    _slip("keeps the default link", "glm", "the logit's, not your link's", {"link=MyLink(), ": ""}),
    _slip("does not invert the slope", "glm", "not the link's slope", {"1 / density": "density"}),
    _slip(
        "takes the effects at the mean",
        "effects",
        "effects at the mean",
        {"np.mean(density(X @ beta_hat))": "density(X.mean(axis=0) @ beta_hat)"},
    ),
    _slip("does not count the constant", "aic_mine", "constant not counted", {"len(beta_hat)": "4"}),
)

# A written answer takes one sentence from every group: right, half right, wrong or none. They serve for
# every variant, so they point to the student's printed numbers and quote none.
WRITTEN = {
    "advice": (
        (
            "**(a)** Both values of AIC are above. The lower one wins, if the gap is over about 2.",
            "(a) The model with the higher AIC fits better.",
        ),
        (
            "\n\n**(b)** Each curve has its own units, so only the marginal effects can be compared.",
            "\n\n(b) The coefficients differ, so lateness matters more in one of the models.",
        ),
        (
            "\n\n**(c)** The gap is largest for clients two or more months late, and small for the rest.",
            "\n\n(c) The models differ in the tails.",
            "",
        ),
        (
            "\n\n**(d)** Few clients change sides, and those are near the threshold. I would keep the logit.",
            "\n\n(d) The bank should switch, because my curve is more flexible.",
        ),
        ("The curve matters more for the provisions on overdue accounts.", ""),
    )
}

CAST = (
    Character("reference"),
    Character("own routes", ("differentiates numerically", "loops over the accounts", "halves its steps")),
    Character("library results", ("takes its results from statsmodels", "labels and rounds its results")),
    Character(
        "Colab", ("gives columns",), (students.delete_test, students.save_in_colab), ("Copy of hw9.ipynb",)
    ),
    Character("log loss", ("takes means throughout",)),
    Character("clipped", ("clips the probabilities", "takes the effects at the mean")),
    Character(
        "logit habits", ("leaves out the weight", "uses the logit's weights", "keeps the default link")
    ),
    Character("hasty", ("only names the slope", "keeps the plain formula", "forgets the square root")),
    Character("mistyped id", typed_id="sim90"),
    Character("no id", typed_id=""),
    Character("copied", copies="sim01"),
    Character("blank", codes=False, writes=False),
)
