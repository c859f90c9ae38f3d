"""From senders to students: who is one person or one group, and under which id."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count

from autograder.base.names import folded, may_be_one, safe_id
from autograder.core.model import Note, Person
from autograder.grading.intake.delivery import FOLDER, TYPED, UNSIGNED, Sender
from autograder.grading.intake.doubts import Doubts
from autograder.grading.intake.groups import Sharing, group_senders
from autograder.grading.intake.matching import Roster, match
from autograder.grading.intake.membership import Group, groups_for
from autograder.grading.intake.reassigned import reassign
from autograder.grading.intake.store import Attempt, Store, latest_first
from autograder.grading.intake.student import Student, latest_typed
from autograder.grading.intake.typed import Typed
from autograder.lms import canvas


def identify(
    store: Store,
    people: Sequence[Person],
    owners: Mapping[str, str] | None = None,
    former: Sequence[Person] = (),
) -> list[Student]:
    """`former` people were on an earlier roster. It updates `store.matched` and `store.groups`, unsaved."""
    everyone, owners, assignment = [*people, *former], owners or {}, store.root.name
    roster, groups = Roster(everyone), groups_for(people, store.groups, assignment)
    labels = {
        key: group
        for key, group in group_senders(list(store.senders.values()), groups, roster).items()
        if key not in owners or _is_within(owners[key], group, store.senders[key])
    }
    students = _by_person(store, roster, labels)
    _order_attempts(students, store)
    _give_ids(students, everyone)
    students = reassign(
        students, {key: each for key, each in owners.items() if key not in labels}, roster, store
    )
    _order_attempts(students, store)
    sharing = Sharing(students, roster, store, assignment)
    sharing.share(groups, labels, owners)
    students = sharing.students
    store.groups = [
        each for each in groups if each.has_accounts or any(each is used for used in sharing.used)
    ]
    _order_attempts(students, store)
    left_out = {person.student_id for person in former} if people else set()
    for student in students:
        student.is_decided = student.is_decided or any(sender.key in owners for sender in student.senders)
        staying = [member for member in student.group if member.student_id not in left_out]
        student.is_off_roster = not staying if student.group else student.student_id in left_out
        student.group = staying or student.group
        student.notes += _about_group_name(student, roster)
    Doubts(students, everyone, assignment).add_notes()
    return sorted(students, key=lambda student: student.student_id)


def _is_within(owner: str, group: Group, sender: Sender) -> bool:
    """Whether a decision leaves the work with the group whose name it came under."""
    return owner in group.ids or owner.endswith(safe_id(sender.given_id))


def _about_group_name(student: Student, roster: Roster) -> list[Note]:
    """Canvas names a group's file after the group, with one member's id."""
    sender, person = student.account, student.person
    if student.group or student.is_decided or not sender or sender.kind != canvas.NAME or not person:
        return []
    if person not in roster.with_account(sender) or may_be_one(sender.name, person.name):
        return []
    text = (
        f"It came under the name {sender.name}. If that is a group, add a column `Group` with that name "
        "to the roster, so that every member gets the grade."
    )
    return [Note(text, attention=True)]


def _by_person(store: Store, roster: Roster, labels: Mapping[str, Group]) -> list[Student]:
    senders = list(store.senders.values())
    attempts = defaultdict(list)
    for attempt in store.attempts.values():
        attempts[attempt.sender].append(attempt)
    typed = {key: latest_typed(latest_first(each)) for key, each in attempts.items()}
    matches = match([each for each in senders if each.key not in labels], typed, roster, store.matched)
    store.matched = {key: each.person.student_id for key, each in matches.items() if not each.notes}

    students: dict[Person | str, Student] = {}
    for sender in senders:
        found = matches.get(sender.key)
        student = students.setdefault(
            found.person if found else sender.key, Student([], found.person if found else None)
        )
        student.senders.append(sender)
        student.attempts += attempts[sender.key]
        student.notes += found.notes if found else ()
    for sender in senders:
        if sender.key in students and (owner := _owner(sender, list(students.values()), typed, attempts)):
            joined = students.pop(sender.key)
            owner.senders += joined.senders
            owner.attempts += joined.attempts
    return list(students.values())


def _order_attempts(students: Sequence[Student], store: Store) -> None:
    arrival = {folder: position for position, folder in enumerate(store.attempts)}
    for student in students:
        student.attempts = latest_first(sorted(student.attempts, key=lambda each: arrival[each.folder]))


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
        files = attempts[sender.key][-1].contents
        owners = [
            student
            for student in students
            for other in student.senders
            if other.kind == FOLDER
            and files
            and any(files <= each.contents for each in attempts[other.key])
            and sender not in student.senders
        ]
    else:
        return None
    return owners[0] if len(owners) == 1 else None


def _give_ids(students: Sequence[Student], people: Sequence[Person]) -> None:
    """Where two want one id, the more reliable kind of sender gets it, and then the earlier one."""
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
