"""`grades.csv`: one row per student."""

from pathlib import Path

from autograder.base.files import write_whole
from autograder.core.results import FIXED_COLUMNS, VARIANT_COLUMN, ClassResults, StudentResult
from autograder.lms.sheets import BOM, as_text, csv_line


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
