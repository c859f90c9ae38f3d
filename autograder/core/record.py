"""The record of a class: every fact that the gradebook holds besides nbgrader's own, each stored once.

Facts name a student by a key that never changes. Results are worked out from these facts and from the
instructor's own files, and are never stored.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from autograder.core.model import Account, Note, Score, distinct
from autograder.core.notebook_file import Typed
from autograder.core.results import Item
from autograder.core.variants import VariantList

ImportedMark = float | Literal["excused"]
TimeSource = Literal["worksheet", "sheet", "edit"]


class Fact(BaseModel, defer_build=True):
    """Stored as JSON, in a row of its own or inside another."""


class Student(Fact):
    """A person, with all that they are or were called."""

    key: str
    student_id: str
    name: str = ""
    email: str = ""
    logins: tuple[str, ...] = ()
    former_ids: tuple[str, ...] = ()
    accounts: tuple[Account, ...] = ()  # Those that mean the same person in every assignment.
    signed: Typed = Typed()  # What they typed into their first notebook, while no class list had them.
    was_listed: bool = False  # A roster or the LMS has listed them at some time.
    is_on_roster: bool = False
    is_in_lms: bool | None = None  # None if the LMS has never listed them.
    same_as: str = ""  # The key of the student whom they turned out to be.

    @property
    def ids(self) -> tuple[str, ...]:
        known = (self.student_id, *self.logins, self.email, *self.former_ids)
        return tuple(dict.fromkeys(filter(None, known)))

    @property
    def is_listed(self) -> bool:
        return self.is_on_roster if self.is_in_lms is None else self.is_in_lms

    def add_accounts(self, *accounts: Account) -> None:
        self.accounts = distinct((*self.accounts, *accounts))


class Delivery(Fact):
    """A download, a sheet or a pull from the LMS that brought something new."""

    source: str
    taken: AwareDatetime
    senders: int = 0  # How many accounts had work in it.


class StoredFile(Fact):
    size: int
    checksum: int
    time: datetime | None = None


class GivenTime(Fact):
    """A time of submission from a sheet, or from the instructor's edit of `timestamp.txt`."""

    source: TimeSource
    text: str
    moment: datetime | None = None  # Without a zone, it is in that of deadlines.toml.
    problem: str = ""  # Why there is no moment.
    given: AwareDatetime
    earliest: datetime | None = None  # That an earlier worksheet gave for the same files.


class Attempt(Fact):
    """One upload. Its files lie in a folder that never changes."""

    key: str
    position: int  # In the order of arrival.
    signature: str  # Of the upload as it arrived, by which it is known when it comes again.
    delivery: int  # The place of the one that brought it.
    seen: AwareDatetime  # When a delivery last confirmed it.
    account: Account  # That it came through.
    sender: str = ""  # The key of the student whose account that is.
    guess: Note | None = None  # The weak evidence by which the sender was found.
    folders: tuple[str, ...]  # As it arrived, and after each correction by the instructor. The last counts.
    files: dict[str, StoredFile]
    answers: str  # Equal for two uploads that differ in no answer.
    typed: tuple[Typed, ...] = ()
    notes: tuple[Note, ...] = ()
    is_draft: bool = False
    was_draft: bool = False
    # What its source says about when it was made.
    time: datetime | None = None  # Without a zone, it is in that of deadlines.toml.
    order: float | None = None  # Comparable among one account's uploads.
    is_order_firm: bool = True  # Otherwise the true order may be lower: unpacking can renew a file's date.
    is_late: bool = False
    clock: str = ""  # With `date_line`, for `lms.receipt_time`.
    date_line: str = ""
    given_time: GivenTime | None = None
    replaced: str = ""  # The time of a later upload that a worksheet shows, until a new download comes.
    # From the exchange.
    secret: str = ""
    owner: str = ""  # The system account that owns its folder: a name, or else a number. Empty if unproven.
    claimed: datetime | None = None  # The time in its folder's name, if the files are from later.

    @property
    def worksheet_time(self) -> datetime | None:
        return self.given_time.moment if self.given_time and self.given_time.source == "worksheet" else None

    @property
    def contents(self) -> frozenset[tuple[int, int]]:
        """Equal for the same files under other names."""
        return frozenset((each.size, each.checksum) for each in self.files.values())


class Group(Fact):
    name: str
    members: tuple[str, ...]
    shares_uploads: bool = False  # A member's upload is everyone's. Otherwise only work under its name is.
    is_only_a_label: bool = False  # It may be a section, and counts only where the LMS names it.
    is_from_roster: bool = False
    account: str = ""  # The key of its own account in the LMS.


class NotebookScores(Fact):
    notes: tuple[Note, ...]
    seconds: float
    scores: dict[str, Score]  # By grade id.
    variant: str = ""
    # Other variants, with the answers that are right for them.
    fits_variants: dict[str, tuple[str, ...]] = Field(default={})


class AttemptScores(Fact):
    """What the last grading of an attempt gave."""

    fingerprint: str = ""  # Of its files, and of what they were graded by.
    timeout: float = 0
    is_worth_retrying: bool = False
    failure: Note | None = None  # Then `notebooks` are from an earlier grading.
    notebooks: dict[str, NotebookScores] = Field(default={})
    saved: str = ""  # Changes whenever the graded notebooks do.
    unconfined: str = ""
    row: str = ""  # The id of nbgrader's submission, if that shows this attempt. The marks are there.

    @property
    def points(self) -> dict[tuple[str, str], float | None]:
        return {
            (name, question): score.points
            for name, notebook in self.notebooks.items()
            for question, score in notebook.scores.items()
        }

    @property
    def answers(self) -> list[tuple[str, float | None]]:
        scores = (score for each in self.notebooks.values() for score in each.scores.values())
        return [(each.answer_digest, each.points) for each in scores]

    @property
    def total(self) -> float | None:
        return round(sum(filter(None, self.points.values())), 2) if self.notebooks else None


class AssignmentRecord(Fact):
    name: str
    # These three have tables of their own.
    deliveries: list[Delivery] = Field(default=[], exclude=True)
    attempts: dict[str, Attempt] = Field(default={}, exclude=True)  # In the order of arrival.
    scores: dict[str, AttemptScores] = Field(default={}, exclude=True)  # By attempt.
    # The assignment as it was graded.
    items: tuple[Item, ...] = ()
    variants: VariantList = VariantList()
    timeout: float = 0  # The largest limit that it has been graded with.
    imported: dict[str, ImportedMark | None] | None = None  # By student, for marks given elsewhere.
    # What downloads, sheets and the LMS said about the class.
    unowned: dict[str, tuple[Note, ...]] = Field(default={})  # By source.
    groups: tuple[Group, ...] = ()
    accounts: dict[str, tuple[Account, ...]] = Field(default={})  # By student.
    dues: dict[str, datetime] = Field(default={})  # By student, their own deadline in the LMS.
    shown_as_submitted: dict[str, str] = Field(default={})  # By student, a time for which no files came.
    now_in_group: dict[str, str] = Field(default={})  # By student, a group that has work, as last pulled.
    is_pulled: bool = False
    lms_due: AwareDatetime | None = None  # The class's date in the LMS, as last pulled.
    lms_penalises: bool = False
    named: dict[str, str] = Field(default={})  # Whom each line that the instructor typed meant at first.
    has_our_due_date: bool = False  # nbgrader's due date is a copy of the one in deadlines.toml.
    column: str = ""  # The title that `--column` chose.

    @property
    def holders(self) -> dict[str, str]:
        """By account, the student."""
        return {each.key: key for key, accounts in self.accounts.items() for each in accounts}


@dataclass
class Record:
    students: dict[str, Student] = field(default_factory=dict)
    assignments: dict[str, AssignmentRecord] = field(default_factory=dict)

    @property
    def attempts(self) -> Iterator[Attempt]:
        return (each for one in self.assignments.values() for each in one.attempts.values())

    def of(self, name: str) -> AssignmentRecord:
        return self.assignments.get(name) or self.assignments.setdefault(name, AssignmentRecord(name=name))
