import pytest

from tests.lectures.exercises import (
    names_slips,
    test_each_exercise_is_open_at_first_and_its_folded_solution_passes,  # noqa: F401
)
from tests.lectures.quoting import quotes

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "tree makes {np.sum(cross_val_predict(tree, X, y, cv=LeaveOneOut()) != y)} mistakes",
    "and the logit {mistakes},",
    "a sepal {cm[ROW, 0]} cm long",
    "turns least squares by {turned.squared[58].min():.0f} degrees",
    "turns least squares by {turned.squared[58].max():.0f} degrees",
    "The logit turns {turned.logistic[0.58, 0.1]:.0f} degrees",
    "but {turned.logistic[0.58, 0.0001]:.0f} at",
    "the logit finds {recall.logistic['Rows count equally', 0.1]:.0%}",
    "and {recall.logistic['Rows count equally', 0.0001]:.0%} at",
    "the other {len(y) - len(hard.support_)} play no part",
    "from {2 / np.linalg.norm(hard.coef_):.2f} to {2 / np.linalg.norm(soft.coef_):.2f} standard",
    "rests on {len(soft.support_)} flowers",
    "below about {round(lowest_limit, -3):,.0f} TWD",
    "flagging {flag.mean():.0%} of its clients",
]


test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)

SLIPS = [
    ("-2 * np.maximum(0, 1 - m)", "2 * np.maximum(0, 1 - m)", "the wrong sign"),
    ("np.maximum(0, 1 - m)", "(1 - m)", "the slope of squared loss"),
    ("norm(beta[1:])", "norm(beta)", "the intercept is in the norm"),
    (" / np.linalg.norm(beta[1:])", "", "the score itself"),
    ("score(beta, X)", "abs(score(beta, X))", "no minus sign"),
    ("[:, 1]", "[:, 0]", "the probability of y = 0"),
    ("C=np.inf", "", "the default penalty"),
]

test_an_exercise_names_the_slip = names_slips(SLIPS)


def test_a_point_far_on_its_own_side_turns_only_least_squares(lecture):
    assert lecture.value("turned.loc[58, ['logistic', 'hinge']].max(axis=None)") < 0.1


def test_the_penalty_decides_which_line_a_point_on_the_wrong_side_turns_most(lecture):
    assert lecture.value("turned.loc[0.58].idxmax(axis=1)[[0.1, 0.0001]]") == ["squared", "logistic"]
    assert lecture.value("turned.loc[0.58].min(axis=None)") > 5


def test_a_weaker_penalty_frees_the_logit_and_hardly_changes_least_squares(lecture):
    growth = lecture.value("{name: norms[0.0001][name] / norms[0.1][name] for name in LOSS}")
    assert growth["squared"] < 1.1 and growth["logistic"] > 5


def test_where_classes_overlap_an_unweighted_svm_may_never_predict_the_rare_one(lecture):
    lecture.run("limits, outcomes = train[['doublings']][:500], y_train[:500]")
    assert lecture.value("SVC(kernel='linear', C=0.2).fit(limits, outcomes).predict(limits).sum()") == 0


def test_weights_restore_the_recall_of_the_rare_class(lecture):
    assert lecture.value("recall.loc['Classes count equally'].min(axis=None)") >= 0.95


def test_the_cost_based_line_flags_everyone_who_is_late(lecture):
    assert lecture.value("flag[test.late > 0].all()")


def test_the_cost_based_line_saves_a_fifth(lecture):
    usual = "np.where(y_test == 1, c_fn * (1 - scorecard.predict(test)), c_fp * scorecard.predict(test))"
    assert lecture.value(f"1 - cost / {usual}.mean()") == pytest.approx(0.2, abs=0.01)


def test_the_slider_cell_runs_and_draws_across_its_range(lecture):
    (cell,) = [cell for cell in lecture.cells if "explore(" in cell.source]
    assert "application/vnd.jupyter.widget-view+json" in lecture.run(cell.source)[-1].data
    for length, width in [(5.8, 2.7), (0.5, 0.5), (0.5, 10), (20, 0.5), (20, 10)]:
        (output,) = lecture.run(f"move_flower({length}, {width})")
        assert "image/png" in output.data


def test_the_slider_can_drag_the_hinge_line_across_other_flowers(lecture):
    wrong = "np.sum((score(fit_all(mistyped(0.5, 0.5), y)['hinge'], X) >= 0) != y)"
    assert lecture.value(wrong) > 1
