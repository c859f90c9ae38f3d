"""How much unusual text each two submissions share, in bits. One bit is a coincidence of one in two."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from autograder.term.similarity.tokens import Phrase, Reading, own_functions
from autograder.term.similarity.work import Text, Work

NEW_TOKEN_BITS = 3  # The weight of a token in a passage that nobody else has.
COMMON_SHARE = 0.2


@dataclass(frozen=True)
class Evidence:
    """The unusual phrases that two or more submissions have, in one reading."""

    reading: Reading
    bits: dict[Phrase, float]
    # These have a row for each submission, and a column for each phrase.
    bits_by_question: dict[str, sparse.csr_array]  # A phrase counts in the first question that has it.
    has_phrase: sparse.csr_array
    own_bits: dict[str, np.ndarray]  # By question: all that is unusual in each answer, shared or not.

    def shared_bits(self, question: str) -> np.ndarray:
        """At [a, b]: the weight of what a wrote in this question and b wrote in any.

        It counts half as much between answers that otherwise differ, and half as much again between
        answers that are the same throughout. So long answers gain nothing from their chance matches.
        """
        shared = (self.bits_by_question[question] @ self.has_phrase.T).toarray()
        np.fill_diagonal(shared, 0)
        own = np.sqrt(np.maximum(self.own_bits[question], 1))
        return shared * (0.5 + np.minimum(shared / np.outer(own, own), 1))


def gather_evidence(
    reading: Reading, works: Sequence[Work], questions: Sequence[str], material: Iterable[Sequence[Text]]
) -> Evidence:
    phrases, counts = _count_phrases(reading, works, questions)
    has_phrase = sparse.csr_array(counts[0].shape, dtype=np.float32)
    first_uses = {}
    for question, uses in zip(questions, counts, strict=True):
        first_uses[question] = uses - uses * has_phrase
        has_phrase = has_phrase + first_uses[question]
    writers = has_phrase.sum(axis=0)
    given = {phrase for texts in material for phrase in _phrases(reading, texts, own_functions(texts))}
    is_given = np.array([phrase in given for phrase in phrases], dtype=bool)
    is_unusual = (writers <= most_writers(len(works))) & ~is_given
    bits = is_unusual * np.minimum(
        _surprise(phrases, has_phrase, reading.length), _surprise(phrases, has_phrase, reading.short_length)
    )
    kept = np.flatnonzero(is_unusual & (writers >= 2))
    return Evidence(
        reading,
        {phrases[column]: float(bits[column]) for column in kept},
        {name: (uses[:, kept] * bits[kept]).tocsr() for name, uses in first_uses.items()},
        has_phrase[:, kept],
        {name: uses @ bits for name, uses in first_uses.items()},
    )


def most_writers(class_size: int) -> int:
    """What more submissions than this have is common. A small class still leaves room for three or four."""
    return max(ceil(sqrt(class_size)), int(COMMON_SHARE * class_size))


def _count_phrases(
    reading: Reading, works: Sequence[Work], questions: Sequence[str]
) -> tuple[list[Phrase], list[sparse.csr_array]]:
    """Every phrase of the class, and for each question a table of which submission has which."""
    functions = [own_functions(work.texts) for work in works]
    answers = (
        _phrases(reading, work.answers.get(question, ()), own)
        for question in questions
        for work, own in zip(works, functions, strict=True)
    )
    vectorizer = CountVectorizer(analyzer=list, binary=True, dtype=np.float32)
    # The extra row is there because scikit-learn refuses a class with no phrase at all.
    table = sparse.csr_array(vectorizer.fit_transform([*answers, [("",) * reading.length]]))
    phrases = sorted(vectorizer.vocabulary_, key=vectorizer.vocabulary_.__getitem__)
    size = len(works)
    return phrases, [table[index * size : (index + 1) * size] for index in range(len(questions))]


def _phrases(reading: Reading, texts: Iterable[Text], functions: frozenset[str]) -> Iterable[Phrase]:
    return (phrase for text in texts for phrase in reading.phrases(text, functions))


def _surprise(phrases: Sequence[Phrase], has_phrase: sparse.csr_array, length: int) -> np.ndarray:
    """How unlikely each phrase's last token is after those before it, judged by the rest of the class.

    Of the other students who wrote the start, what share went on in the same way? Some imagined students
    are added, so that a passage keeps part of its weight when a third or a fourth student has it too.
    """
    imagined = 4 + has_phrase.shape[0] / 50
    began = _writers([phrase[-length:-1] for phrase in phrases], has_phrase)
    went_on = _writers([phrase[-length:] for phrase in phrases], has_phrase)
    others_began, others_went_on = np.maximum(began - 2, 0), np.maximum(went_on - 2, 0)
    return np.log2((others_began + imagined) / (others_went_on + imagined / 2**NEW_TOKEN_BITS))


def _writers(pieces: list[Phrase], has_phrase: sparse.csr_array) -> np.ndarray:
    """Given a piece of each phrase, how many submissions have that piece."""
    codes, _ = pd.factorize(pd.Series(pieces))
    piece_of_phrase = sparse.csr_array((np.ones(len(codes), np.float32), (np.arange(len(codes)), codes)))
    return (has_phrase @ piece_of_phrase).sign().sum(axis=0)[codes]
