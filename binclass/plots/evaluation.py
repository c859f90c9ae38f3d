"""Pictures of how well a classifier does: confusion matrix, ROC curve and calibration."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn import metrics

from binclass.plots import GREY, INK, SKY

CELL_NAMES = [["true negatives", "false positives"], ["false negatives", "true positives"]]
COUNT_COLORS = LinearSegmentedColormap.from_list("count", ["#F7FBFE", SKY])


def confusion(
    matrix: ArrayLike, labels: Sequence[str] = ("0", "1"), title: str = "", ax: Axes | None = None
) -> None:
    """Draw a 2 × 2 matrix of counts that has the truth in rows and the negative class first."""
    counts = np.asarray(matrix)
    if counts.shape != (2, 2):
        raise ValueError(f"A binary confusion matrix has shape (2, 2), but this one has {counts.shape}.")
    ax = ax or plt.subplots(figsize=(4.4, 3.6))[1]
    ax.imshow(counts, cmap=COUNT_COLORS, vmin=0, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        ax.text(column, row, f"{count:,.0f}", ha="center", va="bottom", size=15, weight="bold", color=INK)
        ax.text(column, row + 0.06, CELL_NAMES[row][column], ha="center", va="top", size=9, color=INK)
    ax.set_xticks([0, 1], labels)
    ax.set_yticks([0, 1], labels, rotation=90, va="center")
    ax.set(xlabel="Predicted", ylabel="Truth", title=title)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)


def roc(y: ArrayLike, scores: Mapping[str, ArrayLike], ax: Axes | None = None) -> None:
    """Draw the ROC curve of each named model's scores, with its area in the legend."""
    ax = ax or plt.subplots(figsize=(4.8, 4.2))[1]
    for name, score in scores.items():
        false_positive_rate, recall, _ = metrics.roc_curve(y, score)
        ax.plot(false_positive_rate, recall, label=f"{name} (AUC {metrics.roc_auc_score(y, score):.3f})")
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="guessing")
    ax.set(xlabel="False positive rate", ylabel="Recall (true positive rate)", title="ROC curve")
    ax.legend(loc="lower right")


def calibration(
    y: ArrayLike, probabilities: Mapping[str, ArrayLike], bins: int = 10, ax: Axes | None = None
) -> None:
    """Draw observed against predicted frequency in bins of about equal count, with 95% Wilson intervals."""
    ax = ax or plt.subplots(figsize=(4.8, 4.2))[1]
    for name, probability in probabilities.items():
        cases = pd.DataFrame({"y": np.asarray(y), "p": np.asarray(probability)})
        # Tied probabilities share a rank, and so a bin.
        groups = cases.groupby(np.ceil(cases.p.rank() * bins / len(cases)))
        observed = groups.y.mean().to_numpy()
        intervals = [binomtest(int(g.y.sum()), len(g)).proportion_ci(method="wilson") for _, g in groups]
        errors = np.abs(np.transpose(intervals) - observed)
        ax.errorbar(groups.p.mean(), observed, errors, marker="o", markersize=4, linewidth=1.5, label=name)
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="perfect calibration")
    ax.set(xlabel="Mean predicted probability", ylabel="Observed share of positives", title="Calibration")
    ax.legend(loc="upper left")


def mark(ax: Axes, x: float, y: float, text: str, offset: tuple[float, float] = (8, -12)) -> None:
    """Mark one point of a curve, and label it `offset` points away."""
    ax.plot(x, y, "o", color=INK, markerfacecolor="white", markeredgewidth=1.5, zorder=5)
    ax.annotate(text, (x, y), offset, textcoords="offset points", color=INK)
