"""A declared proof as its author and its student meet it: the manual's example, run in an IPython shell."""

import re
import sys
from types import ModuleType

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from binclass.chains.writing import CELL_FAILED
from binclass.checks.judging import Observation, Outcome, decide, observe
from binclass.checks.questions import catalogue
from tests.paths import ROOT

PAGE = (ROOT / "docs" / "reference" / "proofs.md").read_text()
PUBLIC, HIDDEN, ANSWER = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def shell(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # The shell replaces it.
    shell = InteractiveShell(config=Config({"HistoryManager": {"enabled": False}}), ipython_dir=str(tmp_path))
    monkeypatch.setattr("binclass.chains.writing.get_ipython", lambda: shell)
    return shell


@pytest.fixture
def load(monkeypatch):
    def load(name, code):
        module = ModuleType(name)
        monkeypatch.setitem(sys.modules, name, module)
        exec(code, vars(module))
        return module

    return load


@pytest.fixture
def homework(shell, load):
    return catalogue(load("binclass.assignments.hw_logit", PUBLIC), load("hidden", HIDDEN))


def verdict(found, shell):
    question = found.questions["logit_steps"]
    seen = Observation.from_json(observe(question, shell.user_ns, {}))
    return decide(question, found.judges_of(question.name), {question.name: seen}, {})


def test_the_manuals_homework_passes_its_answer_and_hides_the_judge_that_gives_points(homework, shell):
    assert verdict(homework, shell).outcome == Outcome.NOT_ATTEMPTED
    shell.run_cell(ANSWER).raise_error()
    assert verdict(homework, shell).share == 1
    assert [judge.weight for judge in homework.judges] == [0, 1]
    assert [judge.weight for judge in catalogue(sys.modules["binclass.assignments.hw_logit"]).judges] == [0]


def test_a_lab_gives_its_points_in_public(shell, load):
    lab = catalogue(load("lab", f"{PUBLIC}\nfrom binclass.checks import proof_holds\nproof_holds(logit)"))
    shell.run_cell(ANSWER.replace("log(f(x)) -", "log(f(x)) +")).raise_error()
    assert [judge.weight for judge in lab.judges] == [0, 1]
    assert verdict(lab, shell).share == 0.5


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("+ x +", "+ x ^ 1 +", "NotationError"),
        ("+ x +", "+ 2x +", "SyntaxError"),
        ("+ x +", "+ y +", "NameError"),
        ("with as", "1 / 0\nwith as", "ZeroDivisionError"),
        ("    logit_steps", "logit_steps", "IndentationError"),
        ("        x,", "        'x',", "Mistake"),
    ],
)
def test_a_chain_is_not_passed_once_its_cell_has_failed(homework, shell, old, new, error):
    shell.run_cell(ANSWER)
    shell.run_cell(ANSWER.replace(old, new))
    (finding,) = verdict(homework, shell).findings
    assert finding.name == CELL_FAILED
    assert f"`{error}`" in finding.hint
    shell.run_cell(ANSWER)
    assert verdict(homework, shell).share == 1


@pytest.mark.parametrize(
    "cell", ["1 / 0", "logit_steps[9]", "# logit_steps = []\n1 / 0", "logit_steps == y", f"{ANSWER}\n1 / 0"]
)
def test_an_error_that_does_not_stop_a_new_chain_costs_nothing(homework, shell, cell):
    shell.run_cell(ANSWER)
    assert not shell.run_cell(cell).success
    assert verdict(homework, shell).share == 1


def test_when_grading_a_failed_second_attempt_leaves_the_first(homework, shell, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    shell.run_cell(ANSWER)
    shell.run_cell(ANSWER.replace("+ x +", "+ x ^ 1 +"))
    assert verdict(homework, shell).share == 1
