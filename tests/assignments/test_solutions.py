"""Each assignment's solution and its handout, handed in and graded once, through all six stages."""

import re
import shutil
from functools import cache

import nbformat
import pytest

from autograder.core import cells
from autograder.core.course import Course
from autograder.core.layout import GRADER_ONLY
from autograder.publish.material import folder_of
from tests import commands
from tests.grading.classroom import read_grades
from tests.paths import ROOT

pytestmark = pytest.mark.full
# Their judges compare with the solution's run, so a second run must be shown to agree with it.
RUN_TWICE = ("hw8", "hw9")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    @cache
    def graded(name):
        download, course = tmp_path_factory.mktemp(name), Course.load(ROOT, tmp_path_factory.mktemp("work"))
        shutil.copytree(course.source(name), download / "reference", ignore=lambda *_: [GRADER_ONLY])
        shutil.copytree(ROOT / folder_of(name), download / "handout")
        if name not in RUN_TWICE:
            # The grader takes the solution's kept run only if the repaired submission has the same code.
            (course.kept(name) / "students").mkdir(parents=True)
            (course.kept(name) / "students" / "reference").symlink_to("../solutions")
            (course.kept(name) / "solutions").mkdir()
        commands.run("autograder", course, "grade", name, download)
        return course

    return graded


@pytest.mark.parametrize("name", [path.name for path in sorted(ROOT.glob("solutions/*/"))])
def test_every_assignment_gives_its_reference_everything_and_its_handout_nothing(graded, name):
    rows = read_grades(graded(name), name)
    assert rows["reference"]["auto_score"] == rows["reference"]["auto_max"] != "0"
    assert (rows["handout"]["status"], rows["handout"]["total"]) == ("graded", "0")


def test_a_passing_capstone_is_told_its_result_in_2010(graded):
    page = (graded("capstone").feedback("reference", "capstone") / "capstone.html").read_text()
    assert "Its AUC in 2010 is 0.68" in page
    assert "clients subscribed, for a profit of €13,880." in page


def figures(text):
    return {float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*\.?\d*", text)}


def test_every_measure_in_the_capstones_model_report_is_in_its_evidence(graded):
    course = graded("capstone")
    notebook, ran = (
        nbformat.read(folder / "capstone.ipynb", as_version=4)
        for folder in (course.source("capstone"), course.autograded("reference", "capstone"))
    )
    outputs = [each for cell in ran.cells if not cells.is_test(cell) for each in cell.get("outputs", ())]
    shown = figures(" ".join(each.get("text") or each.data["text/plain"] for each in outputs))
    findings = [cell.source.partition("**Rubric")[0] for cell in notebook.cells if "**Rubric" in cell.source]
    text = " ".join(findings)
    measures = figures(" ".join(re.findall(r"\b\d\.\d\d+|(?<=€)[\d,]{5,}", text)))
    shares = {each / 100 for each in figures(" ".join(re.findall(r"(?<![.\d])\d+(?=%)", text)))}
    levels_and_differences = {0.25, 0.3, 0.55, 0.95, 0.37, 0.02, 2000}
    assert len(measures) > 30
    assert (measures | shares) - levels_and_differences <= shown | {round(each, 2) for each in shown}
    assert {2221, 716, 936, 193, 743, 133, 9.6} <= shown
