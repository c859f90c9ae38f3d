"""From each assignment's results to one row for each student."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from autograder.core.results import ClassResults, Status, StudentResult
from autograder.term.totals.weights import Category, Points, WeightedTotal, weighted_total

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
