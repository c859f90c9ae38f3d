"""The figures of lecture 6: neighbours, trees, forests and kernels."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from binclass.plots import CLASS_COLORS, GREEN, GREY, INK, PURPLE, RED, drawing
from binclass.plots.drawing import BOXED, PROBABILITY_COLORS, Curve


def _points(ax: Axes, X: NDArray, y: NDArray, size: float = 11) -> None:
    drawing.outlined_points(ax, X, y, ("y = 0", "y = 1"), size)
    ax.set(xlabel="$X_1$", ylabel="$X_2$", xlim=(-2.6, 2.6), ylim=(-2.9, 2.9))
    ax.label_outer()


def regions(
    X: NDArray,
    y: NDArray,
    models: Mapping[str, Any],
    error: Callable[[Any], float],
    columns: int | None = None,
    rows: str = "test",
) -> None:
    """Each fitted model's regions, with its `error` on the set that `rows` names."""
    titles = [f"{name}\n{rows} error {error(model):.1%}" for name, model in models.items()]
    alone = len(models) == 1
    height = 3.8 if alone else 2.7 if columns or len(models) > 3 else 3.1
    axes = drawing.plane_panels(titles, height, columns)
    for ax, model in zip(axes, models.values(), strict=True):
        _points(ax, X, y, size=28 if alone else 11)
        drawing.decision_regions(ax, model.predict, resolution=160)
    if alone:
        axes[0].legend(loc="lower left", **BOXED)


def averaging(X: NDArray, y: NDArray, trees: Sequence[Any]) -> None:
    """Two trees of a forest, and the average of all of them."""
    axes = drawing.plane_panels(["One tree", "Another tree", f"The average of {len(trees)}"], height=2.9)
    for ax, group in zip(axes, [trees[:1], trees[1:2], trees], strict=True):
        _points(ax, X, y)
        across, up, p = drawing.over_view(ax, _mean_vote(group), resolution=160)
        ax.contourf(across, up, p, np.linspace(0, 1, 12), cmap=PROBABILITY_COLORS, alpha=0.4)
        ax.contour(across, up, p >= 0.5, [0.5], colors=INK, linewidths=1)


def _mean_vote(trees: Sequence[Any]) -> Curve:
    return lambda points: np.mean([tree.predict(points) for tree in trees], axis=0)


def distances(profiles: pd.DataFrame) -> None:
    """The points at distance 1 from the origin, and some clients' bills month by month."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.6, 3.1), width_ratios=[1, 1.5])
    angle = np.linspace(0, 2 * np.pi, 201)
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    for name, metric, style in [("Euclidean", "euclidean", "-"), ("Manhattan", "cityblock", "--")]:
        edge = circle / cdist(circle, [[0, 0]], metric)
        left.plot(edge[:, 0], edge[:, 1], style, color=INK, linewidth=1.5, label=name)
    left.set(title="Points at distance 1", xlabel="gap in $X_1$", ylabel="gap in $X_2$", aspect="equal")
    left.legend(loc="center", fontsize=9)
    for name, color, marker in zip(profiles.index, [GREEN, PURPLE, RED], "os^", strict=True):
        right.plot(profiles.columns, profiles.loc[name], color=color, marker=marker, label=f"client {name}")
    right.set(title="Who is nearest to A?", xlabel="month", ylabel="bill (thousands)")
    right.set_xticks(profiles.columns)
    right.legend()


def splitting(impurities: Mapping[str, Curve], gains: pd.Series) -> None:
    """Impurity against the share of positives, and the gain from each cut of one feature."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.8, 3))
    drawing.draw_curves(left, np.linspace(0, 1, 401), impurities)
    left.set(title="How mixed is a group?", xlabel="share p with y = 1", ylabel="impurity")
    left.legend(loc="lower center")
    right.bar(gains.index, gains, width=0.6, color=np.where(gains == gains.max(), GREEN, GREY))
    right.set(title="Which cut helps most?", xlabel=f"cut in {gains.name}", ylabel="fall in Gini impurity")
    right.set_xticks(gains.index)


def depth_errors(errors: pd.DataFrame) -> None:
    """Training and test error against the depth in the index."""
    _, ax = plt.subplots(figsize=(6.4, 2.8))
    for name, color, style in zip(errors, [GREY, RED], ["s--", "o-"], strict=True):
        ax.plot(errors.index, errors[name], style, color=color, markersize=4, label=name)
    ax.set(xlabel="greatest depth allowed", ylabel="error rate", xticks=errors.index[1::2])
    ax.set_title("Only the training error falls to zero")
    ax.legend()


def importances(table: pd.DataFrame, highlight: str) -> None:
    """One panel of bars for each measure of importance."""
    figure, _ = plt.subplots(1, table.shape[1], figsize=(8.6, 2.8), sharey=True)
    figure.suptitle(f"How important is {highlight}? Two measures disagree", fontsize=11, fontweight="bold")
    table = table.sort_values(table.columns[-1])
    for ax, name in zip(figure.axes, table, strict=True):
        ax.barh(table.index, table[name], color=np.where(table.index == highlight, RED, GREY))
        ax.locator_params(axis="x", nbins=5)
        ax.set_xlabel(name)


def lifting(length: NDArray, y: NDArray, beta: NDArray) -> None:
    """One feature on its own, then against its square, where the line `beta` can cut out the middle."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.8, 3.2))
    names, label = ("other species", "versicolor"), "petal length (standardised)"
    groups = [length[y == 0], length[y == 1]]
    left.hist(groups, bins=20, stacked=True, color=CLASS_COLORS[:2], label=list(names))
    left.set(title="No single cut works", xlabel=label, ylabel="flowers")
    left.legend()
    drawing.outlined_points(right, np.column_stack([length, length**2]), y)
    drawing.boundary_line(right, beta, linewidth=1.5)
    right.set(title="Add the square, and a line does", xlabel=label, ylabel="its square")
