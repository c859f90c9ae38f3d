"""Canvas: "Download Submissions", "Re-Upload Submissions", and the gradebook export."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from autograder.base.names import squashed, words
from autograder.core.accounts import Account
from autograder.lms import sheets
from autograder.lms.class_list import ClassList, GradeColumn, Label, Member, Tops
from autograder.lms.sheets import Row, Sheet, parse_number

NAME = "Canvas"
ANONYMOUS = "anon_"  # It starts the account of work that is graded anonymously.
# In a name Canvas keeps Ruby's word characters. Unlike Python's, they include combining marks.
FILE_NAME = re.compile(
    r"(?:(?P<late_anon>LATE_)?(?P<anon>anon_[A-Za-z0-9]{1,12})|(?P<name>[\w\x80-\U0010ffff]*?)(?P<late>_LATE|_late)?_(?P<user>[1-9][0-9]*))"
    r"_(?:(?P<attachment>[1-9][0-9]*)_(?P<file>.+)|(?P<page>(?:text|link)\.html))",
    re.DOTALL,
)
ASSIGNMENT_TITLE = re.compile(r"(.+) \([0-9]+\)")
TEST_STUDENT = ("studenttest", "teststudent")
STUDENT_TITLES = (
    *("Student", "FirstName", "LastName", "ID", "SIS User ID", "SIS Login ID"),
    *("Integration ID", "Root Account", "Section"),
)
EXCUSED = "EX"
NOT_TO_GRADE = {EXCUSED: "excused in Canvas", "N/A": "not assigned this work in Canvas"}
RENAMED_PAGES = (
    "Canvas names each re-uploaded feedback page after the student's own file, so tell students to change "
    "its ending from .ipynb to .html."
)
UNPOSTED = (
    "Canvas imports no grade for an anonymous assignment until its grades are posted. Post them and export "
    "again, or send them with `course connect`"
)


def read_labels(tops: Tops, notebooks: Sequence[str]) -> dict[str, Label]:
    """Canvas's names are only words and numbers, so `ada_812345_2_titanic.ipynb` needs ruling out."""
    readings = {
        name: [
            label
            for label in _readings(name)
            if ("." in label.rest or files[0].is_notebook)
            and not f"{label.order}_{label.rest}".startswith(tuple(notebooks))
        ]
        for name, files in tops.items()
    }
    labels = _likeliest({name: each for name, each in readings.items() if each}, tuple(notebooks))
    # An attachment id is one file's. It comes twice only where the members of a group each have a copy.
    uploads = {
        (label.order, label.rest, tuple(file.checksum for file in tops[name]))
        for name, label in labels.items()
        if label.order
    }
    accounts = {(label.account.id, label.account.name) for label in labels.values()}
    with_notebooks = [name for name, files in tops.items() if any(file.is_notebook for file in files)]
    is_canvas = (
        len({order for order, _, _ in uploads}) == len(uploads)
        and len(dict(accounts)) == len(accounts)
        and 2 * sum(name in labels for name in with_notebooks) >= len(with_notebooks)
    )
    return labels if is_canvas else {}


def read_label(file_name: str) -> Label | None:
    if not (match := FILE_NAME.fullmatch(file_name)):
        return None
    # Canvas takes a file back only with the ids of the user and of one of their attachments.
    prefix = file_name.removesuffix(match["file"]) if match["file"] else ""
    user = match["anon"] or match["user"]
    return Label(
        Account(NAME, user, match["name"] or "", user, prefix),
        match["file"] or match["page"],
        order=int(match["attachment"]) if match["attachment"] else None,
        is_late=bool(match["late"] or match["late_anon"]),
    )


def _readings(file_name: str) -> list[Label]:
    """`team_1_12_900_p.ipynb` is from user 1, or else from user 12 for the group `Team_1`."""
    if not (first := read_label(file_name)):
        return []
    name = f"{first.account.name}_{first.account.id}"
    if not file_name.startswith(f"{name}_") or not (second := read_label(file_name.removeprefix(name))):
        return [first]
    account = replace(
        second.account, name=name, prefix=second.account.prefix and name + second.account.prefix
    )
    return [first] if second.account.name else [first, replace(second, account=account)]


def _likeliest(readings: dict[str, list[Label]], notebooks: tuple[str, ...]) -> dict[str, Label]:
    """One class's attachment ids lie close together. Groups are numbered from 1, under one word."""
    certain = [each[0].order for each in readings.values() if len(each) == 1 and each[0].order]
    usual = math.log(median(certain)) if certain else 0
    numbers = Counter(
        name for name, _ in {(each[0].account.name, each[0].account.id) for each in readings.values()}
    )

    def choose(first: Label, second: Label) -> Label:
        if usual and second.order:
            return min(first, second, key=lambda label: abs(math.log(label.order or 1) - usual))
        is_numbered = numbers[first.account.name] > 1 or second.rest.startswith(notebooks) or not second.order
        return second if is_numbered and int(first.account.id) < min(1000, first.order or 0) else first

    return {name: choose(*each) if each[1:] else each[0] for name, each in readings.items()}


def read_class_list(sheet: Sheet) -> ClassList | None:
    for position, header in enumerate(sheet.rows[:20]):
        user = sheets.find_column(header, ["ID"])
        ids = sheets.find_columns(header, ["SIS User ID", "SIS Login ID"])
        names = sheets.find_columns(header, ["Student", "FirstName", "LastName"])
        if user is None or not ids or not names:
            continue
        rows, group = sheet.rows[position + 1 :], sheets.find_column(header, sheets.GROUP)
        named = {row: " ".join(row[each] for each in names) for row in rows if row[user]}
        members = tuple(
            Member(
                (Account(NAME, row[user], name, row[user]),),
                name,
                tuple(filter(None, (row[each] for each in ids))),
                group=row[group],
                row=row,
            )
            for row, name in named.items()
            if squashed(name) not in TEST_STUDENT
        )
        heading = (header, *(row for row in rows if not named or row.line < next(iter(named)).line))
        return ClassList(NAME, members, False, (), heading, tuple(names), sheet.separator)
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
    cells = {member.row.line: member.row[index].upper() for member in class_list.members}
    if set(cells.values()) == {"N/A"}:
        raise ValueError(f"has only N/A under {header[index]}. {UNPOSTED}")
    needed = {index, *sheets.find_columns(header, STUDENT_TITLES)}
    return GradeColumn(
        index,
        header[index],
        maximum,
        {line: NOT_TO_GRADE[cell] for line, cell in cells.items() if cell in NOT_TO_GRADE},
        ";" if class_list.separator == ";" else ",",
        tuple(column for column in range(len(header.cells)) if column not in needed),
        EXCUSED,
        (RENAMED_PAGES,),
        "Some grades include a late penalty. If Canvas has a late policy too, turn one of the two off first.",
    )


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
