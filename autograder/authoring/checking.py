"""The checks that need no run. `course check`, `build`, `release` and `publish` all make them."""

import difflib
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.base.console import say
from autograder.base.errors import CourseError
from autograder.base.text_files import decoded
from autograder.core import cells, rubric
from autograder.core.assignment import Assignment, Template
from autograder.core.cells import STATED_POINTS, Section, sections
from autograder.core.course import Course
from autograder.core.layout import GRADER_ONLY
from autograder.core.variants import SHOWS_TASK, names_in
from autograder.grading.judge.checks import Checks, checked_names, compares_values, untied_tests
from autograder.publish.leaks import near_markers
from autograder.publish.material import folder_of, lecture_number, local_links, read_lectures, section_titles

NOT_A_TEST = "is in a cell that is not of the kind Autograder tests, so it gives no points."
NOT_IGNORED = (
    f"nbgrader's own commands would hand out {GRADER_ONLY}/. End nbgrader_config.py with the line: "
    f'c.CourseDirectory.ignore.append("{GRADER_ONLY}")'
)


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


def require_sound(course: Course, assignments: Iterable[Assignment], refusal: str) -> None:
    """Shows the warnings, or raises with the errors and `refusal`."""
    references = References(course.root)
    flaws = [flaw for each in assignments for flaw in flaws_without_a_run(course, each, references)]
    if errors := [str(flaw) for flaw in flaws if flaw.is_error]:
        raise CourseError("\n".join([*errors, refusal]))
    say(*map(str, flaws))


def flaws_without_a_run(course: Course, assignment: Assignment, references: "References") -> Iterator[Flaw]:
    checks = Checks.load(course.root, assignment.name)
    for template in assignment.templates:
        yield from _cell_flaws(course, assignment, template, checks)
        page = f"{folder_of(assignment.name)}/{template.name}.ipynb"
        warnings = [
            *_misplaced_checks(template, checks),
            *misstated_points(template, assignment.templates),
            *references.dead_in("\n".join(cell.source for cell in template.master.cells), page),
        ]
        yield from (Flaw(place_of(assignment, template), text, is_error=False) for text in warnings)
    given = (
        cell for each in assignment.templates for cell in each.released.cells if cell.cell_type == "code"
    )
    if checks.variants and not any(SHOWS_TASK.search(cell.source) for cell in given):
        yield Flaw(assignment.name, "No given cell shows the task. Add `variant = variants.mine()`.")
    if (course.source(assignment.name) / GRADER_ONLY).exists() and GRADER_ONLY not in course.sources.ignore:
        yield Flaw(assignment.name, NOT_IGNORED, is_error=False)
    # A judge names its section only when it runs, so all the text of the checks is searched.
    code = [decoded(Path(module.__file__).read_bytes()) for module in checks.modules if module.__file__]
    revisits = [question.revisit for question in checks.catalogue.questions.values()]
    for text in references.dead_in("\n".join([*revisits, *code])):
        yield Flaw(f"the checks of {assignment.name}", text, is_error=False)


def _cell_flaws(course: Course, assignment: Assignment, template: Template, checks: Checks) -> Iterator[Flaw]:
    """Where cells, judges and rubrics disagree, and what is not hidden in the way that the author meant."""
    untied = untied_tests(template.master, checks).items()
    for name, text in (*untied, *_variant_faults(template, checks.variant_list.names)):
        yield Flaw(place_of(assignment, template, name), text)
    for text in rubric.problems(template.source, course.config):
        yield Flaw(place_of(assignment, template), text, is_error=bool(course.kit_root))
    is_homework = folder_of(assignment.name).startswith("homework/")
    for cell in filter(cells.is_test, template.released.cells):
        if compares_values(cell) and "Slip(" in cell.source:
            text = "Students can read its slips. Put them between the markers of hidden tests."
            yield Flaw(place_of(assignment, template, cells.grade_id(cell)), text, is_homework)
    for cell in filter(cells.is_answer, template.source.cells):
        for line in near_markers(cell.source, course):
            text = f"“{line}” is not one of nbgrader's markers."
            yield Flaw(place_of(assignment, template, cells.grade_id(cell)), text, bool(course.kit_root))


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
    untested = checks.catalogue.questions.keys() - tests
    for cell in template.released.cells:
        if cell.cell_type == "code" and not cells.is_test(cell):
            calls = [f"check({name!r})" for name in sorted(checked_names(cell) & untested)]
            for call in ["matches_solution"] if compares_values(cell) else calls:
                yield f"`{call}` {NOT_A_TEST}"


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


def misstated_points(template: Template, templates: Sequence[Template]) -> Iterator[str]:
    """`templates` are all those of its assignment."""
    automatic, by_hand, total = _totals([template])
    for section in sections(template.released):
        if (stated := STATED_POINTS.search(section.heading)) and not _is_among(stated[1], [section.points]):
            yield f"The heading “{section.heading}” is over cells that give {section.points:g}."
        yield from _in_parts(section)
        possible = [automatic, by_hand, total, *_totals(templates), *map(cells.points, section.scored)]
        possible += (each.points for each in section.with_parents())
        for found in TOTALS.finditer(" ".join(" ".join(section.lines).split())):
            if not _is_among(next(filter(None, found.groups())), possible):
                given = f"{total:g}: {automatic:g} automatic and {by_hand:g} by hand"
                yield f"The text says “{found[0]}”, but the notebook's cells give {given}."


def _in_parts(section: Section) -> Iterator[str]:
    """A question's parts, such as “(a) … (2 points)”, add up to it. Or each states one cell's points."""
    stated = [float(each) for each in STATED_POINTS.findall("\n".join(section.lines))]
    given = [section.points, *map(cells.points, section.scored)]
    if stated and section.scored and not _is_among(sum(stated), given[:1]) and not set(stated) <= set(given):
        where = f"under “{section.heading}”" if section.heading else "above the first heading"
        parts = " + ".join(f"{each:g}" for each in stated)
        yield f"The text {where} states {parts} points, but its cells give {section.points:g}."


def _totals(templates: Iterable[Template]) -> tuple[float, float, float]:
    """The automatic points, those given by hand, and their sum."""
    given = [cell for each in templates for cell in each.released.cells]
    automatic = sum(map(cells.points, filter(cells.is_test, given)))
    by_hand = sum(map(cells.points, filter(cells.is_manual, given)))
    return automatic, by_hand, automatic + by_hand


def _is_among(stated: str | float, possible: Iterable[float]) -> bool:
    return any(abs(float(stated) - each) < 0.01 for each in possible)


# Links and references that lead to no lecture.

# As in "lecture 7", "Lectures 5, 6 and 9", "lectures 5 to 7" and "lecture 1, section 10 (Odds)".
MENTION = re.compile(
    r"\blecture (\d+)(?:, section (\d+))?\b|\blectures (\d+(?:(?:, | and |, and | or | to |[–-])\d+)*)\b",
    re.I,
)
# A `revisit` that gives the section's title, which must then be the right one.
TITLED = re.compile(
    r"""(?:^|(?<=["']))(?:lecture \d+, section \d+ \([^"\n]*\)|\d\w*#[\w-]+)(?=["']|$)""", re.M | re.I
)
PAGES = ("README.md", "lectures/*.md", "docs/students.md", "docs/teaching.md", "binclass/practice/*.py")


class References:
    def __init__(self, root: Path) -> None:
        self.root, self.lectures = root, read_lectures(root)
        titles = section_titles(self.lectures)
        self.titled = [f"{name} ({titles[name]})" if name.startswith("lecture") else name for name in titles]
        self.known = {each.casefold() for each in (*titles, *self.titled)}

    def page_flaws(self) -> Iterator[Flaw]:
        """In the lectures, and in all else but the assignments that may refer to one."""
        texts = {path: "\n".join(cell.source for cell in each.cells) for path, each in self.lectures.items()}
        for path in (path for pattern in PAGES for path in sorted(self.root.glob(pattern))):
            texts[path.relative_to(self.root).as_posix()] = decoded(path.read_bytes())
        return (Flaw(page, fault, False) for page in texts for fault in self.dead_in(texts[page], page))

    def dead_in(self, text: str, page: str = "") -> Iterator[str]:
        """`page` is the place from which the text's links start."""
        if not (self.root / "lectures").is_dir():
            return
        for link in dict.fromkeys(local_links(text, page) if page else ()):
            if re.fullmatch(r"lectures/.*\.(ipynb|md)", link) and not (self.root / link).exists():
                yield f"It links to {link}, which is not there."
        mentions = MENTION.findall(text)
        named = {int(each) for one, _, several in mentions for each in re.findall(r"\d+", one or several)}
        gone = named.difference(map(lecture_number, self.lectures))
        yield from (f"It refers to lecture {number}, which is not in lectures/." for number in sorted(gone))
        places = {f"lecture {int(one)}, section {section}" for one, section, _ in mentions if section}
        for place in sorted({*places, *TITLED.findall(text)}):
            if place.casefold() not in self.known and lecture_number(place) not in gone:
                close = difflib.get_close_matches(place, self.titled, n=1) if place not in places else []
                guess = "".join(f" Did you mean “{each}”?" for each in close)
                yield f"The lectures have no section “{place}”.{guess}"
