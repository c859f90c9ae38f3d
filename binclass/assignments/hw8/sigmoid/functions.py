"""The four coded functions. The visible checks confirm their form; the grader tests their values."""

from contextlib import suppress

import numpy as np
from scipy.special import expit

from binclass.assignments import logit_cases
from binclass.assignments.logit_cases import (
    ESTIMATORS,
    at_extremes,
    call_for_number,
    call_for_vector,
    problem,
)
from binclass.checks import Answers, Mistake, NotAttempted, function_question, same
from binclass.checks.questions import Data


def _sigmoid_if_broken(answers: Answers) -> Data:
    """SciPy's sigmoid, unless the student's works. Their loss may rely on a guard in their own."""
    scores = np.r_[logit_cases.EXTREME_SCORES, -8:8]
    with suppress(Mistake, NotAttempted):
        if same(call_for_vector(answers.sigmoid, "sigmoid", scores), expit(scores), atol=2e-4):
            return {"sigmoid": answers.sigmoid}
    return {"sigmoid": expit}


sigmoid_code = function_question(
    "sigmoid_code",
    "3.1 Code the sigmoid",
    function="sigmoid",
    examples={"z": [-2.0, 0.0, 0.5, 3.0]},
    call=call_for_vector,
    measure=at_extremes(call_for_vector, logit_cases.EXTREME_SCORES),
    without=[*ESTIMATORS, "scipy.special"],
    hint="`np.exp` works on a whole array at once. Try your function on `np.array([-1000.0, 0.0, 1000.0])`.",
    revisit=logit_cases.STABLE_SECTION,
)
loss_code = function_question(
    "loss_code",
    "3.2 Code the log loss",
    function="log_loss",
    examples=problem(1, 8, 3),
    call=call_for_number,
    measure=at_extremes(call_for_number, *logit_cases.EXTREME_PROBLEM),
    lend=_sigmoid_if_broken,
    without=ESTIMATORS,
    hint="Get the scores with `X @ beta`. At a score of 1000, what is stored for 1 - p, and what is its log? "
    "Can you get the loss without forming p?",
    revisit="lecture 2, section 7 (The log loss)",
)
gradient_code = function_question(
    "gradient_code",
    "3.3 Code the gradient",
    function="gradient",
    examples=problem(2, 8, 3),
    call=call_for_vector,
    lend=_sigmoid_if_broken,
    without=ESTIMATORS,
    hint="Identity 1.4 gives entry j. Which matrix product gives all the entries at once? "
    "To test it, change one coefficient a little and watch `log_loss`.",
    revisit=logit_cases.GRADIENT_SECTION,
)
weighted_gradient_code = function_question(
    "weighted_gradient_code",
    "3.4 A gradient for unequal costs",
    function="weighted_gradient",
    examples=problem(3, 8, 3) | {"cost": 4.0},
    call=call_for_vector,
    lend=_sigmoid_if_broken,
    without=ESTIMATORS,
    hint="Take the rows with y = 1 and the rows with y = 0 separately. "
    "What has the cost done to each row's loss, and so to its derivative?",
    revisit=logit_cases.GRADIENT_SECTION,
)
