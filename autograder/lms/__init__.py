"""Learning management systems. Each has one module, and the other folders reach them only through here."""

from collections.abc import Sequence

from autograder.base.names import may_be_one
from autograder.core.model import Account
from autograder.lms import blackboard, canvas, moodle
from autograder.lms.interface import ClassList, GradeColumn, Label, Tops
from autograder.lms.sheets import Sheet

# It completes the sentence "The sheet lists no students …".
KNOWN_SHEETS = (
    "as a Moodle grading worksheet does (`Participant 4711` under Identifier), "
    "or as a Canvas gradebook does (Student, ID, SIS Login ID)"
)

SERVICES = {each.NAME: each for each in (moodle.Moodle, canvas.Canvas)}

receipt_time = blackboard.submitted_at


def read_labels(tops: Tops, notebooks: Sequence[str]) -> dict[str, Label]:
    """For those files and folders at the top of a download that an LMS has named."""
    return blackboard.read_labels(tops) | moodle.read_labels(tops) or canvas.read_labels(tops, notebooks)


def read_class_list(sheet: Sheet) -> ClassList | None:
    """None if the sheet is neither a Canvas gradebook nor a Moodle worksheet."""
    return canvas.read_class_list(sheet) or moodle.read_class_list(sheet)


def grade_column(class_list: ClassList, assignment: str, title: str | None = None) -> GradeColumn:
    """The text of a `ValueError` completes a sentence about the sheet."""
    system = canvas if class_list.system == canvas.NAME else moodle
    return system.grade_column(class_list, assignment, title)


def is_lasting(account: Account) -> bool:
    """Whether it means the same person in every assignment."""
    return account.system in (moodle.USER, canvas.NAME, blackboard.NAME) and not is_anonymous(account)


def advice_on(account: Account) -> str:
    """What the instructor must know before they upload this account's grade."""
    return f"{canvas.UNPOSTED}." if is_anonymous(account) else ""


def is_anonymous(account: Account) -> bool:
    """No class list has such an account."""
    return account.system == canvas.NAME and account.id.startswith(canvas.ANONYMOUS)


def is_login(account: Account) -> bool:
    """Whether its id may be looked for among a roster's ids and logins."""
    return account.system == blackboard.NAME


def agrees(account: Account, name: str) -> bool:
    """Whether it can be this person's. In Moodle, a group's number may equal a participant's."""
    return account.system != moodle.NAME or may_be_one(account.name, name)


def is_copy_for_member(account: Account) -> bool:
    """Whether a group's file comes under the ids of its members, with the same `order` for each."""
    return account.system == canvas.NAME


def marks_late(account: Account) -> bool:
    """Whether its download says who is late."""
    return account.system == canvas.NAME


def feedback_prefix(account: Account, *, has_teams: bool) -> str:
    """Empty if the LMS would drop the file. With teams, Moodle reads every number as a group's."""
    is_participant = account.system == moodle.NAME and account.id.isdecimal() and not has_teams
    return account.prefix or (moodle.feedback_prefix(account) if is_participant else "")
