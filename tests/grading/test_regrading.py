import shutil

import pytest

from autograder.base.errors import CourseError
from autograder.commands import summary
from autograder.grading import grader
from autograder.grading.export import export
from autograder.grading.record.internals import mark_count
from autograder.grading.run import Limits, open_runner
from tests.small_course import RIGHT, WRONG, cell, find

DEADLINE = 'timezone = "Asia/Taipei"\npercent_per_day = 10\n[ps1]\ndue = "2026-12-01 23:59"\n'
EXTENSION = '[ps1.extensions]\nlate = "2026-12-03 23:59"\n'


@pytest.fixture
def marked(finished):
    """One student who is right, marked, commented on and overridden; and one who is wrong."""
    finished.mark("right", rows=0.5)
    with finished.gradebook() as gradebook:
        comment = gradebook.find_comment("why", "averages", "ps1", "right")
        comment.manual_comment = "Say which way it is dragged."
    return finished


def marks_survive(instructor):
    page = (instructor.course.feedback("right", "ps1") / "averages.html").read_text()
    return instructor.row("right", "why", "table", "rows") == ("3", "1", "0.5") and "which way" in page


def test_the_first_run_scores_each_student(instructor):
    for student, answers in {"right": RIGHT, "wrong": WRONG, "blank": {}}.items():
        instructor.small.hand_in(student, answers)
    for path in instructor.small.hand_in("broken").iterdir():
        path.write_bytes(b"%PDF-1.7")
    (instructor.small.hand_in("undated") / "timestamp.txt").write_text("last Tuesday, after lunch")
    (instructor.course.workdir).mkdir()
    (instructor.course.workdir / "roster.csv").write_text("student_id,name\nabsent,Simulated Absent\n")
    instructor.grade()
    assert {student: (row["status"], row["auto_score"]) for student, row in instructor.rows().items()} == {
        "right": ("needs-marking", "11"),
        "wrong": ("needs-marking", "5"),
        "blank": ("graded", "0"),
        "broken": ("unreadable", ""),
        "undated": ("needs-attention", "11"),
        "absent": ("missing", ""),
    }
    assert "is a PDF" in instructor.rows()["broken"]["notes"]
    with instructor.gradebook() as gradebook:
        assert gradebook.find_submission("ps1", "right").score == 11


def test_where_forking_is_unsafe_threads_and_standard_kernels_give_the_same_rows(instructor, monkeypatch):
    monkeypatch.setattr(grader, "CAN_FORK", False)
    instructor.small.keep_only_averages()
    instructor.small.hand_in("right")
    instructor.small.hand_in("wrong", WRONG)
    with open_runner(None, "ps1", Limits(), private=[], portable=True) as instructor.runner:
        instructor.grade()
    assert [row["auto_score"] for row in instructor.rows().values()] == ["6", "0"]


def test_marks_reach_the_outputs_and_outlast_a_second_run_a_named_run_and_deleted_outputs(marked):
    export(marked.course, "ps1")
    before = marked.rows()
    sums = marked.row("right", "status", "auto_score", "manual_score", "total")
    assert (sums, marks_survive(marked)) == (("graded", "10.5", "4", "14.5"), True)
    assert (marked.grade().graded, marked.rows()) == (0, before)
    assert (marked.grade(student="right").graded, marked.rows(), marks_survive(marked)) == (1, before, True)
    with pytest.raises(CourseError, match="The ids are: right, wrong"):
        marked.grade(student="nobody")
    for folder in ("autograded", "feedback", "out"):
        shutil.rmtree(marked.course.workdir / folder)
    marked.grade()
    assert marks_survive(marked)


def test_a_resubmission_alone_is_graded_and_its_change_is_printed(finished, capsys):
    finished.small.hand_in("wrong", RIGHT)
    grading = finished.grade()
    summary.show_changes(grading.changes)
    assert grading.graded == 1
    assert "7 → 13 (mean, spread, rows)" in capsys.readouterr().out


def test_a_fixed_test_regrades_everyone_and_keeps_the_marks(marked):
    marked.small.edit_source(
        "averages", lambda notebook: find(notebook, "spread").update(source="assert spread([1]) == 0")
    )
    assert marked.grade().graded == 2
    assert marked.row("wrong", "spread") == ("3",)
    assert marks_survive(marked)
    assert marked.row("right", "status") == ("graded",)


def test_changed_data_regrades(marked):
    (marked.course.source("ps1") / "marks.csv").write_text("mark\n5\n8\n")
    assert marked.grade().graded == 2


def test_changed_points_and_an_added_question(marked):
    def change(notebook):
        find(notebook, "mean").metadata.nbgrader.points = 4
        notebook.cells.insert(6, cell("negatives", "assert mean([-2, 0]) == -1", points=2))

    marked.small.edit_source("averages", change)
    marked.grade()
    assert marked.row("right", "mean", "negatives", "total", "max", "status") == (
        "4",
        "2",
        "18.5",
        "20",
        "graded",
    )
    assert marked.row("wrong", "negatives") == ("0",)
    assert marks_survive(marked)


def test_a_mark_above_a_lowered_maximum_is_flagged(marked):
    marked.small.edit_source(
        "averages", lambda notebook: find(notebook, "why").metadata.nbgrader.update(points=2)
    )
    marked.grade()
    assert marked.row("right", "status", "why") == ("needs-marking", "3")


def test_the_marks_of_a_removed_question_are_backed_up(marked):
    marked.small.edit_source("averages", lambda notebook: notebook.cells.remove(find(notebook, "why")))
    assert "They are kept in" in " ".join(marked.grade().remarks)
    assert "why" not in marked.rows()["right"]
    [backup] = marked.course.workdir.glob("backups/*-kept")
    assert mark_count(backup / "gradebook.db") == 5


def test_a_marked_answer_that_changed_is_flagged_and_keeps_its_mark(marked):
    marked.small.hand_in("right", RIGHT | {"why": "It is dragged towards the outlier."})
    marked.grade()
    status, notes = marked.row("right", "status", "notes")
    assert (status, marks_survive(marked)) == ("needs-marking", True)
    assert notes.endswith("changed after marking: why.")
    assert marked.row("right", "total") == ("11.5",)  # As the feedback has it.
    marked.mark("right", why=4)
    marked.grade()
    assert marked.row("right", "status", "total") == ("graded", "15.5")


def test_an_unreadable_resubmission_needs_attention(marked):
    (marked.small.download / "right" / "averages.ipynb").write_text("")
    marked.grade()
    assert marked.row("right", "status", "total") == ("needs-attention", "14.5")


def test_a_score_that_a_partial_run_left_behind_is_not_final(marked):
    marked.small.hand_in("right", WRONG)
    right, _ = marked.grade(student="wrong").after.students
    assert (right.status, right.is_final, right.total) == ("needs-attention", False, 14.5)
    right, _ = marked.grade().after.students
    assert (right.is_outdated, right.total) == (False, 9)  # The override of `rows` waits to be given again.


def test_a_late_penalty_follows_the_marks_and_an_extension(instructor):
    (instructor.small.hand_in("late") / "timestamp.txt").write_text("2026-12-02 09:00:00.000000 UTC")
    instructor.small.hand_in("untimed")
    instructor.course.workdir.mkdir()
    deadlines = instructor.course.workdir / "deadlines.toml"
    deadlines.write_text(DEADLINE)
    assert "No reliable submission time for 1" in " ".join(instructor.grade().remarks)
    assert instructor.row("late", "late_penalty", "total") == ("1.6", "9.4")
    assert instructor.row("untimed", "late_penalty") == ("0",)
    with instructor.gradebook() as gradebook:
        assert gradebook.find_submission("ps1", "late").late_submission_penalty == 1.6
    deadlines.write_text(DEADLINE + EXTENSION)
    assert instructor.grade().graded == 0
    assert instructor.row("late", "late_penalty", "total") == ("0", "11")
    with instructor.gradebook() as gradebook:
        submission = gradebook.find_submission("ps1", "late")
        assert (submission.late_submission_penalty, submission.extension.days) == (0, 2)
