"""From what a probe saw to a verdict. The visible checks and the grader share this."""

import copy
import inspect
import io
import json
import sys
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from binclass.checks.questions import Data, Judge, Mistake, NotAttempted, Question, Seen, Undecided

# The grader reads stored verdicts with this module, so NumPy and pandas are imported only where needed.
if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# Running a probe beside the student's code, and carrying what it saw to the judge as JSON.

MAX_CHARACTERS = 20_000_000
MAX_MESSAGE, MAX_VALUE = 1000, 120
TOO_LARGE, LARGER_THAN_MEANT = "answer too large", "Is an array far larger than you meant?"
SEEN, ABSENT, MISTAKE, FAULT = "seen", "absent", "mistake", "fault"
# The notebook variable that remembers, for each step, the objects that `ready_made` handed over.
BORROWED = "_ready_made_steps"
READY_MADE = "ready_made"
# By step, the code of its ready-made functions. An answer that runs it is ready-made, however it got it.
READY_MADE_CODE: dict[str, set[CodeType]] = defaultdict(set)


@dataclass(frozen=True)
class Observation:
    """What a probe saw. It comes from the student's process, so it can cost points but never award them."""

    kind: str
    data: Data = field(default_factory=dict)
    name: str = ""
    message: str = ""

    def to_json(self) -> str:
        import numpy as np

        return json.dumps(vars(self), default=lambda value: np.asarray(value).tolist())

    @classmethod
    def from_json(cls, text: str) -> "Observation":
        if len(text) > MAX_CHARACTERS:
            hint = f"The check read over {MAX_CHARACTERS:,} characters. {LARGER_THAN_MEANT}"
            return cls(MISTAKE, name=TOO_LARGE, message=hint)
        with suppress(ValueError, RecursionError):
            match json.loads(text):
                case {"kind": kind, "data": dict(data), "name": str(name), "message": str(message)} if (
                    kind in (SEEN, ABSENT, MISTAKE, FAULT)
                ):
                    return cls(kind, data, _printable(name[:80]), _printable(message[:MAX_MESSAGE]))
        return cls(FAULT, message="The probe's report could not be read.")


def observe(question: Question, namespace: Mapping[str, Any], inputs: Data) -> str:
    """Run the probe in silence, and return its `Observation` as JSON."""
    import numpy as np

    from binclass.checks.answers import Answers

    watched, has_run = set(map(id, READY_MADE_CODE.get(question.name, ()))), set()

    def notice(frame: FrameType, *_: object) -> None:
        if id(frame.f_code) in watched:
            has_run.add(id(frame.f_code))

    try:
        with silently(), np.errstate(all="ignore"), profiling(notice if watched else sys.getprofile()):
            data = question.read(Answers(namespace), **copy.deepcopy(inputs))
            is_ready_made = has_run or _is_borrowed(question, namespace)
            return Observation(SEEN, data | {READY_MADE: True} if is_ready_made else data).to_json()
    except NotAttempted as absent:
        return Observation(ABSENT, message=str(absent)).to_json()
    except Mistake as mistake:
        return Observation(MISTAKE, name=mistake.name, message=mistake.hint).to_json()
    except Exception as error:
        return Observation(FAULT, message=f"{type(error).__name__}: {error}").to_json()


def as_plain(inputs: Data) -> Data:
    """The inputs as a probe gets them under the grader: arrays have become lists."""
    return json.loads(Observation(SEEN, inputs).to_json())["data"]


@contextmanager
def profiling(profiler: Any) -> Iterator[None]:
    previous = sys.getprofile()
    sys.setprofile(profiler)
    try:
        yield
    finally:
        sys.setprofile(previous)


@contextmanager
def silently() -> Iterator[None]:
    nowhere = io.StringIO()
    with warnings.catch_warnings(action="ignore"), redirect_stdout(nowhere), redirect_stderr(nowhere):
        yield


def _is_borrowed(question: Question, namespace: Mapping[str, Any]) -> bool:
    borrowed = namespace.get(BORROWED, {}).get(question.name)
    return bool(borrowed) and all(namespace.get(variable) is value for variable, value in borrowed.items())


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


# From an observation to a verdict.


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

    def __str__(self) -> str:
        return f"{self.name[:1].upper()}{self.name[1:]}. {self.hint}"


@dataclass(frozen=True)
class Verdict:
    """A `FAULT` that has findings is a judge's doubt. One that has none is an error, for the instructor."""

    outcome: Outcome
    share: float = 0.0
    findings: tuple[Finding, ...] = ()
    message: str = ""
    value: str = ""  # A wrong answer in a few characters, for the instructor only. Equal answers share it.

    def points(self, max_points: float) -> float | None:
        """None where the fault is the check's, which must never become a student's zero."""
        return None if self.outcome == Outcome.FAULT else round(self.share * max_points, 4)


def same(left: "ArrayLike", right: "ArrayLike", *, rtol: float = 1e-6, atol: float = 1e-9) -> bool:
    """Equal in shape and, within tolerance, in value. Nothing is broadcast, and NaN equals nothing."""
    import numpy as np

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


def in_brief(text: str) -> str:
    """Cut to the length of a verdict's `value`. Different texts stay different."""
    text = _printable(" ".join(text.split()))
    return text if len(text) <= MAX_VALUE else f"{text[: MAX_VALUE - 11]}… #{zlib.crc32(text.encode()):08x}"


def _unseen(question: Question, observations: Mapping[str, Observation]) -> Verdict:
    observation = observations[question.name]
    for earlier in question.after:
        if earlier.name in observations and _may_cause(observations[earlier.name], observation):
            return Verdict(Outcome.WAITING, message=f"This needs “{earlier.title}” first.")
    if observation.kind == MISTAKE:
        return _verdict(question, [Mistake(observation.name, observation.message)], 0)
    outcome = Outcome.FAULT if observation.kind == FAULT else Outcome.NOT_ATTEMPTED
    return Verdict(outcome, message=observation.message)


def _may_cause(earlier: Observation, own: Observation) -> bool:
    """A part that was skipped leaves a name undefined. Any other mistake is the later part's own."""
    if earlier.kind == ABSENT and own.kind == MISTAKE:
        return "NameError" in own.message or "NoneType" in own.message
    return earlier.kind in (ABSENT, MISTAKE)


def _weigh(question: Question, judges: Sequence[Judge], given: dict[str, Any]) -> Verdict:
    total = sum(judge.weight for judge in judges)
    lost, mistakes, remarks = 0.0, list[Mistake](), []
    for judge in sorted(judges, key=lambda judge: judge.weight > 0):
        asked_for = {name: given[name] for name in inspect.signature(judge.decide).parameters}
        try:
            with warnings.catch_warnings(action="ignore"):
                remarks.append(judge.decide(**asked_for))
        except Mistake as mistake:
            mistakes.append(mistake)
            if judge.weight == 0:
                return _verdict(question, mistakes, mistake.credit)
            lost += judge.weight * (1 - mistake.credit) / total
    if mistakes:
        return _verdict(question, mistakes, max(0.0, 1 - lost))
    return Verdict(Outcome.PASSED, 1.0, message=" ".join(each for each in remarks if isinstance(each, str)))


def _verdict(question: Question, mistakes: list[Mistake], share: float) -> Verdict:
    findings: dict[str, Finding] = {}
    for each in mistakes:
        findings.setdefault(each.name, Finding(each.name, each.hint, each.revisit or question.revisit))
    value = in_brief("; ".join(each.value for each in mistakes if each.value))
    if doubt := next((each for each in mistakes if isinstance(each, Undecided)), None):
        message = str(Finding(doubt.name, doubt.hint))
        return Verdict(Outcome.FAULT, 0, tuple(findings.values()), message, value)
    return Verdict(Outcome.NOT_YET, share, tuple(findings.values()), value=value)
