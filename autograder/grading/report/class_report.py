"""grades.csv, and report.html: what the instructor should do next, and what the class should hear again."""

import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.core.results import (
    FIXED_COLUMNS,
    VARIANT_COLUMN,
    ClassResults,
    Item,
    Mark,
    Status,
    StudentResult,
)
from autograder.core.rubric import RubricItem
from autograder.grading.report.feedback import Standing, mistakes_in, standing
from autograder.grading.report.rendering import PAGES
from autograder.lms.sheets import BOM, as_text, csv_line

BANDS = 10  # In the histogram.


def write_grades(results: ClassResults, path: Path) -> None:
    """With a byte-order mark, without which Excel garbles names that are not ASCII."""
    questions = [as_text(item.column) for item in results.items]
    header = [
        *FIXED_COLUMNS[:-1],
        *questions,
        *([VARIANT_COLUMN] if results.variants else []),
        FIXED_COLUMNS[-1],
    ]
    rows = [header, *(_row(student, results) for student in results.students)]
    write_whole(path, BOM + "".join(map(csv_line, rows)))


def _row(student: StudentResult, results: ClassResults) -> list[str]:
    points = {mark.item.column: mark.points for mark in student.marks}
    numbers = [
        student.auto_score,
        results.auto_max,
        student.manual_score,
        student.late_penalty if student.marks else None,
        student.total,
        results.max_points,
        *(points.get(item.column) for item in results.items),
    ]
    return [
        as_text(student.student_id),
        as_text(student.name),
        student.status.value,
        *("" if number is None else f"{round(number, 4) + 0.0:.10g}" for number in numbers),
        *([as_text(student.variant)] if results.variants else []),
        as_text(" ".join(" ".join(note.text for note in student.notes).split())),
    ]


# The class report's figures about marking by hand.


@dataclass(frozen=True)
class RubricCount:
    question: Item
    item: RubricItem
    lost: int  # How many missed it, or got it if it is a deduction.
    marked: int  # How many answers to the question were marked by its items.


@dataclass(frozen=True)
class MarkerMean:
    mean: float
    answers: int


def rubric_counts(students: Sequence[StudentResult]) -> list[RubricCount]:
    """The item that was lost most often comes first."""
    marked, lost = Counter[Item](), Counter[tuple[Item, RubricItem]]()
    for mark in _marked_by_hand(students):
        earned, missed = mark.details.earned, mark.details.missed
        marked[mark.item] += bool(earned or missed)
        is_full = (mark.points or 0) >= mark.item.max_points
        lost.update((mark.item, item) for item in missed if not is_full)
        lost.update((mark.item, item) for item in earned if item.points < 0)
    return [
        RubricCount(question, item, count, marked[question]) for (question, item), count in lost.most_common()
    ]


def marker_means(students: Sequence[StudentResult]) -> dict[Item, dict[str, MarkerMean]]:
    """By question, and then by marker. A mark from plain formgrader has no marker's name."""
    points: dict[Item, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for mark in _marked_by_hand(students):
        points[mark.item][mark.details.marker].append(mark.points or 0)
    questions = (mark.item for student in students[:1] for mark in student.marks if mark.item in points)
    return {
        item: {
            marker: MarkerMean(statistics.fmean(given), len(given)) for marker, given in points[item].items()
        }
        for item in questions
    }


def _marked_by_hand(students: Sequence[StudentResult]) -> Iterator[Mark]:
    marks = (mark for student in students for mark in student.marks)
    return (mark for mark in marks if mark.item.is_manual and mark.is_by_hand and not mark.is_pending)


# Each variant's mean score, which shows whether the variants were equally hard.


@dataclass(frozen=True)
class VariantMean:
    name: str
    count: int
    mean: float | None
    standard_error: float | None


def variant_means(
    names: Sequence[str], works: Sequence[StudentResult], *, is_total: bool
) -> list[VariantMean]:
    """Of the points before any penalty or adjustment. Blank, held and incomplete work is left out."""
    scores: dict[str, list[float]] = {name: [] for name in names}
    for work in works:
        marks = [mark for mark in work.marks if is_total or not mark.item.is_manual]
        if work.variant in scores and not work.hold and _is_scored_attempt(marks):
            scores[work.variant].append(sum(mark.points or 0 for mark in marks))
    return [
        VariantMean(
            name,
            len(given),
            statistics.fmean(given) if given else None,
            statistics.stdev(given) / len(given) ** 0.5 if len(given) > 1 else None,
        )
        for name, given in scores.items()
    ]


def _is_scored_attempt(marks: Sequence[Mark]) -> bool:
    standings = set(map(standing, marks))
    return Standing.PENDING not in standings and bool(standings - {Standing.BLANK, Standing.BLOCKED})


# The questions, the mistakes and the scores of the whole class.


@dataclass(frozen=True)
class QuestionResult:
    item: Item
    counts: Counter[Standing]
    mean: float | None  # Over those who have a score.

    @property
    def pending(self) -> int:
        return self.counts[Standing.PENDING]


@dataclass
class CommonMistake:
    name: str
    hints: Counter[str] = field(default_factory=Counter)
    places: Counter[tuple[Item, str]] = field(default_factory=Counter)  # Question, and section to revisit.
    students: dict[str, tuple[StudentResult, str]] = field(default_factory=dict)  # Each with the notebook.


@dataclass
class WrongValue:
    value: str
    names: dict[str, None] = field(default_factory=dict)  # Of the mistakes that the check saw in it.
    students: list[StudentResult] = field(default_factory=list)


@dataclass(frozen=True)
class Distribution:
    is_total: bool  # Or else it is of the automatic scores.
    out_of: float
    scores: Sequence[float]

    @property
    def bands(self) -> list[int]:
        """How many scores fall in each tenth. The last includes full marks and extra credit."""
        tenths = Counter(
            max(0, min(BANDS - 1, int(round(BANDS * score / self.out_of, 6)))) for score in self.scores
        )
        return [tenths[band] for band in range(BANDS)]

    @property
    def median(self) -> float:
        return statistics.median(self.scores)

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)


def write_class_report(course: Course, results: ClassResults, path: Path) -> None:
    scored = [student for student in results.students if student.marks and student.status != Status.EXCUSED]
    # A group's work is marked once, so it counts once.
    works = list({student.work_id: student for student in reversed(scored)}.values())[::-1]
    by_status = {status: [each for each in results.students if each.status == status] for status in Status}
    scores = distribution(results, scored)
    page = PAGES.get_template("report.html").render(
        course_id=course.course_id,
        results=results,
        scored=works,
        by_status=by_status,
        unmarked_students=sum(Standing.PENDING in map(standing, each.marks) for each in works),
        links={each.student_id: _links(course, results, each, path.parent) for each in results.students},
        questions=question_results(results.items, works),
        mistakes=common_mistakes(works),
        wrong_values=wrong_values(works),
        rubric_counts=rubric_counts(works),
        marker_means=marker_means(works),
        distribution=scores,
        variant_means=variant_means(results.variants, works, is_total=scores.is_total),
        standing=standing,
        Standing=Standing,
        Status=Status,
    )
    write_whole(path, f"<!DOCTYPE html>\n{page}")


def question_results(items: Sequence[Item], students: Sequence[StudentResult]) -> list[QuestionResult]:
    by_column: dict[str, list[Mark]] = defaultdict(list)
    for student in students:
        for mark in student.marks:
            by_column[mark.item.column].append(mark)
    results = []
    for item in items:
        marks = by_column[item.column]
        counts = Counter(map(standing, marks))
        points = [mark.points or 0 for mark in marks if standing(mark) is not Standing.PENDING]
        # Before marking starts, only the blank answers have a score, and their mean would mislead.
        has_mean = points and not (counts[Standing.PENDING] and counts[Standing.BLANK] == len(points))
        results.append(QuestionResult(item, counts, statistics.fmean(points) if has_mean else None))
    return results


def common_mistakes(students: Sequence[StudentResult]) -> list[CommonMistake]:
    """The most common first."""
    mistakes: dict[tuple[str, str], CommonMistake] = {}
    for student in students:
        for mark in student.marks:
            for finding in mistakes_in(mark):
                # An assert test names no lecture, and its "test fails" is another mistake in each question.
                key = (finding.name, "" if finding.revisit else mark.item.column)
                mistake = mistakes.setdefault(key, CommonMistake(finding.name))
                mistake.hints[finding.hint] += 1
                mistake.places[mark.item, finding.revisit] += 1
                mistake.students.setdefault(student.student_id, (student, mark.item.notebook))
    return [mistakes[key] for key in sorted(mistakes, key=lambda key: (-len(mistakes[key].students), key))]


def wrong_values(students: Sequence[StudentResult]) -> list[tuple[Item, list[WrongValue]]]:
    """The most shared first. A value that many students reach may be right by another route."""
    found: dict[Item, dict[str, WrongValue]] = defaultdict(dict)
    for student in students:
        for mark in student.marks:
            if mark.verdict and (value := mark.verdict.value) and (mistakes := mistakes_in(mark)):
                shared = found[mark.item].setdefault(value, WrongValue(value))
                shared.names |= dict.fromkeys(each.name for each in mistakes)
                shared.students.append(student)
    ranked = [
        (item, sorted(values.values(), key=lambda each: -len(each.students)))
        for item, values in found.items()
    ]
    return sorted(ranked, key=lambda each: -len(each[1][0].students))


def distribution(results: ClassResults, students: Sequence[StudentResult]) -> Distribution:
    """Totals once the marking is done, and automatic scores until then. Held scores are left out."""
    students = [each for each in students if not each.hold]
    is_marked = not any(mark.is_pending and mark.item.is_manual for each in students for mark in each.marks)
    if is_marked or not results.auto_max:
        return Distribution(True, results.max_points, [each.total or 0 for each in students if each.is_final])
    checked = (
        each
        for each in students
        if all(mark.item.is_manual or mark.points is not None for mark in each.marks)
    )
    return Distribution(False, results.auto_max, [each.auto_score or 0 for each in checked])


def _links(course: Course, results: ClassResults, student: StudentResult, start: Path) -> dict[str, str]:
    """The student's feedback pages, by notebook."""
    folder = course.feedback(student.student_id, results.assignment)
    address = Path(os.path.relpath(folder, start)).as_posix()
    return {page.stem: quote(f"{address}/{page.name}") for page in sorted(folder.glob("*.html"))}
