"""Declared questions, tried through the examples in docs/reference/check-library.md."""

import ast
import inspect
import re
import subprocess
import sys
import types

import pytest

from binclass import checks
from binclass.checks.judging import SEEN, Observation, Outcome, as_plain, decide, observe
from binclass.checks.questions import catalogue
from tests.paths import ROOT

EXAMPLES = re.findall(
    r"```python\n# (\S+)\.py\n(.*?)```", (ROOT / "docs/reference/check-library.md").read_text(), re.S
)
SOLUTION = """
import numpy as np, pandas as pd, scipy.special
def odds(p): return p / (1 - p)
def log_odds(p): return np.log(odds(p))
survival_rate, metric = 0.381971, "recall"
fares = pd.DataFrame({"mean": [87.509, 21.179], "median": [60.0, 15.0458]}, index=[1, 2])
y, predicted, accuracy, counts = [0, 0, 1], [0, 1, 1], 2 / 3, [[1, 1], [0, 1]]
"""
COPIED_SLIPS = """
from binclass.checks import Slip, choice_question, function_question, judge, matches_formula, value_question
slips = [Slip("shifted", lambda right: right + 1, "")]
first = matches_formula(function_question("f", examples={"x": [1.5, 2.5]}), lambda x: x**2, slips=slips)
g = function_question("g", examples={"x": [1.5, 2.5]})
matches_formula(g, lambda x: 2 * x, slips=slips, follows=[first])
matches_formula(choice_question("kinds", options=["a", "b", "c"], several=True), {"a", "c"})
rates = value_question("rates")
matches_formula(rates, {0: 0.62, 1: 0.38})
judge(rates, weight=0)(lambda: "They add up to 1.")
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
        ("hw10", "survival_rate", "survival_rate = 0.4", 0, "rounded too much"),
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
        ("copied", "rates", "rates = {'survived': 0.62, 'died': 0.38}", None, "own names for the classes"),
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


def test_what_a_judge_returns_is_said_only_of_an_answer_that_passes(catalogues):
    found = catalogues["copied"]
    for code, message in [("rates = [0.62, 0.38]", "They add up to 1."), ("rates = [0.9, 0.1]", "")]:
        assert verdict_on(found, "rates", observed(found, code)).message == message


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


def test_a_value_that_is_right_to_four_digits_is_left_for_a_person(catalogues):
    found = catalogues["hw10"]
    verdict = verdict_on(found, "odds", observed(found, SOLUTION + "odds = lambda p: (p / (1 - p)).round(4)"))
    assert verdict.points(1) is None and "four digits" in verdict.message


SHORT_FORMS = '''
from binclass.checks import *
ready_made = ReadyMade()

@probe
def total(answers):
    """Add them
    up.

    Then check."""
    return {"total": number(answers.total, "total")}

judge(total)(lambda seen: refuse_if(seen.total < 10, "tiny", ""))
judge(total)(lambda seen: refuse_if(seen.total < 20, "small", "", revisit="lecture 8, section 3"))

@ready_made.recipe("total", "total")
def added():
    return [25]

@ready_made.step(examples={"x": [1.5, 2.5]})
def double(x):
    """Twice."""
    return 2 * x

@ready_made.step(examples={"x": [1.5, 2.5]}, after=[double])
def quadruple(x):
    return double(double(x))
'''


@pytest.fixture(scope="module")
def short():
    return module_of("short", SHORT_FORMS)


def verdict_of(module, name, code):
    found, namespace = catalogue(module), {"__name__": "__main__", "lab": module}
    exec(code, namespace)
    seen = {
        each: Observation.from_json(observe(question, namespace, inputs_of(found, each)))
        for each, question in found.questions.items()
    }
    return decide(found.questions[name], found.judges_of(name), seen, inputs_of(found, name))


def test_the_short_forms_need_no_title_and_no_variable(short):
    assert (short.total.hint, short.double.hint) == ("Add them up.\nThen check.", "Twice.")
    verdict = verdict_of(short, "total", "total = 15")
    assert (verdict.share, verdict.findings[0].revisit) == (0.5, "lecture 8, section 3 (Explore)")


@pytest.mark.parametrize(
    ("name", "code", "outcome"),
    [
        ("double", "double = lab.double", Outcome.NOT_ATTEMPTED),
        ("double", "def double(x): return lab.double(x) + 0", Outcome.NOT_ATTEMPTED),
        ("total", "total = lab.added()", Outcome.NOT_ATTEMPTED),
        ("total", "lab.added()\ntotal = 25", Outcome.PASSED),
        ("quadruple", "double = lab.double\nquadruple = lambda x: 2 * double(x)", Outcome.PASSED),
        ("double", "def double(x): pass\nlab.ready_made(double)", Outcome.NOT_ATTEMPTED),
        ("quadruple", "quadruple = lambda x: 2 * double(x)", Outcome.WAITING),
        ("quadruple", "quadruple = lambda x: x[9]", Outcome.NOT_YET),
    ],
)
def test_what_is_ready_made_earns_nothing_and_an_own_error_waits_for_nothing(short, name, code, outcome):
    assert verdict_of(short, name, code).outcome == outcome


def test_equal_wrong_answers_share_a_value(short):
    wrong = [
        verdict_of(short, "double", f"double = lambda x: {each}") for each in ("3 * x", "[4.50001, 7.5]")
    ]
    assert [each.value for each in wrong] == ["4.5, 7.5"] * 2


def test_a_hidden_judge_lends_what_the_kit_does_not_hold(tmp_path, monkeypatch):
    (tmp_path / "lending.py").write_text("def working(answers): return {'f': lambda x: x + 1}")
    monkeypatch.syspath_prepend(tmp_path)
    module = module_of(
        "hidden",
        "from binclass.checks import *\nfrom lending import working\n"
        "matches_formula(function_question('g', examples={'x': [1.0]}), lambda x: 2 * x + 2, lend=working)",
    )
    assert verdict_of(module, "g", "f = lambda x: 0\ng = lambda x: 2 * f(x)").outcome == Outcome.PASSED


def test_a_star_import_gives_each_name_that_a_type_checker_sees():
    imports = (each for each in ast.walk(ast.parse(inspect.getsource(checks))) if getattr(each, "module", ""))
    typed = {alias.name for each in imports if each.module.startswith("binclass") for alias in each.names}
    star, empty = module_of("star", "from binclass.checks import *"), module_of("empty", "")
    assert vars(star).keys() - vars(empty).keys() == typed


def test_verdicts_and_dependencies_are_read_without_the_heavy_libraries():
    code = "import sys, binclass.checks.judging, binclass.checks.replay; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "IPython"}.intersection(loaded)
