"""Reading the notebook's tables, in the many forms that pandas, scikit-learn and statsmodels give them."""

import contextlib
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binclass import data
from binclass.checks import Answers, Mistake, NotAttempted, labels, matrix, table, vector
from binclass.checks.answers import WRONG_FORM
from binclass.checks.labelled import Reader, by_label
from binclass.checks.leaks import SUBSETS, LeakTest
from binclass.checks.questions import Data

MAX_COLUMNS = 100
CONSTANTS = ("const", "Intercept", "intercept")
# How students head the column that holds the answer, by the first word of the variable's name.
HEADINGS = {
    "missing": r"^(n|count|total|(n.)?missing(.count|.values)?)$",
    "rate": r"mean|rate|share",
    "coefficients": r"^(coef|beta|slope)",
    "odds": r"^(odds(.?ratios?)?|or)$",
}


def passengers() -> pd.DataFrame:
    """The data file, read once. Nobody changes this copy."""
    return _passengers_in(data.FOLDER)


@cache
def _passengers_in(folder: Path) -> pd.DataFrame:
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
    if (values == 1).all():
        raise Mistake(WRONG_FORM, f"`{name}` holds no features.")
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
    if counts.shape != (2, 2):
        raise Mistake(WRONG_FORM, f"`{name}` should have shape (2, 2), and has shape {counts.shape}.")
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
