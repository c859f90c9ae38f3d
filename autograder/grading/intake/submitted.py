"""`submitted/ID/ASSIGNMENT/`: a copy of each student's latest work, where nbgrader looks for it.

Whatever someone else puts there is taken into the store before the folder is written again.
"""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from autograder.core.course import Course
from autograder.grading.intake.delivery import SECRET, TIMESTAMP, Delivery, from_folder, keep
from autograder.grading.intake.entries import Reader, files_in
from autograder.grading.intake.stamps import stamp_format
from autograder.grading.intake.store import Attempt, Store, signature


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
