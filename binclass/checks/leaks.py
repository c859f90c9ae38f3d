"""Tests for leakage by its definition, by replaying the student's cells on altered test rows.

Other outcomes in the test rows must change no feature. Other values in some test rows must change the
features of those rows only. The notebook reads its data with pandas, splits it into `train` and `test`,
and makes `X_train` and `X_test`.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from binclass.checks.answers import Answers
from binclass.checks.comparing import Tolerance, matches
from binclass.checks.questions import Data, Mistake, NotAttempted
from binclass.checks.replay import Namespace, Notebook, Replay, defined_by, reads

SUBSETS = ("train", "test")
OUTCOMES, VALUES = "outcomes", "values"
FEWEST_ROWS = 20  # A shorter column could match the data file by chance.
LONGEST_SPLIT = 5  # In statements.


@dataclass(frozen=True)
class LeakTest:
    """Describes a data set, so that its test rows can be altered into other plausible rows."""

    file: pd.DataFrame  # As it is read, with rows numbered from 0.
    outcome: str  # A column of zeros and ones.
    measures: Sequence[str]  # The continuous columns.
    categories: pd.DataFrame  # What a student may encode, likeliest first. The test rows keep every value.
    rows_of: Callable[[Any, str], list[int]]  # Where in the file each row of a student's table stands.
    read: Callable[[Answers], Data]  # `X_train` and `X_test` as arrays, and the rows of `train` and `test`.

    def run(self, answers: Answers) -> Data | None:
        """What leaks, as {"from": "outcomes" or "values", "train": columns, "test": columns}.

        It is empty if nothing leaks, and None if a replay cannot tell. If the number of columns has
        changed, none is listed.
        """
        notebook, real = Notebook(answers), self.read(answers)
        if not (_is_whole(real) and (starts := _possible_starts_of_split(notebook))):
            return None
        # A sound answer usually needs this one replay.
        trial = self._altered_replay(notebook, real, starts[0], [OUTCOMES, VALUES])
        if trial and self._changes(real, trial.seen) == {}:
            return {}
        if not (control := self._control(notebook, real)):
            return None
        width = control.seen["X_train"].shape[1]
        for start in starts:
            found: list[Data | None] = []
            for source in (OUTCOMES, VALUES):
                trial = self._altered_replay(notebook, control.seen, start, [source])
                if not trial or trial.failed != control.failed:
                    found.append(None)
                elif source == OUTCOMES and trial.seen["X_train"].shape[1] != width:
                    return {"from": source, "train": [], "test": []}  # The outcomes chose the columns.
                elif changes := self._changes(control.seen, trial.seen):
                    return {"from": source} | changes
                else:
                    found.append(changes)
            if None not in found:
                return {}
        return None

    def _control(self, notebook: Notebook, real: Data) -> Replay | None:
        """A replay on the real data, if it gives the real features or differs from them only by chance."""

        def replay(seed: int) -> Replay | None:
            return notebook.replay(lambda namespace: self.read(Answers(namespace)), seed=seed)

        if not (control := replay(0)) or not _is_whole(control.seen):
            return None
        if _are_equal(real, control.seen):
            return control
        again, reseeded = (each and _are_equal(each.seen, control.seen) for each in (replay(0), replay(1)))
        return control if again and not reseeded else None

    def _altered_replay(self, notebook: Notebook, real: Data, start: int, what: list[str]) -> Replay | None:
        """From statement `start` until the split is made, the data are real, or stratifying would move it."""
        data = _TwoVersions(self.file, self._altered(real["test"], what), real["test"])
        tables: list[Any] = []

        def before(position: int, namespace: Namespace) -> None:
            if position == 0:
                data.apply_to_files()
            if position == start:
                data.switch(namespace.values(), is_altered=False)
            elif not data.is_altered:
                latest = [namespace.get(subset) for subset in SUBSETS]
                if list(map(id, latest)) != list(map(id, tables)) and self._is_split(latest, real):
                    data.switch(namespace.values(), is_altered=True)
                tables[:] = latest

        def read(namespace: Namespace) -> Data:
            if not data.is_altered:
                raise LookupError("The rows were split another way.")
            copies = {subset: namespace[subset].copy() for subset in SUBSETS}
            data.switch(copies.values(), is_altered=False)  # So that their rows can be found in the file.
            return self.read(Answers(namespace | copies))

        return notebook.replay(read, before=before)

    def _is_split(self, tables: list[Any], real: Data) -> bool:
        try:
            train, test = map(set, map(self.rows_of, tables, SUBSETS))
        except (Mistake, NotAttempted):
            return False
        return train >= set(real["train"]) and test >= set(real["test"]) and not train & test

    def _rows_to_alter(self, test: list[int]) -> list[int]:
        """Rows with a gap stay, to show how gaps are filled. So does the first of each category."""
        rows = sorted(test)
        may_change = self.file.take(rows).notna().to_numpy().all(axis=1) | np.equal(rows, test[0])
        for _, column in self.categories.items():
            may_change &= pd.Index(np.asarray(column.array)[rows]).duplicated()
        return np.array(rows)[may_change].tolist()

    def _altered(self, test: list[int], what: list[str]) -> dict[str, np.ndarray]:
        """The columns that differ from the file's."""
        columns = {str(name): column.to_numpy(copy=True) for name, column in self.file.items()}
        outcomes = columns.pop(self.outcome)
        outcomes[test] = 1 - outcomes[test]
        rows, ordered = self._rows_to_alter(test), np.sort(test)
        # Copying an earlier row keeps the order in which categories first appear, which a code may follow.
        donors = ordered[np.random.default_rng(0).integers(np.searchsorted(ordered, rows))]
        if test[0] in rows:  # Within the test rows that order must change, so the first gets an unlike donor.
            earlier, kinds = ordered[ordered < test[0]], self.categories.to_numpy()
            unlike = (kinds[earlier] != kinds[test[0]]) @ 0.5 ** np.arange(kinds.shape[1])
            donors[rows.index(test[0])] = earlier[unlike.argmax()]
        for name, values in columns.items():
            if name in self.measures:
                _alter_measure(values, rows)
            elif values.dtype == object and len(set(values)) > len(values) / 2:  # Names stay distinct.
                values[rows] = [f"{values[donor]} {row}" for donor, row in zip(donors, rows, strict=True)]
            else:
                values[rows] = values[donors]
        return ({self.outcome: outcomes} if OUTCOMES in what else {}) | (columns if VALUES in what else {})

    def _changes(self, real: Data, other: Data) -> Data | None:
        """The columns that changed in rows which were not altered. None if the two cannot be compared."""
        if not _is_whole(other) or set(real["train"]) != set(other["train"]):
            return None
        altered, changes = set(self._rows_to_alter(real["test"])), {}
        for subset in SUBSETS:
            first, second = real[f"X_{subset}"], other[f"X_{subset}"]
            if first.shape[1] != second.shape[1]:
                return None
            place = {row: place for place, row in enumerate(other[subset])}
            kept = [at for at, row in enumerate(real[subset]) if row in place and row not in altered]
            is_same = _close(first[kept], second[[place[real[subset][at]] for at in kept]])
            changes[subset] = np.flatnonzero(~is_same.all(axis=0)).tolist()
        return changes if any(changes.values()) else {}


class _TwoVersions:
    """The real and the altered data, and the means to turn a notebook's tables from one into the other."""

    def __init__(self, file: pd.DataFrame, altered: dict[str, np.ndarray], test: list[int]) -> None:
        self.real = {name: np.asarray(file[name].array) for name in altered}
        self.altered, self.test, self.size, self.is_altered = altered, test, len(file), True

    def apply_to_files(self) -> None:
        read_csv = pd.read_csv

        def read_version(*arguments: Any, **options: Any) -> Any:
            table = read_csv(*arguments, **options)
            self.switch([table] if self.is_altered else [], is_altered=self.is_altered)
            return table

        pd.read_csv = read_version

    def switch(self, variables: Iterable[Any], *, is_altered: bool) -> None:
        """Change, in place, each column that holds the other version. What was derived from it stays."""
        self.is_altered = is_altered
        old, new = (self.real, self.altered) if is_altered else (self.altered, self.real)
        for table in variables:
            if not isinstance(table, pd.DataFrame | pd.Series) or not (options := self._possible_rows(table)):
                continue
            for name, column in [(table.name, table)] if table.ndim == 1 else list(table.items()):
                values = np.asarray(column.array)
                if name not in old or _is_equal(values[1:], values[:-1]):  # A constant could be any rows.
                    continue
                for rows in [rows for rows in options if _is_equal(values, old[name][rows])][:1]:
                    table[slice(None) if table is column else name] = pd.array(new[name][rows], column.dtype)

    def _possible_rows(self, table: pd.DataFrame | pd.Series) -> list[Any]:
        """Where its rows may be in the file, if any is a test row: by its index, or with the index reset."""
        labels = table.index.to_numpy()
        if len(labels) < FEWEST_ROWS:
            return []
        is_numbered = labels.dtype.kind == "i" and labels.min() >= 0 and labels.max() < self.size
        by_index = [labels] if is_numbered and np.isin(labels, self.test).any() else []
        return by_index + [self.test] * (len(labels) == len(self.test))


def _alter_measure(values: np.ndarray, rows: list[int]) -> None:
    """Moves the mean, spread, mode, ends and quantiles. Most values stay distinct, as `pd.qcut` needs."""
    values[rows] = np.nanmax(values) * np.linspace(1.001, 1.01, len(rows))
    values[rows[-1:]] = 0.99 * np.nanmin(values)
    common = pd.Series(values).value_counts()
    values[rows[: min(common.iloc[0] - common.iloc[1] + 1, len(rows) // 4)]] = common.index[1]


def _possible_starts_of_split(notebook: Notebook) -> list[int]:
    """Latest first: the statement that makes `train` or `test`, those before it, and the notebook's start."""
    statements = notebook.statements
    first = next((at for at, each in enumerate(statements) if defined_by(each.node) & set(SUBSETS)), 0)
    nearby = range(first, max(first - LONGEST_SPLIT, 0), -1)
    return [*(at for at in nearby if statements[at].cell == statements[first].cell), 0] if statements else []


def _is_whole(seen: Data) -> bool:
    """Whether each row of the features is a known row of the file, and none is in both subsets."""
    if not all(seen[subset] and len(seen[subset]) == len(seen[f"X_{subset}"]) for subset in SUBSETS):
        return False
    return len({*seen["train"], *seen["test"]}) == len(seen["train"]) + len(seen["test"])


def _are_equal(first: Data, second: Data) -> bool:
    return all(
        first[subset] == second[subset]
        and first[f"X_{subset}"].shape == second[f"X_{subset}"].shape
        and _close(first[f"X_{subset}"], second[f"X_{subset}"]).all()
        for subset in SUBSETS
    )


def _close(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, rtol=1e-5, atol=1e-6, equal_nan=True)


def _is_equal(first: np.ndarray, second: np.ndarray) -> bool:
    """Of any type, with a gap equal to a gap."""
    gaps = pd.isna(first)
    if not gaps.any():
        return np.array_equal(first, second)
    return np.array_equal(gaps, pd.isna(second)) and np.array_equal(first[~gaps], second[~gaps])


# Tests whether a model was chosen on the test rows, by making the choice again with other test outcomes.

PREPARED = {"train", "test", "X_train", "X_test", "y_train", "y_test"}
SAME_FIT = Tolerance(1e-3, 1e-4)


def follows_test_outcomes(
    answers: Answers, name: str, read: Callable[[Any], Any], *, outcome: str, given: Collection[str] = ()
) -> bool:
    """Whether `read` of this variable changes when `y_test` and `test[outcome]` are reversed.

    Only the statements behind the variable run again, and only if one reads those two. The prepared rows and
    the `given` variables stay as they are, so that a leak in them is not charged a second time.
    """
    notebook = Notebook(answers)
    statements = notebook.statements_behind(name, PREPARED | set(given))
    if not any(reads(each.node) & {"y_test", "test"} for each in statements):
        return False

    def reverse(position: int, namespace: Namespace) -> None:
        if position == 0:
            y, test = namespace["y_test"], namespace.get("test")
            namespace["y_test"] = 1 - (np.array(y) if isinstance(y, list) else y)
            if test is not None and outcome in getattr(test, "columns", ()):
                namespace["test"] = test.assign(**{outcome: 1 - test[outcome]})

    def replay(**options: Any) -> Replay | None:
        return notebook.replay(lambda namespace: {name: read(namespace[name])}, only=statements, **options)

    real = read(getattr(answers, name))
    if not (altered := replay(before=reverse)) or matches(altered.seen[name], real, SAME_FIT):
        return False
    # Chance, or a statement that was not run again, could also have made the difference.
    control = replay()
    return bool(control and control.failed == altered.failed and matches(control.seen[name], real, SAME_FIT))
