"""The people of a class, and the one way to find somebody: by an id, a name, a row or an account."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import chain, count
from typing import TypeVar

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.names import folded, id_key, may_be_one, safe_id, spellings, squashed
from autograder.core.model import FOLDER, TYPED, UNSIGNED, Account, Note
from autograder.core.notebook_file import Typed
from autograder.core.record import AssignmentRecord, Attempt, Record, Student
from autograder.lms.roster import Enrolled

FEW_IN_COMMON = 0.2  # The share of the smaller of two rosters below which they seem to be two classes.
Keys = set[str]
Address = TypeVar("Address", str, Account)
Claimant = TypeVar("Claimant", bound=Hashable)


class Directory:
    """Students' keys, by everything that they are called."""

    def __init__(self, students: Iterable[Student] = ()) -> None:
        self._index: dict[tuple[str, str], Keys] = defaultdict(set)
        for student in students:
            self.add(student)

    def add(self, student: Student) -> None:
        entries = [("id", student.student_id), ("id key", id_key(student.student_id))]
        entries += [("email", student.email.casefold())]
        entries += [("name", each) for each in spellings(student.name)]
        entries += [("former id", id_key(each)) for each in student.former_ids]
        entries += [(each.system, each.id) for each in student.accounts]
        for text in (student.student_id, student.email, *student.logins):
            entries += [("login", id_key(text)), ("login", id_key(text.partition("@")[0]))]
        for entry in entries:
            if entry[1]:
                self._index[entry].add(student.key)

    def get(self, kind: str, text: str) -> Keys:
        return self._index.get((kind, text), set())

    def with_id(self, text: str) -> Keys:
        return self.get("id", text) or self.get("id key", id_key(text))

    def known_as(self, text: str) -> Keys:
        """A present id comes before a login, and both before an earlier id."""
        key = id_key(text)
        found = self.with_id(text) or self.get("login", key) or self.get("former id", key)
        return found or (self.with_id(safe_id(text)) if text else set())

    def named(self, name: str) -> Keys:
        return set().union(*(self.get("name", each) for each in spellings(name)))

    def in_label(self, label: str) -> Keys:
        """By the whole as a name, or else by an id that some sites put before the name."""
        ids = [word for word in re.findall(r"[A-Za-z0-9]{4,}", label) if not word.isalpha()]
        return self.named(label) or set().union(*map(self.with_id, ids))


class People:
    """Brings the record's students into line with the roster. It does so in memory, and saves nothing."""

    def __init__(self, record: Record, roster: Sequence[Enrolled]) -> None:
        self.record, self.students, self.has_roster = record, record.students, bool(roster)
        self.remarks: list[str] = []
        self._index()
        before = {each.key for each in self.students.values() if each.is_on_roster}
        self.rows = self._enrol(roster, gives_ids=True)  # By student.
        for student in self.students.values():
            student.is_on_roster = student.key in self.rows
        smaller, shared = min(len(before), len(self.rows)), len(before & self.rows.keys())
        if smaller > 1 and shared <= FEW_IN_COMMON * smaller:
            self.remarks.append(
                f"The new roster has only {shared} of the {len(before)} students in this work folder. "
                "If it is another class's, give the right roster again. "
                "If a new term has begun, start a new work folder with COURSE_WORKDIR."
            )
        self.match_all()

    def __getitem__(self, key: str) -> Student:
        student = self.students[key]
        return self[student.same_as] if student.same_as else student

    @property
    def present(self) -> list[Student]:
        """Those on the class list, or everyone if there is none."""
        everyone = [each for each in self.students.values() if not each.same_as]
        return [each for each in everyone if each.is_listed] or everyone

    def has_left(self, student: Student) -> bool:
        return self.has_class_list and student.was_listed and not student.is_listed

    def known_as(self, text: str) -> Keys:
        exact = self.listed.get("id", text) or self.unlisted.get("id", text)
        return {
            self[each].key for each in exact or self.listed.known_as(text) or self.unlisted.known_as(text)
        }

    def named(self, name: str) -> Keys:
        return {self[each].key for each in self.listed.named(name) or self.unlisted.named(name)}

    def find(self, typed: str) -> Student | None:
        """By any id, login, e-mail address or lasting account that they have had."""
        found = self.known_as(typed) or {
            each.key for each in self.present if any(account.id == typed for account in each.accounts)
        }
        if len(found) > 1:
            ids = " and ".join(sorted(self[each].student_id for each in found))
            raise CourseError(f"“{typed}” fits {ids}. Give one of these ids.")
        return self.only(found)

    def find_by_name(self, name: str) -> Student | None:
        return self.only(self.named(name))

    def find_row(
        self, row: Enrolled, *, by_name: bool = True, other_than: Student | None = None
    ) -> Student | None:
        """A row of any sheet. An id that is only an LMS's number says nothing outside that LMS."""
        numbers = {each.id for each in row.accounts}
        texts = [each for each in (row.student_id, row.email, *row.logins) if each not in numbers]
        found = [
            *(
                known.get(each.system, each.id)
                for each in row.accounts
                for known in (self.listed, self.unlisted)
            ),
            *map(self.known_as, texts),
            self.named(row.name) if by_name else set(),
        ]
        others = ({self[key].key for key in keys if self[key] is not other_than} for keys in found)
        return next(filter(None, map(self.only, others)), None)

    def learn(self, student: Student, row: Enrolled) -> None:
        """What another list than the roster calls them."""
        numbers = {each.id for each in row.accounts}
        student.name, student.email = student.name or row.name, student.email or row.email
        own = {"", student.student_id, student.email, *student.former_ids, *numbers}
        student.logins = _joined(
            student.logins, (each for each in (row.student_id, *row.logins, row.email) if each not in own)
        )
        student.accounts = _joined(student.accounts, filter(lms.is_lasting, row.accounts))

    def only(self, keys: Collection[str]) -> Student | None:
        return self[next(iter(keys))] if len(keys) == 1 else None

    def add(self, wanted_id: str, name: str = "", account: Account | None = None, **more: Typed) -> Student:
        """Someone whom no class list has."""
        lasting = (account,) if account and _is_lasting(account) else ()
        student = self._new(self._free_id(safe_id(wanted_id), account), name=name, accounts=lasting, **more)
        self.unlisted.add(student)
        return student

    def merge(self, student: Student, other: Student, *, keeps_accounts: bool = True) -> None:
        """The first, whom no class list has, turns out to be the other."""
        student.same_as = other.key
        other.former_ids = _joined(other.former_ids, (student.student_id, *student.former_ids))
        if keeps_accounts:
            other.accounts = _joined(other.accounts, student.accounts)
        (self.listed if other.was_listed else self.unlisted).add(other)

    def in_need_of_roster(self) -> Keys:
        """Those whom only an LMS's number for one assignment names, where another may be the same person."""
        took: dict[str, set[str]] = defaultdict(set)
        for assignment in self.record.assignments.values():
            for key in (*(each.sender for each in assignment.attempts.values()), *assignment.accounts):
                took[self[key].key].add(assignment.name)
        kinds: dict[str, set[tuple[frozenset[str], bool]]] = defaultdict(set)  # By name. "*" is any.
        unlisted = {
            key: (frozenset(took[key]), bool(self[key].accounts)) for key in took if not self[key].was_listed
        }
        for key, kind in unlisted.items():
            for name in ("*", *(spellings(self[key].name) or [""])):
                kinds[name].add(kind)
        return {
            key
            for key, (own, is_lasting) in unlisted.items()
            for name in ([*spellings(self[key].name), ""] if self[key].name else ["*"])
            if any(not own & theirs and not (is_lasting and lasts) for theirs, lasts in kinds[name])
        }

    def take_class_list(self, rows: Sequence[Enrolled]) -> dict[str, Enrolled]:
        """The whole class as the LMS has it now. Returns each student's row."""
        found = self._enrol(rows, gives_ids=False)
        for student in self.students.values():
            if student.key in found or student.is_in_lms or (student.was_listed and not self.has_roster):
                student.is_in_lms = student.key in found
        return found

    def match_all(self) -> None:
        """Finds the sender of each attempt that has none, or for which there is better evidence now."""
        self.has_class_list = any(each.is_listed for each in self.students.values())
        for assignment in self.record.assignments.values():
            _Matching(self, assignment).run()
        self._index()

    def _index(self) -> None:
        students = [each for each in self.students.values() if not each.same_as]
        self.listed = Directory(each for each in students if each.was_listed)
        self.unlisted = Directory(each for each in students if not each.was_listed)
        self._taken = {folded(each.student_id) for each in students}

    def _new(self, student_id: str, **details: object) -> Student:
        key = f"p{len(self.students) + 1}"
        self.students[key] = Student.model_validate({"key": key, "student_id": student_id, **details})
        return self.students[key]

    def _free_id(self, wanted: str, account: Account | None = None) -> str:
        prefixed = [safe_id(f"{account.system.lower()}-{wanted}")] if account and account.is_from_lms else []
        choices = chain([wanted], prefixed, (f"{wanted[:24]}-{number}" for number in count(2)))
        chosen = next(each for each in choices if folded(each) not in self._taken)
        self._taken.add(folded(chosen))
        return chosen

    def _enrol(self, rows: Sequence[Enrolled], *, gives_ids: bool) -> dict[str, Enrolled]:
        known, enrolled = self._recognise(rows), {}
        for row in rows:
            student = self.students.get(known.get(row, "")) or self._new(row.student_id, was_listed=True)
            if gives_ids and student.student_id != row.student_id:
                student.former_ids = _joined((student.student_id,), student.former_ids)
                student.student_id = row.student_id
            if gives_ids or not student.is_on_roster:
                student.name, student.email = row.name or student.name, row.email or student.email
            self.learn(student, row)
            enrolled[student.key] = row
        senders = {
            attempt.sender: attempt.account
            for assignment in self.record.assignments.values()
            for attempt in assignment.attempts.values()
        }
        self._index()
        self._recognise_unlisted(senders)
        self._part_equal_ids(enrolled if gives_ids else self.rows, senders)
        self._index()
        return enrolled

    def _recognise_unlisted(self, senders: Collection[str]) -> None:
        """Those whom a sheet or a decision has named. Who sent work is also found by the work's account."""
        listed, unlisted = self.listed, self.unlisted
        for student in [each for each in self.students.values() if not (each.was_listed or each.same_as)]:
            found = [listed.get("email", student.email.casefold()), *map(listed.with_id, student.logins)]
            if student.key not in senders:
                is_unique = len(unlisted.named(student.name)) == 1
                found += [
                    listed.known_as(student.student_id),
                    listed.named(student.name) if is_unique else set(),
                ]
            if other := next(filter(None, map(self.only, found)), None):
                self.merge(student, other)

    def _part_equal_ids(self, on_roster: Collection[str], senders: Mapping[str, Account]) -> None:
        """The roster's students keep their ids, and those who were never listed give way first."""
        students = [each for each in self.students.values() if not each.same_as]
        self._taken, seen = {folded(each.student_id) for each in students}, set()
        for student in sorted(students, key=lambda each: (each.key not in on_roster, not each.was_listed)):
            if folded(student.student_id) in seen:
                account = None if student.was_listed else senders.get(student.key)
                student.former_ids = _joined(student.former_ids, [student.student_id])
                student.student_id = self._free_id(student.student_id, account)
            seen.add(folded(student.student_id))

    def _recognise(self, rows: Sequence[Enrolled]) -> dict[Enrolled, str]:
        """Who each row was on earlier lists. The rules run from the strongest evidence to the weakest."""
        known, found = self.listed, dict[Enrolled, str]()
        earlier = sum(each.was_listed for each in self.students.values())
        have_ids_stayed = 2 * sum(bool(known.with_id(row.student_id)) for row in rows) >= earlier
        names = {each for row in rows for each in spellings(row.name)}

        def has_other_email(row: Enrolled, key: str) -> bool:
            return bool(row.email and self[key].email) and key not in known.get("login", id_key(row.email))

        def by_name(row: Enrolled) -> Keys:
            # Whoever had this id is still its holder, unless another row has their name.
            holders = known.with_id(row.student_id) - taken
            if any(not spellings(self[each].name) & names for each in holders):
                return set()
            return {
                each for each in known.named(row.name) if not (have_ids_stayed and has_other_email(row, each))
            }

        def by_id(row: Enrolled) -> Keys:
            keys = next(filter(None, map(known.known_as, (row.student_id, *row.logins, row.email))), set())
            return {
                each
                for each in keys
                if may_be_one(row.name, self[each].name) or not has_other_email(row, each)
            }

        rules: list[Callable[[Enrolled], Keys]] = [
            lambda row: set().union(*(known.get(each.system, each.id) for each in row.accounts)),
            lambda row: known.get("email", row.email.casefold()) & known.named(row.name),
            lambda row: known.with_id(row.student_id) & known.named(row.name),
            lambda row: known.get("email", row.email.casefold()),
            by_name,
            by_id,
        ]
        for rule in rules:
            taken = set(found.values())
            found |= _undisputed({row: rule(row) - taken for row in rows if row not in found})
        return found


class _Matching:
    """Whose each account of one assignment is. Where two could be one person's, neither is guessed."""

    def __init__(self, people: People, assignment: AssignmentRecord) -> None:
        self.people, self.listed, self.assignment = people, people.listed, assignment
        self.attempts: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in assignment.attempts.values():
            self.attempts[attempt.account.key].append(attempt)
        self.accounts = {key: each[-1].account for key, each in self.attempts.items()}
        self.senders = {
            (each.account.system, people[each.sender].key)
            for each in assignment.attempts.values()
            if each.sender
        }
        self.found: dict[str, str] = {}  # By account.
        self.guesses: dict[str, Note] = {}
        self.holders: dict[str, Keys] = defaultdict(set)  # By the accounts that sheets and rosters give.
        for key, accounts in [
            *assignment.accounts.items(),
            *((k, r.accounts) for k, r in people.rows.items()),
        ]:
            for account in accounts:
                self.holders[account.key].add(people[key].key)

    def run(self) -> None:
        listed = self.listed
        self._apply(self._by_account)
        self._apply(lambda account: listed.get("id", account.given_id) if account.system == FOLDER else set())
        for key, attempts in self.attempts.items():
            if sender := self._firm_sender(attempts):
                self.found.setdefault(key, sender)
        if len(self.found) < len(self.accounts):
            self._match_to_list()
        for key in sorted(self.accounts, key=lambda each: _rank(self.accounts[each])):
            self._settle(key)

    def _match_to_list(self) -> None:
        """The rules run from the strongest evidence to the weakest."""
        listed, people = self.listed, self.people
        current = {each.system for each in self.accounts.values() if self._by_account(each)}
        numbered = {
            key for account, keys in self.holders.items() for key in keys if _system(account) in current
        }
        labels = defaultdict(set)  # Older Moodles put the group's name before the member's.
        for key, row in people.rows.items():
            for label in (squashed(group) + each for _, group in row.groups for each in spellings(row.name)):
                labels[label].add(key)

        def by_name(account: Account) -> Keys:
            """Where a list has this download's accounts, someone with another account is a namesake."""
            keys = listed.in_label(account.name) or labels[squashed(account.name)]
            return (keys - numbered if account.system in current else keys) if account.is_from_lms else set()

        def by_typed_id(account: Account) -> Keys:
            typed = self._typed(account)
            first = typed.ids[0] if typed.ids and account.system == TYPED else ""
            return listed.known_as(typed.student_id) or listed.known_as(first)

        def in_same_order(account: Account) -> Keys:
            """`Wei Chen` and `Chen Wei` may both be in the class. Canvas's `chenwei` could be either."""
            name = squashed(account.name) if " " in account.name else None
            return {each for each in by_name(account) if squashed(people[each].name) == name}

        self._apply(lambda each: listed.with_id(each.given_id) if each.system == FOLDER else set())
        for key, account in self.accounts.items():  # They may have handed in under their present id too.
            former = listed.get("former id", id_key(account.given_id)) if account.system == FOLDER else set()
            if key not in self.found and (student := people.only(former)):
                self.found[key] = student.key
        self._apply(lambda each: listed.known_as(each.id) if lms.is_login(each) else set())
        self._apply(
            lambda each: listed.with_id(each.id) & listed.named(each.name) if each.is_from_lms else set()
        )
        self._apply(
            lambda each: (
                (listed.named(each.name) if each.system == TYPED else by_name(each))
                & listed.known_as(self._typed(each).student_id)
            )
        )
        self._apply(in_same_order)
        self._apply(by_name)
        self._apply(lambda each: set() if each.system == FOLDER else by_typed_id(each), _by_typed_id)
        self._apply(lambda each: listed.named(each.name) if each.system == TYPED else set(), _by_typed_name)
        self._apply(
            lambda each: (
                listed.known_as(each.given_id) or listed.in_label(each.given_id)
                if each.system == UNSIGNED
                else set()
            ),
            _by_file_name,
        )

    def _apply(
        self, rule: Callable[[Account], Keys], note: Callable[[Account, Student], Note] | None = None
    ) -> None:
        """A student has one account in each system. Weak evidence has a note, and never joins work."""
        wanted = {key: rule(account) for key, account in self.accounts.items() if key not in self.found}
        claims = Counter(
            ("" if note else _system(account), student)
            for account, students in (*wanted.items(), *((key, [each]) for key, each in self.found.items()))
            for student in students
        )
        for account, students in wanted.items():
            student = self.people.only(students)
            if student and claims["" if note else _system(account), student.key] == 1:
                self.found[account] = student.key
                if note:
                    self.guesses[account] = note(self.accounts[account], student)

    def _by_account(self, account: Account) -> Keys:
        keys = {each for each in self.holders.get(account.key, ()) if self.people[each].was_listed}
        keys = keys or self.listed.get(account.system, account.id)
        return {each for each in keys if lms.agrees(account, self.people[each].name)}

    def _firm_sender(self, attempts: Sequence[Attempt]) -> str:
        senders = (self.people[each.sender] for each in reversed(attempts) if each.sender and not each.guess)
        return next((each.key for each in senders if each.was_listed), "")

    def _typed(self, account: Account) -> Typed:
        return next((each.typed[0] for each in reversed(self.attempts[account.key]) if each.typed), Typed())

    def _settle(self, key: str) -> None:
        people, account, attempts = self.people, self.accounts[key], self.attempts[key]
        earlier = next((people[each.sender] for each in attempts if each.sender), None)
        is_unlisted = earlier is not None and not earlier.was_listed
        if key in self.found:
            student = people[self.found[key]]
        else:
            student = earlier if earlier and is_unlisted else self._unlisted(account)
        if earlier and is_unlisted and earlier is not student:
            people.merge(earlier, student, keeps_accounts=key not in self.guesses)
        if key not in self.guesses and lms.is_lasting(account) and may_be_one(account.name, student.name):
            student.accounts = _joined(student.accounts, [account])
        self.senders.add((account.system, student.key))
        for attempt in attempts:
            # An id may have passed to another student since the earlier folders of that name came.
            if account.system != FOLDER or not self._firm_sender([attempt]):
                attempt.sender, attempt.guess = student.key, self.guesses.get(key)

    def _unlisted(self, account: Account) -> Student:
        """The student who is certainly behind this account, although no class list has them, or a new one."""
        people, known, typed = self.people, self.people.unlisted, self._typed(account)
        holders = {
            each for each in self.holders.get(account.key, ()) if lms.agrees(account, people[each].name)
        }
        same = known.get(account.system, account.id) or {
            each for each in holders if not people[each].was_listed
        }
        if not same and account.system == FOLDER:
            # The instructor says whose work something is by naming its folder with the id in grades.csv.
            named = known.get("id", account.given_id) or known.get("former id", id_key(account.given_id))
            same = {
                each
                for each in named
                if not typed.student_id or people[each].signed.key[1] in ("", typed.key[1])
            }
        elif not same and typed.student_id:
            alike = known.named(account.name or typed.name) | known.with_id(typed.student_id)
            same = {each for each in alike if self._signs_alike(people[each], account, typed)}
        name = _fuller_name(account.name, typed.name)
        student = people.only(same) or people.add(account.given_id or account.id, name, account, signed=typed)
        student.name = student.name or name
        return student

    def _signs_alike(self, student: Student, account: Account, typed: Typed) -> bool:
        """The same id and the same name, and no other account of this kind in this assignment."""
        has_id = typed.key[1] in (student.signed.key[1], id_key(student.student_id))
        has_name = spellings(account.name or typed.name) & spellings(student.name)
        return bool(has_id and has_name) and (account.system, student.key) not in self.senders


def _undisputed(wanted: Mapping[Claimant, Keys]) -> dict[Claimant, str]:
    claims = Counter(key for keys in wanted.values() for key in keys)
    return {each: key for each, keys in wanted.items() for key in keys if len(keys) == claims[key] == 1}


def _joined(old: Iterable[Address], new: Iterable[Address]) -> tuple[Address, ...]:
    """Each once. Of one account, the first stays."""
    found: dict[object, Address] = {}
    for each in chain(old, new):
        found.setdefault(getattr(each, "key", each), each)
    return tuple(found.values())


def _system(account_key: str) -> str:
    return account_key.partition(":")[0]


def _is_lasting(account: Account) -> bool:
    return account.system in (FOLDER, TYPED) or lms.is_lasting(account)


def _rank(account: Account) -> int:
    """Where two want one id, the more reliable kind of account gets it."""
    return {FOLDER: 0, TYPED: 2, UNSIGNED: 3}.get(account.system, 1)


def _fuller_name(given: str, typed: str) -> str:
    """Canvas gives `linada`. The notebook may have the same name as it is written."""
    is_squashed = " " not in given and given.islower() and spellings(given) & spellings(typed)
    return typed if is_squashed or not given else given


def _by_typed_id(account: Account, student: Student) -> Note:
    text = (
        f"Matched to {student.name or student.student_id} on the roster only by the id typed in the notebook."
    )
    if not may_be_one(account.name, student.name):
        return Note(f"{text} It came under the name {account.name}.", attention=True)
    return Note(text)


def _by_typed_name(account: Account, student: Student) -> Note:
    has_other_id = account.given_id != account.name
    other = f", where the id is {account.given_id}" if has_other_id else ""
    return Note(f"Matched to the roster by the name typed in the notebook{other}.", attention=has_other_id)


def _by_file_name(account: Account, student: Student) -> Note:
    return Note("The notebook gives no name or id. It was matched to the roster by its file name.")
