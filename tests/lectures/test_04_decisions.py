import pytest

from tests.lectures.exercises import (
    names_slips,
    test_each_exercise_is_open_at_first_and_its_folded_solution_passes,  # noqa: F401
)
from tests.lectures.quoting import quotes

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "On its own, {np.mean(y_pred == y_test):.1%}",
    "scores {np.mean(y_dummy == y_test):.1%}",
    "{matrix[0, 0]:,} true negatives",
    "{matrix[0, 1]:,} false positives",
    "{matrix[1, 0]:,} false negatives",
    "{matrix[1, 1]:,} true positives",
    "leaves {rates.specificity:.0%} of payers",
    "only {rates.recall:.0%} of the defaulters",
    "catch {(confusion(y_test, p_hat >= 0.2) - matrix)[1, 1]:,} more defaulters",
    "{(confusion(y_test, p_hat >= 0.2) - matrix)[0, 1]:,} more false alarms",
    "the accuracy ratio is {accuracy_ratio:.2f}",
    "about {saved[2].mean():.0%} at a ratio of 2, and {saved[10].mean():.0%} at 10",
    "TWD {0.7 * c_fp:,.0f} against TWD {0.3 * c_fn:,.0f}",
    "Cutting at {share:.0%} says {(1 - share) / share:.1f} times",
    "from TWD {compared.cost.iloc[0]:,} to TWD {compared.cost.iloc[2]:,} per client",
    "a saving of {1 - compared.cost.iloc[2] / compared.cost.iloc[0]:.0%}",
]


test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)


def test_it_uses_the_whole_credit_file(lecture):
    assert lecture.value("len(y), y.sum()") == [30_000, 6_636]


def test_the_matrix_has_the_truth_in_rows(lecture):
    assert lecture.value("confusion(np.array([0, 0, 0, 1]), np.array([0, 1, 1, 1]))") == [[1, 2], [0, 1]]


def test_the_cost_based_threshold_is_the_cheapest_and_the_least_accurate(lecture):
    assert lecture.value("compared.cost.idxmin(), compared.accuracy.idxmin()") == ["cost-based"] * 2
    assert lecture.value("compared.cost.min() / costs.min()") < 1.01


def test_inflated_probabilities_lose_to_the_dummy_and_lose_the_saving(lecture):
    for loss in ("log loss", "Brier"):
        assert lecture.value(f"quality[{loss!r}].sort_values().index") == ["logit", "dummy", "inflated"]
    assert lecture.value("cost(p_inflated >= 1 / 6) > cost(y_pred)")


def test_balancing_the_classes_roughly_gives_the_inflated_model(lecture):
    lecture.run("""
balanced = LogisticRegression(solver="newton-cholesky", class_weight="balanced").fit(X_train, y_train)
""")
    assert lecture.value("np.abs(balanced.predict_proba(X_test)[:, 1] - p_inflated).mean()") < 0.02


def test_the_curves_are_as_described(lecture):
    assert lecture.value("np.ptp(by_threshold.accuracy.loc[0.4:0.6])") < 0.015
    assert lecture.value("by_threshold.F1.idxmax()") < 0.35
    assert lecture.value("y_test[abs(p_inflated - 0.5) < 0.05].mean()") == pytest.approx(0.25, abs=0.03)


def test_the_riskiest_fifth_hold_half_of_the_defaulters(lecture):
    assert lecture.value("np.interp(0.2, flagged, recalls)") == pytest.approx(0.5, abs=0.02)


def test_the_logit_is_nearly_calibrated_and_the_inflated_model_flags_almost_everybody(lecture):
    assert lecture.value("np.abs(observed - predicted).max()") < 0.05
    assert lecture.value("np.mean(p_inflated >= 1 / 6)") > 0.99


def test_the_saving_depends_on_the_costs_and_hardly_on_the_split(lecture):
    assert lecture.value("(saved.max() - saved.min()).max()") < 0.06
    assert lecture.value("saved.mean().diff().min()") > 0.15


@pytest.mark.seeds
def test_the_three_thresholds_compare_as_described_on_other_splits(lecture):
    lecture.run("""
def on_another_split(seed):
    X_fit, X_new, y_fit, y_new = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    z_new = LogisticRegression(solver="newton-cholesky").fit(X_fit, y_fit).decision_function(X_new)
    flags = {name: expit(z_new) >= tau for name, tau in rules.items()}
    flags["inflated"] = expit(z_new + np.log((1 - share) / share)) >= 1 / 6
    matrices = {name: confusion(y_new, flag) for name, flag in flags.items()}
    table = pd.DataFrame({name: summarise(counts) for name, counts in matrices.items()}).T
    spent = pd.Series({name: c_fp * counts[0, 1] + c_fn * counts[1, 0] for name, counts in matrices.items()})
    return {
        "accurate": table.accuracy.idxmax(),
        "cheap": spent.idxmin(),
        "balanced": (table.recall + table.specificity).idxmax(),
        "inflated": spent["inflated"] / spent["one half"],
    }

splits = pd.DataFrame(map(on_another_split, range(1, 11)))
""")
    assert set(lecture.value("splits.accurate")) == {"one half"}
    assert set(lecture.value("splits.cheap")) == {"cost-based"}
    assert set(lecture.value("splits.balanced")) == {"share of positives", "cost-based"}
    assert lecture.value("splits.inflated.min()") > 0.98


def test_a_small_budget_is_a_higher_threshold_and_a_large_one_is_not_used_up(lecture):
    assert lecture.value("[within[500].sum(), within[2_000].sum()]") == [500, 2_000]
    assert lecture.value("p_hat[within[500]].min() >= p_hat[~within[500]].max()")
    assert lecture.value("within[5_000].sum() < 5_000 and (within[5_000] == (p_hat >= 1 / 6)).all()")


def test_the_preparation_fills_every_gap_and_accepts_a_new_category(lecture):
    assert lecture.value("train[['share_paid', 'education']].isna().any()") == [True, True]
    assert not lecture.value("ready_test.isna().any(axis=None)")
    assert (
        lecture.value("prepare.transform(test.assign(education='new')).filter(like='education').sum()")
        == [0] * 5
    )
    assert lecture.value("wider_auc - auc") == pytest.approx(0, abs=0.005)


def test_moving_the_slider_recounts_the_matrix(lecture):
    (cell,) = [cell for cell in lecture.cells if "sliders.explore(" in cell.source]
    lecture.run(f"""
from unittest.mock import patch

with patch.object(sliders, "display") as shown, patch.object(decisions, "threshold") as drawn:
    exec({cell.source!r})
    shown.call_args.args[0].children[0].value = 1
""")
    at_one_half, at_one = lecture.value("[call.args[3] for call in drawn.call_args_list]")
    assert at_one_half == lecture.value("matrix")
    assert at_one == lecture.value("confusion(y_test, y_dummy)")


@pytest.mark.parametrize("tau", [0, 1])
def test_the_slider_draws_at_both_of_its_ends(lecture, tau):
    (output,) = lecture.run(f"show_threshold({tau})")
    assert "image/png" in output.data


SLIPS = [
    ("/ truth.sum()", "/ calls", "precision, not recall"),
    ("argsort(-p)", "argsort(p)", "took the safest clients"),
    ("p >= c_fp /", "p >= c_fn /", "swapped the costs"),
    ("(c_fp + c_fn)", "(c_fp + c_fn.mean())", "one threshold for all"),
    ("c_fp * false_alarms + c_fn * misses", "np.where(flag, (1 - p) * c_fp, p * c_fn)", "the expected cost"),
    ("np.mean(", "np.sum(", "a total, not a mean"),
    ("fit(past)", "fit(new)", "learnt from the new rows"),
    ('"mean"', '"median"', "filled with the median"),
]

test_an_exercise_names_the_slip = names_slips(SLIPS)
