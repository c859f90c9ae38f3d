"""Feedback comes back through nbgrader's own exchange, whatever the submitted notebooks were called."""

import copy
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import default

from autograder.base.files import write_whole
from autograder.core.course import QUIET
from autograder.demo.students import as_file
from autograder.grading import pipeline
from autograder.grading.decide import decide
from autograder.grading.export import export
from autograder.publish.release import release
from tests.small_course import SmallCourse

FIRST, SECOND = "averages", "doubling"
# By student, each submitted name and the notebook that the file holds.
SUBMITTED = {
    "usual": {FIRST: FIRST, SECOND: SECOND},
    "renamed": {FIRST: FIRST, "Why? [final]": SECOND},
    "stray": {FIRST: FIRST, SECOND: SECOND, "Untitled": None},
    "half": {FIRST: FIRST},
    "nested": {f"work/{FIRST}": FIRST, f"work/{SECOND}": SECOND},
}
EMPTY = b'{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}'


def as_student(course, home, action, **settings):
    config = copy.deepcopy(course.config)
    config.Exchange.update(assignment_dir=str(home), cache=str(home / ".cache"))
    directory = CourseDirectory(course_id=course.course_id, assignment_id="ps1", student_id=home.name)
    return action(
        coursedir=directory, config=config, log=QUIET, authenticator=Authenticator(), **settings
    ).start()


@pytest.fixture(scope="module")
def returned(tmp_path_factory, runner):
    """What export said, and by student the pages behind Assignment List's link."""
    folder = tmp_path_factory.mktemp("returning")
    (folder / "exchange").mkdir()
    small = SmallCourse.create(folder, f"c.Exchange.root = {str(folder / 'exchange')!r}")
    course, notebooks, pages = small.course, small.notebooks(), {}
    release(course, "ps1")
    for student, files in SUBMITTED.items():
        for name, held in files.items():
            write_whole(
                folder / student / "ps1" / f"{name}.ipynb", as_file(notebooks[held]) if held else EMPTY
            )
        as_student(course, folder / student, default.ExchangeSubmit)
    pipeline.grade(course, "ps1", None, runner, jobs=1, timeout=60)
    decide(course, "ps1", "half", "dismiss")
    remarks = export(course, "ps1").remarks
    for student in SUBMITTED:
        as_student(course, folder / student, default.ExchangeFetchFeedback)
        (listed,) = as_student(course, folder / student, default.ExchangeList, cached=True)
        link = listed["submissions"][-1]["local_feedback_path"]
        paths = Path(link).iterdir() if link else ()
        pages[student] = {path.stem: BeautifulSoup(path.read_bytes(), "html.parser") for path in paths}
    return " ".join(remarks), pages


@pytest.mark.parametrize("student", ["usual", "renamed", "stray", "half"])
def test_each_page_holds_the_feedback_on_every_notebook(returned, student):
    pages = returned[1][student]
    assert pages.keys() == SUBMITTED[student].keys()
    for name, page in pages.items():
        parts = [each["id"].removeprefix("notebook-") for each in page.select("main")]
        assert parts == ([SECOND, FIRST] if name == SECOND else [FIRST, SECOND])
        for address in (link["href"] for link in page.select("a[href]")):
            assert address.startswith("#") and len(page.find_all(id=address[1:])) == 1
        assert (f"{SECOND}.ipynb was not handed in" in page.main.text) == (student == "half")


def test_export_names_a_student_whom_assignment_list_cannot_reach(returned):
    remarks, pages = returned
    assert not pages["nested"] and remarks.count("will not link") == 1 and "nested's feedback" in remarks
