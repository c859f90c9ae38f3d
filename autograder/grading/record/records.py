"""The shapes of the JSON in `course_record`. A field that format 1 lacks has a default."""

from typing import Any, TypeVar

from nbgrader.api import Gradebook
from pydantic import BaseModel, ValidationError

from autograder.base.errors import CourseError
from autograder.core.model import Note, Person, Score, Stray
from autograder.core.results import Item
from autograder.core.variants import VariantList
from autograder.grading.record.database import WHOLE_CLASS, load_records, save_record


class NotebookRecord(BaseModel):
    notes: tuple[Note, ...]
    seconds: float
    scores: dict[str, Score]  # By grade id.
    variant: str = ""
    fits_variants: dict[
        str, tuple[str, ...]
    ] = {}  # Other variants, with the answers that are right for them.


class StudentRecord(BaseModel):
    # Who sent it, as `Submission` has it.
    name: str = ""
    senders: tuple[str, ...] = ()
    origin: dict[str, str] = {}
    notes: tuple[Note, ...] = ()
    group: tuple[Person, ...] = ()
    is_late: bool = False
    is_held: bool = False
    is_off_roster: bool = False
    uploads: int = 0
    # How it was graded.
    fingerprint: str = ""  # Of the files and of what they were graded by.
    timeout: float = 0
    is_worth_retrying: bool = False
    is_outdated: bool = False  # A grading was begun, and has given no scores.
    unreadable: Note | None = None
    saved: str = ""  # New whenever a grading changes its notebooks.
    notebooks: dict[str, NotebookRecord] = {}


class Overview(BaseModel):
    """The row about the assignment itself."""

    items: tuple[Item, ...] = ()
    strays: tuple[Stray, ...] = ()
    variants: VariantList = VariantList()
    timeout: float = 0  # The largest limit that it has been graded with.
    worksheet: str = ""  # A digest of the grades that were filled into worksheet.csv.
    column: str = ""  # The title that `--column` chose.


Record = TypeVar("Record", StudentRecord, Overview)


def student_records(gradebook: Gradebook, assignment: str) -> dict[str, StudentRecord]:
    bodies = load_records(gradebook, assignment)
    return {student: _read(StudentRecord, body) for student, body in bodies.items() if student != WHOLE_CLASS}


def student_record(gradebook: Gradebook, assignment: str, student_id: str) -> StudentRecord:
    return _read(StudentRecord, load_records(gradebook, assignment, student_id)[student_id])


def overview_of(gradebook: Gradebook, assignment: str) -> Overview:
    return _read(Overview, load_records(gradebook, assignment, WHOLE_CLASS).get(WHOLE_CLASS, {}))


def save(gradebook: Gradebook, assignment: str, student_id: str, record: BaseModel) -> None:
    save_record(gradebook, assignment, student_id, record.model_dump())


def update_overview(gradebook: Gradebook, assignment: str, **changes: Any) -> None:
    before = overview_of(gradebook, assignment)
    if (after := before.model_copy(update=changes)) != before:
        save(gradebook, assignment, WHOLE_CLASS, after)
        gradebook.db.commit()


def _read(kind: type[Record], body: object) -> Record:
    try:
        return kind.model_validate(body)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise CourseError(
            f"A record in the gradebook is damaged, at `{place}`. `course restore` lists the backups."
        ) from None
