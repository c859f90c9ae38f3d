import csv

import openpyxl
import pytest

from autograder.base.errors import CourseError
from autograder.marking.sheet import load_sheet, write_sheet
from tests import commands
from tests.marking.marked_course import USUAL, Marker

COMMENT = "- Très bien,\n“mostly”"


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as sheet:
        return {(row["student_id"], row["question"]): row for row in csv.DictReader(sheet)}


def save(path, rows, encoding="utf-8", above=(), **dialect):
    rows = list(rows)
    table = [*above, list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in table:
            book.active.append([float(cell) if cell in ("007", "2.5") else cell for cell in row])
        book.save(path)
    else:
        with path.open("w", encoding=encoding, errors="replace", newline="") as sheet:
            csv.writer(sheet, **dialect).writerows(table)
    return path


def marks(desk):
    with desk.book.opened():
        answers = desk.answers(desk.question("why"))
    return {
        each.student_id: (each.mark.points, each.mark.comment)
        for each in answers
        if each.mark.points is not None
    }


@pytest.fixture
def rows(desk, tmp_path):
    Marker(desk, "Ann").open("di").save(score={"ticked": ["s1"]}, comment="=π is not it")
    write_sheet(desk, tmp_path / "written.csv")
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
def test_a_sheet_loads_however_it_was_saved(desk, rows, tmp_path, name, points, how):
    rows["007", "why"].update(points=points, comment=COMMENT, answer="First, this.\nThen, that.\n" * 20)
    rows["total", ""] = dict.fromkeys(rows["007", "why"], "") | {"student_id": "Total", "points": "4.5"}
    loading = load_sheet(desk, save(tmp_path / name, [*rows.values()][::-1], **how), "Zed")
    assert marks(desk) == {"007": (2.5, COMMENT), "di": (2, "=π is not it")}
    assert (len(loading.moves), loading.skipped) == (1, [])
    assert Marker(desk, "Ann").open("di").mark["ticked"] == ["s1"]


def test_one_wrong_row_stops_them_all(desk, rows, tmp_path):
    rows["007", "why"]["points"] = "4"
    good = rows["bo", "why"] | {"points": "1"}
    wrong = {
        "not between 0 and 4": good | {"points": "25"},
        "not a number": good | {"points": "2026-01-02 00:00:00"},
        "no question named": good | {"question": "how"},
        "No graded work": good | {"student_id": "zz"},
        "sorted alone": good | {"student_id": "cy"},
        "version cell": good | {"version": "3"},
        "formula": good | {"comment": "#NAME?"},
        "more cells": good | {"extra": "5"},
        "differently": rows["007", "why"] | {"points": "3"},
    }
    with pytest.raises(CourseError) as refusal:
        load_sheet(desk, save(tmp_path / "a.csv", [*rows.values(), *wrong.values()]), "Zed")
    faults = str(refusal.value).splitlines()[1:]
    assert all(cause in fault for cause, fault in zip(wrong, faults, strict=True))
    assert marks(desk).keys() == {"di"}


def test_what_changed_meanwhile_is_reported_and_kept(instructor, desk, rows, tmp_path):
    instructor.mark("007", why=1)
    instructor.mark("di", why=4)
    instructor.small.hand_in("bo", USUAL | {"why": "Something new."})
    instructor.grade()
    for student in ("007", "bo", "cy"):
        rows[student, "why"]["points"] = "3"
    path = save(tmp_path / "a.csv", rows.values())
    printed = commands.call(instructor.course, "marks", "ps1", "--load", path, status=1)
    for said in (
        "007, why: The mark has changed",
        "bo, why: The answer has changed",
        "di, why: The mark has",
    ):
        assert said in printed
    assert {student: mark[0] for student, mark in marks(desk).items()} == {"007": 1, "cy": 3, "di": 4}


def test_a_sheet_of_ones_own_gives_new_marks_and_replaces_none(desk, rows, tmp_path):
    path = tmp_path / "own.csv"
    path.write_text("Student ID,Question,Points\n7,Why,1\nbo,why,\ndi,why,4\n")
    assert "no version" in load_sheet(desk, path, "Zed").skipped[0]
    assert {student: mark[0] for student, mark in marks(desk).items()} == {"007": 1, "di": 2}
