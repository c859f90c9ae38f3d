"""The drills, in the order of the lectures. Each draws the numbers of one kind of problem."""

from collections.abc import Callable
from math import exp, hypot, log
from random import Random
from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy import special

from binclass.checks import Slip
from binclass.practice.problem import Number, Problem, signed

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
    problem = Problem("Odds ratios", story, lecture=1, section=10)

    part = problem.number("odds", "A's odds of default", odds)
    part.working = f"{p:g} / (1 − {p:g})"
    part.hint = "Odds compare the chance that it happens with the chance that it does not."
    part.slip("odds inverted", 1 / odds, "These are the odds of paying. Which chance is the numerator?")
    part.slip("probability, not odds", p, "What is the probability divided by?")

    part = problem.number("odds_ratio", "B's odds of default divided by A's", ratio)
    part.working = f"exp({slope:g} × {change})"
    part.hint = "By how much do the log-odds differ? What undoes a logarithm?"
    part.slip("change in log-odds", slope * change, "What turns a difference of logs into a ratio?")
    part.slip("one unit only", exp(slope), f"By how many {unit} do the clients differ?")
    part.slip("ratios added", change * exp(slope), "Does each unit add to the odds, or multiply them?")
    part.slip("ratio inverted", 1 / ratio, "Which client has the larger odds?")

    part = problem.share("probability", "B's probability of default", new_odds / (1 + new_odds))
    part.working = f"B's odds are {odds:.3f} × {ratio:.3f}, so {new_odds:.3f} / (1 + {new_odds:.3f})"
    part.hint = "Find B's odds first. Then turn them into a probability."
    part.slip("probability multiplied", p * ratio, "What does an odds ratio multiply?")
    part.slip("odds, not probability", new_odds, "These are B's odds. Which step is left?")
    return problem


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
    problem = Problem("Marginal effects", story, lecture=1, section=11, table=table)

    part = problem.share("probability", "this client's probability of default", p)
    part.working = f"z = {z:g}, and {curve_name}({z:g})"
    part.hint = "Work out the score. Which function turns it into a probability?"
    part.slip("score, not probability", z, "Which function turns a score into a probability?")
    part.slip("probability of paying", 1 - p, "Should a higher score give a higher probability?")
    part.slips.append(other_link.giving(other[2](z)))

    ask = "the marginal effect of debt on this client's probability of default, as a derivative"
    part = problem.share("debt_effect", ask, density(z) * slope)
    part.working = f"{density_name}({z:g}) × {slope:g} = {density(z):.3f} × {slope:g}"
    part.hint = "Use the chain rule. How steep is the curve here, and how fast does debt move the score?"
    part.slip("coefficient, not effect", slope, "That is the effect on the score. How steep is the curve?")
    part.slip("coefficient left out", density(z), "How fast does debt move the score?")
    part.slip("height, not slope", p * slope, "Does the chain rule use the curve, or its derivative?")
    part.slip("effect at the steepest point", density(0) * slope, "Is this client's score zero?")
    part.slips.append(other_link.giving(other[4](z) * slope))

    ask = "the change in this client's probability of default if late becomes 1"
    part = problem.share("late_effect", ask, curve(z + jump) - p)
    part.working = f"{curve_name}({z + jump:.2f}) − {curve_name}({z:g}) = {curve(z + jump):.3f} − {p:.3f}"
    part.hint = "A 0/1 feature cannot change a little. Predict twice."
    part.slip("derivative for a 0/1 feature", density(z) * jump, "Is a change from 0 to 1 small?")
    part.slip("new probability, not the change", curve(z + jump), "What was it before?")
    part.slip("subtracted the wrong way", p - curve(z + jump), "Does being late raise the risk?")
    return problem


def log_loss(random: Random) -> Problem:
    scores = [random.choice([-1, 1]) * random.randint(3, 25) / 10 for _ in range(2)]
    story = (
        f"A logit of default gives client A the score z = {scores[0]:g}, and client B the score "
        f"z = {scores[1]:g}. A defaults, and B pays. Use natural logarithms."
    )
    problem = Problem("The log loss", story, lecture=2, section=7)

    for client, z, y in zip("AB", scores, (1, 0), strict=True):
        chance = sigmoid(z) if y else 1 - sigmoid(z)
        part = problem.number(f"loss_{client.lower()}", f"{client}'s log loss", -log(chance))
        part.working = f"σ({z:g}) = {sigmoid(z):.4f}, so −ln({'' if y else '1 − '}{sigmoid(z):.4f})"
        part.hint = f"What probability did the model give to what {client} then did?"
        part.slip("the other outcome", -log(1 - chance), f"Did {client} default, or pay?")
        part.slip("minus sign missing", log(chance), "That is the log-likelihood. Can a loss be negative?")
        part.slip("logarithm to base 10", -log(chance, 10), "Which logarithm undoes exp?")

    first, second = (float(part.right) for part in problem.parts)
    total = first + second
    part = problem.number("mean_loss", "the log loss of this sample of two", total / 2)
    part.working = f"({first:.3f} + {second:.3f}) / 2"
    part.hint = "How are the clients' losses put together?"
    part.slip("sum, not mean", total, "If every client were entered twice, should the loss change?")
    part.slip("minus sign missing", -total / 2, "That is the log-likelihood. Can a loss be negative?")
    return problem


def gradient_step(random: Random) -> Problem:
    x = np.array(random.sample([-3, -2, -1, 1, 2, 3], 3))
    y = np.array(random.sample([0, 1, random.randint(0, 1)], 3))
    intercept, slope = (random.choice([-1, 1]) * random.randint(2, 8) / 10 for _ in range(2))
    rate = random.choice([0.2, 0.3, 0.4, 0.5])
    z = intercept + slope * x
    p = special.expit(z)
    gradient = np.mean((p - y) * x)
    story = (
        f"A logit has the score z = β₀ + β₁x, with β₀ = {intercept:g} and β₁ = {slope:g}. Take one step of "
        f"gradient descent on the mean log loss of these three rows, with the learning rate {rate:g}."
    )
    table = pd.DataFrame({"x": x, "y": y}, ["row 1", "row 2", "row 3"])
    problem = Problem("A gradient step", story, lecture=3, section=5, table=table)

    errors = ", ".join(f"{error:.3f}" for error in p - y)
    products = " ".join(signed(round(term, 3)) for term in (p - y) * x).removeprefix("+ ")
    for name, coefficient, column, working in [
        ("gradient_0", "β₀", np.ones(3), f"the errors σ(z) − y are {errors}, and their mean"),
        ("gradient_1", "β₁", x, f"each error times its x gives ({products}) / 3"),
    ]:
        right = np.mean((p - y) * column)
        part = problem.number(name, f"the derivative of the loss with respect to {coefficient}", right)
        part.working = working
        part.hint = f"Find each row's error, σ(z) − y. What multiplies {coefficient} in that row's score?"
        part.slip("sign flipped", -right, "Is this the gradient of the loss, or of the log-likelihood?")
        part.slip("sum, not mean", 3 * right, "The loss is a mean. What is the sum divided by?")
        part.slip("stray factor 2", 2 * right, "The 2 belongs to the squared loss. Is there a square here?")
        part.slip("sigmoid left out", np.mean((z - y) * column), "Is y compared with z, or with σ(z)?")
    part.slip("x left out", np.mean(p - y), "This is the derivative for β₀. What multiplies β₁ in z?")

    part = problem.number("new_slope", "β₁ after the step", slope - rate * gradient)
    part.working = f"{slope:g} − {rate:g} × ({gradient:.3f})"
    part.hint = "The gradient points uphill. Which way do we step, and how far?"
    part.slip("step uphill", slope + rate * gradient, "Does the gradient point to a lower loss?")
    part.slip("learning rate left out", slope - gradient, "What sets the length of the step?")
    part.slip("the step alone", -rate * gradient, "This is the change. Where did β₁ start?")
    return problem


def confusion_matrix(random: Random) -> Problem:
    tn, fp = random.randint(80, 240), random.randint(8, 60)
    fn, tp = random.randint(8, 60), random.randint(15, 70)
    total, precision, recall = tn + fp + fn + tp, tp / (tp + fp), tp / (tp + fn)
    table = pd.DataFrame([[tn, fp], [fn, tp]], ["paid", "defaulted"], ["left alone", "flagged"])
    story = (
        f"A classifier flags a client when it predicts a default. Here are its results on {total} clients."
    )
    problem = Problem("The confusion matrix", story, lecture=4, section=4, table=table)

    part = problem.share("accuracy", "the accuracy", (tp + tn) / total)
    part.working = f"({tp} + {tn}) / {total}"
    part.hint = "Which two cells are right decisions?"
    part.slip("error rate", (fp + fn) / total, "Did you count the right decisions, or the wrong ones?")
    part.slip("true negatives left out", tp / total, "Is leaving a payer alone a right decision?")

    part = problem.share("precision", "the precision", precision)
    part.working = f"{tp} / ({tp} + {fp})"
    part.hint = "Of the clients who were flagged, how many defaulted?"
    part.slip("recall, not precision", recall, "Is it out of the flagged, or out of the defaulters?")
    part.slip("divided by everyone", tp / total, "Precision is about only some clients. Which?")
    part.slip("negative class", tn / (tn + fn), "Which class is the positive one?")

    part = problem.share("recall", "the recall", recall)
    part.working = f"{tp} / ({tp} + {fn})"
    part.hint = "Of the clients who defaulted, how many were flagged?"
    part.slip("precision, not recall", precision, "Is it out of the defaulters, or out of the flagged?")
    part.slip("divided by everyone", tp / total, "Recall is about only some clients. Which?")
    part.slip("specificity, not recall", tn / (tn + fp), "Which class is the positive one?")

    part = problem.share("specificity", "the specificity", tn / (tn + fp))
    part.working = f"{tn} / ({tn} + {fp})"
    part.hint = "Of the clients who paid, how many were left alone?"
    part.slip("false positive rate", fp / (tn + fp), "Does it count the payers flagged, or left alone?")
    part.slip("column, not row", tn / (tn + fn), "Is it out of those left alone, or out of the payers?")

    part = problem.share("f1", "the F1 score", 2 * tp / (2 * tp + fp + fn))
    part.working = f"2 × {tp} / (2 × {tp} + {fp} + {fn})"
    part.hint = "It is the harmonic mean of precision and recall."
    part.slip("arithmetic mean", (precision + recall) / 2, "Which mean is low if either one is low?")
    part.slip("factor 2 missing", tp / (2 * tp + fp + fn), "What would a perfect classifier get?")
    return problem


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
    problem = Problem("A threshold from costs", story, lecture=4, section=9)

    part = problem.share("threshold", "the probability from which flagging has the lower expected cost", tau)
    part.working = f"{c_fp:,} / ({c_fp:,} + {c_fn:,})"
    part.hint = "At which probability are the two expected costs equal?"
    part.slip("costs swapped", 1 - tau, "If a miss costs more, should we flag more clients, or fewer?")
    part.slip(
        "odds, not probability", c_fp / c_fn, "These are the odds at the threshold. Which step is left?"
    )
    part.slip("threshold ignores the costs", 0.5, "Do the two mistakes cost the same?")

    part = problem.number("cost_flag", "the expected cost of flagging this client, in TWD", flagging)
    part.working = f"(1 − {p:g}) × {c_fp:,}"
    part.hint = "When is flagging a mistake, and how likely is that?"
    part.slips += [other_chance.giving(p * c_fp), other_cost.giving((1 - p) * c_fn)]

    part = problem.number("cost_leave", "the expected cost of leaving this client alone, in TWD", leaving)
    part.working = f"{p:g} × {c_fn:,}"
    part.hint = "When is leaving them alone a mistake, and how likely is that?"
    part.slips += [other_chance.giving((1 - p) * c_fn), other_cost.giving(p * c_fp)]

    ask = "the action with the lower expected cost (flag, if the two are equal)"
    choice = problem.choice("action", ask, "flag" if flagging <= leaving else "leave", ["flag", "leave"])
    choice.working = f"flagging costs {flagging:,} and leaving {leaving:,}"
    choice.hint = "Which action has the lower expected cost? The likelier outcome does not decide it."
    return problem


def margin_losses(random: Random) -> Problem:
    scores = np.array([random.randint(2, 25), random.choice([-1, 1]) * random.randint(12, 40)]) / 10
    margins = np.array([-scores[0], abs(scores[1])])
    table = pd.DataFrame({"score z": scores, "outcome y": [0, int(scores[1] > 0)]}, ["client A", "client B"])
    story = (
        "A linear classifier gives two clients these scores. Each loss is a function of the margin m. "
        "The squared loss is that of regressing a label of −1 or +1. Use natural logarithms."
    )
    problem = Problem("Three losses", story, lecture=5, section=3, table=table)

    def mean_of(name: str, formula: str, loss: Callable[[np.ndarray], np.ndarray]) -> Number:
        first, second = loss(margins)
        part = problem.number(name, f"the mean {name} loss of the two clients", (first + second) / 2)
        part.working = f"m = {margins[0]:g} and {margins[1]:g} in {formula}: ({first:.3f} + {second:.3f}) / 2"
        part.hint = f"Find both margins. What does the {name} loss charge for each?"
        part.slip("scores, not margins", loss(scores).mean(), "What does an outcome of 0 do to the sign?")
        part.slip("sum, not mean", first + second, "What is the sum divided by?")
        return part

    part = mean_of("hinge", "max(0, 1 − m)", lambda m: np.maximum(0, 1 - m))
    part.slip("a negative hinge loss", np.mean(1 - margins), "What does a margin above 1 cost?")

    part = mean_of("logistic", "ln(1 + exp(−m))", lambda m: np.logaddexp(0, -m))
    flipped = np.logaddexp(0, margins).mean()
    part.slip("sign of the exponent flipped", flipped, "Should a large margin cost more?")

    part = mean_of("squared", "(1 − m)²", lambda m: (1 - m) ** 2)
    only_a = (1 - margins[0]) ** 2 / 2
    part.slip("a large margin taken as free", only_a, "Is the squared loss 0 for a margin above 1?")
    return problem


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
    problem = Problem("A soft margin", story, lecture=5, section=7)

    part = problem.number("width", "the width of the corridor between the scores −1 and +1", 2 / length)
    part.working = f"‖w‖ = √({w1**2:g} + {w2**2:g}), so 2 / {length:.3f}"
    part.hint = "A step of length 1 across the corridor changes the score by ‖w‖."
    part.slip("half the corridor", 1 / length, "By how much do the scores at its two edges differ?")
    part.slip("square root left out", 2 / length**2, "Is ‖w‖ a sum of squares, or its root?")
    part.slip("intercept counted in w", 2 / hypot(b, length), "Does the intercept change the steepness?")

    part = problem.number("slack", "this client's slack", slack)
    part.working = f"z = {z:g}, so the margin is {-z:g}, and 1 {signed(z)}"
    part.hint = "Find the margin. How far does it fall short of what the machine asks for?"
    part.slip("score, not margin", 1 - z, "What does an outcome of 0 do to the sign?")
    part.slip("measured from the boundary", z, "Which margin does the machine ask for?")

    ask = "the value of the soft-margin objective, with its slacks summed"
    part = problem.number("objective", ask, objective)
    part.working = f"{length**2:g} / 2 + {price} × ({others:g} + {slack:g})"
    part.hint = "It has one term for the weights, and one for the slacks. Which has the price C?"
    part.slip("half left out", objective + penalty, "What multiplies ‖w‖²?")
    part.slip("C on the wrong term", price * penalty + others + slack, "What is C the price of?")
    part.slip("this client left out", penalty + price * others, "Whose slacks are summed?")
    return problem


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
        measure, letter = "entropy, with natural logarithms", "H"
        formula = "H(p) = −p ln p − (1 − p) ln(1 − p)"
        scale, rescaled = 1 / log(2), Slip("logarithm to base 2", None, "Which logarithm is asked for?")
    before, groups = impurity(overall), np.array([impurity(share) for share in shares])
    after = np.average(groups, weights=sizes)
    unweighted = Slip("groups not weighted", None, "Should a small group count as much as a large one?")
    table = pd.DataFrame({"paid": sizes - defaults, "defaulted": defaults}, ["late", "not late"])
    story = f"A tree splits {total} clients by whether they are late. Measure each group by its {measure}."
    terms = [f"{size} × {letter}({count}/{size})" for size, count in zip(sizes, defaults, strict=True)]
    problem = Problem("A tree's split", story, lecture=6, section=4, table=table)

    part = problem.number("before", "the impurity before the split", before)
    part.working = f"{formula}, so {letter}({defaults.sum()}/{total})"
    part.hint = f"{formula}. What share p of all the clients defaulted?"
    part.slips.append(rescaled.giving(scale * before))
    part.slip("share, not impurity", overall, "This is p. Which function of it is asked for?")

    part = problem.number("after", "the impurity after the split", after)
    part.working = f"({' + '.join(terms)}) / {total}"
    part.hint = "Find each group's impurity. How much should each one count?"
    part.slips += [rescaled.giving(scale * after), unweighted.giving(groups.mean())]
    part.slip("impurities added", groups.sum(), "Is it a sum of the two, or an average?")

    part = problem.number("gain", "the gain of the split", before - after)
    part.working = f"{before:.4f} − {after:.4f}"
    part.hint = "By how much did the impurity fall?"
    part.slips += [rescaled.giving(scale * (before - after)), unweighted.giving(before - groups.mean())]
    part.slip("subtracted the wrong way", after - before, "Is a fall in impurity a gain, or a loss?")
    return problem


def softmax(random: Random) -> Problem:
    scores, true = np.array(random.sample(range(5, 26), 3)) / 10, random.randrange(3)
    grades, shares = ["low", "medium", "high"], special.softmax(scores)
    p, own = shares[true], scores[true]
    story = (
        "A network grades a loan's risk with a softmax over these three scores. "
        f"The true grade is {grades[true]}. Use natural logarithms."
    )
    table = pd.DataFrame([scores], ["score"], grades)
    problem = Problem("Softmax", story, lecture=7, section=5, table=table)

    part = problem.share("probability", "the probability that the network gives to the true grade", p)
    part.working = f"{exp(own):.3f} / ({' + '.join(f'{exp(each):.3f}' for each in scores)})"
    part.hint = "Turn each score into a positive weight. What share of the total has the true grade?"
    part.slip("exp left out", own / scores.sum(), "Are the shares taken of the scores themselves?")
    part.slip("sigmoid of one score", sigmoid(own), "Would three such probabilities add up to 1?")

    part = problem.number("loss", "this loan's categorical cross-entropy", -log(p))
    part.working = f"−ln({p:.4f})"
    part.hint = "Which probabilities does the one-hot label keep?"
    part.slip("minus sign missing", log(p), "Can a loss be negative?")
    part.slip("every class charged", -np.log(shares).sum(), "What is the label of a wrong class?")
    part.slip("logarithm to base 10", -log(p, 10), "Which logarithm undoes exp?")

    ask = "the derivative of the cross-entropy with respect to the true grade's score"
    part = problem.number("derivative", ask, p - 1)
    part.working = f"{p:.3f} − 1"
    part.hint = "As for the sigmoid, it is the prediction's error."
    part.slip("sign flipped", 1 - p, "Does a higher score for the true grade raise the loss?")
    part.slip("derivative in p, not in the score", -1 / p, "Which link of the chain rule is left?")
    return problem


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
    units = ["hidden unit 1", "hidden unit 2", "output unit"]
    table = pd.DataFrame([*hidden, output], units, ["bias", "first weight", "second weight"])
    story = (
        "A network has two inputs, two hidden ReLU units and a sigmoid output. Its loss is the binary "
        f"cross-entropy. One observation has x₁ = {x[0]}, x₂ = {x[1]} and y = {y}."
    )
    no_relu, slope = score + second * sums[1], (p - y) * first * x[0]
    relu = Slip("ReLU left out", None, "What does a ReLU unit pass on when its sum is negative?")
    problem = Problem("Forward and back through a network", story, lecture=7, section=6, table=table)

    part = problem.number("score", "the output unit's score, before the sigmoid", score)
    part.working = (
        f"the hidden sums are {sums[0]:g} and {sums[1]:g}, "
        f"so {bias:g} {signed(first)} × {sums[0]:g} {signed(second)} × 0"
    )
    part.hint = "Find each hidden unit's weighted sum, and apply ReLU. Those are the output unit's inputs."
    part.slips.append(relu.giving(no_relu))
    part.slip("last bias left out", score - bias, "Does the output unit have a bias?")

    part = problem.share("probability", "the predicted probability that y is 1", p)
    part.working = f"σ({score:.2f})"
    part.hint = "Which function turns the last score into a probability?"
    part.slips.append(relu.giving(sigmoid(no_relu)))
    part.slip("sign of the exponent flipped", 1 - p, "Should a higher score give a higher probability?")

    ask = "the derivative of the loss with respect to hidden unit 1's first weight"
    part = problem.number("derivative", ask, slope)
    part.working = f"error × output weight × input is ({p:.4f} − {y}) × ({first:g}) × {x[0]}"
    part.hint = "Start from the output's error, and carry it back along the path to that weight."
    part.slip("sign flipped", -slope, "Is the error p − y, or y − p?")
    part.slip(
        "input left out", slope / x[0], "That is the derivative for the bias. What does the weight multiply?"
    )
    part.slip("output weight left out", slope / first, "How does the hidden unit reach the output?")
    part.slip("sigmoid's slope kept", slope * p * (1 - p), "What does the cross-entropy cancel?")
    return problem


def cross_validation(random: Random) -> Problem:
    clients, test_share, folds = 2000 * random.randint(3, 20), random.choice([20, 30, 40]), 4
    training = clients * (100 - test_share) // 100
    held_out = np.array([[random.randint(36, 56) for _ in range(folds)] for _ in range(2)])
    held_out[1, 0] += held_out[0].sum() == held_out[1].sum()  # No tie.
    fitted = np.array([[random.randint(*span) for _ in range(folds)] for span in [(12, 22), (28, 35)]])
    (deep, shallow), (deep_fit, shallow_fit) = held_out / 100, fitted / 100
    rows = [f"{tree} tree, rows {how}" for tree in ("deep", "shallow") for how in ("fitted", "held out")]
    losses = [[f"{each:.2f}" for each in row] for row in (deep_fit, deep, shallow_fit, shallow)]
    table = pd.DataFrame(losses, rows, [f"fold {fold + 1}" for fold in range(folds)])
    story = (
        f"A bank has {clients:,} clients, and sets {test_share}% aside as its test set. "
        f"It compares two trees by {folds}-fold cross-validation. The table has their log losses."
    )
    problem = Problem("Cross-validation", story, lecture=8, section=6, table=table)

    ask = "the number of clients on whom a tree is fitted for one fold"
    part = problem.number("rows", ask, training * (folds - 1) / folds)
    part.working = f"{training:,} × {folds - 1} / {folds}"
    part.hint = "Which clients take part in cross-validation? How many of their folds does one fit see?"
    part.slip("test set used", clients * (folds - 1) / folds, "May the test set help to choose a model?")
    part.slip("one fold", training / folds, "That is the fold that is held out. What is the tree fitted on?")
    part.slip("no fold held out", training, "On which clients would that fit be scored?")

    part = problem.number("loss", "the deep tree's cross-validated loss", deep.mean(), decimals=3)
    part.working = f"({' + '.join(f'{each:.2f}' for each in deep)}) / {folds}"
    part.hint = "Which rows tell how a model does on new clients? How are the folds put together?"
    part.slip("scored on the training rows", deep_fit.mean(), "Has the tree seen those clients?")
    part.slip("best fold", deep.min(), "Does one lucky fold tell what to expect?")
    part.slip("sum, not mean", deep.sum(), "What is the sum divided by?")

    better = "deep" if deep.mean() < shallow.mean() else "shallow"
    choice = problem.choice("tree", "the better tree, by cross-validation", better, ["deep", "shallow"])
    choice.working = f"held out, the deep tree has {deep.mean():.4f} and the shallow one {shallow.mean():.4f}"
    choice.hint = "Compare the mean losses on the rows that were held out. Is a lower loss better?"
    return problem


def group_errors(random: Random) -> Problem:
    precision, recall = random.randint(8, 14) / 20, random.randint(10, 17) / 20
    young, old = random.randint(25, 40) / 100, random.randint(10, 20) / 100
    story = (
        f"A classifier has a precision of {precision:g} and a recall of {recall:g}, among young clients and "
        f"among old ones alike. The default rate is {young:g} among the young, and {old:g} among the old."
    )
    problem = Problem("Errors by group", story, lecture=8, section=8)

    part = problem.share("flagged", "the share of the young who are flagged", young * recall / precision)
    part.working = f"{young:g} × {recall:g} / {precision:g}"
    part.hint = "What share of the group defaults and is flagged? What share of the flagged is that?"
    part.slip("false alarms left out", young * recall, "Is everyone who is flagged a defaulter?")
    part.slip(
        "precision and recall swapped", young * precision / recall, "Which one is out of the defaulters?"
    )

    for group, rate in [("young", young), ("old", old)]:
        caught = rate * recall
        alarms = caught / precision - caught
        ask = f"the false positive rate among the {group}"
        part = problem.share(f"fpr_{group}", ask, alarms / (1 - rate))
        part.working = f"({caught / precision:.4f} flagged − {caught:.4f} caught) / (1 − {rate:g})"
        part.hint = "What share of the group is flagged wrongly? Out of whom is the rate counted?"
        part.slip("divided by everyone", alarms, "Who can be a false positive?")
        part.slip("one minus precision", 1 - precision, "Is it out of the flagged, or out of the payers?")
        part.slip(
            "false negative rate", 1 - recall, "Does it count the defaulters missed, or the payers flagged?"
        )
    return problem


def sum_of_products(gaps: np.ndarray, logs: np.ndarray) -> str:
    return " + ".join(f"({one:.4f}) × ({other:.3f})" for one, other in zip(gaps, logs, strict=True))


def weight_of_evidence(random: Random) -> Problem:
    goods = 10 * np.array([random.randint(60, 120), random.randint(8, 25)])
    bads = 10 * np.array([random.randint(5, 15), random.randint(6, 18)])
    now = random.randint(35, 55) / 100
    g, b, then = goods / goods.sum(), bads / bads.sum(), (goods + bads) / (goods + bads).sum()
    woe, shift = np.log(g / b), np.array([1 - now, now]) - then
    drift, value = np.log(1 + shift / then), (g - b) @ woe
    table = pd.DataFrame({"goods": goods, "bads": bads}, ["not late", "late"])
    story = (
        f"A scorecard was built on these clients, in two bins. Of this year's clients, {now:.0%} are late. "
        "A positive weight of evidence speaks for a good client. Use natural logarithms."
    )
    base_10 = Slip("logarithm to base 10", None, "Which logarithm is asked for?")
    problem = Problem("Weight of evidence", story, lecture=9, section=3, table=table)

    part = problem.number("woe", "the weight of evidence of being late", woe[1])
    part.working = f"ln(({goods[1]} / {goods.sum()}) / ({bads[1]} / {bads.sum()}))"
    part.hint = "What share of all the goods is in this bin, and what share of all the bads?"
    part.slip("goods and bads swapped", -woe[1], "Does being late speak for a good client?")
    log_odds = log(goods[1] / bads[1])
    part.slip("counts, not shares", log_odds, "Those are the bin's log-odds. What is each count divided by?")
    part.slips.append(base_10.giving(woe[1] / log(10)))

    part = problem.number("iv", "the information value of the two bins", value)
    part.working = sum_of_products(g - b, woe)
    part.hint = "Weight each bin's evidence by the gap between its share of the goods and of the bads."
    part.slip("one bin only", (g - b)[1] * woe[1], "Over which bins is the sum taken?")
    part.slip("sign flipped", -value, "Do a bin's gap and its evidence have the same sign?")
    part.slips.append(base_10.giving(value / log(10)))

    part = problem.number("psi", "the population stability index of this year's clients", shift @ drift)
    part.working = f"{then[1]:.4f} of the clients were late then, so {sum_of_products(shift, drift)}"
    part.hint = "It is like the information value, with the shares of all clients now and then."
    part.slip("one bin only", shift[1] * drift[1], "Over which bins is the sum taken?")
    part.slips.append(base_10.giving(shift @ drift / log(10)))
    return problem


def scorecard_points(random: Random) -> Problem:
    base, odds = 50 * random.randint(10, 14), random.choice([10, 20, 30, 50])
    pdo = random.choice([20, 25, 30, 40, 50])
    p, score = random.randint(12, 35) / 100, base - 5 * random.randint(6, 24)
    factor, own_odds = pdo / log(2), (1 - p) / p
    points, odds_there = base + factor * log(own_odds / odds), odds * 2 ** ((score - base) / pdo)
    story = (
        f"A scorecard gives {base} points at good-to-bad odds of {odds} to 1. "
        f"Doubling the odds adds {pdo} points. "
        f"Client A defaults with probability {p:g}. Client B has {score} points."
    )
    no_log = Slip("PDO taken as the factor", None, "Do the odds double when the log-odds rise by 1?")
    problem = Problem("From odds to points", story, lecture=9, section=6)

    part = problem.number("factor", "the points for each unit of natural log-odds", factor)
    part.working = f"{pdo} / ln 2"
    part.hint = "By how much do the log-odds rise when the odds double?"
    part.slips.append(no_log.giving(pdo))
    part.slip("multiplied by ln 2", pdo * log(2), "How many doublings make one unit of log-odds?")
    part.slip("logarithm to base 10", pdo / log(2, 10), "Which logarithm is asked for?")

    part = problem.number("points", "A's points", points)
    part.working = f"A's odds are {own_odds:.3f}, so {base} + {factor:.3f} × ln({own_odds:.3f} / {odds})"
    part.hint = "Find A's odds of being good. How far are their logs from those of the given odds?"
    part.slip(
        "odds of default", base - factor * log(own_odds * odds), "Should a safer client get more points?"
    )
    part.slip("given odds left out", base + factor * log(own_odds), f"At which odds are there {base} points?")
    part.slips.append(no_log.giving(base + pdo * log(own_odds / odds)))

    part = problem.share("probability", "B's probability of default", 1 / (1 + odds_there), decimals=3)
    part.working = f"B's odds are {odds} × 2^({score - base} / {pdo}), so 1 / (1 + {odds_there:.3f})"
    part.hint = "How many halvings of the odds is B below the given points?"
    part.slip(
        "probability of paying", odds_there / (1 + odds_there), "Are these the odds of a good, or of a bad?"
    )
    part.slip("odds, not probability", 1 / odds_there, "These are the odds of default. Which step is left?")
    part.slips.append(no_log.giving(sigmoid((base - score) / pdo - log(odds))))
    return problem


def expected_loss(random: Random) -> Problem:
    risks = np.array([random.randint(15, 40), random.randint(2, 8)]) / 100
    owed = 1000 * np.array([random.randint(10, 35), random.randint(40, 120)])
    limits = 10_000 * np.array([random.randint(5, 9), random.randint(20, 40)])
    drawn, recovered = random.choice([0.2, 0.3, 0.4]), random.choice([0.2, 0.3, 0.4, 0.6])
    exposures = owed + drawn * (limits - owed)
    losses = risks * (1 - recovered) * exposures
    columns = {
        "PD": risks,
        "owes now": [f"{each:,}" for each in owed],
        "limit": [f"{each:,}" for each in limits],
    }
    story = (
        f"Amounts are in TWD. Before defaulting, a client spends {drawn:.0%} of the unused limit. "
        f"The bank later recovers {recovered:.0%} of what the client then owes."
    )
    recovery = Slip("recovery taken as the loss", None, "Is the LGD the share recovered, or the share lost?")
    no_draw = Slip("unused limit left out", None, "Will the client still owe the same on the day of default?")
    swapped = recovered / (1 - recovered)
    table = pd.DataFrame(columns, ["account A", "account B"])
    problem = Problem("Expected loss", story, lecture=9, section=11, table=table)

    part = problem.number("exposure", "A's exposure at default", exposures[0])
    part.working = f"{owed[0]:,} + {drawn:g} × ({limits[0]:,} − {owed[0]:,})"
    part.hint = "What will A owe on the day of default?"
    part.slips.append(no_draw.giving(owed[0]))
    part.slip("share of the whole limit", owed[0] + drawn * limits[0], "How much of the limit is unused?")

    part = problem.number("loss", "the expected loss on A", losses[0])
    part.working = f"{risks[0]:g} × {1 - recovered:g} × {exposures[0]:,.0f}"
    part.hint = "How likely is a default, how much is then owed, and what share of that is lost?"
    part.slips += [recovery.giving(losses[0] * swapped), no_draw.giving(losses[0] * owed[0] / exposures[0])]
    part.slip("LGD left out", risks[0] * exposures[0], "Is all of it lost?")

    part = problem.number("total", "the expected loss on both accounts together", losses.sum())
    part.working = f"{losses[0]:,.1f} + {risks[1]:g} × {1 - recovered:g} × {exposures[1]:,.0f}"
    part.hint = "Which comes first, multiplying or adding?"
    at_mean_risk = risks.mean() * (1 - recovered) * exposures.sum()
    part.slip("one mean PD", at_mean_risk, "Does the large account have the mean risk?")
    part.slips += [recovery.giving(losses.sum() * swapped), no_draw.giving(losses @ (owed / exposures))]
    return problem


def bias_variance(random: Random) -> Problem:
    p, fits = random.randint(10, 45) / 100, np.array(random.sample(range(5, 85, 5), 4)) / 100
    noise, bias, variance = p * (1 - p), fits.mean() - p, fits.var()
    story = (
        f"A client's true probability of default is {p:g}. Depending on its training sample, a model "
        f"predicts {', '.join(f'{each:g}' for each in fits[:3])} or {fits[3]:g} for this client. "
        "These four are equally likely, and there are no others."
    )
    total = noise + bias**2 + variance
    squares = " + ".join(f"{abs(each - fits.mean()):.4g}²" for each in fits)
    problem = Problem("Bias and variance", story, lecture=10, section=1)

    part = problem.number("squared_bias", "the squared bias", bias**2, decimals=4)
    part.working = f"the mean prediction is {fits.mean():g}, so ({fits.mean():g} − {p:g})²"
    part.hint = "How far is the mean prediction from the truth?"
    part.slip("bias not squared", bias, "Which step is left?")
    part.slip("squared before averaging", bias**2 + variance, "Which comes first, the mean or the square?")

    part = problem.number("variance", "the variance of the prediction", variance, decimals=4)
    part.working = f"({squares}) / 4"
    part.hint = "How far is each prediction from the mean prediction?"
    part.slip("measured from the truth", bias**2 + variance, "Around which value does a variance measure?")
    part.slip("divided by 3", fits.var(ddof=1), "Are the four a sample, or all that can happen?")
    part.slip("standard deviation", fits.std(), "Is a variance a mean square, or its root?")

    ask = "the expected squared gap between the prediction and the 0/1 outcome"
    part = problem.number("brier", ask, total, decimals=4)
    part.working = f"{p:g} × {1 - p:g} + {bias**2:.5f} + {variance:.5f}"
    part.hint = "It has three parts. Which one would even the true probability have?"
    part.slip("noise left out", total - noise, "Would the true probability predict the outcome exactly?")
    part.slip("variance left out", total - variance, "Does the model always give its mean prediction?")
    return problem


def boosting_step(random: Random) -> Problem:
    size, p = 10 * random.randint(2, 8), random.randint(10, 35) / 100
    rate = random.choice([0.2, 0.3, 0.4, 0.5])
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
    problem = Problem("A round of boosting", story, lecture=10, section=4)

    part = problem.number("leaf_value", "the leaf's value γ, by one step of Newton's method", gamma)
    part.working = f"({defaults} − {size} × {p:g}) / ({size} × {p:g} × {1 - p:g})"
    part.hint = "Add up the leaf's residuals. What measures the curvature of its loss?"
    part.slip(
        "mean residual", residuals / size, "That is a step of gradient descent. What does Newton divide by?"
    )
    part.slip("sign flipped", -gamma, "Did more clients default than the model expected, or fewer?")
    part.slip("one client's curvature", gamma * size, "Is the denominator summed over the leaf too?")

    part = problem.number("score", "the score of the leaf's clients after this round", score)
    part.working = f"ln({p:g} / {1 - p:g}) + {rate:g} × {gamma:.3f}"
    part.hint = "Which score gives the starting probability? What is added to it?"
    part.slips.append(whole_step.giving(start + gamma))
    part.slip("started from 0", rate * gamma, "Which probability has the score 0?")
    part.slip(
        "added to the probability", p + rate * gamma, "Does boosting add to the probability, or to the score?"
    )

    ask = "the probability of default of the leaf's clients after this round"
    part = problem.share("probability", ask, sigmoid(score))
    part.working = f"σ({score:.3f})"
    part.hint = "Which function turns a score into a probability?"
    part.slips.append(whole_step.giving(sigmoid(start + gamma)))
    part.slip("the leaf's default rate", defaults / size, "Does one round go all the way there?")
    return problem


# With no name given, a seed chooses a drill by its position here.
DRILLS = {
    each.__name__: each
    for each in (
        *(odds_ratio, marginal_effect, log_loss, gradient_step, confusion_matrix, threshold),
        *(margin_losses, soft_margin, tree_split, softmax, forward_pass, bias_variance, boosting_step),
        *(cross_validation, group_errors, weight_of_evidence, scorecard_points, expected_loss),
    )
}
