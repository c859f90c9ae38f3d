"""`course grade --dry-run` tells what a grading would do, and changes nothing."""

from tests import commands
from tests.small_course import RIGHT, WRONG, find


def files_of(course):
    """All in the work folder, apart from the cache and the lock."""
    paths = (path for path in course.workdir.rglob("*") if path.is_file() and path.name != ".lock")
    named = {path.relative_to(course.workdir): path for path in paths}
    return {name: path.read_bytes() for name, path in named.items() if name.parts[0] != "kept"}


def test_it_shows_each_move_records_nothing_and_leaves_the_real_grading_no_code_to_run(finished, tmp_path):
    def change(notebook):
        find(notebook, "rows").update(source="assert rows == 0")
        notebook.cells.remove(find(notebook, "table"))

    finished.small.edit_source("averages", change)
    finished.small.hand_in("wrong", RIGHT | {"rows_answer": WRONG["rows_answer"]})
    finished.small.hand_in("newcomer")
    (roster := tmp_path / "roster.csv").write_text("student_id\nright\nwrong\nnewcomer\n")
    before, download = files_of(finished.course), finished.small.download
    printed = commands.call(
        finished.course, "grade", "ps1", download, "--roster", roster, "--timeout", 20, "--dry-run"
    )
    assert "Scores would change for 2 of the students" in printed
    assert "15 → 13 (rows, table), -2" in printed and "7 → 12 (mean, spread, rows, table), +5" in printed
    assert "newcomer" in printed and "Nothing was recorded" in printed and ".dry-run" not in printed
    assert files_of(finished.course) == before
    grading = finished.grade()
    assert [each.total for each in grading.after.students] == [10, 13, 12]
    assert (grading.graded, grading.reused) == (3, 6)


def test_it_refuses_a_folder_that_has_lost_its_gradebook(finished):
    finished.course.database.unlink()
    before = files_of(finished.course)
    printed = commands.call(finished.course, "grade", "ps1", "--dry-run", status=1)
    assert "is missing" in printed and "goes back to the latest backup" in printed
    assert files_of(finished.course) == before


def test_before_the_first_grading_it_leaves_no_gradebook_even_if_it_fails(small):
    small.download.mkdir()
    assert "holds no work" in commands.call(
        small.course, "grade", "ps1", small.download, "--dry-run", status=1
    )
    assert files_of(small.course) == {}
