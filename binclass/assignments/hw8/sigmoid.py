"""Hw 8, notebook 1: derivations about the logistic function, and the same formulas as code."""

from contextlib import suppress
from functools import partial

import numpy as np
import sympy as sp
from scipy.special import expit
from sympy import Derivative, exp, log, tanh

from binclass.assignments import logit_cases
from binclass.assignments.logit_cases import at_extremes, call_for_number, call_for_vector, problem
from binclass.chains.proofs import proof_question
from binclass.checks import Answers, Data, Mistake, NotAttempted, function_question, same, visible_checks

check, check_all, hint = visible_checks(__name__)

# The six identities as the handout states them. How to get from one side to the other is not here.

x, J, J_i, p_i, z_i, y_i, beta_j, x_ij, r_i, i, N = sp.symbols("x J J_i p_i z_i y_i beta_j x_ij r_i i N")
f, sigma = sp.symbols("f sigma", cls=sp.Function)
SIGMOID = dict.fromkeys([f, sigma], sp.Lambda(x, 1 / (1 + exp(-x))))
LOGIT = SIGMOID | {
    z_i: beta_j * x_ij + r_i,
    p_i: f(z_i),
    J_i: -y_i * log(p_i) - (1 - y_i) * log(1 - p_i),
    J: sp.Sum(J_i, (i, 1, N)) / N,
}
DERIVATIVE_SECTION = "lecture 2, section 4"
SHARE_SECTION = "lecture 2, section 3"
_proof = partial(proof_question, where=SIGMOID)

share = _proof(
    "share_identity",
    f(x),
    exp(x) / (exp(x) + exp(0, evaluate=False)),
    variable="share_steps",
    one_move=True,
    hint="Write out the definition, and compare its numerator with the one you want. "
    "What may you do to a fraction without changing its value?",
    revisit=SHARE_SECTION,
)
derivative = _proof(
    "derivative_identity",
    Derivative(f(x), x),
    f(x) * (1 - f(x)),
    variable="derivative_steps",
    ask="What do you get when you differentiate the definition?",
    hint="Differentiate the definition first. Then write out the right-hand side on paper, "
    "and see how the two can meet.",
    revisit=DERIVATIVE_SECTION,
)
symmetry = _proof(
    "symmetry_identity",
    1 - f(x),
    f(-x),
    variable="symmetry_steps",
    also=[(f(x) + f(-x), 1), (1 - f(-x), f(x))],
    hint="Can you write the left-hand side as one fraction? How does it differ from the definition at -x?",
    revisit="lecture 2, section 5",
)
gradient = _proof(
    "gradient_identity",
    Derivative(J, beta_j),
    sp.Sum((p_i - y_i) * x_ij, (i, 1, N)) / N,
    variable="gradient_steps",
    where=LOGIT,
    per_row=[x_ij, r_i],
    outcome=y_i,
    also=[(Derivative(J_i, beta_j), (p_i - y_i) * x_ij)],
    ask="What is each link of the chain rule, once you have worked it out?",
    hint="The coefficient moves the score, the score moves the probability, and that moves the loss. "
    "What is the derivative of each stage?",
    revisit="lecture 2, section 8",
)
hyperbolic_tangent = _proof(
    "tanh_identity",
    tanh(x),
    2 * f(2 * x) - 1,
    variable="tanh_steps",
    also=[(tanh(x) + 1, 2 * f(2 * x)), ((tanh(x) + 1) / 2, f(2 * x))],
    hint="Write out both sides on paper. Which denominator does `f(2 * x)` have, "
    "and how can you give the other side the same one?",
    revisit=SHARE_SECTION,
)
second_derivative = _proof(
    "second_derivative_identity",
    Derivative(f(x), x, 2),
    f(x) * (1 - f(x)) * (1 - 2 * f(x)),
    variable="second_derivative_steps",
    ask="What does the product rule or the chain rule give, before you tidy it?",
    hint="You need no exponentials. What does 1.2 say the first derivative is? "
    "Which rule differentiates that? Give its result a line of its own.",
    revisit=DERIVATIVE_SECTION,
)
PROOFS = (share, derivative, symmetry, gradient, hyperbolic_tangent, second_derivative)


# The four coded functions. The visible checks confirm their form; the grader tests their values.


def _sigmoid_if_broken(answers: Answers) -> Data:
    """SciPy's sigmoid, unless the student's works. Their loss may rely on a guard in their own."""
    scores = np.r_[logit_cases.EXTREME_SCORES, -8:8]
    with suppress(Mistake, NotAttempted):
        if same(call_for_vector(answers.sigmoid, "sigmoid", scores), expit(scores), atol=2e-4):
            return {"sigmoid": answers.sigmoid}
    return {"sigmoid": expit}


_built_on_sigmoid = partial(function_question, lend=_sigmoid_if_broken, without=logit_cases.ESTIMATORS)

sigmoid_code = function_question(
    "sigmoid_code",
    function="sigmoid",
    examples={"z": [-2.0, 0.0, 0.5, 3.0]},
    call=call_for_vector,
    measure=at_extremes(call_for_vector, logit_cases.EXTREME_SCORES),
    without=[*logit_cases.ESTIMATORS, "scipy.special"],
    hint="`np.exp` works on a whole array at once. Try your function on `np.array([-1000.0, 0.0, 1000.0])`.",
    revisit=logit_cases.STABLE_SECTION,
)
loss_code = _built_on_sigmoid(
    "loss_code",
    function="log_loss",
    examples=problem(1, 8, 3),
    call=call_for_number,
    measure=at_extremes(call_for_number, *logit_cases.EXTREME_PROBLEM),
    hint="Get the scores with `X @ beta`. At a score of 1000, what is stored for 1 - p, and what is its log? "
    "Can you get the loss without forming p?",
    revisit="lecture 2, section 7",
)
gradient_code = _built_on_sigmoid(
    "gradient_code",
    function="gradient",
    examples=problem(2, 8, 3),
    call=call_for_vector,
    hint="Identity 1.4 gives entry j. Which matrix product gives all the entries at once? "
    "To test it, change one coefficient a little and watch `log_loss`.",
    revisit=logit_cases.GRADIENT_SECTION,
)
weighted_gradient_code = _built_on_sigmoid(
    "weighted_gradient_code",
    function="weighted_gradient",
    examples=problem(3, 8, 3) | {"cost": 4.0},
    call=call_for_vector,
    hint="Take the rows with y = 1 and the rows with y = 0 separately. "
    "What has the cost done to each row's loss, and so to its derivative?",
    revisit=logit_cases.GRADIENT_SECTION,
)
