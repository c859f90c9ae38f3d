"""Writing assignments in a course that has the kit. It needs its own process, so each command is run once."""

import json
import shutil

import nbformat
import pytest

from autograder.authoring import start_assignment
from autograder.base.errors import CourseError
from autograder.core.course import Course
from binclass.checks import questions, visible
from tests import commands
from tests.authoring import copy_kit, hand_in, write_files, write_notebook
from tests.grading.classroom import auto_scores
from tests.paths import ROOT
from tests.small_course import answer, cell

QUESTIONS = """
from binclass.checks import probe, value_question, visible_checks
check, check_all, hint = visible_checks(__name__)
size, weight, spare = map(value_question, ["size", "weight", "spare"])
colour = value_question("colour", revisit="lecture 1, section 11 (Odds and odds ratios)")
"""
JUDGES = """
from binclass.assignments.NAME import colour, size, weight
from binclass.checks import Mistake, judge, matches_reference
matches_reference(size), matches_reference(weight), matches_reference(colour)
"""
FAULTY_JUDGES = """
@judge(size)
def crashes(seen):
    return seen.no_such_thing
@judge(weight)
def objects(seen):
    raise Mistake("too heavy", "Is it in grams?")
"""
ANSWER = answer("answers", "", "size = weight = colour = spare = 3.25")


def write_assignment(root, name, *tests, judges=JUDGES, module=None):
    module = module or name
    imports = cell("imports", f"from binclass.assignments.{module} import check, check as verify")
    write_notebook(root / "solutions" / name / "work.ipynb", imports, ANSWER, *tests)
    modules = {"binclass": QUESTIONS, "autograder": judges.replace("NAME", module)}
    write_files(root, {f"{package}/assignments/{module}.py": code for package, code in modules.items()})


def graded(name, source=None):
    return cell(name, source or f'check("{name}")', points=2)


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    root = copy_kit(tmp_path_factory.mktemp("faulty"))
    (root / "lectures").mkdir()
    shutil.copy(ROOT / "lectures" / "01_glm.ipynb", root / "lectures")
    write_assignment(
        root,
        "ids",
        graded("cell-3f2a9c1b", 'check("size")'),
        graded("alias", 'verify(name="size")'),
        graded("size", 'check("weight")'),
        graded("weight", 'check("weight")\nassert weight > 0'),
        graded("color"),
        graded("spare"),
        cell("forgotten", 'check("colour")'),
    )
    write_assignment(root, "hw-10", graded("size"), module="hw10")
    write_assignment(root, "typo", graded("size"), judges="\nundefined_name")
    indirect = cell("renamed", "confirm = check"), graded("indirect", 'confirm("size")')
    tests = graded("size"), graded("weight"), graded("gift", "assert True"), *indirect
    write_assignment(root, "runs", *tests, judges=JUDGES + FAULTY_JUDGES)
    return commands.run("autograder", Course.load(root, root / "work"), "check", status=1)


@pytest.mark.parametrize(
    "said",
    [
        "Error in ids/work.ipynb, cell cell-3f2a9c1b: The cell calls `check('size')`, but its id is",
        "cell alias: The cell calls `verify(name='size')`, but its id is `alias`. Make its id `size`.",
        "cell size: The cell calls `check('weight')`, but its id is `size`.",
        "`assert weight > 0` would never run",
        "has no question named `color`, which is the cell's id. Did you mean `colour`?",
        "cell spare: It has no judge that gives points.",
        "`check('colour')` is in a cell that is not of the kind Autograder tests",
        "Did you mean “lecture 1, section 10 (Odds and odds ratios)”?",
        "no module can be named after the folder hw-10",
        "NameError: name 'undefined_name' is not defined (autograder/assignments/typo.py, line 2)",
        "return seen.no_such_thing",
        "too heavy: Is it in grams?",
        "Error in runs/work.ipynb, cell gift: The untouched handout earns 2 of 2",
        "no question has the cell's id, so no judge is tied to it",
        "Not ready to hand out: hw-10, ids, runs, typo.",
    ],
)
def test_check_names_each_fault(printed, said):
    assert said in printed


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = copy_kit(tmp_path_factory.mktemp("sound"))
    course = Course.load(root, root / "work")
    for name in ("hw10", "lab9"):
        start_assignment(course, name)
    return course


def test_a_new_homework_a_new_lab_and_autotests_pass_as_they_are(course):
    tests = "### AUTOTEST total; name\n### HASHED AUTOTEST np.array([total, 1]); {name}"
    write_notebook(
        course.source("auto") / "work.ipynb",
        answer("answers", "import numpy as np\n", "total, name = 0.1 + 0.2, 'a \"b\"\\n\\'c\\''"),
        graded("test", tests),
    )
    printed = commands.run("autograder", course, "check")
    shutil.rmtree(course.source("auto"))
    assert printed.count("the solution earns 10 of 10 automatic points, and the handout 0.") == 2
    assert "auto/work.ipynb: the solution earns 2 of 2 automatic points, and the handout 0." in printed
    assert printed.count("3. From odds to probability (1 of 2): The other outcome.") == 2
    assert "Warning" not in printed


def test_a_drop_and_a_new_title_are_one_edit_each(course, monkeypatch):
    path = course.source("lab9") / "lab9.ipynb"
    notebook = nbformat.read(path, 4)
    notebook.cells = [each for each in notebook.cells if not each.id.startswith("amounts")]
    for each in notebook.cells:
        each.source = each.source.replace("The default rate", "How many default")
    nbformat.write(notebook, path)
    commands.run("autograder", course, "build")
    listed = json.loads((course.root / "binclass/assignments/lab9.questions.json").read_text())
    assert "amounts" not in listed

    shown = []
    monkeypatch.setattr(questions, "ASSIGNMENTS", course.root / "binclass/assignments")
    monkeypatch.setattr(visible, "display", lambda card, raw: shown.append(card["text/plain"]))
    monkeypatch.setattr("binclass.assignments.__path__", [str(course.root / "binclass/assignments")])
    __import__("binclass.assignments.lab9", fromlist=["check_all"]).check_all()
    assert "0 of 4 checks passed" in shown[0] and "4. How many default: not attempted" in shown[0]


@pytest.mark.full
def test_nbgrader_without_the_judges_gives_no_points_and_names_the_setting(tmp_path):
    write_files(tmp_path, {"nbgrader_config.py": "c = get_config()\n"})
    write_notebook(
        tmp_path / "source/ps/work.ipynb",
        cell("imports", f"from binclass.checks import matches_solution\n{QUESTIONS}"),
        graded("size"),
        graded("compared", "matches_solution(1)"),
        graded("summary", "check_all()"),
    )
    bare = Course.load(tmp_path, tmp_path / "work")
    hand_in(bare, "ps", tmp_path / "submitted", {"blank": {}})
    commands.run("nbgrader", bare, "generate_assignment", "ps")
    commands.run("nbgrader", bare, "autograde", "ps")
    assert list(auto_scores(tmp_path / "gradebook.db", "ps").values()) == [0, 0, 0]
    ran = nbformat.read(tmp_path / "autograded/blank/ps/work.ipynb", 4)
    assert ["use_judges" in output.evalue for each in ran.cells for output in each.outputs] == [True] * 3


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("hw-10", "as in hw_10"),
        ("9th", "with a letter first"),
        ("übung", "letters from a to z"),
        ("", "as in hw10"),
        ("class", "Python's own"),
        ("aux", "Windows"),
        ("x" * 61, "at most 60"),
        ("HW10", "already exists"),
        ("credit_labs", "already exists"),
        ("hw10_simulated", "simulated answers"),
    ],
)
def test_a_name_that_cannot_work_is_refused_with_the_reason(course, name, reason):
    with pytest.raises(CourseError, match=reason):
        start_assignment(course, name)
