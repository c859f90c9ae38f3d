"""What the commands print about a graded class."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from autograder.base.console import console, printable, say, short
from autograder.core.results import ClassResults, Status, StudentResult

WHOLE_CLASS_ROWS = 30  # A larger class lists only the students who need a look.
STYLES = {
    Status.GRADED: "green",
    Status.NEEDS_MARKING: "",
    Status.NEEDS_ATTENTION: "yellow",
    Status.UNREADABLE: "red",
    Status.MISSING: "dim",
    Status.EXCUSED: "dim",
}


def show_class(results: ClassResults) -> None:
    troubled = [
        each for each in results.students if each.status in (Status.NEEDS_ATTENTION, Status.UNREADABLE)
    ]
    listed = results.students if len(results.students) <= WHOLE_CLASS_ROWS else troubled[:WHOLE_CLASS_ROWS]
    if listed:
        console.print(_table(results, listed))
    for student in troubled[:WHOLE_CLASS_ROWS]:
        reasons = [note for note in student.notes if note.attention] or student.notes
        say(f"{student.student_id}: {' '.join(note.text for note in reasons)}")
    counts = Counter(student.status for student in results.students)
    say(", ".join(f"{counts[status]} {status}" for status in Status if counts[status]) + ".")
    if results.strays:
        say(f"Files or work that went to no student: {len(results.strays)}. The class report says why.")


def show_changes(before: ClassResults, after: ClassResults, *, is_dry_run: bool = False) -> None:
    earlier = {student.student_id: student for student in before.students if student.marks}
    pairs = [(earlier[each.student_id], each) for each in after.students if each.student_id in earlier]
    changes = [(old, new, columns) for old, new in pairs if (columns := _changed_columns(old, new))]
    if pairs:
        verb = "would change" if is_dry_run else "changed"
        say(f"Scores {verb} for {len(changes)} of the students:" if changes else f"No earlier score {verb}.")
    for old, new, columns in changes:
        change = f"{_number(old.total)} → {_number(new.total)} ({', '.join(columns)})"
        difference = round((new.total or 0) - (old.total or 0), 4) + 0
        say(f"  {new.student_id} {new.name}: {change}, {difference:+g}")


def show_outputs(out: Path, feedback: Path) -> None:
    say(
        "",
        f"Class report  {short(out / 'report.html')}",
        f"Grades        {short(out / 'grades.csv')}",
        f"Feedback      {short(feedback)}, and zipped for upload in {short(out / 'feedback.zip')}",
    )


def _table(results: ClassResults, students: Iterable[StudentResult]) -> Table:
    table = Table("Student", "Name", "Status", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in (f"Auto /{results.auto_max:g}", f"Total /{results.max_points:g}"):
        table.add_column(heading, justify="right")
    for each in students:
        status = Text(each.status, STYLES[each.status])
        table.add_row(
            printable(each.student_id),
            printable(each.name),
            status,
            _number(each.auto_score),
            _number(each.total),
        )
    return table


def _changed_columns(old: StudentResult, new: StudentResult) -> list[str]:
    was, now = ({mark.item.column: mark.points for mark in each.marks} for each in (old, new))
    columns = [name for name in now | was if (was.get(name) or 0) != (now.get(name) or 0)]
    return columns + ["late_penalty"] * (old.late_penalty != new.late_penalty)


def _number(points: float | None) -> str:
    return "" if points is None else f"{points:g}"
