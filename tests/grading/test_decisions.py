import tomllib
from unittest.mock import Mock

import pytest

from autograder.base.errors import CourseError
from autograder.grading import decide
from autograder.grading.export import export, read_people, store_imported
from autograder.lms import decisions
from tests import commands
from tests.grading.classroom import read_grades
from tests.small_course import RIGHT, WRONG, find

pytestmark = pytest.mark.usefixtures("one_runner")
ROSTER = "student_id,name\nright,Simulated Right\nwrong,Simulated Wrong\nabsent,Simulated Absent\n"


@pytest.fixture
def listed(finished):
    (finished.course.workdir / "roster.csv").write_text(ROSTER)
    return finished


def test_withdrawn_work_stays_aside_through_a_regrade_and_comes_back_with_its_marks(finished):
    finished.run("withdraw", "RIGHT", "--reason", 'A "test" upload', "--by", "Simulated Marker")
    [saved] = tomllib.loads((finished.course.workdir / "decisions.toml").read_text())["decision"]
    assert (saved["by"], saved["reason"], bool(saved["at"])) == ("Simulated Marker", 'A "test" upload', True)
    finished.grade()
    assert finished.totals() == {"wrong": "7"}
    finished.run("withdraw", "right", "--undo")
    assert finished.row("right", "status", "total") == ("graded", "15")
    assert "nothing was undone" in finished.run("withdraw", "right", "--undo", status=1)


def test_new_work_after_a_withdrawal_needs_attention(listed):
    listed.run("withdraw", "wrong")
    assert listed.row("wrong", "status", "total") == ("missing", "")
    listed.small.hand_in("wrong", RIGHT)
    listed.grade()
    status, notes = listed.row("wrong", "status", "notes")
    assert (status, "New work has come in" in notes) == ("needs-attention", True)


def test_with_no_roster_a_new_id_takes_the_marks_and_the_adjustment_along(finished):
    finished.run("decide", "right", "--adjust", "-2")
    assert "already has work" in finished.run("reassign", "right", "wrong", status=1)
    finished.run("reassign", "right", "S9")
    finished.grade()
    assert finished.totals() == {"S9": "13", "wrong": "7"}
    decide.undo(finished.course, "ps1", "S9", "reassign")
    finished.grade()
    assert finished.row("right", "status", "total") == ("graded", "13")


def test_two_students_can_exchange_work_and_withdrawn_work_makes_room(listed):
    with pytest.raises(CourseError, match="Nobody in ps1 has the id S9"):
        decide.reassign(listed.course, "ps1", "right", "S9")
    decide.reassign(listed.course, "ps1", "right", "wrong", swap=True)
    listed.grade()
    assert listed.totals() == {"absent": "", "right": "7", "wrong": "15"}
    decide.undo(listed.course, "ps1", "right", "reassign")
    decide.decide(listed.course, "ps1", "wrong", "withdraw")
    decide.reassign(listed.course, "ps1", "right", "wrong")
    listed.grade()
    assert listed.totals() == {"absent": "", "right": "", "wrong": "15"}


def test_later_work_in_a_place_that_was_reassigned_is_held_back(listed):
    decide.reassign(listed.course, "ps1", "wrong", "absent")
    listed.small.hand_in("wrong", RIGHT)
    absent, _, wrong = listed.grade().after.students
    assert {(each.is_final, each.gets_feedback, each.status) for each in (absent, wrong)} == {
        (False, False, "needs-attention")
    }
    listed.run("reassign", "wrong", "wrong")
    assert [listed.row(each, "auto_score") for each in ("absent", "wrong")] == [("5",), ("11",)]
    listed.run("reassign", "wrong", "--undo")
    listed.run("reassign", "wrong", "absent")
    assert [listed.row(each, "auto_score") for each in ("absent", "wrong")] == [("11",), ("",)]


def test_a_grade_by_hand_is_final_until_work_comes_in(listed):
    listed.run("decide", "absent", "--grade", "12.5", "--reason", "On paper")
    absent, *_ = export(listed.course, "ps1").results.students
    assert (absent.is_final, absent.total, absent.status) == (True, 12.5, "graded")
    listed.small.hand_in("absent", WRONG)
    listed.grade()
    assert listed.row("absent", "status", "total") == ("needs-attention", "5")


def test_an_excuse_and_an_adjustment_can_be_changed_and_undone_and_comments_stay(listed):
    listed.run("decide", "wrong", "--excuse")
    path = listed.course.workdir / "decisions.toml"
    path.write_text(f"# My own note.\n{path.read_text()}")
    for points in ("3", "1"):
        listed.run("decide", "right", "--adjust", points, "--reason", "Found a misprint")
    assert (listed.row("wrong", "status", "total"), listed.row("right", "total")) == (
        ("excused", ""),
        ("16",),
    )
    assert "Found a misprint" in listed.rows()["right"]["notes"]
    for student in ("right", "wrong"):
        listed.run("decide", student, "--undo")
    assert listed.totals() == {"absent": "", "right": "15", "wrong": "7"}
    assert "My own note" in path.read_text()


def test_a_dismissed_note_stays_dismissed_and_a_new_one_needs_attention(finished):
    (finished.small.download / "right" / "timestamp.txt").write_text("after lunch")
    finished.grade()
    finished.run("decide", "right", "--dismiss")
    finished.grade(student="right")
    assert finished.row("right", "status") == ("graded",)
    (finished.small.download / "right" / "doubling.ipynb").write_text("")
    finished.grade()
    assert finished.row("right", "status") == ("needs-attention",)


def test_a_decision_that_makes_no_sense_is_refused_with_the_reason(listed):
    for arguments, reason in {
        ("right", "--grade", "3"): "Use --adjust",
        ("absent", "--grade", "17"): "from 0 to 16",
        ("absent", "--grade", "nan"): "from 0 to 16",
        ("absent", "--adjust", "1"): "use --grade",
        ("right", "--adjust", "inf"): "from -16 to 16",
        ("right", "--dismiss"): "does not need attention",
        ("right",): "Give one of",
        ("nobody", "--excuse"): "The ids are: absent; right; wrong",
    }.items():
        assert reason in listed.run("decide", *arguments, status=1)
    assert "handed in nothing" in listed.run("withdraw", "absent", status=1)
    assert not (listed.course.workdir / "decisions.toml").exists()


def test_a_swap_that_is_given_again_stays_swapped(listed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("autograder.grading.export.export", Mock(side_effect=KeyboardInterrupt))
        assert "the same command" in listed.run("reassign", "right", "wrong", "--swap", status=130)
    for _ in range(2):
        listed.run("reassign", "right", "wrong", "--swap")
        assert listed.totals() == {"absent": "", "right": "7", "wrong": "15"}
    assert "7 → 15" in listed.run("reassign", "right", "wrong", "--swap", "--undo")


def test_an_adjustment_stays_with_its_student_when_their_work_goes_to_another(listed):
    listed.run("decide", "right", "--adjust", "-6", "--reason", "A private matter")
    listed.run("reassign", "right", "absent")
    assert listed.totals() == {"absent": "15", "right": "", "wrong": "7"}
    assert not any(
        "private matter" in page.read_text() for page in listed.course.workdir.glob("feedback/*/ps1/*.html")
    )


def test_an_adjusted_grade_is_held_when_its_automatic_score_moves(finished):
    finished.run("decide", "wrong", "--adjust", "1")
    finished.mark("wrong", why=2)
    assert export(finished.course, "ps1").results.students[1].is_final
    finished.small.edit_source(
        "averages", lambda notebook: find(notebook, "rows").update(source="assert rows < 9")
    )
    right, wrong = finished.grade().after.students
    assert (right.is_final, wrong.is_final, "from 5 to 6" in wrong.hold) == (True, False, True)
    finished.run("decide", "wrong", "--adjust", "1")
    assert finished.row("wrong", "status", "total") == ("graded", "10")


def test_decisions_toml_is_never_written_past_its_limit(listed, monkeypatch):
    listed.run("decide", "right", "--excuse")
    path = listed.course.workdir / "decisions.toml"
    monkeypatch.setattr(decisions, "MAX_BYTES", path.stat().st_size + decisions.ROOM_TO_SPARE + 100)
    assert "too large" in listed.run("decide", "wrong", "--excuse", status=1)
    listed.run("decide", "right", "--undo")
    assert listed.totals() == {"absent": "", "right": "15", "wrong": "7"}


def test_imported_marks_take_corrections_and_decisions(listed):
    course, people = listed.course, read_people(listed.course)
    right, wrong = (people.find(each).key for each in ("right", "WRONG"))
    store_imported(course, "midterm", 50, {right: 40, wrong: 10}, "a.csv")
    [change] = store_imported(course, "midterm", 50, {wrong: 20}, "b.csv").changes["midterm"]
    assert (change.student_id, change.before, change.after) == ("wrong", 10, 20)
    commands.call(course, "decide", "midterm", "right", "--adjust", "2")
    commands.call(course, "decide", "midterm", "absent", "--excuse")
    rows = read_grades(course, "midterm").values()
    assert [(row["status"], row["total"]) for row in rows] == [
        ("excused", ""),
        ("graded", "42"),
        ("graded", "20"),
    ]
    with pytest.raises(CourseError, match="another name"):
        store_imported(course, "ps1", 50, {right: 1}, "a.csv")
