import numpy as np
import pytest

from tests.lectures.exercises import (
    names_slips,
    test_each_exercise_is_open_at_first_and_its_folded_solution_passes,  # noqa: F401
)
from tests.lectures.quoting import quotes
from tests.lectures.reseeding import OTHER_SEEDS, holds, holds_on_other_seeds, tabulates, value_on_seed

GAIN = "(ratios - ratios.scorecard)"
SAVING = "(costs.scorecard.mean() - costs.mean())"
CHALLENGERS = ["dummies", "monotone stumps", "monotone, depth 3", "free, depth 3"]

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "which here adds {np.mean(truth(grid) * (1 - truth(grid))):.2f}",
    "a median of {np.median(rises):.1f} percentage points",
    "drawing {draws.shape[1]:,} of our test clients",
    "The new probability is {expit(logit(0.2) + 0.1 * (4 - 2) / (10 * 0.2 * 0.8)):.3f}",
]

MEASURES = {
    **{f"Saving (TWD): {name}": (f"{SAVING}[{name!r}]", 0) for name in CHALLENGERS},
    **{f"Gain in accuracy ratio: {name}": (f"{GAIN}[{name!r}]", 3) for name in CHALLENGERS},
}

VARIANCE = "pd.DataFrame(averaged).loc['variance']"
CLAIMS = {
    "variance rises with depth": "by_depth.variance.is_monotonic_increasing",
    "the stump has most bias": "by_depth['squared bias'][1] > 5 * by_depth['squared bias'].loc[2:].max()",
    "the sum is lowest in between": "by_depth.sum(axis=1).idxmin() in (2, 3)",
    "a forest halves a full tree's variance": (
        f"0.4 < {VARIANCE}['forest of full trees'] / {VARIANCE}['one full tree'] < 0.6"
    ),
    "a forest has more variance than a shallow tree until its leaves are tuned": (
        f"{VARIANCE}['forest of full trees'] / 4 > by_depth.variance[3] > {VARIANCE}['forest, leaves of 20']"
    ),
    "paying more often looks a little riskier": "len(rises) > len(X) / 20 and np.median(rises) < 2",
    "the logit gains little after 1,500": "np.ptp(curves['Logit'][2].mean(axis=1)[2:]) < 0.002",
    "the tree loses on few rows and wins on many": (
        "list(np.sign((curves['Tree of depth 5'][2] - curves['Logit'][2]).mean(axis=1))[[0, -1]]) == [-1, 1]"
    ),
    "the best penalty is in between": "held_out.min() < held_out.iloc[[0, -1]].min() - 0.01",
    "the strongest penalty leaves no slope": "not path.iloc[1:, -1].any()",
    "the lasso keeps a little noise": "0 < kept.iloc[5:].sum() < 45 / 2",
    "the lasso drops a real feature": "not kept.iloc[:5].all()",
    "15 stumps beat 1 and 1,000": (
        "min((1, 15, 1000), key=lambda m: np.mean((expit(stages[m]) - truth(grid)) ** 2)) == 15"
    ),
    "large steps reach their best sooner": (
        "runs[3, 0.5].validation_score_.argmax() < runs[3, 0.1].validation_score_.argmax()"
    ),
    "deep trees with large steps overfit most": (
        "max(runs, key=lambda k: runs[k].validation_score_.max() - runs[k].validation_score_[-1]) == (3, 0.5)"
    ),
    "stumps level off higher": "runs[1, 0.1].validation_score_.max() < runs[3, 0.1].validation_score_.max()",
    "every challenger ranks better": "gains.quantile(0.025).min() > 0",
    "savings tend to be less certain": (
        "(savings.mean() / savings.std() - gains.mean() / gains.std()).mean() < 0"
    ),
    "the deeper trees rank best": "'depth 3' in ratios.idxmax()",
}

test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)
test_a_claim_holds = holds(CLAIMS)
test_the_claims_hold_on_another_split = holds_on_other_seeds(CLAIMS)
test_a_note_gives_the_results_of_other_splits = tabulates(MEASURES)


@pytest.mark.seeds
def test_dummies_make_four_fifths_of_boostings_saving_over_other_splits(lecture):
    both = f"{SAVING}[['dummies', 'monotone, depth 3']]"
    dummies, boosting = np.mean([value_on_seed(lecture, seed, both) for seed in OTHER_SEEDS], axis=0)
    prose = " ".join(cell.source for cell in lecture.cells)
    assert dummies / boosting == pytest.approx(0.8, abs=0.05)
    assert (
        f"saved TWD {dummies:.0f} per client, and the monotone model of depth 3 saved {boosting:.0f}" in prose
    )
    assert f"adds about TWD {boosting - dummies:.0f} per client" in prose


def test_this_test_set_does_not_show_that_trees_save_more_than_dummies(lecture):
    assert lecture.value("lead.quantile(0.025).max() < 0 < lead.quantile(0.975).min()")


def test_the_champion_is_the_scorecard_of_lecture_9(lecture):
    assert lecture.value("champion.params.round(2)") == [-1.30, -0.73, -0.49, -0.58, -0.26, -0.20]


def test_the_note_gives_scikit_learns_lasso(lecture):
    lecture.run("""
import sklearn
from packaging.version import Version

l1 = {"l1_ratio": 1} if Version(sklearn.__version__) >= Version("1.8") else {"penalty": "l1"}
saga = LogisticRegression(solver="saga", C=1 / (500 * 0.03), tol=1e-8, max_iter=5000, **l1)
saga.fit(A_few[:, 1:], y_few)
""")
    assert lecture.value("saga.coef_[0]") == pytest.approx(lecture.value("library.params[1:]"), abs=1e-3)


SLIPS = [
    (" + strength)", ")", "no penalty"),
    ("(y - p)", "(p - y)", "the wrong sign"),
    ("(y - p).sum() / ((p * (1 - p)).sum()", "(y - p).mean() / ((p * (1 - p)).mean()", "means, not sums"),
    ("best + 1", "best", "counted from 0"),
    ("best + 1", "now + 1", "the round at which training stops"),
    ("break", "pass", "the best round of all"),
    ("now - best >=", "now - best >", "the best round of all"),
    ("now - best >=", "now - 2 >=", "stopped too soon"),
    ("value}))", "value}).mean())", "the prediction for the mean client"),
    ("X.assign(**{column: value})", "X", "the column was not changed"),
    (
        "return predict(X.assign(**{column: value}))",
        "X[column] = value; return predict(X)",
        "the table was overwritten",
    ),
]

test_an_exercise_names_the_slip = names_slips(SLIPS)
