"""What a marker may do to a mark or a rubric, whichever page or sheet the request came from."""

import re
import secrets
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel
from rapidfuzz import fuzz

from autograder.base.errors import CourseError
from autograder.core.rubric import RubricItem, total
from autograder.grading.record.marks import StoredMark, StoredRubric
from autograder.marking.book import Answer, HandMark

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
