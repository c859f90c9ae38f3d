"""What a marker may do to a mark or a rubric, whichever page or sheet the request came from."""

import re
import secrets
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel
from rapidfuzz import fuzz

from autograder.base.errors import CourseError
from autograder.base.files import digest
from autograder.core.rubric import RubricItem, ticked_points
from autograder.grading.record.marks import StoredMark, StoredRubric

MAX_COMMENT_CHARACTERS = 10_000
MAX_ITEMS, MAX_ITEM_CHARACTERS = 50, 1000
SAME_ITEM = 60  # How alike two wordings must be, out of 100, to be offered as one item.
NUMBER = re.compile(r"[-+]?([0-9]{1,6}([.,][0-9]*)?|[.,][0-9]+)")


@dataclass(frozen=True)
class HandMark:
    """All that a marker can change about one answer."""

    stored: StoredMark
    needs_manual_grade: bool  # As nbgrader has it: there is no score, or the work has changed since.
    comment: str
    extra_credit: float | None = None

    @property
    def points(self) -> float | None:
        return self.stored.points

    @property
    def needs_marking(self) -> bool:
        return self.needs_manual_grade or bool(self.stored.new_items)


@dataclass(frozen=True)
class StudentAnswer:
    """One student's answer to one question, as the gradebook has it."""

    id: str  # nbgrader's id for the grade.
    student_id: str
    notebook_id: str
    comment_id: str | None
    auto_score: float | None
    mark: HandMark

    @property
    def score(self) -> float | None:
        return self.auto_score if self.mark.points is None else self.mark.points


class TypedPoints(BaseModel, extra="forbid"):
    """The numbers are as the marker typed them."""

    ticked: tuple[str, ...] = ()
    adjustment: str = ""
    points: str = ""  # In place of an adjustment: the total.


class MarkEdit(BaseModel, extra="forbid"):
    """What is left out stays as it is."""

    score: TypedPoints | Literal["full", "zero", "keep", "clear"] | None = None
    comment: str | None = None
    come_back: bool | None = None
    extra_credit: str | None = None


def edited(
    answer: StudentAnswer, edit: MarkEdit, items: Sequence[RubricItem], max_points: float, marker: str
) -> HandMark:
    """Only a score ends the wait for a marker. A comment or a flag does not."""
    mark = answer.mark
    # With its last tick taken away, an answer is not marked. It has not been given 0.
    if edit.score in ("clear", TypedPoints()):
        cleared = StoredMark(come_back=mark.stored.come_back)
        mark = replace(mark, stored=cleared, needs_manual_grade=answer.auto_score is None)
    elif edit.score:
        stored = _scored(mark.stored, edit.score, items, max_points)
        mark = replace(mark, stored=signed(stored, marker), needs_manual_grade=False)
    if edit.come_back is not None:
        mark = replace(mark, stored=mark.stored.model_copy(update={"come_back": edit.come_back}))
    if edit.comment is not None:
        if edit.comment.strip() and not answer.comment_id:
            raise CourseError("This test has no answer cell above it, so there is no place for a comment.")
        mark = replace(mark, comment=_checked_comment(edit.comment))
    if edit.extra_credit is not None:
        mark = replace(mark, extra_credit=parse_points(edit.extra_credit) if edit.extra_credit else None)
        if (mark.extra_credit or 0) < 0:
            raise CourseError("Extra credit cannot be negative.")
    return mark


def _scored(
    before: StoredMark, score: TypedPoints | str, items: Sequence[RubricItem], max_points: float
) -> StoredMark:
    if score == "keep":
        if before.points is None or before.points > max_points:
            raise CourseError(f"There is no mark between 0 and {max_points:g} to keep. Give a new one.")
        return before.model_copy(update={"new_items": ()})
    if score == "full":
        earning = tuple(item.key for item in items if item.points > 0)
        score = TypedPoints(ticked=earning) if earning else TypedPoints(points=str(max_points))
    score = score if isinstance(score, TypedPoints) else TypedPoints()
    ticked = tuple(item.key for item in items if item.key in score.ticked)
    is_by_items = bool(ticked or (items and not score.points.strip()))
    by_items = ticked_points(items, ticked, max_points)
    if score.points.strip():
        adjustment = round(points_within(score.points, max_points) - by_items, 4)
    else:
        adjustment = parse_points(score.adjustment.strip() or "0")
    points = round(by_items + adjustment, 4)
    is_outside = (adjustment > 0 and points > max_points) or (adjustment < 0 and points < 0)
    if is_outside and adjustment != before.adjustment:
        raise CourseError(f"That would make {points:g} points, which is not between 0 and {max_points:g}.")
    return StoredMark(
        points=min(max(points, 0), max_points),
        ticked=ticked if is_by_items else None,
        adjustment=adjustment,
        come_back=before.come_back,
    )


def signed(stored: StoredMark, marker: str) -> StoredMark:
    return stored.model_copy(update={"marker": marker, "time": datetime.now(UTC)})


def parse_points(typed: str) -> float:
    text = unicodedata.normalize("NFKC", typed).strip().replace("−", "-")
    if not NUMBER.fullmatch(text):
        raise CourseError(f"“{typed:.40}” is not a number. Write points as 2, 1.5 or 1,5.")
    return round(float(text.replace(",", ".")), 4) + 0


def points_within(typed: str, max_points: float) -> float:
    if not 0 <= (points := parse_points(typed)) <= round(max_points, 4):
        raise CourseError(f"{typed.strip()} is not between 0 and {max_points:g}.")
    return points


def _checked_comment(comment: str) -> str:
    if len(comment) > MAX_COMMENT_CHARACTERS:
        raise CourseError(f"A comment can have at most {MAX_COMMENT_CHARACTERS:,} characters.")
    return comment.replace("\r\n", "\n").encode(errors="replace").decode() if comment.strip() else ""


# The one test for a conflict: a marker may replace only what they have seen.


class Conflict(CourseError):
    """What the page or the sheet showed has changed since, so its change was not made."""


class MarkVersion(BaseModel, frozen=True):
    """Short digests of what a marker saw. They come back with each change. None is not compared."""

    work: str = ""
    points: str = ""
    comment: str = ""
    details: str | None = None  # How the points are made up.
    items: str | None = None
    max_points: float | None = None

    def with_mark(self, mark: HandMark) -> "MarkVersion":
        stored = mark.stored
        details = (stored.ticked, float(stored.adjustment), stored.new_items, float(mark.extra_credit or 0))
        digests = {
            "points": points_digest(mark.points, mark.needs_marking),
            "details": short_digest(details),
            "comment": comment_digest(mark.comment),
        }
        return self.model_copy(update=digests)


def short_digest(value: object) -> str:
    return digest([str(value)])[:8]


def points_digest(points: float | None, needs_marking: bool) -> str:
    return short_digest(f"{points if points is None else round(float(points), 4)} {needs_marking}")


def comment_digest(comment: str) -> str:
    """A spreadsheet may change its spaces and line ends."""
    return digest(unicodedata.normalize("NFKC", comment).split())[:8]


def require_seen(seen: MarkVersion, now: MarkVersion, before: HandMark, after: HandMark) -> None:
    """A change that is sent again, because its reply was lost, replaces nothing and is no conflict."""
    if seen.work != now.work:
        raise Conflict("The student's work has been replaced since it was shown.")
    then = now.with_mark(after)
    if (then.points, then.details) != (now.points, now.details):
        if seen.max_points not in (None, now.max_points):
            raise Conflict(f"The question now has {now.max_points:g} points.")
        if seen.items not in (None, now.items) and after.stored.ticked is not None:
            raise Conflict("The rubric has been changed since it was shown.")
        if seen.points != now.points or seen.details not in (None, now.details):
            raise Conflict(who_gave(before))
    if now.comment not in (seen.comment, then.comment):
        raise Conflict(f"The comment has been changed meanwhile, to “{before.comment:.300}”.")


def who_gave(mark: HandMark) -> str:
    if mark.points is None:
        return "The mark has been cleared meanwhile."
    return f"{mark.stored.marker or 'Someone'} gave this answer {mark.points:g} meanwhile."


# Rubrics as a marker types them, and as the author has changed them.


class TypedItem(BaseModel):
    key: str = ""  # Empty for a new item.
    points: str
    text: str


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
