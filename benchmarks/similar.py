"""`course similar` on simulated Hw 8 classes: what it finds, what it lists wrongly, and its CPU time."""

import csv
import json
import os
import tempfile
from base64 import b64encode
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from random import Random

import nbformat
import typer
from nbformat import NotebookNode

from autograder.base.files import write_whole
from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Judged, Score, Submission
from autograder.demo.students import SimulatedStudent
from autograder.term.similarity import compare, course_material
from benchmarks.measuring import ROOT, measure, record_without_running
from benchmarks.simulated.copying import COPIES, simulated_class
from benchmarks.simulated.honest import Answers, works_of

Ids = tuple[int, int]
# About the size of one plot, which a graded notebook holds and the comparison has to read past.
PLOT = {"output_type": "display_data", "data": {"image/png": b64encode(Random(0).randbytes(40_000)).decode()}}


def main(size: int = 40, classes: int = 10, large: int = 1000) -> None:
    """CLASSES honest classes of SIZE, as many with planted copies, and the whole command on one of LARGE."""
    with tempfile.TemporaryDirectory() as scratch:
        course = Course.load(ROOT, Path(scratch, "work"))
        assignment = Assignment.load(course, "hw8")
        material = course_material(course, assignment)
        for copies, first_seed in ((0, 400), (len(COPIES), 500)) if classes else ():
            outcomes = []
            for seed in range(first_seed, first_seed + classes):
                students, planted = simulated_class(size, seed, copies)
                pairs = compare(works_of(students), material).pairs
                listed = [
                    (int(each.first.student.student_id), int(each.second.student.student_id))
                    for each in pairs
                ]
                outcomes.append((planted, listed))
            print(f"{classes} classes of {size}, with {copies} copies in each")
            _show(outcomes)
        if large:
            _time_the_command(course, assignment, large)


def _time_the_command(course: Course, assignment: Assignment, size: int) -> None:
    students, planted = simulated_class(size, seed=600, copies=len(COPIES))
    _record_without_running(course, assignment, students)
    before = os.times()
    measure(course, "autograder", "similar", assignment.name)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"course similar, {size} students: {seconds:.0f} s of CPU")
    with (course.out(assignment.name) / "similar.csv").open(encoding="utf-8-sig") as sheet:
        _show([(planted, [(int(row["student_a"]), int(row["student_b"])) for row in csv.DictReader(sheet)])])


def _show(outcomes: Sequence[tuple[Mapping[Ids, str], Collection[Ids]]]) -> None:
    """Each outcome is a class's planted pairs, and the pairs that were listed."""
    found = Counter(planted.get(pair) for planted, listed in outcomes for pair in listed)
    print(f"  honest pairs listed: {found[None]}")
    for kind, count in Counter(kind for planted, _ in outcomes for kind in planted.values()).items():
        print(f"  {kind}: {found[kind]} of {count} found", flush=True)


def _record_without_running(course: Course, assignment: Assignment, students: Sequence[Answers]) -> None:
    """A real work folder and gradebook, in which every score is 0."""
    download, name = course.workdir.parent / "download", assignment.name
    solved = SimulatedStudent("", "").notebooks(assignment)
    for number, answers in enumerate(students):
        for file, notebook in solved.items():
            write_whole(download / f"{number:04}" / file, json.dumps(_filled(notebook, answers)))

    def judge(submission: Submission) -> tuple[Judged, ...]:
        answers = students[int(submission.student_id)]
        return tuple(_all_zero(Path(file).stem, _filled(each, answers)) for file, each in solved.items())

    record_without_running(course, name, download, judge)


def _filled(solved: NotebookNode, answers: Answers) -> NotebookNode:
    """Where the simulation has no answer, the solution's stays."""
    notebook = nbformat.from_dict(solved)
    for cell in notebook.cells:
        cell.source = answers.get(cells.grade_id(cell), cell.source)
        if cell.cell_type == "code" and cells.is_manual(cell):
            cell.outputs = [PLOT]
    return notebook


def _all_zero(name: str, notebook: NotebookNode) -> Judged:
    scored = filter(cells.is_scored, notebook.cells)
    return Judged(
        name, notebook, tuple(Score(cells.grade_id(each), 0, cells.points(each), None, "") for each in scored)
    )


if __name__ == "__main__":
    typer.run(main)
