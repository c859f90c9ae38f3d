import pytest

from tests.lectures.exercises import (
    names_slips,
    test_each_exercise_is_open_at_first_and_its_folded_solution_passes,  # noqa: F401
)
from tests.lectures.quoting import quotes
from tests.lectures.reseeding import holds, holds_on_other_seeds

GAIN = "(ratios - ratios.scorecard)"
SAVING = "(costs.scorecard.mean() - costs.mean())"
MONOTONE = "['monotone, depth 3']"

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "which here adds {np.mean(truth(grid) * (1 - truth(grid))):.2f}",
    "{riskier['free']:.0%} of clients become riskier",
    "drawing {draws.shape[1]:,} of our test clients",
    (f"{GAIN}{MONOTONE}", "0.029"),
    "saves TWD {(costs.scorecard - costs['monotone, depth 3']).mean():.0f} per client",
    "or {1 - costs['monotone, depth 3'].mean() / costs.scorecard.mean():.0%} of the cost",
    "The new probability is {expit(logit(0.2) + 0.1 * (4 - 2) / (10 * 0.2 * 0.8)):.3f}",
]

# The prose quotes these over seeds 1 to 16.
RANGES = {
    "paying more often looks riskier": "0.09 <= round(riskier['free'], 2) <= 0.24",
    "the gain is in the quoted range": f"0.020 <= round({GAIN}{MONOTONE}, 3) <= 0.030",
    "the saving is in the quoted range": f"30 <= round({SAVING}{MONOTONE}) <= 72",
    "stumps have about half of the gain": f"{GAIN}['monotone stumps'] >= 0.45 * {GAIN}{MONOTONE}",
    "the constraints cost little": f"abs(ratios['free, depth 3'] - ratios{MONOTONE}) < 0.01",
}

CLAIMS = {
    "variance rises with depth": "by_depth.variance.is_monotonic_increasing",
    "the stump has most bias": "by_depth['squared bias'][1] > 5 * by_depth['squared bias'].loc[2:].max()",
    "the sum is lowest in between": "by_depth.sum(axis=1).idxmin() in (2, 3)",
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
    "savings are less certain": "(savings.mean() / savings.std() < gains.mean() / gains.std()).all()",
    **RANGES,
}

test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)
test_a_claim_holds = holds(CLAIMS)
test_the_claims_hold_on_another_split = holds_on_other_seeds(CLAIMS, seeds=range(1, 5))
test_the_ranges_hold_on_the_splits_at_their_ends = holds_on_other_seeds(RANGES, seeds=[5, 6, 7, 12])


def test_the_deeper_models_are_not_shown_to_save_more_than_the_stumps(lecture):
    lead = "savings.filter(like='depth 3').sub(savings['monotone stumps'], axis=0)"
    assert lecture.value(f"{lead}.quantile(0.025).max()") < 0


def test_the_champion_is_the_scorecard_of_lecture_9(lecture):
    assert lecture.value("champion.params.round(2)") == [-1.25, -0.72, -0.46, -0.59, -0.26, -0.17]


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
