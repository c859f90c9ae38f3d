"""Where this run's submissions come from, and whether they can be for this assignment."""

from collections import Counter
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.grading.intake.delivery import FOLDER, TYPED, UNSIGNED
from autograder.grading.intake.entries import Reader
from autograder.grading.intake.exchange import from_exchange, from_own_submitted
from autograder.grading.intake.sorting import Names, Sorted, sort_download
from autograder.grading.intake.stamps import stamp_format

EXCHANGE = "the exchange"
KINDS = {FOLDER: "a folder per student", TYPED: "loose notebooks", UNSIGNED: "loose notebooks"}


def read_sources(
    course: Course, assignment: Assignment, path: Path | None, reader: Reader
) -> dict[str, Sorted]:
    if path is None:
        sources = from_own_submitted(course, assignment.name, reader)
        return sources | {EXCHANGE: from_exchange(course, assignment.name, reader)}
    if not path.exists():
        raise CourseError(f"{path} does not exist.")
    path = path.resolve()
    if path.is_relative_to(course.real_workdir / "submitted"):
        return {}  # It is read on every run.
    if path in (course.root, course.real_workdir):
        raise CourseError(
            f"{path} is the course's own folder. Give the download, or the folder with the students' work."
        )
    others = set(course.assignments()) - {assignment.name}
    names = Names(
        assignment.name, [template.name for template in assignment.templates], others, stamp_format(course)
    )
    found = sort_download(reader.download(path, skip=course.real_workdir), names)
    if not any(not entry.is_folder for delivery in found.deliveries for entry in delivery.entries):
        example = "".join(f" It has {stray.name}: {stray.reason}" for stray in found.strays[:1])
        raise CourseError(f"{path} holds no work for {assignment.name}.{example}")
    _refuse_other_assignment(course, names, found, path)
    return {str(path): found}


def describe(source: str, found: Sorted) -> list[str]:
    senders = {delivery.sender.key: delivery.sender for delivery in found.deliveries}.values()
    kinds = Counter(KINDS.get(sender.kind, f"a {sender.kind} download") for sender in senders)
    counts = {kind: f"{count} student{'s' * (count != 1)}" for kind, count in kinds.items()}
    if source == EXCHANGE:
        return [f"Read the exchange: {count}." for count in counts.values()]
    return [f"Read {Path(source).name} as {kind}: {count}." for kind, count in counts.items()]


def _refuse_other_assignment(course: Course, names: Names, found: Sorted, path: Path) -> None:
    """Stored work is never dropped, so another assignment's download is refused before it is stored."""
    files = [
        entry.parts[-1] for delivery in found.deliveries for entry in delivery.entries if entry.is_notebook
    ]
    if any(notebook in file for notebook in names.notebooks for file in files):
        return
    for other in sorted(names.other_assignments):
        theirs = {notebook.name for notebook in course.source(other).glob("*.ipynb")}
        if len(found.deliveries) > 1 and 2 * sum(file in theirs for file in files) > len(files):
            raise CourseError(
                f"{path} holds {other}, not {names.assignment}. Did you mean `course grade {other}`?"
            )
