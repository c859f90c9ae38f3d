"""The drills, over many seeds: right answers pass, slips are named, and the two are never confused."""

import random
import re
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

from autograder.publish.material import read_lectures, section_titles
from binclass import practice
from binclass.checks import Mistake, visible
from binclass.practice import DRILLS, drill
from binclass.practice.problem import NOT_KNOWN, Number, clear_problem
from tests.paths import ROOT

each_drill = pytest.mark.parametrize("name", DRILLS)


@cache
def problems(name):
    return [clear_problem(DRILLS[name], random.Random(seed)) for seed in range(40)]


def numbers_of(name):
    return [part for problem in problems(name) for part in problem.parts if isinstance(part, Number)]


def as_typed(value, part):
    """Exact, rounded with a half going either way, and for a share the same in percent."""
    forms = [
        value,
        *(round(value + nudge, places) for places in range(part.decimals, 6) for nudge in (-1e-9, 1e-9)),
    ]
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
    monkeypatch.setattr(visible, "display", lambda card, raw: texts.append(card["text/plain"]))
    monkeypatch.setattr(practice, "display", lambda table: texts.append(str(table)))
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


def figures_in(problem):
    figures = re.findall(r"-?[0-9][0-9,]*(?:\.\d+)?", problem.story.replace("− ", "-"))
    return [float(each.replace(",", "")) for each in figures]


def rows_of(table):
    """The row and the column of each client in a table of counts."""
    return np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], table.to_numpy().ravel(), axis=0).T


def solve_odds_ratio(problem):
    slope, p, change = figures_in(problem)
    new = special.expit(special.logit(p) + slope * change)
    return [p / (1 - p), new / (1 - new) * (1 - p) / p, new]


def solve_marginal_effect(problem):
    intercept, slope, jump, _, _, x, _ = figures_in(problem)
    curve, z = stats.norm.cdf if "probit" in problem.story else special.expit, intercept + slope * x
    return [curve(z), (curve(z + slope * 1e-7) - curve(z)) / 1e-7, curve(z + jump) - curve(z)]


def solve_gradient_step(problem):
    *beta, rate = figures_in(problem)
    x, y = problem.table.x, problem.table.y
    gradient = optimize.approx_fprime(beta, lambda b: metrics.log_loss(y, special.expit(b[0] + b[1] * x)))
    return [*gradient, beta[1] - rate * gradient[1]]


def solve_confusion_matrix(problem):
    rows = rows_of(problem.table)
    (_, precision), (specificity, recall), (_, f1), _ = metrics.precision_recall_fscore_support(*rows)
    return [metrics.accuracy_score(*rows), precision, recall, specificity, f1]


def solve_threshold(problem):
    c_fp, c_fn = (
        float(re.search(rf"{words} costs TWD ([\d,]+)", problem.story)[1].replace(",", ""))
        for words in ("paid", "defaults")
    )
    p, tau = figures_in(problem)[-1], optimize.brentq(lambda p: (1 - p) * c_fp - p * c_fn, 0, 1)
    return [tau, (1 - p) * c_fp, p * c_fn, "flag" if p >= tau - 1e-9 else "leave"]


def solve_tree_split(problem):
    group, y = rows_of(problem.table)
    criterion, scale = ("gini", 1) if "Gini" in problem.story else ("entropy", np.log(2))
    tree = DecisionTreeClassifier(criterion=criterion).fit(group[:, None], y).tree_
    before, after = tree.impurity[0], np.average(tree.impurity[1:], weights=tree.n_node_samples[1:])
    return scale * np.array([before, after, before - after])


def solve_log_loss(problem):
    p = special.expit(figures_in(problem))
    each = [metrics.log_loss([y], [one], labels=[0, 1]) for y, one in zip([1, 0], p, strict=True)]
    return [*each, metrics.log_loss([1, 0], p)]


def solve_margin_losses(problem):
    z, y = problem.table.to_numpy().T
    logistic = metrics.log_loss(y, special.expit(z), labels=[0, 1])
    hinge = (
        metrics.hinge_loss([*y, 1], [*z, 1]) * 3 / 2
    )  # It needs both classes. The third row costs nothing.
    return [hinge, logistic, metrics.mean_squared_error(2 * y - 1, z)]


def solve_soft_margin(problem):
    price, b, w1, w2, x1, x2, _, others = figures_in(problem)
    w = np.array([w1, w2])
    slack = metrics.hinge_loss([0, 1], [b + w @ [x1, x2], 1]) * 2
    edges = [(score - b) * w / (w @ w) for score in (-1, 1)]
    return [np.linalg.norm(edges[1] - edges[0]), slack, w @ w / 2 + price * (others + slack)]


def solve_softmax(problem):
    scores, true = problem.table.iloc[0], re.search(r"grade is (\w+)", problem.story)[1]
    place = list(scores.index).index(true)

    def loss(values):
        return -special.log_softmax(values)[place]

    return [
        np.exp(-loss(scores.to_numpy())),
        loss(scores.to_numpy()),
        optimize.approx_fprime(scores, loss)[place],
    ]


def solve_forward_pass(problem):
    *x, y = figures_in(problem)

    def score(weights):
        hidden, output = weights[:6].reshape(2, 3), weights[6:]
        return output @ [1, *np.maximum(0, hidden @ [1, *x])]

    weights = problem.table.to_numpy().ravel()
    slopes = optimize.approx_fprime(weights, lambda each: np.logaddexp(0, (1 - 2 * y) * score(each)))
    return [score(weights), special.expit(score(weights)), slopes[1]]


def solve_bias_variance(problem):
    p, *fits = figures_in(problem)
    errors = [metrics.brier_score_loss([1, 0], [each] * 2, sample_weight=[p, 1 - p]) for each in fits]
    return [(np.mean(fits) - p) ** 2, np.var(fits), np.mean(errors)]


def solve_boosting_step(problem):
    """A second leaf makes the base rate right, so that scikit-learn starts where the story does."""
    p, size, defaults, rate = figures_in(problem)
    weights = [defaults, size - defaults, 1000 * p - defaults, 1000 * (1 - p) - size + defaults]
    model = GradientBoostingClassifier(n_estimators=1, max_depth=1, learning_rate=rate)
    score = model.fit([[0], [0], [1], [1]], [1, 0, 1, 0], sample_weight=weights).decision_function([[0]])[0]
    return [(score - special.logit(p)) / rate, score, special.expit(score)]


def solve_cross_validation(problem):
    clients, percent, folds = figures_in(problem)
    rows = np.zeros(round(clients * (1 - percent / 100)))
    means = problem.table.astype(float).filter(like="held out", axis=0).mean(axis=1)
    return [len(next(KFold(int(folds)).split(rows))[0]), means.iloc[0], means.idxmin().split()[0]]


def solve_group_errors(problem):
    precision, recall, *rates = figures_in(problem)

    def fpr(rate):
        return optimize.brentq(lambda f: rate * recall / (rate * recall + (1 - rate) * f) - precision, 0, 9)

    return [rates[0] * recall + (1 - rates[0]) * fpr(rates[0]), *map(fpr, rates)]


def solve_weight_of_evidence(problem):
    (late,), goods, bads = figures_in(problem), problem.table.goods, problem.table.bads

    def divergence(one, other):
        return stats.entropy(one, other) + stats.entropy(other, one)

    woe = np.log(goods.late / bads.late) - np.log(goods.sum() / bads.sum())
    return [woe, divergence(goods, bads), divergence([100 - late, late], goods + bads)]


def solve_scorecard_points(problem):
    base, odds, _, pdo, p, score = figures_in(problem)
    factor, offset = np.polyfit(np.log([odds, 2 * odds]), [base, base + pdo], 1)
    return [factor, offset - factor * special.logit(p), special.expit((offset - score) / factor)]


def solve_expected_loss(problem):
    drawn, recovered = np.array(figures_in(problem)) / 100
    risk, owed, limit = problem.table.replace(",", "", regex=True).astype(float).to_numpy().T
    exposure = (1 - drawn) * owed + drawn * limit
    return [exposure[0], risk[0] * exposure[0] * (1 - recovered), risk @ exposure * (1 - recovered)]


@each_drill
def test_the_answers_follow_from_what_is_shown(name):
    for problem in problems(name)[:8]:
        solved = list(globals()[f"solve_{name}"](problem))
        assert [part.right for part in problem.parts] == pytest.approx(solved, abs=1e-5)


def test_working_that_is_rounded_to_three_decimals_passes():
    for problem in problems("odds_ratio"):
        odds = round(round(problem.parts[0].right, 3) * round(problem.parts[1].right, 3), 3)
        assert named(problem.parts[2], round(odds / (1 + odds), 2)) is None
    for before, after, gain in (problem.parts for problem in problems("tree_split")):
        assert named(gain, round(round(before.right, 3) - round(after.right, 3), 2)) is None


@pytest.fixture(scope="module")
def sections():
    return {f"{key} ({title})" for key, title in section_titles(read_lectures(ROOT)).items()}


@each_drill
def test_the_problems_vary_and_name_a_real_section(name, sections):
    assert len({(each.story, each.table is None or each.table.to_json()) for each in problems(name)}) > 35
    assert problems(name)[0].revisit in sections


@each_drill
def test_every_part_has_its_working_and_a_hint_and_every_number_a_slip(name):
    assert all(part.working and part.hint for problem in problems(name) for part in problem.parts)
    assert all(part.slips for part in numbers_of(name))


def test_every_lecture_has_a_drill_and_a_probit_comes_with_its_table():
    assert {problems(name)[0].lecture for name in DRILLS} == set(range(1, 11))
    for problem in (each for each in problems("marginal_effect") if "probit" in each.story):
        for part in (problem.parts[0].right, problem.parts[0].right + problem.parts[2].right):
            assert f"{part:.4f}" in problem.table.loc["Φ(z)"].tolist()


def test_every_variety_is_set():
    assert {problem.parts[-1].right for problem in problems("cross_validation")} == {"deep", "shallow"}
    assert {problem.parts[-1].right for problem in problems("threshold")} == {"flag", "leave"}
    assert {"probit" in problem.story for problem in problems("marginal_effect")} == {True, False}
    assert {"Gini" in problem.story for problem in problems("tree_split")} == {True, False}


@each_drill
def test_the_solution_that_is_shown_passes(name, shown):
    posed = drill(name, seed=1)
    posed.hint()
    posed.solution()
    answers = [line.split()[-1].strip('"') for line in shown[-1].splitlines()[1:]]
    posed.check(*answers)
    assert shown[-1].startswith(f"{len(answers)} of {len(answers)} right")


def test_each_part_gets_its_own_verdict(shown):
    tau, flagging, *_ = problems("threshold")[3].parts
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


@pytest.mark.parametrize("typed", ["odds ratio", "Odds-Ratio", " odds_ratio "])
def test_a_drills_name_may_be_typed_as_words(typed, shown):
    drill(typed, seed=1)
    assert shown[0].startswith("Odds ratios (seed 1)")


@pytest.mark.parametrize("typed", ["odds", "odds ratios", 3])
def test_an_unknown_drill_is_answered_with_the_names(typed, shown):
    drill(typed)
    assert "`odds_ratio`, `marginal_effect`" in shown[0]
    assert ('Did you mean `drill("odds_ratio")`?' in shown[0]) == (typed != 3)


@pytest.mark.parametrize(
    ("arguments", "keywords", "remark"),
    [
        ((), {"odd": 0.49}, "No part is named `odd`. Did you mean `odds`?"),
        ((), {"self": 1}, "No part is named `self`."),
        ((1,), {"odds": 1}, "`odds` was given twice"),
        ((1, 2, 3, 4), {}, "There are 3 parts"),
    ],
)
def test_an_answer_that_fits_no_part_is_named_and_the_rest_are_checked(arguments, keywords, remark, shown):
    right = problems("odds_ratio")[1].parts[2].right
    drill("odds_ratio", seed=1).check(*arguments, **keywords, Probability=right)
    assert remark in shown[-1] and ("✓ `probability`" in shown[-1]) == (len(arguments) < 3)


@pytest.mark.parametrize(
    ("right", "typed", "mistake"),
    [
        *((0.571, each, None) for each in ["57%", " 57.1 % ", "５７％", "0,57", "4/7", ".57", "57"]),
        *((1200, each, None) for each in ["1,200", "1 200", "TWD 1,200.00"]),
        (-0.571, "−0.57", None),
        (0.571, "0.57%", NOT_KNOWN),
        *(
            (0.571, each, "answer in the wrong form")
            for each in ["", "%", "4/0", "0.5.7", "about half", "9" * 999]
        ),
    ],
)
def test_a_number_may_be_typed_as_people_write_it(right, typed, mistake):
    assert named(Number("p", "", right, working="", hint="", slips=[], is_share=True), typed) == mistake
