"""Each variant's mean score, which shows whether the variants were equally hard."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from autograder.core.results import Mark, StudentResult
from autograder.grading.report.standing import Standing, standing


@dataclass(frozen=True)
class VariantMean:
    name: str
    count: int
    mean: float | None
    standard_error: float | None


def variant_means(
    names: Sequence[str], works: Sequence[StudentResult], *, is_total: bool
) -> list[VariantMean]:
    """Of the points before any penalty or adjustment. Blank work and incomplete scores are left out."""
    scores: dict[str, list[float]] = {name: [] for name in names}
    for work in works:
        marks = [mark for mark in work.marks if is_total or not mark.item.is_manual]
        if work.variant in scores and not work.is_outdated and _is_scored_attempt(marks):
            scores[work.variant].append(sum(mark.points or 0 for mark in marks))
    return [
        VariantMean(
            name,
            len(given),
            statistics.fmean(given) if given else None,
            statistics.stdev(given) / len(given) ** 0.5 if len(given) > 1 else None,
        )
        for name, given in scores.items()
    ]


def _is_scored_attempt(marks: Sequence[Mark]) -> bool:
    standings = set(map(standing, marks))
    return Standing.PENDING not in standings and bool(standings - {Standing.BLANK, Standing.BLOCKED})
