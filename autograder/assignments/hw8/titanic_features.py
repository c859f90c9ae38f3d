"""The hidden judges of the Titanic notebook's parts 1 and 2: the data, the split and the features."""
# ruff: noqa: F403, F405

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from binclass.assignments.hw8 import titanic
from binclass.assignments.hw8.titanic import features, overview, passengers, required, split, survival_rates
from binclass.assignments.logit_cases import Array, with_ones
from binclass.assignments.logit_formulas import Logit
from binclass.checks import *
from binclass.checks.comparing import Within, label_key
from binclass.checks.leaks import SUBSETS

# Arithmetic that several judges share.


def in_any_order(tolerance: Tolerance) -> Within:
    return lambda given, right: matches(np.sort(given), np.sort(right), tolerance)


def linear_map(X: Array, target: Array, tolerance: float = 1e-4) -> Array | None:
    """The intercept and slopes that give `target` from the complete rows of `X`, if any do."""
    rows = np.isfinite(X).all(axis=1) & np.isfinite(target)
    if rows.sum() <= X.shape[1] + 1:
        return None
    beta = np.linalg.lstsq(with_ones(X[rows]), target[rows], rcond=1e-10)[0]
    return beta.astype(float) if np.abs(with_ones(X[rows]) @ beta - target[rows]).max() < tolerance else None


# The student's own split and features. The data's columns are found by their values, whatever their names.

CONTINUOUS, DISCRETE = ("Age", "Fare"), ("Sex", "Pclass")
CODED = ["Survived", *CONTINUOUS, *DISCRETE]
TOLERANCE = 1e-5  # Features may be kept in single precision.
FEWEST_LEVELS = 6
NO_SPLIT = "This needs `train` and `test`, as rows of `titanic`, first."
Earlier = Mapping[str, Seen]


@cache
def coded_file() -> Array:
    """The `CODED` columns as numbers, with 1 for a woman."""
    return passengers().assign(Sex=passengers()["Sex"] == "female")[CODED].to_numpy(dtype=float)


def functions_of(X: Array, values: Array) -> list[int]:
    """The columns that vary, but never between passengers with the same known value."""
    known = np.isfinite(values)
    if not known.any():
        return []
    _, first, level = np.unique(values[known], return_index=True, return_inverse=True)
    X = X[known]
    is_steady = np.abs(X - X[first][level]).max(axis=0) < TOLERANCE
    return np.flatnonzero(is_steady & (np.ptp(X, axis=0) > TOLERANCE)).tolist()


@dataclass(frozen=True)
class Rows:
    """Passengers, with the student's features and outcomes. What does not fit the features is NaN."""

    rows: list[int]  # In the data file.
    X: Array
    y: Array
    people: Array  # What the data file says of them.

    @classmethod
    def of(cls, rows: list[int], X: Array, outcomes: Sequence[int] = ()) -> "Rows":
        """With the student's own outcomes if possible, since a mistake in them has cost its points."""
        people = coded_file()[rows]
        if len(rows) != len(X):
            people = np.full((len(X), len(CODED)), np.nan)
        is_usable = len(outcomes) == len(X) and set(outcomes) == {0, 1}
        return cls(rows, X, np.array(outcomes if is_usable else people[:, 0], dtype=float), people)

    @cached_property
    def is_complete(self) -> Array:
        return np.isfinite(self.X).all(axis=1)

    @cached_property
    def without_gaps(self) -> tuple[Array, Array]:
        return self.X[self.is_complete], self.y[self.is_complete]

    @cached_property
    def best_fit(self) -> Logit:
        """With just enough penalty to survive separation and a full set of dummies."""
        return Logit.fit(*self.without_gaps, penalty=1e-2)

    def in_file(self, name: str) -> Array:
        return self.people[:, CODED.index(name)]

    def raw(self, name: str) -> Array:
        """A fare of 0 counts as unknown, since a student may treat it so."""
        values = self.in_file(name)
        return np.where(values == 0, np.nan, values) if name == "Fare" else values

    def column_of(self, name: str) -> int | None:
        """The feature that holds this measure on another scale. The straightest wins, so not its square."""
        known = np.isfinite(self.raw(name))
        X, values = self.X[known], self.raw(name)[known]
        found = [each for each in functions_of(X, values) if len(np.unique(X[:, each])) >= FEWEST_LEVELS]
        return max(found, key=lambda each: abs(np.corrcoef(X[:, each], values)[0, 1]), default=None)

    def encodes(self, name: str) -> bool:
        """Whether the features keep what this column of the file says."""
        values = self.raw(name)
        if name in CONTINUOUS:
            is_coded = self.column_of(name) is not None
        else:
            levels, first = np.unique(values, return_index=True)
            codes = {tuple(code) for code in self.X[first][:, functions_of(self.X, values)].round(4)}
            is_coded = len(codes) == len(levels) > 1
        return is_coded or (bool(np.nanstd(values) > 0) and linear_map(self.X, values, 1e-2) is not None)

    def filled_ages(self) -> Array | None:
        """The years put in place of the missing ages, where the scaling can be undone."""
        age, column = self.raw("Age"), self.column_of("Age")
        if column is None or not np.isnan(age).any():
            return None
        line = linear_map(self.X[:, [column]], age, 1e-3)
        return None if line is None else line[0] + line[1] * self.X[np.isnan(age), column]


class Sample:
    """The training rows, the test rows and both together, from what `feature_tables` read."""

    def __init__(self, seen: Seen, earlier: Earlier) -> None:
        def rows_of(subset: str) -> Rows:
            if not (rows := getattr(seen, subset) or getattr(earlier.get("split"), subset, None)):
                raise NotAttempted(NO_SPLIT)
            X, width = np.array(getattr(seen, f"X_{subset}"), dtype=float), len(seen.X_train[0])
            X = X if X.shape[1] == width else np.full((len(X), width), np.nan)
            return Rows.of(rows, X, getattr(seen, f"y_{subset}") or ())

        self.train, self.test = train, test = rows_of("train"), rows_of("test")
        stacked = np.r_[train.X, test.X], np.r_[train.y, test.y], np.r_[train.people, test.people]
        self.whole = Rows(train.rows + test.rows, *stacked)

    @classmethod
    def latest(cls, earlier: Earlier) -> "Sample":
        """The features that the model was given. A mistake in them has cost its points where it was made."""
        for name in ("logit_fit", "features"):
            if name in earlier and np.isfinite((sample := cls(earlier[name], earlier)).train.y).all():
                return sample
        raise NotAttempted("This needs `X_train` and `X_test` for the passengers of your split first.")


# Part 1: the size of the data, its gaps, and who survived.

AGE_EDGES = (-np.inf, 16, 50, np.inf)
WRONG_RATE = Mistake("wrong survival rate", "Divide the survivors by the passengers, in the whole group.")
DIED = Slip("share who died", lambda rate: 1 - rate, "This is the other outcome. What does 1 stand for?")
COUNTED = Slip("counts in place of shares", None, "These are numbers of survivors. Out of how many?")


@judge(overview)
def gives_the_shape(seen: Seen, reference: Seen) -> None:
    (rows, columns), shape = reference.shape, required(seen, "shape")
    # A student may have added columns of their own by now.
    if not (len(shape) == 2 and shape[0] == rows and columns <= shape[1] < 2 * columns):
        raise Mistake("wrong shape", "`shape` should be the number of rows of `titanic`, then of columns.")


@judge(overview)
def counts_the_gaps(seen: Seen, reference: Seen) -> None:
    own, truth = required(seen, "missing"), pd.Series(reference.missing)
    counts = list(own.values()) if "0" in own else {column: own.get(column, 0) for column in truth.index}
    share = Slip("shares in place of counts", None, "Say how many, not what share.", credit=0.5)
    slips = [share.giving(whole * truth / reference.shape[0]) for whole in (1, 100)]
    hint = "Count the empty cells of each column, before any is filled or dropped."
    wrong = Mistake("wrong count of missing values", hint)
    require_match(counts, truth, slips, wrong, name="missing", within=ROUNDED)


@judge(overview)
def gives_the_survival_rate(seen: Seen, reference: Seen) -> None:
    own, slips = required(seen, "survival_rate"), [DIED, COUNTED.giving(passengers()["Survived"].sum())]
    require_match(own, reference.survival_rate, slips, WRONG_RATE, name="survival_rate", within=RATE)


@judge(survival_rates)
def gives_rates_by_sex(seen: Seen, reference: Seen) -> None:
    _check_rates("rate_by_sex", seen, reference, passengers()["Sex"])


@judge(survival_rates)
def gives_rates_by_class(seen: Seen, reference: Seen) -> None:
    _check_rates("rate_by_class", seen, reference, passengers()["Pclass"])


@judge(survival_rates)
def gives_rates_by_age(seen: Seen, reference: Seen) -> None:
    age = passengers()["Age"]
    hint = "Which band should a passenger of exactly 16, or exactly 50, fall in?"
    slips = [Slip("age bands closed at the wrong end", pd.cut(age, AGE_EDGES), hint, credit=0.5)]
    hint = "Passengers of unknown age are in one of your bands. Do we know that they belong there?"
    for guess in (0, age.median(), age.max()):
        bands = pd.cut(age.fillna(guess), AGE_EDGES, right=False)
        slips.append(Slip("unknown ages put in a band", bands, hint, credit=0.5))
    _check_rates("rate_by_age", seen, reference, pd.cut(age, AGE_EDGES, right=False), *slips)


def _check_rates(name: str, seen: Seen, reference: Seen, groups: pd.Series, *regroupings: Slip) -> None:
    """The value of each of `regroupings` is another way to group the passengers."""

    def slips() -> Iterator[Slip]:
        survived = passengers()["Survived"]
        yield from (DIED, COUNTED.giving(survived.groupby(groups, observed=False).sum().tolist()))
        for slip in regroupings:
            yield slip.giving(survived.groupby(slip.value, observed=False).mean().tolist())

    own = {label_key(key): rate for key, rate in required(seen, name).items()}
    truth = getattr(reference, name)
    has_our_labels = own.keys() == truth.keys()  # Groups that the student has renamed may come in any order.
    rates = [own[group] for group in (truth if has_our_labels else own)]
    within = RATE if has_our_labels else in_any_order(RATE)
    require_match(rates, list(truth.values()), slips(), WRONG_RATE, name=name, within=within)


# Leakage that the values of the features prove, and leakage that a replay has found.

DIFFERENTLY = "test rows prepared differently"
GROUPINGS: tuple[list[str], ...] = ([], ["Sex"], ["Pclass"], ["Sex", "Pclass"])


def check_scaler(sample: Sample) -> None:
    whole = sample.whole
    for name in CONTINUOUS:
        if (column := sample.train.column_of(name)) is None:
            continue
        if replace(whole, X=whole.X[:, [column]]).column_of(name) is None:
            hint = f"`{name}` has its own centre and scale in `X_test`. Which rows should set them?"
            refuse_if(_was_fitted_on(sample.test, name, column), "scaler fitted again on the test rows", hint)
            hint = f"One `{name}` has different values in `X_train` and `X_test`. Did both get every step?"
            raise Mistake(DIFFERENTLY, hint)
        if _was_fitted_on(whole, name, column) and not _was_fitted_on(sample.train, name, column):
            hint = f"`{name}` is scaled with figures from all the passengers. Which rows should be unseen?"
            raise Mistake("scaler fitted before the split", hint)


def check_imputer(sample: Sample) -> None:
    train, test, whole = sample.train, sample.test, sample.whole
    if (ages := whole.filled_ages()) is None:
        return

    def is_among(fills: Iterable[Array]) -> bool:
        return any(same(ages, fill, atol=1e-4) for fill in fills)

    if is_among(np.full(len(ages), mode) for mode in pd.Series(train.raw("Age")).mode()) or any(
        is_among([fill, np.floor(fill), np.ceil(fill), fill.round(1)]) for fill in _fills(train, whole)
    ):
        return
    hint = "The missing ages are filled with a figure from all the passengers. Which rows should be unseen?"
    refuse_if(is_among(_fills(whole, whole)), "imputer fitted before the split", hint)
    each_its_own = map(np.concatenate, zip(_fills(train, train), _fills(test, test), strict=True))
    hint = "The test rows' missing ages are filled from the test rows. Which rows should set them?"
    refuse_if(is_among(each_its_own), "imputer fitted again on the test rows", hint)


def check_encoder(seen: Seen, sample: Sample) -> None:
    train = sample.train
    for name in DISCRETE:
        if train.encodes(name) and not sample.whole.encodes(name):
            _check_order_of_codes(seen, sample, functions_of(train.X, train.raw(name)))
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
    hint = f"{hint}. Which rows may a step learn from?"
    refuse_if(subset == "train", "features learnt from the test rows", hint)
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


def _was_fitted_on(rows: Rows, name: str, column: int) -> bool:
    """Whether these rows show the exact mark of a standard, min-max or robust scaler."""
    everyone = rows.X[:, column]
    for values in (everyone[np.isfinite(everyone)], everyone[np.isfinite(rows.in_file(name))]):
        if len(values) < 2:
            continue
        low, lower, middle, upper, high = np.percentile(values, [0, 25, 50, 75, 100])
        marks = [(values.mean(), values.std(ddof=ddof)) for ddof in (0, 1)]
        marks += [(low, high), (middle, upper - lower)]
        if any(same(mark, (0, 1), atol=TOLERANCE / 10) for mark in marks):
            return True
    return False


def _fills(source: Rows, target: Rows) -> Iterator[Array]:
    """What each usual imputer, fitted on `source`, would put in the gaps of `target`."""
    ages, gaps = source.raw("Age"), np.isnan(target.raw("Age"))
    for grouping in GROUPINGS:
        theirs, ours = _groups(source, grouping), _groups(target, grouping)[gaps]
        for statistic in (np.nanmedian, np.nanmean):
            typical = {group: statistic(ages[theirs == group]) for group in set(ours)}
            yield np.array([typical[group] for group in ours])


def _groups(rows: Rows, grouping: list[str]) -> Array:
    return sum((10**place * rows.raw(name) for place, name in enumerate(grouping)), np.zeros(len(rows.X)))


# Part 2: the split, and the features made from it.

TEST_SHARES = (0.045, 0.505)  # Wider than the handout's advice.
FEWEST_ROWS = 20
BEYOND_CHANCE = 7  # In standard errors, with room for a split that keeps families together.
ENGINEER = "lecture 8, section 4"
SCALE = "lecture 6, section 3"


@judge(split, weight=0)
def splits_real_passengers(seen: Seen) -> None:
    for subset in SUBSETS:
        required(seen, subset)


@judge(split, weight=2)
def holds_out_a_random_share(seen: Seen) -> None:
    titanic.each_passenger_once(seen)
    share = len(seen.test) / (len(seen.train) + len(seen.test))
    if not TEST_SHARES[0] <= share <= TEST_SHARES[1]:
        hint = f"`test` holds {share:.0%} of the passengers. Is that the share you meant to hold out?"
        raise Mistake("test set too large or too small", hint, credit=0.5)
    hint = "`test` is one block of the file. If the file is sorted, are those passengers typical?"
    refuse_if(max(seen.test) - min(seen.test) < len(seen.test), "rows not shuffled", hint, credit=0.5)
    is_test = np.repeat([0, 1], [len(seen.train), len(seen.test)])
    # The standard error of the rank-sum test, on the scale of an AUC.
    error = np.sqrt((len(is_test) + 1) / (12 * len(seen.train) * len(seen.test)))
    for name, column in zip(CODED, coded_file()[seen.train + seen.test].T, strict=True):
        if abs(area_under_roc(is_test, column) - 0.5) > BEYOND_CHANCE * error:
            hint = f"`train` and `test` differ in `{name}` far more than chance allows. Was the split random?"
            raise Mistake("rows not shuffled", hint, credit=0.5)


judge(split)(titanic.outcomes_follow_the_rows)


@judge(features, weight=0)
def describes_the_passengers(seen: Seen, earlier: Earlier) -> None:
    sample = Sample(seen, earlier)
    titanic.same_columns(seen)
    titanic.a_row_per_passenger(Seen(**vars(seen) | {"train": sample.train.rows, "test": sample.test.rows}))
    train, split_rows = sample.train, getattr(earlier.get("split"), "train", None) or sample.train.rows
    absent = [name for name in DISCRETE + CONTINUOUS if not train.encodes(name)]
    for name in absent:
        if _is_joined_by_position(train, split_rows, name):
            raise titanic.index_lost(f"The rows of `X_train` hold the `{name}` of other passengers.")
    if len(train.X) < FEWEST_ROWS or len(absent) == len(DISCRETE + CONTINUOUS):
        hint = "No column of `X_train` follows the passengers of `train`. Are the rows in the same order?"
        raise Mistake("features do not match the rows", hint)


def _is_joined_by_position(train: Rows, split_rows: list[int], name: str) -> bool:
    """Whether this column is there once an index label is taken for a position, or a position for a label."""
    by_label = {at: split_rows[row] for at, row in enumerate(train.rows) if row < len(split_rows)}
    by_position = {at: at for at in split_rows if at < len(train.X)}
    return any(
        len(sources) > FEWEST_ROWS and Rows.of([*sources.values()], train.X[list(sources)]).encodes(name)
        for sources in (by_label, by_position)
    )


@judge(features, weight=2)
def fills_the_gaps(seen: Seen, earlier: Earlier) -> None:
    titanic.no_gaps(seen)
    sample, chosen = Sample(seen, earlier), earlier.get("split")
    if any(len(getattr(sample, each).X) < len(getattr(chosen, each, None) or ()) for each in SUBSETS):
        raise Mistake(titanic.DROPPED, "Some passengers of your split have no features. Fill their gaps.")
    ages, is_missing = sample.train.filled_ages(), np.isnan(sample.train.raw("Age"))
    if ages is not None and np.median(ages) < 1e-3 and not functions_of(sample.train.X, is_missing * 1.0):
        hint = "Your model takes everyone of unknown age for a newborn. What would be a typical age?"
        raise Mistake("missing ages filled with zero", hint, credit=0.5)


@judge(features, weight=1.5)
def scales_the_continuous_columns(seen: Seen, earlier: Earlier) -> None:
    train = Sample(seen, earlier).train
    for name in CONTINUOUS:
        if not train.encodes(name):
            if np.isnan(train.X).all(axis=0).any():
                continue  # Scaling has spread a gap over the whole column, and gaps have cost their points.
            hint = f"No column of `X_train` follows `{name}`. Keep it as a number, on any scale."
            raise Mistake("continuous column left out", hint, revisit=ENGINEER)
        column = train.column_of(name)
        if column is not None and np.nanstd(train.X[:, column]) > np.nanstd(train.raw(name)) / 2:
            hint = f"`{name}` is still in its own units. How does its spread compare with a dummy's?"
            raise Mistake("column not scaled", hint, revisit=SCALE)


@judge(features, weight=1.5)
def encodes_the_discrete_columns(seen: Seen, earlier: Earlier) -> None:
    train = Sample(seen, earlier).train
    for name in DISCRETE:
        hint = f"Can every value of `{name}` be told from the others in `X_train`?"
        refuse_if(not train.encodes(name), "discrete column left out", hint, revisit=ENGINEER)


@judge(features, weight=2)
def learns_from_training_rows_only(seen: Seen, earlier: Earlier) -> None:
    sample = Sample(seen, earlier)
    check_scaler(sample)
    check_imputer(sample)
    check_encoder(seen, sample)
    check_replay(seen, sample, "values")


@judge(features, weight=2)
def leaves_out_the_outcome(seen: Seen, earlier: Earlier) -> None:
    sample = Sample(seen, earlier)
    if linear_map(sample.train.X, sample.train.raw("Survived")) is not None:
        hint = "`X_train` tells exactly who survived. Which column would nobody have known on boarding?"
        raise Mistake("outcome among the features", hint)
    check_replay(seen, sample, "outcomes")
