"""Early feedback names mistakes, and gives away neither a grade nor an answer."""

import time

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbgrader.exchange import default

from autograder.base.files import write_whole
from autograder.commands.grading import watching
from autograder.grading import watch
from autograder.lms.simulated import SimulatedMark, SimulatedWork
from autograder.publish.release import release
from tests.commands import call
from tests.grading.report.test_returning import as_student
from tests.lms.stand_ins import HOUR
from tests.small_course import find

SHOWS_THE_TEST = """import inspect
    print(x)
    if x > 2:
        raise AssertionError(f"It should be {x}. {inspect.stack()[1].code_context}")
    return 4"""
LOOKS_FOR_THE_TOKEN = """import glob, os
    found = [str(os.environ)]
    for path in glob.glob("/proc/[0-9]*/environ"):
        try:
            found.append(str(open(path, "rb").read()))
        except OSError:
            pass
    return 0 if "COURSE_LMS_TOKEN" in "".join(found) else 2 * x"""


def text(content):
    return " ".join(BeautifulSoup(content, "html.parser").main.text.split())


@pytest.fixture
def connected(course, moodle):
    moodle.ps1.settings["duedate"] = int(time.time()) + HOUR
    call(course, "connect", moodle.url)
    return moodle


def test_each_new_upload_gets_a_page_until_none_is_left(course, connected, work):
    ps1, people, clock = connected.ps1, connected.users, iter(range(int(time.time()) - 100, 2**40))
    write_whole(course.workdir / "deadlines.toml", "early_pages = 2\n")

    def upload(watcher, user, files, status="draft"):
        ps1.hand_in(people[user], files, next(clock), status)
        said = " ".join(watcher.answer_new_uploads())
        return said, text(ps1.mark(people[user]).files["early-feedback.html"])

    with watching(course, "ps1", 1, unconfined=False) as watcher:
        _, page = upload(watcher, 21, work("return 4", "odd"))
        assert (
            "twicenot right yet" in page and "Large numbers should work too" in page and "1 more page" in page
        )
        assert page.index("parity") > page.index("Not on this page")
        assert upload(watcher, 21, work("return 4", "odd"), "submitted") == ("", page)
        _, page = upload(watcher, 22, work(SHOWS_THE_TEST))
        assert "not right yet" in page and not any(each in page for each in ("31415", "62830", "assert "))
        assert "Right twice" in upload(watcher, 23, work(LOOKS_FOR_THE_TOKEN))[1]
        assert "2 more pages" in upload(watcher, 24, {"work.ipynb": b"%PDF"})[1]
        call(course, "grade", "ps1")  # Other commands work meanwhile.
    with watching(course, "ps1", 1, unconfined=False) as watcher:
        _, page = upload(watcher, 21, work())
        assert "Right twice" in page and "no more pages" in page
        assert upload(watcher, 21, work("return x + x")) == ("S001 has had all 2 pages.", page)
        ps1.marks[22, 0].grade = 3
        ps1.work[22].append(SimulatedWork({}, next(clock), "reopened"))
        ps1.hand_in(people[22], work(), next(clock))
        assert "clear the grade of an earlier attempt" in " ".join(watcher.answer_new_uploads())
    assert {key: mark.grade for key, mark in ps1.marks.items()} == {
        (21, 0): -1,
        (22, 0): 3,
        (23, 0): -1,
        (24, 0): -1,
    }
    assert connected.notified == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"attemptreopenmethod": "automatic", "maxattempts": 3}, "use one up"),
        ({"markingworkflow": 1}, "shows nothing until"),
        ({"duedate": 0}, "has no due time"),
        ({"duedate": 1}, "Early feedback ends then"),
    ],
)
@pytest.mark.usefixtures("one_runner")
def test_it_refuses_where_a_page_would_do_harm_or_nothing(course, connected, settings, cause):
    connected.ps1.settings |= settings
    assert cause in call(course, "watch", "ps1", status=1)


@pytest.mark.usefixtures("one_runner")
def test_a_tag_leaves_a_question_out_and_a_page_of_nothing_is_refused(course, connected):
    notebook = nbformat.read(path := course.source("ps1") / "work.ipynb", as_version=4)
    find(notebook, "twice").metadata.tags = ["no-early-feedback"]
    nbformat.write(notebook, path)
    assert "left out of early feedback" in call(course, "watch", "ps1", status=1)


@pytest.mark.usefixtures("one_runner")
def test_it_outlasts_maintenance_and_ends_at_the_due_time(course, connected, work, monkeypatch):
    monkeypatch.setattr(watch, "POLL_SECONDS", 0)
    connected.ps1.hand_in(connected.users[21], work())
    connected.ps1.marks[21, 0] = SimulatedMark(files={"notes.txt": b"From the teacher"})
    with watching(course, "ps1", 1, unconfined=False) as watcher:
        events = watcher.until_due()
        connected.fault = lambda request, answer: (503, {}, b"")
        assert "maintenance" in next(events)
        connected.fault = lambda request, answer: answer()
        assert next(events) == "S001 got a page, and has 2 left."
        connected.ps1.settings["duedate"] = 1
        monkeypatch.setattr(watch, "REFRESH_SECONDS", 0)
        assert list(events) == []
    assert connected.ps1.marks[21, 0].files.keys() == {"notes.txt", "early-feedback.html"}


@pytest.mark.usefixtures("one_runner")
def test_moodle_is_asked_once_for_each_students_override(course, connected, work):
    connected.ps1.settings["duedate"] = 0
    write_whole(course.workdir / "deadlines.toml", 'timezone = "UTC"\n[ps1]\ndue = "2999-01-01"\n')
    with watching(course, "ps1", 1, unconfined=False) as watcher:
        for user in (21, 22):
            connected.ps1.hand_in(connected.users[user], work())
            assert "got a page" in " ".join(watcher.answer_new_uploads())
    assert connected.count("get_participant") == len(connected.users)


@pytest.mark.usefixtures("one_runner")
def test_on_the_exchange_the_page_comes_through_assignment_list(course, work, tmp_path):
    write_whole(course.workdir / "deadlines.toml", 'timezone = "UTC"\n[ps1]\ndue = "2999-01-01"\n')
    release(course, "ps1")
    write_whole(tmp_path / "ada" / "ps1" / "work.ipynb", work("return 4")["work.ipynb"])
    as_student(course, tmp_path / "ada", default.ExchangeSubmit)
    with watching(course, "ps1", 1, unconfined=False) as watcher:
        assert list(watcher.answer_new_uploads()) == ["ada got a page, and has 2 left."]
    as_student(course, tmp_path / "ada", default.ExchangeFetchFeedback)
    [page] = (tmp_path / "ada").glob("ps1/feedback/*/work.html")
    assert "Large numbers should work too" in text(page.read_bytes())
