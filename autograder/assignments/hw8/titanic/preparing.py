"""Part 2: the split, and the features made from it."""

import numpy as np

from autograder.assignments.hw8.titanic import leakage
from autograder.assignments.hw8.titanic.arithmetic import linear_map
from autograder.assignments.hw8.titanic.columns import (
    CONTINUOUS,
    DISCRETE,
    coded_rows,
    continuous_column,
    encodes,
    functions_of,
    raw,
)
from autograder.assignments.hw8.titanic.sample import Earlier, Rows, Sample
from binclass.assignments.hw8.titanic import form
from binclass.assignments.hw8.titanic.questions import features, split
from binclass.checks import Mistake, Seen, judge
from binclass.checks.leaks import SUBSETS
from binclass.checks.measures import area_under_roc

TEST_SHARES = (0.045, 0.505)  # Wider than the handout's advice.
FEWEST_ROWS = 20
BEYOND_CHANCE = 7  # In standard errors, with room for a split that keeps families together.
ENGINEER = "lecture 8, section 4 (Engineer features)"
SCALE = "lecture 6, section 3 (Distances, and why to scale)"


@judge(split, weight=0)
def splits_real_passengers(seen: Seen) -> None:
    for subset in SUBSETS:
        form.required(seen, subset)


@judge(split, weight=2)
def holds_out_a_random_share(seen: Seen) -> None:
    form.each_passenger_once(seen)
    share = len(seen.test) / (len(seen.train) + len(seen.test))
    if not TEST_SHARES[0] <= share <= TEST_SHARES[1]:
        hint = f"`test` holds {share:.0%} of the passengers. Is that the share you meant to hold out?"
        raise Mistake("test set too large or too small", hint, credit=0.5)
    if max(seen.test) - min(seen.test) < len(seen.test):
        hint = "`test` is one block of the file. If the file is sorted, are those passengers typical?"
        raise Mistake("rows not shuffled", hint, credit=0.5)
    is_test = np.repeat([0, 1], [len(seen.train), len(seen.test)])
    # The standard error of the rank-sum test, on the scale of an AUC.
    error = np.sqrt((len(is_test) + 1) / (12 * len(seen.train) * len(seen.test)))
    for name, column in coded_rows(seen.train + seen.test).items():
        if abs(area_under_roc(is_test, column) - 0.5) > BEYOND_CHANCE * error:
            hint = f"`train` and `test` differ in `{name}` far more than chance allows. Was the split random?"
            raise Mistake("rows not shuffled", hint, credit=0.5)


takes_the_outcomes = judge(split)(form.outcomes_follow_the_rows)


@judge(features, weight=0)
def describes_the_passengers(seen: Seen, earlier: Earlier) -> None:
    sample = Sample.of(seen, earlier)
    form.same_columns(seen)
    form.a_row_per_passenger(Seen(**vars(seen) | {"train": sample.train.rows, "test": sample.test.rows}))
    train, split_rows = sample.train, getattr(earlier.get("split"), "train", None) or sample.train.rows
    absent = [name for name in DISCRETE + CONTINUOUS if not encodes(train.X, train.passengers, name)]
    for name in absent:
        if _is_joined_by_position(train, split_rows, name):
            raise form.index_lost(f"The rows of `X_train` hold the `{name}` of other passengers.")
    if len(train.X) < FEWEST_ROWS or len(absent) == len(DISCRETE + CONTINUOUS):
        hint = "No column of `X_train` follows the passengers of `train`. Are the rows in the same order?"
        raise Mistake("features do not match the rows", hint)


def _is_joined_by_position(train: Rows, split_rows: list[int], name: str) -> bool:
    """Whether this column is there once an index label is taken for a position, or a position for a label."""
    by_label = {at: split_rows[row] for at, row in enumerate(train.rows) if row < len(split_rows)}
    by_position = {at: at for at in split_rows if at < len(train.X)}
    return any(
        len(sources) > FEWEST_ROWS and encodes(train.X[list(sources)], coded_rows([*sources.values()]), name)
        for sources in (by_label, by_position)
    )


@judge(features, weight=2)
def fills_the_gaps(seen: Seen, earlier: Earlier) -> None:
    form.no_gaps(seen)
    sample, chosen = Sample.of(seen, earlier), earlier.get("split")
    if any(len(getattr(sample, each).X) < len(getattr(chosen, each, None) or ()) for each in SUBSETS):
        raise Mistake(form.DROPPED, "Some passengers of your split have no features. Fill their gaps.")
    ages, is_missing = leakage.filled_ages(sample.train), np.isnan(raw(sample.train.passengers, "Age"))
    if ages is not None and np.median(ages) < 1e-3 and not functions_of(sample.train.X, is_missing * 1.0):
        hint = "Your model takes everyone of unknown age for a newborn. What would be a typical age?"
        raise Mistake("missing ages filled with zero", hint, credit=0.5)


@judge(features, weight=1.5)
def scales_the_continuous_columns(seen: Seen, earlier: Earlier) -> None:
    train = Sample.of(seen, earlier).train
    for name in CONTINUOUS:
        if not encodes(train.X, train.passengers, name):
            if np.isnan(train.X).all(axis=0).any():
                continue  # Scaling has spread a gap over the whole column, and gaps have cost their points.
            hint = f"No column of `X_train` follows `{name}`. Keep it as a number, on any scale."
            raise Mistake("continuous column left out", hint, revisit=ENGINEER)
        values = raw(train.passengers, name)
        column = continuous_column(train.X, values)
        if column is not None and np.nanstd(train.X[:, column]) > np.nanstd(values) / 2:
            hint = f"`{name}` is still in its own units. How does its spread compare with a dummy's?"
            raise Mistake("column not scaled", hint, revisit=SCALE)


@judge(features, weight=1.5)
def encodes_the_discrete_columns(seen: Seen, earlier: Earlier) -> None:
    train = Sample.of(seen, earlier).train
    for name in DISCRETE:
        if not encodes(train.X, train.passengers, name):
            hint = f"Can every value of `{name}` be told from the others in `X_train`?"
            raise Mistake("discrete column left out", hint, revisit=ENGINEER)


@judge(features, weight=2)
def learns_from_training_rows_only(seen: Seen, earlier: Earlier) -> None:
    sample = Sample.of(seen, earlier)
    leakage.check_scaler(sample)
    leakage.check_imputer(sample)
    leakage.check_encoder(seen, sample)
    leakage.check_replay(seen, sample, "values")


@judge(features, weight=2)
def leaves_out_the_outcome(seen: Seen, earlier: Earlier) -> None:
    sample = Sample.of(seen, earlier)
    if linear_map(sample.train.X, raw(sample.train.passengers, "Survived")) is not None:
        hint = "`X_train` tells exactly who survived. Which column would nobody have known on boarding?"
        raise Mistake("outcome among the features", hint)
    leakage.check_replay(seen, sample, "outcomes")
