"""Hw 8 from release to feedback, with the student and the instructor each in their own JupyterLab."""

import getpass
import shutil
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

from autograder.core import cells
from autograder.core.course import Course
from tests import commands
from tests.browser.marker import enter, open_first_submission, open_question
from tests.browser.servers import course_mark, jupyterlab
from tests.paths import ROOT
from tests.small_course import KERNEL
from tests.solving import load_assignment

pytestmark = pytest.mark.full
WRITTEN = r"The gradient is $\frac{1}{N} X'(p - y)$, so a confident mistake pulls hardest."
BY_HAND = ("exploration_plots", "findings", "odds_in_words", "confusion_plot", "worse_error", "four_counts")


def course_with_a_hub(folder):
    """This course with only Hw 8, and with its exchange set as the instructor guide says."""
    root = folder / "course"
    for name in ("binclass", "solutions/hw8", "autograder/assignments/hw8"):
        shutil.copytree(ROOT / name, root / name)
    settings = (ROOT / "nbgrader_config.py").read_text()
    (root / "nbgrader_config.py").write_text(
        settings.replace('str(workdir / "exchange")', repr(str(folder / "exchange")))
    )
    return Course.load(root, folder / "work")


def install_on_the_hub(course, folder):
    """Runs the command that `course publish` prints. Returns the environment of a student's server."""
    printed = " ".join(commands.run("autograder", course, "publish", folder / "edition").split())
    assert "pip install" in printed
    prefix, packages = folder / "hub", (folder / "edition", folder / "edition" / "hub")
    options = ("--quiet", "--no-deps", "--ignore-installed", "--prefix", prefix)
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *packages], check=True)
    (installed,) = prefix.glob("lib*/python*/site-packages")
    (installed / "autograder.py").write_text("raise ImportError('Students do not have this package.')")
    return {"PYTHONPATH": str(installed), "JUPYTER_CONFIG_PATH": str(prefix / "etc" / "jupyter")}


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
    """Returns the dialog's boxes: each failed cell, and then its error."""
    page.locator(".assignment-notebooks .list_item", has_text=notebook).get_by_role("button").click()
    expect(page.locator(".jp-Dialog-body")).to_be_visible()
    boxes = page.locator(".jp-Dialog-body pre")
    assert boxes.evaluate_all("boxes => boxes.every(box => box.scrollWidth <= box.clientWidth + 1)")
    said = boxes.all_inner_texts() or page.locator(".jp-Dialog-body").inner_text()
    page.locator(".jp-Dialog").get_by_role("button", name="OK").click()
    return said


def ask_wrongly_in_a_new_notebook(page, address, home):
    calls = ['hint("sigmoid")', "hint()", "check(sigmoid)"]
    set_up = "from binclass.assignments.hw8.sigmoid import check, hint\ndef sigmoid(x): pass\n"
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(set_up + "\n".join(calls))], metadata=KERNEL
    )
    nbformat.write(notebook, home / "hw8" / "Untitled.ipynb")
    page.goto(f"{address}&reset".replace("/lab?", "/lab/tree/hw8/Untitled.ipynb?"))
    expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle")
    page.locator(".jp-CodeCell .cm-content").click()
    page.keyboard.press("Control+Enter")
    expect(page.locator(".jp-OutputArea-output", has_text='("sigmoid_code") for')).to_have_count(len(calls))


def test_the_student_gets_back_the_mark_that_the_instructor_gave(page, tmp_path):
    course, home = course_with_a_hub(tmp_path), tmp_path / "student"
    home.mkdir()
    hub = install_on_the_hub(course, tmp_path)
    commands.run("autograder", course, "release", "hw8")

    with jupyterlab(home, course.workdir, **hub) as student:
        open_tool(page, student, "Assignment List")
        page.locator("#released_assignments_list").get_by_role("button", name="Fetch").click()
        page.locator("#fetched_assignments_list").get_by_text("hw8", exact=True).click()
        said = validate(page, "2_titanic")
        errors = dict(zip(said[::2], said[1::2], strict=True))
        assert len(errors) > 10 and all(len(error.strip().splitlines()) <= 2 for error in errors.values())
        assert errors['check("overview")'].startswith("1.1 Size and gaps: not attempted.")
        for heading in ("1.3 Two pictures", "4.6 Your four counts"):
            (error,) = (error for cell, error in errors.items() if cell.startswith(heading))
            assert error == "You did not provide a response."
        solve(home / "hw8")
        assert "Success" in validate(page, "1_sigmoid")
        (home / "hw8" / "2_titanic.ipynb").rename(home / "hw8" / "Titanic (final?).ipynb")
        ask_wrongly_in_a_new_notebook(page, student, home)
        open_tool(page, student, "Assignment List")
        page.locator("#fetched_assignments_list").get_by_role("button", name="Submit").click()
        expect(page.locator("#submitted_assignments_list")).to_contain_text("hw8")

        commands.run("autograder", course, "grade", "hw8", "--timeout", 600)
        with jupyterlab(course.root, course.workdir) as instructor:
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
            scrolling = "boxes => boxes.filter(box => box.scrollHeight > box.clientHeight + 1).length"
            for question in BY_HAND:
                open_question(page, address, question)
                assert page.locator("html, #answer, #evidence, .scrolling").evaluate_all(scrolling) == 0
            expect(page.locator(".marking > header h1")).to_have_text("4.6 Your four counts")
            expect(page.locator("#evidence")).to_contain_text("precision")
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
        expect(feedback.locator("#to-fix").first).to_contain_text("3.5 / 5")
        expect(feedback.locator("#to-fix").first).to_contain_text("Say why the slope cancels.")
        expect(feedback.locator("main").first).to_contain_text(getpass.getuser())
        assert rubric and rubric not in feedback.locator("body").inner_text()
        feedback.get_by_role("link", name="2_titanic").click()
        expect(feedback.locator("#notebook-2_titanic > h1")).to_be_in_viewport()

        # The student puts the names right and submits again. The newest link opens the newest feedback.
        (home / "hw8" / "Titanic (final?).ipynb").rename(home / "hw8" / "2_titanic.ipynb")
        (home / "hw8" / "Untitled.ipynb").unlink()
        open_tool(page, student, "Assignment List")
        page.locator("#fetched_assignments_list").get_by_role("button", name="Submit").click()
        expect(page.locator("#submitted_assignments_list .list_item:has(.item_status)")).to_have_count(2)
        commands.run("autograder", course, "grade", "hw8", "--timeout", 600)
        commands.run("autograder", course, "export", "hw8")
        page.get_by_role("button", name="Fetch Feedback").click()
        expect(page.get_by_text("view feedback")).to_have_count(2)
        page.get_by_text("view feedback").last.click()
        page.locator(".jp-DirListing-item", has_text="2_titanic.html").dblclick()
        expect(feedback.locator("#notebook-2_titanic > h1")).to_be_in_viewport()
        feedback.get_by_role("link", name="1_sigmoid").click()
        expect(feedback.locator("#notebook-1_sigmoid > h1")).to_be_in_viewport()
