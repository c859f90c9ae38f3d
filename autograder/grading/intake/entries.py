"""The files that arrive, and which of them are kept."""

import os
import posixpath
import re
import stat
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from functools import partial
from pathlib import Path

from dateutil import tz
from nbgrader.exchange.abc import ExchangeSubmit
from traitlets import TraitError

from autograder.base.errors import CourseError
from autograder.base.moments import nbgrader_timestamp, parse_moment
from autograder.base.names import folded, safe_name
from autograder.base.text_files import decoded
from autograder.core.course import QUIET, Course
from autograder.core.model import Note, Stray
from autograder.core.notebook_file import HEAD_BYTES, Typed, looks_like_notebook, typed_in

# Every file in a folder or a zip, with the zips inside it opened. Nothing is written but scratch.

MAX_FILE_BYTES = 100_000_000
MAX_NESTING = 3  # Zips inside the download.
MAX_PATH_BYTES = 500
DOWNLOAD_LIMIT = (200_000, 20_000_000_000)  # Files, and bytes when unpacked.
INNER_ZIP_LIMIT = (50_000, 1_000_000_000)  # With the zips inside it.
CLUTTER = {
    "__MACOSX",
    ".ipynb_checkpoints",
    "__pycache__",
    ".virtual_documents",
    ".git",
    ".venv",
    ".DS_Store",
    "Thumbs.db",
    "desktop.ini",
}
UTF8_FLAG, ENCRYPTED_FLAG = 0x800, 0x1
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


class Unreadable(Exception):
    """Its text completes the sentence "The file …"."""


@dataclass(frozen=True)
class Entry:
    parts: tuple[str, ...]  # A zip counts as a folder.
    source: str  # Its whole name in the download.
    size: int = 0
    checksum: int = 0  # CRC-32, which a zip gives without being unpacked.
    time: datetime | None = None
    read: Callable[[], bytes] = bytes
    problem: str = ""  # Why it is refused. It completes the sentence "The file …".
    uploaded: datetime | None = None  # Its date in the download, or that of the student's zip around it.
    is_zipped: bool = False  # The download was a zip, so `uploaded` is as the LMS wrote it.
    is_folder: bool = False
    has_cells: bool = False  # Its content is a notebook, whatever its name.

    @property
    def clutter(self) -> str:
        """The name that marks it as something that a computer added."""
        marks = (
            part if part in CLUTTER else "._*" for part in self.parts if part in CLUTTER or part[:2] == "._"
        )
        return next(marks, "")

    @property
    def is_file(self) -> bool:
        return not (self.problem or self.is_folder or self.clutter)

    @property
    def is_notebook(self) -> bool:
        return (self.has_cells or _is_notebook(self.parts[-1])) and not (self.is_folder or self.clutter)

    def text(self) -> str:
        """Empty if it cannot be read. Storing the file is what reports that."""
        try:
            return decoded(self.read()) if self.is_file else ""
        except Unreadable:
            return ""

    def below(self, levels: int = 1) -> "Entry":
        return replace(self, parts=self.parts[levels:] or ("",))


class Reader:
    """Entries can be read for as long as it is open."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.copies = 0
        self.archives: dict[Path, zipfile.ZipFile] = {}

    def close(self) -> None:
        while self.archives:
            self.archives.popitem()[1].close()

    def download(self, path: Path, skip: Path) -> list[Entry]:
        if path.is_dir():
            return self.unzipped(files_in(path, skip))
        if not zipfile.is_zipfile(path) or _is_notebook(path.name):
            entry = _on_disk(path, (path.name,))
            if entry.is_notebook:
                return [entry]
        try:
            return self.unzipped(self._members(path, Entry((), ""), list(DOWNLOAD_LIMIT)))
        except Unreadable as cause:
            raise CourseError(f"{path} {cause}. Give a whole zip, a folder or a notebook.") from None

    def unzipped(
        self, entries: list[Entry], depth: int = 1, allowance: list[int] | None = None
    ) -> list[Entry]:
        """A zip with no notebook in it stays whole: it may be data that the notebook reads."""
        found = []
        for entry in entries:
            if not (entry.is_file and entry.parts[-1].lower().endswith(".zip")):
                found.append(entry)
                continue
            try:
                if depth > MAX_NESTING:
                    raise Unreadable(f"is a zip nested more than {MAX_NESTING} deep")
                left = allowance or list(INNER_ZIP_LIMIT)
                inside = self.unzipped(self._members(self._copy(entry), entry, left), depth + 1, left)
                found += inside if any(each.is_notebook or each.problem for each in inside) else [entry]
            except Unreadable as cause:
                found.append(replace(entry, problem=str(cause)))
        return found

    def _copy(self, entry: Entry) -> Path:
        self.copies += 1
        path = self.scratch / f"{self.copies}.zip"
        path.write_bytes(entry.read())
        return path

    def _open(self, path: Path) -> zipfile.ZipFile:
        if path not in self.archives:
            if len(self.archives) > 32:  # A class has more zips than a process may have open files.
                self.close()
            self.archives[path] = zipfile.ZipFile(path)
        return self.archives[path]

    def _members(self, path: Path, parent: Entry, allowance: list[int]) -> list[Entry]:
        try:
            members = self._open(path).infolist()
        except (*ZIP_ERRORS, OSError):
            raise Unreadable("is not a zip, or is cut short or damaged") from None
        allowance[0] -= len(members)
        allowance[1] -= sum(member.file_size for member in members if member.file_size <= MAX_FILE_BYTES)
        if min(allowance) < 0:
            files, size = INNER_ZIP_LIMIT if parent.parts else DOWNLOAD_LIMIT
            raise Unreadable(f"unpacks to over {files:,} files or {size // 10**9} GB")
        entries = []
        for member, name in zip(members, _names(members), strict=True):
            parts = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))
            if re.match(r"[/\\]|[A-Za-z]:[/\\]", name) and parts:
                parts = ("..", *parts)
            if parts:
                entry = Entry(
                    (*parent.parts, *parts),
                    f"{parent.source}/{name}" if parent.source else name,
                    member.file_size,
                    member.CRC,
                    _zip_time(member),
                    partial(self._read, path, member),
                    _zip_problem(member, parts),
                    uploaded=parent.uploaded or _zip_time(member),
                    is_zipped=parent.is_zipped or not parent.parts,
                    is_folder=name.endswith(("/", "\\")),
                )
                if entry.is_file and not entry.is_notebook:
                    with suppress(Unreadable):
                        head = self._read(path, member, HEAD_BYTES)
                        entry = replace(entry, has_cells=looks_like_notebook(head))
                entries.append(entry)
        return entries

    def _read(self, path: Path, member: zipfile.ZipInfo, size: int | None = None) -> bytes:
        try:
            with self._open(path).open(member) as stream:
                return stream.read(size or member.file_size + 1)
        except (*ZIP_ERRORS, OSError):
            raise Unreadable("is damaged in its zip") from None


def files_in(folder: Path, skip: Path | None = None) -> list[Entry]:
    entries = []
    for entry in _walk(folder, (), skip):
        entries.append(entry)
        if len(entries) > DOWNLOAD_LIMIT[0]:
            raise CourseError(f"{folder} holds over {DOWNLOAD_LIMIT[0]:,} files. Is it the right folder?")
    return entries


def _walk(folder: Path, parts: tuple[str, ...], skip: Path | None) -> Iterator[Entry]:
    try:
        children = sorted(os.scandir(folder), key=lambda child: child.name)
    except OSError as error:
        if not parts:
            raise
        yield Entry((*parts, ""), "/".join(parts), problem=f"cannot be opened ({error.strerror})")
        return
    for child in children:
        path, below = Path(child.path), (*parts, os.fsencode(child.name).decode(errors="replace"))
        if not child.is_dir(follow_symlinks=False) or _is_too_long(below):
            yield _on_disk(path, below)
        elif path != skip:
            yield Entry(below, "/".join(below), is_folder=True)
            if child.name not in CLUTTER:
                yield from _walk(path, below, skip)


def _on_disk(path: Path, parts: tuple[str, ...]) -> Entry:
    status = path.lstat()
    entry = Entry(
        parts, "/".join(parts), status.st_size, problem=_problem(status.st_mode, status.st_size, parts)
    )
    if not entry.is_file:
        return entry
    try:
        content = path.read_bytes()
    except OSError as error:
        return replace(entry, problem=f"cannot be opened ({error.strerror})")
    time = datetime.fromtimestamp(status.st_mtime, UTC)
    entry = replace(entry, checksum=zlib.crc32(content), has_cells=looks_like_notebook(content[:HEAD_BYTES]))
    return replace(entry, time=time, uploaded=time, read=path.read_bytes)


def _problem(mode: int, size: int, parts: tuple[str, ...]) -> str:
    if _is_too_long(parts):
        return f"has a path of over {MAX_PATH_BYTES} bytes"
    if stat.S_IFMT(mode) not in (0, stat.S_IFREG, stat.S_IFDIR):
        return "is a link or a device, not a file"
    return f"is over {MAX_FILE_BYTES // 10**6} MB" if size > MAX_FILE_BYTES else ""


def _zip_problem(member: zipfile.ZipInfo, parts: tuple[str, ...]) -> str:
    if ".." in parts:
        return "points outside its folder"
    if member.flag_bits & ENCRYPTED_FLAG:
        return "is locked with a password"
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed by an unusual method; unpack the zip and give the folder"
    return _problem(member.external_attr >> 16, member.file_size, parts)


def _names(members: list[zipfile.ZipInfo]) -> list[str]:
    """Without the UTF-8 flag, names are in whatever encoding the computer that zipped them used."""
    legacy = [each for each in members if not each.flag_bits & UTF8_FLAG]
    raw = (each.orig_filename.replace("\n", "_").encode("cp437") for each in legacy)
    names = dict(zip(legacy, decoded(b"\n".join(raw)).split("\n"), strict=False))
    return [names.get(each, each.filename) for each in members]


def _zip_time(member: zipfile.ZipInfo) -> datetime | None:
    """A zip's clock has no zone. It serves only to compare files."""
    try:
        return datetime(*member.date_time, tzinfo=UTC)
    except ValueError:
        return None


def _is_too_long(parts: tuple[str, ...]) -> bool:
    return len("/".join(parts).encode(errors="replace")) > MAX_PATH_BYTES


def _is_notebook(name: str) -> bool:
    """Browsers and mail programs add `.txt` or `.json`."""
    return bool(re.search(r"\.ipynb(\.txt|\.json)?$", name, re.IGNORECASE))


# Timestamps as a course's exchange writes them, by its `Exchange.timezone` and `timestamp_format`.

SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y"}  # strptime lacks them.


@dataclass(frozen=True)
class StampFormat:
    zone: tzinfo = UTC
    pattern: str = ""

    def read(self, text: str) -> datetime:
        """An abbreviation such as CST is read as the zone's own. Other text with no zone is in UTC."""
        text = text.strip()
        pattern = re.sub("%[FTRD]", lambda found: SHORTHANDS[found[0]], self.pattern)
        names = re.findall(r"[A-Za-z]{2,5}|[+-]\d{2,4}", text) if "%Z" in pattern else [""]
        for name in names if re.search("%[HIXc]", pattern) else ():
            with suppress(ValueError):
                if moment := self._in_zone(datetime.strptime(text, pattern.replace("%Z", name)), name):
                    return moment
        rest, _, name = text.rpartition(" ")
        with suppress(ValueError):
            if name.isalpha() and (moment := self._in_zone(parse_moment(rest), name)):
                return moment
        moment = parse_moment(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC)

    def _in_zone(self, local: datetime, name: str) -> datetime | None:
        """When clocks go back, the abbreviation tells the two readings of that hour apart."""
        readings = (
            [local] if local.tzinfo else [local.replace(tzinfo=self.zone, fold=each) for each in (0, 1)]
        )
        return next((each for each in readings if local.tzinfo or name in ("", each.tzname())), None)


def stamp_format(course: Course) -> StampFormat:
    try:
        exchange = ExchangeSubmit(config=course.config, log=QUIET)
    except TraitError as error:
        raise CourseError(f"nbgrader cannot use the exchange's settings: {error}") from None
    if (zone := tz.gettz(exchange.timezone)) is None:
        raise CourseError(
            f'Exchange.timezone, "{exchange.timezone}", is not known. Use a name such as "Asia/Taipei".'
        )
    return StampFormat(zone, exchange.timestamp_format)


# One student's files as they arrived, and which of them are kept.

MAX_FILES = 2000
MAX_BYTES = 500_000_000
MAX_STAMP = 1000  # Characters of a timestamp or a secret.
TIMESTAMP, SECRET = "timestamp.txt", "submission_secret.txt"
FOLDER, TYPED, UNSIGNED = "folder", "typed", "unsigned"  # The kinds of sender that are not an LMS.


@dataclass(frozen=True)
class Sender:
    """Someone as one source knows them. One student may be several senders, never the reverse."""

    kind: str
    account: str
    name: str = ""
    given_id: str = ""  # The id to use if the roster has none.
    prefix: str = ""  # Of their feedback files.

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.account}"

    @property
    def is_from_lms(self) -> bool:
        return self.kind not in (FOLDER, TYPED, UNSIGNED)


@dataclass(frozen=True)
class Facts:
    """What the source says about one submission."""

    timestamp: str = ""  # As nbgrader writes it.
    secret: str = ""
    order: float | None = None  # Comparable among one sender's submissions.
    is_order_firm: bool = True  # Otherwise the true order may be lower: unpacking can renew a file's date.
    is_late: bool = False
    clock: str = ""  # Blackboard's, without a zone.
    date_line: str = ""  # From Blackboard's receipt.
    is_by_hand: bool = False  # Found in the work folder, where it overrules what was there.


@dataclass(frozen=True)
class Delivery:
    sender: Sender
    entries: tuple[Entry, ...]  # Named as in the student's own folder.
    facts: Facts = field(default_factory=Facts)
    notes: tuple[Note, ...] = ()


def from_folder(
    student_id: str, entries: Sequence[Entry], timestamp: str | None = None, stamps: StampFormat | None = None
) -> Delivery:
    """A folder that the instructor or nbgrader made, so the timestamp at its top is believed."""
    texts = {entry.parts[0]: entry for entry in entries if entry.parts in ((TIMESTAMP,), (SECRET,))}
    if timestamp is None and TIMESTAMP in texts:
        timestamp = texts[TIMESTAMP].text()[:MAX_STAMP]
    facts, notes = Facts(secret=texts[SECRET].text()[:MAX_STAMP] if SECRET in texts else ""), []
    if timestamp is not None:
        try:
            moment = (stamps or StampFormat()).read(timestamp)
            facts = replace(facts, timestamp=nbgrader_timestamp(moment))
        except ValueError as cause:
            text = f"The timestamp “{timestamp.strip()[:40]}” {cause}, so no late penalty was applied."
            notes.append(Note(text, attention=True))
    files = tuple(entry for entry in entries if entry.parts not in ((TIMESTAMP,), (SECRET,)))
    return Delivery(Sender(FOLDER, student_id, given_id=student_id), files, facts, tuple(notes))


def keep(entries: Sequence[Entry]) -> tuple[dict[str, Entry], list[Entry]]:
    """The files to store, by names that every disk can tell apart, and those that are refused."""
    refused = [entry for entry in entries if entry.problem and not entry.clutter]
    kept: dict[str, Entry] = {}
    taken: dict[str, str] = {}
    size = 0
    for entry in sorted(
        (each for each in entries if each.is_file),
        key=lambda each: (not each.is_notebook, len(each.parts), each.parts),
    ):
        if len(kept) >= MAX_FILES or size + entry.size > MAX_BYTES:
            problem = f"is past one student's limit of {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB"
            refused.append(replace(entry, problem=problem))
        else:
            size += entry.size
            kept[_free_name(entry.parts, taken)] = entry
    return dict(sorted(kept.items())), refused


def refusals(entries: Iterable[Entry]) -> list[Stray]:
    """Many files refused for one reason are listed together."""
    entries = list(entries)
    counts = Counter(entry.problem for entry in entries)
    strays: dict[str, Stray] = {}
    for entry in entries:
        if (count := counts[entry.problem]) > 20:
            strays.setdefault(
                entry.problem, Stray(f"{entry.source} and {count - 1:,} more", f"Each {entry.problem}.")
            )
        else:
            strays[entry.source] = Stray(entry.source, f"It {entry.problem}.")
    return list(strays.values())


def _free_name(parts: Sequence[str], taken: dict[str, str]) -> str:
    """`taken` holds each path in use, by its folded form. A folder's path ends with a slash."""
    path = ""
    for position, part in enumerate(map(safe_name, parts), 1):
        ending = "/" if position < len(parts) else ""
        stem, suffix = posixpath.splitext(part)
        copies = 1
        while True:
            holder = taken.get(folded(path + part))
            # A student's own timestamp.txt is kept, but not where nbgrader would believe it.
            is_reserved = folded(path + part) in (TIMESTAMP, SECRET)
            if not is_reserved and (holder is None or (ending and holder.endswith("/"))):
                break
            copies += 1
            part = f"{stem[:24]}~{copies}{suffix[:10]}"
        path = taken.setdefault(folded(path + part), path + part + ending)
    return path


# The names and ids that are typed into a submission's notebooks.


def identities(entries: Iterable[Entry]) -> list[Typed]:
    """The different things that these files' notebooks say, the fullest first."""
    found: dict[tuple[str, str], Typed] = {}
    for entry in entries:
        if entry.is_notebook and any(typed := typed_in(entry.text())):
            found.setdefault(typed.key, typed)
    return sorted(found.values(), key=lambda typed: (not typed.student_id, not typed.name))
