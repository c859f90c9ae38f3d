"""What the exercises of the lectures should give, kept here so that a notebook does not show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from binclass.checks import CLOSE, ROUNDED, Slip, Tolerance


@dataclass(frozen=True)
class ExerciseAnswer:
    """The right value for the inputs in an exercise's check cell, and the values that known slips give."""

    right: Any
    hint: str = ""
    slips: Sequence[Slip] = ()
    within: Tolerance = CLOSE


ANSWERS = {
    "Exercise 1.1": ExerciseAnswer(
        0.429967,
        hint="Go from the probability to the odds, multiply, and go back. See sections 4 and 10.",
        slips=[
            Slip("multiplied the probability", 0.528, "An odds ratio multiplies the odds."),
            Slip("returned the odds", 0.754286, "Turn the new odds back into a probability."),
        ],
        within=ROUNDED,
    ),
    "Exercise 1.2": ExerciseAnswer(
        262.238,
        hint="Find the score that gives `p`. Then solve score = intercept + slope × minutes.",
        slips=[
            Slip("used the inverse link", 159.098, "Φ takes a score to a probability. Go the other way."),
            Slip("used the logit's link", 465.073, "These are a probit's coefficients."),
            Slip("left out the intercept", 283.883, "The score includes `beta.const`."),
        ],
        within=ROUNDED,
    ),
    "Exercise 1.3": ExerciseAnswer(
        0.357515,
        hint="Predict with PSI = 1 for everyone, and with PSI = 0 for everyone. Give the mean difference.",
        slips=[
            Slip("used the derivative", 0.305178, "A change from 0 to 1 is not small. Predict twice."),
            Slip(
                "compared the two groups", 0.404762, "They differ in GPA too. Change PSI for all 32 students."
            ),
            Slip("left out the constant", 0.360659, "statsmodels needs `sm.add_constant`."),
        ],
        within=ROUNDED,
    ),
    "Exercise 2.1": ExerciseAnswer(
        [0.164252, 0.736125, 0.0996236],
        hint="Turn each score into a positive weight, and divide by the total weight.",
        slips=[
            Slip("one sigmoid for each option", [0.5, 0.817574, 0.377541], "The shares must add up to 1."),
            Slip("shares of the scores", [0, 1.5, -0.5], "A score can be negative. Exponentiate it first."),
        ],
        within=ROUNDED,
    ),
    "Exercise 2.2": ExerciseAnswer(
        [-0.0511552, -28.2142],
        hint="Multiply the derivative of (p − y)², the sigmoid's slope and the input. Then take the mean.",
        slips=[
            Slip("no factor 2", [-0.0255776, -14.1071], "The derivative of u² is 2u."),
            Slip("left out the sigmoid's slope", [-0.540327, -235.156], "Here nothing cancels p(1 − p)."),
            Slip("a sum, not a mean", [-4.55281, -2511.06], "Divide by the number of rows."),
        ],
        within=ROUNDED,
    ),
    "Exercise 2.3": ExerciseAnswer(
        [-800, -2.25386, -1.38629, -3.09717, -800],
        hint="The slope is σ(z)σ(−z), and `np.logaddexp(0, -z)` is −log σ(z).",
        slips=[
            Slip(
                "formed the probability first",
                [-np.inf, -2.25386, -1.38629, -3.09717, -np.inf],
                "It rounds to 0. Add two logarithms, from `np.logaddexp`.",
            ),
            Slip(
                "wrong sign",
                [800, 2.25386, 1.38629, 3.09717, 800],
                "The slope is below 1, so its logarithm is negative.",
            ),
        ],
        within=ROUNDED,
    ),
    "Exercise 3.1": ExerciseAnswer(
        -3002.36,
        hint="Use the margins, as in section 2, with `norm.logcdf`. The log of `norm.cdf` can give nan.",
        slips=[
            Slip("formed the probability first", -np.inf, "It rounds to 0. Use `norm.logcdf`."),
            Slip("ignored the outcomes", -3296.94, "A bus passenger contributes log Φ(−z)."),
            Slip("a mean, not a sum", -33.7344, "The log-likelihood is a sum."),
        ],
        within=ROUNDED,
    ),
    "Exercise 3.2": ExerciseAnswer(
        0.00838609,
        hint="Fit with and without the two columns. `chi2.sf` gives the area to the right of a statistic.",
        slips=[
            Slip("one degree of freedom", 0.00198607, "Count the coefficients that are tested."),
            Slip("no factor 2", 0.0915756, "LR is twice the fall in the log-likelihood."),
            Slip("dropped PSI too", 0.000451879, "The smaller model keeps the constant and PSI."),
            Slip("tested all three", 0.00150188, "`llr_pvalue` compares with the constant alone. Keep PSI."),
            Slip("gave the statistic", 9.56236, "That is LR. Turn it into a p-value with `chi2.sf`."),
        ],
        within=ROUNDED,
    ),
    "Exercise 3.3": ExerciseAnswer(
        [-1.40929, 0.712124],
        hint="The gradient is −s(β)/N, plus λ times each coefficient except the intercept.",
        slips=[
            Slip("penalised the intercept", [-1.18429, 0.712124], "The sum starts at j = 1."),
            Slip("no division by N", [6.57295, 11.0191], "The objective has the mean loss."),
            Slip("stepped uphill", [-1.59071, 0.687876], "Move against the gradient."),
        ],
        within=ROUNDED,
    ),
    "Exercise 4.1": ExerciseAnswer(
        0.311401,
        hint="Count the defaulters among the riskiest clients, and divide by all defaulters.",
        slips=[
            Slip("precision, not recall", 0.688889, "The denominator is all defaulters."),
            Slip(
                "took the safest clients",
                0.0396786,
                "The highest probabilities come last in `np.argsort(p)`.",
            ),
        ],
        within=ROUNDED,
    ),
    "Exercise 4.2": ExerciseAnswer(
        1054.76,
        hint="Section 9's formula works on arrays. Charge each false alarm and each miss its own cost.",
        slips=[
            Slip("swapped the costs", 1718.07, "A costly miss should lower the threshold."),
            Slip("one threshold for all", 1210.98, "Use each client's own cost."),
            Slip("the expected cost", 1039.41, "Count the mistakes that happened, from `truth`."),
            Slip("a total, not a mean", 9.4928e06, "Divide by the number of clients."),
        ],
        within=ROUNDED,
    ),
    "Exercise 4.3": ExerciseAnswer(
        [[56.3333, 1, 0], [58, 0, 0], [27, 0, 1]],
        hint="Expect three columns: income, own and rent. Use `fit` on `past`, and `transform` on `new`.",
        slips=[
            Slip(
                "learnt from the new rows",
                [[42.5, 1, 0, 0], [58, 0, 1, 0], [27, 0, 0, 1]],
                "Call `fit` on `past` only.",
            ),
            Slip(
                "filled with the median", [[42, 1, 0], [58, 0, 0], [27, 0, 1]], "This task asks for the mean."
            ),
        ],
        within=ROUNDED,
    ),
    "Exercise 5.1": ExerciseAnswer(
        [-6, -2, -1, 0, 0],
        hint="Treat margins below 1 and above 1 separately, and use the chain rule.",
        slips=[
            Slip("the wrong sign", [6, 2, 1, 0, 0], "The loss falls as the margin rises."),
            Slip("the slope of squared loss", [-6, -2, -1, 0, 4], "Above a margin of 1 this loss is flat."),
        ],
    ),
    "Exercise 5.2": ExerciseAnswer(
        [-2.4, 0, 2.6],
        hint="By how much does the score change in one step of length 1 away from the line?",
        slips=[
            Slip("the intercept is in the norm", [-12 / 13, 0, 1], "The vector w leaves out the intercept."),
            Slip("the score itself", [-12, 0, 13], "Doubling beta doubles the score, but not the distance."),
            Slip("no minus sign", [2.4, 0, 2.6], "Keep the sign of the score."),
        ],
    ),
    "Exercise 5.3": ExerciseAnswer(
        [0.1, 0.4, 0.8],
        hint="Fit to the one-column table `scores[:, None]`, and return one column of `predict_proba`.",
        slips=[
            Slip(
                "nothing was fitted", [0.269, 0.5, 0.731], "The sigmoid needs a fitted intercept and slope."
            ),
            Slip("the probability of y = 0", [0.9, 0.6, 0.2], "Take column 1 of `predict_proba`."),
            Slip("the default penalty", [0.166, 0.426, 0.734], "Turn it off with `C=np.inf`."),
        ],
        within=Tolerance(atol=0.002),
    ),
    "Exercise 6.1": ExerciseAnswer(
        0.177741,
        hint="Start from the entropy of all the rows. What is left of it on each side?",
        slips=[
            Slip("the sides count equally", 0.166563, "Weight each side by its share of the rows."),
            Slip("the Gini gain", 0.163333, "Use entropy for the whole group and for both sides."),
            Slip("the entropy after the split", 0.495271, "Subtract it from the entropy before."),
            Slip("logarithms to base 2", 0.256426, "That is also common, but we use natural logarithms."),
        ],
        within=Tolerance(atol=1e-5),
    ),
    "Exercise 6.2": ExerciseAnswer(
        21,
        hint="The function `error` scores a fitted model on the validation set.",
        slips=[
            Slip("chosen on the training rows", 1, "Each training row is its own nearest neighbour."),
            Slip("the worst k", 199, "Look for the lowest error, or the highest accuracy."),
            Slip("a position in the list", 2, "Return the k at that position."),
        ],
    ),
    "Exercise 6.3": ExerciseAnswer(
        [0.6384, 0.7813, 1.307, 1.5456, -1.2915],
        hint="The kernel needs the squared distance, and gamma. Its matrix has a column per support vector.",
        slips=[
            Slip("no intercept", [0.6848, 0.8277, 1.3535, 1.5921, -1.245], "Add the intercept."),
        ],
        within=Tolerance(atol=0.005),
    ),
    "Exercise 7.1": ExerciseAnswer(
        547,
        hint="Each neuron has one weight for each unit of the layer before. `pairwise` pairs the sizes.",
        slips=[
            Slip("no biases", 520, "Each neuron also has a bias."),
            Slip("one bias for each layer", 523, "Each neuron has a bias of its own."),
            Slip("biases for the inputs", 570, "An input is not a neuron, and has no bias."),
        ],
    ),
    "Exercise 7.2": ExerciseAnswer(
        [[4, 0, 5], [0, -4, 8]],
        hint="Pass the error back through the weights. Then multiply, entry by entry, by ReLU's slope at S.",
        slips=[
            Slip(
                "no slope", [[4, -3, 5], [6, -4, 8]], "No error passes through a unit with a negative score."
            ),
            Slip("no transpose", [[3, 0, 4], [0, -4, 10]], "Going backwards needs the transpose of W."),
            Slip("ReLU's value", [[8, 0, 15], [0, -20, 32]], "Multiply by its slope, which is 0 or 1."),
        ],
    ),
    "Exercise 7.3": ExerciseAnswer(
        6,
        hint="Go through the losses in order. Remember where the best one was, and how far back that is.",
        slips=[
            Slip("it stops too late, or never", 10, "Training stops just before it sees that loss."),
            Slip("the step at which it stops", 9, "Return the best step before that."),
            Slip("it stops too soon", 1, "Wait for `patience` failures in a row."),
            Slip("the failures are not in a row", 4, "Start counting again after each new best loss."),
        ],
    ),
    "Exercise 8.1": ExerciseAnswer(
        [3, 0.98 * np.sqrt(68 / 3)],
        hint="Subtract client by client. The standard error is the standard deviation divided by √N.",
        slips=[
            Slip(
                "the wrong sign",
                lambda right: [-right[0], right[1]],
                "A saving is the old cost minus the new.",
            ),
            Slip("not paired", [3, 0.98 * np.sqrt(158 / 3)], "Use the spread of the differences."),
            Slip("divided by N", [3, 0.98 * np.sqrt(17)], "NumPy's `std` needs `ddof=1`."),
            Slip("one standard error", [3, 0.5 * np.sqrt(68 / 3)], "The half-width is 1.96 standard errors."),
        ],
    ),
    "Exercise 8.2": ExerciseAnswer(
        [np.nan, np.nan, np.nan, 6, 15, 13],
        hint="The fourth month should get the mean of the first three. Section 10 lags a column.",
        slips=[
            Slip(
                "this month's bill leaks in", [np.nan, np.nan, 6, 15, 13, 30], "Lag the bills by one month."
            ),
            Slip(
                "later bills leak in", [np.nan, np.nan, 15, 13, 30, np.nan], "`shift(-1)` reads the next row."
            ),
        ],
    ),
    "Exercise 8.3": ExerciseAnswer(
        [15, 16, 17, 18],
        hint="Which month's label has only just become known? That month is the last in the list.",
        slips=[
            Slip("no gap", [27, 28, 29, 30], "The labels of these months are not known yet."),
            Slip(
                "one month too early", [14, 15, 16, 17], "A label that arrives at the end of `now` is known."
            ),
        ],
    ),
    "Exercise 9.1": ExerciseAnswer(
        [0.166667, 0.047619, 0.017371],
        hint="Find the factor and the offset as in section 6, then solve the line for z.",
        slips=[
            Slip(
                "the probability of paying", [0.833333, 0.952381, 0.982629], "More points mean a lower risk."
            ),
            Slip("odds, not a probability", [0.2, 0.05, 0.017678], "Divide the odds by one plus the odds."),
        ],
        within=Tolerance(atol=1e-5),
    ),
    "Exercise 9.2": ExerciseAnswer(
        ["limit", "use", "delay", "limit"],
        hint="Subtract the table from its column means. `idxmax(axis=1)` names each row's largest entry.",
        slips=[
            Slip(
                "compared with the best",
                ["limit", "delay", "delay", "delay"],
                "Compare with each column's mean.",
            ),
            Slip(
                "the fewest points",
                ["limit", "use", "delay", "use"],
                "Each characteristic has its own mean. Subtract it.",
            ),
        ],
    ),
    "Exercise 9.3": ExerciseAnswer(
        0.7376,
        hint="f(shift) is the mean of the shifted probabilities, minus the target.",
        slips=[
            Slip(
                "the formula of section 10",
                0.4819,
                "That is for a new mix of goods and bads, not for the same clients.",
            ),
            Slip("the mean score, not the mean probability", 0.8445, "Apply `expit` before taking the mean."),
        ],
        within=Tolerance(atol=1e-3),
    ),
    "Exercise 9.4": ExerciseAnswer(
        [[60, 40], [212, 88], [180, 20], [285, 15]],
        hint="Find each row's bad rate, and the smallest absolute gap between neighbours. Add those rows.",
        slips=[
            Slip(
                "the largest fall", [[60, 40], [140, 60], [252, 48], [285, 15]], "Take absolute differences."
            ),
            Slip(
                "counts, not rates",
                [[60, 40], [140, 60], [72, 28], [465, 35]],
                "Divide each bin's bads by all of its clients.",
            ),
            Slip(
                "a bin was dropped",
                [[60, 40], [140, 60], [180, 20], [285, 15]],
                "The merged bin holds the clients of both.",
            ),
        ],
    ),
    "Exercise 10.1": ExerciseAnswer(
        0.5024,
        hint="Turn the scores into probabilities. The penalty changes only the coefficient of γ².",
        slips=[
            Slip("no penalty", 1.8454, "The penalty's derivative is λγ. Include it before solving."),
            Slip("the wrong sign", -0.5024, "The residual is y − p, which is minus the gradient."),
            Slip("means, not sums", 0.1578, "The penalty is added to the sum of the leaf's losses."),
        ],
        within=Tolerance(atol=1e-3),
    ),
    "Exercise 10.2": ExerciseAnswer(
        7,
        hint="Go through the losses in order, and remember the best round so far.",
        slips=[
            Slip("counted from 0", 6, "The first loss belongs to round 1."),
            Slip("the round at which training stops", 10, "Give the best round before that."),
            Slip("the best round of all", 12, "Training has stopped before that round."),
            Slip("stopped too soon", 4, "Stop only after `patience` failures in a row."),
        ],
    ),
    "Exercise 10.3": ExerciseAnswer(
        0.3491,
        hint="`X.assign(**{column: value})` makes a changed copy.",
        slips=[
            Slip(
                "the prediction for the mean client",
                0.2689,
                "Predict for every client, and then take the mean.",
            ),
            Slip("the column was not changed", 0.4267, "Predict from the changed copy, not from `X`."),
            Slip(
                "the table was overwritten",
                0.5,
                "Change a copy, so that the next call gets the original `X`.",
            ),
        ],
        within=Tolerance(atol=1e-3),
    ),
}
