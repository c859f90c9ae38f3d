"""The class list: `roster.csv` or `roster.xlsx` in the work folder."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import folded, safe_id, squashed
from autograder.core.course import Course
from autograder.core.model import Person
from autograder.lms import columns
from autograder.lms.formats import ClassList
from autograder.lms.sheets import Row, Sheet, read_sheets

FILE_NAMES = ("roster.csv", "roster.xlsx")
ID_TITLES = (*columns.STUDENT_NUMBER, "id", *columns.LOGIN)
CANVAS_TEST_STUDENT = ("studenttest", "teststudent")


@dataclass(frozen=True)
class Enrolled(Person):
    """A person whom the roster also gives a login, or an account in an LMS."""

    logins: tuple[str, ...] = ()
    account: tuple[str, str] | None = None  # The LMS, and its id.


def load_roster(course: Course) -> tuple[Person, ...]:
    paths = [course.workdir / name for name in FILE_NAMES if (course.workdir / name).exists()]
    if len(paths) > 1:
        raise CourseError(
            f"{course.workdir} has both {' and '.join(FILE_NAMES)}. Remove the one that is out of date."
        )
    return read_roster(paths[0]) if paths else ()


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
    headers = [row for row in sheet.rows[:20] if columns.find_columns(row, (*ID_TITLES, *columns.EMAIL))]
    if not headers:
        return None
    # A line above the table, such as "Email, teacher@…", may hold one of the titles too.
    titles = (*ID_TITLES, *columns.EMAIL, *columns.FULL_NAME, *columns.GIVEN_NAME, *columns.FAMILY_NAME)
    header = max(headers, key=lambda row: len(columns.find_columns(row, titles)))
    return _people(
        header, [row for row in sheet.rows if row.line > header.line and row.cells != header.cells]
    )


def _enrolled(class_list: ClassList) -> Iterator[tuple[Row, Person]]:
    for seat in class_list.seats:
        if squashed(seat.name) in CANVAS_TEST_STUDENT:
            continue
        student_id = next(iter(seat.ids), seat.email or seat.account)
        yield (
            seat.row,
            Enrolled(student_id, seat.name, seat.email, seat.ids[1:], (class_list.lms, seat.account)),
        )


def _people(header: Row, rows: list[Row]) -> Iterator[tuple[Row, Person]]:
    email = columns.find_column(header, columns.EMAIL)
    ids = [column for column in columns.find_columns(header, ID_TITLES) if any(row[column] for row in rows)]
    logins = [column for column in columns.find_columns(header, columns.LOGIN) if column in ids[1:]]
    given, family = (
        columns.find_column(header, columns.GIVEN_NAME),
        columns.find_column(header, columns.FAMILY_NAME),
    )
    full = columns.find_column(header, columns.FULL_NAME)
    if given is None and family is not None and full is not None:
        given, full = full, None  # "Name" and "Surname".
    width = max(index for index, title in enumerate(header.cells) if title.strip()) + 1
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
        if known_as := tuple(filter(None, (row[column] for column in logins))):
            yield row, Enrolled(student_id or known_as[0], name, row[email], known_as)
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
