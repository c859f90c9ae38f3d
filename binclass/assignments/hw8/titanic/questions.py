"""The questions of the Titanic notebook, and what each one reads."""

from binclass.assignments.hw8.titanic import form, reading
from binclass.assignments.hw8.titanic.form import question
from binclass.assignments.hw8.titanic.reading import file_rows, per_feature, read_each, series, sizes
from binclass.checks import Answers, labels, number, vector
from binclass.checks.questions import Data
from binclass.checks.replay import Notebook
from binclass.checks.selection import follows_test_outcomes

EXPLORE = "lecture 8, section 3 (Explore)"
LEAKAGE = "lecture 8, section 9 (Leakage)"
TEST_ONCE = "lecture 8, section 7 (Test once)"
CONFUSION = "lecture 4, section 3 (The confusion matrix)"
METRICS = ("accuracy", "precision", "recall", "specificity", "f1", "roc_auc")
COUNTS = ("tn", "fp", "fn", "tp")
SPLIT_FORM = (form.each_passenger_once, form.outcomes_follow_the_rows)
FEATURES_FORM = (form.same_columns, form.a_row_per_passenger, form.no_gaps)


@question(
    "1.1 Size and gaps",
    hint="`isna()` gives a table of True and False. What do the sum and the mean of such a column tell you?",
    revisit="lecture 8, section 2 (Clean the data)",
)
def overview(answers: Answers) -> Data:
    return read_each(answers, shape=vector, missing=series, survival_rate=number)


@question(
    "1.2 Survival by group",
    form.a_rate_per_group,
    hint="Look up `groupby` and `pd.cut`. Which end of each band does `pd.cut` include by default?",
    revisit=EXPLORE,
)
def survival_rates(answers: Answers) -> Data:
    return read_each(answers, **dict.fromkeys(form.GROUPS, series))


@question(
    "2.1 Split the passengers",
    *SPLIT_FORM,
    hint="scikit-learn's `train_test_split` can split a whole DataFrame. Take the outcomes from its results.",
    revisit=LEAKAGE,
)
def split(answers: Answers) -> Data:
    return read_each(answers, train=file_rows, test=file_rows, y_train=labels, y_test=labels)


@question(
    "2.2 Impute, scale and encode",
    *FEATURES_FORM,
    after=[split],
    hint="Look up `SimpleImputer`, `StandardScaler`, `OneHotEncoder` and `ColumnTransformer`.\n"
    "Each has `fit`, which learns, and `transform`, which applies. Which rows may each method see?",
    revisit="lecture 4, section 11 (Missing values and categories)",
)
def features(answers: Answers) -> Data:
    columns = list(map(str, getattr(answers.X_train, "columns", ())))
    return reading.feature_tables(answers) | {"columns": columns, "leak": reading.leak_test().run(answers)}


@question(
    "3.1 Fit the logistic regression",
    form.fit_has_the_right_sizes,
    after=[features],
    hint="A fitted scikit-learn model keeps its estimates in attributes whose names end in `_`.\n"
    "statsmodels keeps them in `params`, and has no intercept until you add a constant.",
    revisit="lecture 3, section 13 (scikit-learn penalises by default)",
)
def logit_fit(answers: Answers) -> Data:
    seen = read_each(answers, intercept=number, coefficients=per_feature(answers.X_train), p_train=vector)
    seen["follows_test"] = seen["p_train"] is not None and follows_test_outcomes(
        answers, "p_train", lambda p: vector(p, "p_train"), outcome="Survived"
    )
    return seen | reading.feature_tables(answers)


@question(
    "3.2 Odds ratios",
    after=[logit_fit],
    hint="A coefficient adds to the log of the odds. What does that do to the odds?\n"
    "Write down a woman's and a man's values in your columns for sex. How far apart are their scores?",
    revisit="lecture 1, section 10 (Odds and odds ratios)",
)
def odds(answers: Answers) -> Data:
    seen = read_each(answers, odds_ratios=per_feature(answers.X_train), odds_ratio_female=number)
    return seen | {"from_coefficients": Notebook(answers).is_computed_from("odds_ratios", "coefficients")}


@question(
    "4.1 Predict the test rows",
    form.predicts_each_test_row,
    after=[logit_fit],
    hint="`predict_proba` gives a column for each class. Which one belongs to the survivors?",
    revisit="lecture 4, section 1 (From probability to action)",
)
def predictions(answers: Answers) -> Data:
    seen = read_each(answers, p_test=vector, y_pred=labels) | sizes(answers)
    return seen | {"from_coefficients": Notebook(answers).is_computed_from("p_test", "coefficients")}


@question(
    "4.2 The confusion matrix",
    form.counts_each_test_row,
    after=[predictions],
    hint="In each count's name, the second word is the prediction, and the first says whether it was right.",
    revisit=CONFUSION,
)
def confusion_counts(answers: Answers) -> Data:
    return read_each(answers, confusion=reading.two_by_two, **dict.fromkeys(COUNTS, number)) | sizes(answers)


@question(
    "4.4 The metrics",
    after=[predictions],
    hint="For each ratio, ask: out of whom? The ROC curve moves the threshold, so what must it be given?",
    revisit="lecture 4, section 4 (Accuracy, precision, recall, specificity and F1)",
)
def metrics(answers: Answers) -> Data:
    from_counts = [name for name in METRICS if Notebook(answers).is_computed_from(name, "confusion", *COUNTS)]
    return read_each(answers, **dict.fromkeys(METRICS, number)) | {"from_counts": from_counts}


@question(
    "4.5 The baseline",
    after=[split],
    hint="Which outcome is commoner in the training rows? For which test passengers is that guess right?",
    revisit="lecture 4, section 2 (A dummy baseline)",
)
def baseline(answers: Answers) -> Data:
    return read_each(answers, baseline_accuracy=number)
