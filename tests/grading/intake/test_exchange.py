"""Work that comes through nbgrader's own exchange classes."""

import os
from datetime import UTC, datetime

import pytest
from nbgrader.auth import Authenticator
from nbgrader.exchange.default import ExchangeCollect, ExchangeSubmit

from autograder.core.course import QUIET
from autograder.grading.record.database import open_gradebook
from tests.grading.intake.downloads import (
    attention,
    make_course,
    notebook,
    snapshot,
    stored,
    take,
    work,
    works,
    write,
)


class OtherCollect(ExchangeCollect):
    """Stands for an exchange plug-in, which only its own class can read."""


def inbound(course):
    return course.root.parent / "exchange/demo/inbound"


def run(kind, course, student_id="*", **settings):
    authenticator = Authenticator(config=course.config)
    directory = course.directory("hw8", student_id)
    kind(
        coursedir=directory, authenticator=authenticator, config=course.config, log=QUIET, **settings
    ).start()


def submit(course, student_id, text):
    home = course.root.parent / "home"
    write(home, {"hw8/2_titanic.ipynb": notebook(text)})
    inbound(course).mkdir(parents=True, exist_ok=True)
    (inbound(course).parent / "outbound/hw8").mkdir(parents=True, exist_ok=True)
    run(ExchangeSubmit, course, student_id, assignment_dir=str(home))


def test_every_submission_is_kept_with_its_time_and_secret(course):
    start = datetime.now(UTC)
    for student_id, text in (("ada", "old"), ("bo", "bo"), ("ada", "new")):
        submit(course, student_id, text)
    before = snapshot(inbound(course))
    ada, bo = take(course).submissions
    assert (work(ada.files), work(ada.earlier[0]), attention(ada)) == (["new"], ["old"], "")
    assert start < bo.time < ada.time < datetime.now(UTC)
    for name in ("timestamp.txt", "submission_secret.txt"):
        assert (course.submitted("ada", "hw8") / name).read_bytes() == (
            max(inbound(course).glob("ada+*")) / name
        ).read_bytes()
    assert take(course).submissions == (ada, bo)
    assert snapshot(inbound(course)) == before


def test_work_that_waits_on_the_exchange_is_named(course):
    for student_id in ("ada", "bo"):
        submit(course, student_id, "old")
    take(course)
    assert stored(course).waiting == []
    for student_id in ("ada", "cy"):
        submit(course, student_id, "new")
    assert stored(course).waiting == ["ada", "cy"]


@pytest.mark.parametrize(
    ("zone", "pattern"),
    [
        ("Asia/Taipei", "%Y-%m-%d %H:%M:%S.%f %Z"),
        ("America/Chicago", "%Y-%m-%d %H:%M:%S.%f %Z"),
        ("Asia/Kolkata", "%F %T.%f %Z"),
        ("Asia/Singapore", "%Y-%m-%d %H:%M:%S.%f %Z"),
        ("America/Sao_Paulo", "%d.%m.%Y %H:%M:%S.%f"),
        ("Asia/Taipei", "%Y-%m-%dT%H:%M:%S.%f%z"),
    ],
)
def test_the_exchanges_own_zone_and_format_are_read(tmp_path, zone, pattern):
    course = make_course(
        tmp_path, f"c.Exchange.timezone = {zone!r}\nc.Exchange.timestamp_format = {pattern!r}"
    )
    start = datetime.now(UTC)
    submit(course, "ada", "work")
    [ada] = take(course).submissions
    assert start < ada.time < datetime.now(UTC)


@pytest.mark.parametrize(("name", "hour"), [("CDT", 6), ("CST", 7), ("UTC", 1)])
def test_the_hour_that_comes_twice_in_a_collected_folder(tmp_path, name, hour):
    course = make_course(tmp_path, "c.Exchange.timezone = 'America/Chicago'")
    files = {"ada/hw8/a.ipynb": notebook(), "ada/hw8/timestamp.txt": f"2026-11-01 01:30:00.000000 {name}"}
    write(course.root / "submitted", files)
    assert take(course).submissions[0].time == datetime(2026, 11, 1, hour, 30, tzinfo=UTC)


def test_work_stored_with_an_unread_timestamp_gets_its_time_and_is_not_stored_twice(tmp_path):
    submit(make_course(tmp_path, "c.Exchange.timezone = 'Asia/Taipei'"), "ada", "work")
    assert take(make_course(tmp_path)).submissions[0].time is None
    course = make_course(tmp_path, "c.Exchange.timezone = 'Asia/Taipei'")
    assert stored(course).waiting == ["ada"]
    [ada] = take(course).submissions
    assert (ada.time is not None, ada.earlier, ada.notes) == (True, (), ())
    assert stored(course).waiting == []


def test_nbgrader_collect_may_run_first_or_in_between(course):
    with open_gradebook(course):
        for text in ("old", "new"):
            submit(course, "ada", text)
            run(ExchangeCollect, course, update=True)
            [ada] = take(course).submissions
    assert [work(files) for files in (ada.files, *ada.earlier)] == [["new"], ["old"]]


def test_bad_folders_on_the_exchange_do_not_stop_the_class(course):
    submit(course, "ada", "ada")
    write(
        inbound(course),
        {"bo+hw8+never/a.ipynb": notebook("bo"), "cy+hw8+a file": "", "di+lab1+never/a.ipynb": ""},
    )
    intake = take(course)
    assert works(intake) == {"ada": ["ada"], "bo": ["bo"]}
    assert "timestamp" in attention(intake.submissions[1])
    assert [each.partition(":")[0] for each in intake.unowned] == ["cy+hw8+a file"]


def test_work_put_there_by_another_user_needs_attention(course, monkeypatch):
    submit(course, "ada", "ada")
    monkeypatch.setattr(os, "getuid", lambda: -1)
    assert "not by ada" in attention(take(course).submissions[0])


def test_an_ordinary_courses_own_submitted_folder_is_only_read(course, tmp_path):
    assert take(course).submissions == ()
    write(
        course.root, {"submitted/ada/hw8/a.ipynb": notebook("old"), "submitted/bo/lab1/a.ipynb": notebook()}
    )
    before = snapshot(course.root)
    assert works(take(course)) == {"ada": ["old"]}
    take(course, write(tmp_path / "in", {"ada/a.ipynb": notebook("new")}))
    assert works(take(course)) == {"ada": ["new"]}
    assert snapshot(course.root) == before


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("c.ExchangeCollect.before_duedate = True", "old"),
        (f"c.ExchangeFactory.collect = '{__name__}.OtherCollect'", "new"),
    ],
)
def test_the_courses_exchange_settings_hold(tmp_path, setting, expected):
    course = make_course(tmp_path, setting)
    submit(course, "ada", "old")
    with open_gradebook(course):
        due = datetime.now(UTC)
        submit(course, "ada", "new")
        [ada] = take(course, due=due).submissions
    assert (work(ada.files), attention(ada)) == ([expected], "")
