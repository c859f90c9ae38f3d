"""Work that the instructor has given to someone else. Results must not go back through another's slot."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from autograder.base.names import id_key, may_be_one, spellings
from autograder.core.model import Person
from autograder.grading.intake.delivery import Sender
from autograder.grading.intake.matching import Roster
from autograder.grading.intake.store import Store
from autograder.grading.intake.student import Student
from autograder.grading.intake.typed import Typed

OWN = ":own"


@dataclass(frozen=True)
class OwnUploads(Sender):
    """What a student put in their own slot, apart from the upload that was given to someone else."""

    @property
    def key(self) -> str:
        return super().key + OWN


def reassign(
    students: Sequence[Student], owners: Mapping[str, str], roster: Roster, store: Store
) -> list[Student]:
    """The students must have their ids. A slot stays with its person, whoever gets the work."""
    before = {student.student_id: student for student in students}
    after: dict[str, Student] = {}

    def give(student: Student, owner: str) -> Student:
        person = next(iter(roster.with_id(owner)), None)
        owner = person.student_id if person else owner
        target = after.setdefault(owner, Student([], person, owner, slots=[]))
        target.senders += student.senders
        target.attempts += student.attempts
        return target

    moved = []
    for student in students:
        keys = [sender.key for sender in student.senders]
        owner = next((owners[key] for key in keys if key in owners), None)
        student.is_decided = owner is not None
        if owner is None or owner == student.student_id:
            after[student.student_id] = student
            student.notes = [] if student.is_decided else student.notes
        else:
            moved.append((student, owner))
    for student, owner in moved:
        own = _take_own_uploads(student, owner)
        target = give(student, owner)
        target.is_decided = True
        if target.slots is None:
            target.slots = target.senders[: -len(student.senders)]
        elif owner in before:
            target.slots = [sender for sender in before[owner].senders if sender.is_from_lms]
        if not target.account and not _is_anothers_slot(student, target):
            target.slots = target.slots + student.senders
        if own:
            give(own, owners.get(own.senders[0].key, own.student_id)).slots = list(own.senders)
    for student in after.values():
        # After an undo, the record of those uploads must be found again.
        split = [OwnUploads(**asdict(each)) for each in student.senders if each.key + OWN in store.ids]
        student.senders += [each for each in split if not _has(after, each.key)]
    return list(after.values())


def _has(students: Mapping[str, Student], key: str) -> bool:
    return any(sender.key == key for student in students.values() for sender in student.senders)


def _is_anothers_slot(student: Student, target: Student) -> bool:
    """Otherwise the instructor only gave the slot's person a new id, or their right one."""
    slot_name = student.account.name if student.account else ""
    if slot_name and target.person and spellings(slot_name) & spellings(target.person.name):
        return False
    is_typed_as_target = id_key(student.typed.student_id) == id_key(target.student_id)
    return bool(student.person) or (is_typed_as_target and not may_be_one(slot_name, student.typed.name))


def _take_own_uploads(student: Student, owner: str) -> Student | None:
    """A slot may hold the other's notebooks in one upload, and its person's own in another."""
    person = student.person or Person(student.student_id, student.name)

    def is_own(typed: Typed) -> bool:
        has_own_name = bool(spellings(typed.name) & spellings(person.name))
        key = id_key(typed.student_id)
        return key == id_key(person.student_id) or (has_own_name and key != id_key(owner))

    own = [each for each in student.attempts if each.typed and all(map(is_own, each.typed))]
    others = [each for each in student.attempts if each not in own]
    if not own or not any(typed.key[1] == id_key(owner) for each in others for typed in each.typed):
        return None
    student.attempts = others
    senders: list[Sender] = [OwnUploads(**asdict(sender)) for sender in student.senders]
    return Student(senders, student.person, student.student_id, own)
