"""report.html: what the instructor should do next, and what the class should hear again."""

import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.core.results import ClassResults, Item, Mark, Status, StudentResult
from autograder.grading.report.hand_marks import marker_means, rubric_counts
from autograder.grading.report.pages import PAGES
from autograder.grading.report.standing import Standing, findings, standing
from autograder.grading.report.variant_means import variant_means

BANDS = 10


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
        links={each.student_id: _links(course, results, each, path.parent) for each in results.students},
        questions=question_results(results.items, works),
        mistakes=common_mistakes(works),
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
            # A marker who gives full marks has overruled the check.
            for finding in () if mark.is_by_hand and standing(mark) is Standing.FULL else findings(mark):
                # An assert test names no lecture, and its "test fails" is another mistake in each question.
                key = (finding.name, "" if finding.revisit else mark.item.column)
                mistake = mistakes.setdefault(key, CommonMistake(finding.name))
                mistake.hints[finding.hint] += 1
                mistake.places[mark.item, finding.revisit] += 1
                mistake.students.setdefault(student.student_id, (student, mark.item.notebook))
    return [mistakes[key] for key in sorted(mistakes, key=lambda key: (-len(mistakes[key].students), key))]


def distribution(results: ClassResults, students: Sequence[StudentResult]) -> Distribution:
    """Totals once the marking is done, and automatic scores until then. Incomplete scores are left out."""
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
