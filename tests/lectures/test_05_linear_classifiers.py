import pytest

from tests.lectures.quoting import quotes

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "tree makes {np.sum(cross_val_predict(tree, X, y, cv=LeaveOneOut()) != y)} mistakes",
    "and the logit {mistakes}.",
    "a sepal {cm[ROW, 0]} cm long",
    "least squares has turned by {turns.squared.iloc[-1]:.0f} degrees",
    "{turns.squared.iloc[0]:.0f} degrees for squared loss, {turns.logistic.iloc[0]:.0f} for logistic",
    "and {turns.hinge.iloc[0]:.0f} for hinge",
    "the logit finds {recall['Rows count equally'].logistic:.0%}",
    "least squares {recall['Rows count equally'].squared:.0%}",
    "and the SVM {recall['Rows count equally'].hinge:.0%}",
    "the other {len(y) - len(hard.support_)} are spectators",
    "from {2 / np.linalg.norm(hard.coef_):.2f} to {2 / np.linalg.norm(soft.coef_):.2f} standard",
    "rest on {len(soft.support_)} flowers",
    "below about {round(lowest_limit, -3):,.0f} TWD",
    "flagging {flag.mean():.0%} of its clients",
]


test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)


def test_a_point_far_on_its_own_side_turns_only_least_squares(lecture):
    assert lecture.value("turns[['logistic', 'hinge']].iloc[-1].max()") < 0.1


def test_weights_restore_the_recall_of_the_rare_class(lecture):
    assert lecture.value("recall['Classes count equally'].min()") >= 0.95


def test_the_cost_based_line_flags_everyone_who_is_late(lecture):
    assert lecture.value("flag[test.late > 0].all()")


def test_the_cost_based_line_saves_a_fifth(lecture):
    usual = "np.where(y_test == 1, c_fn * (1 - scorecard.predict(test)), c_fp * scorecard.predict(test))"
    assert lecture.value(f"1 - cost / {usual}.mean()") == pytest.approx(0.2, abs=0.01)


def test_the_slider_cell_runs_and_draws_across_its_range(lecture):
    (cell,) = [cell for cell in lecture.cells if "skip-execution" in cell.metadata.get("tags", [])]
    assert "application/vnd.jupyter.widget-view+json" in lecture.run(cell.source)[-1].data
    for length, width in [(5.8, 2.7), (0.5, 0.5), (0.5, 10), (20, 0.5), (20, 10)]:
        (output,) = lecture.run(f"move_flower({length}, {width})")
        assert "image/png" in output.data


def test_the_slider_can_drag_the_hinge_line_across_other_flowers(lecture):
    wrong = "np.sum((score(fit_all(mistyped(0.5, 0.5), y)['hinge'], X) >= 0) != y)"
    assert lecture.value(wrong) > 1
