import json
import random
import shutil

import pytest

from autograder.assignments.hw8.titanic_features import coded_file
from autograder.core import cells
from autograder.core.model import Job
from autograder.demo.students import Approach, edited
from autograder.grading.run import Limits, open_runner
from binclass import data
from binclass.assignments.hw8.titanic import passengers
from binclass.checks.judging import Outcome
from binclass.checks.visible import VisibleChecks
from tests.assignments.titanic import FEMALE, MATRIX, P_TEST, RIGHT, SPLIT, WRONG, titanic_solver
from tests.paths import ROOT, outside_data
from tests.solving import Solver, mistakes, run_cell

TITANIC_RIGHT, TITANIC_WRONG = tuple(RIGHT.values()), tuple(WRONG.values())
FILLS_A_COPY = WRONG["does not keep the filled column, then patches the model's input"].edits[
    "features_answer"
]
STATSMODELS = RIGHT["statsmodels"].edits["logit_fit_answer"]
BLANK = {Outcome.NOT_ATTEMPTED, Outcome.WAITING}
FIT = "LogisticRegression()"
GUESS = "np.array([[-0.5, 0.1, -2.5, -1.0, -2.0, -0.3, 0.0]])"


@pytest.fixture(scope="module")
def solver():
    return titanic_solver()


def each(variants):
    return pytest.mark.parametrize("variant", variants, ids=lambda variant: variant.label)


def features(label, edit, mistake=None):
    """An edit to the features cell, or code to run after it."""
    edit = {"X_train.head()": edit} if isinstance(edit, str) else edit
    return Approach(label, {"features_answer": edit}, {"features": mistake} if mistake else {})


def fitted_with(options):
    return Approach(options, {"logit_fit_answer": {FIT: f"LogisticRegression({options})"}})


def by_hand(coefficients):
    return {"intercept = ": f"model.coef_ = {coefficients}\nintercept = "}


def imputed(label, before, mistake):
    return features(label, {"continuous = make": f"{before}\ncontinuous = make"}, mistake)


def visible(solver, *variants):
    namespace, checks = {}, VisibleChecks("binclass.assignments.hw8.titanic")
    solver.observe(edited(solver.template.source, variants), namespace)
    return {name: checks.verdict(each, namespace, {}) for name, each in checks.catalogue.questions.items()}


ALSO_RIGHT = (
    Approach(
        "fills gaps with a chained inplace, as Colab allows",
        {"features_answer": FILLS_A_COPY.replace("median())", "median(), inplace=True)")},
    ),
    features("arrays", "X_train, X_test = X_train.astype('float32'), X_test.to_numpy('float32')"),
    features("mode and an indicator", {'"median"': '"most_frequent", add_indicator=True'}),
    features(
        "neighbours fill the gaps",
        {'SimpleImputer(strategy="median")': "KNNImputer()", "import SimpleImputer": "import KNNImputer"},
    ),
    features("a power transform", {"StandardScaler": "PowerTransformer"}),
    features(
        "scales, then fills",
        {'SimpleImputer(strategy="median"), StandardScaler()': "StandardScaler(), SimpleImputer()"},
    ),
    features(
        "a square, an interaction and a title",
        "X_train, X_test = (X.assign(a=X.Age**2, b=X.Sex_male * X.Pclass_3,"
        " c=rows.Name.str.contains('Master')) for X, rows in ((X_train, train), (X_test, test)))",
    ),
    features("a column of ones", "X_train.insert(0, 'const', 1.0)\nX_test.insert(0, 'const', 1.0)"),
    features("overwrites the split", "train, test = X_train.reset_index(drop=True), None"),
    Approach("goes on from rounded coefficients", {"logit_fit_answer": by_hand("model.coef_.round(2)")}),
    Approach(
        "looks at the test score of an unseeded fit, and chooses nothing by it",
        {
            "logit_fit_answer": {
                FIT: "LogisticRegression(solver='saga', tol=0.01)",
                "intercept = ": "model.score(X_test, y_test)\nintercept = ",
            }
        },
    ),
    fitted_with("C=1e-4"),
    fitted_with("max_iter=8"),
    fitted_with("class_weight='balanced'"),
    fitted_with("class_weight='balanced', solver='liblinear'"),
    fitted_with("class_weight={0: 1, 1: 3}"),
    Approach(
        "resets the index, then scales the ages in place",
        {
            "split_answer": {
                "y_train, y_test =": "train, test = (rows.reset_index(drop=True) for rows in (train, test))\n"
                "y_train, y_test ="
            },
            "features_answer": {"X_train.head()": "train['Age'], test['Age'] = X_train.Age, X_test.Age"},
        },
    ),
    Approach(
        "a statsmodels formula, which renames and reorders the columns",
        {
            "logit_fit_answer": "from statsmodels.formula.api import logit\n"
            'terms = \'Age + Fare + C(Sex) + C(Pclass) + Q("{}") + Q("{}")\'.format(*X_train.columns[-2:])\n'
            "model = logit(f'Survived ~ {terms}', train.assign(**X_train)).fit()\n"
            "intercept, coefficients = model.params['Intercept'], model.params.drop('Intercept')\n"
            "p_train = model.predict()",
            "odds_answer": {"Sex_male": "C(Sex)[T.male]"},
            "predictions_answer": {"predict_proba(X_test)[:, 1]": "predict(test.assign(**X_test))"},
        },
    ),
    Approach(
        "rounds the coefficients, but not the odds ratios",
        {
            "logit_fit_answer": {"coef_[0]": "coef_[0].round(2)", "intercept_[0]": "intercept_[0].round(2)"},
            "odds_answer": {"np.exp(coefficients)": "np.exp(pd.Series(model.coef_[0], X_train.columns))"},
        },
    ),
    fitted_with("penalty='l1', solver='liblinear', C=0.05"),
    Approach(
        "the lasso shrinks the intercept to 0",
        {
            "features_answer": {'drop="first"': 'drop=["male", 3]'},
            "logit_fit_answer": {FIT: "LogisticRegression(penalty='l1', solver='liblinear', C=0.1)"},
            "odds_answer": {FEMALE: 'odds_ratios["Sex_female"]'},
        },
    ),
    Approach(
        "the lasso, with every dummy",
        {
            "features_answer": {'drop="first", ': 'drop="if_binary", '},
            "logit_fit_answer": {FIT: "LogisticRegression(penalty='l1', solver='liblinear', C=0.1)"},
        },
    ),
    fitted_with("penalty='elasticnet', l1_ratio=0.5, solver='saga', C=0.1, random_state=0"),
    Approach(
        "a pipeline that scales again",
        {
            "logit_fit_answer": {
                FIT: f"make_pipeline(StandardScaler(), {FIT})",
                "model.intercept_": "model[-1].intercept_",
                "model.coef_": "model[-1].coef_",
            },
            "odds_answer": {'odds_ratios["Sex_male"]': 'odds_ratios["Sex_male"] ** (1 / model[0].scale_[2])'},
        },
    ),
    Approach(
        "one pipeline from the raw rows",
        {
            "logit_fit_answer": {
                f"{FIT}.fit(X_train": f"make_pipeline(preprocess, {FIT}).fit(train",
                "model.intercept_": "model[-1].intercept_",
                "model.coef_": "model[-1].coef_",
                "proba(X_train)": "proba(train)",
            },
            "predictions_answer": {"X_test": "test"},
        },
    ),
)

ALSO_WRONG = (
    imputed(
        "fills with everyone's mean",
        "train, test = (rows.fillna({'Age': titanic.Age.mean()}) for rows in (train, test))",
        "imputer fitted before the split",
    ),
    imputed(
        "fills each table with its own mean",
        "train, test = (rows.fillna({'Age': rows.Age.mean()}) for rows in (train, test))",
        "imputer fitted again on the test rows",
    ),
    imputed(
        "drops passengers of unknown age",
        "train, test = train.dropna(), test.dropna()\ny_train, y_test = train.Survived, test.Survived",
        "passengers dropped",
    ),
    features("fills with zero", {'"median"': '"constant"'}, "missing ages filled with zero"),
    features("leaves out the fare", {'"Age", "Fare"': '"Age"'}, "continuous column left out"),
    features("leaves out the class", {'"Sex", "Pclass"': '"Sex"'}, "discrete column left out"),
    features(
        "recodes the test rows",
        "X_test['Sex_male'] = 1 - X_test['Sex_male']",
        "test rows prepared differently",
    ),
    Approach(
        "swaps the sexes as it renames them",
        {
            "survival_rates_answer": {
                "rate_by_class =": "rate_by_sex.index = ['Male', 'Female']\nrate_by_class ="
            }
        },
        {"survival_rates": "wrong survival rate"},
    ),
    Approach("does not shuffle", {"split_answer": {SPLIT: "shuffle=False"}}, {"split": "rows not shuffled"}),
    Approach(
        "holds out the highest fares",
        {"split_answer": {SPLIT: "shuffle=False", "split(titanic": "split(titanic.sort_values('Fare')"}},
        {"split": "rows not shuffled"},
    ),
    Approach(
        "takes the outcomes in the file's order",
        {"split_answer": {'train["Survived"],': 'train["Survived"].sort_index(),'}},
        {"split": "outcomes do not match the rows"},
    ),
    Approach(
        "reverses the coefficients",
        {"logit_fit_answer": {"coef_[0]": "coef_[0][::-1]"}},
        {"logit_fit": "coefficients do not give the probabilities"},
    ),
    Approach(
        "takes the wrong column throughout",
        {"logit_fit_answer": {"[:, 1]": "[:, 0]"}, "predictions_answer": {"[:, 1]": "[:, 0]"}},
        {"logit_fit": "probability of the wrong class"},
    ),
    Approach("stops early", fitted_with("max_iter=4").edits, {"logit_fit": "fit stops short"}),
    Approach(
        "no exponential",
        {"odds_answer": {"np.exp(coefficients)": "coefficients"}},
        {"odds": "log odds in place of odds"},
    ),
    Approach("cuts at 0.4", {"predictions_answer": {"0.5": "0.4"}}, {"predictions": "wrong threshold"}),
    Approach(
        "labels for probabilities",
        {"predictions_answer": {"predict_proba(X_test)[:, 1]": "predict(X_test)"}},
        {"predictions": "labels in place of probabilities"},
    ),
    Approach(
        "unpacks the counts backwards",
        {"confusion_counts_answer": {"tn, fp, fn, tp": "tp, fp, fn, tn"}},
        {"confusion_counts": "counts misnamed"},
    ),
    Approach(
        "accuracy of the training rows",
        {"metrics_answer": {"(tp + tn) / (tn + fp + fn + tp)": "model.score(X_train, y_train)"}},
        {"metrics": "scored on the training rows"},
    ),
    Approach(
        "gives recall's formula for precision, and F1 from that",
        {"metrics_answer": {"tp / (tp + fp)": "tp / (tp + fn)"}},
        {"metrics": "wrong precision"},
    ),
    Approach(
        "types a number that is near the training rows' specificity",
        {"metrics_answer": {"tn / (tn + fp)\n": "round(np.mean(p_train[y_train == 0] < 0.5), 2)\n"}},
        {"metrics": "wrong specificity"},
    ),
    Approach(
        "crosses two Series with different indexes",
        {"confusion_counts_answer": {MATRIX: "pd.crosstab(y_test, pd.Series(y_pred))"}},
        {"confusion_counts": "index lost"},
    ),
    Approach(
        "counts against shuffled outcomes",
        {"confusion_counts_answer": {"(y_test,": "(y_test.sort_index(),"}},
        {"confusion_counts": "wrong counts"},
    ),
    *(
        Approach(
            f"fits {model}",
            {
                "logit_fit_answer": STATSMODELS.replace("Logit", model),
                "predictions_answer": {P_TEST: "model.predict(sm.add_constant(X_test))"},
            },
            {"logit_fit": "another model than the logit"},
        )
        for model in ("Probit", "OLS")
    ),
    Approach(
        "takes labels for probabilities throughout",
        {
            "logit_fit_answer": {"predict_proba(X_train)[:, 1]": "predict(X_train)"},
            "predictions_answer": {P_TEST: "model.predict(X_test)"},
        },
        {"logit_fit": "labels in place of probabilities"},
    ),
    Approach(
        "predicts the test rows in another order",
        {"predictions_answer": {"(X_test)": "(X_test.sort_index())"}},
        {"predictions": "predictions are not the model's"},
    ),
    Approach(
        "gives a coefficient for the odds ratio",
        {"odds_answer": {FEMALE: '-coefficients["Sex_male"]'}},
        {"odds": "log odds in place of odds"},
    ),
    features(
        "loses the index in scaling, and fills the gaps that follow",
        "for X in (X_train, X_test):\n"
        "    X[['Age', 'Fare']] = pd.DataFrame(X[['Age', 'Fare']].to_numpy())\n"
        "X_train, X_test = X_train.fillna(0), X_test.fillna(0)",
        "index lost",
    ),
    features(
        "adds columns to a scaled table that has no index",
        "X_train, X_test = (X.reset_index(drop=True).assign(Sex_male=X.Sex_male).fillna(0)"
        " for X in (X_train, X_test))",
        "index lost",
    ),
    Approach(
        "picks the penalty by the loss on the test rows",
        {
            "logit_fit_answer": {
                f"model = {FIT}.fit(X_train, y_train)": "from sklearn.metrics import log_loss\n"
                "fits = [LogisticRegression(C=C).fit(X_train, y_train) for C in (0.01, 1)]\n"
                "model = min(fits, key=lambda fit: log_loss(y_test, fit.predict_proba(X_test)))"
            }
        },
        {"logit_fit": "tuned on the test rows"},
    ),
    Approach(
        "skips the AUC",
        {"metrics_answer": {"roc_auc = ": "_ = ", "{roc_auc:.3f}": ""}},
        {"metrics": "part missing or in the wrong form"},
    ),
)


def test_the_points_add_up(solver):
    scored = list(filter(cells.is_scored, solver.template.source.cells))
    assert sum(map(cells.points, scored)) == 55
    assert sum(cells.points(cell) for cell in scored if cells.is_test(cell)) == 38


def test_the_reference_earns_everything(solver):
    assert mistakes(solver.verdicts_on_reference()) == {}
    assert mistakes(visible(solver)) == {}


@pytest.mark.full
def test_the_real_grader_sees_what_these_tests_see(solver):
    with open_runner(ROOT, "hw8", Limits(), private=[ROOT]) as runner:
        run = runner.run(Job("hw8", solver.template.source, solver.checks.probes_in(solver.template.source)))

    def to_six_decimals(observations):
        return {
            name: json.loads(
                each.to_json(), parse_float=lambda text: round(float(text), 6), parse_constant=str
            )
            for name, each in observations.items()
        }

    assert to_six_decimals(run.observations) == to_six_decimals(solver.reference)


def test_a_system_that_cannot_replay_leaves_the_features_unscored(solver, monkeypatch):
    monkeypatch.delattr("os.fork")
    assert solver.verdicts(until="features")["features"].points(9) is None


def test_the_handout_is_not_attempted(solver):
    assert {verdict.outcome for verdict in solver.verdicts_on_handout().values()} == BLANK


@each(TITANIC_RIGHT + ALSO_RIGHT)
def test_a_right_answer_earns_everything(solver, variant):
    assert mistakes(solver.verdicts(variant)) == {}


@each(TITANIC_WRONG + ALSO_WRONG)
def test_a_mistake_is_named_and_costs_once(solver, variant):
    verdicts = solver.verdicts(variant)
    assert mistakes(verdicts) == variant.mistakes
    [lost] = (verdicts[name] for name in variant.mistakes)
    assert len(lost.findings) == 1
    assert lost.share < 1
    assert lost.share > 0 or "baseline" in variant.mistakes


@pytest.mark.parametrize(
    "variant",
    [
        Approach("types plausible coefficients", {"logit_fit_answer": by_hand(GUESS)}, {"logit_fit": True}),
        Approach(
            "types coefficients that fit nothing, and works on from them",
            {
                "logit_fit_answer": "intercept, coefficients = 0.5, pd.Series(-0.4, X_train.columns)\n"
                "p_train = 1 / (1 + np.exp(-intercept - X_train @ coefficients))",
                "predictions_answer": {P_TEST: "1 / (1 + np.exp(-intercept - X_test @ coefficients))"},
            },
            {"logit_fit": True},
        ),
        Approach(
            "counts the truth against itself",
            {"confusion_counts_answer": {"y_pred)": "y_test)"}},
            {"confusion_counts": True},
        ),
        features("sorts the rows", "X_train, X_test = X_train.sort_index(), X_test.sort_index()", True),
        Approach(
            "fits the dead", {"logit_fit_answer": {", y_train)": ", 1 - y_train)"}}, {"logit_fit": True}
        ),
    ],
    ids=lambda variant: variant.label,
)
def test_a_mistake_that_spoils_the_model_still_costs_once(solver, variant):
    assert mistakes(solver.verdicts(variant)).keys() == variant.mistakes.keys()


def test_tables_that_are_joined_by_different_indexes_are_named(solver):
    join = "X_train = pd.concat([X_train.iloc[:, :2].reset_index(drop=True), X_train.iloc[:, 2:]], axis=1)"
    assert [each.name for each in solver.verdict_after("features", join).findings] == ["index lost"]


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.full] * (seed > 4)) for seed in range(25)]
)
def test_right_answers_combine_on_any_split(solver, seed):
    chance = random.Random(seed)
    size = chance.choice([0.1, 0.2, 0.25, 0.3, 0.4])
    chosen = [Approach("a split", {"split_answer": {SPLIT: f"test_size={size}, random_state={seed}"}})]
    for variant in chance.sample(TITANIC_RIGHT, 10):
        if not any(variant.edits.keys() & other.edits.keys() for other in chosen):
            chosen.append(variant)
    assert mistakes(solver.verdicts(*chosen)) == {}, [variant.label for variant in chosen]


def test_a_gap_that_scaling_spreads_over_a_column_is_one_mistake(solver):
    verdict = solver.verdict_after(
        "features", "X_train, X_test = (X.assign(Age=np.nan) for X in (X_train, X_test))"
    )
    assert [finding.name for finding in verdict.findings] == ["missing values remain"]


def test_the_notebook_warns_of_what_needs_no_answer_and_keeps_quiet_on_the_rest(solver):
    told = WRONG["counts the training rows"], WRONG["trains on everyone"]
    assert mistakes(visible(solver, *told)) == {**told[0].mistakes, **told[1].mistakes}
    assert mistakes(visible(solver, WRONG["transposes the matrix"], WRONG["does not scale"])) == {}


@pytest.fixture
def other_edition(tmp_path, monkeypatch):
    shutil.copy(outside_data("titanic-887.csv"), tmp_path / "titanic.csv")
    monkeypatch.setattr(data, "FOLDER", tmp_path)
    passengers.cache_clear()
    coded_file.cache_clear()
    yield
    passengers.cache_clear()
    coded_file.cache_clear()


def test_the_checks_follow_another_edition_of_the_data(other_edition):
    solver = Solver("hw8", "2_titanic")
    assert solver.namespace["shape"] == (887, 8)
    assert mistakes(solver.verdicts_on_reference()) == {}
    typed = Approach("typed", {"overview_answer": {"titanic.shape": "1309, 8"}})
    assert mistakes(solver.verdicts(typed, until="overview"))
    for variant in TITANIC_RIGHT[5:8] + TITANIC_WRONG[4:6]:
        assert mistakes(solver.verdicts(variant)) == variant.mistakes


def test_the_model_answers_quote_the_outputs(solver):
    text = " ".join(cell.source for cell in solver.template.source.cells if cells.is_manual(cell))
    namespace = dict(solver.namespace)
    run_cell("years = preprocess['continuous'][-1].scale_[0]", namespace)
    quotes = (
        "{survival_rate:.0%} of the passengers",
        "{rate_by_sex[female]:.0%} of the women lived, against {rate_by_sex[male]:.0%}",
        "from {rate_by_class[1]:.0%} in first to {rate_by_class[2]:.0%} in second and {rate_by_class[3]:.0%}",
        "({rate_by_age[child]:.0%}) than adults ({rate_by_age[adult]:.0%})",
        "about {odds_ratio_female:.0f} times",
        "were {odds_ratios[Pclass_2]:.2f} times",
        "{years:.1f} years. Being that much older multiplies the odds by {odds_ratios[Age]:.2f}",
        "{tn} **true negatives",
        "{fp} **false positives",
        "{fn} **false negatives",
        "{tp} **true positives",
        "precision of {precision:.2f}",
    )
    assert [quote for quote in quotes if quote.format_map(namespace) not in text] == []
