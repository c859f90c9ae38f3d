"""Leakage that the values of the features prove, and leakage that a replay has found."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from autograder.assignments.hw8.titanic.arithmetic import Array, linear_map
from autograder.assignments.hw8.titanic.columns import (
    CONTINUOUS,
    DISCRETE,
    TOLERANCE,
    continuous_column,
    encodes,
    functions_of,
    raw,
)
from autograder.assignments.hw8.titanic.sample import Rows, Sample
from binclass.checks import Mistake, Seen, same

DIFFERENTLY = "test rows prepared differently"
GROUPINGS: tuple[list[str], ...] = ([], ["Sex"], ["Pclass"], ["Sex", "Pclass"])


def check_scaler(sample: Sample) -> None:
    whole = sample.whole
    for name in CONTINUOUS:
        column = continuous_column(sample.train.X, raw(sample.train.passengers, name))
        if column is None:
            continue
        if continuous_column(whole.X[:, [column]], raw(whole.passengers, name)) is None:
            if _was_fitted_on(sample.test, name, column):
                hint = f"`{name}` has its own centre and scale in `X_test`. Which rows should set them?"
                raise Mistake("scaler fitted again on the test rows", hint)
            hint = f"One `{name}` has different values in `X_train` and `X_test`. Did both get every step?"
            raise Mistake(DIFFERENTLY, hint)
        if _was_fitted_on(whole, name, column) and not _was_fitted_on(sample.train, name, column):
            hint = f"`{name}` is scaled with figures from all the passengers. Which rows should be unseen?"
            raise Mistake("scaler fitted before the split", hint)


def check_imputer(sample: Sample) -> None:
    train, test, whole = sample.train.passengers, sample.test.passengers, sample.whole.passengers
    ages = filled_ages(sample.whole)
    if ages is None or _is_among(ages, _fills_from_training_rows(train, whole)):
        return
    if _is_among(ages, _fills(whole, whole)):
        hint = (
            "The missing ages are filled with a figure from all the passengers. Which rows should be unseen?"
        )
        raise Mistake("imputer fitted before the split", hint)
    if _is_among(ages, map(np.concatenate, zip(_fills(train, train), _fills(test, test), strict=True))):
        hint = "The test rows' missing ages are filled from the test rows. Which rows should set them?"
        raise Mistake("imputer fitted again on the test rows", hint)


def check_encoder(seen: Seen, sample: Sample) -> None:
    train, whole = sample.train, sample.whole
    for name in DISCRETE:
        if encodes(train.X, train.passengers, name) and not encodes(whole.X, whole.passengers, name):
            _check_order_of_codes(seen, sample, functions_of(train.X, raw(train.passengers, name)))
            hint = f"`{name}` is coded differently in `X_train` and `X_test`. Are the columns in one order?"
            raise Mistake(DIFFERENTLY, hint)


def check_replay(seen: Seen, sample: Sample, source: str) -> None:
    """Name what changed when the cells were run again with other test "outcomes", or other test "values"."""
    if not seen.leak or seen.leak["from"] != source:
        return
    subset = "train" if seen.leak["train"] else "test"
    changed = f"{_column_names(seen, seen.leak[subset])} of `X_{subset}` changed"
    if source == "outcomes":
        changed = changed if seen.leak[subset] else "the number of features changed"
        hint = f"We changed who survived among the test passengers and ran your cells again, and {changed}."
        raise Mistake("features use the test outcomes", f"{hint} Would those be known when you predict?")
    hint = f"We changed some test passengers' details and ran your cells again, and {changed}"
    if subset == "train":
        raise Mistake("features learnt from the test rows", f"{hint}. Which rows may a step learn from?")
    _check_order_of_codes(seen, sample, seen.leak["test"])
    hint += " for other test passengers too. Which rows may a step learn from?"
    raise Mistake("test rows prepared from each other", hint)


def _check_order_of_codes(seen: Seen, sample: Sample, columns: list[int]) -> None:
    for column in columns:
        both = sample.train.X[:, column], sample.test.X[:, column]
        if all(np.array_equal(codes, pd.factorize(codes)[0]) for codes in both):
            hint = (
                f"Each table numbers the categories in {_column_names(seen, [column])} in the order in which "
                "they first appear, as `pd.factorize` does. Must a code mean the same in both?"
            )
            raise Mistake("categories coded separately", hint)


def _column_names(seen: Seen, columns: list[int]) -> str:
    is_labelled = len(seen.columns) == len(seen.X_train[0])
    names = [f"`{seen.columns[each]!s:.40}`" for each in columns[:3] if is_labelled]
    return f"column{'s' * (len(names) > 1)} {', '.join(names)}" if names else "a column"


def filled_ages(rows: Rows) -> Array | None:
    """The years put in place of the missing ages, where the scaling can be undone."""
    age = raw(rows.passengers, "Age")
    column = continuous_column(rows.X, age)
    if column is None or not np.isnan(age).any():
        return None
    line = linear_map(rows.X[:, [column]], age, 1e-3)
    return None if line is None else line[0] + line[1] * rows.X[np.isnan(age), column]


def _was_fitted_on(rows: Rows, name: str, column: int) -> bool:
    """Whether these rows show the exact mark of a standard, min-max or robust scaler."""
    everyone = rows.X[:, column]
    for values in (everyone[np.isfinite(everyone)], everyone[rows.passengers[name].notna().to_numpy()]):
        if len(values) < 2:
            continue
        low, lower, middle, upper, high = np.percentile(values, [0, 25, 50, 75, 100])
        marks = [(values.mean(), values.std(ddof=ddof)) for ddof in (0, 1)]
        marks += [(low, high), (middle, upper - lower)]
        if any(same(mark, (0, 1), atol=TOLERANCE / 10) for mark in marks):
            return True
    return False


def _fills(source: pd.DataFrame, target: pd.DataFrame) -> Iterator[Array]:
    """What each usual imputer, fitted on `source`, would put in the gaps of `target`."""
    ages, gaps = raw(source, "Age"), np.isnan(raw(target, "Age"))
    for grouping in GROUPINGS:
        theirs, ours = _groups(source, grouping), _groups(target, grouping)[gaps]
        for statistic in (np.nanmedian, np.nanmean):
            typical = {group: statistic(ages[theirs == group]) for group in set(ours)}
            yield np.array([typical[group] for group in ours])


def _groups(people: pd.DataFrame, grouping: list[str]) -> Array:
    return sum((10**place * raw(people, name) for place, name in enumerate(grouping)), np.zeros(len(people)))


def _fills_from_training_rows(train: pd.DataFrame, target: pd.DataFrame) -> Iterator[Array]:
    for fill in _fills(train, target):
        yield from (fill, np.floor(fill), np.ceil(fill), fill.round(1))
    yield from (np.full(target["Age"].isna().sum(), mode) for mode in train["Age"].mode())


def _is_among(ages: Array, candidates: Iterator[Array]) -> bool:
    return any(same(ages, candidate, atol=1e-4) for candidate in candidates)
