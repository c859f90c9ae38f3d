"""The record of a work folder in format 1 or 2, which kept it in JSON files and in one table.

The keys that this gives are the same on every run, so it can be repeated after a crash or a restore.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

from nbgrader import api
from sqlalchemy import literal_column, select

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.base.names import may_be_one, safe_id, spellings
from autograder.core.course import Course
from autograder.core.model import Account, Note
from autograder.core.notebook_file import Typed
from autograder.core.record import (
    AssignmentRecord,
    Attempt,
    AttemptScores,
    Delivery,
    GivenTime,
    Group,
    Record,
    StoredFile,
    Student,
)
from autograder.grading.intake import LONG_AGO
from autograder.grading.intake.attempts import SHOWN, answers_in, attempts_folder, in_order
from autograder.grading.intake.people import People, is_same_student
from autograder.lms.deadlines import load_deadline
from autograder.lms.decisions import Decision, load_decisions, save_decisions, with_changes
from autograder.lms.roster import FILE_NAMES, Enrolled, load_roster, read_roster

Json = Mapping[str, Any]
OWN = ":own"  # After an account: its holder's own uploads, once another's had been given away.
SAME_FACTS = ("secret", "order", "is_order_firm", "is_late", "clock", "date_line")  # As in an `Attempt`.


def migrate(gradebook: api.Gradebook, course: Course, rows: Sequence[Any]) -> Record:
    """`rows` are those of the old table. It also brings decisions.toml up to date."""
    record, bodies = Record(), defaultdict[str, dict[str, Json]](dict)
    try:
        for row in rows:
            bodies[row.assignment][row.student_id] = json.loads(row.body)
        paths = sorted(course.workdir.glob("intake/*/index.json"))
        indexes = {path.parent.name: json.loads(path.read_bytes()) for path in paths}
        if not bodies and not indexes:
            return record
        people = _people(course, record, indexes.values())
        order = gradebook.db.scalars(select(api.Assignment.name).order_by(literal_column("rowid")))
        names = dict.fromkeys([*(each for each in order if each in bodies), *indexes])
        parts = [_OldAssignment(course, people, name, indexes.get(name, {}), bodies[name]) for name in names]
        people.match_all()
        changes = [change for part in parts for change in part.finish(gradebook)]
    except (ValueError, KeyError, TypeError) as error:
        problem = f"A record in {course.workdir} is damaged ({error!r:.200}), so the folder was not upgraded."
        raise CourseError(f"{problem} `course restore` lists the backups.") from None
    if changes:
        old, new = zip(*changes, strict=True)
        save_decisions(course, with_changes(course, add=new, remove=old))
    return record


def _enrolled(saved: Json) -> Enrolled:
    name, account, logins = saved["name"], saved.get("account"), tuple(saved.get("logins", ()))
    accounts = (Account(account[0], account[1], name),) if account else ()
    return Enrolled(saved["student_id"], name, saved.get("email", ""), logins, accounts)


def _accounts(index: Json) -> list[Account]:
    fields = itemgetter("kind", "account", "name", "given_id", "prefix")
    return [Account(*fields(each)) for each in index.get("senders", ())]


def _people(course: Course, record: Record, indexes: Iterable[Json]) -> People:
    """Format 1 kept only the roster before this one, and the ids that stored work had."""
    path = course.workdir / "intake" / "people.json"
    if known := path.exists() and json.loads(path.read_bytes()):
        rosters = [[_enrolled(each) for each in (*known.get("former", ()), *known.get("listed", ()))]]
    else:
        stored = {
            student_id: Enrolled(student_id, each.name)
            for index in indexes
            for each in _accounts(index)
            if each.name and (student_id := index["ids"].get(each.key))
            if safe_id(each.given_id)[:24] not in student_id
        }
        rosters = [list(stored.values())]
        for name in FILE_NAMES:
            with suppress(CourseError):
                rosters.insert(0, list(read_roster(course.workdir / name.replace(".", ".previous."))))
    for roster in rosters:
        People(record, roster)
    return People(record, load_roster(course))


class _OldAssignment:
    """`bodies` are its rows in the old table, by student id. That of "" is about the assignment itself."""

    def __init__(
        self, course: Course, people: People, name: str, index: Json, bodies: dict[str, Json]
    ) -> None:
        self.course, self.people, self.index, self.root = course, people, index, attempts_folder(course, name)
        self.decisions = [each for each in load_decisions(course) if each.assignment == name]
        overview, self.bodies = bodies.pop("", {}), bodies
        settings = {key: overview[key] for key in ("items", "variants", "column") if key in overview}
        assignment = AssignmentRecord(name=name, **settings)
        self.assignment = people.record.assignments[name] = assignment
        assignment.timeout = max(each.get("timeout", 0) for each in (overview, *bodies.values()))
        assignment.has_our_due_date = bool(load_deadline(course, name).due)
        assignment.unowned = {
            source: tuple(Note(f"{each['name']}: {each['reason']}") for each in strays)
            for source, strays in index.get("strays", {}).items()
            if strays
        }
        self.holders = {key: student for student, body in bodies.items() for key in body.get("senders", ())}
        self.uploads: dict[str, list[Attempt]] = defaultdict(list)  # By account. A corrected one comes twice.
        accounts = {each.key: each for each in _accounts(index)}
        for saved in index.get("attempts", ()):
            self._add(saved, accounts[saved["sender"]])
        for key, attempts in self.uploads.items():
            if student := self._sender(key, attempts[0]):
                for attempt in attempts:
                    attempt.sender = student.key

    def finish(self, gradebook: api.Gradebook) -> list[tuple[Decision, Decision]]:
        """Returns each old decision, with its new form."""
        self._add_groups()
        work = api.SubmittedAssignment
        found = gradebook.db.query(work.student_id, work.id).join(work.assignment)
        rows = dict(found.filter_by(name=self.assignment.name).all())
        for student_id, body in self.bodies.items():
            if attempts := self._attempts(body.get("senders", ()), student_id):
                self._add_scores(attempts[-1], body, rows.get(student_id, ""))
        if not (self.root / SHOWN).exists():
            shown = {
                student_id: {mark: self._shown(student_id, key) for mark, key in marks.items()}
                for student_id, marks in self.index.get("shown", {}).items()
            }
            write_whole(self.root / SHOWN, json.dumps(shown))
        return [(each, self._updated(each, gradebook)) for each in self.decisions if not each.key]

    def _add(self, saved: Json, account: Account) -> None:
        facts, key, own = saved["facts"], saved["folder"], self.uploads[saved["sender"]]
        folder, stamp, now = self.root / key, facts["timestamp"], datetime.now(UTC)
        stored = saved["files"].items()
        files = {name: StoredFile(**each | {"time": each["time"] or None}) for name, each in stored}
        time = datetime.fromisoformat(stamp.removesuffix(" UTC")).replace(tzinfo=UTC) if stamp else None
        # These formats had nothing else to say when a download last held these files.
        seen = datetime.fromtimestamp(folder.stat().st_mtime, UTC) if folder.exists() else now
        if facts["is_by_hand"] and own:
            attempt = in_order(own)[-1]
            attempt.folders, attempt.files = (*attempt.folders, key), files
            if time and time != attempt.time:
                attempt.given_time = GivenTime(source="edit", text=stamp, moment=time, given=seen)
        else:
            deliveries, attempts = self.assignment.deliveries, self.assignment.attempts
            if not deliveries or deliveries[-1].source != saved["source"]:
                deliveries.append(Delivery(source=saved["source"], taken=seen))
            deliveries[-1].taken = max(deliveries[-1].taken, seen)
            attempt = attempts[key] = Attempt(
                key=key,
                position=len(attempts),
                signature=key,
                delivery=len(deliveries) - 1,
                seen=seen,
                account=account,
                folders=(key,),
                files=files,
                answers=answers_in(folder, files, has_receipt=bool(facts["clock"])),
                time=time,
                **{each: facts[each] for each in SAME_FACTS if each in facts},
            )
        attempt.typed = tuple(Typed(*each) for each in saved["typed"])
        attempt.notes = tuple(Note(**each) for each in saved["notes"])
        if listed := self.index.get("times", {}).get(key):
            given = {"source": "worksheet" if listed["is_from_worksheet"] else "sheet", "given": now}
            attempt.given_time = GivenTime(**listed | given | {"moment": listed["moment"] or None})
        own.append(attempt)

    def _sender(self, key: str, attempt: Attempt) -> Student | None:
        """Whom the account was taken for, unless its work had another's id by a decision or by a group."""
        people, account, stored_id = self.people, attempt.account, self.index["ids"].get(key, "")
        matched = self.index.get("matched", {key: stored_id} if account.name else {}).get(key)
        if matched and (student := people.only(people.listed.known_as(matched))):
            return student
        is_moved = any(key in each.senders for each in self.decisions if each.action == "reassign")
        body = self.bodies.get(stored_id, {})
        if not stored_id or is_moved or body.get("group") or people.listed.known_as(stored_id):
            return None
        same = people.only(people.unlisted.get("id", stored_id))
        if same and may_be_one(account.name, same.name):
            return same
        name = body.get("name") or account.name
        return people.add(stored_id, name, account, signed=attempt.typed[0] if attempt.typed else Typed())

    def _student(self, saved: Json) -> Student:
        row = _enrolled(saved)
        student = self.people.only(self.people.known_as(row.student_id)) or self.people.find_row(row)
        student = student or self.people.add(row.student_id, row.name)
        self.people.learn(student, row)
        return student

    def _add_groups(self) -> None:
        assignment, groups = self.assignment, []
        student: Student | None
        for saved in self.index.get("groups", ()):
            members = [self._student(each) for each in saved["members"]]
            group = Group(name=saved["name"], members=tuple(each.key for each in members))
            group.is_only_a_label, group.is_from_roster = saved["is_only_a_label"], not saved["has_accounts"]
            group.shares_uploads = not group.is_only_a_label
            groups.append(group)
            for student, each in zip(members, saved["members"], strict=True) if saved["has_accounts"] else ():
                assignment.accounts[student.key] = _enrolled(each).accounts
        for row in map(_enrolled, self.index.get("seats", ())):
            if student := self.people.find_row(row):
                assignment.accounts[student.key] = row.accounts
        # These formats could share work on a guess, and kept no name for such a group.
        grouped = {key for each in groups for key in each.members}
        for body in self.bodies.values():
            keys = tuple(self._student(each).key for each in body.get("group", ()))
            if keys and not grouped.intersection(keys):
                groups.append(Group(name="", members=keys, shares_uploads=True, is_from_roster=True))
        assignment.groups = tuple(groups)

    def _attempts(self, senders: Iterable[str], holder: str = "") -> list[Attempt]:
        """The earliest first. Of an account that was split, only the part that is meant."""
        found: list[Attempt] = []
        for key in senders:
            own = self.uploads.get(key.removesuffix(OWN), [])
            other = self.holders.get(key.removesuffix(OWN) if key.endswith(OWN) else key + OWN)
            is_split = other is not None and other != holder
            found += [each for each in own if not is_split or self._is_own(each) == key.endswith(OWN)]
        return in_order(found)

    def _is_own(self, attempt: Attempt) -> bool:
        student = self.people[attempt.sender]
        has_id = any(student.key in self.people.known_as(each.student_id) for each in attempt.typed)
        return has_id or any(spellings(each.name) & spellings(student.name) for each in attempt.typed)

    def _add_scores(self, attempt: Attempt, body: Json, row: str) -> None:
        notebooks, saved = body.get("notebooks", {}), body.get("saved", "")
        self.assignment.scores[attempt.key] = AttemptScores(notebooks=notebooks, saved=saved, row=row)
        for note in (Note(**each) for each in body.get("notes", ())):
            if note.text.startswith("Shared with the roster's group"):
                attempt.notes += (note,)
            elif note.text.startswith("The worksheet shows a change"):
                attempt.seen = LONG_AGO

    def _shown(self, student_id: str, key: str) -> dict[str, str]:
        senders = self.bodies.get(student_id, {}).get("senders", ())
        attempt = (self._attempts(senders, student_id) or self._attempts([key]))[-1]
        written = self.course.autograded(student_id, self.assignment.name) / "timestamp.txt"
        timestamp = written.read_text() if written.exists() else ""
        return {"attempt": attempt.key, "timestamp": timestamp, "secret": attempt.secret}

    def _updated(self, decision: Decision, gradebook: api.Gradebook) -> Decision:
        """An adjustment or a dismissal had followed the work to its new id, so it is that student's now."""
        people = self.people
        holder = next((self.holders[key] for key in decision.senders if key in self.holders), "")
        body, student = self.bodies.get(holder, {}), people.only(people.known_as(decision.student))
        if holder and not body.get("group") and (not student or decision.action in ("adjust", "dismiss")):
            student = people.only(people.known_as(holder)) or people.add(holder, body.get("name", ""))
        attempts = self._attempts(decision.senders, holder)
        changes: dict[str, Any] = {"key": student.key, "student": student.student_id} if student else {}
        if decision.senders and decision.action in ("withdraw", "reassign", "grade"):
            is_split = any(key + OWN in self.holders for key in decision.senders)
            known = attempts if is_split else attempts[: decision.uploads or None]
            changes["attempts"] = list(dict.fromkeys(each.key for each in known))
        if decision.action == "reassign" and attempts:
            sender, target = people[attempts[-1].sender], people.only(people.known_as(decision.to))
            changes["is_same_student"] = is_same_student(sender, target, attempts)
            changes["key"], changes["student"] = sender.key, sender.student_id
            changes["to_key"] = (target or people.add(decision.to)).key
        if decision.action == "adjust":
            automatic = {(item.notebook, item.name) for item in self.assignment.items if not item.is_manual}
            with suppress(api.MissingEntry):
                notebooks = gradebook.find_submission(self.assignment.name, holder).notebooks
                grades = {(each.name, grade.name): grade for each in notebooks for grade in each.grades}
                changes["auto_score"] = round(sum(grades[key].score for key in automatic & grades.keys()), 2)
        return decision.model_copy(update=changes)
