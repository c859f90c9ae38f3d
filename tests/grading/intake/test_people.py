"""One person has one id all term, and work that may be another's waits for the instructor."""

import json

import pytest

from autograder.core.model import Person
from autograder.grading.intake import stored
from autograder.lms.roster import Enrolled, load_roster
from tests.grading.intake.downloads import attention, by_id, moodle, named, notebook, take, works, write

ADA, BO, CY = Person("S1", "Ada Lin", "a@x.edu"), Person("S2", "Bo Wu"), Person("S3", "Cy Ray")
ROSTER = (ADA, BO, CY)
BY_ADA, BY_BO = notebook("ada", "Ada Lin", "S1"), notebook("bo", "Bo Wu", "S2")


@pytest.fixture
def download(tmp_path):
    def download(day=1, **slots):
        people = {"ada": ("Ada Lin", 11), "bo": ("Bo Wu", 12)}
        return write(tmp_path / "a.zip", {moodle(*people[slot]): each for slot, each in slots.items()}, day)

    return download


def summary(intake):
    return {
        each.student_id: (*works(intake)[each.student_id], each.origin.get("account"), each.is_held)
        for each in intake.submissions
    }


@pytest.mark.parametrize("is_older_folder", [False, True])
def test_a_student_left_off_the_roster_keeps_their_id_everywhere(course, tmp_path, download, is_older_folder):
    take(course, download(ada=BY_ADA, bo=BY_BO), ROSTER)
    if is_older_folder:
        (course.workdir / "intake/people.json").unlink()
        index = course.workdir / "intake/hw8/index.json"
        released = ("format", "senders", "attempts", "ids", "shown", "strays")
        index.write_text(json.dumps({key: json.loads(index.read_text())[key] for key in released}))
    lab = write(tmp_path / "b.zip", {moodle("Ada Lin", 91, "from_scratch.ipynb"): notebook()})
    for roster, is_off in (((BO, CY), True), ((), False), (ROSTER, False)):
        for intake in (
            stored(course, named(), roster),
            take(course, lab, roster, "lab1"),
            take(course, None, roster),
        ):
            assert {each.student_id for each in intake.submissions if each.is_off_roster} == (
                {"S1"} if is_off else set()
            )
            assert "S1" in by_id(intake)


@pytest.mark.parametrize(
    ("newcomer", "student_id"),
    [(Person("S9", "Ada Lin"), "S9"), (Person("S9", "Ada Lin", "other@x.edu"), "S1")],
)
def test_a_corrected_id_is_followed_but_a_new_namesake_gets_no_work(course, download, newcomer, student_id):
    take(course, download(ada=notebook()), ROSTER)
    assert list(by_id(take(course, None, (newcomer, BO, CY)))) == [student_id]


def test_namesakes_stay_apart_when_a_later_roster_cannot_tell_them_apart(course, tmp_path):
    def roster(*accounts):
        return [Enrolled(f"w{i}", "Wei Chen", account=("Moodle", each)) for i, each in enumerate(accounts)]

    files = {moodle("Wei Chen", number): notebook(str(number)) for number in (11, 12)}
    take(course, write(tmp_path / "a.zip", files), roster("12", "11"))
    assert works(take(course, None, roster("91", "92"))) == {"w0": ["12"], "w1": ["11"]}


def test_another_classs_roster_gives_a_warning_and_changes_no_id(course, download):
    assert "new roster" not in " ".join(take(course, download(ada=BY_ADA), ROSTER).remarks)
    intake = take(course, None, [Person(f"T{each}", f"Other {each}") for each in "abc"])
    assert "only 0 of the 3 students" in intake.remarks[0]
    assert list(by_id(intake)) == ["S1"]


def test_a_roster_that_is_not_unicode_is_shown_as_read(course, download):
    write(course.workdir, {"roster.csv": "id,name\n1,Ada Lin\n2,François Lefèvre\n".encode("cp1252")})
    remark = take(course, download(ada=notebook()), load_roster(course)).remarks[0]
    assert all(each in remark for each in ("Windows-1252", "“François Lefèvre”", "CSV UTF-8"))


@pytest.mark.parametrize("signed", [("Ada Lin", "S1"), ("", "s1"), ("Ada Lin", "")])
def test_work_in_anothers_slot_is_held_until_the_instructor_decides(course, download, signed):
    path = download(bo=notebook("ada", *signed))
    assert summary(take(course, path, ROSTER)) == {"S2": ("ada", "12", True)}
    assert summary(take(course, path, ROSTER, owners={"Moodle:12": "S2"})) == {"S2": ("ada", "12", False)}
    moved = take(course, path, ROSTER, owners={"Moodle:12": "S1"})
    assert summary(moved) == {"S1": ("ada", None, False)}
    assert (moved.submissions[0].name, moved.submissions[0].notes) == ("Ada Lin", ())


@pytest.mark.parametrize(("roster", "ada", "bo"), [(ROSTER, "S1", "S2"), ((), "11", "12")])
def test_swapped_work_goes_back_through_each_students_own_slot(course, download, roster, ada, bo):
    path = download(ada=BY_BO, bo=BY_ADA)
    assert summary(take(course, path, roster)) == {ada: ("bo", "11", True), bo: ("ada", "12", True)}
    swapped = take(course, path, roster, owners={"Moodle:11": bo, "Moodle:12": ada})
    assert summary(swapped) == {ada: ("ada", "11", False), bo: ("bo", "12", False)}
    assert by_id(swapped)[ada].name == "Ada Lin"


@pytest.mark.parametrize(("roster", "bo"), [(ROSTER, "S2"), ((), "12")])
def test_one_decision_lifts_both_holds(course, download, roster, bo):
    path = download(ada=BY_ADA, bo=BY_ADA)
    assert [each.is_held for each in take(course, path, roster).submissions] == [True, True]
    decided = take(course, path, roster, owners={"Moodle:12": bo}).submissions
    assert [each.is_held for each in decided] == [False, False]


def test_a_mistyped_id_under_ones_own_name_is_noted_and_not_held(course, download):
    [bo] = take(course, download(bo=notebook("bo", "Bo Wu", "S1")), ROSTER).submissions
    assert (bo.is_held, "also that of S1" in attention(bo)) == (False, True)


def test_a_new_id_with_no_roster_keeps_the_slot(course, download):
    assert summary(take(course, download(bo=BY_BO), owners={"Moodle:12": "S2"})) == {
        "S2": ("bo", "12", False)
    }


def test_ones_own_later_upload_does_not_follow_the_work_that_was_given_away(course, download):
    owners = {"Moodle:12": "S1"}
    take(course, download(bo=BY_ADA), ROSTER, owners=owners)
    later = take(course, download(2, bo=BY_BO), ROSTER, owners=owners)
    assert summary(later) == {"S1": ("ada", None, False), "S2": ("bo", "12", False)}
    [undone] = take(course, None, ROSTER).submissions
    assert set(undone.senders) == {key for each in later.submissions for key in each.senders}
