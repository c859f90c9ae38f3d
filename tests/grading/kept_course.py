"""A homework with hidden judges, and a grading that notes which code ran and which judges were asked."""

import shutil
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

import nbformat

import binclass.assignments
from autograder import assignments
from autograder.core.course import Course
from autograder.grading import pipeline
from autograder.grading.judge import checks
from autograder.grading.run import Limits, Runner, open_runner
from tests.authoring import hand_in, write_files, write_notebook
from tests.grading.run.notebooks import make_course
from tests.small_course import answer, cell, find

NAME = "sums"
PROBES = """
from binclass.checks import attempt, number, probe

@probe("1 Doubling", examples=lambda: {"x": 4})
def doubles(answers, x):
    return {"result": number(attempt(answers.double, x), "double")}

@probe("2 A total")
def total(answers):
    return {"total": number(answers.total, "total")}
"""
DOUBLES = """
from binclass.assignments.sums import doubles
from binclass.checks import Mistake, judge, private_inputs

secret = private_inputs(doubles)(lambda: {"x": 7})

@judge(doubles)
def is_doubled(seen, inputs):
    if seen.result != 2 * inputs.x:
        raise Mistake("not doubled", "Multiply by two.")
"""
TOTAL = """
from autograder.assignments.sums.margins import MARGIN
from binclass.assignments.sums import total
from binclass.checks import Mistake, judge

@judge(total)
def is_close(seen, reference):
    if abs(seen.total - reference.total) > MARGIN:
        raise Mistake("wrong total", "Add them up.")
"""
FILES = {
    "nbgrader_config.py": "c = get_config()\nc.CourseDirectory.course_id = 'stats'\n",
    "binclass/assignments/sums.py": PROBES,
    "binclass/helper.py": "VALUE = 10",
    "binclass/for_a_lecture.py": "VALUE = 10",
    "autograder/assignments/sums/__init__.py": "",
    "autograder/assignments/sums/doubling.py": DOUBLES,
    "autograder/assignments/sums/adding.py": TOTAL,
    "autograder/assignments/sums/margins.py": "MARGIN = 0",
    "autograder/assignments/another.py": "VALUE = 10",
    "source/sums/numbers.txt": "4 6",
    "../libraries/outside.py": "VALUE = 10",
    "../libraries/outside-1.0.dist-info/RECORD": "outside.py,,",
}
ADDS = "total = sum(map(int, open('numbers.txt').read().split())) + EXTRA"
DOUBLE = "def double(x):\n    return x + x"
STUDENTS = {
    "right": {"doubles_answer": DOUBLE, "total_answer": ADDS},
    "wrong": {"doubles_answer": "def double(x):\n    return x + 2", "total_answer": "total = 11"},
    "kit": {"doubles_answer": DOUBLE, "total_answer": "from binclass.helper import VALUE as total"},
    "library": {"doubles_answer": DOUBLE, "total_answer": "from outside import VALUE as total"},
}


@dataclass
class Work:
    """What one grading did, and what came of it."""

    graded: int
    runs: int
    judged: list[str]
    results: dict


@dataclass
class KeptCourse:
    course: Course

    @classmethod
    def create(cls, folder, students=STUDENTS):
        root = make_course(folder / "course")
        write_files(root, FILES)
        write_notebook(
            root / "source/sums/one.ipynb",
            cell("task", "Write `double`.", markdown=True),
            answer("doubles_answer", "def double(x):\n", "return 2 * x"),
            cell("doubles", "pass", points=2),
            answer("why", "", "Because.\n\n**Rubric.**\n- 1 point: It says why.", points=1, markdown=True),
        )
        write_notebook(
            root / "source/sums/two.ipynb",
            cell("given", "EXTRA = 0"),
            answer("total_answer", "", "total = 10"),
            cell("total", "pass", points=3),
            cell("plain", "assert total < 11", points=1),
        )
        made = cls(Course.load(root, folder / "work"))
        hand_in(made.course, NAME, made.download, {each: STUDENTS[each] for each in students})
        return made

    @property
    def download(self):
        return self.course.root.parent / "download"

    def edit(self, name, old, new):
        path = self.course.root / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def set_points(self, notebook, question, points):
        source = nbformat.read(path := self.course.source(NAME) / notebook, 4)
        find(source, question).metadata.nbgrader.points = points
        nbformat.write(source, path)

    def upgrade(self, library):
        record = self.course.root.parent / "libraries" / f"{library}-1.0.dist-info"
        record.rename(record.with_name(f"{library}-2.0.dist-info"))
        record.with_name(f"{library}.py").write_text("VALUE = 200")

    @contextmanager
    def opened(self):
        """As a new `course` command would find things. Gives a function that grades."""
        root = self.course.root
        libraries = str(root.parent / "libraries")
        with (
            patch.dict("os.environ", PYTHONPATH=libraries),
            patch.object(sys, "path", [*sys.path, libraries]),
            patch.object(sys, "dont_write_bytecode", True),
            patch.object(binclass.assignments, "__path__", [str(root / "binclass/assignments")]),
            patch.object(assignments, "__path__", []),
            open_runner(root, NAME, Limits(), private=[root, self.course.workdir], unconfined=True) as runner,
        ):
            try:
                yield lambda **options: self._grade(runner, **options)
            finally:
                for name in [name for name in sys.modules if f".assignments.{NAME}" in name]:
                    del sys.modules[name]

    def _grade(self, runner, *, from_scratch=False, **options):
        course, log = self.course, self.course.root.parent / "log.txt"
        if from_scratch:
            shutil.rmtree(folder := course.workdir.with_name("scratch"), ignore_errors=True)
            course = Course.load(course.root, folder)
        log.write_text("")

        def noted(function, name):
            def call(*arguments):
                with log.open("a") as file:  # The workers are other processes.
                    print(name(*arguments), file=file)
                return function(*arguments)

            return call

        with (
            patch.object(Runner, "run", noted(Runner.run, lambda *_: "run")),
            patch.object(checks, "decide", noted(checks.decide, lambda question, *_: question.name)),
        ):
            grading = pipeline.grade(course, NAME, self.download, runner, jobs=1, timeout=60, **options)
        events = log.read_text().split()
        results = {
            each.student_id: (each.status, each.marks, each.student_notes, _pages(course, each.student_id))
            for each in grading.after.students
        }
        return Work(grading.graded, events.count("run"), [each for each in events if each != "run"], results)


def _pages(course, student):
    """Without the first line, which tells one grading from another."""
    pages = sorted(course.feedback(student, NAME).glob("*.html"))
    return [page.read_text().partition("\n")[2] for page in pages]
