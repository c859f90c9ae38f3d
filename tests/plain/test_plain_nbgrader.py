"""Plain nbgrader on this repository."""

import pytest

from autograder.core.course import Course
from autograder.demo.students import SimulatedStudent
from tests import commands
from tests.damage import habits
from tests.grading.classroom import auto_scores, hand_in
from tests.paths import ROOT

MIXED = SimulatedStudent(
    "mixed",
    "Simulated mixed",
    habits("statsmodels", "sums the gradient", "restates the share", "transposes the matrix"),
)


@pytest.mark.full
def test_autograde_and_both_runners_give_the_same_scores(tmp_path):
    plain, fast, portable = (Course.load(ROOT, tmp_path / name) for name in ("plain", "fast", "portable"))
    for student in (MIXED, SimulatedStudent("blank", "Simulated blank", codes=False, writes=False)):
        hand_in(plain.submitted(student.student_id, "hw8"), student)
    commands.run("autograder", fast, "grade", "hw8", plain.workdir / "submitted")
    commands.run("nbgrader", plain, "generate_assignment", "hw8")
    commands.run("nbgrader", plain, "autograde", "hw8")
    commands.run(
        "autograder",
        portable,
        "grade",
        "hw8",
        plain.workdir / "submitted",
        "--portable",
        "--student",
        "mixed",
    )
    theirs = auto_scores(plain.database, "hw8")
    assert sum(score or 0 for key, score in theirs.items() if key[0] == "mixed") > 60
    assert not any(score for key, score in theirs.items() if key[0] == "blank")
    assert auto_scores(fast.database, "hw8") == theirs
    assert auto_scores(portable.database, "hw8") == {key: theirs[key] for key in theirs if key[0] == "mixed"}


@pytest.mark.full
def test_validate_fails_on_blank_work_and_passes_finished_work(tmp_path):
    course = Course.load(ROOT, tmp_path / "work")
    finished = hand_in(tmp_path / "finished", SimulatedStudent("right", "Simulated right"))
    blank = commands.run("nbgrader", course, "validate", "homework/hw8/1_sigmoid.ipynb")
    assert "VALIDATION FAILED" in blank and "not attempted" in blank
    assert "Traceback" not in blank and "YOUR ANSWER HERE" not in blank
    assert "did not provide a response" in blank
    assert "Success!" in commands.run("nbgrader", course, "validate", finished / "1_sigmoid.ipynb")
