"""Lab 3's checks, tried on right answers, mistakes, blanks and ready-made steps."""

import pytest

from binclass.checks.judging import Outcome
from tests.assignments.labs import (
    OWN_LOGIT,
    GuidedLab,
    as_if_their_own,
    part_of_the_file,
    rework,
    steps_of,
    with_later_steps,
)
from tests.solving import Solver, mistakes, run_cell

LAB = "lab3_compare_classifiers"
LIBRARIES = f"""{OWN_LOGIT}
from sklearn import base, ensemble, metrics, model_selection, preprocessing
"""
# A search that is run again sees only a few clients, so that it takes a moment.
FEW_CLIENTS = """
X_train, y_train, X_test, y_test = X_train[:600], y_train[:600], X_test[:300], y_test[:300]
X, y = pd.concat([X_train, X_test]), pd.concat([y_train, y_test])
tune = lambda model, grid: GridSearchCV(model, grid, cv=folds, scoring="roc_auc").fit(X_train, y_train)
"""
SPLIT = "train_test_split(X, y"
OWN_SEARCH = 'tree_search = GridSearchCV(DecisionTreeClassifier(), {{"max_depth": [2, 3]}}, {}).fit({})'
BY_ILOC = "y.iloc[rows], p.iloc[rows]"
# The same draws as the reference's, in a third of the time.
IN_NUMPY = {BY_ILOC: "y.values[rows], dict(zip(p, p.values[rows].T))"}
FEW_DRAWS = {"p_test, 500": "p_test, 200"} | IN_NUMPY
DRAW_ROWS = "rng.integers(len(y), size=len(y))"
GAPS = 'middle_95(draws.sub(draws["logit"], axis=0))'

RIGHT = [
    ("split_rows", {"0.3, stratify=y, random_state=2005": "0.2, random_state=42"}),
    ("split_rows", {SPLIT: "train_test_split(X.assign(late=X.PAY_1 > 0), y.to_numpy() == 1"}),
    ("shared_folds", "folds = 5"),
    ("shared_folds", "folds = model_selection.KFold(4)"),
    (
        "shared_folds",
        "folds = model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=1)",
    ),
    ("shared_folds", "folds = list(model_selection.KFold(3, shuffle=True).split(X_train))"),
    ("tuning_function", {"cv=folds": "cv=folds.split(X_train, y_train)"}),
    ("tuning_function", {'"roc_auc"': '["accuracy", "roc_auc"], refit="roc_auc"'}),
    ("tuning_function", {'"roc_auc"': 'metrics.make_scorer(area_ratio, response_method="predict_proba")'}),
    ("tuning_function", {"GridSearchCV": "model_selection.RandomizedSearchCV"}),
    (
        "tuned_logit",
        "logit_search = tune(make_pipeline(base.clone(prepare).set_params(sparse_threshold=0), OwnLogit()),"
        " {'ownlogit__penalty': [1, 9]})",
    ),
    (
        "tuned_knn",
        {"StandardScaler": "preprocessing.MinMaxScaler", "Classifier()": "Classifier(weights='distance')"},
    ),
    ("tuned_tree", {'"min_samples_leaf": [20, 200, 1000]': '"max_depth": [2, 4], "criterion": ["entropy"]'}),
    (
        "tuned_forest",
        {"RandomForestClassifier(n_estimators=50": "ensemble.ExtraTreesClassifier(5, bootstrap=True"},
    ),
    (
        "tuned_svm",
        "svm_search = tune(make_pipeline(preprocessing.RobustScaler(), calibrated),"
        " {'calibratedclassifiercv__estimator__kernel': ['rbf', 'poly']})",
    ),
    ("tuned_network", {"[2, 8, 32]": "[(2,), (4, 4)]"}),
    (
        "choose_champion",
        {
            "champion = cv_scores.idxmax()": "champion = cv_scores.idxmax().upper()",
            "pd.Series({name: search.best_score_": "pd.Series({name: search.best_score_.round(4)",
        },
    ),
    ("one_look", "p_test = solved.iloc[:, ::-1].set_index(X_test.index).round(4)"),
    ("results_table", {"results.round(": "results = results.round("}),
    ("paired_draws", FEW_DRAWS | {"for name in p}": "for name in searches}"}),
    ("results_table", {"p >= TAU": "p > TAU", "}).T": "})"}),
    (
        "paired_draws",
        FEW_DRAWS | {DRAW_ROWS: "np.random.choice(len(y), len(y))", "rng =": "np.random.seed(1); _ ="},
    ),
    (
        "paired_draws",
        FEW_DRAWS
        | {DRAW_ROWS: "np.r_[tuple(rng.choice(np.flatnonzero(y == k), sum(y == k)) for k in (0, 1))]"},
    ),
    (
        "bootstrap_intervals",
        {"0.025)": "0.025, interpolation='lower')", "axis=0))": "axis=0)).drop('logit')"},
    ),
    (
        "bootstrap_intervals",
        {"quantile(0.025)": "mean() - 1.96 * table.std()", "quantile(0.975)": "mean() + 1.96 * table.std()"},
    ),
    ("bootstrap_intervals", {"0.975)})": "0.975)}).round(3)"}),
]

WRONG = [
    ("split_rows", {"X_test, y_train": "y_train, X_test"}, "parts in the wrong order"),
    ("split_rows", {SPLIT: "train_test_split(X.join(y), y"}, "outcome among the features"),
    ("split_rows", {SPLIT: "train_test_split((X - X.mean()) / X.std(), y"}, "scaled outside the pipeline"),
    (
        "split_rows",
        {"2005)": "2005); X_test = (X_test - X_test.mean()) / X_test.std()"},
        "scaled outside the pipeline",
    ),
    ("split_rows", {SPLIT: "train_test_split(X, y[::-1]"}, "outcomes shuffled"),
    ("split_rows", {"2005)": "2005); X_train, y_train = X, y"}, "parts overlap"),
    ("split_rows", {"stratify=y": "shuffle=False"}, "not split at random"),
    ("shared_folds", {", random_state=0": ""}, "folds not repeatable"),
    ("shared_folds", {"=0)": "=0).split(X_train, y_train)"}, "folds not repeatable"),
    ("shared_folds", "folds = model_selection.ShuffleSplit(3, random_state=0)", "not a set of folds"),
    ("tuning_function", {"X_train, y_train": "X, y"}, "tuned on the test rows"),
    ("tuning_function", {"X_train, y_train": "X_test, y_test"}, "tuned on the test rows"),
    (
        "tuning_function",
        {"X_train, y_train": "X_train[9:], y_train[9:]"},
        "not tuned on all the training rows",
    ),
    (
        "bootstrap_intervals",
        {"middle_95(draws)": "middle_95(pd.DataFrame([draws.mean() - 0.05, draws.mean() + 0.05]))"},
        "wrong intervals",
    ),
    ("tuning_function", {"cv=folds": "cv=3"}, "different folds"),
    ("tuning_function", {', scoring="roc_auc"': ""}, "not tuned by AUC"),
    ("tuning_function", {'"roc_auc"': "metrics.make_scorer(metrics.roc_auc_score)"}, "not tuned by AUC"),
    ("tuning_function", {"y_train)": "y_train).best_estimator_"}, "not a fitted search"),
    ("tuning_function", "tune = lambda model, grid: tree_search", "arguments ignored"),
    ("tuned_logit", {"0.01, 0.1, 1": "1"}, "nothing to tune"),
    ("tuned_tree", {"min_samples_leaf": "random_state"}, "nothing to tune"),
    ("tuned_logit", {"make_pipeline(prepare": "make_pipeline(StandardScaler()"}, "status still a number"),
    ("tuned_logit", {", (StandardScaler(), MONEY)": ""}, "columns left out"),
    (
        "tuned_knn",
        {"StandardScaler()": "make_column_transformer((StandardScaler(), MONEY))"},
        "columns left out",
    ),
    ("tuned_tree", {"random_state=0": "class_weight='balanced'"}, "classes reweighted"),
    ("choose_champion", {"idxmax": "argmax"}, "answer in the wrong form"),
    ("tuned_knn", {"StandardScaler(), ": ""}, "columns not scaled"),
    ("tuned_tree", OWN_SEARCH.format("cv=5, scoring='roc_auc'", "X_train, y_train"), "different folds"),
    ("tuned_tree", OWN_SEARCH.format("cv=folds", "X_train, y_train"), "not tuned by AUC"),
    ("tuned_tree", OWN_SEARCH.format("cv=folds, scoring='roc_auc'", "X, y"), "tuned on the test rows"),
    ("tuned_forest", "forest_search = tree_search", "wrong kind of model"),
    ("tuned_svm", {"(calibrated,": "(SVC(),", "estimator__estimator": "estimator"}, "no probabilities"),
    ("choose_champion", {"idxmax": "idxmin"}, "not the best score"),
    (
        "choose_champion",
        {"search.best_score_": "search.cv_results_['mean_test_score'].mean()"},
        "not the cross-validated scores",
    ),
    ("choose_champion", {"search.best_score_": "search.score(X_test, y_test)"}, "chosen on the test rows"),
    ("one_look", "p_test = (solved >= 0.5).astype(int)", "labels, not probabilities"),
    ("one_look", "p_test = 1 - solved", "probability of paying"),
    ("one_look", "p_test = solved * 0 + 0.22", "not this model's forecast"),
    ("one_look", "p_test = solved.sample(len(X_train), replace=True)", "scored on the training rows"),
    ("results_table", {"!= defaults": "== defaults"}, "accuracy, not error"),
    ("results_table", {"(defaults, p)": "(defaults, frozen)"}, "AUC from labels"),
    ("results_table", {"area_ratio(": "metrics.roc_auc_score("}, "AUC, not area ratio"),
    ("results_table", {"p >= TAU": "p >= 0.5"}, "threshold ignores the costs"),
    ("results_table", {"C_FP *": "10_000 *", "C_FN *": "2_000 *"}, "costs swapped"),
    ("paired_draws", FEW_DRAWS | {DRAW_ROWS: "rng.permutation(len(y))"}, "draws do not vary"),
    ("paired_draws", FEW_DRAWS | {"size=len(y)": "size=100"}, "wrong sample size"),
    ("paired_draws", FEW_DRAWS | {"y.values[rows]": "y.values"}, "draws off centre"),
    (
        "paired_draws",
        FEW_DRAWS
        | {
            "y_drawn, p_drawn[name]": "y.values[own], p[name].values[own]",
            "for name in p}": f"for name in p for own in [{DRAW_ROWS}]}}",
        },
        "draws not paired",
    ),
    ("paired_draws", IN_NUMPY | {"p_test, 500": "p_test[::-1], 200"}, "not draws of the test results"),
    ("bootstrap_intervals", {GAPS: "middle_95(draws - draws['logit'])"}, "gaps missing"),
    ("paired_draws", IN_NUMPY | {"p_test, 500": "p_test, 20"}, "too few draws"),
    ("bootstrap_intervals", {"0.025": "0.05", "0.975": "0.95"}, "90% interval"),
    ("bootstrap_intervals", {GAPS: "intervals - intervals.loc['logit']"}, "intervals subtracted"),
    ("bootstrap_intervals", {"draws.sub": "draws.rsub"}, "gaps reversed"),
]
# After this there is no data to tune on.
WAITING = {"parts in the wrong order": {"tuning_function": Outcome.WAITING}}
QUICKER = FEW_DRAWS | {
    "n_estimators=50": "n_estimators=5",
    "[0.03, 0.3, 3]": "[0.3, 3]",
    "[2, 8, 32]": "[2, 3]",
    "[0.01, 0.1, 1]": "[0.01, 0.1]",
    "[10, 100, 300]": "[10, 30]",
}


@pytest.fixture(scope="module")
def solver():
    with part_of_the_file(every=20):
        solver = Solver(LAB, LAB)
        # The reference has been probed. Later probes find the quicker `bootstrap`.
        run_cell(
            solver.template.solution("paired_draws_answer").replace(BY_ILOC, IN_NUMPY[BY_ILOC]),
            solver.namespace,
        )
        yield solver


def before_step(step, edit):
    is_slow = step.startswith("tun") or step in ("shared_folds", "choose_champion")
    before = f"{LIBRARIES}\nsolved = p_test\n"
    if is_slow:
        before += FEW_CLIENTS
    if step == "choose_champion" or (step.startswith("tuned") and "= tree_search" in edit):
        before += "tree_search = tune(DecisionTreeClassifier(), {'max_depth': [1, 2]})"
    return before


class TestAsAGuidedLab(GuidedLab):
    """The reference, the handout and senseless answers."""


@pytest.mark.parametrize(("step", "edit"), RIGHT, ids=[step for step, _ in RIGHT])
def test_a_sound_choice_earns_full_marks(solver, step, edit):
    assert mistakes(rework(solver, {step: edit}, before=before_step(step, edit))) == {}


def wrong_case(step, edit, name):
    """A mistake in part 1 has all six models tuned again."""
    is_slow = step in ("split_rows", "shared_folds", "tuning_function")
    return pytest.param(step, edit, name, id=f"{step}: {name}", marks=[pytest.mark.full] * is_slow)


@pytest.mark.parametrize(("step", "edit", "name"), [wrong_case(*case) for case in WRONG])
def test_a_mistake_is_named_and_costs_once(solver, step, edit, name):
    verdicts = with_later_steps(solver, step, edit, before_step(step, edit), QUICKER)
    verdict = verdicts.pop(step)
    assert [finding.name for finding in verdict.findings] == [name]
    assert verdict.share < 1
    # A `tune` that returns one fixed search leaves five models unbuilt.
    assert mistakes(verdicts) == WAITING.get(name, {}) or name == "arguments ignored"


def test_a_champion_that_follows_the_test_scores_is_named(solver):
    ratios = solver.namespace["results"]["area ratio"]
    loser = f"{ratios.idxmin()}_search"
    flattered = f"import copy; {loser} = copy.copy({loser}); {loser}.best_score_ = 0.99"
    edit = {"cv_scores.idxmax()": repr(ratios.idxmax())}
    verdicts = rework(solver, {"choose_champion": edit}, before=flattered)
    assert mistakes(verdicts) == {"choose_champion": "chosen on the test rows"}


@pytest.mark.parametrize("cut", ["p >= 0.5", "p > 0.5"])
def test_a_probability_of_exactly_one_half_may_fall_either_way(solver, cut):
    before = "p_test = p_test.assign(knn=np.where(y_test == 1, 0.5, 0.1))"
    assert mistakes(rework(solver, {"results_table": {"p >= 0.5": cut}}, before=before)) == {}


def test_a_broken_rule_costs_once_and_not_for_every_model(solver):
    edits = {
        "shared_folds": {", random_state=0": ""},
        "tuning_function": {'cv=folds, scoring="roc_auc").fit(X_train, y_train': "cv=2).fit(X, y"},
        "tuned_forest": {"n_estimators=50": "n_estimators=5"},
    }
    verdicts = rework(solver, edits, until="results_table", before=FEW_CLIENTS)
    assert set(mistakes(verdicts)) == {"shared_folds", "tuning_function"}


def test_every_ready_made_step_is_right_and_earns_nothing(solver):
    assert mistakes(as_if_their_own(solver, steps_of(solver)[1:], FEW_CLIENTS)) == {}
    for step in ("split_rows", "tuning_function", "choose_champion", "bootstrap_intervals"):
        assert solver.verdict_after(step, f"ready_made({step!r})").outcome == Outcome.NOT_ATTEMPTED
