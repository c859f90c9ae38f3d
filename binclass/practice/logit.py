"""Drills for lectures 1 to 4: what a logit's coefficients mean, how it is fitted, and how it decides."""

from math import exp, log
from random import Random
from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy.special import expit

from binclass.checks import Slip
from binclass.practice.problem import Choice, Number, Problem, signed

NORMAL = NormalDist()


def sigmoid(z: float) -> float:
    return 1 / (1 + exp(-z))


def sigmoid_slope(z: float) -> float:
    return sigmoid(z) * (1 - sigmoid(z))


def odds_ratio(random: Random) -> Problem:
    feature, unit, sign = random.choice([("months behind", "months", 1), ("years in the job", "years", -1)])
    slope, change = sign * random.randint(15, 60) / 100, random.randint(2, 4)
    p = random.randint(10, 45) / 100
    odds, ratio = p / (1 - p), exp(slope * change)
    new_odds = odds * ratio
    story = (
        f"In a logit of default, the coefficient of {feature} is {slope:g}. Client A defaults with "
        f"probability {p:g}. Client B has {change} more {unit}, and is otherwise the same."
    )
    parts = [
        Number(
            "odds",
            "A's odds of default",
            odds,
            working=f"{p:g} / (1 − {p:g})",
            hint="Odds compare the chance that it happens with the chance that it does not.",
            slips=[
                Slip(
                    "odds inverted", 1 / odds, "These are the odds of paying. Which chance is the numerator?"
                ),
                Slip("probability, not odds", p, "What is the probability divided by?"),
            ],
        ),
        Number(
            "odds_ratio",
            "B's odds of default divided by A's",
            ratio,
            working=f"exp({slope:g} × {change})",
            hint="By how much do the log-odds differ? What undoes a logarithm?",
            slips=[
                Slip("change in log-odds", slope * change, "What turns a difference of logs into a ratio?"),
                Slip("one unit only", exp(slope), f"By how many {unit} do the clients differ?"),
                Slip(
                    "ratios added", change * exp(slope), "Does each unit add to the odds, or multiply them?"
                ),
                Slip("ratio inverted", 1 / ratio, "Which client has the larger odds?"),
            ],
        ),
        Number(
            "probability",
            "B's probability of default",
            new_odds / (1 + new_odds),
            working=f"B's odds are {odds:.3f} × {ratio:.3f}, so {new_odds:.3f} / (1 + {new_odds:.3f})",
            hint="Find B's odds first. Then turn them into a probability.",
            slips=[
                Slip("probability multiplied", p * ratio, "What does an odds ratio multiply?"),
                Slip("odds, not probability", new_odds, "These are B's odds. Which step is left?"),
            ],
            is_share=True,
        ),
    ]
    return Problem("Odds ratios", story, parts, lecture=1, section=10)


def marginal_effect(random: Random) -> Problem:
    links = [("logit", "σ", sigmoid, "σ′", sigmoid_slope), ("probit", "Φ", NORMAL.cdf, "φ", NORMAL.pdf)]
    (model, curve_name, curve, density_name, density), other = random.sample(links, 2)
    intercept, slope = -random.randint(10, 30) / 10, random.randint(4, 12) / 10
    jump, x = random.randint(6, 15) / 10, random.randint(5, 25) / 10
    z = round(intercept + slope * x, 2)
    p = curve(z)
    other_link = Slip("the other model", None, f"This is the answer for a {other[0]}. Which model is given?")
    story = (
        f"A {model} of default has the score z = {intercept:g} {signed(slope)} debt {signed(jump)} late. "
        "Here debt is in years of income, and late is 1 after a missed payment and otherwise 0. "
        f"A client has debt = {x:g} and late = 0."
    )
    table = None
    if model == "probit":
        story += " The table has the normal distribution at some scores."
        scores = sorted({round(each, 2) for each in (intercept, slope * x, intercept + jump, z, z + jump, 0)})
        rows = [[f"{each(score):.4f}" for score in scores] for each in (curve, density)]
        table = pd.DataFrame(rows, ["Φ(z)", "φ(z)"], [f"z = {score + 0:g}" for score in scores])
    parts = [
        Number(
            "probability",
            "this client's probability of default",
            p,
            working=f"z = {z:g}, and {curve_name}({z:g})",
            hint="Work out the score. Which function turns it into a probability?",
            slips=[
                Slip("score, not probability", z, "Which function turns a score into a probability?"),
                Slip("probability of paying", 1 - p, "Should a higher score give a higher probability?"),
                other_link.giving(other[2](z)),
            ],
            is_share=True,
        ),
        Number(
            "debt_effect",
            "the marginal effect of debt on this client's probability of default, as a derivative",
            density(z) * slope,
            working=f"{density_name}({z:g}) × {slope:g} = {density(z):.3f} × {slope:g}",
            hint="Use the chain rule. How steep is the curve here, and how fast does debt move the score?",
            slips=[
                Slip(
                    "coefficient, not effect",
                    slope,
                    "That is the effect on the score. How steep is the curve?",
                ),
                Slip("coefficient left out", density(z), "How fast does debt move the score?"),
                Slip("height, not slope", p * slope, "Does the chain rule use the curve, or its derivative?"),
                Slip("effect at the steepest point", density(0) * slope, "Is this client's score zero?"),
                other_link.giving(other[4](z) * slope),
            ],
            is_share=True,
        ),
        Number(
            "late_effect",
            "the change in this client's probability of default if late becomes 1",
            curve(z + jump) - p,
            working=f"{curve_name}({z + jump:.2f}) − {curve_name}({z:g}) = {curve(z + jump):.3f} − {p:.3f}",
            hint="A 0/1 feature cannot change a little. Predict twice.",
            slips=[
                Slip("derivative for a 0/1 feature", density(z) * jump, "Is a change from 0 to 1 small?"),
                Slip("new probability, not the change", curve(z + jump), "What was it before?"),
                Slip("subtracted the wrong way", p - curve(z + jump), "Does being late raise the risk?"),
            ],
            is_share=True,
        ),
    ]
    return Problem("Marginal effects", story, parts, lecture=1, section=11, table=table)


def log_loss(random: Random) -> Problem:
    scores = [random.choice([-1, 1]) * random.randint(3, 25) / 10 for _ in range(2)]
    story = (
        f"A logit of default gives client A the score z = {scores[0]:g}, and client B the score "
        f"z = {scores[1]:g}. A defaults, and B pays. Use natural logarithms."
    )

    def loss_of(client: str, z: float, y: int) -> Number:
        chance = sigmoid(z) if y else 1 - sigmoid(z)
        return Number(
            f"loss_{client.lower()}",
            f"{client}'s log loss",
            -log(chance),
            working=f"σ({z:g}) = {sigmoid(z):.4f}, so −ln({'' if y else '1 − '}{sigmoid(z):.4f})",
            hint=f"What probability did the model give to what {client} then did?",
            slips=[
                Slip("the other outcome", -log(1 - chance), f"Did {client} default, or pay?"),
                Slip(
                    "minus sign missing", log(chance), "That is the log-likelihood. Can a loss be negative?"
                ),
                Slip("logarithm to base 10", -log(chance, 10), "Which logarithm undoes exp?"),
            ],
        )

    first, second = loss_of("A", scores[0], 1), loss_of("B", scores[1], 0)
    total = first.right + second.right
    mean = Number(
        "mean_loss",
        "the log loss of this sample of two",
        total / 2,
        working=f"({first.right:.3f} + {second.right:.3f}) / 2",
        hint="How are the clients' losses put together?",
        slips=[
            Slip("sum, not mean", total, "If every client were entered twice, should the loss change?"),
            Slip("minus sign missing", -total / 2, "That is the log-likelihood. Can a loss be negative?"),
        ],
    )
    return Problem("The log loss", story, [first, second, mean], lecture=2, section=7)


def gradient_step(random: Random) -> Problem:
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
    return Problem("A gradient step", story, parts, lecture=3, section=5, table=table)


def confusion_matrix(random: Random) -> Problem:
    tn, fp = random.randint(80, 240), random.randint(8, 60)
    fn, tp = random.randint(8, 60), random.randint(15, 70)
    total, precision, recall = tn + fp + fn + tp, tp / (tp + fp), tp / (tp + fn)
    table = pd.DataFrame([[tn, fp], [fn, tp]], ["paid", "defaulted"], ["left alone", "flagged"])
    story = (
        f"A classifier flags a client when it predicts a default. Here are its results on {total} clients."
    )
    parts = [
        Number(
            "accuracy",
            "the accuracy",
            (tp + tn) / total,
            working=f"({tp} + {tn}) / {total}",
            hint="Which two cells are right decisions?",
            slips=[
                Slip(
                    "error rate", (fp + fn) / total, "Did you count the right decisions, or the wrong ones?"
                ),
                Slip("true negatives left out", tp / total, "Is leaving a payer alone a right decision?"),
            ],
            is_share=True,
        ),
        Number(
            "precision",
            "the precision",
            precision,
            working=f"{tp} / ({tp} + {fp})",
            hint="Of the clients who were flagged, how many defaulted?",
            slips=[
                Slip("recall, not precision", recall, "Is it out of the flagged, or out of the defaulters?"),
                Slip("divided by everyone", tp / total, "Precision is about only some clients. Which?"),
                Slip("negative class", tn / (tn + fn), "Which class is the positive one?"),
            ],
            is_share=True,
        ),
        Number(
            "recall",
            "the recall",
            recall,
            working=f"{tp} / ({tp} + {fn})",
            hint="Of the clients who defaulted, how many were flagged?",
            slips=[
                Slip(
                    "precision, not recall", precision, "Is it out of the defaulters, or out of the flagged?"
                ),
                Slip("divided by everyone", tp / total, "Recall is about only some clients. Which?"),
                Slip("specificity, not recall", tn / (tn + fp), "Which class is the positive one?"),
            ],
            is_share=True,
        ),
        Number(
            "specificity",
            "the specificity",
            tn / (tn + fp),
            working=f"{tn} / ({tn} + {fp})",
            hint="Of the clients who paid, how many were left alone?",
            slips=[
                Slip(
                    "false positive rate", fp / (tn + fp), "Does it count the payers flagged, or left alone?"
                ),
                Slip(
                    "column, not row", tn / (tn + fn), "Is it out of those left alone, or out of the payers?"
                ),
            ],
            is_share=True,
        ),
        Number(
            "f1",
            "the F1 score",
            2 * tp / (2 * tp + fp + fn),
            working=f"2 × {tp} / (2 × {tp} + {fp} + {fn})",
            hint="It is the harmonic mean of precision and recall.",
            slips=[
                Slip("arithmetic mean", (precision + recall) / 2, "Which mean is low if either one is low?"),
                Slip("factor 2 missing", tp / (2 * tp + fp + fn), "What would a perfect classifier get?"),
            ],
            is_share=True,
        ),
    ]
    return Problem("The confusion matrix", story, parts, lecture=4, section=4, table=table)


def threshold(random: Random) -> Problem:
    c_fp, c_fn = 500 * random.randint(2, 10), 1000 * random.randint(6, 20)
    p, tau = random.randint(4, 48) / 100, c_fp / (c_fp + c_fn)
    flagging, leaving = round((1 - p) * c_fp), round(p * c_fn)
    costs = [
        f"Flagging a client who would have paid costs TWD {c_fp:,}.",
        f"Leaving alone a client who then defaults costs TWD {c_fn:,}.",
    ]
    story = (
        f"{' '.join(random.sample(costs, 2))} A right decision costs nothing. "
        f"One client defaults with probability {p:g}."
    )
    other_cost = Slip("costs swapped", None, "Which mistake can this action lead to?")
    other_chance = Slip(
        "probabilities swapped", None, "Is this action a mistake if they pay, or if they default?"
    )
    parts: list[Number | Choice] = [
        Number(
            "threshold",
            "the probability from which flagging has the lower expected cost",
            tau,
            working=f"{c_fp:,} / ({c_fp:,} + {c_fn:,})",
            hint="At which probability are the two expected costs equal?",
            slips=[
                Slip(
                    "costs swapped", 1 - tau, "If a miss costs more, should we flag more clients, or fewer?"
                ),
                Slip(
                    "odds, not probability",
                    c_fp / c_fn,
                    "These are the odds at the threshold. Which step is left?",
                ),
                Slip("threshold ignores the costs", 0.5, "Do the two mistakes cost the same?"),
            ],
            is_share=True,
        ),
        Number(
            "cost_flag",
            "the expected cost of flagging this client, in TWD",
            flagging,
            working=f"(1 − {p:g}) × {c_fp:,}",
            hint="When is flagging a mistake, and how likely is that?",
            slips=[other_chance.giving(p * c_fp), other_cost.giving((1 - p) * c_fn)],
        ),
        Number(
            "cost_leave",
            "the expected cost of leaving this client alone, in TWD",
            leaving,
            working=f"{p:g} × {c_fn:,}",
            hint="When is leaving them alone a mistake, and how likely is that?",
            slips=[other_chance.giving((1 - p) * c_fn), other_cost.giving(p * c_fp)],
        ),
        Choice(
            "action",
            "the action with the lower expected cost (flag, if the two are equal)",
            "flag" if flagging <= leaving else "leave",
            options=["flag", "leave"],
            working=f"flagging costs {flagging:,} and leaving {leaving:,}",
            hint="Which action has the lower expected cost? The likelier outcome does not decide it.",
        ),
    ]
    return Problem("A threshold from costs", story, parts, lecture=4, section=9)


DRILLS = (odds_ratio, marginal_effect, log_loss, gradient_step, confusion_matrix, threshold)
