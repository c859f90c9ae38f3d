"""A chain earns its points when it also holds at points that the student's own check does not use."""

from binclass.assignments.hw8.sigmoid.derivations import PROOFS
from binclass.checks import proof_holds

proof_holds(*PROOFS, seeds=(5208, 7731))
