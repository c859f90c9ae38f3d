"""What lists of the class add to the record: accounts, groups, drafts, times and deadlines.

A list is the roster, an LMS's worksheet or gradebook, a sheet of times, or the class as a pull gives it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.names import listing, spellings, squashed
from autograder.core.record import AssignmentRecord, Attempt, GivenTime, Group
from autograder.grading.intake.attempts import in_order
from autograder.grading.intake.entries import Upload
from autograder.grading.intake.people import People
from autograder.lms.class_list import ClassList, Member, TimeRow, read_time, read_times
from autograder.lms.deadlines import Deadline
from autograder.lms.roster import ANY_WORK, MAYBE_A_GROUP, Enrolled, person_in
from autograder.lms.sheets import read_sheets


@dataclass(frozen=True)
class GivenSheet:
    name: str
    class_list: ClassList | None
    times: Sequence[TimeRow]


def read_given(path: Path, *, is_roster: bool = False) -> GivenSheet:
    """A roster's "Timestamp" column, as from a sign-up form, is no time of submission."""
    sheets = read_sheets(path)
    class_list = next((each for each in map(lms.read_class_list, sheets) if each and each.members), None)
    is_worksheet = class_list is not None and class_list.is_for_one_assignment
    times = [] if is_roster or is_worksheet else [row for sheet in sheets for row in read_times(sheet)]
    if not (class_list or times or is_roster):
        raise CourseError(
            f"{path} lists no students {lms.KNOWN_SHEETS}, "
            "or as a sheet of times does (student_id, submitted_at)."
        )
    return GivenSheet(path.name, class_list, times)


def groups_in(rows: Mapping[str, Enrolled], assignment: str, *, is_roster: bool = True) -> list[Group]:
    """From the column for this assignment, or else from the plain one. `rows` are by student."""
    purposes = {purpose for row in rows.values() for purpose, _ in row.groups}
    chosen = next((each for each in (squashed(assignment), ANY_WORK) if each in purposes), MAYBE_A_GROUP)
    found: dict[str, tuple[str, list[str]]] = {}
    for key, row in rows.items():
        for name in (name for purpose, name in row.groups if purpose == chosen):
            found.setdefault("".join(name.casefold().split()), (name, []))[1].append(key)
    return [
        Group(
            name=name,
            members=tuple(members),
            shares_uploads=chosen not in (ANY_WORK, MAYBE_A_GROUP),
            is_only_a_label=chosen == MAYBE_A_GROUP or not is_roster,
            is_from_roster=is_roster,
        )
        for name, members in found.values()
    ]


def roster_groups(people: People, assignment: AssignmentRecord) -> list[Group]:
    """Someone who has left the course stays in their group, as the others' work may have come from them."""
    groups = groups_in(people.rows, assignment.name)
    by_member = {key: group for group in groups for key in group.members}
    for old in (each for each in assignment.groups if each.is_from_roster):
        leavers = tuple(key for key in old.members if people.has_left(people[key]))
        now = [by_member[key] for key in old.members if key in by_member]
        if leavers and now and squashed(now[0].name) == squashed(old.name):
            now[0].members += leavers
        elif leavers and not now:
            groups.append(old)
    return groups


class ListReader:
    """Adds what a list says to one assignment's record, in memory."""

    def __init__(
        self, people: People, assignment: AssignmentRecord, deadline: Deadline, now: datetime
    ) -> None:
        self.people, self.assignment, self.deadline, self.now = people, assignment, deadline, now

    def take_pulled_class(self, class_list: ClassList) -> None:
        members = {person_in(each): each for each in class_list.members}
        rows = self.people.take_class_list(list(members))
        self._take_members({key: members[row] for key, row in rows.items()})
        self.assignment.is_pulled = True

    def take_pulled_groups(self, uploads: Iterable[Upload], fresh: Iterable[Upload]) -> None:
        """Of new uploads only, so that a later change of groups does not move work that was handed in."""
        holders = {each.key: key for key, accounts in self.assignment.accounts.items() for each in accounts}
        groups = {
            each.account.key: Group(
                name=each.account.name,
                members=tuple(holders[member.key] for member in each.members if member.key in holders),
                is_only_a_label=True,
                account=each.account.key,
            )
            for each in fresh
            if each.members
        }
        self._take_groups(list(groups.values()))
        for upload in (each for each in uploads if not each.is_draft):
            keys = (holders[member.key] for member in upload.members if member.key in holders)
            self.assignment.now_in_group |= dict.fromkeys(keys, upload.account.name)

    def take_pulled_times(self, pulled: Sequence[Attempt]) -> None:
        """An upload that came in a download with no time gets that of its first pull."""

        def sender_and_files(attempt: Attempt, sender: str) -> tuple[str, frozenset[tuple[int, int]]]:
            return sender, frozenset((each.size, each.checksum) for each in attempt.files.values())

        first = {
            sender_and_files(each, sender): each
            for each in reversed(pulled)
            for sender in (self.people[each.sender].key, _label(each))
            if sender and not each.is_draft
        }
        for attempt in self.assignment.attempts.values():
            if attempt.account.is_from_lms and not (attempt.time or attempt.given_time):
                keys = (
                    sender_and_files(attempt, each)
                    for each in (self.people[attempt.sender].key, _label(attempt))
                )
                attempt.time = next((first[each].time for each in keys if each in first), None)

    def take_worksheet(self, class_list: ClassList, name: str, arrived: Collection[str]) -> list[str]:
        """It is this assignment's only if stored work came under its accounts, or under its groups' names."""
        by_account, by_name = self._attempts_by(lambda each: each.account.key), self._attempts_by(_label)
        in_group = {
            each: next(filter(None, (by_name.get(squashed(group)) for group in each.group_names)), [])
            for each in class_list.members
        }
        own = {
            each: [
                attempt
                for account in each.accounts
                for attempt in by_account.get(account.key, ())
                if lms.agrees(attempt.account, each.name) and not in_group[each]
            ]
            for each in class_list.members
        }
        if not any(in_group.values()) and not (class_list.is_for_one_assignment and any(own.values())):
            return []
        members = self._students_of(own, {each for each, attempts in in_group.items() if attempts})
        self._take_members(members)
        for key, member in members.items():
            if member.submitted and not (member.is_draft or in_group[member] or own[member]):
                self.assignment.shown_as_submitted[key] = member.submitted[:80]
        if any(in_group.values()):
            rows = {key: person_in(each) for key, each in members.items()}
            named = groups_in(rows, self.assignment.name, is_roster=False)
            self._take_groups([each for each in named if squashed(each.name) in by_name])
        self.people.match_all()
        times: dict[str, tuple[list[Attempt], list[str]]] = {}
        for member in class_list.members if class_list.is_for_one_assignment else ():
            if (attempts := in_group[member] or own[member]) and member.submitted:
                times.setdefault(attempts[-1].key, (attempts, []))[1].append(member.submitted)
        drafts = {
            attempts[-1].key: each.is_draft
            for each in class_list.members
            if (attempts := in_group[each] or own[each])
        }
        remarks, outdated = self._take_times(times.values(), "worksheet", name, arrived)
        for key in drafts.keys() - outdated:
            attempt = self.assignment.attempts[key]
            attempt.is_draft, attempt.was_draft = drafts[key], attempt.was_draft or drafts[key]
        return [*class_list.remarks, *remarks]

    def take_times(self, sheet: GivenSheet, uploads_of: Mapping[str, list[Attempt]]) -> list[str]:
        """The sheet may give students' ids or the LMS's. The kind that fits the most rows is taken."""
        by_account = self._attempts_by(lambda each: each.account.id if each.account.is_from_lms else "")

        def by_id(text: str) -> list[Attempt] | None:
            student = self.people.only(self.people.known_as(text))
            return uploads_of.get(student.key) if student else None

        readings = [
            [find(row.ids[column]) if column < len(row.ids) else None for row in sheet.times]
            for column in range(len(sheet.times[0].ids))
            for find in (by_id, by_account.get)
        ]
        times: dict[str, tuple[list[Attempt], list[str]]] = {}
        unknown = []
        for row, attempts in zip(
            sheet.times, max(readings, key=lambda each: sum(map(bool, each))), strict=True
        ):
            if attempts:
                times.setdefault(attempts[-1].key, (attempts, []))[1].append(row.text)
            else:
                unknown.append(next(filter(None, row.ids), "(none)"))
        remarks = self._take_times(times.values(), "sheet", sheet.name)[0]
        return remarks + [f"These ids in {sheet.name} have no submission: {listing(unknown, 5)}."] * bool(
            unknown
        )

    def _attempts_by(self, key: Callable[[Attempt], str]) -> dict[str, list[Attempt]]:
        found = defaultdict(list)
        for attempt in filter(key, self.assignment.attempts.values()):
            found[key(attempt)].append(attempt)
        return {each: in_order(attempts) for each, attempts in found.items()}

    def _students_of(
        self, own: Mapping[Member, Sequence[Attempt]], in_groups: set[Member]
    ) -> dict[str, Member]:
        """A worksheet lists the whole class, so a name that it has once is one person's all term."""
        people, found = self.people, {}
        names = Counter(each for member in own for each in spellings(member.name))
        here = {people[each.sender].key for each in self.assignment.attempts.values()}
        holders = {each.key: key for key, accounts in self.assignment.accounts.items() for each in accounts}
        for member, attempts in own.items():
            row = person_in(member)
            is_unique = all(names[each] == 1 for each in spellings(member.name))
            known = (attempts and attempts[-1].sender) or holders.get(member.accounts[0].key)
            sender = people[known] if known else None
            student = people.find_row(
                row, by_name=is_unique, other_than=sender if sender and not sender.was_listed else None
            )
            if sender and not (
                student and (student.was_listed or not (sender.was_listed or student.key in here))
            ):
                student = sender
            elif sender and student and not (student.was_listed or sender is student):
                people.merge(sender, student)
            elif not student and (member in in_groups or not people.has_class_list):
                student = people.add(row.student_id, member.name, member.accounts[0])
            if student:
                people.learn(student, row)
                found[student.key] = member
        return found

    def _take_members(self, members: Mapping[str, Member]) -> None:
        for key, member in members.items():
            self.assignment.accounts[key] = member.accounts
            self.assignment.dues.pop(key, None)
            with suppress(ValueError):
                self.assignment.dues[key] = read_time(member.due)

    def _take_groups(self, groups: Sequence[Group]) -> None:
        by_name = {
            squashed(each.name) or each.account or each.members: each
            for each in (*self.assignment.groups, *groups)
        }
        self.assignment.groups = tuple(by_name.values())

    def _take_times(
        self,
        times: Iterable[tuple[list[Attempt], list[str]]],
        source: Literal["worksheet", "sheet"],
        name: str,
        arrived: Collection[str] = (),
    ) -> tuple[list[str], set[str]]:
        """A time is the latest upload's, unless it is known to be older. Also returns those uploads."""
        count, unreadable, newer = 0, [], {}
        for (*earlier, latest), texts in times:
            given = max(
                (self._given(each, source) for each in texts),
                key=lambda each: (bool(each.problem), str(self.deadline.in_zone(each.moment) or each.moment)),
            )
            older = [each for each in earlier if each.key in arrived and latest.key not in arrived]
            is_of_older = older and not _is_since(given, latest.given_time)  # It came with that download.
            attempt = older[-1] if is_of_older else self._attempt_timed(given, earlier, latest)
            unreadable += [f"“{given.text}” {given.problem}"] if given.problem else []
            if attempt is not latest:
                newer[latest.key] = self.people[latest.sender].student_id
            if attempt and _shows_later_upload(given, attempt):
                attempt.replaced = given.text
            elif attempt:
                count += not given.problem
                before = attempt.given_time
                if before and before.source == source == "worksheet" and not attempt.is_draft:
                    given.earliest = min(filter(None, (before.earliest, before.moment)), default=None)
                if not before or (before.text, before.source) != (given.text, source):
                    attempt.given_time = given
        ids = listing(list(newer.values()), 5)
        remarks = {
            f"Took the time of {count} of the submissions from {name}.": count,
            f"{name} is older than the work of these, so download it again: {ids}.": newer,
            f"These times in {name} cannot be read: {listing(unreadable, 5)}.": unreadable,
        }
        return [text for text, is_so in remarks.items() if is_so], set(newer)

    def _given(self, text: str, source: Literal["worksheet", "sheet"]) -> GivenTime:
        try:
            return GivenTime(source=source, text=text[:80], moment=read_time(text), given=self.now)
        except ValueError as problem:
            return GivenTime(source=source, text=text[:80], problem=str(problem), given=self.now)

    def _attempt_timed(self, given: GivenTime, earlier: Sequence[Attempt], latest: Attempt) -> Attempt | None:
        """None if an earlier upload has this time already."""
        time, due = self.deadline.in_zone(given.moment), self.deadline.due
        is_on_time = bool(time and due and time <= due)
        for each in earlier:
            had = each.given_time
            if given.moment and had and had.moment == given.moment and each.answers != latest.answers:
                is_after_download = had.source == "worksheet" and time and each.seen < time <= had.given
                if not (
                    is_after_download or (due and latest.is_late and not each.is_late and not is_on_time)
                ):
                    return None
                # The sheet had been newer than the files, and now the files of that time have come.
                each.given_time = had.model_copy(update={"moment": had.earliest}) if had.earliest else None
        in_time = [each for each in earlier if not each.is_late]
        return in_time[-1] if in_time and latest.is_late and is_on_time else latest


def _is_since(given: GivenTime, before: GivenTime | None) -> bool:
    if not (before and before.moment and given.moment and before.source == given.source == "worksheet"):
        return False
    return given.moment.replace(tzinfo=None) >= before.moment.replace(tzinfo=None)


def _shows_later_upload(given: GivenTime, attempt: Attempt) -> bool:
    """A worksheet's time has moved on, and the files have not been downloaded since."""
    before = attempt.given_time
    if before is None or not _is_since(given, before) or given.moment == before.moment:
        return False
    return attempt.seen <= before.given and not attempt.is_draft


def _label(attempt: Attempt) -> str:
    return squashed(attempt.account.name) if attempt.account.is_from_lms else ""
