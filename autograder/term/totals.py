"""Every student by every assignment, with the weighted total and the letter."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from statistics import fmean, median
from typing import Annotated, Any, NamedTuple, Self

from pydantic import ConfigDict, Field, ValidationInfo, model_validator

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import listing
from autograder.base.text_files import Table, check_names, read_settings
from autograder.core.course import Course
from autograder.core.results import ClassResults, Status, StudentResult
from autograder.grading.export import current_results, graded_names, remove_term_outputs
from autograder.grading.record.database import load_assignments, read_gradebook, was_graded
from autograder.grading.report.class_report import Distribution
from autograder.grading.report.feedback import mistakes_in, regrade_text
from autograder.grading.report.rendering import page, templates_of
from autograder.grading.report.uploads import OutgoingGrade
from autograder.lms.sheets import as_text, write_csv
from binclass.checks.judging import Finding

# `term.toml`, and the arithmetic of weights and dropped scores.

MAX_WEIGHT = 1_000_000
LETTERS = "letters"


class Category(Table):
    """Assignments that share a weight. Among themselves they count by their points."""

    assignments: list[str]
    weight: float = Field(ge=0, le=MAX_WEIGHT)
    drop_lowest: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _can_be_counted(self, info: ValidationInfo) -> Self:
        if not self.assignments:
            raise ValueError("`assignments` is empty")
        known = info.context or self.assignments
        check_names(self.assignments, known, "an assignment of this course, nor one that was imported")
        if self.drop_lowest >= (count := len(self.assignments)):
            raise ValueError(f"`drop_lowest` must be under {count}, or no assignment would count")
        return self


class PointsOutOf(NamedTuple):
    earned: float
    out_of: float


@dataclass(frozen=True)
class WeightedTotal:
    percent: float | None  # None if there is nothing to count.
    by_category: Mapping[str, float]  # Each out of 100. Only those with something to count.
    shares: Mapping[str, float]  # Of the total, for the same categories.
    dropped: tuple[str, ...]


class TermSettings(Table):
    """Every table is a category, but for `[letters]`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Category]
    letters: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field(default_factory=dict)

    @classmethod
    def check_keys(cls, given: dict[str, Any], context: Any) -> None:
        """A category may have any name."""


def load_settings(course: Course, assignments: Sequence[str]) -> tuple[dict[str, Category], dict[str, float]]:
    """The categories, and the letters from the highest down. Both are empty if there is no term.toml."""
    path = course.workdir / "term.toml"
    letters = read_settings(path, dict[str, dict[str, Any]]).get(LETTERS, {})
    if "assignments" in letters:  # A category of that name.
        categories, letters = read_settings(path, dict[str, Category], context=assignments), {}
    else:
        settings = read_settings(path, TermSettings, context=assignments)
        categories, letters = dict(settings.model_extra or {}), settings.letters
    for name, times in Counter(name for each in categories.values() for name in each.assignments).items():
        if times > 1:
            raise CourseError(f"{path}: `{name}` is listed {times} times. An assignment counts once.")
    if categories and not any(each.weight for each in categories.values()):
        raise CourseError(f"{path}: Every weight is 0, so there is no total.")
    if len(set(letters.values())) < len(letters):
        raise CourseError(f"{path}: Under [letters], two letters start at the same total.")
    if letters and (min(letters.values()) > 0 or max(letters.values()) <= 1):
        raise CourseError(
            f"{path}: Under [letters], give the lowest total out of 100 that earns each letter, "
            "down to 0, as in `A = 90`, `B = 60` and `F = 0`."
        )
    return categories, dict(sorted(letters.items(), key=lambda each: -each[1]))


def weighted_total(categories: Mapping[str, Category], scores: Mapping[str, PointsOutOf]) -> WeightedTotal:
    """A category with no score gives its weight to the others, in proportion."""
    percents, dropped = {}, list[str]()
    scores = {name: each for name, each in scores.items() if each.out_of}
    for title, category in categories.items():
        if counted := {name: scores[name] for name in category.assignments if name in scores}:
            kept = _best_to_keep(counted, max(1, len(counted) - category.drop_lowest))
            percents[title] = float(100 * _share(kept))
            dropped += [name for name in counted if name not in kept]
    weight = sum(categories[title].weight for title in percents)
    shares = {title: categories[title].weight / weight if weight else 0 for title in percents}
    earned = sum(categories[title].weight * percent for title, percent in percents.items())
    return WeightedTotal(earned / weight if weight else None, percents, shares, tuple(dropped))


def _best_to_keep(scores: Mapping[str, PointsOutOf], count: int) -> dict[str, PointsOutOf]:
    """The scores that together give the highest share of their points.

    Where points differ, these need not be the highest percentages: 40 of 100 does more harm than 1 of 10.
    Keeping those that most exceed the share so far raises the share, until no choice is better.
    """
    share = _share(scores)
    while True:
        excess = {name: Fraction(got) - share * Fraction(out_of) for name, (got, out_of) in scores.items()}
        kept = {name: scores[name] for name in sorted(scores, key=lambda name: -excess[name])[:count]}
        if _share(kept) == share:
            return kept
        share = _share(kept)


def _share(scores: Mapping[str, PointsOutOf]) -> Fraction:
    earned = sum((Fraction(each.earned) for each in scores.values()), Fraction())
    return earned / sum(Fraction(each.out_of) for each in scores.values())


# From each assignment's results to one row for each student.

ALL_ASSIGNMENTS = "all assignments"  # The one category of a term with no term.toml.
NEEDS_ROSTER = "One student may have two ids, so there is no total. Put a roster.csv in the work folder."
LATE_IN_LMS = (
    "late, and only the LMS knows its penalty. `course import` the LMS's column under a new name, "
    "and list that in term.toml instead"
)


class ScoreState(Enum):
    FINAL = auto()
    MISSING = auto()  # It counts 0.
    EXCUSED = auto()  # It is left out.
    OPEN = auto()  # It has no final score yet, so the student has no total.


@dataclass(frozen=True)
class TermScore:
    """One student's result in one assignment."""

    result: StudentResult | None
    state: ScoreState
    points: PointsOutOf | None = None  # None if it is excused or open.
    note: str = ""  # For the instructor alone.


@dataclass(frozen=True)
class StudentTerm:
    student_id: str
    name: str
    entries: Mapping[str, TermScore]  # For each graded assignment, in the order of the term.
    so_far: WeightedTotal  # Without the open work.
    waits_for: tuple[str, ...]  # The assignments that keep the total open.
    needs_roster: bool = False  # Their other scores may be in another student's row.
    letter: str = ""

    @property
    def is_open(self) -> bool:
        return bool(self.waits_for) or self.needs_roster

    @property
    def total(self) -> float | None:
        """Rounded as it is shown, so that nobody sees 90 beside the letter for less."""
        return None if self.is_open or self.so_far.percent is None else round(self.so_far.percent, 2)

    @property
    def dropped(self) -> tuple[str, ...]:
        """Not known while any score is open."""
        return () if self.is_open else self.so_far.dropped

    @property
    def results(self) -> dict[str, StudentResult]:
        return {name: entry.result for name, entry in self.entries.items() if entry.result}

    @property
    def final_percents(self) -> dict[str, float]:
        final = {name: each.points for name, each in self.entries.items() if each.state is ScoreState.FINAL}
        return {name: 100 * each.earned / each.out_of for name, each in final.items() if each and each.out_of}


@dataclass(frozen=True)
class Term:
    assignments: Sequence[str]  # All that the course has, and those that were imported.
    graded: Mapping[str, ClassResults]  # In the order of the term.
    categories: Mapping[str, Category]  # As term.toml has them. Empty if there is none.
    letters: Mapping[str, float]  # The lowest total that earns each, from the highest down.
    penalised_by_lms: Collection[str] = ()  # The assignments whose late penalty only the LMS knows.

    @cached_property
    def rows(self) -> list[StudentTerm]:
        by_student: dict[str, dict[str, StudentResult]] = defaultdict(dict)
        for name, results in self.graded.items():
            for student in results.students:
                by_student[student.key][name] = student
        return sorted(map(self._row, by_student.values()), key=lambda row: row.student_id)

    def _row(self, own: Mapping[str, StudentResult]) -> StudentTerm:
        entries = {
            name: _entry(own.get(name), results.max_points, name in self.penalised_by_lms)
            for name, results in self.graded.items()
        }
        weights = self.categories or {ALL_ASSIGNMENTS: Category(assignments=list(self.assignments), weight=1)}
        so_far = weighted_total(weights, {name: each.points for name, each in entries.items() if each.points})
        waits_for = tuple(name for name in self.counted if entries[name].state is ScoreState.OPEN)
        latest = max(reversed([*own.values()]), key=lambda each: bool(each.name))
        needs_roster = any(each.needs_roster for each in own.values())
        row = StudentTerm(latest.student_id, latest.name, entries, so_far, waits_for, needs_roster)
        earned = (each for each, low in self.letters.items() if row.total is not None and row.total >= low)
        return replace(row, letter=next(earned, ""))

    @property
    def _weighted(self) -> list[str]:
        return [name for each in self.categories.values() if each.weight for name in each.assignments]

    @property
    def counted(self) -> list[str]:
        """The graded assignments that go into the total."""
        chosen = self._weighted if self.categories else self.graded
        return [name for name, results in self.graded.items() if name in chosen and results.max_points]

    @property
    def still_to_come(self) -> list[str]:
        """The assignments that term.toml counts, and that nobody has been graded on."""
        return [name for name in self._weighted if name not in self.graded]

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
        if unjoined := [row.student_id for row in self.rows if row.needs_roster]:
            remarks.append(f"{NEEDS_ROSTER} This is so for: {listing(unjoined)}.")
        return remarks

    @property
    def total_weight(self) -> float:
        return sum(each.weight for each in self.categories.values())

    def count(self, assignment: str, state: ScoreState) -> int:
        return sum(row.entries[assignment].state is state for row in self.rows)


def _entry(student: StudentResult | None, out_of: float, lms_penalises: bool) -> TermScore:
    if student is None or student.status is Status.MISSING:
        why = "".join(f" ({note.text.removesuffix('.')})" for note in student.notes) if student else ""
        return TermScore(student, ScoreState.MISSING, PointsOutOf(0, out_of), f"missing{why}")
    if student.status is Status.EXCUSED:
        return TermScore(student, ScoreState.EXCUSED, note="excused")
    if student.total is None or not student.is_final:
        return TermScore(student, ScoreState.OPEN, note=_why_open(student))
    if lms_penalises and any(each.counts and each.is_late for each in student.attempts):
        return TermScore(student, ScoreState.OPEN, note=LATE_IN_LMS)
    return TermScore(student, ScoreState.FINAL, PointsOutOf(student.total, out_of))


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
    return "held until you decide or dismiss" if student.hold else "needs marking"


# Reading the whole term from the gradebook.


def read_term(course: Course) -> Term:
    assignments, graded, without_source, records = course.assignments(), {}, [], []
    if course.database.exists() or was_graded(course):
        with read_gradebook(course) as gradebook:
            records = list(load_assignments(gradebook))
            assignments += [each.name for each in records if each.imported is not None]
            names = graded_names(gradebook, course)
            graded = {name: current_results(gradebook, course, name) for name in names if name in assignments}
            without_source = [name for name in names if name not in assignments]
    categories, letters = load_settings(course, assignments)
    if without_source and not categories:
        raise CourseError(
            f"The gradebook has scores for {', '.join(without_source)}, which the course no longer has. "
            f"Put the source back, or list the assignments that count in {course.workdir / 'term.toml'}."
        )
    if not graded:
        raise CourseError(f"Nothing has been graded in {course.workdir}. Run `course grade` first.")
    listed = {name for each in categories.values() for name in each.assignments}
    begun = listed | graded.keys() | {each.name for each in course.workdir.glob("release/*")}
    penalised = [each.name for each in records if each.lms_penalises]
    return Term([each for each in assignments if each in begun], graded, categories, letters, penalised)


# What shows only across assignments: who is falling behind, and which mistakes come back.

LOW_PERCENT = 50
FAR_BELOW = 20  # In percentage points.
JUST_UNDER = 1  # Of the total's 100.
# These say only that a test failed, which is a different mistake in each question.
UNNAMED_MISTAKES = ("test fails", "partial credit", "wrong value")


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
        for name, percent in row.final_percents.items():
            scores[name].append(percent)
    return {name: median(percents) for name, percents in scores.items()}


def falling_behind(term: Term) -> list[tuple[StudentTerm, list[str]]]:
    """With the reasons, the lowest first. Work that is still open is held against nobody."""
    usual, counted = medians(term), term.counted
    rows = sorted(term.rows, key=lambda row: row.so_far.percent or 0)
    return [(row, why) for row in rows if not row.needs_roster and (why := _reasons(row, counted, usual))]


def just_under(term: Term) -> list[tuple[StudentTerm, str, float]]:
    """Each student who nearly has a better letter, with that letter and what they lack. The nearest first."""
    found = []
    for row in term.rows:
        if (total := row.total) is not None:
            gaps = [(round(low - total, 2), each) for each, low in term.letters.items() if low > total]
            found += [(row, letter, gap) for gap, letter in gaps[-1:] if gap <= JUST_UNDER]
    return sorted(found, key=lambda each: each[2])


def sections_to_revisit(row: StudentTerm) -> list[tuple[str, list[str]]]:
    """Each with the questions that point to it. Only from feedback that may go out."""
    questions: dict[str, dict[str, None]] = defaultdict(dict)
    for name, result in row.results.items():
        for mark in result.marks if result.gets_feedback else ():
            for section in filter(None, (each.revisit for each in mistakes_in(mark))):
                questions[section][f"{name}, {mark.item.title}"] = None
    return sorted(((name, list(each)) for name, each in questions.items()), key=lambda each: -len(each[1]))


def recurring_mistakes(term: Term) -> list[Recurring]:
    return _recurring(term, lambda finding: "" if finding.name in UNNAMED_MISTAKES else finding.name)


def recurring_sections(term: Term) -> list[Recurring]:
    """Different mistakes may point to one section of a lecture. A section that adds nothing is left out."""
    shown = [each.students for each in recurring_mistakes(term)]
    return [each for each in _recurring(term, lambda finding: finding.revisit) if each.students not in shown]


def _reasons(row: StudentTerm, counted: Sequence[str], usual: Mapping[str, float]) -> list[str]:
    reasons, percents = [], row.final_percents
    missing = [name for name in counted if row.entries[name].state is ScoreState.MISSING]
    if row.so_far.percent is not None and row.so_far.percent < LOW_PERCENT:
        reasons.append(f"Under {LOW_PERCENT}% of the points so far.")
    # Beside the class, so that a hard assignment is not taken for a student's decline.
    leads = {name: percent - usual[name] for name, percent in percents.items() if name in counted}
    if leads and (lead := fmean(leads.values())) <= -FAR_BELOW:
        reasons.append(f"Their work averages {-lead:.0f} percentage points below the median.")
    if len(leads) > 1:
        *earlier, latest = leads
        if leads[latest] < 0 and leads[latest] <= fmean(leads[name] for name in earlier) - FAR_BELOW:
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


def _recurring(term: Term, name_of: Callable[[Finding], str]) -> list[Recurring]:
    """Those that the most students repeat come first."""
    students: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for assignment in term.graded:
        for row in term.rows:
            result = row.entries[assignment].result
            for mark in result.marks if result and not result.is_held else ():
                for finding in mistakes_in(mark):
                    students[name_of(finding)][assignment].add(row.student_id)
    found = [Recurring(name, dict(ids)) for name, ids in students.items() if name and len(ids) > 1]
    return sorted(found, key=lambda each: (-len(each.repeaters), -sum(map(len, each.students.values()))))


# term.csv, term.html and the statements.

TEMPLATES = templates_of("autograder.term")
WORKSHEET = "term-worksheet.csv"


def write_term_sheet(term: Term, path: Path) -> None:
    letter = ["letter"] if term.letters else []
    first, last = ["student_id", "name"], ["total", *letter, "notes"]
    columns = [f"{name} (points)" if name in first + last else as_text(name) for name in term.assignments]
    lines = [[*first, *columns, *last]]
    for row in term.rows:
        points = [*(_cell(row.entries.get(name)) for name in term.assignments), _number(row.total)]
        texts = [*[row.letter] * len(letter), _notes(term, row)]
        lines.append([as_text(row.student_id), as_text(row.name), *points, *map(as_text, texts)])
    write_csv(path, lines)


def write_term_page(course: Course, term: Term, path: Path) -> None:
    html = page(
        "term.html",
        TEMPLATES,
        course_id=course.course_id,
        term=term,
        rows={row.student_id: row for row in term.rows},
        distribution=Distribution(True, 100, [row.total for row in term.rows if row.total is not None]),
        open_work=open_work(term),
        behind=falling_behind(term),
        just_under=just_under(term),
        medians=medians(term),
        mistakes=recurring_mistakes(term),
        sections=recurring_sections(term),
        scored={name: sum(bool(each.marks) for each in term.graded[name].students) for name in term.graded},
        State=ScoreState,
    )
    write_whole(path, html)


def statement_path(course: Course, row: StudentTerm) -> Path:
    return course.workdir / "out" / "statements" / f"{row.student_id}.html"


def write_statements(course: Course, term: Term) -> None:
    """Each page is for one student, so it holds no note of the instructor's and nothing about the class."""
    values = {"course_id": course.course_id, "term": term, "regrade": regrade_text(course)}
    pages = {statement_path(course, row): row for row in term.rows if not row.needs_roster}
    for stale in set(course.workdir.glob("out/statements/*.html")) - pages.keys():
        stale.unlink()
    for path, row in pages.items():
        own = {"row": row, "sections": sections_to_revisit(row)}
        write_whole(path, page("statement.html", TEMPLATES, State=ScoreState, **values, **own))


def outgoing_totals(course: Course, term: Term) -> list[OutgoingGrade]:
    """A total does not go out with a 0 for work that may yet be handed in, or be found."""
    now = datetime.now(UTC)

    def why_not(row: StudentTerm) -> str:
        if row.total is None:
            return "as their total is open" if row.is_open else "with no score to count"
        for name in (each for each in term.counted if row.entries[each].state is ScoreState.MISSING):
            if (result := row.entries[name].result) and result.due and result.due > now:
                return f"as they may still hand in {name}"
            if term.graded[name].has_unowned_work:
                return f"as they have no {name}, and some work of it has no owner"
        return ""

    def outgoing(row: StudentTerm) -> OutgoingGrade:
        reason, results = why_not(row), row.results.values()
        return OutgoingGrade(
            row.student_id,
            row.name,
            ids=tuple(dict.fromkeys(each for result in results for each in result.ids)),
            accounts=tuple(dict.fromkeys(each for result in results for each in result.accounts)),
            share=None if reason else (row.total or 0) / 100,
            why_not=reason,
            pages=() if reason else (statement_path(course, row),),
        )

    return [*map(outgoing, term.rows)]


def open_work(term: Term) -> dict[tuple[str, str], list[StudentTerm]]:
    """The students who have no total yet, by assignment and cause."""
    waiting = defaultdict(list)
    for name in term.counted:
        for row in (each for each in term.rows if name in each.waits_for):
            waiting[name, row.entries[name].note].append(row)
    return dict(waiting)


def _cell(entry: TermScore | None) -> str:
    if entry and entry.state is ScoreState.EXCUSED:
        return "excused"
    return _number(entry.points.earned) if entry and entry.points else ""


def _notes(term: Term, row: StudentTerm) -> str:
    notes = ["The total is open."] if row.waits_for else []
    notes += [NEEDS_ROSTER] * row.needs_roster
    notes += [f"{name}: {entry.note}." for name, entry in row.entries.items() if entry.note]
    if row.dropped:
        notes.append(f"Dropped: {', '.join(row.dropped)}.")
    if row.total is None and not row.is_open:
        notes.append("There is no score to count.")
    if term.still_to_come:
        notes.append(f"Not graded yet, and left out: {', '.join(term.still_to_come)}.")
    return " ".join(notes)


def _number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2) + 0.0:.10g}"


def write_term(course: Course) -> Term:
    """If term.toml has become wrong, the outputs of the earlier one do not stay."""
    try:
        term = read_term(course)
    except CourseError:
        remove_term_outputs(course)
        raise
    (course.workdir / "out" / WORKSHEET).unlink(missing_ok=True)
    write_statements(course, term)
    write_term_page(course, term, course.workdir / "out" / "term.html")
    write_term_sheet(term, course.workdir / "out" / "term.csv")
    return term
