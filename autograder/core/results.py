"""What the gradebook says about an assignment: all that the report stage needs."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from autograder.core.model import Account, Note
from autograder.core.rubric import MarkDetails
from binclass.checks.judging import Verdict

# The columns of grades.csv that are not questions. The questions' columns go before the last.
SCORE_COLUMNS = ("auto_score", "auto_max", "manual_score", "late_penalty", "total", "max")
FIXED_COLUMNS = ("student_id", "name", "status", *SCORE_COLUMNS, "notes")
VARIANT_COLUMN = "variant"  # Just before the last, if the assignment has variants.


class Status(StrEnum):
    GRADED = "graded"
    NEEDS_MARKING = "needs-marking"
    NEEDS_ATTENTION = "needs-attention"
    UNREADABLE = "unreadable"
    MISSING = "missing"
    EXCUSED = "excused"


@dataclass(frozen=True)
class Item:
    """A cell that carries points."""

    notebook: str
    name: str  # nbgrader's grade id.
    column: str  # Its column in grades.csv, unique in the assignment.
    title: str
    max_points: float
    is_manual: bool


@dataclass(frozen=True)
class Mark:
    item: Item
    points: float | None  # With any override and extra credit. None if nobody has scored it.
    verdict: Verdict | None = None
    is_by_hand: bool = False  # A marker set the points.
    is_pending: bool = False  # It waits to be marked, or to be marked again.
    details: MarkDetails = field(default_factory=MarkDetails)  # Who marked it, and by which rubric items.

    @property
    def counted(self) -> float:
        """A mark that waits to be given again is kept, but is in no total."""
        return 0 if self.is_pending else self.points or 0


@dataclass(frozen=True)
class AttemptResult:
    number: int  # The first is 1.
    time: datetime | None
    auto_score: float | None  # None if it has not been graded.
    counts: bool
    is_late: bool = False
    is_draft: bool = False


@dataclass
class StudentResult:
    student_id: str
    name: str
    status: Status
    marks: tuple[Mark, ...] = ()  # Empty if no work was scored.
    comments: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # By notebook, then grade id.
    notes: tuple[Note, ...] = ()  # All of them, for the instructor.
    student_notes: Mapping[str, tuple[Note, ...]] = field(default_factory=dict)  # By notebook, for feedback.
    late_penalty: float = 0.0
    time: datetime | None = None
    accounts: tuple[Account, ...] = ()  # Their own in this assignment, the latest download's first.
    group_account: Account | None = None  # The group's own, in the download.
    fingerprint: str = ""  # Changes whenever the autograded notebooks do.
    is_outdated: bool = False  # The work or its checks have changed since it was scored.
    group: tuple[str, ...] = ()  # The ids of all who share this work.
    stored_as: str = ""  # nbgrader's student id of the work.
    is_held: bool = False  # Whose work it is, is in doubt, so nothing goes back yet.
    given_grade: float | None = None  # Imported, or by the instructor for work that is missing or unreadable.
    adjustment: float = 0.0  # Added to the total by the instructor.
    adjustment_reason: str = ""
    variants: Mapping[str, str] = field(default_factory=dict)  # By notebook, if the assignment has any.
    key: str = ""  # The student's for the whole term, whatever their id becomes.
    needs_roster: bool = False  # They may be someone who has another id in another assignment.
    ids: tuple[str, ...] = ()  # Every id, login and e-mail address that they have or had.
    due: datetime | None = None  # Their own deadline.
    is_overdue: bool = False  # It is certain that they handed in nothing by then.
    attempts: tuple[AttemptResult, ...] = ()
    can_be_dismissed: bool = False  # Reading the notes is all that the grade waits for.

    def hold_for(self, *doubts: str) -> None:
        self.notes += tuple(Note(text, attention=True) for text in doubts)

    @property
    def hold(self) -> str:
        """Why the grade is left out of every upload and total, or ""."""
        is_in_doubt = self.status is Status.NEEDS_ATTENTION
        return " ".join(note.text for note in self.notes if note.attention and is_in_doubt)

    @property
    def variant(self) -> str:
        """Several names, if the notebooks hold ids that select different ones."""
        return ", ".join(dict.fromkeys(self.variants.values()))

    @property
    def work_id(self) -> str:
        """The id under which the files and the marks are stored."""
        return self.stored_as or (self.group[0] if self.group else self.student_id)

    @property
    def gets_feedback(self) -> bool:
        """Whether the feedback pages may be sent."""
        return not (self.is_held or self.is_outdated or self.status is Status.NEEDS_ATTENTION)

    @property
    def is_checked(self) -> bool:
        """Whether every automatic question has its points."""
        return all(mark.item.is_manual or mark.points is not None for mark in self.marks)

    @property
    def is_final(self) -> bool:
        """Whether the total may be uploaded: it is current, complete, and waits for nobody."""
        is_open = any(mark.is_pending or mark.points is None for mark in self.marks)
        return self.total is not None and not is_open and self.gets_feedback

    @property
    def points_by_notebook(self) -> dict[str, float]:
        points: dict[str, float] = defaultdict(float)
        for mark in self.marks:
            points[mark.item.notebook] += mark.points or 0
        return points

    @property
    def auto_score(self) -> float | None:
        return self._sum(is_manual=False)

    @property
    def manual_score(self) -> float | None:
        return self._sum(is_manual=True)

    @property
    def total(self) -> float | None:
        scored = sum(mark.counted for mark in self.marks) - self.late_penalty
        earned = scored if self.marks else self.given_grade
        return None if earned is None else round(max(0, earned + self.adjustment), 2)

    def _sum(self, *, is_manual: bool) -> float | None:
        points = (mark.counted for mark in self.marks if mark.item.is_manual == is_manual)
        return round(sum(points), 2) if self.marks else None


@dataclass(frozen=True)
class ClassResults:
    assignment: str
    items: tuple[Item, ...]
    students: tuple[StudentResult, ...]
    variants: tuple[str, ...] = ()
    unowned: tuple[Note, ...] = ()  # Files and work that count for nobody, each with the reason.
    has_unowned_work: bool = False  # Some of it may be the work of a student who seems to have none.
    unconfined: str = ""  # What students' code could do, if it ran with `--unconfined` for some score.
    is_imported: bool = False  # The marks were given elsewhere.

    @property
    def max_points(self) -> float:
        return sum(item.max_points for item in self.items)

    @property
    def auto_max(self) -> float:
        return sum(item.max_points for item in self.items if not item.is_manual)
