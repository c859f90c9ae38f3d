import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.demo.students import as_file
from autograder.lms import connection, interface
from tests.grading.conftest import one_runner, runner  # noqa: F401
from tests.lms.stand_ins import DUE, Canvas, Moodle
from tests.small_course import KERNEL, answer, cell, filled, hidden

SECRET_TEST = 'assert twice(31415) == 62830, "Large numbers should work too."'


@pytest.fixture
def course(tmp_path):
    """One notebook of 10 points: 8 for a function, and 2 for a choice."""
    root, cells = (
        tmp_path / "course",
        [
            new_markdown_cell("# Doubling", id="title"),
            answer("a", "def twice(x):\n", "return 2 * x"),
            cell("twice", "assert twice(2) == 4" + hidden(SECRET_TEST), points=8),
            answer("b", "", "parity = 'even'"),
            cell("parity", "assert parity" + hidden("assert parity == 'even'"), points=2),
        ],
    )
    (root / "source" / "ps1").mkdir(parents=True)
    (tmp_path / "exchange").mkdir()
    (root / "nbgrader_config.py").write_text(
        f"c.CourseDirectory.course_id = 'stats'\nc.Exchange.root = {str(tmp_path / 'exchange')!r}"
    )
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), root / "source" / "ps1" / "work.ipynb")
    return Course.load(root, tmp_path / "work")


@pytest.fixture
def work(course):
    [template] = Assignment.load(course, "ps1").templates

    def work(body="return 2 * x", parity="even"):
        answers = {"a": f"def twice(x):\n    {body}", "b": f"parity = {parity!r}"}
        return {"work.ipynb": as_file(filled(template, answers))}

    return work


@pytest.fixture
def moodle(monkeypatch):
    with Moodle() as site:
        site.ps1 = site.add("PS 1", duedate=DUE)
        monkeypatch.setenv(connection.TOKEN_VARIABLE, site.token)
        yield site


@pytest.fixture
def canvas(monkeypatch):
    monkeypatch.setattr(interface, "PAUSES", (0, 0))
    with Canvas() as site, site.store:
        monkeypatch.setenv(connection.TOKEN_VARIABLE, site.token)
        yield site
    assert not any(site.token in each for each in site.store.received)
