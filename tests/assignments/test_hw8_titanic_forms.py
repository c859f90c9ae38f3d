"""Answers that are made up, junk, or right but in an unusual container."""

import pytest

from autograder.demo.students import Approach
from binclass.checks.judging import Outcome
from tests.assignments.titanic import titanic_solver
from tests.solving import mistakes


@pytest.fixture(scope="module")
def solver():
    return titanic_solver()


MADE_UP = {
    "overview_answer": "shape, missing, survival_rate = (891, 12), [177] * 8, 0.5",
    "survival_rates_answer": "rate_by_sex = [0.7, 0.2]\nrate_by_class = rate_by_age = [0.6, 0.5, 0.2]",
    "split_answer": "train, test = pd.DataFrame(np.ones((1000, 8))), pd.DataFrame(np.ones((309, 8)))\n"
    "y_train, y_test = np.arange(1000) % 2, np.arange(309) % 2",
    "features_answer": "noise = np.random.default_rng(0).normal\n"
    "X_train, X_test = noise(size=(len(y_train), 7)), noise(size=(len(y_test), 7))",
    "logit_fit_answer": "intercept, coefficients = 0.5, np.ones(7)\n"
    "p_train = 1 / (1 + np.exp(-0.5 - X_train @ coefficients))",
    "odds_answer": "odds_ratios, odds_ratio_female = np.full(7, np.e), 1",
    "predictions_answer": "y_pred = np.array(y_test)\np_test = 0.1 + 0.8 * y_pred",
    "confusion_counts_answer": "tp, fp, fn = np.sum(y_test), 0, 0\n"
    "tn = len(y_test) - tp\nconfusion = [[tn, 0], [0, tp]]",
    "metrics_answer": "accuracy = precision = recall = specificity = f1 = roc_auc = 1",
    "baseline_answer": "baseline_accuracy = 0.5",
}


@pytest.mark.parametrize("first", range(len(MADE_UP)))
def test_made_up_answers_earn_nothing_even_when_they_agree_with_each_other(solver, first):
    invented = dict(list(MADE_UP.items())[first:])
    verdicts = solver.verdicts(Approach("made up", invented))
    assert Outcome.FAULT not in mistakes(verdicts).values()
    earned = {name: verdict.share for name, verdict in verdicts.items()}
    assert earned == {name: float(f"{name}_answer" not in invented) for name in verdicts}


@pytest.mark.parametrize("guess", ["np.zeros(len(y_test))", "np.random.default_rng(0).random(len(y_test))"])
def test_guessed_predictions_earn_nothing(solver, guess):
    verdicts = solver.verdicts(
        Approach("a guess", {"predictions_answer": {"model.predict_proba(X_test)[:, 1]": guess}})
    )
    assert [verdicts[name].share for name in ("predictions", "confusion_counts", "metrics")] == [0, 0, 0]


READ = {
    "overview": "shape missing survival_rate",
    "survival_rates": "rate_by_age",
    "split": "train y_test",
    "features": "X_train X_test",
    "logit_fit": "intercept coefficients p_train",
    "odds": "odds_ratios odds_ratio_female",
    "predictions": "p_test y_pred",
    "confusion_counts": "confusion tp",
    "metrics": "precision roc_auc",
    "baseline": "baseline_accuracy",
}
JUNK = (
    "'text'",
    "[]",
    "np.nan",
    "pd.DataFrame()",
    "np.ones((2, 2))",
    "np.full(np.shape({0}), np.nan)",
    "np.full(np.shape({0}), np.inf)",
    "np.ravel({0})[:-1]",
)


@pytest.mark.parametrize("question", READ)
def test_junk_loses_points_and_breaks_no_judge(solver, question):
    for name in READ[question].split():
        for junk in JUNK:
            verdict = solver.verdict_after(question, f"{name} = {junk.format(name)}")
            assert verdict.outcome == Outcome.NOT_YET, (name, junk, verdict)


@pytest.mark.parametrize(
    ("question", "code"),
    [
        ("logit_fit", "coefficients = coefficients.to_numpy().view(np.matrix); p_train = list(p_train)"),
        ("logit_fit", "coefficients = coefficients.sort_values().to_frame()"),
        ("logit_fit", "coefficients = np.r_[intercept, coefficients].reshape(-1, 1)"),
        ("odds", "odds_ratios = odds_ratios.sort_values().round(2).to_dict()"),
        ("predictions", "y_pred = pd.Series(y_pred, dtype=float)"),
        ("confusion_counts", "confusion = pd.crosstab(y_test, y_pred, margins=True)"),
        ("survival_rates", "rate_by_sex = pd.crosstab(titanic.Sex, titanic.Survived, normalize='index')"),
        ("survival_rates", "rate_by_class = (100 * rate_by_class).round(1).reset_index()"),
        ("confusion_counts", "confusion = pd.crosstab(y_test, y_pred, margins=True, margins_name='Total')"),
        ("overview", "missing = pd.DataFrame({'Missing': missing, 'Missing %': missing / 13.09})"),
        (
            "survival_rates",
            "rate_by_sex = titanic.groupby('Sex').Survived.agg(['count', 'mean']).reset_index()",
        ),
        ("odds", "odds_ratios = pd.DataFrame({'log odds': coefficients, 'Odds ratio': odds_ratios})"),
        ("logit_fit", "X_train = X_train.assign(const=1); coefficients = coefficients.sort_values()"),
        ("features", "from scipy import sparse; X_train = sparse.csr_matrix(X_train)"),
    ],
)
def test_any_container_will_do(solver, question, code):
    assert solver.verdict_after(question, code).outcome == Outcome.PASSED


def test_a_table_with_no_telling_heading_is_asked_for_one_column(solver):
    verdict = solver.verdict_after(
        "odds", "odds_ratios = pd.DataFrame({'a': coefficients, 'b': odds_ratios})"
    )
    assert "Which one column" in verdict.findings[0].hint
