"""How lab 4 shows a scorecard: its weights of evidence, the printed card, and the clients' points."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from binclass.plots import BLUE, INK, ORANGE

Edges = Mapping[str, Sequence[float]]


def bin_names(edges: Sequence[float]) -> list[str]:
    inner = [f"{edge:,.0f}" for edge in np.floor(np.asarray(edges)[1:-1])]
    between = [f"over {low}, up to {high}" for low, high in pairwise(inner)]
    return [f"up to {inner[0]}", *between, f"over {inner[-1]}"]


def draw_weights(woe: Mapping[str, pd.Series], edges: Edges, names: Sequence[str]) -> None:
    _, axes = plt.subplots(len(names), figsize=(7, 1.5 * len(names) + 0.5), sharex=True)
    for ax, name in zip(np.atleast_1d(axes), names, strict=True):
        weights = woe[name].sort_index()
        ax.barh(bin_names(edges[name]), weights, color=np.where(weights > 0, BLUE, ORANGE))
        ax.axvline(0, color=INK, linewidth=1)
        ax.invert_yaxis()
        ax.set_title(name)
    ax.set_xlabel("Weight of evidence (positive is safe)")


def printed_card(card: Mapping[str, pd.Series], edges: Edges) -> pd.DataFrame:
    """A row for each bin of each characteristic, with its points."""
    tables = {name: points.sort_index().set_axis(bin_names(edges[name])) for name, points in card.items()}
    return pd.concat(tables, names=["characteristic", "bin"]).astype(int).to_frame("points")


def draw_points(y: pd.Series, points: pd.Series, cut_off: float) -> None:
    _, ax = plt.subplots()
    for outcome, label, color, style in [(1, "bads", ORANGE, "-"), (0, "goods", BLUE, "--")]:
        ax.ecdf(points[y == outcome], label=label, color=color, linestyle=style)
    ax.axvline(cut_off, color=INK, linewidth=1, label="cut-off")
    ax.set(xlabel="Points", ylabel="Share with these points or fewer")
    ax.set_title("KS is the widest vertical gap between the two curves")
    ax.legend(loc="upper left")
