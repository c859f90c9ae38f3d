"""Parts 5 to 7: judging the card, explaining a refusal, and the challenger."""

import numpy as np
import pandas as pd

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import area_ratio
from binclass.assignments.lab4_scorecard import recipes
from binclass.assignments.lab4_scorecard.card import POINTS, UPSIDE_DOWN, bin_points
from binclass.assignments.lab4_scorecard.examples import (
    NOISY_RISK,
    RISK,
    SAMPLES,
    X,
    Y,
    for_probabilities,
    for_series,
)
from binclass.checks import RATE, ROUNDED, Mistake, Slip, Tolerance, function_question, matches_formula

ks_statistic = function_question(
    "ks_statistic",
    examples=[
        {"y": Y, "points": pd.Series(500 - 20 * risk.round())} for risk in (RISK, NOISY_RISK, RISK / 2)
    ],
    after=[bin_points],
    hint='`pd.crosstab(points, y, normalize="columns").cumsum()` gives both shares at every total.',
    revisit="lecture 9, section 7 (KS and the accuracy ratio)",
)
matches_formula(
    ks_statistic,
    recipes.ks_statistic,
    within=Tolerance(1e-5, 1e-6, decimals=3, percent=True),
    slips=[
        Slip("gap taken the wrong way", 0, "At low points, which share is ahead?", credit=0.5),
        Slip("accuracy ratio, not KS", lambda y, points: area_ratio(y, -points), "Is KS an area, or a gap?"),
        Slip(
            "shares not accumulated",
            lambda y, points: np.abs(np.subtract(*recipes.shares(points, y))).max(),
            "Is it the share at one total, or at that total and below?",
        ),
    ],
    otherwise=Mistake(
        "wrong KS", "Many clients have equal points. Does your cut-off ever fall between them?"
    ),
)

points_at = function_question(
    "points_at",
    examples=[{"p": 0.17, "factor": 28.9, "offset": 487.1}, {"p": 0.7, "factor": 50.5, "offset": 395}],
    after=[ks_statistic],
    hint="Turn the probability into the score z, which is the log-odds of default.",
    revisit=POINTS,
)
matches_formula(
    points_at,
    recipes.points_at,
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

OWN = pd.Series({"late": 95, "limit": 41, "paid": 60, "bill": 52, "used": 70})
reasons = function_question(
    "reasons",
    examples=[{"own": OWN, "best": OWN + np.r_[22, 3, 31, 0, 9], "n": n} for n in (3, 2)],
    call=for_series,
    after=[points_at],
    hint="Subtract one Series from the other. Then look up `nlargest`.",
    revisit="lecture 9, section 8 (Reasons for a refusal)",
)
matches_formula(
    reasons,
    recipes.reasons,
    within=Tolerance(ordered=True),
    slips=[
        Slip("fewest points", lambda own, n: own.nsmallest(n), "What if even its best bin gives few points?"),
        Slip("least lost", lambda own, best, n: (best - own).nsmallest(n), "Which way does the sort go?"),
        Slip("least lost", lambda own, best, n: (own - best).nlargest(n), "Which way did you subtract?"),
        Slip("losses negative", np.negative, "Give each loss as a positive number.", credit=0.5),
    ],
)

challenger = function_question(
    "challenger",
    examples={"X": X[:200], "y": Y[:200], "X_new": X[200:]},
    call=for_probabilities,
    hint="Make the model, `fit` it on `X` and `y`, and take one column of `predict_proba(X_new)`.",
    revisit="lecture 10, section 6 (Learning rate, depth and early stopping)",
)
matches_formula(
    challenger,
    recipes.challenger,
    within=RATE,
    slips=[
        checks.LABELS,
        checks.OTHER_CLASS,
        Slip(checks.TRAINING_ROWS, lambda X, y: recipes.challenger(X, y, X), "Whom should it predict?"),
    ],
    otherwise=Mistake("other settings", "Does the model have the three settings given, and no others?"),
)


def unpaired(y: np.ndarray, new: np.ndarray, old: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The ends of one model's own interval, minus those of the other's."""
    ratios = [[area_ratio(y[rows], risk[rows]) for risk in (new, old)] for rows in samples]
    return np.quantile(ratios, [0.025, 0.975], axis=0) @ [1, -1]


def with_fixed_outcomes(y: np.ndarray, new: np.ndarray, old: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The risks are drawn again, and the outcomes stay in their first order."""
    gaps = [area_ratio(y, new[rows]) - area_ratio(y, old[rows]) for rows in samples]
    return np.quantile(gaps, [0.025, 0.975])


gap_interval = function_question(
    "gap_interval",
    examples={"y": Y.to_numpy(), "new": RISK, "old": NOISY_RISK, "samples": SAMPLES},
    after=[challenger, ks_statistic],
    hint="For each `rows` in `samples`, use `y[rows]`, `new[rows]` and `old[rows]`. End with `np.quantile`.",
    revisit="lecture 10, section 8 (Champion and challenger)",
)
matches_formula(
    gap_interval,
    recipes.gap_interval,
    within=ROUNDED,
    slips=[
        Slip(
            "old minus new",
            lambda right: -right[::-1],
            "Which model should a positive gap favour?",
            credit=0.5,
        ),
        Slip("AUC, not accuracy ratio", lambda right: right / 2, "How do the two differ?", credit=0.5),
        Slip("outcomes not drawn", with_fixed_outcomes, "Does each drawn client keep their own outcome?"),
        Slip("not paired", unpaired, "Do you subtract within each sample, or after the quantiles?"),
        Slip(
            "90% interval",
            lambda y, new, old, samples: np.quantile(recipes.gaps(y, new, old, samples), [0.05, 0.95]),
            "How much does a 95% interval leave in each tail?",
            credit=0.5,
        ),
    ],
)
