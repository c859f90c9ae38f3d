"""Each write is read back, none is made twice, and none replaces what a person did in the LMS."""

import shutil
from dataclasses import replace

import pytest

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.grading.record.database import open_gradebook
from autograder.grading.report.uploads import OutgoingGrade
from autograder.grading.sending import WITHDRAWN, send_grades
from autograder.lms import interface
from autograder.lms.simulated import SimulatedMark
from tests.commands import call
from tests.grading.intake.downloads import make_course
from tests.lms.stand_ins import DUE, JSON

SAVE = "submit_grading_form"


@pytest.fixture
def grade(tmp_path):
    def grade(number, points, **more):
        write_whole(page := tmp_path / "pages" / str(number) / "work.html", f"<p>{points}</p>")
        share = None if points is None else points / 10
        return OutgoingGrade(f"S00{number}", "", share=share, pages=(page,), **more)

    return grade


@pytest.fixture(scope="module")
def empty_gradebook(tmp_path_factory):
    """To make one takes longer than most of these tests."""
    course = make_course(tmp_path_factory.mktemp("empty"))
    with open_gradebook(course):
        return course.database


@pytest.fixture
def send(course, capsys, empty_gradebook):
    course.make_workdir()
    shutil.copy(empty_gradebook, course.database)

    def send(site, *grades, fails=""):
        if not (course.workdir / "lms.toml").exists():
            call(course, "connect", site.url)
        if fails:
            with pytest.raises(CourseError, match=fails):
                send_grades(course, "ps1", grades, yes=True)
        else:
            send_grades(course, "ps1", grades, yes=True)
        return capsys.readouterr().out

    return send


def held(moodle):
    return {user: (mark.grade, mark.files) for (user, _), mark in moodle.ps1.marks.items()}


def page(points):
    return {"work.html": f"<p>{points}</p>".encode()}


@pytest.mark.parametrize("workflow", [0, 1])
def test_sending_twice_changes_nothing_and_a_correction_goes_alone(moodle, send, grade, workflow):
    moodle.ps1.settings["markingworkflow"] = workflow
    printed = send(moodle, grade(1, 7), grade(2, 0), grade(3, None, why_not="held"), grade(4, 12))
    assert "S001: no grade → 7, 1 page" in printed and "left unchanged, held: Simulated Three" in printed
    assert ("until you release it" in printed) == workflow
    assert held(moodle) == {21: (7, page(7)), 22: (0, page(0)), 24: (10, page(12))}
    assert "Nothing needs sending" in send(moodle, grade(1, 7), grade(2, 0))
    assert "S001: 7 → 8" in send(moodle, grade(1, 8), grade(2, 0))
    assert (held(moodle)[21], moodle.count(SAVE), sorted(moodle.notified)) == (
        (8, page(8)),
        4,
        [21, 21, 22, 24],
    )


def test_what_a_person_did_in_the_lms_stays(moodle, send, grade):
    moodle.ps1.marks[21, 0] = SimulatedMark(4, grader=20)
    moodle.ps1.marks[22, 0] = SimulatedMark(files={"notes.pdf": b"mine", "early-feedback.html": b"old"})
    send(moodle, *(grade(each, 7) for each in (1, 2, 3, 4)))
    moodle.ps1.marks[22, 0].files["work.html"] = b"<p>A better page</p>"
    moodle.ps1.marks[23, 0].grade, moodle.ps1.marks[24, 0].grade = 9, -1
    printed = send(moodle, *(grade(each, 8) for each in (1, 2, 3, 4)))
    assert "changed the grade in the LMS: Simulated One; Simulated Three; Simulated Four" in printed
    assert held(moodle) == {
        21: (4, {}),
        22: (8, {"notes.pdf": b"mine", "work.html": b"<p>A better page</p>"}),
        23: (9, page(7)),
        24: (-1, page(7)),
    }


@pytest.mark.parametrize(
    ("settings", "fails", "cause"),
    [
        ({"locked": {21}}, "", "locked in Moodle: Simulated One"),
        ({"takes_files": False}, "", "“Feedback files” is off: Simulated One"),
        ({"has_rubric": True}, "1 did not arrive", "S001: The LMS holds no grade, not 7, perhaps"),
        ({"max_bytes": 3}, "1 did not arrive", "S001: The LMS dropped work.html"),
    ],
)
def test_what_moodle_drops_is_named_and_goes_once_the_cause_is_gone(
    moodle, send, grade, settings, fails, cause
):
    before = dict(vars(moodle.ps1))
    vars(moodle.ps1).update(settings)
    for _ in range(2):
        assert cause in send(moodle, grade(1, 7), fails=fails)
    vars(moodle.ps1).update(before)
    send(moodle, grade(1, 7))
    assert (held(moodle), moodle.notified) == ({21: (7, page(7))}, [21])


FAULTS = {
    "down or under maintenance": (503, {}, b"<html>"),
    "under maintenance": (200, JSON, b'{"errorcode": "sitemaintenance", "message": ""}'),
    "may have expired": (200, JSON, b'{"errorcode": "accessexception", "message": ""}'),
}


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("cause", FAULTS)
def test_the_same_command_finishes_a_send_that_was_cut_off(moodle, send, grade, cause, is_saved):
    def fault(request, answer):
        if SAVE in request and moodle.count(SAVE) == 2:
            return (is_saved and answer(), FAULTS[cause])[1]
        return answer()

    moodle.fault = fault
    send(moodle, *(grade(each, 7) for each in (1, 2, 3)), fails=cause)
    send(moodle, *(grade(each, 7) for each in (1, 2, 3)))
    assert moodle.notified == [21, 22, 23]
    send(moodle, grade(2, 9))
    assert held(moodle) == {21: (7, page(7)), 22: (9, page(9)), 23: (7, page(7))}


def test_a_reply_that_never_comes_is_a_time_out(moodle, send, grade, monkeypatch):
    send(moodle, grade(1, 7))
    monkeypatch.setattr(interface, "TIMEOUT_SECONDS", 0.05)
    moodle._server.shutdown()
    send(moodle, grade(1, 8), fails="did not answer in time")


def test_a_change_in_the_lms_while_the_instructor_reads_the_list_wins(
    course, moodle, grade, work, monkeypatch
):
    def confirm(question):
        moodle.ps1.marks[21, 0] = SimulatedMark(4)
        moodle.ps1.hand_in(moodle.users[22], work())
        return True

    call(course, "connect", moodle.url)
    monkeypatch.setattr("typer.confirm", lambda question: False)
    send_grades(course, "ps1", [grade(1, 7)], yes=False)
    monkeypatch.setattr("typer.confirm", confirm)
    with pytest.raises(CourseError, match="2 did not arrive"):
        send_grades(course, "ps1", [grade(1, 7), grade(2, 7)], yes=False)
    assert moodle.count(SAVE) == 0


def test_a_zero_for_missing_work_goes_only_where_there_is_no_grade_and_no_work(moodle, send, grade, work):
    moodle.ps1.marks[22, 0] = SimulatedMark(4)
    moodle.ps1.hand_in(moodle.users[23], work())
    send(moodle, grade(1, 7))
    assert "1 keep the grade that was sent earlier, held" in send(moodle, grade(1, None, why_not="held"))
    absent = [replace(grade(each, 0, is_missing=True), pages=()) for each in (2, 3, 4)]
    send(moodle, *absent, grade(9, 5))  # Its student may be one of these.
    assert 24 not in held(moodle)
    send(moodle, *absent)
    assert held(moodle) == {21: (7, page(7)), 22: (4, {}), 24: (0, {})}


def test_a_correction_uses_up_no_attempt_and_a_member_gets_their_own_grade(moodle, send, grade, work):
    moodle.ps1.settings |= {"attemptreopenmethod": "automatic", "maxattempts": 5}
    moodle.ps1.hand_in(moodle.users[21], work())
    send(moodle, grade(1, 7))
    assert "1 already have" in send(moodle, grade(1, 7))
    assert "would use up the new attempt" in send(moodle, grade(1, 8))
    assert len(moodle.ps1.work[21]) == 2
    moodle.ps1.settings |= {"attemptreopenmethod": "manual", "teamsubmission": 1}
    send(moodle, grade(2, 5))
    assert held(moodle) == {21: (7, page(7)), 22: (5, page(5))}


def test_canvas_gets_grades_pages_and_excuses_once(canvas, send, grade):
    canvas.submissions[23] |= {"entered_score": 3, "grader_id": 20}
    grades = grade(1, 7), grade(2, None, is_excused=True), grade(3, 7), grade(4, 6, is_penalised=True)
    canvas.late_policy = True
    assert "second late penalty (grade again first): Simulated Four" in send(canvas, *grades)
    assert "Nothing needs sending" in send(canvas, *grades)
    send(canvas, grade(1, 8))
    found = [
        (each.get("entered_score"), each.get("excused"), len(each["submission_comments"]))
        for each in canvas.submissions.values()
    ]
    assert found == [(8, None, 1), (None, True, 1), (3, None, 0), (None, None, 0)]


def canvas_pages(canvas, user):
    comments = canvas.submissions[user]["submission_comments"]
    return [canvas.store.files[file["id"]] for each in comments for file in each["attachments"]]


def test_canvas_keeps_no_page_of_ours_that_was_withdrawn_or_replaced(canvas, send, grade):
    send(canvas, grade(1, 7), grade(2, 7), grade(3, 7))
    notes = {"id": 1, "author_id": 20, "comment": "See", "attachments": [canvas.attachment("a.pdf", b"mine")]}
    canvas.submissions[21]["submission_comments"].insert(0, notes)
    canvas.submissions[23]["submission_comments"][0]["comment"] += " Come and see me."
    grades = replace(grade(1, 0, is_missing=True), pages=()), grade(2, 8), grade(3, 8)
    send(canvas, *grades)
    assert canvas_pages(canvas, 21) == [b"mine", WITHDRAWN.encode()]
    assert canvas_pages(canvas, 22) == [b"<p>8</p>"]
    assert canvas_pages(canvas, 23) == [b"<p>7</p>", b"<p>8</p>"]  # A person has written in that comment.
    assert "Nothing needs sending" in send(canvas, *grades)


@pytest.mark.parametrize("method", ["DELETE", "PUT"])
def test_the_same_command_finishes_replacing_a_page_in_canvas(canvas, send, grade, method):
    send(canvas, grade(1, 7))
    canvas.fault = lambda request, answer: (503, {}, b"") if request.startswith(method) else answer()
    send(canvas, grade(1, 8), fails="under maintenance")
    canvas.fault = lambda request, answer: answer()
    send(canvas, grade(1, 8))
    assert (canvas_pages(canvas, 21), canvas.submissions[21]["entered_score"]) == ([b"<p>8</p>"], 8)


def test_canvas_never_copies_a_grade_to_a_member_who_should_have_another(canvas, send, grade, work):
    canvas.settings["group_category_id"] = 1
    canvas.hand_in([21, 22], work(), DUE, {"id": 5, "name": "Team_1"})
    assert "its members differ" in send(canvas, grade(1, 7), grade(2, None, why_not="held"))
    assert canvas.count("PUT") == 0
    send(canvas, grade(1, 7), grade(2, 7))
    assert [len(canvas.submissions[each]["submission_comments"]) for each in (21, 22)] == [1, 1]


def test_canvas_never_copies_the_zero_of_a_member_who_joined_after_the_upload(canvas, send, grade, work):
    canvas.settings["group_category_id"] = 1
    canvas.hand_in([21, 22], work(), DUE, {"id": 5, "name": "Team_1"})
    canvas.groups[5].append(23)
    printed = send(canvas, grade(1, 7), grade(2, 7), replace(grade(3, 0, is_missing=True), pages=()))
    assert "its members differ" in printed and canvas.count("PUT") == 0


def test_canvass_own_grade_for_missing_work_yields_to_all_but_our_zero(canvas, send, grade):
    for user in (21, 22, 23):
        canvas.submissions[user] |= {"entered_score": 2, "grader_id": None}
    absent = [replace(grade(each, 0, is_missing=True), pages=()) for each in (3, 4)]
    send(canvas, grade(1, 7), grade(2, None, is_excused=True), *absent)
    assert canvas.submissions[22]["excused"]
    assert [canvas.submissions[each]["entered_score"] for each in (21, 23, 24)] == [7, 2, 0]
    send(canvas, replace(absent[1], share=None))  # They have been given more time.
    assert canvas.submissions[24]["entered_score"] is None
