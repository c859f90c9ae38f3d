"""The three identities, whose ends come from the student's variant."""

import sympy as sp
from sympy import Derivative, log

from binclass.assignments.hw9.links import variants
from binclass.chains.proofs import read_as_typed
from binclass.chains.trees import order_of
from binclass.chains.working import outline
from binclass.checks import Mistake, Seen, Variant, judge, proof_question
from binclass.checks.proofs import ProofQuestion

z, p, ell_i, p_i, z_i, y_i, beta_j, x_ij, r_i = sp.symbols("z p ell_i p_i z_i y_i beta_j x_ij r_i")
F, g = sp.symbols("F g", cls=sp.Function)
ONE_ACCOUNT = {z_i: beta_j * x_ij + r_i, p_i: F(z_i), ell_i: y_i * log(p_i) + (1 - y_i) * log(1 - p_i)}


def _curve(variant: Variant) -> dict[sp.Basic, sp.Basic]:
    return {F: sp.Lambda(z, variant.curve)}


density = proof_question(
    "density_identity",
    Derivative(F(z), z),
    lambda variant: variant.density,
    variable="density_steps",
    variants=variants,
    where=_curve,
    ask="What do you get when you differentiate the definition?",
    hint="Differentiate the definition first. Then, on paper, write the definition of `F(z)` into the "
    "other end, and simplify. Where do the two meet?",
    revisit="lecture 2, section 4 (The derivative of the sigmoid)",
)
link = proof_question(
    "link_identity",
    g(F(z)),
    z,
    variable="link_steps",
    variants=variants,
    where=lambda variant: _curve(variant) | {g: sp.Lambda(p, variant.link)},
    ask="What does the innermost bracket become, once you have simplified it?",
    hint="Write `g` with `F(z)` in place of `p`, and then put in the definition of `F(z)`. "
    "Simplify from the innermost bracket outwards, one line for each step.",
    revisit="lecture 2, section 6 (The logit is the inverse)",
)
gradient = proof_question(
    "gradient_identity",
    Derivative(ell_i, beta_j),
    lambda variant: (y_i - p_i) * variant.weight * x_ij,
    variable="gradient_steps",
    variants=variants,
    where=lambda variant: _curve(variant) | ONE_ACCOUNT,
    ranges=dict.fromkeys((beta_j, x_ij, r_i), (-1, 1)),
    outcome=y_i,
    ask="What is each factor of the chain rule, once you have worked it out?",
    hint="The coefficient moves the score, the score moves the probability, and that moves the "
    "log-likelihood. 1.1 gives the middle factor. Write the slope of the log-likelihood in `p_i` as one "
    "fraction: what cancels?",
    revisit="lecture 2, section 8 (The gradient of the log loss)",
)


def _require_own_slope(proof: ProofQuestion, seen: Seen, credit: float) -> None:
    """A chain that leaves the curve's derivative unworked would serve for every variant."""
    lines = read_as_typed(seen.lines, proof.identity.notation)
    if len({outline(line) for line in lines if not order_of(line)}) < 2:
        hint = "Add a line between the two ends that has no `Derivative` left in it."
        raise Mistake("your curve's slope is not worked out", hint, credit=credit)


@judge(density, weight=0)
def differentiates_the_curve(seen: Seen) -> None:
    _require_own_slope(density, seen, credit=0)


@judge(gradient, weight=0)
def puts_in_the_density(seen: Seen) -> None:
    _require_own_slope(gradient, seen, credit=0.5)
