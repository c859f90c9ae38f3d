"""Marks that were given elsewhere, such as a paper exam's, taken from a sheet. Every row is checked first."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.names import folded, id_key, listing, safe_name, squashed, words
from autograder.core.course import Course
from autograder.core.record import ImportedMark
from autograder.core.results import ClassResults
from autograder.grading.export import Export, current_results, graded_names, read_people, store_imported
from autograder.grading.intake.people import People
from autograder.grading.record.database import read_gradebook
from autograder.lms import sheets
from autograder.lms.roster import Enrolled, read_rows
from autograder.lms.sheets import Row, Sheet, parse_number, refuse_rows

MAX_POINTS = 1_000_000
NAME = re.compile(r"\w[\w -]{0,59}")
RESERVED = ("term", "statements")  # The term's own outputs have these names.
MARK_TITLES = ("mark", "marks", "score", "points", "grade", "result", "分數", "分数", "成績", "成绩")
NO_MARK_TITLES = (*sheets.STUDENT_NUMBER, *sheets.LOGIN, *sheets.GROUP, "id", "no", "section", "seat", "year")
SPELLED: dict[str, ImportedMark | None] = {
    **dict.fromkeys(("absent", "abs", "missing", "noshow", "缺考", "缺席")),
    **dict.fromkeys(("excused", "ex", "exempt"), "excused"),
}
SUMMARY = re.compile(r"((class|overall|group) )?(average|avg|mean|median|total|max\w*|min\w*)|平均\w*|")
STATED_MAXIMUM = re.compile(r"(?:(?<!\d)/|\bout of|\bpts:|\bmax\w*:?)\s*(\d+(?:[.,]\d+)?)", re.IGNORECASE)
MARK = re.compile(r"(?P<points>\d*[.,]?\d+) ?(?:(?P<percent>%)|/ ?(?P<out_of>\d+(?:[.,]\d+)?))?")


def import_sheet(course: Course, name: str, path: Path, max_points: float, title: str | None) -> Export:
    if not 0 < max_points <= MAX_POINTS:
        raise CourseError(f"--max must be above 0, and at most {MAX_POINTS:,}.")
    if not NAME.fullmatch(name) or safe_name(name) != name or folded(name) in RESERVED:
        raise CourseError(
            f"“{name}” cannot be an assignment's name. Use letters, digits, - and _, as in midterm."
        )
    earlier = _imported_before(course, name)
    sheet = ImportedSheet(path, name, max_points, title, read_people(course))
    if earlier and earlier.max_points != max_points:
        kept = (each for each in earlier.students if each.given_grade and each.key not in sheet.marks)
        if ids := [each.student_id for each in kept]:
            raise CourseError(
                f"{name} was out of {earlier.max_points:g}, and these students' marks would stay: "
                f"{listing(ids)}. Give the same --max, or a mark for each of them."
            )
    stored = store_imported(course, name, max_points, sheet.marks, path.name)
    return replace(stored, remarks=(*sheet.remarks, *stored.remarks))


def _imported_before(course: Course, name: str) -> ClassResults | None:
    names, results = course.assignments(), None
    if course.database.exists():
        with read_gradebook(course) as gradebook:
            names += (graded := graded_names(gradebook, course))
            results = current_results(gradebook, course, name) if name in graded else None
    if twin := next((each for each in names if each != name and folded(each) == folded(name)), None):
        raise CourseError(f"There is already a {twin}. Spell it the same way, or choose another name.")
    return results if results and results.is_imported else None


def _students_in(sheet: Sheet) -> tuple[Row, list[tuple[Row, Enrolled]]]:
    """A paper exam's sheet may have names and no ids."""
    if found := read_rows(sheet):
        return found
    for header in sheet.rows[:20]:
        parts = (sheets.GIVEN_NAME, sheets.FULL_NAME, sheets.FAMILY_NAME)
        if columns := [column for titles in parts for column in sheets.find_columns(header, titles)[:1]]:
            rows = sheet.below(header)
            return header, [(row, Enrolled("", " ".join(row[at] for at in columns).strip())) for row in rows]
    raise ValueError("no column holds ids, e-mail addresses or names. Title one `student_id`")


def _marks_column(
    sheet: Sheet,
    header: Row,
    rows: Sequence[tuple[Row, Enrolled]],
    name: str,
    title: str | None,
    max_points: float,
) -> int:
    if class_list := lms.read_class_list(sheet):
        try:
            found = lms.grade_column(class_list, name, title)
        except ValueError as error:
            raise ValueError(f"it {error}") from None
        column, maximum = found.index, found.maximum
    else:
        column = _titled_column(header, title) if title else _likely_column(header, rows, name)
        maximum = next(iter(STATED_MAXIMUM.findall(header[column])), "")
    if maximum and parse_number(maximum) != max_points:
        raise ValueError(f"“{header[column]}” is out of {maximum}, and --max says {max_points:g}")
    return column


def _titled_column(header: Row, title: str) -> int:
    everything = range(len(header.cells))
    same = [each for each in everything if header[each] == title.strip()]
    if len(found := same or _columns_named(header, title)) == 1:
        return found[0]
    raise ValueError(f"no single column is titled “{title}”. {_choice(header, found or everything)}")


def _likely_column(header: Row, rows: Sequence[tuple[Row, Enrolled]], name: str) -> int:
    """The one that has the assignment's name, or else a title such as `Mark`, or else the only numbers."""
    others = sheets.find_columns(header, NO_MARK_TITLES)
    numbers = [
        column
        for column in range(len(header.cells))
        if column not in others
        and any(
            (MARK.fullmatch(row[column]) or squashed(row[column]) in SPELLED)
            and row[column] not in (person.student_id, *person.logins)
            for row, person in rows
        )
    ]
    plain = [each for each in sheets.find_columns(header, MARK_TITLES) if each in numbers]
    named = _columns_named(header, name)
    if len(found := [each for each in named if each in numbers] or named or plain or numbers) == 1:
        return found[0]
    if not found:
        raise ValueError("no column holds marks")
    raise ValueError(f"several columns may hold the marks. {_choice(header, found)}")


def _columns_named(header: Row, name: str) -> list[int]:
    """`quiz1` is the column `Quiz 1`, or else `Assignment: Quiz 1 (Real)`, and never `Quiz 10`."""

    def has_it(title: list[str]) -> bool:
        return any(squashed(name) in accumulate(title[start:]) for start in range(len(title)))

    same = [each for each, title in enumerate(header.cells) if squashed(title) == squashed(name)]
    return same or [each for each, title in enumerate(header.cells) if has_it(words(title))]


def _choice(header: Row, columns: Sequence[int]) -> str:
    titles = [header[each] for each in columns if header[each]]
    return f'Choose with --column "TITLE" from: {listing(titles, 30)}'


class ImportedSheet:
    """From each tab that lists students and has the column, as a workbook may have one for each section."""

    def __init__(self, path: Path, name: str, max_points: float, title: str | None, people: People) -> None:
        self.people, self.max_points = people, max_points
        self.marks: dict[str, ImportedMark | None] = {}  # By key. None: absent.
        self.remarks: list[str] = []
        self._noticed: dict[str, list[str]] = defaultdict(list)
        self._places: dict[str, str] = {}  # Of each student's first row with a mark.
        faults, refusals, tabs = [], [], sheets.read_sheets(path)
        for number, sheet in enumerate(tabs, 1):
            tab = f"tab {number}" if len(tabs) > 1 else ""
            try:
                header, rows = _students_in(sheet)
                column = _marks_column(sheet, header, rows, name, title, max_points)
            except ValueError as error:
                refusals.append(f"{path}{tab and f', {tab},'} cannot be imported: {error}.")
                continue
            self.remarks += sheets.encoding_remarks(sheet, path)
            self.remarks.append(f"The marks are those under “{header[column]}”{tab and f' in {tab}'}.")
            for row, person in rows:
                place = f"{tab and f'{tab}, '}line {row.line}"
                who = f"{person.name} {person.student_id}".strip()
                try:
                    self._take(place, who, person, row[column])
                except CourseError as fault:
                    faults.append(f"{place}, {who}: {fault}")
        if len(refusals) == len(tabs):
            raise CourseError("\n".join(refusals))
        refuse_rows(f"Nothing was imported. Correct these rows of {path}, and give it again:", faults)
        if not self.marks:
            raise CourseError(f"{path} gives no student a mark, so nothing was imported.")
        self.remarks += [*refusals, *(f"{what}: {listing(who)}." for what, who in self._noticed.items())]

    def _take(self, place: str, who: str, person: Enrolled, cell: str) -> None:
        """An empty cell says nothing, so that two markers can each give half of a class."""
        is_empty = squashed(cell) in ("", "na") and not cell.startswith("#")
        is_summary = SUMMARY.fullmatch(" ".join(words(who)))
        # While no student is known, the sheet's ids become the class.
        new_id = "" if is_summary else person.student_id
        key = self._key(person, who) if self.people.present else new_id
        if not key and (is_empty or is_summary):
            self._noticed["Not in the class, and left out"].append(who or place)
        elif not key:
            advice = "Correct the id, delete the row, or add them to the roster."
            raise CourseError(f"This student is unknown. {advice}")
        elif not is_empty:
            mark, first = self._mark(cell), self._places.setdefault(key, place)
            if self.marks.setdefault(key, mark) != mark:
                raise CourseError(f"This student has another mark in {first}.")

    def _key(self, person: Enrolled, who: str) -> str:
        student, namesake = self.people.find_row(person), self.people.find_by_name(person.name)
        if not student:
            return ""
        if namesake and namesake.key != student.key:
            raise CourseError(f"The id is that of {student.name}. Was one column sorted alone?")
        has_id = not person.student_id or id_key(person.student_id) in map(id_key, student.ids)
        if not (has_id or person.accounts):
            self._noticed["Their ids are unknown, so they were found by name"].append(who)
        return student.key

    def _mark(self, cell: str) -> ImportedMark | None:
        if squashed(cell) in SPELLED:
            return SPELLED[squashed(cell)]
        if not (typed := MARK.fullmatch(unicodedata.normalize("NFKC", cell))):
            raise CourseError(f"“{cell:.40}” is not a mark. Write a number from 0 up, `absent` or `excused`.")
        if typed["out_of"] and parse_number(typed["out_of"]) != self.max_points:
            raise CourseError(f"“{cell}” is not out of {self.max_points:g}.")
        points = float(typed["points"].replace(",", ".")) * (self.max_points / 100 if typed["percent"] else 1)
        if (points := round(points, 4)) > self.max_points:
            raise CourseError(f"{cell:.40} is over the maximum of {self.max_points:g}.")
        return points
