"""The capstone's hidden judges. The outcomes are public, so points are given at a bar, and never for rank."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from autograder.assignments import grader_only
from binclass.assignments.capstone import COST, MARGIN, PLACES, call_list, client_numbers, level, ranking
from binclass.checks import Mistake, Seen, Undecided, area_under_roc, judge, refuse_if

# The handout states these three. An AUC by chance has a standard error of 0.011.
LEAST_AUC, LEVEL_GAP, LEAST_LIFT = 0.55, 0.2, 0.02
# A logit that is cross-validated on the outcomes of 2010 themselves has an AUC of 0.74, and the length of the
# call alone has 0.77. The best honest lists have a success rate of about 0.8.
TOO_GOOD_AUC, TOO_GOOD_RATE, FEWEST_TO_TELL = 0.76, 0.88, 200


@cache
def outcomes() -> NDArray[np.int64]:
    table = pd.read_csv(grader_only("capstone") / "outcomes.csv", index_col="client")
    return table.subscribed[client_numbers()].to_numpy()


def _hold_if(is_too_good: bool) -> None:
    if is_too_good:
        advice = "This is better than the given columns seem to allow, so your instructor will look at it."
        raise Undecided("too good to be true", advice)


def _is_reversed(seen: Seen) -> bool:
    return area_under_roc(outcomes(), seen.probability) <= 1 - LEAST_AUC


@judge(ranking)
def ranks_better_than_chance(seen: Seen) -> str:
    area = area_under_roc(outcomes(), seen.probability)
    _hold_if(max(area, 1 - area) > TOO_GOOD_AUC)
    advice = "The highest values go to those who refused. Which column of `predict_proba` did you take?"
    refuse_if(_is_reversed(seen), "probability of a refusal", advice, credit=0.5)
    result = f"Its AUC in 2010 is {area:.3f}."
    advice = f"{result} Are the rows in order, and how does it rank in late 2009?"
    refuse_if(area < LEAST_AUC, "ranking below the bar", advice)
    return result


@judge(level)
def is_near_the_success_rate(seen: Seen) -> None:
    mean = 1 - np.mean(seen.probability) if _is_reversed(seen) else np.mean(seen.probability)
    gap = mean - outcomes().mean()
    advice = f"Its mean is {mean:.0%}. What share subscribed in the last quarter of 2009?"
    refuse_if(abs(gap) > LEVEL_GAP, "level too high" if gap > 0 else "level of the earlier years", advice)


@judge(call_list)
def beats_a_random_list(seen: Seen) -> str:
    listed = np.isin(client_numbers(), seen.listed)
    calls, deposits = listed.sum(), outcomes()[listed].sum()
    _hold_if(calls >= FEWEST_TO_TELL and deposits / calls > TOO_GOOD_RATE)
    if (np.asarray(seen.probability) * MARGIN > COST).sum() < FEWEST_TO_TELL:
        # A level that is far too low leaves too short a list to judge, and has cost its own points.
        listed = np.asarray(seen.probability) >= np.sort(seen.probability)[-PLACES]
    rate = outcomes()[listed].mean() if listed.any() else 0.0
    if rate < outcomes().mean() + LEAST_LIFT and not _is_reversed(seen):
        advice = f"Of its clients, {rate:.0%} subscribed. Does it hold those with the highest probabilities?"
        raise Mistake("list no better than a random one", advice, credit=0.5)
    profit = deposits * MARGIN - calls * COST
    return f"In 2010, {deposits:,} of its {calls:,} clients subscribed, for a profit of €{profit:,}."
