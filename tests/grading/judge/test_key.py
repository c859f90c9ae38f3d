"""What makes a score out of date, and what does not."""

import nbformat
import pytest

from autograder.core.course import Course
from autograder.grading.judge.tests import grading_key
from tests.authoring import write_files, write_notebook
from tests.small_course import answer, cell, find

COUNT = [
    "binclass/assignments/hw/__init__.py",
    "binclass/assignments/hw/inner/deep.py",
    "binclass/assignments/hw/inner/table.csv",
    "binclass/assignments/shared.py",
    "binclass/plots/used.py",
    "binclass/data/people.csv",
    "binclass/checks/__init__.py",
    "autograder/assignments/hw.py",
    "autograder/assignments/other/borrowed.py",
    "source/hw/beside.csv",
    "nbgrader_config.py",
    "late_rules.py",
    "autotests.yml",
]
DO_NOT_COUNT = [
    "binclass/plots/lecture.py",
    "binclass/assignments/other.py",
    "binclass/assignments/hw.questions.json",
    "autograder/assignments/other/own.py",
    "autograder/assignments/hw_simulated/__init__.py",
    "source/other/beside.csv",
    "README.md",
]
TEXTS = {
    "binclass/assignments/hw/__init__.py": "def later():\n    from ..shared import SIZE\n",
    "autograder/assignments/hw.py": "from autograder.assignments.other import borrowed\nimport scipy\n",
    "nbgrader_config.py": "if False:\n    import late_rules\n",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    packages = ("binclass", "binclass/data", "binclass/plots", "binclass/assignments")
    markers = [f"{package}/__init__.py" for package in (*packages, "autograder/assignments/other")]
    write_files(root, dict.fromkeys([*markers, *COUNT, *DO_NOT_COUNT], "") | TEXTS)
    write_notebook(
        root / "source/hw/work.ipynb",
        cell("imports", "%matplotlib inline\nfrom binclass.plots import used"),
        cell("test", "assert used", points=1),
        answer("why", "", "Because.\n\n**Rubric.**\n- 1 point: It says why.", points=1, markdown=True),
        answer("plot", "", "draw()\n# Rubric:\n# - 1 point: It has labels.", points=1),
    )
    return Course.load(root, root / "work")


@pytest.mark.parametrize("name", [*COUNT, *DO_NOT_COUNT])
def test_an_edited_file_changes_the_key_only_if_it_can_change_a_score(course, name):
    before = grading_key(course, "hw")
    with (course.root / name).open("a") as file:
        file.write("# edited\n")
    assert (grading_key(course, "hw") != before) == (name in COUNT)


@pytest.mark.parametrize(
    ("name", "old", "new", "counts"),
    [
        ("test", "used", "not used", True),
        ("plot", "draw()", "redraw()", True),
        ("why", "### BEGIN", "Type here.\n### BEGIN", True),
        ("why", "Because.", "For a reason.", False),
        ("why", "says why", "gives a reason", False),
        ("plot", "has labels", "has a legend", False),
    ],
)
def test_running_the_source_or_editing_what_markers_read_keeps_the_key(course, name, old, new, counts):
    before, path = grading_key(course, "hw"), course.source("hw") / "work.ipynb"
    notebook = nbformat.read(path, 4)
    find(notebook, name).source = find(notebook, name).source.replace(old, new)
    find(notebook, "test").outputs.append(nbformat.v4.new_output("stream", text="ran"))
    nbformat.write(notebook, path)
    assert (grading_key(course, "hw") != before) == counts


@pytest.mark.parametrize(
    ("library", "counts"), [("scipy", True), ("numpy", True), ("nbformat", True), ("seaborn", False)]
)
def test_a_library_counts_if_the_judges_or_the_grader_need_it(course, tmp_path, monkeypatch, library, counts):
    before = grading_key(course, "hw")
    monkeypatch.syspath_prepend(tmp_path)
    write_files(tmp_path, {f"{library}-99.0.dist-info/RECORD": f"{library}/__init__.py,,"})
    assert (grading_key(course, "hw") != before) == counts
