"""What can be told about an answer without knowing the right one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from binclass.assignments.hw8.titanic.reading import passengers
from binclass.checks import Mistake, Seen, judge, probabilities, probe
from binclass.checks.answers import WRONG_FORM
from binclass.checks.leaks import SUBSETS
from binclass.checks.questions import Data, Question, declare

ON_TRAINING_ROWS = "scored on the training rows"
DROPPED = "passengers dropped"
INDEX_LOST = "index lost"
UNREAD = "part missing or in the wrong form"
GROUPS = {"rate_by_sex": 2, "rate_by_class": 3, "rate_by_age": 3}


def question(
    title: str, *tests: Callable[[Seen], None], **details: Any
) -> Callable[[Callable[..., Data]], Question]:
    """A `probe`, with tests of form that run in the notebook only. The grader gives each its own points."""

    def check_form(seen: Seen, reference: Seen | None) -> None:
        if reference is None:
            for name in getattr(seen, "unread", ()):
                required(seen, name)
            for test in tests:
                test(seen)

    def make(read: Callable[..., Data]) -> Question:
        made = probe(title, **details)(read)
        declare(judge(made, weight=0)(check_form))
        return made

    return make


def required(seen: Seen, name: str) -> Any:
    """A variable that `read_each` was asked for. It is a mistake if it could not be read."""
    if getattr(seen, name) is None:
        raise Mistake(UNREAD, f"{seen.unread[name]!s:.400}")
    return getattr(seen, name)


def each_passenger_once(seen: Seen) -> None:
    train, test = required(seen, "train"), required(seen, "test")
    if len({*train, *test}) < len(train) + len(test):
        hint = "Some passengers appear twice. Can a model be tested on people it was fitted to?"
        raise Mistake("training and test rows overlap", hint)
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
        if np.isnan(values).any():
            hint = (
                f"`{name}` still has missing values. Did you fill every column, and assign the result? "
                "In pandas 3, `table[column].fillna(..., inplace=True)` changes nothing. "
                "Joining tables that have different indexes also leaves gaps."
            )
            raise Mistake("missing values remain", hint)
        if np.isinf(values).any():
            raise Mistake("infinite values", f"`{name}` holds an infinity. What is the log of a fare of 0?")


def holds_probabilities(seen: Seen, name: str) -> None:
    values = np.array(required(seen, name))
    if np.isin(values, (0, 1)).all():
        hint = f"`{name}` holds only 0 and 1. Which method gives probabilities?"
        raise Mistake("labels in place of probabilities", hint)
    probabilities(values, name)


def one_per_test_row(name: str, count: float, train_size: int, test_size: int) -> None:
    if count == train_size != test_size:
        hint = (
            f"`{name}` covers {train_size} passengers, the size of your training set. Which rows are unseen?"
        )
        raise Mistake(ON_TRAINING_ROWS, hint)
    if count != test_size:
        hint = f"`{name}` should cover the {test_size} test passengers, and covers {count:g}."
        raise Mistake(WRONG_FORM, hint)


def a_rate_per_group(seen: Seen) -> None:
    for name, count in GROUPS.items():
        if len(getattr(seen, name)) != count:
            raise Mistake(WRONG_FORM, f"`{name}` should hold {count} rates, one for each group.")


def fit_has_the_right_sizes(seen: Seen) -> None:
    rows, columns = np.shape(seen.X_train)
    if len(seen.coefficients) not in (columns, columns + 1):
        raise Mistake(WRONG_FORM, f"`coefficients` should hold {columns} numbers, one for each feature.")
    if len(seen.p_train) != rows:
        raise Mistake(WRONG_FORM, f"`p_train` should hold {rows} numbers, one for each training row.")
    holds_probabilities(seen, "p_train")


def predicts_each_test_row(seen: Seen) -> None:
    for name in ("p_test", "y_pred"):
        one_per_test_row(name, len(getattr(seen, name)), *seen.sizes)
    holds_probabilities(seen, "p_test")


def counts_each_test_row(seen: Seen) -> None:
    one_per_test_row("confusion", np.sum(seen.confusion), *seen.sizes)
