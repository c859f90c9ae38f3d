"""The checks and the mistakes that the credit labs share."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from binclass.assignments.credit_labs.accounts import MONEY, STATUS
from binclass.checks import Mistake, Slip, refuse_if

# The mistakes that both labs name.

TRAINING_ROWS = "scored on the training rows"
OUTCOME_LEAK = "outcome among the features"

LABELS = Slip(
    "labels, not probabilities",
    lambda p: p >= 0.5,
    "These are zeros and ones. Which method gives probabilities?",
)
OTHER_CLASS = Slip(
    "probability of paying", lambda p: 1 - p, "Which column of `predict_proba` belongs to `default` = 1?"
)
ACCURACY = Slip(
    "accuracy, not error", lambda error: 1 - error, "This is the share of predictions that are right."
)
AUC = Slip(
    "AUC, not area ratio", lambda ratio: (ratio + 1) / 2, "Guessing should score 0 here, not 0.5.", credit=0.5
)
TRANSPOSED = Slip("matrix transposed", np.transpose, "Rows should be the truth. Which argument comes first?")
# A judge gives each of these its value, with `giving`.
FROM_LABELS = Slip(
    "AUC from labels", None, "AUC judges a ranking. What is lost by cutting `p` at a threshold?"
)
COSTS_SWAPPED = Slip(
    "costs swapped", None, "Which error costs `C_FN`: freezing a payer, or missing a defaulter?"
)
CUT_AT_HALF = Slip(
    "threshold ignores the costs", None, "One half is right only when both errors cost the same."
)
TOTAL_COST = Slip("total, not per client", None, "Divide by the number of test clients.", credit=0.5)
REWEIGHTED = Slip(
    "classes reweighted",
    None,
    "The probabilities are far too high on average. Did you balance the classes? We need 30% to mean 30%.",
    revisit="lecture 4, section 8",
)


# What both labs ask of a split, and of predictions for its test part.

SMALLEST_TEST_SHARE, LARGEST_TEST_SHARE = 0.1, 0.5


def require_test_rows(count: int, n_train: int, n_test: int, name: str) -> None:
    if count == n_test:
        return
    hint = f"`{name}` has {count:,} rows, and there are {n_test:,} test clients. Whom did you predict?"
    refuse_if(count in (n_train, n_train + n_test), TRAINING_ROWS, hint)
    raise Mistake("wrong length", f"`{name}` should have one row for each of the {n_test:,} test clients.")


def require_sound_split(train: Sequence[float], test: Sequence[float], everyone: Iterable[float]) -> None:
    """The two lists of IDs share nobody, leave nobody out, and are of workable sizes."""
    both, whole = Counter([*train, *test]), Counter(everyone)
    hint = "Some clients are in both parts. Did both come from one call of `train_test_split`?"
    refuse_if(any(both[each] > whole[each] for each in set(train) & set(test)), "parts overlap", hint)
    hint = "Between them, the two parts should hold every client exactly once."
    refuse_if(both != whole, "clients lost", hint)
    share = len(test) / (len(train) + len(test))
    if not SMALLEST_TEST_SHARE <= round(share, 3) <= LARGEST_TEST_SHARE:
        hint = f"The test part has {share:.0%} of the clients, not 10% to 50%. Are the two parts swapped?"
        raise Mistake("test share out of range", hint, credit=0.5)
    hint = "One part is simply the top of the file. If its order means anything, are the two parts alike?"
    refuse_if(max(train) < min(test) or max(test) < min(train), "not split at random", hint, credit=0.5)


# What a fitted model does with each column, found by varying that column for one client.

STILL_A_NUMBER = "status still a number"


def category_logit() -> Any:
    """The ready-made model that takes each status as a category."""
    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), STATUS), (StandardScaler(), MONEY)
    )
    return make_pipeline(prepare, LogisticRegression(solver="newton-cholesky"))


def left_out(model: Any, rows: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    """The columns that never reach the end of the pipeline. One that a penalty ignores still does."""
    places = (np.array([0, 0.5, 0.95, 1]) * (len(rows) - 1)).astype(int)
    values = {column: np.sort(rows[column])[places] for column in columns}
    features: Any = _varied(rows, values)
    while hasattr(model, "steps"):
        features, model = model[:-1].transform(features) if len(model) > 1 else features, model[-1]
    dense = features.toarray() if sparse.issparse(features) else np.asarray(features)
    blocks = np.split(dense, len(columns))
    return [column for column, block in zip(columns, blocks, strict=True) if (block == block[0]).all()]


def taken_as_numbers(predict: Callable[[pd.DataFrame], np.ndarray], rows: pd.DataFrame) -> list[str]:
    """The statuses in which every step adds the same amount to the log-odds."""
    common = np.arange(-2, 4)
    codes = {c: common[np.isin(common, list(set(rows[c])))] for c in STATUS if c in rows.columns}
    codes = {column: each for column, each in codes.items() if len(each) > 2}
    if not codes:
        return []
    p = np.clip(predict(_varied(rows, codes)), 1e-12, 1 - 1e-12)
    blocks = np.split(np.log(p / (1 - p)), np.cumsum([len(each) for each in codes.values()])[:-1])
    slopes = {c: np.diff(block) / np.diff(codes[c]) for c, block in zip(codes, blocks, strict=True)}
    return [c for c, slope in slopes.items() if np.ptp(slope) < 1e-6 * abs(slope[0])]


def require_every_column(missing: Sequence[str]) -> None:
    if missing:
        hint = (
            f"The model never sees `{missing[0]}`. It needs all of `STATUS` and `MONEY`, "
            "and a column transformer drops what it is not told about."
        )
        raise Mistake("columns left out", hint, credit=0.5)


def _varied(rows: pd.DataFrame, values: dict[str, np.ndarray]) -> pd.DataFrame:
    """Copies of the first client: one for each value of each column."""
    copies = [rows.iloc[[0] * len(each)].assign(**{column: each}) for column, each in values.items()]
    return pd.concat(copies, ignore_index=True)
