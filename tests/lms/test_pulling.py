"""A class goes from the LMS to grades and back, with no file and no roster."""

from datetime import timedelta, timezone

import pytest

from autograder.base.files import write_whole
from autograder.lms.simulated import SimulatedWork
from tests.commands import call
from tests.grading.classroom import read_grades
from tests.grading.intake.downloads import write
from tests.lms.stand_ins import DUE, HOUR, users

pytestmark = pytest.mark.usefixtures("one_runner")
POLICY = 'timezone = "Asia/Taipei"\npercent_per_day = 10\n'
DAY = 24 * HOUR


def totals(course):
    return {key: (row["status"], row["total"]) for key, row in read_grades(course, "ps1").items()}


def grades_in(activity):
    return {user: mark.grade for (user, _), mark in activity.marks.items()}


def test_a_week_with_moodle(course, moodle, work):
    moodle.users = {each.id: each for each in users(8)}
    ps1, people = moodle.ps1, moodle.users
    for user, late in {21: -HOUR, 22: DAY + HOUR, 23: 2 * DAY, 24: 2 * DAY, 28: 0}.items():
        ps1.hand_in(people[user], work(), DUE + late)
    ps1.hand_in(people[25], work(), DUE - HOUR, "draft")
    ps1.work[27] = [SimulatedWork(work(parity="odd"), DUE - HOUR), SimulatedWork({}, DUE + DAY, "reopened")]
    ps1.extensions[23] = ps1.overrides[24] = DUE + 3 * DAY
    ps1.settings["attemptreopenmethod"], ps1.filtered_out, people[28].is_active = "manual", {24}, False
    write_whole(course.workdir / "deadlines.toml", POLICY)
    call(course, "connect", moodle.url)
    assert "clear its filters" in call(course, "grade", "ps1", status=1)
    ps1.filtered_out = set()
    call(course, "grade", "ps1")
    assert totals(course) == {
        **dict.fromkeys(["S001", "S003", "S004"], ("graded", "10")),
        **dict.fromkeys(["S002", "S007"], ("graded", "8")),
        "S005": ("needs-attention", ""),
        "S006": ("missing", ""),
    }
    assert moodle.count("pluginfile") == 6

    ps1.hand_in(people[23], work("return 4"), DUE + 2 * DAY + HOUR)
    printed = call(course, "export", "ps1", "--send", "--yes")
    assert grades_in(ps1) == {21: 10, 22: 8, 24: 10, 26: 0, 27: 8}
    assert printed.index("(S006): no grade → 0") < printed.index("(S001): no grade → 10")
    assert ps1.marks[21, 0].files == {
        "work.html": (course.feedback("S001", "ps1") / "work.html").read_bytes()
    }

    ps1.extensions[22] = DUE + 2 * DAY
    call(course, "grade", "ps1")
    call(course, "export", "ps1", "--send", "--yes")
    assert (grades_in(ps1)[22], grades_in(ps1)[23], moodle.notified.count(21)) == (10, 2, 1)
    term = moodle.add("Course total", grade=50)
    assert "term is not paired" in call(course, "term", "--send", "--yes", status=1)
    call(course, "term", "--send", "--yes", "--column", "course total")
    assert grades_in(term) == {21: 50, 22: 50, 23: 10, 24: 50, 26: 0, 27: 40}
    assert term.marks[27, 0].files == {
        "S007.html": (course.workdir / "out/statements/S007.html").read_bytes()
    }
    stored = (path.read_bytes() for path in course.workdir.rglob("*") if path.is_file())
    assert not any(moodle.token.encode() in each for each in stored)


def test_a_class_goes_from_files_to_the_connection_and_back(course, moodle, work, tmp_path):
    ps1, folder = moodle.ps1, tmp_path / "files"
    moodle.users[22].name = moodle.users[21].name
    ps1.hand_in(moodle.users[21], work(), DUE - HOUR)
    ps1.hand_in(moodle.users[22], work(parity="odd"), DUE - HOUR)
    write_whole(course.workdir / "deadlines.toml", POLICY)

    def by_name():
        return sorted(
            (row["name"], row["total"]) for row in read_grades(course, "ps1").values() if row["total"]
        )

    def grade_from_files():
        moodle.write_files(ps1, folder, timezone(timedelta(hours=8)))
        return call(course, "grade", "ps1", folder / "download.zip", "--worksheet", folder / "worksheet.csv")

    grade_from_files()
    call(
        course,
        "decide",
        "ps1",
        next(key for key, each in totals(course).items() if each[1] == "8"),
        "--adjust",
        1,
        "--reason",
        "A misprint",
    )
    call(course, "connect", moodle.url)
    call(course, "grade", "ps1")
    grade_from_files()
    assert (by_name(), len(totals(course))) == ([("Simulated One", "10"), ("Simulated One", "9")], 4)
    call(course, "export", "ps1", "--send", "--yes")
    assert grades_in(ps1) == {21: 10, 22: 9, 23: 0, 24: 0}


def test_a_pull_gives_its_time_to_work_that_was_downloaded_without_one(course, moodle, work, tmp_path):
    moodle.ps1.hand_in(moodle.users[21], work(), DUE - HOUR)
    moodle.ps1.hand_in(moodle.users[22], work(), DUE + HOUR)
    moodle.write_files(moodle.ps1, tmp_path)
    write_whole(course.workdir / "deadlines.toml", POLICY)
    call(course, "grade", "ps1", tmp_path / "download.zip")
    call(course, "connect", moodle.url)
    call(course, "grade", "ps1")
    assert [totals(course)[each] for each in ("S001", "S002")] == [("graded", "10"), ("graded", "9")]


def test_moodles_teams(course, moodle, work):
    ps1, people = moodle.ps1, moodle.users
    ps1.settings["teamsubmission"], people[21].group, people[22].group = 1, (5, "Team A"), (5, "Team A")
    ps1.hand_in(people[21], work(), DUE)
    ps1.hand_in(people[23], work(parity="odd"), DUE)
    call(course, "connect", moodle.url)
    assert "Graded 2" in call(course, "grade", "ps1")
    call(course, "decide", "ps1", "S002", "--adjust", -3, "--reason", "Did less")
    call(course, "export", "ps1", "--send", "--yes")
    assert grades_in(ps1) == {21: 10, 22: 7}
    assert totals(course)["S004"][0] == "needs-attention"


def test_a_student_who_changes_or_joins_a_team_after_its_upload_is_held(course, moodle, work):
    ps1, people = moodle.ps1, moodle.users
    ps1.settings["teamsubmission"] = 1
    for user, group in {21: (5, "Team A"), 22: (5, "Team A"), 23: (6, "Team B"), 24: (7, "Team C")}.items():
        people[user].group = group
    ps1.hand_in(people[21], work(parity="odd"), DUE)
    call(course, "connect", moodle.url)
    call(course, "grade", "ps1")
    people[22].group, people[24].group = people[23].group, people[21].group
    ps1.hand_in(people[23], work(), DUE)
    call(course, "grade", "ps1")
    statuses = [status for status, _ in totals(course).values()]
    assert statuses == ["graded", "needs-attention", "graded", "needs-attention"]
    call(course, "decide", "ps1", "S004", "--grade", 5)
    assert totals(course)["S004"] == ("graded", "5")


def test_a_week_with_canvas_and_its_own_late_policy(course, canvas, work):
    canvas.hand_in([21, 22], work("return 4"), DUE - DAY, {"id": 5, "name": "Team_1"})
    canvas.hand_in([21, 22], work(), DUE - HOUR, {"id": 5, "name": "Team_1"})
    canvas.hand_in([23], work(), DUE + HOUR)
    write_whole(course.workdir / "deadlines.toml", POLICY)
    call(course, "connect", canvas.url)
    call(course, "grade", "ps1")
    assert [total for _, total in totals(course).values()] == ["10", "10", "9", ""]
    assert len(canvas.store.received) == 3
    canvas.late_policy = True
    call(course, "export", "ps1", "--send", "--yes")
    assert [each.get("entered_score") for each in canvas.submissions.values()] == [10, 10, 10, 0]
    printed = call(course, "term")  # Only Canvas knows what it takes from S003.
    assert "with a total: 3 of 4" in printed and "only the LMS knows its penalty" in printed


def test_downloads_of_other_systems_reach_the_rosters_students(course, work, tmp_path):
    [right], [wrong] = work().values(), work(parity="odd").values()
    write_whole(course.workdir / "deadlines.toml", f'{POLICY}[ps1]\ndue = "2020-12-01 23:59"\n')
    roster = "id,name,group\nS1,Ada Lin,\nS2,Bo Wu,\nS3,Cy Ray,Team_1\nS4,Di Fox,Team_1\n"
    write_whole(course.workdir / "roster.csv", roster)
    downloads = [
        {
            "1-5 - Ada Lin - Dec 1, 2020 905 AM/a.ipynb": wrong,
            "1-5 - Ada Lin - Dec 1, 2020 1105 PM/a.ipynb": right,
        },
        {"PS 1/Wu, Bo(S2)/Files/a.ipynb": right, "PS 1/Wu, Bo(S2)/timestamp.txt": "20201201160533123"},
        {"team_1_12_900_work.ipynb": wrong},
    ]
    for number, files in enumerate(downloads):
        call(course, "grade", "ps1", write(tmp_path / f"{number}.zip", files))
    assert totals(course) == {
        "S1": ("graded", "10"),
        "S2": ("graded", "9"),
        **dict.fromkeys(["S3", "S4"], ("graded", "8")),
    }
