import pytest
from pytest import approx

from tests.lectures.exercises import (
    names_slips,
    test_each_exercise_is_open_at_first_and_its_folded_solution_passes,  # noqa: F401
)
from tests.lectures.quoting import quotes
from tests.paths import outside_data

# Each expression over the lecture's own variables, and the figure that the prose gives for it.
QUOTED = [
    ("ell_null", "-56.88"),
    ("loss", "0.466"),
    ("probit_beta[1]", "0.2709"),
    ("beta_hat[1]", "0.565"),
    ("errors[1]", "0.126"),
    ("estimates[:, 1].mean() - beta_hat[1]", "0.03"),
    ("estimates[:, 1].std()", "0.14"),
    ("robust_errors[1]", "0.229"),
    ("wald", "20.0"),
    ("lr", "30.7"),
    ("(beta_hat[1] / robust_errors[1]) ** 2", "6.1"),
    ("chi2.ppf(0.95, 1)", "3.84"),
    ("chi2.ppf(0.95, 2)", "5.99"),
    ("100 * pseudo_r2", "27"),
    ("fits['scikit-learn, default C'][3]", "1.162"),
    ("np.exp(fits['our Newton'][3])", "10.8"),
    ("np.exp(fits['scikit-learn, default C'][3])", "3.2"),
    ("100 * models[0].get_margeff(dummy=True).margeff[2]", "36"),
    ("100 * models[1].get_margeff(dummy=True).margeff[2]", "37"),
    ("100 * models[0].get_margeff(dummy=True).margeff_se[2]", "14"),
    ("100 * models[1].get_margeff(dummy=True).margeff_se[2]", "14"),
]

test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)


def fit(model, X, y):
    return f"newton({model}_score, {model}_information, {X}, {y}, np.zeros({X}.shape[1]))[-1]"


def test_reference_fits_for_car_or_bus(lecture):
    assert lecture.value("beta_hat / [1, 60]") == approx([-0.0904, 0.00942], rel=1e-3)
    assert lecture.value("probit_beta / [1, 60]") == approx([0.0977, 0.00451], rel=1e-3)


@pytest.mark.parametrize(
    ("model", "expected"),
    [("logit", [-13.021, 2.826, 0.095, 2.379]), ("probit", [-7.452, 1.626, 0.052, 1.426])],
)
def test_reference_fits_for_spector(lecture, model, expected):
    assert lecture.value(fit(model, "X_spector", "improved")) == approx(expected, abs=5e-4)


def test_the_textbooks_commuters(lecture):
    lecture.run(f"""
commuters = pd.read_csv({str(outside_data("transport.csv"))!r})
times, auto = sm.add_constant(commuters.dtime.to_numpy()), commuters.auto.to_numpy()
textbook = {fit("probit", "times", "auto")}
""")
    assert lecture.value("textbook") == approx([-0.0644, 0.3000], abs=5e-5)
    errors = lecture.value("np.sqrt(np.diag(np.linalg.inv(probit_information(textbook, times, auto))))")
    assert errors == approx([0.3992, 0.1029], abs=5e-5)
    for logit in [fit("logit", "times", "auto"), "gradient_descent(times, auto, np.zeros(2), 0.3, 2000)[-1]"]:
        assert lecture.value(logit) == approx([-0.2376, 0.5311], abs=5e-5)


def test_the_searches_succeed_and_fail_as_described(lecture):
    def distance(path):
        return lecture.value(f"np.linalg.norm({path}[-1] - beta_hat)")

    assert distance("newton_path[:6]") < 1e-10
    assert distance("gradient_descent(X, y, start, 2.6, 2000)") > 0.1
    assert lecture.value("diverging[:, 1] > beta_hat[1]") == [True, False, True, False, True]
    assert distance("diverging") > 50


def test_fisher_scoring_fits_other_data_as_glm_does(lecture):
    lecture.run(
        "scored = newton(general_score, fisher_information, X_spector, improved, np.zeros(4), 40)[-1]"
    )
    assert lecture.value("scored") == approx([-7.452, 1.626, 0.052, 1.426], abs=5e-4)
    errors = lecture.value("np.sqrt(np.diag(np.linalg.inv(fisher_information(scored, X_spector, improved))))")
    assert errors == approx(lecture.value("sm.GLM(improved, X_spector, as_glm.family).fit().bse"), rel=1e-3)


def test_a_larger_sample_removes_most_of_the_bias_and_of_the_extra_spread(lecture):
    assert lecture.value("larger[:, 1].mean() - beta_hat[1]") == approx(0, abs=0.01)
    assert lecture.value("larger[:, 1].std() - errors[1] / np.sqrt(10)") == approx(0, abs=0.004)


def test_separation_defeats_statsmodels_but_not_a_penalty(lecture):
    assert not lecture.value("separated.mle_retvals['converged']")
    assert lecture.value("separated.pvalues[1]") > 0.9
    by_sklearn = "LogisticRegression(C=1 / (0.0001 * 100), tol=1e-10).fit(petal[:, None], versicolor)"
    assert lecture.value("penalised[0.0001][1]") == approx(
        lecture.value(f"{by_sklearn}.coef_[0, 0]"), rel=1e-4
    )


SLIPS = [
    ("norm.logcdf(margins)", "np.log(norm.cdf(margins))", "formed the probability first"),
    ("(2 * y - 1) * (X @ beta)", "X @ beta", "ignored the outcomes"),
    (".sum()", ".mean()", "a mean, not a sum"),
    ("df=2", "df=1", "one degree of freedom"),
    ("2 * (full", "(full", "no factor 2"),
    ("[0, 3]", "[0]", "dropped PSI too"),
    ("chi2.sf(2 * (full.llf - restricted.llf), df=2)", "full.llr_pvalue", "tested all three"),
    (
        "chi2.sf(2 * (full.llf - restricted.llf), df=2)",
        "2 * (full.llf - restricted.llf)",
        "gave the statistic",
    ),
    ("np.append(0, beta[1:])", "beta", "penalised the intercept"),
    (" / len(y)", "", "no division by N"),
    ("beta - rate", "beta + rate", "stepped uphill"),
]

test_an_exercise_names_the_slip = names_slips(SLIPS)
