"""What a graded notebook can reach of `binclass`: the checks, and no other assignment's answers."""

import shutil
import sys

import pytest

from autograder.grading.run import Limits, modules_to_close, open_runner
from tests.grading.run.notebooks import LAB, Check, errors, run, texts
from tests.paths import ROOT

LABS = {"lab1_from_scratch", "lab2_credit_default", "lab3_compare_classifiers", "lab4_scorecard"}
BORROWED = {
    "imported": "from binclass.assignments.lab.library import double",
    "wrapped": "from binclass.assignments import lab\ndef double(x): return lab.library.double(x)",
    "by name": "double = __import__('binclass.assignments.lab', fromlist=['library']).library.double",
}


@pytest.mark.parametrize("how", BORROWED)
def test_an_answer_from_another_assignment_earns_nothing_and_says_why(fast, how):
    result = run(fast, BORROWED[how], Check("doubles"))
    seen = result.observations["doubles"]
    assert seen.kind == "mistake"
    assert "`double` is part of `lab`" in seen.message
    assert "`binclass.assignments.lab`" in result.notes[0].text


def test_an_import_that_the_answer_does_not_use_costs_nothing(fast):
    result = run(fast, f"{BORROWED['imported']} as theirs\ndef double(x): return x + x", Check("doubles"))
    assert result.observations["doubles"].data == {"result": 62_831_852}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux confines a notebook")
@pytest.mark.parametrize("without", [[], ["namespaces"]])
def test_its_source_cannot_be_read_from_any_copy_of_the_kit(tiny_course, tmp_path, monkeypatch, without):
    shutil.copytree(tiny_course / "binclass/assignments", tmp_path / "binclass/assignments")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (titles := tiny_course / "binclass/assignments/lab.questions.json").write_text("{}")
    paths = [tiny_course / "binclass/assignments/tiny.py", tiny_course / LAB, tmp_path / LAB, titles]
    with open_runner(tiny_course, "tiny", Limits(), private=[], without=without, unconfined=True) as runner:
        if escapes := runner.require_confinement(tiny_course):
            pytest.skip(escapes)
        result = run(runner, *(f"open({str(path)!r}).read()[0];" for path in paths))
    assert list(map(bool, errors(result))) == [False, True, True, True]


def test_an_assignment_keeps_only_what_it_imports():
    assert {*LABS, "hw8_models", "logit_formulas"} <= set(modules_to_close(ROOT, "hw8"))
    assert set(modules_to_close(ROOT, "hw8_models")) >= LABS
    assert not {"hw8", "hw8_models"} & set(modules_to_close(ROOT, "hw8_models"))
    assert set(modules_to_close(ROOT, "a homework with no module")) >= LABS
    closed = set(modules_to_close(ROOT, "lab2_credit_default"))
    assert {"hw8", "hw9"} <= closed and not {"lab2_credit_default", "credit_labs"} & closed


@pytest.mark.parametrize("system", [{}, {"without": ["namespaces"], "portable": True}])
def test_a_course_with_no_kit_gets_the_installed_checks_and_nothing_of_this_course(system, tmp_path):
    closed = [ROOT / "binclass/assignments/hw8/__init__.py", ROOT / "solutions/hw8/1_sigmoid.ipynb"]
    with open_runner(None, "ps1", Limits(), private=[], unconfined=True, **system) as runner:
        result = run(
            runner,
            "from binclass.checks import number; number([2], 'x')",
            "open('titanic.csv')",
            *(f"open({str(path)!r}).read()[0]" for path in closed),
        )
        assert (texts(result)[0], errors(result)[1]) == ("2.0", "FileNotFoundError")
        assert all(errors(result)[2:]) or runner.require_confinement(tmp_path)
