"""Figures for lecture 1: the choice between car and bus, and the models fitted to it."""

from collections.abc import Callable, Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import stats

from binclass.plots import BLUE, GREEN, GREY, INK, ORANGE, RED
from binclass.plots.drawing import LINES, Curve, draw_curves, scatter_by_class

MINUTES = np.linspace(-520, 520, 521)
TIME_SAVED = "time saved by car (minutes)"


def _travellers(ax: Axes, trips: pd.DataFrame, heights: ArrayLike) -> None:
    points, names = np.column_stack([trips.time_saved, heights]), ["bus (y = 0)", "car (y = 1)"]
    scatter_by_class(ax, points, trips.car, names, s=28, alpha=0.6, linewidths=0)
    ax.set_xlabel(TIME_SAVED)


def choices(trips: pd.DataFrame, groups: pd.DataFrame) -> None:
    """Each traveller's choice, and the share who drove in each group."""
    _, ax = plt.subplots()
    _travellers(ax, trips, trips.car)
    ax.plot(groups.time_saved, groups.car, "s:", color=INK, linewidth=1, label="share of a group who drove")
    ax.set(title="The more time the car saves, the more people drive", ylabel="choice, or share by car")
    ax.legend(loc="upper left", bbox_to_anchor=(0, 0.88), frameon=True)


def least_squares(trips: pd.DataFrame, line: Curve) -> None:
    """The fitted line with the impossible probabilities shaded, and its residuals."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.6))
    _travellers(left, trips, trips.car)
    left.plot(MINUTES, line(MINUTES), color=INK)
    for low, high in [(-0.4, 0), (1, 1.4)]:
        left.axhspan(low, high, color=RED, alpha=0.08, linewidth=0)
        left.text(0, (low + high) / 2, "not a probability", color=RED, ha="center", va="center")
    left.set(title="The line leaves the interval [0, 1]", ylabel="fitted value", ylim=(-0.4, 1.4))
    _travellers(right, trips, trips.car - line(trips.time_saved.to_numpy()))
    right.axhline(0, color=GREY, linewidth=1)
    right.set(title="The residuals lie on two lines", ylabel="residual")
    right.legend(frameon=True)


def bernoulli(p: float, variance: Curve) -> None:
    """The two probabilities of one Bernoulli distribution, and the variance of them all."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3), width_ratios=[2, 3])
    left.bar_label(left.bar(["0 (bus)", "1 (car)"], [1 - p, p], color=[BLUE, ORANGE], width=0.5), fmt="%.2f")
    left.set(title=f"The distribution at p = {p:.2f}", xlabel="outcome y", ylabel="probability", ylim=(0, 1))
    grid = np.linspace(0, 1, 201)
    right.plot(grid, variance(grid), color=INK)
    right.set(title="The mean fixes the variance", xlabel="mean p", ylabel="variance p(1 − p)")


def two_models(inverse_link: Curve) -> None:
    """A sketch of the outcome's distribution at several scores, in a normal and a Bernoulli model."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.5))
    grid, noise = np.linspace(-4, 4.5, 200), np.linspace(-3, 3, 100)
    left.plot(grid, grid, color=INK, label="mean")
    right.plot(grid, inverse_link(grid), color=INK, label="mean")
    for z in np.array([-3.0, -1.0, 1.0, 3.0]):
        left.fill_betweenx(z + noise, z, z + 3 * stats.norm.pdf(noise), color=GREY, alpha=0.5, linewidth=0)
        p = float(inverse_link(z))
        right.barh([0, 1], [1.5 * (1 - p), 1.5 * p], left=z, height=0.07, color=[BLUE, ORANGE])
        right.vlines(z, 0, 1, color=GREY, linewidth=0.8)
    for ax, title in [(left, "Normal outcome, identity link"), (right, "Bernoulli outcome, logit link")]:
        ax.set(title=title, xlabel="score z", ylabel="outcome y")
    left.legend()


def latent_utility(scores: list[float]) -> None:
    """The normal density of the car's advantage at each score, shaded where the car wins."""
    figure, axes = plt.subplots(1, len(scores), figsize=(8.5, 2.8), sharey=True)
    grid = np.linspace(-4.5, 4.5, 361)
    for ax, z in zip(axes, scores, strict=True):
        density = stats.norm.pdf(grid - z)
        ax.fill_between(grid, density, where=grid <= 0, color=BLUE, alpha=0.6, linewidth=0, label="bus")
        ax.fill_between(grid, density, where=grid >= 0, color=ORANGE, alpha=0.8, linewidth=0, label="car")
        ax.axvline(0, color=INK, linewidth=1)
        ax.set_title(f"z = {z:g}: P(car) = {stats.norm.cdf(z):.2f}".replace("-", "−"))
    axes[0].set_ylabel("density")
    axes[0].legend(loc="upper right")
    figure.suptitle("A higher score puts more of the area beyond zero")
    figure.supxlabel("the car's advantage in utility, y* = z + ε", fontsize="medium")


def fitted_curves(trips: pd.DataFrame, curves: Mapping[str, Curve], title: str) -> None:
    """Up to three curves of probability against time saved, over the travellers."""
    _, ax = plt.subplots()
    _travellers(ax, trips, trips.car)
    draw_curves(ax, MINUTES, curves)
    ax.set(title=title, ylabel="probability of driving", ylim=(-0.08, 1.08))
    ax.legend(loc="upper left", bbox_to_anchor=(0, 0.9), frameon=True)


def coefficients(
    probability: Callable[[np.ndarray, float, float], np.ndarray],
    intercepts: list[float],
    slopes: list[float],
) -> None:
    """Three intercepts at the middle slope, and three slopes at the middle intercept."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.5), sharey=True)
    for intercept, slope, (color, style) in zip(intercepts, slopes, LINES, strict=True):
        shifted = probability(MINUTES, intercept, slopes[1])
        left.plot(MINUTES, shifted, style, color=color, label=f"β₀ = {intercept:g}".replace("-", "−"))
        turned = probability(MINUTES, intercepts[1], slope)
        right.plot(MINUTES, turned, style, color=color, label=f"β₁ = {slope:g}".replace("-", "−"))
    left.set(title=f"The intercept shifts (β₁ = {slopes[1]:g})", xlabel=TIME_SAVED, ylabel="probability")
    right.set(title=f"The slope steepens or reverses (β₀ = {intercepts[1]:g})", xlabel=TIME_SAVED)
    left.legend(loc="upper left")
    right.legend(loc="center right")


def rescaled_links(curves: Mapping[str, Curve]) -> None:
    """Inverse links on the ordinary scale, and their lower tails on a logarithmic one."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.4))
    draw_curves(left, np.linspace(-4, 4, 200), curves)
    left.set(title="Rescaled, they nearly coincide", xlabel="score z", ylabel="probability")
    left.legend()
    draw_curves(right, np.linspace(-4, 0, 200), curves)
    right.set(title="But the logistic tail is heavier", xlabel="score z", ylabel="probability (log scale)")
    right.set_yscale("log")


def slope_ratios(simulated: ArrayLike, observed: float) -> None:
    """A histogram of simulated ratios of logit slope to probit slope, and the real sample's ratio."""
    _, ax = plt.subplots(figsize=(7, 3))
    ax.hist(np.asarray(simulated), bins=25, color=GREY, label="simulated from the fitted logit")
    ax.axvline(observed, color=RED, label=f"the real travellers: {observed:.2f}")
    ax.set(title="Chance does not explain our ratio", xlabel="logit slope / probit slope", ylabel="samples")
    ax.legend(loc="upper center", bbox_to_anchor=(0.68, 1))


def three_scales(table: pd.DataFrame) -> None:
    """Each column of a table against its index of minutes saved, in a panel of its own."""
    _, axes = plt.subplots(1, table.shape[1], figsize=(8.5, 2.9))
    titles = ["Log-odds: equal steps", "Odds: equal factors", "Probability: neither"]
    for ax, (name, values), title in zip(axes, table.items(), titles, strict=True):
        ax.plot(table.index, values, "o-", color=GREEN)
        ax.set(title=title, xlabel=TIME_SAVED, ylabel=name)


def marginal_effects(trips: pd.DataFrame, effect: Curve) -> None:
    """The marginal effect along the curve and at each traveller, in percentage points per hour."""
    _, ax = plt.subplots()
    points_per_hour = 100 * 60
    ax.plot(MINUTES, points_per_hour * effect(MINUTES), color=GREEN, linewidth=1, zorder=1)
    minutes = trips.time_saved.to_numpy()
    effects = points_per_hour * effect(minutes)
    _travellers(ax, trips, effects)
    ax.plot(minutes.mean(), points_per_hour * effect(minutes.mean()), "D", color=INK, label="at the mean")
    ax.axhline(effects.mean(), color=INK, linestyle=":", label="on average")
    ax.set(title="Time matters most to the undecided", ylabel="effect (percentage points per hour)")
    ax.legend(loc="upper left", frameon=True)
