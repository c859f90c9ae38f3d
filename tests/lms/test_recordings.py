"""The connection and the simulated Moodle against a real Moodle's replies, where those are at hand."""

import json
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import nbformat
import pytest
import requests

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.lms.interface import RemoteFile
from autograder.lms.sheets import read_sheets, read_time
from autograder.lms.simulated import SimulatedMark
from tests import small_course
from tests.commands import call
from tests.lms.stand_ins import Moodle
from tests.paths import outside_data

TAIPEI = timezone(timedelta(hours=8))
# By user: the day and hour of December 2026 at which they handed in, and the day of their own deadline.
HANDED_IN = {21: (1, 20), 22: (3, 10), 23: (4, 10), 24: (4, 11), 25: (1, 21), 27: (3, 12), 28: (1, 19)}
DUE_DAYS = {21: 1, 22: 1, 23: 5, 24: 6, 25: 1, 26: 1, 27: 4}


def recording(name):
    return json.loads(outside_data(f"moodle/{name}.json").read_text())


def as_reply(name):
    reply = recording(name)["reply"]
    return reply["status"], reply["headers"], (reply.get("text") or json.dumps(reply["json"])).encode()


def seconds(day, hour, minute=0):
    return int(datetime(2026, 12, day, hour, minute, tzinfo=TAIPEI).timestamp())


@pytest.fixture(scope="module")
def site():
    """The class of the recordings."""
    with Moodle(9) as site:
        activity = site.add("ps", id=8, duedate=seconds(1, 23, 59))
        activity.participants = {27: 38, 29: 39, 23: 40, 25: 41, 28: 42, 22: 43, 24: 44, 21: 45, 26: 46}
        activity.extensions, activity.overrides = (
            {23: seconds(5, 23, 59)},
            {24: seconds(6, 23, 59), 27: seconds(4, 23, 59)},
        )
        site.users[28].is_active = site.users[29].is_active = False
        for user, when in HANDED_IN.items():
            activity.hand_in(
                site.users[user],
                {"work.ipynb": bytes(1069)},
                seconds(*when),
                "draft" if user == 25 else "submitted",
            )
        site.add("plain", id=9).marks[21, 0] = SimulatedMark()
        yield site


def is_within(ours, real, key=""):
    """Whether the real reply has all that ours has, but for what the server numbers or words itself."""
    if isinstance(ours, dict):
        own = {"fileurl", "message", "error", "token", "itemid"} | (
            {"id"} if key in ("submissions", "submission", "grades") else set()
        )
        return all(
            name in real and (name in own or is_within(value, real[name], name))
            for name, value in ours.items()
        )
    if isinstance(ours, list):
        listed = [
            each
            for each in ours
            if key not in ("assignments", "gradeitems") or 9 not in each.values() or 9 in real[0].values()
        ]
        return all(any(is_within(each, other, key) for other in real) for each in listed)
    return ours == real


@pytest.mark.parametrize(
    "name",
    [
        *(
            "site-info",
            "courses",
            "assignments",
            "class-list",
            "participants",
            "user-mappings",
            "submissions",
        ),
        *(
            "user-flags-extension",
            "participant-extension",
            "participant-user-override",
            "participant-group-override",
        ),
        *(
            "participant-suspended",
            "status-extension",
            "gradebook-class-with-idnumbers",
            "grades-feedback-without-grade",
        ),
        *(
            "error-wrong-token",
            "error-function-not-in-service",
            "error-login-wrong-password",
            "error-download-bad-token",
        ),
        *("error-download-missing-file", "error-grading-form-above-maximum"),
    ],
)
def test_the_simulated_moodle_says_what_the_real_one_said(site, name):
    request, real = recording(name)["request"], recording(name)["reply"]
    form = {key: site.token if value == "TOKEN" else value for key, value in request["form"].items()}
    reply = requests.post(request["url"].replace("https://moodle.example.edu", site.url), form)
    assert reply.status_code == real["status"]
    assert reply.json() and is_within(reply.json(), real["json"])


REPLAYED = {
    "get_assignments": "assignments",
    "list_participants": "participants",
    "get_enrolled_users": "class-list",
    "get_grade_items": "gradebook-class-with-idnumbers",
    "get_user_mappings": "user-mappings",
    "get_submissions": "submissions",
    "get_user_flags": "user-flags-extension",
}


@pytest.fixture
def replaying(site):
    def replaying(**changes):
        # Read here: without the recordings, a skip in the server's thread would end that thread.
        replies = {ending: as_reply(name) for ending, name in (REPLAYED | changes).items()}

        def fault(request, answer):
            found = [reply for ending, reply in replies.items() if request.strip().endswith(ending)]
            return found[0] if found else answer()

        site.fault = fault
        return lms.SERVICES["Moodle"](site.url, site.token, 7)

    yield replaying
    site.fault = lambda request, answer: answer()


def test_the_real_replies_and_the_real_worksheet_give_the_same_class(replaying):
    service = replaying()
    members = service.members(activity := service.activity(8))
    hand_ins = service.hand_ins(activity, members)
    assert {int(each.account.id): (each.time.timestamp(), each.is_draft) for each in hand_ins} == {
        user: (seconds(*when), user == 25) for user, when in HANDED_IN.items() if user != 28
    }
    assert {each.ids[0][-1] for each in members} == set("1234567")
    listed = {
        each.accounts[0].key: each
        for each in lms.read_class_list(read_sheets(outside_data("moodle/worksheet.csv"))[0]).members
    }
    for member in service.with_deadlines(replace(activity, due=None), members):
        row, due = listed[member.accounts[1].key], datetime(2026, 12, DUE_DAYS[int(member.id)], 23, 59)
        assert (
            read_time(member.due) == read_time(row.due).replace(tzinfo=TAIPEI) == due.replace(tzinfo=TAIPEI)
        )
        assert (row.email, row.is_draft) == (member.email, member.id == "25")


def test_real_teams_and_settings(replaying):
    service = replaying(
        get_assignments="assignments-of-many-kinds",
        list_participants="participants-team",
        get_submissions="submissions-team",
    )
    refused = {each.title for each in service.activities() if each.no_early_pages}
    assert refused == {"automatic", "workflow", "no feedback files"}
    hand_ins = service.hand_ins(team := service.activity(14), service.members(team))
    found = {
        each.account.name: ({member.id for member in each.members}, bool(each.doubt)) for each in hand_ins
    }
    assert found == {
        "Team A": ({"21", "22"}, False),
        "Team B": ({"23"}, False),
        "Default group": ({"24", "25", "26", "27"}, True),
    }


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("error-expired-token", "may have expired"),
        ("error-maintenance", "under maintenance"),
        ("error-maintenance-whole-site", "under maintenance"),
        ("error-no-permission-read", "does not let you grade"),
    ],
)
def test_real_errors_name_their_cause(replaying, name, cause):
    service = replaying(get_submissions=name)
    with pytest.raises(CourseError, match=cause):
        service.hand_ins(service.activity(8), [])


def test_a_real_file_is_told_from_a_real_error(site, replaying):
    file = RemoteFile("work.ipynb", f"{site.url}/work.ipynb", 1069)
    assert len(replaying(ipynb="download-token-in-body").fetch(file)) == file.size
    for name in ("error-download-bad-token", "error-download-missing-file", "error-maintenance-download"):
        with pytest.raises(CourseError):
            replaying(ipynb=name).fetch(file)


def test_the_real_download_is_graded_by_each_students_own_deadline(course):
    def rename(cell):
        return cell if cell.id != "twice" else small_course.cell("t", "assert twice(2) == 4", points=10)

    notebook = nbformat.read(path := course.source("ps1") / "work.ipynb", as_version=4)
    notebook.cells = [rename(cell) for cell in notebook.cells if cell.id in ("a", "twice")]
    nbformat.write(notebook, path)
    policy = 'timezone = "Asia/Taipei"\npercent_per_day = 10\n[ps1]\ndue = "2026-12-01 23:59"\n'
    write_whole(course.workdir / "deadlines.toml", policy)
    worksheet = ("--worksheet", outside_data("moodle/worksheet.csv"))
    call(course, "grade", "ps1", outside_data("moodle/download.zip"), *worksheet)
    assert "held until you decide or dismiss: Simulated Five" in call(course, "export", "ps1", *worksheet)
    filled = lms.read_class_list(read_sheets(course.out("ps1") / "worksheet.csv")[0]).members
    assert [each.row[7] for each in filled] == ["10.00", "8.00", "10.00", "10.00", "", "0.00", "10.00"]
