"""One student's work, or one group's, as intake works out whose it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from autograder.base.names import spellings
from autograder.core.model import Note, Person
from autograder.grading.intake.delivery import Sender
from autograder.grading.intake.store import Attempt
from autograder.grading.intake.typed import Typed


@dataclass(eq=False)
class Student:
    senders: list[Sender]
    person: Person | None = None
    student_id: str = ""
    attempts: list[Attempt] = field(default_factory=list)  # The latest first.
    notes: list[Note] = field(default_factory=list)
    slots: list[Sender] | None = None  # Their own places in an LMS, if these are not the senders.
    group: list[Person] = field(default_factory=list)
    member_slots: dict[str, Sender] = field(default_factory=dict)  # By a member's id.
    is_under_group_name: bool = False  # Then the LMS takes one set of feedback for all the members.
    is_decided: bool = False  # The instructor has said whose it is.
    is_held: bool = False
    is_off_roster: bool = False

    @property
    def typed(self) -> Typed:
        return latest_typed(self.attempts)

    @property
    def name(self) -> str:
        """Canvas gives `linada`. The notebook may have the same name as it is written."""
        senders = self.senders if self.slots is None else self.slots
        given = next((sender.name for sender in senders if sender.name), "")
        is_better = not given or (
            " " not in given and given.islower() and spellings(given) & spellings(self.typed.name)
        )
        return (self.person and self.person.name) or (self.typed.name if is_better else given)

    @property
    def account(self) -> Sender | None:
        """Where results go back to."""
        senders = self.senders if self.slots is None else self.slots
        return next((sender for sender in reversed(senders) if sender.is_from_lms), None)

    @property
    def ids(self) -> set[str]:
        return {self.student_id, *(member.student_id for member in self.group)}


def latest_typed(attempts: Sequence[Attempt]) -> Typed:
    return next((attempt.typed[0] for attempt in attempts if attempt.typed), Typed())
