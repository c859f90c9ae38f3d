"""The labs' figures. Those drawn by `when_ready` name their parameters after the notebook's variables."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike
from statsmodels.stats.proportion import proportion_confint

from binclass.assignments.credit_labs.accounts import PAPER, groups
from binclass.checks.labelled import labelled_numbers, labelled_table
from binclass.plots import BLUE, GREY, INK, ORANGE, SKY, evaluation

POLICY_NAMES = {
    "nobody": "freeze nobody",
    "everybody": "freeze everybody",
    "late": "freeze the late",
    "paper": "the paper's logit",
    "scorecard": "your scorecard",
}


def gains(y: ArrayLike) -> float:
    """Draw the gains curve of outcomes listed riskiest first, and return the ratio of its two areas."""
    outcomes = np.asarray(y)
    called = np.linspace(0, 1, len(outcomes) + 1)
    model, perfect = (
        np.r_[0, order.cumsum()] / outcomes.sum() for order in (outcomes, np.sort(outcomes)[::-1])
    )
    _, ax = plt.subplots(figsize=(6, 3.8))
    ax.plot(called, perfect, ":", color=INK, label="a perfect ranking")
    ax.plot(called, model, "o-", color=BLUE, label="the model")
    ax.plot(called, called, "--", color=GREY, linewidth=1, label="guessing")
    ax.fill_between(called, called, model, color=SKY, alpha=0.5, linewidth=0, label="A")
    ax.fill_between(called, model, perfect, color=ORANGE, alpha=0.2, linewidth=0, label="B")
    ax.set(xlabel="Share of clients, riskiest first", ylabel="Share of defaulters found")
    ax.set_title("The area ratio is A / (A + B)")
    ax.legend(loc="lower right")
    return float(np.trapezoid(model - called, called) / np.trapezoid(perfect - called, called))


def credit_report(
    test: pd.DataFrame,
    p_paper: ArrayLike,
    p_hat: ArrayLike,
    matrix: ArrayLike,
    costs: Any,
    audit: pd.DataFrame,
) -> None:
    """Lab 2's results on one page."""
    prices = pd.Series(labelled_numbers(costs, "costs", list(POLICY_NAMES)), list(POLICY_NAMES.values()))
    figure, ((ranking, counts), (money, fairness)) = plt.subplots(2, 2, figsize=(10, 7.4))
    forecasts = {"the paper's logit": np.ravel(p_paper), "your scorecard": np.ravel(p_hat)}
    evaluation.roc(test["default"], forecasts, ranking)
    evaluation.confusion(matrix, ["pays", "defaults"], "Your decisions", counts)
    counts.set(xticks=counts.get_xticks(), xticklabels=["lend on", "freeze"], xlabel="Decision")
    bars = money.barh(prices.index, prices, color=[GREY, GREY, GREY, BLUE, ORANGE])
    money.bar_label(bars, fmt="{:,.0f}", padding=3)
    money.set(xlabel="Cost per client (TWD)", title="What each policy costs", xlim=(0, 1.15 * prices.max()))
    money.invert_yaxis()
    money.grid(False)
    _error_rates(test, audit, fairness)
    figure.suptitle(f"Card default: results on {len(test):,} test clients", weight="bold", size=13)


def _as_shares(rates: np.ndarray) -> np.ndarray:
    return rates / 100 if rates.max() > 1 else rates


def _error_rates(test: pd.DataFrame, audit: pd.DataFrame, ax: Axes) -> None:
    members = groups(test)
    columns = ["false positive rate", "false negative rate"]
    rates = _as_shares(labelled_table(audit, "audit", list(members), columns))
    for outcome, label, marker, color in [
        (0, "payers frozen", "o", INK),
        (1, "defaulters missed", "^", GREY),
    ]:
        sizes = np.array([np.sum(test["default"][each] == outcome) for each in members.values()])
        rate = rates[:, outcome]
        errors = np.abs(np.array(proportion_confint(rate * sizes, sizes, method="wilson")) - rate)
        rows = np.arange(len(rate)) + 0.3 * outcome - 0.15
        ax.errorbar(rate, rows, xerr=errors, fmt=marker, color=color, linewidth=1.5, label=label)
    ax.set_yticks(range(len(members)), list(members))
    ax.set(xlabel="Error rate, with 95% interval", title="Who bears the errors")
    ax.set_ylim(len(members) + 0.3, -0.7)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    ax.legend(loc="lower center", ncols=2)


def tuning_curves(searches: Mapping[str, Any]) -> None:
    """For each search, every candidate's score in each fold and on average."""
    _, axes = plt.subplots(2, 3, figsize=(10, 5.6), sharey=True)
    for ax, (name, search) in zip(axes.flat, searches.items(), strict=True):
        results = pd.DataFrame(search.cv_results_)
        metric = search.refit if search.multimetric_ else "score"
        ax.plot(results.filter(regex=rf"split\d+_test_{metric}$").to_numpy(), color=SKY, linewidth=0.8)
        ax.plot(results[f"mean_test_{metric}"], "o-", color=BLUE)
        ax.plot(search.best_index_, search.best_score_, "*", color=ORANGE, markersize=15, markeredgecolor=INK)
        ax.set_xticks(results.index, ["\n".join(map(str, each.values())) for each in results.params])
        ax.set(title=name, xlabel=", ".join(key.rpartition("__")[2] for key in search.best_params_))
        ax.margins(x=0.1)
    for ax in axes[:, 0]:
        ax.set_ylabel("AUC on held-out folds")


def league_table(results: pd.DataFrame, intervals: pd.DataFrame, gaps: pd.DataFrame) -> None:
    """Lab 3's results: each area ratio beside the paper's, and each model's lead over the logit."""
    models = ["logit", "knn", "tree", "forest", "svm", "network"]
    ratios = pd.Series(_as_shares(labelled_table(results, "results", models, ["area ratio"]))[:, 0], models)
    ratios = ratios.sort_values()
    rivals = ratios.drop("logit")
    own = labelled_table(intervals, "intervals", list(ratios.index), ["low", "high"])
    paired = labelled_table(gaps, "gaps", list(rivals.index), ["low", "high"])
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.9), sharey=True)
    left.hlines(ratios.index, *own.T, color=BLUE)
    left.plot(ratios, ratios.index, "o", color=BLUE, label="yours, with 95% interval")
    paper = PAPER["area ratio"]
    left.plot(paper, paper.index, "x", color=INK, markeredgewidth=2, label="Yeh and Lien (2009)")
    left.set(xlabel="Area ratio on the test clients", title="Each model on its own")
    right.axvline(0, color=GREY, linestyle="--", linewidth=1)
    right.hlines(rivals.index, *paired.T, color=BLUE)
    right.plot(rivals - ratios["logit"], rivals.index, "o", color=BLUE)
    right.set(xlabel="Area ratio minus the logit's", title="Paired with the logit")
    figure.legend(loc="outside lower center", ncols=2)
