"""Which row of an LMS's grade sheet is each student's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.names import id_key, listing, may_be_one, spellings, squashed
from autograder.core.results import StudentResult
from autograder.lms import canvas
from autograder.lms.formats import ClassList, Seat, member_key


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
