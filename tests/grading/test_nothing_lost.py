import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from autograder.base.errors import CourseError
from autograder.grading import grader
from autograder.grading.export import current_results
from autograder.grading.record import database
from autograder.grading.run import Runner
from tests import commands
from tests.grading.intake.downloads import snapshot, write
from tests.paths import ROOT
from tests.small_course import RIGHT, WRONG, find

SLOW = RIGHT | {"table": "import time\ntime.sleep(0.3)"}


def is_sound(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("It never happened.")


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
@pytest.mark.full
def test_a_stopped_run_leaves_no_process_and_the_same_command_finishes_it(instructor, stop):
    course, small = instructor.course, instructor.small
    small.hand_in("marked")
    instructor.grade()
    instructor.mark("marked", why=2, table=1)
    for number in range(12):
        small.hand_in(f"s{number:02}", SLOW)
    arguments = ("grade", "ps1", small.download, "--jobs", 2)
    invocation = commands.invocation("autograder", *arguments, folder=course.root, workdir=course.workdir)
    with subprocess.Popen(
        **invocation, start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as command:
        wait_until(lambda: len(list(course.workdir.glob("autograded/*"))) >= 4)
        started = psutil.Process(command.pid).children(recursive=True)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if stop == signal.SIGINT else os.kill)(command.pid, stop)
        printed = command.communicate()[0]
    assert command.returncode == (130 if stop == signal.SIGINT else -9)
    assert "Traceback" not in printed
    wait_until(lambda: all(map(is_gone, started)))
    assert started and is_sound(course.database)
    assert "had not changed" in commands.run("autograder", course, *arguments)
    assert [row["auto_score"] for row in instructor.rows().values()] == ["11"] * 13
    assert instructor.row("marked", "status", "total") == ("graded", "14")


@pytest.mark.full
def test_a_disk_that_fills_at_any_point_loses_nothing(tmp_path):
    in_own_mounts = ["unshare", "--user", "--map-root-user", "--mount"]
    probe = f"{' '.join(in_own_mounts)} mount -t tmpfs none ."
    if subprocess.run(probe, shell=True, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("This system does not let a test mount a small disk of its own.")
    script = [*in_own_mounts, sys.executable, "-m", "tests.grading.filling_disk", tmp_path]
    finished = subprocess.run(script, cwd=ROOT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_a_second_run_at_the_same_time_is_refused(instructor, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0.1)
    instructor.small.hand_in("right")
    with (
        database.open_gradebook(instructor.course),
        pytest.raises(CourseError, match="Another `course` command"),
    ):
        instructor.grade()


def test_a_gradebook_from_a_later_release_is_refused_and_left_as_it_is(finished):
    with finished.gradebook() as gradebook:
        gradebook.db.execute(database.RECORDS.update().values(format=database.FORMAT + 1))
    before = finished.course.database.read_bytes()
    with pytest.raises(CourseError, match="later version"):
        finished.grade()
    assert finished.course.database.read_bytes() == before


def test_a_damaged_gradebook_is_named_and_left_as_it_is(instructor):
    instructor.small.hand_in("right")
    instructor.course.workdir.mkdir()
    instructor.course.database.write_text("not a database" * 100)
    with pytest.raises(CourseError, match=r"gradebook\.db cannot be used"):
        instructor.grade()
    assert instructor.course.database.read_text() == "not a database" * 100


@pytest.mark.parametrize(
    "fail", [lambda: 1 / 0, lambda: os.kill(os.getpid(), signal.SIGKILL)], ids=["raises", "dies"]
)
@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the workers are threads.")
def test_a_fault_in_the_grader_is_no_zero_and_costs_nobody_else(instructor, monkeypatch, fail):
    instructor.small.keep_only_averages()
    for student in ("a", "b", "c", "d"):
        instructor.small.hand_in(student)
    repair = grader.repair
    with monkeypatch.context() as patch:
        patch.setattr(
            grader, "repair", lambda work, *rest: fail() if work.student_id == "b" else repair(work, *rest)
        )
        instructor.grade()
    assert instructor.row("b", "status", "total") == ("needs-attention", "")
    assert [instructor.row(student, "auto_score") for student in "acd"] == [("6",)] * 3
    assert instructor.grade().graded == 1
    assert instructor.row("b", "status", "auto_score") == ("needs-marking", "6")


def test_a_refused_command_changes_nothing(finished, tmp_path):
    course, download = finished.course, finished.small.download
    finished.small.hand_in("right", WRONG)
    write(
        tmp_path,
        {
            "roster.csv": "id,name\nother,Simulated Other",
            "no.csv": "a,b\n1,2",
            "times.csv": "id,time\nright,2020-12-01 10:00",
        },
    )
    roster, before = ("--roster", tmp_path / "roster.csv"), snapshot(course.workdir)
    for arguments in (
        ("grade", "no_such_name", *roster),
        ("grade", "ps1", tmp_path / "no.zip", *roster),
        ("grade", "ps1", download, *roster, "--student", "typo"),
        ("grade", "ps1", download, *roster, "--worksheet", tmp_path / "no.csv"),
        ("export", "ps1", "--times", tmp_path / "times.csv", "--worksheet", tmp_path / "times.csv"),
        ("reassign", "ps1", "right", "wrong"),
    ):
        commands.call(course, *arguments, status=1)
        assert {path.name for path, each in snapshot(course.workdir).items() if each != before.get(path)} <= {
            ".lock",
            ".backup-lock",
        }


def test_reading_writes_nothing_even_after_an_edit_of_the_instructors_files(finished):
    course = finished.course
    write(
        course.workdir,
        {
            "roster.csv": "id,name\nright,Simulated Right",
            "deadlines.toml": "[ps1]\ndue = 2020-01-01T00:00:00Z",
        },
    )
    before = snapshot(course.workdir)
    with database.read_gradebook(course) as gradebook:
        assert [each.name for each in current_results(gradebook, course, "ps1").students] == [
            "Simulated Right",
            "",
        ]
    assert snapshot(course.workdir) == before


def test_a_fault_in_the_runner_is_no_zero(instructor, monkeypatch):
    run = Runner.run
    monkeypatch.setattr(
        Runner, "run", lambda *given: replace(run(*given), fault="No process could be started.")
    )
    instructor.small.keep_only_averages()
    instructor.small.hand_in("right")
    [student] = instructor.grade().after.students
    assert (student.status, student.is_final) == ("needs-attention", False)
    assert instructor.row("right", "mean") == ("",)


def test_a_test_that_the_reference_fails_too_is_no_zero(instructor):
    instructor.small.edit_source(
        "averages", lambda notebook: find(notebook, "rows").update(source="assert rows == 99")
    )
    instructor.small.keep_only_averages()
    instructor.small.hand_in("wrong", WRONG)
    instructor.grade()
    assert instructor.row("wrong", "status", "rows", "mean") == ("needs-attention", "", "0")
