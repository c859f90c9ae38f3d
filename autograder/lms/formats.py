"""What every LMS's file names and grade sheets are read into."""

from collections.abc import Mapping
from dataclasses import dataclass

from autograder.lms.sheets import Row


@dataclass(frozen=True)
class Label:
    """What an LMS wrote into the name of a file or folder."""

    lms: str
    account: str  # The LMS's id for the student.
    name: str  # Empty under anonymous marking.
    rest: str  # The student's own name for the file. Empty for a folder.
    prefix: str = ""  # What a feedback file's name must start with. Empty if the LMS takes none.
    order: int | None = None  # Grows with each upload.
    attempt: str = ""  # Set where one download can hold several attempts.
    is_late: bool = False


@dataclass(frozen=True)
class Seat:
    """A student's row in an LMS's grade sheet."""

    row: Row
    account: str
    name: str
    ids: tuple[str, ...]  # Student number, login and the like, the most lasting first.
    email: str = ""
    group: str = ""
    maybe_groups: tuple[str, ...] = ()  # Where no title is known, the cells in the places that it may have.
    submitted: str = ""  # The time, as the sheet spells it.

    @property
    def group_names(self) -> tuple[str, ...]:
        return (self.group,) if self.group else self.maybe_groups


@dataclass(frozen=True)
class GradeColumn:
    index: int
    title: str
    maximum: str  # As the sheet spells it, which shows its decimal sign.
    locked: Mapping[int, str]  # By line, why a cell may not be changed.
    separator: str  # The one that the LMS reads back.


@dataclass(frozen=True)
class ClassList:
    lms: str
    heading: tuple[Row, ...]  # The column titles, and any rows that the LMS puts under them.
    seats: tuple[Seat, ...]
    name_columns: tuple[int, ...]  # They hold what students typed, and the LMS does not read them back.
    separator: str


def member_key(field: str, student_id: str) -> str:
    """In a group's `origin`, the key of one member's own `account` or `prefix`."""
    return f"{field} of {student_id}"
