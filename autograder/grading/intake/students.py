"""From senders to students: who is one person or one group, and under which id."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, count
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import folded, id_key, listing, may_be_one, safe_id, spellings, squashed
from autograder.core.course import Course
from autograder.core.model import Note, Person
from autograder.grading.intake.entries import FOLDER, TYPED, UNSIGNED, Sender, Typed
from autograder.grading.intake.store import Attempt, Group, Store, groups_for, latest_first
from autograder.lms import blackboard, canvas, moodle
from autograder.lms.roster import FILE_NAMES, Enrolled, enrolled, read_roster

# One student's work, or one group's, as intake works out whose it is.


@dataclass(eq=False)
class Student:
    senders: list[Sender]
    person: Person | None = None
    student_id: str = ""
    attempts: list[Attempt] = field(default_factory=list)  # The latest first.
    notes: list[Note] = field(default_factory=list)
    slots: list[Sender] | None = None  # Their own places in an LMS, if these are not the senders.
    group: list[Person] = field(default_factory=list)
    member_slots: dict[str, Sender] = field(default_factory=dict)  # By a member's id.
    is_under_group_name: bool = False  # Then the LMS takes one set of feedback for all the members.
    is_decided: bool = False  # The instructor has said whose it is.
    is_held: bool = False
    is_off_roster: bool = False

    @property
    def typed(self) -> Typed:
        return latest_typed(self.attempts)

    @property
    def name(self) -> str:
        """Canvas gives `linada`. The notebook may have the same name as it is written."""
        senders = self.senders if self.slots is None else self.slots
        given = next((sender.name for sender in senders if sender.name), "")
        is_better = not given or (
            " " not in given and given.islower() and spellings(given) & spellings(self.typed.name)
        )
        return (self.person and self.person.name) or (self.typed.name if is_better else given)

    @property
    def account(self) -> Sender | None:
        """Where results go back to."""
        senders = self.senders if self.slots is None else self.slots
        return next((sender for sender in reversed(senders) if sender.is_from_lms), None)

    @property
    def ids(self) -> set[str]:
        return {self.student_id, *(member.student_id for member in self.group)}


def latest_typed(attempts: Sequence[Attempt]) -> Typed:
    return next((attempt.typed[0] for attempt in attempts if attempt.typed), Typed())


# Which person on the roster each sender is. Where two senders could be one person, neither is guessed.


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


# What is unclear about whose each submission is. Work that may be another student's is held.

EXAMPLE_ID_USERS = 5  # An unknown id that this many others typed too is an example from the handout.
SOURCES = {FOLDER: "a folder", TYPED: "a loose notebook"}


class Doubts:
    def __init__(self, students: Sequence[Student], people: Sequence[Person], assignment: str) -> None:
        self.students, self.assignment, self.has_roster = students, assignment, bool(people)
        self.roster = Roster(people)
        self.unlisted = Roster(
            [Person(each.student_id, _known_name(each)) for each in students if not each.person]
        )
        self.works = {student_id: student for student in students for student_id in student.ids}
        self.claims: dict[str, set[str]] = defaultdict(set)  # Who typed each id.
        for student in students:
            self.claims[id_key(student.typed.student_id)].add(student.student_id)

    def add_notes(self) -> None:
        for student in self.students:
            student.notes += _about_sources(student)
            if not student.is_decided:
                self._check_typed(student)
                student.notes += self._about_roster(student)

    def _check_typed(self, student: Student) -> None:
        latest = student.attempts[0].typed or (student.typed,)
        if student.group:
            named = [self._with_id(each) for typed in latest for each in typed_ids(typed.student_id)]
            outside = set().union(*named) - student.ids
            if any(each & student.ids for each in named) or not outside:
                student.notes += self._about_partners(sorted(outside))
                return
        ids = {each.key[1]: each.student_id for each in latest if each.student_id}
        if len(ids) > 1:
            text = f"The notebooks give different student ids: {', '.join(ids.values())}."
            student.notes.append(Note(text, attention=True))
        for typed in latest:
            if self._check_one(student, typed):
                break

    def _check_one(self, student: Student, typed: Typed) -> bool:
        """Returns whether it found something to note."""
        several = typed_ids(typed.student_id)
        has_own_name = _is_named(student, typed.name)
        if len(several) > 1 and not self._with_id(typed.student_id):
            partners = [each for each in several if not self._is_own(student, each)]
            if len(partners) < len(several) or has_own_name or not student.person:
                student.notes += self._about_partners(partners)
                return True
        if typed.student_id and self._is_own(student, typed.student_id):
            return False
        by_id = set().union(*map(self._with_id, several))
        if typed.student_id and not by_id:
            by_id = self.claims[id_key(typed.student_id)] - student.ids
            by_id = by_id if len(by_id) < EXAMPLE_ID_USERS else set()
        by_name = set() if has_own_name else self._named(typed.name) - student.ids
        if by_id and has_own_name:
            others = listing(sorted(by_id), 3)
            if not any(self._is_held_for(each, typed) for each in by_id):
                text = f"The notebook has this student's name, but the id {typed.student_id}"
                student.notes.append(Note(f"{text}, which is also that of {others}.", attention=True))
        elif others_ids := sorted(by_id or by_name):
            self._hold(student, typed, others_ids)
        return bool(by_id or by_name)

    def _is_held_for(self, student_id: str, typed: Typed) -> bool:
        """Whether that student's slot has these same notebooks, so that the doubt is noted there."""
        other = self.works.get(student_id)
        return other is not None and other.typed.key == typed.key and not _is_named(other, typed.name)

    def _hold(self, student: Student, typed: Typed, others: Sequence[str]) -> None:
        own, command = student.student_id, f"course reassign {self.assignment} {student.student_id}"
        signature = ", ".join(filter(None, typed))
        student.is_held = True
        student.notes.append(
            Note(
                f"It came from {own}, but is signed “{signature}”, so it may be the work of "
                f"{listing(others, 3)}. Nothing goes back to either until you decide: "
                f"`{command} {others[0]}` if so, `{command} {own}` if it is {own}'s own, "
                f"or `course withdraw {self.assignment} {own}`.",
                attention=True,
            )
        )
        for other in filter(None, map(self.works.get, others)):
            if not other.is_decided:
                other.is_held = True
                text = f"Work signed as this student's came from {own}. This waits until you decide on {own}"
                other.notes.append(Note(f"{text}, with `course reassign` or `course withdraw`.", True))

    def _about_partners(self, partners: Sequence[str]) -> list[Note]:
        """A student cannot give another a grade by typing their id."""
        text = (
            f"The notebook names more than one student: {listing(partners)}. To give a partner this grade, "
            f"put them in one group under a column `{self.assignment} group` in the roster, and grade again."
        )
        return [Note(text, attention=True)] if partners else []

    def _about_roster(self, student: Student) -> list[Note]:
        if student.person or student.group:
            return []
        notes = []
        if {sender.kind for sender in student.senders} == {UNSIGNED}:
            text = "Nothing says whose this is. Put it in a folder named by the student's id, and grade that."
            notes.append(Note(text, attention=True))
        if self.has_roster:
            named = self.roster.named(student.name) | self.roster.named(student.student_id)
            maybe = f" It may be {' or '.join(sorted(each.student_id for each in named))}." if named else ""
            notes.append(Note(f"Not matched to anyone on the roster.{maybe}", attention=bool(named)))
        return notes

    def _is_own(self, student: Student, typed_id: str) -> bool:
        return id_key(typed_id) == id_key(student.student_id) or bool(self._with_id(typed_id) & student.ids)

    def _with_id(self, typed_id: str) -> set[str]:
        people = self.roster.known_as(typed_id) or self.unlisted.with_id(typed_id)
        return {person.student_id for person in people}

    def _named(self, name: str) -> set[str]:
        return {person.student_id for person in self.roster.named(name) or self.unlisted.named(name)}


def _known_name(student: Student) -> str:
    return next((sender.name for sender in student.senders if sender.name), "")


def _is_named(student: Student, typed: str) -> bool:
    """Whether the typed name is the student's, or has it among several."""
    names = [student.person.name if student.person else "", *(sender.name for sender in student.senders)]
    own = set().union(*map(spellings, names))
    return any(own & spellings(each) for each in (typed, *re.split(r"[,;&+/、]| and ", typed)))


def _about_sources(student: Student) -> list[Note]:
    notes, kinds = [], {sender.kind for sender in student.senders} - {UNSIGNED}
    if len(kinds) > 1:
        sources = " and ".join(sorted(SOURCES.get(kind, kind) for kind in kinds))
        text = f"Work came from {sources}. The last to arrive is graded, unless timestamps say otherwise."
        notes.append(Note(text, attention=TYPED in kinds))
    return notes


# Group work. Its members come from the roster, the worksheet or the LMS, not from what was typed.

LARGEST_LIKELY_GROUP = 6  # A larger "Group" is taken for a section, unless something else says it is not.


@dataclass
class _Team:
    group: Group
    members: list[Person]
    labelled: list[Student]  # Work that came under the group's name.
    own: list[Student]  # Work that came under a member's.


def group_senders(senders: Sequence[Sender], groups: Sequence[Group], roster: Roster) -> dict[str, Group]:
    """By key, the senders that are a group: an LMS or the instructor has put its name on the work."""
    by_name = defaultdict(list)
    for group in groups:
        by_name[squashed(group.name)].append(group)
    found = {}
    for sender in senders:
        name = sender.account if sender.kind == FOLDER else sender.name
        named = (
            by_name.get(squashed(name), []) if name and (sender.is_from_lms or sender.kind == FOLDER) else []
        )
        named = [each for each in named if each.name == name] or named
        if (
            len(named) == 1
            and not roster.named(name)
            and not (sender.kind == FOLDER and roster.with_id(name))
        ):
            found[sender.key] = named[0]
    return found


class Sharing:
    """Joins each group's work into one, and gives it its members."""

    def __init__(self, students: Sequence[Student], roster: Roster, store: Store, assignment: str) -> None:
        self.students, self.roster, self.store, self.assignment = list(students), roster, store, assignment
        self.by_id = {student.student_id: student for student in students}
        self.by_sender = {sender.key: student for student in students for sender in student.senders}
        self.used: list[Group] = []

    def share(self, groups: Sequence[Group], labels: Mapping[str, Group], owners: Mapping[str, str]) -> None:
        teams = [self._team(group, labels) for group in groups]
        # A roster's plain "Group" may be meant for other work. Then some members hand in different things.
        is_group_work = all(len(set(map(_content, team.own))) < 2 for team in teams)
        for team in teams:
            is_named_in_full = any(self._names_all(student, team) for student in team.own)
            is_likely = is_group_work and len(team.members) <= LARGEST_LIKELY_GROUP
            if team.labelled:
                self._join(team, owners)
            elif len(team.members) < 2 or not team.own or team.group.is_only_a_label:
                continue
            elif team.group.is_stated or is_named_in_full or self._is_copied_by_lms(team):
                self._join_if_alike(team, owners)
            elif is_likely:
                self._join_if_alike(team, owners, self._assumption(team))
        self._share_attachments(owners)

    def _team(self, group: Group, labels: Mapping[str, Group]) -> _Team:
        labelled = [self.by_sender[key] for key, each in labels.items() if each is group]
        members = [self._person(member, labels) for member in group.members]
        own = [self.by_id[each.student_id] for each in members if each.student_id in self.by_id]
        return _Team(group, members, labelled, [each for each in own if each not in labelled])

    def _person(self, member: Enrolled, labels: Mapping[str, Group]) -> Person:
        """The member under the id that they have in this class, with their account in the group's sheet."""
        is_bare_account = member.account is not None and member.account[1] == member.student_id
        keys = (
            (member.email, *member.logins)
            if is_bare_account
            else (member.student_id, member.email, *member.logins)
        )
        people = next(filter(None, map(self.roster.known_as, keys)), None) or self.roster.named(member.name)
        key = ":".join(member.account or ())
        own = None if key in labels else self.by_sender.get(key)
        if len(people) == 1:
            [person] = people
            return replace(member, student_id=person.student_id, name=person.name or member.name)
        if own and may_be_one(own.senders[0].name, member.name):
            return replace(member, student_id=own.student_id)
        if is_bare_account and (member.student_id in self.by_id or self.roster.with_id(member.student_id)):
            return replace(member, student_id=key.lower().replace(":", "-"))
        return member

    def _names_all(self, student: Student, team: _Team) -> bool:
        ids = [each for typed in student.attempts[0].typed for each in typed_ids(typed.student_id)]
        named = {person.student_id for each in ids for person in self.roster.known_as(each)}
        return named >= {member.student_id for member in team.members}

    def _is_copied_by_lms(self, team: _Team) -> bool:
        """Older Moodles give each member a copy, in a folder named `Group-Member`."""
        names = [sender.name for each in team.own for sender in each.senders if sender.kind == moodle.NAME]
        return any(name.startswith(f"{team.group.name}-") for name in names)

    def _assumption(self, team: _Team) -> Note:
        return Note(
            f"Shared with the roster's group {team.group.name}, as no group handed in two different works. "
            f"If {self.assignment} is group work, title that column `{self.assignment} group`. "
            "If it is not, give the column another title, and grade again.",
            attention=True,
        )

    def _join_if_alike(self, team: _Team, owners: Mapping[str, str], doubt: Note | None = None) -> None:
        undecided = [each for each in team.own if not each.is_decided] or team.own
        if len(set(map(_content, undecided))) == 1:
            self._join(replace(team, own=undecided), owners, doubt)
            return
        ids = listing([each.student_id for each in undecided])
        text = (
            f"Members of {team.group.name} handed in different work ({ids}), so each counts for its sender "
            f"alone. To share one with the others, `course withdraw {self.assignment} ID` the rest."
        )
        for student in undecided:
            student.notes.append(Note(text, attention=True))

    def _join(self, team: _Team, owners: Mapping[str, str], doubt: Note | None = None) -> None:
        """Work that is already stored under two ids stays apart, as each may have its marks."""
        works = [*team.labelled, *team.own]
        first, *others = sorted(works, key=lambda each: not self._stored_id(each))
        apart = [each for each in others if self._stored_id(each) not in ("", self._stored_id(first))]
        if team.labelled and first not in team.labelled and any(each in apart for each in team.labelled):
            first, apart = team.labelled[0], [each for each in team.own if self._stored_id(each)]
        for member in team.members:
            own = self.by_id.get(member.student_id)
            if own in team.own and own and own.account:
                first.member_slots[member.student_id] = own.account
            elif isinstance(member, Enrolled) and member.account and team.group.has_accounts:
                first.member_slots[member.student_id] = Sender(*member.account, member.name)
        if team.labelled:
            first.is_under_group_name = True
            first.slots = [sender for each in team.labelled for sender in each.senders]
        for other in works:
            if other is not first and other not in apart and other in self.students:
                first.senders = first.senders + other.senders
                first.attempts = first.attempts + other.attempts
                self.students.remove(other)
        separate = {each.student_id for each in apart}
        members = [each for each in team.members if each.student_id not in separate]
        if not members:
            return
        self._give_id(first, members, team, owners)
        members.sort(key=lambda each: each.student_id != first.student_id)
        first.group = [Person(each.student_id, each.name, each.email) for each in members]
        first.notes += [doubt] if doubt else []
        self.used += [] if doubt else [team.group]

    def _give_id(self, work: Student, members: list[Person], team: _Team, owners: Mapping[str, str]) -> None:
        """Stored work keeps its id, so that a worksheet given at export needs no regrade."""
        ids, stored_id = [each.student_id for each in members], self._stored_id(work)
        if stored_id and stored_id == work.student_id:
            return
        wanted = [*(owners.get(sender.key) for sender in work.senders), stored_id]
        wanted += [each.student_id for sender in work.senders for each in self._with_account(sender)]
        wanted += [] if work in team.labelled else [work.student_id]
        work.student_id = next((each for each in wanted if each in ids), min(ids))
        work.person = next(iter(self.roster.with_id(work.student_id)), None)
        work.notes = [] if work in team.labelled else work.notes

    def _with_account(self, sender: Sender) -> set[Person]:
        return self.roster.with_account(sender) if sender.kind == canvas.NAME else set()

    def _stored_id(self, student: Student) -> str:
        return next((self.store.ids[each.key] for each in student.senders if each.key in self.store.ids), "")

    def _share_attachments(self, owners: Mapping[str, str]) -> None:
        """Where Canvas grades a group's members one by one, each has a copy with the same attachment id."""
        sharing = defaultdict(list)
        for student in self.students:
            latest = student.attempts[0]
            if latest.sender.startswith(canvas.NAME) and latest.facts.order and not student.group:
                sharing[latest.facts.order].append(student)
        for students in (each for each in sharing.values() if len(each) > 1):
            self.by_id |= {each.student_id: each for each in students}
            members = [each.person or Person(each.student_id, each.name) for each in students]
            self._join(_Team(Group("", ()), members, [], students), owners)


def _content(student: Student) -> frozenset[tuple[int, int]]:
    return frozenset(student.attempts[0].contents)


# Work that the instructor has given to someone else. Results must not go back through another's slot.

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


# Everyone who has been on the roster, in `intake/people.json`, so that their id lasts all term.

FEW_IN_COMMON = 0.2  # The share of the smaller of two rosters below which they seem to be two classes.


@dataclass(frozen=True)
class People:
    listed: tuple[Enrolled, ...] = ()  # On the latest roster.
    former: tuple[Enrolled, ...] = ()  # Only on earlier ones.

    def with_roster(self, roster: Sequence[Person]) -> "People":
        if not roster:
            return self
        known = (*self.former, *self.listed)
        return People(tuple(map(_lasting, roster)), tuple(_left_out(known, roster)))

    def remarks_on(self, roster: Sequence[Person]) -> list[str]:
        smaller = min(len(roster), len(self.listed))
        shared = len(self.listed) - len(_left_out(self.listed, roster))
        if smaller < 2 or shared > FEW_IN_COMMON * smaller:
            return []
        return [
            f"The new roster has only {shared} of the {len(self.listed)} students in this work folder. "
            "If it is another class's, give the right roster again. "
            "If a new term has begun, start a new work folder with COURSE_WORKDIR."
        ]


_STORED = TypeAdapter(People)


def load_people(course: Course, roster: Sequence[Person]) -> People:
    path = _path(course)
    if not path.exists():
        return _from_older_folder(course, roster)
    try:
        return _STORED.validate_json(path.read_bytes())
    except ValidationError:
        raise CourseError(f"{path} is damaged. Restore it, or delete it to go on from the roster.") from None


def save_people(course: Course, people: People) -> None:
    path, content = _path(course), _STORED.dump_json(people)
    if not path.exists() or path.read_bytes() != content:
        write_whole(path, content)


def _path(course: Course) -> Path:
    return course.workdir / "intake" / "people.json"


def _lasting(person: Person) -> Enrolled:
    """Groups and Moodle's numbers change from one assignment to the next."""
    person = enrolled(person)
    account = person.account if person.account and person.account[0] == canvas.NAME else None
    return replace(person, account=account, groups=())


def _left_out(known: Sequence[Enrolled], roster: Sequence[Person]) -> list[Enrolled]:
    """Someone who is on the roster under a new id has not been left out."""
    listed, old = ({folded(each.student_id) for each in people} for people in (roster, known))
    new = Roster([person for person in roster if folded(person.student_id) not in old])

    def has_new_id(person: Enrolled) -> bool:
        if any(map(new.known_as, (person.student_id, person.email, *person.logins))):
            return True
        # Where most ids have stayed, a newcomer with the same name and another address is another person.
        has_most_ids = 2 * len(listed & old) >= len(old)
        return any(not (has_most_ids and each.email and person.email) for each in new.named(person.name))

    return [each for each in known if folded(each.student_id) not in listed and not has_new_id(each)]


def _from_older_folder(course: Course, roster: Sequence[Person]) -> People:
    """Before people.json, only the ids of stored work and the roster before this one were kept."""
    indexes = sorted((course.workdir / "intake").glob("*/index.json"))
    previous: Sequence[Person] = ()
    for name in FILE_NAMES if indexes else ():
        with suppress(CourseError):
            previous = read_roster(course.workdir / name.replace(".", ".previous."))
    stored = {each.student_id: each for each in _with_roster_ids(indexes)}
    for person in previous:
        stored.pop(person.student_id, None)
    listed = (*map(_lasting, previous), *stored.values())
    # Where the ids were corrected, the earlier roster and the stored work have one person under two ids.
    renamed = set(listed[: len(previous)]) - set(_left_out(listed[: len(previous)], roster))
    current = {person.student_id for person in roster}
    return People(tuple(each for each in listed if each not in renamed or each.student_id in current))


def _with_roster_ids(indexes: Iterable[Path]) -> Iterator[Enrolled]:
    for index in indexes:
        with suppress(CourseError):
            store = Store(index.parent, index.parent)
            for key, student_id in store.ids.items():
                sender = store.senders[key]
                given = safe_id(sender.given_id)
                own_id = rf"({sender.kind.lower()}-)?{re.escape(given)}|{re.escape(given[:24])}-\d+"
                if sender.name and not re.fullmatch(own_id, student_id):
                    yield Enrolled(student_id, sender.name)
