"""What the benchmarks share: a simulated class on disk, and a command timed with its whole process tree."""

import compileall
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from unittest.mock import Mock, patch

import psutil

from autograder.commands.grading import cores
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import Graded, Judged, Submission
from autograder.demo.students import Approach, SimulatedStudent, Simulation, as_file
from autograder.grading import pipeline

ROOT = Path(__file__).resolve().parents[1]
ASSIGNMENT = "hw8"


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int
    printed: str


def get_ready() -> None:
    for folder in (ROOT / "autograder", ROOT / "binclass", sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2)
    print(f"{cores()} cores, {platform.machine()}, {platform.system()}, Python {platform.python_version()}")


def random_class(size: int) -> list[SimulatedStudent]:
    """Students who all differ. Each has a few right approaches of their own, and up to three mistakes."""
    random, simulation = Random(0), Simulation.load(ROOT, ASSIGNMENT)
    mixes: dict[frozenset[str], tuple[Approach, ...]] = {}
    while len(mixes) < size:
        wrong = random.sample(simulation.wrong, random.randint(0, 3))
        mix = _without_clashes([*wrong, *random.sample(simulation.right, 4)])
        mixes[frozenset(approach.label for approach in mix)] = mix
    return [
        SimulatedStudent(f"sim{number:03}", f"Simulated {number:03}", mix, sentences=simulation.written)
        for number, mix in enumerate(mixes.values(), 1)
    ]


def _without_clashes(approaches: Sequence[Approach]) -> tuple[Approach, ...]:
    """Leaves out each approach that edits a cell which an earlier one edits."""
    kept: list[Approach] = []
    for approach in approaches:
        if all(approach.edits.keys().isdisjoint(other.edits) for other in kept):
            kept.append(approach)
    return tuple(kept)


def write_class(course: Course, size: int, folder: Path) -> Path:
    """In nbgrader's own layout and undamaged, so that plain nbgrader can grade it too."""
    assignment = Assignment.load(course, ASSIGNMENT)
    for student in random_class(size):
        (place := folder / student.student_id / ASSIGNMENT).mkdir(parents=True)
        for name, notebook in student.notebooks(assignment).items():
            (place / name).write_bytes(as_file(notebook))
    return folder


def measure(course: Course, *arguments: object, watch_memory: bool = False) -> Measurement:
    """Runs `python -m ARGUMENTS` in the course."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"COURSE_WORKDIR": str(course.workdir), "PATH": path}
    command, peak = [sys.executable, "-m", *map(str, arguments)], 0
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = psutil.Popen(
            command, cwd=course.root, env=environment, stdout=log, stderr=subprocess.STDOUT
        )
        while watch_memory and process.poll() is None:
            peak = max(peak, _memory(process))
            time.sleep(0.5)
        status, seconds = process.wait(), time.perf_counter() - started
        log.seek(0)
        printed = log.read()
    if status:
        sys.exit(printed)
    return Measurement(seconds, peak, printed)


def _memory(process: psutil.Process) -> int:
    """The proportional set size, which counts a page that forked processes share only once."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += each.memory_full_info().pss
    return total


def record_without_running(
    course: Course, name: str, download: Path, judge: Callable[[Submission], tuple[Judged, ...]]
) -> None:
    """The whole of `course grade`, with `judge` in place of the stages that run a notebook."""

    def grade_all(_: object, submissions: Sequence[Submission], jobs: int) -> Iterator[Graded]:
        return (Graded(each, judge(each)) for each in submissions)

    runner = Mock(require_confinement=lambda workdir: "")
    with patch.multiple(pipeline, Grader=Mock(), grade_all=grade_all):
        pipeline.grade(course, name, download, runner, jobs=1, timeout=60)
