"""Drills on one step of fitting: a step of gradient descent, and a split of a tree."""

from collections.abc import Callable
from math import log
from random import Random

import numpy as np
import pandas as pd
from scipy.special import expit

from binclass.checks import Slip
from binclass.practice.parts import Number, Sheet, signed


def gradient_step(random: Random) -> Sheet:
    x = np.array(random.sample([-3, -2, -1, 1, 2, 3], 3))
    y = np.array(random.sample([0, 1, random.randint(0, 1)], 3))
    intercept, slope = (random.choice([-1, 1]) * random.randint(2, 8) / 10 for _ in range(2))
    rate = random.choice([0.2, 0.3, 0.4, 0.5])
    z = intercept + slope * x
    p = expit(z)
    gradient = np.mean((p - y) * x)
    story = (
        f"A logit has the score z = β₀ + β₁x, with β₀ = {intercept:g} and β₁ = {slope:g}. Take one step of "
        f"gradient descent on the mean log loss of these three rows, with the learning rate {rate:g}."
    )

    def gradient_part(name: str, coefficient: str, column: np.ndarray, working: str, *more: Slip) -> Number:
        right = np.mean((p - y) * column)
        slips = [
            Slip("sign flipped", -right, "Is this the gradient of the loss, or of the log-likelihood?"),
            Slip("sum, not mean", 3 * right, "The loss is a mean. What is the sum divided by?"),
            Slip("stray factor 2", 2 * right, "The 2 belongs to the squared loss. Is there a square here?"),
            Slip("sigmoid left out", np.mean((z - y) * column), "Is y compared with z, or with σ(z)?"),
            *more,
        ]
        hint = f"Find each row's error, σ(z) − y. What multiplies {coefficient} in that row's score?"
        ask = f"the derivative of the loss with respect to {coefficient}"
        return Number(name, ask, right, working=working, hint=hint, slips=slips)

    errors = ", ".join(f"{error:.3f}" for error in p - y)
    products = " ".join(signed(round(term, 3)) for term in (p - y) * x).removeprefix("+ ")
    no_x = Slip("x left out", np.mean(p - y), "This is the derivative for β₀. What multiplies β₁ in z?")
    parts = [
        gradient_part("gradient_0", "β₀", np.ones(3), f"the errors σ(z) − y are {errors}, and their mean"),
        gradient_part("gradient_1", "β₁", x, f"each error times its x gives ({products}) / 3", no_x),
        Number(
            "new_slope",
            "β₁ after the step",
            slope - rate * gradient,
            working=f"{slope:g} − {rate:g} × ({gradient:.3f})",
            hint="The gradient points uphill. Which way do we step, and how far?",
            slips=[
                Slip("step uphill", slope + rate * gradient, "Does the gradient point to a lower loss?"),
                Slip("learning rate left out", slope - gradient, "What sets the length of the step?"),
                Slip("the step alone", -rate * gradient, "This is the change. Where did β₁ start?"),
            ],
        ),
    ]
    table = pd.DataFrame({"x": x, "y": y}, ["row 1", "row 2", "row 3"])
    return Sheet(
        "A gradient step", story, parts, revisit="lecture 3, section 5 (Gradient descent)", table=table
    )


def gini(p: float) -> float:
    return 2 * p * (1 - p)


def entropy(p: float) -> float:
    return -p * log(p) - (1 - p) * log(1 - p)


def tree_split(random: Random) -> Sheet:
    sizes = np.array([10 * random.randint(2, 8), 10 * random.randint(9, 20)])
    defaults = np.array([random.randint(sizes[0] // 2, sizes[0] - 2), random.randint(3, sizes[1] // 4)])
    shares, total, overall = defaults / sizes, sizes.sum(), defaults.sum() / sizes.sum()
    impurity: Callable[[float], float] = random.choice([gini, entropy])
    if impurity is gini:
        measure, letter, formula = "Gini impurity", "G", "G(p) = 2p(1 − p)"
        scale, rescaled = 0.5, Slip("factor 2 missing", None, "What is the Gini impurity of an even mix?")
    else:
        measure, letter, formula = (
            "entropy, with natural logarithms",
            "H",
            "H(p) = −p ln p − (1 − p) ln(1 − p)",
        )
        scale, rescaled = 1 / log(2), Slip("logarithm to base 2", None, "Which logarithm is asked for?")
    before, groups = impurity(overall), np.array([impurity(share) for share in shares])
    after = np.average(groups, weights=sizes)
    unweighted = Slip("groups not weighted", None, "Should a small group count as much as a large one?")
    table = pd.DataFrame({"paid": sizes - defaults, "defaulted": defaults}, ["late", "not late"])
    story = f"A tree splits {total} clients by whether they are late. Measure each group by its {measure}."
    terms = [f"{size} × {letter}({count}/{size})" for size, count in zip(sizes, defaults, strict=True)]
    parts = [
        Number(
            "before",
            "the impurity before the split",
            before,
            working=f"{formula}, so {letter}({defaults.sum()}/{total})",
            hint=f"{formula}. What share p of all the clients defaulted?",
            slips=[
                rescaled.giving(scale * before),
                Slip("share, not impurity", overall, "This is p. Which function of it is asked for?"),
            ],
        ),
        Number(
            "after",
            "the impurity after the split",
            after,
            working=f"({' + '.join(terms)}) / {total}",
            hint="Find each group's impurity. How much should each one count?",
            slips=[
                rescaled.giving(scale * after),
                unweighted.giving(groups.mean()),
                Slip("impurities added", groups.sum(), "Is it a sum of the two, or an average?"),
            ],
        ),
        Number(
            "gain",
            "the gain of the split",
            before - after,
            working=f"{before:.4f} − {after:.4f}",
            hint="By how much did the impurity fall?",
            slips=[
                rescaled.giving(scale * (before - after)),
                unweighted.giving(before - groups.mean()),
                Slip("subtracted the wrong way", after - before, "Is a fall in impurity a gain, or a loss?"),
            ],
        ),
    ]
    revisit = "lecture 6, section 4 (Trees: impurity and one split by hand)"
    return Sheet("A tree's split", story, parts, revisit=revisit, table=table)
