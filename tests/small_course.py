"""A small, ordinary nbgrader course, with `assert` cells, and simulated students' copies of it."""

import copy
from dataclasses import dataclass

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.demo.students import as_file

KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
RIGHT = {
    "mean_answer": "def mean(values):\n    return fsum(values) / len(values)",
    "spread_answer": "def spread(values):\n    return max(abs(each - mean(values)) for each in values)",
    "rows_answer": "rows = len(open('marks.csv').readlines())",
    "why": "Because one wild value drags it along.",
    "table": "print('a table')",
    "double_answer": "def double(number):\n    return number + number",
}
WRONG = RIGHT | {"mean_answer": "def mean(values):\n    return sum(values)", "rows_answer": "rows = 0"}
TEMPLATES = {}  # By the files that they are made from. Most tests have the same ones.


def cell(name, source, *, points=None, solution=False, markdown=False):
    marks = {"grade": points is not None, "solution": solution, "locked": not solution, "task": False}
    marks |= {"grade_id": name, "schema_version": 3} | ({} if points is None else {"points": points})
    return (new_markdown_cell if markdown else new_code_cell)(source, id=name, metadata={"nbgrader": marks})


def answer(name, head, body, **more):
    indent = " " * 4 * head.endswith(":\n")
    region = "\n".join(indent + line for line in ("### BEGIN SOLUTION", body, "### END SOLUTION"))
    return cell(name, head + region, solution=True, **more)


def hidden(code):
    return f"\n### BEGIN HIDDEN TESTS\n{code}\n### END HIDDEN TESTS"


def sources():
    averages = [
        new_markdown_cell("# Averages", id="title"),
        new_code_cell('NAME = ""\nSTUDENT_ID = ""', id="identity"),
        cell("imports", "from math import fsum\n\nSAMPLE = [1, 2, 6]"),
        cell("mean_text", "Write `mean(values)`, the arithmetic mean of a list.", markdown=True),
        answer("mean_answer", "def mean(values):\n", "return fsum(values) / len(values)"),
        cell("mean", "assert mean(SAMPLE) == 3" + hidden("assert mean([314159]) == 314159"), points=2),
        cell("spread_text", "Write `spread(values)`: how far is the farthest value?", markdown=True),
        answer("spread_answer", "def spread(values):\n", "return max(abs(v - mean(values)) for v in values)"),
        cell("spread", "assert spread(SAMPLE) == 3", points=3),
        cell("rows_text", "Count the lines of marks.csv into `rows`.", markdown=True),
        answer("rows_answer", "", "rows = len(open('marks.csv').readlines())"),
        cell("rows", "assert rows == 3", points=1),
        cell("why_text", "Why can an average mislead?", markdown=True),
        answer("why", "", "Outliers.", points=4, markdown=True),
        cell("table_text", "Print a table of the marks.", markdown=True),
        answer("table", "", "print(open('marks.csv').read())", points=1),
    ]
    doubling = [
        cell("double_text", "# Doubling\n\nWrite `double(number)`.", markdown=True),
        answer("double_answer", "def double(number):\n", "return 2 * number"),
        cell("double", "assert double(4) == 8", points=5),
    ]
    return {"averages": averages, "doubling": doubling}


@dataclass
class SmallCourse:
    course: Course

    @classmethod
    def create(cls, folder, config=""):
        root = folder / "course"
        (root / "source" / "ps1").mkdir(parents=True)
        (root / "nbgrader_config.py").write_text(
            f"c = get_config()\nc.CourseDirectory.course_id = 'stats'\n{config}"
        )
        (root / "source" / "ps1" / "marks.csv").write_text("mark\n4\n7\n")
        for name, source in sources().items():
            nbformat.write(
                new_notebook(cells=source, metadata=KERNEL), root / "source" / "ps1" / f"{name}.ipynb"
            )
        return cls(Course.load(root, folder / "work"))

    @property
    def assignment(self):
        return Assignment.load(self.course, "ps1")

    @property
    def download(self):
        return self.course.root.parent / "download"

    def notebooks(self, answers=RIGHT):
        files = (*self.course.root.iterdir(), *self.course.source("ps1").iterdir())
        key = frozenset((path.name, path.read_bytes()) for path in files if path.is_file())
        if key not in TEMPLATES:
            TEMPLATES[key] = self.assignment.templates
        return {template.name: filled(template, answers) for template in TEMPLATES[key]}

    def hand_in(self, student, answers=RIGHT):
        """Puts the student's notebooks in their folder of the download, and returns that folder."""
        folder = self.download / student
        folder.mkdir(parents=True, exist_ok=True)
        for name, notebook in self.notebooks(answers).items():
            (folder / f"{name}.ipynb").write_bytes(as_file(notebook))
        return folder

    def keep_only_averages(self):
        """Halves the kernels that a grading starts."""
        (self.course.source("ps1") / "doubling.ipynb").unlink()

    def edit_source(self, name, change):
        path = self.course.source("ps1") / f"{name}.ipynb"
        notebook = nbformat.read(path, as_version=4)
        change(notebook)
        nbformat.write(notebook, path)


def filled(template, answers):
    notebook = copy.deepcopy(template.released)
    for each in notebook.cells:
        each.source = answers.get(cells.grade_id(each), each.source)
    return notebook


def find(notebook, name):
    return next(each for each in notebook.cells if cells.grade_id(each) == name)
