"""Groups, times and columns, from the download to the upload."""

import csv
import shutil
import zipfile

from autograder.demo.students import as_file
from autograder.grading import pipeline
from autograder.grading.record.database import list_backups
from tests.commands import call
from tests.grading.classroom import read_grades
from tests.grading.intake.downloads import moodle, write

DEADLINES = 'timezone = "Europe/Amsterdam"\n[ps1]\ndue = "2020-12-01 12:00"\npercent_per_day = 25\n'
WORKSHEET = "Id,Naam,Status,Ryhmä,Cijfer,Max,Wijzigbaar,Ingestuurd,Beoordeeld\n" + "".join(
    f'Deelnemer{number},{name},Ok,Team 1,,16,Ja,"Wednesday, 2 December 2020, 1:00 PM",-\n'
    for number, name in ((11, "Simulated A"), (12, "Simulated B"))
)
GRADEBOOK = "Student,ID,SIS Login ID,Quiz (6),Problems 1 (7)\nPoints Possible,,,5,16\nSimulated A,11,a,,\n"


def grade(instructor, name, path=None):
    if name:
        files = {
            name.format(stem, i): as_file(each)
            for i, (stem, each) in enumerate(instructor.small.notebooks().items())
        }
        path = write(instructor.course.root.parent / "a.zip", files)
    return pipeline.grade(instructor.course, "ps1", path, instructor.runner, jobs=1, timeout=20)


def uploaded(course, column=-1):
    return [row[column] for row in csv.reader((course.out("ps1") / "worksheet.csv").read_text().splitlines())]


def test_a_worksheet_at_export_gives_the_members_and_the_penalty_with_no_regrade(instructor, tmp_path):
    course = instructor.course
    write(course.workdir, {"roster.csv": "id,name\na,Simulated A\nb,Simulated B\n"})
    grade(instructor, moodle("Team 1", 12, "{}.ipynb"))
    instructor.mark("12", why=4, table=1)
    write(course.workdir, {"deadlines.toml": DEADLINES})
    sheet = write(tmp_path, {"sheet.csv": WORKSHEET}) / "sheet.csv"
    assert "worksheet.csv before feedback.zip" in " ".join(
        call(course, "export", "ps1", "--worksheet", sheet).split()
    )
    assert (uploaded(course, 4)[1:], list(instructor.rows())) == (["8.00", "8.00"], ["a", "b"])
    with zipfile.ZipFile(course.out("ps1") / "feedback.zip") as archive:
        assert archive.namelist() == [
            moodle("Team 1", 12, f"{each}.html") for each in ("averages", "doubling")
        ]
    write(course.workdir, {"deadlines.toml": f'{DEADLINES}[ps1.extensions]\nb = "2020-12-02 12:00"'})
    assert grade(instructor, None).graded == 0
    assert [instructor.row(each, "status", "total") for each in "ab"] == [("graded", "12")] * 2
    stamps = {
        (each("a", "ps1") / "timestamp.txt").read_text() for each in (course.submitted, course.autograded)
    }
    assert stamps == {"2020-12-02 12:00:00.000000 UTC"}


def test_canvas_takes_a_flat_penalty_then_a_time_and_remembers_its_column(instructor, tmp_path):
    course = instructor.course
    write(course.workdir, {"deadlines.toml": f"flat_percent = 12.5\n{DEADLINES}"})
    grade(instructor, "asimulated_LATE_11_90{1}_{0}.ipynb")
    instructor.mark("11", why=4, table=1)
    write(tmp_path, {"sheet.csv": GRADEBOOK, "times.csv": "user_id,submitted_at\n11,2020-12-01T12:00:00Z"})
    export = ("export", "ps1", "--worksheet", tmp_path / "sheet.csv")
    assert "--column" in call(course, *export, status=1)
    call(course, *export, "--column", "Problems 1")
    assert uploaded(course)[-1] == ""
    instructor.run("decide", "11", "--dismiss")
    call(course, *export)
    assert uploaded(course)[-1] == "14.00"
    call(course, *export, "--times", tmp_path / "times.csv")
    assert uploaded(course)[-1] == "10.00"


def test_work_that_only_the_worksheet_shows_is_not_missing_in_the_term(instructor, tmp_path):
    course = instructor.course
    write(
        course.workdir, {"roster.csv": "id,name\na,Simulated A\nb,Simulated B\n", "deadlines.toml": DEADLINES}
    )
    shutil.copytree(course.source("ps1"), course.source("never_released"))
    grade(instructor, moodle("Simulated A", 11, "{}.ipynb"))
    sheet = write(tmp_path, {"sheet.csv": WORKSHEET}) / "sheet.csv"
    assert "newer than your download" in instructor.run("export", "--worksheet", sheet)
    call(course, "term")
    row = read_grades(course, "", "term.csv")["b"]
    assert (uploaded(course, 4)[2], row["total"], "never_released" in row) == ("", "", False)
    assert "held earlier grades" not in call(course, "restore", list_backups(course)[0].name)
    grade(instructor, moodle("Simulated B", 12, "{}.ipynb"))
    assert instructor.row("b", "status") == ("needs-marking",)
