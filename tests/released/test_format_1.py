"""A work folder that the released code made and marked opens whole."""

import zipfile

import pytest

from autograder.demo.students import as_file
from autograder.grading.export import export
from autograder.grading.record.database import RECORDS
from tests import commands
from tests.grading.conftest import Instructor
from tests.released.release import run_release, unpack_release
from tests.small_course import RIGHT, WRONG, SmallCourse


@pytest.mark.full
def test_marks_comments_ids_and_the_timeout_outlast_the_upgrade(tmp_path):
    release, small = unpack_release(tmp_path / "release"), SmallCourse.create(tmp_path)
    course, instructor, download = small.course, Instructor(small, None), tmp_path / "moodle.zip"
    with zipfile.ZipFile(download, "w") as archive:
        archive.writestr("Simulated Broken_13_assignsubmission_file/averages.ipynb", "%PDF")
        for prefix, answers in {"Simulated Right_11": RIGHT, "Simulated Wrong_12": WRONG}.items():
            for name, notebook in small.notebooks(answers).items():
                archive.writestr(f"{prefix}_assignsubmission_file/{name}.ipynb", as_file(notebook))
    (roster := tmp_path / "roster.csv").write_text(
        "id,name\na,Simulated Right\nb,Simulated Wrong\nc,Simulated Absent\n"
    )
    run_release(release, course, "grade", "ps1", download, "--roster", roster, "--timeout", 90)
    instructor.mark("a", why=3, table=1, rows=0.5)
    with instructor.gradebook() as gradebook:
        gradebook.find_comment("why", "averages", "ps1", "a").manual_comment = "Say which way."
        assert {row.format for row in gradebook.db.execute(RECORDS.select())} == {1}
    run_release(release, course, "export", "ps1")
    before = instructor.rows()
    assert (before["a"]["status"], before["a"]["total"]) == ("graded", "14.5")
    (course.workdir / "backups").mkdir()
    (course.workdir / "backups" / "gradebook-20260101-120000.db").write_bytes(course.database.read_bytes())

    # The grader has changed, so the scores are shown and wait for a regrade.
    results = export(course, "ps1").results
    assert {each: row["total"] for each, row in instructor.rows().items()} == {
        each: row["total"] for each, row in before.items()
    }
    assert not any(student.is_final for student in results.students)
    assert "90 s" in commands.call(course, "grade", "ps1")
    assert instructor.rows() == before
    assert "Say which way." in (course.feedback("a", "ps1") / "averages.html").read_text()
    names = zipfile.ZipFile(course.out("ps1") / "feedback.zip").namelist()
    assert "Simulated Right_11_assignsubmission_file/averages.html" in names

    instructor.mark("a", why=0)
    commands.call(course, "restore", "gradebook-20260101-120000.db")
    assert instructor.row("a", "total") == ("14.5",)
