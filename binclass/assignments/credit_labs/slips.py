"""The mistakes that both labs name."""

import numpy as np

from binclass.checks import Slip

TRAINING_ROWS = "scored on the training rows"
OUTCOME_LEAK = "outcome among the features"

LABELS = Slip(
    "labels, not probabilities",
    lambda p: p >= 0.5,
    "These are zeros and ones. Which method gives probabilities?",
)
OTHER_CLASS = Slip(
    "probability of paying", lambda p: 1 - p, "Which column of `predict_proba` belongs to `default` = 1?"
)
ACCURACY = Slip(
    "accuracy, not error", lambda error: 1 - error, "This is the share of predictions that are right."
)
AUC = Slip(
    "AUC, not area ratio", lambda ratio: (ratio + 1) / 2, "Guessing should score 0 here, not 0.5.", credit=0.5
)
TRANSPOSED = Slip("matrix transposed", np.transpose, "Rows should be the truth. Which argument comes first?")
# A judge gives each of these its value, with `giving`.
FROM_LABELS = Slip(
    "AUC from labels", None, "AUC judges a ranking. What is lost by cutting `p` at a threshold?"
)
COSTS_SWAPPED = Slip(
    "costs swapped", None, "Which error costs `C_FN`: freezing a payer, or missing a defaulter?"
)
CUT_AT_HALF = Slip(
    "threshold ignores the costs", None, "One half is right only when both errors cost the same."
)
TOTAL_COST = Slip("total, not per client", None, "Divide by the number of test clients.", credit=0.5)
REWEIGHTED = Slip(
    "classes reweighted",
    None,
    "The probabilities are far too high on average. Did you balance the classes? We need 30% to mean 30%.",
    revisit="lecture 4, section 8 (Calibration)",
)
