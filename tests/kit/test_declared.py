"""Declared questions, tried through the examples in docs/check-library.md."""

import re
import sys
import types

import numpy as np
import pandas as pd
import pytest

from binclass.checks import Mistake, judge, probe
from binclass.checks.judging import SEEN, Observation, Outcome, as_plain, decide, observe
from binclass.checks.questions import catalogue
from tests.paths import ROOT

EXAMPLES = re.findall(r"```python\n# (\S+)\.py\n(.*?)```", (ROOT / "docs/check-library.md").read_text(), re.S)
SOLUTION = """
import numpy as np, pandas as pd, scipy.special
def odds(p): return p / (1 - p)
def log_odds(p): return np.log(odds(p))
survival_rate, metric = 0.381971, "recall"
fares = pd.DataFrame({"mean": [87.509, 21.179], "median": [60.0, 15.0458]}, index=[1, 2])
y, predicted, accuracy, counts = [0, 0, 1], [0, 1, 1], 2 / 3, [[1, 1], [0, 1]]
"""
COPIED_SLIPS = """
from binclass.checks import Slip, choice_question, function_question, matches_formula
slips = [Slip("shifted", lambda right: right + 1, "")]
first = matches_formula(function_question("f", examples={"x": [1.5, 2.5]}), lambda x: x**2, slips=slips)
g = function_question("g", examples={"x": [1.5, 2.5]})
matches_formula(g, lambda x: 2 * x, slips=slips, follows=[first])
matches_formula(choice_question("kinds", options=["a", "b", "c"], several=True), {"a", "c"})
"""


def module_of(name, source):
    module = types.ModuleType(name)
    exec(source, vars(module))
    return module


@pytest.fixture(scope="module")
def catalogues():
    modules = {}
    with pytest.MonkeyPatch.context() as patch:
        for path, source in EXAMPLES:
            module = module_of(path.replace("/", "."), source)
            patch.setitem(sys.modules, module.__name__, module)
            modules.setdefault(path.rpartition("/")[2], []).append(module)
    return {name: catalogue(*each) for name, each in modules.items()} | {
        "copied": catalogue(module_of("copied", COPIED_SLIPS))
    }


def inputs_of(found, name):
    return as_plain(found.private[name].make() if name in found.private else found.questions[name].examples())


def observed(found, source):
    namespace = {}
    exec(source, namespace)
    return {
        name: Observation.from_json(observe(question, namespace, inputs_of(found, name)))
        for name, question in found.questions.items()
    }


def verdict_on(found, name, observations):
    reference = observed(found, SOLUTION)[name].data
    return decide(
        found.questions[name], found.judges_of(name), observations, inputs_of(found, name), reference
    )


@pytest.mark.parametrize("assignment", ["hw10", "lab9", "hw11"])
def test_the_solution_earns_everything_and_a_blank_nothing(catalogues, assignment):
    found = catalogues[assignment]
    for source, outcome in [(SOLUTION, Outcome.PASSED), ("", Outcome.NOT_ATTEMPTED)]:
        assert {verdict_on(found, name, observed(found, source)).outcome for name in found.questions} == {
            outcome
        }


@pytest.mark.parametrize(
    ("assignment", "question", "code", "share", "mistake"),
    [
        ("hw10", "odds", "odds = lambda p: [q / (1 - q) for q in p]", 1, None),
        ("hw10", "odds", "odds = lambda p: (1 - p) / p", 0.5, "odds inverted"),
        ("hw10", "odds", "odds = lambda p: p", 0, "probability, not odds"),
        ("hw10", "odds", "odds = lambda p: [0.25, 1]", 0, "wrong value"),
        ("hw10", "odds", "def odds(p): p / (1 - p)", 0, "nothing returned"),
        ("hw10", "odds", "odds = lambda p: 1 / 0", 0, "code raises an error"),
        ("hw10", "survival_rate", "survival_rate = 38.2", 1, None),
        ("hw10", "survival_rate", "survival_rate = 0.4", 0, "wrong value"),
        ("hw10", "fares", "fares = fares.assign(n=5).rename(columns=str.title).round(2).T", 1, None),
        ("hw10", "fares", "fares = fares[['mean']]", 0, "label missing"),
        ("hw10", "metric", "metric = 'Recall '", 1, None),
        ("hw10", "metric", "metric = 'precision'", 0, "precision chosen"),
        ("hw10", "metric", "metric = 'f1'", 0, "answer in the wrong form"),
        ("lab9", "log_odds", "odds = lambda p: 1 / 0", 1, None),
        (
            "lab9",
            "log_odds",
            "log_odds = lambda p: np.log(p) - scipy.special.logsumexp([0, -np.inf])",
            0,
            "a library does the work",
        ),
        ("lab9", "accuracy", "predicted, accuracy = [1, 1, 1], 0.33", 1, None),
        ("lab9", "accuracy", "predicted = [1, 1, 1]", 0, "wrong value"),
        ("hw11", "counts", "counts = [[1, 0], [1, 1]]", 0.5, "matrix transposed"),
        ("copied", "g", "f, g = lambda x: x**2 + 1, lambda x: 2 * x + 1", 1, None),
        ("copied", "g", "f, g = lambda x: x**2 / 7, lambda x: 2 * x / 7", 1, None),
        ("copied", "g", "f, g = lambda x: x**2, lambda x: 2 * x + 1", 0, "shifted"),
        ("copied", "g", "f, g = lambda x: x**2 * 1e-12, lambda x: 0 * x", 0, "wrong value"),
        ("copied", "kinds", "kinds = ['C', 'a']", 1, None),
        ("copied", "kinds", "kinds = ['a', 'b', 'c']", 0, "wrong value"),
    ],
)
def test_an_answer_gets_its_share_and_its_mistake(catalogues, assignment, question, code, share, mistake):
    found = catalogues[assignment]
    verdict = verdict_on(found, question, observed(found, SOLUTION + code))
    assert (verdict.points(1), [each.name for each in verdict.findings]) == (
        share,
        [mistake] if mistake else [],
    )


def test_each_declared_slip_can_be_listed_and_is_named_by_its_judge(catalogues):
    found, shown = catalogues["hw10"], []
    for each in found.judges:
        name = each.question.name
        for slip, data in each.slip_examples(inputs_of(found, name), observed(found, SOLUTION)[name].data):
            shown.append(slip)
            assert verdict_on(found, name, {name: Observation(SEEN, data)}).findings[0].name == slip
    assert shown == ["odds inverted", "probability, not odds", "precision chosen"]


def test_feedback_does_not_carry_the_private_inputs_back(catalogues):
    found = catalogues["hw10"]
    for code in [
        "odds = lambda p: {str(q): 0 if q < 0.1 else q / (1 - q) for q in p}",
        "odds = lambda p: str(p)",
    ]:
        assert "0.01" not in verdict_on(found, "odds", observed(found, SOLUTION + code)).findings[0].hint


def test_a_ready_made_answer_is_not_attempted(catalogues):
    found = catalogues["lab9"]
    source = f"{dict(EXAMPLES)['binclass/assignments/lab9']}\nready_made('odds')"
    assert verdict_on(found, "odds", observed(found, source)).outcome == Outcome.NOT_ATTEMPTED


def test_a_reference_judge_in_a_lab_is_the_authors_fault(catalogues):
    found = catalogues["hw10"]
    verdict = decide(found.questions["metric"], found.judges_of("metric"), observed(found, SOLUTION), {})
    assert verdict.outcome == Outcome.FAULT
    assert "matches_formula" in verdict.message


def test_judges_count_once_in_any_container():
    question = probe("1 One")(lambda answers: {})
    judges = [judge(question, weight=weight)(lambda: None) for weight in range(4)]
    module = types.ModuleType("held")
    module.listed, module.nested = judges[:2], {"a": [{judges[2]}], "b": judges[0]}
    module.named, module.others = types.SimpleNamespace(last=judges[3]), [np.eye(2), pd.DataFrame(), Mistake]
    module.listed.append(module.listed)
    assert catalogue(module).judges == judges
