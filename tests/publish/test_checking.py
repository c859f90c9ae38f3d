"""`course check` on an ordinary course, and the checks of a notebook's text."""

import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from autograder.core.assignment import Assignment, Template
from autograder.core.cells import question_titles
from autograder.core.course import Course
from autograder.publish.checking import problems_without_a_run, prose_problems
from tests import commands
from tests.authoring import write_files, write_notebook
from tests.paths import ROOT
from tests.small_course import answer, cell, hidden

IMPORT = "from binclass.checks import Slip, matches_solution\n"


@pytest.fixture
def course(tmp_path):
    write_files(tmp_path, {"nbgrader_config.py": "c = get_config()\n"})
    return Course.load(tmp_path, tmp_path / "work")


def test_every_fault_that_needs_a_run_is_named_and_stops_the_release(course):
    write_notebook(
        course.source("ps") / "work.ipynb",
        answer("answers", "", "import random; total = 12.345; drawn = random.random(); blank = None"),
        cell("gift", "assert True", points=1),
        cell("wrong", "assert total == 99, 'not ninety-nine'", points=1),
        cell("drawn", f"{IMPORT}matches_solution(drawn)", points=1),
        cell("blank", "matches_solution(blank)", points=1),
        cell("odd", "matches_solution(object())", points=1),
        cell("broken", hidden("matches_solution(total, [Slip('broken', lambda x: x / 0, '')])"), points=1),
        cell("same", hidden("matches_solution(total, [Slip('same', abs, '')])"), points=1),
    )
    printed = commands.call(course, "release", "ps", status=1)
    for said in (
        "Warning in ps/work.ipynb, cell gift: The untouched handout earns 1 of 1",
        "AssertionError: not ninety-nine",
        "Error in ps/work.ipynb, cell drawn: The solution's result changes with the random seed",
        "value is `None`",
        "it holds a `object`",
        "The slip “broken” fails on the solution's value: ZeroDivisionError",
        "Warning in ps/work.ipynb, cell same: The slip “same” gives the right value",
        "ps was not released.",
    ):
        assert said in printed
    assert not course.workdir.exists()


def test_a_new_assignment_passes_and_its_slip_is_shown(course):
    commands.call(course, "new", "ps-1")
    printed = commands.call(course, "check")
    assert "the solution earns 2 of 2 automatic points, and the handout 0." in printed
    assert "1. Odds (1 of 2): Odds inverted. Should a likelier event have larger odds" in printed
    assert "Warning" not in printed
    assert "already exists" in commands.call(course, "new", "PS-1", status=1)
    assert "It names a folder" in commands.call(course, "new", "../up", status=1)


def test_a_function_of_the_authors_own_may_be_called_check(course):
    own = cell("own", "def check(text):\n    assert text"), cell("test", 'check("odds")', points=1)
    write_notebook(course.source("ps") / "work.ipynb", *own)
    assert problems_without_a_run(course, Assignment.load(course, "ps")) == []


def notebook_of(*parts):
    """Text, or the points of a test."""
    return new_notebook(
        cells=[
            new_markdown_cell(part) if isinstance(part, str) else cell(f"q{place}", "", points=part)
            for place, part in enumerate(parts)
        ]
    )


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        (["## A (9 points)", 12], "“A (9 points)” is over cells that give 12"),
        (["## A [2 marks]", "### a (1 point)", 1, "### b", 2], "give 3"),
        (["It is **worth 55 points**.", "## A", 12], "“worth 55”"),
        (["The grader gives 38 for code.", "## A", 12], "gives 38 for"),
        (["It is worth 12 of the homework's 100 points.", "## A", 12], "100 points"),
        (["## A", "(a) *(2 points)*\n\n(b) *(2 points)*", 5], "2 + 2 points, but its cells give 5"),
        (["**Question 1 (3 pts)**", 3, "**Question 2 (4 pts)**", 5], "3 + 4 points"),
        (["Worth 3.5 points.", "## A (3.5 points, by hand)", "(1.5 points) and (2 points)", 3.5], None),
        (["## A", "Plot 200 points. It adds 36 points to the rate.\n```\n## B (9 points)\n```", 2], None),
    ],
)
def test_points_in_the_text_are_compared_with_the_cells(parts, said):
    notebook = notebook_of(*parts)
    found = list(prose_problems(Assignment("ps", (Template("work", notebook, notebook, notebook),), {})))
    assert [said in problem.text for problem in found] == [True] * bool(said)


def test_a_heading_names_the_only_question_under_it():
    notebook = notebook_of("# Title", 1, "## 1.1 Odds *(4 points)*\n\nText", 4, "## Two", 1, 1, "## Own", 1)
    notebook.cells[-1].metadata["title"] = "From the metadata"
    assert question_titles(notebook) == {"q3": "1.1 Odds", "q8": "From the metadata"}


def test_this_course_has_no_error_and_no_warning(tmp_path):
    """Its stated points are its cells', and every `revisit` names a section that exists."""
    here = Course.load(ROOT, tmp_path)
    found = [problems_without_a_run(here, Assignment.load(here, name)) for name in here.assignments()]
    assert [str(problem) for each in found for problem in each] == []
