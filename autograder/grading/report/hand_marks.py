"""The class report's figures about marking by hand."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autograder.core.results import Item, Mark, StudentResult
from autograder.core.rubric import RubricItem


@dataclass(frozen=True)
class RubricCount:
    question: Item
    item: RubricItem
    lost: int  # How many missed it, or got it if it is a deduction.
    marked: int  # How many answers to the question were marked by its items.


@dataclass(frozen=True)
class MarkerMean:
    mean: float
    answers: int


def rubric_counts(students: Sequence[StudentResult]) -> list[RubricCount]:
    """The item that was lost most often comes first."""
    marked, lost = Counter[Item](), Counter[tuple[Item, RubricItem]]()
    for mark in _marked_by_hand(students):
        earned, missed = mark.details.earned, mark.details.missed
        marked[mark.item] += bool(earned or missed)
        is_full = (mark.points or 0) >= mark.item.max_points
        lost.update((mark.item, item) for item in missed if not is_full)
        lost.update((mark.item, item) for item in earned if item.points < 0)
    return [
        RubricCount(question, item, count, marked[question]) for (question, item), count in lost.most_common()
    ]


def marker_means(students: Sequence[StudentResult]) -> dict[Item, dict[str, MarkerMean]]:
    """By question, and then by marker. A mark from plain formgrader has no marker's name."""
    points: dict[Item, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for mark in _marked_by_hand(students):
        points[mark.item][mark.details.marker].append(mark.points or 0)
    questions = (mark.item for student in students[:1] for mark in student.marks if mark.item in points)
    return {
        item: {
            marker: MarkerMean(statistics.fmean(given), len(given)) for marker, given in points[item].items()
        }
        for item in questions
    }


def _marked_by_hand(students: Sequence[StudentResult]) -> Iterator[Mark]:
    marks = (mark for student in students for mark in student.marks)
    return (mark for mark in marks if mark.item.is_manual and mark.is_by_hand and not mark.is_pending)
