import pytest

from tests.lectures.exercises import (
    names_slips,
    test_each_exercise_is_open_at_first_and_its_folded_solution_passes,  # noqa: F401
)
from tests.lectures.quoting import quotes

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "with {len(train):,} rows",
    "from {results['logit, raw columns']['AUC']:.3f} to {results['logit, our features']['AUC']:.3f}",
    "{-search.best_score_:.3f} against {np.mean(losses):.3f}",
    "they take {four.loc['logit', 'raw columns'] - four.loc['logit', 'our features']:.3f} off",
    "leaving {four['our features'].logit - four['our features'].forest:.3f} for the algorithm",
    "it takes {four['raw columns'].logit - four['raw columns'].forest:.3f}",
    "saving of {leads['saving (TWD)'][0]} ± {leads['±'][0]} TWD",
    "saves {1 - costs.forest.mean() / costs.dummy.mean():.0%} of the cost",
    "already saves {round(costs.dummy.mean()) - round(costs.logit.mean())} over",
    "catches {matrix[1, 1]:,} of the {matrix[1].sum():,} defaulters",
    "freezes {matrix[0, 1]:,} good",
    "flagged {by_sex.FPR.men:.0%} of the time, and a woman who pays {by_sex.FPR.women:.0%}",
    "scores {copy_then_split:.2f} or {split_then_copy:.2f}",
    "and {quarters.cpi['1980Q1']} for *April*",
    "from {aucs['rolling'].forest:.2f} to {aucs['rolling, with the leak'].forest:.2f}",
    "the logit's {aucs['rolling'].logit:.2f}",
    "give the forest {aucs.shuffled.forest:.2f}",
    "gets {aucs.blocks.dummy:.2f} on blocks",
    "rest on only {outcomes.sum()} falls",
]


test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)

SLIPS = [
    ("old - new", "new - old", "the wrong sign"),
    ("saving.std(ddof=1)", "np.sqrt(old.var(ddof=1) + new.var(ddof=1))", "not paired"),
    ("ddof=1", "", "divided by N"),
    ("1.96 * ", "", "one standard error"),
    (".shift(1)", "", "this month's bill leaks in"),
    ("shift(1)", "shift(-1)", "later bills leak in"),
    ("now - horizon", "now", "no gap"),
    ("now - horizon", "now - horizon - 1", "one month too early"),
]

test_an_exercise_names_the_slip = names_slips(SLIPS)


def test_it_uses_the_whole_of_both_data_sets(lecture):
    assert lecture.value("len(train) + len(test), y.sum() + test.default.sum()") == [30_000, 6_636]
    assert lecture.value("len(quarters), quarters.falls_next.sum()") == [201, 28]


def test_no_test_client_is_trained_on(lecture):
    assert lecture.value("X.index.intersection(test.index)") == []


def test_the_best_leaf_size_is_inside_the_grid(lecture):
    assert lecture.value("search.best_params_['min_samples_leaf'] in grid['min_samples_leaf'][1:-1]")


def test_features_add_little_to_the_forest(lecture):
    assert 0 < lecture.value("four.loc['forest', 'raw columns'] - four.loc['forest', 'our features']") < 0.002


def test_the_forest_always_lowers_the_log_loss_but_most_intervals_for_the_saving_include_zero(lecture):
    assert lecture.value("leads['fall in log loss'].min()") > 0
    assert lecture.value("leads['saving (TWD)'].idxmax()") == 0
    assert lecture.value("(leads['saving (TWD)'] < leads['±']).mean()") > 0.5


@pytest.mark.seeds
def test_on_another_split_the_forest_costs_more_than_the_logit(lecture):
    lecture.run("""
parts = model_selection.train_test_split(raw, test_size=0.2, stratify=raw[data.DEFAULT], random_state=1)
old, new = map(clean, parts)
def mean_cost(model):
    flag = model.fit(features(old), old.default).predict_proba(features(new))[:, 1] >= tau
    return np.where(new.default == 1, c_fn * ~flag, c_fp * flag).mean()
""")
    other_forest = "clone(models['forest']).set_params(random_state=1)"
    assert lecture.value(f"mean_cost({other_forest}) > mean_cost(clone(logit))")


def test_inflation_comes_from_the_quarter_before(lecture):
    assert lecture.value("economy.infl") == lecture.value("quarters.infl[economy.index - 1]")


def test_the_interval_for_the_logits_lead_in_the_backtest_includes_zero(lecture):
    assert lecture.value("low") < 0 < lecture.value("high")


def test_splitting_first_keeps_copies_out_of_the_held_out_folds(lecture):
    assert lecture.value("[np.intersect1d(*split) for split in split_first]") == [[], [], []]


def test_every_scheme_forecasts_every_scored_quarter(lecture):
    assert lecture.value("[table.count() for table in forecasts.values()]") == [[120] * 3] * 4


def test_the_backtest_misses_the_falls_of_2001_and_the_first_of_2008(lecture):
    before_falls = "forecasts['rolling'][outcomes == 1].loc['2000':'2007', ['logit', 'forest']]"
    assert lecture.value(f"{before_falls}.index.astype(str)") == ["2000Q4", "2001Q2", "2007Q4"]
    assert lecture.value(f"{before_falls}.max(axis=None)") < 0.1


def backtest_aucs(lecture, seed, window):
    """The AUCs of the logit, of the forest, and of the forest with the leak."""
    forest = f"clone(rivals['forest']).set_params(random_state={seed})"
    scheme = f"model_selection.TimeSeriesSplit(30, test_size=4, max_train_size={window})"
    runs = [("rivals['logit']", "economy"), (forest, "economy"), (forest, "as_given")]
    return [lecture.value(f"metrics.roc_auc_score(outcomes, forecast({m}, {scheme}, {t}))") for m, t in runs]


@pytest.mark.seeds
def test_the_leak_helps_another_forest_too(lecture):
    logit, forest, leaky = backtest_aucs(lecture, seed=1, window=80)
    assert forest < min(logit, leaky) - 0.05


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.seeds)])
def test_a_shorter_window_removes_the_logits_lead_and_the_gain_from_the_leak(lecture, seed):
    logit, forest, leaky = backtest_aucs(lecture, seed, window=60)
    assert abs(forest - logit) < 0.03 and leaky < forest
