"""Later downloads add to earlier ones, and nothing that was stored is lost."""

import errno
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from autograder.base.errors import CourseError
from autograder.lms.roster import Enrolled
from tests.grading.intake.downloads import (
    attention,
    by_id,
    moodle,
    notebook,
    reassign,
    snapshot,
    stored,
    take,
    use_roster,
    work,
    works,
    write,
)
from tests.paths import ROOT

OLD, NEW = notebook("old"), notebook("new")
STAMP = "2026-12-01 13:05:33.000000 UTC"


def history(submission):
    return [work(files) for files in (submission.files, *submission.earlier)]


def test_a_second_download_adds_to_the_class_and_keeps_earlier_work(course, tmp_path):
    take(course, write(tmp_path / "a.zip", {moodle("Ada", 11, "first.ipynb"): OLD, moodle("Bo", 12): OLD}))
    intake = take(course, write(tmp_path / "b.zip", {moodle("Ada", 11): NEW, moodle("Cy", 13): NEW}, day=2))
    assert works(intake) == {"11": ["new"], "12": ["old"], "13": ["new"]}
    assert history(by_id(intake)["11"]) == [["new"], ["old"]]
    assert os.listdir(course.submitted("11", "hw8")) == ["2_titanic.ipynb"]


def test_the_same_download_again_writes_nothing(course, tmp_path):
    path = write(tmp_path / "a.zip", {moodle("Ada", 11): OLD, "notes.txt": "x"})
    first, before = take(course, path), snapshot(course.workdir)
    assert take(course, path).submissions == first.submissions
    assert snapshot(course.workdir) == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({moodle("Ada", 11): OLD}, {moodle("Ada", 11): NEW}),
        ({"ada_11_500_a.ipynb": OLD}, {"ada_11_600_a-1.ipynb": NEW}),
        (
            {"Hw_11_attempt_2026-12-01-09-00-00_a.ipynb": OLD},
            {"Hw_11_attempt_2026-12-01-10-00-00_a.ipynb": NEW},
        ),
        (
            {"11/a.ipynb": OLD, "11/timestamp.txt": STAMP},
            {"11/a.ipynb": NEW, "11/timestamp.txt": "2026-12-02 00:00"},
        ),
    ],
)
@pytest.mark.parametrize("order", ["no", "ono", "non"])
def test_an_older_download_never_replaces_newer_work(course, tmp_path, old, new, order):
    for which in order:
        intake = take(course, write(tmp_path / "a.zip", *((old, 1) if which == "o" else (new, 2))))
    assert history(intake.submissions[0]) == [["new"], ["old"]]
    assert any("Later work" in remark for remark in intake.remarks) == order.endswith("o")


def test_unpacking_an_old_download_does_not_make_it_new(course, tmp_path):
    take(course, write(tmp_path / "a.zip", {moodle("Ada", 11): OLD}))
    take(course, write(tmp_path / "b.zip", {moodle("Ada", 11): NEW}, day=2))
    path = write(tmp_path / "a", {moodle("Ada", 11): OLD})
    os.utime(path / moodle("Ada", 11), (2e9, 2e9))
    assert works(take(course, path)) == {"11": ["new"]}


@pytest.mark.parametrize(("path", "name"), [("in", "11/a.ipynb"), ("{}.zip", moodle("Ada", 11))])
def test_a_student_may_go_back_to_an_earlier_version(course, tmp_path, path, name):
    for day, content in enumerate((OLD, NEW, OLD), 1):
        intake = take(course, write(tmp_path / path.format(day), {name: content}, day))
    assert history(intake.submissions[0]) == [["old"], ["new"], ["old"]]
    [note] = intake.submissions[0].notes
    assert ("same as attempt 1" in note.text, note.attention) == (True, path != "in")


@pytest.mark.parametrize("path", ["a.zip", "unpacked"])
def test_an_old_download_with_new_dates_is_held_until_an_attempt_is_chosen(course, tmp_path, path):
    for day, content in enumerate((OLD, NEW, OLD), 1):
        intake = take(course, write(tmp_path / path, {moodle("Ada", 11): content}, day))
    assert "may be from an older download" in attention(intake.submissions[0])
    reassign(course, ("11", ""), action="choose", attempt=2)
    [ada] = take(course, tmp_path / path).submissions
    assert (work(ada.files), attention(ada)) == (["new"], "")


def test_an_attachments_number_shows_that_a_student_went_back(course, tmp_path):
    for number, content in enumerate((OLD, NEW, OLD), 500):
        [ada] = take(course, write(tmp_path / "a.zip", {f"ada_11_{number}_a.ipynb": content})).submissions
    assert (work(ada.files), ada.attempts, ada.notes) == (["old"], 3, ())


def test_what_the_instructor_mends_or_adds_in_submitted_counts_and_lasts(course, tmp_path):
    take(course, write(tmp_path / "a.zip", {moodle("Ada", 11): OLD}))
    write(course.submitted("11", "hw8"), {"2_titanic.ipynb": NEW, "timestamp.txt": "2026-12-01 21:05 +08:00"})
    write(course.submitted("bo", "hw8"), {"2_titanic.ipynb": NEW})
    for day in (1, 2):
        intake = take(course, write(tmp_path / "a.zip", {moodle("Ada", 11): OLD}, day))
        ada, bo = intake.submissions
        assert (history(ada), history(bo)) == ([["new"]], [["new"]])
        assert (ada.accounts, ada.time) == (["11"], datetime(2026, 12, 1, 13, 5, tzinfo=UTC))
    write(course.submitted("11", "hw8"), {"2_titanic.ipynb": OLD, "timestamp.txt": "2026-11-01 00:00"})
    assert works(take(course))["11"] == ["old"]


def test_stored_work_is_read_without_writing_and_changes_by_hand_are_named(course, tmp_path):
    assert stored(course).submissions == ()
    take(course, write(tmp_path / "a.zip", {moodle("Ada", 11): OLD, moodle("Bo", 12): OLD}))
    write(course.submitted("11", "hw8"), {"2_titanic.ipynb": NEW})
    write(course.submitted("cy", "hw8"), {"2_titanic.ipynb": NEW})
    use_roster(course, [Enrolled("0811", "Ada")])
    before = snapshot(course.workdir)
    found = stored(course)
    assert (works(found), found.waiting) == ({"0811": ["old"], "12": ["old"]}, ["0811", "cy"])
    assert snapshot(course.workdir) == before


def test_a_deleted_folder_comes_back(course, tmp_path):
    take(course, write(tmp_path / "a.zip", {moodle("Ada", 11): OLD}))
    shutil.rmtree(course.workdir / "submitted")
    assert works(take(course)) == {"11": ["old"]}


def test_a_folder_with_a_refused_file_is_set_aside_not_deleted(course, tmp_path):
    folder = write(course.submitted("ada", "hw8"), {"a.ipynb": OLD})
    (folder / "link").symlink_to("a.ipynb")
    take(course, write(tmp_path / "in", {"ada/a.ipynb": NEW}))
    assert len(list(course.workdir.glob("intake/hw8/set-aside/ada-*/hw8/link"))) == 1


@pytest.mark.parametrize(
    "text",
    [
        STAMP,
        "2026-12-01 21:05:33 Asia/Taipei\n",
        "2026-12-01T21:05:33+08:00",
        "\ufeff2026-12-01 13:05:33",
        "Tue Dec 1 21:05:33 UTC+8 2026",
    ],
)
def test_timestamps_reach_nbgrader_as_it_writes_them(course, tmp_path, text):
    [submission] = take(
        course, write(tmp_path / "in", {"ada/hw8/a.ipynb": OLD, "ada/hw8/timestamp.txt": text})
    ).submissions
    assert submission.time == datetime(2026, 12, 1, 13, 5, 33, tzinfo=UTC)
    assert (course.submitted("ada", "hw8") / "timestamp.txt").read_text() == STAMP


@pytest.mark.parametrize(
    "text", ["", "yesterday", "5", "2026-12-01", "01/12/2026 10:00", "2026-12-01 10:00 XYZ", "9" * 400]
)
def test_an_unreadable_timestamp_needs_attention(course, tmp_path, text):
    take(course, write(tmp_path / "in", {"ada/a.ipynb": OLD, "ada/timestamp.txt": text}))
    [submission] = take(course).submissions
    assert (submission.time, work(submission.files)) == (None, ["old"])
    assert "timestamp" in attention(submission)


def test_an_upload_cannot_forge_a_time_or_a_secret(course, tmp_path):
    files = {
        moodle("Ada", 11, name): STAMP
        for name in ("timestamp.txt", "Submission_Secret.txt", "timestamp.txt.")
    }
    take(course, write(tmp_path / "a.zip", files))
    intake = take(course)
    assert intake.submissions[0].time is None
    names = [file.name for file in intake.submissions[0].files]
    assert names == ["Submission_Secret~2.txt", "timestamp~2.txt", "timestamp~3.txt"]


def test_if_intake_is_deleted_the_work_comes_back_from_submitted(course, tmp_path):
    take(course, write(tmp_path / "a.zip", {moodle("Ada", 11): OLD}))
    shutil.rmtree(course.workdir / "intake")
    assert works(take(course)) == {"11": ["old"]}


@pytest.mark.parametrize(("again", "attempts"), [("x = 1  \n\ny = 2\n", 1), ("x = 1\n y = 2", 2)])
def test_an_upload_that_changes_no_answer_is_no_new_attempt(course, tmp_path, again, attempts):
    take(course, write(tmp_path / "a", {"ada/a.ipynb": notebook("x = 1\ny = 2"), "ada/timestamp.txt": STAMP}))
    files = {"ada/Copy of a.ipynb": notebook(again), "ada/timestamp.txt": "2026-12-09 13:05"}
    [ada] = take(course, write(tmp_path / "b", files)).submissions
    assert (ada.attempts, ada.time.day) == (attempts, 1 if attempts == 1 else 9)


def interrupted(course, tmp_path):
    """Work is stored and one file mended. Then come a download and a roster that swaps the two ids."""
    shutil.rmtree(course.workdir, ignore_errors=True)
    take(course, write(tmp_path / "a.zip", {moodle("Ada", 11): OLD, moodle("Bo", 12): notebook("bo")}))
    write(course.submitted("12", "hw8"), {"2_titanic.ipynb": notebook("mended")})
    use_roster(course, [Enrolled("12", "Ada"), Enrolled("11", "Bo")])
    return write(tmp_path / "b.zip", {moodle("Ada", 11): NEW}, day=2)


def assert_finishes(course, path):
    found = stored(course)
    if not found.waiting:
        assert works(found) == {"11": ["mended"], "12": ["new"]}
    bo, ada = take(course, path).submissions
    assert (history(ada), history(bo)) == ([["new"], ["old"]], [["mended"]])
    assert (ada.accounts, bo.accounts) == (["11"], ["12"])


def test_a_full_disk_at_any_write_is_a_clear_error_and_loses_nothing(course, tmp_path, monkeypatch):
    write_bytes = Path.write_bytes
    for moment in range(100):
        path = interrupted(course, tmp_path)
        left = iter(range(moment))

        def filling(self, content, left=left):
            if next(left, None) is None:
                write_bytes(self, content[:10])
                raise OSError(errno.ENOSPC, "No space left on device")
            return write_bytes(self, content)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "write_bytes", filling)
            try:
                take(course, path)
                break
            except (CourseError, OSError) as error:
                assert "No space left" in str(error)
        assert_finishes(course, path)
    assert 3 < moment < 99


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.full
def test_a_kill_at_any_change_to_the_disk_loses_nothing(tmp_path):
    command = [sys.executable, "-m", "tests.grading.intake.killing", str(tmp_path)]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert int(finished.stdout) > 20
