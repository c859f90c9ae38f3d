"""The kinds of result that an answer can have, in the words that the feedback and the class report share."""

from enum import Enum

from autograder.core.results import Mark
from binclass.checks.judging import Finding, Outcome


class Standing(Enum):
    """How an answer did. Each kind has a sign and words as well as a colour."""

    FULL = ("✓", "full marks")
    PART = ("◐", "part marks")
    NONE = ("✗", "no marks")
    BLOCKED = ("↑", "needs an earlier part")
    BLANK = ("○", "not attempted")
    PENDING = ("…", "waits for a marker")

    def __init__(self, sign: str, words: str) -> None:
        self.sign, self.words, self.style = sign, words, f"is-{self.name.lower()}"


UNTRIED = {Outcome.NOT_ATTEMPTED: Standing.BLANK, Outcome.WAITING: Standing.BLOCKED}


def standing(mark: Mark) -> Standing:
    if mark.is_pending or mark.points is None:
        return Standing.PENDING
    if mark.verdict and not mark.is_by_hand and mark.verdict.outcome != Outcome.PASSED:
        return Standing.PART if mark.points else UNTRIED.get(mark.verdict.outcome, Standing.NONE)
    if mark.points >= mark.item.max_points:
        return Standing.FULL
    return Standing.PART if mark.points else Standing.NONE


def findings(mark: Mark) -> tuple[Finding, ...]:
    """The check's named mistakes, also where a marker has changed the points."""
    return mark.verdict.findings if mark.verdict else ()
