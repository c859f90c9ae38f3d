"""`course grade` against plain nbgrader, on the same simulated Hw 8 class and an empty gradebook."""

import sys
import tempfile
from pathlib import Path

import typer

from autograder.assignments.hw8_simulated import ASSIGNMENT
from autograder.commands.grade import cores
from autograder.core.course import Course
from autograder.grading.record.database import load_records, open_gradebook
from autograder.grading.record.reading import recorded_auto_scores
from benchmarks.measuring import ROOT, get_ready, measure, write_class


def main(size: int = 40, large: int = 400) -> None:
    """Times SIZE submissions in both graders, then LARGE in ours alone. A LARGE of 0 leaves that out."""
    get_ready()
    with tempfile.TemporaryDirectory() as scratch:
        ours, plain, many = (Course.load(ROOT, Path(scratch, name)) for name in ("ours", "plain", "many"))
        download = write_class(plain, size, plain.workdir / "submitted")
        first = measure(ours, "autograder", "grade", ASSIGNMENT, download)
        again = measure(ours, "autograder", "grade", ASSIGNMENT, download)
        floor = _own_seconds(ours) / cores()
        _show(f"course grade, {size}", first.seconds, size)
        print(f"  again, with nothing changed: {again.seconds:.1f} s")
        print(f"  floor (own time over the cores): {floor:.1f} s; ratio to it: {first.seconds / floor:.2f}")

        measure(plain, "nbgrader", "generate_assignment", ASSIGNMENT)
        steps = [
            measure(plain, "nbgrader", step, ASSIGNMENT).seconds
            for step in ("autograde", "generate_feedback")
        ]
        _show(f"nbgrader autograde and generate_feedback, {size}", sum(steps), size)
        if _scores(ours) != _scores(plain):
            sys.exit("The two graders gave different scores.")
        print(f"  the scores are the same; course grade is {sum(steps) / first.seconds:.1f} times as fast")

        if large:
            download = write_class(many, large, Path(scratch, "download"))
            scaled = measure(many, "autograder", "grade", ASSIGNMENT, download, watch_memory=True)
            _show(f"course grade, {large}", scaled.seconds, large)
            print(f"  peak memory of the process tree: {scaled.peak_bytes / 1e9:.2f} GB")
            again = measure(many, "autograder", "grade", ASSIGNMENT, download)
            print(f"  again, with nothing changed: {again.seconds:.1f} s")


def _show(label: str, seconds: float, size: int) -> None:
    print(f"{label} submissions: {seconds:.1f} s, {seconds / size:.2f} s each", flush=True)


def _own_seconds(course: Course) -> float:
    with open_gradebook(course) as gradebook:
        records = load_records(gradebook, ASSIGNMENT).values()
    return sum(notebook["seconds"] for record in records for notebook in record.get("notebooks", {}).values())


def _scores(course: Course) -> object:
    with open_gradebook(course) as gradebook:
        return recorded_auto_scores(gradebook, ASSIGNMENT)


if __name__ == "__main__":
    typer.run(main)
