"""Attempts are kept, and one counts."""

import zipfile

import pytest

from autograder.grading.export import export
from tests import commands
from tests.grading.classroom import read_grades
from tests.grading.intake.downloads import write
from tests.small_course import RIGHT

pytestmark = pytest.mark.usefixtures("one_runner")
DEADLINE = 'timezone = "UTC"\npercent_per_day = 10\n[ps1]\ndue = "2020-12-01 23:59"\n'
BETTER = RIGHT | {"why": "It is dragged towards the outlier."}


def hand_in(instructor, student, answers, day):
    (instructor.small.hand_in(student, answers) / "timestamp.txt").write_text(f"2020-12-{day:02} 10:00")
    return {each.student_id: each for each in instructor.grade().after.students}[student]


@pytest.fixture
def due(finished):
    write(finished.course.workdir, {"deadlines.toml": DEADLINE})
    return finished


def test_the_same_answers_eight_days_late_change_nothing(due):
    hand_in(due, "right", BETTER, 1)
    due.mark("right", why=4)
    spaced = {name: f"{text}  \n\n" for name, text in BETTER.items()}
    right = hand_in(due, "right", spaced, 9)
    assert (right.total, right.is_final, len(right.attempts)) == (16, True, 2)


def test_late_work_that_differs_is_held_until_one_attempt_is_chosen_and_marks_return_with_it(due):
    wrong = hand_in(due, "wrong", BETTER, 2)
    assert (wrong.status, wrong.total, wrong.is_final) == ("needs-attention", 7, False)
    assert [(each.auto_score, each.counts, each.is_late) for each in wrong.attempts] == [
        (5, True, False),
        (11, False, True),
    ]
    assert {name[:5] for name in zipfile.ZipFile(due.course.out("ps1") / "feedback.zip").namelist()} == {
        "right"
    }
    assert "Choose from 1 to 2" in due.run("decide", "wrong", "--attempt", 3, status=1)
    assert "7 → 10.4" in due.run("decide", "wrong", "--attempt", 2)
    assert due.row("wrong", "status") == ("needs-marking",)
    due.mark("wrong", why=4, table=1)
    for number, total, text in ((1, "7", "wild value"), (2, "14.4", "towards the outlier")):
        due.run("decide", "wrong", "--attempt", number)
        assert due.row("wrong", "status", "total") == ("graded", total)
        assert text in (due.course.feedback("wrong", "ps1") / "averages.html").read_text()
    assert "New work has come in" in hand_in(due, "wrong", RIGHT, 3).hold


@pytest.mark.parametrize(("day", "best"), [(2, 2), (9, 1)])
def test_deadlines_toml_can_choose_for_the_class(due, day, best):
    hand_in(due, "wrong", RIGHT, day)
    for policy, number in {"latest": 2, "on-time": 1, "best": best}.items():
        write(due.course.workdir, {"deadlines.toml": f'late_attempt = "{policy}"\n{DEADLINE}'})
        wrong = export(due.course, "ps1").results.students[1]
        assert ([each.number for each in wrong.attempts if each.counts], wrong.hold) == ([number], "")
        assert wrong.auto_score == (5, 11)[number - 1]


def test_missing_work_is_overdue_only_when_that_is_certain(due):
    roster = "id,name\nright,Simulated Right\nwrong,Simulated Wrong\nabsent,Simulated Absent\n"

    def is_overdue(**files):
        write(due.course.workdir, {name.replace("_", "."): text for name, text in files.items()})
        return export(due.course, "ps1").results.students[0].is_overdue

    assert is_overdue(roster_csv=roster)
    assert not is_overdue(deadlines_toml=f"{DEADLINE}[ps1.extensions]\nabsent = 2999-01-01")
    assert not is_overdue(deadlines_toml="")
    due.small.hand_in("stranger")
    due.grade()
    assert not is_overdue(deadlines_toml=DEADLINE)
    due.run("withdraw", "stranger")
    assert is_overdue()


def test_the_terms_totals_follow_every_change_and_each_change_is_printed(due):
    def term_total():
        return read_grades(due.course, "", "term.csv")["wrong"]["total"]

    commands.call(due.course, "term")
    first, backup = term_total(), max(due.course.workdir.glob("backups/2*")).name
    assert "7 → 9 (adjustment), +2" in due.run("decide", "wrong", "--adjust", 2)
    assert float(term_total()) > float(first)
    assert "9 → 7" in commands.call(due.course, "restore", backup)
    assert term_total() == first
    write(
        due.course.workdir,
        {"decisions.toml": '[[decision]]\naction = "excuse"\nassignment = "ps1"\nstudent = "wrong"'},
    )
    assert "7 → no total" in due.run("export")
    assert term_total() != first
