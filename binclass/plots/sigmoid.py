"""Figures for lecture 2: the logistic function, its identities, and the log loss."""

from collections.abc import Callable, Mapping

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from binclass.plots import BLUE, CLASS_COLORS, CLASS_MARKERS, GREEN, GREY, INK, ORANGE, RED

SCORES = np.linspace(-6, 6, 400)


def curve() -> None:
    """The logistic function, with a few values marked."""
    _, ax = plt.subplots(figsize=(7, 3.2))
    ax.plot(SCORES, expit(SCORES))
    for level in (0, 1):
        ax.axhline(level, color=GREY, linestyle=":", linewidth=1)
    for score in (-2, 0, 2, 4):
        ax.plot(score, expit(score), "o", color=INK)
        ax.annotate(f"{expit(score):.2f}", (score, expit(score)), xytext=(6, -12), textcoords="offset points")
    ax.set(xlabel="score $x$", ylabel=r"$\sigma(x)$", title="The sigmoid turns any score into a probability")


def shares() -> None:
    """The weights of two options, and the same weights as shares of their total."""
    scores = np.arange(-2, 3)
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2))
    left.bar(scores, np.exp(scores), color=ORANGE, label="car: $e^x$")
    left.bar(scores, 1, bottom=np.exp(scores), color=BLUE, label="bus: $e^0 = 1$")
    left.set(xlabel="the car's score $x$", ylabel="weight", title="The car's weight grows with its score")
    left.legend(reverse=True)
    right.bar_label(right.bar(scores, expit(scores), color=ORANGE), fmt="%.2f", label_type="center")
    right.bar(scores, expit(-scores), bottom=expit(scores), color=BLUE)
    right.set(xlabel="the car's score $x$", ylabel="share of the total", title="The same bars, scaled to 1")


def slopes() -> None:
    """Tangents to the logistic function, and their slopes as a curve."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2))
    left.plot(SCORES, expit(SCORES), color=GREY)
    right.plot(SCORES, expit(SCORES) * expit(-SCORES), color=GREY)
    run = np.array([-1.4, 1.4])
    for score, color in [(-4, BLUE), (0, RED), (2, GREEN)]:
        height, slope = expit(score), expit(score) * expit(-score)
        left.plot(score + run, height + slope * run, color=color)
        left.plot(score, height, "o", color=color)
        right.plot(score, slope, "o", color=color)
        right.annotate(f"{slope:.3f}", (score, slope), xytext=(10, -1), textcoords="offset points")
    left.set(xlabel="score $x$", ylabel=r"$\sigma(x)$", title="Three tangents")
    right.set(xlabel="score $x$", ylabel="slope", title="The slope is greatest at zero", ylim=(0, 0.28))


def symmetry(score: float = 1.5) -> None:
    """The gap above the curve at a score, beside the height of the curve at minus that score."""
    _, ax = plt.subplots(figsize=(7, 3.2))
    ax.plot(SCORES, expit(SCORES))
    ax.hlines([0, 1], -6, 6, color=GREY, linestyle=":", linewidth=1)
    ax.vlines([-score, score], [0, expit(score)], [expit(-score), 1], color=RED, linewidth=4)
    tail = expit(-score)
    ax.text(-score + 0.2, tail / 2, rf"$\sigma(-{score}) = {tail:.2f}$", va="center")
    ax.text(score - 0.2, 1 - tail / 2, rf"$1 - \sigma({score}) = {tail:.2f}$", va="center", ha="right")
    ax.plot(0, 0.5, "o", color=INK)
    ax.set(xlabel="score $x$", ylabel=r"$\sigma(x)$", title="The two bars have the same length")


def inverse(score: float = 2) -> None:
    """A score taken to a probability by the logistic function, and back by the logit."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2))
    p = expit(score)
    left.plot(SCORES, expit(SCORES))
    left.plot([score, score, -6], [0, p, p], "--o", color=RED, linewidth=1, markevery=[1])
    left.set(xlabel="score", ylabel="probability", title=f"Logistic: from {score} to {p:.2f}")
    right.plot(expit(SCORES), logit(expit(SCORES)), color=GREEN)
    right.plot([p, p, 0], [-6, score, score], "--o", color=RED, linewidth=1, markevery=[1])
    right.set(xlabel="probability", ylabel="score", title=f"Logit: from {p:.2f} back to {score}")


def losses() -> None:
    """One observation's log loss for each outcome, against the probability and against the score."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True)
    for outcome, style, formula in [(1, "-", r"-\log p"), (0, "--", r"-\log(1 - p)")]:
        loss, color = np.logaddexp(0, (1 - 2 * outcome) * SCORES), CLASS_COLORS[outcome]
        left.plot(expit(SCORES), loss, style, color=color, label=f"$y = {outcome}$: ${formula}$")
        right.plot(SCORES, loss, style, color=color)
    left.set(xlabel="predicted probability $p$", ylabel="loss", title="A confident mistake has a large loss")
    left.legend(loc="upper center")
    right.set(xlabel="score $z$", title="In the score, it is nearly a straight line")


def errors(minutes: NDArray, y: NDArray, coefficients: Mapping[str, NDArray]) -> None:
    """Each traveller's error as a line from the outcome to the curve, one panel per pair of coefficients."""
    _, axes = plt.subplots(1, len(coefficients), figsize=(8, 3.3), sharey=True)
    grid = np.linspace(minutes.min(), minutes.max(), 200)
    for ax, (title, (intercept, slope)) in zip(axes, coefficients.items(), strict=True):
        for outcome in (0, 1):
            own, color = minutes[y == outcome], CLASS_COLORS[outcome]
            ax.vlines(own, outcome, expit(intercept + slope * own), color=color, linewidth=0.8, alpha=0.6)
            ax.scatter(own, y[y == outcome], s=18, color=color, marker=CLASS_MARKERS[outcome])
        ax.plot(grid, expit(intercept + slope * grid), color=INK)
        ax.set(xlabel="time saved by car (minutes)", title=title)
    axes[0].set(ylabel="probability of driving")


def chords(losses: Mapping[str, Callable[[float], float]], ends: tuple[float, float]) -> None:
    """Each loss against the slope coefficient, with the chord between two slopes."""
    _, axes = plt.subplots(1, len(losses), figsize=(8, 3.2))
    grid = np.linspace(ends[0] - 0.005, ends[1] + 0.005, 300)
    for ax, (title, loss) in zip(axes, losses.items(), strict=True):
        ax.plot(grid, [loss(slope) for slope in grid])
        ax.plot(ends, [loss(slope) for slope in ends], "--o", color=RED, linewidth=1.2, label="chord")
        ax.set(xlabel=r"slope $\beta_1$", ylabel="mean loss", title=title)
        ax.locator_params(axis="x", nbins=5)
        ax.legend(loc="upper right")


def breakdown(scores: NDArray, naive: NDArray, stable: NDArray) -> None:
    """A loss computed two ways, with the scores shaded where the naive way is not finite."""
    _, ax = plt.subplots(figsize=(7, 3.2))
    ax.plot(scores, stable, "--", label="stable form")
    ax.plot(scores, naive, color=RED, label="naive form")
    failed = scores[~np.isfinite(naive)]
    ax.axvspan(failed.min(), failed.max(), color=RED, alpha=0.1, label="the naive form gives inf")
    ax.set(xlabel="score $z$", ylabel="loss when $y = 0$")
    ax.set_title("The naive loss becomes inexact, and then infinite")
    ax.legend(loc="upper left")
