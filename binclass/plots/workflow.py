"""Figures for lecture 8: exploring, tuning, testing, auditing and backtesting."""

from collections.abc import Iterable, Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike
from statsmodels.stats.proportion import proportion_confint

from binclass.plots import BLUE, GREY, INK, ORANGE, SKY
from binclass.plots.drawing import BESIDE

Splits = Iterable[tuple[np.ndarray, np.ndarray]]
UNUSED = "#EBEBEB"


def _shares(outcomes: pd.Series, groups: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """Each group's share of ones, and the distances down and up to the ends of its 95% Wilson interval."""
    grouped = outcomes.groupby(groups, observed=True)
    share = grouped.mean()
    ends = proportion_confint(grouped.sum(), grouped.size(), method="wilson")
    return share, np.abs(np.array(ends) - share.to_numpy())


def plan(folds: int, test_share: float) -> None:
    """Which clients each stage of the work fits on, scores on, and leaves alone."""
    _, ax = plt.subplots(figsize=(7, 2.6))
    train_share = 1 - test_share
    stages = [f"cross-validation, fit {k + 1}" for k in range(folds)] + ["the final test"]
    ax.barh(stages, train_share, color=SKY, label="trained on")
    starts = np.linspace(0, train_share, folds + 1)
    ax.barh(stages, np.diff(starts, append=1), left=starts, color=INK, label="predicted")
    ax.barh(stages[:-1], test_share, left=train_share, color=UNUSED, label="set aside")
    ax.set(xlim=(0, 1), xlabel="Share of all clients", title="The test set takes no part in any choice")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.invert_yaxis()
    ax.grid(False)
    ax.legend(**BESIDE)


def default_rates(y: pd.Series, groupings: Mapping[str, pd.Series]) -> None:
    """One panel for each named way of grouping the clients, with the default rate of each group."""
    _, axes = plt.subplots(1, len(groupings), figsize=(9, 3.3), sharey=True, squeeze=False)
    for ax, (name, groups) in zip(axes[0], groupings.items(), strict=True):
        share, errors = _shares(y, groups)
        ax.errorbar(share.index, share, errors, marker="o", markersize=4, linewidth=1.5)
        ax.axhline(y.mean(), color=GREY, linestyle="--", linewidth=1)
        ax.set_xlabel(name)
    plt.suptitle("The default rate of each group of clients", fontsize=11, fontweight="bold")
    axes[0, 0].set(ylabel="Default rate", ylim=(0, None))
    axes[0, 0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def tuning_curve(results: Mapping[str, np.ndarray], parameter: str, benchmark: float) -> None:
    """Training and validation log loss from a grid search's `cv_results_`, beside the benchmark's."""
    _, ax = plt.subplots()
    values = results[f"param_{parameter}"].tolist()
    ax.plot(values, -results["mean_test_score"], "o-", label="forest, held-out folds")
    ax.plot(values, -results["mean_train_score"], "^--", label="forest, training folds")
    ax.axhline(benchmark, color=INK, linestyle=":", linewidth=1.2, label="logit, held-out folds")
    ax.set(xscale="log", xlabel=parameter, ylabel="Log loss", title="Only held-out rows reveal overfitting")
    ax.set_xticks(values, [str(value) for value in values])
    ax.minorticks_off()
    ax.legend(loc="lower right")


def error_rates(y: pd.Series, flagged: pd.Series, groupings: Iterable[pd.Series]) -> None:
    """The default rate and both error rates of every group, with 95% intervals."""
    panels = {
        "Default rate": ("Share of the group", y),
        "False positive rate": ("Share of payers flagged", flagged[y == 0]),
        "False negative rate": ("Share of defaulters missed", ~flagged[y == 1]),
    }
    _, axes = plt.subplots(1, 3, figsize=(9.5, 3.8), sharey=True)
    for groups in groupings:
        for ax, (title, (label, outcomes)) in zip(axes, panels.items(), strict=True):
            share, errors = _shares(outcomes, groups)
            ax.errorbar(share, share.index.astype(str), xerr=errors, fmt="o", markersize=5, linewidth=1.5)
            ax.set(title=title, xlabel=label)
            ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    axes[0].invert_yaxis()


def leaks(pairs: Mapping[str, tuple[float, float]]) -> None:
    """For each named leak, the AUC with it and without it, as bars that start from guessing."""
    _, ax = plt.subplots(figsize=(7, 2.6))
    rows, aucs = np.arange(len(pairs)), np.transpose(list(pairs.values()))
    for auc, shift, color, label in [(aucs[0], -0.18, ORANGE, "leaky"), (aucs[1], 0.18, BLUE, "honest")]:
        bars = ax.barh(rows + shift, auc - 0.5, 0.34, left=0.5, color=color)
        ax.bar_label(bars, [f"{label}: {value:.2f}" for value in auc], padding=4)
    ax.set_yticks(rows, list(pairs))
    ax.set(xlim=(0.5, 1), xlabel="Cross-validated AUC (0.5 is guessing)", title="Both leaks raise the score")
    ax.invert_yaxis()
    ax.grid(False)


def _years(quarters: pd.PeriodIndex) -> np.ndarray:
    return np.asarray(quarters.year + (quarters.quarter - 1) / 4)


def splits(quarters: pd.PeriodIndex, schemes: Mapping[str, Splits]) -> None:
    """For each named scheme, one row per fit, coloured by which quarters it trains on and predicts."""
    _, axes = plt.subplots(1, len(schemes), figsize=(9.5, 3.3), squeeze=False)
    years, colors = _years(quarters), ListedColormap([UNUSED, SKY, INK])
    for ax, (name, scheme) in zip(axes[0], schemes.items(), strict=True):
        rows = np.arange(len(quarters))
        roles = [np.isin(rows, train) + 2 * np.isin(rows, test) for train, test in scheme]
        extent = (years[0], years[-1], len(roles) + 0.5, 0.5)
        ax.imshow(roles, cmap=colors, vmin=0, vmax=2, aspect="auto", interpolation="nearest", extent=extent)
        ax.set(title=name, xlabel="Year", ylabel="Fit number")
        ax.grid(False)
    key = [Patch(color=colors(i), label=role) for i, role in enumerate(["unused", "trained on", "predicted"])]
    plt.figlegend(handles=key, loc="outside lower center", ncols=3)


def backtest(falls: pd.Series, forecasts: Mapping[str, ArrayLike]) -> None:
    """Forecast probabilities through time, with a band at each quarter that preceded a fall."""
    _, ax = plt.subplots(figsize=(9, 3.5))
    years = _years(falls.index)
    ax.bar(years, falls, 0.25, color="#DDDDDD", linewidth=0, label="GDP fell in the next quarter")
    for (name, forecast), color, dashes in zip(forecasts.items(), [BLUE, ORANGE], ["-", "--"], strict=True):
        ax.plot(years, forecast, color=color, linestyle=dashes, linewidth=1.5, label=name)
    ax.set(xlabel="Quarter in which the forecast is made", ylabel="Probability of a fall", ylim=(0, 1))
    ax.set_title("The backtest, forecast by forecast")
    plt.figlegend(loc="outside lower center", ncols=3)
    ax.grid(False)
