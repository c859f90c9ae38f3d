"""Derivations as chains of equal expressions.

`writing` is the student's side. `trees` reads the lines and tells whether they are equal, and `working`
whether one shows work. `proofs` has the author's questions, and gives the verdict on a chain.
"""
