import shutil
from contextlib import contextmanager, nullcontext

import pytest
from nbgrader.api import Gradebook

from autograder.core.course import Course
from autograder.grading import pipeline
from autograder.grading.export import export
from autograder.grading.run import Limits, open_runner
from tests import commands
from tests.grading.classroom import read_grades
from tests.small_course import WRONG, SmallCourse


class Instructor:
    """Grades the small course in this process, on the real runner and gradebook."""

    def __init__(self, small, runner):
        self.small, self.course, self.runner = small, small.course, runner

    def grade(self, path="download", **options):
        options = {"jobs": 2, "timeout": 20} | options
        return pipeline.grade(
            self.course, "ps1", self.small.download if path == "download" else path, self.runner, **options
        )

    def run(self, command, *arguments, status=0):
        """A command about ps1, in this process. Returns what it printed, on one line."""
        return " ".join(commands.call(self.course, command, "ps1", *arguments, status=status).split())

    def totals(self):
        return {student: row["total"] for student, row in self.rows().items()}

    def rows(self):
        return read_grades(self.course, "ps1")

    def row(self, student, *columns):
        return tuple(self.rows()[student][column] for column in columns)

    @contextmanager
    def gradebook(self):
        with Gradebook(self.course.database_url, "stats") as gradebook:
            yield gradebook
            gradebook.db.commit()

    def mark(self, student, **points):
        """As formgrader saves a mark."""
        with self.gradebook() as gradebook:
            for name, score in points.items():
                grade = gradebook.find_grade(name, "averages", "ps1", student)
                grade.manual_score, grade.needs_manual_grade = score, False


@pytest.fixture(scope="session")
def runner():
    with open_runner(None, "ps1", Limits(cell_seconds=20), private=[]) as runner:
        yield runner


@pytest.fixture
def one_runner(runner, monkeypatch):
    """For commands in this process. To start its own would take each longer than its grading."""
    monkeypatch.setattr("autograder.grading.run.open_runner", lambda *_, **__: nullcontext(runner))


@pytest.fixture
def small(tmp_path):
    return SmallCourse.create(tmp_path)


@pytest.fixture
def instructor(small, runner):
    return Instructor(small, runner)


@pytest.fixture(scope="session")
def finished_folder(tmp_path_factory, runner):
    """A folder, and a copy of it as it was. Intake knows a download by its path, so the path stays."""
    folder = tmp_path_factory.mktemp("finished")
    instructor = Instructor(SmallCourse.create(folder), runner)
    instructor.small.hand_in("right")
    instructor.small.hand_in("wrong", WRONG)
    instructor.grade()
    instructor.mark("right", why=3, table=1)
    instructor.mark("wrong", why=1, table=1)
    export(instructor.course, "ps1")
    return folder, shutil.copytree(folder, tmp_path_factory.mktemp("saved") / "finished")


@pytest.fixture
def finished(finished_folder, runner):
    """Two students who are graded and marked: `right` has 15 of 16, and `wrong` has 7."""
    folder, saved = finished_folder
    shutil.rmtree(folder)
    shutil.copytree(saved, folder)
    return Instructor(SmallCourse(Course.load(folder / "course", folder / "work")), runner)
