"""Times of submission from Moodle's worksheet, and from a sheet of ids and times."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.lms.roster import Enrolled
from autograder.lms.sheets import read_time
from tests.grading.intake.downloads import attention, clock_at, moodle, notebook, take, work, write

DEADLINES = 'timezone = "Asia/Taipei"\n[hw8]\ndue = "2020-12-01 12:00"\n'
TIME = datetime(2020, 12, 1, 13, 5, tzinfo=UTC)
ENGLISH = "Tuesday, 1 December 2020, 9:05 PM"
EARLY = "Tuesday, 1 December 2020, 9:05 AM"
WORKSHEET = 'a,b,c,d,e,f,g,h\nDeelnemer11,Ada Lin,Ok,,8,Ja,"{}","Friday, 4 December 2020, 1:00 PM"\n'


@pytest.fixture
def learn(course, tmp_path):
    write(course.workdir, {"deadlines.toml": DEADLINES})

    def learn(text):
        intake = take(course, sheets=[write(tmp_path, {"s.csv": text}) / "s.csv"])
        return intake.submissions[0], " ".join(intake.remarks)

    return learn


@pytest.mark.parametrize(
    "text",
    [
        ENGLISH,
        "dinsdag, 1 december 2020, 21:05",
        "Dienstag, 1. Dezember 2020, 21:05",
        "martes, 1 de diciembre de 2020, 21:05",
        "tiistai, 1. joulukuuta 2020, 21.05",
        "2020年 12月 1日(二) 21:05",
        "2020年12月1日 星期二 下午9:05",
    ],
)
def test_moodles_time_in_the_sites_language(text):
    assert read_time(text) == datetime(2020, 12, 1, 21, 5)


@pytest.mark.parametrize(
    "text",
    [
        "01/12/2020 21:05",
        "Dienstag, 01.12.2020, 21:05",
        "1. Dezember 2020",
        "1 December, 21:05",
        "gestern 21:05",
    ],
)
def test_a_time_is_never_guessed(text):
    with pytest.raises(ValueError):
        read_time(text)


def test_a_worksheets_time_belongs_to_the_files_that_were_stored_then(course, tmp_path, learn):
    take(course, write(tmp_path / "a.zip", {moodle("Ada Lin", 11): notebook("a")}))
    assert learn(WORKSHEET.format(ENGLISH))[0].time == TIME
    write(course.submitted("11", "hw8"), {"2_titanic.ipynb": notebook("mended")})
    assert take(course).submissions[0].time == TIME
    take(course, write(tmp_path / "a.zip", {moodle("Ada Lin", 11): notebook("b")}, day=2))
    ada, remarks = learn(WORKSHEET.format(ENGLISH))
    assert (ada.time, "older than the work" in remarks) == (None, True)


def test_a_change_after_the_download_is_not_charged_to_the_earlier_files(course, tmp_path, learn):
    path = write(tmp_path / "a.zip", {moodle("Ada Lin", 11): notebook("a")})
    with clock_at(TIME - timedelta(hours=1)):
        take(course, path)
    ada, _ = learn(WORKSHEET.format(ENGLISH))
    assert (ada.time, "Download again" in attention(ada)) == (None, True)
    copy = Course.load(
        course.root, shutil.copytree(course.workdir, tmp_path / "copy", copy_function=shutil.copy)
    )
    assert "Download again" in attention(take(copy).submissions[0])
    write(path, {moodle("Ada Lin", 11): notebook("b")}, day=2)
    [ada] = take(course, path, sheets=[tmp_path / "s.csv"]).submissions
    assert "1 (no time), 2 (2020-12-01 21:05, late)" in attention(ada)


def test_the_same_files_again_keep_their_first_time(course, tmp_path, learn):
    for day, text in enumerate((EARLY, ENGLISH), 1):
        take(course, write(tmp_path / "a.zip", {moodle("Ada Lin", 11): notebook()}, day))
        assert learn(WORKSHEET.format(text))[0].time == TIME - timedelta(hours=12)


@pytest.mark.parametrize("is_given_before", [True, False])
def test_an_old_sheet_of_times_is_not_for_a_newer_upload(course, tmp_path, learn, is_given_before):
    sheet = "user_id,submitted_at\n101,2020-12-01 09:05"
    take(course, write(tmp_path / "a.zip", {"linada_101_9_p.ipynb": notebook("old")}))
    if is_given_before:
        learn(sheet)
    take(course, write(tmp_path / "a.zip", {"linada_LATE_101_10_p.ipynb": notebook("new")}))
    ada, remarks = learn(sheet)
    assert (work(ada.files), "older than the work" in remarks) == (["old"], True)
    assert "1 (2020-12-01 09:05), 2 (no time, late)" in attention(ada)


def test_a_time_that_cannot_be_read_needs_attention(course, tmp_path, learn):
    take(course, write(tmp_path / "a.zip", {moodle("Ada Lin", 11): notebook()}))
    ada, remarks = learn(WORKSHEET.format("01/12/2020 21:05"))
    assert (ada.time, "day and month" in attention(ada), "cannot be read" in remarks) == (None, True, True)


@pytest.mark.parametrize(
    "sheet",
    [
        "user_id,submitted_at\n101,2020-12-01T13:05:00Z\n9,2020-12-01T13:05:00Z",
        "Student ID;Time\n811;2020-12-01 21:05\n9;x",
    ],
)
def test_canvas_needs_a_sheet_of_times(course, tmp_path, learn, sheet):
    roster = [Enrolled("0811", "Ada Lin")]
    [ada] = take(
        course, write(tmp_path / "a.zip", {"linada_LATE_101_9_p.ipynb": notebook()}), roster
    ).submissions
    assert "--times" in attention(ada)
    ada, remarks = learn(sheet)
    assert (ada.time, ada.notes, "no submission: 9." in remarks) == (TIME, (), True)
    with pytest.raises(CourseError, match="sheet of times"):
        learn("id,when\n101,2020-12-01 21:05")


def test_an_older_download_is_known_by_its_worksheet_whatever_the_dates_in_its_zip(course, tmp_path, learn):
    def give(text, time, day):
        path = write(tmp_path / f"{text}.zip", {moodle("Ada Lin", 11): notebook(text)}, day)
        sheets = [write(tmp_path, {"s.csv": WORKSHEET.format(time)}) / "s.csv"] if time else []
        [ada] = take(course, path, sheets=sheets).submissions
        return work(ada.files), ada.attempts, "download is older" in attention(ada)

    write(course.workdir, {"deadlines.toml": DEADLINES.replace("12-01", "12-02")})
    give("new", ENGLISH, 1)
    assert give("old", EARLY, 2) == give("old", None, 2) == (["new"], 2, True)
    assert give("new", ENGLISH, 1) == (["new"], 2, False)
    assert give("old", "Tuesday, 1 December 2020, 11:30 PM", 2)[0] == ["new"]


@pytest.mark.parametrize("deadlines", [DEADLINES.replace("12-01", "12-02"), ""])
@pytest.mark.parametrize(
    ("time", "is_held"), [(ENGLISH, True), ("Tuesday, 1 December 2020, 11:30 PM", False)]
)
def test_only_a_later_time_shows_that_a_student_went_back(course, tmp_path, learn, deadlines, time, is_held):
    write(course.workdir, {"deadlines.toml": deadlines})
    for day, (text, listed) in enumerate((("old", EARLY), ("new", ENGLISH), ("old", "-")), 1):
        take(course, write(tmp_path / "a.zip", {moodle("Ada Lin", 11): notebook(text)}, day))
        ada, _ = learn(WORKSHEET.format(listed))
    assert "older download" in attention(ada)
    assert bool(attention(learn(WORKSHEET.format(time))[0])) == is_held


@pytest.mark.parametrize("resubmitted", ["first", "second"])
def test_a_later_time_in_the_worksheet_holds_the_grade_until_a_new_download(
    course, tmp_path, learn, resubmitted
):
    write(course.workdir, {"deadlines.toml": DEADLINES.replace("12-01", "12-02")})
    first = write(tmp_path / "a.zip", {moodle("Ada Lin", 11): notebook("first")})
    take(course, first)
    assert not attention(learn(WORKSHEET.format(EARLY))[0])
    assert "newer than your download" in attention(learn(WORKSHEET.format(ENGLISH))[0])
    assert "newer than your download" in attention(take(course, first).submissions[0])
    take(course, write(tmp_path / "b.zip", {moodle("Ada Lin", 11): notebook(resubmitted)}, day=2))
    ada, _ = learn(WORKSHEET.format(ENGLISH))
    assert (work(ada.files), attention(ada)) == ([resubmitted], "")
