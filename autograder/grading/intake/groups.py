"""Group work. Its members come from the roster, the worksheet or the LMS, not from what was typed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from autograder.base.names import listing, may_be_one, squashed
from autograder.core.model import Note, Person
from autograder.grading.intake.delivery import FOLDER, Sender
from autograder.grading.intake.matching import Roster, typed_ids
from autograder.grading.intake.membership import Group
from autograder.grading.intake.store import Store
from autograder.grading.intake.student import Student
from autograder.lms import canvas, moodle
from autograder.lms.roster import Enrolled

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
