"""The figures of lecture 5: losses, and the straight boundaries that they choose."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from numpy.typing import NDArray

from binclass.plots import GREEN, GREY, INK, PURPLE, RED, drawing
from binclass.plots.drawing import BOXED, Curve, boundary_line, legend_below

Lines = Mapping[str, NDArray]

SPECIES = ("setosa (y = 0)", "versicolor (y = 1)")
VIEW = 3.2
# Blue and orange are taken by the classes.
LOSS_STYLES: dict[str, dict[str, Any]] = {
    "squared": {"color": PURPLE, "linestyle": "-."},
    "logistic": {"color": GREEN, "linestyle": "-"},
    "hinge": {"color": RED, "linestyle": "--"},
}


def _flowers(ax: Axes, X: NDArray, y: NDArray, names: Sequence[str] = ("", ""), shared: bool = True) -> None:
    drawing.outlined_points(ax, X, y, names)
    ax.set(xlabel="sepal length (standardised)", ylabel="sepal width (standardised)")
    ax.set(xlim=(-VIEW, VIEW), ylim=(-VIEW, VIEW), aspect="equal")
    if shared:
        ax.label_outer()


def _loss_lines(ax: Axes, betas: Lines) -> None:
    for name, beta in betas.items():
        boundary_line(ax, beta, label=name, **LOSS_STYLES[name])


def _ring(ax: Axes, points: NDArray, size: float, label: str = "") -> None:
    across, up = np.atleast_2d(points).T
    ax.scatter(across, up, s=size, facecolor="none", edgecolor=INK, linewidth=1, label=label, zorder=4)


def regions(X: NDArray, y: NDArray, models: Mapping[str, Any]) -> None:
    """Each fitted model's two regions."""
    axes = drawing.plane_panels(list(models), height=4)
    for ax, model in zip(axes, models.values(), strict=True):
        _flowers(ax, X, y, SPECIES)
        drawing.decision_regions(ax, model.predict, resolution=400)
    legend_below(axes[0])


def candidates(X: NDArray, y: NDArray, betas: NDArray) -> None:
    """Many lines through the same flowers."""
    _, ax = plt.subplots(figsize=(6.4, 4.2))
    _flowers(ax, X, y, SPECIES)
    for beta in betas:
        boundary_line(ax, beta, color=INK, linewidth=0.6, alpha=0.35)
    ax.set_title(f"{len(betas)} lines that make no mistakes")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def losses(values: Mapping[str, Curve], slopes: Mapping[str, Curve]) -> None:
    """Each loss, and its slope, against the margin."""
    _, (left, right) = plt.subplots(1, 2, figsize=(9.2, 3.6))
    m = np.linspace(-3, 4, 701)
    left.plot(m, m < 0, color=GREY, linewidth=1.5, label="0–1")
    for name in values:
        left.plot(m, values[name](m), label=name, **LOSS_STYLES[name])
        right.plot(m, slopes[name](m), **LOSS_STYLES[name])
    left.set(title="What an observation costs", ylabel="loss L(m)", ylim=(-0.15, 5))
    right.set(title="How hard it pulls", ylabel="slope dL/dm", ylim=(-3, 3))
    for ax in (left, right):
        ax.axvspan(-3, 0, color=GREY, alpha=0.12, linewidth=0)
        ax.set(xlabel="margin m (shaded: misclassified)", xlim=(-3, 4))
    legend_below(left)


def descent(X: NDArray, y: NDArray, costs: Lines, betas: Lines) -> None:
    """The objective after each epoch, and the lines at the end."""
    _, (left, right) = plt.subplots(1, 2, figsize=(9.2, 4), width_ratios=[1.25, 1])
    for name, path in costs.items():
        left.plot(np.arange(1, len(path) + 1), path, **LOSS_STYLES[name])
    left.set(title="The descent", xlabel="epoch (log scale)", ylabel="objective J", xscale="log")
    left.xaxis.set_major_formatter("{x:g}")
    _flowers(right, X, y, shared=False)
    _loss_lines(right, betas)
    right.set_title("Where it ends")
    legend_below(right)


def outliers(cases: Mapping[str, NDArray], y: NDArray, row: int, fit: Callable[..., Lines]) -> None:
    """For each version of X, the lines that `fit` gives. An arrow points to `row` if it is out of view."""
    axes = drawing.plane_panels(list(cases), height=3.7)
    for ax, X in zip(axes, cases.values(), strict=True):
        _flowers(ax, X, y)
        _loss_lines(ax, fit(X, y))
        point = X[row]
        if np.abs(point).max() < VIEW:
            _ring(ax, point, size=130)
        else:
            tip = point.clip(-VIEW, VIEW)
            tail = tip - 0.9 * point / np.linalg.norm(point)
            ax.annotate("", tuple(tip), tuple(tail), arrowprops={"color": INK, "width": 1, "headwidth": 7})
    legend_below(axes[0])


def rotation(turns: pd.DataFrame, true_length: float) -> None:
    """How far each line has turned, against the recorded length in the index."""
    _, ax = plt.subplots(figsize=(7, 3.4))
    for name in turns:
        ax.plot(turns.index, turns[name], label=name, **LOSS_STYLES[name])
    ax.axvline(true_length, color=GREY, linewidth=1, linestyle=":", label="true length")
    ax.set(xscale="log", xlabel="recorded sepal length of one flower (cm, log scale)")
    ax.set(ylabel="turn of the boundary (degrees)", xticks=[0.5, 1, 2, 5, 10, 20, 50])
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_title("How far one mistyped flower turns each line")
    ax.xaxis.set_minor_locator(NullLocator())
    ax.legend(loc="upper left", ncols=2)


def imbalance(X: NDArray, y: NDArray, kept: NDArray, fits: Mapping[str, Lines]) -> None:
    """Lines fitted to the rows `kept`, with the other rows drawn faintly."""
    axes = drawing.plane_panels(list(fits), height=4.1)
    for ax, betas in zip(axes, fits.values(), strict=True):
        across, up = np.delete(X, kept, axis=0).T
        ax.scatter(across, up, s=20, marker="^", c="white", ec=GREY, lw=0.6, label="versicolor left out")
        _flowers(ax, X[kept], y[kept])
        _loss_lines(ax, betas)
    legend_below(axes[0])


def corridors(X: NDArray, y: NDArray, machines: Mapping[str, Any]) -> None:
    """Each linear SVM's boundary, the edges of its corridor, and its support vectors."""
    axes = drawing.plane_panels(list(machines), height=3.7)
    for ax, machine in zip(axes, machines.values(), strict=True):
        _flowers(ax, X, y)
        beta = np.r_[machine.intercept_, machine.coef_[0]]
        boundary_line(ax, beta, label="score 0", linewidth=1.5)
        boundary_line(ax, beta, score=1, linewidth=1, linestyle="--", label="score ±1")
        boundary_line(ax, beta, score=-1, linewidth=1, linestyle="--")
        _ring(ax, machine.support_vectors_, label="support vector", size=70)
    legend_below(axes[0])


def best_scores(p: NDArray, scores: Lines) -> None:
    """The score that minimises each expected loss, against the true probability."""
    _, ax = plt.subplots(figsize=(7, 3.3))
    for name, z in scores.items():
        ax.plot(p, z, label=name, **LOSS_STYLES[name])
    ax.set(xlabel="true probability p that y = 1", ylabel="best score z", title="What each loss aims at")
    ax.legend()


def policies(X: pd.DataFrame, y: pd.Series, beta: NDArray, cutoffs: Mapping[str, float]) -> None:
    """A sample of clients, spread sideways so that they can be seen, and a line for each cut-off."""
    shown = X.sample(700, random_state=0)
    spread = np.random.default_rng(0).uniform(-0.12, 0.12, len(shown))
    points = shown.to_numpy(dtype=float) + np.outer(spread, [1, 0])
    _, ax = plt.subplots(figsize=(7.6, 3.8))
    drawing.outlined_points(ax, points, y[shown.index], ("paid", "defaulted"), size=16)
    ax.set(xlabel="months late (spread a little sideways)", ylabel="credit limit (TWD, log scale)")
    limits = [10_000, 40_000, 160_000, 640_000]
    ax.set_yticks(np.log2(np.divide(limits, 10_000)), [f"{limit:,}" for limit in limits])
    ax.set(xlim=(-0.6, 4.4), title="The costs move the line, and do not turn it")
    for (name, cutoff), style in zip(cutoffs.items(), ["--", "-"], strict=True):
        boundary_line(ax, beta, score=cutoff, label=name, linestyle=style, zorder=5)
    ax.legend(loc="upper right", **BOXED)
