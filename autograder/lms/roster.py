"""The class list: `roster.csv` or `roster.xlsx` in the work folder."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import folded, safe_id, squashed
from autograder.core.course import Course
from autograder.core.model import Account
from autograder.lms import sheets
from autograder.lms.interface import ClassList, GradeColumn, Member
from autograder.lms.sheets import Row, Sheet, encoding_remarks, read_sheets

FILE_NAMES = ("roster.csv", "roster.xlsx")
ID_TITLES = (*sheets.STUDENT_NUMBER, "id", *sheets.LOGIN)
EXPORT = "gradebook"  # The system of a sheet that no known LMS has made.
ID = re.compile(r"(?=(\D*\d){3})[A-Za-z0-9]{3,30}")
NAME = re.compile(r"[^\W\d_][^\d@]{0,100}")
# What a column of groups is for, if its title names no assignment.
ANY_WORK, MAYBE_A_GROUP = "", "?"


@dataclass(frozen=True)
class Enrolled:
    """Someone as the roster, or an LMS's class list, gives them."""

    student_id: str
    name: str
    email: str = ""
    logins: tuple[str, ...] = ()
    accounts: tuple[Account, ...] = ()
    groups: tuple[tuple[str, str], ...] = ()  # What each is for, and its name.


@dataclass(frozen=True)
class _Columns:
    ids: Sequence[int]  # The first gives the student id.
    logins: Sequence[int]
    names: Sequence[int]
    email: int | None


def load_roster(course: Course) -> tuple[Enrolled, ...]:
    if len(paths := _installed(course)) > 1:
        both = " and ".join(FILE_NAMES)
        raise CourseError(f"{course.workdir} has both {both}. Remove the one that is out of date.")
    return read_roster(paths[0]) if paths else ()


def roster_remarks(course: Course) -> list[str]:
    """What had to be guessed, with an example by which a person can tell whether it is right."""
    remarks = []
    for path in _installed(course):
        found = read_sheets(path)
        remarks += encoding_remarks(found[0], path)
        if not any(map(_is_titled, found)):
            first = read_roster(path)[0]
            remarks.append(
                f"The columns of {path.name} were told by their contents. Its first student is "
                f"“{first.name}”, with the id {first.student_id}. "
                "If that is wrong, title the columns student_id and name."
            )
    return remarks


def is_installed(course: Course, path: Path) -> bool:
    """Whether this file is the roster."""
    return any(each.read_bytes() == path.read_bytes() for each in _installed(course))


def install_roster(course: Course, path: Path) -> tuple[Enrolled, ...]:
    """The roster that it replaces is kept, with `.previous` in its name."""
    people, content, earlier = read_roster(path), path.read_bytes(), _installed(course)
    target = course.workdir / FILE_NAMES[content.startswith(b"PK\x03\x04")]
    for old in earlier:
        if old != target or old.read_bytes() != content:
            write_whole(old.with_suffix(f".previous{old.suffix}"), old.read_bytes())
    write_whole(target, content)
    for old in set(earlier) - {target}:
        old.unlink()
    return people


def _installed(course: Course) -> list[Path]:
    return [path for name in FILE_NAMES if (path := course.workdir / name).exists()]


def read_roster(path: Path) -> tuple[Enrolled, ...]:
    """From every sheet that lists students, as a workbook may have one for each section."""
    found = read_sheets(path)
    titled = [sheet for sheet in found if _is_titled(sheet)]
    try:
        if not (listed := [each for each in map(read_rows, titled or found) if each]):
            first = ", ".join(filter(None, found[0].rows[0].cells))[:200]
            raise ValueError(
                "no column is titled `student_id`, `ID`, `學號` or `email`, and none holds ids or e-mail "
                f"addresses. Its first row is: {first}"
            )
        if not (people := _checked(entry for _, rows in listed for entry in rows)):
            raise ValueError("it lists no students")
    except ValueError as error:
        raise CourseError(f"{path} cannot be used as the roster: {error}.") from None
    return people


def read_rows(sheet: Sheet) -> tuple[Row, list[tuple[Row, Enrolled]]] | None:
    """The header, and the person in each row. The text of a `ValueError` names a line that is in doubt."""
    if listed := lms.read_class_list(sheet):
        header = listed.heading[0]
        columns = {column: each for column, each in _group_columns(header).items() if each != ANY_WORK}
        return header, [(each.row, person_in(each, _groups(each.row, columns))) for each in listed.members]
    if titles := _titled_header(sheet) or _header_by_contents(sheet):
        return titles, list(_people(titles, sheet.below(titles)))
    return None


def read_gradebook_export(sheet: Sheet, title: str, maximum: float) -> tuple[ClassList, GradeColumn] | None:
    """Any list of people with a column for the grade. Such a sheet states no maximum."""
    if not (found := read_rows(sheet)):
        return None
    header, people = found
    holding = [column for column, cell in enumerate(header.cells) if squashed(title) in squashed(cell)]
    if len(chosen := sheets.find_columns(header, [title]) or holding) != 1:
        shown = ", ".join(header[column] for column in chosen or range(len(header.cells)))
        raise ValueError(f'has no single column titled “{title}”. Choose with --column "TITLE" from: {shown}')
    members = []
    for row, each in people:
        account, ids = Account(EXPORT, each.student_id), (each.student_id, *each.logins)
        members.append(Member((account,), each.name, ids, each.email, row=row))
    [grade], columns, separator = chosen, _columns(header, [row for row, _ in people]), sheet.separator
    needed = {grade, *columns.ids, *columns.logins, *columns.names, columns.email}
    others = tuple(column for column in range(len(header.cells)) if column not in needed)
    class_list = ClassList(EXPORT, tuple(members), False, (), (header,), tuple(columns.names), separator)
    return class_list, GradeColumn(grade, header[grade], f"{maximum:g}", {}, separator, others)


def person_in(member: Member, more_groups: tuple[tuple[str, str], ...] = ()) -> Enrolled:
    student_id, logins = next(iter(member.ids), member.email or member.id), member.ids[1:]
    groups = tuple((ANY_WORK if member.group else MAYBE_A_GROUP, name) for name in member.group_names if name)
    return Enrolled(student_id, member.name, member.email, logins, member.accounts, groups + more_groups)


def _is_titled(sheet: Sheet) -> bool:
    return bool(lms.read_class_list(sheet) or _titled_header(sheet))


def _titled_header(sheet: Sheet) -> Row | None:
    headers = [row for row in sheet.rows[:20] if sheets.find_columns(row, (*ID_TITLES, *sheets.EMAIL))]
    # A line above the table, such as "Email, teacher@…", may hold one of the titles too.
    titles = (*ID_TITLES, *sheets.EMAIL, *sheets.FULL_NAME, *sheets.GIVEN_NAME, *sheets.FAMILY_NAME)
    return max(headers, key=lambda row: len(sheets.find_columns(row, titles)), default=None)


def _header_by_contents(sheet: Sheet) -> Row | None:
    """The row above the first student, or an empty one if the sheet has no titles."""
    wide = [row for row in sheet.rows if sum(bool(cell.strip()) for cell in row.cells) > 1]
    rows = [row for row in wide[1:] or wide if not _is_footer(row)]
    telling = [(column, each) for each in (sheets.EMAIL_ADDRESS, ID) for column in _distinct(rows, each)]
    for position, row in enumerate(wide[:20]):
        if any(pattern.fullmatch(row[column]) for column, pattern in telling):
            return wide[position - 1] if position else Row(row.line - 1, ("?",) * len(row.cells))
    return None


def _distinct(rows: Sequence[Row], pattern: re.Pattern[str]) -> list[int]:
    """The columns that hold such cells, and nearly always another for each student."""
    holding = sheets.columns_holding(rows, pattern)
    return [column for column in holding if 2 * len({row[column] for row in rows} - {""}) > len(rows)]


def _columns(header: Row, rows: Sequence[Row]) -> _Columns:
    """By their titles, or else by what they hold."""
    email = sheets.find_column(header, sheets.EMAIL)
    ids = [column for column in sheets.find_columns(header, ID_TITLES) if any(row[column] for row in rows)]
    logins = [column for column in sheets.find_columns(header, sheets.LOGIN) if column in ids[1:]]
    name_titles = (sheets.FULL_NAME, sheets.GIVEN_NAME, sheets.FAMILY_NAME)
    full, given, family = (sheets.find_columns(header, titles)[:1] for titles in name_titles)
    # Beside "Surname", "Name" is the given name.
    names = full + family if full and family and not given else full or given + family
    rows = [row for row in rows if not _is_footer(row)]
    is_untitled = not ids and email is None
    if email is None:
        email = next((each for each in _distinct(rows, sheets.EMAIL_ADDRESS) if each not in ids), None)
    if is_untitled:
        logins = _distinct(rows, ID)
        # Of several such columns, any may be a telephone number.
        ids = logins[:1] if email is None or len(logins) == 1 else []
        logins = [column for column in logins if column not in ids[:1]]
    if not names:
        texts = [each for each in _distinct(rows, NAME) if each not in (*ids, *_group_columns(header))]
        names = [column for column in texts if column - texts[0] < 2]
    return _Columns(ids, logins, names, email)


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


def _people(header: Row, rows: list[Row]) -> Iterator[tuple[Row, Enrolled]]:
    columns = _columns(header, rows)
    width = max(index for index, title in enumerate(header.cells) if title.strip()) + 1
    group_columns = _group_columns(header)
    for row in rows:
        if "\n" in row.text.strip() and row.text.count('"') % 2:
            raise ValueError(f"line {row.line} opens a quotation mark that is never closed")
        if row.text and len(row.cells) > len(header.cells) and "".join(row.cells[width:]).strip():
            advice = "Put a name with a comma in quotes"
            raise ValueError(f"line {row.line} has more cells than there are titles. {advice}")
        name, email = _full_name([row[column] for column in columns.names]), row[columns.email]
        student_id = row[columns.ids[0]] if columns.ids else email
        if not _is_footer(row, student_id, name):
            logins = tuple(filter(None, (row[column] for column in columns.logins)))
            student_id = student_id or next(iter(logins), email)
            yield row, Enrolled(student_id, name, email, logins, groups=_groups(row, group_columns))


def _full_name(parts: Sequence[str]) -> str:
    """From the given name and the family name, or from the whole."""
    is_chinese = re.fullmatch(r"[\u3400-\u9fff]+", "".join(parts))
    return "".join(reversed(parts)) if is_chinese else " ".join(parts).strip()


def _is_footer(row: Row, student_id: str = "", name: str = "?") -> bool:
    first = next(cell.strip() for cell in row.cells if cell.strip())
    is_sum = re.match(r"(total|sum|count|合計|總計|合计|总计)\b|共\s*\d|#.*\s", first, re.IGNORECASE)
    if not squashed("".join(row.cells)):
        return True  # A ruled line.
    return bool(is_sum and student_id in ("", first)) or (not name and student_id.count(" ") > 1)


def _checked(entries: Iterable[tuple[Row, Enrolled]]) -> tuple[Enrolled, ...]:
    people: dict[str, tuple[Row, Enrolled]] = {}
    for row, person in entries:
        student_id, name, line = person.student_id, person.name, f"line {row.line}"
        if not student_id:
            raise ValueError(f"{line} ({name or ', '.join(filter(None, row.cells))}) has no id")
        if re.fullmatch(r"\d([.,]\d+)?E\+\d+|\d+[.,]0+|\d{1,3}(,\d{3})+", student_id, re.IGNORECASE):
            raise ValueError(
                f"the id on {line} has become the number {student_id}. Format the column as text"
            )
        if (safe := safe_id(student_id)) != student_id:
            raise ValueError(f"the id {student_id} on {line} cannot be a folder's name. Try {safe}")
        earlier, first = people.setdefault(folded(student_id), (row, person))
        if squashed(first.name) != squashed(name):
            raise ValueError(
                f"lines {earlier.line} and {row.line} give {student_id} to {first.name} and {name}"
            )
    return tuple(person for _, person in people.values())
