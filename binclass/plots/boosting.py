"""Figures for lecture 10: bias and variance, the lasso, and boosting round by round."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from binclass.plots import BLUE, GREY, INK, ORANGE, SKY
from binclass.plots.drawing import BESIDE, legend_below

SHOWN_FITS = 4


def _panels(count: int, height: float = 3.2) -> np.ndarray:
    """A row of panels with one vertical scale."""
    return plt.subplots(1, count, figsize=(9, height), sharey=True, squeeze=False)[1][0]


def _against_truth(axes: np.ndarray, grid: np.ndarray, truth: np.ndarray) -> None:
    for ax in axes:
        ax.plot(grid, truth, "--", color=INK, linewidth=1.5, label="the truth")
        ax.set(xlabel="x", ylim=(-0.03, 1.03))
    axes[0].set_ylabel("Probability")
    legend_below(axes[0])


def refits(grid: np.ndarray, truth: np.ndarray, fits: Mapping[int, np.ndarray]) -> None:
    """For each depth, a few samples' trees and the mean of all. `fits` has a row for each sample."""
    axes = _panels(len(fits))
    for ax, (depth, predictions) in zip(axes, fits.items(), strict=True):
        lines = ax.plot(grid, predictions[:SHOWN_FITS].T, color=SKY, linewidth=0.7, alpha=0.7)
        lines[0].set_label("one sample's tree")
        ax.plot(grid, predictions.mean(axis=0), color=ORANGE, label=f"mean of {len(predictions)} trees")
        ax.set_title(f"Depth {depth}")
    _against_truth(axes, grid, truth)


def trade_off(errors: pd.DataFrame) -> None:
    """Squared bias, variance and their sum, from a table with a row for each depth."""
    _, ax = plt.subplots(figsize=(7, 3.3))
    errors.plot(ax=ax, style=["o--", "^--"])
    ax.plot(errors.sum(axis=1), "s-", color=INK, label="their sum")
    ax.set(xlabel="Depth of the tree", ylabel="Added to the Brier score")
    ax.set_title("Bias falls as variance rises")
    ax.legend()


def learning_curves(curves: Mapping[str, Sequence[np.ndarray]]) -> None:
    """One panel for each model, from scikit-learn's `learning_curve` with minus the Brier score."""
    axes = _panels(len(curves))
    for ax, (name, (sizes, training, held_out)) in zip(axes, curves.items(), strict=True):
        ax.semilogx(sizes, -held_out.mean(axis=1), "^-", color=ORANGE, label="held-out rows")
        ax.semilogx(sizes, -training.mean(axis=1), "o--", color=BLUE, label="training rows")
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.minorticks_off()
        ax.set(xlabel="Training clients", title=f"{name}: {-held_out[-1].mean():.3f} held out, at the end")
    axes[0].set_ylabel("Brier score")
    axes[0].legend()


def lasso_path(slopes: pd.DataFrame, names: Sequence[str], held_out: pd.Series) -> None:
    """Slopes and held-out loss against the penalty. The first rows are the named ones, and the rest noise."""
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), width_ratios=[3, 2])
    for name, row in zip(names, slopes.to_numpy(), strict=False):
        left.semilogx(slopes.columns, row, label=name, zorder=3)
    left.semilogx(slopes.iloc[len(names) :].T, color="#BBBBBB", linewidth=0.6)[0].set_label("noise")
    left.set(ylabel="Slope", title="Slopes reach exactly zero")
    left.legend(**BESIDE)
    right.semilogx(held_out, color=INK)
    right.set(ylabel="Held-out log loss", title="The best λ is in between")
    for ax in (left, right):
        ax.axvline(held_out.idxmin(), color=GREY, linestyle="--", linewidth=1)
        ax.set_xlabel("Penalty λ")


def first_step(x: np.ndarray, residual: np.ndarray, grid: np.ndarray, fitted: np.ndarray) -> None:
    """The residuals of a constant model, and the stump that is fitted to them."""
    _, ax = plt.subplots(figsize=(7, 3))
    ax.plot(x, residual, "|", color=GREY, markersize=10, label="one client's residual")
    ax.plot(grid, fitted, color=BLUE, drawstyle="steps-mid", label="the stump")
    ax.axhline(0, color=INK, linewidth=0.8)
    ax.set(xlabel="x", ylabel="Residual y − p", title="The stump finds where the scores should rise")
    ax.legend(**BESIDE)


def rounds(grid: np.ndarray, truth: np.ndarray, stages: Mapping[int, np.ndarray]) -> None:
    """The boosted probabilities after each given number of rounds."""
    axes = _panels(len(stages), height=3)
    for ax, (count, probabilities) in zip(axes, stages.items(), strict=True):
        ax.plot(grid, probabilities, color=BLUE, linewidth=1.5, drawstyle="steps-mid", label="boosted stumps")
        ax.set_title(f"After round {count:,}")
    _against_truth(axes, grid, truth)


def validation_curves(losses: Mapping[tuple[int, float], np.ndarray]) -> None:
    """Held-out loss by round for each (depth, learning rate), with its lowest point marked."""
    _, ax = plt.subplots(figsize=(7.5, 3.6))
    for (depth, rate), loss in losses.items():
        style = "--" if depth == 1 else "-"
        label = f"depth {depth}, rate {rate}"
        ax.plot(loss, linestyle=style, marker="o", markevery=[int(loss.argmin())], label=label)
    lowest = min(loss.min() for loss in losses.values())
    ax.set(xlabel="Round", ylabel="Held-out log loss", ylim=(lowest - 0.003, lowest + 0.03))
    ax.set_title("Each setting has a best round (the dot)")
    ax.legend(**BESIDE)
