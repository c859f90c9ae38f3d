import shutil
import zipfile

import nbformat
import pytest
from typer.testing import CliRunner

from autograder.cli import app
from autograder.core.course import Course
from autograder.publish.release import release
from tests import commands
from tests.paths import ROOT
from tests.small_course import SmallCourse, find


@pytest.fixture
def small(tmp_path, monkeypatch):
    small = SmallCourse.create(tmp_path)
    monkeypatch.chdir(small.course.root)
    monkeypatch.setenv("COURSE_WORKDIR", str(small.course.workdir))
    return small


def course(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return result.exit_code, result.output


def test_check_reports_each_kind_of_drift_and_build_mends_it_without_losing_work(small):
    homework = small.course.root / "homework" / "ps1"
    assert course("build")[0] == course("build", "--check")[0] == 0
    (homework / "averages.ipynb").write_text("half-done answers")
    (homework / "doubling.ipynb").unlink()
    (homework / "notes.txt").write_text("mine")
    status, printed = course("build", "--check")
    assert status == 1
    for line in ("averages.ipynb differs", "doubling.ipynb is missing", "notes.txt has no source"):
        assert line in printed
    assert course("build")[0] == course("build", "--check")[0] == 0
    kept = {path.read_text() for path in (small.course.root / "build").rglob("*") if path.is_file()}
    assert kept == {"half-done answers", "mine"}
    assert not small.course.database.exists()


def test_the_handout_is_the_one_that_nbgrader_generates(small):
    course("build")
    commands.run("nbgrader", small.course, "generate_assignment", "ps1", "--no-db")
    ours, theirs = (nbformat.read(f"{folder}/ps1/averages.ipynb", 4) for folder in ("homework", "release"))
    assert ours.cells == theirs.cells
    assert "314159" not in find(ours, "mean").source


def test_release_fills_the_exchange_and_a_zip_with_the_kit_and_can_be_repeated(tmp_path):
    here = Course.load(ROOT, tmp_path)
    release(here, "hw8")
    release(here, "hw8")
    names = zipfile.ZipFile(here.out("hw8") / "hw8.zip").namelist()
    assert {"hw8/1_sigmoid.ipynb", "hw8/2_titanic.ipynb", "hw8/binclass/data/titanic.csv"} <= set(names)
    released = tmp_path / "exchange" / here.course_id / "outbound" / "hw8" / "2_titanic.ipynb"
    assert released.read_bytes() == (ROOT / "homework" / "hw8" / "2_titanic.ipynb").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["grade", "ps2"], "Did you mean ps1?"),
        (["grade", "ps1", "nowhere.zip"], "nowhere.zip"),
        (["grade", "ps1"], "To grade a download, give its path."),
        (["export", "ps1"], "Run `course grade ps1` first."),
        (["mark", "ps1"], "Run `course grade ps1` first."),
    ],
)
def test_a_wrong_command_says_what_to_do(small, arguments, message):
    status, printed = course(*arguments)
    assert status == 1 and message in printed


def test_a_folder_with_no_course_says_so(small):
    shutil.rmtree(small.course.root / "source")
    assert "holds no course" in course("build")[1]
