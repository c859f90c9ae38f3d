"""Canvas: "Download Submissions", "Re-Upload Submissions", and the gradebook export."""

import re

from autograder.base.names import squashed, words
from autograder.lms import sheets
from autograder.lms.sheets import ClassList, GradeColumn, Label, Row, Seat, Sheet, parse_number

NAME = "Canvas"
ANONYMOUS = "anon_"  # It starts the account of work that is graded anonymously.
# In a name Canvas keeps Ruby's word characters. Unlike Python's, they include combining marks.
FILE_NAME = re.compile(
    r"(?:(?P<late_anon>LATE_)?(?P<anon>anon_[A-Za-z0-9]{1,12})|(?P<name>[\w\x80-\U0010ffff]*?)(?P<late>_LATE|_late)?_(?P<user>[1-9][0-9]*))"
    r"_(?:(?P<attachment>[1-9][0-9]*)_(?P<file>.+)|(?P<page>(?:text|link)\.html))",
    re.DOTALL,
)
ASSIGNMENT_TITLE = re.compile(r"(.+) \([0-9]+\)")
EXCUSED = "EX"
NOT_TO_GRADE = {EXCUSED: "excused in Canvas", "N/A": "not assigned this work in Canvas"}
UPLOAD_ADVICE = (
    "Canvas names each re-uploaded feedback page after the student's own file, so tell students to change "
    "its ending from .ipynb to .html."
)


def read_label(file_name: str) -> Label | None:
    if not (match := FILE_NAME.fullmatch(file_name)):
        return None
    # Canvas takes a file back only with the ids of the user and of one of their attachments.
    prefix = file_name.removesuffix(match["file"]) if match["file"] else ""
    return Label(
        NAME,
        match["anon"] or match["user"],
        match["name"] or "",
        match["file"] or match["page"],
        prefix,
        order=int(match["attachment"]) if match["attachment"] else None,
        is_late=bool(match["late"] or match["late_anon"]),
    )


def read_class_list(sheet: Sheet) -> ClassList | None:
    for position, header in enumerate(sheet.rows[:20]):
        account = sheets.find_column(header, ["ID"])
        ids = sheets.find_columns(header, ["SIS User ID", "SIS Login ID"])
        names = sheets.find_columns(header, ["Student", "FirstName", "LastName"])
        if account is None or not ids or not names:
            continue
        rows = sheet.rows[position + 1 :]
        seats = tuple(
            Seat(
                row,
                row[account],
                " ".join(row[each] for each in names),
                tuple(filter(None, (row[each] for each in ids))),
                group=row[sheets.find_column(header, sheets.GROUP)],
            )
            for row in rows
            if row[account]
        )
        heading = (header, *(row for row in rows if not seats or row.line < seats[0].row.line))
        return ClassList(NAME, heading, seats, tuple(names), sheet.separator)
    return None


def grade_column(class_list: ClassList, assignment: str, title: str | None = None) -> GradeColumn:
    header, *below = class_list.heading
    titles = {
        index: match[1]
        for index in range(len(header.cells))
        if (match := ASSIGNMENT_TITLE.fullmatch(header[index]))
    }
    index = _titled(titles, header, title) if title else _choose(titles, assignment)
    maximum = next((row[index] for row in below if parse_number(row[index])), None)
    if maximum is None:
        shown = below[-1][index] if below else ""
        raise ValueError(
            f"gives no Points Possible for {header[index]}: it has “{shown}”, not a plain number above 0"
        )
    cells = {seat.row.line: seat.row[index].upper() for seat in class_list.seats}
    locked = {line: NOT_TO_GRADE[cell] for line, cell in cells.items() if cell in NOT_TO_GRADE}
    return GradeColumn(index, header[index], maximum, locked, ";" if class_list.separator == ";" else ",")


def _choose(titles: dict[int, str], assignment: str) -> int:
    """`hw8` is the column `Hw 8`, or else `Hw 8: Titanic`, or else the only one, unless that is `Hw 7`."""
    if not titles:
        raise ValueError("has no assignment's column. Publish the assignment in Canvas, and export again")
    wanted, numbers = squashed(assignment), _numbers(assignment)
    same = [index for index, title in titles.items() if squashed(title) == wanted]
    starting = [index for index, title in titles.items() if wanted in _beginnings(title)]
    only = [
        index
        for index, title in titles.items()
        if len(titles) == 1 and (not numbers or _numbers(title)[:1] in ([], numbers[:1]))
    ]
    if len(chosen := same or starting or only) != 1:
        raise ValueError(
            f"does not show which column is {assignment}: it has {', '.join(titles.values())}. "
            'Choose one with --column "TITLE"'
        )
    return chosen[0]


def _titled(titles: dict[int, str], header: Row, wanted: str) -> int:
    """By the title with Canvas's number, or without it. The number outlasts a change of title."""
    number = re.search(r"\([0-9]+\)$", wanted)
    chosen = [
        index
        for index, title in titles.items()
        if (number and header[index].endswith(number[0])) or squashed(title) == squashed(wanted)
    ]
    if len(chosen) != 1:
        shown = ", ".join(header[index] for index in chosen or titles)
        problem = "several columns" if chosen else "no column"
        raise ValueError(f'has {problem} titled “{wanted}”. Choose with --column "TITLE" from: {shown}')
    return chosen[0]


def _beginnings(title: str) -> set[str]:
    parts = words(title)
    return {"".join(parts[:end]) for end in range(1, len(parts))}


def _numbers(text: str) -> list[str]:
    return re.findall(r"[1-9][0-9]*", text)
