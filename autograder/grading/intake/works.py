"""Whose each attempt is, which one counts, and what is in doubt about it.

All of this is worked out afresh from the record and the instructor's files, whenever it is needed.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from autograder import lms
from autograder.base.names import id_key, listing, may_be_one, safe_id, spellings, squashed
from autograder.core.model import FOLDER, TYPED, UNSIGNED, Account, Note
from autograder.core.notebook_file import Typed
from autograder.core.record import AssignmentRecord, Attempt, AttemptScores, Group, Student
from autograder.grading.intake.attempts import in_order, is_order_in_doubt
from autograder.grading.intake.lists import roster_groups
from autograder.grading.intake.people import People
from autograder.lms.deadlines import Deadline
from autograder.lms.decisions import Decision

LARGEST_LIKELY_GROUP = 6  # A larger "Group" on the roster is taken for a section.
EXAMPLE_ID_USERS = 5  # An unknown id that this many others typed too is an example from the handout.
SOURCES = {FOLDER: "a folder", TYPED: "a loose notebook"}


@dataclass(eq=False)
class Work:
    """All that one student or one group has handed in. It is marked once."""

    members: list[Student]  # It is stored under the id of the first.
    uploads: list[Attempt]  # The earliest first.
    is_group: bool = False
    group_account: Account | None = None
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
    def keys(self) -> set[str]:
        return {each.key for each in self.members}


def is_same_student(sender: Student, target: Student | None, attempts: Sequence[Attempt]) -> bool:
    """Whether giving this work to the target only gives its sender the right id. A new id has no student yet.

    Then the feedback goes back the way the work came. On the exchange, an id is always a person of its own.
    """
    if sender is target or sender.is_listed or any(each.secret for each in attempts):
        return False
    if target is None or spellings(sender.name) & spellings(target.name):
        return True
    is_lent = any(
        typed.key[1] == id_key(target.student_id) and not may_be_one(each.account.name, typed.name)
        for each in attempts
        for typed in each.typed
    )
    return target.is_listed and not (is_lent or sender.was_listed)


class AllWork:
    """One assignment's work. `other_due` is nbgrader's own due date, if we did not set it."""

    def __init__(
        self,
        people: People,
        assignment: AssignmentRecord,
        deadline: Deadline,
        decisions: Sequence[Decision],
        other_due: datetime | None = None,
    ) -> None:
        self.people, self.assignment, self.name = people, assignment, assignment.name
        self.deadline, self.other_due = deadline, other_due
        self.notes: dict[str, list[Note]] = defaultdict(list)  # By student, about them alone.
        self.set_aside: list[Note] = []
        self.remarks: list[str] = []
        self.may_have_work: set[str] = set()  # Students whom another's notebook names as a partner.
        self._read_files([each for each in decisions if each.assignment == self.name])
        self._doubted = self._sent_by_others()
        self.works = sorted(self._gather(), key=lambda work: work.student_id)
        self.work_of = {key: work for work in self.works for key in work.keys}
        for work in self.works:
            self._choose(work)
        _Signatures(self).check()
        self._hold_if_not_certainly_missing()

    def _hold_if_not_certainly_missing(self) -> None:
        doubts = {
            key: f"The worksheet shows an upload at “{time}”, which is newer than your download. "
            "Download again."
            for key, time in self.assignment.shown_as_submitted.items()
        } | {
            key: f"Joined {group} after it had handed in. To give its grade: `course decide` with --grade."
            for key, group in self.assignment.now_in_group.items()
        }
        for key, text in doubts.items():
            student = self.student(key).key
            if not (student in self.work_of or self.sent.get(student) or self.withdrawn.get(student)):
                self._note_all([student], text)

    def student(self, key: str) -> Student:
        student = self.people[key]
        return self._renamed.get(student.key, student)

    def decisions_on(self, student: Student, *actions: str) -> list[Decision]:
        return [each for each in self._decisions.get(student.key, ()) if each.action in actions]

    def decisions_about(self, attempts: Iterable[Attempt], action: str) -> list[Decision]:
        found = {id(each): each for attempt in attempts if (each := self._decided[action].get(attempt.key))}
        return list(found.values())

    def accounts_of(self, student: Student) -> tuple[Account, ...]:
        """Their own, and never the one through which another's work came to them."""
        sent = [each.account for each in reversed(self.sent.get(student.key, ())) if each.account.is_from_lms]
        found: dict[str, Account] = {}
        for account in (*sent, *self._listed_accounts.get(student.key, ()), *student.accounts):
            if account.is_from_lms:
                found.setdefault(account.key, account)
        return tuple(found.values())

    def is_in_sheet(self, student: Student) -> bool:
        """Whether the LMS has listed them for this assignment."""
        return student.key in self._listed_accounts

    def secret_of(self, student: Student) -> str:
        """By which they fetch feedback from the exchange. It is that of an upload of their own."""
        own = [
            each for each in self.sent.get(student.key, ()) if each.secret and each.key not in self._doubted
        ]
        work = self.work_of.get(student.key)
        alike = [each for each in own if work and work.counted and each.answers == work.counted.answers]
        return (alike or own)[-1].secret if own else ""

    def due_of(self, student: Student) -> datetime | None:
        """The latest that deadlines.toml or the LMS gives. A worksheet can only extend a deadline."""
        deadline, in_lms = self.deadline, self._lms_dues.get(student.key)
        if not (deadline.due or self.assignment.is_pulled):
            in_lms = None
        return max(filter(None, (deadline.due, self._extensions.get(student.key), in_lms)), default=None)

    def time_of(self, attempt: Attempt) -> datetime | None:
        return self._timed(attempt)[0]

    def late_by(self, work: Work, attempt: Attempt) -> timedelta | None:
        """None if it is on time, as far as anyone knows. Zero if only the LMS's mark says that it is late."""
        time, due = self.time_of(attempt), work.due or self.other_due
        if time and due:
            return time - due if self.deadline.is_late(time, due) else None
        return timedelta(0) if attempt.is_late and not self._has_extension(work) else None

    def before(self, work: Work, attempt: Attempt) -> list[Attempt]:
        """The attempts that stand in for a notebook which this one lacks, the latest first."""
        earlier = work.attempts[: work.attempts.index(attempt)] if attempt in work.attempts else work.attempts
        return [each for each in reversed(earlier) if not each.is_draft and each.key not in self._doubted]

    def latest_trusted(self, work: Work) -> Attempt | None:
        return next((each for each in reversed(work.uploads) if each.key not in self._doubted), None)

    def is_confirmed(self, attempt: Attempt) -> bool:
        """Whether the instructor has said whose it is."""
        decision = self._decided["reassign"].get(attempt.key) or self._decided["choose"].get(attempt.key)
        is_named = decision is not None and (decision.action == "reassign" or decision.chosen == attempt.key)
        return is_named or self.people[attempt.sender].key in self._renamed

    # What the instructor's files say, and about whom.

    def _read_files(self, decisions: Sequence[Decision]) -> None:
        people, assignment, earlier = self.people, self.assignment, self.assignment.named
        assignment.named = {}

        def meant(student_id: str, line: str, key: str = "") -> Student | None:
            """An id may pass to another student later, so a line keeps its first meaning."""
            known = people[key] if key in people.students else None
            if known and id_key(student_id) in map(id_key, known.ids):
                return known
            if student := people[earlier[line]] if line in earlier else people.find(student_id):
                assignment.named[line] = student.key
            return student

        subjects = [meant(each.student, f"{each.action} {each.student}", each.key) for each in decisions]
        self.targets = targets = {
            id(each): meant(each.to, f"to {each.to}", each.to_key) or people.add(each.to)
            for each in decisions
            if each.action == "reassign"
        }
        self._renamed = {
            student.key: targets[id(each)]
            for each, student in zip(decisions, subjects, strict=True)
            if student and each.is_same_student and student is not targets[id(each)]
        }
        self._listed_accounts: dict[str, list[Account]] = defaultdict(list)
        for key, accounts in assignment.accounts.items():
            self._listed_accounts[self.student(key).key] += accounts
        self._lms_dues = {
            self.student(key).key: self.deadline.in_zone(due) for key, due in assignment.dues.items()
        }
        self._extensions: dict[str, datetime] = {}
        unknown = []
        for student_id, due in self.deadline.extensions.items():
            if student := meant(student_id, f"extension {student_id} {due.isoformat()}"):
                key = self.student(student.key).key
                self._extensions[key] = max(due, self._extensions.get(key, due))
            else:
                unknown.append(student_id)
        if unknown:
            self.remarks.append(
                f"deadlines.toml gives an extension to ids that no student has: {', '.join(unknown)}."
            )

        self._owners = {key: self.student(each.sender) for key, each in assignment.attempts.items()}
        self._decisions: dict[str, list[Decision]] = defaultdict(list)
        self._decided: dict[str, dict[str, Decision]] = {"withdraw": {}, "reassign": {}, "choose": {}}
        for decision, named in zip(decisions, subjects, strict=True):
            student = named and self.student(named.key)
            if student:
                self._decisions[student.key].append(decision)
            elif not decision.attempts:
                self.set_aside.append(Note(f"decisions.toml: No student has the id {decision.student}."))
            if decision.action in self._decided:
                theirs = (key for key, owner in self._owners.items() if owner is student)
                for key in list(theirs) if decision.attempts is None else decision.attempts:
                    self._decided[decision.action][key] = decision
                    if decision.action == "reassign":
                        self._owners[key] = self.student(targets[id(decision)].key)

    def _sent_by_others(self) -> dict[str, str]:
        """By attempt, why it seems that another user of the exchange put it there."""
        attempts = (each for one in self.people.record.assignments.values() for each in one.attempts.values())
        ids_of: dict[str, set[str]] = defaultdict(set)
        pairs = dict.fromkeys(
            (each.account.id, each.owner) for each in attempts if each.owner.startswith("#")
        )
        for student_id, owner in pairs:
            ids_of[owner].add(student_id)
        usual = {student_id: owner for student_id, owner in reversed(pairs) if len(ids_of[owner]) == 1}
        is_shared = len(ids_of) == 1 and len(pairs) > 2  # Some hubs run every student as one user.
        doubted = {}
        for key, attempt in self.assignment.attempts.items():
            owner, claimed = attempt.owner, attempt.account.id
            if not owner or self.is_confirmed(attempt):
                continue
            if not owner.startswith("#") and owner != claimed:
                doubted[key] = f"was put on the exchange by the user {owner}, not by {claimed}"
            elif owner.startswith("#") and not is_shared and usual.get(claimed) != owner:
                others = sorted(ids_of[owner] - {claimed})
                if claimed in usual or set(others) - usual.keys():
                    clue = (
                        f"also handed in as {listing(others, 3)}"
                        if others
                        else f"is not {claimed}'s usual one"
                    )
                    doubted[key] = (
                        f"was put on the exchange by user {owner}, who has no account here, and {clue}"
                    )
        return doubted

    # From attempts to pieces of work.

    def _gather(self) -> Iterator[Work]:
        groups = self._groups()
        by_label: dict[str, list[Group]] = defaultdict(list)
        for one in groups:
            for label in filter(None, (squashed(one.name), one.account)):
                by_label[label].append(one)
        self.sent: dict[str, list[Attempt]] = defaultdict(list)  # By student, through their own accounts.
        self.withdrawn: dict[str, list[Attempt]] = defaultdict(list)
        own: dict[str, list[Attempt]] = defaultdict(list)
        labelled: dict[int, list[Attempt]] = defaultdict(list)
        for key, attempt in self.assignment.attempts.items():
            group, owner = self._named_in(attempt.account, by_label), self._owners[key]
            if not group:
                self.sent[self.student(attempt.sender).key].append(attempt)
            members = [self.student(each).key for each in group.members] if group else []
            if key in self._decided["reassign"] and owner.key not in members:
                group, members = None, []
            if key in self._decided["withdraw"]:
                for each in members or [owner.key]:
                    self.withdrawn[each].append(attempt)
            else:
                (labelled[id(group)] if group else own[owner.key]).append(attempt)
        for lists in (own, self.sent):
            lists.update({key: in_order(each) for key, each in lists.items()})
        taken: set[str] = set()
        works = list(self._shared(groups, labelled, own, taken))
        works += self._copies(own, taken)
        works += [Work([self.people[key]], attempts) for key, attempts in own.items() if attempts]
        yield from self._without_leavers(works)

    def _groups(self) -> list[Group]:
        """A column for this assignment comes first, then the groups it was graded with, then the rest."""
        listed, stored = roster_groups(self.people, self.assignment), self.assignment.groups
        groups = [each for each in listed if each.shares_uploads]
        for layer in (stored, listed):
            names = {squashed(each.name) for each in groups} - {""}
            keys = {self.people[key].key for each in groups for key in each.members}
            groups += [
                each
                for each in layer
                if squashed(each.name) not in names
                and not keys & {self.people[key].key for key in each.members}
            ]
        now = {squashed(each.name): set(each.members) for each in listed}
        if changed := [
            each.name
            for each in groups
            if each.is_from_roster and now.get(squashed(each.name), set(each.members)) - set(each.members)
        ]:
            self.remarks.append(
                f"The roster now has other members for {listing(changed)}. {self.name} keeps those that it "
                f"was graded with. To change them, give it again: course grade {self.name} --roster FILE"
            )
        return groups

    def _named_in(self, account: Account, by_label: dict[str, list[Group]]) -> Group | None:
        """The group whose name an LMS, or the instructor, has put on the work."""
        name = account.id if account.system == FOLDER else account.name if account.is_from_lms else ""
        named = by_label.get(account.key) or by_label.get(squashed(name), [])
        named = [each for each in named if each.name == name] or named
        listed = self.people.listed
        is_a_student = named and (listed.named(name) or (account.system == FOLDER and listed.with_id(name)))
        return named[0] if len(named) == 1 and not is_a_student else None

    def _shared(
        self,
        groups: Sequence[Group],
        labelled: dict[int, list[Attempt]],
        own: dict[str, list[Attempt]],
        taken: set[str],
    ) -> Iterator[Work]:
        """Takes the uploads that it shares out of `own`, and notes which groups the assignment now keeps."""
        members = {
            id(each): list(dict.fromkeys(self.student(key).key for key in each.members)) for each in groups
        }
        versions = ({own[key][-1].answers for key in keys if own[key]} for keys in members.values())
        may_be_group_work = all(len(each) < 2 for each in versions)
        kept = {squashed(each.name) or each.members: each for each in self.assignment.groups}
        for group in groups:
            keys, attempts = [key for key in members[id(group)] if key not in taken], labelled[id(group)]
            latest = {key: own[key][-1] for key in keys if own[key]}
            if attempts:
                text = f"Also in {group.name}, whose other work does not count for them."
                self._note_all(taken.intersection(members[id(group)]), text)
                keys = self._without_own_work(group, keys, latest, {each.answers for each in attempts})
            elif not self._shares_an_upload(group, keys, latest, may_be_group_work=may_be_group_work):
                continue
            if keys:
                used = group if attempts else group.model_copy(update={"shares_uploads": True})
                kept[squashed(group.name) or group.members] = used
                yield self._joined(keys, attempts, own, taken)
        self.assignment.groups = tuple(kept.values())

    def _without_own_work(
        self, group: Group, keys: Sequence[str], latest: dict[str, Attempt], answers: set[str]
    ) -> list[str]:
        apart = [key for key, attempt in latest.items() if attempt.answers not in answers]
        for key in apart:
            text = f"Also in {group.name}, which has handed in other work. To give them that grade:"
            self._note_all([key], f"{text} `course withdraw {self.name} {self.people[key].student_id}`.")
        return [key for key in keys if key not in apart]

    def _shares_an_upload(
        self, group: Group, keys: Sequence[str], latest: dict[str, Attempt], *, may_be_group_work: bool
    ) -> bool:
        """Where that would be a guess, the members are held."""
        if len(keys) < 2 or not latest:
            return False
        if not (group.shares_uploads or self._shows_the_group(group, keys, list(latest.values()))):
            is_likely = may_be_group_work and not group.is_only_a_label
            if is_likely and len(latest) < len(keys) <= LARGEST_LIKELY_GROUP:
                self._note_all(keys, self._unsure_of(group))
            return False
        if len({each.answers for each in latest.values()}) == 1:
            return True
        ids = listing([self.people[key].student_id for key in latest])
        text = f"Members of {group.name} handed in different work ({ids}), so each counts for its sender"
        self._note_all(keys, f"{text} alone. To share one, `course withdraw {self.name} ID` the rest.")
        return False

    def _shows_the_group(self, group: Group, keys: Sequence[str], latest: Sequence[Attempt]) -> bool:
        """A notebook names every member, or the LMS has put the group's name before a member's."""
        return any(
            (each.account.is_from_lms and each.account.name.startswith(f"{group.name}-"))
            or (
                not group.is_only_a_label
                and set(keys) <= set().union(*(self.signers(one) for one in each.typed))
            )
            for each in latest
        )

    def _unsure_of(self, group: Group) -> str:
        return (
            f"Only some of the roster's group {group.name} handed in, and the work was not shared. If "
            f"{self.name} is group work, title that column `{self.name} group`. If it is not, give it "
            f"another title. Then: course grade {self.name} --roster FILE"
        )

    def _note_all(self, keys: Iterable[str], text: str) -> None:
        for key in keys:
            self.notes[key].append(Note(text, attention=True))

    def _copies(self, own: dict[str, list[Attempt]], taken: set[str]) -> list[Work]:
        """Where Canvas grades a group's members one by one, each has a copy with the same attachment id."""
        sharing = defaultdict(list)
        for key, attempts in own.items():
            if attempts and attempts[-1].order and lms.is_copy_for_member(attempts[-1].account):
                sharing[attempts[-1].order].append(key)
        return [self._joined(keys, [], own, taken) for keys in sharing.values() if len(keys) > 1]

    def _joined(
        self, keys: Sequence[str], attempts: Sequence[Attempt], own: dict[str, list[Attempt]], taken: set[str]
    ) -> Work:
        senders = {key for key in keys if own[key]}
        uploads = in_order([*attempts, *(each for key in keys for each in own.pop(key))])
        members = sorted(
            (self.people[key] for key in keys), key=lambda each: (each.key not in senders, each.student_id)
        )
        taken.update(keys)
        accounts = (each.account for each in reversed(in_order(attempts)) if each.account.is_from_lms)
        return Work(members, uploads, is_group=True, group_account=next(accounts, None))

    def _without_leavers(self, works: Sequence[Work]) -> Iterator[Work]:
        """Work that is set aside keeps its files and its marks."""
        self.left: dict[str, Work] = {}
        for work in works:
            # A member's extension held for the group's upload, so it still does after they have left.
            work.due = max(filter(None, map(self.due_of, work.members)), default=None)
            if staying := [each for each in work.members if not self.people.has_left(each)]:
                work.members = staying
                yield work
                continue
            self.left |= dict.fromkeys(work.keys, work)
            self.set_aside.append(
                Note(f"The work of {work.student_id}: Not on the roster any more. It is set aside.")
            )
            for key in self.people.named(work.members[0].name):
                other, email = self.people[key], work.members[0].email
                if other.is_listed and not self.sent.get(key) and not (email and other.email):
                    command = f"course reassign {self.name} {work.student_id} {other.student_id}"
                    self._note_all(
                        [key],
                        f"{work.student_id} had this name. If that work is theirs: `{command}`.",
                    )
        for key, attempts in self.withdrawn.items():
            signature = self.decisions_about(attempts, "withdraw")[-1].signature
            self.notes[key].append(Note(f"Withdrawn {signature}"))
            self.set_aside.append(
                Note(f"The work of {self.people[key].student_id}: Withdrawn {signature} It is set aside.")
            )

    # Which attempt counts.

    def _choose(self, work: Work) -> None:
        decision = next(reversed(self.decisions_about(work.uploads, "choose")), None)
        stands_for: dict[str, Attempt] = {}
        for upload in work.uploads:
            is_chosen = decision is not None and decision.chosen == upload.key
            if upload.is_draft and upload is not work.uploads[-1] and not is_chosen:
                continue
            if not work.attempts or self._likeness(work.attempts[-1]) != self._likeness(upload):
                work.attempts.append(upload)
            stands_for[upload.key] = work.attempts[-1]
        handed_in = [each for each in work.attempts if not each.is_draft]
        trusted = [each for each in handed_in if each.key not in self._doubted]
        numbered = dict(enumerate(work.attempts, 1))
        command = f"course decide {self.name} {work.student_id} --attempt"
        if decision and (chosen := stands_for.get(decision.chosen) or numbered.get(decision.attempt or 0)):
            work.counted = chosen
            work.notes.append(
                Note(f"Attempt {work.attempts.index(chosen) + 1} was chosen {decision.signature}")
            )
            if decision.attempts is not None and any(each.key not in decision.attempts for each in handed_in):
                work.compared = handed_in
                work.notes.append(
                    Note(f"New work has come in since then. {self._choices(work)} `{command} N`.", True)
                )
        elif trusted:
            self._weigh_lateness(work, trusted, command)
            for number, each in numbered.items():
                if cause := self._doubted.get(each.key):
                    text = (
                        f"Attempt {number} {cause}, so it does not count. If it should: `{command} {number}`."
                    )
                    work.notes.append(Note(text, attention=True))
        elif handed_in:
            work.counted, work.is_held, own = handed_in[-1], True, work.student_id
            text = f"It {self._doubted[work.counted.key]}."
            text += f" If it is {own}'s work: `course reassign {self.name} {own} {own}`."
            work.notes.append(Note(f"{text} If not: `course withdraw {self.name} {own}`.", attention=True))
        else:
            text = f"There is only a draft, which was not submitted. To grade it all the same: `{command} 1`."
            work.notes.append(Note(text, attention=True))
        if work.counted:
            if work.attempts[-1].is_draft and work.attempts[-1] is not work.counted:
                work.notes.append(Note("A later draft was not submitted, and does not count."))
            repeats = [each for each in work.uploads if stands_for.get(each.key) is work.counted]
            work.notes += self._about(work, work.counted, repeats)

    def _likeness(self, upload: Attempt) -> tuple[str, bool, bool]:
        return upload.answers, upload.is_draft, upload.key in self._doubted

    def _weigh_lateness(self, work: Work, attempts: Sequence[Attempt], command: str) -> None:
        """The latest counts, unless it is late and an earlier one was on time."""
        on_time = [place for place, each in enumerate(attempts) if self.late_by(work, each) is None]
        first, *late = attempts[on_time[-1] if on_time else -1 :]
        work.counted, policy = first, self.deadline.late_attempt
        if not late:
            return
        work.compared = list(attempts)
        if not (late := [each for each in late if not self._has_same_answers(each, first)]):
            return
        if policy == "ask":
            work.notes.append(
                Note(
                    f"Late work differs from the work that was on time. {self._choices(work)} `{command} N`.",
                    True,
                )
            )
            return
        if policy != "on-time":
            work.counted = (
                late[-1]
                if policy == "latest"
                else max([first, *late], key=lambda each: self._worth(work, each))
            )
        number = work.attempts.index(work.counted) + 1
        work.notes.append(
            Note(f'Attempt {number} of {len(work.attempts)} counts, by late_attempt = "{policy}".')
        )

    def _scores(self, attempt: Attempt) -> AttemptScores:
        return self.assignment.scores.get(attempt.key) or AttemptScores()

    def _has_same_answers(self, one: Attempt, other: Attempt) -> bool:
        """Grading tells answers from other cells, and fills in a notebook that was not uploaded again."""
        mine, theirs = (
            [
                (score.answer_digest, score.points)
                for each in self._scores(attempt).notebooks.values()
                for score in each.scores.values()
            ]
            for attempt in (one, other)
        )
        return bool(mine) and mine == theirs

    def _worth(self, work: Work, attempt: Attempt) -> float:
        total, late_by = self._scores(attempt).total, self.late_by(work, attempt)
        maximum = sum(item.max_points for item in self.assignment.items)
        if total is None:
            return -1
        return total - (
            0 if late_by is None or not work.due else self.deadline.penalty(late_by, total, maximum)
        )

    def _choices(self, work: Work) -> str:
        def described(number: int, attempt: Attempt) -> str:
            time, total = self.time_of(attempt), self._scores(attempt).total
            when = (
                f"{time.astimezone(self.deadline.zone or time.tzinfo):%Y-%m-%d %H:%M}" if time else "no time"
            )
            late = ", late" * (self.late_by(work, attempt) is not None)
            return f"{number} ({when}{late}{'' if total is None else f', automatic score {total:g}'})"

        choices = ", ".join(described(*each) for each in enumerate(work.attempts, 1))
        return f"The attempts are {choices}. Choose one:"

    # When it was handed in, and what else the instructor should know about it.

    def _timed(self, attempt: Attempt) -> tuple[datetime | None, Note | None]:
        """A time that was given for it comes before the one that came with it."""
        given, deadline = attempt.given_time, self.deadline
        if given is None:
            receipt = (
                lms.receipt_time(attempt.clock, attempt.date_line, deadline.zone or UTC)
                if attempt.clock
                else None
            )
            return deadline.in_zone(attempt.time or receipt), None
        if given.problem:
            text = f"The time “{given.text}” {given.problem}, so it was not used for a late penalty."
            return None, Note(text, attention=deadline.due is not None)
        time = deadline.in_zone(given.moment)
        if not time or given.source != "worksheet" or time > given.given:
            return time, None
        if time > attempt.seen:
            text = (
                f"The worksheet shows a change at “{given.text}”, after these files were downloaded, so no "
                "late penalty was applied. Download again, or check the timezone in deadlines.toml."
            )
            return None, Note(text, attention=True)
        # These very files were there before, so uploading them again has not made them later.
        known = (time, deadline.in_zone(given.earliest), self.assignment.deliveries[attempt.delivery].taken)
        return (time if attempt.was_draft else min(filter(None, known))), None

    def _has_extension(self, work: Work) -> bool:
        return bool(work.due and self.deadline.due and work.due > self.deadline.due)

    def _about(self, work: Work, attempt: Attempt, repeats: Sequence[Attempt]) -> Iterator[Note]:
        (time, problem), is_late = self._timed(attempt), self.late_by(work, attempt) is not None
        yield from attempt.notes
        if problem:
            yield problem
        latest = work.uploads[-1]
        if latest.replaced:
            text = f"The worksheet shows an upload at “{latest.replaced}”, which is newer than your download."
            yield Note(f"{text} Download again.", attention=True)
        if any(is_order_in_doubt(each, latest) for each in work.uploads[:-1]):
            text = "By its worksheet, the last download is older than work that was stored, so it does not"
            yield Note(f"{text} count. To be sure, give a new download with its worksheet.", attention=True)
        if attempt.claimed and not attempt.given_time:
            text = f"Its folder on the exchange says {attempt.claimed:%Y-%m-%d %H:%M %Z}, but its"
            yield Note(f"{text} files were written at {time:%Y-%m-%d %H:%M %Z}. That time counts.", is_late)
        if attempt.is_late and not time:
            yield self._about_late_mark(work, attempt)
        elif (
            attempt.is_late
            and attempt.given_time
            and not is_late
            and work.due
            and not self._has_extension(work)
        ):
            text = f"The LMS marks this as late, but the time “{attempt.given_time.text}” is not."
            yield Note(
                f"{text} That time may be an earlier upload's. No penalty was applied.",
                attention=attempt.given_time.source != "edit",
            )
        taken = self.assignment.deliveries[attempt.delivery].taken
        may_be_late = not time and not lms.marks_late(attempt.account) and work.due and taken > work.due
        if may_be_late and any(self.late_by(work, each) is not None for each in repeats):
            yield Note("The same answers came again late, and the first upload has no time.", attention=True)
        if attempt.guess and not work.group_account and not self.is_confirmed(attempt):
            yield attempt.guess
        systems = {each.account.system for each in work.attempts} - {UNSIGNED}
        if len({each.partition(" ")[0] for each in systems}) > 1:
            sources = " and ".join(sorted(SOURCES.get(each, each) for each in systems))
            text = f"Work came from {sources}. The last to arrive is graded, unless timestamps say otherwise."
            yield Note(text, attention=TYPED in systems)
        withdrawn = [] if work.is_group else self.withdrawn.get(work.members[0].key, [])
        if any(each.position < attempt.position for each in withdrawn) and not self.is_confirmed(attempt):
            yield Note("New work has come in since the earlier work was withdrawn.", attention=True)

    def _about_late_mark(self, work: Work, attempt: Attempt) -> Note:
        start, deadline = f"{attempt.account.system} marks this as late, but not how late", self.deadline
        if work.due is None:
            return Note(f"{start}, so no penalty was applied here.")
        if self._has_extension(work):
            return Note(
                f"{start}. There is an extension, so give the time with --times FILE.", attention=True
            )
        if deadline.flat_percent:
            grows = bool(deadline.percent_per_day) or deadline.zero_after_days < float("inf")
            return Note(f"{start}, so only the flat penalty was applied.", attention=grows)
        advice = "Give the time with --times FILE, or set flat_percent in deadlines.toml."
        return Note(f"{start}, so no penalty was applied here. {advice}", attention=True)

    def signers(self, typed: Typed) -> set[str]:
        """The students whose ids a notebook gives."""
        return {self.student(key).key for each in self.typed_ids(typed) for key in self.people.known_as(each)}

    def typed_ids(self, typed: Typed) -> Sequence[str]:
        """A slash may be part of one id. It parts two only if the class has them both."""
        known = self.people.known_as
        if known(typed.student_id):
            return [typed.student_id]
        return [
            part
            for each in typed.ids
            for part in (each.split("/") if all(map(known, each.split("/"))) else [each])
        ]


class _Signatures:
    """Compares what is typed in each notebook with whose work it is taken for, and holds what is in doubt."""

    def __init__(self, all_work: AllWork) -> None:
        self.all_work, self.people, self.name = all_work, all_work.people, all_work.name
        self.typed = {work: self._typed(work) for work in all_work.works if work.counted}
        self.typists: dict[str, set[str]] = defaultdict(set)  # Who typed each id.
        for work, (first, *_) in self.typed.items():
            self.typists[first.key[1]].add(work.members[0].key)

    def check(self) -> None:
        for work, typed in self.typed.items():
            if work.counted and not self.all_work.is_confirmed(work.counted):
                self._check_typed(work, typed)
                self._check_account_was_not_lent(work, typed)
                if not work.is_group:
                    work.notes += self._about_sender(work.members[0], work.uploads[-1].account)

    def _typed(self, work: Work) -> Sequence[Typed]:
        attempts = [work.counted, *self.all_work.before(work, work.counted)] if work.counted else []
        return next((each.typed for each in attempts if each.typed), (Typed(),))

    def _here(self, keys: Iterable[str]) -> set[str]:
        """An LMS's number from another assignment names nobody in this one."""
        return {key for key in keys if self.people[key].was_listed or key in self.all_work.work_of}

    def _ids(self, keys: Iterable[str]) -> list[str]:
        return sorted(self.people[key].student_id for key in keys)

    def _check_typed(self, work: Work, typed: Sequence[Typed]) -> None:
        signers = self._here(set().union(*map(self.all_work.signers, typed)))
        if work.is_group and (signers & work.keys or not signers):
            outside = [key for key in signers - work.keys if not self.people.has_left(self.people[key])]
            work.notes += self._about_partners(self._ids(outside))
            return
        ids = {each.key[1]: each.student_id for each in typed if each.student_id}
        if len(ids) > 1:
            work.notes.append(
                Note(f"The notebooks give different student ids: {', '.join(ids.values())}.", True)
            )
        any(self._check_one(work, each) for each in typed)

    def _check_one(self, work: Work, typed: Typed) -> bool:
        """Returns whether it found something to note."""
        several, has_own_name = self.all_work.typed_ids(typed), self._is_named(work, typed.name)
        foreign = [each for each in several if not self._is_own(work, each)]
        if len(several) > 1 and (
            len(foreign) < len(several) or has_own_name or not work.members[0].was_listed
        ):
            work.notes += self._about_partners(foreign)
            return True
        if several and not foreign:
            return False
        by_id = self._here(self.all_work.signers(typed))
        if typed.student_id and not by_id and len(self.typists[typed.key[1]]) <= EXAMPLE_ID_USERS:
            by_id = self.typists[typed.key[1]] - work.keys
        named = set() if has_own_name else self._here(self.people.named(typed.name)) - work.keys
        by_name = {
            key for key in named if self.people[key].was_listed or self._names(self.all_work.work_of[key])
        }
        if by_id and has_own_name:
            if not any(self._is_held_for(each, typed) for each in by_id):
                text = f"The notebook has this student's name, but the id {typed.student_id}, which is also"
                work.notes.append(Note(f"{text} that of {listing(self._ids(by_id), 3)}.", attention=True))
        elif by_id or by_name:
            self._hold(work, f"is signed “{', '.join(filter(None, typed))}”", by_id or by_name)
        return bool(by_id or by_name)

    def _check_account_was_not_lent(self, work: Work, typed: Sequence[Typed]) -> None:
        """After an upload of theirs was given to another, the next is theirs only if it is signed so."""
        all_work, own = self.all_work, work.members[0]
        given = all_work.decisions_about(all_work.sent.get(own.key, ()), "reassign")
        others = {all_work.targets[id(each)].key for each in given} - work.keys
        is_signed = any(
            self._is_named(work, each.name) or self._is_own(work, each.student_id) for each in typed
        )
        if others and not is_signed and not work.is_held:
            self._hold(work, "their earlier upload was another's", others)

    def _is_held_for(self, key: str, typed: Typed) -> bool:
        """Whether that student has handed in these same notebooks, so that the doubt is noted there."""
        other = self.all_work.work_of.get(key)
        return (
            other in self.typed
            and self.typed[other][0].key == typed.key
            and not self._is_named(other, typed.name)
        )

    def _hold(self, work: Work, clue: str, others: set[str]) -> None:
        own, ids = work.student_id, self._ids(others)
        command, work.is_held = f"course reassign {self.name} {own}", True
        text = (
            f"It came from {own}, but {clue}, so it may be the work of {listing(ids, 3)}. Nothing goes "
            f"back to either until you decide: `{command} {ids[0]}` if so, `{command} {own}` if it is "
            f"{own}'s own, or `course withdraw {self.name} {own}`."
        )
        work.notes.append(Note(text, attention=True))
        text = f"Work that may be this student's came from {own}. This waits until you decide on {own}"
        for other in filter(None, map(self.all_work.work_of.get, others)):
            other.is_held = True
            other.notes.append(Note(f"{text}, with `course reassign` or `course withdraw`.", attention=True))

    def _about_partners(self, partners: Sequence[str]) -> list[Note]:
        """A student cannot give another a grade by typing their id."""
        text = (
            f"The notebook names more than one student: {listing(partners)}. To give a partner this grade, "
            f"put them in one group under a column `{self.name} group` in the roster, and grade again."
        )
        for key in self._here(set().union(*map(self.people.known_as, partners))):
            self.all_work.may_have_work.add(key)
        return [Note(text, attention=True)] if partners else []

    def _about_sender(self, student: Student, account: Account) -> Iterator[Note]:
        if student.was_listed:
            # Canvas names a group's file after the group, with one member's id.
            if (
                lms.is_copy_for_member(account)
                and not may_be_one(account.name, student.name)
                and account.key in {each.key for each in student.accounts}
            ):
                text = f"It came under the name {account.name}. If that is a group, add a column `Group`"
                yield Note(f"{text} with that name to the roster, so that every member gets the grade.", True)
            return
        wanted = safe_id(account.given_id)
        if account.system == UNSIGNED:
            text = "Nothing says whose this is. Put it in a folder named by the student's id, and grade that."
            yield Note(text, attention=True)
        elif (
            not account.is_from_lms
            and self.people.known_as(wanted) - {student.key}
            and student.student_id != wanted
        ):
            yield Note(f"The id {wanted} is another's, so this work is kept as {student.student_id}.", True)
        if self.people.has_class_list:
            named = self._ids(
                self.people.listed.named(student.name) | self.people.listed.named(student.student_id)
            )
            maybe = f" It may be {' or '.join(named)}." if named else ""
            yield Note(f"Not matched to anyone on the roster.{maybe}", attention=bool(named))

    def _is_own(self, work: Work, typed_id: str) -> bool:
        """An id that they had before is theirs too, whoever has it now."""
        ids = {id_key(each.partition("@")[0]) for member in work.members for each in member.ids}
        return bool(typed_id) and (
            id_key(typed_id) in ids or bool(self.all_work.signers(Typed("", typed_id)) & work.keys)
        )

    def _is_named(self, work: Work, typed: str) -> bool:
        """Whether the typed name is the student's, or has it among several."""
        own = self._names(work)
        return any(own & spellings(each) for each in (typed, *re.split(r"[,;&+/、]| and ", typed)))

    def _names(self, work: Work) -> set[str]:
        """By a list or by an account. A name that was only typed into a notebook proves nothing."""
        listed = (each.name for each in work.members if each.was_listed or work.is_group)
        return set().union(*map(spellings, (*listed, *(each.account.name for each in work.uploads))))
