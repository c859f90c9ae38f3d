"""An LMS's own grade sheet, with the final totals filled in."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import listing
from autograder.core.results import ClassResults, Status, StudentResult
from autograder.grading.report.seating import name_and_id, seat_students
from autograder.lms import canvas, moodle
from autograder.lms.formats import ClassList, GradeColumn
from autograder.lms.sheets import (
    BOM,
    Sheet,
    as_text,
    changed_line,
    encoding_remarks,
    parse_number,
    read_sheets,
)


@dataclass(frozen=True)
class Filled:
    remarks: tuple[str, ...]
    title: str = ""  # Of the column that was filled in.


def fill_worksheet(results: ClassResults, sheet: Path, path: Path, title: str | None = None) -> Filled:
    """`title` chooses among the columns of a Canvas gradebook."""
    source, class_list, column = _read(sheet, results.assignment, title)
    if not results.max_points:
        raise CourseError(f"{results.assignment} carries no points, so there is no grade to fill in.")
    students = [student for student in results.students if student.status is not Status.MISSING]
    seated, by_name = seat_students(students, class_list, sheet)
    grades: dict[int, str] = {}
    remarks: dict[str, list[str]] = defaultdict(list)
    for seat in class_list.seats:
        student, old, name = seated.get(seat.row.line), seat.row[column.index], seat.name or seat.account
        if student is None:
            remarks["left unchanged, with no submission"].append(name)
        elif student.status is Status.EXCUSED and class_list.lms == canvas.NAME and old.upper() != "N/A":
            grades[seat.row.line] = canvas.EXCUSED
            remarks["excused"].append(name)
        elif reason := column.locked.get(seat.row.line) or _why_not_final(student):
            remarks[f"left unchanged, {reason}"].append(name)
        else:
            grades[seat.row.line] = grade = _scaled(student.total or 0, results.max_points, column.maximum)
            if old and parse_number(old) != parse_number(grade):
                remarks["had another grade, which was replaced"].append(name)
            if student.status is Status.NEEDS_ATTENTION:
                remarks["filled in, with a note to read before you upload"].append(name)
            if seat.row.line in by_name:
                remarks["matched to a row by name alone"].append(name)
    placed = {student.student_id for student in seated.values()}
    if unplaced := [name_and_id(student) for student in students if student.student_id not in placed]:
        remarks["matched no row, and must be entered by hand"] = unplaced
    write_whole(path, _filled_in(source, class_list, column, grades))

    summary = (
        f"Filled in {len(grades)} of {len(class_list.seats)} {class_list.lms} rows, under “{column.title}”."
    )
    if parse_number(column.maximum) != results.max_points:
        summary += f" Totals out of {results.max_points:g} were scaled to {column.maximum}."
    counted = (f"{len(names)} {what}: {listing(names)}." for what, names in sorted(remarks.items()))
    advice = (canvas if class_list.lms == canvas.NAME else moodle).UPLOAD_ADVICE
    return Filled((summary, *counted, *encoding_remarks(source, sheet), advice), column.title)


def _filled_in(sheet: Sheet, class_list: ClassList, column: GradeColumn, grades: dict[int, str]) -> str:
    """Without any title above the table, as an LMS reads the first row as the header."""
    lines = [BOM * sheet.needs_bom]
    for row in sheet.rows[sheet.rows.index(class_list.heading[0]) :]:
        typed = (each for each in class_list.name_columns if as_text(row[each]) != row[each])
        changes = {each: as_text(row[each]) for each in typed}
        if row.line in grades:
            changes[column.index] = grades[row.line]
        lines.append(changed_line(row, changes, column.separator))
    return "".join(lines)


def _read(path: Path, assignment: str, title: str | None) -> tuple[Sheet, ClassList, GradeColumn]:
    for sheet in read_sheets(path):
        if (class_list := lms.read_class_list(sheet)) and class_list.seats:
            try:
                return sheet, class_list, lms.grade_column(class_list, assignment, title)
            except ValueError as error:
                raise CourseError(f"{path} {error}.") from None
    raise CourseError(
        f"{path} lists no students as a Moodle grading worksheet does (`Participant 4711` under Identifier), "
        "or as a Canvas gradebook does (Student, ID, SIS Login ID). For another LMS, use grades.csv."
    )


def _why_not_final(student: StudentResult) -> str:
    if student.is_final:
        return ""
    if student.is_held:
        return "until you say whose work it is"
    if student.status is Status.EXCUSED:
        return "excused"
    if student.is_outdated:
        return "as their scores are from an earlier run"
    if student.status is Status.UNREADABLE:
        return "unreadable"
    is_marking = student.marks and all(mark.item.is_manual for mark in student.marks if mark.points is None)
    return "waiting to be marked" if is_marking else "not fully scored"


def _scaled(total: float, out_of: float, maximum: str) -> str:
    """Extra credit stops at the maximum, as Moodle skips a grade above it."""
    top = parse_number(maximum) or 0
    grade = f"{min(max(total, 0) / out_of * top, top):.2f}"
    return grade.replace(".", ",") if "," in maximum else grade
