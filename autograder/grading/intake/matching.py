"""Which person on the roster each sender is. Where two senders could be one person, neither is guessed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from autograder.base.names import id_key, may_be_one, spellings, squashed
from autograder.core.model import Note, Person
from autograder.grading.intake.delivery import FOLDER, TYPED, UNSIGNED, Sender
from autograder.grading.intake.typed import Typed
from autograder.lms import blackboard, moodle
from autograder.lms.roster import Enrolled


@dataclass(frozen=True)
class Match:
    person: Person
    notes: tuple[Note, ...] = ()


class Roster:
    def __init__(self, people: Sequence[Person]) -> None:
        self.index: dict[tuple[str, str], set[Person]] = defaultdict(set)
        for person in people:
            logins = person.logins if isinstance(person, Enrolled) else ()
            keys = [("id", person.student_id), ("id key", id_key(person.student_id))]
            keys += [("name", spelling) for spelling in spellings(person.name)]
            groups = person.groups if isinstance(person, Enrolled) else ()
            keys += [
                ("label", squashed(group) + each) for _, group in groups for each in spellings(person.name)
            ]
            keys += [
                ("login", id_key(each))
                for text in (person.student_id, person.email, *logins)
                for each in (text, text.partition("@")[0])
            ]
            keys += [person.account] if isinstance(person, Enrolled) and person.account else []
            for key in keys:
                if key[1]:
                    self.index[key].add(person)

    def with_id(self, student_id: str) -> set[Person]:
        return self.index["id", student_id] or self.index["id key", id_key(student_id)]

    def with_account(self, sender: Sender) -> set[Person]:
        """In Moodle, a group's number may equal a participant's."""
        people = self.index[sender.kind, sender.account]
        return {each for each in people if sender.kind != moodle.NAME or may_be_one(sender.name, each.name)}

    def known_as(self, text: str) -> set[Person]:
        return self.with_id(text) or self.index["login", id_key(text)]

    def named(self, name: str) -> set[Person]:
        return set().union(*(self.index["name", spelling] for spelling in spellings(name)))

    def in_label(self, label: str) -> set[Person]:
        """By the whole as a name, or else by the group or the id that some sites put before the name."""
        ids = [word for word in re.findall(r"[A-Za-z0-9]{4,}", label) if not word.isalpha()]
        return (
            self.named(label) or self.index["label", squashed(label)] or set().union(*map(self.with_id, ids))
        )


def typed_ids(text: str) -> list[str]:
    """Partners type their ids on one line. Spaces separate two ids only if each has many digits."""
    ids = re.split(r"\s*[,;/&+、，]\s*|\s+and\s+|(?<=\d{3})\s+(?=\D{0,2}\d{4})", text)
    return [each for each in ids if each] or [text]


def match(
    senders: Sequence[Sender],
    typed: Mapping[str, Typed],
    roster: Roster,
    earlier: Mapping[str, str] | None = None,
) -> dict[str, Match]:
    """By sender's key, as `earlier` is. The rules run from the strongest evidence to the weakest."""
    matches: dict[str, Match] = {}

    def apply(
        rule: Callable[[Sender], Iterable[Person]], note: Callable[[Sender, Person], Note] | None = None
    ) -> None:
        found = {sender: set(rule(sender)) for sender in senders if sender.key not in matches}
        claims = Counter((sender.kind, person) for sender, people in found.items() for person in people)
        claims.update(
            (sender.kind, matches[sender.key].person) for sender in senders if sender.key in matches
        )
        taken = {each.person for each in matches.values()}
        everyone = Counter(person for people in found.values() for person in people)
        for sender, people in found.items():
            for person in people if len(people) == 1 else ():
                # Evidence that needs a note never joins this work to other work.
                if claims[sender.kind, person] == 1 and not (
                    note and (person in taken or everyone[person] > 1)
                ):
                    matches[sender.key] = Match(person, (note(sender, person),) if note else ())

    def by_name(sender: Sender) -> set[Person]:
        people = roster.in_label(sender.name) if sender.is_from_lms else set()
        return {person for person in people if not _has_other_account(person, sender, accounts)}

    accounts = {sender.kind for sender in senders if roster.with_account(sender)}
    apply(lambda sender: roster.index["id", sender.account] if sender.kind == FOLDER else ())
    apply(lambda sender: roster.with_id(sender.account) if sender.kind == FOLDER else ())
    apply(roster.with_account)
    apply(lambda sender: roster.known_as(sender.account) if sender.kind == blackboard.NAME else ())
    apply(
        lambda sender: (
            roster.with_id(sender.account) & roster.named(sender.name) if sender.is_from_lms else ()
        )
    )
    apply(
        lambda sender: (
            (roster.named(sender.name) if sender.kind == TYPED else by_name(sender))
            & roster.known_as(typed[sender.key].student_id)
        )
    )
    # Next week's roster may no longer tell two namesakes apart.
    apply(
        lambda sender: {
            person
            for person in roster.index["id", (earlier or {}).get(sender.key, "")]
            if sender.is_from_lms and (not sender.name or person in roster.in_label(sender.name))
        }
    )
    apply(lambda sender: {person for person in by_name(sender) if _is_in_same_order(person, sender)})
    apply(by_name)
    apply(
        lambda sender: roster.known_as(typed[sender.key].student_id) if sender.kind != FOLDER else (),
        _by_typed_id,
    )
    apply(
        lambda sender: (
            roster.known_as(typed_ids(typed[sender.key].student_id)[0]) if sender.kind == TYPED else ()
        ),
        _by_typed_id,
    )
    apply(lambda sender: roster.named(sender.name) if sender.kind == TYPED else (), _by_typed_name)
    apply(
        lambda sender: (
            roster.known_as(sender.given_id) or roster.in_label(sender.given_id)
            if sender.kind == UNSIGNED
            else ()
        ),
        _by_file_name,
    )
    return matches


def _has_other_account(person: Person, sender: Sender, current: set[str]) -> bool:
    """Where the roster has this download's accounts, someone with another account is a namesake."""
    return sender.kind in current and isinstance(person, Enrolled) and bool(person.account)


def _is_in_same_order(person: Person, sender: Sender) -> bool:
    """`Wei Chen` and `Chen Wei` may both be in the class. Canvas's `chenwei` could be either."""
    return " " in sender.name and squashed(person.name) == squashed(sender.name)


def _by_typed_id(sender: Sender, person: Person) -> Note:
    text = (
        f"Matched to {person.name or person.student_id} on the roster only by the id typed in the notebook."
    )
    if not may_be_one(sender.name, person.name):
        return Note(f"{text} It came under the name {sender.name}.", attention=True)
    return Note(text)


def _by_typed_name(sender: Sender, person: Person) -> Note:
    has_other_id = sender.given_id != sender.name
    other = f", where the id is {sender.given_id}" if has_other_id else ""
    return Note(f"Matched to the roster by the name typed in the notebook{other}.", attention=has_other_id)


def _by_file_name(sender: Sender, person: Person) -> Note:
    return Note("The notebook gives no name or id. It was matched to the roster by its file name.")
