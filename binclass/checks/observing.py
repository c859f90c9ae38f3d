"""Running a probe beside the student's code, and carrying what it saw to the judge as JSON."""

import contextlib
import copy
import io
import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from binclass.checks.answers import Answers
from binclass.checks.questions import Data, Mistake, NotAttempted, Question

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
