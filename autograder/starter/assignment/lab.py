"""The questions of new_assignment, and their judges. Students get this file, so `check` gives the verdict."""

import sympy as sp

from binclass.checks import (
    RATE,
    ROUNDED,
    Slip,
    choice_question,
    function_question,
    matches_formula,
    proof_holds,
    proof_question,
    table_question,
    value_question,
    visible_checks,
)

check, check_all, hint = visible_checks(__name__)

probability = function_question(
    "probability",
    examples={"odds": [0.25, 1.0, 7.3]},
    hint="Odds of 3 mean three chances for, and one against.",
)
flipped = Slip("the other outcome", lambda right: 1 - right, "Should larger odds give less?", credit=0.5)
matches_formula(probability, lambda odds: odds / (1 + odds), slips=[flipped])

default_rate = value_question("default_rate", uses=["loans"], hint="What is the mean of zeros and ones?")
matches_formula(default_rate, lambda loans: loans["defaulted"].mean(), within=RATE)

amounts = table_question(
    "amounts", columns=["mean", "max"], uses=["loans"], hint="Look up `groupby` and `agg`."
)
matches_formula(amounts, lambda loans: loans.groupby("grade")["amount"].agg(["mean", "max"]), within=ROUNDED)

metric = choice_question("metric", options=["accuracy", "precision", "recall"])
precision = Slip("precision chosen", "precision", "Which one counts missed defaults?")
matches_formula(metric, "recall", slips=[precision])

p = sp.Symbol("p")
odds_steps = proof_question(
    "odds_steps", 1 / (1 / p - 1), p / (1 - p), ranges={p: (0, 1)}, hint="Find a common denominator."
)
proof_holds(odds_steps)
