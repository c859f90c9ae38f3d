"""Derivations as chains of equal expressions.

`writing` is the student's side. `trees` reads and computes the lines, `forms` compares them, and `working`
tells whether one shows work. `proofs` has the author's questions, and gives the verdict on a chain.
"""
