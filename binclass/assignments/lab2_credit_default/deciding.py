"""Parts 6 and 7: whose card to freeze, what that costs, and who bears the errors."""

import numpy as np
import pandas as pd

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import C_FN, C_FP, TAU, cost_per_client
from binclass.assignments.lab2_credit_default import recipes
from binclass.assignments.lab2_credit_default.improving import scorecard_forecast
from binclass.assignments.lab2_credit_default.preparing import identify, rebuild
from binclass.assignments.lab2_credit_default.reproducing import paper_logit
from binclass.checks import (
    RATE,
    ROUNDED,
    Answers,
    Mistake,
    Seen,
    Slip,
    judge,
    labels,
    matches,
    matrix,
    number,
    probabilities,
    probe,
    require_match,
    same,
)
from binclass.checks.labelled import labelled_numbers, labelled_table
from binclass.checks.measures import count_outcomes
from binclass.checks.questions import Data

POLICIES = ["nobody", "everybody", "late", "paper", "scorecard"]
GROUPS = ["men", "women", "under 30", "30 to 39", "40 to 49", "50 and over"]


def _scored(answers: Answers, values: np.ndarray, name: str) -> Data:
    """The clients whom these values describe. Predicting the wrong ones has already cost its points."""
    for table in ("test", "train", "clients"):
        found = identify(getattr(answers, table), table)
        if len(found["ID"]) == len(values):
            return found
    raise Mistake("wrong length", f"`{name}` should have one entry for each test client.")


def _frozen(answers: Answers) -> Data:
    frozen = labels(answers.frozen, "frozen")
    return {"frozen": frozen, "rows": _scored(answers, frozen, "frozen")}


@probe(
    "6.1 Whose card to freeze",
    after=[scorecard_forecast],
    hint="Freezing costs `(1 - p) * C_FP` on average, and leaving alone `p * C_FN`. Where are they equal?\n"
    "`metrics.confusion_matrix` takes the truth first.",
    revisit="lecture 4, section 9 (The cost-based threshold)",
)
def freeze_rule(answers: Answers) -> Data:
    return {
        "tau": number(answers.tau, "tau"),
        **_frozen(answers),
        "matrix": matrix(answers.matrix, "matrix"),
        "p": probabilities(answers.p_hat, "p_hat"),
        "n_train": len(identify(answers.train, "train")["ID"]),
    }


@judge(freeze_rule)
def derives_the_threshold(seen: Seen) -> None:
    known = [checks.COSTS_SWAPPED.giving(1 - TAU), checks.CUT_AT_HALF.giving(0.5)]
    hint = "Derive it from the two costs. If the test clients choose it, the cost you report is too low."
    require_match(
        seen.tau, TAU, known, Mistake("threshold not from the costs", hint), name="tau", within=ROUNDED
    )


@judge(freeze_rule)
def applies_the_threshold(seen: Seen) -> None:
    p = np.array(seen.p)
    if not any(same(seen.frozen, rule) for rule in (p >= seen.tau, p > seen.tau)):
        hint = "Freeze a card when `p_hat` is at least `tau`. Remember that `predict` always cuts at 0.5."
        raise Mistake("threshold not applied", hint)


@judge(freeze_rule)
def counts_the_four_outcomes(seen: Seen) -> None:
    counts = count_outcomes(rebuild(seen.rows)[0]["default"], seen.frozen)
    if np.sum(seen.matrix) == seen.n_train != counts.sum():
        raise Mistake(checks.TRAINING_ROWS, "The four counts add up to the number of training clients.")
    other = Mistake("wrong counts", "Count `default` (rows) against `frozen` (columns), with 0 first.")
    require_match(seen.matrix, counts, [checks.TRANSPOSED], other, name="matrix")


@probe(
    "6.2 Price five policies",
    after=[paper_logit, freeze_rule],
    hint="Write one function from a True/False array to a cost, and call it five times.\n"
    "The false positives are `freeze & (y == 0)`, and the false negatives `~freeze & (y == 1)`.",
    revisit="lecture 4, section 10 (Three thresholds compared)",
)
def policy_costs(answers: Answers) -> Data:
    costs = labelled_numbers(answers.costs, "costs", POLICIES)
    p_paper = probabilities(answers.p_paper, "p_paper")
    paper = {"p_paper": p_paper, "paper_rows": _scored(answers, p_paper, "p_paper")}
    return {"costs": costs, "tau": number(answers.tau, "tau"), **paper, **_frozen(answers)}


@judge(policy_costs)
def prices_each_policy(seen: Seen) -> None:
    rows, paper_rows = rebuild(seen.rows, seen.paper_rows)

    def priced(c_fp: float = C_FP, c_fn: float = C_FN, tau: float = seen.tau) -> np.ndarray:
        rules = [(rows, rule) for rule in recipes.simple_policies(rows).values()]
        rules += [(paper_rows, np.array(seen.p_paper) >= tau), (rows, seen.frozen)]
        return np.array([cost_per_client(whose["default"], rule, c_fp, c_fn) for whose, rule in rules])

    given, right = pd.Series(seen.costs, POLICIES), pd.Series(priced(), POLICIES)
    share_right = np.mean([matches(given[name], right[name], ROUNDED) for name in POLICIES])
    unfair = "A fair contest gives both models your `tau`."
    known = [
        checks.TOTAL_COST.giving(right * len(rows)),
        checks.COSTS_SWAPPED.giving(priced(C_FN, C_FP)),
        Slip("paper's logit cut at 0.5", priced(tau=0.5), unfair, credit=0.8),
    ]
    hint = "Whom does the policy freeze, and how many errors of each kind follow?"
    other = Mistake("wrong cost", hint, credit=float(share_right))
    require_match(given, right, known, other, name="costs", within=ROUNDED)


@probe(
    "7.1 Error rates by sex and age",
    after=[freeze_rule],
    hint="Loop over `groups(test).items()`, and make a confusion matrix from each group's members alone.\n"
    "Both rates are read along a row: out of the group's payers, and out of its defaulters.",
    revisit="lecture 8, section 8 (Error rates by group)",
)
def group_errors(answers: Answers) -> Data:
    return {"audit": labelled_table(answers.audit, "audit", GROUPS, recipes.RATES), **_frozen(answers)}


@judge(group_errors)
def conditions_on_the_truth(seen: Seen) -> None:
    tn, fp, fn, tp = recipes.counts_by_group(rebuild(seen.rows)[0], seen.frozen)
    right = np.c_[fp / (fp + tn), fn / (fn + tp)]
    divisor = "Out of whom? One rate is out of payers, the other out of defaulters."
    misses = "The false negative rate counts the defaulters missed."
    known = [
        Slip("rates swapped", np.fliplr, "A false positive is a frozen client who would have paid."),
        Slip("wrong denominator", np.c_[fp / (fp + tp), fn / (fn + tn)], divisor),
        Slip("wrong denominator", np.c_[fp, fn] / np.c_[tn + fp + fn + tp], divisor),
        Slip("recall, not misses", np.c_[fp / (fp + tn), tp / (fn + tp)], misses, credit=0.5),
        checks.TRANSPOSED.giving(np.c_[fn / (fn + tn), fp / (fp + tp)]),
    ]
    other = Mistake("wrong rates", "Does each row use only that group's clients?")
    require_match(seen.audit, right, known, other, name="audit", within=RATE)
