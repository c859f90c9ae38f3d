"""Drills for lectures 5, 6, 7 and 10: margins, trees, networks and boosting."""

from collections.abc import Callable
from math import exp, hypot, log
from random import Random

import numpy as np
import pandas as pd
from scipy import special

from binclass.checks import Slip
from binclass.practice.logit import sigmoid
from binclass.practice.problem import Number, Problem, signed


def margin_losses(random: Random) -> Problem:
    scores = np.array([random.randint(2, 25), random.choice([-1, 1]) * random.randint(12, 40)]) / 10
    margins = np.array([-scores[0], abs(scores[1])])
    table = pd.DataFrame({"score z": scores, "outcome y": [0, int(scores[1] > 0)]}, ["client A", "client B"])
    story = (
        "A linear classifier gives two clients these scores. Each loss is a function of the margin m. "
        "The squared loss is that of regressing a label of −1 or +1. Use natural logarithms."
    )

    def mean_of(name: str, formula: str, loss: Callable[[np.ndarray], np.ndarray], slip: Slip) -> Number:
        first, second = loss(margins)
        return Number(
            name,
            f"the mean {name} loss of the two clients",
            (first + second) / 2,
            working=f"m = {margins[0]:g} and {margins[1]:g} in {formula}: ({first:.3f} + {second:.3f}) / 2",
            hint=f"Find both margins. What does the {name} loss charge for each?",
            slips=[
                Slip("scores, not margins", loss(scores).mean(), "What does an outcome of 0 do to the sign?"),
                Slip("sum, not mean", first + second, "What is the sum divided by?"),
                slip,
            ],
        )

    negative = Slip("a negative hinge loss", np.mean(1 - margins), "What does a margin above 1 cost?")
    reversed_sign = Slip(
        "sign of the exponent flipped", np.logaddexp(0, margins).mean(), "Should a large margin cost more?"
    )
    free = Slip(
        "a large margin taken as free",
        (1 - margins[0]) ** 2 / 2,
        "Is the squared loss 0 for a margin above 1?",
    )
    parts = [
        mean_of("hinge", "max(0, 1 − m)", lambda m: np.maximum(0, 1 - m), negative),
        mean_of("logistic", "ln(1 + exp(−m))", lambda m: np.logaddexp(0, -m), reversed_sign),
        mean_of("squared", "(1 − m)²", lambda m: (1 - m) ** 2, free),
    ]
    return Problem("Three losses", story, parts, lecture=5, section=3, table=table)


def soft_margin(random: Random) -> Problem:
    b, w1, w2 = (random.choice([-1, 1]) * random.randint(3, 20) / 10 for _ in range(3))
    x1, x2, price = random.randint(1, 3), random.randint(1, 3), random.choice([2, 3, 4, 5])
    z, length, others = round(b + w1 * x1 + w2 * x2, 1), hypot(w1, w2), random.randint(5, 30) / 10
    slack, penalty = max(0, 1 + z), length**2 / 2
    story = (
        f"A support vector machine with C = {price} has the score z = {b:g} {signed(w1)} x₁ {signed(w2)} x₂. "
        f"One client has x₁ = {x1}, x₂ = {x2} and y = 0. "
        f"The slacks of all the other clients add up to {others:g}."
    )
    objective = penalty + price * (others + slack)
    parts = [
        Number(
            "width",
            "the width of the corridor between the scores −1 and +1",
            2 / length,
            working=f"‖w‖ = √({w1**2:g} + {w2**2:g}), so 2 / {length:.3f}",
            hint="A step of length 1 across the corridor changes the score by ‖w‖.",
            slips=[
                Slip("half the corridor", 1 / length, "By how much do the scores at its two edges differ?"),
                Slip("square root left out", 2 / length**2, "Is ‖w‖ a sum of squares, or its root?"),
                Slip(
                    "intercept counted in w", 2 / hypot(b, length), "Does the intercept change the steepness?"
                ),
            ],
        ),
        Number(
            "slack",
            "this client's slack",
            slack,
            working=f"z = {z:g}, so the margin is {-z:g}, and 1 {signed(z)}",
            hint="Find the margin. How far does it fall short of what the machine asks for?",
            slips=[
                Slip("score, not margin", 1 - z, "What does an outcome of 0 do to the sign?"),
                Slip("measured from the boundary", z, "Which margin does the machine ask for?"),
            ],
        ),
        Number(
            "objective",
            "the value of the soft-margin objective, with its slacks summed",
            objective,
            working=f"{length**2:g} / 2 + {price} × ({others:g} + {slack:g})",
            hint="It has one term for the weights, and one for the slacks. Which has the price C?",
            slips=[
                Slip("half left out", objective + penalty, "What multiplies ‖w‖²?"),
                Slip("C on the wrong term", price * penalty + others + slack, "What is C the price of?"),
                Slip("this client left out", penalty + price * others, "Whose slacks are summed?"),
            ],
        ),
    ]
    return Problem("A soft margin", story, parts, lecture=5, section=7)


def gini(p: float) -> float:
    return 2 * p * (1 - p)


def entropy(p: float) -> float:
    return -p * log(p) - (1 - p) * log(1 - p)


def tree_split(random: Random) -> Problem:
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
    return Problem("A tree's split", story, parts, lecture=6, section=4, table=table)


def forward_pass(random: Random) -> Problem:
    def weight() -> float:
        return random.choice([-1, 1]) * random.randint(2, 12) / 10

    x, y = np.array(random.sample([2, 3, 4], 2)), random.randint(0, 1)
    hidden, output = np.zeros((2, 3)), np.array([weight() for _ in range(3)])
    while not (sums := (hidden @ [1, *x]).round(1))[0] > 0 > sums[1]:
        hidden = np.array([[weight() for _ in range(3)] for _ in range(2)])
    bias, first, second = output
    score = bias + first * sums[0]
    p = sigmoid(score)
    table = pd.DataFrame(
        [*hidden, output],
        ["hidden unit 1", "hidden unit 2", "output unit"],
        ["bias", "first weight", "second weight"],
    )
    story = (
        "A network has two inputs, two hidden ReLU units and a sigmoid output. Its loss is the binary "
        f"cross-entropy. One observation has x₁ = {x[0]}, x₂ = {x[1]} and y = {y}."
    )
    no_relu, slope = score + second * sums[1], (p - y) * first * x[0]
    relu = Slip("ReLU left out", None, "What does a ReLU unit pass on when its sum is negative?")
    parts = [
        Number(
            "score",
            "the output unit's score, before the sigmoid",
            score,
            working=f"the hidden sums are {sums[0]:g} and {sums[1]:g}, "
            f"so {bias:g} {signed(first)} × {sums[0]:g} {signed(second)} × 0",
            hint="Find each hidden unit's weighted sum, and apply ReLU. Those are the output unit's inputs.",
            slips=[
                relu.giving(no_relu),
                Slip("last bias left out", score - bias, "Does the output unit have a bias?"),
            ],
        ),
        Number(
            "probability",
            "the predicted probability that y is 1",
            p,
            working=f"σ({score:.2f})",
            hint="Which function turns the last score into a probability?",
            slips=[
                relu.giving(sigmoid(no_relu)),
                Slip(
                    "sign of the exponent flipped", 1 - p, "Should a higher score give a higher probability?"
                ),
            ],
            is_share=True,
        ),
        Number(
            "derivative",
            "the derivative of the loss with respect to hidden unit 1's first weight",
            slope,
            working=f"error × output weight × input is ({p:.4f} − {y}) × ({first:g}) × {x[0]}",
            hint="Start from the output's error, and carry it back along the path to that weight.",
            slips=[
                Slip("sign flipped", -slope, "Is the error p − y, or y − p?"),
                Slip(
                    "input left out",
                    slope / x[0],
                    "That is the derivative for the bias. What does the weight multiply?",
                ),
                Slip("output weight left out", slope / first, "How does the hidden unit reach the output?"),
                Slip("sigmoid's slope kept", slope * p * (1 - p), "What does the cross-entropy cancel?"),
            ],
        ),
    ]
    return Problem("Forward and back through a network", story, parts, lecture=7, section=6, table=table)


def softmax(random: Random) -> Problem:
    scores, true = np.array(random.sample(range(5, 26), 3)) / 10, random.randrange(3)
    grades, shares = ["low", "medium", "high"], special.softmax(scores)
    p, own = shares[true], scores[true]
    story = (
        "A network grades a loan's risk with a softmax over these three scores. "
        f"The true grade is {grades[true]}. Use natural logarithms."
    )
    parts = [
        Number(
            "probability",
            "the probability that the network gives to the true grade",
            p,
            working=f"{exp(own):.3f} / ({' + '.join(f'{exp(each):.3f}' for each in scores)})",
            hint="Turn each score into a positive weight. What share of the total has the true grade?",
            slips=[
                Slip("exp left out", own / scores.sum(), "Are the shares taken of the scores themselves?"),
                Slip("sigmoid of one score", sigmoid(own), "Would three such probabilities add up to 1?"),
            ],
            is_share=True,
        ),
        Number(
            "loss",
            "this loan's categorical cross-entropy",
            -log(p),
            working=f"−ln({p:.4f})",
            hint="Which probabilities does the one-hot label keep?",
            slips=[
                Slip("minus sign missing", log(p), "Can a loss be negative?"),
                Slip("every class charged", -np.log(shares).sum(), "What is the label of a wrong class?"),
                Slip("logarithm to base 10", -log(p, 10), "Which logarithm undoes exp?"),
            ],
        ),
        Number(
            "derivative",
            "the derivative of the cross-entropy with respect to the true grade's score",
            p - 1,
            working=f"{p:.3f} − 1",
            hint="As for the sigmoid, it is the prediction's error.",
            slips=[
                Slip("sign flipped", 1 - p, "Does a higher score for the true grade raise the loss?"),
                Slip("derivative in p, not in the score", -1 / p, "Which link of the chain rule is left?"),
            ],
        ),
    ]
    table = pd.DataFrame([scores], ["score"], grades)
    return Problem("Softmax", story, parts, lecture=7, section=5, table=table)


def bias_variance(random: Random) -> Problem:
    p, fits = random.randint(10, 45) / 100, np.array(random.sample(range(5, 85, 5), 4)) / 100
    noise, bias, variance = p * (1 - p), fits.mean() - p, fits.var()
    story = (
        f"A client's true probability of default is {p:g}. Depending on its training sample, a model "
        f"predicts {', '.join(f'{each:g}' for each in fits[:3])} or {fits[3]:g} for this client. "
        "These four are equally likely, and there are no others."
    )
    total, squares = (
        noise + bias**2 + variance,
        " + ".join(f"{abs(each - fits.mean()):.4g}²" for each in fits),
    )
    parts = [
        Number(
            "squared_bias",
            "the squared bias",
            bias**2,
            working=f"the mean prediction is {fits.mean():g}, so ({fits.mean():g} − {p:g})²",
            hint="How far is the mean prediction from the truth?",
            slips=[
                Slip("bias not squared", bias, "Which step is left?"),
                Slip(
                    "squared before averaging",
                    bias**2 + variance,
                    "Which comes first, the mean or the square?",
                ),
            ],
            decimals=4,
        ),
        Number(
            "variance",
            "the variance of the prediction",
            variance,
            working=f"({squares}) / 4",
            hint="How far is each prediction from the mean prediction?",
            slips=[
                Slip(
                    "measured from the truth",
                    bias**2 + variance,
                    "Around which value does a variance measure?",
                ),
                Slip("divided by 3", fits.var(ddof=1), "Are the four a sample, or all that can happen?"),
                Slip("standard deviation", fits.std(), "Is a variance a mean square, or its root?"),
            ],
            decimals=4,
        ),
        Number(
            "brier",
            "the expected squared gap between the prediction and the 0/1 outcome",
            total,
            working=f"{p:g} × {1 - p:g} + {bias**2:.5f} + {variance:.5f}",
            hint="It has three parts. Which one would even the true probability have?",
            slips=[
                Slip(
                    "noise left out", total - noise, "Would the true probability predict the outcome exactly?"
                ),
                Slip(
                    "variance left out", total - variance, "Does the model always give its mean prediction?"
                ),
            ],
            decimals=4,
        ),
    ]
    return Problem("Bias and variance", story, parts, lecture=10, section=1)


def boosting_step(random: Random) -> Problem:
    size, p, rate = (
        10 * random.randint(2, 8),
        random.randint(10, 35) / 100,
        random.choice([0.2, 0.3, 0.4, 0.5]),
    )
    defaults = random.randint(size * 4 // 10, size * 7 // 10)
    residuals, start = defaults - size * p, log(p / (1 - p))
    gamma = residuals / (size * p * (1 - p))
    score = start + rate * gamma
    story = (
        f"Boosting on the log loss starts every client at the probability {p:g}. "
        f"One leaf of its first tree holds {size} clients, of whom {defaults} defaulted. "
        f"The learning rate is {rate:g}."
    )
    whole_step = Slip("learning rate left out", None, "How much of the tree is added?")
    parts = [
        Number(
            "leaf_value",
            "the leaf's value γ, by one step of Newton's method",
            gamma,
            working=f"({defaults} − {size} × {p:g}) / ({size} × {p:g} × {1 - p:g})",
            hint="Add up the leaf's residuals. What measures the curvature of its loss?",
            slips=[
                Slip(
                    "mean residual",
                    residuals / size,
                    "That is a step of gradient descent. What does Newton divide by?",
                ),
                Slip("sign flipped", -gamma, "Did more clients default than the model expected, or fewer?"),
                Slip("one client's curvature", gamma * size, "Is the denominator summed over the leaf too?"),
            ],
        ),
        Number(
            "score",
            "the score of the leaf's clients after this round",
            score,
            working=f"ln({p:g} / {1 - p:g}) + {rate:g} × {gamma:.3f}",
            hint="Which score gives the starting probability? What is added to it?",
            slips=[
                whole_step.giving(start + gamma),
                Slip("started from 0", rate * gamma, "Which probability has the score 0?"),
                Slip(
                    "added to the probability",
                    p + rate * gamma,
                    "Does boosting add to the probability, or to the score?",
                ),
            ],
        ),
        Number(
            "probability",
            "the probability of default of the leaf's clients after this round",
            sigmoid(score),
            working=f"σ({score:.3f})",
            hint="Which function turns a score into a probability?",
            slips=[
                whole_step.giving(sigmoid(start + gamma)),
                Slip("the leaf's default rate", defaults / size, "Does one round go all the way there?"),
            ],
            is_share=True,
        ),
    ]
    return Problem("A round of boosting", story, parts, lecture=10, section=4)


DRILLS = (margin_losses, soft_margin, tree_split, softmax, forward_pass, bias_variance, boosting_step)
