"""Whose work is whose, and under which id."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.base.names import safe_id, safe_name
from autograder.core.notebook_file import Typed, typed_in
from autograder.lms.roster import Enrolled
from tests.grading.intake.downloads import (
    attention,
    by_id,
    moodle,
    notebook,
    take,
    work,
    works,
    write,
    zipped,
)

ROSTER = (
    Enrolled("0811", "Ada Lin", "alin@example.edu"),
    Enrolled("0812", "王小明"),
    Enrolled("0813", "José Núñez"),
    Enrolled("0814", "Wei Chen"),
    Enrolled("0815", "Wei Chen"),
)


@pytest.mark.parametrize(
    ("name", "student_id"),
    [
        (moodle("Ada Lin", 11), "0811"),
        (moodle("LIN, ada", 11), "0811"),
        (moodle("小明 王", 11), "0812"),
        (moodle("Jose Nunez", 11), "0813"),
        (moodle("0812 Ming Wang", 11), "0812"),
        ("linada_11_98765_2_titanic.ipynb", "0811"),
        ("Hw 8_alin_attempt_2026-12-01-21-05-33_2_titanic.ipynb", "0811"),
        ("811/2_titanic.ipynb", "0811"),
        ("Ada Lin - 2_titanic.ipynb", "0811"),
        ("hw8_0813.ipynb", "0813"),
        (moodle("Cy Ray", 11), "11"),
        (moodle("Cy Ray", "0811"), "moodle-0811"),
    ],
)
def test_the_roster_gives_the_id(course, tmp_path, name, student_id):
    [submission] = take(course, write(tmp_path / "a.zip", {name: notebook()}), ROSTER).submissions
    assert (submission.student_id, attention(submission)) == (student_id, "")


def test_without_a_roster_the_lms_comes_before_the_typed_id(course, tmp_path):
    path = write(tmp_path / "a.zip", {"linada_11_98765_a.ipynb": notebook("", "Ada Lin", "0811")})
    [submission] = take(course, path).submissions
    assert (submission.student_id, submission.name) == ("11", "Ada Lin")


def test_a_folder_that_is_named_like_two_students_is_not_guessed(course, tmp_path):
    [submission] = take(course, write(tmp_path / "in", {"Wei Chen/a.ipynb": notebook()}), ROSTER).submissions
    assert submission.student_id == "Wei Chen"
    assert "may be 0814 or 0815" in attention(submission)


def test_namesakes_are_told_apart_by_their_typed_ids(course, tmp_path):
    files = {
        moodle("Wei Chen", 11): notebook("a", "", "815"),
        moodle("Wei Chen", 12): notebook("b", "", "0814"),
    }
    assert works(take(course, write(tmp_path / "a.zip", files), ROSTER)) == {"0815": ["a"], "0814": ["b"]}


@pytest.mark.parametrize(("name", "typed"), [("Wei Chen", ""), ("Wei Chen", "0814"), ("Ada Lin", "")])
def test_namesakes_are_not_guessed(course, tmp_path, name, typed):
    files = {moodle(name, 11): notebook("a", "", typed), moodle(name, 12): notebook("b", "", typed)}
    intake = take(course, write(tmp_path / "a.zip", files), ROSTER)
    assert works(intake) == {"11": ["a"], "12": ["b"]}
    assert all("It may be" in attention(each) for each in intake.submissions)


@pytest.mark.parametrize(
    ("name", "student_id"), [("José Núñez", "0813"), ("Cy Ray", "12"), ("Participant", "12")]
)
def test_a_copied_id_does_not_move_the_work_and_holds_both(course, tmp_path, name, student_id):
    files = {
        moodle("Ada Lin", 11): notebook("a", "Ada Lin", "0811"),
        moodle(name, 12): notebook("b", "Ada Lin", "0811"),
    }
    intake = take(course, write(tmp_path / "a.zip", files), ROSTER)
    assert works(intake) == {"0811": ["a"], student_id: ["b"]}
    assert all(each.is_held for each in intake.submissions)
    assert f"`course reassign hw8 {student_id} 0811`" in attention(by_id(intake)[student_id])


@pytest.mark.parametrize(
    ("name", "is_doubtful"), [("Ming Wang", True), ("參與者", False), ("Team 1-王小明", False)]
)
def test_a_typed_id_links_work_that_nobody_else_claims(course, tmp_path, name, is_doubtful):
    path = write(tmp_path / "a.zip", {moodle(name, 11): notebook("", "", "0812")})
    [submission] = take(course, path, ROSTER).submissions
    assert (submission.student_id, bool(attention(submission))) == ("0812", is_doubtful)


def test_a_worksheet_as_the_roster_settles_namesakes_and_serves_next_week(course, tmp_path):
    rows = [
        "Identifier,Full name,ID number",
        "Participant 11,Wei Chen,a",
        "Participant 12,Wei Chen,b",
        "Participant 13,Ada Lin,c",
    ]
    roster = "\n".join(rows)
    files = {moodle("Wei Chen", 12): notebook("12"), moodle("Team 1", 13): notebook("team")}
    assert works(take(course, write(tmp_path / "a.zip", files), roster)) == {"b": ["12"], "13": ["team"]}
    lab = write(tmp_path / "b.zip", {moodle("Ada Lin", 93, "from_scratch.ipynb"): notebook()})
    assert list(by_id(take(course, lab, roster, "lab1"))) == ["c"]


def test_a_later_roster_changes_the_id_but_not_the_sender(course, tmp_path):
    take(course, write(tmp_path / "a.zip", {moodle("Ada Lin", 11): notebook("a")}))
    for _ in range(2):
        [submission] = take(course, None, ROSTER).submissions
        assert (submission.student_id, submission.accounts, work(submission.files)) == (
            "0811",
            ["11"],
            ["a"],
        )
    assert [path.name for path in (course.workdir / "submitted").iterdir()] == ["0811"]


def test_a_folder_named_by_the_id_in_grades_csv_is_that_students_work(course, tmp_path):
    take(course, write(tmp_path / "a.zip", {moodle("Ada Lin", 11): notebook("first")}))
    take(course, write(tmp_path / "mail", {"11/2_titanic.ipynb": notebook("second")}))
    for roster, student_id in (((), "11"), (ROSTER, "0811")):
        [submission] = take(course, None, roster).submissions
        assert (submission.student_id, submission.accounts) == (student_id, ["11"])
        assert (work(submission.files), work(submission.earlier[0])) == (["second"], ["first"])


def test_folders_that_a_disk_would_confuse_stay_two_students(course, tmp_path):
    files = {f"{name}/a.ipynb": notebook(name) for name in ("Ada", "ada", "b?", "b*", "[c]")}
    expected = {"Ada": ["Ada"], "ada-2": ["ada"], "b_": ["b*"], "b_-2": ["b?"], "_c_": ["[c]"]}
    assert works(take(course, write(tmp_path / "a.zip", files))) == expected
    assert works(take(course)) == expected


def test_loose_notebooks_go_together_by_name_and_id(course, tmp_path):
    files = {
        "1_sigmoid.ipynb": notebook("a1", "Ada Lin", "0811"),
        "2_titanic (3).ipynb": notebook("a2", "ada lin", " 811"),
        "2_titanic.ipynb": notebook("copied", "Bo Wu", "0811"),
        "cy_1_sigmoid.ipynb": notebook("c1", "Cy Ray", "0816"),
        "cy_2_titanic.ipynb": notebook("c2"),
        "hw8.zip": zipped({"hw8/2_titanic.ipynb": notebook("d2", "Di", "0817")}),
    }
    intake = take(course, write(tmp_path / "in", files))
    assert works(intake) == {"0811": ["a1", "a2"], "0811-2": ["copied"], "0816": ["c1", "c2"], "0817": ["d2"]}
    assert "another's" in attention(by_id(intake)["0811-2"])


@pytest.mark.parametrize("first", [("", ""), ("Wei Chen", ""), ("", "0814"), ("Wei Chen", "0814")])
@pytest.mark.parametrize("second", [("", ""), ("Wei Chen", ""), ("", "0814")])
@pytest.mark.parametrize("stem", ["2_titanic", "report"])
def test_less_than_a_name_and_an_id_never_makes_two_files_one_students(course, tmp_path, first, second, stem):
    files = {f"{stem}.ipynb": notebook("a", *first), f"{stem} (1).ipynb": notebook("b", *second)}
    assert sorted(works(take(course, write(tmp_path / "in", files), ROSTER)).values()) == [["a"], ["b"]]


def test_an_unsigned_notebook_is_graded_and_can_be_given_its_owner(course, tmp_path):
    path = write(tmp_path, {"Copy of 2_titanic.ipynb": notebook("a")}) / "Copy of 2_titanic.ipynb"
    [unsigned] = take(course, path).submissions
    assert "Nothing says whose" in attention(unsigned)
    [owned] = take(course, write(tmp_path / "in", {"ada/2_titanic.ipynb": notebook("a")})).submissions
    assert (owned.student_id, owned.attempts, attention(owned)) == ("ada", 1, "")


@pytest.mark.parametrize("name", ["work.txt", "work"])
def test_a_notebook_is_known_by_its_content(course, tmp_path, name):
    files = {name: notebook("a", "Ada Lin", "0811")}
    for path in (
        write(tmp_path / "a.zip", {"mail.zip": zipped(files)}),
        write(tmp_path / "in", files) / name,
    ):
        assert works(take(course, path)) == {"0811": ["a"]}


def test_a_zip_of_a_folder_of_signed_notebooks(course, tmp_path):
    files = {f"Week 8/{name}.ipynb": notebook(name, name, f"s{name}") for name in "ab"}
    assert works(take(course, write(tmp_path / "a.zip", files))) == {"sa": ["a"], "sb": ["b"]}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("NAME = 'Ada O'Neil'  # yours\nSTUDENT_ID = 0812345  # digits", ("Ada O'Neil", "0812345")),
        ('NAME="王小明"\nSTUDENT_ID = ""812', ("王小明", "812")),
        ("NAME = “Ada”\nSTUDENT_ID = None", ("Ada", "")),
        ('NAME = ""  # As on the roster\nSTUDENT_ID = "..."', ("", "")),
        ('FILE_NAME = "a.csv"\n# STUDENT_ID = "1"', ("", "")),
        ('NAME = ""\nSTUDENT_ID = ""\nNAME = "Ada"', ("Ada", "")),
    ],
)
@pytest.mark.parametrize("as_lines", [True, False])
def test_the_identity_cell_as_students_fill_it_in(source, expected, as_lines):
    content = json.dumps({"cells": [{"source": source.splitlines(True) if as_lines else source}]})
    assert typed_in(content) == typed_in(content[:-2]) == expected


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.builds(
        "{}{} {}".format,
        st.sampled_from("AZé林"),
        st.text("abz'明", min_size=4, max_size=8),
        st.sampled_from("AZ王"),
    ),
    st.text("0129ABZ", min_size=1, max_size=9),
    st.text("\\\"'un0d8 #\0", max_size=20),
)
def test_what_is_typed_is_read_back(name, student_id, noise):
    assert typed_in(notebook("", name, student_id).decode()) == Typed(name, student_id)
    assert typed_in('"NAME = ' + noise).name.isprintable()


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text(st.one_of(st.sampled_from("./\\ nul[王"), st.characters()), max_size=150))
def test_any_text_makes_a_safe_name_that_stays_as_it_is(text):
    for safe in (safe_id, safe_name):
        name = safe(text)
        assert safe(name) == name
        assert 0 < len(name.encode()) < 128
        assert not re.search(r"[/\\\0:*?]|[. ]$", name)
