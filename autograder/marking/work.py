"""The students' answers as the graded notebooks hold them, and an order that puts like answers together."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from nbformat import NotebookNode

from autograder.base.errors import CourseError
from autograder.base.files import digest
from autograder.core import cells
from autograder.core.variants import stamp_of
from autograder.grading.judge.digests import basis_of
from autograder.grading.report.notebook_html import read_graded
from autograder.marking.questions import Question

COMPARED_CHARACTERS = 5000


@dataclass(frozen=True)
class Work:
    """One student's answer to one question."""

    notebook: NotebookNode
    answer: Sequence[NotebookNode]
    evidence: Mapping[str, Sequence[NotebookNode]]  # The cells that the rubric names, by grade id.
    problem: str = ""  # Why it could not be read.

    @classmethod
    def read(cls, path: Path, question: Question) -> "Work":
        try:
            return cls.by_question(read_graded(path), [question])[question.item.name]
        except (OSError, ValueError):
            problem = (
                "The graded notebook of this answer is missing or damaged. `course grade` writes it again."
            )
            return cls(NotebookNode(cells=[]), [], {}, problem)

    @classmethod
    def by_question(cls, notebook: NotebookNode, questions: Iterable[Question]) -> dict[str, "Work"]:
        answers = cells.work_by_question(notebook)
        return {
            each.item.name: cls(
                notebook, answers.get(each.item.name, []), cells.cells_named(notebook, each.rubric.rests_on)
            )
            for each in questions
        }

    def if_readable(self) -> "Work":
        if self.problem:
            raise CourseError(self.problem)
        return self

    @property
    def variant(self) -> str:
        return stamp_of(self.notebook)

    @property
    def text(self) -> str:
        return "\n\n".join(cell.source for cell in self.answer).strip()

    @property
    def appearance(self) -> str:
        """Equal for two answers only if their text, their outputs and their evidence are all the same."""
        if not self.text:  # The work for a task may be anywhere in the notebook.
            return digest(cell.source for cell in self.notebook.cells)
        evidence = [cell for group in self.evidence.values() for cell in group]
        words = [
            cell.source.strip() for cell in (*self.answer, *(e for e in evidence if not e.get("outputs")))
        ]
        return digest([self.variant, *words, *_shown([*self.answer, *evidence])])


@dataclass(frozen=True)
class Summary:
    """The little that is kept in memory of each answer."""

    text: str = ""
    appearance: str = ""
    variant: str = ""


def work_version(work: Work, question: Question) -> str:
    """It changes when anything that the mark rests on does."""
    basis = basis_of(work.notebook, question.item.name, question.rubric.rests_on)
    texts = (
        json.dumps([cell.source.split(), cell.get("attachments")]) for cell in basis.answer + basis.earlier
    )
    return digest(filter(None, [work.variant, *texts]))


class Summaries:
    """Reads each graded notebook once, and again when it has been replaced."""

    def __init__(self) -> None:
        self.questions: list[Question] = []
        self.files: dict[Path, tuple[int, dict[str, Summary]]] = {}

    def ask_for(self, questions: Iterable[Question]) -> None:
        if (wanted := list(questions)) != self.questions:
            self.questions, self.files = wanted, {}

    def get(self, path: Path, question: Question) -> Summary:
        try:
            written = path.stat().st_mtime_ns
            if path not in self.files or self.files[path][0] != written:
                self.files[path] = written, self._read(path, question.item.notebook)
        except (OSError, ValueError):
            self.files.pop(path, None)  # The marker is told on reaching this answer.
        return self.last_read(path, question)

    def last_read(self, path: Path, question: Question) -> Summary:
        found = self.files.get(path)
        return found[1][question.item.name] if found else Summary(appearance=str(path))

    def _read(self, path: Path, name: str) -> dict[str, Summary]:
        works = Work.by_question(
            read_graded(path), [each for each in self.questions if each.item.notebook == name]
        )
        return {
            question: Summary(work.text, work.appearance, work.variant) for question, work in works.items()
        }


@lru_cache(maxsize=64)
def like_order(texts: tuple[str, ...]) -> tuple[int, ...]:
    """Positions in `texts`. It starts at the most typical, and goes on to the most similar that is left."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    places: dict[str, list[int]] = {}
    for place, text in enumerate(texts):
        places.setdefault(" ".join(text.split())[:COMPARED_CHARACTERS], []).append(place)
    blank = places.pop("", [])
    distinct, order = list(places), []
    if distinct:
        vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True).fit_transform(
            distinct
        )
        likeness = (vectors @ vectors.T).toarray()
        current = likeness.sum(axis=1).argmax()
        for _ in distinct:
            order += places[distinct[current]]
            likeness[:, current] = -1
            current = likeness[current].argmax()
    return (*order, *blank)


def _shown(some: Sequence[NotebookNode]) -> Iterable[str]:
    for cell in some:
        yield json.dumps(cell.get("attachments"))
        for output in cell.get("outputs", ()):
            yield json.dumps([output.get(field) for field in ("text", "data", "ename", "evalue")])
