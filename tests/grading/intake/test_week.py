"""From a Moodle download to the filled-in worksheet, on the real runner and gradebook."""

import zipfile

from autograder.demo.students import as_file
from autograder.grading import pipeline
from autograder.grading.export import export
from autograder.lms.roster import install_roster
from tests.grading.intake.downloads import moodle, write

WORKSHEET = """\
Identifier,Full name,ID number,Status,Grade,Maximum grade
Participant 11,Ada Lin,0811,Submitted,{},32.00
Participant 12,王 小明,0812,Submitted,,32.00
Participant 13,Cy Ray,0813,No submission,,32.00
"""


def test_marks_follow_a_student_to_their_roster_id_and_reach_the_worksheet(instructor, tmp_path):
    small, runner = instructor.small, instructor.runner
    files = {
        moodle(name, number, f"{stem}.ipynb"): as_file(notebook)
        for name, number in (("Ada Lin", 11), ("王 小明", 12))
        for stem, notebook in small.notebooks().items()
    }
    sheet = write(tmp_path, {"sheet.csv": WORKSHEET.format("")}) / "sheet.csv"
    pipeline.grade(small.course, "ps1", write(tmp_path / "a.zip", files), runner, jobs=1, timeout=20)
    instructor.mark("11", why=3, table=1)
    install_roster(small.course, sheet)
    pipeline.grade(small.course, "ps1", None, runner, jobs=1, timeout=20)
    statuses = {student_id: row["status"] for student_id, row in instructor.rows().items()}
    assert statuses == {"0811": "graded", "0812": "needs-marking", "0813": "missing"}

    export(small.course, "ps1", worksheet=sheet)
    out = small.course.out("ps1")
    assert (out / "worksheet.csv").read_text(encoding="utf-8") == WORKSHEET.format("30.00")
    with zipfile.ZipFile(out / "feedback.zip") as archive:
        assert set(archive.namelist()) == {name.replace(".ipynb", ".html") for name in files}
