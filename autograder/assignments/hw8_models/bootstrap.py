"""A model's score on the test rows, its bootstrap distribution, and the intervals that it can give."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from autograder.assignments.hw8.titanic.arithmetic import Array, ratios
from binclass.checks import NotAttempted

Outputs = Mapping[str, list[float]]
RESAMPLES = 4000
# How far an end may lie from the percentile, in standard deviations. Basic and BCa intervals are shifted.
SHIFT = 0.8
# With 1,000 resamples, chance moves the share of the scores that an interval leaves out by up to this much.
FEWER_OUTSIDE, MORE_OUTSIDE = 0.03, 0.025
WIDEST_NORMAL = 4.3  # In standard deviations: 2 on each side, and the error in estimating them.


def score(metric: str, y: Array, outputs: Outputs) -> float:
    return float(_scores(metric, y, outputs, np.ones((1, len(y))))[0])


def resampled_scores(metric: str, y: Array, outputs: Outputs) -> Array:
    """Every call draws the same resamples, so the results for two models are paired."""
    return _scores(metric, y, outputs, _times_drawn(len(y)))


def is_interval_of(ends: ArrayLike, scores: Array, level: float = 0.95) -> bool:
    """Whether a bootstrap could give these ends, as shares or percentages, for this share of the scores."""
    scores = np.sort(scores[np.isfinite(scores)])
    inside, spread = int(len(scores) * (level - MORE_OUTSIDE)), scores.std()
    narrowest = np.min(scores[inside:] - scores[: len(scores) - inside])
    widest = max(np.ptp(_middle(scores, min(level + FEWER_OUTSIDE, 1))), WIDEST_NORMAL * spread)
    step = np.ptp(scores) / len(np.unique(scores.round(9)))  # Between neighbouring possible scores.
    return any(
        np.abs(own - _middle(scores, level)).max() <= SHIFT * spread + step + 1e-9
        and narrowest - _rounding(own) <= own[1] - own[0] <= widest + _rounding(own)
        and not _has_typed_width(own, scores)
        for own in (np.asarray(ends), np.asarray(ends) / 100)
    )


def _middle(scores: Array, level: float) -> Array:
    return np.quantile(scores, [(1 - level) / 2, (1 + level) / 2])


def _rounding(ends: Array) -> float:
    return 1e-3 if np.allclose(ends, ends.round(3), 0, 1e-12) else 1e-9


def _has_typed_width(ends: Array, scores: Array) -> bool:
    """As in `score ± 0.05`: the width is round, but the ends are neither rounded nor possible scores."""
    is_round = bool(abs(np.ptp(ends) - np.ptp(ends).round(2)) < 1e-9)
    return is_round and all(np.abs(each - ends[1]).min() > 1e-12 for each in (ends.round(6), scores))


@lru_cache(1)
def _times_drawn(size: int) -> Array:
    """For each resample, how many times it holds each row."""
    draws = np.random.default_rng(0).integers(size, size=(RESAMPLES, size))
    return np.array([np.bincount(rows, minlength=size) for rows in draws], dtype=float)


def _scores(metric: str, y: Array, outputs: Outputs, times: Array) -> Array:
    if metric == "roc_auc":
        ranking, positives, negatives = np.array(outputs["ranking"]), times[:, y == 1], times[:, y == 0]
        wins = (1 + np.sign(np.subtract.outer(ranking[y == 1], ranking[y == 0]))) / 2
        return (positives @ wins * negatives).sum(axis=1) / (positives.sum(axis=1) * negatives.sum(axis=1))
    found = ratios(*(times @ (2 * y + outputs["labels"] == cell) for cell in range(4)))
    found["balanced_accuracy"] = (found["recall"] + found["specificity"]) / 2
    if metric not in found:
        raise NotAttempted("This needs one of the four metrics of part 5.3.")
    return found[metric]
