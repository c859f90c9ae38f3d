"""Part 1: the size of the data, its gaps, and who survived."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from autograder.assignments.hw8.titanic.arithmetic import in_any_order
from binclass.assignments.hw8.titanic.form import required
from binclass.assignments.hw8.titanic.questions import overview, survival_rates
from binclass.assignments.hw8.titanic.reading import passengers
from binclass.checks import RATE, ROUNDED, Mistake, Seen, Slip, judge, require_match
from binclass.checks.aligning import label_key

AGE_EDGES = (-np.inf, 16, 50, np.inf)
WRONG_RATE = Mistake("wrong survival rate", "Divide the survivors by the passengers, in the whole group.")
DIED = Slip("share who died", lambda rate: 1 - rate, "This is the other outcome. What does 1 stand for?")
COUNTED = Slip("counts in place of shares", None, "These are numbers of survivors. Out of how many?")


@judge(overview)
def gives_the_shape(seen: Seen, reference: Seen) -> None:
    (rows, columns), shape = reference.shape, required(seen, "shape")
    # A student may have added columns of their own by now.
    if not (len(shape) == 2 and shape[0] == rows and columns <= shape[1] < 2 * columns):
        raise Mistake("wrong shape", "`shape` should be the number of rows of `titanic`, then of columns.")


@judge(overview)
def counts_the_gaps(seen: Seen, reference: Seen) -> None:
    own, truth = required(seen, "missing"), pd.Series(reference.missing)
    counts = list(own.values()) if "0" in own else {column: own.get(column, 0) for column in truth.index}
    share = Slip("shares in place of counts", None, "Say how many, not what share.", credit=0.5)
    slips = [share.giving(whole * truth / reference.shape[0]) for whole in (1, 100)]
    hint = "Count the empty cells of each column, before any is filled or dropped."
    wrong = Mistake("wrong count of missing values", hint)
    require_match(counts, truth, slips, wrong, name="missing", within=ROUNDED)


@judge(overview)
def gives_the_survival_rate(seen: Seen, reference: Seen) -> None:
    own, slips = required(seen, "survival_rate"), [DIED, COUNTED.giving(passengers()["Survived"].sum())]
    require_match(own, reference.survival_rate, slips, WRONG_RATE, name="survival_rate", within=RATE)


@judge(survival_rates)
def gives_rates_by_sex(seen: Seen, reference: Seen) -> None:
    _check_rates("rate_by_sex", seen, reference, passengers()["Sex"])


@judge(survival_rates)
def gives_rates_by_class(seen: Seen, reference: Seen) -> None:
    _check_rates("rate_by_class", seen, reference, passengers()["Pclass"])


@judge(survival_rates)
def gives_rates_by_age(seen: Seen, reference: Seen) -> None:
    age = passengers()["Age"]
    hint = "Which band should a passenger of exactly 16, or exactly 50, fall in?"
    slips = [Slip("age bands closed at the wrong end", pd.cut(age, AGE_EDGES), hint, credit=0.5)]
    hint = "Passengers of unknown age are in one of your bands. Do we know that they belong there?"
    for guess in (0, age.median(), age.max()):
        bands = pd.cut(age.fillna(guess), AGE_EDGES, right=False)
        slips.append(Slip("unknown ages put in a band", bands, hint, credit=0.5))
    _check_rates("rate_by_age", seen, reference, pd.cut(age, AGE_EDGES, right=False), *slips)


def _check_rates(name: str, seen: Seen, reference: Seen, groups: pd.Series, *regroupings: Slip) -> None:
    """The value of each of `regroupings` is another way to group the passengers."""

    def slips() -> Iterator[Slip]:
        survived = passengers()["Survived"]
        yield from (DIED, COUNTED.giving(survived.groupby(groups, observed=False).sum().tolist()))
        for slip in regroupings:
            yield slip.giving(survived.groupby(slip.value, observed=False).mean().tolist())

    own = {label_key(key): rate for key, rate in required(seen, name).items()}
    truth = getattr(reference, name)
    has_our_labels = own.keys() == truth.keys()  # Groups that the student has renamed may come in any order.
    rates = [own[group] for group in (truth if has_our_labels else own)]
    within = RATE if has_our_labels else in_any_order(RATE)
    require_match(rates, list(truth.values()), slips(), WRONG_RATE, name=name, within=within)
