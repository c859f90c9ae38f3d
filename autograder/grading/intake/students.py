"""From senders to students: who is one person, under which id, and what is in doubt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count

from autograder.base.names import folded, id_key, listing, safe_id, spellings
from autograder.core.model import Note, Person
from autograder.grading.intake.delivery import FOLDER, TYPED, UNSIGNED, Sender
from autograder.grading.intake.matching import Match, Roster, match
from autograder.grading.intake.store import Attempt, Store, latest_first
from autograder.grading.intake.typed import Typed


@dataclass
class Student:
    senders: list[Sender]
    person: Person | None = None
    student_id: str = ""
    attempts: list[Attempt] = field(default_factory=list)  # The latest first.
    notes: list[Note] = field(default_factory=list)

    @property
    def typed(self) -> Typed:
        return _typed(self.attempts)

    @property
    def name(self) -> str:
        """Canvas gives `linada`. The notebook may have the same name as it is written."""
        given = next((sender.name for sender in self.senders if sender.name), "")
        is_better = not given or (
            " " not in given and given.islower() and spellings(given) & spellings(self.typed.name)
        )
        return (self.person and self.person.name) or (self.typed.name if is_better else given)

    @property
    def account(self) -> Sender | None:
        """Where results go back to."""
        return next((sender for sender in reversed(self.senders) if sender.is_from_lms), None)


def identify(
    store: Store, people: Sequence[Person], owners: Mapping[str, str] | None = None
) -> list[Student]:
    roster, senders = Roster(people), list(store.senders.values())
    attempts = defaultdict(list)
    for attempt in store.attempts.values():
        attempts[attempt.sender].append(attempt)
    typed = {key: _typed(latest_first(each)) for key, each in attempts.items()}
    matches = match(senders, typed, roster)
    for key, owner in (owners or {}).items():
        matches[key] = Match(next(iter(roster.with_id(owner)), Person(owner, "")))

    students: dict[Person | str, Student] = {}
    for sender in senders:
        found = matches.get(sender.key)
        student = students.setdefault(
            found.person if found else sender.key, Student([], found.person if found else None)
        )
        student.senders.append(sender)
        student.notes += found.notes if found else ()
    for sender in senders:
        if sender.key in students and (holder := _owner(sender, list(students.values()), typed, attempts)):
            holder.senders += students.pop(sender.key).senders

    everyone = list(students.values())
    arrival = {folder: position for position, folder in enumerate(store.attempts)}
    for student in everyone:
        own = (attempt for sender in student.senders for attempt in attempts[sender.key])
        student.attempts = latest_first(sorted(own, key=lambda attempt: arrival[attempt.folder]))
    _give_ids(everyone, people)
    claimants = defaultdict(list)
    for student in everyone:
        claimants[id_key(student.typed.student_id)].append(student)
    for student in everyone:
        student.notes += _doubts(
            student, roster if people else None, claimants[id_key(student.typed.student_id)]
        )
    return sorted(everyone, key=lambda student: student.student_id)


def _typed(attempts: Sequence[Attempt]) -> Typed:
    return next((attempt.typed[0] for attempt in attempts if attempt.typed), Typed())


def _owner(
    sender: Sender, students: Sequence[Student], typed: dict[str, Typed], attempts: dict[str, list[Attempt]]
) -> Student | None:
    """The instructor says whose work something is by putting it in a folder named by that student's id."""
    if sender.kind == FOLDER:
        mine = typed[sender.key].key[1]
        owners = [
            student
            for student in students
            for other in student.senders
            if other.given_id == sender.account
            and other.kind != FOLDER
            and (not mine or typed[other.key].key[1] in ("", mine))
        ]
    elif sender.kind == UNSIGNED:
        files = _contents(attempts[sender.key][-1])
        owners = [
            student
            for student in students
            for other in student.senders
            if other.kind == FOLDER
            and files
            and any(files <= _contents(each) for each in attempts[other.key])
            and sender not in student.senders
        ]
    else:
        return None
    return owners[0] if len(owners) == 1 else None


def _contents(attempt: Attempt) -> set[tuple[int, int]]:
    return {(file.size, file.checksum) for file in attempt.files.values()}


def _give_ids(students: Sequence[Student], people: Sequence[Person]) -> None:
    """Those whose id is the surest choose first, and among equals those who came first."""
    taken = {folded(person.student_id) for person in people}
    for student in sorted(students, key=lambda each: _rank(min(each.senders, key=_rank))):
        if student.person:
            student.student_id = student.person.student_id
            continue
        sender = min(student.senders, key=_rank)
        wanted = safe_id(sender.given_id)
        others = [safe_id(f"{sender.kind.lower()}-{wanted}")] if sender.is_from_lms else []
        choices = chain([wanted], others, (f"{wanted[:24]}-{number}" for number in count(2)))
        student.student_id = next(choice for choice in choices if folded(choice) not in taken)
        taken.add(folded(student.student_id))
        if student.student_id != wanted:
            student.notes.append(
                Note(
                    f"The id {wanted} is another's, so this work is kept as {student.student_id}.",
                    attention=not sender.is_from_lms,
                )
            )


def _rank(sender: Sender) -> int:
    return {FOLDER: 0, TYPED: 2, UNSIGNED: 3}.get(sender.kind, 1)


def _doubts(student: Student, roster: Roster | None, claimants: Sequence[Student]) -> list[Note]:
    notes, typed, kinds = [], student.typed, {sender.kind for sender in student.senders}
    if kinds == {UNSIGNED} and not student.person:
        notes.append(
            Note(
                "Nothing says whose this is. Put it in a folder named by the student's id, and grade that.",
                True,
            )
        )
    if len(kinds - {UNSIGNED}) > 1:
        sources = " and ".join(
            sorted(
                {FOLDER: "a folder", TYPED: "a loose notebook"}.get(kind, kind) for kind in kinds - {UNSIGNED}
            )
        )
        notes.append(
            Note(
                f"Work came from {sources}. The last to arrive is graded, unless timestamps say otherwise.",
                TYPED in kinds,
            )
        )
    if (
        len(ids := {each.key[1]: each.student_id for each in student.attempts[0].typed if each.student_id})
        > 1
    ):
        notes.append(
            Note(f"The notebooks give different student ids: {', '.join(ids.values())}.", attention=True)
        )
    if typed.student_id and id_key(typed.student_id) != id_key(student.student_id):
        owners = roster.known_as(typed.student_id) if roster else set()
        others = {person.student_id for person in owners} or {each.student_id for each in claimants} - {
            student.student_id
        }
        if others and student.person not in owners:
            notes.append(
                Note(
                    f"The id typed here, {typed.student_id}, is also that of {listing(sorted(others), 3)}.",
                    True,
                )
            )
    if roster and not student.person:
        namesakes = sorted(
            person.student_id for person in roster.named(student.name) | roster.named(student.student_id)
        )
        maybe = f" It may be {' or '.join(namesakes)}." if namesakes else ""
        notes.append(Note(f"Not matched to anyone on the roster.{maybe}", attention=bool(namesakes)))
    return notes
