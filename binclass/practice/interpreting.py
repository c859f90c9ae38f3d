"""Drills on what a coefficient means: odds ratios and marginal effects."""

from math import exp
from random import Random
from statistics import NormalDist

from binclass.checks import Slip
from binclass.practice.parts import Number, Sheet, signed

NORMAL = NormalDist()


def sigmoid(z: float) -> float:
    return 1 / (1 + exp(-z))


def sigmoid_slope(z: float) -> float:
    return sigmoid(z) * (1 - sigmoid(z))


def odds_ratio(random: Random) -> Sheet:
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
    return Sheet("Odds ratios", story, parts, revisit="lecture 1, section 10 (Odds and odds ratios)")


def marginal_effect(random: Random) -> Sheet:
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
    if model == "probit":
        story += " `scipy.stats.norm` has Φ as `cdf`, and φ as `pdf`."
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
            "the marginal effect of debt on that probability, as a derivative",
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
            "the change in that probability if late becomes 1",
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
    return Sheet("Marginal effects", story, parts, revisit="lecture 1, section 11 (Marginal effects)")
