"""No score that has stopped holding reaches an LMS."""

import csv
import zipfile

import pytest

from autograder.grading import pipeline
from autograder.grading.export import export
from tests.small_course import RIGHT, WRONG, find

SHEET = (
    "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed\n"
    "Participant 1,Simulated Right,right@example.edu,Submitted,,16.00,Yes\n"
    "Participant 2,Simulated Wrong,wrong@example.edu,Submitted,,16.00,Yes\n"
)


def uploads(instructor):
    """Exports, and returns the grades in the worksheet and whose feedback is in the zip."""
    course = instructor.course
    (sheet := course.root.parent / "sheet.csv").write_text(SHEET)
    export(course, "ps1", worksheet=sheet)
    with (course.out("ps1") / "worksheet.csv").open(encoding="utf-8-sig") as filled:
        grades = [row["Grade"] for row in csv.DictReader(filled)]
    names = zipfile.ZipFile(course.out("ps1") / "feedback.zip").namelist()
    return grades, {name.partition("/")[0] for name in names}


def killed_after_intake(instructor, monkeypatch):
    instructor.small.hand_in("right", WRONG)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(pipeline, "Recorder", lambda *_: 1 / 0)
        instructor.grade()


def changed_by_hand(instructor, _):
    instructor.small.hand_in("right", WRONG)
    for path in (instructor.small.download / "right").iterdir():
        (instructor.course.submitted("right", "ps1") / path.name).write_bytes(path.read_bytes())


@pytest.mark.parametrize("change", [killed_after_intake, changed_by_hand])
def test_the_old_score_of_new_work_stays_in_the_grades_and_is_not_uploaded(finished, monkeypatch, change):
    assert uploads(finished) == (["15.00", "7.00"], {"right", "wrong"})
    change(finished, monkeypatch)
    assert uploads(finished) == (["", "7.00"], {"wrong"})
    status, total, notes = finished.row("right", "status", "total", "notes")
    assert (status, total, "earlier run" in notes) == ("needs-attention", "15", True)
    finished.grade()
    assert finished.row("right", "auto_score") == ("5",)


def test_a_changed_test_holds_every_score_back_until_it_is_changed_back_or_regraded(finished):
    path = finished.course.source("ps1") / "averages.ipynb"
    original = path.read_bytes()
    finished.small.edit_source(
        "averages", lambda notebook: find(notebook, "rows").update(source="assert rows < 9")
    )
    assert uploads(finished) == (["", ""], set())
    changed = path.read_bytes()
    path.write_bytes(original)
    assert uploads(finished)[0] == ["15.00", "7.00"]
    path.write_bytes(changed)
    assert "worksheet.csv held earlier grades" in " ".join(finished.grade().remarks)
    assert not (finished.course.out("ps1") / "worksheet.csv").exists()
    assert uploads(finished)[0] == ["15.00", "8.00"]


def test_scores_that_nbgraders_autograde_overwrote_are_not_uploaded(finished):
    with finished.gradebook() as gradebook:
        gradebook.find_grade("mean", "averages", "ps1", "right").auto_score = 0
    assert uploads(finished)[0] == ["", "7.00"]
    assert finished.grade().graded == 1
    assert uploads(finished)[0] == ["15.00", "7.00"]


def test_the_worksheet_stays_exactly_as_long_as_its_grades_hold(finished):
    uploads(finished)
    finished.grade()
    assert (finished.course.out("ps1") / "worksheet.csv").exists()
    finished.mark("wrong", why=2)
    export(finished.course, "ps1")
    assert not (finished.course.out("ps1") / "worksheet.csv").exists()


def test_a_larger_timeout_is_remembered(instructor):
    slow = "import time\nend = time.process_time() + 0.6\nwhile time.process_time() < end: pass\n"
    instructor.small.keep_only_averages()
    instructor.small.hand_in("slow", RIGHT | {"rows_answer": slow + RIGHT["rows_answer"]})
    instructor.grade()
    instructor.runner = instructor.runner.with_timeout(0.3)
    instructor.grade(student="slow", timeout=0.3)
    assert instructor.row("slow", "rows") == ("0",)
    assert "20 s" in " ".join(instructor.grade(timeout=0.3, is_timeout_given=False).remarks)
    assert instructor.row("slow", "rows") == ("1",)
