"""After each kind of change, a regrade does only the work needed, and agrees with a grading from scratch."""

import gzip
import shutil
import sys

import pytest

from autograder.grading.export import export
from tests import commands
from tests.grading.kept_course import NAME, STUDENTS, KeptCourse
from tests.small_course import RIGHT

HIDDEN, SOURCE = "autograder/assignments/sums", "source/sums"


def edit(*arguments):
    return lambda kept: kept.edit(*arguments)


# Each with the students graded, the notebooks run, and whether a mark moves.
# There are four students and a solution, and each has two notebooks.
CHANGES = {
    "a judge": (edit(f"{HIDDEN}/adding.py", "> MARGIN", "> 5"), 4, 0, True),
    "what a judge imports": (edit(f"{HIDDEN}/margins.py", "0", "1"), 4, 0, True),
    "private inputs": (edit(f"{HIDDEN}/doubling.py", "7", "2"), 4, 5, True),
    "points": (lambda kept: kept.set_points("two.ipynb", "total", 5), 4, 0, True),
    "prose": (edit(f"{SOURCE}/one.ipynb", "Write", "Define"), 4, 0, False),
    "a given cell": (edit(f"{SOURCE}/two.ipynb", "EXTRA = 0", "EXTRA = 2"), 4, 5, True),
    "an assert test": (edit(f"{SOURCE}/two.ipynb", "< 11", "< 12"), 4, 5, True),
    "the solution": (edit(f"{SOURCE}/two.ipynb", "total = 10", "total = 11"), 4, 1, True),
    "a data file": (edit(f"{SOURCE}/numbers.txt", "6", "8"), 4, 10, True),
    "a probe": (edit("binclass/assignments/sums.py", "double, x)", "double, x - 5) + 10"), 4, 10, True),
    "a library that one student uses": (lambda kept: kept.upgrade("outside"), 4, 10, True),
    "one notebook handed in again": (
        edit(f"../download/wrong/{NAME}/one.ipynb", "x + 2", "x * 2"),
        1,
        1,
        True,
    ),
}
QUICK = ("a judge", "a library that one student uses", "one notebook handed in again")


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    kept = KeptCourse.create(folder)
    with kept.opened() as grade:
        first = grade()
    return kept, first, shutil.copytree(folder, tmp_path_factory.mktemp("saved") / "copy")


@pytest.fixture
def first(graded_once):
    return graded_once[1]


@pytest.fixture
def kept(graded_once):
    kept, _, saved = graded_once
    shutil.rmtree(kept.course.root.parent)
    shutil.copytree(saved, kept.course.root.parent)
    return kept


def points(work):
    return {student: [mark.points for mark in result[1]] for student, result in work.results.items()}


def test_the_first_grading_runs_every_notebook_and_judges_equal_observations_once(first):
    full = [2, 0, 3, 1]
    assert points(first) == {"right": full, "kit": full, "library": full, "wrong": [0, 0, 0, 0]}
    assert (first.runs, sorted(first.judged)) == (10, ["doubles", "doubles", "total", "total"])


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[] if kind in QUICK else pytest.mark.full) for kind in CHANGES]
)
def test_a_regrade_does_only_what_the_change_calls_for(kept, first, kind):
    change, students, runs, moves = CHANGES[kind]
    change(kept)
    with kept.opened() as grade:
        held_back = sum(each.is_outdated for each in export(kept.course, NAME).results.students)
        again, from_scratch = grade(), grade(from_scratch=True)
    assert again.results == from_scratch.results
    assert (again.graded, again.runs) == (students, runs)
    assert (points(again) != points(first)) == moves
    assert held_back == (0 if "handed in" in kind else students)


def test_an_edit_that_no_score_depends_on_regrades_nobody_but_a_student_who_is_named(kept, first):
    kept.edit(f"{SOURCE}/one.ipynb", "says why", "explains")
    kept.edit("binclass/for_a_lecture.py", "10", "3")
    kept.edit("autograder/assignments/another.py", "10", "3")
    with kept.opened() as grade:
        assert grade().graded == 0
        again = grade(student="right")
    assert (again.results, again.runs, sorted(again.judged)) == (first.results, 2, ["doubles", "total"])


def test_a_damaged_cache_costs_only_time(kept, first):
    folder = kept.course.kept(NAME)
    whole = (folder / "students/right/two.run.gz").read_bytes()
    middle = len(whole) // 2
    damage = {
        "students/right/one.run.gz": b"",
        "students/right/two.run.gz": whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
        "students/wrong/one.run.gz": gzip.compress(b'{"key": 1}'),
        "students/wrong/two.run.gz": whole,  # Another student's.
        "solutions/two.run.gz": whole[:middle],
    }
    for name, content in damage.items():
        assert (folder / name).is_file()
        (folder / name).write_bytes(content)
    shutil.rmtree(folder / "students/kit")
    shutil.rmtree(folder / "students/library")
    (folder / "students/library").write_text("A file, where nothing can be kept.")
    shutil.rmtree(kept.course.workdir / "autograded")
    with kept.opened() as grade:
        again = grade()
        assert (again.results, again.runs) == (first.results, 2 * len(STUDENTS) + 1)
        shutil.rmtree(folder)
        assert grade().graded == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux confines a notebook")
def test_a_student_can_neither_read_nor_write_the_cache(finished):
    path = finished.course.kept("ps1") / "students/right/averages.run.gz"
    before = path.read_bytes()
    tries = f"rows = 3\nfor mode in ('rb', 'wb'):\n    try:\n        open({str(path)!r}, mode)\n"
    tries += "        rows = 0\n    except OSError:\n        pass"
    finished.small.hand_in("wrong", RIGHT | {"rows_answer": tries})
    commands.call(finished.course, "grade", "ps1", finished.small.download)
    assert (finished.row("wrong", "rows"), path.read_bytes()) == (("1",), before)
