"""From what a probe saw to a verdict. The visible checks and the grader share this."""

import inspect
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from binclass.checks.observing import ABSENT, FAULT, MISTAKE, READY_MADE, SEEN, Observation
from binclass.checks.questions import Data, Judge, Mistake, NotAttempted, Question, Seen


class Outcome(StrEnum):
    PASSED = "passed"
    NOT_YET = "not yet"
    NOT_ATTEMPTED = "not attempted"
    WAITING = "waiting on an earlier part"
    FAULT = "could not be checked"


@dataclass(frozen=True)
class Finding:
    name: str
    hint: str
    revisit: str = ""


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    share: float = 0.0
    findings: tuple[Finding, ...] = ()
    message: str = ""

    def points(self, max_points: float) -> float | None:
        """None where the fault is the check's, which must never become a student's zero."""
        return None if self.outcome == Outcome.FAULT else round(self.share * max_points, 4)


def same(left: ArrayLike, right: ArrayLike, *, rtol: float = 1e-6, atol: float = 1e-9) -> bool:
    """Equal in shape and, within tolerance, in value. Nothing is broadcast, and NaN equals nothing."""
    first, second = np.asarray(left, dtype=float), np.asarray(right, dtype=float)
    return first.shape == second.shape and bool(np.allclose(first, second, rtol=rtol, atol=atol))


def decide(
    question: Question,
    judges: Sequence[Judge],
    observations: Mapping[str, Observation],
    inputs: Data,
    reference: Data | None = None,
) -> Verdict:
    """Judge one question. `observations` holds its own, and those of the questions before it."""
    observation = observations[question.name]
    if observation.kind != SEEN:
        return _unseen(question, observations)
    if observation.data.get(READY_MADE) is True:
        message = "This is the ready-made version. Go on, and come back to it later."
        return Verdict(Outcome.NOT_ATTEMPTED, message=message)
    given = {
        "seen": Seen(**observation.data),
        "inputs": Seen(**inputs),
        "reference": None if reference is None else Seen(**reference),
        "earlier": {name: Seen(**other.data) for name, other in observations.items() if other.kind == SEEN},
    }
    try:
        return _weigh(question, judges, given)
    except NotAttempted as absent:
        return Verdict(Outcome.NOT_ATTEMPTED, message=str(absent))
    except Exception as error:
        return Verdict(Outcome.FAULT, message=f"{type(error).__name__}: {error!s:.300}")


def _unseen(question: Question, observations: Mapping[str, Observation]) -> Verdict:
    observation = observations[question.name]
    for earlier in question.after:
        if earlier.name in observations and observations[earlier.name].kind in (ABSENT, MISTAKE):
            return Verdict(Outcome.WAITING, message=f"This needs “{earlier.title}” first.")
    if observation.kind == MISTAKE:
        return Verdict(
            Outcome.NOT_YET, 0, (Finding(observation.name, observation.message, question.revisit),)
        )
    outcome = Outcome.FAULT if observation.kind == FAULT else Outcome.NOT_ATTEMPTED
    return Verdict(outcome, message=observation.message)


def _weigh(question: Question, judges: Sequence[Judge], given: dict[str, Any]) -> Verdict:
    total = sum(judge.weight for judge in judges)
    lost, findings = 0.0, dict[str, Finding]()
    for judge in sorted(judges, key=lambda judge: judge.weight > 0):
        try:
            with warnings.catch_warnings(action="ignore"):
                judge.decide(**{name: given[name] for name in inspect.signature(judge.decide).parameters})
        except Mistake as mistake:
            finding = Finding(mistake.name, mistake.hint, mistake.revisit or question.revisit)
            if judge.weight == 0:
                return Verdict(Outcome.NOT_YET, mistake.credit, (finding,))
            findings.setdefault(finding.name, finding)
            lost += judge.weight * (1 - mistake.credit) / total
    if findings:
        return Verdict(Outcome.NOT_YET, max(0.0, 1 - lost), tuple(findings.values()))
    return Verdict(Outcome.PASSED, 1.0)
