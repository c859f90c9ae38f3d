"""The Colab cells and the README's regions, as `course build` and `course release` write them."""

import copy
import re
import shutil
import subprocess
import sys
import zipfile
from random import Random

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from nbformat.v4 import new_code_cell

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.notebook_file import read_notebook
from autograder.demo.students import as_file, save_in_colab
from autograder.grading.repair import rebuild
from autograder.publish import material
from autograder.publish.material import Settings
from tests.authoring import write_files
from tests.paths import ROOT
from tests.publish.courses import add_cell, commit_all, local_git, run, snapshot, write

NAMED = 'repo = "ada/stats"\nbranch = "spring"\n'


def build(course, settings):
    write(course.root / "course.toml", settings)
    run("build")
    return {path: text for path, text in snapshot(course.root).items() if not path.startswith("build/")}


def test_setting_the_name_adds_the_links_and_unsetting_it_restores_every_byte(course):
    unset = build(course, "")
    assert not any(b"https://" in content for content in unset.values())
    assert b'`repo = "OWNER/NAME"`' in unset["README.md"]

    write(course.root / "course.toml", NAMED)
    drift = run("build", "--check", status=1)
    assert "README.md has out-of-date" in drift and "lectures/01.ipynb has out-of-date" in drift
    named = build(course, NAMED)
    run("build", "--check")
    for path in (path for path in named if path.endswith(".ipynb")):
        if path.startswith("source/"):
            assert named[path] == unset[path]
            continue
        notebook = nbformat.reads(named[path].decode(), 4)
        nbformat.validate(notebook)
        link = f"(https://colab.research.google.com/github/ada/stats/blob/spring/{path})"
        assert link in notebook.cells[0].source and link.encode() in named["README.md"]
        set_up = next(cell for cell in notebook.cells if cell.cell_type == "code")
        assert "--no-deps --ignore-requires-python git+https://github.com/ada/stats@spring" in set_up.source
        assert "nbgrader" not in set_up.metadata | notebook.cells[0].metadata
        assert material.without_colab(notebook) == nbformat.reads(unset[path].decode(), 4)
    assert build(course, "") == unset


def test_the_table_is_in_teaching_order_and_held_back_work_has_no_badge(course):
    files = build(course, NAMED + 'hold_back = ["ps2"]')
    rows = re.findall(r"^\| \[(.*?)\]\((\S+)\) \| (\S+)", files["README.md"].decode(), re.MULTILINE)
    assert rows == [
        (r"Means \| \[sums\]", "lectures/01.ipynb", "[![Open"),
        ("Averages", "homework/ps1/averages.ipynb", "[![Open"),
        ("Lab", "labs/lab1/lab.ipynb", "[![Open"),
        ("Medians", "lectures/02.ipynb", "[![Open"),
        ("Doubling", "homework/ps1/doubling.ipynb", "[![Open"),
        ("The median", "homework/ps2/median.ipynb", "held"),
    ]
    assert b"colab" not in files["homework/ps2/median.ipynb"] and b"\nMine.\n" in files["README.md"]


def test_a_readme_without_markers_is_left_alone_and_half_a_pair_is_refused(course):
    (course.root / "README.md").write_bytes(b"# Caf\xe9\r\n")
    assert build(course, NAMED)["README.md"] == b"# Caf\xe9\r\n"
    write(course.root / "README.md", "<!-- colab -->\nMy words.")
    assert "<!-- end of colab -->" in run("build", status=1)


def test_running_a_lecture_is_no_drift(course):
    build(course, NAMED)
    lecture = nbformat.read("lectures/01.ipynb", 4)
    lecture.cells[2].execution_count, lecture.cells[3].execution_count = 1, 2
    nbformat.write(lecture, "lectures/01.ipynb")
    run("build", "--check")


def test_an_ordinary_course_gets_no_colab_cells(course):
    shutil.rmtree(course.root / "binclass")
    files = build(course, NAMED)
    run("release", "ps1", "--no-run")
    archive = zipfile.ZipFile(course.out("ps1") / "ps1.zip")
    assert archive.read("ps1/averages.ipynb") == files["homework/ps1/averages.ipynb"]
    assert not any(b"colab-" in content for content in files.values())
    assert "has no binclass/" in run("publish", "../students", status=1)


@pytest.mark.parametrize("settings", ["", NAMED])
def test_a_zip_needs_no_repository_and_holds_only_what_its_notebooks_need(course, students, settings):
    loaders = (
        "def load_exam():\n    return read(EXAM)\n\nEXAM = 'exam.csv'\nload_loans = lambda: read('loans.csv')"
    )
    data = {"__init__.py": loaders, "exam.csv": "1", "loans.csv": "2"}
    write_files(course.root / "binclass/data", data)
    write_files(
        course.root, {"course.toml": settings, "binclass/drawing.py": "", "binclass/assignments/old.py": ""}
    )
    for path, name in (("lab1/lab", "load_loans"), ("ps2/median", "load_exam")):
        add_cell(course.root / f"source/{path}.ipynb", new_code_cell(f"from binclass.data import {name}"))
    write(course.root / "source/draft/broken.ipynb", "{")
    kits = {}
    for name in ("ps1", "lab1", "ps2"):
        printed = run("release", name, "--no-run")
        archive = zipfile.ZipFile(course.out(name) / f"{name}.zip")
        kit = (each.partition("/binclass/")[2] for each in archive.namelist())
        kits[name] = {each for each in kit if each.endswith((".py", ".csv")) and "__init__" not in each}
    assert kits == {
        "ps1": set(),
        "lab1": {"assignments/lab1.py", "assignments/ps2/shared.py", "data/loans.csv"},
        "ps2": {"assignments/ps2/questions.py", "assignments/ps2/shared.py", "data/exam.csv"},
    }
    assert "The zip holds:\n  binclass/, the kit, with ps2, exam.csv\n  median.ipynb\n" in printed
    assert b"\npandas>=2.2,<2.3\n" in archive.read("ps2/requirements.txt")
    notebook = archive.read("ps2/median.ipynb")
    assert b"First upload ps2.zip" in notebook and b"github" not in notebook

    shutil.rmtree(course.source("draft"))
    run("publish", students, "--hold-back", "ps2")
    assert [path.name for path in students.rglob("binclass/**/*.csv")] == ["loans.csv"]
    assert (students / "binclass/drawing.py").exists() and not (
        students / "binclass/assignments/old.py"
    ).exists()


@pytest.mark.parametrize("route", ["link", "zip"])
def test_files_beside_a_notebook_reach_colab(course, students, tmp_path, monkeypatch, route):
    write_files(course.source("ps1"), {"data/loans.csv": "7", "edited.txt": "given"})
    write(tmp_path / "content/edited.txt", "mine")
    if route == "zip":
        run("release", "ps1", "--no-run")
        archive = shutil.copy(course.out("ps1") / "ps1.zip", tmp_path / "content")
        notebook = zipfile.ZipFile(archive).read("ps1/averages.ipynb").decode()
    else:
        run("publish", students, "--repo", "ada/course")
        commit_all(students)
        notebook = (students / "homework/ps1/averages.ipynb").read_text()
    for name, value in local_git(students).items():
        monkeypatch.setenv(name, value)
    set_up = next(cell.source for cell in nbformat.reads(notebook, 4).cells if cell.id == material.SET_UP_ID)
    # With no site-packages, this Python has no kit. test_on_colab.py runs the line that installs it.
    code = re.sub(r"%pip.*", "", set_up)
    subprocess.run([sys.executable, "-I", "-S", "-c", code], cwd=tmp_path / "content", check=True)
    read = [
        (tmp_path / "content" / name).read_text() for name in ("marks.csv", "data/loans.csv", "edited.txt")
    ]
    assert read == ["mark\n4\n7\n", "7", "mine"]


def test_the_cells_pass_ruff_and_do_nothing_where_the_kit_is(course, tmp_path):
    handout = Assignment.load(course, "ps2").templates[0].released
    kinds = {
        "link": material.linked(handout, Settings(repo="ada/stats"), "x"),
        "link_files": material.linked(handout, Settings(repo="ada/stats"), "homework/ps2/x", has_files=True),
        "zip_files": material.for_zip(handout, "lab3_compare_classifiers", has_files=True),
        "zip": material.for_zip(handout, "lab3_compare_classifiers"),
    }
    for name, notebook in kinds.items():
        notebook.cells = [cell for cell in notebook.cells if not cells.grade_id(cell)]
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")
        # With no IPython and no zip here, either way of fetching the kit would raise.
        exec(TransformerManager().transform_cell(notebook.cells[-1].source), {})
    for action in (["check"], ["format", "--check"]):
        ruff = [sys.executable, "-m", "ruff", *action, "--no-cache", "--config", ROOT / "pyproject.toml"]
        subprocess.run([*ruff, *tmp_path.glob("*.ipynb")], check=True)


@pytest.mark.parametrize("is_from_colab", [False, True])
def test_to_repair_they_are_the_students_own_cells(course, tmp_path, is_from_colab):
    template = Assignment.load(course, "ps2").templates[0]
    notebook = copy.deepcopy(material.linked(template.released, Settings(repo="ada/stats"), "x"))
    if is_from_colab:
        save_in_colab(notebook, Random(0))
    (tmp_path / "work.ipynb").write_bytes(as_file(notebook))
    repaired, notes = rebuild(read_notebook(tmp_path / "work.ipynb"), template)
    assert notes == []
    given = [
        (cell.source, cell.metadata.get("nbgrader")) for cell in repaired.cells if not cells.is_own(cell)
    ]
    assert given == [(cell.source, cell.metadata.get("nbgrader")) for cell in template.master.cells]
