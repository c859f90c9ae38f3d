"""The proofs' points, after a test of each step at two points that students do not see."""

from binclass.assignments.hw9.derivations import density, gradient, link
from binclass.checks import proof_holds

proof_holds(density, link, gradient, seeds=(906, 4211))
