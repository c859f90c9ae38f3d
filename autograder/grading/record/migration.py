"""The record of a work folder in format 1 or 2, which kept it in JSON files and in one table.

The keys that this gives are the same on every run, so it can be repeated after a crash or a restore.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nbgrader import api
from sqlalchemy import literal_column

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
from autograder.grading.intake.people import People
from autograder.grading.intake.works import is_same_student
from autograder.lms.deadlines import load_deadline
from autograder.lms.decisions import Decision, load_decisions, save_decisions, with_changes
from autograder.lms.roster import FILE_NAMES, Enrolled, load_roster, read_roster

Json = Mapping[str, Any]
OWN = ":own"  # After an account: its holder's own uploads, once another's had been given away.


def migrate(gradebook: api.Gradebook, course: Course, rows: Sequence[Any]) -> Record:
    """`rows` are those of the old table. It also brings decisions.toml up to date."""
    record, bodies = Record(), defaultdict[str, dict[str, Json]](dict)
    try:
        for row in rows:
            bodies[row.assignment][row.student_id] = json.loads(row.body)
        indexes = {
            path.parent.name: _read(path) for path in sorted(course.workdir.glob("intake/*/index.json"))
        }
        if not bodies and not indexes:
            return record
        people, decisions = _people(course, record, indexes.values()), load_decisions(course)
        order = [
            each.name for each in gradebook.db.query(api.Assignment.name).order_by(literal_column("rowid"))
        ]
        names = dict.fromkeys([*(each for each in order if each in bodies), *indexes])
        parts = [
            _OldAssignment(course, people, record.of(name), indexes.get(name, {}), bodies[name], decisions)
            for name in names
        ]
        people.match_all()
        changes = [change for part in parts for change in part.finish(gradebook)]
    except (ValueError, KeyError, TypeError) as error:
        raise CourseError(
            f"A record in {course.workdir} is damaged ({error!r:.200}), so the folder was not upgraded. "
            "`course restore` lists the backups."
        ) from None
    if changes:
        old, new = zip(*changes, strict=True)
        save_decisions(course, with_changes(course, add=new, remove=old))
    return record


def _read(path: Path) -> Json:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _enrolled(saved: Json) -> Enrolled:
    accounts = (
        (Account(saved["account"][0], saved["account"][1], saved["name"]),) if saved.get("account") else ()
    )
    return Enrolled(
        saved["student_id"], saved["name"], saved.get("email", ""), tuple(saved.get("logins", ())), accounts
    )


def _people(course: Course, record: Record, indexes: Iterable[Json]) -> People:
    """Format 1 kept only the roster before this one, and the ids that stored work had."""
    if known := _read(course.workdir / "intake" / "people.json"):
        rosters = [[_enrolled(each) for each in (*known.get("former", ()), *known.get("listed", ()))]]
    else:
        stored = {
            index["ids"][key]: Enrolled(index["ids"][key], each["name"])
            for index in indexes
            for each in index.get("senders", ())
            if each["name"] and (key := f"{each['kind']}:{each['account']}") in index["ids"]
            if safe_id(each["given_id"])[:24] not in index["ids"][key]
        }
        rosters = [list(stored.values())]
        for name in FILE_NAMES:
            with suppress(CourseError):
                rosters.insert(0, list(read_roster(course.workdir / name.replace(".", ".previous."))))
    for roster in rosters:
        People(record, roster)
    people = People(record, load_roster(course))
    people.remarks.clear()
    return people


class _OldAssignment:
    def __init__(
        self,
        course: Course,
        people: People,
        assignment: AssignmentRecord,
        index: Json,
        bodies: Mapping[str, Json],
        decisions: Sequence[Decision],
    ) -> None:
        self.people, self.assignment, self.index, self.root = (
            people,
            assignment,
            index,
            attempts_folder(course, assignment.name),
        )
        self.decisions = [each for each in decisions if each.assignment == assignment.name]
        self.bodies = {key: each for key, each in bodies.items() if key}
        self.course, self.auto_scores = course, dict[str, float]()
        overview = bodies.get("", {})
        settings = {
            key: overview[key] for key in ("items", "variants", "timeout", "column") if key in overview
        }
        for key, value in AssignmentRecord(name=assignment.name, **settings):
            setattr(assignment, key, value)
        assignment.timeout = max(
            [assignment.timeout, *(each.get("timeout", 0) for each in self.bodies.values())]
        )
        assignment.has_our_due_date = bool(load_deadline(course, assignment.name).due)
        assignment.unowned = {
            source: tuple(Note(f"{each['name']}: {each['reason']}") for each in strays)
            for source, strays in index.get("strays", {}).items()
            if strays
        }
        accounts = (
            Account(each["kind"], each["account"], each["name"], each["given_id"], each["prefix"])
            for each in index.get("senders", ())
        )
        self.accounts = {each.key: each for each in accounts}
        self.uploads: dict[str, list[Attempt]] = defaultdict(list)  # By account. A corrected one comes twice.
        self.holders = {
            key: student_id for student_id, body in self.bodies.items() for key in body.get("senders", ())
        }
        for saved in index.get("attempts", ()):
            self._add(saved)
        for key, attempts in self.uploads.items():
            if student := self._sender(key, attempts[0]):
                for attempt in attempts:
                    attempt.sender = student.key

    def finish(self, gradebook: api.Gradebook) -> list[tuple[Decision, Decision]]:
        """Returns each old decision, with its new form."""
        self._add_groups()
        work = api.SubmittedAssignment
        found = (
            gradebook.db.query(work.student_id, work.id)
            .join(work.assignment)
            .filter(api.Assignment.name == self.assignment.name)
        )
        rows = {each.student_id: each.id for each in found}
        for student_id, body in self.bodies.items():
            if attempts := self._attempts(body.get("senders", ()), student_id):
                self._add_scores(attempts[-1], body, rows.get(student_id, ""))
        automatic = {(item.notebook, item.name) for item in self.assignment.items if not item.is_manual}
        adjusted = {
            self.holders.get(key)
            for each in self.decisions
            if each.action == "adjust"
            for key in each.senders
        }
        for submission in (gradebook.db.get(work, rows[each]) for each in adjusted if each in rows):
            self.auto_scores[submission.student_id] = sum(
                grade.score
                for notebook in submission.notebooks
                for grade in notebook.grades
                if (notebook.name, grade.name) in automatic
            )
        if not (self.root / SHOWN).exists():
            shown = {
                student_id: {mark: self._shown(student_id, key) for mark, key in marks.items()}
                for student_id, marks in self.index.get("shown", {}).items()
            }
            write_whole(self.root / SHOWN, json.dumps(shown))
        return [(each, self._updated(each)) for each in self.decisions if not each.key]

    def _add(self, saved: Json) -> None:
        facts, folder, own = saved["facts"], saved["folder"], self.uploads[saved["sender"]]
        files = {
            name: StoredFile(**each | {"time": each["time"] or None}) for name, each in saved["files"].items()
        }
        typed, notes = (
            tuple(Typed(*each) for each in saved["typed"]),
            tuple(Note(**each) for each in saved["notes"]),
        )
        time = (
            datetime.fromisoformat(facts["timestamp"].removesuffix(" UTC")).replace(tzinfo=UTC)
            if facts["timestamp"]
            else None
        )
        # These formats had nothing else to say when a download last held these files.
        seen = (
            datetime.fromtimestamp((self.root / folder).stat().st_mtime, UTC)
            if (self.root / folder).exists()
            else datetime.now(UTC)
        )
        if facts["is_by_hand"] and own:
            attempt = in_order(own)[-1]
            attempt.folders, attempt.files, attempt.typed, attempt.notes = (
                (*attempt.folders, folder),
                files,
                typed,
                notes,
            )
            if time and time != attempt.time:
                attempt.given_time = GivenTime(
                    source="edit", text=facts["timestamp"], moment=time, given=seen
                )
        else:
            deliveries, attempts = self.assignment.deliveries, self.assignment.attempts
            if not deliveries or deliveries[-1].source != saved["source"]:
                deliveries.append(Delivery(source=saved["source"], taken=seen))
            deliveries[-1].taken = max(deliveries[-1].taken, seen)
            attempt = attempts[folder] = Attempt(
                key=folder,
                position=len(attempts),
                signature=folder,
                delivery=len(deliveries) - 1,
                seen=seen,
                account=self.accounts[saved["sender"]],
                folders=(folder,),
                files=files,
                answers=answers_in(self.root / folder, files, has_receipt=bool(facts["clock"])),
                typed=typed,
                notes=notes,
                time=time,
                **{
                    key: facts[key]
                    for key in ("secret", "order", "is_order_firm", "is_late", "clock", "date_line")
                    if key in facts
                },
            )
        if listed := self.index.get("times", {}).get(folder):
            attempt.given_time = GivenTime(
                source="worksheet" if listed["is_from_worksheet"] else "sheet",
                text=listed["text"],
                moment=listed["moment"] or None,
                problem=listed["problem"],
                given=datetime.now(UTC),
            )
        own.append(attempt)

    def _sender(self, key: str, attempt: Attempt) -> Student | None:
        """Whom the account was taken for, unless its work had another's id by a decision or by a group."""
        people, account, stored_id = self.people, attempt.account, self.index["ids"].get(key, "")
        matched = self.index.get("matched", {key: stored_id} if account.name else {}).get(key)
        if matched and (student := people.only(people.listed.known_as(matched))):
            return student
        is_moved = any(key in each.senders for each in self.decisions if each.action == "reassign")
        if (
            not stored_id
            or is_moved
            or self.bodies.get(stored_id, {}).get("group")
            or people.listed.known_as(stored_id)
        ):
            return None
        same = people.only(people.unlisted.get("id", stored_id))
        if same and may_be_one(account.name, same.name):
            return same
        name = self.bodies.get(stored_id, {}).get("name") or account.name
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
            is_label, is_from_sheet = saved["is_only_a_label"], saved["has_accounts"]
            keys = tuple(each.key for each in members)
            groups.append(
                Group(
                    name=saved["name"],
                    members=keys,
                    shares_uploads=not is_label,
                    is_only_a_label=is_label,
                    is_from_roster=not is_from_sheet,
                )
            )
            for student, each in zip(members, saved["members"], strict=True) if is_from_sheet else ():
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
        return any(
            student.key in self.people.known_as(each.student_id)
            or spellings(each.name) & spellings(student.name)
            for each in attempt.typed
        )

    def _add_scores(self, attempt: Attempt, body: Json, row: str) -> None:
        notebooks = body.get("notebooks", {})
        self.assignment.scores[attempt.key] = AttemptScores(
            notebooks=notebooks, saved=body.get("saved", ""), row=row
        )
        for note in (Note(**each) for each in body.get("notes", ())):
            if note.text.startswith("Shared with the roster's group"):
                attempt.notes += (note,)
            elif note.text.startswith("The worksheet shows a change"):
                attempt.seen = LONG_AGO

    def _shown(self, student_id: str, key: str) -> dict[str, str]:
        attempt = (
            self._attempts(self.bodies.get(student_id, {}).get("senders", ()), student_id)
            or self._attempts([key])
        )[-1]
        written = self.course.autograded(student_id, self.assignment.name) / "timestamp.txt"
        return {
            "attempt": attempt.key,
            "timestamp": written.read_text() if written.exists() else "",
            "secret": attempt.secret,
        }

    def _updated(self, decision: Decision) -> Decision:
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
            sender = people[attempts[-1].sender]
            target = people.only(people.known_as(decision.to))
            is_same = is_same_student(sender, target, attempts)
            changes |= {
                "key": sender.key,
                "student": sender.student_id,
                "to_key": (target or people.add(decision.to)).key,
                "is_same_student": is_same,
            }
        if decision.action == "adjust" and holder in self.auto_scores:
            changes["auto_score"] = round(self.auto_scores[holder], 2)
        return decision.model_copy(update=changes)
