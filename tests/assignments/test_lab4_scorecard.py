"""Lab 4: sound answers pass, each mistake is named and costs once, and the text agrees with the results."""

from unittest.mock import patch

import numpy as np
import pytest

from autograder.core import cells
from autograder.demo.students import Approach, edited
from binclass.checks.judging import READY_MADE_CODE, Outcome
from tests.assignments.labs import GuidedLab, rework, steps_of
from tests.solving import Solver, mistakes, run_cell

LAB = "lab4_scorecard"
LIBRARIES = """
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
"""
STATSMODELS = "return sm.Logit(y, sm.add_constant(W)).fit(disp=0).params"
SKLEARN = (
    "m = LogisticRegression({}).fit(W, y); return pd.Series([*m.intercept_, *m.coef_[0]], ['const', *W])"
)
CUT = "pd.cut(X[name], edges[name], labels=False)"
KS = "return (below[1] - below[0]).abs().max()"
ENDS = "np.r_[-np.inf, np.unique(inner), np.inf]"
SHORTLIST = "list(iv[iv >= floor].sort_values(ascending=False).index)"
LOSSES = "(best - own).nlargest(n)"
MIDDLE = "np.quantile(gaps, [0.025, 0.975])"

RIGHT = [
    ("bin_edges", {ENDS: "[-np.inf, *sorted(set(x.quantile(np.linspace(0, 1, n_bins + 1)[1:-1]))), np.inf]"}),
    ("to_bins", {CUT: "np.digitize(X[name], edges[name], right=True) - 1"}),
    ("to_bins", {CUT: "pd.cut(X[name], edges[name]).cat.codes"}),
    ("to_bins", {"labels=False": "labels=range(len(edges[name]) - 1)"}),
    (
        "weight_of_evidence",
        {"shares[0] / shares[1]": "bins[y == 0].value_counts(True) / bins[y == 1].value_counts(True)"},
    ),
    (
        "weight_of_evidence",
        {"np.log(shares[0] / shares[1])": "special.logit(y.mean()) - special.logit(y.groupby(bins).mean())"},
    ),
    ("information_value", {"weight_of_evidence(bins, y)": "np.log(shares[0] / shares[1])"}),
    (
        "shortlist",
        {SHORTLIST: "iv.nlargest((iv >= floor).sum()).index"},
    ),
    ("look_up", {"bins[name].map(tables[name])": "tables[name].loc[bins[name]].to_numpy()"}),
    ("fit_logit", {STATSMODELS: SKLEARN.format("C=1e9")}),
    ("fit_logit", {STATSMODELS: "return sm.GLM(y, W.assign(const=1), sm.families.Binomial()).fit().params"}),
    (
        "scaling",
        {"return factor": "return [factor", "factor * np.log(base_odds)": "pdo * np.log2(base_odds)]"},
    ),
    ("bin_points", {".round()": ".round().astype(int)"}),
    ("ks_statistic", {KS: "return stats.ks_2samp(points[y == 0], points[y == 1]).statistic"}),
    ("ks_statistic", {KS: "fpr, tpr, _ = roc_curve(y, -points); return round(100 * max(tpr - fpr), 1)"}),
    ("points_at", {"- factor * np.log(p / (1 - p))": "+ factor * np.log(1 / p - 1)"}),
    ("reasons", {LOSSES: "-(own - best).sort_values().head(n)"}),
    (
        "challenger",
        {"model.fit(X, y).predict_proba(X_new)": "model.fit(X.values, y.values).predict_proba(X_new.values)"},
    ),
    (
        "gap_interval",
        {MIDDLE: "tuple(np.percentile(gaps, [2.5, 97.5]))", "accuracy_ratio(": "2 * roc_auc_score("},
    ),
]
WRONG = [
    ("bin_edges", {"np.unique(inner)": "inner"}, "repeated edges"),
    (
        "bin_edges",
        {ENDS: "pd.qcut(x, n_bins, retbins=True, duplicates='drop')[1]"},
        "outer edges not infinite",
    ),
    ("bin_edges", {ENDS: "np.unique(inner)"}, "outer edges missing"),
    (
        "bin_edges",
        {"np.unique(inner)": "pd.qcut(x, n_bins, retbins=True, duplicates='drop')[1][1:-1]"},
        "smallest value merged",
    ),
    ("bin_edges", {"np.unique(inner)": "pd.cut(x, n_bins, retbins=True)[1][1:-1]"}, "equal widths"),
    (
        "bin_edges",
        {"np.unique(inner)": "np.unique(np.quantile(x, np.linspace(0, 1, n_bins + 1)))"},
        "minimum and maximum kept",
    ),
    ("to_bins", {CUT: "np.searchsorted(edges[name], X[name])"}, "numbered from 1"),
    ("to_bins", {"labels=False": "labels=False, right=False"}, "closed on the left"),
    ("to_bins", {", labels=False": ""}, "wrong bins"),
    ("weight_of_evidence", {"shares[0] / shares[1]": "shares[1] / shares[0]"}, "goods and bads swapped"),
    ("weight_of_evidence", {"np.log": "np.log10"}, "not the natural logarithm"),
    ("weight_of_evidence", {'"columns"': '"index"'}, "log-odds, not weight of evidence"),
    ("weight_of_evidence", {"np.log": ""}, "logarithm missing"),
    ("weight_of_evidence", {"shares[1])": "shares[1]).to_numpy()"}, "answer in the wrong form"),
    ("information_value", {"shares[0] - shares[1]": "shares[1] - shares[0]"}, "goods and bads swapped"),
    ("information_value", {"(shares[0] - shares[1]) * ": ""}, "bins not weighted"),
    ("information_value", {', normalize="columns"': ""}, "counts, not shares"),
    ("information_value", {".sum()": ".mean()"}, "mean, not sum"),
    ("shortlist", {"ascending=False": ""}, "weakest first"),
    ("shortlist", {".sort_values(ascending=False)": ""}, "not sorted"),
    ("shortlist", {">=": ">"}, "floor left out"),
    ("look_up", {".map(tables[name])": ""}, "bins not replaced"),
    ("fit_logit", {"sm.add_constant(W)": "W"}, "no intercept"),
    ("fit_logit", {"Logit(y": "Logit(1 - y"}, "logit of paying"),
    ("fit_logit", {STATSMODELS: SKLEARN.format("")}, "penalty left on"),
    ("scaling", {"base_points - factor": "base_points + factor"}, "odds of default"),
    ("scaling", {"np.log": "np.log10"}, "not the natural logarithm"),
    (
        "scaling",
        {"return factor, ": "return ", "np.log(base_odds)": "np.log(base_odds), factor"},
        "offset first",
    ),
    ("bin_points", {"- factor * slope": "+ factor * slope"}, "high points for high risk"),
    ("bin_points", {"- factor": "+ factor"}, "high points for high risk"),
    ("bin_points", {".round()": ""}, "not rounded"),
    ("bin_points", {".round()": ".astype(int)"}, "rounded down"),
    ("bin_points", {"factor * slope * woe": "(factor * slope * woe).round()"}, "rounded twice"),
    ("bin_points", {"factor * intercept": "factor * intercept * k"}, "intercept not shared"),
    ("bin_points", {" / k": ""}, "constant not shared"),
    ("bin_points", {" - factor * intercept": ""}, "intercept left out"),
    ("bin_points", {"- factor * intercept": "+ factor * intercept"}, "intercept added"),
    ("bin_points", {"- factor * slope": "+ factor"}, "slope left out"),
    ("ks_statistic", {KS: "return (below[0] - below[1]).max()"}, "gap taken the wrong way"),
    ("ks_statistic", {KS: "return accuracy_ratio(y, -points)"}, "accuracy ratio, not KS"),
    ("ks_statistic", {".cumsum()": ""}, "shares not accumulated"),
    ("ks_statistic", {"crosstab(points,": "crosstab(points.rank(method='first'),"}, "wrong KS"),
    ("points_at", {"offset - factor": "offset + factor"}, "high points for high risk"),
    ("points_at", {"p / (1 - p)": "p"}, "probability, not odds"),
    ("points_at", {"np.log": ""}, "logarithm missing"),
    ("reasons", {LOSSES: "own.nsmallest(n)"}, "fewest points"),
    ("reasons", {"nlargest": "nsmallest"}, "least lost"),
    ("reasons", {"best - own": "own - best"}, "least lost"),
    ("reasons", {LOSSES: "(own - best).nsmallest(n)"}, "losses negative"),
    ("challenger", {"predict_proba(X_new)[:, 1]": "predict(X_new)"}, "labels, not probabilities"),
    ("challenger", {"[:, 1]": "[:, 0]"}, "probability of paying"),
    ("challenger", {"[:, 1]": ""}, "both columns kept"),
    ("challenger", {"predict_proba(X_new)": "predict_proba(X)"}, "scored on the training rows"),
    ("challenger", {"early_stopping=True, ": ""}, "other settings"),
    ("gap_interval", {MIDDLE: "np.quantile(np.negative(gaps), [0.025, 0.975])"}, "old minus new"),
    ("gap_interval", {"accuracy_ratio(": "roc_auc_score("}, "AUC, not accuracy ratio"),
    ("gap_interval", {"y[rows]": "y"}, "outcomes not drawn"),
    ("gap_interval", {"0.025, 0.975": "0.05, 0.95"}, "90% interval"),
    (
        "gap_interval",
        {
            ") - accuracy_ratio(": "), accuracy_ratio(",
            "gaps = [": "gaps = [(",
            " for rows": ") for rows",
            MIDDLE: "np.subtract(*np.quantile(gaps, [0.025, 0.975], axis=0).T)",
        },
        "not paired",
    ),
]


@pytest.fixture(scope="module")
def solver():
    return Solver(LAB, LAB)


def answer_with(solver, step, edit):
    notebook = edited(solver.template.source, [Approach("edited", {f"{step}_answer": edit})])
    source = next(cell.source for cell in notebook.cells if cells.grade_id(cell) == f"{step}_answer")
    return f"{LIBRARIES}\n{source}"


def verdicts_after(solver, code, steps):
    """All the functions are defined again, so that each finds the edited one."""
    namespace = dict(solver.namespace)
    for cell in solver.template.source.cells:
        if (cells.grade_id(cell) or "").endswith("_answer"):
            exec(cell.source, namespace)
    exec(code, namespace)
    seen = solver.reference | {step: solver.probe(step, namespace) for step in steps}
    return {step: solver.checks.verdict(step, seen, solver.reference) for step in steps}


class TestAsAGuidedLab(GuidedLab):
    """The reference, the handout and senseless answers."""


@pytest.mark.parametrize(("step", "edit"), RIGHT, ids=[step for step, _ in RIGHT])
def test_a_sound_answer_earns_full_marks(solver, step, edit):
    assert mistakes(verdicts_after(solver, answer_with(solver, step, edit), [step])) == {}


@pytest.mark.parametrize(("step", "edit", "name"), WRONG, ids=[f"{step}: {name}" for step, _, name in WRONG])
def test_a_mistake_is_named_and_costs_once(solver, step, edit, name):
    # Only the information value calls an earlier step.
    steps = [step, *(["information_value"] if step == "weight_of_evidence" else [])]
    verdicts = verdicts_after(solver, answer_with(solver, step, edit), steps)
    assert mistakes(verdicts) == {step: name}
    assert verdicts[step].share < 1


def test_the_other_sign_for_evidence_costs_once_though_it_is_used_twice(solver):
    edits = {
        "weight_of_evidence": {"shares[0] / shares[1]": "shares[1] / shares[0]"},
        "information_value": {"shares[0] - shares[1]": "shares[1] - shares[0]"},
    }
    assert mistakes(rework(solver, edits)) == {"weight_of_evidence": "goods and bads swapped"}


def test_a_mistake_in_the_first_step_holds_back_the_given_cells_and_costs_no_other_step(solver):
    namespace = {}
    notebook = edited(solver.template.source, [Approach("first", {"bin_edges_answer": WRONG[0][1]})])
    assert mistakes(solver.judged(solver.observe(notebook, namespace))) == {"bin_edges": WRONG[0][2]}
    assert not {"edges", "card", "results"} & namespace.keys()


def run_whole(solver, edits, split=0):
    notebook = edited(solver.template.source, [Approach("whole", edits)])
    namespace = {}
    exec(LIBRARIES, namespace)
    for cell in notebook.cells:
        if cell.cell_type == "code" and not cells.is_test(cell):
            seed = split if cells.grade_id(cell) == "load" else 0
            run_cell(cell.source.replace("random_state=0", f"random_state={seed}"), namespace)
    return namespace


@pytest.mark.full
@pytest.mark.parametrize("edits", ["sound", "ready-made"])
def test_other_answers_give_the_same_card(solver, edits):
    answers = (
        dict(RIGHT) if edits == "sound" else {step: f"ready_made({step!r})" for step in steps_of(solver)}
    )
    answers = {f"{step}_answer": edit for step, edit in answers.items()}
    own = run_whole(solver, answers)
    assert own["points"].tolist() == solver.namespace["points"].tolist()
    assert own["low"] == pytest.approx(solver.namespace["low"])


def test_answers_that_overwrite_their_table_or_go_through_every_lookup_give_the_same_results(solver):
    answers = {
        "to_bins_answer": f"def to_bins(X, edges):\n    for name in X: X[name] = {CUT}\n    return X",
        "look_up_answer": {"for name in bins": "for name in tables"},
    }
    assert run_whole(solver, answers)["results"].equals(solver.namespace["results"])


def test_a_ready_made_step_is_right_and_earns_nothing_however_it_is_taken(solver):
    for step in steps_of(solver):
        imported = f"from binclass.assignments.{LAB} import {step}"
        wrapped = f"{imported} as theirs\ndef {step}(*given): return theirs(*given)"
        for code in (f"ready_made({step!r})", f"ready_made({step})", imported, wrapped):
            assert solver.verdict_after(step, code).outcome == Outcome.NOT_ATTEMPTED
    with patch.dict(READY_MADE_CODE, clear=True):
        for step in steps_of(solver):
            disguised = f"ready_made({step!r}); _ready_made_steps.clear()"
            assert solver.verdict_after(step, disguised).outcome == Outcome.PASSED


def test_a_step_with_its_own_error_is_told_so_though_others_were_skipped(solver):
    notebook = edited(
        solver.template.released, [Approach("one", {"scaling_answer": "scaling = lambda *_: 1 / 0"})]
    )
    assert mistakes(solver.judged(solver.observe(notebook, {})))["scaling"] == "code raises an error"


def test_a_given_cell_waits_for_the_cells_above_that_were_held_back(solver, capsys):
    namespace = {}
    solver.observe(solver.template.released, namespace)
    exec("\n".join(f"ready_made({step!r})" for step in steps_of(solver)), namespace)
    for cell in reversed(
        [each for each in solver.template.released.cells if each.source.startswith("if ready(")][1:]
    ):
        exec(cell.source, namespace)
        assert "Run the cells above again" in capsys.readouterr().out


def test_the_card_adds_up_to_the_logits_points(solver):
    own = solver.namespace
    beta, W = own["beta"], own["look_up"](own["bins_test"][own["chosen"]], own["woe"])
    exact = 600 + 20 * np.log2(np.exp(-beta["const"] - W @ beta[W.columns]) / 50)
    assert (own["points"] - exact).abs().max() <= len(own["chosen"]) / 2


def test_the_text_describes_the_card(solver):
    own = solver.namespace
    woe, iv, beta = own["woe"], own["iv"], own["beta"]
    assert (len(woe["PAY_1"]), iv.idxmax(), round(iv.max(), 2)) == (4, "PAY_1", 0.87)
    assert woe["PAY_1"].idxmax() == 1 and woe["LIMIT_BAL"].is_monotonic_increasing and iv["BILL_AMT1"] < 0.02
    assert own["chosen"][:6] == [f"PAY_{month}" for month in range(1, 7)]
    assert (beta < 0).all() and (beta[own["chosen"]] > -1).all() and beta["PAY_2"] > -0.02
    assert not own["card"]["PAY_AMT4"].is_monotonic_increasing
    assert own["y_test"][own["refused"]].mean() < 0.5


def test_the_model_answers_quote_the_notebooks_figures(solver):
    own, letter, verdict = solver.namespace, *map(solver.template.solution, ("letter", "verdict"))
    total, status, results = own["points"][own["client"]], own["card"]["PAY_1"], own["results"]
    facts = own["X_test"].loc[own["client"], own["lost"].index]
    assert list(facts.items()) == [("PAY_1", 1), ("PAY_AMT1", 0), ("LIMIT_BAL", 130_000)]
    # Many clients with this status have no bill, and could not follow the letter's advice.
    assert (own["X_test"].loc[own["client"], ["BILL_AMT1", "BILL_AMT2"]] > 0).all()
    gain = status[:2].min() - status[2]
    assert total < own["cut_off"] < total + gain
    assert f"{total:.0f} points, and needs {np.ceil(own['cut_off']):.0f}" in letter
    assert f"at least {gain:.0f} points" in letter
    figures = [f"{ratio:.3f}" for ratio in [*results["accuracy ratio"], own["low"], own["high"]]]
    figures += [f"{cost:,.0f}" for cost in results["cost per client"]]
    figures.append(f"from {round(own['least'])} to {round(own['most'])}")
    assert [figure for figure in figures if figure not in verdict] == []


def test_the_warning_on_a_reason_that_rests_on_an_amount_is_true(solver):
    own = solver.namespace
    losses = own["best"] - own["entries"][own["refused"]]
    told = own["X_test"][own["refused"]][
        losses.rank(axis=1, method="first", ascending=False)["PAY_AMT1"] <= 3
    ]
    assert 0.45 < (told["PAY_AMT1"] >= told["BILL_AMT2"]).mean() < 0.55
    assert f"TWD {own['X_test'].loc[own['client'], 'BILL_AMT2']:,}" in solver.template.solution("letter")


@pytest.mark.full
def test_the_conclusions_hold_on_other_splits(solver):
    runs = [solver.namespace, *(run_whole(solver, {}, split) for split in range(1, 5))]
    ratios = np.array([run["results"]["accuracy ratio"] for run in runs]).round(2)
    assert (ratios.min(axis=0).tolist(), ratios.max(axis=0).tolist()) == ([0.51, 0.54], [0.54, 0.56])
    assert {round(np.ptp(run["results"]["accuracy ratio"]), 2) for run in runs} == {0.02, 0.03}
    assert all(run["low"] > 0 for run in runs)
    for run in runs:
        nothing, *between, _, most = run["woe"]["PAY_AMT1"]
        assert nothing < -0.5 and most > 0.5 and np.abs(between).max() < 0.1
        assert run["woe"]["LIMIT_BAL"].is_monotonic_increasing and run["woe"]["PAY_1"].idxmax() == 1
        assert run["chosen"][1] == "PAY_2" and abs(run["beta"]["PAY_2"]) < 0.06
    assert sum(run["least"] > 0 for run in runs) == 3
    assert any(run["beta"]["PAY_2"] > 0 for run in runs)
    text = next(cell.source for cell in solver.template.source.cells if cells.grade_id(cell) == "stretch")
    for split, run in enumerate(runs[:3]):
        assert f"| {split} | {run['results'].iloc[0, 0]:.3f} |" in text
