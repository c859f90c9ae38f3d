"""The six identities as the handout states them. How to get from one side to the other is not here."""

import sympy as sp
from sympy import Derivative, exp, log, tanh

from binclass.checks import proof_question

x, J, J_i, p_i, z_i, y_i, beta_j, x_ij, r_i, i, N = sp.symbols("x J J_i p_i z_i y_i beta_j x_ij r_i i N")
f, sigma = sp.symbols("f sigma", cls=sp.Function)
SIGMOID = dict.fromkeys([f, sigma], sp.Lambda(x, 1 / (1 + exp(-x))))
LOGIT = SIGMOID | {
    z_i: beta_j * x_ij + r_i,
    p_i: f(z_i),
    J_i: -y_i * log(p_i) - (1 - y_i) * log(1 - p_i),
    J: sp.Sum(J_i, (i, 1, N)) / N,
}
DERIVATIVE_SECTION = "lecture 2, section 4 (The derivative of the sigmoid)"
SHARE_SECTION = "lecture 2, section 3 (The sigmoid as a share)"

share = proof_question(
    "share_identity",
    f(x),
    exp(x) / (exp(x) + exp(0, evaluate=False)),
    title="1.1 The sigmoid as a share",
    variable="share_steps",
    where=SIGMOID,
    one_move=True,
    hint="Write out the definition, and compare its numerator with the one you want. "
    "What may you do to a fraction without changing its value?",
    revisit=SHARE_SECTION,
)
derivative = proof_question(
    "derivative_identity",
    Derivative(f(x), x),
    f(x) * (1 - f(x)),
    title="1.2 The derivative",
    variable="derivative_steps",
    where=SIGMOID,
    ask="What do you get when you differentiate the definition?",
    hint="Differentiate the definition first. Then write out the right-hand side on paper, "
    "and see how the two can meet.",
    revisit=DERIVATIVE_SECTION,
)
symmetry = proof_question(
    "symmetry_identity",
    1 - f(x),
    f(-x),
    title="1.3 The symmetry",
    variable="symmetry_steps",
    where=SIGMOID,
    also=[(f(x) + f(-x), 1), (1 - f(-x), f(x))],
    hint="Can you write the left-hand side as one fraction? How does it differ from the definition at -x?",
    revisit="lecture 2, section 5 (The symmetry of the sigmoid)",
)
gradient = proof_question(
    "gradient_identity",
    Derivative(J, beta_j),
    sp.Sum((p_i - y_i) * x_ij, (i, 1, N)) / N,
    title="1.4 The gradient of the log loss",
    variable="gradient_steps",
    where=LOGIT,
    per_row=[x_ij, r_i],
    outcome=y_i,
    also=[(Derivative(J_i, beta_j), (p_i - y_i) * x_ij)],
    ask="What is each link of the chain rule, once you have worked it out?",
    hint="The coefficient moves the score, the score moves the probability, and that moves the loss. "
    "What is the derivative of each stage?",
    revisit="lecture 2, section 8 (The gradient of the log loss)",
)
hyperbolic_tangent = proof_question(
    "tanh_identity",
    tanh(x),
    2 * f(2 * x) - 1,
    title="2.1 The hyperbolic tangent",
    variable="tanh_steps",
    where=SIGMOID,
    also=[(tanh(x) + 1, 2 * f(2 * x)), ((tanh(x) + 1) / 2, f(2 * x))],
    hint="Write out both sides on paper. Which denominator does `f(2 * x)` have, "
    "and how can you give the other side the same one?",
    revisit=SHARE_SECTION,
)
second_derivative = proof_question(
    "second_derivative_identity",
    Derivative(f(x), x, 2),
    f(x) * (1 - f(x)) * (1 - 2 * f(x)),
    title="2.2 The second derivative",
    variable="second_derivative_steps",
    where=SIGMOID,
    ask="What does the product rule or the chain rule give, before you tidy it?",
    hint="You need no exponentials. What does 1.2 say the first derivative is? "
    "Which rule differentiates that? Give its result a line of its own.",
    revisit=DERIVATIVE_SECTION,
)
PROOFS = (share, derivative, symmetry, gradient, hyperbolic_tangent, second_derivative)
