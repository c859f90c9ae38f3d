"""Today's tool in a folder that the first released `course init` made, with its kit and its settings."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from autograder.base.files import files_under
from autograder.core.course import Course
from tests import commands
from tests.authoring import hand_in, write_files, write_notebook
from tests.grading.classroom import read_grades
from tests.released.release import unpack_release
from tests.small_course import answer, cell

pytestmark = pytest.mark.full
IN_A_LIST = """
def never_above(limit):
    def decide(seen):
        if max(seen.odds) > limit:
            raise Mistake("too large", "")
    return judge(odds)(decide)

LIMITS = [never_above(1000)]
"""
STUDENTS = {
    "right": {"odds_answer": "def odds(p):\n    return p / (1 - p)"},
    "huge": {"odds_answer": "def odds(p):\n    return p + 1e6"},
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """With a homework of the instructor's own, written as the released manual taught."""
    home = tmp_path_factory.mktemp("home")
    released, root = unpack_release(home / "released"), home / "course"
    subprocess.run([sys.executable, "-m", "autograder", "init", root], cwd=released, check=True)
    assert not (root / "binclass/checks/solution.py").exists()
    page = (root / "docs/writing-assignments.md").read_text()
    modules = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL))
    modules["autograder/assignments/hw9.py"] += IN_A_LIST
    write_files(root, modules)
    return root


@pytest.fixture
def course(original, tmp_path):
    return Course.load(shutil.copytree(original, tmp_path / "course"), tmp_path / "work")


@pytest.fixture
def only_own_assignments(course):
    """Without the course's own assignments, whose checks take seconds to load."""
    for folder in ("solutions", "binclass/assignments", "autograder/assignments"):
        for path in filter(Path.is_dir, (course.root / folder).iterdir()):
            shutil.rmtree(path)


def write_hw9(course, *more):
    write_notebook(
        course.source("hw9") / "hw9.ipynb",
        cell("imports", "from binclass.assignments.hw9 import check"),
        answer("odds_answer", "def odds(p):\n", "return p / (1 - p)"),
        cell("odds", 'check("odds")', points=4),
        *more,
    )


def compared():
    return cell(
        "compared", "from binclass.checks import matches_solution\nmatches_solution(odds(0.3))", points=1
    )


def test_it_builds_with_no_change(course):
    assert commands.run("autograder", course, "build").strip() == "labs/ and homework/ match their sources."


@pytest.mark.usefixtures("only_own_assignments")
def test_it_grades_its_own_questions_and_refuses_what_its_kit_cannot_judge(course):
    write_hw9(course, compared(), cell("cell-3f2a9c1b", 'check("odds")', points=2))
    printed = commands.run("autograder", course, "build", status=1)
    assert "`course upgrade`" in printed and "Make its id `odds`" in printed
    commands.run("autograder", course, "grade", "hw9", hand_in(course, "hw9", course.root / "in", STUDENTS))
    rows = read_grades(course, "hw9")
    assert {student: row["odds"] for student, row in rows.items()} == {"right": "4", "huge": "0"}
    for row in rows.values():
        assert (row["status"], row["compared"], row["cell-3f2a9c1b"]) == ("needs-attention", "", "")
        assert "Make its id `odds`" in row["notes"]


@pytest.mark.usefixtures("only_own_assignments")
def test_an_upgrade_keeps_the_instructors_files_and_brings_the_new_forms(course):
    write_hw9(course, compared())
    before = {name: path.read_bytes() for name, path in files_under(course.root).items()}
    commands.run("autograder", course, "upgrade")
    changed = {name for name, content in before.items() if (course.root / name).read_bytes() != content}
    assert all(
        name.startswith(("binclass/checks/", "binclass/chains/", "binclass/algebra", "docs/"))
        for name in changed
    )
    kept = files_under(*course.root.glob("build/replaced/*"))
    assert {name: path.read_bytes() for name, path in kept.items()} == {
        name: before[name] for name in changed
    }
    assert "the solution earns 5 of 5" in commands.run("autograder", course, "check", "hw9")
    assert "up to date" in commands.run("autograder", course, "upgrade")


@pytest.mark.usefixtures("only_own_assignments")
def test_an_upgrade_that_would_break_a_check_changes_nothing(course):
    with (course.root / "binclass/checks/answers.py").open("a") as library:
        library.write("MY_OWN = 1\n")
    write_files(course.root, {"binclass/assignments/a.py": "from binclass.checks.answers import MY_OWN\n"})
    before = {name: path.read_bytes() for name, path in files_under(course.root / "binclass").items()}
    assert "MY_OWN" in commands.run("autograder", course, "upgrade", status=1)
    assert {name: path.read_bytes() for name, path in files_under(course.root / "binclass").items()} == before


@pytest.mark.parametrize("steps", [[], ["upgrade", "build"]], ids=["as it is", "upgraded"])
def test_its_homework_passes_the_check_and_the_demo_runs(course, steps):
    for step in steps:
        commands.run("autograder", course, step)
    assert "Ready to hand out: hw8." in commands.run("autograder", course, "check", "hw8")
    commands.run("autograder", course, "demo")
    rows = read_grades(Course.load(course.root, course.root / "build/demo/gradebook")).values()
    reference = next(row for row in rows if row["name"] == "Simulated reference")
    assert reference["auto_score"] == reference["auto_max"] == "78"
