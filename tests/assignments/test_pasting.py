"""No module in the zip of Hw 8, or of its follow-up, earns a point when it is pasted into an answer."""

import contextlib
from functools import cache

import pytest

from autograder.core.course import Course
from autograder.grading.judge.checks import Checks
from autograder.publish.kit import kit_files
from autograder.publish.material import Material, Settings
from binclass.checks.judging import SEEN, Observation, decide, observe
from tests.paths import ROOT
from tests.solving import load_assignment, run_cell


@cache
def pasted(code):
    namespace = {}
    with contextlib.suppress(NameError):  # A notebook has no `__file__`. What came before that counts.
        run_cell(code, namespace)
    return namespace


@pytest.mark.parametrize("name", ["hw8", "hw8_models"])
def test_no_module_of_the_zip_earns_a_point(name, tmp_path):
    assignment, checks = load_assignment(name), Checks.load(ROOT, name)
    course = Course.load(ROOT, tmp_path)
    material = Material(course, Settings.load(course), {}, [assignment])
    kit = kit_files(material, [assignment], with_lectures=False)
    modules = {path: code.decode() for path, code in kit.items() if path.endswith(".py")}
    assert len(modules) > 20 and not any(
        "logit_formulas" in path or "/lab" in path.replace("/labelled", "") for path in modules
    )
    for path, code in modules.items():
        namespace = pasted(code)
        seen = {
            question.name: Observation.from_json(observe(question, namespace, checks.inputs[question.name]))
            for question in checks.catalogue.questions.values()
        }
        for question in (
            each for each in checks.catalogue.questions.values() if seen[each.name].kind == SEEN
        ):
            judges = checks.catalogue.judges_of(question.name)
            assert decide(question, judges, seen, checks.inputs[question.name], {}).points(1) == 0, path
