"""Derivations as chains of equal expressions.

`writing` is the student's side and `declaring` is the author's. Both turn SymPy into `trees`, which `values`
computes. `proofs` decides whether a chain proves its identity. It asks `false_steps` whether each step is
true, and `rearranging` or `differentiating` whether a line shows work. Those two compare expressions by
their `forms` and by the values of their `pieces`, and the second also uses `derivative_rules`.
`failed_cells` notices a chain that is out of date.
"""
