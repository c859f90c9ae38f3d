"""A pair's answers, cut into what both have and what only one has."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby

import numpy as np

from autograder.term.similarity.evidence import Evidence
from autograder.term.similarity.tokens import own_functions
from autograder.term.similarity.work import Text, Work


class Sharing(IntEnum):
    NONE = 0
    ORDINARY = 1  # Both have it, and so has the course's material or much of the class.
    UNUSUAL = 2


@dataclass(frozen=True)
class HighlightedText:
    is_code: bool
    passages: Sequence[tuple[str, Sharing]]


def highlight(
    work: Work, other: Work, questions: Sequence[str], evidence: Sequence[Evidence]
) -> dict[str, list[HighlightedText]]:
    """The answers of `work` to these questions, showing what `other` also has."""
    functions, other_functions = own_functions(work.texts), own_functions(other.texts)
    other_phrases = [
        {phrase for text in other.texts for phrase in each.reading.phrases(text, other_functions)}
        for each in evidence
    ]

    def highlighted(text: Text) -> HighlightedText:
        levels = np.zeros(len(text.source), dtype=int)
        for each, also_written in zip(evidence, other_phrases, strict=True):
            phrases, places = each.reading.phrases(text, functions), each.reading.places(text, functions)
            for phrase, (start, end) in zip(phrases, places, strict=True):
                if phrase in also_written:
                    level = Sharing.UNUSUAL if phrase in each.bits else Sharing.ORDINARY
                    levels[start:end] = levels[start:end].clip(min=level)
        runs = groupby(zip(text.source, levels.tolist(), strict=True), key=lambda each: each[1])
        passages = [("".join(letter for letter, _ in run), Sharing(level)) for level, run in runs]
        return HighlightedText(text.is_code, passages)

    return {question: list(map(highlighted, work.answers.get(question, ()))) for question in questions}
