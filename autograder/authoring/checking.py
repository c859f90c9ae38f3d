"""The checks that need no run. `course check`, `build`, `release` and `publish` all make them."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.authoring.lectures import dead_references, pages_of
from autograder.base.errors import CourseError
from autograder.base.startup import require_current_library
from autograder.base.text_files import decoded
from autograder.core import cells, rubric
from autograder.core.assignment import Assignment, Template
from autograder.core.cells import STATED_POINTS, Section, sections
from autograder.core.course import Course
from autograder.core.layout import GRADER_ONLY
from autograder.core.variants import SHOWS_TASK, names_in
from autograder.grading.judge.checks import Checks, checked_names, compares_values, untied_tests
from autograder.publish.leaks import near_markers
from autograder.publish.material import folder_of, lecture_sections


@dataclass(frozen=True)
class Flaw:
    """An error could give a wrong grade, and stops the command. A warning does not."""

    place: str
    text: str
    is_error: bool = True
    detail: str = ""  # Such as a traceback.

    def __str__(self) -> str:
        line = f"{'Error' if self.is_error else 'Warning'} in {self.place}: {self.text}"
        return f"{line}\n{textwrap.indent(self.detail, '    ')}".rstrip()


def place_of(assignment: Assignment, template: Template, cell: str = "") -> str:
    return f"{assignment.name}/{template.name}.ipynb" + (f", cell {cell}" if cell else "")


def flaws_without_a_run(course: Course, assignment: Assignment) -> list[Flaw]:
    require_current_library(course.root)
    checks = Checks.load(course.root, assignment.name)
    return [
        *structure_flaws(course, assignment, checks),
        *_hiding_flaws(course, assignment),
        *prose_flaws(assignment),
        *_reference_flaws(course, assignment, checks),
    ]


def require_sound(course: Course, assignments: Iterable[Assignment], refusal: str) -> list[str]:
    """Returns the warnings, or raises with the errors and `refusal`."""
    flaws = [each for assignment in assignments for each in flaws_without_a_run(course, assignment)]
    if errors := [str(flaw) for flaw in flaws if flaw.is_error]:
        raise CourseError("\n".join([*errors, refusal]))
    return list(map(str, flaws))


def page_flaws(course: Course) -> Iterator[Flaw]:
    """What the lectures and the pages around them say of a lecture that is not there."""
    known = lecture_sections(course.root)
    for page, text in pages_of(course.root).items():
        yield from (Flaw(page, fault, False) for fault in dead_references(course.root, known, text, page))


def _hiding_flaws(course: Course, assignment: Assignment) -> Iterator[Flaw]:
    """What is not hidden, or not in the way that the author meant."""
    if (course.source(assignment.name) / GRADER_ONLY).exists() and GRADER_ONLY not in course.sources.ignore:
        text = (
            f"nbgrader's own commands would hand out {GRADER_ONLY}/. End nbgrader_config.py with the line: "
            f'c.CourseDirectory.ignore.append("{GRADER_ONLY}")'
        )
        yield Flaw(assignment.name, text, is_error=False)
    is_homework = folder_of(assignment.name).startswith("homework/")
    for template in assignment.templates:
        for cell in filter(cells.is_test, template.released.cells):
            if compares_values(cell) and "Slip(" in cell.source:
                text = "Students can read its slips. Put them between the markers of hidden tests."
                yield Flaw(place_of(assignment, template, cells.grade_id(cell)), text, is_homework)
        for cell in filter(cells.is_answer, template.source.cells):
            for line in near_markers(cell.source, course):
                text = f"“{line}” is not one of nbgrader's markers."
                yield Flaw(place_of(assignment, template, cells.grade_id(cell)), text, bool(course.kit_root))


def _reference_flaws(course: Course, assignment: Assignment, checks: Checks) -> Iterator[Flaw]:
    """A judge names its section only when it runs, so all the text of the checks is searched."""
    known = lecture_sections(course.root)
    for template in assignment.templates:
        page = f"{folder_of(assignment.name)}/{template.name}.ipynb"
        text = "\n".join(cell.source for cell in template.master.cells)
        for fault in dead_references(course.root, known, text, page):
            yield Flaw(place_of(assignment, template), fault, is_error=False)
    code = [decoded(Path(module.__file__).read_bytes()) for module in checks.modules if module.__file__]
    revisits = [question.revisit for question in checks.catalogue.questions.values()]
    for fault in dead_references(course.root, known, "\n".join([*revisits, *code])):
        yield Flaw(f"the checks of {assignment.name}", fault, is_error=False)


# Whether an assignment's cells, probes, judges and rubrics agree.

NOT_A_TEST = "is in a cell that is not of the kind Autograder tests, so it gives no points."


def structure_flaws(course: Course, assignment: Assignment, checks: Checks) -> Iterator[Flaw]:
    for template in assignment.templates:
        for name, cause in untied_tests(template.master, checks).items():
            yield Flaw(place_of(assignment, template, name), cause)
        for text in rubric.problems(template.source, course.config):
            yield Flaw(place_of(assignment, template), text, is_error=bool(course.kit_root))
        for text in _misplaced_checks(template, checks):
            yield Flaw(place_of(assignment, template), text, is_error=False)
        for name, text in _variant_faults(template, checks.variant_list.names):
            yield Flaw(place_of(assignment, template, name), text)
    code = (
        cell.source
        for each in assignment.templates
        for cell in each.released.cells
        if cell.cell_type == "code"
    )
    if checks.variants and not any(map(SHOWS_TASK.search, code)):
        yield Flaw(assignment.name, "No given cell shows the task. Add `variant = variants.mine()`.")


def _variant_faults(template: Template, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for cell in template.source.cells if names else ():
        place, named = cells.grade_id(cell), names_in(cell)
        if unknown := sorted(named.difference(names)):
            yield place, f"No variant is named {', '.join(unknown)}. They are: {', '.join(names)}."
        elif cell.cell_type != "code":
            if named and (missing := [name for name in names if name not in named]):
                yield place, f"It has a paragraph for some variants, but none for {', '.join(missing)}."
        elif any(SHOWS_TASK.findall(cell.source)):
            yield place, "Every student would see this variant. Take its name out of `variants.mine()`."


def _misplaced_checks(template: Template, checks: Checks) -> Iterator[str]:
    tests = {cells.grade_id(cell) for cell in template.master.cells if cells.is_test(cell)}
    for cell in (
        each for each in template.released.cells if each.cell_type == "code" and not cells.is_test(each)
    ):
        if compares_values(cell):
            yield f"`matches_solution` {NOT_A_TEST}"
        else:
            for name in sorted((checked_names(cell) - tests) & checks.catalogue.questions.keys()):
                yield f"`check({name!r})` {NOT_A_TEST}"


# Whether the points that a notebook's text states are those of its cells.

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


def prose_flaws(assignment: Assignment) -> Iterator[Flaw]:
    for template in assignment.templates:
        totals = _totals([template]) | _totals(assignment.templates)
        for section in sections(template.released):
            for text in (
                *_in_heading(section),
                *_in_parts(section),
                *_in_sentences(section, totals, template),
            ):
                yield Flaw(place_of(assignment, template), text, is_error=False)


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
