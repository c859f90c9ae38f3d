"""`course grade` beside plain nbgrader, in courses that know nothing of probes."""

import shutil
from pathlib import Path

import nbformat
import nbgrader
import pytest
from nbformat.v4 import new_notebook
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, GenerateAssignment

from autograder.core.course import QUIET, Course
from autograder.core.exchange import release_assignment, release_feedback
from autograder.grading import pipeline
from tests import commands
from tests.grading.classroom import auto_scores
from tests.grading.conftest import Instructor
from tests.small_course import KERNEL, RIGHT, SmallCourse, answer, cell

# nbgrader's own gradebook code gives this warning.
pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore:Object of type .* not in session")]

GUIDE = Path(nbgrader.__file__).parent / "docs" / "source" / "user_guide"
CONFIG = """
from names_of_this_course import EDITABLE
c.Autograde.exclude_overwriting = {"ps1": EDITABLE}
c.IncludeHeaderFooter.header = "header.ipynb"
"""
FILES = {
    "names_of_this_course.py": "EDITABLE = ['work.py', 'lib/part.py', 'fixed.py']",
    "source/ps1/work.py": "DONE = True",
    "source/ps1/lib/part.py": "POINTS = 4",
    "source/ps1/lib/fixed.py": "FIXED = True",
}
TESTS = {
    "own_file": "import work\nassert work.DONE",
    "partial": "from lib import part\npart.POINTS",
    "overwritten": "from lib import fixed\nassert fixed.FIXED",
    "header": "assert triple(ONE) == 3",
    "traceback": "try:\n    assert triple(2) == 6\nexcept AssertionError:\n    traceback.print_exc()",
    "stderr": "if triple(2) != 6:\n    print('not 6', file=sys.stderr)",
    "caught_quietly": "try:\n    triple()\nexcept TypeError:\n    print(traceback.format_exc())",
    "last_value": "triple(1) == 3",
}
STUDENTS = {
    "right": ("def triple(n): return 3 * n", {"work.py": "DONE = True", "lib/part.py": "POINTS = 4"}),
    "wrong": ("def triple(n): return n", {"lib/part.py": "POINTS = 1.5", "lib/fixed.py": "FIXED = False"}),
}


def by_nbgrader(course, assignment="ps1"):
    """In this process, which saves two starts."""
    for step in (GenerateAssignment, Autograde):
        directory = course.sources
        directory.assignment_id, directory.student_id = assignment, "." if step is GenerateAssignment else "*"
        step(coursedir=directory, config=course.own_config, log=QUIET).start()
    return auto_scores(course.root / "gradebook.db", assignment)


@pytest.fixture(autouse=True)
def alembic_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", commands.PATH)


def test_nbgraders_own_example_course_gets_nbgraders_scores(tmp_path, runner):
    root = tmp_path / "course"
    shutil.copytree(GUIDE / "source" / "ps1", root / "source" / "ps1")
    shutil.copytree(GUIDE / "submitted", root / "submitted", ignore=shutil.ignore_patterns("ps1_*"))
    (root / "nbgrader_config.py").write_text("c = get_config()\nc.CourseDirectory.course_id = 'example'\n")
    course = Course.load(root, tmp_path / "work")
    pipeline.grade(course, "ps1", root / "submitted", runner, jobs=2, timeout=20)
    theirs = by_nbgrader(course)
    assert any(theirs.values()) and 0 in theirs.values()
    assert auto_scores(course.database, "ps1") == theirs


def test_each_setting_and_kind_of_test_gets_nbgraders_score_and_marks_carry_over(tmp_path, runner):
    root = tmp_path / "course"
    write(root, FILES | {"nbgrader_config.py": CONFIG})
    header = cell("setup", "import sys, traceback\nONE = 1")
    source = [answer("triple", "", STUDENTS["right"][0]), answer("why", "", "So.", points=4, markdown=True)]
    source += [cell(name, code, points=4) for name, code in TESTS.items()]
    for name, content in {"header": [header], "source/ps1/one": source}.items():
        nbformat.write(new_notebook(cells=content, metadata=KERNEL), root / f"{name}.ipynb")
    small = SmallCourse(Course.load(root, tmp_path / "work"))
    for student, (code, files) in STUDENTS.items():
        write(folder := small.hand_in(student, {"triple": code, "why": "Because."}), files)
        shutil.copytree(folder, root / "submitted" / student / "ps1")
    theirs = by_nbgrader(small.course)
    with Gradebook(small.course.sources.db_url) as gradebook:
        gradebook.find_grade("why", "one", "ps1", "right").manual_score = 3
        gradebook.db.commit()
    instructor = Instructor(small, runner)
    instructor.grade()
    assert auto_scores(small.course.database, "ps1") == theirs
    assert [theirs["wrong", "one", name] for name in TESTS] == [0, 1.5, 4, 0, 0, 0, 4, 4]
    assert instructor.row("right", "why", *TESTS) == ("3", *"4" * len(TESTS))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_paths_with_signs_that_urls_and_patterns_read(tmp_path, runner):
    folder = tmp_path / "why? [2025] (50%41) #1*"
    small = SmallCourse.create(folder, f"c.Exchange.root = {str(tmp_path / 'exchange')!r}")
    course, instructor = small.course, Instructor(small, runner)
    assert list(small.assignment.files) == ["marks.csv"]
    small.hand_in("ada")
    instructor.grade()
    assert instructor.row("ada", "auto_score") == ("11",)
    assert list(tmp_path.iterdir()) == [folder]

    (tmp_path / "exchange").mkdir()
    write(course.workdir, {"release/ps1/a.ipynb": "{}"})
    write(course.feedback("ada", "ps1"), {"submission_secret.txt": "secret", "timestamp.txt": "now"})
    release_assignment(course, "ps1")
    release_feedback(course, "ps1", ["ada"])
    assert len(list(tmp_path.glob("exchange/stats/feedback/*.html"))) == 2
    assert (tmp_path / "exchange/stats/outbound/ps1/a.ipynb").exists()


def test_a_name_that_the_terminal_cannot_show_does_not_stop_the_command(small, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    small.hand_in("模擬")
    assert "1 needs-marking" in commands.run("autograder", small.course, "grade", "ps1", small.download)


def test_feedback_holds_no_hidden_test(instructor):
    instructor.small.hand_in("fitted", RIGHT | {"mean_answer": "def mean(values):\n    return 3"})
    instructor.grade()
    assert instructor.row("fitted", "mean") == ("0",)
    assert "314159" not in (instructor.course.feedback("fitted", "ps1") / "averages.html").read_text()
