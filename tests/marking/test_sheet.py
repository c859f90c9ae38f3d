import shutil

import pytest

from autograder.base.errors import CourseError
from autograder.core.course import Course
from autograder.marking.session import MarkingSession
from autograder.marking.sheet import load_sheet, write_sheet
from tests import commands
from tests.marking.marked_course import USUAL, Marker, read, save

COMMENT = "- Très bien,\n“mostly”"


def marks(session):
    with session.opened():
        answers = session.answers(session.question("why"))
    return {
        each.student_id: (each.mark.points, each.mark.comment)
        for each in answers
        if each.mark.points is not None
    }


@pytest.fixture
def rows(session, tmp_path):
    Marker(session, "Ann").open("di").save(score={"ticked": ["s1"]}, comment="=π is not it")
    write_sheet(session, tmp_path / "written.csv")
    return read(tmp_path / "written.csv")


def test_the_commands_write_a_sheet_keep_a_filled_one_and_load_it(instructor):
    course, path = instructor.course, instructor.course.out("ps1") / "marks.csv"
    commands.call(course, "marks", "ps1")
    rows = read(path)
    assert list(rows["cy", "why"])[:6] == ["student_id", "question", "answer", "max", "points", "comment"]
    assert len(rows) == 8 and rows["cy", "why"]["answer"].startswith("'=1+1")
    assert "3 rows" in rows["cy", "why"]["evidence"] and "(2) Names outliers." in rows["cy", "why"]["rubric"]
    rows["cy", "why"]["points"], rows["cy", "table"]["points"] = "3", "0"
    save(path, rows.values())
    assert "never loaded" in commands.call(course, "marks", "ps1")
    (kept,) = path.parent.glob("marks-not-loaded-*.csv")
    assert "of 2 answers" in commands.call(course, "marks", "ps1", "--load", kept, "--marker", "Zed")
    assert instructor.row("cy", "status", "manual_score") == ("graded", "3")
    assert "Zed" in (path.parent / "report.html").read_text()
    assert "of 0 answers" in commands.call(course, "marks", "ps1", "--load", kept)


@pytest.mark.parametrize(
    ("name", "points", "how"),
    [
        ("a.csv", "2,5", {"delimiter": ";", "encoding": "cp1252", "above": [["Marks"], []]}),
        ("a.txt", " 2.50", {"delimiter": "\t", "encoding": "utf-16"}),
        ("a.xlsx", "2.5", {}),
    ],
)
def test_a_sheet_loads_however_it_was_saved(session, rows, tmp_path, name, points, how):
    rows["007", "why"].update(points=points, comment=COMMENT, answer="First, this.\nThen, that.\n" * 20)
    rows["total", ""] = dict.fromkeys(rows["007", "why"], "") | {"student_id": "Total", "points": "4.5"}
    loading = load_sheet(session, save(tmp_path / name, [*rows.values()][::-1], **how), "Zed")
    assert marks(session) == {"007": (2.5, COMMENT), "di": (2, "=π is not it")}
    assert (loading.changed, loading.conflicts) == (1, [])
    assert Marker(session, "Ann").open("di").mark["ticked"] == ["s1"]


def test_one_wrong_row_stops_them_all(session, rows, tmp_path):
    rows["007", "why"]["points"] = "4"
    good = rows["bo", "why"] | {"points": "1"}
    wrong = {
        "not between 0 and 4": good | {"points": "25"},
        "not a number": good | {"points": "2026-01-02 00:00:00"},
        "no question named": good | {"question": "how"},
        "No graded work": good | {"student_id": "zz"},
        "sorted alone": good | {"student_id": "cy"},
        "version cell": good | {"version": "3"},
        "history cell": good | {"history": "{"},
        "formula": good | {"comment": "#NAME?"},
        "more cells": good | {"extra": "5"},
        "differently": rows["007", "why"] | {"points": "3"},
    }
    with pytest.raises(CourseError) as refusal:
        load_sheet(session, save(tmp_path / "a.csv", [*rows.values(), *wrong.values()]), "Zed")
    faults = str(refusal.value).splitlines()[1:]
    assert all(cause in fault for cause, fault in zip(wrong, faults, strict=True))
    assert marks(session).keys() == {"di"}


def test_what_changed_meanwhile_is_reported_and_kept(instructor, session, rows, tmp_path):
    instructor.mark("007", why=1)
    instructor.mark("di", why=4)
    instructor.small.hand_in("bo", USUAL | {"why": "Something new."})
    instructor.grade()
    for student in ("007", "bo", "cy"):
        rows[student, "why"]["points"] = "3"
    path = save(tmp_path / "a.csv", rows.values())
    printed = commands.call(instructor.course, "marks", "ps1", "--load", path, status=1)
    for said in (
        "007, why: Someone gave this answer 1",
        "bo, why: The student's work has been replaced",
        "di, why: Someone gave this answer 4 meanwhile. The row changes nothing",
    ):
        assert said in printed
    assert {student: mark[0] for student, mark in marks(session).items()} == {"007": 1, "cy": 3, "di": 4}


def test_a_sheet_of_ones_own_gives_new_marks_and_replaces_none(session, rows, tmp_path):
    path = tmp_path / "own.csv"
    path.write_text("Student ID,Question,Points\n7,Why,1\nbo,why,\ndi,why,4\n")
    assert "Ann gave this answer 2" in load_sheet(session, path, "Zed").conflicts[0]
    assert {student: mark[0] for student, mark in marks(session).items()} == {"007": 1, "di": 2}


@pytest.fixture
def copy(instructor, session, tmp_path):
    """Bo's copy of the work folder, made when Ann had marked `di`."""
    Marker(session, "Ann").open("di").save(score={"ticked": ["s1"]}, comment="Before")
    folder = shutil.copytree(instructor.course.workdir, tmp_path / "copy")
    return MarkingSession(Course.load(instructor.course.root, folder), "ps1")


def send_back(copy, session, **how):
    path = copy.course.workdir / "marks.csv"
    write_sheet(copy, path)
    return load_sheet(session, save(path, read(path).values(), **how), "Zed")


def test_a_copys_sheet_brings_marks_ticks_comments_and_names(session, copy):
    ann, bo = Marker(session, "Ann"), Marker(copy, "Bø 林")
    bo.open("bo").tick(1)
    bo.save(score={"ticked": ["s1", "s2"]}, comment="很好")
    bo.open("di").save(score="full", comment="")
    bo.open("007").save(come_back=True)
    Marker(copy, "Bo", "mean").open("di").tick(points="1")
    ann.open("cy").tick(2)
    ann.open("007").tick(3)
    loaded = send_back(copy, session, encoding="cp1252", delimiter=";")
    assert (loaded.changed, loaded.conflicts) == (4, [])
    assert marks(session) == {"bo": (3.5, "很好"), "di": (4, ""), "cy": (1.5, ""), "007": (0.5, "")}
    assert [ann.open("bo").mark[each] for each in ("ticked", "marker")] == [["s1", "s2"], "Bø 林"]
    assert ann.open("007").mark["come_back"] and Marker(session, "Ann", "mean").open("di").mark["points"] == 1

    ann.open("bo").tick(1)
    bo.open("di").save(score="clear")
    loaded = send_back(copy, session)
    assert (loaded.changed, loaded.conflicts) == (1, [])
    assert marks(session)["bo"][0] == 2 and "di" not in marks(session)
    assert send_back(copy, session).changed == 0


def test_only_what_both_computers_changed_differently_is_a_conflict(session, copy):
    ann, bo = Marker(session, "Ann"), Marker(copy, "Bo")
    ann.open("bo").tick(1)
    bo.open("bo").tick(1)
    bo.tick(1, 2)
    for marker in (ann, bo):
        marker.open("cy").tick(2)
    ann.open("di").tick(3)
    bo.open("di").save(comment="After")
    (conflict,) = send_back(copy, session).conflicts
    assert "bo, why: Ann gave this answer 2" in conflict
    assert marks(session) == {"bo": (2, ""), "cy": (1.5, ""), "di": (0.5, "After")}
    commands.call(session.course, "withdraw", "ps1", "bo")
    session.refresh()
    (conflict,) = send_back(copy, session).conflicts
    assert "bo, why: This work has been set aside" in conflict


@pytest.mark.parametrize("side", ["here", "copy"])
def test_a_rubric_that_changed_on_one_computer_holds_for_the_marks_of_both(session, copy, side):
    ann, bo = Marker(session, "Ann").open("bo"), Marker(copy, "Bo").open("cy")
    ann.tick(1)
    bo.tick(1, 2)
    first, *rest = ann.view["items"]
    (ann if side == "here" else bo).change_rubric(
        [first | {"points": 1}, *rest, {"points": 1, "text": "New."}]
    )
    assert send_back(copy, session).conflicts == []
    assert [ann.open(each).mark["points"] for each in ("bo", "cy")] == [1, 2.5]
    assert ann.view["counts"]["new item"] == 3


def test_a_tick_for_an_item_that_only_the_copy_has_is_a_conflict_if_both_changed_the_rubric(session, copy):
    ann, bo = Marker(session, "Ann").open("bo"), Marker(copy, "Bo").open("cy")
    for marker in (ann, bo):
        marker.change_rubric([*marker.view["items"], {"points": 1, "text": marker.name}])
    bo.tick(5)
    bo.open("bo").tick(1)
    (conflict,) = send_back(copy, session).conflicts
    assert "cy, why: The rubric was changed on both" in conflict and marks(session)["bo"][0] == 2


def test_a_sheet_with_no_history_still_loads(session, copy, tmp_path):
    """Its columns and digests are those of the release before the history column."""
    Marker(copy, "Bo").open("bo").save(score={"ticked": ["s1"]}, comment="Fine")
    write_sheet(copy, tmp_path / "a.csv")
    rows = read(tmp_path / "a.csv")
    assert rows["bo", "why"]["version"][9:] == "-3204d301-e1bb1b95-e27c9300"
    rows["di", "why"]["points"] = "3"
    older = [{name: cell for name, cell in row.items() if name != "history"} for row in rows.values()]
    assert load_sheet(session, save(tmp_path / "a.csv", older), "Zed").conflicts == []
    assert marks(session) == {"bo": (2, "Fine"), "di": (3, "Before")}
