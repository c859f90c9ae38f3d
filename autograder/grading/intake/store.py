"""Every submission that ever arrived, in `intake/ASSIGNMENT/` in the work folder.

A submission's folder is whole before the index names it, and never changes. The index is replaced whole.
"""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.core.model import Note, Stray, SubmittedFile
from autograder.grading.intake.delivery import Delivery, Facts, Sender, keep, refusals
from autograder.grading.intake.entries import Entry, Unreadable
from autograder.grading.intake.membership import Group
from autograder.grading.intake.typed import Typed, identities
from autograder.lms.roster import Enrolled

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
