"""What makes a score out of date, and what does not."""

import nbformat
import pytest

from autograder.core.course import Course
from autograder.grading.keys import IN_EVERY_RUN, RUNNING, SCORING, TOOL, Keys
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
    "source/hw/grader_only/outcomes.csv",
    "linked/prices.csv",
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
    (root / "source/hw/data").symlink_to(root / "linked")
    (root / "linked/again").symlink_to(root / "linked")
    return Course.load(root, root / "work")


@pytest.mark.parametrize("name", [*COUNT, *DO_NOT_COUNT])
def test_an_edited_file_changes_a_key_only_if_it_can_change_a_run_or_a_score(course, name):
    before = Keys.of(course, "hw")
    with (course.root / name).open("a") as file:
        file.write("# edited\n")
    after = Keys.of(course, "hw")
    assert (after.score != before.score) == (name in COUNT)
    assert (after.run != before.run) == (name in COUNT and name.startswith("binclass"))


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
    before, path = Keys.of(course, "hw").score, course.source("hw") / "work.ipynb"
    notebook = nbformat.read(path, 4)
    find(notebook, name).source = find(notebook, name).source.replace(old, new)
    find(notebook, "test").outputs.append(nbformat.v4.new_output("stream", text="ran"))
    nbformat.write(notebook, path)
    assert (Keys.of(course, "hw").score != before) == counts


def test_the_code_that_the_keys_name_is_there():
    paths = [TOOL / name for name in (*RUNNING, *SCORING)]
    paths += [TOOL.parent / "binclass" / name for name in IN_EVERY_RUN]
    assert [path for path in paths if not path.exists()] == []


def test_a_new_release_of_any_library_changes_both_keys(course, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (record := tmp_path / "students_choice-1.0.dist-info").mkdir()
    before = Keys.of(course, "hw")
    record.rename(tmp_path / "students_choice-1.1.dist-info")
    assert not set(before) & set(Keys.of(course, "hw"))
