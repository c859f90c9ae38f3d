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
    ("len(trips)", "89"),
    ("ols.fittedvalues.min()", "−0.25"),
    ("ols.fittedvalues.max()", "1.08"),
    ("logit.llf", "−41.5"),
    ("logit.params.time_saved", "0.00942"),
    ("probit.params.time_saved", "0.00451"),
    ("4 * norm.pdf(0)", "1.60"),
    ("logistic.std()", "1.81"),
    ("np.median(ratios)", "1.70"),
    ("refits['all 89']['ratio']", "2.09"),
    ("refits['without the two']['ratio']", "1.88"),
    ("100 * (refits['without the two']['logit'] / refits['all 89']['logit'] - 1)", "75"),
    ("100 * (refits['without the two']['probit'] / refits['all 89']['probit'] - 1)", "94"),
    "about {as_large:.0%} of the simulated samples",
    "at most {np.abs(logit.predict() - probit.predict()).max():.2f} apart",
    ("odds_ratio", "1.76"),
    ("scales.probability[0]", "0.48"),
    ("scales.probability[60]", "0.62"),
    ("scales.probability[240]", "0.90"),
    ("scales.probability[300]", "0.94"),
    ("6000 * effects['logit']['on average']", "8.5"),
    ("6000 * effects['probit']['on average']", "7.6"),
    ("6000 * logit.params.time_saved / 4", "14.1"),
    ("trips.time_saved.mean()", "102"),
    ("60 * logit.params.time_saved", "0.565"),
    ("logit.params.const + np.log(5)", "1.52"),
    ("np.exp(60 * refits['without the two']['logit'])", "2.69"),
    ("(norm.ppf(0.9) - probit.params.const) / probit.params.time_saved", "262"),
]

test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)


def test_reference_fits(lecture):
    assert lecture.value("logit.params") == approx([-0.0904, 0.00942], rel=1e-3)
    assert lecture.value("probit.params") == approx([0.0977, 0.00451], rel=1e-3)


def test_claims_made_in_words(lecture):
    assert lecture.value("impossible.sum()") == 6
    assert lecture.value("max(ratios) < refits['all 89']['ratio']")
    assert lecture.value("len(y_kept)") == 87
    assert lecture.value("((trips.car == 0) & (trips.time_saved > 180)).sum()") == 2
    assert lecture.value("(fitted.probit > fitted.logit)[~kept]") == [True, True]
    assert round(6000 * lecture.value("ols.params.time_saved")) == 9
    assert round(100 * lecture.value("after - before"), 1) == 8.0


@pytest.mark.seeds
def test_the_simulated_ratios_say_the_same_on_another_seed(lecture):
    (source,) = [cell.source for cell in lecture.cells if "def simulated_ratios" in cell.source]
    lecture.run(source.replace("simulated_ratios", "reseeded").replace("rng(1)", "rng(2)"))
    lecture.run("again = reseeded(y.to_numpy(), X.to_numpy())")
    assert lecture.value("np.median(again)") == approx(1.70, abs=0.015)
    assert lecture.value("np.mean(again >= refits['all 89']['ratio'])") < 0.005
    as_large = "np.mean(reseeded(y_kept, X_kept) >= refits['without the two']['ratio'])"
    assert 0.025 < lecture.value(as_large) < 0.045


def test_the_effect_of_an_hour_without_the_two_drivers(lecture):
    lecture.run("refit = sm.Logit(y_kept, X_kept).fit(disp=False)")
    assert round(100 * lecture.value("np.mean(refit.predict(X_kept + [0, 60]) - refit.predict())"), 1) == 9.5


def test_marginal_effects_of_the_textbooks_commuters(lecture):
    lecture.run(f"""
commuters = pd.read_csv({str(outside_data("transport.csv"))!r}).rename(columns={{"dtime": "time_saved"}})
textbook = sm.Probit(commuters.auto, sm.add_constant(commuters.time_saved)).fit(disp=False).params
""")
    assert lecture.value("marginal_effect(textbook, norm.pdf, 2)") == approx(0.1037, abs=5e-5)
    average = lecture.value("marginal_effect(textbook, norm.pdf, commuters.time_saved).mean()")
    assert average == approx(0.0484, abs=5e-5)


def test_moving_a_slider_redraws_the_curve(lecture):
    (cell,) = [cell for cell in lecture.cells if "sliders.explore(" in cell.source]
    lecture.run(f"""
from unittest.mock import patch

with patch.object(sliders, "display") as shown, patch.object(draw, "fitted_curves") as drawn:
    exec({cell.source!r})
    intercept_slider, slope_slider, _ = shown.call_args.args[0].children
    intercept_slider.value, slope_slider.value = -0.1, 0.0095
""")
    assert lecture.value("drawn.call_count") == 3
    assert lecture.value("drawn.call_args.args[2]") == "Log-likelihood: -41.5"
    assert lecture.value("slope_slider.readout_format") == ".4f"
    for corner in [(-3, 0.04), (3, 0.04), (3, -0.01)]:
        (figure,) = lecture.run(f"try_coefficients{corner}")
        assert "image/png" in figure.data


SLIPS = [
    ("new_odds / (1 + new_odds)", "odds_ratio * p", "multiplied the probability"),
    ("new_odds / (1 + new_odds)", "new_odds", "returned the odds"),
    ("norm.ppf(p)", "norm.cdf(p)", "used the inverse link"),
    ("norm.ppf(p)", "np.log(p / (1 - p))", "used the logit's link"),
    ("(score - beta.const)", "score", "left out the intercept"),
    (
        "(fit.predict(design.assign(PSI=1)) - fit.predict(design.assign(PSI=0))).mean()",
        "fit.get_margeff().margeff[2]",
        "used the derivative",
    ),
    (
        "(fit.predict(design.assign(PSI=1)) - fit.predict(design.assign(PSI=0))).mean()",
        "fit.predict(design).groupby(design.PSI).mean().diff()[1]",
        "compared the two groups",
    ),
    (
        'sm.add_constant(students[["GPA", "TUCE", "PSI"]])',
        'students[["GPA", "TUCE", "PSI"]]',
        "left out the constant",
    ),
]

test_an_exercise_names_the_slip = names_slips(SLIPS)
