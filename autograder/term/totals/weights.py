"""`term.toml`, and the arithmetic of weights and dropped scores."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from pydantic import Field, ValidationInfo, model_validator

from autograder.base.errors import CourseError
from autograder.base.settings_file import Table, check_names, read_settings
from autograder.core.course import Course

MAX_WEIGHT = 1_000_000


class Category(Table):
    """Assignments that share a weight. Among themselves they count by their points."""

    assignments: list[str]
    weight: float = Field(ge=0, le=MAX_WEIGHT)
    drop_lowest: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _can_be_counted(self, info: ValidationInfo) -> Self:
        if not self.assignments:
            raise ValueError("`assignments` is empty")
        check_names(self.assignments, info.context or self.assignments, "an assignment of this course")
        if self.drop_lowest >= len(self.assignments):
            raise ValueError(
                f"`drop_lowest` must be under {len(self.assignments)}, or no assignment would count"
            )
        return self


@dataclass(frozen=True)
class Points:
    earned: float
    out_of: float


@dataclass(frozen=True)
class WeightedTotal:
    percent: float | None  # None if there is nothing to count.
    by_category: Mapping[str, float]  # Each out of 100. Only those with something to count.
    dropped: tuple[str, ...]


def load_categories(course: Course) -> dict[str, Category]:
    """Empty if there is no term.toml."""
    path = course.workdir / "term.toml"
    categories = read_settings(path, dict[str, Category], context=course.assignments())
    for name, times in Counter(name for each in categories.values() for name in each.assignments).items():
        if times > 1:
            raise CourseError(f"{path}: `{name}` is listed {times} times. An assignment counts once.")
    if categories and not any(each.weight for each in categories.values()):
        raise CourseError(f"{path}: Every weight is 0, so there is no total.")
    return categories


def weighted_total(categories: Mapping[str, Category], scores: Mapping[str, Points]) -> WeightedTotal:
    """A category with no score gives its weight to the others, in proportion."""
    percents, dropped = {}, list[str]()
    for title, category in categories.items():
        counted = {
            name: scores[name] for name in category.assignments if name in scores and scores[name].out_of
        }
        if counted:
            kept = _best_to_keep(counted, max(1, len(counted) - category.drop_lowest))
            percents[title] = float(100 * _share(kept))
            dropped += [name for name in counted if name not in kept]
    weight = sum(categories[title].weight for title in percents)
    earned = sum(categories[title].weight * percent for title, percent in percents.items())
    return WeightedTotal(earned / weight if weight else None, percents, tuple(dropped))


def _best_to_keep(scores: Mapping[str, Points], count: int) -> dict[str, Points]:
    """The scores that together give the highest share of their points.

    Where points differ, these need not be the highest percentages: 40 of 100 does more harm than 1 of 10.
    Keeping those that most exceed the share so far raises the share, until no choice is better.
    """
    share = _share(scores)
    while True:
        excess = {
            name: Fraction(each.earned) - share * Fraction(each.out_of) for name, each in scores.items()
        }
        kept = {name: scores[name] for name in sorted(scores, key=lambda name: -excess[name])[:count]}
        if _share(kept) == share:
            return kept
        share = _share(kept)


def _share(scores: Mapping[str, Points]) -> Fraction:
    earned = sum((Fraction(each.earned) for each in scores.values()), Fraction())
    return earned / sum(Fraction(each.out_of) for each in scores.values())
