"""The questions of new_assignment. Students get this file, so it holds no answer."""

import sympy as sp

from binclass.checks import (
    choice_question,
    function_question,
    proof_question,
    table_question,
    value_question,
    visible_checks,
)

check, check_all, hint = visible_checks(__name__)

probability = function_question(
    "probability", examples={"odds": [0.25, 1.0]}, hint="Odds of 3 mean three chances for, and one against."
)
default_rate = value_question("default_rate", hint="What is the mean of a column of zeros and ones?")
amounts = table_question("amounts", columns=["mean", "max"], hint="Look up `groupby` and `agg`.")
metric = choice_question("metric", options=["accuracy", "precision", "recall"])

p = sp.Symbol("p")
odds_steps = proof_question(
    "odds_steps", 1 / (1 / p - 1), p / (1 - p), ranges={p: (0, 1)}, hint="Find a common denominator."
)
