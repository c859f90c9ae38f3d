"""The people of a class, and the one way to find somebody: by an id, a name, a row or an account."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from itertools import chain, count

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.names import folded, id_key, may_be_one, safe_id, spellings, squashed
from autograder.core.model import FOLDER, TYPED, UNSIGNED, Account, Note, grouped, undisputed
from autograder.core.notebook_file import Typed
from autograder.core.record import AssignmentRecord, Attempt, Record, Student
from autograder.lms.interface import Member
from autograder.lms.roster import Enrolled, person_in

FEW_IN_COMMON = 0.2  # The share of the smaller of two rosters below which they seem to be two classes.
Keys = set[str]


class Directory:
    """Students' keys, by everything that they are called."""

    def __init__(self) -> None:
        self._index: dict[tuple[str, str], Keys] = defaultdict(set)

    def add(self, student: Student) -> None:
        entries = [("id", student.student_id), ("id key", id_key(student.student_id))]
        entries += [("email", student.email.casefold())]
        entries += [("name", each) for each in spellings(student.name)]
        entries += [("former id", id_key(each)) for each in student.former_ids]
        entries += [(each.system, each.id) for each in student.accounts]
        for text in (student.student_id, student.email, *student.logins):
            entries += [("login", id_key(text)), ("login", id_key(text.partition("@")[0]))]
        for entry in entries:
            self._index[entry].add(student.key)

    def get(self, kind: str, text: str) -> Keys:
        return self._index.get((kind, text), set()) if text else set()

    def with_id(self, text: str) -> Keys:
        return self.get("id", text) or self.get("id key", id_key(text))

    def known_as(self, text: str) -> Keys:
        """A present id comes before a login, and both before an earlier id."""
        found = self.with_id(text) or self.get("login", id_key(text)) or self.get("former id", id_key(text))
        return found or self.with_id(text and safe_id(text))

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
    def everyone(self) -> list[Student]:
        return [each for each in self.students.values() if not each.same_as]

    @property
    def present(self) -> list[Student]:
        """Those on the class list, or everyone if there is none."""
        return [each for each in self.everyone if each.is_listed] or self.everyone

    def has_left(self, student: Student) -> bool:
        return self.has_class_list and student.was_listed and not student.is_listed

    def only(self, keys: Collection[str]) -> Student | None:
        return self[next(iter(keys))] if len(keys) == 1 else None

    def known_as(self, text: str) -> Keys:
        exact = self.listed.get("id", text) or self.unlisted.get("id", text)
        return {self[key].key for key in exact or self.listed.known_as(text) or self.unlisted.known_as(text)}

    def named(self, name: str) -> Keys:
        return {self[key].key for key in self.listed.named(name) or self.unlisted.named(name)}

    def find(self, typed: str) -> Student | None:
        """By any id, login, e-mail address or lasting account that they have had."""
        found = self.known_as(typed)
        found = found or {each.key for each in self.present for one in each.accounts if one.id == typed}
        if len(found) > 1:
            ids = " and ".join(sorted(self[each].student_id for each in found))
            raise CourseError(f"“{typed}” fits {ids}. Give one of these ids.")
        return self.only(found)

    def find_by_name(self, name: str) -> Student | None:
        return self.only(self.named(name))

    def find_row(self, row: Enrolled, *, by_name: bool = True, but: Student | None = None) -> Student | None:
        """A row of any sheet."""
        directories = (self.listed, self.unlisted)
        found = [known.get(each.system, each.id) for each in row.accounts for known in directories]
        found += map(self.known_as, _ids_in(row, row.student_id, row.email, *row.logins))
        found += [self.named(row.name)] if by_name else []
        others = ({self[key].key for key in keys if self[key] is not but} for keys in found)
        return next(filter(None, map(self.only, others)), None)

    def learn(self, student: Student, row: Enrolled) -> None:
        """What another list than the roster calls them."""
        student.name, student.email = student.name or row.name, student.email or row.email
        own = {"", student.student_id, student.email, *student.former_ids}
        new = (each for each in _ids_in(row, row.student_id, *row.logins, row.email) if each not in own)
        student.logins = tuple(dict.fromkeys((*student.logins, *new)))
        student.add_accounts(*filter(lms.is_lasting, row.accounts))

    def add(self, wanted_id: str, name: str = "", account: Account | None = None, **more: Typed) -> Student:
        """Someone whom no class list has."""
        is_lasting = account and (account.system in (FOLDER, TYPED) or lms.is_lasting(account))
        student_id = self._free_id(safe_id(wanted_id), account)
        student = self._new(student_id, name=name, accounts=(account,) if is_lasting else (), **more)
        self.unlisted.add(student)
        return student

    def merge(self, student: Student, other: Student, *, keeps_accounts: bool = True) -> None:
        """The first, whom no class list has, turns out to be the other."""
        student.same_as = other.key
        other.former_ids = tuple(dict.fromkeys((*other.former_ids, student.student_id, *student.former_ids)))
        if keeps_accounts:
            other.add_accounts(*student.accounts)
        (self.listed if other.was_listed else self.unlisted).add(other)

    def in_need_of_roster(self) -> Keys:
        """Those whom only an LMS's number for one assignment names, where another may be the same person."""
        took: dict[str, frozenset[str]] = defaultdict(frozenset)
        for assignment in self.record.assignments.values():
            for key in (*(each.sender for each in assignment.attempts.values()), *assignment.accounts):
                took[self[key].key] |= {assignment.name}
        unlisted = {key: (took[key], bool(self[key].accounts)) for key in took if not self[key].was_listed}
        kinds: dict[str, set[tuple[frozenset[str], bool]]] = defaultdict(set)  # By name. "*" is any.
        for key, kind in unlisted.items():
            for name in ("*", *(spellings(self[key].name) or [""])):
                kinds[name].add(kind)
        return {
            key
            for key, (own, is_lasting) in unlisted.items()
            for name in ([*spellings(self[key].name), ""] if self[key].name else ["*"])
            if any(not own & theirs and not (is_lasting and lasts) for theirs, lasts in kinds[name])
        }

    def take_class_list(self, members: Sequence[Member]) -> dict[str, Member]:
        """The whole class as the LMS has it now. Returns its members by their keys."""
        rows = {person_in(each): each for each in members}
        found = self._enrol(list(rows), gives_ids=False)
        for student in self.students.values():
            if student.key in found or student.is_in_lms or (student.was_listed and not self.has_roster):
                student.is_in_lms = student.key in found
        return {key: rows[row] for key, row in found.items()}

    def take_worksheet(
        self, assignment: AssignmentRecord, sent: Mapping[Member, Sequence[Attempt]], in_groups: set[Member]
    ) -> dict[str, Member]:
        """The same for a worksheet, which is no roster. A name that it has once is one person's all term."""
        names, found = Counter(each for member in sent for each in spellings(member.name)), {}
        here, holders = {self[each.sender].key for each in assignment.attempts.values()}, assignment.holders
        for member, attempts in sent.items():
            row, is_unique = person_in(member), all(names[each] == 1 for each in spellings(member.name))
            known = (attempts and attempts[-1].sender) or holders.get(member.accounts[0].key)
            sender = self[known] if known else None
            unlisted = None if sender and sender.was_listed else sender
            student = self.find_row(row, by_name=is_unique, but=unlisted)
            if not sender:
                if not student and (member in in_groups or not self.has_class_list):
                    student = self.add(row.student_id, member.name, member.accounts[0])
            elif not student or (not student.was_listed and (sender.was_listed or student.key in here)):
                student = sender
            elif not student.was_listed:
                self.merge(sender, student)
            if student:
                self.learn(student, row)
                found[student.key] = member
        return found

    def match_all(self) -> None:
        """Finds the sender of each attempt that has none, or for which there is better evidence now."""
        self.has_class_list = any(each.is_listed for each in self.students.values())
        for assignment in self.record.assignments.values():
            _Matching(self, assignment).run()
        self._index()

    def give_unsigned_work_its_owner(self, attempts: Collection[Attempt]) -> None:
        """The instructor has put the same files into a folder with the student's id."""
        holders: dict[tuple[int, int], Keys] = defaultdict(set)
        for attempt in (each for each in attempts if each.account.system == FOLDER):
            for content in attempt.contents:
                holders[content].add(self[attempt.sender].key)
        for attempt in (each for each in attempts if each.account.system == UNSIGNED and each.files):
            owner = self.only(set.intersection(*(holders[each] for each in attempt.contents)))
            if owner and owner is not (sender := self[attempt.sender]) and not sender.was_listed:
                self.merge(sender, owner)

    def _index(self) -> None:
        self.listed, self.unlisted = Directory(), Directory()
        self._taken = {folded(each.student_id) for each in self.everyone}
        for student in self.everyone:
            (self.listed if student.was_listed else self.unlisted).add(student)

    def _new(self, student_id: str, **details: object) -> Student:
        key = f"p{len(self.students) + 1}"
        self.students[key] = Student.model_validate({"key": key, "student_id": student_id, **details})
        return self.students[key]

    def _free_id(self, wanted: str, account: Account | None) -> str:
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
                student.former_ids = tuple(dict.fromkeys((student.student_id, *student.former_ids)))
                student.student_id = row.student_id
            if gives_ids or not student.is_on_roster:
                student.name, student.email = row.name or student.name, row.email or student.email
            self.learn(student, row)
            enrolled[student.key] = row
        senders = {attempt.sender: attempt.account for attempt in self.record.attempts}
        self._index()
        self._recognise_unlisted(senders)
        self._part_equal_ids(enrolled if gives_ids else self.rows, senders)
        self._index()
        return enrolled

    def _recognise_unlisted(self, senders: Collection[str]) -> None:
        """Those whom a sheet or a decision has named. Who sent work is also found by the work's account."""
        listed = self.listed
        for student in [each for each in self.everyone if not each.was_listed]:
            found = [listed.get("email", student.email.casefold()), *map(listed.with_id, student.logins)]
            if student.key not in senders:
                found += [listed.known_as(student.student_id)]
                found += [listed.named(student.name)] if len(self.unlisted.named(student.name)) == 1 else []
            if other := next(filter(None, map(self.only, found)), None):
                self.merge(student, other)

    def _part_equal_ids(self, on_roster: Collection[str], senders: Mapping[str, Account]) -> None:
        """The roster's students keep their ids, and those who were never listed give way first."""
        self._taken, seen = {folded(each.student_id) for each in self.everyone}, set()
        for student in sorted(self.everyone, key=lambda one: (one.key not in on_roster, not one.was_listed)):
            if folded(student.student_id) in seen:
                account = None if student.was_listed else senders.get(student.key)
                student.former_ids = tuple(dict.fromkeys((*student.former_ids, student.student_id)))
                student.student_id = self._free_id(student.student_id, account)
            seen.add(folded(student.student_id))

    def _recognise(self, rows: Sequence[Enrolled]) -> dict[Enrolled, str]:
        """Who each row was on earlier lists. The rules run from the strongest evidence to the weakest."""
        known, found = self.listed, dict[Enrolled, str]()
        earlier = sum(each.was_listed for each in self.students.values())
        have_ids_stayed = 2 * sum(bool(known.with_id(row.student_id)) for row in rows) >= earlier
        names = {each for row in rows for each in spellings(row.name)}

        def other_email(row: Enrolled, key: str) -> bool:
            return bool(row.email and self[key].email) and key not in known.get("login", id_key(row.email))

        def by_name(row: Enrolled) -> Keys:
            # Whoever had this id is still its holder, unless another row has their name.
            if any(not spellings(self[key].name) & names for key in known.with_id(row.student_id) - taken):
                return set()
            return {key for key in known.named(row.name) if not (have_ids_stayed and other_email(row, key))}

        def by_id(row: Enrolled) -> Keys:
            keys = next(filter(None, map(known.known_as, (row.student_id, *row.logins, row.email))), set())
            return {key for key in keys if may_be_one(row.name, self[key].name) or not other_email(row, key)}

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
            found |= undisputed({row: rule(row) - taken for row in rows if row not in found})
        return found


def _ids_in(row: Enrolled, *ids: str) -> list[str]:
    """An id that is only an LMS's number says nothing outside that LMS."""
    return [each for each in ids if each not in {account.id for account in row.accounts}]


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


class _Clue(Enum):
    """What may show whose an account is, from the strongest evidence to the weakest."""

    LOGIN = auto()
    ID_AND_NAME = auto()
    NAME_AND_TYPED = auto()
    NAME_IN_ORDER = auto()  # `Wei Chen` and `Chen Wei` may both be in the class. `chenwei` could be either.
    NAME = auto()
    TYPED_ID = auto()
    TYPED_NAME = auto()
    FILE_NAME = auto()

    def note(self, account: Account, student: Student) -> Note | None:
        """Only weak evidence has one."""
        if self is _Clue.TYPED_ID:
            who, is_odd = student.name or student.student_id, not may_be_one(account.name, student.name)
            text = f"Matched to {who} on the roster only by the id typed in the notebook."
            return Note(f"{text} It came under the name {account.name}." if is_odd else text, is_odd)
        if self is _Clue.TYPED_NAME:
            other = f", where the id is {account.given_id}" if account.given_id != account.name else ""
            return Note(f"Matched to the roster by the name typed in the notebook{other}.", bool(other))
        text = "The notebook gives no name or id. It was matched to the roster by its file name."
        return Note(text) if self is _Clue.FILE_NAME else None


class _Matching:
    """Whose each account of one assignment is. Where two could be one person's, neither is guessed.

    Its tables are by the keys of the accounts.
    """

    def __init__(self, people: People, assignment: AssignmentRecord) -> None:
        self.people, self.listed, attempts = people, people.listed, assignment.attempts.values()
        self.attempts = grouped(attempts, lambda each: each.account.key)
        self.accounts = {key: each[-1].account for key, each in self.attempts.items()}
        self.senders = {(each.account.system, people[each.sender].key) for each in attempts if each.sender}
        self.found: dict[str, str] = {}
        self.guesses: dict[str, Note] = {}
        self.holders: dict[str, Keys] = defaultdict(set)  # As sheets and the roster give them.
        on_roster = ((key, row.accounts) for key, row in people.rows.items())
        for key, accounts in (*assignment.accounts.items(), *on_roster):
            for account in accounts:
                self.holders[account.key].add(people[key].key)

    def run(self) -> None:
        listed, accounts = self.listed, self.accounts
        folders = {key: each.given_id for key, each in accounts.items() if each.system == FOLDER}
        self._apply(by_account := {key: self._by_account(each) for key, each in accounts.items()})
        self._apply({key: listed.get("id", each) for key, each in folders.items()})
        for key, attempts in self.attempts.items():
            if sender := self._firm_sender(attempts):
                self.found.setdefault(key, sender)
        self._apply({key: listed.with_id(each) for key, each in folders.items()})
        for key, given_id in folders.items():  # They may have handed in under their present id too.
            if student := self.people.only(listed.get("former id", id_key(given_id))):
                self.found.setdefault(key, student.key)
        if unmatched := accounts.keys() - self.found.keys() - folders.keys():
            self._match_by_clues(unmatched, {_system(key) for key, each in by_account.items() if each})
        # Where two want one id, the more reliable kind of account gets it.
        for key in sorted(accounts, key=lambda key: {FOLDER: 0, TYPED: 2, UNSIGNED: 3}.get(_system(key), 1)):
            self._settle(key)

    def _match_by_clues(self, unmatched: set[str], on_lists: set[str]) -> None:
        """`on_lists` are the systems whose accounts, for this assignment, a list has."""
        listed, people = self.listed, self.people
        # Where a list has this download's accounts, someone with another account is a namesake.
        numbered = set().union(*(keys for key, keys in self.holders.items() if _system(key) in on_lists))
        labels = defaultdict(set)  # Some downloads put the group's name before the member's.
        for key, row in people.rows.items():
            for label in (squashed(group) + each for _, group in row.groups for each in spellings(row.name)):
                labels[label].add(key)

        def clues(account: Account) -> dict[_Clue, Keys]:
            typed, name, given_id = self._typed(account), account.name, account.given_id
            by_id, named = listed.known_as(typed.student_id), listed.named(name)
            if account.system == UNSIGNED:
                by_file = listed.known_as(given_id) or listed.in_label(given_id)
                return {_Clue.TYPED_ID: by_id, _Clue.FILE_NAME: by_file}
            if account.system == TYPED:
                first = by_id or listed.known_as(next(iter(typed.ids), ""))
                return {_Clue.NAME_AND_TYPED: named & by_id, _Clue.TYPED_ID: first, _Clue.TYPED_NAME: named}
            by_name = listed.in_label(name) or labels[squashed(name)]
            by_name = by_name - numbered if account.system in on_lists else by_name
            in_order = {key for key in by_name if squashed(people[key].name) == squashed(name)}
            return {
                _Clue.LOGIN: listed.known_as(account.id) if lms.is_login(account) else set(),
                _Clue.ID_AND_NAME: listed.with_id(account.id) & named,
                _Clue.NAME_AND_TYPED: by_name & by_id,
                _Clue.NAME_IN_ORDER: in_order if " " in name else set(),
                _Clue.NAME: by_name,
                _Clue.TYPED_ID: by_id,
            }

        found = {key: clues(self.accounts[key]) for key in unmatched}
        for clue in _Clue:
            self._apply({key: each[clue] for key, each in found.items() if clue in each}, clue)

    def _apply(self, wanted: Mapping[str, Keys], clue: _Clue | None = None) -> None:
        """A student has one account in each system. Weak evidence never joins work from two."""
        wanted = {key: each for key, each in wanted.items() if key not in self.found}
        claims = grouped(
            chain(self.found.items(), ((key, each) for key, keys in wanted.items() for each in keys)),
            lambda claim: claim[1],
        )
        for key, keys in wanted.items():
            if student := self.people.only(keys):
                guess = clue.note(self.accounts[key], student) if clue else None
                if sum(bool(guess) or _system(each) == _system(key) for each, _ in claims[student.key]) == 1:
                    self.found[key] = student.key
                    self.guesses |= {key: guess} if guess else {}

    def _by_account(self, account: Account) -> Keys:
        keys = {each for each in self.holders[account.key] if self.people[each].was_listed}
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
        unlisted = None if earlier and earlier.was_listed else earlier
        student = people[self.found[key]] if key in self.found else unlisted or self._unlisted(account)
        if unlisted and unlisted is not student:
            people.merge(unlisted, student, keeps_accounts=key not in self.guesses)
        if key not in self.guesses and lms.is_lasting(account) and may_be_one(account.name, student.name):
            student.add_accounts(account)
        self.senders.add((account.system, student.key))
        for attempt in attempts:
            # An id may have passed to another student since the earlier folders of that name came.
            if account.system != FOLDER or not self._firm_sender([attempt]):
                attempt.sender, attempt.guess = student.key, self.guesses.get(key)

    def _unlisted(self, account: Account) -> Student:
        """The student who is certainly behind this account, although no class list has them, or a new one."""
        people, known, typed, name = self.people, self.people.unlisted, self._typed(account), account.name
        holders = (people[each] for each in self.holders[account.key] if not people[each].was_listed)
        same = known.get(account.system, account.id)
        same = same or {each.key for each in holders if lms.agrees(account, each.name)}
        if not same and account.system == FOLDER:
            # The instructor says whose work something is by naming its folder with the id in grades.csv.
            named = known.get("id", account.given_id) or known.get("former id", id_key(account.given_id))
            same = {key for key in named if len({people[key].signed.key[1], typed.key[1]} - {""}) < 2}
        elif not same and typed.student_id:
            alike = known.named(name or typed.name) | known.with_id(typed.student_id)
            same = {key for key in alike if self._signs_alike(people[key], account, typed)}
        if not name or (" " not in name and name.islower() and spellings(name) & spellings(typed.name)):
            name = typed.name  # A download may give `linada`, where the notebook has it as it is written.
        student = people.only(same) or people.add(account.given_id or account.id, name, account, signed=typed)
        student.name = student.name or name
        return student

    def _signs_alike(self, student: Student, account: Account, typed: Typed) -> bool:
        """The same id and the same name, and no other account of this kind in this assignment."""
        has_id = typed.key[1] in (student.signed.key[1], id_key(student.student_id))
        has_name = spellings(account.name or typed.name) & spellings(student.name)
        return bool(has_id and has_name) and (account.system, student.key) not in self.senders


def _system(account_key: str) -> str:
    return account_key.partition(":")[0]
