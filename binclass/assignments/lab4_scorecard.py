"""Lab 4's checks, hints and ready-made steps. A step's docstring is its hint.

Every step is a function, checked on small examples of its own, so no step waits or pays for another.
"""
# ruff: noqa: F403, F405
# A slip may call the step that it belongs to, and mypy cannot follow that.
# mypy: disable-error-code="has-type"

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import area_ratio
from binclass.assignments.logit_formulas import Logit
from binclass.checks import *

check, check_all, hint = visible_checks(__name__)
ready_made = ReadyMade()
minor = partial(Slip, credit=0.5)  # A slip that keeps half of the points.

# The made-up clients that the checks try, and the forms of result that the notebook's later cells need.

_random = np.random.default_rng(4)
X = pd.DataFrame({"late": _random.integers(0, 4, 240), "limit": _random.integers(1, 60, 240)})
RISK = (0.9 * X.late - 0.04 * X.limit - 1).to_numpy()
Y = pd.Series(_random.binomial(1, expit(RISK)))
NOISY_RISK = RISK + _random.normal(size=240)
SAMPLES = _random.integers(240, size=(30, 240))


def for_series(function: Callable[..., Any], name: str, *arguments: Any) -> pd.Series:
    result = result_of(function, name, *arguments)
    hint = f"`{name}` should return a Series, since later cells use its labels."
    refuse_if(not isinstance(result, pd.Series), WRONG_FORM, hint)
    return result


def for_same_columns(function: Callable[..., Any], name: str, rows: pd.DataFrame, *more: Any) -> pd.DataFrame:
    columns = list(rows.columns)
    return table_with(result_of(function, name, rows, *more), f"{name}(...)", [], columns)


def for_coefficients(function: Callable[..., Any], name: str, *arguments: Any) -> pd.Series:
    beta = for_series(function, name, *arguments)
    hint = "No coefficient is labelled `const`. Did you add a constant?"
    refuse_if("const" not in beta, "no intercept", hint)
    return beta


def for_probabilities(function: Callable[..., Any], name: str, *arguments: Any) -> np.ndarray:
    return probabilities(result_of(function, name, *arguments), f"{name}(...)")


# Parts 1 and 2: bins, their weights of evidence, and a shortlist by information value.

BINNING = "lecture 9, section 2"
INFORMATION = "lecture 9, section 4"


def open_ended(inner: np.ndarray) -> np.ndarray:
    return np.r_[-np.inf, inner, np.inf]


def quantiles(x: pd.Series, n_bins: int) -> np.ndarray:
    return np.quantile(x, np.linspace(0, 1, n_bins + 1))


@ready_made.step(
    examples=[{"x": X.limit**2, "n_bins": 4}, {"x": (X.limit - 25).clip(lower=0), "n_bins": 6}],
    revisit=BINNING,
    slips=[
        minor(
            "repeated edges",
            lambda x, n_bins: open_ended(quantiles(x, n_bins)[1:-1]),
            "If many clients share one value, two quantiles are equal. What lies between them?",
        ),
        minor(
            "outer edges not infinite",
            lambda x, n_bins: np.unique(quantiles(x, n_bins)),
            "Which bin would a new client get, with a value above all of these?",
        ),
        minor("outer edges missing", lambda right: right[1:-1], "Where does the first bin start?"),
        minor(
            "minimum and maximum kept",
            lambda x, n_bins: open_ended(np.unique(quantiles(x, n_bins))),
            "Are the quantiles at 0 and 1 inner edges?",
        ),
        minor(
            "smallest value merged",
            lambda x, n_bins: open_ended(np.unique(quantiles(x, n_bins))[1:-1]),
            "A quantile that equals the minimum is lost. Should clients who paid nothing have their own bin?",
        ),
        Slip(
            "equal widths",
            lambda x, n_bins: open_ended(np.linspace(x.min(), x.max(), n_bins + 1)[1:-1]),
            "Should the bins be equally wide, or hold equally many clients?",
        ),
    ],
)
def bin_edges(x: pd.Series, n_bins: int) -> np.ndarray:
    """`np.quantile(x, shares)` takes an array of shares. `np.unique` drops repeats, and `np.r_` joins."""
    return np.r_[-np.inf, np.unique(np.quantile(x, np.arange(1, n_bins) / n_bins)), np.inf]


@ready_made.step(
    examples={"X": X[:40], "edges": {"late": open_ended(np.r_[0, 1]), "limit": open_ended(np.r_[9, 30, 45])}},
    call=for_same_columns,
    revisit=BINNING,
    slips=[
        minor("numbered from 1", lambda right: right + 1, "What is the number of the first bin?"),
        minor(
            "closed on the left",
            lambda X, edges: to_bins(X + 0.5, edges),
            "Does a value that equals an edge go in the bin below it, or above it?",
        ),
    ],
    otherwise=Mistake("wrong bins", "Do you use the edges that are given, and return the bins' numbers?"),
)
def to_bins(X: pd.DataFrame, edges: Mapping[Any, Any]) -> pd.DataFrame:
    """`pd.cut(X[name], edges[name], labels=False)` does one column. A dict of columns makes a DataFrame."""
    return X.apply(lambda x: pd.cut(x, edges[x.name], labels=False))


def shares(bins: pd.Series, y: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each bin's share of all the goods, and of all the bads."""
    table = pd.crosstab(bins, y, normalize="columns")
    return table[0], table[1]


BINNED = [{"bins": X.late, "y": Y}, {"bins": X.limit // 20, "y": Y}]
SWAPPED = minor(
    "goods and bads swapped", np.negative, "Here a safe bin has a positive weight. Which class is 0?"
)
LOGARITHMS = [
    minor("not the natural logarithm", lambda right, by=by: right / by, "Try `np.log`.")
    for by in np.log([2, 10])
]


@ready_made.step(
    examples=BINNED,
    call=for_series,
    revisit="lecture 9, section 3",
    within=ROUNDED,
    slips=[
        SWAPPED,
        *LOGARITHMS,
        Slip(
            "log-odds, not weight of evidence",
            lambda right, y: right + np.log((1 - y.mean()) / y.mean()),
            "An average bin should get 0. Is each share out of the bin, or out of the whole class?",
        ),
        Slip("logarithm missing", np.exp, "An average bin should get 0, and here it would get 1."),
    ],
)
def weight_of_evidence(bins: pd.Series, y: pd.Series) -> pd.Series:
    """`pd.crosstab(bins, y, normalize="columns")` has the shares. Column 0 is the goods."""
    goods, bads = shares(bins, y)
    return (goods / bads).map(np.log)


@ready_made.step(
    examples=BINNED,
    revisit=INFORMATION,
    within=ROUNDED,
    follows=[weight_of_evidence],
    slips=[
        minor(SWAPPED.name, np.negative, "It cannot be negative. Which share comes first?"),
        *LOGARITHMS,
        Slip(
            "bins not weighted",
            lambda bins, y: weight_of_evidence(bins, y).sum(),
            "What is each weight of evidence multiplied by?",
        ),
        Slip(
            "counts, not shares",
            lambda bins, y: (1 - 2 * y).groupby(bins).sum() @ weight_of_evidence(bins, y),
            "Would your value double if there were twice as many clients?",
        ),
        minor("mean, not sum", lambda right, bins: right / bins.nunique(), "Add the bins up."),
    ],
)
def information_value(bins: pd.Series, y: pd.Series) -> float:
    """You need the same table of shares again. Multiply two Series, and add up."""
    goods, bads = shares(bins, y)
    return float((goods - bads) @ np.log(goods / bads))


@ready_made.step(
    examples={
        "iv": pd.Series({"limit": 0.2, "bill": 0.01, "late": 0.8, "paid": 0.15, "used": 0.12}),
        "floor": 0.15,
    },
    revisit=INFORMATION,
    slips=[
        minor("weakest first", lambda right: right[::-1], "Which way does the sort go?"),
        minor("not sorted", ["limit", "late", "paid"], "Which one should come first?"),
        minor("floor left out", lambda right: right[:-1], "Is the floor itself enough?"),
    ],
    otherwise=Mistake("wrong shortlist", "Do you return the names, and use `floor`?"),
)
def shortlist(iv: pd.Series, floor: float) -> list[str]:
    """Filter the Series, sort it, and take its `index`."""
    return list(iv[iv >= floor].sort_values(ascending=False).index)


# Parts 3 and 4: the logit on the weights of evidence, and its points.

LOGIT = "lecture 9, section 5"
POINTS = "lecture 9, section 6"
BINS = X.assign(limit=X.limit // 20)
TABLES = {"limit": pd.Series([-0.62, 0.07, 0.81]), "late": pd.Series([1.31, 0.42, -0.33, -1.18])}
UPSIDE_DOWN = Slip(
    "high points for high risk", None, "Should points rise with the log-odds of default, or fall?"
)


@ready_made.step(
    examples={"bins": BINS[:20], "tables": TABLES},
    call=for_same_columns,
    revisit=LOGIT,
    slips=[Slip("bins not replaced", lambda bins: bins, "`map` returns a new Series. Did you keep it?")],
)
def look_up(bins: pd.DataFrame, tables: Mapping[Any, pd.Series]) -> pd.DataFrame:
    """`bins[name].map(tables[name])` does one column."""
    return bins.apply(lambda column: column.map(tables[column.name]))


def logit_coefficients(W: pd.DataFrame, y: pd.Series, penalty: float) -> pd.Series:
    return pd.Series(Logit.fit(W, y, penalty, standardise=False).beta, ["const", *W.columns])


@ready_made.step(
    examples={"W": look_up(BINS, TABLES)[:80], "y": Y[:80]},
    call=for_coefficients,
    revisit=LOGIT,
    within=Tolerance(atol=0.006),
    slips=[
        minor("logit of paying", np.negative, "Which outcome should be 1?"),
        minor(
            "penalty left on",
            lambda W, y: logit_coefficients(W, y, penalty=1),
            "The slopes are too near zero. What does scikit-learn do by default?",
            revisit="lecture 3, section 13",
        ),
    ],
)
def fit_logit(W: pd.DataFrame, y: pd.Series) -> pd.Series:
    """`sm.Logit` takes `y` first. `sm.add_constant` adds `const`, and a fitted model has `params`."""
    return logit_coefficients(W, y, penalty=0)


@ready_made.step(
    examples=[
        {"base_points": 600, "base_odds": 50, "pdo": 20},
        {"base_points": 500, "base_odds": 8, "pdo": 35},
    ],
    revisit=POINTS,
    within=ROUNDED,
    slips=[
        minor("offset first", lambda right: right[::-1], "In which order are the two asked for?"),
        minor(
            "odds of default",
            lambda base_points, base_odds, pdo: scaling(base_points, 1 / base_odds, pdo),
            "Put `base_odds` into your formula. Does it give `base_points`?",
        ),
        minor(
            "not the natural logarithm",
            lambda right, pdo: (pdo / np.log10(2), right[1]),
            "To which base are a logit's log-odds?",
        ),
    ],
)
def scaling(base_points: float, base_odds: float, pdo: float) -> tuple[float, float]:
    """Write the points at the base odds, and at twice those odds. Subtract, and `offset` cancels."""
    factor = pdo / np.log(2)
    return factor, base_points - factor * np.log(base_odds)


SCALE = {"factor": 28.9, "offset": 487.1}
LATE: Data = {"woe": TABLES["late"], "slope": -0.8, "intercept": -1.3, "k": 4, **SCALE}


def terms(woe: pd.Series, slope: float, intercept: float, k: int, factor: float, offset: float) -> list[Any]:
    """A characteristic's share of the constant points, and the points of each bin's own evidence."""
    return [(offset - factor * intercept) / k, -factor * slope * woe]


def points_with(**changes: Any) -> pd.Series:
    return np.round(sum(terms(**LATE | changes)))


@ready_made.step(
    examples=LATE,
    call=for_series,
    revisit=POINTS,
    slips=[
        UPSIDE_DOWN.giving(points_with(slope=0.8)),
        UPSIDE_DOWN.giving(points_with(factor=-28.9)),
        minor("not rounded", sum(terms(**LATE)), "A card prints whole numbers."),
        minor("rounded down", np.floor(sum(terms(**LATE))), "Does `astype(int)` round?"),
        minor(
            "rounded twice",
            sum(map(np.round, terms(**LATE))),
            "Add the two terms first, and round only their sum.",
        ),
        Slip("constant not shared", points_with(k=1), "How often would the total count the constant?"),
        minor(
            "intercept not shared",
            points_with(intercept=LATE["k"] * LATE["intercept"]),
            "How often would the total count the intercept?",
        ),
        minor("intercept left out", points_with(intercept=0), "Where has the intercept gone?"),
        minor("intercept added", points_with(intercept=1.3), "What multiplies the whole score?"),
        Slip("slope left out", points_with(slope=-1), "Does every characteristic count equally?"),
    ],
)
def bin_points(
    woe: pd.Series, slope: float, intercept: float, k: int, factor: float, offset: float
) -> pd.Series:
    """Which two terms of the total are the same for every client? Give each characteristic 1/k of them."""
    return np.round(sum(terms(woe, slope, intercept, k, factor, offset)))


# Parts 5 to 7: judging the card, explaining a refusal, and the challenger.


@ready_made.step(
    examples=[
        {"y": Y, "points": pd.Series(500 - 20 * risk.round())} for risk in (RISK, NOISY_RISK, RISK / 2)
    ],
    revisit="lecture 9, section 7",
    within=Tolerance(1e-5, 1e-6, decimals=3, percent=True),
    slips=[
        minor("gap taken the wrong way", 0, "At low points, which share is ahead?"),
        Slip("accuracy ratio, not KS", lambda y, points: area_ratio(y, -points), "Is KS an area, or a gap?"),
        Slip(
            "shares not accumulated",
            lambda y, points: np.abs(np.subtract(*shares(points, y))).max(),
            "Is it the share at one total, or at that total and below?",
        ),
    ],
    otherwise=Mistake(
        "wrong KS", "Many clients have equal points. Does your cut-off ever fall between them?"
    ),
)
def ks_statistic(y: ArrayLike, points: ArrayLike) -> float:
    """`pd.crosstab(points, y, normalize="columns").cumsum()` gives both shares at every total."""
    is_bad, values = np.asarray(y) == 1, np.asarray(points)
    return float(ks_2samp(values[is_bad], values[~is_bad], method="asymp").statistic)


@ready_made.step(
    examples=[{"p": 0.17, **SCALE}, {"p": 0.7, "factor": 50.5, "offset": 395}],
    revisit=POINTS,
    within=ROUNDED,
    slips=[
        UPSIDE_DOWN.giving(lambda right, offset: 2 * offset - right),
        Slip(
            "probability, not odds",
            lambda p, factor, offset: offset - factor * np.log(p),
            "z is the log of what?",
        ),
        Slip("logarithm missing", lambda p, factor, offset: offset - factor * p / (1 - p), "Is z the odds?"),
    ],
)
def points_at(p: float, factor: float, offset: float) -> float:
    """Turn the probability into the score z, which is the log-odds of default."""
    return float(offset - factor * np.log(p / (1 - p)))


OWN = pd.Series({"late": 95, "limit": 41, "paid": 60, "bill": 52, "used": 70})


@ready_made.step(
    examples=[{"own": OWN, "best": OWN + np.r_[22, 3, 31, 0, 9], "n": n} for n in (3, 2)],
    call=for_series,
    revisit="lecture 9, section 8",
    within=Tolerance(ordered=True),
    slips=[
        Slip("fewest points", lambda own, n: own.nsmallest(n), "What if even its best bin gives few points?"),
        Slip("least lost", lambda own, best, n: (best - own).nsmallest(n), "Which way does the sort go?"),
        Slip("least lost", lambda own, best, n: (own - best).nlargest(n), "Which way did you subtract?"),
        minor("losses negative", np.negative, "Give each loss as a positive number."),
    ],
)
def reasons(own: pd.Series, best: pd.Series, n: int) -> pd.Series:
    """Subtract one Series from the other. Then look up `nlargest`."""
    return (best - own).nlargest(n)


@ready_made.step(
    examples={"X": X[:200], "y": Y[:200], "X_new": X[200:]},
    call=for_probabilities,
    revisit="lecture 10, section 6",
    within=RATE,
    slips=[
        checks.LABELS,
        checks.OTHER_CLASS,
        Slip(checks.TRAINING_ROWS, lambda X, y: challenger(X, y, X), "Whom should it predict?"),
    ],
    otherwise=Mistake("other settings", "Does the model have the three settings given, and no others?"),
)
def challenger(X: pd.DataFrame, y: pd.Series, X_new: pd.DataFrame) -> np.ndarray:
    """Make the model, `fit` it on `X` and `y`, and take one column of `predict_proba(X_new)`."""
    boosted = HistGradientBoostingClassifier(early_stopping=True, max_depth=3, random_state=0).fit(X, y)
    return boosted.predict_proba(X_new)[:, 1]


def gaps(y: np.ndarray, new: np.ndarray, old: np.ndarray, samples: np.ndarray) -> list[float]:
    return [area_ratio(y[rows], new[rows]) - area_ratio(y[rows], old[rows]) for rows in samples]


def unpaired(y: np.ndarray, new: np.ndarray, old: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The ends of one model's own interval, minus those of the other's."""
    ratios = [[area_ratio(y[rows], risk[rows]) for risk in (new, old)] for rows in samples]
    return np.quantile(ratios, [0.025, 0.975], axis=0) @ [1, -1]


def with_fixed_outcomes(y: np.ndarray, new: np.ndarray, old: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The risks are drawn again, and the outcomes stay in their first order."""
    unmatched = [area_ratio(y, new[rows]) - area_ratio(y, old[rows]) for rows in samples]
    return np.quantile(unmatched, [0.025, 0.975])


@ready_made.step(
    examples={"y": Y.to_numpy(), "new": RISK, "old": NOISY_RISK, "samples": SAMPLES},
    revisit="lecture 10, section 8",
    within=ROUNDED,
    slips=[
        minor("old minus new", lambda right: -right[::-1], "Which model should a positive gap favour?"),
        minor("AUC, not accuracy ratio", lambda right: right / 2, "How do the two differ?"),
        Slip("outcomes not drawn", with_fixed_outcomes, "Does each drawn client keep their own outcome?"),
        Slip("not paired", unpaired, "Do you subtract within each sample, or after the quantiles?"),
        minor(
            "90% interval",
            lambda y, new, old, samples: np.quantile(gaps(y, new, old, samples), [0.05, 0.95]),
            "How much does a 95% interval leave in each tail?",
        ),
    ],
)
def gap_interval(y: np.ndarray, new: np.ndarray, old: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """For each `rows` in `samples`, use `y[rows]`, `new[rows]` and `old[rows]`. End with `np.quantile`."""
    return np.quantile(gaps(y, new, old, samples), [0.025, 0.975])
