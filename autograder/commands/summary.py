"""What the commands print about a graded class."""

from collections import Counter
from collections.abc import Iterable

from rich import box
from rich.table import Table
from rich.text import Text

from autograder.base.console import console, printable, say, short
from autograder.core.course import Course
from autograder.core.results import ClassResults, Status, StudentResult
from autograder.grading.export import FEEDBACK_ZIP, Changes, Export

WHOLE_CLASS_ROWS = 30  # A larger class lists only the students who need a look.
TROUBLED = (Status.NEEDS_ATTENTION, Status.UNREADABLE)
STYLES = {
    Status.GRADED: "green",
    Status.NEEDS_MARKING: "",
    Status.NEEDS_ATTENTION: "yellow",
    Status.UNREADABLE: "red",
}


def show_class(results: ClassResults) -> None:
    troubled = [each for each in results.students if each.status in TROUBLED][:WHOLE_CLASS_ROWS]
    if listed := results.students if len(results.students) <= WHOLE_CLASS_ROWS else troubled:
        console.print(_table(results, listed))
    for student in troubled:
        reasons = [note for note in student.notes if note.attention] or student.notes
        say(f"{student.student_id}: {' '.join(note.text for note in reasons)}")
    counts = Counter(student.status for student in results.students)
    say(", ".join(f"{counts[status]} {status}" for status in Status if counts[status]) + ".")
    if results.unowned:
        say(f"Files or work that went to no student: {len(results.unowned)}. The class report says why.")


def show_changes(changes: Changes, *, is_dry_run: bool = False) -> None:
    """By assignment. It is named if the command has reached several."""
    verb = "would change" if is_dry_run else "changed"
    if changes and not any(changes.values()):
        say(f"No earlier score {verb}.")
    for name, moved in changes.items():
        if moved:
            say(f"Scores {verb} for {len(moved)} of the students{f' in {name}' * (len(changes) > 1)}:")
        for each in moved:
            totals = " → ".join(_number(total) or "no total" for total in (each.before, each.after))
            causes = f" ({', '.join(each.causes)})" if each.causes else ""
            difference = round((each.after or 0) - (each.before or 0), 4) + 0
            say(f"  {each.student_id} {each.name}: {totals}{causes}, {difference:+g}")


def show_export(exported: Export) -> None:
    show_class(exported.results)
    say(*exported.remarks)
    show_changes({name: each for name, each in exported.changes.items() if each})


def show_outputs(course: Course, name: str) -> None:
    out, feedback = course.out(name), short(course.workdir / "feedback")
    say("", f"Class report  {short(out / 'report.html')}", f"Grades        {short(out / 'grades.csv')}")
    say(f"Feedback      {feedback}, and zipped for upload in {short(out / FEEDBACK_ZIP)}")


def _table(results: ClassResults, students: Iterable[StudentResult]) -> Table:
    table = Table("Student", "Name", "Status", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in (f"Auto /{results.auto_max:g}", f"Total /{results.max_points:g}"):
        table.add_column(heading, justify="right")
    for each in students:
        status, points = Text(each.status, STYLES.get(each.status, "dim")), (each.auto_score, each.total)
        table.add_row(printable(each.student_id), printable(each.name), status, *map(_number, points))
    return table


def _number(points: float | None) -> str:
    return "" if points is None else f"{points:g}"
