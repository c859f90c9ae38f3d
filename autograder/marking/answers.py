"""The questions as a marker sees them, and the students' answers to them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup
from nbformat import NotebookNode
from nbformat.v4 import new_notebook

from autograder.base.errors import CourseError
from autograder.base.files import digest
from autograder.core import cells, rubric
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import grouped
from autograder.core.results import Item
from autograder.core.rubric import Rubric
from autograder.core.variants import stamp_of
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


def read_question(course: Course, assignment: Assignment, item: Item) -> SourceQuestion:
    """A question that has left the source since it was graded has no prompt and no rubric."""
    source = {each.name: each.source for each in assignment.templates}.get(item.notebook) or new_notebook()
    places = {cells.grade_id(cell): place for place, cell in enumerate(source.cells)}
    if item.name not in places:
        return SourceQuestion(item, source, comment_cell=item.name)
    cell, answers = source.cells[places[item.name]], cells.work_by_question(source)[item.name]
    above = reversed(source.cells[: places[cells.grade_id(answers[0] if answers else cell)]])
    # Code or another answer may stand between the question's text and its answer.
    texts = (each for each in above if each.cell_type == "markdown" and not cells.is_answer(each))
    prompt = [cell] if cells.is_task(cell) else [*texts][:1]
    return SourceQuestion(
        item,
        source,
        prompt=[rubric.without_rubric(each, course.config) for each in prompt],
        model=[rubric.without_rubric(each, course.config) for each in answers],
        rubric=rubric.rubric_of(cell, course.config) if item.is_manual else Rubric(),
        cell_type=cell.cell_type,
        comment_cell=cells.comment_cells(source).get(item.name, ""),
    )


# The students' answers as the graded notebooks hold them, and an order that puts like answers together.

COMPARED_CHARACTERS = 5000
DAMAGED = "The graded notebook of this answer is missing or damaged. `course grade` writes it again."


@lru_cache(maxsize=1)
def _read(path: Path, _written_at: int) -> tuple[NotebookNode, Mapping[str, Sequence[NotebookNode]]]:
    """One request reads the same notebook several times."""
    return (notebook := read_graded(path)), cells.work_by_question(notebook)


class AnswerCells:
    """One student's answer to one question."""

    def __init__(self, path: Path, question: SourceQuestion) -> None:
        self.question, self.problem = question, ""
        try:
            self.notebook, answers = _read(path, path.stat().st_mtime_ns)
        except (OSError, ValueError):
            self.notebook, answers, self.problem = new_notebook(), {}, DAMAGED
        self.answer = answers.get(question.item.name, [])
        self.evidence = cells.cells_named(self.notebook, question.rubric.rests_on)
        self.shown = [*self.answer, *chain(*self.evidence.values())]
        self.text = "\n\n".join(cell.source for cell in self.answer).strip()
        self.variant = stamp_of(self.notebook)

    def require_readable(self) -> None:
        if self.problem:
            raise CourseError(self.problem)

    def _basis(self) -> list[NotebookNode]:
        basis = rubric.basis_of(self.notebook, self.question.item.name, self.question.rubric.rests_on)
        return [*basis.answer, *basis.earlier]

    def version(self) -> str:
        """It changes when anything that the mark rests on does."""
        texts = (json.dumps([cell.source.split(), cell.get("attachments")]) for cell in self._basis())
        return digest(filter(None, [self.variant, *texts]))[:8]

    def appearance(self) -> str:
        """Equal for two answers only if their text, their outputs and their evidence are all the same."""
        if not self.text:  # The work for a task may be anywhere in the notebook.
            return digest(cell.source for cell in self.notebook.cells)
        parts = [cell.source.strip() for cell in self.shown if cell in self.answer or not cell.get("outputs")]
        for cell in self.shown:
            outputs = (*cell.get("outputs", ()), *saved_outputs(cell))
            results = [[each.get(name) for name in ("text", "data", "ename", "evalue")] for each in outputs]
            parts.append(json.dumps([cell.get("attachments"), results]))
        return digest([self.variant, *parts])

    def changes_since(self, marked: Mapping[str, str]) -> dict[str, Markup]:
        """By heading, the answer's own change first, and then those in the cells that it rests on."""
        now, question = students_texts(self.notebook), self.question
        places = {id(cell): name for name, cell in students_cells(self.notebook)}
        names = [places[id(cell)] for cell in self._basis()] + sorted(marked.keys() - now.keys())
        return {
            "This answer" if name == question.item.name else question.heading(name): difference(old, new)
            for name in names
            if (old := marked.get(name, "")).split() != (new := now.get(name, "")).split()
        }


class AnswerSummary(NamedTuple):
    """The little that is kept in memory of each answer."""

    text: str
    appearance: str
    variant: str


def summaries_in(path: Path, questions: Iterable[SourceQuestion]) -> dict[str, AnswerSummary]:
    """By column. An answer that cannot be read looks like no other."""
    return {
        work.question.item.column: AnswerSummary(
            work.text, str(path) if work.problem else work.appearance(), work.variant
        )
        for work in (AnswerCells(path, each) for each in questions if each.item.notebook == path.stem)
    }


@lru_cache(maxsize=64)
def like_order(texts: tuple[str, ...]) -> tuple[int, ...]:
    """Positions in `texts`. It starts at the most typical, and goes on to the most similar that is left."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    places = grouped(range(len(texts)), lambda place: " ".join(texts[place].split())[:COMPARED_CHARACTERS])
    blank = places.pop("", [])
    distinct, order = list(places), []
    if distinct:
        vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
        vectors = vectorizer.fit_transform(distinct)
        likeness = (vectors @ vectors.T).toarray()
        current = likeness.sum(axis=1).argmax()
        for _ in distinct:
            order += places[distinct[current]]
            likeness[:, current] = -1
            current = likeness[current].argmax()
    return (*order, *blank)


# How an answer differs from the one that was marked.

COMPARED_WORDS = 3000  # Comparing takes time in the square of the length.
KEPT_WORDS = 25  # Around a change.


def difference(before: str, after: str) -> Markup:
    """Word by word, with long unchanged stretches left out."""
    old, new = (re.findall(r"\w+\s*|\S\s*", f"{text} ")[:COMPARED_WORDS] for text in (before, after))
    matcher = SequenceMatcher(None, [*map(str.strip, old)], [*map(str.strip, new)], autojunk=len(new) > 1000)
    shown = Markup()
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if kind != "equal":
            shown += Markup("<del>%s</del>") % "".join(removed) if removed else ""
            shown += Markup("<ins>%s</ins>") % "".join(added) if added else ""
        elif len(added) > 3 * KEPT_WORDS:
            shown += "".join([*added[:KEPT_WORDS], " […] ", *added[-KEPT_WORDS:]])
        else:
            shown += "".join(added)  # `Markup` escapes what is added to it.
    is_cut = COMPARED_WORDS in (len(old), len(new))
    return shown + (" […] The rest is too long to compare." if is_cut else "")
