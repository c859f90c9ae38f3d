"""What the lectures' figures share: curves, the points of each class, and the boundaries between classes.

Draw the points first. Regions and lines then fill the view that the points set.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from numpy.typing import ArrayLike, NDArray

from binclass.plots import BLUE, CLASS_COLORS, CLASS_MARKERS, GREEN, INK, ORANGE, PURPLE

Curve = Callable[[np.ndarray], np.ndarray]

PROBABILITY_COLORS = LinearSegmentedColormap.from_list("probability", [BLUE, "white", ORANGE])
# The classes have blue and orange, so the models take the other colours.
LINES = [(GREEN, "-"), (PURPLE, "--"), (INK, ":")]
# Options for a legend. In a box, its markers are not mistaken for data.
BESIDE: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
BOXED: dict[str, Any] = {"frameon": True, "framealpha": 0.9, "fontsize": 9, "handletextpad": 0.4}


def legend_below(ax: Axes) -> None:
    """One panel's legend, in a row under the whole figure."""
    handles, labels = ax.get_legend_handles_labels()
    ax.figure.legend(handles, labels, loc="outside lower center", ncols=len(labels))


def draw_curves(ax: Axes, grid: np.ndarray, curves: Mapping[str, Curve]) -> None:
    """Up to three named curves."""
    for (name, curve), (color, style) in zip(curves.items(), LINES[: len(curves)], strict=True):
        ax.plot(grid, curve(grid), style, color=color, label=name)


def scatter_by_class(ax: Axes, points: ArrayLike, y: ArrayLike, names: Sequence[str], **style: Any) -> None:
    """Two columns of `points`, with a colour and a shape for class 0 and for class 1. A name may be empty."""
    for k, name in enumerate(names):
        across, up = np.asarray(points)[np.asarray(y) == k].T
        ax.scatter(across, up, color=CLASS_COLORS[k], marker=CLASS_MARKERS[k], label=name, **style)


def outlined_points(
    ax: Axes, points: ArrayLike, y: ArrayLike, names: Sequence[str] = ("", ""), size: float = 28
) -> None:
    """The two classes, in front of any regions and lines."""
    scatter_by_class(ax, points, y, names, s=size, edgecolor=INK, linewidth=0.3, zorder=3)


def plane_panels(titles: Sequence[str], height: float, columns: int | None = None) -> list[Axes]:
    """One titled panel per title, all with the same view. `height` is that of a row, in inches."""
    columns = columns or len(titles)
    rows, spare = divmod(len(titles), columns)
    if spare:
        raise ValueError(f"{len(titles)} panels do not fill rows of {columns}.")
    size = (min(3.1 * columns + 2.4, 9.6), height * rows)
    figure, _ = plt.subplots(rows, columns, figsize=size, sharex=True, sharey=True)
    for ax, title in zip(figure.axes, titles, strict=True):
        ax.set_title(title)
    return figure.axes


def decision_regions(ax: Axes, predict: Curve, resolution: int) -> None:
    """Tint the view by the class, 0 or 1, that `predict` gives to each row of a two-column array."""
    across, up, classes = over_view(ax, predict, resolution)
    ax.contourf(across, up, classes, [-0.5, 0.5, 1.5], cmap=ListedColormap(CLASS_COLORS[:2]), alpha=0.16)
    if np.ptp(classes):
        ax.contour(across, up, classes, [0.5], colors=INK, linewidths=1)


def boundary_line(ax: Axes, beta: ArrayLike, *, score: float = 0, **style: Any) -> None:
    """Draw the line on which β₀ + β₁x₁ + β₂x₂ equals `score`, without moving the view."""
    intercept, *slopes = np.asarray(beta, dtype=float)
    normal = np.array(slopes)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    point = (score - intercept) * normal / (normal @ normal)
    along = np.array([-normal[1], normal[0]])
    ax.axline(tuple(point), tuple(point + along), **{"color": INK, **style})


def over_view(ax: Axes, function: Curve, resolution: int) -> tuple[NDArray, NDArray, NDArray]:
    """A mesh over the view, whose limits must be set already, and the function's value at each point."""
    ax.grid(False)
    across, up = np.meshgrid(np.linspace(*ax.get_xlim(), resolution), np.linspace(*ax.get_ylim(), resolution))
    values = np.asarray(function(np.column_stack([across.ravel(), up.ravel()])), dtype=float)
    return across, up, values.reshape(across.shape)
