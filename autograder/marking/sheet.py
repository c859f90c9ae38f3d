"""The hand marks as a sheet, for a marker who cannot reach the marking site."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode

from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.base.names import id_key, squashed
from autograder.lms.sheets import BOM, as_text, csv_line, encoding_remarks, read_sheets
from autograder.marking import book
from autograder.marking.answers import Question, Work, work_version
from autograder.marking.book import Answer
from autograder.marking.desk import Classwork, Move

COLUMNS = (
    "student_id",
    "question",
    "answer",
    "max",
    "points",
    "comment",
    "note",
    "evidence",
    "rubric",
    "version",
)
MAX_CELL_CHARACTERS = 30_000  # A cell of Excel's holds 32,767.
VERSION = re.compile(r"v(\w{8})-(\w{8})-(\w{8})-(\w{8})")


class RowVersion(NamedTuple):
    """Short digests of what a row held when it was written. The sheet's last column brings them back."""

    answer_id: str
    work: str
    points: str
    comment: str

    @classmethod
    def of(cls, question: Question, answer: Answer, work: Work) -> "RowVersion":
        mark = answer.mark
        of_points = points_digest(mark.points, mark.needs_marking)
        return cls(answer.id[:8], work_version(work, question)[:8], of_points, comment_digest(mark.comment))

    def __str__(self) -> str:
        return "v" + "-".join(self)


def points_digest(points: float | None, needs_marking: bool) -> str:
    return digest([f"{points if points is None else round(float(points), 4)} {needs_marking}"])[:8]


def comment_digest(comment: str) -> str:
    return digest(unicodedata.normalize("NFKC", comment).split())[:8]


def write_sheet(classwork: Classwork, path: Path) -> int:
    """Returns the number of rows. They go by question, with like answers together."""
    with classwork.book.opened():
        rows = [
            row
            for each in classwork.questions.values()
            if each.item.is_manual
            for row in _rows(classwork, each)
        ]
    write_whole(path, BOM + "".join(csv_line(map(as_text, row)) for row in (COLUMNS, *rows)))
    return len(rows)


def answer_cell(work: Work) -> str:
    return _shortened(work.text)


def _rows(classwork: Classwork, question: Question) -> Iterator[list[str]]:
    items = (f"({item.points:g}) {item.text}" for item in classwork.book.rubric(question).items)
    rubric = "\n".join([question.rubric.guidance, *items]).strip()
    for answer in classwork.in_like_order(question):
        work, mark = classwork.work(question, answer).if_readable(), answer.mark
        evidence = [*work.answer, *(cell for group in work.evidence.values() for cell in group)]
        variant = [f"Variant {work.variant}"] if work.variant else []
        yield [
            answer.student_id,
            question.item.column,
            answer_cell(work),
            f"{question.item.max_points:g}",
            "" if mark.points is None or mark.needs_marking else f"{mark.points:g}",
            mark.comment,
            _note(answer),
            _shortened("\n".join([*variant, *_printed(evidence)])),
            rubric,
            str(RowVersion.of(question, answer, work)),
        ]


def _note(answer: Answer) -> str:
    mark = answer.mark
    if mark.needs_marking and mark.points is not None:
        return f"Mark again: it changed after it was given {mark.points:g}."
    if mark.points is None and answer.auto_score is not None:
        return f"No answer, so it scores {answer.auto_score:g}."
    return "A marker wants to come back to this." if mark.stored.come_back else ""


def _printed(some: Iterable[NotebookNode]) -> Iterator[str]:
    for output in (output for cell in some for output in cell.get("outputs", ())):
        forms = output.get("data", {})
        if any(kind.startswith("image/") for kind in forms):
            yield "[A picture. The student's feedback page shows it.]"
        elif output.output_type == "error":
            yield f"{output.ename}: {output.evalue}"
        else:
            yield str(output.get("text") or forms.get("text/plain", "")).rstrip()


def _shortened(text: str) -> str:
    text = text.replace("\0", "")
    return (
        text if len(text) <= MAX_CELL_CHARACTERS else f"{text[:MAX_CELL_CHARACTERS]} [The rest is left out.]"
    )


# Taking back a filled sheet of marks. Every row is checked before any mark is changed.

NEEDED = {"student_id", "question", "points"}
LISTED_FAULTS = 20
ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)  # As Excel saves a long number.
FORMULA_ERROR = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|N/A|ERROR!)|Err:\d+")


@dataclass
class Loading:
    moves: list[Move] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # Rows that were filled in, but are out of date.
    remarks: list[str] = field(default_factory=list)


def load_sheet(classwork: Classwork, path: Path, marker: str) -> Loading:
    with classwork.book.opened(to_write=True):
        loading = _Reader(classwork, marker).read(path)
        for move in loading.moves:
            classwork.book.write(move.answer, move.mark)
    return loading


def has_unloaded_marks(classwork: Classwork, path: Path) -> bool:
    """Whether replacing this sheet could lose someone's work."""
    try:
        with classwork.book.opened():
            loading = _Reader(classwork, "").read(path)
    except CourseError:
        return True
    return bool(loading.moves or loading.skipped)


class _Reader:
    def __init__(self, classwork: Classwork, marker: str) -> None:
        self.classwork, self.marker, self.loading = classwork, marker, Loading()
        self.answers = cache(
            lambda column: {each.student_id: each for each in classwork.answers(classwork.questions[column])}
        )
        self.filled: dict[str, tuple[int, book.Edit]] = {}

    def read(self, path: Path) -> Loading:
        faults = []
        for line, row in _read_rows(path, self.loading.remarks):
            try:
                self._take(line, row)
            except CourseError as fault:
                faults.append(f"  line {line}: {fault}")
        if faults:
            more = [f"  and {len(faults) - LISTED_FAULTS} more."] if faults[LISTED_FAULTS:] else []
            heading = f"Nothing was loaded. Correct these rows of {path}, and load it again:"
            raise CourseError("\n".join([heading, *faults[:LISTED_FAULTS], *more]))
        return self.loading

    def _take(self, line: int, row: dict[str, str]) -> None:
        if not (row["points"] or row["comment"]):
            return
        if not (row["question"] or row["version"] or row["student_id"] in self.classwork.students):
            self.loading.remarks.append(f"line {line} names no answer, and was left out.")
            return
        if row["beyond"]:
            raise CourseError("It has more cells than the header. Is there a comma outside quotes?")
        if FORMULA_ERROR.fullmatch(row["comment"]):
            raise CourseError(
                f"The comment was taken for a formula, and reads {row['comment']}. Type it again."
            )
        question, written = self._question(row["question"]), _version(row["version"])
        answer = self._answer(question, row["student_id"], written)
        work, place = (
            self.classwork.work(question, answer).if_readable(),
            f"line {line}, {answer.student_id}, {question.item.column}",
        )
        edit = _entered(row, answer, written, question.item.max_points)
        change = _change_since(row, written, edit, question, answer, work)
        if edit == book.Edit():
            self.loading.remarks += [f"{place}: {change} The row changes nothing."] if change else []
            return
        first_line, first = self.filled.setdefault(answer.id, (line, edit))
        if first != edit:
            raise CourseError(f"Line {first_line} marks the same answer differently.")
        mark = book.edited(answer, edit, (), question.item.max_points, self.marker)
        if change:
            self.loading.skipped.append(f"{place}: {change}")
        elif first_line == line or all(move.answer.id != answer.id for move in self.loading.moves):
            self.loading.moves.append(Move(answer, mark))

    def _question(self, name: str) -> Question:
        alike = [column for column in self.classwork.questions if column.casefold() == name.casefold()]
        return self.classwork.question(alike[0] if len(alike) == 1 else name or "“”")

    def _answer(self, question: Question, student_id: str, written: RowVersion | None) -> Answer:
        answers, students = self.answers(question.item.column), self.classwork.students
        if written and ROUNDED_ID.fullmatch(student_id):
            found = [each for each in answers.values() if each.id.startswith(written.answer_id)]
        else:
            ids = (
                [student_id]
                if student_id in students
                else [e for e in students if id_key(e) == id_key(student_id)]
            )
            found = [answers[students[each].work_id] for each in ids if students[each].work_id in answers]
        if len(found) != 1:
            raise CourseError(f"No graded work has the student id “{student_id:.60}”.")
        if written and not found[0].id.startswith(written.answer_id):
            raise CourseError(
                f"Its version is not that of {student_id}'s answer to {question.item.column}. "
                "Was one column sorted alone, or the work given to another student?"
            )
        return found[0]


def _read_rows(path: Path, remarks: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows below a header, in every tab that has one."""
    known, has_header = {squashed(name): name for name in COLUMNS}, False
    for sheet in read_sheets(path):
        header: list[str] = []
        remarks += encoding_remarks(sheet, path)
        for row in sheet.rows:
            titles = [known.get(squashed(cell), "") for cell in row.cells]
            if set(titles) >= NEEDED:
                if twice := [name for name in COLUMNS if titles.count(name) > 1]:
                    raise CourseError(f"{path} has two columns named {twice[0]}. Keep one.")
                header, has_header = titles, True
            elif header:
                cells = dict.fromkeys(COLUMNS, "") | dict(
                    zip(header, map(_as_typed, row.cells), strict=False)
                )
                yield row.line, cells | {"beyond": "".join(row.cells[len(header) :]).strip()}
    if not has_header:
        raise CourseError(
            f"{path} has no header with student_id, question and points. `course marks` writes one."
        )


def _as_typed(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return (cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell).strip()


def _version(cell: str) -> RowVersion | None:
    if not (found := VERSION.fullmatch(cell.lower())) and cell:
        raise CourseError("Its version cell has been changed, or its cells have moved to other columns.")
    return RowVersion(*found.groups()) if found else None


def _entered(row: dict[str, str], answer: Answer, written: RowVersion | None, max_points: float) -> book.Edit:
    """What the marker typed: not what the sheet was written with, nor what the gradebook already has."""
    mark, edit = answer.mark, book.Edit()
    if row["points"]:
        known = (points_digest(mark.points, mark.needs_marking), written and written.points)
        if points_digest(book.parse_points(row["points"]), False) not in known:
            book.points_within(row["points"], max_points)
            edit.score = book.Score(points=str(book.parse_points(row["points"])))
    if comment := row["comment"]:
        known = (comment_digest(mark.comment), written and written.comment)
        if comment_digest(comment) not in known and not _is_saved_form(comment, mark.comment):
            edit.comment = comment
    return edit


def _change_since(
    row: dict[str, str],
    written: RowVersion | None,
    edit: book.Edit,
    question: Question,
    answer: Answer,
    work: Work,
) -> str:
    """What has changed in the gradebook since the sheet was written, as far as it bears on this row."""
    mark, now = answer.mark, RowVersion.of(question, answer, work)
    is_untouched = edit == book.Edit()
    if (
        written.work != now.work
        if written
        else row["answer"] and not _is_saved_form(row["answer"], answer_cell(work))
    ):
        return "The answer has changed since the sheet was written."
    if edit.score and row["max"] and book.parse_points(row["max"]) != round(question.item.max_points, 4):
        return f"The question now has {question.item.max_points:g} points."
    given = "no mark" if mark.points is None else f"{mark.points:g}"
    given += f", from {mark.stored.marker}" if mark.stored.marker else ""
    if not written:
        if (edit.score and mark.points is not None and not mark.needs_marking) or (
            edit.comment and mark.comment
        ):
            return f"It has been marked ({given}), and the row has no version to show that the marker knew."
        return ""
    is_old_mark = row["points"] and points_digest(book.parse_points(row["points"]), False) != now.points
    if written.points != now.points and (edit.score or (is_untouched and is_old_mark)):
        return f"The mark has changed since the sheet was written, to {given}."
    if written.comment != now.comment and edit.comment:
        return "The comment has changed since the sheet was written."
    return ""


def _is_saved_form(cell: str, original: str) -> bool:
    """A sheet that is not saved as Unicode has ? for each character that it cannot hold."""
    saved, whole = ("".join(each.split()) for each in (cell, original))
    pairs = zip(saved, whole, strict=False)
    return len(saved) == len(whole) and all(a == b or (a == "?" and not b.isascii()) for a, b in pairs)
