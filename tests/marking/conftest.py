import shutil

import pytest

from autograder.core.course import Course
from autograder.marking.session import MarkingSession
from tests.grading.conftest import Instructor, runner
from tests.grading.report.conftest import graded
from tests.marking.marked_course import CLASS, add_rubric
from tests.small_course import SmallCourse

__all__ = ["graded", "runner"]


@pytest.fixture(scope="session")
def unmarked_folder(tmp_path_factory, runner):
    """A folder, and a copy of it as it was. Intake knows a download by its path, so the path stays."""
    folder = tmp_path_factory.mktemp("unmarked")
    small = SmallCourse.create(folder)
    add_rubric(small)
    for student, answers in CLASS.items():
        small.hand_in(student, answers)
    Instructor(small, runner).grade()
    return folder, shutil.copytree(folder, tmp_path_factory.mktemp("saved") / "unmarked")


@pytest.fixture
def instructor(unmarked_folder, runner):
    folder, saved = unmarked_folder
    shutil.rmtree(folder)
    shutil.copytree(saved, folder)
    return Instructor(SmallCourse(Course.load(folder / "course", folder / "work")), runner)


@pytest.fixture
def session(instructor):
    return MarkingSession(instructor.course, "ps1")
