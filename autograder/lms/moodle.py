"""Moodle: "Download all submissions", the zip of feedback files, and the grading worksheet."""

import re
from collections import Counter

from autograder.base.names import listing, safe_name, squashed
from autograder.lms import sheets
from autograder.lms.sheets import ClassList, GradeColumn, Label, Row, Seat, Sheet, parse_number

NAME = "Moodle"
# The number is a participant's in this one assignment, or a group's. The default group has none.
FILE_NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<number>[0-9]+))?_assignsubmission_[a-z0-9]+(?:_(?P<rest>.*))?", re.DOTALL
)
IDENTIFIER = re.compile(r"(?P<word>[^\d,;]+?) ?(?P<number>[0-9]+)")
PARTICIPANT = {
    squashed(word)
    for word in ("Participant", "Participante", "Teilnehmer/in", "參與者", "参与者", "参加者", "Deelnemer")
}
IDENTIFIER_TITLES = ("Identifier", "識別碼", "标识符")
GRADE_TITLES = ("Grade", "成績", "成绩")
NO = {"no", "否", "nein", "non", "nee", "nej", "nei", "ei", "não", "nie", "нет", "いいえ", "아니오"}
UPLOAD_ADVICE = (
    "In Moodle, upload worksheet.csv before feedback.zip. Once feedback files are in, Moodle skips the rows, "
    "unless you tick “Allow updating records that have been modified more recently”."
)


def read_label(file_name: str) -> Label | None:
    if not (match := FILE_NAME.fullmatch(file_name)):
        return None
    name, rest = match["name"], match["rest"] or ""
    prefix = file_name.removesuffix(rest) if rest else f"{file_name}/"
    return Label(NAME, match["number"] or name, "" if squashed(name) in PARTICIPANT else name, rest, prefix)


def feedback_prefix(name: str, participant: str) -> str:
    """Moodle reads the number between the first two underscores."""
    return f"{safe_name(name).replace('_', ' ')}_{participant}_assignsubmission_file_/"


def read_class_list(sheet: Sheet) -> ClassList | None:
    """A worksheet is in the site's language, so it is known by its ids and the order of its columns.

    The order: identifier, [name, other fields], status, [dates], [group], [marker], grade, maximum,
    [workflow], can be changed, time of submission, [online text], time of grading, [comments].
    """
    top = sheet.rows[:20]
    titled = [row for row in top if sheets.find_columns(row, IDENTIFIER_TITLES)]
    for header in titled or top:
        identifier = sheets.find_column(header, IDENTIFIER_TITLES) or 0
        below = [row for row in sheet.rows if row.line > header.line]
        found = {row: match for row in below if (match := IDENTIFIER.fullmatch(row[identifier]))}
        if not found or not (titled or (below[0] in found and not IDENTIFIER.fullmatch(header[0]))):
            continue
        word = next(iter(found.values()))["word"]
        rows = tuple(row for row, match in found.items() if match["word"] == word)
        has_shape = len(header.cells) >= 7 and _maximum_column(rows) is not None
        is_no_roster = titled or " " in rows[0][identifier] or _time_columns(rows, _maximum_column(rows))
        if squashed(word) in PARTICIPANT or (has_shape and is_no_roster):
            return _class_list(sheet, header, rows, identifier)
    return None


def grade_column(class_list: ClassList, assignment: str, title: str | None = None) -> GradeColumn:
    """A worksheet has one column of grades, so neither the assignment nor a title is needed to find it."""
    header, rows = class_list.heading[0], tuple(seat.row for seat in class_list.seats)
    grade, maximum = _grade_and_maximum(header, rows)
    maxima = {parse_number(row[maximum]) for row in rows}
    if maximum is None or not any(maxima):
        raise ValueError("has no maximum grade. In Moodle, set the grade type to Point and download it again")
    if len(maxima) > 1:
        shown = listing(sorted({f"“{row[maximum]}”" for row in rows}), 3)
        raise ValueError(f"has rows with different maximum grades: {shown}. Download it again")
    if grade is None:
        grade = maximum - 1
        if any(row[grade] and parse_number(row[grade]) is None for row in rows):
            raise ValueError("has no column of grades before its maximum grade. Download it again")
    # The marking workflow's column may stand between the maximum and "Grade can be changed".
    locked = {
        row.line: "locked in Moodle"
        for row in rows
        if {row[maximum + 1].lower(), row[maximum + 2].lower()} & NO
    }
    return GradeColumn(grade, header[grade], rows[0][maximum], locked, separator=",")


def _class_list(sheet: Sheet, header: Row, rows: tuple[Row, ...], identifier: int) -> ClassList:
    name, (_, maximum) = sheets.find_column(header, sheets.FULL_NAME), _grade_and_maximum(header, rows)
    ids = sheets.find_columns(header, (*sheets.STUDENT_NUMBER, *sheets.LOGIN))
    group = sheets.find_column(header, sheets.GROUP)
    emails = (
        column
        for column in range(len(header.cells))
        if all(re.fullmatch(r"\S+@\S+", row[column]) for row in rows)
    )
    email = sheets.find_column(header, sheets.EMAIL) or next(emails, None)
    if name is None and identifier + 1 != email and _holds_names(rows, identifier + 1, maximum, email):
        name = identifier + 1
    # The status is there too, and is told from a group by the names in the download.
    before_grade = range(max(identifier + 2, maximum - 3), maximum - 1) if maximum and group is None else ()
    maybe_groups = [each for each in before_grade if each not in (name, email, *ids)]
    times = _time_columns(rows, maximum)
    submitted = sheets.find_column(header, ["Last modified (submission)"]) or (
        times[0] if times[1:] else None
    )
    seats = tuple(
        Seat(
            row,
            match["number"],
            row[name],
            tuple(filter(None, (row[each] for each in ids))),
            row[email],
            row[group],
            tuple(row[each] for each in maybe_groups),
            row[submitted].strip("-"),
        )
        for row in rows
        if (match := IDENTIFIER.fullmatch(row[identifier]))
    )
    typed = tuple(column for column in (name, email, group, *ids) if column is not None)
    return ClassList(NAME, (header,), seats, typed, sheet.separator)


def _holds_names(rows: tuple[Row, ...], column: int, maximum: int | None, email: int | None) -> bool:
    """Under blind marking the status stands here instead, and it has few values."""
    different = len({row[column] for row in rows})
    has_room = maximum is not None and maximum - column >= 3
    return email is not None or different > max(3, len(rows) / 2) or (has_room and different == len(rows) > 1)


def _grade_and_maximum(header: Row, rows: tuple[Row, ...]) -> tuple[int | None, int | None]:
    grade = sheets.find_column(header, GRADE_TITLES)
    titled = sheets.find_column(header, ["Maximum grade"])
    return grade, titled or (_maximum_column(rows) if grade is None else grade + 1)


def _maximum_column(rows: tuple[Row, ...]) -> int | None:
    """The last column with one number in most rows and times after it, or else with one number in all."""
    found = []
    for column in range(2, len(rows[0].cells)):
        [(cell, count)] = Counter(row[column] for row in rows).most_common(1)
        has_times = parse_number(cell) and 2 * count > len(rows) and _time_columns(rows, column)
        if has_times or (parse_number(cell) and count == len(rows)):
            found.append((bool(has_times), column))
    return max(found)[1] if found else None


def _time_columns(rows: tuple[Row, ...], maximum: int | None) -> list[int]:
    """Those after the maximum grade in which most cells are a date, or Moodle's dash for none."""
    return [
        column
        for column in (range(maximum + 2, maximum + 6) if maximum else ())
        if 2
        * sum(bool(re.search(r"^-$|\d{4}.*\d[:.h]\d\d|\d:\d\d.*\d{4}", row[column][:80])) for row in rows)
        > len(rows)
    ]
