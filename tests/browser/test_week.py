"""Hw 8 from release to feedback, with the student and the instructor each in their own JupyterLab."""

import getpass

import nbformat
import pytest
from playwright.sync_api import expect

from autograder.core import cells
from autograder.core.course import Course
from tests import commands
from tests.browser.marker import enter, open_first_submission, open_question
from tests.browser.servers import course_mark, jupyterlab
from tests.paths import ROOT
from tests.solving import load_assignment

pytestmark = pytest.mark.full
WRITTEN = r"The gradient is $\frac{1}{N} X'(p - y)$, so a confident mistake pulls hardest."


def student_folder(folder, course):
    folder.mkdir()
    (folder / "nbgrader_config.py").write_text(
        f"c.CourseDirectory.course_id = {course.course_id!r}\n"
        f"c.Exchange.root = {course.config.Exchange.root!r}\n"
        "c.Execute.timeout = 600\n"
        f"c.Exchange.cache = {str(folder / '.cache')!r}\n"
    )
    return folder


def solve(folder):
    for template in load_assignment("hw8").templates:
        path = folder / f"{template.name}.ipynb"
        notebook = nbformat.read(path, as_version=4)
        for cell in filter(cells.is_answer, notebook.cells):
            solution = template.solution(cells.grade_id(cell)).partition("# Rubric:")[0]
            cell.source = solution if cell.cell_type == "code" else WRITTEN
        nbformat.write(notebook, path)


def open_tool(page, address, name):
    page.goto(f"{address}&reset")
    expect(page.locator(".jp-Launcher")).to_be_visible()
    page.get_by_role("menuitem", name="Nbgrader").click()
    page.get_by_role("menuitem", name=name).click()


def validate(page, notebook):
    """Returns what the dialog said."""
    page.locator(".assignment-notebooks .list_item", has_text=notebook).get_by_role("button").click()
    said = page.locator(".jp-Dialog-body").inner_text()
    page.locator(".jp-Dialog").get_by_role("button", name="OK").click()
    return said


def test_the_student_gets_back_the_mark_that_the_instructor_gave(page, tmp_path):
    course = Course.load(ROOT, tmp_path / "work")
    home = student_folder(tmp_path / "student", course)
    commands.run("autograder", course, "release", "hw8")

    with jupyterlab(home, course.workdir) as student:
        open_tool(page, student, "Assignment List")
        page.locator("#released_assignments_list").get_by_role("button", name="Fetch").click()
        page.locator("#fetched_assignments_list").get_by_text("hw8", exact=True).click()
        assert "not attempted" in validate(page, "1_sigmoid")
        solve(home / "hw8")
        assert "Success" in validate(page, "1_sigmoid")
        page.locator("#fetched_assignments_list").get_by_role("button", name="Submit").click()
        expect(page.locator("#submitted_assignments_list")).to_contain_text("hw8")

        commands.run("autograder", course, "grade", "hw8", "--timeout", 600)
        with jupyterlab(ROOT, course.workdir) as instructor:
            open_tool(page, instructor, "Formgrader")
            formgrader = page.frame_locator("iframe")
            formgrader.get_by_role("link", name="Manual Grading").click()
            formgrader.get_by_role("link", name="hw8", exact=True).click()
            open_first_submission(formgrader, "1_sigmoid")
            answer = formgrader.locator(".to-mark")
            expect(answer.locator(".answer mfrac")).to_be_visible()
            rubric = answer.locator(".rubric").inner_text().splitlines()[0][:30]
            enter(page, answer.locator(".score"), "3.5")
            enter(page, answer.locator(".comment"), "Say why the slope cancels.")
            page.goto("about:blank")
        with course_mark(course, "hw8") as address:
            open_question(page, address, "four_counts")
            expect(page.locator("#evidence")).to_contain_text("precision")
            scrolling = "boxes => boxes.filter(box => box.scrollHeight > box.clientHeight + 1).length"
            assert page.locator("html, #answer, #evidence, .scrolling").evaluate_all(scrolling) == 0
            page.goto(address)
            page.get_by_role("link", name="Formgrader").click()
            open_first_submission(page, "2_titanic")
            assert page.locator(".to-mark .plot").first.evaluate("image => image.naturalWidth") > 100
            assert page.locator(".rubric").count() == page.locator(".to-mark").count()
        commands.run("autograder", course, "export", "hw8")

        open_tool(page, student, "Assignment List")
        page.get_by_role("button", name="Fetch Feedback").click()
        expect(page.get_by_text("view feedback")).to_be_visible()
        (fetched,) = (home / "hw8" / "feedback").glob("*/1_sigmoid.html")
        page.get_by_text("view feedback").click()
        page.locator(".jp-DirListing-item", has_text=fetched.name).dblclick()
        feedback = page.frame_locator(".jp-HTMLViewer iframe")
        expect(feedback.locator("#to-fix")).to_contain_text("3.5 / 5")
        expect(feedback.locator("#to-fix")).to_contain_text("Say why the slope cancels.")
        expect(feedback.locator("main")).to_contain_text(getpass.getuser())
        assert rubric and rubric not in feedback.locator("main").inner_text()
