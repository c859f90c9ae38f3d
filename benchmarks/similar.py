"""`course similar` on simulated Hw 8 classes: what it finds, what it lists wrongly, and its CPU time."""

import json
import resource
import tempfile
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random

import typer

from autograder.base.files import write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.results import ClassResults, Mark, Status, StudentResult
from autograder.demo.students import SimulatedStudent
from autograder.grading.record.questions import items_of
from autograder.term.similarity import write_similar
from benchmarks.measuring import ROOT
from benchmarks.simulated.copying import COPIES, simulated_class
from benchmarks.simulated.honest import Answers

# About the size of one plot, which a graded notebook holds and the comparison has to read past.
PLOT = {"output_type": "display_data", "data": {"image/png": b64encode(Random(0).randbytes(40_000)).decode()}}


def main(size: int = 40, classes: int = 10, large: int = 1000) -> None:
    """CLASSES honest classes of SIZE, as many with planted copies, and then one of LARGE, which is timed."""
    with tempfile.TemporaryDirectory() as scratch:
        course = Course.load(ROOT, Path(scratch))
        assignment = Assignment.load(course, "hw8")
        _measure(course, assignment, size, range(100, 100 + classes), copies=0)
        _measure(course, assignment, size, range(200, 200 + classes), copies=len(COPIES))
        _measure(course, assignment, large, range(300, 300 + bool(large)), copies=len(COPIES))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def _measure(course: Course, assignment: Assignment, size: int, seeds: range, copies: int) -> None:
    found, planted_in_all, wrongly_listed, seconds = Counter[str](), Counter[str](), 0, 0.0
    for seed in seeds:
        students, planted = simulated_class(size, seed, copies)
        results = write_graded(course, assignment, students)
        started = time.process_time()
        comparison, _ = write_similar(course, assignment, results)
        seconds += time.process_time() - started
        listed = {
            (int(each.first.student.student_id), int(each.second.student.student_id))
            for each in comparison.pairs
        }
        planted_in_all.update(planted.values())
        found.update(kind for pair, kind in planted.items() if pair in listed)
        wrongly_listed += len(listed - planted.keys())
    if seeds:
        print(f"{len(seeds)} × {size} students, {copies} copies: {seconds / len(seeds):.1f} s of CPU each")
        print(f"  honest pairs listed: {wrongly_listed}")
    for kind, count in planted_in_all.items():
        print(f"  {kind}: {found[kind]} of {count} found", flush=True)


def write_graded(course: Course, assignment: Assignment, students: Sequence[Answers]) -> ClassResults:
    """The notebooks as grading leaves them. Where the simulation has no answer, it uses the solution's."""
    solved = SimulatedStudent("", "").notebooks(assignment)
    items = items_of(assignment, {})
    for number, answers in enumerate(students):
        for name, notebook in solved.items():
            filled = [
                cell
                | {"source": answers.get(cells.grade_id(cell), cell.source)}
                | ({"outputs": [PLOT]} if cell.cell_type == "code" and cells.is_manual(cell) else {})
                for cell in notebook.cells
            ]
            path = course.autograded(f"{number:04}", assignment.name) / name
            write_whole(path, json.dumps(notebook | {"cells": filled}))
    marks = tuple(Mark(item, 0) for item in items)
    graded = (
        StudentResult(f"{each:04}", f"Simulated {each}", Status.GRADED, marks)
        for each in range(len(students))
    )
    return ClassResults(assignment.name, items, tuple(graded))


if __name__ == "__main__":
    typer.run(main)
