"""A term that format 2's code made, with each kind of decision in it, opens whole."""

import shutil
import zipfile

import pytest

from autograder.core.course import Course
from autograder.demo.students import as_file
from autograder.grading.export import export
from autograder.grading.record.database import list_backups
from tests import commands
from tests.grading.conftest import Instructor
from tests.grading.intake.downloads import moodle, write
from tests.marking.marked_course import read, save
from tests.released.release import FORMAT_2, run_release, unpack_release
from tests.small_course import RIGHT, WRONG, SmallCourse

PEOPLE = ("late", "mended", "paper", "ill", "sender", "partner", "lender", "owner", "trial", "leaver")
DEADLINES = (
    'timezone = "UTC"\npercent_per_day = 10\n[ps1]\ndue = 2020-12-01\n[ps1.extensions]\nlate = 2020-12-02\n'
)


def roster(people):
    rows = (f"{each},Simulated {each},{'Team' * (each in ('sender', 'partner'))}\n" for each in people)
    return "id,name,ps1 group\n" + "".join(rows)


def download(small, path, day, **answers):
    files = {}
    for student, each in answers.items():
        for name, notebook in small.notebooks(each).items():
            if student == "lender" and name == "averages":
                notebook.cells[1].source = 'NAME = "Simulated owner"\nSTUDENT_ID = "owner"'
            files[moodle(f"Simulated {student}", 10 + PEOPLE.index(student), f"{name}.ipynb")] = as_file(
                notebook
            )
    return write(path, files, day)


def sheet(instructor):
    return {student: row | {"notes": ""} for student, row in instructor.rows().items()}


@pytest.mark.full
def test_marks_decisions_groups_times_and_edits_outlast_the_upgrade(tmp_path, runner):
    release, small = unpack_release(tmp_path / "release", FORMAT_2), SmallCourse.create(tmp_path)
    course, instructor = small.course, Instructor(small, runner)
    first = download(
        small, tmp_path / "a.zip", 1, mended=WRONG, sender=WRONG, lender=RIGHT, trial={}, leaver={}
    )
    second = download(small, tmp_path / "b.zip", 2, late=RIGHT, sender=RIGHT)
    write(course.workdir, {"roster.csv": roster(PEOPLE), "deadlines.toml": DEADLINES})
    write(tmp_path, {"fewer.csv": roster(PEOPLE[:-1]), "times.csv": "id,time\nlate,2020-12-03 10:00"})
    run_release(release, course, ("grade", "ps1", first), ("grade", "ps1", second))
    for student in ("late", "mended", "sender", "lender", "leaver"):
        instructor.mark(student, why=3, table=1)
    mended = small.notebooks(WRONG | {"rows_answer": RIGHT["rows_answer"]})["averages"]
    write(course.submitted("mended", "ps1"), {"averages.ipynb": as_file(mended)})
    run_release(
        release,
        course,
        ("grade", "ps1", "--roster", tmp_path / "fewer.csv", "--times", tmp_path / "times.csv"),
        ("reassign", "ps1", "lender", "owner"),
        ("withdraw", "ps1", "trial"),
        ("decide", "ps1", "paper", "--grade", 9),
        ("decide", "ps1", "ill", "--excuse"),
        ("decide", "ps1", "partner", "--adjust", -2),
        ("marks", "ps1"),
    )
    marks_sheet = read(course.out("ps1") / "marks.csv")
    before, old_backup = sheet(instructor), list_backups(course)[0].name
    totals = {"late": "13.4", "mended": "10", "paper": "9", "sender": "15", "partner": "13", "owner": "15"}
    assert {student: total for student, total in instructor.totals().items() if total} == totals

    # In a copy, in which every file has a new time. The grader has changed, so the scores wait for a regrade.
    copy = shutil.copytree(course.workdir, tmp_path / "copy", copy_function=shutil.copy)
    instructor.course = course = Course.load(course.root, copy)
    assert [each.student_id for each in export(course, "ps1").results.students if each.is_final] == ["paper"]
    assert {student: total for student, total in instructor.totals().items() if total} == totals
    assert (instructor.grade(second).graded, sheet(instructor)) == (4, before)
    names = zipfile.ZipFile(course.out("ps1") / "feedback.zip").namelist()
    assert moodle("Simulated late", 10, "averages.html") in names and "lender" not in str(names)
    assert "later version" in run_release(release, course, "export", "ps1", status=1)

    instructor.run("reassign", "owner", "--undo")
    assert instructor.row("lender", "status", "total") == ("needs-attention", "15")
    write(course.workdir, {"roster.csv": roster(PEOPLE)})
    instructor.grade(None)
    assert instructor.row("leaver", "why") == ("3",)
    commands.call(course, "restore", old_backup)
    instructor.grade(None)
    assert sheet(instructor) == before

    # A marks sheet from before the upgrade loads, and replaces no mark that was given since.
    instructor.mark("sender", why=4)
    marks_sheet["late", "why"] |= {"points": "2", "comment": "Say which way."}
    marks_sheet["sender", "why"]["points"] = "1"
    printed = instructor.run("marks", "--load", save(tmp_path / "marks.csv", marks_sheet.values()), status=1)
    assert "comments of 1 answer. Not loaded: 1 row" in printed and "gave this answer 4 meanwhile" in printed
    assert [instructor.row(each, "why")[0] for each in ("late", "sender", "owner")] == ["2", "4", "3"]
    assert "Say which way." in (course.feedback("late", "ps1") / "averages.html").read_text()
