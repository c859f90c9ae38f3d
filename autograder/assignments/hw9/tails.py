"""The log-likelihood in each tail, against the solution's. Each tail is half of the points."""

from collections.abc import Mapping

import numpy as np

from autograder.assignments.hw9.functions import CASES, NEAR, SYMMETRIC
from binclass.assignments.hw9 import formulas, variants
from binclass.assignments.hw9.functions import stable_log_likelihood
from binclass.checks import Mistake, Seen, Tolerance, judge, matches, private_inputs
from binclass.checks.declared import as_inputs
from binclass.checks.plain import from_plain
from binclass.checks.questions import Data

OUTCOMES = np.array([1.0, 1, 0])
# Each score is the variant's far score to one of these powers, so the first is 1.
POWERS = np.array([0, 0.3, 0.6, 0.8, 0.95, 0.97])
LOWER, UPPER = slice(len(POWERS)), slice(len(POWERS), None)
EXACT = Tolerance(rtol=1e-4, atol=1e-5)


@private_inputs(stable_log_likelihood)
def accounts_that_share_a_score() -> Data:
    scores = np.outer([-1, 1], variants.current.far**POWERS).ravel()
    return as_inputs([{"beta": [0.0, 1], "X": np.tile([1, z], (3, 1)), "y": OUTCOMES} for z in scores])


def _scale_already_charged(earlier: Mapping[str, Seen]) -> float:
    """A wrong sign, or a mean for a sum, has cost its points in `log_likelihood`."""
    given = getattr(earlier.get("log_likelihood"), "results", None)
    for sign, power in [(-1, 0), (1, -1), (-1, -1)]:
        if matches(
            given, [sign * formulas.log_likelihood(**case) * len(case["y"]) ** power for case in CASES], NEAR
        ):
            return sign * len(OUTCOMES) ** power
    return 1


def _require_tail(tail: slice, where: str, seen: Seen, reference: Seen, earlier: Mapping[str, Seen]) -> None:
    given, right = (np.array(from_plain(each.results), dtype=float)[tail] for each in (seen, reference))
    rights = [right, right * _scale_already_charged(earlier)]
    if any(matches(given, each, EXACT) for each in rights):
        return
    if not any(matches(given[:1], each[:1], EXACT) for each in rights):
        score = np.array([[-1.0 if tail is LOWER else 1.0]] * len(OUTCOMES))
        if matches(given[0], SYMMETRIC.value(np.ones(1), score, OUTCOMES), EXACT):
            raise Mistake(SYMMETRIC.name, SYMMETRIC.hint)
        raise Mistake("not the log-likelihood", "At ordinary scores, does it agree with the plain formula?")
    if not np.isfinite(given).all():
        raise Mistake(f"not finite in the {where} tail", "Where is p stored as 0 or 1? What is its log then?")
    if np.isclose(given[-1], given[-2], rtol=1e-3):
        raise Mistake(f"clipped in the {where} tail", "It stops changing, but the true value keeps falling.")
    raise Mistake(f"digits lost in the {where} tail", "Does it subtract two numbers that are nearly equal?")


@judge(stable_log_likelihood)
def holds_in_the_lower_tail(seen: Seen, reference: Seen, earlier: Mapping[str, Seen]) -> None:
    _require_tail(LOWER, "lower", seen, reference, earlier)


@judge(stable_log_likelihood)
def holds_in_the_upper_tail(seen: Seen, reference: Seen, earlier: Mapping[str, Seen]) -> None:
    _require_tail(UPPER, "upper", seen, reference, earlier)
