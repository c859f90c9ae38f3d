import pytest

from autograder.demo.students import as_file
from autograder.grading import pipeline
from tests.grading.intake.downloads import moodle, write
from tests.small_course import RIGHT, WRONG


@pytest.fixture
def regrade(instructor):
    def regrade(roster, path=None):
        (instructor.course.workdir / "roster.csv").write_text(f"student_id,name\n{roster}")
        pipeline.grade(instructor.course, "ps1", path, instructor.runner, jobs=1, timeout=20)
        return {student: (row["auto_score"], row["why"]) for student, row in instructor.rows().items()}

    files = {
        moodle(name, number, f"{stem}.ipynb"): as_file(notebook)
        for name, number, answers in (("Simulated Right", 11, RIGHT), ("Simulated Wrong", 12, WRONG))
        for stem, notebook in instructor.small.notebooks(answers).items()
    }
    instructor.course.workdir.mkdir()
    regrade("a,Simulated Right\nb,Simulated Wrong\n", write(instructor.course.root.parent / "a.zip", files))
    instructor.mark("a", why=4)
    return regrade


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
    if are_both_marked:
        [earlier] = rows.keys() - {"z"}
        assert (rows["z"], rows[earlier]) == (("11", "2"), ("11", "4"))
        assert instructor.row(earlier, "status") == ("needs-attention",)
    else:
        assert rows == {"z": ("11", "4")}
