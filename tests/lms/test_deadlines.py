from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.base.errors import CourseError
from autograder.base.moments import parse_moment
from autograder.lms.deadlines import Deadline, load_deadline, write_example
from tests.commands import call
from tests.grading.classroom import read_grades
from tests.grading.intake.downloads import make_course, write
from tests.lms import stand_ins

DUE = datetime(2026, 12, 1, 15, 59, tzinfo=UTC)
TAIPEI = 'timezone = "Asia/Taipei"\n[hw8]\n'
PLAIN = TAIPEI + 'due = "2026-12-01 23:59"\n'


@pytest.fixture
def load(tmp_path):
    course = make_course(tmp_path)

    def load(text, assignment="hw8"):
        write(course.workdir, {"deadlines.toml": text})
        return load_deadline(course, assignment)

    return load


@pytest.mark.parametrize(
    "due",
    [
        '"2026-12-01 23:59"',
        "2026-12-01 23:59:00",
        "2026-12-01T15:59:00Z",
        '"1 Dec 2026 11:59 pm"',
        '"2026/12/1 23:59"',
        '"2026-12-01 23:59 UTC+8"',
    ],
)
def test_a_due_date_as_people_type_it(load, due):
    assert load(f"{TAIPEI}due = {due}").due == DUE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp950"])
def test_a_file_as_notepad_saves_it(load, encoding):
    assert load(f"# 作業截止\n{PLAIN}".replace("\n", "\r\n").encode(encoding)).due == DUE


def test_a_date_alone_is_the_end_of_that_day(load):
    assert load(f"{TAIPEI}due = 2026-12-01").due == DUE + timedelta(seconds=59)


def test_an_assignment_without_a_table_has_no_deadline(load):
    assert load(PLAIN, "lab1").due is None


@pytest.mark.parametrize(
    ("hours", "score", "penalty"),
    [
        (0, 40, 0),
        (0.25, 40, 0),
        (0.26, 40, 5),
        (24, 40, 5),
        (24.01, 40, 10),
        (100, 40, 15),
        (100, 8, 8),
        (169, 40, 40),
    ],
)
def test_the_late_policy(load, hours, score, penalty):
    deadline = load(
        f"percent_per_day = 1\nmax_percent = 30\n{PLAIN}"
        "percent_per_day = 10\ngrace_minutes = 15\nzero_after_days = 7"
    )
    late_by = timedelta(hours=hours)
    assert deadline.is_late(DUE + late_by, DUE) * deadline.penalty(late_by, score, 50) == penalty


def test_a_flat_penalty_needs_no_time(load):
    deadline = load(f"flat_percent = 20\npercent_per_day = 10\n{PLAIN}")
    assert [deadline.penalty(timedelta(hours=each), 40, 50) for each in (0, 1)] == [10, 15]


def test_with_a_connection_the_lms_may_give_the_due_time(load, tmp_path):
    write(tmp_path / "work", {"lms.toml": ""})
    deadline = load(f"percent_per_day = 5\n{TAIPEI}early_pages = 1")
    assert (deadline.due, deadline.percent_per_day, deadline.early_pages) == (None, 5, 1)


@pytest.mark.usefixtures("one_runner")
def test_a_pulled_override_may_be_earlier_than_the_classs_due_time(course, moodle, work):
    def totals(table):
        write(course.workdir, {"deadlines.toml": f'timezone = "Asia/Taipei"\npercent_per_day = 10\n{table}'})
        printed = call(course, "grade", "ps1")
        rows = read_grades(course, "ps1")
        return rows["S001"]["total"], rows["S002"]["total"], "later than the LMS's date" in printed

    for user in (21, 22):
        moodle.ps1.hand_in(moodle.users[user], work(), stand_ins.DUE - stand_ins.HOUR)
    moodle.ps1.overrides[21] = stand_ins.DUE - 2 * stand_ins.HOUR
    call(course, "connect", moodle.url)
    for table in ("", '[ps1]\ndue = "2020-12-01 23:59"', "[ps1]\ndue = 2020-12-01"):
        assert totals(table) == ("9", "10", False)
    assert totals("[ps1]\ndue = 2020-12-01\n[ps1.extensions]\nS001 = 2020-12-02") == ("10", "10", False)
    assert "earlier than `due`, and counts: S001." in call(course, "export", "ps1")
    assert totals("[ps1]\ndue = 2020-12-02") == ("10", "10", True)


@pytest.mark.usefixtures("one_runner")
@pytest.mark.parametrize("due", ["2020-12-02", '"2020-12-04 23:59"'])
def test_the_classs_own_date_is_no_early_override_where_most_have_more_time(course, moodle, work, due):
    moodle.ps1.hand_in(moodle.users[21], work(), stand_ins.DUE + stand_ins.HOUR)
    moodle.ps1.overrides = dict.fromkeys((22, 23, 24), stand_ins.DUE + 72 * stand_ins.HOUR)
    policy = f'timezone = "Asia/Taipei"\npercent_per_day = 10\n[ps1]\ndue = {due}'
    write(course.workdir, {"deadlines.toml": policy})
    call(course, "connect", moodle.url)
    call(course, "grade", "ps1")
    assert read_grades(course, "ps1")["S001"]["total"] == "10"


def test_an_extension_is_right_across_the_end_of_summer_time(load):
    deadline = load(
        'timezone = "Europe/London"\n[hw8]\ndue = "2026-10-24 12:00"\npercent_per_day = 10\n'
        '[hw8.extensions]\nada.lin = "2026-10-26 12:00"'
    )
    assert deadline.extensions["ada.lin"] - deadline.due == timedelta(hours=49)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN + "percent_per_dya = 10", "Write `percent_per_day`"),
        ("time_zone = 'UTC'", "Write `timezone`"),
        (PLAIN.replace("hw8", "Hw8"), "Write `hw8`"),
        (PLAIN + "[hw8.extension]\na = 2026-12-02", "Write `extensions`"),
        ("due = 2026-12-01", "under an assignment's name"),
        (TAIPEI, "has no `due`"),
        ("[hw8]\ndue = 2026-12-01", "has no time zone"),
        (PLAIN.replace("Asia/Taipei", "CST"), '"CST" is not known'),
        (PLAIN.replace("Taipei", "Taipai"), "is not known"),
        (TAIPEI + 'due = "01/12/2026 23:59"', "day and month"),
        (TAIPEI + 'due = "Dec 1 23:59"', "no full year"),
        (TAIPEI + 'due = "2026-12-01 23:59 CST"', "several meanings"),
        (TAIPEI + 'due = "2026-13-01"', "is not a date"),
        (TAIPEI + "due = 2026-12-01 23:59 pm", "line 3.*straight quotes"),
        (PLAIN + 'percent_per_day = "10%"', "must be a number"),
        (PLAIN + "percent_per_day = -10", "must be a number"),
        (PLAIN + "[hw8.extensions]\nada = 3", "extension for ada"),
        (PLAIN + "[hw8.extensions]\nada = 2025-12-04", "ends before"),
        (PLAIN + "[hw8.extensions]\ngrace_minutes = 5", "among the extensions"),
        (PLAIN + 'late_attempt = "first"', "'ask', 'on-time', 'latest' or 'best'"),
        (PLAIN + "early_pages = 2.5", "must be a whole number"),
    ],
    ids=range(21),
)
def test_a_slip_is_an_error_that_names_it(load, text, cause):
    with pytest.raises(CourseError, match=cause):
        load(text)


def test_the_example_sets_nothing_until_it_is_uncommented_and_never_replaces_a_file(tmp_path):
    course = make_course(tmp_path)
    write_example(course)
    assert load_deadline(course, "hw8") == Deadline()
    path = course.workdir / "deadlines.toml"
    lines = [line.removeprefix("# ") for line in path.read_text().splitlines() if "=" in line or "[" in line]
    path.write_text("\n".join(lines))
    write_example(course)
    deadline = load_deadline(course, "hw8")
    assert (deadline.percent_per_day, list(deadline.extensions)) == (10, ["0812345"])


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%d %H:%M", "%d %B %Y %H:%M", "%b %d, %Y %I:%M %p", "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"]
    ),
)
def test_a_date_is_read_rightly_or_refused_as_ambiguous(moment, spelling):
    if "/" in spelling and moment.month != moment.day <= 12:
        with pytest.raises(ValueError, match="day and month"):
            parse_moment(moment.strftime(spelling))
    else:
        assert parse_moment(moment.strftime(spelling)) == moment.replace(second=0, microsecond=0)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.integers(0, 20_000), min_size=2, max_size=2).map(sorted), st.floats(0, 50))
def test_later_never_costs_less_and_no_total_goes_below_zero(minutes, score):
    deadline = Deadline(due=DUE, percent_per_day=7, max_percent=60, grace_minutes=10, zero_after_days=12)
    sooner, later = (deadline.penalty(timedelta(minutes=each), score, 50) for each in minutes)
    assert 0 <= sooner <= later <= score
