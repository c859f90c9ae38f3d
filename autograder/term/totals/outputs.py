"""term.csv and term.html."""

from collections import defaultdict
from pathlib import Path

from autograder.base.files import write_whole
from autograder.core.course import Course
from autograder.grading.report.class_report import Distribution
from autograder.lms.sheets import BOM, as_text, csv_line
from autograder.term.pages import write_page
from autograder.term.totals import trends
from autograder.term.totals.table import Entry, Row, State, Term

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
        behind=trends.falling_behind(term),
        medians=trends.medians(term),
        mistakes=trends.recurring_mistakes(term),
        sections=trends.recurring_sections(term),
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
