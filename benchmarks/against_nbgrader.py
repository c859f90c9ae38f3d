"""`course grade` against plain nbgrader, on the same simulated Hw 8 class and an empty gradebook."""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import mean

import typer

from autograder.commands.grading import cores
from autograder.core.course import Course
from autograder.grading.record.database import load_record, open_gradebook
from autograder.publish.init import FILES, FOLDERS
from benchmarks.measuring import ASSIGNMENT, ROOT, Measurement, get_ready, measure, write_class

TURNS = 3  # A shared machine's speed drifts, so the short runs take turns.
JUDGE, DRAWING = (
    "autograder/assignments/hw8/titanic_model.py",
    "autograder/grading/run/session.py",
)


def main(size: int = 40, large: int = 400) -> None:
    """Times SIZE submissions in both graders, then LARGE in ours alone. A LARGE of 0 leaves that out."""
    get_ready()
    with tempfile.TemporaryDirectory() as scratch:
        _side_by_side(Path(scratch), size)
        if large:
            _large_class(Path(scratch), large)


def _side_by_side(scratch: Path, size: int) -> None:
    plain, drawn_twice = Course.load(ROOT, scratch / "plain"), _copy_of_course(scratch / "drawn-twice")
    _edit(drawn_twice.root / DRAWING, "pylabtools.print_figure = print_figure", "pass")
    download = write_class(plain, size, plain.workdir / "submitted")
    times: list[float] = []
    floors: dict[str, list[float]] = {"Jupyter's": [], "our": []}
    for turn in range(TURNS):
        ours = Course.load(ROOT, scratch / f"ours-{turn}")
        as_in_jupyter = Course.load(drawn_twice.root, scratch / f"jupyter-{turn}")
        times.append(_grade(ours, download).seconds)
        _grade(as_in_jupyter, download)
        for course, floor in zip((as_in_jupyter, ours), floors.values(), strict=True):
            floor.append(_own_seconds(course) / cores())
    first = mean(times)
    _show(f"course grade, {size}", first, size)
    print(f"  the mean of {TURNS} runs, from {min(times):.1f} s to {max(times):.1f} s")
    print(f"  again, with nothing changed: {_grade(ours, download).seconds:.1f} s")
    for drawing, floor in floors.items():
        print(f"  floor with {drawing} drawing: {mean(floor):.1f} s; ratio to it: {first / mean(floor):.2f}")

    measure(plain, "nbgrader", "generate_assignment", ASSIGNMENT)
    steps = [
        measure(plain, "nbgrader", step, ASSIGNMENT).seconds for step in ("autograde", "generate_feedback")
    ]
    _show(f"nbgrader autograde and generate_feedback, {size}", sum(steps), size)
    if _scores(ours) != _scores(plain):
        sys.exit("The two graders gave different scores.")
    print(f"  the scores are the same; course grade is {sum(steps) / first:.1f} times as fast")


def _large_class(scratch: Path, size: int) -> None:
    course = _copy_of_course(scratch / "large")
    download = write_class(course, size, scratch / "download")
    first = _grade(course, download, watch_memory=True)
    _show(f"course grade, {size}", first.seconds, size)
    print(f"  peak memory of the process tree: {first.peak_bytes / 1e9:.2f} GB")
    print(f"  again, with nothing changed: {_grade(course, download).seconds:.1f} s")
    before = _scores(course)
    _edit(course.root / JUDGE, "credit=0.5", "credit=0.75")
    again = _grade(course, download).seconds
    if _scores(course) == before:
        sys.exit("The fix to the judge moved no score.")
    print(f"  again, after a fix to one judge: {again:.1f} s, {first.seconds / again:.1f} times as fast")


def _grade(course: Course, download: Path, watch_memory: bool = False) -> Measurement:
    return measure(course, "autograder", "grade", ASSIGNMENT, download, watch_memory=watch_memory)


def _copy_of_course(folder: Path) -> Course:
    """With the tool and its bytecode, so that any file can be edited."""
    for name in ("autograder", "binclass", *FOLDERS):
        shutil.copytree(ROOT / name, folder / name)
    for name in FILES:
        shutil.copy(ROOT / name, folder)
    return Course.load(folder, folder / "gradebook")


def _edit(path: Path, old: str, new: str) -> None:
    if old not in (text := path.read_text()):
        sys.exit(f"{path.name} no longer holds {old}.")
    path.write_text(text.replace(old, new))


def _show(label: str, seconds: float, size: int) -> None:
    print(f"{label} submissions: {seconds:.1f} s, {seconds / size:.2f} s each", flush=True)


def _own_seconds(course: Course) -> float:
    with open_gradebook(course) as gradebook:
        scores = load_record(gradebook, ASSIGNMENT).of(ASSIGNMENT).scores.values()
    return sum(notebook.seconds for each in scores for notebook in each.notebooks.values())


def _scores(course: Course) -> dict[tuple[str, str, str], float | None]:
    """From nbgrader's own tables, which both graders fill."""
    with open_gradebook(course) as gradebook:
        return {
            (submission.student_id, notebook.name, grade.name): grade.auto_score
            for submission in gradebook.assignment_submissions(ASSIGNMENT)
            for notebook in submission.notebooks
            for grade in notebook.grades
        }


if __name__ == "__main__":
    typer.run(main)
