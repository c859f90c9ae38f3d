"""What the instructor has decided about single students, in `decisions.toml` in the work folder."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Literal

import tomlkit
from pydantic import Field, model_validator

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.text_files import Table, read_settings, settings_text
from autograder.core.course import Course

FILE_NAME = "decisions.toml"
HEADING = """\
# Written by `course withdraw`, `course reassign` and `course decide`. To undo a decision, give its
# command again with --undo, or delete its block here and run `course grade`.
"""
Action = Literal["withdraw", "reassign", "grade", "excuse", "adjust", "dismiss"]


class Decision(Table):
    action: Action
    assignment: str
    student: str
    to: str = ""
    points: float | None = None
    reason: str = ""
    by: str = ""
    at: datetime | date | None = None
    notes: list[str] = Field(default=[])  # Those that were read and dismissed.
    senders: list[str] = Field(default=[])  # Of the work that it is about. They outlast a change of id.
    uploads: int = 0  # How many times that work had been handed in.

    @model_validator(mode="after")
    def _is_complete(self) -> "Decision":
        if self.action in ("grade", "adjust") and self.points is None:
            raise ValueError(f"the decision to {self.action} {self.student} needs `points`")
        if self.action == "reassign" and not (self.to and self.senders):
            raise ValueError(f"the decision to reassign {self.student} needs `to` and `senders`")
        return self

    @property
    def signature(self) -> str:
        """Who decided, when and why, as the end of a sentence."""
        when = f" on {self.at:%Y-%m-%d}" if self.at else ""
        return (
            f"by {self.by or 'the instructor'}{when}{f': {self.reason}' * bool(self.reason)}".rstrip(".")
            + "."
        )


class _File(Table):
    decision: list[Decision] = Field(default=[])


def load_decisions(course: Course, assignment: str) -> list[Decision]:
    """The oldest first."""
    decisions = _all(course)
    if unknown := {each.assignment for each in decisions} - set(course.assignments()):
        raise CourseError(
            f"{course.workdir / FILE_NAME}: {min(unknown)} is not an assignment of this course."
        )
    return [each for each in decisions if each.assignment == assignment]


def owners(decisions: Iterable[Decision]) -> dict[str, str]:
    """By sender, whose work it is. Withdrawn work stays where it is, so that it puts nobody else in doubt."""
    ordered = sorted(decisions, key=lambda each: each.action == "reassign")
    return {
        sender: each.to or each.student
        for each in ordered
        if each.action in ("withdraw", "reassign")
        for sender in each.senders
    }


def change_decisions(
    course: Course, *, add: Sequence[Decision] = (), remove: Sequence[Decision] = ()
) -> None:
    """Keeps the rest of the file as it is, comments included. The caller holds the work folder's lock."""
    path = course.workdir / FILE_NAME
    document = tomlkit.parse("\n".join([*(settings_text(path) or HEADING).splitlines(), ""]))
    blocks = document.setdefault("decision", tomlkit.aot())
    for position, decision in reversed(list(enumerate(_all(course)))):
        if decision in remove:
            del blocks[position]
    for decision in add:
        blocks.append(decision.model_dump(exclude_defaults=True))
    write_whole(path, tomlkit.dumps(document))


def _all(course: Course) -> list[Decision]:
    return read_settings(course.workdir / FILE_NAME, _File).decision
