"""Whether the points that a notebook's text states are those of its cells."""

import re
from collections.abc import Iterable, Iterator

from autograder.core import cells
from autograder.core.assignment import Assignment, Template
from autograder.core.outline import STATED_POINTS, Section, sections
from autograder.publish.checking.problems import Problem, place_of

NUMBER = r"\**(\d+(?:\.\d+)?)\**"
UNIT = r"(?:points?|marks?)\b"
# Only phrases that cannot be about something else, such as the points in a plot.
TOTALS = re.compile(
    rf"\bworth {NUMBER}(?= {UNIT}| of the)"
    rf"|(?:(?:homework|assignment|lab|notebook)['’]s|\btotal:) {NUMBER} {UNIT}"
    rf"|{NUMBER} {UNIT} in (?:all|total)"
    rf"|(?:grader|instructor) gives {NUMBER}(?: {UNIT})? for",
    re.IGNORECASE,
)


def prose_problems(assignment: Assignment) -> Iterator[Problem]:
    for template in assignment.templates:
        totals = _totals([template]) | _totals(assignment.templates)
        for section in sections(template.released):
            for text in (
                *_in_heading(section),
                *_in_parts(section),
                *_in_sentences(section, totals, template),
            ):
                yield Problem(place_of(assignment, template), text, is_error=False)


def _in_heading(section: Section) -> Iterator[str]:
    if (stated := STATED_POINTS.search(section.heading)) and not _is_among(stated[1], [section.points]):
        yield f"The heading “{section.heading}” is over cells that give {section.points:g}."


def _in_parts(section: Section) -> Iterator[str]:
    """A question's parts, such as “(a) … (2 points)”, add up to it. Or each states one cell's points."""
    stated = [float(each) for each in STATED_POINTS.findall("\n".join(section.lines))]
    given = [section.points, *map(cells.points, section.scored)]
    if stated and section.scored and not _is_among(sum(stated), given[:1]) and not set(stated) <= set(given):
        where = f"under “{section.heading}”" if section.heading else "above the first heading"
        parts = " + ".join(f"{each:g}" for each in stated)
        yield f"The text {where} states {parts} points, but its cells give {section.points:g}."


def _in_sentences(section: Section, totals: set[float], template: Template) -> Iterator[str]:
    possible = {
        *totals,
        *(each.points for each in section.with_parents()),
        *map(cells.points, section.scored),
    }
    for found in TOTALS.finditer(" ".join(" ".join(section.lines).split())):
        if not _is_among(next(filter(None, found.groups())), possible):
            automatic, by_hand = _points([template], is_manual=False), _points([template], is_manual=True)
            yield (
                f"The text says “{found[0]}”, but the notebook's cells give {automatic + by_hand:g}: "
                f"{automatic:g} automatic and {by_hand:g} by hand."
            )


def _totals(templates: Iterable[Template]) -> set[float]:
    automatic, by_hand = _points(templates, is_manual=False), _points(templates, is_manual=True)
    return {automatic, by_hand, automatic + by_hand}


def _points(templates: Iterable[Template], *, is_manual: bool) -> float:
    scored = (cell for each in templates for cell in each.released.cells if cells.is_scored(cell))
    return sum(cells.points(cell) for cell in scored if cells.is_manual(cell) == is_manual)


def _is_among(stated: str | float, possible: Iterable[float]) -> bool:
    return any(abs(float(stated) - each) < 0.01 for each in possible)
