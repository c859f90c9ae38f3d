"""The files of every attempt, in `intake/ASSIGNMENT/`, and the copies that nbgrader reads in `submitted/`.

An attempt's folder is whole before the record names it, and never changes.
"""

import errno
import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from autograder import lms
from autograder.base.files import digest, write_if_changed
from autograder.base.moments import nbgrader_timestamp
from autograder.core.course import Course
from autograder.core.model import Note, SubmittedFile
from autograder.core.notebook_file import Typed, UnreadableNotebook, read_notebook
from autograder.core.record import AssignmentRecord, Attempt, Delivery, GivenTime, StoredFile
from autograder.grading.intake.entries import (
    SECRET,
    TIMESTAMP,
    ArrivedFile,
    Reader,
    Unreadable,
    Upload,
    files_in,
    from_folder,
    identities,
    keep,
    refusals,
    stamp_format,
)
from autograder.grading.intake.exchange import InboundFolder

MARGIN = timedelta(minutes=5)  # For copying onto the exchange, and for two clocks that differ.
BAD_NAME = (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ, errno.ENOENT)  # Windows gives the last.
SHOWN = "shown.json"


def attempts_folder(course: Course, name: str) -> Path:
    return course.workdir / "intake" / name


def files_of(root: Path, attempt: Attempt) -> tuple[SubmittedFile, ...]:
    folder = root / attempt.folders[-1]
    return tuple(SubmittedFile(name, folder / name, each.time) for name, each in attempt.files.items())


def signature(files: Mapping[str, ArrivedFile] | Mapping[str, StoredFile], *others: str) -> str:
    described = (f"{name} {files[name].size} {files[name].checksum}" for name in sorted(files))
    return digest([*described, *others])[:20]


def answers_in(folder: Path, files: Mapping[str, StoredFile], *, has_receipt: bool = False) -> str:
    """Outputs, the names of notebooks, blank lines and spaces at the end of a line make no difference."""
    parts = set()
    for name, file in files.items():
        try:
            cells = read_notebook(folder / name).cells
            lines = [line.rstrip() for cell in cells for line in cell.source.splitlines()]
            pictures = [json.dumps(cell.attachments, sort_keys=True) for cell in cells if cell.attachments]
            parts.add(digest([*filter(None, lines), *pictures]))
        except (UnreadableNotebook, OSError):
            parts.add("" if has_receipt and name.endswith(".txt") else f"{name} {file.size} {file.checksum}")
    return digest(sorted(parts))[:20]


def in_order(attempts: Iterable[Attempt]) -> list[Attempt]:
    """The earliest first: as they arrived, except where an attempt is known to be older."""
    ordered: list[Attempt] = []
    for attempt in sorted(attempts, key=lambda each: each.position):
        later = (place for place, other in enumerate(ordered) if _is_made_before(attempt, other))
        ordered.insert(next(later, len(ordered)), attempt)
    return ordered


def _is_made_before(one: Attempt, other: Attempt) -> bool:
    """A worksheet's times come first, as a zip may date its files by the download."""
    given = (each.given_time for each in (one, other))
    times = [each.moment for each in given if each and each.source == "worksheet" and each.moment]
    if len(times) == 2 and times[0] != times[1] and bool(times[0].tzinfo) == bool(times[1].tzinfo):
        return times[0] < times[1]
    return _is_before(one, other)


def is_order_in_doubt(earlier: Attempt, later: Attempt) -> bool:
    """Only a worksheet says that the files which were downloaded last are the older ones."""
    is_by_worksheet = _is_made_before(earlier, later) and not _is_before(earlier, later)
    return is_by_worksheet and earlier.seen > later.seen and earlier.answers != later.answers


def _is_before(one: Attempt | Upload, other: Attempt | Upload) -> bool:
    """By what the source itself says."""
    if one.time and other.time and bool(one.time.tzinfo) == bool(other.time.tzinfo):
        return one.time < other.time
    if one.account.key != other.account.key or one.order is None or other.order is None:
        return False
    return other.is_order_firm and one.order < other.order


def _stamp(time: datetime | None) -> str:
    return "" if time is None else nbgrader_timestamp(time) if time.tzinfo else time.isoformat()


class AttemptStore:
    """Adds uploads to the record in memory. Their files wait in `scratch` until `commit`."""

    def __init__(self, root: Path, scratch: Path, assignment: AssignmentRecord) -> None:
        self.root, self.arriving, self.assignment = root, scratch / "arriving", assignment
        self.now, self.has_changed = datetime.now(UTC), False
        self.by_account: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in assignment.attempts.values():
            self.by_account[attempt.account.key].append(attempt)

    def add(self, upload: Upload, source: str) -> tuple[Attempt, list[Note]]:
        """Also returns the files that it refused. Call `delivered` after the last upload of a source."""
        kept, refused = keep(upload.files)
        attempt = self._known(upload, kept, source)
        if attempt and (self.root / attempt.folders[0]).exists():
            self._confirm(attempt, upload)
            return attempt, refusals(refused)
        arrived = self._signature(upload, kept)
        folder = attempt.folders[0] if attempt else arrived
        refused += self._write(folder, kept)
        self.has_changed = True
        return attempt or self._new(upload, arrived, kept, refusals(refused)), refusals(refused)

    def correct(self, attempt: Attempt, upload: Upload, *, has_new_time: bool) -> list[Note]:
        """The instructor has changed its files or its time. Returns the files that it refused."""
        kept, refused = keep(upload.files)
        if signature(kept) != signature(attempt.files) or not (self.root / attempt.folders[-1]).exists():
            folder = signature(kept, attempt.key)
            refused += self._write(folder, kept)
            attempt.folders += (folder,)
            attempt.files, attempt.typed = _stored(kept), self._typed(folder, kept)
        if has_new_time:
            attempt.given_time = GivenTime(
                source="edit", text=_stamp(upload.time), moment=upload.time, given=self.now
            )
        notes = (*(() if has_new_time else attempt.notes), *upload.notes, *_left_out(refusals(refused)))
        attempt.notes, self.has_changed = tuple(dict.fromkeys(notes)), True
        return refusals(refused)

    def delivered(self, source: str, senders: int = 0) -> None:
        """A delivery that brought nothing new is not recorded."""
        if self.has_changed:
            self.assignment.deliveries.append(Delivery(source=source, taken=self.now, senders=senders))
        self.has_changed = False

    def commit(self) -> None:
        for folder in self.arriving.glob("*"):
            if not (self.root / folder.name).exists():
                self.root.mkdir(parents=True, exist_ok=True)
                folder.rename(self.root / folder.name)

    def is_new(self, upload: Upload) -> bool:
        """Whether it is not stored yet, and is not known to be older than what is."""
        if known := self._known(upload, keep(upload.files)[0], ""):
            return bool(upload.time and not known.time)
        return not any(_is_before(upload, each) for each in self.by_account[upload.account.key])

    def _signature(self, upload: Upload, kept: Mapping[str, ArrivedFile]) -> str:
        return signature(kept, upload.account.key, _stamp(upload.time), upload.secret, upload.clock)

    def _known(self, upload: Upload, kept: Mapping[str, ArrivedFile], source: str) -> Attempt | None:
        """The same files again are a new attempt only if the student has uploaded them again."""
        # Work from the exchange may have been stored while its timestamp could not be read.
        forms = [upload, replace(upload, time=None)] if upload.secret else [upload]
        signatures, stored = (
            {self._signature(each, kept) for each in forms},
            self.by_account[upload.account.key],
        )
        same = [each for each in stored if each.signature in signatures]
        if lms.marks_late(upload.account) and not upload.time:
            return next((each for each in same if each.order == upload.order), None)
        if not same or upload.time or upload.secret:
            return same[-1] if same else None
        latest = in_order(stored)[-1]
        if latest.signature in signatures:
            return latest
        if again := [each for each in same if upload.order is not None and each.order == upload.order]:
            return again[-1]  # The very same download.
        deliveries = self.assignment.deliveries
        is_same_source = latest.delivery < len(deliveries) and deliveries[latest.delivery].source == source
        has_gone_back = is_same_source and not latest.time and not _is_before(upload, latest)
        return None if has_gone_back or _is_before(latest, upload) else same[-1]

    def _confirm(self, attempt: Attempt, upload: Upload) -> None:
        before = attempt.model_copy()
        if upload.time and not attempt.time:
            attempt.time, attempt.notes = upload.time, upload.notes
        elif not attempt.given_time:
            attempt.notes = tuple(dict.fromkeys((*attempt.notes, *upload.notes)))
        if upload.is_order_firm and (not attempt.is_order_firm or _is_before(attempt, upload)):
            attempt.order, attempt.is_order_firm, attempt.replaced = upload.order, True, ""
        if upload.time:
            attempt.is_draft = upload.is_draft
        known = attempt.account
        attempt.account = replace(
            upload.account,
            name=upload.account.name or known.name,
            prefix=upload.account.prefix or known.prefix,
        )
        attempt.is_late, given = upload.is_late, attempt.given_time
        # A download settles a worksheet's doubts: about a later change, and about the order of attempts.
        others = (each.seen for each in self.by_account[upload.account.key])
        is_doubted = given and given.source == "worksheet" and max(given.given, *others) > attempt.seen
        if attempt != before or (is_doubted and not attempt.replaced):
            attempt.seen, self.has_changed = self.now, True

    def _new(
        self, upload: Upload, arrived: str, kept: Mapping[str, ArrivedFile], refused: list[Note]
    ) -> Attempt:
        attempts, files = self.assignment.attempts, _stored(kept)
        said = (
            "account",
            "time",
            "secret",
            "order",
            "is_order_firm",
            "is_late",
            "is_draft",
            "clock",
            "date_line",
        )
        attempt = Attempt(
            key=f"{arrived}-{len(attempts)}" if arrived in attempts else arrived,
            position=len(attempts),
            signature=arrived,
            delivery=len(self.assignment.deliveries),
            seen=self.now,
            folders=(arrived,),
            files=files,
            answers=answers_in(self.arriving / arrived, files, has_receipt=bool(upload.clock)),
            typed=self._typed(arrived, kept),
            notes=(*upload.notes, *_left_out(refused)),
            **{name: getattr(upload, name) for name in said},
        )
        if isinstance(upload, InboundFolder):
            self._judge(attempt, upload)
        attempts[attempt.key] = attempt
        self.by_account[upload.account.key].append(attempt)
        return attempt

    def _judge(self, attempt: Attempt, folder: InboundFolder) -> None:
        """Once, as a later copy of the exchange changes the times and the owners of its folders."""
        attempt.owner, stamp = folder.owner, folder.time
        before = [
            each
            for each in self.by_account[folder.account.key]
            if stamp and stamp in (each.claimed, each.time)
        ]
        if before and folder.touched:
            attempt.time, attempt.claimed = max(folder.touched, before[-1].seen), stamp
            text = "Its folder on the exchange was changed after it had been taken in."
            attempt.notes += (Note(text, attention=True),)
        elif stamp and folder.written and folder.written > stamp + MARGIN:
            attempt.time, attempt.claimed = folder.written, stamp

    def _write(self, name: str, kept: dict[str, ArrivedFile]) -> list[ArrivedFile]:
        """Files that prove to be damaged are taken out of `kept`, and returned."""
        folder, damaged = self.arriving / name, []
        folder.mkdir(parents=True, exist_ok=True)
        for path, file in list(kept.items()):
            try:
                content = file.read()
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
            except Unreadable as cause:
                damaged.append(replace(kept.pop(path), problem=str(cause)))
            except OSError as error:
                if error.errno not in BAD_NAME:
                    raise
                damaged.append(replace(kept.pop(path), problem=f"cannot be stored ({error.strerror})"))
        return damaged

    def _typed(self, folder: str, kept: Mapping[str, ArrivedFile]) -> tuple[Typed, ...]:
        copies = (
            replace(file, read=(self.arriving / folder / name).read_bytes) for name, file in kept.items()
        )
        return tuple(identities(copies))


def _stored(kept: Mapping[str, ArrivedFile]) -> dict[str, StoredFile]:
    return {
        name: StoredFile(size=each.size, checksum=each.checksum, time=each.time)
        for name, each in kept.items()
    }


def _left_out(refused: Iterable[Note]) -> list[Note]:
    return [Note(f"Left out: {each.text}", attention=True) for each in refused]


@dataclass(frozen=True)
class Shown:
    """What a folder in `submitted/` is a copy of."""

    attempt: str
    timestamp: str = ""
    secret: str = ""


@dataclass(frozen=True)
class Edit:
    """A folder in `submitted/` that holds something which was not written from the record."""

    student_id: str
    upload: Upload
    shown: Shown | None  # What it was before.


class SubmittedFolders:
    """`shown.json` says what was written where. It describes these folders, so a restore leaves it alone."""

    def __init__(self, course: Course, name: str) -> None:
        self.course, self.name, self.root = course, name, attempts_folder(course, name)
        self.shown: dict[str, dict[str, Shown]] = {}  # By id, and then by the signature of the content.
        with suppress(
            FileNotFoundError, ValueError, TypeError, AttributeError
        ):  # Then all is taken as edited.
            saved = json.loads((self.root / SHOWN).read_bytes()).items()
            self.shown = {key: {mark: Shown(**each) for mark, each in row.items()} for key, row in saved}
        self.found: dict[str, str] = {}  # By id, the signature of what the folder holds.
        self.edits = list(self._read())
        self.not_stored = {each.student_id for each in self.edits}

    def take(self, edit: Edit, attempt: Attempt | None, store: AttemptStore, reader: Reader) -> None:
        """As a correction of the attempt, or else as new work."""
        upload = replace(edit.upload, files=tuple(reader.unzipped(list(edit.upload.files))))
        if attempt:
            has_new_time = bool(upload.time) and _stamp(upload.time) != (edit.shown and edit.shown.timestamp)
            refused = store.correct(attempt, upload, has_new_time=has_new_time)
        else:
            attempt, refused = store.add(upload, "submitted/")
        if not refused:
            self.not_stored.discard(edit.student_id)
        self.shown[edit.student_id] = {
            self.found[edit.student_id]: Shown(attempt.key, _stamp(upload.time), upload.secret)
        }

    def show(self, wanted: Mapping[str, tuple[Attempt, Shown]], scratch: Path) -> None:
        """By id. The index allows for the old and the new content until all folders are in place."""
        marks = {
            key: signature(attempt.files, each.timestamp, each.secret)
            for key, (attempt, each) in wanted.items()
        }
        after = {key: {marks[key]: each} for key, (_, each) in wanted.items()}
        self._save(self.shown | {key: self.shown.get(key, {}) | new for key, new in after.items()})
        for student_id, found in self.found.items():
            if found != marks.get(student_id):
                self._remove(student_id, scratch)
        for student_id, (attempt, each) in wanted.items():
            if self.found.get(student_id) != marks[student_id] and (self.root / attempt.folders[-1]).exists():
                self._write(student_id, attempt, each, scratch)
        self._save(after)
        self.found, self.not_stored = (
            {key: each for key, each in marks.items() if self.course.submitted(key, self.name).exists()},
            set(),
        )

    def _read(self) -> Iterator[Edit]:
        """By inode, as a disk that ignores case may list a folder under another spelling than ours."""
        listed, seen = sorted(path.name for path in (self.course.workdir / "submitted").glob("*")), set()
        stamps = stamp_format(self.course)
        for student_id in dict.fromkeys([*self.shown, *listed]):
            folder = self.course.submitted(student_id, self.name)
            if not folder.is_dir() or (inode := folder.lstat().st_ino or student_id) in seen:
                continue
            seen.add(inode)
            upload = from_folder(student_id, files_in(folder), stamps=stamps)
            kept, refused = keep(upload.files)
            odd = (each.text for each in (*upload.notes, *refusals(refused)))
            self.found[student_id] = signature(kept, _stamp(upload.time), upload.secret, *odd)
            if self.found[student_id] not in (shown := self.shown.get(student_id, {})):
                yield Edit(student_id, upload, next(reversed(shown.values()), None))

    def _save(self, shown: dict[str, dict[str, Shown]]) -> None:
        self.shown = shown
        write_if_changed(self.root / SHOWN, json.dumps(shown, default=vars).encode())

    def _remove(self, student_id: str, scratch: Path) -> None:
        place = self.root / "set-aside" if student_id in self.not_stored else scratch
        place.mkdir(exist_ok=True)
        folder = self.course.submitted(student_id, self.name)
        folder.rename(Path(tempfile.mkdtemp(prefix=f"{student_id}-", dir=place), self.name))
        with suppress(OSError):  # It stays if it holds other assignments.
            folder.parent.rmdir()

    def _write(self, student_id: str, attempt: Attempt, shown: Shown, scratch: Path) -> None:
        draft, folder = scratch / "showing", self.course.submitted(student_id, self.name)
        shutil.copytree(self.root / attempt.folders[-1], draft)
        for name, text in ((TIMESTAMP, shown.timestamp), (SECRET, shown.secret)):
            if text:
                (draft / name).write_bytes(text.encode())
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(folder)
