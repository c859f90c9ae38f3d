"""Whose each file is, where only the names in the download say so."""

from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from autograder.grading.intake.attempts import MAX_STORED_PATH, usable_in
from autograder.grading.intake.download import Reader, read_download
from autograder.lms.roster import Enrolled
from tests.grading.intake.downloads import make_course, named, notebook, write

PEOPLE = (Enrolled("S1", "Ada Lin"), Enrolled("S2", "Bo Wu"), Enrolled("S3", "Cy Ray"))
WORK = notebook("work")


@pytest.fixture
def read(tmp_path):
    course = make_course(tmp_path)
    with closing(Reader(tmp_path)) as reader:

        def read(files, people=PEOPLE, name="a.zip"):
            return read_download(course, named(), write(tmp_path / name, files), reader, people)

        yield read


def owners(download):
    return [upload.account.given_id for upload in download.uploads]


@pytest.mark.parametrize("joint", ["/", " - "])
def test_a_folder_or_prefix_for_each_attempt_gives_the_student_and_the_time(read, joint):
    names = [
        "1001-555 - Ada Lin - Dec 1, 2026 1105 AM",
        "1001-555 - Ada Lin - Dec 2, 2026 905 PM",
        "1002-555 - Wu, Bo - 1 December, 2026 2359",
    ]
    download = read({f"{name}{joint}2_titanic.ipynb": WORK for name in names} | {"index.html": "<p>"})
    assert [(each.account.given_id, each.time, each.files[0].parts) for each in download.uploads] == [
        ("S1", datetime(2026, 12, 1, 11, 5), ("2_titanic.ipynb",)),
        ("S1", datetime(2026, 12, 2, 21, 5), ("2_titanic.ipynb",)),
        ("S2", datetime(2026, 12, 1, 23, 59), ("2_titanic.ipynb",)),
    ]
    assert not any(note.attention for note in download.unowned)


def test_a_student_cannot_choose_a_time_by_naming_a_file(read):
    files = {"Ada Lin - Dec 1, 2026 1105 AM - a.ipynb": notebook("a", "Ada Lin", "S1"), "S2/a.ipynb": WORK}
    assert [each.time for each in read(files).uploads] == [None, None]


def test_namesakes_are_told_apart_by_the_typed_id_or_not_at_all(read):
    people = (Enrolled("S1", "Ada Lin"), Enrolled("S2", "Ada Lin"))
    files = {
        "1-5 - Ada Lin - Dec 1, 2026 1105 AM/a.ipynb": notebook("a", "Ada Lin", "S2"),
        "2-5 - Ada Lin - Dec 1, 2026 1105 AM/a.ipynb": WORK,
    }
    assert owners(read(files, people)) == ["S2", "2-5 - Ada Lin"]


@pytest.mark.parametrize("people", [PEOPLE, ()])
def test_folders_with_a_name_and_an_id_and_a_time_of_17_digits(read, people):
    files = {
        "Hw 8/grades.csv": "",
        "Hw 8/Lin, Ada(S1)/Submission attachment(s)/mine.ipynb": WORK,
        "Hw 8/Lin, Ada(S1)/timestamp.txt": "20261201210533123",
        "Hw 8/Ray, Cy(S3)/comments.txt": "",
    }
    [ada] = read(files, people).uploads
    assert (ada.account.given_id, ada.time) == ("S1", datetime(2026, 12, 1, 21, 5, 33, tzinfo=UTC))


@pytest.mark.parametrize(
    ("first", "second", "people", "expected"),
    [
        ("week/Ada Lin/one.ipynb", "week/wu_bo/two.ipynb", PEOPLE, ["S1", "S2"]),
        ("a/b/hw S1/one.ipynb", "a/b/hw S2/two.ipynb", PEOPLE, ["S1", "S2"]),
        ("week/S1.ipynb", "week/S2.ipynb", PEOPLE, ["S1", "S2"]),
        ("a/b/ada/2_titanic.ipynb", "a/b/bo/2_titanic.ipynb", (), ["ada", "bo"]),
        ("a/hw8/ada/2_titanic.ipynb", "a/hw8/bo/2_titanic.ipynb", (Enrolled("ada", ""),), ["ada", "bo"]),
        ("S1/with Bo Wu/one.ipynb", "S1/with Cy Ray/two.ipynb", PEOPLE, ["S1"]),
        ("ada/hw8/1_sigmoid.ipynb", "ada/hw8/2_titanic.ipynb", (), ["ada"]),
    ],
)
def test_a_class_inside_one_folder_is_no_student(read, first, second, people, expected):
    assert owners(read({first: WORK, second: notebook("other")}, people)) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["team_1_12_900_2_titanic.ipynb"], [("team_1", "12")]),
        (["team_1_12_900_mine.ipynb", "team_2_15_901_b.ipynb"], [("team_1", "12"), ("team_2", "15")]),
        (["team_1_LATE_12_900_mine.ipynb", "linada_14_903_a.ipynb"], [("team_1", "12"), ("linada", "14")]),
        (["team_1_12_900_mine.ipynb", "linada_14_903_a.ipynb"], [("team_1", "12"), ("linada", "14")]),
        (["linada_11_900_812345_2_titanic.ipynb", "wubo_12_901_a.ipynb"], [("linada", "11"), ("wubo", "12")]),
    ],
)
def test_a_number_in_a_canvas_groups_name_is_no_user(read, files, expected):
    uploads = read(dict.fromkeys(files, WORK)).uploads
    assert [(each.account.name, each.account.id) for each in uploads] == expected
    assert all(name.startswith(each.account.prefix) for name, each in zip(files, uploads, strict=True))


def test_a_path_too_long_for_windows_is_shortened_or_costs_only_that_file(read, monkeypatch):
    deep, lstat = "/".join(["a long name for a folder"] * 12), Path.lstat

    def as_on_windows(path):
        if path.name == "lost.csv":
            raise FileNotFoundError(3, "The system cannot find the path specified")
        return lstat(path)

    monkeypatch.setattr(Path, "lstat", as_on_windows)
    files = {f"S1/{deep}/{name}": WORK for name in ("x" * 110 + " (1).ipynb", "data.csv", "lost.csv")}
    kept, [refused] = usable_in(read(files, name="in").uploads[0].files)
    assert max(map(len, kept)) <= MAX_STORED_PATH
    assert len({name.rpartition("/")[0] for name in kept}) == 1
    assert [name[-10:] for name in kept][1] == " (1).ipynb"
    assert "cannot be opened" in refused.problem
