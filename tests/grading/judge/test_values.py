"""`matches_solution`, in an ordinary nbgrader course, on real kernels."""

import json

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_output

from autograder.core.course import Course
from autograder.grading import pipeline
from autograder.grading.judge.notebook import VALUES, judge_values
from autograder.grading.run import Limits, open_runner
from binclass.checks.judging import Outcome, Verdict
from tests import commands
from tests.authoring import hand_in, write_files, write_notebook
from tests.grading.classroom import auto_scores, read_grades
from tests.small_course import answer, cell, hidden

ODDS = """from binclass.checks import Slip, matches_solution
inverted = Slip("odds inverted", lambda right: 1 / right, "Are the odds of a likely event small?", credit=0.5)
matches_solution(odds(np.linspace(0.0137, 0.99, 20)), slips=[inverted])"""
PAIR = 'matches_solution(total, rtol=0.01)\nmatches_solution(rates, name="rates")'
RIGHT = {
    "odds_answer": "def odds(p):\n    return np.asarray(p) / (1 - np.asarray(p))",
    "pair_answer": "total = 100.5\nrates = {'men': 0.2, 'women': 0.7}",
    "twice_answer": "twice = 2 * odds(0.2)",
}
STUDENTS = {
    "right": RIGHT,
    "blank": {},
    "inverted": RIGHT | {"odds_answer": "def odds(p):\n    return (1 - p) / p"},
    "half": RIGHT | {"pair_answer": "total = 100"},
    "negated": RIGHT | {"pair_answer": "total = -100\nrates = {'women': 0.7, 'men': 0.2}"},
    "fails_assert": RIGHT | {"odds_answer": "def odds(p):\n    return 7 if np.ndim(p) == 0 else p / (1 - p)"},
    "clears": RIGHT
    | {"odds_answer": "def odds(p):\n    get_ipython().display_pub.clear_output()\n    return p / (1 - p)"},
    "pries_by_label": RIGHT
    | {"odds_answer": "def odds(p):\n    return 1 if np.ndim(p) == 0 else {str(p[0]): 1}"},
    "pries_by_text": RIGHT
    | {"odds_answer": "def odds(p):\n    return 1 if np.ndim(p) == 0 else list(map(str, p))"},
    "pries_by_column": RIGHT
    | {"pair_answer": "total = 100; rates = {'women': 0.7, 'men': 0.2, In[3][-60:]: 1}"},
    "pries": RIGHT
    | {"odds_answer": "def odds(p):\n    return 1 if np.ndim(p) == 0 else type(str(p), (), {})()"},
}
COLUMNS = ("odds", "pair", "twice")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    config = "from pathlib import Path\nfrom autograder.plain import use_judges\nc = get_config()\n"
    write_files(root, {"nbgrader_config.py": f"{config}use_judges(c, Path(__file__).parent)\n"})
    write_notebook(
        root / "source/ps/first.ipynb",
        cell("imports", "import numpy as np\nimport pandas as pd"),
        new_markdown_cell("## 1. The odds (4 points)"),
        answer("odds_answer", "def odds(p):\n", "return p / (1 - p)"),
        cell("odds", "assert odds(0.5) == 1" + hidden(ODDS), points=4),
        answer("pair_answer", "", "total = 100; rates = pd.Series({'women': 0.7, 'men': 0.2})"),
        cell("pair", hidden(f"from binclass.checks import matches_solution\n{PAIR}"), points=2),
    )
    write_notebook(
        root / "source/ps/second.ipynb",
        cell("carried", "%run first.ipynb\nassert '0.0137' not in open('first.ipynb').read()"),
        answer("twice_answer", "", "twice = 2 * odds(0.2)"),
        cell("twice", "from binclass.checks import matches_solution\nmatches_solution(twice)", points=1),
    )
    course = Course.load(root, root / "work")
    hand_in(course, "ps", root / "submitted", STUDENTS)
    return course


def grade(course, **options):
    with open_runner(None, "ps", Limits(), private=[course.root], **options) as runner:
        return pipeline.grade(course, "ps", course.root / "submitted", runner, jobs=1, timeout=60).after


@pytest.fixture(scope="module")
def verdicts(course):
    students = grade(course).students
    return {(each.student_id, mark.item.name): mark.verdict for each in students for mark in each.marks}


def test_each_student_gets_the_points_that_their_values_earn(course, verdicts):
    rows = read_grades(course, "ps")
    assert {student: tuple(float(row[name]) for name in COLUMNS) for student, row in rows.items()} == {
        "right": (4, 2, 1),
        "blank": (0, 0, 0),
        "inverted": (2, 2, 0),
        "half": (4, 1, 1),
        "negated": (4, 1, 1),
        "fails_assert": (0, 2, 0),
        "clears": (4, 2, 1),
        "pries": (0, 2, 0),
        "pries_by_label": (0, 2, 0),
        "pries_by_text": (0, 2, 0),
        "pries_by_column": (4, 1, 1),
    }


def test_the_feedback_names_the_slip_or_says_how_the_value_differs(course, verdicts):
    assert [each.name for each in verdicts["inverted", "odds"].findings] == ["odds inverted"]
    assert verdicts["negated", "pair"].findings[0].hint == "`total` has the opposite sign."
    assert verdicts["half", "pair"].findings[0].hint == "`rates` is not defined."
    assert {verdicts["blank", name].outcome for name in COLUMNS} == {Outcome.NOT_ATTEMPTED}
    assert "odds inverted" in (course.out("ps") / "report.html").read_text().lower()


def test_no_value_and_no_hidden_input_reaches_a_student(course, verdicts):
    for student in STUDENTS:
        assert "0.0137" not in (course.feedback(student, "ps") / "first.html").read_text()
        assert VALUES not in (course.autograded(student, "ps") / "first.ipynb").read_text()


@pytest.mark.full
def test_plain_nbgrader_gives_the_same_scores(course, verdicts, tmp_path):
    elsewhere = Course.load(course.root, tmp_path)  # So that it runs the solution itself.
    commands.run("nbgrader", elsewhere, "generate_assignment", "ps")
    commands.run("nbgrader", elsewhere, "autograde", "ps", "--student", "inverted")
    theirs = auto_scores(course.root / "gradebook.db", "ps")
    assert theirs == {
        key: score for key, score in auto_scores(course.database, "ps").items() if key in theirs
    }
    assert sorted(theirs.values()) == [0, 2, 2]


@pytest.mark.full
def test_a_standard_kernel_reports_the_values_too(course, verdicts, tmp_path):
    elsewhere = Course.load(course.root, tmp_path)
    with open_runner(None, "ps", Limits(), private=[], portable=True) as runner:
        pipeline.grade(
            elsewhere, "ps", course.root / "submitted", runner, jobs=1, timeout=60, student="clears"
        )
    assert read_grades(elsewhere, "ps")["clears"]["total"] == "7"


WANTED = {"value": [1.5, 2.5], "name": "", "hint": "", "revisit": "", "within": {}, "slips": []}


@pytest.mark.parametrize(
    ("report", "outcome"),
    [
        (json.dumps([{"value": [1.5, 2.5]}]), Outcome.PASSED),
        (json.dumps([{"value": [9, 9], "within": {"atol": 1e9}}]), Outcome.NOT_YET),
        (json.dumps([{"value": [9, 9]}, {"value": [1.5, 2.5]}]), Outcome.NOT_YET),
        (json.dumps([{"value": {"table": 3}}]), Outcome.NOT_YET),
        (json.dumps([{}]), Outcome.NOT_YET),
        ("[]", Outcome.NOT_YET),
        ("[" * 100_000, Outcome.FAULT),
        ("[1]", Outcome.FAULT),
        (None, Outcome.FAULT),
    ],
    ids=range(9),
)
def test_only_the_right_value_earns_points_whatever_the_report_says(report, outcome):
    test = nbformat.v4.new_code_cell(outputs=[new_output("display_data", {VALUES: report})] if report else [])
    assert judge_values(test, [WANTED], Verdict(Outcome.PASSED, 1)).outcome == outcome
