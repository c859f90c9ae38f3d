"""The class list: `roster.csv` or `roster.xlsx` in the work folder."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import folded, safe_id, squashed
from autograder.core.course import Course
from autograder.core.model import Person
from autograder.lms import sheets
from autograder.lms.sheets import ClassList, Row, Seat, Sheet, encoding_remarks, read_sheets

FILE_NAMES = ("roster.csv", "roster.xlsx")
ID_TITLES = (*sheets.STUDENT_NUMBER, "id", *sheets.LOGIN)
CANVAS_TEST_STUDENT = ("studenttest", "teststudent")
# What a column of groups is for, if its title names no assignment.
ANY_WORK, MAYBE_A_GROUP = "", "?"


@dataclass(frozen=True)
class Enrolled(Person):
    """A person whom the roster also gives a login, an account in an LMS, or a group."""

    logins: tuple[str, ...] = ()
    account: tuple[str, str] | None = None  # The LMS, and its id.
    groups: tuple[tuple[str, str], ...] = ()  # What each is for, and its name.


def enrolled(person: Person) -> Enrolled:
    return person if isinstance(person, Enrolled) else Enrolled(person.student_id, person.name, person.email)


def load_roster(course: Course) -> tuple[Person, ...]:
    paths = [course.workdir / name for name in FILE_NAMES if (course.workdir / name).exists()]
    if len(paths) > 1:
        raise CourseError(
            f"{course.workdir} has both {' and '.join(FILE_NAMES)}. Remove the one that is out of date."
        )
    return read_roster(paths[0]) if paths else ()


def roster_remarks(course: Course) -> list[str]:
    path = course.workdir / FILE_NAMES[0]
    return encoding_remarks(read_sheets(path)[0], path) if path.exists() else []


def is_installed(course: Course, path: Path) -> bool:
    """Whether this file is the roster."""
    rosters = (course.workdir / name for name in FILE_NAMES)
    return any(each.exists() and each.read_bytes() == path.read_bytes() for each in rosters)


def install_roster(course: Course, path: Path) -> tuple[Person, ...]:
    """The roster that it replaces is kept, with `.previous` in its name."""
    people, content = read_roster(path), path.read_bytes()
    target = course.workdir / FILE_NAMES[content.startswith(b"PK\x03\x04")]
    for old in (course.workdir / name for name in FILE_NAMES):
        if old.exists() and (old != target or old.read_bytes() != content):
            write_whole(old.with_suffix(f".previous{old.suffix}"), old.read_bytes())
    write_whole(target, content)
    for name in set(FILE_NAMES) - {target.name}:
        (course.workdir / name).unlink(missing_ok=True)
    return people


def read_roster(path: Path) -> tuple[Person, ...]:
    """From every sheet that lists students, as a workbook may have one for each section."""
    sheets = read_sheets(path)
    try:
        listed = [rows for rows in map(_listed, sheets) if rows is not None]
        if not listed:
            found = ", ".join(filter(None, sheets[0].rows[0].cells))[:200]
            raise ValueError(
                f"no column is titled `student_id`, `ID`, `學號` or `email`. Its first row is: {found}"
            )
        if not (people := _checked(entry for rows in listed for entry in rows)):
            raise ValueError("it lists no students")
    except ValueError as error:
        raise CourseError(f"{path} cannot be used as the roster: {error}.") from None
    return people


def _listed(sheet: Sheet) -> Iterable[tuple[Row, Person]] | None:
    if class_list := lms.read_class_list(sheet):
        return _enrolled(class_list)
    headers = [row for row in sheet.rows[:20] if sheets.find_columns(row, (*ID_TITLES, *sheets.EMAIL))]
    if not headers:
        return None
    # A line above the table, such as "Email, teacher@…", may hold one of the titles too.
    titles = (*ID_TITLES, *sheets.EMAIL, *sheets.FULL_NAME, *sheets.GIVEN_NAME, *sheets.FAMILY_NAME)
    header = max(headers, key=lambda row: len(sheets.find_columns(row, titles)))
    return _people(
        header, [row for row in sheet.rows if row.line > header.line and row.cells != header.cells]
    )


def person_in(seat: Seat, lms_name: str) -> Enrolled:
    student_id = next(iter(seat.ids), seat.email or seat.account)
    groups = tuple((ANY_WORK if seat.group else MAYBE_A_GROUP, name) for name in seat.group_names if name)
    return Enrolled(student_id, seat.name, seat.email, seat.ids[1:], (lms_name, seat.account), groups)


def _enrolled(class_list: ClassList) -> Iterator[tuple[Row, Person]]:
    group_columns = {i: each for i, each in _group_columns(class_list.heading[0]).items() if each != ANY_WORK}
    for seat in class_list.seats:
        if squashed(seat.name) not in CANVAS_TEST_STUDENT:
            person = person_in(seat, class_list.lms)
            yield seat.row, replace(person, groups=person.groups + _groups(seat.row, group_columns))


def _group_columns(header: Row) -> dict[int, str]:
    """What each is for: `hw8 group` is for hw8. Moodle's `Groups` are often sections."""
    found = dict.fromkeys(sheets.find_columns(header, sheets.GROUP)[:1], ANY_WORK)
    for column, title in enumerate(map(squashed, header.cells)):
        if parts := re.fullmatch("(.*?)(?:{})(.*)".format("|".join(sheets.GROUP)), title):
            rest = parts[1] + parts[2]
            if rest in ("name", "id", "no", "number") and ANY_WORK not in found.values():
                rest = ANY_WORK
            if column not in found and (rest or ANY_WORK not in found.values()):
                found[column] = MAYBE_A_GROUP if rest == "s" else rest
    return found


def _groups(row: Row, group_columns: Mapping[int, str]) -> tuple[tuple[str, str], ...]:
    names = ((purpose, row[column]) for column, purpose in group_columns.items())
    return tuple((purpose, name) for purpose, name in names if squashed(name) not in ("", "none", "na", "no"))


def _people(header: Row, rows: list[Row]) -> Iterator[tuple[Row, Person]]:
    email = sheets.find_column(header, sheets.EMAIL)
    ids = [column for column in sheets.find_columns(header, ID_TITLES) if any(row[column] for row in rows)]
    logins = [column for column in sheets.find_columns(header, sheets.LOGIN) if column in ids[1:]]
    given, family = (
        sheets.find_column(header, sheets.GIVEN_NAME),
        sheets.find_column(header, sheets.FAMILY_NAME),
    )
    full = sheets.find_column(header, sheets.FULL_NAME)
    if given is None and family is not None and full is not None:
        given, full = full, None  # "Name" and "Surname".
    width = max(index for index, title in enumerate(header.cells) if title.strip()) + 1
    group_columns = _group_columns(header)
    for row in rows:
        if "\n" in row.text.strip() and row.text.count('"') % 2:
            raise ValueError(f"line {row.line} opens a quotation mark that is never closed")
        if row.text and len(row.cells) > len(header.cells) and "".join(row.cells[width:]).strip():
            raise ValueError(
                f"line {row.line} has more cells than there are titles. Put a name with a comma in quotes"
            )
        name = row[full] or _full_name(row[given], row[family])
        student_id = row[ids[0] if ids else email]
        if _is_footer(row, student_id, name):
            continue
        known_as, groups = (
            tuple(filter(None, (row[column] for column in logins))),
            _groups(row, group_columns),
        )
        if known_as or groups:
            student_id = student_id or next(iter(known_as), row[email])
            yield row, Enrolled(student_id, name, row[email], known_as, groups=groups)
        else:
            yield row, Person(student_id or row[email], name, row[email])


def _full_name(given: str, family: str) -> str:
    is_chinese = re.fullmatch(r"[\u3400-\u9fff]+", given + family)
    return family + given if is_chinese else f"{given} {family}".strip()


def _is_footer(row: Row, student_id: str, name: str) -> bool:
    first = next(cell.strip() for cell in row.cells if cell.strip())
    is_sum = re.match(r"(total|sum|count|合計|總計|合计|总计)\b|共\s*\d|#.*\s", first, re.IGNORECASE)
    if not squashed("".join(row.cells)):
        return True  # A ruled line.
    return bool(is_sum and student_id in ("", first)) or (not name and student_id.count(" ") > 1)


def _checked(entries: Iterable[tuple[Row, Person]]) -> tuple[Person, ...]:
    people: dict[str, tuple[Row, Person]] = {}
    for row, person in entries:
        student_id = person.student_id
        if not student_id:
            raise ValueError(
                f"line {row.line} ({person.name or ', '.join(filter(None, row.cells))}) has no id"
            )
        if re.fullmatch(r"\d([.,]\d+)?E\+\d+|\d+[.,]0+|\d{1,3}(,\d{3})+", student_id, re.IGNORECASE):
            raise ValueError(
                f"the id on line {row.line} has become the number {student_id}. Format the column as text"
            )
        if safe_id(student_id) != student_id:
            raise ValueError(
                f"the id {student_id} on line {row.line} cannot be a folder's name. Try {safe_id(student_id)}"
            )
        first_row, first = people.setdefault(folded(student_id), (row, person))
        if squashed(first.name) != squashed(person.name):
            raise ValueError(
                f"lines {first_row.line} and {row.line} give {student_id} to {first.name} and {person.name}"
            )
    return tuple(person for _, person in people.values())
