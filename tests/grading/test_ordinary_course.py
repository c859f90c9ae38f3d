"""`course grade` beside plain nbgrader, in courses that know nothing of probes."""

import shutil
from pathlib import Path

import nbgrader
from nbgrader.api import Gradebook

from autograder.core.course import Course
from tests import commands
from tests.grading.classroom import auto_scores
from tests.grading.conftest import Instructor
from tests.small_course import RIGHT, WRONG, SmallCourse, cell

GUIDE = Path(nbgrader.__file__).parent / "docs" / "source" / "user_guide"


def test_nbgraders_own_example_course_gets_nbgraders_scores(tmp_path):
    root = tmp_path / "course"
    shutil.copytree(GUIDE / "source" / "ps1", root / "source" / "ps1")
    shutil.copytree(GUIDE / "submitted", root / "submitted", ignore=shutil.ignore_patterns("ps1_*"))
    (root / "nbgrader_config.py").write_text("c = get_config()\nc.CourseDirectory.course_id = 'example'\n")
    course = Course.load(root, tmp_path / "work")
    commands.run("autograder", course, "grade", "ps1", "submitted")
    commands.run("nbgrader", course, "generate_assignment", "ps1")
    commands.run("nbgrader", course, "autograde", "ps1")
    theirs = auto_scores(root / "gradebook.db", "ps1")
    assert any(theirs.values()) and 0 in theirs.values()
    assert auto_scores(course.database, "ps1") == theirs


def test_partial_credit_own_files_and_marks_already_made_carry_over(tmp_path, runner):
    small = SmallCourse.create(tmp_path, "c.Autograde.exclude_overwriting = {'ps1': ['helper.py']}\n")
    course, instructor = small.course, Instructor(small, runner)
    (course.source("ps1") / "helper.py").write_text("POINTS = 4\n")
    small.edit_source(
        "doubling",
        lambda notebook: notebook.cells.append(cell("part", "import helper\nhelper.POINTS", points=4)),
    )
    for student, answers in {"right": RIGHT, "wrong": WRONG}.items():
        folder = small.hand_in(student, answers)
        (folder / "helper.py").write_text("POINTS = 1.5\n")
        (folder / "marks.csv").write_text("edited by the student")
        shutil.copytree(folder, course.root / "submitted" / student / "ps1")
    commands.run("nbgrader", course, "generate_assignment", "ps1")
    commands.run("nbgrader", course, "autograde", "ps1")
    with Gradebook(f"sqlite:///{course.root / 'gradebook.db'}") as gradebook:
        gradebook.find_grade("why", "averages", "ps1", "right").manual_score = 3
        gradebook.db.commit()
    instructor.grade()
    assert auto_scores(course.database, "ps1") == auto_scores(course.root / "gradebook.db", "ps1")
    assert instructor.row("right", "part", "rows", "why") == ("1.5", "1", "3")


def test_a_name_that_the_terminal_cannot_show_does_not_stop_the_command(small, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    small.hand_in("模擬")
    assert "1 needs-marking" in commands.run("autograder", small.course, "grade", "ps1", small.download)


def test_a_warning_during_a_test_costs_nothing(instructor):
    noisy = "def double(n):\n    warnings.warn('old')\n    print('x', file=sys.stderr)\n    return 2 * n"
    noisy = f"import sys, warnings\n{noisy}"
    instructor.small.hand_in("noisy", RIGHT | {"double_answer": noisy})
    instructor.grade()
    assert instructor.row("noisy", "double") == ("5",)


def test_feedback_holds_no_hidden_test(instructor):
    instructor.small.hand_in("fitted", RIGHT | {"mean_answer": "def mean(values):\n    return 3"})
    instructor.grade()
    assert instructor.row("fitted", "mean") == ("0",)
    assert "314159" not in (instructor.course.feedback("fitted", "ps1") / "averages.html").read_text()
