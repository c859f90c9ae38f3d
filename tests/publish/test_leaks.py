"""Each kind of leak is planted, in the course or in the folder, and must stop the command."""

import gzip
import io
import shutil
import tarfile
import textwrap
import zipfile

import nbformat
import pytest
from matplotlib.figure import Figure
from nbconvert import HTMLExporter
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from autograder.core.assignment import Assignment
from autograder.grading.record.database import open_gradebook
from autograder.publish import leaks
from tests import commands
from tests.publish.courses import JUDGE, RUBRIC, SOLUTION, add_cell, run, snapshot, write
from tests.small_course import SmallCourse, answer, cell, filled, hidden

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
        (
            "source/ps2/median.ipynb",
            cell("t", "# BEGIN HIDDEN TEST\nassert 1", points=1),
            "“# BEGIN HIDDEN TEST”",
        ),
    ],
)
def test_a_leak_in_a_notebook(course, students, path, new, what):
    add_cell(course.root / path, new)
    assert f"{path} holds {what}" in refusal(students)


@pytest.mark.parametrize(
    ("path", "text", "what"),
    [
        ("binclass/helpers.py", SOLUTION, "the solution of ps2/median"),
        ("docs/students.md", textwrap.fill(RUBRIC.upper(), 30), "the rubric of ps2/robust"),
        ("binclass/assignments/ps1.py", JUDGE, "a hidden check from autograder/assignments/ps2.py"),
        ("binclass/assignments/ps1.py", "from autograder.assignments import ps2", "an import of the"),
        ("source/ps2/try.py", SHORT, "the hidden part of ps2/median_test"),
        ("source/ps1/Grades.csv", "Student ID,total", "student data"),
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
    assert f"{path} holds {what}" in refusal(students)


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


def test_a_helper_may_hold_an_import_or_one_line_that_answers_another_assignment(course):
    load = 'loans = pd.read_csv("loans.csv")'
    add_cell(course.source("ps1") / "doubling.ipynb", answer("imports", "", "import pandas as pd"))
    add_cell(course.source("ps2") / "median.ipynb", answer("load", "", load))
    for name in ("ps1", "ps2"):
        write(course.source(name) / "helper.py", f"import pandas as pd\n\n{load}\n")
    assert "helper.py" in run("release", "ps1", "--no-run")
    assert "helper.py holds the solution of ps2/load" in run("release", "ps2", "--no-run", status=1)


def test_a_linked_folder_of_the_kit_or_the_lectures_goes_out_and_is_searched(course, students, tmp_path):
    write(tmp_path / "elsewhere/loans.csv", "1")
    for folder in ("binclass", "lectures"):
        (course.root / folder / "tables").symlink_to(tmp_path / "elsewhere")
        (course.root / folder / "up").symlink_to(course.root)
    run("publish", students)
    assert {"binclass/tables/loans.csv", "lectures/tables/loans.csv"} <= snapshot(students).keys()
    write(tmp_path / "elsewhere/old.txt", SOLUTION)
    assert "binclass/tables/old.txt holds the solution" in run("release", "ps1", "--no-run", status=1)


def test_an_answer_or_a_person_can_be_allowed(course, students):
    write(course.workdir / "roster.csv", ROSTER)
    write(course.root / "lectures/staff.txt", "Your tutor is B Lin (0812341).")
    add_cell(course.root / "lectures/01.ipynb", new_code_cell(SOLUTION))
    assert refusal(students).count("may_share") == 2
    write(course.root / "course.toml", 'may_share = ["ps2/median", "0812341"]')
    assert "Verified" in run("publish", students)


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def tarred(name, content):
    member = tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:xz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def as_pdf(text):
    figure = Figure()
    figure.text(0, 0.5, text)
    figure.savefig(file := io.BytesIO(), format="pdf")
    return file.getvalue()


def test_release_refuses_each_copy_of_the_solution_in_an_ordinary_course(tmp_path, monkeypatch):
    monkeypatch.setattr(leaks, "MAX_UNPACKED_BYTES", 1_000_000)
    course = SmallCourse.create(tmp_path).course
    source = course.source("ps1")
    code = "def double(number):\n    ### BEGIN SOLUTION\n    return 2 * number\n    ### END SOLUTION\n"
    unmarked = nbformat.v4.new_notebook(cells=[new_code_cell("def double(number):\n    return 2 * number")])
    planted = {
        "doubling.html": HTMLExporter(template_name="basic").from_notebook_node(unmarked)[0].encode(),
        "doubling.ipynb.bak": (source / "doubling.ipynb").read_bytes(),
        "doubling.py": f"# %%\n{code}".encode(),
        "doubling.pdf": as_pdf(code),
        "Untitled.ipynb": nbformat.writes(unmarked).encode(),
        "written.py": b"def double(number):\r\n\treturn 2*number\r\n",
        ".doubling.py.swp": b"b0VIM\0\0" + code.encode(),
        "data/old.zip": zipped("inner.zip", zipped("a.md", code.encode("utf-16"))),
        "old.tar.xz": tarred("a.py", code.encode()),
        "outcomes.csv.gz": gzip.compress(b"y\n1\n0\n"),
        ".env": b"TOKEN=1",
        "Grader-Only/note.md": b"Be kind.",
        "cut.zip": zipped("a", "text")[:-10],
        "huge.zip": zipped("a", bytes(2_000_000)),
    }
    harmless = {
        "grades.csv": b"school,grade\n1,7\n",
        "upgrades.csv": b"email,plan\n",
        "loans.zip": zipped("a.csv", "1"),
        "task.pdf": as_pdf("Double"),
    }
    for name, content in (planted | harmless | {"grader_only/held_out.csv": b"y\n1\n0\n"}).items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_bytes(content)
    for command in (["release", "ps1", "--no-run"], ["build"], ["check"]):
        printed = commands.call(course, *command, status=1)
        assert [name for name in planted | harmless if f"source/ps1/{name}" in printed] == list(planted)
        assert "move it into grader_only/" in printed
    assert not course.workdir.exists() and not (course.root / "homework").exists()

    for name in planted.keys() - {"written.py"}:
        (source / name).unlink()
    write(course.root / "course.toml", 'may_share = ["ps1/written.py"]')
    printed = commands.call(course, "release", "ps1", "--no-run")
    assert printed.partition("The zip holds:")[2].split()[:8] == sorted(
        [*harmless, "averages.ipynb", "doubling.ipynb", "marks.csv", "written.py"]
    )


@pytest.mark.parametrize(
    "line",
    [
        *(
            "### START HIDDEN TEST",
            "### BEGIN SOLUTON",
            "# Begin Solution",
            "###BEGIN_SOLUTION",
            "begin solution",
        ),
        *(
            "### BEGIN\xa0SOLUTION",
            "x = 1  # solution starts here",
            "=== BEGIN MARKSCHEME ===",
            "# BEIGN HIDEN TESTS",
            "### HIDDEN TESTS",
        ),
        *(
            "### SOLUTON",
            "### SOLUTION",
            "# SOLTUION",
            "x = 1  # SOLUTION",
            "### HIDEN TEST",
            "### MARK SCHEME",
        ),
        *("### BEGIN TESTS", "### BEGIN TEST", "### BEGN TESTS", "START TESTS", "### BEGIN HIDDEN"),
        *("<!-- Begin solution -->", "// start of the solution", "## BEGIN SOLUTION".lower() + " (2 points)"),
        *("### Begin Solution ###", "#### START HIDDEN TEST ####", f"# {'-' * 30} Begin Solution {'-' * 30}"),
    ],
)
def test_a_marker_that_is_nearly_right_is_found(course, line):
    assert list(leaks.near_markers(f"a = 1\n    {line}\nb = 2", course)) == [line]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("# Begin hidden", "# End hidden"),
        ("# Begin tests", "# End tests"),
        ("### BEGIN ANSWER", "### END ANSWER"),
        ("### Begin solution, part a", "### End solution"),
        ("# START HIDDEN TESTS (do not show these to the students)", "# End of the hidden tests"),
        ("=== Begin marking scheme ===", "=== End marking scheme ==="),
    ],
)
def test_a_looser_marker_is_found_if_a_line_closes_it(course, opening, closing):
    assert list(leaks.near_markers(f"{opening}\nb = 2", course)) == []
    assert list(leaks.near_markers(f"{opening}\nb = 2\n    {closing}", course)) == [opening]


def test_ordinary_lines_are_not_taken_for_markers(course):
    text = """## Solution\n# hidden tests\n## Binary solution\n# Start solving\nstart_solution = 0
    ## Beginner solutions\n## Start your solution\n# start evolution\n# Begin resolution\nstart_solution()
    # RESOLUTION\n# EVOLUTION\n# TESTS\n### BEGIN\nSOLUTION\n# START TIME\n# HIDDEN UNITS\n# SOLUTION
    # YOUR CODE HERE\n# start of the test period\n# end of the test period
    # Best solution\n# START SOLUTION\n# YOUR CODE HERE
    # Begin the solution with a sketch of the curve\n### BEGIN SOLUTION"""
    assert list(leaks.near_markers(text, course)) == []


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("### START HIDDEN TEST", "### END HIDDEN TESTS"),
        ("### BEGIN TESTS", "### END TESTS"),
        ("### SOLUTON", ""),
    ],
)
def test_a_nearly_right_marker_stops_the_release_whatever_closes_it(course, opening, closing):
    test = cell("t", f"{opening}\nassert 7\n{closing}", points=1)
    add_cell(course.source("ps1") / "doubling.ipynb", test)
    assert f"source/ps1/doubling.ipynb holds “{opening}”" in run("release", "ps1", "--no-run", status=1)
