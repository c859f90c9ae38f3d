"""One person has one id all term, and work that may be another's waits for the instructor."""

import pytest

from autograder.lms.roster import Enrolled
from tests.grading.intake.downloads import (
    attention,
    by_id,
    moodle,
    notebook,
    reassign,
    stored,
    take,
    work,
    works,
    write,
)

ADA, BO, CY = Enrolled("S1", "Ada Lin", "a@x.edu"), Enrolled("S2", "Bo Wu"), Enrolled("S3", "Cy Ray")
ROSTER = (ADA, BO, CY)
BY_ADA, BY_BO = notebook("ada", "Ada Lin", "S1"), notebook("bo", "Bo Wu", "S2")


@pytest.fixture
def download(tmp_path):
    def download(day=1, **slots):
        people = {"ada": ("Ada Lin", 11), "bo": ("Bo Wu", 12)}
        return write(tmp_path / "a.zip", {moodle(*people[slot]): each for slot, each in slots.items()}, day)

    return download


def summary(intake):
    return {each.student_id: (*work(each.files), each.accounts, each.is_held) for each in intake.submissions}


def test_a_student_left_off_the_roster_keeps_their_id_everywhere(course, tmp_path, download):
    take(course, download(ada=BY_ADA, bo=BY_BO), ROSTER)
    lab = write(tmp_path / "b.zip", {moodle("Ada Lin", 91, "from_scratch.ipynb"): notebook()})
    for roster, is_off in (((BO, CY), True), ((), False), (ROSTER, False)):
        for intake in (take(course, lab, roster, "lab1"), stored(course), take(course, None, roster)):
            assert (intake.left, "S1" in by_id(intake)) == (["S1"] * is_off, not is_off)


@pytest.mark.parametrize(
    ("newcomer", "student_id"),
    [(Enrolled("S9", "Ada Lin"), "S9"), (Enrolled("S9", "Ada Lin", "other@x.edu"), "S1")],
)
def test_a_corrected_id_is_followed_but_a_new_namesake_gets_no_work(course, download, newcomer, student_id):
    take(course, download(ada=notebook()), ROSTER)
    intake = take(course, None, (newcomer, BO, CY))
    assert [*by_id(intake), *intake.left] == [student_id]


def test_namesakes_stay_apart_when_a_later_roster_cannot_tell_them_apart(course, tmp_path):
    def roster(*accounts):
        rows = (f"Participant {each},Wei Chen,w{number}\n" for number, each in enumerate(accounts))
        return "Identifier,Full name,ID number\n" + "".join(rows)

    files = {moodle("Wei Chen", number): notebook(str(number)) for number in (11, 12)}
    take(course, write(tmp_path / "a.zip", files), roster("12", "11"))
    assert works(take(course, None, roster("91", "92"))) == {"w0": ["12"], "w1": ["11"]}


def test_another_classs_roster_gives_a_warning_and_changes_no_id(course, download):
    assert "new roster" not in " ".join(take(course, download(ada=BY_ADA), ROSTER).remarks)
    intake = take(course, None, [Enrolled(f"T{each}", f"Other {each}") for each in "abc"])
    assert "only 0 of the 3 students" in intake.remarks[0]
    assert intake.left == ["S1"]


@pytest.mark.parametrize("signed", [("Ada Lin", "S1"), ("", "s1"), ("Ada Lin", "")])
def test_work_in_anothers_slot_is_held_until_the_instructor_decides(course, download, signed):
    path = download(bo=notebook("ada", *signed))
    assert summary(take(course, path, ROSTER)) == {"S2": ("ada", ["12"], True)}
    reassign(course, ("S2", "S2"))
    assert summary(take(course, path)) == {"S2": ("ada", ["12"], False)}
    reassign(course, ("S2", "S1"))
    moved = take(course, path)
    assert summary(moved) == {"S1": ("ada", [], False)}
    assert (moved.submissions[0].name, moved.submissions[0].notes) == ("Ada Lin", ())


@pytest.mark.parametrize(("roster", "ada", "bo"), [(ROSTER, "S1", "S2"), ((), "11", "12")])
def test_swapped_work_goes_back_through_each_students_own_slot(course, download, roster, ada, bo):
    path = download(ada=BY_BO, bo=BY_ADA)
    assert summary(take(course, path, roster)) == {ada: ("bo", ["11"], True), bo: ("ada", ["12"], True)}
    reassign(course, (ada, bo), (bo, ada))
    swapped = take(course, path)
    assert summary(swapped) == {ada: ("ada", ["11"], False), bo: ("bo", ["12"], False)}
    assert by_id(swapped)[ada].name == "Ada Lin"


@pytest.mark.parametrize(("roster", "bo"), [(ROSTER, "S2"), ((), "12")])
def test_one_decision_lifts_both_holds(course, download, roster, bo):
    path = download(ada=BY_ADA, bo=BY_ADA)
    assert [each.is_held for each in take(course, path, roster).submissions] == [True, True]
    reassign(course, (bo, bo))
    assert [each.is_held for each in take(course, path).submissions] == [False, False]


def test_a_mistyped_id_under_ones_own_name_is_noted_and_not_held(course, download):
    [bo] = take(course, download(bo=notebook("bo", "Bo Wu", "S1")), ROSTER).submissions
    assert (bo.is_held, "also that of S1" in attention(bo)) == (False, True)


def test_a_new_id_with_no_roster_keeps_the_slot_for_later_uploads_too(course, download):
    take(course, download(bo=notebook("first")))
    reassign(course, ("12", "S2"), is_same_student=True)
    assert summary(take(course, download(2, bo=BY_BO))) == {"S2": ("bo", ["12"], False)}


@pytest.mark.parametrize(("later", "is_held"), [(BY_BO, False), (notebook("bo"), True)])
def test_a_later_upload_does_not_follow_the_work_that_was_given_away(course, download, later, is_held):
    take(course, download(bo=BY_ADA), ROSTER)
    reassign(course, ("S2", "S1"))
    assert summary(take(course, download(2, bo=later))) == {
        "S1": ("ada", [], is_held),
        "S2": ("bo", ["12"], is_held),
    }


def test_an_id_with_a_slash_is_one_id(course, download):
    roster = [Enrolled("2024_1234", "Ada Lin"), Enrolled("2024_1235", "Bo Wu")]
    signed = {"ada": notebook("", "Ada Lin", "2024/1234"), "bo": notebook("", "", "2024/1235")}
    for people in ((), roster):
        assert [each.notes for each in take(course, download(**signed), people).submissions] == [(), ()]
