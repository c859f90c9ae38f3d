"""What goes back to an LMS or the exchange: the grade sheet and the feedback."""

import glob
import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import id_key, listing, may_be_one, spellings, squashed
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.exchange import inbound_folders, release_feedback, secrets_of
from autograder.core.results import ClassResults, Status, StudentResult
from autograder.grading.report.feedback import WholeFeedback
from autograder.lms import canvas, moodle
from autograder.lms.sheets import (
    BOM,
    ClassList,
    GradeColumn,
    Seat,
    Sheet,
    as_text,
    changed_line,
    encoding_remarks,
    member_key,
    parse_number,
    read_sheets,
)

# Which row of an LMS's grade sheet is each student's.


def seat_students(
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
    seated = _by_account(own, seats, class_list.lms)
    groups = {squashed(name) for seat in seats for name in seat.group_names}
    has_a_group = any(
        each.group and (class_list.lms == canvas.NAME or squashed(each.origin["name"]) in groups)
        for each in own
    )
    if own and not seated and not has_a_group:
        listed = listing([f"{seat.name} ({seat.account})".strip() for seat in seats], 2)
        downloaded = listing(["{name} ({account})".format_map(each.origin).strip() for each in own], 2)
        raise CourseError(
            f"{path} matches nobody: it lists {listed}, and the download had {downloaded}. "
            "Is it the sheet of another assignment or course?"
        )
    settled = {student.student_id for student in own}
    # Members of a group whose own accounts are not known are found by id or name.
    placed = {student.student_id for student in seated.values()}
    settled -= {each.student_id for each in own if each.group} - placed
    others = [student for student in students if student.student_id not in settled]
    seated = _one_to_one(others, seats, lambda student: [id_key(student.student_id)], _ids) | seated
    settled |= {student.student_id for student in seated.values()}
    named = _one_to_one(students, seats, lambda each: spellings(each.name), lambda seat: spellings(seat.name))
    by_name = {
        line: each for line, each in named.items() if line not in seated and each.student_id not in settled
    }
    if not seated and not by_name:
        graded = listing([name_and_id(student) for student in students], 3)
        raise CourseError(
            f"{path} matches nobody: none of its ids, e-mail addresses or names is that of a graded student "
            f"({graded}). A roster with the sheet's ids would link them."
        )
    return seated | by_name, set(by_name)


def _by_account(
    students: Sequence[StudentResult], seats: Sequence[Seat], lms: str
) -> dict[int, StudentResult]:
    """In Moodle a group's number may equal a participant's, so the names must agree too."""
    in_group: dict[str, list[Seat]] = defaultdict(list)
    for seat in seats:
        for name in filter(None, map(squashed, seat.group_names)):
            in_group[name].append(seat)
    by_account, seated = {seat.account: seat for seat in seats}, {}
    works = Counter(name for name, _ in {(squashed(each.origin["name"]), each.work_id) for each in students})
    for student in students:
        name, account = student.origin["name"], student.origin["account"]
        members_seat = by_account.get(student.origin.get(member_key("account", student.student_id), ""))
        if members_seat:
            seated[members_seat.row.line] = student
        elif student.group:
            continue
        elif team := in_group.get(squashed(name)):
            seated |= {seat.row.line: student for seat in team if works[squashed(name)] == 1}
        elif (own := by_account.get(account)) and (lms == canvas.NAME or may_be_one(name, own.name)):
            seated[own.row.line] = student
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


def name_and_id(student: StudentResult) -> str:
    return f"{student.name} ({student.student_id})" if student.name else student.student_id


# An LMS's own grade sheet, with the final totals filled in.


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


# `feedback.zip`: every student's pages, under the names that their LMS takes back.


def write_feedback_zip(course: Course, results: ClassResults, path: Path) -> None:
    """Where no LMS takes the pages back, they go in a folder named by the student's id."""
    content = io.BytesIO()
    # The fastest level: most of a page is pictures, which hardly shrink.
    with zipfile.ZipFile(
        content, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for prefix, student in _recipients(results.students).items():
            for page in sorted(course.feedback(student.student_id, results.assignment).glob("*.html")):
                archive.write(page, prefix + page.name)
    write_whole(path, content.getvalue())


def _recipients(students: Sequence[StudentResult]) -> dict[str, StudentResult]:
    """By prefix. The LMS hands a group's one file to every member, so it must hold nothing personal."""
    recipients: dict[str, StudentResult] = {}
    for student in sorted(students, key=lambda each: (not each.marks, bool(each.adjustment))):
        own = student.origin.get(member_key("prefix", student.student_id))
        recipients.setdefault(own or student.origin.get("prefix") or f"{student.student_id}/", student)
    return recipients


# Feedback on the exchange, under the names that each student's Assignment List asks for.
# It asks for one page for each notebook that was submitted, by that file's name, and shows its link only when
# it has them all. JupyterLab refuses a link from one such page to another, so each holds the whole feedback.

MAX_NOTEBOOKS = 50  # Each gets a copy of the feedback.


def return_feedback(course: Course, assignment: Assignment, results: ClassResults) -> list[str]:
    students = {each.student_id: each for each in results.students if each.gets_feedback}
    if not (secrets := secrets_of(course, assignment.name, list(students))):
        return []
    folders, whole = inbound_folders(course, assignment.name), WholeFeedback(course, assignment, results)
    wanted, remarks = {}, []
    for student_id, secret in secrets.items():
        # Intake may have changed a name that some disks cannot hold, so the exchange's folder comes first.
        names = _notebook_names(folders.get(secret) or course.submitted(student_id, assignment.name))
        if 0 < len(names) <= MAX_NOTEBOOKS:
            wanted[student_id] = names
        else:
            remarks.append(
                f"Assignment List will not link to {student_id}'s feedback: it needs 1 to {MAX_NOTEBOOKS} "
                f"notebooks at the top of the submitted folder, and there are {len(names)}. Send it yourself."
            )

    def pages_of(student_id: str) -> dict[str, str]:
        return whole.pages(students[student_id], wanted.get(student_id, ()))

    return release_feedback(course, assignment.name, list(secrets), pages_of) + remarks


def _notebook_names(folder: Path) -> set[str]:
    """As Assignment List finds them: without hidden files."""
    return {name.removesuffix(".ipynb") for name in glob.glob("*.ipynb", root_dir=folder)}
