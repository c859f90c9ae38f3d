"""Lab 2's checks, tried on right answers, mistakes, blanks and ready-made steps."""

import matplotlib.pyplot as plt
import pandas as pd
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
from tests.solving import Solver, mistakes

LAB = "lab2_credit_default"
LIBRARIES = f"""{OWN_LOGIT}
import statsmodels.api as sm
from sklearn import model_selection, preprocessing, tree
"""
FIT_PAPER = 'paper_model.fit(train[PREDICTORS], train["default"])'
FIT_SCORECARD = 'scorecard.fit(train[CONDUCT], train["default"])'
BY_STATSMODELS = """
fit = sm.Logit(train["default"], sm.add_constant(train[PREDICTORS])).fit(disp=False)
p_paper = fit.predict(sm.add_constant(test[PREDICTORS]))
"""
BY_HAND = """
scaler = StandardScaler().fit(train[PREDICTORS])
fit = LogisticRegression().fit(scaler.transform(train[PREDICTORS]), train["default"])
p_paper = fit.predict_proba(scaler.transform(test[PREDICTORS]))[:, 1:]
"""
ONE_MORE_UNIT = """
rows = drivers(train)
def change(name):
    start = 0 if rows[name].nunique() == 2 else rows[name]
    low, high = (explained.predict(rows.assign(**{name: start + step})) for step in (0, 1))
    return (high - low).mean()
effects = pd.Series({name: change(name) for name in rows.columns[1:]})
"""
FORMULA_FIT = "smf.logit(formula, drivers(train))"
# The model answers end by showing a result, which some other models do not have.
NOT_SHOWN = {"print(": "# print("}
NOT_SCORED = {'score(test["default"], p_paper)': "{}"}
NO_INTERCEPT_DROPPED = {'.drop("Intercept")': ""}
MATRIX = 'metrics.confusion_matrix(test["default"], frozen)'

RIGHT = [
    (
        "clean_codes",
        "clients = credit.assign(EDUCATION=credit.EDUCATION.where(credit.EDUCATION.between(1, 4), 4),"
        " MARRIAGE=credit.MARRIAGE.replace(0, 3).astype('category')).set_index('ID').iloc[::-1]",
    ),
    ("split_clients", "test = clients.sample(frac=0.1); train = clients.drop(test.index)"),
    ("split_clients", {"test_size=0.3": "test_size=0.5"}),
    ("status_rates", "rate_by_status = train.groupby('PAY_1')[['default']].mean().round(3)"),
    (
        "status_rates",
        "rate_by_status = pd.crosstab(train.PAY_1, train.default, normalize='index')[1].to_dict()",
    ),
    (
        "paper_measures",
        "score = lambda y, p: pd.Series({'area_ratio': 2 * metrics.roc_auc_score(y, p) - 1,"
        " 'Error': 1 - metrics.accuracy_score(y, p >= 0.5)}).round(3)",
    ),
    ("status_rates", {".mean()": ".mean() * 100"}),
    ("paper_measures", {"np.mean(": "100 * np.mean("}),
    ("driver_effects", {'["dy/dx"]': '["dy/dx"] * 100'}),
    ("group_errors", {".T\n": ".T * 100\n"}),
    ("paper_logit", BY_STATSMODELS),
    ("paper_logit", BY_HAND),
    ("paper_logit", {"StandardScaler": "preprocessing.MinMaxScaler"}),
    ("paper_logit", {"StandardScaler": "preprocessing.RobustScaler", "Regression()": "Regression(C=np.inf)"}),
    (
        "category_pipeline",
        {"StandardScaler": "preprocessing.MinMaxScaler", '"ignore"': '"ignore", drop="first"'},
    ),
    ("category_pipeline", {'"ignore"': '"infrequent_if_exist", min_frequency=50', "train[CONDUCT]": "train"}),
    ("category_pipeline", {"StandardScaler()": "preprocessing.QuantileTransformer(n_quantiles=20)"}),
    (
        "category_pipeline",
        {"LogisticRegression(max_iter=1000)": "OwnLogit()", '"ignore"': '"ignore", sparse_output=False'}
        | NOT_SHOWN,
    ),
    (
        "category_pipeline",
        {"scorecard.fit(": "scorecard = model_selection.GridSearchCV(scorecard, {}, cv=2).fit("} | NOT_SHOWN,
    ),
    ("scorecard_forecast", "p_hat = list(1 - scorecard.predict_proba(test[CONDUCT])[:, 0])"),
    ("scorecard_forecast", "p_hat = np.matrix(scorecard.predict_proba(test[CONDUCT])[:, 1:])"),
    (
        "driver_odds",
        {FORMULA_FIT: "sm.Logit(train.default, sm.add_constant(drivers(train).iloc[:, 1:]))"}
        | NO_INTERCEPT_DROPPED,
    ),
    ("driver_odds", {FORMULA_FIT: "smf.glm(formula, drivers(train), family=sm.families.Binomial())"}),
    ("driver_odds", {"ends[0]": "explained.params - 1.96 * explained.bse"}),
    ("driver_effects", {"dummy=True": "dummy=True, count=True"}),
    ("driver_effects", ONE_MORE_UNIT),
    ("category_pipeline", {"max_iter=1000": "C=0.03, penalty='l1', solver='liblinear', random_state=0"}),
    (
        "freeze_rule",
        {MATRIX: "pd.crosstab(test.default, frozen)", "p_hat >= tau": "(p_hat > tau).astype(float)"},
    ),
    ("freeze_rule", {"C_FP / (C_FP + C_FN)": "0.167", MATRIX: f"{MATRIX}.tolist()"}),
    ("policy_costs", {"costs.round()": "costs = costs.round().iloc[::-1].to_dict()"}),
    ("group_errors", {".T\n": ".round(3)\n"}),
]

WRONG = [
    ("clean_codes", "clients = credit.copy()", "undocumented codes remain"),
    ("clean_codes", "clients = credit[credit.EDUCATION.between(1, 4)]", "clients dropped"),
    ("clean_codes", {"[0, 5, 6]": "[5, 6]"}, "wrong recoding"),
    ("clean_codes", {"credit.copy()": "credit.assign(PAY_1=credit.PAY_1.clip(0))"}, "status recoded"),
    ("clean_codes", "clients = credit.copy(); clients[clients.MARRIAGE == 0] = 3", "rows overwritten"),
    ("clean_codes", {"credit.copy()": "credit.drop(columns='AGE')"}, "column missing"),
    (
        "split_clients",
        "train, test = clients[clients.ID <= 21000], clients[clients.ID > 21000]",
        "not split at random",
    ),
    ("split_clients", {"split(clients": "split(credit"}, "cleaning lost"),
    ("split_clients", "train, test = clients, clients.sample(frac=0.3)", "parts overlap"),
    ("split_clients", "train, test = clients[::3], clients[1::3]", "clients lost"),
    ("split_clients", {"train, test =": "test, train ="}, "test share out of range"),
    ("status_rates", {"train.": "clients."}, "test rows explored"),
    ("status_rates", {".mean()": ".sum()"}, "wrong denominator"),
    ("paper_measures", {"!= y": "== y"}, "accuracy, not error"),
    ("paper_measures", {"score(y, p) - 1": "score(y, p >= 0.5) - 1"}, "AUC from labels"),
    (
        "paper_measures",
        {"2 * metrics.roc_auc_score(y, p) - 1": "metrics.roc_auc_score(y, p)"},
        "AUC, not area ratio",
    ),
    ("paper_measures", "score = lambda y, p: {'error': 0.18, 'area ratio': 0.44}", "wrong error rate"),
    ("paper_measures", {"return ": "result = "}, "nothing returned"),
    (
        "paper_logit",
        {"predict_proba(test": "predict_proba(train"} | NOT_SCORED,
        "scored on the training rows",
    ),
    ("paper_logit", {FIT_PAPER: FIT_PAPER.replace("train", "clients")}, "fitted on the test rows"),
    ("paper_logit", {"PREDICTORS": "[*PREDICTORS, 'default']"}, "outcome among the features"),
    ("paper_logit", {"PREDICTORS": "CONDUCT"}, "wrong columns"),
    ("paper_logit", {"[:, 1]": "[:, 0]"}, "probability of paying"),
    ("paper_logit", {"[:, 1]": ""} | NOT_SCORED, "both columns kept"),
    ("paper_logit", {"[:, 1]": ".argmax(axis=1)"}, "labels, not probabilities"),
    ("paper_logit", {"Regression()": "Regression(class_weight='balanced')"}, "classes reweighted"),
    ("paper_logit", {"StandardScaler(), ": ""}, "not the paper's logit"),
    ("paper_logit", "p_paper = np.full(len(test), 0.22)", "not the paper's logit"),
    ("paper_logit", BY_STATSMODELS.replace("sm.add_constant", ""), "no intercept"),
    (
        "paper_logit",
        BY_HAND.replace("transform(test", "fit_transform(test").replace("1:]", "1]"),
        "scaler refitted on the test rows",
    ),
    (
        "category_pipeline",
        {'OneHotEncoder(handle_unknown="ignore")': "StandardScaler()"},
        "status still a number",
    ),
    ("category_pipeline", {"STATUS": "STATUS[:1]", "MONEY": "CONDUCT[1:]"}, "status still a number"),
    (
        "category_pipeline",
        "train = pd.get_dummies(train, columns=STATUS);"
        "scorecard = make_pipeline(LogisticRegression()).fit(train.filter(like='PAY_1'), train.default)",
        "column missing",
    ),
    ("category_pipeline", {"STATUS": "STATUS[:1]"}, "columns left out"),
    ("category_pipeline", {"(StandardScaler(), MONEY),": ""}, "columns left out"),
    ("category_pipeline", {"MONEY": "MONEY[:1]", "[CONDUCT]": "[CONDUCT[:7]]"}, "columns left out"),
    ("category_pipeline", {'handle_unknown="ignore"': ""}, "fails on a new status"),
    ("category_pipeline", {"train[": "clients["}, "fitted on the test rows"),
    (
        "category_pipeline",
        {FIT_SCORECARD: "scorecard[-1].fit(prepare.fit(clients).transform(train), train.default)"},
        "prepared before the split",
    ),
    (
        "category_pipeline",
        {"MONEY": "[*MONEY, 'default']", "train[CONDUCT]": "train"},
        "outcome among the features",
    ),
    ("category_pipeline", {"MONEY": "[*MONEY, 'SEX']", "train[CONDUCT]": "train"}, "not conduct alone"),
    ("category_pipeline", {"max_iter=1000": "class_weight='balanced'"}, "classes reweighted"),
    ("category_pipeline", {"StandardScaler()": "'passthrough'", "max_iter=1000": "max_iter=20"}, "poor fit"),
    (
        "category_pipeline",
        {"LogisticRegression(max_iter=1000)": "tree.DecisionTreeClassifier(max_depth=1)"} | NOT_SHOWN,
        "not a logit",
    ),
    (
        "category_pipeline",
        "scorecard = make_pipeline(StandardScaler(), LogisticRegression())"
        ".fit(pd.get_dummies(train[CONDUCT], columns=STATUS), train.default)",
        "prepared outside the pipeline",
    ),
    (
        "scorecard_forecast",
        "p_hat = scorecard.predict_proba(train[CONDUCT])[:, 1]",
        "scored on the training rows",
    ),
    ("scorecard_forecast", "p_hat = scorecard.predict(test[CONDUCT])", "labels, not probabilities"),
    ("scorecard_forecast", "p_hat = p_paper", "not the scorecard's forecast"),
    ("driver_odds", {"np.exp": ""}, "log-odds, not odds ratios"),
    ("driver_odds", {"log2_limit": "log2_limit - 1"} | NO_INTERCEPT_DROPPED, "no intercept"),
    ("driver_odds", {"smf.logit": "smf.probit"}, "not the logit asked for"),
    ("driver_odds", {"drivers(train)": "drivers(clients)"}, "not fitted on the training rows"),
    ("driver_odds", {"conf_int()": "conf_int(0.1)"}, "wrong intervals"),
    ("driver_effects", {"overall": "mean"}, "effects at the mean"),
    ("driver_effects", {", dummy=True": ""}, "derivative of a dummy"),
    ("driver_effects", "effects = explained.params", "coefficients, not effects"),
    ("freeze_rule", {"C_FP /": "C_FN /"}, "costs swapped"),
    ("freeze_rule", {"C_FP / (C_FP + C_FN)": "0.5"}, "threshold ignores the costs"),
    ("freeze_rule", {"C_FP / (C_FP + C_FN)": "0.155"}, "threshold not from the costs"),
    ("freeze_rule", {"p_hat >= tau": "scorecard.predict(test[CONDUCT])"}, "threshold not applied"),
    ("freeze_rule", {MATRIX: f"{MATRIX}.T"}, "matrix transposed"),
    ("freeze_rule", {MATRIX: "pd.crosstab(train.default, train.PAY_1 > 0)"}, "scored on the training rows"),
    ("policy_costs", {"np.mean": "np.sum"}, "total, not per client"),
    ("policy_costs", {"C_FP *": "10_000 *", "C_FN *": "2_000 *"}, "costs swapped"),
    ("policy_costs", {"p_paper >= tau": "p_paper >= 0.5"}, "paper's logit cut at 0.5"),
    ("policy_costs", {">= 1": ">= 2"}, "wrong cost"),
    ("group_errors", {"(tn, fp), (fn, tp)": "(tn, fn), (fp, tp)"}, "matrix transposed"),
    ("group_errors", {"fp + tn": "fp + tp", "fn + tp": "fn + tn"}, "wrong denominator"),
    ("group_errors", {"fn / (": "tp / ("}, "recall, not misses"),
    ("group_errors", {"[members]": ""}, "wrong rates"),
]


def cases(table, *, on_whole_file):
    """The paper's logit is told from its slips by distances that depend on the number of rows."""
    return [pytest.param(*case, id=case[0]) for case in table if (case[0] == "paper_logit") == on_whole_file]


@pytest.fixture(scope="module")
def solver():
    with part_of_the_file(every=6):
        yield Solver(LAB, LAB)


class TestAsAGuidedLab(GuidedLab):
    """The reference, the handout and senseless answers."""


@pytest.mark.parametrize(("step", "edit"), cases(RIGHT, on_whole_file=False))
def test_a_sound_choice_earns_full_marks(solver, step, edit):
    assert mistakes(rework(solver, {step: edit}, before=LIBRARIES)) == {}


@pytest.mark.parametrize(("step", "edit", "name"), cases(WRONG, on_whole_file=False))
def test_a_mistake_is_named_and_costs_once(solver, step, edit, name):
    verdicts = with_later_steps(solver, step, edit, LIBRARIES)
    assert mistakes(verdicts) == {step: name}
    assert verdicts[step].share < 1


def test_a_chained_inplace_is_named_where_it_does_nothing(solver):
    edit = {'clients["MARRIAGE"] = ': "", "(0, 3)": "(0, 3, inplace=True)"}
    expected = {"clean_codes": "undocumented codes remain"} if pd.__version__ >= "3" else {}
    assert mistakes(rework(solver, {"clean_codes": edit})) == expected


@pytest.mark.parametrize(
    "edit",
    [
        {"two_behind +": "C(two_behind) +"},
        {"drivers(train)": "drivers(train).astype({'paid_nothing': bool})"},
        {FORMULA_FIT: "smf.glm(formula, drivers(train), family=sm.families.Binomial())"},
    ],
)
def test_other_spellings_of_the_small_logit_pass_both_its_steps(solver, edit):
    assert mistakes(rework(solver, {"driver_odds": edit}, "driver_effects", LIBRARIES)) == {}


@pytest.mark.parametrize(
    "change",
    [
        "train.assign(band=pd.cut(train.AGE, [30, 40, 50], labels=['thirties', 'forties']))",
        "train.astype(dict.fromkeys(STATUS, 'category'))",
        "train.astype(dict.fromkeys(STATUS, str))",
    ],
)
def test_a_scorecard_passes_whatever_else_train_holds(solver, change):
    before = f"train = {change}"
    assert mistakes(rework(solver, {"category_pipeline": {"train[CONDUCT]": "train"}}, before=before)) == {}


def test_a_function_that_reaches_past_its_arguments_is_told_why_it_fails(solver):
    verdict = rework(solver, {"paper_measures": {"!= y": "!= test.default"}})["paper_measures"]
    assert "only its arguments" in verdict.findings[0].hint


@pytest.mark.parametrize("scale", [1, 100])
def test_the_report_draws_shares_or_percentages_and_labels_its_columns_as_decisions(solver, scale):
    exec(f"audit = {scale} * audit; when_ready(figures.credit_report)", dict(solver.namespace))
    _, counts, _, fairness = plt.gcf().axes
    plt.close()
    assert 0.3 < fairness.get_xlim()[1] < 1
    assert [label.get_text() for label in counts.get_xticklabels()] == ["lend on", "freeze"]


def test_later_steps_are_judged_on_the_students_own_split_and_mistakes(solver):
    edits = {
        "clean_codes": "clients = credit.copy()",
        "split_clients": {'0.3, stratify=clients["default"], random_state=2005': "0.2, random_state=42"},
        "category_pipeline": {"max_iter=1000": "class_weight='balanced'"},
        "driver_odds": {"smf.logit": "smf.probit"},
        "freeze_rule": {"C_FP / (C_FP + C_FN)": "0.5"},
    }
    assert mistakes(rework(solver, edits, "group_errors")) == {
        "clean_codes": "undocumented codes remain",
        "category_pipeline": "classes reweighted",
        "driver_odds": "not the logit asked for",
        "freeze_rule": "threshold ignores the costs",
    }


def test_ready_made_steps_earn_nothing_and_the_steps_between_count_in_full(solver):
    steps = steps_of(solver)
    for borrowed in (steps[::2], steps[1::2]):
        verdicts = rework(solver, {step: f"ready_made({step!r})" for step in borrowed}, steps[-1])
        assert mistakes(verdicts) == dict.fromkeys(borrowed, Outcome.NOT_ATTEMPTED)


def test_every_ready_made_step_is_right(solver):
    assert mistakes(as_if_their_own(solver, steps_of(solver))) == {}


def test_an_imported_recipe_earns_nothing(solver):
    code = "from binclass.assignments.lab2_credit_default import cleaned\nclients = cleaned()"
    assert solver.verdict_after("clean_codes", code).outcome == Outcome.NOT_ATTEMPTED
