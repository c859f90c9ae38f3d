"""What a search shows, and how far its scores can be expected to repeat."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import sem

from autograder.assignments.hw8.titanic.arithmetic import Array
from autograder.assignments.hw8.titanic.sample import Earlier
from binclass.assignments.hw8_models.reading import FAMILIES
from binclass.checks import Seen, same

QUESTION_OF = {family: "benchmark" if family == "logit" else f"{family}_tuning" for family in FAMILIES}
CLOSE = 0.011  # On one fold: a passenger or two, or rounding.
ROUGHLY = 0.05  # On the mean of the folds, where chance enters the fit.


def claimed_scores(search: Seen) -> Array:
    """The student's own fold scores for the model that they kept."""
    return np.array(search.table[search.shown], dtype=float)


def best_scores(search: Seen) -> Array:
    table = np.nan_to_num(search.table)
    return table[table.mean(axis=1).argmax()]


def kept_one_near_the_best(search: Seen) -> bool:
    best, kept = best_scores(search), claimed_scores(search)
    return bool(best.mean() - kept.mean() <= max(sem(best), sem(kept)) + 1e-9)


def depends_on_chance(search: Seen) -> bool:
    """A network's fit also magnifies rounding, which differs with the number of threads."""
    return search.family == "network" or (search.family in ("tree", "forest") and not search.is_seeded)


def folds_are_fixed(earlier: Earlier) -> bool:
    rules = earlier.get("ground_rules")
    return rules is not None and rules.folds is not None and rules.folds == rules.folds_again


def has_common_folds(search: Seen, earlier: Earlier) -> bool:
    is_fixed = folds_are_fixed(earlier)
    return is_fixed and (search.family == "logit" or search.folds == earlier["ground_rules"].folds)


def repeats(scores: ArrayLike, again: ArrayLike, *, exactly: bool) -> bool:
    scores, again = np.asarray(scores, dtype=float), np.asarray(again, dtype=float)
    if exactly or same(scores, again):
        return same(scores, again, atol=CLOSE)
    return scores.size > 1 and bool(np.ptp(scores) > 0 and abs(scores.mean() - again.mean()) < ROUGHLY)


def metrics_that_repeat(search: Seen, earlier: Earlier) -> list[str]:
    """The metrics by which the kept model, cross-validated afresh on the training rows, scores as claimed."""
    exactly = has_common_folds(search, earlier) and not depends_on_chance(search)
    return [
        name
        for name, again in search.again.items()
        if repeats(claimed_scores(search), again, exactly=exactly)
    ]


def by_family(earlier: Earlier) -> dict[str, Seen]:
    """What was read of each model in part 5."""
    return {family: earlier[name] for family, name in QUESTION_OF.items() if name in earlier}
