"""`course term` and `course similar`, on a class that the real grader has graded."""

import csv
import shutil
from random import Random

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell, new_notebook

from autograder.base.files import files_under
from autograder.grading import pipeline
from autograder.grading.run import Limits, open_runner
from autograder.marking.session import MarkingSession
from autograder.term import similarity
from benchmarks.simulated.copying import OWN_PROSE, reworded
from benchmarks.simulated.honest import honest_answers
from tests.commands import call
from tests.grading.conftest import Instructor
from tests.marking.marked_course import Marker
from tests.small_course import RIGHT, WRONG, SmallCourse

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def graded_folder(tmp_path_factory):
    """In ps1, bo rewords ada's answer in a cell of his own, and two are blank. Only ada hands in ps2."""
    folder = tmp_path_factory.mktemp("term")
    small = SmallCourse.create(folder)
    shutil.copytree(small.course.source("ps1"), small.course.source("ps2"))
    (small.course.source("ps2") / "averages.ipynb").unlink()
    small.hand_in("ada", RIGHT | {"why": f"{OWN_PROSE} {MARKUP}"})
    path = small.hand_in("bo", WRONG) / "averages.ipynb"
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.insert(-2, new_markdown_cell(reworded(OWN_PROSE, Random(0))))
    nbformat.write(notebook, path)
    for number, student in enumerate(["cy", "di"]):
        small.hand_in(student, RIGHT | {"why": honest_answers(Random(number))["worse_error"]})
    for student in ("blank1", "blank2"):
        small.hand_in(student, {})
    with open_runner(None, "ps1", Limits(cell_seconds=20), private=[]) as runner:
        instructor = Instructor(small, runner)
        instructor.grade()
        (folder / "second" / "ada").mkdir(parents=True)
        shutil.copy(small.download / "ada" / "doubling.ipynb", folder / "second" / "ada")
        pipeline.grade(small.course, "ps2", folder / "second", runner, jobs=1, timeout=20)
    instructor.mark("ada", why=3, table=1)
    instructor.mark("bo", why=1, table=1)
    return small.course, folder, shutil.copytree(folder, tmp_path_factory.mktemp("saved") / "term")


@pytest.fixture
def course(graded_folder):
    course, folder, saved = graded_folder
    shutil.rmtree(folder)
    shutil.copytree(saved, folder)
    return course


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def totals(course):
    call(course, "term")
    return {row["student_id"]: row for row in rows_of(course.workdir / "out" / "term.csv")}


def pairs(course):
    call(course, "similar", "ps1")
    return [
        (row["student_a"], row["student_b"], row["questions"])
        for row in rows_of(course.out("ps1") / "similar.csv")
    ]


def test_the_term_follows_marks_weights_and_decisions(course):
    rows = totals(course)
    assert [rows["ada"][each] for each in ("ps1", "ps2", "total")] == ["15", "5", "95.24"]
    assert [rows["bo"][each] for each in ("ps1", "ps2", "total")] == ["7", "0", "33.33"]
    assert rows["cy"]["total"] == "" and "ps1: needs marking" in rows["cy"]["notes"]
    (course.workdir / "term.toml").write_text(
        '[first]\nassignments = ["ps1"]\nweight = 80\n[second]\nassignments = ["ps2"]\nweight = 20'
    )
    call(course, "decide", "ps1", "ada", "--excuse")
    rows = {row["student_id"]: row for row in rows_of(course.workdir / "out" / "term.csv")}
    assert (rows["ada"]["total"], rows["bo"]["total"]) == ("100", "35")
    assert "excused" in (course.workdir / "out" / "statements" / "ada.html").read_text()
    (course.workdir / "term.toml").write_text("[first]")
    call(course, "term", status=1)
    assert not [*course.workdir.glob("out/term.*"), *course.workdir.glob("out/statements/*")]


def test_a_mark_on_the_site_leaves_no_stale_total(course):
    totals(course)
    Marker(MarkingSession(course, "ps1"), "Ann").open("ada").save(score="zero")
    assert not (course.workdir / "out" / "term.csv").exists()
    assert totals(course)["ada"]["ps1"] == "12"


def test_a_changed_source_opens_the_totals(course):
    SmallCourse(course).edit_source("doubling", lambda notebook: notebook.cells[-1].update(source="assert 1"))
    row = totals(course)["ada"]
    assert row["total"] == "" and "ps1: outdated" in row["notes"]


def test_scores_whose_assignment_is_gone_are_not_left_out_silently(course):
    shutil.rmtree(course.source("ps2"))
    assert "scores for ps2" in call(course, "term", status=1)


def test_both_commands_ask_for_grading_first(tmp_path):
    course = SmallCourse.create(tmp_path).course
    assert "Run `course grade" in call(course, "term", status=1)
    assert "Run `course grade" in call(course, "similar", "ps1", status=1)
    assert not course.database.exists()


def test_a_copy_is_shown_side_by_side_and_nothing_for_students_changes(course):
    def sent_to_students():
        call(course, "export", "ps1")
        paths = [*files_under(course.workdir / "feedback").values(), course.out("ps1") / "grades.csv"]
        return [path.read_bytes() for path in paths]

    before = sent_to_students()
    assert pairs(course) == [("ada", "bo", "why")]
    assert sent_to_students() == before
    page = BeautifulSoup((course.out("ps1") / "similar.html").read_bytes(), "html.parser")
    left, right = page.select(".answer")
    assert left.select("mark.unusual") and right.select("mark.unusual")
    assert MARKUP in left.text and not page.select("script")
    assert "4 submissions with work" in page.text


def test_a_lecture_is_left_out(course):
    (course.root / "lectures").mkdir()
    nbformat.write(new_notebook(cells=[new_markdown_cell(OWN_PROSE)]), course.root / "lectures" / "1.ipynb")
    assert pairs(course) == []


def test_withdrawn_work_is_in_no_pair(course):
    call(course, "withdraw", "ps1", "bo")
    assert pairs(course) == []


def test_a_group_is_no_pair_and_each_member_gets_its_points(course):
    (course.workdir / "roster.csv").write_text(
        "id,name,ps1 group\nada,Ada,A\ned,Ed,A\nbo,Bo,\ncy,Cy,\ndi,Di,\nblank1,B One,\nblank2,B Two,\n"
    )
    rows = totals(course)
    assert rows["ed"]["ps1"] == rows["ada"]["ps1"] == "15"
    assert pairs(course) == [("ada", "bo", "why")]


def test_what_cannot_be_compared_is_said(course, monkeypatch):
    assert "too few" in call(course, "similar", "ps2")
    monkeypatch.setattr(similarity, "MAX_CELL_CHARACTERS", len(OWN_PROSE) + len(MARKUP))
    assert "These have more: ada" in call(course, "similar", "ps1")
    shutil.rmtree(course.autograded("cy", "ps1"))
    assert "has written it: cy." in call(course, "similar", "ps1")
    assert pairs(course) == [("ada", "bo", "why")]
