"""Moodle: "Download all submissions", the zip of feedback files, and the grading worksheet."""

import re
from collections import Counter
from dataclasses import replace

from autograder.base.names import listing, safe_name, squashed
from autograder.core.accounts import Account
from autograder.lms import sheets
from autograder.lms.class_list import ClassList, GradeColumn, Label, Member, Tops
from autograder.lms.sheets import Row, Sheet, parse_number

NAME = "Moodle"
USER = "Moodle user"  # The system of the ids that last. Only the web service shows them.
# The number is a participant's in this one assignment, or a group's. The default group has none.
FILE_NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<number>[0-9]+))?_assignsubmission_[a-z0-9]+(?:_(?P<rest>.*))?", re.DOTALL
)
IDENTIFIER = re.compile(r"(?P<word>[^\d,;]+?) ?(?P<number>[0-9]+)")
PARTICIPANT = {
    squashed(word)
    for word in (
        "Participant",
        "Participante",
        "Teilnehmer/in",
        "參與者",
        "参与者",
        "参加者",
        "Deelnemer",
        "Участник",
    )
}
IDENTIFIER_TITLES = ("Identifier", "識別碼", "标识符")
GRADE_TITLES = ("Grade", "成績", "成绩")
STATUS_TITLES = ("Status", "狀態", "状态", "Статус", "Estado", "Statut", "Stato", "ステータス")
NO = {"no", "否", "nein", "non", "nee", "nej", "nei", "ei", "não", "nie", "нет", "いいえ", "아니오"}
DATE = re.compile(r".{0,40}(\d{4}.{0,30}\d[:.h]\d\d|\d:\d\d.{0,40}\d{4}).{0,20}")
ADVICE = (
    "In Moodle, upload worksheet.csv before feedback.zip. If the assignment grants new attempts "
    "automatically, upload feedback.zip first, as a grade opens an empty attempt.",
    "For every upload of grades but the very first, and after any feedback, download a new worksheet and "
    "tick “Allow updating records that have been modified more recently”. "
    "Otherwise Moodle may update 0 grades.",
)
NO_TIMES = (
    "The worksheet does not show which column is “Last modified (submission)”, so it gives no times. "
    "Download it again, and leave its columns as they are."
)


def read_labels(tops: Tops) -> dict[str, Label]:
    labels = {name: label for name in tops if (label := read_label(name))}
    accounts = [label.account for label in labels.values()]
    if len({each.name for each in accounts}) == 1 and len({each.id for each in accounts}) > 2:
        # Blind marking, in any language.
        return {name: replace(each, account=replace(each.account, name="")) for name, each in labels.items()}
    return labels


def read_label(file_name: str) -> Label | None:
    if not (match := FILE_NAME.fullmatch(file_name)):
        return None
    name, rest, number = match["name"], match["rest"] or "", match["number"]
    # Moodle takes no file back without a number.
    prefix = "" if not number else file_name.removesuffix(rest) if rest else f"{file_name}/"
    shown = "" if squashed(name) in PARTICIPANT else name
    # The zip dates a file by its upload or by the download. Either way, a later date is later work.
    return Label(Account(NAME, number or name, shown, number or name, prefix), rest, is_ordered_by_date=True)


def feedback_prefix(account: Account) -> str:
    """Moodle reads the number between the first two underscores."""
    return (
        f"{safe_name(account.name or 'Participant').replace('_', ' ')}_{account.id}_assignsubmission_file_/"
    )


def read_class_list(sheet: Sheet) -> ClassList | None:
    """A worksheet is in the site's language, so it is known by its ids and the order of its columns.

    The order: identifier, [name, other fields], status, [dates], [group], [marker], grade, maximum,
    [workflow], can be changed, time of submission, [online text], time of grading, [comments].
    """
    top = sheet.rows[:20]
    titled = [row for row in top if sheets.find_columns(row, IDENTIFIER_TITLES)]
    for header in titled or top:
        below = [row for row in sheet.rows if row.line > header.line]
        identifier = _identifier_column(header, below)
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
    header, rows = class_list.heading[0], tuple(member.row for member in class_list.members)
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
    changeable = sheets.find_columns(header, ["Grade can be changed"]) or [maximum + 1, maximum + 2]
    locked = {row.line: "locked in Moodle" for row in rows if {row[each].lower() for each in changeable} & NO}
    return GradeColumn(grade, header[grade], rows[0][maximum], locked, advice=ADVICE)


def _identifier_column(header: Row, below: list[Row]) -> int:
    found = sheets.find_columns(header, IDENTIFIER_TITLES) or [
        column
        for column in range(len(below[0].cells) if below else 0)
        if (match := IDENTIFIER.fullmatch(below[0][column])) and squashed(match["word"]) in PARTICIPANT
    ]
    return found[0] if found else 0


def _class_list(sheet: Sheet, header: Row, rows: tuple[Row, ...], identifier: int) -> ClassList:
    name, (_, maximum) = sheets.find_column(header, sheets.FULL_NAME), _grade_and_maximum(header, rows)
    ids = sheets.find_columns(header, (*sheets.STUDENT_NUMBER, *sheets.LOGIN))
    group = sheets.find_column(header, sheets.GROUP)
    emails = sheets.find_columns(header, sheets.EMAIL) or sheets.columns_holding(rows, sheets.EMAIL_ADDRESS)
    email = next(iter(emails), None)
    if name is None and identifier + 1 != email and _holds_names(rows, identifier + 1, maximum, email):
        name = identifier + 1
    # The status may be there too, and is told from a group by the names in the download.
    before_grade = range(max(identifier + 2, maximum - 3), maximum - 1) if maximum and group is None else ()
    maybe_groups = [each for each in before_grade if each not in (name, email, *ids)]
    status, submitted = _status_column(header, rows), _submitted_column(header, rows, identifier, maximum)
    due = _due_column(header, rows, status, maximum)
    members = []
    for row in rows:
        number, time = re.findall(r"[0-9]+", row[identifier])[-1], row[submitted].strip("-")
        state, *details = re.split(r" -(?= |$)", row[status])
        # Only an extension has a date: "Extension granted until: Saturday, 5 December 2026, 11:59 PM".
        extensions = [re.sub(r"^\D*?[:：]", "", each).strip() for each in details if DATE.search(each[:200])]
        members.append(
            Member(
                (Account(NAME, number, row[name], number),),
                row[name],
                tuple(filter(None, (row[each] for each in ids))),
                row[email],
                row[group],
                tuple(row[each] for each in maybe_groups),
                time,
                next(iter(extensions), row[due].strip("-")),
                # Only "Draft (not submitted)" has brackets, and its translations keep them.
                is_draft=bool(re.search(r"[(（].+[)）]", state[:200])),
                row=row,
            )
        )
    typed = tuple(column for column in (name, email, group, *ids) if column is not None)
    remarks = (NO_TIMES,) if submitted is None else ()
    return ClassList(NAME, tuple(members), True, remarks, (header,), typed, sheet.separator)


def _status_column(header: Row, rows: tuple[Row, ...]) -> int | None:
    """Moodle joins the parts of a status with dashes."""
    dashes = Counter(column for row in rows for column in range(len(row.cells)) if row[column].endswith(" -"))
    found = sheets.find_columns(header, STATUS_TITLES) or [column for column, _ in dashes.most_common(1)]
    return next(iter(found), None)


def _submitted_column(header: Row, rows: tuple[Row, ...], identifier: int, maximum: int | None) -> int | None:
    """Without its title it is known by its place, which holds only if nobody has moved the columns."""
    times = _time_columns(rows, maximum)
    by_place = times[:1] if times[1:] and identifier == 0 else []
    return next(iter(sheets.find_columns(header, ["Last modified (submission)"]) or by_place), None)


def _due_column(header: Row, rows: tuple[Row, ...], status: int | None, maximum: int | None) -> int | None:
    """Where some student has an override, three dates follow the status: from, due and cut-off."""
    has_room = status is not None and maximum is not None and maximum - status >= 5
    after_status = [status + 2] if has_room and status is not None else []
    by_place = [each for each in after_status if any(DATE.fullmatch(row[each]) for row in rows)]
    return next(iter(sheets.find_columns(header, ["Due date"]) or by_place), None)


def _holds_names(rows: tuple[Row, ...], column: int, maximum: int | None, email: int | None) -> bool:
    """Under blind marking the status stands here instead, and it has few values."""
    different = len({row[column] for row in rows})
    has_room = maximum is not None and maximum - column >= 3
    return email is not None or different > max(3, len(rows) / 2) or (has_room and different == len(rows) > 1)


def _grade_and_maximum(header: Row, rows: tuple[Row, ...]) -> tuple[int | None, int | None]:
    grade = sheets.find_column(header, GRADE_TITLES)
    titled = sheets.find_column(header, ["Maximum grade"])
    if titled is not None:
        return grade, titled
    return grade, _maximum_column(rows) if grade is None else grade + 1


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
        if 2 * sum(row[column] == "-" or bool(DATE.fullmatch(row[column])) for row in rows) > len(rows)
    ]
