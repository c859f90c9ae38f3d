import shutil
from functools import partial

import pytest
from nbgrader import api

from autograder.demo.students import as_file
from autograder.grading import pipeline
from tests.grading.classroom import read_grades
from tests.grading.conftest import Instructor
from tests.grading.intake.downloads import moodle, write
from tests.small_course import RIGHT, WRONG, SmallCourse


def grade_with(instructor, roster, path=None):
    write(instructor.course.workdir, {"roster.csv": f"student_id,name\n{roster}"})
    instructor.grade(path, jobs=1)
    return {student: (row["auto_score"], row["why"]) for student, row in instructor.rows().items()}


@pytest.fixture(scope="module")
def graded_workdir(tmp_path_factory, runner):
    folder = tmp_path_factory.mktemp("from_moodle")
    instructor = Instructor(SmallCourse.create(folder), runner)
    files = {
        moodle(name, number, f"{stem}.ipynb"): as_file(notebook)
        for name, number, answers in (("Simulated Right", 11, RIGHT), ("Simulated Wrong", 12, WRONG))
        for stem, notebook in instructor.small.notebooks(answers).items()
    }
    grade_with(instructor, "a,Simulated Right\nb,Simulated Wrong\n", write(folder / "a.zip", files))
    instructor.mark("a", why=4)
    return instructor.course.workdir


@pytest.fixture
def regrade(instructor, graded_workdir):
    shutil.copytree(graded_workdir, instructor.course.workdir)
    return partial(grade_with, instructor)


def test_marks_follow_the_work_when_a_corrected_roster_swaps_two_ids(instructor, regrade):
    instructor.mark("b", why=1)
    assert regrade("b,Simulated Right\na,Simulated Wrong\n") == {"b": ("11", "4"), "a": ("5", "1")}
    assert instructor.row("b", "name") == ("Simulated Right",)


@pytest.mark.parametrize("are_both_marked", [False, True])
def test_no_mark_is_lost_when_two_ids_turn_out_to_be_one_student(instructor, regrade, are_both_marked):
    instructor.small.hand_in("z")
    regrade("a,Simulated Right\nb,Simulated Wrong\n", instructor.small.download)
    if are_both_marked:
        instructor.mark("z", why=2)
    rows = regrade("z,Simulated Right\nb,Simulated Wrong\n")
    assert rows.pop("b") == ("5", "")
    assert rows == {"z": ("11", "4")}
    assert ("marked twice" in instructor.rows()["z"]["notes"]) == are_both_marked
    with instructor.gradebook() as gradebook:
        marks = {grade.manual_score for grade in gradebook.db.query(api.Grade)}
    assert marks == {None, 4, 2 if are_both_marked else 4}


def test_decisions_and_extensions_stay_with_their_students_when_all_ids_change(instructor, regrade):
    names = ("Simulated Right", "Simulated Wrong", "Simulated Paper", "Simulated Ill")
    workdir = instructor.course.workdir
    regrade("".join(f"{each},{name}\n" for each, name in zip("abcd", names, strict=True)))
    (workdir / "deadlines.toml").write_text(
        'timezone = "UTC"\npercent_per_day = 25\n[ps1]\ndue = 2020-12-01\n[ps1.extensions]\na = 2020-12-05'
    )
    times = (
        write(workdir.parent, {"times.csv": "id,time\na,2020-12-02 12:00\nb,2020-12-02 12:00"}) / "times.csv"
    )
    instructor.run("export", "--times", times)
    instructor.run("decide", "c", "--grade", "14")
    instructor.run("decide", "d", "--excuse")
    expected = [("needs-marking", "15"), ("needs-marking", "1"), ("graded", "14"), ("excused", "")]
    for ids in ("wxyz", "bcda", "abcd"):
        regrade("".join(f"{each},{name}\n" for each, name in zip(ids, names, strict=True)))
        assert [instructor.row(each, "status", "total") for each in ids] == expected
        assert len(instructor.rows()) == 4


def test_a_members_adjustment_leaves_with_them(instructor):
    roster = write(
        instructor.course.workdir, {"roster.csv": "id,name,ps1 group\nS1,Simulated A,T\nS2,Simulated B,T"}
    )
    instructor.small.hand_in("S2")
    instructor.grade()
    instructor.run("decide", "S2", "--adjust", "-6", "--reason", "Did not take part")
    assert instructor.totals() == {"S1": "11", "S2": "5"}
    write(roster, {"roster.csv": "id,name,ps1 group\nS1,Simulated A,T"})
    assert instructor.grade().graded == 0
    assert instructor.totals() == {"S1": "11"}
    assert "take part" not in (instructor.course.feedback("S1", "ps1") / "averages.html").read_text()


@pytest.mark.parametrize("evidence", ["typed id", "worksheet", "name alone"])
def test_two_moodle_assignments_with_no_roster_are_joined_only_where_that_is_certain(
    instructor, tmp_path, evidence
):
    course, keys = instructor.course, []
    shutil.copytree(course.source("ps1"), course.source("ps2"))
    notebooks = instructor.small.notebooks({})
    if evidence == "typed id":
        notebooks["averages"].cells[1].source = 'STUDENT_ID = "0811"'
    for name, number in (("ps1", 11), ("ps2", 21)):
        files = {
            moodle("Simulated A", number, f"{stem}.ipynb"): as_file(each) for stem, each in notebooks.items()
        }
        sheet = f"Identifier,Full name,Email address\nParticipant {number},Simulated A,a@example.edu"
        sheets = [write(tmp_path, {"sheet.csv": sheet}) / "sheet.csv"] if evidence == "worksheet" else []
        path = write(tmp_path / "a.zip", files)
        [student] = pipeline.grade(
            course, name, path, instructor.runner, jobs=1, timeout=20, sheets=sheets
        ).after.students
        keys.append(student.key)
    is_certain = evidence != "name alone"
    assert (len(set(keys)), student.needs_roster) == ((1, False) if is_certain else (2, True))
    assert [each.id for each in student.accounts] == ["21"]
    write(tmp_path, {"roster.csv": "id,name\n0811,Simulated A"})
    instructor.grade(None, roster=tmp_path / "roster.csv")
    assert [list(read_grades(course, each)) for each in ("ps1", "ps2")] == [["0811"]] * 2
