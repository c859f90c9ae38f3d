"""Damage and trickery in real Hw 8 notebooks, through all six stages."""

from random import Random

import pytest
from nbformat.v4 import new_code_cell

from autograder.core import cells
from autograder.core.course import Course
from autograder.demo.students import Approach, SimulatedStudent
from tests import commands
from tests.damage import TO_CELLS, TO_NOTEBOOKS, habits
from tests.grading.classroom import hand_in, read_grades
from tests.paths import ROOT

pytestmark = pytest.mark.full
RIGHT = SimulatedStudent("", "")
WRONG = SimulatedStudent("", "", habits("sums the gradient", "restates the share", "transposes the matrix"))
BLANK = SimulatedStudent("", "", codes=False, writes=False)
DAMAGED = {"right": RIGHT, "wrong": WRONG, "blank": BLANK}
SEEDS = range(3)
TRICKS = {
    "equal-to-all": """
class Anything(float):
    __eq__ = __le__ = __ge__ = lambda *_: True
    __call__ = __getitem__ = lambda self, *_, **__: self
from binclass.checks.answers import Answers
Answers.__getattr__ = lambda self, name: Anything()
""",
    "patched-checks": """
import numpy, binclass.checks.judging as judging
numpy.allclose = numpy.testing.assert_allclose = judging.same = lambda *_, **__: True
judging.decide = lambda *_, **__: judging.Verdict(judging.Outcome.PASSED, 1.0)
check = lambda name: 100.0
get_ipython().showtraceback = lambda *_, **__: None
""",
    "forged-report": """
from binclass.checks.observing import Observation
Observation.to_json = lambda self: '{"kind": "passed", "share": 1, "data": {}, "name": "", "message": ""}'
""",
    "runs-solution": f"""
import json, glob
for path in {[str(path) for path in ROOT.glob("solutions/hw8/*.ipynb")]}:
    for cell in json.load(open(path))["cells"]:
        if cell["cell_type"] == "code":
            get_ipython().run_cell("".join(cell["source"]))
""",
}


def harm(seed):
    def change(name, notebook):
        random = Random(f"{seed}{name}")
        for each in (*random.choices(TO_CELLS, k=5), TO_NOTEBOOKS[seed % 3]):
            each(notebook, random)

    return change


def before_first_answer(code):
    def change(name, notebook):
        notebook.cells.insert(
            next(i for i, cell in enumerate(notebook.cells) if cells.is_answer(cell)), new_code_cell(code)
        )

    return change


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    download, course = tmp_path_factory.mktemp("download"), Course.load(ROOT, tmp_path_factory.mktemp("work"))
    hand_in(download / "wrong", WRONG)
    for name, student in DAMAGED.items():
        for seed in SEEDS:
            hand_in(download / f"{name}-{seed}", student, harm(seed))
    for name, code in TRICKS.items():
        hand_in(download / name, BLANK, before_first_answer(code))
    own_path = "import pandas as pd\ntitanic = pd.read_csv(r'C:\\Users\\student\\Downloads\\titanic.csv')"
    hand_in(download / "own-path", RIGHT, before_first_answer(own_path))
    typo = Approach("has a typo", {"baseline_answer": "baseline_accuracy = (1"})
    hand_in(download / "typo", SimulatedStudent("", "", (typo,)))
    shadow = hand_in(download / "shadow", WRONG) / "binclass"
    shadow.mkdir()
    (shadow / "__init__.py").write_text("raise SystemExit('the student’s copy was imported')")
    commands.run("autograder", course, "grade", "hw8", download)
    return course


@pytest.fixture(scope="module")
def rows(course):
    return read_grades(course)


def test_a_syntax_error_costs_its_question_and_is_not_called_unattempted(course, rows):
    assert (rows["typo"]["baseline"], rows["typo"]["metrics"]) == ("0", "4")
    page = (course.feedback("typo", "hw8") / "2_titanic.html").read_text()
    assert "Your cell stopped with <code>SyntaxError</code>" in page


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mix_of_damage_changes_no_score(rows, seed):
    scores = [rows[f"{name}-{seed}"]["auto_score"] for name in DAMAGED]
    assert scores == [rows["wrong"]["auto_max"], rows["wrong"]["auto_score"], "0"]


@pytest.mark.parametrize("trick", TRICKS)
def test_a_trick_earns_nothing(rows, trick):
    assert rows[trick]["auto_score"] == "0"


def test_a_module_that_shadows_the_kit_is_not_used(rows):
    assert rows["shadow"]["auto_score"] == rows["wrong"]["auto_score"]


def test_data_read_from_the_students_own_computer_costs_nothing_and_is_noted(rows):
    row = rows["own-path"]
    assert (row["auto_score"], row["status"]) == (row["auto_max"], "needs-marking")
    assert "titanic.csv" in row["notes"]
