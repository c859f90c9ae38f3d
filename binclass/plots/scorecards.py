"""Figures for lecture 9: bins, weights of evidence, points, and what a lender monitors."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MultipleLocator, PercentFormatter

from binclass.plots import BLUE, GREY, INK, ORANGE, SKY


def _bin_name(interval: pd.Interval) -> str:
    if interval.left == -np.inf:
        return f"≤ {interval.right:g}"
    if interval.right == np.inf:
        return f"> {interval.left:g}"
    return f"({interval.left:g}, {interval.right:g}]"


def _ranked_bars(ax: Axes, values: pd.Series, label: str, guides: tuple[float, ...] = ()) -> None:
    """Horizontal bars with the largest on top, each labelled with its value."""
    ordered = values.sort_values()
    bars = ax.barh(ordered.index, ordered, color=SKY)
    ax.bar_label(bars, fmt=label, padding=3, bbox={"color": "white", "pad": 0.5})
    for guide in guides:
        ax.axvline(guide, color=GREY, linestyle="--", linewidth=1)
    ax.margins(x=0.12)
    ax.grid(False)


def weights_of_evidence(tables: Mapping[str, pd.DataFrame]) -> None:
    """One panel for each characteristic, from tables that have a row for each bin and a column `woe`."""
    figure, axes = plt.subplots(1, len(tables), figsize=(9, 3.4), sharey=True)
    for ax, (name, table) in zip(axes, tables.items(), strict=True):
        ax.bar([*map(_bin_name, table.index)], table.woe, color=np.where(table.woe > 0, BLUE, ORANGE))
        ax.axhline(0, color=INK, linewidth=1)
        ax.tick_params(axis="x", rotation=60)
        ax.set_xlabel(name)
        ax.grid(False, axis="x")
    axes[0].set_ylabel("Weight of evidence")
    figure.align_xlabels()
    figure.suptitle("Bins above zero are safer than average", x=0.01, ha="left", size=11, weight="bold")


def information_values(values: pd.Series) -> None:
    """Each characteristic's information value, against the conventional limits."""
    _, ax = plt.subplots(figsize=(7, 2.8))
    _ranked_bars(ax, values, "%.2f", guides=(0.02, 0.1, 0.3))
    ax.set(xlabel="Information value (dashed: 0.02, 0.1 and 0.3)", title="Late payment says the most")


def card(points: Mapping[str, pd.Series]) -> pd.DataFrame:
    """The scorecard as a table to read: a column for each characteristic, with its bins and their points."""
    columns = {
        (name, heading): pd.Series(entries)
        for name, column in points.items()
        for heading, entries in [
            ("bin", [*map(_bin_name, column.index)]),
            ("points", [f"{value:.0f}" for value in column]),
        ]
    }
    return pd.DataFrame(columns).fillna("").rename(index=lambda _: "")


def separation(y: pd.Series, points: pd.Series) -> None:
    """The points of goods and of bads, and the largest gap between their cumulative shares."""
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5))
    shares = pd.crosstab(points, y, normalize="columns")
    below = shares.cumsum()
    edges = np.arange(points.min() - 0.5, points.max() + 6, 6)
    for outcome, name, color, line in [(0, "goods", BLUE, "-"), (1, "bads", ORANGE, "--")]:
        style = {"color": color, "linestyle": line, "linewidth": 2, "label": name}
        left.stairs(np.histogram(shares.index, edges, weights=shares[outcome])[0], edges, **style)
        right.step(below.index, below[outcome], where="post", **style)
    gap = below[1] - below[0]
    right.vlines(gap.idxmax(), *below.loc[gap.idxmax()], color=INK, label=f"KS = {gap.max():.2f}")
    left.set(xlabel="Points", ylabel="Share of the class", title="Bads have fewer points")
    right.set(xlabel="Points", ylabel="Share at or below", title="KS is the largest gap")
    left.yaxis.set_major_locator(MultipleLocator(0.05))
    for ax in (left, right):
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.legend(loc="upper left")


def reasons(lost: pd.Series, values: pd.Series, total: float, cut_off: float) -> None:
    """The points that one client lost on each characteristic, named with the client's own value."""
    _, ax = plt.subplots(figsize=(7, 2.6))
    _ranked_bars(ax, lost.rename(lambda name: f"{name} = {round(values[name], 1):g}"), "%.0f")
    ax.set_xlabel("Points lost against the best bin")
    ax.set_title(f"Why this client has {total:.0f} points, below the cut-off of {cut_off:.1f}")


def stability(psi: pd.Series, months: Mapping[str, pd.Series]) -> None:
    """Each PSI, and the shares in each month of the bins of the characteristic that moved most."""
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2))
    _ranked_bars(left, psi, "%.3f", guides=(0.1, 0.25))
    left.set(xlabel="PSI (dashed: 0.1 and 0.25)", title="One characteristic has moved")
    pd.DataFrame(months).rename(index=_bin_name).plot.bar(ax=right, rot=0, color=[GREY, BLUE])
    right.set(xlabel=psi.idxmax(), ylabel="Share of clients", title="Its middle bin was almost empty")
    right.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    right.grid(False, axis="x")


def losses_by_band(bands: pd.Series, losses: pd.DataFrame) -> None:
    """The total of each column of losses, in each band of points."""
    _, ax = plt.subplots(figsize=(8, 3.6))
    totals = losses.groupby(bands, observed=True).sum().rename(index=_bin_name)
    totals.plot.bar(ax=ax, rot=30, width=0.8, color=[BLUE, ORANGE, "#CCCCCC"])
    ax.set(xlabel="Points, in bands of about equal count", ylabel="Loss (million TWD)")
    ax.set_title("The scorecard predicts where the losses fall")
    ax.grid(False, axis="x")
