"""Drills on decisions: the confusion matrix, and a threshold from costs."""

from random import Random

import pandas as pd

from binclass.checks import Slip
from binclass.practice.parts import Choice, Number, Sheet


def confusion_matrix(random: Random) -> Sheet:
    tn, fp = random.randint(80, 240), random.randint(8, 60)
    fn, tp = random.randint(8, 60), random.randint(15, 70)
    total, precision, recall = tn + fp + fn + tp, tp / (tp + fp), tp / (tp + fn)
    table = pd.DataFrame([[tn, fp], [fn, tp]], ["paid", "defaulted"], ["left alone", "flagged"])
    story = (
        f"A classifier flags a client when it predicts a default. Here are its results on {total} clients."
    )
    parts = [
        Number(
            "accuracy",
            "the accuracy",
            (tp + tn) / total,
            working=f"({tp} + {tn}) / {total}",
            hint="Which two cells are right decisions?",
            slips=[
                Slip(
                    "error rate", (fp + fn) / total, "Did you count the right decisions, or the wrong ones?"
                ),
                Slip("true negatives left out", tp / total, "Is leaving a payer alone a right decision?"),
            ],
            is_share=True,
        ),
        Number(
            "precision",
            "the precision",
            precision,
            working=f"{tp} / ({tp} + {fp})",
            hint="Of the clients who were flagged, how many defaulted?",
            slips=[
                Slip("recall, not precision", recall, "Is it out of the flagged, or out of the defaulters?"),
                Slip("divided by everyone", tp / total, "Precision is about only some clients. Which?"),
                Slip("negative class", tn / (tn + fn), "Which class is the positive one?"),
            ],
            is_share=True,
        ),
        Number(
            "recall",
            "the recall",
            recall,
            working=f"{tp} / ({tp} + {fn})",
            hint="Of the clients who defaulted, how many were flagged?",
            slips=[
                Slip(
                    "precision, not recall", precision, "Is it out of the defaulters, or out of the flagged?"
                ),
                Slip("divided by everyone", tp / total, "Recall is about only some clients. Which?"),
                Slip("specificity, not recall", tn / (tn + fp), "Which class is the positive one?"),
            ],
            is_share=True,
        ),
        Number(
            "specificity",
            "the specificity",
            tn / (tn + fp),
            working=f"{tn} / ({tn} + {fp})",
            hint="Of the clients who paid, how many were left alone?",
            slips=[
                Slip(
                    "false positive rate", fp / (tn + fp), "Does it count the payers flagged, or left alone?"
                ),
                Slip(
                    "column, not row", tn / (tn + fn), "Is it out of those left alone, or out of the payers?"
                ),
            ],
            is_share=True,
        ),
        Number(
            "f1",
            "the F1 score",
            2 * tp / (2 * tp + fp + fn),
            working=f"2 × {tp} / (2 × {tp} + {fp} + {fn})",
            hint="It is the harmonic mean of precision and recall.",
            slips=[
                Slip("arithmetic mean", (precision + recall) / 2, "Which mean is low if either one is low?"),
                Slip("factor 2 missing", tp / (2 * tp + fp + fn), "What would a perfect classifier get?"),
            ],
            is_share=True,
        ),
    ]
    revisit = "lecture 4, section 4 (Accuracy, precision, recall, specificity and F1)"
    return Sheet("The confusion matrix", story, parts, revisit=revisit, table=table)


def threshold(random: Random) -> Sheet:
    c_fp, c_fn = 500 * random.randint(2, 10), 1000 * random.randint(6, 20)
    p, tau = random.randint(4, 48) / 100, c_fp / (c_fp + c_fn)
    flagging, leaving = round((1 - p) * c_fp), round(p * c_fn)
    costs = [
        f"Flagging a client who would have paid costs TWD {c_fp:,}.",
        f"Leaving alone a client who then defaults costs TWD {c_fn:,}.",
    ]
    story = (
        f"{' '.join(random.sample(costs, 2))} A right decision costs nothing. "
        f"One client defaults with probability {p:g}."
    )
    other_cost = Slip("costs swapped", None, "Which mistake can this action lead to?")
    other_chance = Slip(
        "probabilities swapped", None, "Is this action a mistake if they pay, or if they default?"
    )
    parts: list[Number | Choice] = [
        Number(
            "threshold",
            "the probability from which flagging has the lower expected cost",
            tau,
            working=f"{c_fp:,} / ({c_fp:,} + {c_fn:,})",
            hint="At which probability are the two expected costs equal?",
            slips=[
                Slip(
                    "costs swapped", 1 - tau, "If a miss costs more, should we flag more clients, or fewer?"
                ),
                Slip(
                    "odds, not probability",
                    c_fp / c_fn,
                    "These are the odds at the threshold. Which step is left?",
                ),
                Slip("threshold ignores the costs", 0.5, "Do the two mistakes cost the same?"),
            ],
            is_share=True,
        ),
        Number(
            "cost_flag",
            "the expected cost of flagging this client, in TWD",
            flagging,
            working=f"(1 − {p:g}) × {c_fp:,}",
            hint="When is flagging a mistake, and how likely is that?",
            slips=[other_chance.giving(p * c_fp), other_cost.giving((1 - p) * c_fn)],
        ),
        Number(
            "cost_leave",
            "the expected cost of leaving them alone, in TWD",
            leaving,
            working=f"{p:g} × {c_fn:,}",
            hint="When is leaving them alone a mistake, and how likely is that?",
            slips=[other_chance.giving((1 - p) * c_fn), other_cost.giving(p * c_fp)],
        ),
        Choice(
            "action",
            '"flag" or "leave". If they cost the same, flag',
            "flag" if flagging <= leaving else "leave",
            options=["flag", "leave"],
            working=f"flagging costs {flagging:,} and leaving {leaving:,}",
            hint="Which action has the lower expected cost? The likelier outcome does not decide it.",
        ),
    ]
    return Sheet(
        "A threshold from costs", story, parts, revisit="lecture 4, section 9 (The cost-based threshold)"
    )
