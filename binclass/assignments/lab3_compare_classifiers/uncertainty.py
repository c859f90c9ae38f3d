"""Part 5: the paired bootstrap, and its intervals."""

from typing import Any

import numpy as np
import pandas as pd

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import area_ratio
from binclass.assignments.lab3_compare_classifiers.recipes import MODELS, middle, paired_bootstrap
from binclass.assignments.lab3_compare_classifiers.testing import forecasts_and_outcomes, one_look
from binclass.checks import RATE, Answers, Mistake, Seen, Slip, judge, probe, require_match, same
from binclass.checks.answers import attempt_on_example
from binclass.checks.labelled import columns_of, labelled_table
from binclass.checks.questions import Data

TRIAL_DRAWS, FEWEST_DRAWS = 200, 200
# Honest spreads from 200 draws differ by about 6%, so this is five standard errors on a log scale.
SPREAD_FACTOR = 1.33
ENDS = ["low", "high"]


def twin_forecasts() -> Data:
    """A small test set in which the models are the same, so that only unpaired draws can tell them apart."""
    rng = np.random.default_rng(3)
    p = rng.beta(2, 3, 300)
    return {"y": (rng.random(len(p)) < p).astype(int), "p": p}


def _draws(answers: Answers) -> dict[str, np.ndarray]:
    draws = columns_of(answers.draws, "draws", MODELS)
    if not (len(draws["logit"]) > 1 and np.isfinite(list(draws.values())).all()):
        raise Mistake("draws missing", "`draws` should have a number for every model in every draw.")
    return draws


@probe(
    "5.1 A paired bootstrap",
    examples=twin_forecasts,
    after=[one_look],
    hint="`rng.integers(len(y), size=len(y))` draws row numbers with replacement. Draw them once per round.\n"
    "Pick rows by position, with `.iloc` or from NumPy arrays: the index of `y_test` holds client IDs.",
    revisit="lecture 6, section 6 (Random forests)",
)
def paired_draws(answers: Answers, y: list[int], p: list[float]) -> Data:
    trial = attempt_on_example(
        answers.bootstrap, pd.Series(y), pd.DataFrame(dict.fromkeys(MODELS, p)), TRIAL_DRAWS
    )
    first, second = columns_of(trial, "bootstrap(y, p, n_draws)", MODELS[:2]).values()
    return {"first": first, "second": second, "draws": _draws(answers), **forecasts_and_outcomes(answers)}


@judge(paired_draws, weight=0)
def makes_the_draws_asked_for(seen: Seen) -> None:
    if len(seen.first) != TRIAL_DRAWS:
        raise Mistake("wrong number of draws", "`bootstrap` should return `n_draws` rows, for any `n_draws`.")


@judge(paired_draws, weight=2)
def resamples_the_clients(seen: Seen, inputs: Seen) -> None:
    draws, whole = np.array(seen.first), area_ratio(inputs.y, inputs.p)
    spread = paired_bootstrap(inputs.y, pd.DataFrame({"p": inputs.p}), 1_000)["p"].std()
    if np.ptp(draws) < 1e-9:
        hint = "Every draw is the same. Do you sample with replacement, and seed once, outside the loop?"
        raise Mistake("draws do not vary", hint)
    if abs(draws.mean() - (whole + 1) / 2) < spread / 2:
        raise checks.AUC.mistake()
    if not abs(draws.mean() - whole) < spread / 2:
        hint = "The draws do not centre on the area ratio of `y` and `p`. Do you take the same rows of both?"
        raise Mistake("draws off centre", hint)
    if not 1 / SPREAD_FACTOR < draws.std() / spread < SPREAD_FACTOR:
        how = "more" if draws.std() > spread else "less"
        hint = f"The draws vary {how} than they should. Does each take `len(y)` clients, with replacement?"
        raise Mistake("wrong sample size", hint)
    _require_own_forecasts(seen)


def _require_own_forecasts(seen: Seen) -> None:
    """A sound function can still be given the wrong rows, or match the right ones by label."""
    for name, draws in seen.draws.items():
        centred = abs(np.mean(draws) - area_ratio(seen.y, seen.p[name])) <= np.std(draws) / 2 + 1e-3
        if len(draws) >= FEWEST_DRAWS and not centred:
            hint = (
                f"The draws for `{name}` do not centre on its area ratio. Are they from `y_test` and your "
                "latest `p_test`? Their indexes may differ, so match their rows by position."
            )
            raise Mistake("not draws of the test results", hint)


@judge(paired_draws, weight=2)
def scores_every_model_on_the_same_clients(seen: Seen) -> None:
    if not np.array_equal(seen.first, seen.second, equal_nan=True):
        hint = "Two identical models got different scores in one draw. Do all models meet the same sample?"
        raise Mistake("draws not paired", hint)


@judge(paired_draws)
def draws_enough(seen: Seen) -> None:
    if len(seen.draws["logit"]) < FEWEST_DRAWS:
        raise Mistake("too few draws", f"The tails of an interval need at least {FEWEST_DRAWS} draws.")


@probe(
    "5.2 Intervals, and gaps",
    after=[paired_draws],
    hint="`draws.quantile(q)` gives one number for each model. A 95% interval leaves 2.5% in each tail.\n"
    '`draws.sub(draws["logit"], axis=0)` subtracts within each draw.',
    revisit="lecture 8, section 7 (Test once)",
)
def bootstrap_intervals(answers: Answers) -> Data:
    return {
        "intervals": labelled_table(answers.intervals, "intervals", MODELS, ENDS),
        "gaps": labelled_table(answers.gaps, "gaps", MODELS[1:], ENDS),
        "draws": _draws(answers),
    }


def _require_middle(name: str, given: Any, draws: pd.DataFrame, known: list[Slip], other: Mistake) -> None:
    """Any rule for a quantile lands within a draw or so of the usual one. A normal interval is sound too."""
    ends, slack = np.array([0.025, 0.975]), 1.5 / len(draws)
    lowest, highest = (draws.quantile(np.clip(ends + shift, 0, 1)).T.to_numpy() for shift in (-slack, slack))
    normal = np.column_stack([draws.mean() + z * draws.std() for z in (-1.96, 1.96)])
    if ((lowest <= given) & (given <= highest)).all() or same(given, normal, atol=0.02 * draws.std().max()):
        return
    hint = "How much should each tail hold, if both hold 5% together?"
    narrow = Slip("90% interval", middle(draws, 0.9), hint, credit=0.5)
    require_match(given, middle(draws), [narrow, *known], other, name=name, within=RATE)


@judge(bootstrap_intervals)
def takes_the_middle_of_the_draws(seen: Seen) -> None:
    other = Mistake("wrong intervals", "Between which two quantiles does the middle 95% of a column lie?")
    _require_middle("intervals", seen.intervals, pd.DataFrame(seen.draws), [], other)


@judge(bootstrap_intervals)
def subtracts_within_each_draw(seen: Seen) -> None:
    if np.isnan(seen.gaps).any():
        hint = (
            "A table minus a column matches the column's index to the table's columns. Which axis is meant?"
        )
        raise Mistake("gaps missing", f"`gaps` has missing values. {hint}")
    draws, ends = pd.DataFrame(seen.draws), np.array(seen.intervals)
    leads = draws[MODELS[1:]].sub(draws["logit"], axis=0)
    unpaired = "That loses the pairing. Subtract first, in each draw."
    known = [
        Slip(
            "gaps reversed",
            middle(-leads),
            "A model that beats the logit should have a positive gap.",
            credit=0.5,
        ),
        *(Slip("intervals subtracted", ends[1:] - logit, unpaired) for logit in (ends[0], ends[0, ::-1])),
    ]
    other = Mistake("wrong gaps", "In each draw, subtract the logit's area ratio. Then take the quantiles.")
    _require_middle("gaps", seen.gaps, leads, known, other)
