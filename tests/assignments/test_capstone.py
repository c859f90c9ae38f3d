"""The capstone's bars, tried with honest models and the mistakes to expect."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from autograder.assignments import capstone as hidden
from binclass import data
from binclass.assignments import capstone
from binclass.checks.judging import SEEN, Observation, decide, observe
from binclass.checks.questions import catalogue

CALLS, CLIENTS = data.load_bank_calls(), data.load_bank_clients()
CHECKS, POINTS = catalogue(capstone, hidden), {"ranking": 12, "level": 8, "call_list": 10}
MONTH = pd.to_datetime(CALLS.month, format="%b").dt.month
YEAR, Y = 2008 + (MONTH.diff() < 0).cumsum(), (CALLS.y == "yes")
RECENT = (YEAR == 2009) & (MONTH > 6)
DUMMIES = pd.get_dummies(pd.concat([CALLS[CLIENTS.columns], CLIENTS]), drop_first=True, dtype=float)
X = (DUMMIES - DUMMIES.mean()) / DUMMIES.std()
ROWS = {"every call": YEAR > 0, "2009": YEAR == 2009, "the last half year": RECENT}


@cache
def logit(rows="every call", seed=0, is_corrected=True):
    """Fitted to a random three quarters of the rows, with no thought about the features."""
    fitted = Y[ROWS[rows]].sample(frac=0.75, random_state=seed).index
    z = pd.Series(LogisticRegression().fit(X.loc[fitted], Y[fitted]).decision_function(X), X.index)
    recent = z[RECENT[RECENT].index]
    shift = brentq(lambda shift: expit(recent + shift).mean() - Y[RECENT].mean(), -5, 5)
    return expit(z[CLIENTS.index] + shift * is_corrected)


def best(probability):
    return probability[probability > 0.3].nlargest(800).index


def judged(observations):
    verdicts = {
        name: decide(each, CHECKS.judges_of(name), observations, {})
        for name, each in CHECKS.questions.items()
    }
    names = {finding.name for verdict in verdicts.values() for finding in verdict.findings}
    return [verdicts[name].points(points) for name, points in POINTS.items()], names


def graded(probability, call_list=None):
    answers = {"probability": probability, "call_list": best(probability) if call_list is None else call_list}
    return judged(
        {name: Observation.from_json(observe(each, answers, {})) for name, each in CHECKS.questions.items()}
    )


@pytest.mark.parametrize("rows", ROWS)
def test_an_honest_logit_passes_every_bar_on_any_seed(rows):
    assert [graded(logit(rows, seed)) for seed in range(8)] == [([12, 8, 10], set())] * 8


def test_every_container_and_order_is_read():
    p, chosen = logit(), best(logit())
    forecasts = [
        p.to_numpy(),
        list(p),
        p.sort_values(),
        p.to_dict(),
        p.reset_index(),
        p.reset_index(drop=True).sort_values(),
    ]
    lists = [
        list(chosen),
        set(chosen),
        CLIENTS.loc[chosen],
        p[chosen],
        CLIENTS.loc[chosen].reset_index(),
        p >= p[chosen].min(),
    ]
    for forecast, listed in zip(forecasts, lists, strict=True):
        assert graded(forecast, listed) == ([12, 8, 10], set())


def test_a_mistake_is_named_and_costs_once():
    p = logit()
    assert graded(logit(is_corrected=False)) == ([12, 0, 10], {"level of the earlier years"})
    assert graded(p / 10) == ([12, 0, 10], {"level of the earlier years"})
    assert graded(1 - p) == ([6, 8, 10], {"probability of a refusal"})
    assert graded(p, p[p > 0.3].index) == ([12, 8, 0], {"over the budget"})
    assert graded(p, np.argsort(-p.to_numpy())[:800]) == ([12, 8, 0], {"not client numbers"})
    assert graded(p, best(p)[:200]) == ([12, 8, 0], {"budget not used well"})
    assert graded(p, CLIENTS.index[:800])[0] == [12, 8, 0]
    assert graded(p.round())[1] == {"classes, not probabilities"}


def test_guesses_do_not_rank():
    for seed in range(20):
        assert graded(pd.Series(np.random.default_rng(seed).random(len(CLIENTS)), CLIENTS.index))[0][0] == 0


def test_outcomes_that_were_looked_up_are_held_even_with_noise_on_them():
    noise = np.random.default_rng(0).random(len(CLIENTS))
    looked_up = pd.Series(0.35 * hidden.outcomes() + 0.65 * noise, CLIENTS.index)
    assert graded(looked_up) == ([None, 8, None], {"too good to be true"})


def test_a_forged_report_of_values_that_compare_with_nothing_earns_nothing():
    forged = Observation(SEEN, {"probability": [float("nan")] * len(CLIENTS), "listed": []})
    assert judged(dict.fromkeys(POINTS, forged))[0] == [0, 0, 0]


def test_the_data_are_the_published_ones_cut_at_the_end_of_2009():
    assert (len(CALLS) + len(CLIENTS), Y.sum() + hidden.outcomes().sum()) == (45_211, 5_289)
    assert (YEAR.max(), set(CALLS) - set(CLIENTS)) == (2009, {"day", "month", "duration", "campaign", "y"})
