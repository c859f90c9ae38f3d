from itertools import takewhile

import pytest

from autograder.core import cells
from binclass.checks.judging import Outcome
from binclass.checks.visible import VisibleChecks
from tests.solving import Solver, mistakes, run_cell

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore")]

PART_6 = "comparison choice confusion_matrices intervals"
KNN = "knn_search = GridSearchCV(KNeighborsClassifier(), {{'n_neighbors': [1, 9, 25]}}, {}).fit({})\n"
FAIR, TRAIN = "cv=folds, scoring=metric", "X_train, y_train"
KEEP = "knn = knn_search.best_estimator_\n"
BOOTSTRAP = """
from sklearn.metrics import get_scorer
score = get_scorer(metric)._score_func
says = {name: getattr(models[name], METHOD)(X_test) for name in (best, rival)}
says = {name: each[:, 1] if each.ndim == 2 else each for name, each in says.items()}
truth, rng = np.asarray(y_test), np.random.default_rng(5)
pairs = np.array([[score(truth[rows], says[name][rows]) for name in says]
                  for rows in rng.integers(len(truth), size=(300, len(truth)))])
test_score = score(truth, says[best])
interval = np.quantile(pairs[:, 0], [0.025, 0.975])
gain_interval = np.quantile(pairs[:, 0] - pairs[:, 1], [0.025, 0.975])
"""


@pytest.fixture(scope="module")
def solver():
    return Solver("hw8_models", "hw8_models")


def redo(solver, questions, replay=True, **code):
    """Verdicts after answering these questions again, with new code or edits, on top of the reference."""
    namespace, observations = dict(solver.namespace), dict(solver.reference)
    if questions.startswith(("split", "features")):  # Or the replay of the features would run every search.
        first = solver.template.solution(f"{questions.split()[0]}_answer").strip().splitlines()[-1]
        namespace["_ih"] = list(takewhile(lambda cell: first not in cell, namespace["_ih"]))
    for name in questions.split():
        edit, source = code.get(name, {}), solver.template.solution(f"{name}_answer")
        for old, new in ({source: edit} if isinstance(edit, str) else edit).items():
            assert old in source
            source = source.replace(old, new)
        run_cell(source, namespace)
        if not replay:
            namespace["_ih"] = []
        observations[name] = solver.probe(name, namespace)
    return {name: solver.checks.verdict(name, observations, solver.reference) for name in questions.split()}


def test_the_points_add_up(solver):
    scored = list(filter(cells.is_scored, solver.template.source.cells))
    assert sum(map(cells.points, scored)) == 100
    assert sum(cells.points(cell) for cell in scored if cells.is_test(cell)) == 74


def test_the_reference_earns_everything_and_the_handout_nothing(solver):
    assert mistakes(solver.verdicts_on_reference()) == {}
    outcomes = {verdict.outcome for verdict in solver.verdicts_on_handout().values()}
    assert outcomes == {Outcome.NOT_ATTEMPTED, Outcome.WAITING}


def test_the_handout_does_not_give_away_hw8(solver):
    handout = " ".join(cell.source for cell in solver.template.released.cells)
    for answer in (
        "train_test_split",
        "fit_transform",
        "confusion_matrix(",
        "predict_proba",
        "tp /",
        "np.exp",
    ):
        assert answer not in handout


RIGHT = {
    "a simpler candidate within one standard error": (
        "tree_tuning",
        "tree_search = tune(DecisionTreeClassifier(random_state=0), max_depth=[1, 2, 14])\n"
        f"tree = DecisionTreeClassifier(max_depth=1, random_state=0).fit({TRAIN})",
    ),
    "no seed": ("tree_tuning", {"random_state=0": ""}),
    "the search itself as the model": ("knn_tuning", KNN.format(FAIR, TRAIN) + "knn = knn_search"),
    "arrays, and folds as a list": (
        "knn_tuning",
        KNN.format("cv=list(folds.split(X_train, y_train))", "X_train.to_numpy(), list(y_train)") + KEEP,
    ),
    "several metrics": (
        "knn_tuning",
        KNN.format("cv=folds, scoring=['f1', metric], refit=metric", TRAIN) + KEEP,
    ),
    "a random search of a pipeline": (
        "knn_tuning",
        "from sklearn.model_selection import RandomizedSearchCV\n"
        "grid = {'kneighborsclassifier__n_neighbors': np.arange(1, 40)}\n"
        "pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())\n"
        f"knn_search = RandomizedSearchCV(pipeline, grid, n_iter=3, random_state=0, {FAIR})\n"
        f"knn = knn_search.fit({TRAIN}).best_estimator_",
    ),
    "a row for each model, and NumPy's standard deviation": (
        "comparison",
        "cv_se, cv_scores = (cv_scores.std(ddof=0) / 5**0.5).to_dict(), cv_scores.T",
    ),
    "the leader": ("choice", "best = leader"),
    "a model close behind": ("choice", "best = 'SVM'"),
    "a normal interval, in percent": (
        "intervals",
        "interval = 100 * (test_score + np.array([-1.96, 1.96]) * draws[best].std())",
    ),
}


@pytest.mark.parametrize(("question", "code"), RIGHT.values(), ids=RIGHT)
def test_a_right_answer_earns_everything(solver, question, code):
    assert mistakes(redo(solver, question, **{question: code})) == {}


@pytest.mark.parametrize(
    ("metric", "folds", "method"),
    [
        ("roc_auc", "KFold(4, shuffle=True, random_state=3)", "predict_proba"),
        ("f1", "3", "predict"),
        ("balanced_accuracy", "RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=1)", "predict"),
    ],
)
def test_other_metrics_folds_and_splits_earn_everything(solver, metric, folds, method):
    verdicts = redo(
        solver,
        " ".join(solver.reference),
        split={"1912": str(len(metric))},
        ground_rules="from sklearn.model_selection import KFold, RepeatedStratifiedKFold\n"
        f"metric, folds = {metric!r}, {folds}",
        knn_tuning={"1, 3, 5, 9, 15, 25": "1, 9", ", return_train_score=True": ""},
        tree_tuning={"1, 2, 3, 4, 5, 6, 8, 10": "2, 4"},
        forest_tuning={"n_estimators=100, random_state=0": "n_estimators=10, random_state=1"},
        svm_tuning={", gamma=[0.03, 0.3]": ""},
        network_tuning={"2000": "15", "0.3, ": ""},
        intervals="rival = cv_mean.drop('logit').idxmax() if best == 'logit' else 'logit'\n"
        + BOOTSTRAP.replace(
            "METHOD", f"{method!r} if name != 'svm' or metric != 'roc_auc' else 'decision_function'"
        ),
    )
    assert mistakes(verdicts) == {}


WRONG = {
    "scaler fitted before the split": ("features", {".fit_transform(": ".fit(titanic).transform("}),
    "folds change between models": ("ground_rules", {", random_state=0": ""}),
    "too few folds": ("ground_rules", {"n_splits=5": "n_splits=2"}),
    "scored by another metric": ("benchmark", {"scoring=metric": "scoring='f1'"}),
    "not the common folds": ("knn_tuning", KNN.format("cv=5", TRAIN) + KEEP),
    "too few candidates": ("knn_tuning", {"1, 3, 5, 9, 15, 25, 45": "9, 9, 9"}),
    "another setting tuned": (
        "knn_tuning",
        {"n_neighbors=[1, 3, 5, 9, 15, 25, 45]": "leaf_size=[10, 20, 30]"},
    ),
    "tuned on the test rows": ("knn_tuning", KNN.format(FAIR, "X_test, y_test") + KEEP),
    "not fitted on the training rows": ("knn_tuning", "knn = KNeighborsClassifier(9).fit(X_test, y_test)"),
    "model is not one of the candidates": ("knn_tuning", f"knn = KNeighborsClassifier(8).fit({TRAIN})"),
    "choice goes against the cross-validation": ("knn_tuning", f"knn = KNeighborsClassifier(1).fit({TRAIN})"),
    "wrong fold scores": (
        "comparison",
        {"[search.best_index_]": "[0 if search is knn_search else search.best_index_]"},
    ),
    "standard deviation in place of standard error": ("comparison", {" / np.sqrt(len(cv_scores))": ""}),
    "differences not paired": ("choice", "gap_se = np.hypot(cv_se, cv_se[leader])"),
    "matrix transposed": (
        "confusion_matrices",
        {"y_test, model.predict(X_test)": "model.predict(X_test), y_test"},
    ),
    "a model is missing": ("confusion_matrices", {', "network": network': ""}),
    "resamples not paired": ("intervals", {"- draws[rival]": "- draws[rival][::-1]"}),
    "gain has the wrong sign": ("intervals", {"draws[best] - draws[rival]": "draws[rival] - draws[best]"}),
    "wrong standard error": ("choice", "gap_se = 3 * gap_se"),
    "wrong rival": ("intervals", {'rival = "logit"': 'rival = "knn"'}),
    "wrong interval": ("intervals", "interval = np.percentile(draws[best], [25, 75])"),
}


@pytest.mark.parametrize("mistake", WRONG)
def test_a_mistake_is_named_and_costs_once(solver, mistake):
    question, code = WRONG[mistake]
    later = PART_6.partition(question)[2] if question in PART_6.split() else PART_6
    # The reference's searches do not fit other features or other folds.
    later = "" if question in ("features", "ground_rules") else later
    verdicts = redo(solver, f"{question} {later}", **{question: code})
    assert list(mistakes(verdicts)) == [question]
    assert [finding.name for finding in verdicts[question].findings] == [mistake]
    assert 0 < verdicts[question].share < 1


@pytest.mark.parametrize(
    ("edit", "points"),
    [
        ({"2.5, 97.5": "5, 95"}, 4),
        ({"2.5, 97.5": "0.5, 99.5"}, 4),
        ("interval = test_score + np.array([-0.05, 0.05])\ngain_interval = (-0.05, 0.05)", 2),
        ("interval = test_score + np.array([-0.04, 0.04])", 4),
        ("gain_interval = (-0.07, -0.01)", 4),
    ],
)
def test_an_interval_of_another_level_or_a_typed_one_is_wrong(solver, edit, points):
    verdict = redo(solver, "intervals", intervals=edit)["intervals"]
    assert ([finding.name for finding in verdict.findings], verdict.points(6)) == (["wrong interval"], points)


def test_a_tree_that_is_chosen_by_hand_costs_once_though_its_own_scores_are_listed(solver):
    by_hand = f"tree = DecisionTreeClassifier(max_depth=13, random_state=0).fit({TRAIN})"
    scored = {"cv_mean =": f"cv_scores['tree'] = cross_val_score(tree, {TRAIN}, {FAIR})\ncv_mean ="}
    verdicts = redo(solver, "tree_tuning comparison", tree_tuning=by_hand, comparison=scored)
    assert mistakes(verdicts) == {"tree_tuning": "model is not one of the candidates"}


def test_the_logit_must_face_its_strongest_challenger(solver):
    choose = 'rival = "logit" if best != "logit" else'
    strongest = {choose: "best = 'logit'\nrival ="}
    assert mistakes(redo(solver, "intervals", intervals=strongest)) == {}
    weakest = strongest | {"idxmax": "idxmin"}
    assert mistakes(redo(solver, "intervals", intervals=weakest)) == {"intervals": "wrong rival"}


def test_each_challenger_has_the_judges_that_share_its_points(solver):
    for name in ("knn", "tree", "forest", "svm", "network"):
        assert sum(each.weight for each in solver.checks.catalogue.judges_of(f"{name}_tuning")) == 7


def test_counting_the_training_rows_is_named(solver):
    verdicts = redo(solver, "confusion_matrices", confusion_matrices={"_test": "_train"})
    assert mistakes(verdicts) == {"confusion_matrices": "scored on the training rows"}


@pytest.mark.parametrize("slip", ["cv=5, scoring=metric", "cv=folds, scoring='f1'"])
def test_a_slip_copied_to_every_search_costs_once(solver, slip):
    code = {"knn_tuning": {FAIR: slip, "1, 3, 5, ": ""}, "tree_tuning": {"1, 2, 3, 4, 5, 6, ": "3, "}}
    assert list(mistakes(redo(solver, f"knn_tuning tree_tuning {PART_6}", **code))) == ["knn_tuning"]


@pytest.mark.parametrize("formula", ["std()", "std() / 5", "var() / 5"])
def test_a_wrong_formula_for_both_standard_errors_costs_once(solver, formula):
    comparison = {"std() / np.sqrt(len(cv_scores))": formula}
    choice = {"std() / np.sqrt(len(differences))": formula}
    assert list(mistakes(redo(solver, PART_6, comparison=comparison, choice=choice))) == ["comparison"]


def test_a_table_of_training_scores_costs_once(solver):
    assert list(mistakes(redo(solver, PART_6, comparison={"_test_score": "_train_score"}))) == ["comparison"]


def test_a_metric_that_is_not_on_offer_costs_once(solver):
    code = {"ground_rules": {'"accuracy"': '"recall"'}, "knn_tuning": {"1, 3, 5, 9, ": ""}}
    assert list(mistakes(redo(solver, "ground_rules benchmark knn_tuning", **code))) == ["ground_rules"]


def test_tuning_on_the_test_rows_is_found_by_a_replay_or_else_by_its_result(solver):
    search = "tree_search = tune(DecisionTreeClassifier(random_state=0), max_depth={})\n"
    peek = (
        f"trees = [DecisionTreeClassifier(random_state=0, **each).fit({TRAIN})"
        " for each in tree_search.cv_results_['params']]\n"
        "tree = max(trees, key=lambda each: each.score(X_test, y_test))"
    )
    lucky = {"tree_tuning": search.format([1, 2, 14]) + peek}  # The folds would have chosen the same.
    assert mistakes(redo(solver, "tree_tuning", **lucky)) == {"tree_tuning": "tuned on the test rows"}
    assert mistakes(redo(solver, "tree_tuning", replay=False, **lucky)) == {}
    misleading_test_rows = {"split": {"1912": "1"}, "tree_tuning": search.format([1, 3, 7]) + peek}
    verdicts = redo(
        solver, "split features ground_rules knn_tuning tree_tuning", False, **misleading_test_rows
    )
    assert mistakes(verdicts) == {"tree_tuning": "tuned on the test rows"}


def test_a_best_model_that_the_test_rows_chose_is_named_though_the_folds_allow_it(solver):
    peek = (
        "kept = {'tree': tree, 'svm': svm, 'network': network}\n"
        "best = max(kept, key=lambda name: kept[name].score(X_test, y_test))"
    )
    assert mistakes(redo(solver, "choice", choice=peek)) == {"choice": "chosen on the test rows"}


def test_a_best_model_needs_the_students_own_evidence(solver):
    assert mistakes(redo(solver, "choice", choice="best = 'knn'")) == {
        "choice": "choice goes against the cross-validation"
    }
    peek = "logit = tree = svm = network = None\nbest = 'forest'"
    assert mistakes(redo(solver, "choice", choice=peek)) == {"choice": "chosen on the test rows"}


def test_made_up_answers_earn_nothing(solver):
    dummy = "from sklearn.dummy import DummyClassifier as Dummy\n"
    verdicts = redo(
        solver,
        f"benchmark knn_tuning {PART_6}",
        benchmark=f"{dummy}logit, logit_scores = Dummy().fit({TRAIN}), [0.8] * 5",
        knn_tuning=f"knn_search = tune(Dummy(), random_state=[1, 2, 3])\n{KEEP}",
        comparison="cv_scores = 0 * cv_scores + 0.8\ncv_mean, cv_se = cv_scores.mean(), cv_scores.std()",
        choice="gap, gap_se, best = cv_se, cv_se, 'tree'",
        confusion_matrices="confusions = dict.fromkeys(models, [[180, 23], [30, 95]])",
        intervals="test_score, interval, gain_interval = 0.8, (0, 1), (-1, 1)",
    )
    assert {(verdict.share, verdict.outcome == Outcome.FAULT) for verdict in verdicts.values()} == {
        (0, False)
    }


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("ground_rules", "metric folds"),
        ("benchmark", "logit logit_scores"),
        ("tree_tuning", "tree tree_search"),
        ("comparison", "cv_scores cv_mean cv_se"),
        ("choice", "gap gap_se best"),
        ("confusion_matrices", "confusions"),
        ("intervals", "test_score interval gain_interval rival"),
    ],
)
def test_junk_loses_points_and_breaks_no_judge(solver, question, names):
    for name in names.split():
        for junk in ("[]", "np.nan", "{'tree': [np.nan, 1]}", "cv_scores * np.nan"):
            verdict = solver.verdict_after(question, f"{name} = {junk}")
            assert verdict.outcome == Outcome.NOT_YET, (name, junk, verdict)


def test_the_notebook_warns_of_a_wrong_kind_of_model(solver):
    checks = VisibleChecks("binclass.assignments.hw8_models")
    question = checks.catalogue.questions["tree_tuning"]
    assert checks.verdict(question, solver.namespace, {}).outcome == Outcome.PASSED
    swapped = solver.namespace | {"tree": solver.namespace["logit"]}
    assert checks.verdict(question, swapped, {}).findings[0].name == "wrong kind of model"


def test_the_model_answers_quote_the_outputs(solver):
    explanations, verdict = map(solver.template.solution, ("explanations", "verdict"))
    for name in ("knn", "tree"):
        (tn, fp), (fn, tp) = solver.namespace["confusions"][name]
        assert (
            f"{tn} who died and {tp} who survived. It wrongly predicted survival for {fp}, and death for {fn}"
            in explanations
        )
    quotes = (
        "the tree scored {cv_mean[tree]:.3f}",
        "The logit, at {cv_mean[logit]:.3f}",
        "was {test_score:.3f}, with a 95% interval from {interval[0]:.3f} to {interval[1]:.3f}",
        "from {gain_interval[0]:.3f} to {gain_interval[1]:.3f}",
    )
    assert [quote for quote in quotes if quote.format_map(solver.namespace) not in verdict] == []
