"""Reading and writing one question's marks and rubric in the gradebook."""

import json
import re
import secrets
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal

from nbgrader import api
from pydantic import BaseModel
from rapidfuzz import fuzz
from sqlalchemy import and_, select, update
from sqlalchemy.exc import DatabaseError

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.core.rubric import RubricItem, total
from autograder.grading.record import marks
from autograder.grading.record.database import locked
from autograder.grading.record.marks import MARKED_WORK, MARKS, RUBRICS, StoredMark, StoredRubric
from autograder.marking.answers import Question

LOCK_SECONDS = 0.2  # The page tries again by itself, and other markers wait meanwhile.


class Busy(CourseError):
    """The gradebook cannot be used now. The same request may succeed later."""


@dataclass(frozen=True)
class HandMark:
    """All that a marker can change about one answer."""

    stored: StoredMark
    needs_marking: bool
    comment: str

    @property
    def points(self) -> float | None:
        return self.stored.points


@dataclass(frozen=True)
class Answer:
    id: str  # nbgrader's id for the grade.
    student_id: str
    notebook_id: str
    comment_id: str | None
    auto_score: float | None
    extra_credit: float | None
    mark: HandMark

    @property
    def score(self) -> float | None:
        return self.auto_score if self.mark.points is None else self.mark.points


class Book:
    """One assignment's part of the gradebook."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.gradebook = api.Gradebook(course.database_url, course.course_id)
        self._cell_ids: dict[Any, dict[tuple[str, str], str]] = {}

    @contextmanager
    def opened(self, *, to_write: bool = False) -> Iterator[None]:
        """One transaction. Nothing stays open after it, because another command may replace the file."""
        if not self.course.database.exists():
            raise Busy(f"{self.course.database} is missing. `course restore` lists the backups.")
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.course, LOCK_SECONDS) if to_write else nullcontext())
            except CourseError as error:
                raise Busy(str(error)) from None
            stack.callback(self.gradebook.close)
            stack.callback(self._cell_ids.clear)
            try:
                yield
                self.gradebook.db.commit()
            except DatabaseError as error:
                raise Busy(f"{self.course.database} cannot be used: {error.orig}.") from error

    def answers(self, question: Question, only: str | None = None) -> list[Answer]:
        """In the order of their ids, which says nothing about the students."""
        grade, comment = api.Grade, api.Comment
        is_its_comment = and_(
            comment.notebook_id == grade.notebook_id,
            comment.cell_id == self._cell_id(question, question.comment_cell, api.SolutionCell, api.TaskCell),
        )
        columns = (grade.id, grade.notebook_id, grade.auto_score, grade.manual_score, grade.extra_credit)
        query = (
            select(*columns, grade.needs_manual_grade, api.SubmittedAssignment.student_id, MARKS.c.body)
            .add_columns(comment.id, comment.manual_comment)
            .join(api.SubmittedNotebook, api.SubmittedNotebook.id == grade.notebook_id)
            .join(api.SubmittedAssignment, api.SubmittedAssignment.id == api.SubmittedNotebook.assignment_id)
            .outerjoin(comment, is_its_comment)
            .outerjoin(MARKS, MARKS.c.id == grade.id)
            .where(grade.cell_id == self._question_id(question), *([grade.id == only] if only else []))
        )
        return [_answer(row) for row in self.gradebook.db.execute(query.order_by(grade.id)).all()]

    def write(self, answer: Answer, mark: HandMark) -> None:
        values = {"manual_score": mark.points, "needs_manual_grade": mark.needs_marking}
        self.gradebook.db.execute(update(api.Grade).where(api.Grade.id == answer.id).values(values))
        marks.store(self.gradebook, MARKS, answer.id, mark.stored.model_dump_json())
        if mark.comment != answer.mark.comment:
            statement = update(api.Comment).where(api.Comment.id == answer.comment_id)
            self.gradebook.db.execute(statement.values(manual_comment=mark.comment or None))

    def rubric(self, question: Question) -> StoredRubric:
        """The source's items, until a marker has ticked or changed one."""
        if body := marks.load(self.gradebook, RUBRICS, self._question_id(question)):
            return StoredRubric.model_validate_json(body)
        return StoredRubric(items=question.rubric.items, source_items=question.rubric.items)

    def write_rubric(self, question: Question, rubric: StoredRubric) -> None:
        marks.store(self.gradebook, RUBRICS, self._question_id(question), rubric.model_dump_json())

    def marked_texts(self, answer: Answer) -> dict[str, str] | None:
        """What the student's cells held when the answer was marked, if it has changed since."""
        return json.loads(marks.load(self.gradebook, MARKED_WORK, answer.id) or "null")

    def _question_id(self, question: Question) -> str:
        return self._cell_id(question, question.item.name, api.GradeCell, api.TaskCell)

    def _cell_id(self, question: Question, name: str, *kinds: Any) -> str:
        for kind in kinds:
            if kind not in self._cell_ids:
                query = select(api.Notebook.name, kind.name, kind.id).join(
                    kind, api.Notebook.id == kind.notebook_id
                )
                rows = self.gradebook.db.execute(
                    query.join(api.Assignment).where(api.Assignment.name == self.assignment)
                )
                self._cell_ids[kind] = {(notebook, cell): cell_id for notebook, cell, cell_id in rows}
            if found := self._cell_ids[kind].get((question.item.notebook, name)):
                return found
        return ""


def _answer(row: Any) -> Answer:
    grade_id, notebook_id, auto_score, points, extra_credit, waits, student_id, body, comment_id, comment = (
        row
    )
    needs_marking = waits or (points is None and auto_score is None)
    mark = HandMark(stored_mark(body, points), needs_marking, comment or "")
    return Answer(grade_id, student_id, notebook_id, comment_id, auto_score, extra_credit, mark)


@lru_cache(maxsize=8192)
def stored_mark(body: str | None, score: float | None) -> StoredMark:
    return StoredMark.model_validate_json(body or "{}").for_score(score)


# What a marker may do to a mark or a rubric, whichever page or sheet the request came from.

MAX_COMMENT_CHARACTERS = 10_000
MAX_ITEMS, MAX_ITEM_CHARACTERS = 50, 1000
SAME_ITEM = 60  # How alike two wordings must be, out of 100, to be offered as one item.
NUMBER = re.compile(r"[-+]?([0-9]{1,6}([.,][0-9]*)?|[.,][0-9]+)")


class Score(BaseModel, extra="forbid"):
    """The numbers are as the marker typed them."""

    ticked: tuple[str, ...] = ()
    adjustment: str = ""
    points: str = ""  # In place of an adjustment: the total.


class Edit(BaseModel, extra="forbid"):
    """What is left out stays as it is."""

    score: Score | Literal["keep", "clear"] | None = None
    comment: str | None = None
    come_back: bool | None = None


class TypedItem(BaseModel):
    key: str = ""  # Empty for a new item.
    points: str
    text: str


def parse_points(typed: str) -> float:
    text = unicodedata.normalize("NFKC", typed).strip().replace("−", "-")
    if not NUMBER.fullmatch(text):
        raise CourseError(f"“{typed:.40}” is not a number. Write points as 2, 1.5 or 1,5.")
    return round(float(text.replace(",", ".")), 4) + 0


def points_within(typed: str, max_points: float) -> float:
    if not 0 <= (points := parse_points(typed)) <= max_points:
        raise CourseError(f"{typed.strip()} is not between 0 and {max_points:g}.")
    return points


def checked_comment(comment: str) -> str:
    if len(comment) > MAX_COMMENT_CHARACTERS:
        raise CourseError(f"A comment can have at most {MAX_COMMENT_CHARACTERS:,} characters.")
    return comment.replace("\r\n", "\n").encode(errors="replace").decode() if comment.strip() else ""


def signed(stored: StoredMark, marker: str) -> StoredMark:
    return stored.model_copy(update={"marker": marker, "time": datetime.now(UTC)})


def edited(
    answer: Answer, edit: Edit, items: Sequence[RubricItem], max_points: float, marker: str
) -> HandMark:
    """Only a score ends the wait for a marker. A comment or a flag does not."""
    mark = answer.mark
    if edit.score == "clear":
        cleared = StoredMark(come_back=mark.stored.come_back)
        mark = replace(mark, stored=cleared, needs_marking=answer.auto_score is None)
    elif edit.score == "keep":
        if mark.points is None or mark.points > max_points:
            raise CourseError(f"There is no mark between 0 and {max_points:g} to keep. Give a new one.")
        mark = replace(mark, stored=signed(mark.stored, marker), needs_marking=False)
    elif edit.score:
        stored = _scored(mark.stored, edit.score, items, max_points)
        mark = replace(mark, stored=signed(stored, marker), needs_marking=False)
    if edit.come_back is not None:
        mark = replace(mark, stored=mark.stored.model_copy(update={"come_back": edit.come_back}))
    if edit.comment is not None:
        if edit.comment.strip() and not answer.comment_id:
            raise CourseError("This test has no answer cell above it, so there is no place for a comment.")
        mark = replace(mark, comment=checked_comment(edit.comment))
    return mark


def _scored(before: StoredMark, score: Score, items: Sequence[RubricItem], max_points: float) -> StoredMark:
    ticked = [item for item in items if item.key in score.ticked]
    if score.points.strip():
        adjustment = round(points_within(score.points, max_points) - total(ticked), 4)
    else:
        adjustment = parse_points(score.adjustment.strip() or "0")
        points = round(total(ticked) + adjustment, 4)
        is_outside = (adjustment > 0 and points > max_points) or (adjustment < 0 and points < 0)
        if is_outside and adjustment != before.adjustment:
            raise CourseError(
                f"That would make {points:g} points, which is not between 0 and {max_points:g}."
            )
    is_by_items = bool(ticked or (items and not score.points.strip()))
    return StoredMark(
        points=_capped(total(ticked) + adjustment, max_points),
        ticked=tuple(item.key for item in ticked) if is_by_items else None,
        adjustment=adjustment,
        come_back=before.come_back,
    )


def following(
    mark: HandMark, items: Sequence[RubricItem], before: Sequence[RubricItem], max_points: float
) -> HandMark:
    """The mark after its rubric's items have changed. Its marker and its time stay."""
    ticked, were_ticked = (
        [item for item in each if item.key in (mark.stored.ticked or ())] for each in (items, before)
    )
    if {(item.key, item.points) for item in ticked} == {(item.key, item.points) for item in were_ticked}:
        return mark
    points = _capped(total(ticked) + mark.stored.adjustment, max_points)
    keys = tuple(item.key for item in ticked)
    return replace(mark, stored=mark.stored.model_copy(update={"points": points, "ticked": keys}))


def checked_items(typed: Sequence[TypedItem], max_points: float) -> tuple[RubricItem, ...]:
    if len(typed) > MAX_ITEMS:
        raise CourseError(f"A rubric can have at most {MAX_ITEMS} items.")
    items: dict[str, RubricItem] = {}
    for number, item in enumerate(typed, 1):
        text, points = " ".join(item.text.split()), parse_points(item.points)
        if not 0 < len(text) <= MAX_ITEM_CHARACTERS:
            raise CourseError(
                f"Item {number} needs a sentence, of at most {MAX_ITEM_CHARACTERS:,} characters."
            )
        if abs(points) > max_points:
            raise CourseError(f"Item {number} has {points:g} points, but the question has {max_points:g}.")
        key = item.key if item.key and item.key not in items else secrets.token_hex(4)
        items[key] = RubricItem(points, text, key)
    return tuple(items.values())


def from_source(rubric: StoredRubric, source_items: Sequence[RubricItem]) -> list[RubricItem] | None:
    """If the author has changed the items since marking began: theirs, with the keys of similar old ones."""
    wordings = ([(item.points, item.text) for item in each] for each in (rubric.items, rubric.source_items))
    if [(item.points, item.text) for item in source_items] in wordings:
        return None
    pairs = [
        (fuzz.ratio(new.text, old.text), place, old.key)
        for place, new in enumerate(source_items)
        for old in rubric.items
    ]
    keys: dict[int, str] = {}
    for likeness, place, key in sorted(pairs, reverse=True):
        if likeness >= SAME_ITEM and place not in keys and key not in keys.values():
            keys[place] = key
    return [replace(item, key=keys.get(place, "")) for place, item in enumerate(source_items)]


def _capped(points: float, max_points: float) -> float:
    return round(min(max(points, 0), max_points), 4)


# The lists that a marker works through, and which answer comes next.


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
