"""What the command prints."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from autograder.results import ClassResults, Status, StudentResult

WHOLE_CLASS_ROWS = 30  # A larger class lists only the students who need a look.
STYLES = {
    Status.GRADED: "green",
    Status.NEEDS_MARKING: "",
    Status.NEEDS_ATTENTION: "yellow",
    Status.UNREADABLE: "red",
    Status.MISSING: "dim",
}
Step = TypeVar("Step")

console = Console(markup=False, highlight=False, emoji=False)


def say(*lines: str) -> None:
    for line in lines:
        console.print(_printable(line), soft_wrap=True)


def progress_bar(steps: Iterable[Step], total: int) -> Iterator[Step]:
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    # No refreshing thread, because the workers are forked while the bar is showing.
    with progress.Progress("Grading", *columns, console=console, auto_refresh=False) as bar:
        task = bar.add_task("", total=total)
        bar.refresh()
        for step in steps:
            yield step
            bar.update(task, advance=1, refresh=True)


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
        say(f"Files that went to no student: {len(results.strays)}. The class report gives the reasons.")


def show_changes(before: ClassResults, after: ClassResults) -> None:
    earlier = {student.student_id: student for student in before.students if student.marks}
    pairs = [(earlier[each.student_id], each) for each in after.students if each.student_id in earlier]
    changes = [(old, new, columns) for old, new in pairs if (columns := _changed_columns(old, new))]
    if pairs:
        say(f"Scores changed for {len(changes)} of the students:" if changes else "No earlier score changed.")
    for old, new, columns in changes:
        change = f"{_number(old.total)} → {_number(new.total)} ({', '.join(columns)})"
        say(f"  {new.student_id} {new.name}: {change}")


def show_outputs(out: Path, feedback: Path) -> None:
    say(
        "",
        f"Class report  {short(out / 'report.html')}",
        f"Grades        {short(out / 'grades.csv')}",
        f"Feedback      {short(feedback)}, and zipped for upload in {short(out / 'feedback.zip')}",
    )


def short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _table(results: ClassResults, students: Iterable[StudentResult]) -> Table:
    table = Table("Student", "Name", "Status", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in (f"Auto /{results.auto_max:g}", f"Total /{results.max_points:g}"):
        table.add_column(heading, justify="right")
    for each in students:
        status = Text(each.status, STYLES[each.status])
        table.add_row(
            _printable(each.student_id),
            _printable(each.name),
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


def _printable(text: str) -> str:
    """A student's text must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
