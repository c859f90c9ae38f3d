"""What the instructor has decided about single students, in `decisions.toml` in the work folder."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Literal

import tomlkit
from pydantic import Field, model_validator

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.text_files import Table, parse_settings, settings_text
from autograder.core.course import Course

FILE_NAME = "decisions.toml"
MAX_BYTES = 4_000_000
ROOM_TO_SPARE = 100_000  # For a comment, or for an editor that saves longer line endings.
HEADING = """\
# Written by `course withdraw`, `course reassign` and `course decide`. To undo a decision, give its
# command again with --undo, or delete its block here and run `course grade`.
"""
Action = Literal["withdraw", "reassign", "grade", "excuse", "adjust", "dismiss", "choose"]
ABOUT_ATTEMPTS = ("withdraw", "reassign", "choose")  # The others are about a student.
NEEDS = {"grade": "points", "adjust": "points", "reassign": "to", "choose": "attempt"}


class Decision(Table):
    action: Action
    assignment: str
    student: str
    to: str = ""
    points: float | None = None
    attempt: int | None = None
    reason: str = ""
    by: str = ""
    at: datetime | date | None = None
    # The commands write the rest. They keep a decision with its student and its work when ids change.
    key: str = ""
    to_key: str = ""
    is_same_student: bool = False  # `to` is the right id of the sender, so all that is theirs goes along.
    is_swap: bool = False
    attempts: list[str] | None = None  # All that the work had then. Without it, all that it has now.
    chosen: str = ""
    auto_score: float | None = None  # That an adjustment was made to.
    notes: list[str] = Field(default=[])  # Those that were read and dismissed.
    # Format 2 named work by its accounts, and counted its uploads.
    senders: list[str] = Field(default=[])
    uploads: int = 0

    @model_validator(mode="after")
    def _is_complete(self) -> "Decision":
        if (needed := NEEDS.get(self.action)) and getattr(self, needed) in (None, ""):
            raise ValueError(f"the decision to {self.action} {self.student} needs `{needed}`")
        return self

    @property
    def signature(self) -> str:
        """Who decided, when and why, as the end of a sentence."""
        when = f" on {self.at:%Y-%m-%d}" if self.at else ""
        why = f": {self.reason}" if self.reason else ""
        return f"by {self.by or 'the instructor'}{when}{why}".rstrip(".") + "."


class _File(Table):
    decision: list[Decision] = Field(default=[])


def load_decisions(course: Course, assignments: Collection[str] | None = None) -> list[Decision]:
    """The oldest first. They may be about no other assignments than those that are given."""
    path = course.workdir / FILE_NAME
    text = settings_text(path, MAX_BYTES)
    try:
        decisions = parse_settings(text, _File).decision
    except CourseError as error:
        raise CourseError(f"{path}: {error}") from None
    if assignments is not None and (unknown := {each.assignment for each in decisions} - set(assignments)):
        raise CourseError(f"{path}: {min(unknown)} is not an assignment of this course.")
    return decisions


def with_changes(course: Course, *, add: Sequence[Decision] = (), remove: Sequence[Decision] = ()) -> str:
    """The file's new text. The rest of it stays as it is, comments included."""
    path = course.workdir / FILE_NAME
    document = tomlkit.parse("\n".join([*(settings_text(path, MAX_BYTES) or HEADING).splitlines(), ""]))
    blocks = document.setdefault("decision", tomlkit.aot())
    for position, decision in reversed(list(enumerate(load_decisions(course)))):
        if decision in remove:
            del blocks[position]
    for decision in add:
        blocks.append(decision.model_dump(exclude_defaults=True))
    text = tomlkit.dumps(document)
    if add and len(text.encode()) > MAX_BYTES - ROOM_TO_SPARE:
        advice = "Undo a decision, or shorten some reasons."
        raise CourseError(f"{path} would be too large, so nothing was changed. {advice}")
    return text


def save_decisions(course: Course, text: str) -> None:
    write_whole(course.workdir / FILE_NAME, text)
