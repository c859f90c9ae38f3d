"""The stored attempts: their files in `intake/ASSIGNMENT/`, their order, and their copies in `submitted/`.

An attempt's folder is whole before the record names it, and never changes.
"""

import errno
import json
import posixpath
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from autograder import lms
from autograder.base.files import digest, write_if_changed
from autograder.base.moments import nbgrader_timestamp
from autograder.base.names import folded, safe_name
from autograder.core.course import Course
from autograder.core.exchange import SECRET, TIMESTAMP, StampFormat
from autograder.core.model import Note, grouped
from autograder.core.notebook_file import UnreadableNotebook, read_notebook
from autograder.core.record import AssignmentRecord, Attempt, Delivery, GivenTime, StoredFile
from autograder.grading.intake import download
from autograder.grading.intake.download import ArrivedFile, Unreadable, Upload, identities, refusals
from autograder.lms.deadlines import Deadline

MAX_FILES, MAX_BYTES = 2000, 500_000_000  # Of one upload.
MAX_STORED_PATH = 130  # Characters. With the work folder before it, Windows allows 260.
MARGIN = timedelta(minutes=5)  # For copying onto the exchange, and for two clocks that differ.
BAD_NAME = (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ, errno.ENOENT)  # Windows gives the last.
SHOWN = "shown.json"
Usable = dict[str, ArrivedFile]  # By the name under which each is stored.


def attempts_folder(course: Course, name: str) -> Path:
    return course.workdir / "intake" / name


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


def usable_in(files: Sequence[ArrivedFile]) -> tuple[Usable, list[ArrivedFile]]:
    """The files to store, by names that every disk can tell apart, and those that are refused."""
    usable, refused = Usable(), [file for file in files if file.problem and not file.clutter]
    sound, taken, size = (each for each in files if each.is_file), dict[str, str](), 0
    for file in sorted(sound, key=lambda each: (not each.is_notebook, len(each.parts), each.parts)):
        if len(usable) >= MAX_FILES or size + file.size > MAX_BYTES:
            problem = f"is past one student's limit of {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB"
            refused.append(replace(file, problem=problem))
        else:
            size += file.size
            usable[_free_name(_shortened(file.parts), taken)] = file
    return dict(sorted(usable.items())), refused


def _shortened(parts: Sequence[str]) -> Sequence[str]:
    """Files that lay side by side stay so."""
    *folders, name = parts
    if len(folder := "/".join(folders)) > MAX_STORED_PATH // 2:
        folder = f"{safe_name(folders[-1])[:20]}~{zlib.crc32(folder.encode(errors='replace')):08x}"
        folders = [folder]
    room = (MAX_STORED_PATH - len(folder)) // 2
    return [*folders, name if len(name) <= 2 * room else f"{name[: room - 1]}~{name[-room:]}"]


def _free_name(parts: Sequence[str], taken: dict[str, str]) -> str:
    """`taken` holds each path in use, by its folded form. A folder's path ends with a slash."""
    # A student's own timestamp.txt is stored, but not where nbgrader would believe it.
    taken |= {TIMESTAMP: TIMESTAMP, SECRET: SECRET}
    path = ""
    for position, part in enumerate(map(safe_name, parts), 1):
        (stem, suffix), ending, copies = posixpath.splitext(part), "/" * (position < len(parts)), 1
        while (holder := taken.get(folded(path + part))) and not (ending and holder.endswith("/")):
            copies += 1
            part = f"{stem[:24]}~{copies}{suffix[:10]}"
        path = taken.setdefault(folded(path + part), path + part + ending)
    return path


def _signature(files: Usable | Mapping[str, StoredFile], *others: str) -> str:
    described = (f"{name} {files[name].size} {files[name].checksum}" for name in sorted(files))
    return digest([*described, *others])[:20]


def _signature_of(upload: Upload, usable: Usable) -> str:
    return _signature(usable, upload.account.key, _stamp(upload.time), upload.secret, upload.clock)


def _stamp(time: datetime | None) -> str:
    return "" if time is None else nbgrader_timestamp(time) if time.tzinfo else time.isoformat()


# Which of two uploads was made first.


def in_order(attempts: Iterable[Attempt]) -> list[Attempt]:
    """The earliest first: as they arrived, except where an attempt is known to be older.

    A worksheet's times come before all else, as a zip may date its files by the download.
    """
    ordered: list[Attempt] = []
    for one in sorted(attempts, key=lambda each: each.position):
        later = (
            place
            for place, other in enumerate(ordered)
            if is_listed_before(one, other) or (_is_before(one, other) and not is_listed_before(other, one))
        )
        ordered.insert(next(later, len(ordered)), one)
    return ordered


def is_order_in_doubt(earlier: Attempt, later: Attempt) -> bool:
    """Only a worksheet says that the files which were downloaded last are the older ones."""
    is_by_worksheet = is_listed_before(earlier, later) and not _is_before(earlier, later)
    return is_by_worksheet and earlier.seen > later.seen and earlier.answers != later.answers


def is_listed_before(one: Attempt, other: Attempt) -> bool:
    """By the times that worksheets gave them."""
    return bool(_is_earlier(one.worksheet_time, other.worksheet_time))


def _is_before(one: Attempt | Upload, other: Attempt | Upload) -> bool:
    """By what the source itself says."""
    if (is_earlier := _is_earlier(one.time, other.time)) is not None:
        return is_earlier
    if one.account.key != other.account.key or one.order is None or other.order is None:
        return False
    return other.is_order_firm and one.order < other.order


def _is_earlier(one: datetime | None, other: datetime | None) -> bool | None:
    """None if they cannot be compared."""
    return one < other if one and other and bool(one.tzinfo) == bool(other.tzinfo) else None


class AttemptStore:
    """Adds uploads and their times to the record in memory. Their files wait in `scratch` until `commit`."""

    def __init__(self, root: Path, scratch: Path, assignment: AssignmentRecord) -> None:
        self.root, self.arriving, self.assignment = root, scratch / "arriving", assignment
        self.now, self.has_changed = datetime.now(UTC), False
        self.by_account = grouped(assignment.attempts.values(), lambda each: each.account.key)

    def add(self, upload: Upload, source: str) -> tuple[Attempt, list[Note]]:
        """Also returns the files that it refused. Call `delivered` after the last upload of a source."""
        usable, refused = usable_in(upload.files)
        attempt, signature = self._known(upload, usable, source), _signature_of(upload, usable)
        if attempt and (self.root / attempt.folders[0]).exists():
            self._confirm(attempt, upload)
        else:
            refused += self._write(attempt.folders[0] if attempt else signature, usable)
        return attempt or self._new(upload, signature, usable, refused), refusals(refused)

    def correct(self, attempt: Attempt, upload: Upload, *, has_new_time: bool) -> list[Note]:
        """The instructor has changed its files or its time. Returns the files that it refused."""
        usable, refused = usable_in(upload.files)
        if _signature(usable) != _signature(attempt.files) or not (self.root / attempt.folders[-1]).exists():
            attempt.folders += (_signature(usable, attempt.key),)
            refused += self._write(attempt.folders[-1], usable)
            attempt.files, attempt.typed = _stored(usable), tuple(identities(usable.values()))
        if has_new_time:
            edited = GivenTime(source="edit", text=_stamp(upload.time), moment=upload.time, given=self.now)
            attempt.given_time, attempt.notes = edited, ()
        attempt.notes = tuple(dict.fromkeys((*attempt.notes, *_notes(upload, refused))))
        self.has_changed = True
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
        if known := self._known(upload, usable_in(upload.files)[0], ""):
            return bool(upload.time and not known.time)
        return not any(_is_before(upload, each) for each in self.by_account[upload.account.key])

    def _known(self, upload: Upload, usable: Usable, source: str) -> Attempt | None:
        """The same files again are a new attempt only if the student may have uploaded them again."""
        # Work from the exchange may have been stored while its timestamp could not be read.
        forms = [upload, replace(upload, time=None)] if upload.secret else [upload]
        signatures = {_signature_of(each, usable) for each in forms}
        stored = self.by_account[upload.account.key]
        same = [each for each in stored if each.signature in signatures]
        again = [each for each in same if each.order == upload.order]
        if lms.marks_late(upload.account) and not upload.time:
            return again[0] if again else None
        if not same or upload.time or upload.secret:
            return same[-1] if same else None
        if (latest := in_order(stored)[-1]).signature in signatures:
            return latest
        if again and upload.order is not None:
            return again[-1]  # The very same download.
        deliveries = self.assignment.deliveries
        is_same_source = latest.delivery < len(deliveries) and deliveries[latest.delivery].source == source
        has_gone_back = is_same_source and not latest.time and not _is_before(upload, latest)
        return None if has_gone_back or _is_before(latest, upload) else same[-1]

    def _confirm(self, attempt: Attempt, upload: Upload) -> None:
        before, old, new = attempt.model_copy(), attempt.account, upload.account
        if upload.time and not attempt.time:
            attempt.time, attempt.notes = upload.time, upload.notes
        elif not attempt.given_time:
            attempt.notes = tuple(dict.fromkeys((*attempt.notes, *upload.notes)))
        if upload.is_order_firm and (not attempt.is_order_firm or _is_before(attempt, upload)):
            attempt.order, attempt.is_order_firm, attempt.replaced = upload.order, True, ""
        if upload.time:
            attempt.is_draft = upload.is_draft
        attempt.account = replace(new, name=new.name or old.name, prefix=new.prefix or old.prefix)
        attempt.is_late, given = upload.is_late, attempt.given_time
        # A download settles a worksheet's doubts: about a later change, and about the order of attempts.
        others = (each.seen for each in self.by_account[new.key])
        is_doubted = given and given.source == "worksheet" and max(given.given, *others) > attempt.seen
        if attempt != before or (is_doubted and not attempt.replaced):
            attempt.seen, self.has_changed = self.now, True

    def _new(self, upload: Upload, signature: str, usable: Usable, refused: Sequence[ArrivedFile]) -> Attempt:
        attempts, own = self.assignment.attempts, self.by_account[upload.account.key]
        files, stamp = _stored(usable), upload.time
        attempt = Attempt(
            **{name: each for name, each in vars(upload).items() if name not in ("files", "notes")},
            files=files,
            notes=_notes(upload, refused),
            key=f"{signature}-{len(attempts)}" if signature in attempts else signature,
            position=len(attempts),
            signature=signature,
            delivery=len(self.assignment.deliveries),
            seen=self.now,
            folders=(signature,),
            answers=answers_in(self.arriving / signature, files, has_receipt=bool(upload.clock)),
            typed=tuple(identities(usable.values())),
        )
        # A folder on the exchange is judged once, as a later copy changes its times and its owner.
        if stamp and upload.touched and upload.written:
            if before := [each for each in own if stamp in (each.claimed, each.time)]:
                attempt.time, attempt.claimed = max(upload.touched, before[-1].seen), stamp
                text = "Its folder on the exchange was changed after it had been taken in."
                attempt.notes += (Note(text, attention=True),)
            elif upload.written > stamp + MARGIN:
                attempt.time, attempt.claimed = upload.written, stamp
        attempts[attempt.key] = attempt
        own.append(attempt)
        return attempt

    def _write(self, folder: str, usable: Usable) -> list[ArrivedFile]:
        """`usable` then holds the copies. Files that prove to be damaged are taken out, and returned."""
        (self.arriving / folder).mkdir(parents=True, exist_ok=True)
        self.has_changed, damaged = True, []
        for name, file in list(usable.items()):
            try:
                content, copy = file.read(), self.arriving / folder / name
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
                usable[name] = replace(file, read=copy.read_bytes)
            except Unreadable as cause:
                damaged.append(replace(usable.pop(name), problem=str(cause)))
            except OSError as error:
                if error.errno not in BAD_NAME:
                    raise
                damaged.append(replace(usable.pop(name), problem=f"cannot be stored ({error.strerror})"))
        return damaged


def _stored(usable: Usable) -> dict[str, StoredFile]:
    return {name: StoredFile(**vars(each)) for name, each in usable.items()}


def _notes(upload: Upload, refused: Iterable[ArrivedFile]) -> tuple[Note, ...]:
    return (*upload.notes, *(Note(f"Left out: {each.text}", attention=True) for each in refusals(refused)))


# A sheet has one time for each student, and they may have several uploads.


def give_time(
    uploads: Sequence[Attempt], given: GivenTime, deadline: Deadline, arrived: set[str]
) -> Attempt | None:
    """Returns the upload that it is the time of. `arrived` are those that came with this worksheet."""
    attempt, is_worksheet = uploads[-1], given.source == "worksheet"
    downloaded = [each for each in uploads if each.key in arrived]
    is_older = _is_earlier(given.moment, attempt.worksheet_time) is not False
    if is_worksheet and is_older and downloaded and downloaded[-1] is not attempt:
        attempt = downloaded[-1]
    elif timed := _upload_timed(uploads, given, deadline):
        attempt = timed
    else:
        return None
    before = attempt.given_time
    if before and before.source == "worksheet" and is_worksheet and not attempt.is_draft:
        if _is_earlier(before.moment, given.moment) and attempt.seen <= before.given:
            attempt.replaced = given.text  # The time has moved on, and the files were not downloaded since.
            return attempt
        given.earliest = min(filter(None, (before.earliest, before.moment)), default=None)
    if not before or (before.text, before.source) != (given.text, given.source):
        attempt.given_time = given
    return attempt


def _upload_timed(uploads: Sequence[Attempt], given: GivenTime, deadline: Deadline) -> Attempt | None:
    """The latest, unless the time is known to be older. None if an earlier upload has this time already."""
    (*earlier, latest), time, due = uploads, deadline.in_zone(given.moment), deadline.due
    is_on_time = bool(time and due and time <= due)
    for each in earlier:
        had = each.given_time
        if given.moment and had and had.moment == given.moment and each.answers != latest.answers:
            is_after_download = had.source == "worksheet" and time and each.seen < time <= had.given
            if not (is_after_download or (due and latest.is_late and not each.is_late and not is_on_time)):
                return None
            # The sheet had been newer than the files, and now the files of that time have come.
            each.given_time = had.model_copy(update={"moment": had.earliest}) if had.earliest else None
    in_time = [each for each in earlier if not each.is_late]
    return in_time[-1] if in_time and latest.is_late and is_on_time else latest


# The copies that nbgrader reads, and that the instructor may edit.


@dataclass(frozen=True)
class Shown:
    """What a folder in `submitted/` is a copy of."""

    attempt: str
    timestamp: str = ""
    secret: str = ""


class SubmittedFolders:
    """`shown.json` says what was written where. It describes these folders, so a restore leaves it alone.

    All its tables are by student id.
    """

    def __init__(self, course: Course, name: str) -> None:
        self.course, self.name, self.root = course, name, attempts_folder(course, name)
        self.shown: dict[str, dict[str, Shown]] = {}  # And then by the signature of the content.
        with suppress(FileNotFoundError, ValueError, TypeError, AttributeError):  # Then all seems edited.
            saved = json.loads((self.root / SHOWN).read_bytes()).items()
            self.shown = {key: {mark: Shown(**each) for mark, each in row.items()} for key, row in saved}
        self.found: dict[str, str] = {}  # The signature of what the folder holds.
        self.edits: dict[str, Upload] = {}  # What it holds, if that was not written from the record.
        listed = sorted(path.name for path in (course.workdir / "submitted").glob("*"))
        stamps, seen = StampFormat.of(course), set()
        for student_id in dict.fromkeys([*self.shown, *listed]):
            folder = course.submitted(student_id, name)
            # By inode, as a disk that ignores case may list a folder under another spelling than ours.
            if folder.is_dir() and (inode := folder.lstat().st_ino or student_id) not in seen:
                seen.add(inode)
                self._read(student_id, download.from_folder(student_id, download.files_in(folder), stamps))

    def last_shown(self, student_id: str) -> Shown | None:
        return next(reversed(self.shown.get(student_id, {}).values()), None)

    def take(self, folder: str, shown: Shown | None, store: AttemptStore, reader: download.Reader) -> None:
        """An edit corrects the attempt that was shown. A folder that nbgrader has collected is new work."""
        upload = replace(self.edits[folder], files=tuple(reader.unzipped(self.edits[folder].files)))
        stamp, attempts = _stamp(upload.time), store.assignment.attempts
        if shown and upload.secret in ("", shown.secret) and (attempt := attempts.get(shown.attempt)):
            refused = store.correct(attempt, upload, has_new_time=stamp not in ("", shown.timestamp))
        else:
            attempt, refused = store.add(upload, "submitted/")
        if not refused:
            del self.edits[folder]
        self.shown[folder] = {self.found[folder]: Shown(attempt.key, stamp, upload.secret)}

    def show(self, wanted: Mapping[str, Shown], attempts: Mapping[str, Attempt], scratch: Path) -> None:
        """The index allows for the old and the new content until all folders are in place."""
        marks = {
            key: _signature(attempts[each.attempt].files, each.timestamp, each.secret)
            for key, each in wanted.items()
        }
        after = {key: {marks[key]: each} for key, each in wanted.items()}
        self._save(self.shown | {key: self.shown.get(key, {}) | new for key, new in after.items()})
        for student_id, found in list(self.found.items()):
            if found != marks.get(student_id):
                self._remove(student_id, self.root / "set-aside" if student_id in self.edits else scratch)
        for student_id, each in wanted.items():
            stored = self.root / attempts[each.attempt].folders[-1]
            if student_id not in self.found and stored.exists():
                self._write(student_id, Path(shutil.copytree(stored, scratch / "showing")), each)
                self.found[student_id] = marks[student_id]
        self._save(after)
        self.edits = {}

    def _read(self, student_id: str, upload: Upload) -> None:
        usable, refused = usable_in(upload.files)
        odd = (each.text for each in (*upload.notes, *refusals(refused)))
        self.found[student_id] = _signature(usable, _stamp(upload.time), upload.secret, *odd)
        if self.found[student_id] not in self.shown.get(student_id, {}):
            self.edits[student_id] = upload

    def _save(self, shown: dict[str, dict[str, Shown]]) -> None:
        self.shown = shown
        write_if_changed(self.root / SHOWN, json.dumps(shown, default=vars).encode())

    def _remove(self, student_id: str, place: Path) -> None:
        place.mkdir(exist_ok=True)
        folder = self.course.submitted(student_id, self.name)
        folder.rename(Path(tempfile.mkdtemp(prefix=f"{student_id}-", dir=place), self.name))
        del self.found[student_id]
        with suppress(OSError):  # It stays if it holds other assignments.
            folder.parent.rmdir()

    def _write(self, student_id: str, draft: Path, shown: Shown) -> None:
        for name, text in ((TIMESTAMP, shown.timestamp), (SECRET, shown.secret)):
            if text:
                (draft / name).write_bytes(text.encode())
        folder = self.course.submitted(student_id, self.name)
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(folder)
