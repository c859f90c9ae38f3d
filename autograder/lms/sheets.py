"""CSV and xlsx files as people save them, and CSV that a spreadsheet opens safely."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.moments import NOT_A_DATE, parse_moment
from autograder.base.names import squashed
from autograder.base.text_files import decoded_with_guess

MAX_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_ROWS = 50_000
MAX_COLUMNS = 2000
SEPARATORS = ",;\t|"
BOM = "\ufeff"


@dataclass(frozen=True)
class Row:
    line: int  # As a spreadsheet numbers it. In a CSV file, a cell may span several lines.
    cells: tuple[str, ...]
    text: str = ""  # As it stood in a CSV file, with its line ending.

    def __getitem__(self, column: int | None) -> str:
        """The cell without stray spaces. Empty if there is no such column."""
        return " ".join(self.cells[column].split()) if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    rows: tuple[Row, ...]  # Without the empty ones.
    separator: str = ","
    needs_bom: bool = True
    code_page: str = ""  # The one that was guessed, if the file is not Unicode.

    def below(self, header: Row) -> list[Row]:
        """Without any repeat of the header."""
        return [row for row in self.rows if row.line > header.line and row.cells != header.cells]


def read_sheets(path: Path) -> list[Sheet]:
    """The one sheet of a CSV file, or the visible sheets of a workbook."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise CourseError(f"{path} is over {MAX_BYTES // 10**6} MB, which is too large for a class list.")
        content = path.read_bytes()
    except PermissionError:
        raise CourseError(f"{path} cannot be read. If it is open in Excel, close it and try again.") from None
    except OSError as error:
        raise CourseError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        sheets = _workbook(content) if content.startswith(b"PK\x03\x04") else [_csv(content)]
    except Exception as error:  # openpyxl has no error class of its own for a damaged file.
        raise CourseError(f"{path} cannot be read ({error}). Save it as CSV UTF-8 or as xlsx.") from None
    if not (sheets := [sheet for sheet in sheets if sheet.rows]):
        raise CourseError(f"{path} is empty.")
    return sheets


def encoding_remarks(sheet: Sheet, path: Path) -> list[str]:
    """Only a person can tell whether a guessed encoding is right, so this shows them a name."""
    if not sheet.code_page:
        return []
    cells = [cell.strip() for row in (*sheet.rows[1:], sheet.rows[0]) for cell in row.cells]
    foreign = [cell for cell in cells if not cell.isascii()] or cells
    example = next((cell for cell in foreign if not re.search(r"\d", cell)), foreign[0])
    return [
        f"{path.name} is not Unicode, and was read as {sheet.code_page}, which gives “{example[:40]}”. "
        "If that looks wrong, save it from Excel with Save As → CSV UTF-8, and give it again."
    ]


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if re.match(r"\s*(=|[+@-].)", cell, re.DOTALL) else cell


def csv_line(cells: Iterable[str], separator: str = ",") -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(cells)
    return line.getvalue()


def write_csv(path: Path, rows: Iterable[Iterable[str]]) -> None:
    write_whole(path, BOM + "".join(map(csv_line, rows)))


def refuse_rows(heading: str, faults: Sequence[str], limit: int = 20) -> None:
    if faults:
        more = [f"and {len(faults) - limit} more."] if faults[limit:] else []
        raise CourseError("\n  ".join([heading, *faults[:limit], *more]))


def changed_line(row: Row, changes: Mapping[int, str | None], separator: str) -> str:
    """None leaves a cell out. The other cells keep their quoting, if the file had this separator."""
    field = rf'("(?:[^"]|"")*"|[^"\r\n{separator}]*)'
    as_saved = re.fullmatch(separator.join([field] * len(row.cells)) + r"(\r\n|\r|\n|)", row.text)
    width = max([len(row.cells), *(column + 1 for column in changes)])
    if not as_saved or width > len(row.cells):
        cells = {**dict.fromkeys(range(width), ""), **dict(enumerate(row.cells)), **changes}
        return csv_line((cell for cell in cells.values() if cell is not None), separator)
    *saved, ending = as_saved.groups()
    for column, cell in changes.items():
        saved[column] = None if cell is None else csv_line([cell], separator).removesuffix("\r\n")
    return separator.join(cell for cell in saved if cell is not None) + ending


def parse_number(cell: str) -> float | None:
    """With a decimal point or a decimal comma."""
    return float(cell.replace(",", ".")) if re.fullmatch(r"[0-9]{1,9}([.,][0-9]+)?", cell) else None


def _csv(content: bytes) -> Sheet:
    text, code_page = decoded_with_guess(content)
    if "\0" in text:
        raise ValueError("it is neither text nor an xlsx workbook")
    lines = io.StringIO(re.sub(r'\A"?sep=[^\r\n]*', "", text), newline="").readlines()
    separator = max(SEPARATORS, key=lambda each: _regularity(_rows(lines[:200], each)))
    return Sheet(_rows(lines, separator), separator, text.encode() != content, code_page)


def _rows(lines: Sequence[str], separator: str) -> tuple[Row, ...]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, start = list[Row](), 0
    for cells in reader:
        rows.append(Row(len(rows) + 1, tuple(cells), "".join(lines[start : reader.line_num])))
        start = reader.line_num
    return _filled(rows)


def _regularity(rows: Sequence[Row]) -> tuple[int, int]:
    """How many lines belong to rows that share a width of two or more, and that width."""
    lines = Counter[int]()
    for row in rows:
        lines[len(row.cells)] += len(row.text.splitlines())
    return max(((count, width) for width, count in lines.items() if width > 1), default=(0, 0))


def _filled(rows: Iterable[Row]) -> tuple[Row, ...]:
    filled = tuple(row for row in rows if "".join(row.cells).strip())
    if len(filled) > MAX_ROWS or any(len(row.cells) > MAX_COLUMNS for row in filled):
        raise ValueError(f"it has over {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns")
    return filled


def _workbook(content: bytes) -> list[Sheet]:
    import openpyxl  # Slow to import, and most runs read no workbook.

    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB")
    sheets = []
    for tab in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        if tab.sheet_state == "visible":
            tab.reset_dimensions()
            rows = (Row(line, tuple(map(_shown, cells))) for line, cells in enumerate(tab.iter_rows(), 1))
            sheets.append(Sheet(_filled(rows)))
    return sheets


def _shown(cell: Any) -> str:
    """A percentage keeps its sign, and a whole number the leading zeros that its format shows."""
    # A sign in quotes or after a backslash is only text, and the number is not a share.
    if type(cell.value) in (int, float) and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{cell.value * 100:.10g}%"
    if type(cell.value) in (int, float) and cell.value == int(cell.value):
        return str(int(cell.value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if cell.value is None else str(cell.value)


# The titles that class lists give to their columns, the most reliable first.

STUDENT_NUMBER = (
    *("student id", "student number", "student no", "student id number", "id number", "sis user id", "sid"),
    *("matriculation number", "matrikelnummer", "學號", "学号", "學生證號", "学籍番号", "학번"),
)
LOGIN = ("username", "login", "login id", "sis login id", "user id", "netid", "帳號", "账号", "用户名")
EMAIL = (
    *("email", "email address", "mail", "e-mail-adresse"),
    *("電子郵件", "電子郵件信箱", "電子信箱", "信箱", "邮箱", "电子邮件"),
)
FULL_NAME = (
    *("full name", "student name", "name"),
    *("姓名", "全名", "學生姓名", "学生姓名", "中文姓名", "氏名", "student"),
)
GIVEN_NAME = ("first name", "given name", "forename", "vorname", "prénom", "名字", "名")
FAMILY_NAME = ("last name", "family name", "surname", "nachname", "nom", "姓氏", "姓")
GROUP = (
    *("group", "群組", "分組", "小组", "群组", "分组", "小組", "組別", "组别"),
    *("team", "gruppe", "groupe", "grupo", "groep"),
)
EMAIL_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+")


def find_columns(header: Row, titles: Sequence[str]) -> list[int]:
    """Also finds a title that is given in two languages, as in `學號 (Student ID)`."""
    forms = [_forms(cell) for cell in header.cells]
    found = (index for title in map(squashed, titles) for index, each in enumerate(forms) if title in each)
    return list(dict.fromkeys(found))


def find_column(header: Row, titles: Sequence[str], otherwise: Iterable[int] = ()) -> int | None:
    return next(iter(find_columns(header, titles) or otherwise), None)


def columns_holding(rows: Sequence[Row], pattern: re.Pattern[str]) -> list[int]:
    """Those in which the cells of most rows fit the pattern."""
    columns = range(max((len(row.cells) for row in rows), default=0))
    fitting = Counter(each for each in columns for row in rows if pattern.fullmatch(row[each]))
    return [each for each in columns if 2 * fitting[each] > len(rows)]


def _forms(title: str) -> set[str]:
    whole = squashed(title)
    return {whole, "".join(filter(str.isascii, whole)), "".join(each for each in whole if not each.isascii())}


# Times of submission in sheets: as an LMS writes them in any language, and in a sheet of ids and times.

MAX_TIME_CHARACTERS = 80
SENDER_TITLES = (*STUDENT_NUMBER, "id", "canvas id", "canvas user id", *LOGIN, *EMAIL)
TIME_TITLES = ("submitted at", "submitted", "submission time", "submission date", "time", "timestamp", "date")
CLOCK = re.compile(r"(?<![\d.])\d{1,2}[:.h](\d{2})(?!\d|\.\d{4})")


@dataclass(frozen=True)
class TimeRow:
    ids: tuple[str, ...]  # One for each column that may identify the student.
    text: str


def read_times(sheet: Sheet) -> list[TimeRow]:
    """Empty if it is no sheet of ids and times."""
    for header in sheet.rows[:20]:
        ids, time = find_columns(header, SENDER_TITLES), find_column(header, TIME_TITLES)
        if ids and time is not None:
            rows = (row for row in sheet.below(header) if row[time].strip("-"))
            return [TimeRow(tuple(row[each] for each in ids), row[time]) for row in rows]
    return []


def read_time(text: str) -> datetime:
    """Without a zone if the text has none. The text of the `ValueError` completes a sentence about it."""
    if len(text) > MAX_TIME_CHARACTERS:
        raise ValueError(NOT_A_DATE)
    try:
        return parse_moment(text)
    except ValueError as error:
        year, clock = re.search(r"20\d\d", text), CLOCK.search(text)
        if str(error) != NOT_A_DATE or not year or not clock:
            raise
    # Chinese and Japanese sites put the day of the week in brackets.
    plain = re.sub(r"[(（][^()（）]*[)）]", " ", text)
    orders = ["YMD"] if plain.startswith(year[0]) else ["DMY", "MDY"]
    readings = {_parser(order).get_date_data(plain).date_obj for order in orders}
    if len(readings) > 1:
        raise ValueError("does not make its day and month clear")
    moment = readings.pop()
    if not moment or moment.tzinfo or (moment.year, moment.minute) != (int(year[0]), int(clock[1])):
        raise ValueError(NOT_A_DATE)
    return moment


@cache
def _parser(order: str) -> Any:
    from dateparser.date import DateDataParser  # Slow to import, and English needs none of it.

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": order}
    return DateDataParser(settings=settings, try_previous_locales=True)
