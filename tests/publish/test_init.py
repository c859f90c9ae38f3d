"""`course init` from the checkout, which is what an editable install runs."""

import errno
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from autograder.base.errors import CourseError
from autograder.base.files import files_under
from autograder.publish.init import DRAFT, start_course
from tests.commands import invocation
from tests.paths import ROOT

HEAVY = {"numpy", "pandas", "nbgrader", "nbformat", "sqlalchemy", "traitlets", "jinja2", "binclass"}


def course(*arguments, folder, status=0):
    finished = subprocess.run(**invocation("autograder", *arguments, folder=folder, workdir=""))
    assert finished.returncode == status, finished.stdout
    return finished.stdout


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    assert "course demo" in course("init", "teaching/my cöurse", folder=folder)
    return folder / "teaching" / "my cöurse"


def test_it_holds_the_course_and_not_the_tool(mine):
    for folder in ("lectures", "solutions", "labs", "homework", "docs", "binclass", "autograder/assignments"):
        assert files_under(mine / folder).keys() == files_under(ROOT / folder).keys() != set()
    assert [path.name for path in (mine / "autograder").iterdir()] == ["assignments"]
    files = {path.name for path in mine.iterdir() if path.is_file()}
    assert files == {
        ".gitattributes",
        ".gitignore",
        ".shipped.json",
        "CHANGELOG.md",
        "LICENSE",
        "README.md",
        "autotests.yml",
        "course.toml",
        "nbgrader_config.py",
    }


def test_git_keeps_the_course_and_leaves_out_student_data(tmp_path):
    start_course(tmp_path)
    course_files = {*files_under(tmp_path), ".gitignore", ".gitattributes", ".shipped.json"}
    for name in ("gradebook/gradebook.db", "build/demo/x", "download.zip", "roster.csv", "Class list.xlsx"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=tmp_path, text=True)
    assert set(listed.splitlines()) == course_files


def test_the_current_folder_is_filled_in_place(tmp_path):
    before = tmp_path.stat().st_ino
    course("init", ".", folder=tmp_path)
    assert ((tmp_path / "README.md").exists(), tmp_path.stat().st_ino) == (True, before)


def test_a_folder_with_anything_in_it_is_refused(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert "is not empty: it holds README.md." in course("init", tmp_path, folder=tmp_path, status=1)
    with pytest.raises(CourseError, match="is a file"):
        start_course(tmp_path / "README.md")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"README.md": "mine"}


@pytest.mark.parametrize("target", [".", "new/deeper"])
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
@pytest.mark.parametrize(("owner", "step"), [(shutil, "copyfile"), (Path, "rename")])
def test_a_failure_leaves_nothing(tmp_path, target, failure, owner, step):
    real, calls = getattr(owner, step), []

    def fail_the_fourth_time(*arguments):
        calls.append(arguments)
        if len(calls) == 4:
            raise failure
        return real(*arguments)

    with patch.object(owner, step, fail_the_fourth_time), pytest.raises(type(failure)):
        start_course(tmp_path / target)
    assert list(tmp_path.iterdir()) == []


def test_the_draft_of_a_killed_run_is_dropped(tmp_path):
    (tmp_path / DRAFT).mkdir()
    (tmp_path / DRAFT / "half.ipynb").touch()
    start_course(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} & {DRAFT, "half.ipynb", "solutions"} == {"solutions"}


@pytest.mark.parametrize(
    ("arguments", "answer"), [("--help", "init"), ("--version", "course 2."), ("grade --help", "LMS")]
)
def test_help_and_version_import_no_heavy_library(arguments, answer):
    command = [sys.executable, "-X", "importtime", "-m", "autograder", *arguments.split()]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert answer in finished.stdout
    assert imported & (HEAVY | {"typer"}) == {"typer"}


def test_a_command_that_only_reads_grades_imports_no_numpy():
    modules = "autograder.grading.export, autograder.term.totals, autograder.grading.report.class_report"
    code = f"import sys, autograder.cli, {modules}; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
