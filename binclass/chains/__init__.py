"""Derivations as chains of equal expressions.

`writing` is the student's side and `declaring` is the author's. `trees` reads and computes the lines,
`working` tells whether a line shows work, and `proofs` decides whether a chain proves its identity.
"""
