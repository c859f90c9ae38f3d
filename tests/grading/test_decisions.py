import tomllib

import pytest

from autograder.base.errors import CourseError
from autograder.grading import decide
from autograder.grading.export import export
from tests import commands
from tests.small_course import RIGHT, WRONG

ROSTER = "student_id,name\nright,Simulated Right\nwrong,Simulated Wrong\nabsent,Simulated Absent\n"


@pytest.fixture
def listed(finished):
    (finished.course.workdir / "roster.csv").write_text(ROSTER)
    return finished


def course(instructor, command, *arguments, status=0):
    return commands.call(instructor.course, command, "ps1", *arguments, status=status)


def totals(instructor):
    return {student: row["total"] for student, row in instructor.rows().items()}


def test_withdrawn_work_stays_aside_through_a_regrade_and_comes_back_with_its_marks(finished):
    course(finished, "withdraw", "RIGHT", "--reason", 'A "test" upload', "--by", "Simulated Marker")
    [saved] = tomllib.loads((finished.course.workdir / "decisions.toml").read_text())["decision"]
    assert (saved["by"], saved["reason"], bool(saved["at"])) == ("Simulated Marker", 'A "test" upload', True)
    finished.grade()
    assert totals(finished) == {"wrong": "7"}
    course(finished, "withdraw", "right", "--undo")
    assert finished.row("right", "status", "total") == ("graded", "15")
    assert "nothing was undone" in course(finished, "withdraw", "right", "--undo", status=1)


def test_new_work_after_a_withdrawal_needs_attention(listed):
    course(listed, "withdraw", "wrong")
    assert listed.row("wrong", "status", "total") == ("missing", "")
    listed.small.hand_in("wrong", RIGHT)
    listed.grade()
    status, notes = listed.row("wrong", "status", "notes")
    assert (status, "New work has come in" in notes) == ("needs-attention", True)


def test_reassigned_work_takes_its_marks_and_its_adjustment_along(finished):
    course(finished, "decide", "right", "--adjust", "-2")
    assert "already has work" in course(finished, "reassign", "right", "wrong", status=1)
    course(finished, "reassign", "right", "S9")
    finished.grade()
    assert totals(finished) == {"S9": "13", "wrong": "7"}
    decide.undo(finished.course, "ps1", "S9", "reassign")
    finished.grade()
    assert finished.row("right", "status", "total") == ("graded", "13")


def test_two_students_can_exchange_work_and_withdrawn_work_makes_room(listed):
    with pytest.raises(CourseError, match="Nobody in ps1 has the id S9"):
        decide.reassign(listed.course, "ps1", "right", "S9")
    decide.reassign(listed.course, "ps1", "right", "wrong", swap=True)
    listed.grade()
    assert totals(listed) == {"absent": "", "right": "7", "wrong": "15"}
    decide.undo(listed.course, "ps1", "right", "reassign")
    decide.decide(listed.course, "ps1", "wrong", "withdraw")
    decide.reassign(listed.course, "ps1", "right", "wrong")
    listed.grade()
    assert totals(listed) == {"absent": "", "right": "", "wrong": "15"}


def test_later_work_in_a_place_that_was_reassigned_is_held_back(listed):
    decide.reassign(listed.course, "ps1", "wrong", "absent")
    listed.small.hand_in("wrong", RIGHT)
    absent, *_ = listed.grade().after.students
    assert (absent.is_final, absent.gets_feedback, absent.status) == (False, False, "needs-attention")
    decide.reassign(listed.course, "ps1", "absent", "wrong")
    listed.grade()
    assert [listed.row(each, "auto_score") for each in ("absent", "wrong")] == [("",), ("11",)]


def test_a_grade_by_hand_is_final_until_work_comes_in(listed):
    course(listed, "decide", "absent", "--grade", "12.5", "--reason", "On paper")
    absent, *_ = export(listed.course, "ps1").results.students
    assert (absent.is_final, absent.total, absent.status) == (True, 12.5, "graded")
    listed.small.hand_in("absent", WRONG)
    listed.grade()
    assert listed.row("absent", "status", "total") == ("needs-attention", "5")


def test_an_excuse_and_an_adjustment_can_be_changed_and_undone_and_comments_stay(listed):
    course(listed, "decide", "wrong", "--excuse")
    path = listed.course.workdir / "decisions.toml"
    path.write_text(f"# My own note.\n{path.read_text()}")
    for points in ("3", "1"):
        course(listed, "decide", "right", "--adjust", points, "--reason", "Found a misprint")
    assert (listed.row("wrong", "status", "total"), listed.row("right", "total")) == (
        ("excused", ""),
        ("16",),
    )
    assert "Found a misprint" in listed.rows()["right"]["notes"]
    for student in ("right", "wrong"):
        course(listed, "decide", student, "--undo")
    assert totals(listed) == {"absent": "", "right": "15", "wrong": "7"}
    assert "My own note" in path.read_text()


def test_a_dismissed_note_stays_dismissed_and_a_new_one_needs_attention(finished):
    (finished.small.download / "right" / "timestamp.txt").write_text("after lunch")
    finished.grade()
    course(finished, "decide", "right", "--dismiss")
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
        assert reason in course(listed, "decide", *arguments, status=1)
    assert "handed in nothing" in course(listed, "withdraw", "absent", status=1)
    assert not (listed.course.workdir / "decisions.toml").exists()
