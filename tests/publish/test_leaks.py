"""Each kind of leak is planted, in the course or in the folder, and must stop the command."""

import shutil
import textwrap

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from autograder.core.assignment import Assignment
from autograder.grading.record.database import open_gradebook
from tests.publish.courses import JUDGE, RUBRIC, SOLUTION, add_cell, run, snapshot, write
from tests.small_course import answer, cell, filled, hidden

ROSTER = "student_id,name,email\n" + "".join(f"081234{n},{name} Lin,\n" for n, name in enumerate("ABCD"))
SHORT = "assert median([31, 41, 59, 26, 53, 58, 97, 93, 23, 84, 62, 64, 33]) == 58"


def refusal(students):
    before = snapshot(students)
    printed = run("publish", students, status=1)
    assert snapshot(students) == before
    return printed


@pytest.mark.parametrize(
    ("path", "new", "what"),
    [
        ("lectures/01.ipynb", new_code_cell(textwrap.indent(SOLUTION, "  # ")), "the solution of ps2/median"),
        (
            "lectures/01.ipynb",
            new_code_cell(outputs=[new_output("stream", text=SOLUTION)]),
            "the solution of",
        ),
        ("source/ps2/median.ipynb", new_code_cell(SOLUTION), "the solution of ps2/median"),
        ("source/ps2/median.ipynb", new_markdown_cell("**Rubric.** A point for trying."), "a rubric"),
        ("source/ps2/median.ipynb", cell("t", "# BEGIN HIDDEN TEST\nassert 1", points=1), "the marker"),
    ],
)
def test_a_leak_in_a_notebook(course, students, path, new, what):
    add_cell(course.root / path, new)
    assert f"{path.replace('source', 'homework')} holds {what}" in refusal(students)


@pytest.mark.parametrize(
    ("path", "text", "what"),
    [
        ("binclass/helpers.py", SOLUTION, "the solution of ps2/median"),
        ("docs/students.md", textwrap.fill(RUBRIC.upper(), 30), "the rubric of ps2/robust"),
        ("binclass/assignments/ps1.py", JUDGE, "a hidden check from autograder/assignments/ps2.py"),
        ("binclass/assignments/ps1.py", "from autograder.assignments import ps2", "an import of the"),
        ("source/ps2/try.py", SHORT, "the hidden part of ps2/median_test"),
        ("source/ps1/Grades.csv", "", "student data"),
        ("lectures/notes.txt", "Ask B Lin (0812341) to present.", "details of the student 0812341"),
        ("lectures/notes.txt", "Eve Wu <eve@example.org>", "details of the student e1"),
        ("binclass/marks.csv", "0812340,9\n0812341,4\n0812343,7", "a list of the class"),
    ],
    ids=lambda value: value[:20],
)
def test_a_leak_in_another_file(course, students, path, text, what):
    add_cell(course.root / "source/ps2/median.ipynb", cell("median_test", hidden(SHORT), points=1))
    write(course.workdir / "roster.csv", ROSTER)
    if "Eve" in text:
        with open_gradebook(course) as gradebook:
            gradebook.add_student("e1", first_name="Eve", last_name="Wu", email="eve@example.org")
    write(course.root / path, text)
    assert f"{path.replace('source', 'homework')} holds {what}" in refusal(students)


def test_what_somebody_left_in_the_folder_is_verified_too(course, students):
    run("publish", students)
    averages, doubling = Assignment.load(course, "ps1").templates
    shutil.copy(course.root / "source/ps2/median.ipynb", students / "old.ipynb")
    nbformat.write(
        filled(doubling, {"double_answer": "double = abs"}), students / "homework/ps1/doubling.ipynb"
    )
    averages.released.cells[1].source = 'NAME = "Ada"\nSTUDENT_ID = ""'
    nbformat.write(averages.released, students / "signed.ipynb")
    (students / "notes.txt").write_text(SOLUTION, encoding="utf-16")
    printed = refusal(students)
    for leak in (
        "old.ipynb holds the marker “BEGIN SOLUTION”",
        "doubling.ipynb holds an answer in the cell double_answer",
        "signed.ipynb holds a student's typed name",
        "notes.txt holds the solution of ps2/median",
    ):
        assert leak in printed


def test_shared_lines_and_a_students_namesake_are_no_leak(course, students):
    add_cell(course.root / "source/ps2/median.ipynb", answer("short", "", SHORT))
    add_cell(course.root / "lectures/01.ipynb", new_code_cell("\n".join([*SOLUTION.split("\n")[:4], SHORT])))
    write(course.workdir / "roster.csv", ROSTER)
    write(course.root / "binclass/passengers.csv", "Mr. B Lin\n" + "3,male\n" * 20 + "ticket 0812341")
    write(students / "odd.ipynb", '{"cells": [7, {"metadata": null}]}')
    assert "Verified" in run("publish", students)


def test_an_answer_or_a_person_can_be_allowed(course, students):
    write(course.workdir / "roster.csv", ROSTER)
    write(course.root / "lectures/staff.txt", "Your tutor is B Lin (0812341).")
    add_cell(course.root / "lectures/01.ipynb", new_code_cell(SOLUTION))
    assert refusal(students).count("may_share") == 2
    write(course.root / "course.toml", 'may_share = ["ps2/median", "0812341"]')
    assert "Verified" in run("publish", students)
