import pytest

from tests.lectures.exercises import (
    SOLUTION,
    names_slips,
    test_each_exercise_is_open_at_first_and_its_folded_solution_passes,  # noqa: F401
)
from tests.lectures.quoting import quotes
from tests.lectures.reseeding import holds, holds_on_other_seeds, tabulates

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "holds {tables['months_behind'].g.iloc[-1]:.1%} of the goods",
    "and {tables['months_behind'].b.iloc[-1]:.1%} of the bads",
    ("tables['months_behind'].woe.iloc[-1]", "−2.09"),
    "Here {iv.months_behind:.2f} is not leakage",
    "it gave {iv['noise in 200 bins']:.2f} with 200 bins",
    "KS is {ks:.2f} and the accuracy ratio {accuracy_ratio:.2f}",
    "Among the {by_segment.share['not behind']:.0%} who are not behind",
    "the accuracy ratio is {by_segment['accuracy ratio']['not behind']:.2f}. Report",
    "For {nothing_unpaid.sum()} of these {len(told):,} clients",
    "looks stable, at {psi.total:.2f}",
    "has a PSI of {psi.months_behind:.2f}",
    "{september['months_behind'].iloc[1]:.1%} of clients in September",
    "{august['months_behind'].iloc[1]:.1%} in August",
    "{(X.percent_used[X.months_behind == 1] <= 0).mean():.0%} of those September clients owe nothing",
    "The base rate is now {y_test[stays].mean():.1%}",
    "the old model predicts {forecasts['as built'].mean():.1%}",
    "After the shift it predicts {forecasts['recalibrated'].mean():.1%}",
    "gains the same {-FACTOR * shift:.0f} points",
    "expects TWD {totals['expected']:.0f} million",
    "actual defaults give {totals['from outcomes']:.0f} million",
    "its total, {totals['one PD']:.0f} million",
    "It predicts {guess.mean():.0%}, and the truth is {y[~accepted].mean():.0%}",
    "{by_age['goods refused'].iloc[0]:.0%} of their goods are refused",
    "against {by_age['goods refused'].iloc[1]:.0%} of those aged 26 to 40",
    "600 points is a PD of about {probability(600):.0%}",
    "$32/82$, or {probability(500):.0%}",
]

CLAIMS = {
    "each bin holds about 5% or more": (
        "min((t.goods + t.bads).min() for t in tables.values()) > 0.045 * len(y)"
    ),
    "four patterns run in one direction": (
        "[np.ptp(np.sign(np.diff(w))) == 0 for w in woe.values()] == [True] * 4 + [False]"
    ),
    "no debt is riskier than a small one": "woe['percent_used'].iloc[0] < woe['percent_used'].iloc[1]",
    "late payment says the most": "list(iv.nlargest(2).index) == ['months_behind', 'late_before']",
    "noise passes as weak": "0.02 < iv['noise in 200 bins'] < 0.1",
    "every slope is between -1 and 0": "beta.drop('const').between(-1, 0).all()",
    "each segment is harder to rank than the whole": "by_segment['accuracy ratio'].idxmax() == 'all'",
    "those not behind are hardest": "by_segment['accuracy ratio']['not behind'] < accuracy_ratio - 0.15",
    "some who would be told to pay more left nothing unpaid": "nothing_unpaid.sum() > no_bill.sum() > 0",
    "only one characteristic has moved": "psi.months_behind > 0.25 and psi.drop('months_behind').max() < 0.1",
    "the shift restores the mean": "abs(forecasts['recalibrated'].mean() - y_test[stays].mean()) < 0.005",
    "the calibration line finds the shift": "np.allclose(line.params, [shift, 1], atol=0.15)",
    "the safest have large limits": "X_test.limit[points > bands[-2]].mean() > 1.5 * X_test.limit.mean()",
    "the card's total is closer than one PD's": (
        "(totals - totals['from outcomes']).abs().drop('from outcomes').idxmin() == 'expected'"
    ),
    "one PD is too high because safe clients have more exposure": "np.corrcoef(PD, EAD)[0, 1] < 0",
    "one PD puts too little in the riskiest band": (
        "losses['one PD'][points <= bands[1]].sum() < losses['from outcomes'][points <= bands[1]].sum() / 2"
    ),
    "one PD puts too much in the safest band": (
        "losses['one PD'][points > bands[-2]].sum() > 2 * losses['from outcomes'][points > bands[-2]].sum()"
    ),
    "large debts are underestimated": "by_size.diff(axis=1).loc['the largest debts', 'bad rate'] > 0.01",
    "the others are calibrated": "abs(by_size.diff(axis=1).loc['the others', 'bad rate']) < 0.015",
    "the accepted say little about the others": "y[~accepted].mean() > 2.5 * guess.mean()",
    "young goods are refused more often": "by_age['goods refused'].diff().iloc[1] < -0.1",
    "the young have low limits": "by_age['mean limit'].iloc[0] < by_age['mean limit'].iloc[1] / 2",
}

RATIOS = "by_segment['accuracy ratio']"
MEASURES = {
    "KS": ("ks", 2),
    "Accuracy ratio, all clients": (f"{RATIOS}['all']", 2),
    "Accuracy ratio, not behind": (f"{RATIOS}['not behind']", 2),
    "Accuracy ratio, behind": (f"{RATIOS}['behind']", 2),
    "Error of the scorecard's total (million TWD)": ("totals['expected'] - totals['from outcomes']", 1),
    "Error of the total from one PD": ("totals['one PD'] - totals['from outcomes']", 1),
    "Largest debts: bad rate minus mean PD": ("by_size.diff(axis=1).iloc[0, 1]", 2),
}

test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)
test_a_claim_holds = holds(CLAIMS)
test_the_claims_hold_on_another_split = holds_on_other_seeds(CLAIMS)
test_a_note_gives_the_results_of_other_splits = tabulates(MEASURES)


def test_only_accounts_that_are_already_in_default_are_excluded(lecture):
    assert lecture.value("credit.PAY_1.drop(kept.index).min(), kept.PAY_1.max()") == [3, 2]


def test_the_limit_has_no_stability_index(lecture):
    assert "limit" not in lecture.value("psi.index")


def test_merging_the_limits_fine_bins_leaves_a_falling_bad_rate(lecture):
    lecture.run(SOLUTION.search(next(c.source for c in lecture.cells if "np.vstack" in c.source))[1])
    lecture.run("merged = pd.crosstab(pd.qcut(X.limit, 10), y).to_numpy()")
    lecture.run("while len(merged) > 4: merged = merge_closest(merged)")
    assert lecture.value("merged.sum() == len(y) and (np.diff(merged[:, 1] / merged.sum(axis=1)) < 0).all()")


def test_a_client_outside_every_training_range_has_points(lecture):
    totals = lecture.value("look_up(pd.DataFrame({name: [-1e9, 1e9] for name in X}), card).sum(axis=1)")
    assert totals == lecture.value("[sum(column.iloc[end] for column in card.values()) for end in (0, -1)]")


def test_noise_in_900_bins_reaches_the_information_value_of_the_postcode(lecture):
    lecture.run(
        "postcodes = evidence(np.random.default_rng(0).integers(900, size=len(y)), y).query('bads > 0')"
    )
    assert lecture.value("divergence(postcodes.g, postcodes.b)") == pytest.approx(0.25, abs=0.05)


def test_comparing_with_the_average_changes_some_first_reasons(lecture):
    agree = "(best - earned).idxmax(axis=1) == (earned.mean() - earned).idxmax(axis=1)"
    assert 0.5 < lecture.value(f"({agree})[refused].mean()") < 0.99


SLIPS = [
    ("(offset - points)", "(points - offset)", "the probability of paying"),
    ("expit((offset", "np.exp((offset", "odds, not a probability"),
    ("earned.mean()", "earned.max()", "compared with the best"),
    ("(earned.mean() - earned).idxmax", "earned.idxmin", "the fewest points"),
    ("expit(z + shift).mean()", "expit(z.mean() + shift)", "the mean score, not the mean probability"),
    ("expit(z + shift).mean()", "expit(logit(expit(z).mean()) + shift)", "the formula of section 10"),
    ("np.abs(np.diff(rates))", "np.diff(rates)", "the largest fall"),
    (" / counts.sum(axis=1)", "", "counts, not rates"),
    (" + counts[first + 1]", "", "a bin was dropped"),
]

test_an_exercise_names_the_slip = names_slips(SLIPS)
