"""Which pairs share far more than is usual in their class."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autograder.term.similarity.evidence import Evidence, gather_evidence
from autograder.term.similarity.tokens import READINGS
from autograder.term.similarity.work import Text, Work

MIN_CLASS_SIZE = 3  # With two, all that they share is what the whole class has.
# A pair stands out if it shares this many times the usual amount, and these bits more.
TIMES_USUAL, MARGIN_BITS = 1.5, 60
# Two students can find the same few lines in a library's manual, so one coded answer needs more.
ONE_CODED_ANSWER_MARGIN_BITS = 180
MAX_BITS_IN_SUM = 50  # From one question, so that a high sum always means several questions.
MINOR_SHARE = 0.15  # A question is not named if it has less than this share of the pair's strongest one.


@dataclass(frozen=True)
class Pair:
    first: Work
    second: Work
    score: float  # What they share, as a multiple of what it takes to be listed.
    questions: tuple[str, ...]  # The strongest first.


@dataclass(frozen=True)
class Comparison:
    size: int  # How many submissions there were.
    pairs: Sequence[Pair] = ()  # The highest score first.
    evidence: Sequence[Evidence] = ()

    @property
    def is_too_small(self) -> bool:
        return self.size < MIN_CLASS_SIZE


def compare(works: Sequence[Work], material: Sequence[Sequence[Text]]) -> Comparison:
    if len(works) < MIN_CLASS_SIZE:
        return Comparison(len(works))
    questions = list(dict.fromkeys(question for work in works for question in work.answers))
    evidence = [gather_evidence(reading, works, questions, material) for reading in READINGS]
    scores = np.array([score_pairs(each) for each in evidence])
    is_code = np.array([each.reading.is_code for each in evidence])
    # Prose and code are separate evidence, and add up. The two readings of code are not.
    kinds = (scores[~is_code].max(axis=0), scores[is_code].max(axis=0))
    best = np.sum([np.where(kind >= 1, kind, 0) for kind in kinds], axis=0)
    listed = [
        (first, second)
        for first, second in np.argwhere(np.triu(best >= 1))
        if works[first].authors.isdisjoint(works[second].authors)
    ]
    named = _questions_to_name(listed, evidence, scores)
    pairs = [Pair(works[a], works[b], float(best[a, b]), named[a, b]) for a, b in listed]
    return Comparison(len(works), sorted(pairs, key=lambda pair: -pair.score), evidence)


def score_pairs(evidence: Evidence) -> np.ndarray:
    """One copied answer shows in a pair's strongest question, and many short ones show in its sum."""
    size = evidence.has_phrase.shape[0]
    total, strongest = np.zeros((size, size)), np.zeros((size, size))
    for question in evidence.bits_by_question:
        shared = evidence.shared_bits(question)
        total += np.minimum(shared, MAX_BITS_IN_SUM)
        np.maximum(strongest, shared, out=strongest)
    margin = ONE_CODED_ANSWER_MARGIN_BITS if evidence.reading.is_code else MARGIN_BITS
    return np.maximum(_over_threshold(total, MARGIN_BITS), _over_threshold(strongest, margin))


def _over_threshold(shared: np.ndarray, margin: float) -> np.ndarray:
    """Each pair's bits, divided by what it takes to stand out.

    The usual amount is what a typical student shares with their closest classmate.
    It grows with how alike right answers are, and copying by up to half the class does not set it.
    """
    shared = np.maximum(shared, shared.T)
    usual = np.quantile(shared.max(axis=1), 0.4, method="lower")
    return shared / (TIMES_USUAL * usual + margin)


def _questions_to_name(
    listed: Sequence[tuple[int, int]], evidence: Sequence[Evidence], scores: np.ndarray
) -> dict[tuple[int, int], tuple[str, ...]]:
    bits: dict[tuple[int, int], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for each, score in zip(evidence, scores, strict=True):
        # A reading in which the pair is nowhere near standing out would only add chance matches.
        pairs = [(a, b) for a, b in listed if score[a, b] >= 0.5]
        for question in each.bits_by_question if pairs else ():
            shared = each.shared_bits(question)
            for a, b in pairs:
                bits[a, b][question] = max(bits[a, b][question], shared[a, b], shared[b, a])
    return {pair: _strongest(by_question) for pair, by_question in bits.items()}


def _strongest(bits: dict[str, float]) -> tuple[str, ...]:
    enough = min(MINOR_SHARE * max(bits.values()), MARGIN_BITS)
    return tuple(sorted((name for name in bits if bits[name] >= enough), key=lambda name: -bits[name]))
