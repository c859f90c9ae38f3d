"""The hand marks as a sheet, for a marker who cannot reach the marking site."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode

from autograder.base.files import digest, write_whole
from autograder.lms.sheets import BOM, as_text, csv_line
from autograder.marking.book import Answer
from autograder.marking.classwork import Classwork
from autograder.marking.questions import Question
from autograder.marking.work import Work, work_version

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
