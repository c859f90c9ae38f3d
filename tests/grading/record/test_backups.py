import shutil
import time
from dataclasses import replace

import pytest
from nbgrader.api import Gradebook

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.grading.export import export
from autograder.grading.record import database
from autograder.grading.record.database import SCORES, load_sent, save_sent
from tests import commands
from tests.small_course import WRONG


def made_anew_by_nbgrader(path, monkeypatch):
    path.unlink()
    monkeypatch.setattr("nbgrader.api.get_alembic_version", lambda: "e43177bfe90b")
    Gradebook(f"sqlite:///{path}").close()


LOSSES = {
    "deleted": lambda path, _: path.unlink(),
    "emptied": lambda path, _: path.write_bytes(b""),
    "cut short": lambda path, _: path.write_bytes(path.read_bytes()[:-1000]),
    "cut in half": lambda path, _: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "overwritten": lambda path, _: path.write_text("not a database" * 100),
    "made anew": made_anew_by_nbgrader,
}


def latest(course):
    return database.list_backups(course)[0].name


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_gradebook_is_refused_and_restore_brings_the_marks_back(finished, monkeypatch, loss):
    course, rows = finished.course, finished.rows()
    LOSSES[loss](course.database, monkeypatch)
    for attempt in (finished.grade, lambda: export(course, "ps1")):
        with pytest.raises(CourseError, match=f"course restore {latest(course)}"):
            attempt()
    assert finished.rows() == rows
    commands.call(course, "restore", latest(course))
    assert (finished.grade().graded, finished.rows()) == (0, rows)


def test_without_a_backup_the_last_copies_of_the_marks_are_named_and_kept(finished):
    shutil.rmtree(finished.course.workdir / "backups")
    finished.course.database.unlink()
    with pytest.raises(CourseError, match=r"no backup.*grades\.csv"):
        finished.grade()
    assert finished.row("right", "why") == ("3",)


@pytest.mark.parametrize("body", ["{", '{"notebooks": 3}'])
def test_a_damaged_record_is_named(finished, body):
    with finished.gradebook() as gradebook:
        gradebook.db.execute(SCORES.update().values(body=body))
    with pytest.raises(CourseError, match=r"record in the gradebook is damaged.*course restore"):
        export(finished.course, "ps1")


def test_only_a_change_makes_a_backup(finished):
    before = database.list_backups(finished.course)
    finished.grade()
    export(finished.course, "ps1")
    assert database.list_backups(finished.course) == before
    finished.mark("right", why=1)
    export(finished.course, "ps1")
    assert database.list_backups(finished.course)[1:] == before


def test_going_back_is_whole_but_for_what_was_sent_and_can_be_undone(finished):
    course, earlier = finished.course, latest(finished.course)
    finished.mark("right", why=0)
    finished.small.hand_in("later", WRONG)
    (course.workdir / "roster.csv").write_text("student_id,name\nabsent,Simulated Absent\n")
    finished.grade()
    save_sent(course, "ps1", "folder:right", "12")
    assert earlier in commands.call(course, "restore")
    said = commands.call(course, "restore", course.workdir / "backups" / earlier)
    assert (finished.row("right", "why"), finished.rows().keys()) == (("3",), {"right", "wrong"})
    assert "no longer count" in said and str(finished.small.download) in said and "12 → 15 (why)" in said
    assert (load_sent(course, "ps1"), course.submitted("later", "ps1").exists()) == (
        {"folder:right": "12"},
        False,
    )
    commands.call(course, "restore", said.partition("course restore ")[2].split()[0])
    assert (finished.row("right", "why"), finished.row("absent", "status")) == (("0",), ("missing",))


@pytest.mark.parametrize("is_first", [True, False])
def test_the_wrong_download_can_be_taken_back(instructor, tmp_path, is_first):
    course, small = instructor.course, instructor.small
    stamp = "timestamp.txt"
    small.keep_only_averages()
    (small.hand_in("a") / stamp).write_text("2020-12-01 10:00")
    right = small.download.rename(tmp_path / "right")
    if not is_first:
        instructor.grade(right)
    (small.hand_in("a", {}) / stamp).write_text("2020-12-08 10:00")
    instructor.grade()
    files = set(course.workdir.glob("intake/ps1/*/*.ipynb"))
    commands.call(course, "restore", database.list_backups(course)[1].name)
    assert (course.out("ps1") / "grades.csv").exists() != is_first
    assert instructor.grade(right).graded == is_first
    assert instructor.row("a", "auto_score") == ("6",)
    assert files and all(each.exists() for each in files)


def test_the_latest_backup_is_the_latest_in_any_time_zone(finished, monkeypatch):
    (finished.course.workdir / "backups" / "29990101-000000.000-by-an-earlier-release").mkdir()
    for points, zone in enumerate(("Asia/Taipei", "America/Chicago")):
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            finished.mark("right", why=points)
            made = database.back_up(finished.course, "marking")
        time.tzset()
        assert made.name == latest(finished.course)


def test_a_bad_backup_changes_nothing(finished):
    course, name = finished.course, latest(finished.course)
    (course.workdir / "backups" / name / "gradebook.db").write_bytes(b"")
    before = course.database.read_bytes()
    assert "no sound gradebook" in commands.call(course, "restore", name, status=1)
    assert "no backup named" in commands.call(course, "restore", "yesterday", status=1)
    assert course.database.read_bytes() == before


def test_the_number_of_backups_is_bounded(finished):
    folder = finished.course.workdir / "backups"
    for day in range(1, 29):
        for hour in (10, 11):
            (folder / f"202001{day:02}-{hour}0000.000-changed").mkdir()
    kept = [folder / "20190101-100000.000-removed-kept", folder / "gradebook-20190101-100000.db"]
    kept[0].mkdir(), kept[1].touch()
    finished.mark("right", why=1)
    database.back_up(finished.course, "marking")
    left = database.list_backups(finished.course)
    assert len(left) == database.LATEST + database.DAYS + 2 and left[-2:] == kept
    assert all("-110000" in each.name for each in left[database.LATEST + 1 : -2])


@pytest.mark.parametrize("name", ["what?mode=ro", "100% #1 [a]*"])
def test_any_name_will_do_for_the_work_folder(finished, name):
    moved = finished.course.workdir.rename(finished.course.workdir.with_name(name))
    beside = set(moved.parent.iterdir())
    finished.course = Course.load(finished.course.root, moved)
    finished.small = replace(finished.small, course=finished.course)
    assert (finished.grade().graded, finished.row("right", "total")) == (0, ("15",))
    assert set(moved.parent.iterdir()) == beside
