"""Moodle: "Download all submissions", the zip of feedback files, and the grading worksheet."""

import re

from autograder.base.names import listing, squashed
from autograder.lms import columns
from autograder.lms.formats import ClassList, GradeColumn, Label, Seat
from autograder.lms.sheets import Row, Sheet, parse_number

NAME = "Moodle"
# The number is a participant's in this one assignment, or a group's. The default group has none.
FILE_NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<number>[0-9]+))?_assignsubmission_[a-z0-9]+(?:_(?P<rest>.*))?", re.DOTALL
)
IDENTIFIER = re.compile(r"(?P<word>[^\d,;]+?) ?(?P<number>[0-9]+)")
PARTICIPANT = {
    squashed(word) for word in ("Participant", "Participante", "Teilnehmer/in", "參與者", "参与者", "参加者")
}
IDENTIFIER_TITLES = ("Identifier", "識別碼", "标识符")
GRADE_TITLES = ("Grade", "成績", "成绩")
NO = {"no", "否", "nein", "non"}


def read_label(file_name: str) -> Label | None:
    if not (match := FILE_NAME.fullmatch(file_name)):
        return None
    name, rest = match["name"], match["rest"] or ""
    prefix = file_name.removesuffix(rest) if rest else f"{file_name}/"
    return Label(NAME, match["number"] or name, "" if squashed(name) in PARTICIPANT else name, rest, prefix)


def read_class_list(sheet: Sheet) -> ClassList | None:
    """A worksheet is in the site's language, so it is known by its `Participant 4711` cells."""
    top = sheet.rows[:20]
    titled = [row for row in top if columns.find_columns(row, IDENTIFIER_TITLES)]
    for header in titled or top:
        identifier = columns.find_column(header, IDENTIFIER_TITLES) or 0
        below = [row for row in sheet.rows if row.line > header.line]
        found = {row: match for row in below if (match := IDENTIFIER.fullmatch(row[identifier]))}
        if not found or not (titled or (below[0] in found and not IDENTIFIER.fullmatch(header[0]))):
            continue
        word = next(iter(found.values()))["word"]
        rows = tuple(row for row, match in found.items() if match["word"] == word)
        has_shape = len(header.cells) >= 7 and _maximum_column(rows) is not None
        if squashed(word) in PARTICIPANT or (has_shape and (titled or " " in rows[0][identifier])):
            return _class_list(sheet, header, rows, identifier)
    return None


def grade_column(class_list: ClassList, assignment: str) -> GradeColumn:
    header, rows = class_list.heading[0], tuple(seat.row for seat in class_list.seats)
    grade = columns.find_column(header, GRADE_TITLES)
    maximum = columns.find_column(header, ["Maximum grade"]) or (
        _maximum_column(rows) if grade is None else grade + 1
    )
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
    name = columns.find_column(header, columns.FULL_NAME)
    if name is None and len({row[identifier + 1] for row in rows}) > max(3, len(rows) / 2):
        name = identifier + 1  # Under blind marking the status stands here, and it has few values.
    ids = columns.find_columns(header, (*columns.STUDENT_NUMBER, *columns.LOGIN))
    group = columns.find_column(header, columns.GROUP)
    emails = (
        column
        for column in range(len(header.cells))
        if all(re.fullmatch(r"\S+@\S+", row[column]) for row in rows)
    )
    email = columns.find_column(header, columns.EMAIL) or next(emails, None)
    seats = tuple(
        Seat(
            row,
            match["number"],
            row[name],
            tuple(filter(None, (row[each] for each in ids))),
            row[email],
            row[group],
        )
        for row in rows
        if (match := IDENTIFIER.fullmatch(row[identifier]))
    )
    typed = tuple(column for column in (name, email, group, *ids) if column is not None)
    return ClassList(NAME, (header,), seats, typed, sheet.separator)


def _maximum_column(rows: tuple[Row, ...]) -> int | None:
    """The last column that holds one and the same number in every row."""
    same = (column for column in range(2, len(rows[0].cells)) if len({row[column] for row in rows}) == 1)
    return max((column for column in same if parse_number(rows[0][column])), default=None)
