"""Parts 3 and 4: the logit on the weights of evidence, and its points."""

from typing import Any

import numpy as np
import pandas as pd

from binclass.assignments.lab4_scorecard import recipes
from binclass.assignments.lab4_scorecard.binning import shortlist
from binclass.assignments.lab4_scorecard.examples import X, Y, for_coefficients, for_same_columns, for_series
from binclass.checks import ROUNDED, Slip, Tolerance, function_question, matches_formula

LOGIT = "lecture 9, section 5 (The logit on weights of evidence)"
POINTS = "lecture 9, section 6 (From log-odds to points)"
BINS = X.assign(limit=X.limit // 20)
TABLES = {"limit": pd.Series([-0.62, 0.07, 0.81]), "late": pd.Series([1.31, 0.42, -0.33, -1.18])}
UPSIDE_DOWN = Slip(
    "high points for high risk", None, "Should points rise with the log-odds of default, or fall?"
)

look_up = function_question(
    "look_up",
    examples={"bins": BINS[:20], "tables": TABLES},
    call=for_same_columns,
    after=[shortlist],
    hint="`bins[name].map(tables[name])` does one column.",
    revisit=LOGIT,
)
matches_formula(
    look_up,
    recipes.look_up,
    slips=[Slip("bins not replaced", lambda bins: bins, "`map` returns a new Series. Did you keep it?")],
)

fit_logit = function_question(
    "fit_logit",
    examples={"W": recipes.look_up(BINS, TABLES)[:80], "y": Y[:80]},
    call=for_coefficients,
    after=[look_up],
    hint="`sm.Logit` takes `y` first. `sm.add_constant` adds `const`, and a fitted model has `params`.",
    revisit=LOGIT,
)
matches_formula(
    fit_logit,
    recipes.fit_logit,
    within=Tolerance(atol=0.006),
    slips=[
        Slip("logit of paying", np.negative, "Which outcome should be 1?", credit=0.5),
        Slip(
            "penalty left on",
            lambda W, y: recipes.logit_coefficients(W, y, C=1),
            "The slopes are too near zero. What does scikit-learn do by default?",
            credit=0.5,
            revisit="lecture 3, section 13 (scikit-learn penalises by default)",
        ),
    ],
)

scaling = function_question(
    "scaling",
    examples=[
        {"base_points": 600, "base_odds": 50, "pdo": 20},
        {"base_points": 500, "base_odds": 8, "pdo": 35},
    ],
    after=[fit_logit],
    hint="Write the points at the base odds, and at twice those odds. Subtract, and `offset` cancels.",
    revisit=POINTS,
)
matches_formula(
    scaling,
    recipes.scaling,
    within=ROUNDED,
    slips=[
        Slip("offset first", lambda right: right[::-1], "In which order are the two asked for?", credit=0.5),
        Slip(
            "odds of default",
            lambda base_points, base_odds, pdo: recipes.scaling(base_points, 1 / base_odds, pdo),
            "Put `base_odds` into your formula. Does it give `base_points`?",
            credit=0.5,
        ),
        Slip(
            "not the natural logarithm",
            lambda right, pdo: (pdo / np.log10(2), right[1]),
            "To which base are a logit's log-odds?",
            credit=0.5,
        ),
    ],
)


def unrounded(
    woe: pd.Series, slope: float, intercept: float, k: int, factor: float, offset: float
) -> pd.Series:
    return (offset - factor * intercept) / k - factor * slope * woe


def rounded_twice(
    woe: pd.Series, slope: float, intercept: float, k: int, factor: float, offset: float
) -> pd.Series:
    return round((offset - factor * intercept) / k) - (factor * slope * woe).round()


CHARACTERISTIC: dict[str, Any] = {
    "woe": TABLES["late"],
    "slope": -0.8,
    "intercept": -1.3,
    "k": 4,
    "factor": 28.9,
    "offset": 487.1,
}


def points_with(**changes: Any) -> pd.Series:
    return recipes.bin_points(**CHARACTERISTIC | changes)


bin_points = function_question(
    "bin_points",
    examples=CHARACTERISTIC,
    call=for_series,
    after=[scaling],
    hint="Which two terms of the total are the same for every client? Give each characteristic 1/k of them.",
    revisit=POINTS,
)
matches_formula(
    bin_points,
    recipes.bin_points,
    slips=[
        UPSIDE_DOWN.giving(points_with(slope=0.8)),
        UPSIDE_DOWN.giving(points_with(factor=-28.9)),
        Slip("not rounded", unrounded, "A card prints whole numbers.", credit=0.5),
        Slip("rounded down", np.floor(unrounded(**CHARACTERISTIC)), "Does `astype(int)` round?", credit=0.5),
        Slip(
            "rounded twice", rounded_twice, "Add the two terms first, and round only their sum.", credit=0.5
        ),
        Slip("constant not shared", points_with(k=1), "How often would the total count the constant?"),
        Slip(
            "intercept not shared",
            points_with(intercept=CHARACTERISTIC["k"] * CHARACTERISTIC["intercept"]),
            "How often would the total count the intercept?",
            credit=0.5,
        ),
        Slip("intercept left out", points_with(intercept=0), "Where has the intercept gone?", credit=0.5),
        Slip("intercept added", points_with(intercept=1.3), "What multiplies the whole score?", credit=0.5),
        Slip("slope left out", points_with(slope=-1), "Does every characteristic count equally?"),
    ],
)
