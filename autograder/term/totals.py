"""Every student by every assignment, with the weighted total."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from pathlib import Path
from statistics import fmean, median
from typing import Self

from pydantic import Field, ValidationInfo, model_validator

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.text_files import Table, check_names, read_settings
from autograder.core.course import Course
from autograder.core.results import ClassResults, Status, StudentResult
from autograder.grading.export import current_results, graded_names
from autograder.grading.record.database import read_gradebook, was_graded
from autograder.grading.report.class_report import Distribution
from autograder.grading.report.feedback import mistakes_in
from autograder.lms.sheets import BOM, as_text, csv_line
from autograder.term import write_page
from binclass.checks.judging import Finding

# `term.toml`, and the arithmetic of weights and dropped scores.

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


# From each assignment's results to one row for each student.

ALL_ASSIGNMENTS = "all assignments"  # The one category of a term with no term.toml.


class State(Enum):
    FINAL = auto()
    MISSING = auto()  # It counts 0.
    EXCUSED = auto()  # It is left out.
    OPEN = auto()  # It has no final score yet, so the student has no total.


@dataclass(frozen=True)
class Entry:
    """One student's result in one assignment."""

    state: State
    points: Points | None = None  # None if it is excused or open.
    note: str = ""

    @property
    def percent(self) -> float | None:
        return 100 * self.points.earned / self.points.out_of if self.points and self.points.out_of else None


@dataclass(frozen=True)
class Row:
    student_id: str
    name: str
    entries: Mapping[str, Entry]  # For each graded assignment, in the order of the term.
    so_far: WeightedTotal  # Without the open work.
    waits_for: tuple[str, ...]  # The assignments that keep the total open.

    @property
    def total(self) -> float | None:
        return None if self.waits_for else self.so_far.percent

    @property
    def dropped(self) -> tuple[str, ...]:
        """Not known while any score is open."""
        return () if self.waits_for else self.so_far.dropped


@dataclass(frozen=True)
class Term:
    assignments: Sequence[str]  # All that the course has.
    graded: Mapping[str, ClassResults]  # In the order of the term.
    categories: Mapping[str, Category]  # As term.toml has them. Empty if there is none.
    rows: Sequence[Row]

    @property
    def counted(self) -> list[str]:
        """The graded assignments that go into the total."""
        return _counted(self.graded, self.categories)

    @property
    def still_to_come(self) -> list[str]:
        """The assignments that term.toml counts, and that nobody has been graded on."""
        return [name for name in _weighted(self.categories) if name not in self.graded]

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if self.still_to_come:
            remarks.append(f"These are totals so far. Not graded yet: {', '.join(self.still_to_come)}.")
        listed = {name for each in self.categories.values() for name in each.assignments}
        if not self.categories:
            if ungraded := [name for name in self.assignments if name not in self.graded]:
                remarks.append(f"Not graded, and so not counted: {', '.join(ungraded)}.")
        elif unlisted := [name for name in self.graded if name not in listed]:
            remarks.append(f"Graded, but not in term.toml, and so not counted: {', '.join(unlisted)}.")
        if self.categories and round(self.total_weight, 6) not in (1, 100):
            remarks.append(f"The weights add up to {self.total_weight:g}. Each counts as its share of that.")
        return remarks

    @property
    def total_weight(self) -> float:
        return sum(each.weight for each in self.categories.values())

    def count(self, assignment: str, state: State) -> int:
        return sum(row.entries[assignment].state is state for row in self.rows)


def tabulate(
    assignments: Sequence[str], graded: Mapping[str, ClassResults], categories: Mapping[str, Category]
) -> Term:
    results = {name: {each.student_id: each for each in graded[name].students} for name in graded}
    students = [student for each in graded.values() for student in each.students]
    names = {each.student_id: each.name for each in students if each.name}
    weights = categories or {ALL_ASSIGNMENTS: Category(assignments=list(assignments), weight=1)}
    counted, rows = _counted(graded, categories), []
    for student_id in sorted({each.student_id for each in students}):
        entries = {name: _entry(results[name].get(student_id), graded[name].max_points) for name in graded}
        so_far = weighted_total(weights, {name: each.points for name, each in entries.items() if each.points})
        waits_for = tuple(name for name in counted if entries[name].state is State.OPEN)
        rows.append(Row(student_id, names.get(student_id, ""), entries, so_far, waits_for))
    return Term(assignments, graded, categories, rows)


def _weighted(categories: Mapping[str, Category]) -> list[str]:
    return [name for each in categories.values() if each.weight for name in each.assignments]


def _counted(graded: Mapping[str, ClassResults], categories: Mapping[str, Category]) -> list[str]:
    chosen = _weighted(categories) if categories else graded
    return [name for name, results in graded.items() if name in chosen and results.max_points]


def _entry(student: StudentResult | None, out_of: float) -> Entry:
    if student is None or student.status is Status.MISSING:
        why = "".join(f" ({note.text.removesuffix('.')})" for note in student.notes) if student else ""
        return Entry(State.MISSING, Points(0, out_of), f"missing{why}")
    if student.status is Status.EXCUSED:
        return Entry(State.EXCUSED, note="excused")
    if student.total is None or not student.is_final:
        return Entry(State.OPEN, note=_why_open(student))
    note = "counted, but needs attention" if student.status is Status.NEEDS_ATTENTION else ""
    return Entry(State.FINAL, Points(student.total, out_of), note)


def _why_open(student: StudentResult) -> str:
    if student.is_held:
        return "held until you decide whose work it is"
    if student.is_outdated:
        return "outdated, so grade it again"
    if student.status is Status.UNREADABLE:
        return "unreadable"
    if not student.marks:
        return "needs attention, and has no score"
    if any(mark.points is None and not mark.item.is_manual for mark in student.marks):
        return "needs attention, as a question could not be scored"
    return "needs marking"


# Reading the whole term from the gradebook.


def read_term(course: Course) -> Term:
    assignments, categories = course.assignments(), load_categories(course)
    graded, without_source = {}, []
    if course.database.exists() or was_graded(course):
        with read_gradebook(course) as gradebook:
            names = graded_names(gradebook, course)
            graded = {name: current_results(gradebook, course, name) for name in names if name in assignments}
            without_source = [name for name in names if name not in assignments]
    if without_source and not categories:
        raise CourseError(
            f"The gradebook has scores for {', '.join(without_source)}, which the course no longer has. "
            f"Put the source back, or list the assignments that count in {course.workdir / 'term.toml'}."
        )
    if not graded:
        raise CourseError(f"Nothing has been graded in {course.workdir}. Run `course grade` first.")
    return tabulate(assignments, graded, categories)


# What shows only across assignments: who is falling behind, and which mistakes come back.

LOW_PERCENT = 50
FAR_BELOW = 20  # In percentage points.
# These say only that a test failed, which is a different mistake in each question.
UNNAMED_MISTAKES = ("test fails", "partial credit", "wrong value")


@dataclass(frozen=True)
class FallingBehind:
    row: Row
    reasons: Sequence[str]


@dataclass(frozen=True)
class Recurring:
    """A mistake, or a section to revisit, that came up in two or more assignments."""

    name: str
    students: Mapping[str, set[str]]  # Their ids, by assignment, in the order of the term.

    @property
    def repeaters(self) -> list[str]:
        """Those for whom it came up in more than one assignment."""
        everyone = set[str]().union(*self.students.values())
        return sorted(each for each in everyone if sum(each in ids for ids in self.students.values()) > 1)


def medians(term: Term) -> dict[str, float]:
    """The median percentage in each assignment, among the work that has a final score."""
    scores: dict[str, list[float]] = defaultdict(list)
    for row in term.rows:
        for name, percent in _final_percents(row).items():
            scores[name].append(percent)
    return {name: median(percents) for name, percents in scores.items()}


def falling_behind(term: Term) -> list[FallingBehind]:
    """The lowest first. Work that is still open is held against nobody."""
    usual, counted = medians(term), term.counted
    found = (FallingBehind(row, _reasons(row, counted, usual)) for row in term.rows)
    return sorted((each for each in found if each.reasons), key=lambda each: each.row.so_far.percent or 0)


def recurring_mistakes(term: Term) -> list[Recurring]:
    return _recurring(term, lambda finding: "" if finding.name in UNNAMED_MISTAKES else finding.name)


def recurring_sections(term: Term) -> list[Recurring]:
    """Different mistakes may point to one section of a lecture. A section that adds nothing is left out."""
    shown = [each.students for each in recurring_mistakes(term)]
    return [each for each in _recurring(term, lambda finding: finding.revisit) if each.students not in shown]


def _reasons(row: Row, counted: Sequence[str], usual: Mapping[str, float]) -> list[str]:
    reasons = []
    missing = [name for name in counted if row.entries[name].state is State.MISSING]
    if row.so_far.percent is not None and row.so_far.percent < LOW_PERCENT:
        reasons.append(f"Under {LOW_PERCENT}% of the points so far.")
    # Beside the class, so that a hard assignment is not taken for a student's decline.
    leads = {name: percent - usual[name] for name, percent in _final_percents(row).items() if name in counted}
    if leads and fmean(leads.values()) <= -FAR_BELOW:
        reasons.append(
            f"Their work averages {-fmean(leads.values()):.0f} percentage points below the median."
        )
    if len(leads) > 1:
        *earlier, latest = leads
        if leads[latest] < 0 and leads[latest] <= fmean(leads[name] for name in earlier) - FAR_BELOW:
            percents = _final_percents(row)
            before = fmean(percents[name] for name in earlier)
            reasons.append(
                f"Lost ground in {latest}: {percents[latest]:.0f}% where the median was "
                f"{usual[latest]:.0f}%, after {before:.0f}% in earlier work."
            )
    if missing and missing == counted[-1:]:
        reasons.append(f"No work for the latest assignment, {missing[0]}.")
    elif len(missing) > 1 or (missing and reasons):
        reasons.append(f"No work for {', '.join(missing)}.")
    return reasons


def _final_percents(row: Row) -> dict[str, float]:
    final = {name: entry.percent for name, entry in row.entries.items() if entry.state is State.FINAL}
    return {name: percent for name, percent in final.items() if percent is not None}


def _recurring(term: Term, name_of: Callable[[Finding], str]) -> list[Recurring]:
    """Those that the most students repeat come first."""
    students: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for assignment, results in term.graded.items():
        for student in (each for each in results.students if not each.is_held):
            for finding in (finding for mark in student.marks for finding in mistakes_in(mark)):
                students[name_of(finding)][assignment].add(student.student_id)
    found = [Recurring(name, dict(ids)) for name, ids in students.items() if name and len(ids) > 1]
    return sorted(found, key=lambda each: (-len(each.repeaters), -sum(map(len, each.students.values()))))


# term.csv and term.html.

FIXED_COLUMNS = ("student_id", "name", "total", "notes")


def write_term_sheet(term: Term, path: Path) -> None:
    columns = [f"{name} (points)" if name in FIXED_COLUMNS else as_text(name) for name in term.assignments]
    lines = [[*FIXED_COLUMNS[:2], *columns, *FIXED_COLUMNS[2:]]]
    for row in term.rows:
        points = (_cell(row.entries.get(name)) for name in term.assignments)
        lines.append(
            [
                as_text(row.student_id),
                as_text(row.name),
                *points,
                _number(row.total),
                as_text(_notes(term, row)),
            ]
        )
    write_whole(path, BOM + "".join(map(csv_line, lines)))


def write_term_page(course: Course, term: Term, path: Path) -> None:
    write_page(
        path,
        "term.html",
        course_id=course.course_id,
        term=term,
        rows={row.student_id: row for row in term.rows},
        distribution=Distribution(True, 100, [row.total for row in term.rows if row.total is not None]),
        open_work=open_work(term),
        behind=falling_behind(term),
        medians=medians(term),
        mistakes=recurring_mistakes(term),
        sections=recurring_sections(term),
        scored={name: sum(bool(each.marks) for each in term.graded[name].students) for name in term.graded},
        State=State,
    )


def open_work(term: Term) -> dict[tuple[str, str], list[Row]]:
    """The students who have no total yet, by assignment and cause."""
    waiting = defaultdict(list)
    for name in term.counted:
        for row in (each for each in term.rows if name in each.waits_for):
            waiting[name, row.entries[name].note].append(row)
    return dict(waiting)


def _cell(entry: Entry | None) -> str:
    if entry and entry.state is State.EXCUSED:
        return "excused"
    return _number(entry.points.earned) if entry and entry.points else ""


def _notes(term: Term, row: Row) -> str:
    notes = ["The total is open."] if row.waits_for else []
    notes += [f"{name}: {entry.note}." for name, entry in row.entries.items() if entry.note]
    if row.dropped:
        notes.append(f"Dropped: {', '.join(row.dropped)}.")
    if row.total is None and not row.waits_for:
        notes.append("There is no score to count.")
    if term.still_to_come:
        notes.append(f"Not graded yet, and left out: {', '.join(term.still_to_come)}.")
    return " ".join(notes)


def _number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2) + 0.0:.10g}"


def write_term(course: Course) -> Term:
    """Writes term.csv and term.html."""
    term = read_term(course)
    write_term_sheet(term, course.workdir / "out" / "term.csv")
    write_term_page(course, term, course.workdir / "out" / "term.html")
    return term
