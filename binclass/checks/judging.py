"""From what a probe saw to a verdict. The visible checks and the grader share this."""

import contextlib
import copy
import inspect
import io
import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from binclass.checks.answers import Answers
from binclass.checks.questions import Data, Judge, Mistake, NotAttempted, Question, Seen

# Running a probe beside the student's code, and carrying what it saw to the judge as JSON.

MAX_CHARACTERS = 20_000_000
MAX_MESSAGE = 1000
SEEN, ABSENT, MISTAKE, FAULT = "seen", "absent", "mistake", "fault"
# The notebook variable that remembers, for each step, the objects that `ready_made` handed over.
BORROWED = "_ready_made_steps"
READY_MADE = "ready_made"


@dataclass(frozen=True)
class Observation:
    """What a probe saw. It comes from the student's process, so it can cost points but never award them."""

    kind: str
    data: Data = field(default_factory=dict)
    name: str = ""
    message: str = ""

    def to_json(self) -> str:
        return json.dumps(vars(self), default=lambda value: np.asarray(value).tolist())

    @classmethod
    def from_json(cls, text: str) -> "Observation":
        if len(text) > MAX_CHARACTERS:
            hint = (
                f"The check read over {MAX_CHARACTERS:,} characters. Is an array far larger than you meant?"
            )
            return cls(MISTAKE, name="answer too large", message=hint)
        try:
            match json.loads(text):
                case {"kind": kind, "data": dict(data), "name": str(name), "message": str(message)} if (
                    kind in (SEEN, ABSENT, MISTAKE, FAULT)
                ):
                    return cls(kind, data, _printable(name[:80]), _printable(message[:MAX_MESSAGE]))
        except (ValueError, RecursionError):
            pass
        return cls(FAULT, message="The probe's report could not be read.")


def observe(question: Question, namespace: Mapping[str, Any], inputs: Data) -> str:
    """Run the probe in silence, and return its `Observation` as JSON."""
    silence = io.StringIO()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            np.errstate(all="ignore"),
            contextlib.redirect_stdout(silence),
            contextlib.redirect_stderr(silence),
        ):
            data = question.read(Answers(namespace), **copy.deepcopy(inputs))
            mark = {READY_MADE: True} if _is_ready_made(question, namespace) else {}
            return Observation(SEEN, data | mark if mark else data).to_json()
    except NotAttempted as absent:
        return Observation(ABSENT, message=str(absent)).to_json()
    except Mistake as mistake:
        return Observation(MISTAKE, name=mistake.name, message=mistake.hint).to_json()
    except Exception as error:
        return Observation(FAULT, message=f"{type(error).__name__}: {error}").to_json()


def as_plain(inputs: Data) -> Data:
    """The inputs as a probe gets them under the grader: arrays have become lists."""
    return json.loads(Observation(SEEN, inputs).to_json())["data"]


def _is_ready_made(question: Question, namespace: Mapping[str, Any]) -> bool:
    borrowed = namespace.get(BORROWED, {}).get(question.name)
    return bool(borrowed) and all(namespace.get(variable) is value for variable, value in borrowed.items())


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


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
