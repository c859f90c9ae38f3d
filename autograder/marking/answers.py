"""The questions as a marker sees them, and the students' answers to them."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from markupsafe import Markup, escape
from nbformat import NotebookNode
from nbformat.v4 import new_notebook

from autograder.base.errors import CourseError
from autograder.base.files import digest
from autograder.core import cells, rubric
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.results import Item
from autograder.core.rubric import Rubric
from autograder.core.variants import stamp_of
from autograder.grading.judge.digests import basis_of
from autograder.grading.record.marks import students_cells, students_texts
from autograder.grading.report.rendering import read_graded, saved_outputs


@dataclass(frozen=True)
class SourceQuestion:
    """What the source says about a question. It is for markers only."""

    item: Item
    source: NotebookNode  # Its whole notebook.
    prompt: Sequence[NotebookNode] = ()
    model: Sequence[NotebookNode] = ()  # The model answer, without its rubric.
    rubric: Rubric = field(default_factory=Rubric)  # The source's. Markers may have changed the items since.
    cell_type: str = "markdown"
    comment_cell: str = ""  # The grade id under which its comment is kept.

    def heading(self, name: str) -> str:
        """What to call the cell with this grade id."""
        titles = {cells.grade_id(cell): cell.metadata.get("title") for cell in self.source.cells}
        return titles.get(name) or name.removesuffix("_answer").replace("_", " ").capitalize()


def load_questions(
    course: Course, assignment: Assignment, items: Sequence[Item]
) -> dict[str, SourceQuestion]:
    """By column. A question that has left the source since it was graded has no prompt and no rubric."""
    sources = {template.name: template.source for template in assignment.templates}
    return {
        item.column: _question(course, item, sources.get(item.notebook, new_notebook())) for item in items
    }


def _question(course: Course, item: Item, source: NotebookNode) -> SourceQuestion:
    places = {cells.grade_id(cell): place for place, cell in enumerate(source.cells)}
    if item.name not in places:
        return SourceQuestion(item, source, comment_cell=item.name)
    cell, answers = source.cells[places[item.name]], cells.work_by_question(source)[item.name]
    above = reversed(source.cells[: places[cells.grade_id(answers[0] if answers else cell)]])
    # Code or another answer may stand between the question's text and its answer.
    texts = (each for each in above if each.cell_type == "markdown" and not cells.is_answer(each))

    def without_rubric(each: NotebookNode) -> NotebookNode:
        return NotebookNode(each, source=rubric.split(each.source, course.config)[0], outputs=[])

    return SourceQuestion(
        item,
        source,
        prompt=[without_rubric(each) for each in ([cell] if cells.is_task(cell) else [*texts][:1])],
        model=[without_rubric(each) for each in answers],
        rubric=rubric.rubric_of(cell, course.config) if item.is_manual else Rubric(),
        cell_type=cell.cell_type,
        comment_cell=cells.comment_cells(source).get(item.name, ""),
    )


# The students' answers as the graded notebooks hold them, and an order that puts like answers together.

COMPARED_CHARACTERS = 5000


@dataclass(frozen=True)
class AnswerCells:
    """One student's answer to one question."""

    notebook: NotebookNode
    answer: Sequence[NotebookNode]
    evidence: Mapping[str, Sequence[NotebookNode]]  # The cells that the rubric names, by grade id.
    problem: str = ""  # Why it could not be read.

    @classmethod
    def read(cls, path: Path, question: SourceQuestion) -> "AnswerCells":
        try:
            return cls.by_question(_read(path, path.stat().st_mtime_ns), [question])[question.item.name]
        except (OSError, ValueError):
            problem = (
                "The graded notebook of this answer is missing or damaged. `course grade` writes it again."
            )
            return cls(NotebookNode(cells=[]), [], {}, problem)

    @classmethod
    def by_question(
        cls, notebook: NotebookNode, questions: Iterable[SourceQuestion]
    ) -> dict[str, "AnswerCells"]:
        answers = cells.work_by_question(notebook)
        return {
            each.item.name: cls(
                notebook, answers.get(each.item.name, []), cells.cells_named(notebook, each.rubric.rests_on)
            )
            for each in questions
        }

    def require_readable(self) -> None:
        if self.problem:
            raise CourseError(self.problem)

    def version(self, question: SourceQuestion) -> str:
        """It changes when anything that the mark rests on does."""
        basis = basis_of(self.notebook, question.item.name, question.rubric.rests_on)
        some = basis.answer + basis.earlier
        texts = (json.dumps([cell.source.split(), cell.get("attachments")]) for cell in some)
        return digest(filter(None, [self.variant, *texts]))[:8]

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


@lru_cache(maxsize=1)
def _read(path: Path, _written_at: int) -> NotebookNode:
    """One request reads the same notebook several times."""
    return read_graded(path)


@dataclass(frozen=True)
class AnswerSummary:
    """The little that is kept in memory of each answer."""

    text: str = ""
    appearance: str = ""
    variant: str = ""


class Summaries:
    """Reads each graded notebook once, and again when it has been replaced."""

    def __init__(self) -> None:
        self.questions: list[SourceQuestion] = []
        self.files: dict[Path, tuple[int, dict[str, AnswerSummary]]] = {}

    def ask_for(self, questions: Iterable[SourceQuestion]) -> None:
        if (wanted := list(questions)) != self.questions:
            self.questions, self.files = wanted, {}

    def get(self, path: Path, question: SourceQuestion) -> AnswerSummary:
        try:
            written = path.stat().st_mtime_ns
            if path not in self.files or self.files[path][0] != written:
                self.files[path] = written, self._read(path, question.item.notebook)
        except (OSError, ValueError):
            self.files.pop(path, None)  # The marker is told on reaching this answer.
        return self.last_read(path, question)

    def last_read(self, path: Path, question: SourceQuestion) -> AnswerSummary:
        found = self.files.get(path)
        return found[1][question.item.name] if found else AnswerSummary(appearance=str(path))

    def _read(self, path: Path, name: str) -> dict[str, AnswerSummary]:
        works = AnswerCells.by_question(
            read_graded(path), [each for each in self.questions if each.item.notebook == name]
        )
        return {
            question: AnswerSummary(work.text, work.appearance, work.variant)
            for question, work in works.items()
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
        for output in (*cell.get("outputs", ()), *saved_outputs(cell)):
            yield json.dumps([output.get(field) for field in ("text", "data", "ename", "evalue")])


# How an answer differs from the one that was marked.

COMPARED_WORDS = 3000  # Comparing takes time in the square of the length.
KEPT_WORDS = 25  # Around a change.


def changes(marked: Mapping[str, str], work: AnswerCells, question: SourceQuestion) -> dict[str, Markup]:
    """By heading, the answer's own change first, and then those in the cells that it rests on."""
    now = students_texts(work.notebook)
    places = {id(cell): name for name, cell in students_cells(work.notebook)}
    basis = basis_of(work.notebook, question.item.name, question.rubric.rests_on)
    names = [places[id(cell)] for cell in (*basis.answer, *basis.earlier)]
    names += sorted(marked.keys() - now.keys())
    return {
        "This answer" if name == question.item.name else question.heading(name): difference(before, after)
        for name in names
        if (before := marked.get(name, "")).split() != (after := now.get(name, "")).split()
    }


def difference(before: str, after: str) -> Markup:
    """Word by word, with long unchanged stretches left out."""
    old, new = (re.findall(r"\w+\s*|\S\s*", f"{text} ")[:COMPARED_WORDS] for text in (before, after))
    matcher = difflib.SequenceMatcher(
        None, [*map(str.strip, old)], [*map(str.strip, new)], autojunk=len(new) > 1000
    )
    shown = Markup()
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if kind == "equal":
            is_long = len(added) > 3 * KEPT_WORDS
            shown += escape(
                "".join([*added[:KEPT_WORDS], " […] ", *added[-KEPT_WORDS:]] if is_long else added)
            )
        else:
            shown += Markup("<del>%s</del>") % "".join(removed) if removed else ""
            shown += Markup("<ins>%s</ins>") % "".join(added) if added else ""
    is_cut = COMPARED_WORDS in (len(old), len(new))
    return shown + (" […] The rest is too long to compare." if is_cut else "")
