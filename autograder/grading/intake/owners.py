"""Whose each attempt is: by the instructor's decisions, by groups, and by what is typed in its notebooks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain

from autograder import lms
from autograder.base.names import id_key, listing, may_be_one, safe_id, spellings, squashed
from autograder.core.model import FOLDER, UNSIGNED, Account, Note, distinct, grouped
from autograder.core.notebook_file import Typed
from autograder.core.record import AssignmentRecord, Attempt, Group, Student
from autograder.grading.intake.attempts import in_order
from autograder.grading.intake.people import Keys, People
from autograder.lms.decisions import ABOUT_ATTEMPTS, Decision
from autograder.lms.roster import ANY_WORK, MAYBE_A_GROUP, Enrolled

LARGEST_LIKELY_GROUP = 6  # A larger "Group" on the roster is taken for a section.
EXAMPLE_ID_USERS = 5  # An unknown id that this many others typed too is an example from the handout.
NOT_DOWNLOADED = "The worksheet shows an upload at “{}”, which is newer than your download. Download again."
JOINED_LATE = "Joined {} after it had handed in. To give its grade: `course decide` with --grade."


@dataclass(eq=False)
class Work:
    """All that one student or one group has handed in. It is marked once."""

    members: list[Student]  # It is stored under the id of the first.
    uploads: list[Attempt]  # The earliest first.
    is_group: bool = False
    group_account: Account | None = None
    former_members: list[Student] = field(default_factory=list)  # They have left the course.
    attempts: list[Attempt] = field(default_factory=list)  # Without the uploads that changed no answer.
    counted: Attempt | None = None  # None if there is only a draft.
    compared: list[Attempt] = field(default_factory=list)  # Those whose scores the choice needs.
    due: datetime | None = None
    notes: list[Note] = field(default_factory=list)
    is_held: bool = False  # Whose work it is, is in doubt.

    @property
    def student_id(self) -> str:
        return self.members[0].student_id

    @property
    def keys(self) -> Keys:
        return {each.key for each in self.members}

    def note(self, text: str, attention: bool = False) -> None:
        self.notes.append(Note(text, attention))

    def doubt(self, text: str) -> None:
        self.note(text, attention=True)


def groups_in(rows: Mapping[str, Enrolled], assignment: str, *, is_roster: bool = True) -> list[Group]:
    """From the column for this assignment, or else from the plain one. `rows` are by student."""
    purposes = {purpose for row in rows.values() for purpose, _ in row.groups}
    chosen = next((each for each in (squashed(assignment), ANY_WORK) if each in purposes), MAYBE_A_GROUP)
    cells = ((name, key) for key, row in rows.items() for purpose, name in row.groups if purpose == chosen)
    return [
        Group(
            name=found[0][0],
            members=tuple(key for _, key in found),
            shares_uploads=chosen not in (ANY_WORK, MAYBE_A_GROUP),
            is_only_a_label=chosen == MAYBE_A_GROUP or not is_roster,
            is_from_roster=is_roster,
        )
        for found in grouped(cells, lambda cell: "".join(cell[0].casefold().split())).values()
    ]


def roster_groups(people: People, assignment: AssignmentRecord) -> list[Group]:
    """Someone who has left the course stays in their group, as the others' work may have come from them."""
    groups = groups_in(people.rows, assignment.name)
    by_member = {key: group for group in groups for key in group.members}
    for old in (each for each in assignment.groups if each.is_from_roster):
        leavers = tuple(key for key in old.members if people.has_left(people[key]))
        now = [by_member[key] for key in old.members if key in by_member]
        if now and squashed(now[0].name) == squashed(old.name):
            now[0].members += leavers
        elif leavers and not now:
            groups.append(old)
    return groups


class Owners:
    """One assignment's attempts, gathered into pieces of work. Its tables are by students' keys."""

    def __init__(self, people: People, assignment: AssignmentRecord, decisions: Sequence[Decision]) -> None:
        self.people, self.assignment, self.name = people, assignment, assignment.name
        self.notes: dict[str, list[Note]] = defaultdict(list)  # About them alone.
        self.set_aside: list[Note] = []
        self.remarks: list[str] = []
        self.may_have_work: Keys = set()  # Those whom another's notebook names as a partner.
        self.sent: dict[str, list[Attempt]] = defaultdict(list)  # Through their own accounts.
        self.withdrawn: dict[str, list[Attempt]] = defaultdict(list)
        self.left: dict[str, Work] = {}  # Of those who have left the course. It keeps its files and marks.
        self._meant_before, assignment.named = assignment.named, {}
        self._read_decisions([each for each in decisions if each.assignment == self.name])
        self._listed_accounts: dict[str, list[Account]] = defaultdict(list)
        for key, accounts in assignment.accounts.items():
            self._listed_accounts[self.student(key).key] += accounts
        self.doubted = self._sent_by_others()
        self.works = sorted(filter(self._stays, self._gather()), key=lambda work: work.student_id)
        self.work_of = {key: work for work in self.works for key in work.keys}
        self._note_who_has_no_work()

    def student(self, key: str) -> Student:
        student = self.people[key]
        return self._renamed.get(student.key, student)

    def meant(self, student_id: str, line: str, key: str = "") -> Student | None:
        """By a line of the instructor's. An id may pass to another later, so it keeps its first meaning."""
        people, before = self.people, self._meant_before
        if key in people.students and id_key(student_id) in map(id_key, people[key].ids):
            return people[key]
        if student := people[before[line]] if line in before else people.find(student_id):
            self.assignment.named[line] = student.key
        return student

    def decisions_on(self, student: Student, *actions: str) -> list[Decision]:
        return [each for each in self._decisions[student.key] if each.action in actions]

    def decisions_about(self, attempts: Iterable[Attempt], action: str) -> list[Decision]:
        found = (self._decided[action].get(each.key) for each in attempts)
        return list({id(each): each for each in found if each}.values())

    def is_confirmed(self, attempt: Attempt) -> bool:
        """Whether the instructor has said whose it is."""
        is_chosen = any(each.chosen == attempt.key for each in self.decisions_about([attempt], "choose"))
        is_renamed = self.people[attempt.sender].key in self._renamed
        return attempt.key in self._decided["reassign"] or is_chosen or is_renamed

    def accounts_of(self, student: Student) -> tuple[Account, ...]:
        """Their own, and never the one through which another's work came to them."""
        sent = (each.account for each in reversed(self.sent[student.key]))
        accounts = (*sent, *self._listed_accounts.get(student.key, ()), *student.accounts)
        return tuple(each for each in distinct(accounts) if each.is_from_lms)

    def is_in_sheet(self, student: Student) -> bool:
        """Whether the LMS has listed them for this assignment."""
        return student.key in self._listed_accounts

    def trusted(self, attempts: Iterable[Attempt]) -> list[Attempt]:
        return [each for each in attempts if each.key not in self.doubted]

    def before(self, work: Work, attempt: Attempt) -> list[Attempt]:
        """The attempts that stand in for a notebook which this one lacks, the latest first."""
        earlier = work.attempts[: work.attempts.index(attempt)] if attempt in work.attempts else work.attempts
        return self.trusted(each for each in reversed(earlier) if not each.is_draft)

    def signers(self, typed: Typed) -> Keys:
        """The students whose ids a notebook gives."""
        return {self.student(key).key for each in self.typed_ids(typed) for key in self.people.known_as(each)}

    def typed_ids(self, typed: Typed) -> list[str]:
        """A slash may be part of one id. It parts two only if the class has them both."""
        if (known := self.people.known_as)(typed.student_id):
            return [typed.student_id]
        parted = (each.split("/") if all(map(known, each.split("/"))) else [each] for each in typed.ids)
        return [part for parts in parted for part in parts]

    def _doubt(self, keys: Iterable[str], text: str) -> None:
        for key in keys:
            self.notes[key].append(Note(text, attention=True))

    def _read_decisions(self, decisions: Sequence[Decision]) -> None:
        self._renamed: dict[str, Student] = {}  # Those whose right id is another's.
        read = []
        for each in decisions:
            named, target = self.meant(each.student, f"{each.action} {each.student}", each.key), None
            if each.action == "reassign":
                target = self.meant(each.to, f"to {each.to}", each.to_key) or self.people.add(each.to)
                if named and each.is_same_student and named is not target:
                    self._renamed[named.key] = target
            read.append((each, named, target))
        self._decisions: dict[str, list[Decision]] = defaultdict(list)
        # These two are by attempt.
        self.owner_of = {key: self.student(each.sender) for key, each in self.assignment.attempts.items()}
        self._decided: dict[str, dict[str, Decision]] = {action: {} for action in ABOUT_ATTEMPTS}
        for decision, named, target in read:
            if student := named and self.student(named.key):
                self._decisions[student.key].append(decision)
            elif not decision.attempts:
                self.set_aside.append(Note(f"decisions.toml: No student has the id {decision.student}."))
            if decision.action in ABOUT_ATTEMPTS:
                theirs = (key for key, owner in self.owner_of.items() if owner is student)
                keys = list(theirs) if decision.attempts is None else decision.attempts
                self._decided[decision.action] |= dict.fromkeys(keys, decision)
                self.owner_of |= dict.fromkeys(keys, self.student(target.key)) if target else {}

    def _sent_by_others(self) -> dict[str, str]:
        """By attempt, why it seems that another user of the exchange put it there."""
        numbered = (each for each in self.people.record.attempts if each.owner.startswith("#"))
        pairs = dict.fromkeys((each.account.id, each.owner) for each in numbered)
        uses = grouped(pairs, lambda pair: pair[1])
        usual = {student_id: owner for student_id, owner in reversed(pairs) if len(uses[owner]) == 1}
        is_shared = len(uses) == 1 and len(pairs) > 2  # Some hubs run every student as one user.
        doubted = {}
        for key, attempt in self.assignment.attempts.items():
            owner, claimed = attempt.owner, attempt.account.id
            if owner in ("", claimed, usual.get(claimed)) or self.is_confirmed(attempt):
                continue
            ids = sorted(each for each, _ in uses[owner] if each != claimed)
            if not owner.startswith("#"):
                doubted[key] = f"was put on the exchange by the user {owner}, not by {claimed}"
            elif not is_shared and (claimed in usual or set(ids) - usual.keys()):
                clue = f"also handed in as {listing(ids, 3)}" if ids else f"is not {claimed}'s usual one"
                doubted[key] = f"was put on the exchange by user {owner}, who has no account here, and {clue}"
        return doubted

    # From attempts to pieces of work.

    def _gather(self) -> list[Work]:
        groups, by_label = self._groups(), defaultdict(list)
        for one in groups:
            for label in filter(None, (squashed(one.name), one.account)):
                by_label[label].append(one)
        self._own: dict[str, list[Attempt]] = defaultdict(list)  # What is not yet part of a piece of work.
        self._in_groups: Keys = set()
        labelled: dict[int, list[Attempt]] = defaultdict(list)  # By the group under whose name it came.
        for key, attempt in self.assignment.attempts.items():
            group, owner = self._named_in(attempt.account, by_label), self.owner_of[key].key
            if not group:
                self.sent[self.student(attempt.sender).key].append(attempt)
            elif key in self._decided["reassign"] and owner not in self._members(group):
                group = None
            if key in self._decided["withdraw"]:
                for each in (group and self._members(group)) or [owner]:
                    self.withdrawn[each].append(attempt)
            else:
                (labelled[id(group)] if group else self._own[owner]).append(attempt)
        for lists in (self._own, self.sent):
            lists.update({key: in_order(each) for key, each in lists.items()})
        works = self._of_groups(groups, labelled)
        # Where an LMS grades a group's members one by one, each has a copy with the same attachment id.
        latest = {key: each[-1] for key, each in self._own.items() if each}
        copies = (key for key, each in latest.items() if each.order and lms.is_copy_for_member(each.account))
        sharing = grouped(copies, lambda key: latest[key].order).values()
        works += [self._joined(keys, []) for keys in sharing if len(keys) > 1]
        return works + [Work([self.people[key]], attempts) for key, attempts in self._own.items() if attempts]

    def _members(self, group: Group) -> list[str]:
        return list(dict.fromkeys(self.student(key).key for key in group.members))

    def _groups(self) -> list[Group]:
        """A column for this assignment comes first, then the groups it was graded with, then the rest."""
        listed, people = roster_groups(self.people, self.assignment), self.people
        groups = [each for each in listed if each.shares_uploads]
        for layer in (self.assignment.groups, listed):
            names = {squashed(each.name) for each in groups} - {""}
            keys = {people[key].key for each in groups for key in each.members}
            others = (each for each in layer if squashed(each.name) not in names)
            groups += [each for each in others if keys.isdisjoint(people[key].key for key in each.members)]
        now = {squashed(each.name): set(each.members) for each in listed}
        changed = [each for each in groups if now.get(squashed(each.name), set()).difference(each.members)]
        if outdated := listing([each.name for each in changed if each.is_from_roster]):
            self.remarks.append(
                f"The roster now has other members for {outdated}. {self.name} keeps those that it "
                f"was graded with. To change them, give it again: course grade {self.name} --roster FILE"
            )
        return groups

    def _named_in(self, account: Account, by_label: Mapping[str, list[Group]]) -> Group | None:
        """The group whose name an LMS, or the instructor, has put on the work."""
        name = account.id if account.system == FOLDER else account.name if account.is_from_lms else ""
        named, listed = by_label.get(account.key) or by_label.get(squashed(name), []), self.people.listed
        named = [each for each in named if each.name == name] or named
        is_a_student = named and (listed.named(name) or (account.system == FOLDER and listed.with_id(name)))
        return named[0] if len(named) == 1 and not is_a_student else None

    def _of_groups(self, groups: Sequence[Group], labelled: Mapping[int, list[Attempt]]) -> list[Work]:
        """It also notes which groups the assignment now keeps."""
        own, works = self._own, []
        versions = ({own[key][-1].answers for key in self._members(each) if own[key]} for each in groups)
        is_likely = all(len(each) < 2 for each in versions)  # That this is group work.
        kept = {squashed(each.name) or each.members: each for each in self.assignment.groups}
        for group in groups:
            keys = [key for key in self._members(group) if key not in self._in_groups]
            if attempts := labelled[id(group)]:
                text = f"Also in {group.name}, whose other work does not count for them."
                self._doubt(self._in_groups.intersection(self._members(group)), text)
                answers = {each.answers for each in attempts}
                for key in [key for key in keys if own[key] and own[key][-1].answers not in answers]:
                    text = f"Also in {group.name}, which has handed in other work. To give them that grade:"
                    self._doubt([key], f"{text} `course withdraw {self.name} {self.people[key].student_id}`.")
                    keys.remove(key)
            if keys and (attempts or self._shares_an_upload(group, keys, is_likely=is_likely)):
                used = group if attempts else group.model_copy(update={"shares_uploads": True})
                kept[squashed(group.name) or group.members] = used
                works.append(self._joined(keys, attempts))
        self.assignment.groups = tuple(kept.values())
        return works

    def _shares_an_upload(self, group: Group, keys: Sequence[str], *, is_likely: bool) -> bool:
        """Whether a member's own upload is everyone's. Where that would be a guess, they are held."""
        latest, name = {key: self._own[key][-1] for key in keys if self._own[key]}, self.name
        if len(keys) < 2 or not latest:
            return False
        if group.shares_uploads or any(self._shows_group(each, group, keys) for each in latest.values()):
            if len({each.answers for each in latest.values()}) == 1:
                return True
            ids = listing([self.people[key].student_id for key in latest])
            text = f"Members of {group.name} handed in different work ({ids}), so each counts for its sender"
            self._doubt(keys, f"{text} alone. To share one, `course withdraw {name} ID` the rest.")
        elif is_likely and not group.is_only_a_label and len(latest) < len(keys) <= LARGEST_LIKELY_GROUP:
            text = f"Only some of the roster's group {group.name} handed in, and the work was not shared."
            text += f" If {name} is group work, title that column `{name} group`. If it is not, give it"
            self._doubt(keys, f"{text} another title. Then: course grade {name} --roster FILE")
        return False

    def _shows_group(self, upload: Attempt, group: Group, keys: Sequence[str]) -> bool:
        """The LMS has put the group's name before the member's, or the notebooks name every member."""
        if upload.account.is_from_lms and upload.account.name.startswith(f"{group.name}-"):
            return True
        return not group.is_only_a_label and set(keys) <= set().union(*map(self.signers, upload.typed))

    def _joined(self, keys: Sequence[str], labelled: Sequence[Attempt]) -> Work:
        members = sorted(keys, key=lambda key: (not self._own[key], self.people[key].student_id))
        uploads = in_order([*labelled, *(each for key in keys for each in self._own.pop(key))])
        self._in_groups.update(keys)
        accounts = (each.account for each in reversed(in_order(labelled)) if each.account.is_from_lms)
        return Work([self.people[key] for key in members], uploads, True, next(accounts, None))

    def _stays(self, work: Work) -> bool:
        """It is set aside if all its members have left the course."""
        people, own = self.people, work.student_id
        if staying := [each for each in work.members if not people.has_left(each)]:
            work.members, work.former_members = staying, list(filter(people.has_left, work.members))
            return True
        self.left |= dict.fromkeys(work.keys, work)
        self.set_aside.append(Note(f"The work of {own}: Not on the roster any more. It is set aside."))
        for other in (people[key] for key in people.named(work.members[0].name)):
            if other.is_listed and not self.sent[other.key] and not (work.members[0].email and other.email):
                command = f"course reassign {self.name} {own} {other.student_id}"
                self._doubt([other.key], f"{own} had this name. If that work is theirs: `{command}`.")
        return False

    def _note_who_has_no_work(self) -> None:
        for key, attempts in self.withdrawn.items():
            text = f"Withdrawn {self.decisions_about(attempts, 'withdraw')[-1].signature}"
            self.notes[key].append(Note(text))
            self.set_aside.append(Note(f"The work of {self.people[key].student_id}: {text} It is set aside."))
        record = self.assignment
        doubts = {key: NOT_DOWNLOADED.format(time) for key, time in record.shown_as_submitted.items()}
        doubts |= {key: JOINED_LATE.format(group) for key, group in record.now_in_group.items()}
        for key, text in ((self.student(key).key, text) for key, text in doubts.items()):
            if not (key in self.work_of or key in self.withdrawn or self.sent[key]):
                self._doubt([key], text)


class Signatures:
    """Compares what is typed in each notebook with whose work it is taken for, and holds what is in doubt."""

    def __init__(self, owners: Owners) -> None:
        self.owners, self.people, self.name = owners, owners.people, owners.name
        self.typed: dict[Work, Sequence[Typed]] = {}
        self.typists: dict[str, Keys] = defaultdict(set)  # Who typed each id.
        for work in owners.works:
            if work.counted:
                attempts = (work.counted, *owners.before(work, work.counted))
                self.typed[work] = next((each.typed for each in attempts if each.typed), (Typed(),))
                self.typists[self.typed[work][0].key[1]].add(work.members[0].key)

    def check(self) -> None:
        for work, typed in self.typed.items():
            if work.counted and not self.owners.is_confirmed(work.counted):
                self._check_typed(work, typed)
                self._check_account_was_not_lent(work, typed)
                if not work.is_group:
                    self._check_sender(work, work.members[0], work.uploads[-1].account)

    def _check_typed(self, work: Work, typed: Sequence[Typed]) -> None:
        people, signers = self.people, self._here(*map(self.owners.signers, typed))
        if work.is_group and (signers & work.keys or not signers):
            outside = (key for key in signers - work.keys if not people.has_left(people[key]))
            self._note_partners(work, self._ids(outside))
            return
        if len(ids := {each.key[1]: each.student_id for each in typed if each.student_id}) > 1:
            work.doubt(f"The notebooks give different student ids: {', '.join(ids.values())}.")
        any(self._check_one(work, each) for each in typed)

    def _check_one(self, work: Work, typed: Typed) -> bool:
        """Returns whether it found something to note."""
        ids, has_own_name = self.owners.typed_ids(typed), _is_named(work, typed.name)
        foreign = [each for each in ids if not self._is_own(work, each)]
        if len(ids) > 1 and (foreign != ids or has_own_name or not work.members[0].was_listed):
            self._note_partners(work, foreign)
            return True
        if ids and not foreign:
            return False
        by_id = self._here(self.owners.signers(typed))
        if typed.student_id and not by_id and len(self.typists[typed.key[1]]) <= EXAMPLE_ID_USERS:
            by_id = self.typists[typed.key[1]] - work.keys
        if has_own_name:
            if by_id and not any(self._is_held_for(each, typed) for each in by_id):
                text = f"The notebook has this student's name, but the id {typed.student_id}, which is also"
                work.doubt(f"{text} that of {listing(self._ids(by_id), 3)}.")
            return bool(by_id)
        named = self._here(self.people.named(typed.name)) - work.keys
        by_name = {key for key in named if self.people[key].was_listed or _names(self.owners.work_of[key])}
        if others := by_id or by_name:
            self._hold(work, f"is signed “{', '.join(filter(None, typed))}”", others)
        return bool(others)

    def _is_held_for(self, key: str, typed: Typed) -> bool:
        """Whether that student has handed in these same notebooks, so that the doubt is noted there."""
        if (other := self.owners.work_of.get(key)) not in self.typed:
            return False
        return self.typed[other][0].key == typed.key and not _is_named(other, typed.name)

    def _check_account_was_not_lent(self, work: Work, typed: Sequence[Typed]) -> None:
        """After an upload of theirs was given to another, the next is theirs only if it is signed so."""
        sent = self.owners.sent[work.members[0].key]
        others = {self.owners.owner_of[each.key].key for each in sent} - work.keys
        is_signed = (_is_named(work, each.name) or self._is_own(work, each.student_id) for each in typed)
        if others and not any(is_signed) and not work.is_held:
            self._hold(work, "their earlier upload was another's", others)

    def _check_sender(self, work: Work, student: Student, account: Account) -> None:
        people, wanted = self.people, safe_id(account.given_id)
        if student.was_listed:
            # An LMS may name a group's file after the group, with one member's id.
            is_theirs = account.key in (each.key for each in student.accounts)
            if is_theirs and lms.is_copy_for_member(account) and not may_be_one(account.name, student.name):
                text = f"It came under the name {account.name}. If that is a group, add a column `Group`"
                work.doubt(f"{text} with that name to the roster, so that every member gets the grade.")
            return
        if account.system == UNSIGNED:
            advice = "Put it in a folder named by the student's id, and grade that."
            work.doubt(f"Nothing says whose this is. {advice}")
        elif not account.is_from_lms and student.student_id != wanted and people.known_as(wanted) - work.keys:
            work.doubt(f"The id {wanted} is another's, so this work is kept as {student.student_id}.")
        if people.has_class_list:
            named = self._ids(people.listed.named(student.name) | people.listed.named(student.student_id))
            maybe = f" It may be {' or '.join(named)}." if named else ""
            work.note(f"Not matched to anyone on the roster.{maybe}", attention=bool(named))

    def _hold(self, work: Work, clue: str, others: Keys) -> None:
        own, ids = work.student_id, self._ids(others)
        command, work.is_held = f"course reassign {self.name} {own}", True
        work.doubt(
            f"It came from {own}, but {clue}, so it may be the work of {listing(ids, 3)}. Nothing goes "
            f"back to either until you decide: `{command} {ids[0]}` if so, `{command} {own}` if it is "
            f"{own}'s own, or `course withdraw {self.name} {own}`."
        )
        text = f"Work that may be this student's came from {own}. This waits until you decide on {own}"
        for other in filter(None, map(self.owners.work_of.get, others)):
            other.is_held = True
            other.doubt(f"{text}, with `course reassign` or `course withdraw`.")

    def _note_partners(self, work: Work, partners: Sequence[str]) -> None:
        """A student cannot give another a grade by typing their id."""
        if partners:
            self.owners.may_have_work |= self._here(*map(self.people.known_as, partners))
            work.doubt(
                f"The notebook names more than one student: {listing(partners)}. To give a partner this "
                f"grade, put them in one group under a column `{self.name} group` in the roster, "
                "and grade again."
            )

    def _here(self, *found: Keys) -> Keys:
        """An LMS's number from another assignment names nobody in this one."""
        return {key for key in chain(*found) if self.people[key].was_listed or key in self.owners.work_of}

    def _ids(self, keys: Iterable[str]) -> list[str]:
        return sorted(self.people[key].student_id for key in keys)

    def _is_own(self, work: Work, typed_id: str) -> bool:
        """An id that they had before is theirs too, whoever has it now."""
        ids = {id_key(each.partition("@")[0]) for member in work.members for each in member.ids} - {""}
        return id_key(typed_id) in ids or bool(self.owners.signers(Typed("", typed_id)) & work.keys)


def _is_named(work: Work, typed: str) -> bool:
    """Whether the typed name is the student's, or has it among several."""
    return any(_names(work) & spellings(each) for each in {typed, *re.split(r"[,;&+/、]| and ", typed)})


def _names(work: Work) -> set[str]:
    """By a list or by an account. A name that was only typed into a notebook proves nothing."""
    listed = (each.name for each in work.members if each.was_listed or work.is_group)
    return set().union(*map(spellings, (*listed, *(each.account.name for each in work.uploads))))
