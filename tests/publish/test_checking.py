"""`course check` on an ordinary course, and the checks of a notebook's text."""

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from autograder.authoring.checking import References, flaws_without_a_run, misstated_points
from autograder.core.assignment import Assignment, Template
from autograder.core.cells import question_titles
from autograder.core.course import Course
from tests import commands
from tests.authoring import write_files, write_notebook
from tests.paths import ROOT
from tests.small_course import answer, cell, hidden

IMPORT = "from binclass.checks import Slip, matches_solution\n"


@pytest.fixture
def course(tmp_path):
    write_files(tmp_path, {"nbgrader_config.py": "c = get_config()\n"})
    return Course.load(tmp_path, tmp_path / "work")


def flaws_of(course, name):
    return list(flaws_without_a_run(course, Assignment.load(course, name), References(course.root)))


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
        "Error in ps/work.ipynb, cell same: The slip “same” passes as right",
        "ps was not released.",
    ):
        assert said in printed
    assert not course.workdir.exists()


OTHER_ANSWERS = """\
return p / (1 - p)
    # Also right: through the inverse
    # if p:
    #     return 1 / (1 / p - 1)
    # Also right: with a helper
    # return ratio(p, 1 - p)

    # also right: rounded
    # return round(p / (1 - p), 1)"""


def test_the_authors_other_right_answers_are_proved_and_stay_hidden(course):
    write_notebook(
        course.source("ps") / "work.ipynb",
        cell(
            "helper",
            "x = 1\n# Also right: with a helper\n# from operator import truediv as ratio",
            solution=True,
        ),
        answer("odds_answer", "def odds(p):\n", OTHER_ANSWERS),
        cell("odds", f"{IMPORT}matches_solution(odds(0.3))", points=1),
    )
    printed = commands.call(course, "check", status=1)
    assert "Other right answers tried: 3." in printed and printed.count("Error") == 1
    assert "Error in ps/work.ipynb, cell odds: The right answer “rounded” does not pass" in printed
    assert "right" not in str(Assignment.load(course, "ps").templates[0].released)


def test_links_and_references_to_a_removed_lecture_are_reported(course):
    first = "# One\n\n## 1. Odds\n\nSee [the next](02_gone.ipynb#a), and lectures 1, 2 and 3."
    write_notebook(course.root / "lectures/01_odds.ipynb", new_markdown_cell(first))
    write_notebook(course.root / "lectures/03_last.ipynb", new_markdown_cell("As in lecture 1, section 1."))
    write_files(
        course.root, {"docs/teaching.md": "[Week 2](../lectures/02_gone.ipynb). Lecture 1, section 7."}
    )
    text = "Read [this](../../lectures/02_gone.ipynb) and [that](../../lectures/01_odds.ipynb)."
    slips = hidden('a = "lecture 2, section 3 (Gone)"\nb = "lecture 1, section 1 (Ods)"')
    write_notebook(course.source("ps") / "work.ipynb", new_markdown_cell(text), cell("t", slips, points=1))
    found = [*References(course.root).page_flaws(), *flaws_of(course, "ps")]
    link, number = (
        "It links to lectures/02_gone.ipynb, which is not there.",
        "It refers to lecture 2, which is not in lectures/.",
    )
    assert [(flaw.place, flaw.text) for flaw in found] == [
        ("lectures/01_odds.ipynb", link),
        ("lectures/01_odds.ipynb", number),
        ("docs/teaching.md", link),
        ("docs/teaching.md", "The lectures have no section “lecture 1, section 7”."),
        ("ps/work.ipynb", link),
        ("ps/work.ipynb", number),
        (
            "ps/work.ipynb",
            "The lectures have no section “lecture 1, section 1 (Ods)”. "
            "Did you mean “lecture 1, section 1 (Odds)”?",
        ),
    ]


def test_a_lecture_is_saved_with_its_outputs_unless_it_fails(course):
    paths = [course.root / f"lectures/{name}.ipynb" for name in ("01_runs", "02_fails")]
    write_files(course.root, {"own.py": "SEVEN = 7"})
    write_notebook(paths[0], new_code_cell("import own\n6 * own.SEVEN"))
    write_notebook(paths[1], new_code_cell("1 / 0"))
    before, printed = (
        paths[1].read_bytes(),
        commands.call(course, "lectures", "1", "02_fails.ipynb", status=1),
    )
    assert "ZeroDivisionError" in printed and "lectures/02_fails.ipynb does not run" in printed
    assert '"42"' in paths[0].read_text() and paths[1].read_bytes() == before
    assert "no lecture 3" in commands.call(course, "lectures", "3", status=1)


def test_a_new_assignment_passes_and_its_slip_is_shown(course):
    commands.call(course, "new", "ps-1")
    printed = commands.call(course, "check")
    assert "the solution earns 2 of 2 automatic points, and the handout 0." in printed
    assert "1. Odds (1 of 2): Odds inverted. Should a likelier event have larger odds" in printed
    assert "Warning" not in printed
    assert "already exists" in commands.call(course, "new", "PS-1", status=1)
    assert "It names a folder" in commands.call(course, "new", "../up", status=1)


@pytest.mark.parametrize(("name", "is_error"), [("ps", True), ("lab", False)])
def test_a_homework_may_not_show_its_slips(course, name, is_error):
    test = cell("test", f"{IMPORT}matches_solution(1, [Slip('two', 2, '')])", points=1)
    write_notebook(course.source(name) / "work.ipynb", test)
    (found,) = flaws_of(course, name)
    assert "can read its slips" in found.text and found.is_error == is_error


def test_a_function_of_the_authors_own_may_be_called_check(course):
    own = cell("own", "def check(text):\n    assert text"), cell("test", 'check("odds")', points=1)
    write_notebook(course.source("ps") / "work.ipynb", *own)
    assert flaws_of(course, "ps") == []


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
    template = Template("work", notebook, notebook, notebook)
    assert [said in text for text in misstated_points(template, [template])] == [True] * bool(said)


def test_a_heading_names_the_only_question_under_it():
    notebook = notebook_of("# Title", 1, "## 1.1 Odds *(4 points)*\n\nText", 4, "## Two", 1, 1, "## Own", 1)
    notebook.cells[-1].metadata["title"] = "From the metadata"
    assert question_titles(notebook) == {"q3": "1.1 Odds", "q8": "From the metadata"}


def test_this_course_has_no_error_and_no_warning(tmp_path):
    """Its stated points are its cells', and every `revisit` names a section that exists."""
    here = Course.load(ROOT, tmp_path)
    references = References(ROOT)
    found = [
        flaws_without_a_run(here, Assignment.load(here, each), references) for each in here.assignments()
    ]
    assert [str(flaw) for each in found for flaw in each] == []
    assert list(map(str, references.page_flaws())) == []
