"""Parts 1 and 2: bins, their weights of evidence, and a shortlist by information value."""

import numpy as np
import pandas as pd

from binclass.assignments.lab4_scorecard import recipes
from binclass.assignments.lab4_scorecard.examples import X, Y, for_same_columns, for_series
from binclass.checks import ROUNDED, Mistake, Slip, function_question, matches_formula

BINNING = "lecture 9, section 2 (Binning)"
INFORMATION = "lecture 9, section 4 (Information value)"


def open_ended(inner: np.ndarray) -> np.ndarray:
    return np.r_[-np.inf, inner, np.inf]


def quantiles(x: pd.Series, n_bins: int) -> np.ndarray:
    return np.quantile(x, np.linspace(0, 1, n_bins + 1))


bin_edges = function_question(
    "bin_edges",
    examples=[{"x": X.limit**2, "n_bins": 4}, {"x": (X.limit - 25).clip(lower=0), "n_bins": 6}],
    hint="`np.quantile(x, shares)` takes an array of shares. `np.unique` drops repeats, and `np.r_` joins.",
    revisit=BINNING,
)
matches_formula(
    bin_edges,
    recipes.bin_edges,
    slips=[
        Slip(
            "repeated edges",
            lambda x, n_bins: open_ended(quantiles(x, n_bins)[1:-1]),
            "If many clients share one value, two quantiles are equal. What lies between them?",
            credit=0.5,
        ),
        Slip(
            "outer edges not infinite",
            lambda x, n_bins: np.unique(quantiles(x, n_bins)),
            "Which bin would a new client get, with a value above all of these?",
            credit=0.5,
        ),
        Slip("outer edges missing", lambda right: right[1:-1], "Where does the first bin start?", credit=0.5),
        Slip(
            "minimum and maximum kept",
            lambda x, n_bins: open_ended(np.unique(quantiles(x, n_bins))),
            "Are the quantiles at 0 and 1 inner edges?",
            credit=0.5,
        ),
        Slip(
            "smallest value merged",
            lambda x, n_bins: open_ended(np.unique(quantiles(x, n_bins))[1:-1]),
            "A quantile that equals the minimum is lost. Should clients who paid nothing have their own bin?",
            credit=0.5,
        ),
        Slip(
            "equal widths",
            lambda x, n_bins: open_ended(np.linspace(x.min(), x.max(), n_bins + 1)[1:-1]),
            "Should the bins be equally wide, or hold equally many clients?",
        ),
    ],
)

to_bins = function_question(
    "to_bins",
    examples={"X": X[:40], "edges": {"late": open_ended(np.r_[0, 1]), "limit": open_ended(np.r_[9, 30, 45])}},
    call=for_same_columns,
    after=[bin_edges],
    hint="`pd.cut(X[name], edges[name], labels=False)` does one column. A dict of columns makes a DataFrame.",
    revisit=BINNING,
)
matches_formula(
    to_bins,
    recipes.to_bins,
    slips=[
        Slip("numbered from 1", lambda right: right + 1, "What is the number of the first bin?", credit=0.5),
        Slip(
            "closed on the left",
            lambda X, edges: recipes.to_bins(X + 0.5, edges),
            "Does a value that equals an edge go in the bin below it, or above it?",
            credit=0.5,
        ),
    ],
    otherwise=Mistake("wrong bins", "Do you use the edges that are given, and return the bins' numbers?"),
)

BINNED = [{"bins": X.late, "y": Y}, {"bins": X.limit // 20, "y": Y}]
SWAPPED = Slip(
    "goods and bads swapped",
    np.negative,
    "Here a safe bin has a positive weight. Which class is 0?",
    credit=0.5,
)
LOGARITHMS = [
    Slip("not the natural logarithm", lambda right, by=by: right / by, "Try `np.log`.", credit=0.5)
    for by in np.log([2, 10])
]

weight_of_evidence = function_question(
    "weight_of_evidence",
    examples=BINNED,
    call=for_series,
    after=[to_bins],
    hint='`pd.crosstab(bins, y, normalize="columns")` has the shares. Column 0 is the goods.',
    revisit="lecture 9, section 3 (Weight of evidence)",
)
weights = matches_formula(
    weight_of_evidence,
    recipes.weight_of_evidence,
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

information_value = function_question(
    "information_value",
    examples=BINNED,
    lend={"weight_of_evidence": recipes.weight_of_evidence},
    after=[weight_of_evidence],
    hint="You need the same table of shares again. Multiply two Series, and add up.",
    revisit=INFORMATION,
)
matches_formula(
    information_value,
    recipes.information_value,
    within=ROUNDED,
    follows=[weights],
    slips=[
        Slip(SWAPPED.name, np.negative, "It cannot be negative. Which share comes first?", credit=0.5),
        *LOGARITHMS,
        Slip(
            "bins not weighted",
            lambda bins, y: recipes.weight_of_evidence(bins, y).sum(),
            "What is each weight of evidence multiplied by?",
        ),
        Slip(
            "counts, not shares",
            lambda bins, y: (1 - 2 * y).groupby(bins).sum() @ recipes.weight_of_evidence(bins, y),
            "Would your value double if there were twice as many clients?",
        ),
        Slip("mean, not sum", lambda right, bins: right / bins.nunique(), "Add the bins up.", credit=0.5),
    ],
)

shortlist = function_question(
    "shortlist",
    examples={
        "iv": pd.Series({"limit": 0.2, "bill": 0.01, "late": 0.8, "paid": 0.15, "used": 0.12}),
        "floor": 0.15,
    },
    after=[information_value],
    hint="Filter the Series, sort it, and take its `index`.",
    revisit=INFORMATION,
)
matches_formula(
    shortlist,
    recipes.shortlist,
    slips=[
        Slip("weakest first", lambda right: right[::-1], "Which way does the sort go?", credit=0.5),
        Slip("not sorted", ["limit", "late", "paid"], "Which one should come first?", credit=0.5),
        Slip("floor left out", lambda right: right[:-1], "Is the floor itself enough?", credit=0.5),
    ],
    otherwise=Mistake("wrong shortlist", "Do you return the names, and use `floor`?"),
)
