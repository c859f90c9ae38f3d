import pytest

from tests.lectures.exercises import (
    names_slips,
    test_each_exercise_is_open_at_first_and_its_folded_solution_passes,  # noqa: F401
)
from tests.lectures.quoting import quotes

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "gets {error(logit):.1%} of the validation points wrong",
    "wrong on only {error(neighbours['k = 15']):.1%}",
    "from {auc(raw, valid, defaulted_valid):.2f} to {auc(scaled, valid, defaulted_valid):.2f}",
    "{defaulted.sum()} of {len(defaulted):,} clients default",
    "approx {gini(defaulted.mean()):.4f}",
    "{counts.clients[False]}}}{{4000}} \\times {gini(counts.share[False]):.4f}",
    "{counts.clients[True]}}}{{4000}} \\times {gini(counts.share[True]):.4f}",
    "approx {search['delay'][1.5]:.3f}",
    "The cut at {search['delay'].idxmax()}, which",
    "By depth {pd.DataFrame(errors).T.training.idxmin()} every leaf is pure",
    "lowest at depth {pd.DataFrame(errors).T.validation.idxmin()}, with {errors[6]['validation']:.1%}",
    "rises to {errors[12]['validation']:.1%}",
    "wrong on {np.mean(vote != y_valid):.1%} of the validation points, against {typical:.1%}",
    "out-of-bag estimate, {1 - forest.oob_score_:.1%}",
    "those {many:,} columns",
    "about {aucs.max() - aucs.Logit:.2f} over the logit",
]


test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)

SLIPS = [
    ("side.mean() * entropy", "0.5 * entropy", "the sides count equally"),
    ("entropy(", "gini(", "the Gini gain"),
    ("entropy(y.mean()) - after", "after", "the entropy after the split"),
    (
        "error(KNeighborsClassifier(k).fit(X, y))",
        "-KNeighborsClassifier(k).fit(X, y).score(X, y)",
        "chosen on the training rows",
    ),
    ("min(candidates", "max(candidates", "the worst k"),
    (
        "min(candidates, key=lambda k: ",
        "np.argmin([error(KNeighborsClassifier(k).fit(X, y)) for k in candidates])  # ",
        "a position in the list",
    ),
    ("svm.intercept_ + ", "", "no intercept"),
]

test_an_exercise_names_the_slip = names_slips(SLIPS)


def test_the_middle_setting_beats_both_extremes(lecture):
    assert lecture.value("min(neighbours, key=lambda name: error(neighbours[name]))") == "k = 15"
    assert lecture.value("min(widths, key=lambda name: error(widths[name]))") == "RBF, γ = 1"


def test_noise_comes_first_by_impurity_and_last_by_permutation(lecture):
    assert lecture.value("importance.idxmax()") == ["noise", "delay"]
    assert lecture.value("importance['fall in validation AUC'].idxmin()") == "noise"


def test_with_larger_leaves_the_delay_comes_first_by_impurity(lecture):
    forest = "RandomForestClassifier(100, min_samples_leaf=20, random_state=0).fit(noisy_train, defaulted)"
    assert lecture.value(f"noisy_train.columns[{forest}.feature_importances_.argmax()]") == "delay"


def test_the_sigmoid_kernel_does_worse_than_a_line(lecture):
    assert lecture.value("error(kernels['Sigmoid']) > error(kernels['Linear'])")


def test_on_real_clients_the_forest_leads_and_the_rbf_machine_comes_last(lecture):
    assert lecture.value("aucs.idxmax(), aucs.idxmin()") == ["Forest, leaves of 20 or more", "SVM, RBF"]


def test_the_test_points_are_new_and_confirm_the_validation_errors(lecture):
    assert lecture.value("np.intersect1d(X_test, points)") == []
    gaps = lecture.value("[1 - model.score(X_test, y_test) - error(model) for model in gallery.values()]")
    assert gaps == pytest.approx([0] * 6, abs=0.01)


def test_a_gentler_sigmoid_kernel_is_about_as_good_as_a_line(lecture):
    gentler = lecture.value("error(SVC(kernel='sigmoid', gamma=0.1).fit(X, y))")
    assert gentler == pytest.approx(lecture.value("error(kernels['Linear'])"), abs=0.01)


@pytest.mark.seeds
def test_other_samples_often_prefer_the_other_cut(lecture):
    samples = "(credit.sample(4000, random_state=seed) for seed in range(10))"
    assert lecture.value(f"[gains(s.delay, s[data.DEFAULT]).idxmax() for s in {samples}]").count(1.5) >= 4


def test_the_worked_answers_agree_with_the_lectures_own_functions(lecture):
    vote = "knn(0, np.array([[1], [4], [-4]]), np.array([1, 0, 0]), 3, weights)"
    assert lecture.value(f"[{vote} for weights in ('uniform', 'distance')]") == pytest.approx([1 / 3, 2 / 3])
    split = "gain(np.arange(10) < 4, np.array([1, 1, 1, 0, 1, 0, 0, 0, 0, 0]))"
    assert lecture.value(split) == pytest.approx(0.163, abs=5e-4)
