"""An LMS's own grade sheet, with the final totals filled in."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import id_key, listing, may_be_one, spellings, squashed
from autograder.core.results import ClassResults, Status, StudentResult
from autograder.lms import canvas
from autograder.lms.formats import ClassList, GradeColumn, Seat
from autograder.lms.sheets import BOM, Sheet, as_text, changed_line, parse_number, read_sheets


@dataclass(frozen=True)
class Filled:
    remarks: tuple[str, ...]


def fill_worksheet(results: ClassResults, sheet: Path, path: Path) -> Filled:
    source, class_list, column = _read(sheet, results.assignment)
    if not results.max_points:
        raise CourseError(f"{results.assignment} carries no points, so there is no grade to fill in.")
    students = [student for student in results.students if student.status is not Status.MISSING]
    seated, by_name = _seat(students, class_list, sheet)
    grades: dict[int, str] = {}
    remarks: dict[str, list[str]] = defaultdict(list)
    for seat in class_list.seats:
        student, old, name = seated.get(seat.row.line), seat.row[column.index], seat.name or seat.account
        if student is None:
            remarks["left unchanged, with no submission"].append(name)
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
    if unplaced := [_called(student) for student in students if student.student_id not in placed]:
        remarks["matched no row, and must be entered by hand"] = unplaced
    write_whole(path, _filled_in(source, class_list, column, grades))

    summary = (
        f"Filled in {len(grades)} of {len(class_list.seats)} {class_list.lms} rows, under “{column.title}”."
    )
    if parse_number(column.maximum) != results.max_points:
        summary += f" Totals out of {results.max_points:g} were scaled to {column.maximum}."
    return Filled(
        (summary, *(f"{len(names)} {what}: {listing(names)}." for what, names in sorted(remarks.items())))
    )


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


def _read(path: Path, assignment: str) -> tuple[Sheet, ClassList, GradeColumn]:
    for sheet in read_sheets(path):
        if (class_list := lms.read_class_list(sheet)) and class_list.seats:
            try:
                return sheet, class_list, lms.grade_column(class_list, assignment)
            except ValueError as error:
                raise CourseError(f"{path} {error}.") from None
    raise CourseError(
        f"{path} lists no students as a Moodle grading worksheet does (`Participant 4711` under Identifier), "
        "or as a Canvas gradebook does (Student, ID, SIS Login ID). For another LMS, use grades.csv."
    )


def _seat(
    students: Sequence[StudentResult], class_list: ClassList, path: Path
) -> tuple[dict[int, StudentResult], set[int]]:
    """Whose row each line is, and which lines were matched on a name alone."""
    seats = class_list.seats
    own = [
        each
        for each in students
        if each.origin.get("lms") == class_list.lms
        and not each.origin["account"].startswith(canvas.ANONYMOUS)
    ]
    seated = _by_account(own, seats)
    if own and not seated:
        listed = listing([f"{seat.name} ({seat.account})".strip() for seat in seats], 2)
        downloaded = listing(["{name} ({account})".format_map(each.origin).strip() for each in own], 2)
        raise CourseError(
            f"{path} matches nobody: it lists {listed}, and the download had {downloaded}. "
            "Is it the sheet of another assignment or course?"
        )
    settled = {student.student_id for student in own}
    others = [student for student in students if student.student_id not in settled]
    seated = _one_to_one(others, seats, lambda student: [id_key(student.student_id)], _ids) | seated
    settled |= {student.student_id for student in seated.values()}
    named = _one_to_one(students, seats, lambda each: spellings(each.name), lambda seat: spellings(seat.name))
    by_name = {
        line: each for line, each in named.items() if line not in seated and each.student_id not in settled
    }
    if not seated and not by_name:
        graded = listing([_called(student) for student in students], 3)
        raise CourseError(
            f"{path} matches nobody: none of its ids, e-mail addresses or names is that of a graded student "
            f"({graded}). A roster with the sheet's ids would link them."
        )
    return seated | by_name, set(by_name)


def _by_account(students: Sequence[StudentResult], seats: Sequence[Seat]) -> dict[int, StudentResult]:
    """A group's number may equal a participant's, so the names must agree too."""
    groups = {squashed(seat.group) for seat in seats} - {""}
    names = Counter(squashed(student.origin["name"]) for student in students)
    teams = {
        name: each
        for each in students
        if (name := squashed(each.origin["name"])) in groups and names[name] == 1
    }
    accounts = {
        each.origin["account"]: each for each in students if squashed(each.origin["name"]) not in groups
    }
    seated = {}
    for seat in seats:
        student = accounts.get(seat.account)
        if student and not may_be_one(student.origin["name"], seat.name):
            student = None
        if student := student or teams.get(squashed(seat.group)):
            seated[seat.row.line] = student
    return seated


def _ids(seat: Seat) -> list[str]:
    return [
        id_key(each) for text in (*seat.ids, seat.email) if text for each in (text, text.partition("@")[0])
    ]


def _one_to_one(
    students: Sequence[StudentResult],
    seats: Sequence[Seat],
    student_keys: Callable[[StudentResult], Iterable[str]],
    seat_keys: Callable[[Seat], Iterable[str]],
) -> dict[int, StudentResult]:
    lines: dict[str, set[int]] = defaultdict(set)
    for seat in seats:
        for key in seat_keys(seat):
            lines[key].add(seat.row.line)
    found = [
        (student, {line for key in student_keys(student) for line in lines[key]}) for student in students
    ]
    claims = Counter(line for _, each in found for line in each)
    return {line: student for student, each in found if len(each) == 1 for line in each if claims[line] == 1}


def _why_not_final(student: StudentResult) -> str:
    if student.is_final:
        return ""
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


def _called(student: StudentResult) -> str:
    return f"{student.name} ({student.student_id})" if student.name else student.student_id
