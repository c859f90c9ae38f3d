"""The files that arrive: reading them from folders and zips, and which of one student's are kept."""

import os
import posixpath
import re
import stat
import zipfile
import zlib
from collections import defaultdict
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
from autograder.base.moments import parse_moment
from autograder.base.names import folded, safe_name
from autograder.base.text_files import decoded
from autograder.core.course import QUIET, Course
from autograder.core.model import FOLDER, Account, Note
from autograder.core.notebook_file import HEAD_BYTES, Typed, looks_like_notebook, typed_in
from autograder.lms.class_list import ClassList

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
class ArrivedFile:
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

    @property
    def may_be_work(self) -> bool:
        return self.is_notebook or self.parts[-1].lower().endswith((".zip", ".rar", ".7z", ".pdf", ".py"))

    def text(self) -> str:
        """Empty if it cannot be read. Storing the file is what reports that."""
        try:
            return decoded(self.read()) if self.is_file else ""
        except Unreadable:
            return ""

    def below(self, levels: int = 1) -> "ArrivedFile":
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

    def download(self, path: Path, skip: Path) -> list[ArrivedFile]:
        if path.is_dir():
            return self.unzipped(files_in(path, skip))
        if not zipfile.is_zipfile(path) or _is_notebook(path.name):
            file = on_disk(path, (path.name,))
            if file.is_notebook:
                return [file]
        try:
            return self.unzipped(self._members(path, ArrivedFile((), ""), list(DOWNLOAD_LIMIT)))
        except Unreadable as cause:
            raise CourseError(f"{path} {cause}. Give a whole zip, a folder or a notebook.") from None

    def unzipped(
        self, files: list[ArrivedFile], depth: int = 1, allowance: list[int] | None = None
    ) -> list[ArrivedFile]:
        """A zip with no notebook in it stays whole: it may be data that the notebook reads."""
        found = []
        for file in files:
            if not (file.is_file and file.parts[-1].lower().endswith(".zip")):
                found.append(file)
                continue
            try:
                if depth > MAX_NESTING:
                    raise Unreadable(f"is a zip nested more than {MAX_NESTING} deep")
                left = allowance or list(INNER_ZIP_LIMIT)
                inside = self.unzipped(self._members(self._copy(file), file, left), depth + 1, left)
                found += inside if any(each.is_notebook or each.problem for each in inside) else [file]
            except Unreadable as cause:
                found.append(replace(file, problem=str(cause)))
        return found

    def _copy(self, file: ArrivedFile) -> Path:
        self.copies += 1
        path = self.scratch / f"{self.copies}.zip"
        path.write_bytes(file.read())
        return path

    def _open(self, path: Path) -> zipfile.ZipFile:
        if path not in self.archives:
            if len(self.archives) > 32:  # A class has more zips than a process may have open files.
                self.close()
            self.archives[path] = zipfile.ZipFile(path)
        return self.archives[path]

    def _members(self, path: Path, parent: ArrivedFile, allowance: list[int]) -> list[ArrivedFile]:
        try:
            members = self._open(path).infolist()
        except (*ZIP_ERRORS, OSError):
            raise Unreadable("is not a zip, or is cut short or damaged") from None
        allowance[0] -= len(members)
        allowance[1] -= sum(member.file_size for member in members if member.file_size <= MAX_FILE_BYTES)
        if min(allowance) < 0:
            count, size = INNER_ZIP_LIMIT if parent.parts else DOWNLOAD_LIMIT
            raise Unreadable(f"unpacks to over {count:,} files or {size // 10**9} GB")
        files = []
        for member, name in zip(members, _names(members), strict=True):
            parts = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))
            if re.match(r"[/\\]|[A-Za-z]:[/\\]", name) and parts:
                parts = ("..", *parts)
            if parts:
                file = ArrivedFile(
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
                if file.is_file and not file.is_notebook:
                    with suppress(Unreadable):
                        head = self._read(path, member, HEAD_BYTES)
                        file = replace(file, has_cells=looks_like_notebook(head))
                files.append(file)
        return files

    def _read(self, path: Path, member: zipfile.ZipInfo, size: int | None = None) -> bytes:
        try:
            with self._open(path).open(member) as stream:
                return stream.read(size or member.file_size + 1)
        except (*ZIP_ERRORS, OSError):
            raise Unreadable("is damaged in its zip") from None


def files_in(folder: Path, skip: Path | None = None) -> list[ArrivedFile]:
    files = []
    for file in _walk(folder, (), skip):
        files.append(file)
        if len(files) > DOWNLOAD_LIMIT[0]:
            raise CourseError(f"{folder} holds over {DOWNLOAD_LIMIT[0]:,} files. Is it the right folder?")
    return files


def _walk(folder: Path, parts: tuple[str, ...], skip: Path | None) -> Iterator[ArrivedFile]:
    try:
        children = sorted(os.scandir(folder), key=lambda child: child.name)
    except OSError as error:
        if not parts:
            raise
        yield ArrivedFile((*parts, ""), "/".join(parts), problem=f"cannot be opened ({error.strerror})")
        return
    for child in children:
        path, below = Path(child.path), (*parts, os.fsencode(child.name).decode(errors="replace"))
        if not child.is_dir(follow_symlinks=False) or _is_too_long(below):
            yield on_disk(path, below)
        elif path != skip:
            yield ArrivedFile(below, "/".join(below), is_folder=True)
            if child.name not in CLUTTER:
                yield from _walk(path, below, skip)


def on_disk(path: Path, parts: tuple[str, ...]) -> ArrivedFile:
    file = ArrivedFile(parts, "/".join(parts))
    try:
        status = path.lstat()
        file = replace(file, size=status.st_size, problem=_problem(status.st_mode, status.st_size, parts))
        if not file.is_file:
            return file
        content = path.read_bytes()
    except OSError as error:
        return replace(file, problem=f"cannot be opened ({error.strerror})")
    time = datetime.fromtimestamp(status.st_mtime, UTC)
    file = replace(file, checksum=zlib.crc32(content), has_cells=looks_like_notebook(content[:HEAD_BYTES]))
    return replace(file, time=time, uploaded=time, read=path.read_bytes)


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
        if re.fullmatch(r"20[0-9]{15}", text):  # To the millisecond, in UTC.
            text = f"{text[:8]}T{text[8:14]}Z"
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
MAX_STORED_PATH = 130  # Characters. With the work folder before it, Windows allows 260.


@dataclass(frozen=True)
class Upload:
    """One student's or one group's files, and what the source says about them."""

    account: Account
    files: tuple[ArrivedFile, ...]  # Named as in the student's own folder.
    time: datetime | None = None  # Without a zone, it is in that of deadlines.toml.
    secret: str = ""
    order: float | None = None  # Comparable among one account's uploads.
    is_order_firm: bool = True  # Otherwise the true order may be lower: unpacking can renew a file's date.
    is_late: bool = False
    is_draft: bool = False
    clock: str = ""  # With `date_line`, for `lms.receipt_time`.
    date_line: str = ""
    members: tuple[Account, ...] = ()  # Everyone in the group, where the LMS says so.
    notes: tuple[Note, ...] = ()


@dataclass
class Download:
    """All that one zip, folder, exchange or pull from the LMS holds."""

    uploads: list[Upload] = field(default_factory=list)
    unowned: list[Note] = field(default_factory=list)  # With `attention` if it may be somebody's work.
    class_list: ClassList | None = None
    lms_penalises: bool = False  # The LMS takes a late penalty of its own.


def from_folder(
    student_id: str,
    files: Sequence[ArrivedFile],
    timestamp: str | None = None,
    stamps: StampFormat | None = None,
) -> Upload:
    """A folder that the instructor or nbgrader made, so the timestamp at its top is believed."""
    texts = {file.parts[0]: file for file in files if file.parts in ((TIMESTAMP,), (SECRET,))}
    if timestamp is None and TIMESTAMP in texts:
        timestamp = texts[TIMESTAMP].text()[:MAX_STAMP]
    own = tuple(file for file in files if file.parts not in ((TIMESTAMP,), (SECRET,)))
    secret = texts[SECRET].text()[:MAX_STAMP] if SECRET in texts else ""
    upload = Upload(Account(FOLDER, student_id, given_id=student_id), own, secret=secret)
    return upload if timestamp is None else with_time(upload, timestamp, (stamps or StampFormat()).read)


def with_time(upload: Upload, text: str, read: Callable[[str], datetime]) -> Upload:
    try:
        return replace(upload, time=read(text))
    except ValueError as cause:
        problem = f"The timestamp “{text.strip()[:40]}” {cause}, so no late penalty was applied."
        return replace(upload, notes=(*upload.notes, Note(problem, attention=True)))


def keep(files: Sequence[ArrivedFile]) -> tuple[dict[str, ArrivedFile], list[ArrivedFile]]:
    """The files to store, by names that every disk can tell apart, and those that are refused."""
    refused = [file for file in files if file.problem and not file.clutter]
    kept: dict[str, ArrivedFile] = {}
    taken: dict[str, str] = {}
    size = 0
    for file in sorted(
        (each for each in files if each.is_file),
        key=lambda each: (not each.is_notebook, len(each.parts), each.parts),
    ):
        if len(kept) >= MAX_FILES or size + file.size > MAX_BYTES:
            problem = f"is past one student's limit of {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB"
            refused.append(replace(file, problem=problem))
        else:
            size += file.size
            kept[_free_name(_shortened(file.parts), taken)] = file
    return dict(sorted(kept.items())), refused


def refusals(files: Iterable[ArrivedFile]) -> list[Note]:
    """Many files refused for one reason are listed together."""
    by_problem = defaultdict(list)
    for file in files:
        by_problem[file.problem].append(file)
    notes = []
    for problem, found in by_problem.items():
        if len(found) > 20:
            text = f"{found[0].source} and {len(found) - 1:,} more: Each {problem}."
            notes.append(Note(text, any(each.may_be_work for each in found)))
        else:
            notes += [Note(f"{each.source}: It {problem}.", each.may_be_work) for each in found]
    return notes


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


def identities(files: Iterable[ArrivedFile]) -> list[Typed]:
    """The different names and ids that are typed into these notebooks, the fullest first."""
    found: dict[tuple[str, str], Typed] = {}
    for file in files:
        if file.is_notebook and any(typed := typed_in(file.text())):
            found.setdefault(typed.key, typed)
    return sorted(found.values(), key=lambda typed: (not typed.student_id, not typed.name))
