"""The data that moves forward through the stages: intake → repair → run → judge → record → report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from nbformat import NotebookNode

from binclass.checks.judging import Observation, Outcome, Verdict

FOLDER, TYPED, UNSIGNED = "folder", "typed", "unsigned"  # What stands for a system where there is no LMS.
Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Account:
    """Someone as one source knows them. One student may have several accounts, never the reverse."""

    system: str
    id: str
    name: str = ""  # Empty under anonymous marking.
    given_id: str = ""  # The student id to use if the roster has none.
    prefix: str = ""  # What the name of a feedback file must start with. Empty if the download gave none.

    @property
    def key(self) -> str:
        return f"{self.system}:{self.id}"

    @property
    def is_from_lms(self) -> bool:
        return self.system not in (FOLDER, TYPED, UNSIGNED)


@dataclass(frozen=True)
class Note:
    """Something that happened to a submission. With `attention`, the instructor should look at it."""

    text: str
    attention: bool = False


@dataclass(frozen=True)
class SubmittedFile:
    name: str  # Relative, with forward slashes, and without the LMS's prefix.
    path: Path
    time: datetime | None = None  # Only good for telling which of two versions is the later.


@dataclass(frozen=True)
class Submission:
    """What intake gives: the files of one attempt, as kept in the work folder."""

    student_id: str
    files: tuple[SubmittedFile, ...]
    earlier: tuple[tuple[SubmittedFile, ...], ...] = ()  # Of the attempts before it, the latest first.
    attempt: str = ""  # Its key in the record.


class Presence(Enum):
    SUBMITTED = auto()
    MISSING = auto()  # It scores 0.
    UNREADABLE = auto()  # It has no score.


@dataclass(frozen=True)
class Repaired:
    """What repair gives: the released notebook, with its hidden tests and one student's work in it."""

    name: str
    notebook: NotebookNode
    notes: tuple[Note, ...] = ()
    presence: Presence = Presence.SUBMITTED
    files: Mapping[str, Path] = field(default_factory=dict)  # What the student sent beside it.


@dataclass(frozen=True)
class Job:
    """A notebook to run. In place of each test cell named in `probes`, that probe runs on those inputs."""

    assignment: str
    notebook: NotebookNode
    probes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    files: Mapping[str, Path | bytes] = field(default_factory=dict)  # To put beside the notebook, by name.
    seed: int = 0  # Of the random numbers that the notebook does not seed itself.
    variant: str = ""


@dataclass(frozen=True)
class Run:
    """What run gives. A cell that raised, was stopped or never ran has an `error` output."""

    notebook: NotebookNode
    observations: Mapping[str, Observation] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    fault: str = ""  # Why the runner itself failed. Nothing in such a run may be scored.
    seconds: float = 0.0  # Spent in the notebook's own cells.
    is_kept: bool = False  # From an earlier grading, so no code has run this time.


@dataclass(frozen=True)
class Score:
    """What judge gives for one graded cell. `points` is None until a person has marked it."""

    name: str
    points: float | None
    max_points: float
    verdict: Verdict | None  # None for an answer that waits for its marker.
    answer_digest: str  # Tells a regrade whether a marked answer has changed.


@dataclass(frozen=True)
class Judged:
    name: str
    notebook: NotebookNode
    scores: tuple[Score, ...]
    notes: tuple[Note, ...] = ()
    seconds: float = 0.0
    was_run: bool = True
    is_kept: bool = False
    variant: str = ""
    fits_variants: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Others, with the questions.


@dataclass(frozen=True)
class Graded:
    """What record takes: a submission's notebooks, or the reason why it has none."""

    submission: Submission
    notebooks: tuple[Judged, ...] = ()
    failure: Note | None = None  # It asks for attention if the fault is ours, not if files are unreadable.

    @classmethod
    def fault(cls, submission: Submission, cause: str) -> "Graded":
        return cls(submission, failure=Note(f"The grader failed on this submission: {cause}", attention=True))

    @property
    def is_worth_retrying(self) -> bool:
        """A fault of ours may pass, so the next run grades this submission again."""
        verdicts = (score.verdict for each in self.notebooks if each.was_run for score in each.scores)
        is_faulty = any(each and each.outcome == Outcome.FAULT and not each.findings for each in verdicts)
        return is_faulty or bool(self.failure and self.failure.attention)


def not_handed_in(notebook: str) -> Note:
    """The gradebook stores this note, and the feedback knows a missing notebook by it."""
    return Note(f"{notebook}.ipynb was not handed in.", attention=True)


def grouped(values: Iterable[Value], key: Callable[[Value], Key]) -> dict[Key, list[Value]]:
    """In their order. A key that none has gives an empty list."""
    found = defaultdict(list)
    for each in values:
        found[key(each)].append(each)
    return found


def distinct(values: Iterable[Value]) -> tuple[Value, ...]:
    """Of those with the same `key`, the first."""
    return tuple(first for first, *_ in grouped(values, attrgetter("key")).values())


def undisputed(wanted: Mapping[Key, set[Value]]) -> dict[Key, Value]:
    """Those who can only be one student, whom nobody else can be."""
    claims = Counter(key for keys in wanted.values() for key in keys)
    return {each: key for each, keys in wanted.items() for key in keys if len(keys) == claims[key] == 1}
