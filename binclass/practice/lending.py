"""Drills for lectures 8 and 9: testing a lender's model, and building and using a scorecard."""

from math import log
from random import Random

import numpy as np
import pandas as pd

from binclass.checks import Slip
from binclass.practice.logit import sigmoid
from binclass.practice.problem import Choice, Number, Problem


def cross_validation(random: Random) -> Problem:
    clients, test_share, folds = 2000 * random.randint(3, 20), random.choice([20, 30, 40]), 4
    training = clients * (100 - test_share) // 100
    held_out = np.array([[random.randint(36, 56) for _ in range(folds)] for _ in range(2)])
    held_out[1, 0] += held_out[0].sum() == held_out[1].sum()  # No tie.
    fitted = np.array([[random.randint(*span) for _ in range(folds)] for span in [(12, 22), (28, 35)]])
    (deep, shallow), (deep_fit, _) = held_out / 100, fitted / 100
    rows = [
        f"{tree} tree, {where}" for tree in ("deep", "shallow") for where in ("rows fitted", "rows held out")
    ]
    losses = [
        [f"{each / 100:.2f}" for each in row] for pair in zip(fitted, held_out, strict=True) for row in pair
    ]
    table = pd.DataFrame(losses, rows, [f"fold {fold + 1}" for fold in range(folds)])
    story = (
        f"A bank has {clients:,} clients, and sets {test_share}% aside as its test set. "
        f"It compares two trees by {folds}-fold cross-validation. The table has their log losses."
    )
    parts: list[Number | Choice] = [
        Number(
            "rows",
            "the number of clients on whom a tree is fitted for one fold",
            training * (folds - 1) / folds,
            working=f"{training:,} × {folds - 1} / {folds}",
            hint="Which clients take part in cross-validation? How many of their folds does one fit see?",
            slips=[
                Slip(
                    "test set used", clients * (folds - 1) / folds, "May the test set help to choose a model?"
                ),
                Slip(
                    "one fold",
                    training / folds,
                    "That is the fold that is held out. What is the tree fitted on?",
                ),
                Slip("no fold held out", training, "On which clients would that fit be scored?"),
            ],
        ),
        Number(
            "loss",
            "the deep tree's cross-validated loss",
            deep.mean(),
            working=f"({' + '.join(f'{each:.2f}' for each in deep)}) / {folds}",
            hint="Which rows tell how a model does on new clients? How are the folds put together?",
            slips=[
                Slip("scored on the training rows", deep_fit.mean(), "Has the tree seen those clients?"),
                Slip("best fold", deep.min(), "Does one lucky fold tell what to expect?"),
                Slip("sum, not mean", deep.sum(), "What is the sum divided by?"),
            ],
            decimals=3,
        ),
        Choice(
            "tree",
            "the better tree, by cross-validation",
            "deep" if deep.mean() < shallow.mean() else "shallow",
            options=["deep", "shallow"],
            working=f"held out, the deep tree has {deep.mean():.4f} and the shallow one {shallow.mean():.4f}",
            hint="Compare the mean losses on the rows that were held out. Is a lower loss better?",
        ),
    ]
    return Problem("Cross-validation", story, parts, lecture=8, section=6, table=table)


def group_errors(random: Random) -> Problem:
    precision, recall = random.randint(8, 14) / 20, random.randint(10, 17) / 20
    young, old = random.randint(25, 40) / 100, random.randint(10, 20) / 100
    story = (
        f"A classifier has a precision of {precision:g} and a recall of {recall:g}, among young clients and "
        f"among old ones alike. The default rate is {young:g} among the young, and {old:g} among the old."
    )

    def false_positive_rate(group: str, rate: float) -> Number:
        caught = rate * recall
        alarms = caught / precision - caught
        return Number(
            f"fpr_{group}",
            f"the false positive rate among the {group}",
            alarms / (1 - rate),
            working=f"({caught / precision:.4f} flagged − {caught:.4f} caught) / (1 − {rate:g})",
            hint="What share of the group is flagged wrongly? Out of whom is the rate counted?",
            slips=[
                Slip("divided by everyone", alarms, "Who can be a false positive?"),
                Slip("one minus precision", 1 - precision, "Is it out of the flagged, or out of the payers?"),
                Slip(
                    "false negative rate",
                    1 - recall,
                    "Does it count the defaulters missed, or the payers flagged?",
                ),
            ],
            is_share=True,
        )

    flagged = Number(
        "flagged",
        "the share of the young who are flagged",
        young * recall / precision,
        working=f"{young:g} × {recall:g} / {precision:g}",
        hint="What share of the group defaults and is flagged? What share of the flagged is that?",
        slips=[
            Slip("false alarms left out", young * recall, "Is everyone who is flagged a defaulter?"),
            Slip(
                "precision and recall swapped",
                young * precision / recall,
                "Which one is out of the defaulters?",
            ),
        ],
        is_share=True,
    )
    parts = [flagged, false_positive_rate("young", young), false_positive_rate("old", old)]
    return Problem("Errors by group", story, parts, lecture=8, section=8)


def weight_of_evidence(random: Random) -> Problem:
    goods = 10 * np.array([random.randint(60, 120), random.randint(8, 25)])
    bads = 10 * np.array([random.randint(5, 15), random.randint(6, 18)])
    now = random.randint(35, 55) / 100
    g, b, then = goods / goods.sum(), bads / bads.sum(), (goods + bads) / (goods + bads).sum()
    woe, shift = np.log(g / b), np.array([1 - now, now]) - then
    drift, value = np.log(1 + shift / then), (g - b) @ woe
    table = pd.DataFrame({"goods": goods, "bads": bads}, ["not late", "late"])
    story = (
        f"A scorecard was built on these clients, in two bins. Of this year's clients, {now:.0%} are late. "
        "A positive weight of evidence speaks for a good client. Use natural logarithms."
    )
    base_10 = Slip("logarithm to base 10", None, "Which logarithm is asked for?")

    def products(differences: np.ndarray, logs: np.ndarray) -> str:
        return " + ".join(
            f"({one:.4f}) × ({other:.3f})" for one, other in zip(differences, logs, strict=True)
        )

    parts = [
        Number(
            "woe",
            "the weight of evidence of being late",
            woe[1],
            working=f"ln(({goods[1]} / {goods.sum()}) / ({bads[1]} / {bads.sum()}))",
            hint="What share of all the goods is in this bin, and what share of all the bads?",
            slips=[
                Slip("goods and bads swapped", -woe[1], "Does being late speak for a good client?"),
                Slip(
                    "counts, not shares",
                    log(goods[1] / bads[1]),
                    "Those are the bin's log-odds. What is each count divided by?",
                ),
                base_10.giving(woe[1] / log(10)),
            ],
        ),
        Number(
            "iv",
            "the information value of the two bins",
            value,
            working=products(g - b, woe),
            hint="Weight each bin's evidence by the gap between its share of the goods and of the bads.",
            slips=[
                Slip("one bin only", (g - b)[1] * woe[1], "Over which bins is the sum taken?"),
                Slip("sign flipped", -value, "Do a bin's gap and its evidence have the same sign?"),
                base_10.giving(value / log(10)),
            ],
        ),
        Number(
            "psi",
            "the population stability index of this year's clients",
            shift @ drift,
            working=f"{then[1]:.4f} of the clients were late then, so {products(shift, drift)}",
            hint="It is like the information value, with the shares of all clients now and then.",
            slips=[
                Slip("one bin only", shift[1] * drift[1], "Over which bins is the sum taken?"),
                base_10.giving(shift @ drift / log(10)),
            ],
        ),
    ]
    return Problem("Weight of evidence", story, parts, lecture=9, section=3, table=table)


def scorecard_points(random: Random) -> Problem:
    base, odds, pdo = (
        50 * random.randint(10, 14),
        random.choice([10, 20, 30, 50]),
        random.choice([20, 25, 30, 40, 50]),
    )
    p, score = random.randint(12, 35) / 100, base - 5 * random.randint(6, 24)
    factor, own_odds = pdo / log(2), (1 - p) / p
    points, odds_there = base + factor * log(own_odds / odds), odds * 2 ** ((score - base) / pdo)
    story = (
        f"A scorecard gives {base} points at good-to-bad odds of {odds} to 1. "
        f"Doubling the odds adds {pdo} points. "
        f"Client A defaults with probability {p:g}. Client B has {score} points."
    )
    no_log = Slip("PDO taken as the factor", None, "Do the odds double when the log-odds rise by 1?")
    parts = [
        Number(
            "factor",
            "the points for each unit of natural log-odds",
            factor,
            working=f"{pdo} / ln 2",
            hint="By how much do the log-odds rise when the odds double?",
            slips=[
                no_log.giving(pdo),
                Slip("multiplied by ln 2", pdo * log(2), "How many doublings make one unit of log-odds?"),
                Slip("logarithm to base 10", pdo / log(2, 10), "Which logarithm is asked for?"),
            ],
        ),
        Number(
            "points",
            "A's points",
            points,
            working=f"A's odds are {own_odds:.3f}, so {base} + {factor:.3f} × ln({own_odds:.3f} / {odds})",
            hint="Find A's odds of being good. How far are their logs from those of the given odds?",
            slips=[
                Slip(
                    "odds of default",
                    base - factor * log(own_odds * odds),
                    "Should a safer client get more points?",
                ),
                Slip(
                    "given odds left out",
                    base + factor * log(own_odds),
                    f"At which odds are there {base} points?",
                ),
                no_log.giving(base + pdo * log(own_odds / odds)),
            ],
        ),
        Number(
            "probability",
            "B's probability of default",
            1 / (1 + odds_there),
            working=f"B's odds are {odds} × 2^({score - base} / {pdo}), so 1 / (1 + {odds_there:.3f})",
            hint="How many halvings of the odds is B below the given points?",
            slips=[
                Slip(
                    "probability of paying",
                    odds_there / (1 + odds_there),
                    "Are these the odds of a good, or of a bad?",
                ),
                Slip(
                    "odds, not probability",
                    1 / odds_there,
                    "These are the odds of default. Which step is left?",
                ),
                no_log.giving(sigmoid((base - score) / pdo - log(odds))),
            ],
            is_share=True,
            decimals=3,
        ),
    ]
    return Problem("From odds to points", story, parts, lecture=9, section=6)


def expected_loss(random: Random) -> Problem:
    risks = np.array([random.randint(15, 40), random.randint(2, 8)]) / 100
    owed = 1000 * np.array([random.randint(10, 35), random.randint(40, 120)])
    limits = 10_000 * np.array([random.randint(5, 9), random.randint(20, 40)])
    drawn, recovered = random.choice([0.2, 0.3, 0.4]), random.choice([0.2, 0.3, 0.4, 0.6])
    exposures = owed + drawn * (limits - owed)
    losses = risks * (1 - recovered) * exposures
    columns = {
        "PD": risks,
        "owes now": [f"{each:,}" for each in owed],
        "limit": [f"{each:,}" for each in limits],
    }
    story = (
        f"Amounts are in TWD. Before defaulting, a client spends {drawn:.0%} of the unused limit. "
        f"The bank later recovers {recovered:.0%} of what the client then owes."
    )
    recovery = Slip("recovery taken as the loss", None, "Is the LGD the share recovered, or the share lost?")
    no_draw = Slip("unused limit left out", None, "Will the client still owe the same on the day of default?")
    swapped = recovered / (1 - recovered)
    parts = [
        Number(
            "exposure",
            "A's exposure at default",
            exposures[0],
            working=f"{owed[0]:,} + {drawn:g} × ({limits[0]:,} − {owed[0]:,})",
            hint="What will A owe on the day of default?",
            slips=[
                no_draw.giving(owed[0]),
                Slip(
                    "share of the whole limit",
                    owed[0] + drawn * limits[0],
                    "How much of the limit is unused?",
                ),
            ],
        ),
        Number(
            "loss",
            "the expected loss on A",
            losses[0],
            working=f"{risks[0]:g} × {1 - recovered:g} × {exposures[0]:,.0f}",
            hint="How likely is a default, how much is then owed, and what share of that is lost?",
            slips=[
                recovery.giving(losses[0] * swapped),
                no_draw.giving(losses[0] * owed[0] / exposures[0]),
                Slip("LGD left out", risks[0] * exposures[0], "Is all of it lost?"),
            ],
        ),
        Number(
            "total",
            "the expected loss on both accounts together",
            losses.sum(),
            working=f"{losses[0]:,.1f} + {risks[1]:g} × {1 - recovered:g} × {exposures[1]:,.0f}",
            hint="Which comes first, multiplying or adding?",
            slips=[
                Slip(
                    "one mean PD",
                    risks.mean() * (1 - recovered) * exposures.sum(),
                    "Does the large account have the mean risk?",
                ),
                recovery.giving(losses.sum() * swapped),
                no_draw.giving(losses @ (owed / exposures)),
            ],
        ),
    ]
    table = pd.DataFrame(columns, ["account A", "account B"])
    return Problem("Expected loss", story, parts, lecture=9, section=11, table=table)


DRILLS = (cross_validation, group_errors, weight_of_evidence, scorecard_points, expected_loss)
