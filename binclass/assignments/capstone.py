"""The capstone's terms, and what can be told about its answers without the outcomes of 2010."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from binclass import data
from binclass.checks import judge, probabilities, probe, refuse_if, vector, visible_checks
from binclass.checks.answers import WRONG_FORM, Answers
from binclass.checks.questions import Data, Seen

check, check_all, hint = visible_checks(__name__)

COST, MARGIN, BUDGET = 12, 40, 9600  # In euros: of one listed client, of one deposit, and of the year.
PLACES = BUDGET // COST
SHARE_OF_BEST = 0.8


@cache
def client_numbers() -> pd.Index:
    return data.load_bank_clients().index


def _by_client(value: Any) -> Any:
    """In the order of the file, however the student has sorted or labelled a table."""
    numbers = client_numbers()
    if isinstance(value, dict):
        value = pd.Series(value)
    if isinstance(value, pd.DataFrame) and numbers.name in value:
        value = value.set_index(numbers.name)
    if isinstance(value, pd.Series | pd.DataFrame) and value.index.is_unique:
        if value.index.isin(numbers).all():
            return value.reindex(numbers)
        if value.index.isin(range(len(numbers))).all():
            return value.sort_index()
    return value


def _forecast(answers: Answers) -> Data:
    return {"probability": probabilities(_by_client(answers.probability), "probability")}


@probe(revisit="lecture 8, section 10")
def ranking(answers: Answers) -> Data:
    """Start with a logit on a few columns that `clients` has too. Which of them still separate the outcomes
    within one recent quarter? Does `clients` get the same dummies, in the same order, as the fitted rows?
    """
    return _forecast(answers)


@probe(revisit="lecture 9, section 10")
def level(answers: Answers) -> Data:
    """Plot the success rate by quarter. Which quarters is 2010 most likely to resemble, and which ones give
    your model most of its rows? You can change the level and keep the ranking.
    """
    return _forecast(answers)


@probe(revisit="lecture 4, section 10")
def call_list(answers: Answers) -> Data:
    """At what probability does a call just pay for itself? If more clients pass it than the budget allows,
    which of them would you keep?
    """
    value, numbers = answers.call_list, client_numbers()
    if isinstance(value, pd.DataFrame) and numbers.name in value:
        value = value[numbers.name]
    if isinstance(value, pd.Series) and value.dtype == bool:
        value = value[value]
    if isinstance(value, pd.Series | pd.DataFrame) and value.index.isin(numbers).all():
        value = value.index
    listed = vector(list(value) if isinstance(value, set) else value, "call_list")
    return {"listed": listed} | _forecast(answers)


def has_one_for_each_client(seen: Seen) -> None:
    forecast, count = probabilities(seen.probability, "probability"), len(client_numbers())
    advice = f"`probability` has {len(forecast):,} values. It needs one for each of the {count:,} clients."
    refuse_if(len(forecast) != count, WRONG_FORM, advice)
    advice = "`probability` holds only 0 and 1. Which method gives probabilities, and not classes?"
    refuse_if(np.isin(forecast, (0, 1)).all(), "classes, not probabilities", advice)


for _question in (ranking, level, call_list):
    judge(_question, weight=0)(has_one_for_each_client)


@judge(call_list, weight=0)
def keeps_within_the_budget(seen: Seen) -> None:
    advice = "`call_list` should hold numbers from the index of `clients`. Does it hold positions of rows?"
    refuse_if(not np.isin(seen.listed, client_numbers()).all(), "not client numbers", advice)
    count = len(np.unique(seen.listed))
    advice = f"Calling {count:,} clients costs €{count * COST:,}, and the budget is €{BUDGET:,}."
    refuse_if(count > PLACES, "over the budget", advice)


@judge(call_list, weight=0)
def uses_the_budget_well(seen: Seen) -> None:
    gains = np.asarray(seen.probability) * MARGIN - COST
    best = np.sort(gains.clip(min=0))[-PLACES:].sum()
    expected = gains[np.isin(client_numbers(), seen.listed)].sum()
    advice = (
        f"By your own probabilities it earns €{expected:,.0f}, and another list earns €{best:,.0f}. "
        "Which clients pay for their call, and how many does the budget allow?"
    )
    refuse_if(expected < SHARE_OF_BEST * best, "budget not used well", advice)
