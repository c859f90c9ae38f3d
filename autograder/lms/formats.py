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
