"""The student's own split and features, beside the passengers of the data file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from autograder.assignments.hw8.titanic.arithmetic import Array
from autograder.assignments.hw8.titanic.columns import coded_rows
from binclass.checks import NotAttempted, Seen

Earlier = Mapping[str, Seen]


@dataclass(frozen=True)
class Rows:
    """The training rows or the test rows. What does not fit the student's features is NaN."""

    rows: list[int]  # In the data file.
    passengers: pd.DataFrame
    X: Array
    y: Array

    @classmethod
    def of(cls, subset: str, seen: Seen, split: Seen | None) -> "Rows":
        """With the student's own outcomes if possible, since a mistake in them has cost its points."""
        rows = getattr(seen, subset) or getattr(split, subset, None)
        if not rows:
            raise NotAttempted("This needs `train` and `test`, as rows of `titanic`, first.")
        X, y = np.array(getattr(seen, f"X_{subset}"), dtype=float), getattr(seen, f"y_{subset}") or []
        people = coded_rows(rows)
        if len(rows) != len(X):
            people = pd.DataFrame(np.nan, range(len(X)), people.columns)
        if X.shape[1] != len(seen.X_train[0]):
            X = np.full((len(X), len(seen.X_train[0])), np.nan)
        is_usable = len(y) == len(X) and set(y) == {0, 1}
        return cls(rows, people, X, np.array(y if is_usable else people["Survived"], dtype=float))


@dataclass(frozen=True)
class Sample:
    train: Rows
    test: Rows

    @classmethod
    def of(cls, seen: Seen, earlier: Earlier) -> "Sample":
        """From what `feature_tables` read."""
        return cls(Rows.of("train", seen, earlier.get("split")), Rows.of("test", seen, earlier.get("split")))

    @classmethod
    def latest(cls, earlier: Earlier) -> "Sample":
        """The features that the model was given. A mistake in them has cost its points where it was made."""
        for name in ("logit_fit", "features"):
            if name in earlier and np.isfinite((sample := cls.of(earlier[name], earlier)).train.y).all():
                return sample
        raise NotAttempted("This needs `X_train` and `X_test` for the passengers of your split first.")

    @cached_property
    def whole(self) -> Rows:
        train, test = self.train, self.test
        people = pd.concat([train.passengers, test.passengers])
        return Rows(train.rows + test.rows, people, np.vstack([train.X, test.X]), np.r_[train.y, test.y])
