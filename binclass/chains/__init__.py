"""Derivations as chains of equal expressions.

`writing` is the student's side and `declaring` is the author's. `trees` reads and computes the lines, and
`forms` compares them. `working` tells whether a line shows work, and `proofs` gives the verdict on a chain.
"""
