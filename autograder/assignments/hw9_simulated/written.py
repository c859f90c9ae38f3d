"""Simulated written answers. Each takes one sentence from every group: right, half right, wrong or none.

They serve for every variant, so they point to the student's printed numbers and quote none.
"""

WRITTEN = {
    "advice": (
        (
            "**(a)** Both values of AIC are above. The lower one wins, if the gap is over about 2.",
            "(a) The model with the higher AIC fits better.",
        ),
        (
            "\n\n**(b)** Each curve has its own units, so only the marginal effects can be compared.",
            "\n\n(b) The coefficients differ, so lateness matters more in one of the models.",
        ),
        (
            "\n\n**(c)** The gap is largest for clients two or more months late, and small for the rest.",
            "\n\n(c) The models differ in the tails.",
            "",
        ),
        (
            "\n\n**(d)** Few clients change sides, and those are near the threshold. I would keep the logit.",
            "\n\n(d) The bank should switch, because my curve is more flexible.",
        ),
        ("The curve matters more for the provisions on overdue accounts.", ""),
    )
}
