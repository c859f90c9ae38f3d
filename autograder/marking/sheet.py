"""The hand marks as a sheet: to fill in, or to bring the marks from a copy of the work folder."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cache
from itertools import takewhile
from operator import eq
from pathlib import Path

from nbformat import NotebookNode
from pydantic import BaseModel, ValidationError

from autograder.base.errors import CourseError
from autograder.base.names import id_key, squashed
from autograder.grading.record.marks import StoredMark, StoredRubric
from autograder.grading.report.rendering import SAVED_LABEL, counted, saved_outputs
from autograder.lms.sheets import as_text, encoding_remarks, read_sheets, refuse_rows, write_csv
from autograder.marking.answers import SourceQuestion
from autograder.marking.classwork import (
    Classwork,
    Conflict,
    HandMark,
    MarkEdit,
    MarkVersion,
    StudentAnswer,
    TypedPoints,
    comment_digest,
    parse_points,
    points_digest,
    points_within,
    who_gave,
)

COLUMNS = (
    *("student_id", "question", "answer", "max", "points", "comment"),
    *("note", "evidence", "rubric", "version", "history"),
)
MAX_CELL_CHARACTERS = 30_000  # A cell of Excel's holds 32,767.
# The start of the grade's id, and then the `work`, `points` and `comment` of a `MarkVersion`.
VERSION = re.compile(r"v(\w{8})-(\w{8})-(\w{8})-(\w{8})")
UNMARKED = {part: [stamp] for part, stamp in HandMark(StoredMark(), True, "").stamps().items()}


class MarkHistory(BaseModel):
    """The last column: the whole mark as the sheet's work folder had it, and the states that led to it."""

    mark: HandMark
    parts: dict[str, list[str]]
    rubric: StoredRubric | None = None
    of_rubric: list[str] = []


def write_sheet(classwork: Classwork, path: Path) -> int:
    """Returns the number of rows. They go by question, with like answers together."""
    with classwork.opened():
        rows = [row for each in classwork.questions.values() for row in _rows(classwork, each)]
    write_csv(path, [map(as_text, row) for row in (COLUMNS, *rows)])
    return len(rows)


def _rows(classwork: Classwork, question: SourceQuestion) -> Iterator[list[str]]:
    """An automatic question has a row only where a marker has been at work."""
    is_manual, stored = question.item.is_manual, classwork.stored_rubric(question)
    items = (f"({item.points:g}) {item.text}" for item in classwork.rubric(question).items)
    rubric = "\n".join([question.rubric.guidance, *items]).strip()
    of_rubric = classwork.rubric_history(question)
    for answer in classwork.in_like_order(question) if is_manual else classwork.answers(question):
        mark, parts = answer.mark, {part: classwork.history(answer, part) for part in UNMARKED}
        if parts == UNMARKED and not is_manual:
            continue
        work, version = classwork.cells(answer), classwork.version(answer)
        work.require_readable()
        variant = [f"Variant {work.variant}"] if work.variant else []
        history = MarkHistory(mark=mark, parts=parts, rubric=stored, of_rubric=of_rubric)
        yield [
            answer.student_id,
            question.item.column,
            _shortened(work.text),
            f"{question.item.max_points:g}",
            "" if mark.points is None or mark.needs_marking else f"{mark.points:g}",
            mark.comment,
            _note(answer),
            _shortened("\n".join([*variant, *_printed(work.shown)])),
            rubric,
            f"v{answer.id[:8]}-{version.work}-{version.points}-{version.comment}",
            # In ASCII, which every code page keeps.
            "" if parts == UNMARKED else json.dumps(history.model_dump(mode="json", exclude_defaults=True)),
        ]


def _note(answer: StudentAnswer) -> str:
    mark = answer.mark
    if mark.needs_marking and mark.points is not None:
        cause = "it changed" if mark.needs_manual_grade else "the rubric got a new item"
        return f"Mark again: {cause} after it was given {mark.points:g}."
    if mark.stored.come_back:
        return "A marker wants to come back to this."
    if mark.points is None:
        return "" if answer.auto_score is None else f"With no mark, it scores {answer.auto_score:g}."
    return f"Marked by {mark.stored.marker}." if mark.stored.marker else ""


def _printed(some: Iterable[NotebookNode]) -> Iterator[str]:
    for cell in some:
        yield from map(_as_words, cell.get("outputs", ()))
        if saved := saved_outputs(cell):
            yield from (f"[{SAVED_LABEL}]", *map(_as_words, saved))


def _as_words(output: NotebookNode) -> str:
    forms = output.get("data", {})
    if any(kind.startswith("image/") for kind in forms):
        return "[A picture. The student's feedback page shows it.]"
    if output.output_type == "error":
        return f"{output.ename}: {output.evalue}"
    return str(output.get("text") or forms.get("text/plain", "")).rstrip()


def _shortened(text: str) -> str:
    text = text.replace("\0", "")
    return text[:MAX_CELL_CHARACTERS] + (" [The rest is left out.]" if text[MAX_CELL_CHARACTERS:] else "")


# Taking a sheet back. It is one transaction, so one wrong row leaves every mark as it was.

NEEDED = {"student_id", "question", "points"}
ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)  # As Excel saves a long number.
FORMULA_ERROR = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|N/A|ERROR!)|Err:\d+")


class Newer(Enum):
    """Which side has changed something since the two last agreed."""

    NEITHER = auto()
    GRADEBOOK = auto()
    SHEET = auto()
    BOTH = auto()


def newer(in_sheet: Sequence[str], in_gradebook: Sequence[str]) -> Newer:
    if in_sheet[-1:] == in_gradebook[-1:]:
        return Newer.NEITHER
    last_shared = max(0, sum(takewhile(bool, map(eq, in_sheet, in_gradebook))) - 1)
    sheet_knew = in_gradebook[-1] in in_sheet[last_shared:]
    gradebook_knew = not in_sheet or in_sheet[-1] in in_gradebook[last_shared:]
    if sheet_knew == gradebook_knew:
        return Newer.BOTH
    return Newer.SHEET if sheet_knew else Newer.GRADEBOOK


def load_sheet(classwork: Classwork, path: Path, marker: str) -> "LoadedSheet":
    with classwork.opened(to_write=True):
        return LoadedSheet(classwork, path, marker)


def has_unloaded_marks(classwork: Classwork, path: Path) -> bool:
    """Whether replacing this sheet could lose someone's work."""
    with classwork.opened(to_write=True):
        try:
            loaded = LoadedSheet(classwork, path, "")
        except CourseError:
            return True
        finally:
            classwork.gradebook.db.rollback()
    return bool(loaded.changed or loaded.conflicts)


class LoadedSheet:
    def __init__(self, classwork: Classwork, path: Path, marker: str) -> None:
        self.classwork, self.marker = classwork, marker
        self.changed = 0  # How many answers got a new mark or comment.
        self.conflicts: list[str] = []
        self.remarks: list[str] = []
        self._typed: dict[str, tuple[int, MarkEdit]] = {}  # By answer, the first line that marks it.
        self._answer_ids = cache(
            lambda name: {each.student_id: each.id for each in classwork.answers(classwork.questions[name])}
        )
        faults = []
        for line, row in _read_rows(path, self.remarks):
            try:
                self._take(line, row)
            except Conflict as conflict:
                self.conflicts.append(f"line {line}, {row['student_id']}, {row['question']}: {conflict}")
            except CourseError as fault:
                faults.append(f"line {line}: {fault}")
        refuse_rows(f"Nothing was loaded. Correct these rows of {path}, and load it again:", faults)

    def _take(self, line: int, row: dict[str, str]) -> None:
        if not (row["points"] or row["comment"] or row["history"]):
            return
        if not (row["question"] or row["version"] or row["student_id"] in self.classwork.students):
            self.remarks.append(f"line {line} names no answer, and was left out.")
            return
        _check_cells(row)
        question, history = self._question(row["question"]), _history(row["history"])
        if history:
            self._take_rubric(question, history)
        answer = self._answer(question, row)
        now = self.classwork.version(answer)
        seen = _version(row, now, answer, self.classwork.cells(answer).text)
        edit = _typed(row, seen, history.mark.comment if history else answer.mark.comment)
        if edit != MarkEdit():
            first_line, first = self._typed.setdefault(answer.id, (line, edit))
            if first != edit:
                raise CourseError(f"Line {first_line} marks the same answer differently.")
        history = history or self._from_older_sheet(row, answer)
        sides = self._compare(row, answer, history)
        # The sheet has seen what its own work folder once had, and nothing that was given here since.
        for part, name in (("score", "points"), ("comment", "comment")):
            known = {Newer.SHEET: getattr(now, name), Newer.BOTH: ""}.get(sides[part], getattr(seen, name))
            seen = seen.model_copy(update={name: known})
        brought = {part for part, side in sides.items() if side in (Newer.SHEET, Newer.BOTH)}
        mark = self._with_parts(question, answer.mark, history, brought)
        mark = self.classwork.edited(replace(answer, mark=mark), edit, self.marker)
        if edit.score and now.points == points_digest(mark.points, mark.needs_marking):
            mark = replace(mark, stored=answer.mark.stored)  # The same points keep their ticks.
        if mark != answer.mark and self.classwork.give(answer, mark, seen):
            self.changed += 1
            for part in brought:
                self.classwork.set_history(answer, part, history.parts[part])
        elif sides["score"] is Newer.GRADEBOOK and _points_in(row) not in (None, mark.points):
            place = f"line {line}, {answer.student_id}, {question.item.column}"
            self.remarks.append(f"{place}: {who_gave(mark)} The row changes nothing.")

    def _compare(self, row: dict[str, str], answer: StudentAnswer, history: MarkHistory) -> dict[str, Newer]:
        """A cell that has been emptied by hand brings nothing."""
        theirs = history.mark
        emptied = {
            "score": not row["points"] and theirs.points is not None and not theirs.needs_marking,
            "comment": not row["comment"] and bool(theirs.comment),
        }
        given = {part: stamps for part, stamps in history.parts.items() if not emptied.get(part)}
        return {part: newer(given.get(part, ()), self.classwork.history(answer, part)) for part in UNMARKED}

    def _from_older_sheet(self, row: dict[str, str], answer: StudentAnswer) -> MarkHistory:
        """With no history, a row may still fill what has always been empty in this gradebook."""
        points = _points_in(row)
        stored = StoredMark(points=points, adjustment=points or 0, marker=self.marker)
        mark = HandMark(stored, points is None, row["comment"] if answer.comment_id else "")
        history = self.classwork.history
        empty = (part for part in ("score", "comment") if history(answer, part) == UNMARKED[part])
        return MarkHistory(mark=mark, parts={part: [*UNMARKED[part], mark.stamps()[part]] for part in empty})

    def _take_rubric(self, question: SourceQuestion, history: MarkHistory) -> None:
        classwork, theirs = self.classwork, history.rubric
        side = newer(history.of_rubric, classwork.rubric_history(question))
        if theirs and (side is Newer.SHEET or not classwork.stored_rubric(question)):
            if theirs.items != classwork.rubric(question).items:
                following = counted(len(classwork.rubric_changes(question, theirs.items)), "mark")
                self.remarks.append(
                    f"The sheet changes the rubric of {question.item.column}, and with it {following} here."
                )
            classwork.change_rubric(question, theirs, history.of_rubric)

    def _with_parts(
        self, question: SourceQuestion, mark: HandMark, history: MarkHistory, parts: set[str]
    ) -> HandMark:
        source = {part: history.mark if part in parts else mark for part in UNMARKED}
        stored = self._by_our_rubric(question, history) if "score" in parts else mark.stored
        return HandMark(
            stored.model_copy(update={"come_back": source["come_back"].stored.come_back}),
            source["score"].needs_manual_grade,
            source["comment"].comment,
            source["extra_credit"].extra_credit,
        )

    def _by_our_rubric(self, question: SourceQuestion, history: MarkHistory) -> StoredMark:
        stored, max_points = history.mark.stored, question.item.max_points
        ours, theirs = self.classwork.rubric(question).items, history.rubric.items if history.rubric else ()
        ticked = {(item.key, item.text) for item in theirs if item.key in (stored.ticked or ())}
        is_disputed = newer(history.of_rubric, self.classwork.rubric_history(question)) is Newer.BOTH
        if is_disputed and not ticked <= {(item.key, item.text) for item in ours}:
            raise Conflict("The rubric was changed on both computers, and an item that it ticks is not here.")
        stored = stored.with_rubric(ours, {item.key for item in theirs}, max_points)
        points_within(f"{stored.points or 0:.10g}", max_points)
        return stored

    def _question(self, name: str) -> SourceQuestion:
        alike = [column for column in self.classwork.questions if column.casefold() == name.casefold()]
        return self.classwork.question(alike[0] if len(alike) == 1 else name or "“”")

    def _answer(self, question: SourceQuestion, row: dict[str, str]) -> StudentAnswer:
        by_work, students = self._answer_ids(question.item.column), self.classwork.students
        typed, written = row["student_id"], VERSION.fullmatch(row["version"].lower())
        if written and ROUNDED_ID.fullmatch(typed):
            found = {each for each in by_work.values() if each.startswith(written[1])}
        else:
            key = id_key(typed)
            alike = (each for each in students.values() if key in map(id_key, (each.student_id, *each.ids)))
            named = [students[typed]] if typed in students else alike
            found = {by_work[each.work_id] for each in named if each.work_id in by_work}
        if len(found) != 1:
            ids = (each.id for each in self.classwork.all_answers(question))
            if written and any(each.startswith(written[1]) and each not in by_work.values() for each in ids):
                raise Conflict("This work has been set aside since, or its student excused.")
            raise CourseError(f"No graded work has the student id “{typed:.60}”.")
        answer = self.classwork.answer(question, found.pop())
        # The same work has other ids in a work folder that graded it by itself.
        work = self.classwork.cells(answer).version()
        if written and not answer.id.startswith(written[1]) and written[2] != work:
            raise CourseError(
                f"Its version is not that of {typed}'s answer to {question.item.column}. "
                "Was one column sorted alone, or the work given to another student?"
            )
        return answer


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
                cells = defaultdict(str, zip(header, map(_as_typed, row.cells), strict=False))
                yield row.line, cells | {"beyond": "".join(row.cells[len(header) :]).strip()}
    if not has_header:
        advice = "`course marks` writes one."
        raise CourseError(f"{path} has no header with student_id, question and points. {advice}")


def _as_typed(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return (cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell).strip()


def _check_cells(row: dict[str, str]) -> None:
    if row["beyond"]:
        raise CourseError("It has more cells than the header. Is there a comma outside quotes?")
    if FORMULA_ERROR.fullmatch(row["comment"]):
        raise CourseError(f"The comment was taken for a formula, and reads {row['comment']}. Type it again.")
    if row["version"] and not VERSION.fullmatch(row["version"].lower()):
        raise CourseError("Its version cell has been changed, or its cells have moved to other columns.")


def _points_in(row: dict[str, str], column: str = "points") -> float | None:
    return parse_points(row[column]) if row[column] else None


def _history(cell: str) -> MarkHistory | None:
    try:
        return MarkHistory.model_validate_json(cell) if cell else None
    except ValidationError:
        raise CourseError("Its history cell has been changed. Empty it to load the row without it.") from None


def _version(row: dict[str, str], now: MarkVersion, answer: StudentAnswer, text: str) -> MarkVersion:
    """A row with no version has seen no mark and no comment, so it replaces none."""
    max_points = _points_in(row, "max")
    if written := VERSION.fullmatch(row["version"].lower()):
        return MarkVersion(work=written[2], points=written[3], comment=written[4], max_points=max_points)
    is_same_work = not row["answer"] or _is_saved_form(row["answer"], _shortened(text))
    is_open = answer.mark.points is None or answer.mark.needs_marking
    work, points = now.work if is_same_work else "", now.points if is_open else ""
    return MarkVersion(work=work, points=points, comment=comment_digest(""), max_points=max_points)


def _typed(row: dict[str, str], written: MarkVersion, comment: str) -> MarkEdit:
    """What the marker typed, which is not what the sheet was written with."""
    edit = MarkEdit()
    if row["points"] and points_digest(points := parse_points(row["points"]), False) != written.points:
        edit.score = TypedPoints(points=f"{points:.10g}")
    cell = row["comment"]
    if cell and comment_digest(cell) != written.comment and not _is_saved_form(cell, comment):
        edit.comment = cell
    return edit


def _is_saved_form(cell: str, original: str) -> bool:
    """A sheet that is not saved as Unicode has ? for each character that it cannot hold."""
    saved, whole = ("".join(each.split()) for each in (cell, original))
    pairs = zip(saved, whole, strict=False)
    return len(saved) == len(whole) and all(a == b or (a == "?" and not b.isascii()) for a, b in pairs)
