"""The small course as the record stage leaves it, with verdicts and outputs that a test chooses."""

import json
from dataclasses import replace

import nbformat
from bs4 import BeautifulSoup

from autograder.base.files import write_whole
from autograder.core import cells
from autograder.core.results import ClassResults, Item, Mark, Status, StudentResult
from autograder.grading.report.class_report import write_class_report
from autograder.grading.report.feedback import write_feedback
from binclass.checks.judging import Finding, Outcome, Verdict
from tests.small_course import RIGHT, find

PASSED = Verdict(Outcome.PASSED, 1)
NO_DIVISION = Finding("sum, not mean", "What does `len(values)` add?", "lecture 1, section 2 (Averages)")


def wrong(finding=NO_DIVISION, points=0):
    return {"points": points, "verdict": Verdict(Outcome.NOT_YET, 0, (finding,))}


def by_hand(points, **more):
    return {"points": points, "is_by_hand": True, "is_pending": False} | more


def shown(**forms):
    data = {kind.replace("_", "/", 1).replace("_", "+"): form for kind, form in forms.items()}
    return nbformat.from_dict({"output_type": "display_data", "data": data, "metadata": {}})


def text(element):
    return " ".join(element.get_text().split())


class GradedClass:
    def __init__(self, small):
        self.small, self.course, self.assignment = small, small.course, small.assignment
        self.students = {}
        self.items = tuple(
            Item(template.name, name, name, name.capitalize(), cells.points(cell), cells.is_manual(cell))
            for template in self.assignment.templates
            for cell in filter(cells.is_scored, template.master.cells)
            for name in [cells.grade_id(cell)]
        )

    def add(self, student_id, marks=None, answers=RIGHT, outputs=None, **fields):
        """By default the automatic questions are right, and the others wait."""
        for template in self.assignment.templates:
            notebook = nbformat.from_dict(template.master)
            for name in filter(None, map(cells.grade_id, notebook.cells)):
                cell = find(notebook, name)
                cell.source = answers.get(name, cell.source)
                if name in (outputs or {}):
                    cell.outputs = outputs[name]
            write_whole(self.notebook(student_id, template.name), json.dumps(notebook))
        usual = (
            Mark(item, None, is_pending=True) if item.is_manual else Mark(item, item.max_points, PASSED)
            for item in self.items
        )
        chosen = tuple(replace(mark, **(marks or {}).get(mark.item.name, {})) for mark in usual)
        student = StudentResult(student_id, student_id.title(), Status.NEEDS_MARKING, chosen)
        self.students[student_id] = replace(student, **fields)

    def notebook(self, student_id, name="averages"):
        return self.course.autograded(student_id, "ps1") / f"{name}.ipynb"

    def page_path(self, student_id, name="averages"):
        return self.course.feedback(student_id, "ps1") / f"{name}.html"

    def write(self, **fields):
        results = ClassResults("ps1", self.items, tuple(self.students.values()), **fields)
        write_feedback(self.course, self.assignment, results)
        write_class_report(self.course, results, self.course.out("ps1") / "report.html")

    def feedback(self, student_id, name="averages"):
        self.write()
        return BeautifulSoup(self.page_path(student_id, name).read_bytes(), "html.parser")

    def report(self, **fields):
        self.write(**fields)
        return BeautifulSoup((self.course.out("ps1") / "report.html").read_bytes(), "html.parser")
