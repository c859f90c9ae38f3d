"""Figures for lecture 7: neurons, layers, activations and training."""

from collections.abc import Mapping, Sequence
from itertools import pairwise, product

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from binclass.plots import BLUE, CLASS_COLORS, CLASS_MARKERS, GREEN, GREY, INK, PURPLE, RED
from binclass.plots.drawing import BESIDE, PROBABILITY_COLORS, Curve, legend_below, outlined_points

LENGTHS = np.linspace(0.8, 7.2, 300)
CLASSES = ["other species", "versicolor"]


def petal_curves(length: NDArray, y: NDArray, curves: Mapping[str, Curve], title: str) -> None:
    """Versicolor against petal length, under some curves. The last curve is drawn boldest."""
    _, ax = plt.subplots(figsize=(7.6, 3))
    outlined_points(ax, np.column_stack([length, y]), y, CLASSES)
    *parts, (name, whole) = curves.items()
    for (label, part), color in zip(parts, [GREEN, PURPLE], strict=False):
        ax.plot(LENGTHS, part(LENGTHS), "--", color=color, linewidth=1.5, label=label)
    ax.plot(LENGTHS, whole(LENGTHS), color=INK, label=name)
    ax.set(xlabel="petal length (cm)", ylabel="probability of versicolor", title=title)
    ax.legend(**BESIDE)


def diagram(sizes: Sequence[int]) -> None:
    """A fully connected network with the given number of units in each layer."""
    _, ax = plt.subplots(figsize=(7, 3.2))
    heights = [np.arange(size) - (size - 1) / 2 for size in sizes]
    top, last = max(sizes) / 2, len(sizes) - 1
    for layer, (before, after) in enumerate(pairwise(heights), 1):
        for ends in product(before, after):
            ax.plot([layer - 1, layer], ends, color=GREY, linewidth=0.8, zorder=1)
        shape = rf"$W^{{({layer})}}$: ${len(after)} \times {len(before)}$"
        ax.text(layer - 0.5, -top - 0.1, shape, ha="center", va="top", fontsize=11)
    for layer, units in enumerate(heights):
        role, color = {0: ("inputs", BLUE), last: ("output", RED)}.get(layer, ("hidden", GREEN))
        ax.scatter(np.full(len(units), layer), units, s=520, c="white", ec=color, lw=2.5, zorder=2)
        label = f"{role}\n" + rf"$Z^{{({layer})}}$: ${len(units)} \times N$"
        ax.text(layer, top + 0.05, label, ha="center", fontsize=11)
    ax.set(xlim=(-0.35, last + 0.35), ylim=(-top - 0.6, top + 1))
    ax.set_title(f"A network with layers of {', '.join(map(str, sizes[:-1]))} and {sizes[-1]} units")
    ax.axis("off")


def activations(functions: Mapping[str, tuple[Curve, Curve]]) -> None:
    """Up to seven activation functions, each with its derivative."""
    _, axes = plt.subplots(2, 4, figsize=(9, 4.4), sharey=True)
    *panels, key = axes.flat
    # The two sides are drawn apart, so that a jump at 0 shows as a jump.
    sides = [np.linspace(-3, -1e-9, 100), np.linspace(1e-9, 3, 100)]
    for ax, (name, (function, slope)) in zip(panels, functions.items(), strict=False):
        for scores in sides:
            ax.plot(scores, function(scores), color=BLUE, label="activation $f(s)$")
            ax.plot(scores, slope(scores), "--", color=RED, linewidth=1.6, label="derivative $f'(s)$")
        ax.set(title=name, xlabel="score $s$", ylim=(-2, 3))
    for ax in axes[:, 0]:
        ax.set(ylabel="value")
    key.legend(handles=panels[0].lines[:2], loc="center")
    key.axis("off")


def species_probabilities(length: NDArray, species: NDArray, predict: Curve, names: Sequence[str]) -> None:
    """Each species' probability against petal length, with the flowers along the bottom."""
    _, ax = plt.subplots(figsize=(7.6, 3))
    for label, (name, curve) in enumerate(zip(names, predict(LENGTHS), strict=True)):
        own, color = length[species == label], CLASS_COLORS[label]
        ax.plot(LENGTHS, curve, color=color)
        row = np.full(len(own), -0.07 - 0.06 * label)
        ax.scatter(own, row, s=14, color=color, marker=CLASS_MARKERS[label], label=name)
    ax.set(xlabel="petal length (cm)", ylabel="probability", title="Three probabilities that sum to 1")
    ax.set_yticks(np.linspace(0, 1, 5))
    ax.legend(markerscale=1.6, **BESIDE)


def two_views(X: NDArray, y: NDArray, predict: Curve, hidden: NDArray, weights: NDArray, bias: float) -> None:
    """A network's boundary among the inputs, and the same boundary among its two hidden units."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.7))
    square = np.array([[-1.0, -1.0], [1.0, 1.0]])
    views: list[tuple[Axes, NDArray, NDArray, Curve]] = [
        (left, X, X, predict),
        (right, hidden, square, lambda units: 1 / (1 + np.exp(-(units @ weights + bias)))),
    ]
    for ax, points, extent, probability in views:
        across, up = np.meshgrid(*np.linspace(extent.min(0) - 0.15, extent.max(0) + 0.15, 150).T)
        surface = probability(np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape)
        ax.contourf(across, up, surface, np.linspace(0, 1, 11), cmap=PROBABILITY_COLORS, alpha=0.3)
        ax.contour(across, up, surface, [0.5], colors=INK, linewidths=1.3)
        outlined_points(ax, points, y, CLASSES)
        ax.grid(False)
    left.set(xlabel="petal length (standardised)", ylabel="petal width (standardised)", title="What we see")
    right.set(xlabel="hidden unit 1", ylabel="hidden unit 2", title="What the output neuron sees")
    legend_below(left)


def loss_curves(
    steps: Sequence[int], curves: Mapping[str, Sequence[float]], benchmark: tuple[str, float], title: str
) -> None:
    """Losses in the course of training, with a named level to compare them with."""
    _, ax = plt.subplots(figsize=(7.6, 3.1))
    for name, losses in curves.items():
        ax.plot(steps, losses, label=name)
    ax.axhline(benchmark[1], color=GREY, linestyle="--", linewidth=1.2, label=benchmark[0])
    ax.set(xlabel="step of gradient descent", ylabel="log loss", title=title)
    ax.legend(**BESIDE)
