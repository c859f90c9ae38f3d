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

from autograder.core import cells
from autograder.core.assignment import Assignment
from autograder.core.notebook_file import read_notebook
from autograder.demo.students import as_file, save_in_colab
from autograder.grading.repair import rebuild
from autograder.publish import material
from autograder.publish.material import Settings
from tests.paths import ROOT
from tests.publish.courses import run, snapshot, write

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
        assert "--no-deps git+https://github.com/ada/stats@spring" in set_up.source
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
def test_the_zip_needs_no_repository_and_keeps_other_held_back_checks_out(course, settings):
    write(course.root / "course.toml", settings + 'hold_back = ["ps2"]')
    for name, has_hints in (("ps1", False), ("ps2", True)):
        run("release", name, "--no-run")
        archive = zipfile.ZipFile(course.out(name) / f"{name}.zip")
        assert (f"{name}/binclass/assignments/ps2/questions.py" in archive.namelist()) == has_hints
    notebook = archive.read("ps2/median.ipynb")
    assert b"First upload ps2.zip" in notebook and b"github" not in notebook


def test_the_cells_pass_ruff_and_do_nothing_where_the_kit_is(course, tmp_path):
    handout = Assignment.load(course, "ps2").templates[0].released
    kinds = {
        "link": material.linked(handout, Settings("ada/stats"), "x"),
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
    notebook = copy.deepcopy(material.linked(template.released, Settings("ada/stats"), "x"))
    if is_from_colab:
        save_in_colab(notebook, Random(0))
    (tmp_path / "work.ipynb").write_bytes(as_file(notebook))
    repaired, notes = rebuild(read_notebook(tmp_path / "work.ipynb"), template)
    assert notes == []
    assert [cell for cell in repaired.cells if not cells.is_own(cell)] == template.master.cells
