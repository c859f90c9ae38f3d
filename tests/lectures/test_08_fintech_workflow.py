from tests.lectures.quoting import quotes

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "with {len(train):,} rows",
    "from {results['logit, raw columns']['AUC']:.3f} to {results['logit, our features']['AUC']:.3f}",
    "{-search.best_score_:.3f} against {np.mean(losses):.3f}",
    "features took {results['logit, raw columns']['log loss'] - np.mean(losses):.3f} off",
    "algorithm only {np.mean(losses) + search.best_score_:.3f}",
    "saves {1 - costs.forest.mean() / costs.dummy.mean():.0%} of the cost",
    "the {round(costs.dummy.mean()) - round(costs.logit.mean())} that the logit saves",
    "catches {matrix[1, 1]:,} of the {matrix[1].sum():,} defaulters",
    "freezes {matrix[0, 1]:,} good",
    "flagged {by_sex.FPR.men:.0%} of the time, and a woman who pays {by_sex.FPR.women:.0%}",
    "scores {copy_then_split:.2f} or {split_then_copy:.2f}",
    "winner, {aucs.shuffled.forest:.2f} against {aucs.shuffled.logit:.2f}",
    "forest scores {aucs['rolling'].forest:.2f} and the logit {aucs['rolling'].logit:.2f}",
    "rest on {outcomes.sum()} falls",
]


test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)


def test_it_uses_the_whole_of_both_data_sets(lecture):
    assert lecture.value("len(train) + len(test), y.sum() + test.default.sum()") == [30_000, 6_636]
    assert lecture.value("len(falls), falls.sum()") == [201, 28]


def test_no_test_client_is_trained_on(lecture):
    assert lecture.value("X.index.intersection(test.index)") == []


def test_the_best_leaf_size_is_inside_the_grid(lecture):
    assert lecture.value("search.best_params_['min_samples_leaf'] in grid['min_samples_leaf'][1:-1]")


def test_the_interval_for_the_saving_only_just_excludes_zero(lecture):
    assert 1.96 < lecture.value("saving.mean() / saving.sem()") < 2.6


def test_splitting_first_keeps_copies_out_of_the_held_out_folds(lecture):
    assert lecture.value("[np.intersect1d(*split) for split in split_first]") == [[], [], []]


def test_every_scheme_forecasts_every_scored_quarter(lecture):
    assert lecture.value("[table.count() for table in forecasts.values()]") == [[120, 120]] * 3


def test_the_backtest_misses_the_falls_of_2001_and_2008(lecture):
    assert lecture.value("forecasts['rolling'][outcomes == 1].loc['2000':].max(axis=None)") < 0.25
