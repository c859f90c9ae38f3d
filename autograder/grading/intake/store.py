"""Every submission that ever arrived, in `intake/ASSIGNMENT/` in the work folder.

A submission's folder is whole before the index names it, and never changes. The index is replaced whole.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.base.names import listing, squashed
from autograder.core.course import Course
from autograder.core.model import Note, Person, Stray, SubmittedFile
from autograder.grading.intake.entries import (
    SECRET,
    TIMESTAMP,
    Delivery,
    Entry,
    Facts,
    Reader,
    Sender,
    Typed,
    Unreadable,
    files_in,
    from_folder,
    identities,
    keep,
    refusals,
    stamp_format,
)
from autograder.lms import blackboard
from autograder.lms.deadlines import Deadline
from autograder.lms.roster import ANY_WORK, MAYBE_A_GROUP, Enrolled

# Who is in which group for one assignment. Once work is shared, a later roster does not change with whom.


@dataclass(frozen=True)
class Group:
    name: str
    members: tuple[Enrolled, ...]
    is_stated: bool = False  # For this assignment.
    is_only_a_label: bool = False  # It may be no group at all, and counts only if work comes under its name.
    has_accounts: bool = False  # The members' accounts are this assignment's.

    @property
    def ids(self) -> set[str]:
        return {member.student_id for member in self.members}


def groups_in(people: Sequence[Person], assignment: str) -> list[Group]:
    """From the column for this assignment, or else from the plain one."""
    enrolled = [person for person in people if isinstance(person, Enrolled)]
    scopes = {scope for person in enrolled for scope, _ in person.groups}
    scope = next((each for each in (squashed(assignment), ANY_WORK) if each in scopes), MAYBE_A_GROUP)
    found: dict[str, tuple[str, list[Enrolled]]] = {}
    for person in enrolled:
        for name in (name for each, name in person.groups if each == scope):
            found.setdefault("".join(name.casefold().split()), (name, []))[1].append(person)
    return [
        Group(name, tuple(members), scope not in (ANY_WORK, MAYBE_A_GROUP), scope == MAYBE_A_GROUP)
        for name, members in found.values()
    ]


def groups_for(people: Sequence[Person], kept: Sequence[Group], assignment: str) -> list[Group]:
    """A column for this assignment comes first, then the groups that it was graded with, then the rest."""
    listed = groups_in(people, assignment)
    groups = [group for group in listed if group.is_stated]
    for layer in (kept, listed):
        names, ids = {squashed(each.name) for each in groups}, {i for each in groups for i in each.ids}
        groups += [each for each in layer if squashed(each.name) not in names and not each.ids & ids]
    return groups


def changed_groups(people: Sequence[Person], kept: Sequence[Group], assignment: str) -> list[str]:
    listed = {squashed(group.name): group.ids for group in groups_in(people, assignment)}
    changed = [
        group.name
        for group in kept
        if not group.has_accounts and listed.get(squashed(group.name), group.ids) != group.ids
    ]
    text = (
        f"The roster now has other members for {listing(changed)}. {assignment} keeps those that it was "
        f"graded with. To change them, give the roster again: course grade {assignment} --roster FILE"
    )
    return [text] if changed else []


FORMAT = 1
_GROUPS, _SEATS = TypeAdapter(list[Group]), TypeAdapter(list[Enrolled])


@dataclass(frozen=True)
class StoredFile:
    size: int
    checksum: int
    time: str


@dataclass(frozen=True)
class ListedTime:
    """A time of submission that a sheet gave."""

    text: str
    moment: str  # In ISO format, and perhaps without a zone. Empty if there is a problem.
    problem: str
    is_from_worksheet: bool


@dataclass(frozen=True)
class Attempt:
    sender: str
    folder: str
    source: str  # The download that it came in.
    files: Mapping[str, StoredFile]
    facts: Facts
    typed: tuple[Typed, ...]
    notes: tuple[Note, ...]

    @property
    def contents(self) -> set[tuple[int, int]]:
        return {(file.size, file.checksum) for file in self.files.values()}

    def is_before(self, other: "Attempt") -> bool:
        """Whether times or the LMS's numbering show it."""
        mine, theirs = self.facts, other.facts
        if mine.is_by_hand:
            return False
        if mine.timestamp and theirs.timestamp:
            return mine.timestamp < theirs.timestamp
        if self.sender != other.sender or mine.order is None or theirs.order is None:
            return False
        return theirs.is_order_firm and mine.order < theirs.order


def signature(files: Mapping[str, Entry] | Mapping[str, StoredFile], *others: str) -> str:
    described = (f"{name} {files[name].size} {files[name].checksum}" for name in sorted(files))
    return digest([*described, *others])[:20]


def latest_first(attempts: Iterable[Attempt]) -> list[Attempt]:
    """In the order of arrival, except where an attempt is known to be older."""
    ordered: list[Attempt] = []
    for attempt in attempts:
        later = (position for position, other in enumerate(ordered) if attempt.is_before(other))
        ordered.insert(next(later, len(ordered)), attempt)
    return ordered[::-1]


class Store:
    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self.scratch, self.index = root, scratch, root / "index.json"
        try:
            self.saved = self.index.read_text(encoding="utf-8") if self.index.exists() else ""
            index: dict[str, Any] = json.loads(self.saved) if self.saved else {"format": FORMAT}
            if index["format"] > FORMAT:
                raise CourseError(
                    f"{self.index} was written by a later version of `course`. Upgrade to read it."
                )
            self.senders = {
                sender.key: sender for sender in (Sender(**each) for each in index.get("senders", []))
            }
            # In the order of their arrival.
            self.attempts = {each["folder"]: _attempt(each) for each in index.get("attempts", [])}
            self.ids: dict[str, str] = index.get("ids", {})  # By sender.
            self.shown: dict[str, dict[str, str]] = index.get("shown", {})  # What `submitted/ID` may hold.
            # By sender, the roster's id wherever the match was beyond doubt.
            named = {
                key: each for key, each in self.ids.items() if key in self.senders and self.senders[key].name
            }
            self.matched: dict[str, str] = index.get("matched", named)
            self.groups = _GROUPS.validate_python(index.get("groups", []))
            self.seats = _SEATS.validate_python(index.get("seats", []))  # Moodle's.
            self.times = {folder: ListedTime(**each) for folder, each in index.get("times", {}).items()}
            self.strays = {
                source: [Stray(**each) for each in strays]
                for source, strays in index.get("strays", {}).items()
            }
        except OSError as error:
            raise CourseError(f"{self.index} cannot be read: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise CourseError(
                f"{self.index} is damaged ({error}). Restore it, or delete it to go on from submitted/."
            ) from None

    def save(self) -> None:
        index = {
            "format": FORMAT,
            "senders": list(self.senders.values()),
            "attempts": list(self.attempts.values()),
            "ids": self.ids,
            "shown": self.shown,
            "strays": self.strays,
            "matched": self.matched,
            "groups": self.groups,
            "seats": self.seats,
            "times": self.times,
        }
        text = json.dumps(index, default=vars)
        if text != self.saved:
            write_whole(self.index, text)
            self.saved = text

    def files(self, attempt: Attempt, folder: Path | None = None) -> tuple[SubmittedFile, ...]:
        folder = folder or self.root / attempt.folder
        return tuple(
            SubmittedFile(name, folder / name, datetime.fromisoformat(file.time) if file.time else None)
            for name, file in attempt.files.items()
        )

    def add(self, delivery: Delivery, source: str) -> tuple[Attempt, list[Stray]]:
        """Also returns the files that it refused."""
        kept, refused = keep(delivery.entries)
        if self._known(delivery, kept) is None:
            refused += self._write(delivery, kept)
        strays = refusals(refused)
        notes = [
            *delivery.notes,
            *(Note(f"{stray.name} was left out. {stray.reason}", attention=True) for stray in strays),
        ]
        folder, sender = _folder(delivery, kept), delivery.sender
        if attempt := self._known(delivery, kept):
            folder = attempt.folder
            attempt = replace(attempt, facts=replace(attempt.facts, timestamp=delivery.facts.timestamp))
            self.attempts[folder] = attempt
            attempt = self._again(attempt, delivery.facts, source)
            with suppress(FileNotFoundError):
                os.utime(self.root / folder)
        else:
            files = {
                name: StoredFile(each.size, each.checksum, each.time.isoformat() if each.time else "")
                for name, each in kept.items()
            }
            stored = (
                replace(entry, read=(self.root / folder / name).read_bytes) for name, entry in kept.items()
            )
            attempt = Attempt(
                sender.key, folder, source, files, delivery.facts, tuple(identities(stored)), ()
            )
        self.attempts[folder] = attempt = replace(attempt, notes=tuple(notes))
        known = self.senders.setdefault(sender.key, sender)
        if self.latest(sender.key) is attempt:
            self.senders[sender.key] = replace(
                sender, name=sender.name or known.name, prefix=sender.prefix or known.prefix
            )
        return attempt, strays

    def is_newer(self, delivery: Delivery) -> bool:
        """Whether this work is not stored yet, and is not known to be older than what is."""
        if known := self._known(delivery, keep(delivery.entries)[0]):
            return known.facts.timestamp != delivery.facts.timestamp
        if delivery.sender.key not in self.senders or not delivery.facts.timestamp:
            return True
        return delivery.facts.timestamp > self.latest(delivery.sender.key).facts.timestamp

    def last_seen(self, attempt: Attempt) -> datetime:
        """When a download last had these files."""
        return datetime.fromtimestamp((self.root / attempt.folder).stat().st_mtime, UTC)

    def _known(self, delivery: Delivery, kept: Mapping[str, Entry]) -> Attempt | None:
        """Work from the exchange may have been stored while its timestamp could not be read."""
        untimed = replace(delivery, facts=replace(delivery.facts, timestamp=""))
        is_same = delivery.facts.secret and not delivery.facts.is_by_hand
        folders = [_folder(each, kept) for each in ([delivery, untimed] if is_same else [delivery])]
        return next((self.attempts[each] for each in folders if each in self.attempts), None)

    def latest(self, sender: str) -> Attempt:
        return latest_first(attempt for attempt in self.attempts.values() if attempt.sender == sender)[0]

    def _again(self, known: Attempt, facts: Facts, source: str) -> Attempt:
        """The same files again count anew only if the student, or the instructor, went back to them."""
        latest, again = self.latest(known.sender), replace(known, facts=facts, source=source)
        if latest is known:
            is_firmer = facts.is_order_firm and (not known.facts.is_order_firm or known.is_before(again))
            return replace(known, facts=replace(facts if is_firmer else known.facts, is_late=facts.is_late))
        is_timed = facts.timestamp or latest.facts.timestamp
        has_changed_back = latest.source == source and not is_timed and not again.is_before(latest)
        if facts.is_by_hand or has_changed_back or latest.is_before(again):
            del self.attempts[known.folder]
            return again
        return known

    def _write(self, delivery: Delivery, kept: dict[str, Entry]) -> list[Entry]:
        """Files that prove to be damaged are taken out of `kept`, and returned."""
        draft, damaged = self.scratch / "arriving", []
        draft.mkdir()
        for name, entry in list(kept.items()):
            try:
                content = entry.read()
            except Unreadable as cause:
                damaged.append(replace(kept.pop(name), problem=str(cause)))
                continue
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        target = self.root / _folder(delivery, kept)
        if target.exists():
            shutil.rmtree(draft)
        else:
            draft.rename(target)
        return damaged


def _folder(delivery: Delivery, kept: Mapping[str, Entry]) -> str:
    facts = delivery.facts
    return signature(kept, delivery.sender.key, facts.timestamp, facts.secret, facts.clock)


def _attempt(saved: dict[str, Any]) -> Attempt:
    return Attempt(
        saved["sender"],
        saved["folder"],
        saved["source"],
        {name: StoredFile(**file) for name, file in saved["files"].items()},
        Facts(**saved["facts"]),
        tuple(Typed(*each) for each in saved["typed"]),
        tuple(Note(**each) for each in saved["notes"]),
    )


# `submitted/ID/ASSIGNMENT/`: a copy of each student's latest work, where nbgrader looks for it.
# Whatever someone else puts there is taken into the store before the folder is written again.


class SubmittedFolders:
    def __init__(self, course: Course, assignment: str, store: Store) -> None:
        self.course, self.assignment, self.store = course, assignment, store
        self.stamps = stamp_format(course)
        self.found: dict[str, str] = {}  # By id, the signature of what the folder holds.
        self.not_all_stored: set[str] = set()

    def changed_ids(self, ids: Mapping[str, str]) -> set[str]:
        """`ids` has each sender's present id, which may no longer be the folder's name."""
        return {
            folder if folder in ids.values() else ids.get(delivery.sender.key, folder)
            for folder, delivery in self._changes()
        }

    def take_changes(self, reader: Reader) -> list[str]:
        """Returns the ids of the folders that had changed."""
        changed = []
        for student_id, delivery in self._changes():
            files = tuple(reader.unzipped(list(delivery.entries)))
            if self.store.add(replace(delivery, entries=files), "submitted")[1]:
                self.not_all_stored.add(student_id)
            self.store.shown[student_id] = {self.found[student_id]: delivery.sender.key}
            changed.append(student_id)
        return changed

    def _changes(self) -> Iterator[tuple[str, Delivery]]:
        """Each folder that holds something which was not written from the store."""
        for student_id in self._ids():
            delivery = from_folder(student_id, files_in(self._folder(student_id)), stamps=self.stamps)
            kept, refused = keep(delivery.entries)
            self.found[student_id] = signature(
                kept, delivery.facts.timestamp, delivery.facts.secret, *(note.text for note in delivery.notes)
            )
            if refused:
                self.not_all_stored.add(student_id)
            shown = self.store.shown.get(student_id, {})
            if self.found[student_id] not in shown:
                sender = self.store.senders[list(shown.values())[-1]] if shown else delivery.sender
                facts = replace(delivery.facts, is_by_hand=bool(shown))
                yield student_id, replace(delivery, sender=sender, facts=facts)

    def show(self, latest: Mapping[str, tuple[Attempt, str]]) -> None:
        """Takes each id's attempt and timestamp. The index allows for old and new until all are in place."""
        wanted = {
            student_id: signature(attempt.files, timestamp, attempt.facts.secret)
            for student_id, (attempt, timestamp) in latest.items()
        }
        shown = {
            student_id: {wanted[student_id]: attempt.sender} for student_id, (attempt, _) in latest.items()
        }
        before = self.store.shown
        self.store.shown = before | {
            student_id: before.get(student_id, {}) | new for student_id, new in shown.items()
        }
        self.store.save()
        for student_id, found in self.found.items():
            if found != wanted.get(student_id):
                self._remove(student_id)
        for student_id, (attempt, timestamp) in latest.items():
            if self.found.get(student_id) != wanted[student_id]:
                self._write(student_id, attempt, timestamp)
        self.store.shown = shown
        self.store.save()

    def _ids(self) -> list[str]:
        """By inode, as a disk that ignores case may list a folder under another spelling than ours."""
        listed = sorted(path.name for path in (self.course.workdir / "submitted").glob("*"))
        ids: dict[int, str] = {}
        for student_id in dict.fromkeys([*self.store.shown, *listed]):
            if (folder := self._folder(student_id)).is_dir():
                ids.setdefault(folder.lstat().st_ino or hash(student_id), student_id)
        return list(ids.values())

    def _remove(self, student_id: str) -> None:
        folder, place = self._folder(student_id), self.store.scratch
        if student_id in self.not_all_stored:
            place = self.store.root / "set-aside"
            place.mkdir(exist_ok=True)
        folder.rename(Path(tempfile.mkdtemp(prefix=f"{student_id}-", dir=place), self.assignment))
        with suppress(OSError):  # It stays if it holds other assignments.
            folder.parent.rmdir()

    def _write(self, student_id: str, attempt: Attempt, timestamp: str) -> None:
        draft, folder = self.store.scratch / "showing", self._folder(student_id)
        shutil.copytree(self.store.root / attempt.folder, draft)
        for name, text in ((TIMESTAMP, timestamp), (SECRET, attempt.facts.secret)):
            if text:
                (draft / name).write_bytes(text.encode())
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(folder)

    def _folder(self, student_id: str) -> Path:
        return self.course.submitted(student_id, self.assignment)


# When each submission was handed in.


def handed_in(
    attempts: Sequence[Attempt], store: Store, deadline: Deadline | None
) -> tuple[datetime | None, list[Note]]:
    """A time from a sheet comes first, unless the instructor has since typed one into `submitted/`."""
    latest, uploaded = attempts[0], last_upload(attempts)
    facts, listed = latest.facts, store.times.get(latest.folder) or store.times.get(uploaded.folder)
    is_typed = facts.is_by_hand and facts.timestamp and latest.folder not in store.times
    if listed and not is_typed:
        if listed.problem:
            text = f"The time “{listed.text}” {listed.problem}, so it was not used for a late penalty."
            return None, [Note(text, attention=deadline is not None)]
        time = datetime.fromisoformat(listed.moment)
        if not (zone := time.tzinfo or (deadline and deadline.zone)):
            return None, []
        time = time.replace(tzinfo=zone).astimezone(UTC)
        if listed.is_from_worksheet and store.last_seen(uploaded) < time <= datetime.now(UTC):
            text = (
                f"The worksheet shows a change at “{listed.text}”, after these files were downloaded, so no "
                "late penalty was applied. Download again, or check the timezone in deadlines.toml."
            )
            return None, [Note(text, attention=True)]
        return time, []
    if facts.timestamp:
        return datetime.fromisoformat(facts.timestamp.removesuffix(" UTC")).replace(tzinfo=UTC), []
    receipt = blackboard.submitted_at(facts.clock, facts.date_line, deadline.zone if deadline else UTC)
    return receipt and receipt.astimezone(UTC), []


def last_upload(attempts: Sequence[Attempt]) -> Attempt:
    """Mending a file by hand does not change when the work was handed in."""
    return next((each for each in attempts if not each.facts.is_by_hand), attempts[0])


def late_note(ids: set[str], deadline: Deadline | None) -> Note:
    """For work that Canvas marks as late, with no time."""
    start = "Canvas marks this as late, but not how late"
    if deadline is None:
        return Note(f"{start}, so no penalty was applied here.")
    if any(map(deadline.has_extension, ids)):
        return Note(f"{start}. There is an extension, so give the time with --times FILE.", attention=True)
    if deadline.flat_percent:
        grows = bool(deadline.percent_per_day) or deadline.zero_after_days < float("inf")
        return Note(f"{start}, so only the flat penalty was applied.", attention=grows)
    advice = "Give the time with --times FILE, or set flat_percent in deadlines.toml."
    return Note(f"{start}, so no penalty was applied here. {advice}", attention=True)
