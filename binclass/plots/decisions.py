"""Figures for lecture 4: what a threshold does, and what it costs."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn import metrics

from binclass.plots import BLUE, GREY, INK, ORANGE, evaluation
from binclass.plots.drawing import BESIDE

OUTCOMES = ("pays", "defaults")
PROBABILITY = r"Predicted probability of default $\hat p$"


def probabilities_by_class(y: ArrayLike, p: ArrayLike, ax: Axes | None = None) -> None:
    """Histograms of the predicted probabilities: payers above the axis, defaulters below it."""
    ax = ax or plt.subplots()[1]
    edges = np.linspace(0, 1, 51)
    for label, sign, color in [(0, 1, BLUE), (1, -1, ORANGE)]:
        counts, _ = np.histogram(np.asarray(p)[np.asarray(y) == label], edges)
        name = f"{OUTCOMES[label]} ($y = {label}$)"
        ax.bar(edges[:-1], sign * counts, np.diff(edges), align="edge", color=color, label=name)
    ax.axhline(0, color=INK, linewidth=0.8)
    ax.yaxis.set_major_formatter(lambda count, _: f"{abs(count):,.0f}")
    ax.set(xlim=(0, 1), xlabel=PROBABILITY, ylabel="Clients", title="Predictions, by what happened next")
    ax.legend(loc="upper right")


def threshold(y: ArrayLike, p: ArrayLike, tau: float, matrix: ArrayLike) -> None:
    """The two histograms cut at `tau`, beside the confusion matrix that results."""
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), width_ratios=[3, 2])
    probabilities_by_class(y, p, left)
    left.axvspan(tau, 1, color=GREY, alpha=0.15, linewidth=0, zorder=0)
    left.axvline(tau, color=INK, linewidth=1.5)
    left.set_title(f"Flag the shaded clients: τ = {tau:.2f}")
    evaluation.confusion(matrix, OUTCOMES, ax=right)
    plt.show()


def metrics_by_threshold(table: pd.DataFrame) -> None:
    """One line for each column of a table of metrics that is indexed by the threshold."""
    ax = table.plot(style=["-", "--", "-.", ":", "-"], xlim=(0, table.index.max()), ylim=(0, 1.02))
    ax.set(xlabel="Threshold τ", ylabel="Value on the test clients")
    ax.set_title("No threshold is best on every metric")
    ax.legend(**BESIDE)


def two_populations(y: ArrayLike, p: ArrayLike, weightings: Mapping[str, ArrayLike]) -> None:
    """ROC and precision-recall curves of the same predictions, under two named weightings of the rows."""
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8))
    for (name, weight), color, dashes in zip(weightings.items(), [BLUE, ORANGE], ["-", "--"], strict=True):
        false_positive_rate, recall, _ = metrics.roc_curve(y, p, sample_weight=weight)
        area = metrics.auc(false_positive_rate, recall)
        left.plot(false_positive_rate, recall, color=color, label=f"{name} (AUC {area:.3f})", ls=dashes)
        precision, recall, _ = metrics.precision_recall_curve(y, p, sample_weight=weight)
        area = metrics.average_precision_score(y, p, sample_weight=weight)
        right.plot(recall[:-1], precision[:-1], color=color, label=f"{name} (AP {area:.3f})", ls=dashes)
        right.axhline(np.average(np.asarray(y), weights=np.asarray(weight)), color=color, ls=":", linewidth=1)
    left.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    left.set(xlabel="False positive rate", ylabel="Recall", title="The ROC curve does not move")
    right.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1.02), title="The precision-recall curve falls")
    left.legend(loc="lower right")
    right.legend(loc="upper right")


def expected_costs(c_fp: float, c_fn: float) -> None:
    """The expected cost of each action for one client, against the probability of default."""
    _, ax = plt.subplots()
    p = np.linspace(0, 0.6, 601)
    flag, leave = (1 - p) * c_fp, p * c_fn
    ax.plot(p, np.minimum(flag, leave), color="#DDDDDD", linewidth=9, label="the cheaper action")
    ax.plot(p, leave, color=BLUE, label=r"leave alone: $p\,c_{FN}$")
    ax.plot(p, flag, "--", color=ORANGE, label=r"flag: $(1-p)\,c_{FP}$")
    crossing = c_fp / (c_fp + c_fn)
    evaluation.mark(ax, crossing, crossing * c_fn, f"p = {crossing:.3f}", (-36, 14))
    ax.set(xlabel="Probability of default $p$", ylabel="Expected cost (TWD)")
    ax.set(xlim=(0, p[-1]), title="Two actions for one client")
    ax.legend()


def cost_by_threshold(costs: pd.Series, marked: Mapping[str, tuple[float, float]]) -> None:
    """Cost per client against the threshold, with named (threshold, cost) points marked."""
    _, ax = plt.subplots()
    ax.plot(costs.index, costs)
    for name, (tau, cost) in marked.items():
        evaluation.mark(ax, tau, cost, name)
    ax.margins(y=0.12)
    ax.set(xlabel="Threshold τ", ylabel="Cost per client (TWD)", xlim=(0, 1))
    ax.set_title("What each threshold would have cost")


def cap_curve(flagged: ArrayLike, recall: ArrayLike, default_rate: float, accuracy_ratio: float) -> None:
    """Recall against the share of clients flagged, between the curves of guessing and of a perfect model."""
    _, ax = plt.subplots(figsize=(5.6, 4.2))
    corners = [0, default_rate, 1]
    ax.fill_between(corners, corners, [0, 1, 1], color=GREY, alpha=0.15, linewidth=0)
    ax.fill_between(flagged, flagged, recall, color=BLUE, alpha=0.25, linewidth=0)
    ax.plot(corners, [0, 1, 1], ":", color=INK, linewidth=1.5, label="perfect model")
    ax.plot(flagged, recall, color=BLUE, label="logit")
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="guessing")
    ax.set(xlabel="Share of all clients flagged, riskiest first", ylabel="Share of defaulters found (recall)")
    ax.set_title(f"The CAP curve: the blue area is {accuracy_ratio:.0%} of the triangle")
    ax.legend(loc="lower right")
