"""What stays with the instructor: the files in `grader_only/`, and the work folder."""

import os
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from autograder import assignments
from autograder.base.errors import CourseError
from autograder.core.course import Course
from tests import commands
from tests.authoring import write_files
from tests.small_course import SmallCourse

CONFIG = """
from pathlib import Path
from autograder.core.layout import default_workdir, use_workdir
root = Path(__file__).parent
use_workdir(c, root, default_workdir(root))
c.Exchange.root = str(default_workdir(root) / "exchange")
Path(c.Exchange.root).mkdir(parents=True, exist_ok=True)
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")


@posix_only
def test_a_judge_reads_grader_only_files_and_no_student_gets_them(tmp_path, monkeypatch):
    small = SmallCourse.create(tmp_path, CONFIG)
    course, source = small.course, small.course.source("ps1")
    write_files(tmp_path, {"shared/loans.csv": "1", "course/source/ps1/grader_only/deep/held_out.csv": "7"})
    (source / "data").symlink_to(tmp_path / "shared")
    (source / "link.csv").symlink_to(source / "grader_only/deep/held_out.csv")
    assert set(small.assignment.files_with({})) == {"data/loans.csv", "marks.csv"}
    (source / "link.csv").unlink()

    commands.call(course, "release", "ps1", "--no-run")
    assert "ps1/data/loans.csv" in (names := zipfile.ZipFile(course.out("ps1") / "ps1.zip").namelist())
    assert not [name for name in names if "held_out" in name]
    commands.run("nbgrader", course, "generate_assignment", "ps1", "--force")
    assert list(course.workdir.rglob("marks.csv")) and not list(course.workdir.rglob("held_out.csv"))

    monkeypatch.setattr(assignments, "__path__", [str(course.root / "autograder/assignments")])
    assert (assignments.grader_only("ps1") / "deep/held_out.csv").read_text() == "7"
    with pytest.raises(FileNotFoundError, match="solutions/ps2/grader_only"):
        assignments.grader_only("ps2")

    (source / "gone").symlink_to(tmp_path / "nowhere")
    assert "which is not there" in commands.call(course, "release", "ps1", status=1)
    (source / "gone").unlink()
    (source / "up").symlink_to(course.root)
    assert "a link to a folder that holds it" in commands.call(course, "release", "ps1", status=1)


@posix_only
@pytest.mark.parametrize(("setting", "mode"), [("", 0o700), ("c.CourseDirectory.groupshared = True", 0o770)])
def test_an_older_work_folder_is_closed(tmp_path, setting, mode):
    (tmp_path / "work").mkdir()
    (tmp_path / "work").chmod(0o775)
    assert stat.S_IMODE(SmallCourse.create(tmp_path, CONFIG + setting).course.workdir.stat().st_mode) == mode


@posix_only
def test_a_folder_that_every_account_shares_is_refused_and_keeps_its_mode(tmp_path):
    tmp_path.chmod(0o1777)
    with pytest.raises(CourseError, match="Every account shares"):
        Course.load(tmp_path, tmp_path)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o1777


@pytest.mark.skipif(sys.platform != "linux" or os.getuid() != 0, reason="a second account needs root")
def test_another_account_reaches_a_shared_exchange_and_nothing_else():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        course = SmallCourse.create(Path(name), CONFIG).course
        (course.workdir / "roster.csv").write_text("id\nb01\n")
        (course.workdir / "exchange").chmod(0o1777)
        commands.run("autograder", course, "release", "ps1", "--no-run")
        paths = [path for path in course.workdir.rglob("*") if path.is_file()]
        script = 'for path; do cat "$path" >/dev/null 2>&1 && echo "$path"; done'
        trying = ["sh", "-c", script, "sh", *paths]
        read = subprocess.run(trying, user=65534, group=65534, extra_groups=[], stdout=subprocess.PIPE)
        assert course.database in paths
        assert set(map(Path, read.stdout.decode().splitlines())) == {
            course.workdir / "exchange/stats/outbound/ps1" / each
            for each in ("averages.ipynb", "doubling.ipynb", "marks.csv")
        }
