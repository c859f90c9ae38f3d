"""The lists that a marker works through, and which answer comes next."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from itertools import groupby

from autograder.marking.book import Answer


class Queue(StrEnum):
    CHANGED = "changed"
    UNMARKED = "unmarked"
    COME_BACK = "come back"
    LOST_POINTS = "lost points"
    ALL = "all"


TO_DO = (Queue.CHANGED, Queue.UNMARKED, Queue.COME_BACK)


def queues_of(answer: Answer, max_points: float) -> list[Queue]:
    queues, mark, score = [Queue.ALL], answer.mark, answer.score
    if mark.stored.come_back:
        queues.append(Queue.COME_BACK)
    elif mark.needs_marking:
        queues.append(Queue.UNMARKED if mark.points is None else Queue.CHANGED)
    if score is not None and score < max_points:
        queues.append(Queue.LOST_POINTS)
    return queues


def next_in(order: Sequence[str], free: Collection[str], after: str, *, wraps: bool) -> str | None:
    start = order.index(after) + 1 if after in order else 0
    later = [*order[start:], *(order[:start] if wraps else ())]
    return next((each for each in later if each in free), None)


def far_from_others(order: Sequence[str], free: Collection[str]) -> str | None:
    """The middle of the longest free stretch, so that each marker meets like answers one after another."""
    stretches = [list(stretch) for is_free, stretch in groupby(order, free.__contains__) if is_free]
    longest = max(stretches, key=len, default=None)
    return longest[len(longest) // 2] if longest else None
