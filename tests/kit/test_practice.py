"""The drills, over many seeds: right answers pass, slips are named, and the two are never confused."""

import random
import re
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier

from autograder.publish.material import lecture_sections
from binclass.checks import Mistake
from binclass.practice import DRILLS, drill, problem
from binclass.practice.problem import NOT_KNOWN, Number, clear_sheet
from tests.paths import ROOT

each_drill = pytest.mark.parametrize("name", DRILLS)


@cache
def sheets(name):
    return [clear_sheet(DRILLS[name], seed) for seed in range(60)]


def numbers_of(name):
    return [part for sheet in sheets(name) for part in sheet.parts if isinstance(part, Number)]


def as_typed(value, part):
    """Exact, rounded with a half going either way, and for a share the same in percent."""
    forms = [value, *(round(value + nudge, places) for places in (2, 3, 4) for nudge in (-1e-9, 1e-9))]
    return forms + [100 * form for form in forms if part.is_share]


def named(part, answer):
    try:
        part.judge(answer)
    except Mistake as mistake:
        return mistake.name
    return None


@pytest.fixture
def shown(monkeypatch):
    texts = []
    monkeypatch.setattr(
        problem, "display", lambda it, raw=False: texts.append(it["text/plain"] if raw else str(it))
    )
    return texts


@each_drill
def test_a_right_answer_passes_however_it_is_rounded(name):
    for part in numbers_of(name):
        assert {named(part, form) for form in as_typed(part.right, part)} == {None}, part


@each_drill
def test_a_slip_gets_its_own_name_however_it_is_rounded(name):
    for part in numbers_of(name):
        for slip in part.slips:
            assert {named(part, form) for form in as_typed(slip.value, part)} == {slip.name}, part


@each_drill
def test_a_guess_or_a_near_miss_does_not_pass(name):
    for part in numbers_of(name):
        assert {named(part, guess) for guess in (0, 1e9, float("nan"), float("inf"))} == {NOT_KNOWN}
        assert named(part, part.right + 0.01 + 0.01 * abs(part.right))


def figures_in(sheet):
    return [float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,]*(?:\.\d+)?", sheet.story)]


def rows_of(table):
    """The row and the column of each client in a table of counts."""
    return np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], table.to_numpy().ravel(), axis=0).T


def solve_odds_ratio(sheet):
    slope, p, change = figures_in(sheet)
    new = special.expit(special.logit(p) + slope * change)
    return [p / (1 - p), new / (1 - new) * (1 - p) / p, new]


def solve_marginal_effect(sheet):
    intercept, slope, jump, _, _, x, _ = figures_in(sheet)
    curve, z = stats.norm.cdf if "probit" in sheet.story else special.expit, intercept + slope * x
    return [curve(z), (curve(z + slope * 1e-7) - curve(z)) / 1e-7, curve(z + jump) - curve(z)]


def solve_gradient_step(sheet):
    *beta, rate = figures_in(sheet)
    x, y = sheet.table.x, sheet.table.y
    gradient = optimize.approx_fprime(beta, lambda b: metrics.log_loss(y, special.expit(b[0] + b[1] * x)))
    return [*gradient, beta[1] - rate * gradient[1]]


def solve_confusion_matrix(sheet):
    rows = rows_of(sheet.table)
    (_, precision), (specificity, recall), (_, f1), _ = metrics.precision_recall_fscore_support(*rows)
    return [metrics.accuracy_score(*rows), precision, recall, specificity, f1]


def solve_threshold(sheet):
    c_fp, c_fn = (
        float(re.search(rf"{words} costs TWD ([\d,]+)", sheet.story)[1].replace(",", ""))
        for words in ("paid", "defaults")
    )
    p, tau = figures_in(sheet)[-1], optimize.brentq(lambda p: (1 - p) * c_fp - p * c_fn, 0, 1)
    return [tau, (1 - p) * c_fp, p * c_fn, "flag" if p >= tau - 1e-9 else "leave"]


def solve_tree_split(sheet):
    group, y = rows_of(sheet.table)
    criterion, scale = ("gini", 1) if "Gini" in sheet.story else ("entropy", np.log(2))
    tree = DecisionTreeClassifier(criterion=criterion).fit(group[:, None], y).tree_
    before, after = tree.impurity[0], np.average(tree.impurity[1:], weights=tree.n_node_samples[1:])
    return scale * np.array([before, after, before - after])


@each_drill
def test_the_answers_follow_from_what_is_shown(name):
    for sheet in sheets(name)[:15]:
        solved = list(globals()[f"solve_{name}"](sheet))
        assert [part.right for part in sheet.parts] == pytest.approx(solved, abs=1e-5)


def test_working_that_is_rounded_to_three_decimals_passes():
    for sheet in sheets("odds_ratio"):
        odds = round(round(sheet.parts[0].right, 3) * round(sheet.parts[1].right, 3), 3)
        assert named(sheet.parts[2], round(odds / (1 + odds), 2)) is None
    for before, after, gain in (sheet.parts for sheet in sheets("tree_split")):
        assert named(gain, round(round(before.right, 3) - round(after.right, 3), 2)) is None


@each_drill
def test_the_problems_vary_and_name_a_real_section(name):
    assert len({(sheet.story, str(sheet.table)) for sheet in sheets(name)}) > 50
    assert sheets(name)[0].revisit in lecture_sections(ROOT)


def test_every_variety_is_set():
    assert {sheet.parts[-1].right for sheet in sheets("threshold")} == {"flag", "leave"}
    assert {"probit" in sheet.story for sheet in sheets("marginal_effect")} == {True, False}
    assert {"Gini" in sheet.story for sheet in sheets("tree_split")} == {True, False}


@each_drill
def test_the_solution_that_is_shown_passes(name, shown):
    posed = drill(name, seed=1)
    posed.hint()
    posed.solution()
    answers = [line.split()[-1].strip('"') for line in shown[-1].splitlines()[1:]]
    posed.check(*answers)
    assert shown[-1].startswith(f"{len(answers)} of {len(answers)} right")


def test_each_part_gets_its_own_verdict(shown):
    tau, flagging, *_ = clear_sheet(DRILLS["threshold"], 3).parts
    drill("threshold", seed=3).check(
        threshold=1 - tau.right, cost_flag=Fraction(flagging.right), cost_leave=..., action="wait"
    )
    heading, *lines = shown[-1].splitlines()
    assert heading == "1 of 4 right"
    assert [line.partition(".")[0] for line in lines[:4]] == [
        "✗ `threshold`: costs swapped",
        "✓ `cost_flag`: right",
        "○ `cost_leave`: not attempted",
        "✗ `action`: answer in the wrong form",
    ]


def test_the_numbers_are_new_even_in_a_seeded_notebook_and_a_seed_repeats_them(shown):
    def posed(*name, **seed):
        shown.clear()
        random.seed(0)
        drill(*name, **seed)
        return tuple(shown)

    assert len({posed("threshold") for _ in range(4)}) > 1
    first = posed()
    assert posed(seed=int(re.search(r"seed (\d+)", first[0])[1])) == first


def test_a_wrong_name_is_answered_with_the_right_ones(shown):
    with pytest.raises(ValueError, match="Try odds_ratio, marginal_effect"):
        drill("odds")
    for arguments, keywords in [((), {"ratio": 1}), ((1,), {"odds": 1}), ((1, 2, 3, 4), {})]:
        with pytest.raises(ValueError, match="asks for odds, odds_ratio, probability"):
            drill("odds_ratio").check(*arguments, **keywords)
