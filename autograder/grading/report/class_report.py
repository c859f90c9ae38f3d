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
from autograder.core.results import FIXED_COLUMNS, VARIANT_COLUMN, ClassResults, Item, Status, StudentResult
from autograder.core.rubric import RubricItem
from autograder.grading.report.feedback import UNTRIED, Standing, mistakes_in, standing
from autograder.grading.report.rendering import page
from autograder.lms.sheets import as_text, write_csv

BANDS = 10  # In the histogram.


def write_grades(results: ClassResults, path: Path) -> None:
    questions = [as_text(item.column) for item in results.items] + [VARIANT_COLUMN] * bool(results.variants)
    header = [*FIXED_COLUMNS[:-1], *questions, FIXED_COLUMNS[-1]]
    write_csv(path, [header, *(_row(student, results) for student in results.students)])


def _row(student: StudentResult, results: ClassResults) -> Iterator[str]:
    yield from map(as_text, (student.student_id, student.name, student.status.value))
    points = {mark.item: mark.points for mark in student.marks}
    penalty = student.late_penalty if student.marks else None
    sums = (student.auto_score, results.auto_max, student.manual_score, penalty, student.total)
    for number in (*sums, results.max_points, *map(points.get, results.items)):
        yield "" if number is None else f"{round(number, 4) + 0.0:.10g}"
    if results.variants:
        yield as_text(student.variant)
    yield as_text(" ".join(" ".join(note.text for note in student.notes).split()))


def write_class_report(course: Course, results: ClassResults, path: Path) -> None:
    scored = [student for student in results.students if student.marks and student.status != Status.EXCUSED]
    # A group's work is marked once, so it counts once.
    works = list({student.work_id: student for student in reversed(scored)}.values())[::-1]
    questions = [QuestionResult(item, works, place) for place, item in enumerate(results.items)]
    lost = [(each, item, count) for each in questions for item, count in each.lost_items.items()]
    wrong = [each for each in questions if each.wrong_values]
    scores = distribution(results, scored)
    report = page(
        "report.html",
        course_id=course.course_id,
        results=results,
        scored=works,
        by_status={status: [each for each in results.students if each.status == status] for status in Status},
        unmarked_students=sum(Standing.PENDING in map(standing, each.marks) for each in works),
        links={each.student_id: _links(course, results, each, path.parent) for each in results.students},
        questions=questions,
        mistakes=common_mistakes(works),
        with_wrong_values=sorted(wrong, key=lambda each: -len(each.wrong_values[0].students)),
        lost_items=sorted(lost, key=lambda each: -each[2]),
        markers=sorted({marker for each in questions for marker in each.by_marker}, key=str.lower),
        distribution=scores,
        variants={name: _on_variant(name, works, scores) for name in results.variants},
        standing=standing,
        Standing=Standing,
        Status=Status,
    )
    write_whole(path, report)


def _links(course: Course, results: ClassResults, student: StudentResult, start: Path) -> dict[str, str]:
    """The student's feedback pages, by notebook."""
    folder = course.feedback(student.student_id, results.assignment)
    address = Path(os.path.relpath(folder, start)).as_posix()
    return {path.stem: quote(f"{address}/{path.name}") for path in sorted(folder.glob("*.html"))}


class QuestionResult:
    """How the class did on the question that has this place among each student's marks."""

    def __init__(self, item: Item, works: Sequence[StudentResult], place: int) -> None:
        self.item, marks = item, [work.marks[place] for work in works]
        self.counts = Counter(map(standing, marks))
        self.pending = self.counts[Standing.PENDING]
        points = [mark.points or 0 for mark in marks if standing(mark) is not Standing.PENDING]
        # Before marking starts, only the blank answers have a score, and their mean would mislead.
        has_mean = points and not (self.pending and self.counts[Standing.BLANK] == len(points))
        self.mean = statistics.fmean(points) if has_mean else None

        # A value that many students reach may be right by another route.
        values: dict[str, WrongValue] = {}
        for work, mark in zip(works, marks, strict=True):
            if mark.verdict and (value := mark.verdict.value) and (mistakes := mistakes_in(mark)):
                shared = values.setdefault(value, WrongValue(value))
                shared.names |= dict.fromkeys(each.name for each in mistakes)
                shared.students.append(work)
        self.wrong_values = sorted(values.values(), key=lambda each: -len(each.students))

        # A mark from plain formgrader has no marker's name.
        self.by_marker = defaultdict[str, Distribution](lambda: Distribution(False, item.max_points, []))
        self.lost_items = Counter[RubricItem]()  # How many missed each, or got it if it is a deduction.
        self.marked_by_items = 0
        for mark in (each for each in marks if item.is_manual and each.is_by_hand and not each.is_pending):
            details, given = mark.details, mark.points or 0
            self.by_marker[details.marker].scores.append(given)
            self.marked_by_items += bool(details.earned or details.missed)
            self.lost_items.update(details.missed if given < item.max_points else ())
            self.lost_items.update(each for each in details.earned if each.points < 0)


@dataclass
class WrongValue:
    value: str
    names: dict[str, None] = field(default_factory=dict)  # Of the mistakes that the check saw in it.
    students: list[StudentResult] = field(default_factory=list)


@dataclass
class CommonMistake:
    name: str
    hints: Counter[str] = field(default_factory=Counter)
    places: Counter[tuple[Item, str]] = field(default_factory=Counter)  # Question, and section to revisit.
    students: dict[str, tuple[StudentResult, str]] = field(default_factory=dict)  # Each with the notebook.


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


@dataclass(frozen=True)
class Distribution:
    is_total: bool  # Or else it is of the automatic scores, or of one question's.
    out_of: float
    scores: list[float]

    @property
    def bands(self) -> list[int]:
        """How many scores fall in each tenth. The last includes full marks and extra credit."""
        tenths = (int(round(BANDS * score / self.out_of, 6)) for score in self.scores)
        counts = Counter(max(0, min(BANDS - 1, tenth)) for tenth in tenths)
        return [counts[band] for band in range(BANDS)]

    @property
    def median(self) -> float:
        return statistics.median(self.scores)

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.scores) if self.scores else None

    @property
    def standard_error(self) -> float | None:
        return statistics.stdev(self.scores) / len(self.scores) ** 0.5 if len(self.scores) > 1 else None


def distribution(results: ClassResults, students: Sequence[StudentResult]) -> Distribution:
    """Totals once the marking is done, and automatic scores until then. Held scores are left out."""
    students = [each for each in students if not each.hold]
    is_marked = not any(mark.is_pending and mark.item.is_manual for each in students for mark in each.marks)
    if is_marked or not results.auto_max:
        return Distribution(True, results.max_points, [each.total or 0 for each in students if each.is_final])
    checked = [each.auto_score or 0 for each in students if each.is_checked]
    return Distribution(False, results.auto_max, checked)


def _on_variant(name: str, works: Sequence[StudentResult], whole: Distribution) -> Distribution:
    """The points before any penalty or adjustment. Blank, held and incomplete work is left out."""
    scores = []
    for work in (each for each in works if each.variant == name and not each.hold):
        marks = [mark for mark in work.marks if whole.is_total or not mark.item.is_manual]
        standings = set(map(standing, marks))
        if Standing.PENDING not in standings and standings.difference(UNTRIED.values()):
            scores.append(sum(mark.points or 0 for mark in marks))
    return Distribution(whole.is_total, whole.out_of, scores)
