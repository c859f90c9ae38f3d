import socket

import pytest
from bs4 import BeautifulSoup
from nbconvert import HTMLExporter
from nbgrader.converters import GenerateFeedback

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.marking import configure
from autograder.marking.site import serve
from tests.grading.report.graded_class import text
from tests.paths import ROOT
from tests.small_course import answer, find

RESOURCES = {"assignment_id": "ps1", "notebook_id": "averages", "submission_id": "1", "index": 0, "total": 1}
RESOURCES |= {"base_url": "", "student": "ada", "first_name": None, "last_name": "<i>Ada</i>"}


def add_rubrics(notebook):
    find(notebook, "why").source = answer(
        "why", "", "Outliers, as $x^2$.\n\n**Rubric.** 4 for outliers."
    ).source
    find(notebook, "table").source = answer(
        "table", "", "print(1)\n# Rubric: 0 for none.\n# - 1 point: Has rows."
    ).source


def test_the_rubric_and_model_answer_stand_beside_each_answer(graded):
    graded.small.edit_source("averages", add_rubrics)
    graded.add("ada")
    configure(graded.course.config)
    exporter = HTMLExporter(config=graded.course.config, template_name="formgrade")
    page = BeautifulSoup(
        exporter.from_filename(graded.notebook("ada"), resources=RESOURCES)[0], "html.parser"
    )
    assert [text(each) for each in page.select(".guide")] == [
        "Rubric4 for outliers. Model answer Outliers, as x2.",
        "Rubric0 for none. 1 Has rows. Model answer print(1)",
    ]
    assert [each["id"] for each in page.select(".score")] == ["mean", "spread", "rows", "why", "table"]
    assert "<i>Ada</i>" in text(page.nav)


def test_nbgraders_own_feedback_does_not_get_the_markers_page(graded):
    course = Course.load(ROOT, graded.course.workdir)
    exporter = HTMLExporter(config=GenerateFeedback(course.directory("hw8"), config=course.config).config)
    assert "marking" in exporter.extra_template_basedirs[0]
    assert exporter.template.filename.endswith("formgrader/templates/feedback/index.html.j2")


def test_a_port_in_use_is_named(graded):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(CourseError, match=f"Port {port} cannot be used"):
            serve(graded.course, "ps1", port=port, open_browser=False)
