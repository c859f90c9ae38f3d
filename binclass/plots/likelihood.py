"""Figures for lecture 3: likelihoods, the paths that climb them, and what their curvature says."""

from collections.abc import Callable, Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy import special, stats

from binclass.plots import BLUE, CLASS_COLORS, GREEN, GREY, INK, ORANGE, PURPLE, RED
from binclass.plots.drawing import LINES, Curve, draw_curves, scatter_by_class

Surface = Callable[[np.ndarray], float]

INTERCEPT, SLOPE = "intercept β₀", "slope β₁ (per hour)"
LEVELS = [-130, -110, -90, -75, -60, -50, -45, -42.5]


def _grid(surface: Surface) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    intercepts, slopes = np.meshgrid(np.linspace(-2, 1.5, 60), np.linspace(-0.2, 1.5, 60))
    heights = np.apply_along_axis(surface, -1, np.dstack([intercepts, slopes]))
    return intercepts, slopes, heights


def _contours(ax: Axes, surface: Surface, summit: np.ndarray, *, labelled: bool = False) -> None:
    lines = ax.contour(*_grid(surface), levels=LEVELS, colors=GREY, linewidths=0.8, linestyles="solid")
    if labelled:
        ax.clabel(lines, fmt=lambda level: f"{level:g}".replace("-", "−"), fontsize=8, colors=INK)
    ax.plot(*summit, "+", color=INK, markersize=10, markeredgewidth=1.5, zorder=3)
    ax.set(xlabel=INTERCEPT, ylabel=SLOPE, xlim=(-2, 1.5), ylim=(-0.2, 1.5))
    ax.grid(False)


def _outcomes(ax: Axes, x: np.ndarray, y: np.ndarray, names: tuple[str, str]) -> None:
    scatter_by_class(ax, np.column_stack([x, y]), y, names, s=22, alpha=0.6)


def _petal_curves(ax: Axes, x: np.ndarray, y: np.ndarray, betas: Mapping[str, np.ndarray]) -> None:
    """Three named logit curves over the flowers of two species."""
    _outcomes(ax, x, y, ("setosa", "versicolor"))
    grid = np.linspace(x.min(), x.max(), 400)
    for (name, beta), (color, style) in zip(betas.items(), LINES, strict=True):
        ax.plot(grid, special.expit(beta[0] + beta[1] * grid), style, color=color, label=name)
    ax.set(xlabel="petal length (cm)", ylabel="probability of versicolor")
    ax.legend(loc="lower right", frameon=True)


def one_parameter(likelihood: Curve, best: float) -> None:
    """The likelihood of a single probability, and its logarithm."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.2))
    grid = np.linspace(0.3, 0.95, 261)
    left.plot(grid, 1e25 * likelihood(grid), color=GREEN)
    right.plot(grid, np.log(likelihood(grid)), color=GREEN)
    left.set(title="The likelihood", ylabel="L(p), in units of $10^{-25}$")
    right.set(title="Its logarithm peaks at the same place", ylabel="log L(p)")
    for ax in (left, right):
        ax.axvline(best, color=INK, linestyle=":", linewidth=1.2, label=f"p = {best:.3f}")
        ax.set_xlabel("probability of driving, p")
    left.legend()


def candidates(x: np.ndarray, y: np.ndarray, betas: list[np.ndarray], log_likelihood: Surface) -> None:
    """A panel for each logit curve, with a line from every outcome to the curve."""
    figure, axes = plt.subplots(1, len(betas), figsize=(8.5, 3.2), sharey=True)
    grid = np.linspace(-8.5, 7, 200)
    for ax, beta in zip(axes, betas, strict=True):
        fitted = special.expit(beta[0] + beta[1] * x)
        ax.vlines(x, y, fitted, colors=np.array(CLASS_COLORS)[y], linewidth=0.7, alpha=0.6)
        _outcomes(ax, x, y, ("bus", "car"))
        ax.plot(grid, special.expit(beta[0] + beta[1] * grid), color=INK)
        ax.set_title(f"β = ({beta[0]:g}, {beta[1]:g}): ℓ = {log_likelihood(beta):.1f}".replace("-", "−"))
    axes[0].set_ylabel("probability of driving")
    figure.suptitle("The middle curve has the highest log-likelihood")
    figure.supxlabel("time saved by car (hours)", fontsize="medium")


def surface(log_likelihood: Surface, summit: np.ndarray) -> None:
    """The log-likelihood as a hill, and as a contour map."""
    figure = plt.figure(figsize=(8.5, 4))
    hill = figure.add_subplot(1, 2, 1, projection="3d", elev=24, azim=-125)
    hill.plot_surface(*_grid(log_likelihood), cmap="cividis", rcount=20, ccount=20, linewidth=0)
    hill.set(title="The height of this hill is the log-likelihood", xlabel=INTERCEPT, ylabel=SLOPE)
    hill.locator_params(nbins=4)
    hill.set_box_aspect(None, zoom=0.88)
    chart = figure.add_subplot(1, 2, 2)
    _contours(chart, log_likelihood, summit, labelled=True)
    chart.set_title("The same hill from above")


def paths(log_likelihood: Surface, routes: Mapping[str, np.ndarray], summit: np.ndarray) -> None:
    """A contour map for each route, with its steps drawn on it."""
    figure, axes = plt.subplots(1, len(routes), figsize=(8.5, 3.3), sharey=True)
    figure.suptitle("A small learning rate is slow, and a large one does not converge")
    for ax, (name, route) in zip(axes, routes.items(), strict=True):
        _contours(ax, log_likelihood, summit)
        ax.plot(*route.T, "o-", color=RED, markersize=3, linewidth=0.8)
        ax.annotate("start", tuple(route[0]), xytext=(0, -12), textcoords="offset points", ha="center")
        ax.set_title(name)
        ax.label_outer()


def race(log_likelihood: Surface, routes: Mapping[str, np.ndarray], summit: np.ndarray) -> None:
    """Two routes on one contour map, and their distance from the summit at each step."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.6))
    _contours(left, log_likelihood, summit)
    for (name, route), color, style in zip(routes.items(), [RED, BLUE], ["o-", "s-"], strict=True):
        left.plot(*route.T, style, color=color, markersize=4, linewidth=1, label=name)
        distance = np.linalg.norm(route - summit, axis=1)
        right.semilogy(distance, style, color=color, markersize=4, linewidth=1, label=name)
    left.set_title("Two routes to the summit")
    right.set(title="Newton's error falls much faster", xlabel="step", ylabel="distance from the estimate")
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    right.legend(loc="center right")


def pulls(curves: Mapping[str, Curve]) -> None:
    """How hard an observation pulls on the coefficients, against its margin."""
    _, ax = plt.subplots(figsize=(7, 3.3))
    draw_curves(ax, np.linspace(-4, 4, 200), curves)
    ax.set(title="In the probit, a surprise has a pull without limit", ylabel="size of the pull")
    ax.set_xlabel("margin m (negative: the model favoured the other outcome)")
    ax.legend()


def sampling(estimates: np.ndarray, beta: np.ndarray, covariance: np.ndarray) -> None:
    """Simulated estimates, under the normal distribution that the information matrix predicts."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.6))
    left.scatter(*estimates.T, s=6, color=GREY, alpha=0.5, linewidths=0)
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = np.sqrt(stats.chi2.ppf(0.95, 2)) * np.array([np.cos(angles), np.sin(angles)])
    ellipse = beta[:, None] + np.linalg.cholesky(covariance) @ circle
    left.plot(*ellipse, color=GREEN, label="predicted to hold 95%")
    left.plot(*beta, "+", color=INK, markersize=10, label="true β")
    left.set(title=f"{len(estimates):,} simulated estimates", xlabel=INTERCEPT, ylabel=SLOPE)
    left.margins(y=0.15)
    left.legend(loc="upper center", ncols=2, frameon=True)
    _, edges, _ = right.hist(estimates[:, 1], bins=40, density=True, color=GREY, label="simulated")
    grid = np.linspace(edges[0] - 0.1, edges[-1], 200)
    right.plot(grid, stats.norm.pdf(grid, beta[1], np.sqrt(covariance[1, 1])), color=GREEN, label="predicted")
    right.set(title="The slope has a long right tail", xlabel=SLOPE, ylabel="density")
    right.legend()


def two_tests(profile: Callable[[float], float], slope: float, error: float) -> None:
    """The log-likelihood along the slope, the parabola that Wald's test uses, and their drops at zero."""
    _, ax = plt.subplots()
    grid, top = np.linspace(0, 1.1, 56), profile(slope)
    exact, parabola = np.array([profile(value) for value in grid]), top - ((grid - slope) / error) ** 2 / 2
    ax.plot(grid, exact, color=GREEN, label="log-likelihood, at the best intercept")
    ax.plot(grid, parabola, "--", color=PURPLE, label="parabola with the summit's curvature")
    ax.axhline(top, color=GREY, linewidth=1)
    for x, bottom, color, name in [(-0.17, exact[0], GREEN, "LR"), (-0.06, parabola[0], PURPLE, "Wald")]:
        ax.annotate("", (x, bottom), (x, top), arrowprops={"arrowstyle": "<->", "color": color})
        ax.hlines(bottom, x, 0, color=color, linewidth=0.8, linestyle=":")
        label = f"{name} / 2 = {top - bottom:.1f}"
        ax.text(x - 0.008, (top + bottom) / 2, label, rotation=90, ha="right", va="center")
    ax.set(title="How far is the fall to β₁ = 0?", xlabel=SLOPE, ylabel="log-likelihood", xlim=(-0.25, 1.12))
    ax.set_xticks(np.linspace(0, 1, 6))
    ax.legend(loc="lower center", bbox_to_anchor=(0.62, 0))


def separation(x: np.ndarray, y: np.ndarray, route: np.ndarray, losses: ArrayLike) -> None:
    """Ever steeper curves through the gap between two species, and the loss that always falls."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.5))
    _petal_curves(left, x, y, {f"step {step}": route[step] for step in (1, 4, len(route) - 1)})
    left.set_title("Every step is steeper")
    right.semilogy(route[:, 1], losses, "o-", color=ORANGE, markersize=4)
    right.set(title="The loss has no lowest point", xlabel="slope β₁ at each step", ylabel="log loss")


def penalties(x: np.ndarray, y: np.ndarray, betas: Mapping[float, np.ndarray]) -> None:
    """The curve fitted to two separated species at each of three strengths of penalty."""
    _, ax = plt.subplots(figsize=(7, 3.4))
    named = {f"λ = {strength:g}: slope {beta[1]:.2f}": beta for strength, beta in betas.items()}
    _petal_curves(ax, x, y, named)
    ax.set_title("With a penalty there is a best curve")
