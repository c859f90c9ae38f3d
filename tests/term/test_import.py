"""`course import`, and the term that is made of its marks."""

import csv
import shutil

import openpyxl
import pytest

from autograder.base.errors import CourseError
from autograder.grading.export import read_people
from autograder.term.importing import ImportedSheet
from tests.commands import call
from tests.small_course import SmallCourse

ROSTER = "id,name,email\n007,Ada Lin,ada@u.edu\n008,Zoë Roy,zoe@u.edu\n009,林小明,lin@u.edu\n"
PLAIN = "student_id,mark\n007,45.5\n008,absent\n009,30\n"


@pytest.fixture
def course(tmp_path):
    course = SmallCourse.create(tmp_path).course
    course.workdir.mkdir()
    (course.workdir / "roster.csv").write_text(ROSTER)
    return course


def sheet(course, text, encoding="utf-8"):
    (path := course.root.parent / "sheet.csv").write_bytes(text.encode(encoding))
    return path


def read(course, path, title=None):
    people = read_people(course)
    marks = ImportedSheet(path, "midterm", 50, title, people).marks
    return {each.student_id: marks[each.key] for each in people.present if each.key in marks}


def term_rows(course):
    with (course.workdir / "out" / "term.csv").open(encoding="utf-8-sig") as file:
        return {row["student_id"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize(
    "text",
    [
        "Midterm, 3 March\n\nNo.;Student ID;Name;Score\n"
        '1;7;Ada Lin;"45,5"\n2;8;Zoë Roy;\n3;9;林小明;30\n;;Average;37,75\n',
        "Name\tQ1\tMidterm /50\nLin, Ada\t5\t45.5/50\n林小明\t4\t60%\n",
        "007,45.5\n009,30\n",
        "First name,Last name,ID number,Email address,Assignment: Midterm (Real),Course total (Real)\n"
        "Ada,Lin,,ADA@u.edu,45.50,80.00\nZoë,Roy,,zoe@u.edu,-,3.00\n小明,林,,lin@u.edu,30.00,2.00\n",
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (5),Midterm (77)\n    Points Possible,,,,,10,50\n"
        '"Lin, Ada",31,007,ada,A,3,45.50\n林小明,33,009,lin,A,4,30.00\n"Student, Test",34,,ab12,A,,\n',
        "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed\n"
        "Participant 1,Ada Lin,ada@u.edu,,45.50,50.00,Yes\nParticipant 2,林小明,lin@u.edu,,30.00,50.00,Yes\n",
    ],
    ids=["title and footer", "names", "no header", "Moodle export", "Canvas export", "Moodle worksheet"],
)
def test_a_sheet_is_read_as_people_and_systems_save_it(course, text):
    assert read(course, sheet(course, text, "utf-16")) == {"007": 45.5, "009": 30}


def test_a_workbook_may_have_a_tab_for_each_section(course, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the exam"])
    for row in ([7, 45.5], [8, "EX"]):
        tab = book.create_sheet()
        tab.append(["學號", "成績"])
        tab.append(row)
    book.save(tmp_path / "marks.xlsx")
    assert read(course, tmp_path / "marks.xlsx") == {"007": 45.5, "008": "excused"}


def test_every_wrong_row_is_named_and_nothing_is_stored(course):
    wrong = {
        "009,,51": "over the maximum",
        "009,,-1": "not a mark",
        "009,,#REF!": "not a mark",
        "009,,4/10": "not out of 50",
        "070,,4": "070: This student is unknown",
        "008,Ada Lin,4": "sorted alone",
        "007,,2": "another mark in line 2",
    }
    path = sheet(course, "\n".join(["id,name,mark", "007,,1", *wrong]))
    faults = call(course, "import", "midterm", path, "--max", 50, status=1).splitlines()[1:]
    assert all(cause in fault for cause, fault in zip(wrong.values(), faults, strict=True))
    assert not course.database.exists()


@pytest.mark.parametrize(
    ("text", "title", "message"),
    [
        ("id,Q1,Q2,Total\n007,1,2,3", None, "several columns.*Q1; Q2; Total"),
        ("id,Quiz 10\n007,1", "Quiz 1", "no single column"),
        ("id,Grade/100.00\n007,1", None, "out of 100.00, and --max says 50"),
        ("id,mark\n007,", "mark", "gives no student a mark"),
        ("a,b\n1,2", None, "no column holds ids"),
    ],
)
def test_a_column_that_is_in_doubt_is_not_guessed(course, text, title, message):
    with pytest.raises(CourseError, match=message):
        read(course, sheet(course, text), title)


def test_imported_marks_count_can_be_corrected_and_go_back_to_the_lms(course):
    printed = call(course, "import", "midterm", sheet(course, PLAIN), "--max", 50)
    assert "2 of 3 students" in printed and "Absent, which counts 0: Zoë Roy 008" in printed
    call(
        course,
        "import",
        "final",
        sheet(course, "id,a,b\n7,1,10\n8,1,5\n9,1,ex"),
        "--max",
        10,
        "--column",
        "b",
    )
    weights = '[a]\nassignments = ["midterm"]\nweight = 40\n[b]\nassignments = ["final"]\nweight = 60\n'
    (course.workdir / "term.toml").write_text(f"{weights}[letters]\nA = 90\nB = 60\nF = 0")
    call(course, "term")
    assert [(row["total"], row["letter"]) for row in term_rows(course).values()] == [
        ("96.4", "A"),
        ("30", "F"),
        ("60", "B"),
    ]

    correction = sheet(course, "id,mark\n007,\n008,50\n009,25")
    assert "same --max" in call(course, "import", "midterm", correction, "--max", 60, status=1)
    assert "30 → 25" in call(course, "import", "midterm", correction, "--max", 50)
    assert [row["total"] for row in term_rows(course).values()] == ["96.4", "70", "50"]
    assert "<strong>70</strong>" in (course.workdir / "out" / "statements" / "008.html").read_text()

    header = "Student,ID,SIS User ID,SIS Login ID,Section,Course grade (9)\nPoints Possible,,,,,20\n"
    call(course, "term", "--worksheet", sheet(course, f'{header}"Roy, Zoë",32,008,zoe,A,\n'))
    assert (course.workdir / "out" / "term-worksheet.csv").read_text().split()[-1].endswith(",14.00")
    call(course, "decide", "midterm", "008", "--excuse")
    assert term_rows(course)["008"]["total"] == "50" and not list(course.workdir.glob("out/term-worksheet*"))


def test_with_no_roster_the_first_sheet_makes_the_class(course):
    shutil.rmtree(course.workdir)
    assert "counts 0: 008" in call(course, "import", "midterm", sheet(course, PLAIN), "--max", 50)
    call(course, "term")
    assert [row["total"] for row in term_rows(course).values()] == ["91", "0", "60"]
    for name, message in {
        "ps1": "notebooks",
        "Midterm": "already",
        "../x": "cannot be",
        "term": "cannot be",
    }.items():
        assert message in call(course, "import", name, sheet(course, PLAIN), "--max", 50, status=1)
