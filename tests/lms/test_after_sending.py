"""The record changes after grades have gone out, and the LMS follows it."""

import time

import pytest

from tests.commands import call
from tests.lms.stand_ins import DUE, HOUR
from tests.lms.test_pulling import grades_in

pytestmark = pytest.mark.usefixtures("one_runner")
SEND = ("export", "ps1", "--send", "--yes")


def test_a_grade_or_a_page_that_is_no_longer_theirs_is_taken_back(course, moodle, work):
    ps1, people = moodle.ps1, moodle.users
    ps1.hand_in(people[21], work(), DUE)
    call(course, "connect", moodle.url)
    call(course, "grade", "ps1")
    call(course, *SEND)
    assert grades_in(ps1) == {21: 10, 22: 0, 23: 0, 24: 0}
    page = ps1.marks[21, 0].files["work.html"]

    call(course, "reassign", "ps1", "S001", "S002")
    call(course, "decide", "ps1", "S003", "--excuse")
    ps1.extensions[24] = int(time.time()) + HOUR
    printed = call(course, *SEND)
    assert grades_in(ps1) == {21: -1, 22: 10, 23: -1, 24: -1}
    assert "(S003): 0 → no grade, excused" in printed
    assert b"withdrawn" in ps1.marks[21, 0].files["work.html"]
    assert "Nothing needs sending" in call(course, *SEND)

    call(course, "reassign", "ps1", "S001", "S002", "--undo")
    call(course, *SEND)
    assert grades_in(ps1) == {21: 10, 22: 0, 23: -1, 24: -1}
    assert ps1.marks[21, 0].files["work.html"] == page
    assert b"withdrawn" in ps1.marks[22, 0].files["work.html"]


def test_no_total_of_the_term_goes_out_past_new_work_or_a_new_extension(course, moodle, work):
    ps1, people, term = moodle.ps1, moodle.users, moodle.add("Term")
    ps1.hand_in(people[21], work(), DUE)
    call(course, "connect", moodle.url)
    call(course, "grade", "ps1")
    ps1.hand_in(people[22], work(), DUE + HOUR)
    ps1.extensions[23] = int(time.time()) + HOUR
    call(course, "term", "--send", "--yes")
    assert grades_in(term) == {21: 10, 24: 0}
