"""The visible checks of Hw 8's Titanic notebook. A probe's docstring is its hint."""
# ruff: noqa: F403, F405

import contextlib
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binclass import data
from binclass.checks import *
from binclass.checks.labelled import Reader
from binclass.checks.leaks import SUBSETS, LeakTest, follows_test_outcomes
from binclass.checks.replay import Notebook

# Reading the notebook's tables, in the many forms that pandas, scikit-learn and statsmodels give them.

MAX_COLUMNS = 100
CONSTANTS = ("const", "Intercept", "intercept")
# How students head the column that holds the answer, by the first word of the variable's name.
HEADINGS = {
    "missing": r"^(n|count|total|(n.)?missing(.count|.values)?)$",
    "rate": r"mean|rate|share",
    "coefficients": r"^(coef|beta|slope)",
    "odds": r"^(odds(.?ratios?)?|or)$",
}


@cache
def passengers() -> pd.DataFrame:
    """The data file, read once. Nobody changes this copy."""
    return data.load_titanic()


def read_each(answers: Answers, **readers: Reader) -> Data:
    """Each named variable. One that cannot be read is None, so that the others still earn their points."""
    seen: Data = dict.fromkeys(readers)
    errors: dict[str, Exception] = {}
    for name, read in readers.items():
        try:
            seen[name] = read(getattr(answers, name), name)
        except (NotAttempted, Mistake) as error:
            errors[name] = error
    if len(errors) == len(readers):
        raise min(errors.values(), key=lambda error: isinstance(error, NotAttempted))
    return seen | {"unread": {name: getattr(error, "hint", str(error)) for name, error in errors.items()}}


def series(value: Any, name: str) -> dict[str, float]:
    return by_label(value, name, HEADINGS[name.partition("_")[0]])


def file_rows(value: Any, name: str) -> list[int]:
    """Where in the data file each passenger of this table stands."""
    frame, file = table(value, name), passengers()
    if len(frame) and frame.index.isin(file.index).all():
        found = file.loc[frame.index]
        marks = [column for column in ("Name", "Survived", "Pclass") if column in frame]
        if marks and np.array_equal(frame[marks[0]], found[marks[0]]):
            return found.index.tolist()
    if len(frame) and {"Name", "Age"} <= set(frame.columns) and frame["Name"].isin(file["Name"]).all():
        return _rows_by_name(frame["Name"], vector(frame["Age"], name))  # The index was reset.
    raise Mistake("not rows of the data", f"`{name}` should hold whole rows of `titanic`, names included.")


def _rows_by_name(names: pd.Series, own_ages: NDArray[np.float64]) -> list[int]:
    """Age tells apart the few passengers who share a name. The others show how it has been scaled."""
    places, ages = passengers().groupby("Name").indices, passengers()["Age"].to_numpy()
    options = [places[who] for who in names]
    years = np.array([ages[rows[0]] if len(rows) == 1 else np.nan for rows in options])
    if (known := np.isfinite(years + own_ages)).any():
        own_ages = np.interp(own_ages, np.sort(own_ages[known]), np.sort(years[known]))
    return [
        int(min(rows, key=lambda row: abs(ages[row] - age)))
        for rows, age in zip(options, own_ages, strict=True)
    ]


def feature_matrix(value: Any, name: str) -> NDArray[np.float64]:
    if getattr(value, "ndim", 0) == 2 and value.shape[1] > MAX_COLUMNS:
        hint = f"`{name}` has {value.shape[1]:,} columns, and the limit is {MAX_COLUMNS}. Was `Name` encoded?"
        raise Mistake("too many columns", hint)
    values = matrix(value, name)
    refuse_if((values == 1).all(), WRONG_FORM, f"`{name}` holds no features.")
    return values


def feature_tables(answers: Answers) -> Data:
    """Both feature matrices, without a column of ones, and their passengers and outcomes if still known."""
    train, test = feature_matrix(answers.X_train, "X_train"), feature_matrix(answers.X_test, "X_test")
    # In a small test set, a real dummy can be all ones too.
    ones = (train if train.shape[1] >= test.shape[1] else test) == 1
    is_feature = ~ones.all(axis=0)
    train, test = (X[:, is_feature] if X.shape[1] == len(is_feature) else X for X in (train, test))
    seen: Data = {"X_train": train, "X_test": test} | dict.fromkeys([*SUBSETS, "y_train", "y_test"])
    for subset in SUBSETS:
        with contextlib.suppress(NotAttempted, Mistake):
            seen[f"y_{subset}"] = labels(getattr(answers, f"y_{subset}"), subset)
        with contextlib.suppress(NotAttempted, Mistake):
            frame, features = table(getattr(answers, subset), subset), getattr(answers, f"X_{subset}")
            if isinstance(features, pd.DataFrame) and len(features) < len(frame):
                frame = frame[frame.index.isin(features.index)]
            seen[subset] = file_rows(frame, subset)
    return seen


def leak_test() -> LeakTest:
    """The categories include those that students commonly derive."""
    file = passengers()
    relatives = file.filter(like="Aboard")
    categories = file[["Sex", "Pclass", *relatives]].assign(
        family=relatives.sum(axis=1),
        title=[name.partition(".")[0].rpartition(" ")[2] for name in file["Name"]],
        age=file["Age"] // 10,
        fare=np.log1p(file["Fare"]) // 0.5,
    )
    return LeakTest(file, "Survived", ("Age", "Fare"), categories, file_rows, feature_tables)


def two_by_two(value: Any, name: str) -> NDArray[np.float64]:
    if isinstance(value, pd.DataFrame):
        if len(value) == 3 and np.allclose(matrix(value, name)[:2].sum(axis=0), matrix(value, name)[2]):
            value = value.iloc[:-1, :-1]  # A crosstab's margins.
        # A crosstab omits a class that is never predicted.
        if len(value.columns) == 1 and value.columns[0] in (0, 1):
            value = value.rename(columns=int).reindex(columns=[0, 1], fill_value=0)
    counts = matrix(value, name)
    hint = f"`{name}` should have shape (2, 2), and has shape {counts.shape}."
    refuse_if(counts.shape != (2, 2), WRONG_FORM, hint)
    return counts


def sizes(answers: Answers) -> Data:
    return {"sizes": [len(labels(getattr(answers, name), name)) for name in ("y_train", "y_test")]}


def per_feature(features: Any) -> Reader:
    """Reads one number for each column of `features`, in their order even if the student has sorted them."""

    def read(value: Any, name: str) -> NDArray[np.float64]:
        if isinstance(value, pd.Series | pd.DataFrame | Mapping) and len(value) > 1:
            columns = [str(column) for column in getattr(features, "columns", ())]
            numbers = series(value, name)
            term_of = {_column_of(term, columns): term for term in numbers}
            columns = [column for column in columns if column not in CONSTANTS]
            if columns and set(columns) <= set(term_of):
                slopes = [term_of[column] for column in columns]
                others = [term for term in numbers if term not in slopes]
                return np.array([numbers[term] for term in others + slopes])
            return np.array(list(numbers.values()))
        return vector(value, name)

    return read


def _column_of(term: str, columns: list[str]) -> str:
    """The column behind a term of a statsmodels formula, such as `C(Sex)[T.male]` or `Q("Fare paid")`."""
    variable, _, level = term.removesuffix("]").partition("[T.")
    variable = re.sub(r"""^[CQ]\(['"]?|['"]?\)$""", "", variable)
    return next((each for each in (term, f"{variable}_{level}", variable) if each in columns), term)


# What can be told about an answer without knowing the right one.

ON_TRAINING_ROWS = "scored on the training rows"
DROPPED = "passengers dropped"
INDEX_LOST = "index lost"
UNREAD = "part missing or in the wrong form"
GROUPS = {"rate_by_sex": 2, "rate_by_class": 3, "rate_by_age": 3}


def question(*tests: Callable[[Seen], None], **details: Any) -> Callable[[Callable[..., Data]], Question]:
    """A `probe`, with tests of form that run in the notebook only. The grader gives each its own points."""

    def check_form(seen: Seen, reference: Seen | None) -> None:
        if reference is None:
            for name in getattr(seen, "unread", ()):
                required(seen, name)
            for test in tests:
                test(seen)

    def make(read: Callable[..., Data]) -> Question:
        made = probe(**details)(read)
        judge(made, weight=0)(check_form)
        return made

    return make


def required(seen: Seen, name: str) -> Any:
    """A variable that `read_each` was asked for. It is a mistake if it could not be read."""
    if getattr(seen, name) is None:
        raise Mistake(UNREAD, f"{seen.unread[name]!s:.400}")
    return getattr(seen, name)


def each_passenger_once(seen: Seen) -> None:
    train, test = required(seen, "train"), required(seen, "test")
    hint = "Some passengers appear twice. Can a model be tested on people it was fitted to?"
    refuse_if(len({*train, *test}) < len(train) + len(test), "training and test rows overlap", hint)
    if lost := len(passengers()) - len(train) - len(test):
        raise Mistake(DROPPED, f"{lost} passengers are in neither table. Keep them, and fill their gaps.")


def outcomes_follow_the_rows(seen: Seen) -> None:
    survived = passengers()["Survived"].to_numpy()
    for subset in SUBSETS:
        if not np.array_equal(required(seen, f"y_{subset}"), survived[required(seen, subset)]):
            hint = f"`y_{subset}` should say who survived among the rows of `{subset}`, in the same order."
            raise Mistake("outcomes do not match the rows", hint)


def same_columns(seen: Seen) -> None:
    widths = len(seen.X_train[0]), len(seen.X_test[0])
    if widths[0] != widths[1]:
        hint = "`X_train` has {} features and `X_test` has {}. Was each table encoded on its own?"
        raise Mistake("training and test columns differ", hint.format(*widths))


def a_row_per_passenger(seen: Seen) -> None:
    for subset in SUBSETS:
        rows, features = getattr(seen, subset), getattr(seen, f"X_{subset}")
        if rows is not None and len(rows) != len(features):
            hint = f"`X_{subset}` has {len(features)} rows and `{subset}` has {len(rows)}."
            if len(features) == len({*rows, *range(len(rows))}):
                raise index_lost(hint)
            raise Mistake("features do not match the rows", f"{hint} Is there one row for each passenger?")


def index_lost(symptom: str) -> Mistake:
    hint = "pandas joins tables by their index. What index has a table that is made from a scaler's array?"
    return Mistake(INDEX_LOST, f"{symptom} {hint}", credit=1 / 3)


def no_gaps(seen: Seen) -> None:
    for name in ("X_train", "X_test"):
        values = np.array(getattr(seen, name))
        hint = (
            f"`{name}` still has missing values. Did you fill every column, and assign the result? "
            "In pandas 3, `table[column].fillna(..., inplace=True)` changes nothing. "
            "Joining tables that have different indexes also leaves gaps."
        )
        refuse_if(np.isnan(values).any(), "missing values remain", hint)
        hint = f"`{name}` holds an infinity. What is the log of a fare of 0?"
        refuse_if(np.isinf(values).any(), "infinite values", hint)


def holds_probabilities(seen: Seen, name: str) -> None:
    values = np.array(required(seen, name))
    hint = f"`{name}` holds only 0 and 1. Which method gives probabilities?"
    refuse_if(np.isin(values, (0, 1)).all(), "labels in place of probabilities", hint)
    probabilities(values, name)


def one_per_test_row(name: str, count: float, train_size: int, test_size: int) -> None:
    hint = f"`{name}` covers {train_size} passengers, the size of your training set. Which rows are unseen?"
    refuse_if(count == train_size != test_size, ON_TRAINING_ROWS, hint)
    hint = f"`{name}` should cover the {test_size} test passengers, and covers {count:g}."
    refuse_if(count != test_size, WRONG_FORM, hint)


def a_rate_per_group(seen: Seen) -> None:
    for name, count in GROUPS.items():
        hint = f"`{name}` should hold {count} rates, one for each group."
        refuse_if(len(getattr(seen, name)) != count, WRONG_FORM, hint)


def fit_has_the_right_sizes(seen: Seen) -> None:
    rows, columns = np.shape(seen.X_train)
    hint = f"`coefficients` should hold {columns} numbers, one for each feature."
    refuse_if(len(seen.coefficients) not in (columns, columns + 1), WRONG_FORM, hint)
    hint = f"`p_train` should hold {rows} numbers, one for each training row."
    refuse_if(len(seen.p_train) != rows, WRONG_FORM, hint)
    holds_probabilities(seen, "p_train")


def predicts_each_test_row(seen: Seen) -> None:
    for name in ("p_test", "y_pred"):
        one_per_test_row(name, len(getattr(seen, name)), *seen.sizes)
    holds_probabilities(seen, "p_test")


def counts_each_test_row(seen: Seen) -> None:
    one_per_test_row("confusion", np.sum(seen.confusion), *seen.sizes)


# The questions of the Titanic notebook, and what each one reads.

EXPLORE = "lecture 8, section 3"
LEAKAGE = "lecture 8, section 9"
TEST_ONCE = "lecture 8, section 7"
CONFUSION = "lecture 4, section 3"
METRICS = ("accuracy", "precision", "recall", "specificity", "f1", "roc_auc")
COUNTS = ("tn", "fp", "fn", "tp")
SPLIT_FORM = (each_passenger_once, outcomes_follow_the_rows)
FEATURES_FORM = (same_columns, a_row_per_passenger, no_gaps)


@question(revisit="lecture 8, section 2")
def overview(answers: Answers) -> Data:
    """`isna()` gives a table of True and False. What do the sum and the mean of such a column tell you?"""
    return read_each(answers, shape=vector, missing=series, survival_rate=number)


@question(a_rate_per_group, revisit=EXPLORE)
def survival_rates(answers: Answers) -> Data:
    """Look up `groupby` and `pd.cut`. Which end of each band does `pd.cut` include by default?"""
    return read_each(answers, **dict.fromkeys(GROUPS, series))


@question(*SPLIT_FORM, revisit=LEAKAGE)
def split(answers: Answers) -> Data:
    """scikit-learn's `train_test_split` can split a whole DataFrame. Take the outcomes from its results."""
    return read_each(answers, train=file_rows, test=file_rows, y_train=labels, y_test=labels)


@question(*FEATURES_FORM, after=[split], revisit="lecture 4, section 11")
def features(answers: Answers) -> Data:
    """Look up `SimpleImputer`, `StandardScaler`, `OneHotEncoder` and `ColumnTransformer`.

    Each has `fit`, which learns, and `transform`, which applies. Which rows may each method see?
    """
    columns = list(map(str, getattr(answers.X_train, "columns", ())))
    return feature_tables(answers) | {"columns": columns, "leak": leak_test().run(answers)}


@question(fit_has_the_right_sizes, after=[features], revisit="lecture 3, section 13")
def logit_fit(answers: Answers) -> Data:
    """A fitted scikit-learn model keeps its estimates in attributes whose names end in `_`.

    statsmodels keeps them in `params`, and has no intercept until you add a constant.
    """
    seen = read_each(answers, intercept=number, coefficients=per_feature(answers.X_train), p_train=vector)
    seen["follows_test"] = seen["p_train"] is not None and follows_test_outcomes(
        answers, "p_train", lambda p: vector(p, "p_train"), outcome="Survived"
    )
    return seen | feature_tables(answers)


@question(after=[logit_fit], revisit="lecture 1, section 10")
def odds(answers: Answers) -> Data:
    """A coefficient adds to the log of the odds. What does that do to the odds?

    Write down a woman's and a man's values in your columns for sex. How far apart are their scores?
    """
    seen = read_each(answers, odds_ratios=per_feature(answers.X_train), odds_ratio_female=number)
    return seen | {"from_coefficients": Notebook(answers).is_computed_from("odds_ratios", "coefficients")}


@question(predicts_each_test_row, after=[logit_fit], revisit="lecture 4, section 1")
def predictions(answers: Answers) -> Data:
    """`predict_proba` gives a column for each class. Which one belongs to the survivors?"""
    seen = read_each(answers, p_test=vector, y_pred=labels) | sizes(answers)
    return seen | {"from_coefficients": Notebook(answers).is_computed_from("p_test", "coefficients")}


@question(counts_each_test_row, after=[predictions], revisit=CONFUSION)
def confusion_counts(answers: Answers) -> Data:
    """In each count's name, the second word is the prediction, and the first says whether it was right."""
    return read_each(answers, confusion=two_by_two, **dict.fromkeys(COUNTS, number)) | sizes(answers)


@question(after=[predictions], revisit="lecture 4, section 4")
def metrics(answers: Answers) -> Data:
    """For each ratio, ask: out of whom? The ROC curve moves the threshold, so what must it be given?"""
    from_counts = [name for name in METRICS if Notebook(answers).is_computed_from(name, "confusion", *COUNTS)]
    return read_each(answers, **dict.fromkeys(METRICS, number)) | {"from_counts": from_counts}


@question(after=[split], revisit="lecture 4, section 2")
def baseline(answers: Answers) -> Data:
    """Which outcome is commoner in the training rows? For which test passengers is that guess right?"""
    return read_each(answers, baseline_accuracy=number)


check, check_all, hint = visible_checks(__name__)
