"""From a zip, a folder, the exchange or the connection to the LMS, to the files that came from each account.

Nothing is written but scratch files, and the cache of a pull.
"""

import os
import re
import stat
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache, partial
from itertools import count, islice
from pathlib import Path

from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, default

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.base.names import id_key, spellings, squashed, words
from autograder.base.text_files import decoded
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.exchange import MAX_SECRET_BYTES, SECRET, TIMESTAMP, StampFormat, exchange_action
from autograder.core.model import FOLDER, TYPED, UNSIGNED, Account, Note, distinct, grouped, undisputed
from autograder.core.notebook_file import HEAD_BYTES, Typed, looks_like_notebook, typed_in
from autograder.lms.connection import open_paired
from autograder.lms.interface import ClassList, Label, Refused, RemoteFile, Service
from autograder.lms.roster import Enrolled
from autograder.lms.sheets import read_time

EXCHANGE = "the exchange"
KINDS = {FOLDER: "a folder per student", TYPED: "loose notebooks", UNSIGNED: "loose notebooks"}
MAX_FILE_BYTES = 100_000_000
MAX_NESTING = 3  # Zips inside the download.
MAX_PATH_BYTES = 500
DOWNLOAD_LIMIT = (200_000, 20_000_000_000)  # Files, and bytes when unpacked.
INNER_ZIP_LIMIT = (50_000, 1_000_000_000)  # With the zips inside it.
CLUTTER = {"__MACOSX", "._*", ".DS_Store", "Thumbs.db", "desktop.ini"}  # From operating systems.
CLUTTER |= {".ipynb_checkpoints", "__pycache__", ".virtual_documents", ".git", ".venv"}  # From tools.
NOTEBOOK_NAME = re.compile(r"\.ipynb(\.txt|\.json)?$", re.IGNORECASE)  # Browsers and mail add an ending.
UTF8_FLAG, ENCRYPTED_FLAG = 0x800, 0x1
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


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
        marks = ("._*" if part.startswith("._") else part for part in self.parts)
        return next((each for each in marks if each in CLUTTER), "")

    @property
    def is_file(self) -> bool:
        return not (self.problem or self.is_folder or self.clutter)

    @property
    def is_notebook(self) -> bool:
        seems_one = self.has_cells or bool(NOTEBOOK_NAME.search(self.parts[-1]))
        return seems_one and not (self.is_folder or self.clutter)

    @property
    def may_be_work(self) -> bool:
        return self.is_notebook or self.parts[-1].lower().endswith((".zip", ".rar", ".7z", ".pdf", ".py"))

    def text(self) -> str:
        """Empty if it cannot be read. Storing the file is what reports that."""
        with suppress(Unreadable):
            return decoded(self.read()) if self.is_file else ""
        return ""

    def below(self) -> "ArrivedFile":
        return replace(self, parts=self.parts[1:] or ("",))


@dataclass(frozen=True, eq=False)
class Upload:
    """One student's or one group's files, and what the source says about them. `Attempt` explains that."""

    account: Account
    files: tuple[ArrivedFile, ...]  # Named as in the student's own folder.
    time: datetime | None = None
    secret: str = ""
    order: float | None = None
    is_order_firm: bool = True
    is_late: bool = False
    is_draft: bool = False
    clock: str = ""
    date_line: str = ""
    notes: tuple[Note, ...] = ()
    members: tuple[Account, ...] = ()  # Everyone in the group, where the LMS says so.
    # On the exchange, a folder's name and files are the student's word. These are the file system's.
    owner: str = ""
    written: datetime | None = None
    touched: datetime | None = None  # Later than `written` if the instructor has copied the folder.


@dataclass
class Download:
    """All that one zip, folder, exchange or pull from the LMS holds."""

    source: str
    uploads: list[Upload]
    unowned: list[Note] = field(default_factory=list)  # With `attention` if it may be somebody's work.
    class_list: ClassList | None = None
    lms_penalises: bool = False  # The LMS takes a late penalty of its own.
    due: datetime | None = None  # The class's date in the LMS.

    def described(self) -> list[str]:
        if listed := self.class_list:
            sent = len({upload.account.key for upload in self.uploads if not upload.is_draft})
            summary = f"Read {listed.system}: a class of {len(listed.members)}, with {sent} submissions."
            return [summary, *listed.remarks]
        systems = {upload.account.key: upload.account.system for upload in self.uploads}.values()
        kinds = Counter(KINDS.get(each, f"a {each} download") for each in systems)
        return [
            f"Read {EXCHANGE if self.source == EXCHANGE else f'{Path(self.source).name} as {kind}'}: "
            f"{number} student{'s' * (number != 1)}."
            for kind, number in kinds.items()
        ]


def refusals(files: Iterable[ArrivedFile]) -> list[Note]:
    """Many files refused for one reason are listed together."""
    notes = []
    for problem, found in grouped(files, lambda file: file.problem).items():
        if len(found) > 20:
            text = f"{found[0].source} and {len(found) - 1:,} more: Each {problem}."
            notes.append(Note(text, any(each.may_be_work for each in found)))
        else:
            notes += [Note(f"{each.source}: It {problem}.", each.may_be_work) for each in found]
    return notes


def identities(files: Iterable[ArrivedFile]) -> list[Typed]:
    """The different names and ids that are typed into these notebooks, the fullest first."""
    different = distinct(filter(any, (typed_in(file.text()) for file in files if file.is_notebook)))
    return sorted(different, key=lambda typed: (not typed.student_id, not typed.name))


# Every file in a folder or a zip, with the zips inside it opened.


class Reader:
    """The files that it finds in zips can be read for as long as it is open."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self._copies = scratch, (scratch / f"{number}.zip" for number in count())
        self._open = lru_cache(32)(zipfile.ZipFile)  # A class has more zips than a process may keep open.

    def close(self) -> None:
        self._open.cache_clear()

    def download(self, path: Path, skip: Path) -> list[ArrivedFile]:
        if path.is_dir():
            return self.unzipped(files_in(path, skip))
        may_be_notebook = NOTEBOOK_NAME.search(path.name) or not zipfile.is_zipfile(path)
        if may_be_notebook and (file := _on_disk(path, (path.name,))).is_notebook:
            return [file]
        try:
            return self.unzipped(self._members(path, ArrivedFile((), ""), list(DOWNLOAD_LIMIT)))
        except Unreadable as cause:
            raise CourseError(f"{path} {cause}. Give a whole zip, a folder or a notebook.") from None

    def unzipped(self, files: Iterable[ArrivedFile]) -> list[ArrivedFile]:
        return [each for file in files for each in self._opened(file, 1, list(INNER_ZIP_LIMIT))]

    def _opened(self, file: ArrivedFile, depth: int, allowance: list[int]) -> list[ArrivedFile]:
        """A zip with no notebook in it stays whole: it may be data that the notebook reads."""
        if not (file.is_file and file.parts[-1].lower().endswith(".zip")):
            return [file]
        if depth > MAX_NESTING:
            return [replace(file, problem=f"is a zip nested more than {MAX_NESTING} deep")]
        try:
            (copy := next(self._copies)).write_bytes(file.read())
            members = self._members(copy, file, allowance)
        except Unreadable as cause:
            return [replace(file, problem=str(cause))]
        inside = [each for member in members for each in self._opened(member, depth + 1, allowance)]
        return inside if any(each.is_notebook or each.problem for each in inside) else [file]

    def _members(self, path: Path, parent: ArrivedFile, allowance: list[int]) -> list[ArrivedFile]:
        try:
            members = self._open(path).infolist()
        except ZIP_ERRORS:
            raise Unreadable("is not a zip, or is cut short or damaged") from None
        allowance[0] -= len(members)
        allowance[1] -= sum(member.file_size for member in members if member.file_size <= MAX_FILE_BYTES)
        if min(allowance) < 0:
            number, size = INNER_ZIP_LIMIT if parent.parts else DOWNLOAD_LIMIT
            raise Unreadable(f"unpacks to over {number:,} files or {size // 10**9} GB")
        # Without the UTF-8 flag, names are in whatever encoding the computer that zipped them used.
        legacy = [each for each in members if not each.flag_bits & UTF8_FLAG]
        raw = (each.orig_filename.replace("\n", "_").encode("cp437") for each in legacy)
        names = dict(zip(legacy, decoded(b"\n".join(raw)).split("\n"), strict=False))
        files = (self._entry(path, parent, each, names.get(each, each.filename)) for each in members)
        return list(filter(None, files))

    def _entry(self, path: Path, parent: ArrivedFile, info: zipfile.ZipInfo, name: str) -> ArrivedFile | None:
        if not (parts := tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))):
            return None
        if re.match(r"[/\\]|[A-Za-z]:[/\\]", name):
            parts = ("..", *parts)
        time = None
        with suppress(ValueError):  # A zip's clock has no zone. It serves only to compare files.
            time = datetime(*info.date_time, tzinfo=UTC)
        file = ArrivedFile(
            (*parent.parts, *parts),
            f"{parent.source}/{name}" if parent.source else name,
            info.file_size,
            info.CRC,
            time,
            partial(self._read, path, info, info.file_size + 1),
            _zip_problem(info, parts),
            uploaded=parent.uploaded or time,
            is_zipped=parent.is_zipped or not parent.parts,
            is_folder=name.endswith(("/", "\\")),
        )
        if file.is_file and not file.is_notebook:
            with suppress(Unreadable):
                return replace(file, has_cells=looks_like_notebook(self._read(path, info, HEAD_BYTES)))
        return file

    def _read(self, path: Path, member: zipfile.ZipInfo, size: int) -> bytes:
        try:
            with self._open(path).open(member) as stream:
                return stream.read(size)
        except ZIP_ERRORS:
            raise Unreadable("is damaged in its zip") from None


def files_in(folder: Path, skip: Path | None = None) -> list[ArrivedFile]:
    files = list(islice(_walk(folder, (), skip), DOWNLOAD_LIMIT[0] + 1))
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
        if not child.is_dir(follow_symlinks=False) or _problem(below):
            yield _on_disk(path, below)
        elif path != skip:
            yield ArrivedFile(below, "/".join(below), is_folder=True)
            if child.name not in CLUTTER:
                yield from _walk(path, below, skip)


def _on_disk(path: Path, parts: tuple[str, ...]) -> ArrivedFile:
    file = ArrivedFile(parts, "/".join(parts))
    try:
        status = path.lstat()
        file = replace(file, size=status.st_size, problem=_problem(parts, status.st_mode, status.st_size))
        if not file.is_file:
            return file
        content = path.read_bytes()
    except OSError as error:
        return replace(file, problem=f"cannot be opened ({error.strerror})")
    time = datetime.fromtimestamp(status.st_mtime, UTC)
    file = replace(file, checksum=zlib.crc32(content), has_cells=looks_like_notebook(content[:HEAD_BYTES]))
    return replace(file, time=time, uploaded=time, read=path.read_bytes)


def _problem(parts: tuple[str, ...], mode: int = 0, size: int = 0) -> str:
    if len("/".join(parts).encode(errors="replace")) > MAX_PATH_BYTES:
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
    return _problem(parts, member.external_attr >> 16, member.file_size)


# Whose each file in a download is.

WRAPPERS = ("submitted", "submissions")
NO_OWNER = "is in no student's folder, and nothing in it or in its name says whose it is"
# "1001-555 - Ada Lin - Dec 1, 2026 1105 AM", perhaps with " - " and the file's own name after it.
DATED = re.compile(
    r"(?P<who>.+?) - (?P<day>(?:[^-]{0,30}20[0-9]{2}[^-]{0,15}?|20[0-9-]{8})) "
    r"(?P<hour>[0-9]{1,2})[_.h]?(?P<minute>[0-9]{2})(?P<half> ?[AaPp]\.?[Mm]\.?)?(?: - (?P<rest>.+))?"
)
NAME_AND_ID = re.compile(r"(?P<name>[^()]+,[^()]+)\((?P<id>[^()\s]+)\)")  # "Lin, Ada(S1)"
Tops = Mapping[str, Sequence[ArrivedFile]]  # The files in a folder, by the first part of their path.


def read_download(
    course: Course, assignment: Assignment, path: Path, reader: Reader, people: Sequence[Enrolled] = ()
) -> Download:
    """`people` are looked for in the names of folders that no known LMS has made."""
    if not path.exists():
        raise CourseError(f"{path} does not exist.")
    if (path := path.resolve()) in (course.root, course.real_workdir):
        advice = "Give the download, or the folder with the students' work."
        raise CourseError(f"{path} is the course's own folder. {advice}")
    name, notebooks = assignment.name, [template.name for template in assignment.templates]
    sorter = _Sorter(name, notebooks, set(course.assignments()) - {name}, StampFormat.of(course), people)
    files = reader.download(path, skip=course.real_workdir)
    uploads = sorter.uploads(_tops(file for file in files if file.parts[0] != ".."))
    unowned = sorter.unowned + refusals(file for file in files if file.parts[0] == "..")
    if clutter := sorted({file.clutter for file in files} - {""}):
        unowned.append(Note(f"{', '.join(clutter)}: Computers and editors add these. They are not graded."))
    if all(file.is_folder for upload in uploads for file in upload.files):
        example = f" It has {unowned[0].text}" if unowned else ""
        raise CourseError(f"{path} holds no work for {name}.{example}")
    # Stored work is never dropped, so another assignment's download is refused before it is stored.
    found = [file.parts[-1] for upload in uploads for file in upload.files if file.is_notebook]
    if len(uploads) > 1 and not any(notebook in file for notebook in notebooks for file in found):
        for other in sorted(sorter.other_assignments):
            theirs = {notebook.name for notebook in course.source(other).glob("*.ipynb")}
            if 2 * sum(file in theirs for file in found) > len(found):
                raise CourseError(f"{path} holds {other}, not {name}. Did you mean `course grade {other}`?")
    return Download(str(path), uploads, unowned)


@dataclass
class _Sorter:
    """Gives each file to an account, or lists it as unowned. It knows what a name may stand for."""

    assignment: str
    notebooks: Sequence[str]
    other_assignments: Collection[str]
    stamps: StampFormat
    people: Sequence[Enrolled]
    unowned: list[Note] = field(default_factory=list)

    def uploads(self, tops: Tops) -> list[Upload]:
        labels = self._labels(tops)
        others = {name: each for name, each in tops.items() if name not in labels}
        wrappers = self._wrappers(others, is_alone=not labels)
        found, lying, unowned = _labelled_uploads(tops, labels), {}, list[ArrivedFile]()
        for name, top in ((name, top) for name, top in others.items() if name not in wrappers):
            may_be_empty_handed = not (labels or wrappers or name.startswith("."))
            if _is_folder(name, top) and (_has_notebook(top) or may_be_empty_handed):
                found += self._from_students_folder(name, _inside(top))
            elif _has_notebook(top):
                lying[name] = top
            else:
                unowned += top
        found = self._with_people(found)
        found += [each for name in wrappers for each in self.uploads(_tops(_inside(tops[name])))]
        is_all_loose = not found
        for upload in _loose_uploads(lying, self.assignment, self.notebooks):
            if is_all_loose or upload.account.system != UNSIGNED:
                found.append(upload)
            else:
                unowned += upload.files
        listed = (file for file in unowned if not (file.is_folder or file.clutter))
        self.unowned += refusals(replace(file, problem=file.problem or NO_OWNER) for file in listed)
        return found

    def _labels(self, tops: Tops) -> dict[str, Label]:
        """Names with a date count only if most of the work has one, as a student must not choose a time."""
        if known := lms.read_labels(tops, self.notebooks):
            return known
        dated = {}
        for match in filter(None, map(DATED.fullmatch, tops)):
            who, time = match["who"], f"{match['day']} {match['hour']}:{match['minute']}{match['half'] or ''}"
            account = Account(FOLDER, who, who.rpartition(" - ")[2], who)
            dated[match.string] = Label(account, match["rest"] or "", attempt=time)
        work = [name for name, top in tops.items() if _has_notebook(top)]
        return dated if 2 * sum(name in dated for name in work) > len(work) else {}

    def _wrappers(self, tops: Tops, *, is_alone: bool) -> list[str]:
        """The folders and zips that hold a class, not one student."""
        insides = {name: inside for name, top in tops.items() if _has_notebook(inside := _inside(top))}
        classes = {
            name: size
            for name, inside in insides.items()
            if (name in WRAPPERS or not self._people_in(name)) and (size := self._count_accounts(inside))
        }
        # One student's oddly named files must not outweigh the plain folders beside them.
        if max(classes.values(), default=0) > 1 + len(insides) - len(classes):
            return list(classes)
        if not is_alone or len(insides) != 1:
            return []
        [(name, inside)] = insides.items()
        return [name] if classes or self._holds_a_class(name, inside) else []

    def _holds_a_class(self, name: str, inside: Sequence[ArrivedFile]) -> bool:
        """Of a download's only folder, in which no name shows a student."""
        notebooks = [file for file in inside if file.is_notebook]
        folders = {file.parts[0] if len(file.parts) > 1 else "" for file in notebooks}
        if name.lower().removesuffix(".zip") in WRAPPERS:
            return True
        if folders.intersection(self.other_assignments) or (self.assignment in folders and len(folders) > 1):
            return False
        if len(folders) == 1 and "" not in folders and not self._people_in(name):
            # A class may lie several folders down, but ID/ASSIGNMENT/ is one student's.
            return bool(replace(self, assignment="")._wrappers(_tops(inside), is_alone=True))
        is_repeated = len(notebooks) > min(len(self.notebooks), len({file.parts[-1] for file in notebooks}))
        has_students = "" not in folders and len(folders) > 1 and is_repeated
        typed = [each.key for each in identities(notebooks) if all(each)]
        has_people = min(len({name for name, _ in typed}), len({student_id for _, student_id in typed})) > 1
        return has_students or has_people or name.lower() == self.assignment.lower()

    def _count_accounts(self, files: Sequence[ArrivedFile]) -> int:
        """How many students the names show here, or in the only folder here."""
        if labels := self._labels(tops := _tops(files)):
            return len({label.account.id for label in labels.values()})
        work = {name: top for name, top in tops.items() if _has_notebook(top)}
        folders = [name for name, top in work.items() if _is_folder(name, top)]
        if with_id := sum(bool(NAME_AND_ID.fullmatch(name)) for name in folders):
            return with_id
        people = {person for name in work for person in self._people_in(_hint(name, self.notebooks))}
        if len(people) > (0 if folders else 1):  # One file with a student's name may lie in their own folder.
            return len(people)
        return self._count_accounts(_inside(*work.values())) if len(work) == 1 else 0

    def _from_students_folder(self, folder: str, files: Sequence[ArrivedFile]) -> list[Upload]:
        """In nbgrader's layout, it has a subfolder for each assignment."""
        other = {file.parts[0] for file in files if len(file.parts) > 1}.intersection(self.other_assignments)
        self.unowned += [Note(f"*/{name}/: It is work for {name}.") for name in sorted(other)]
        own = [file for file in files if file.parts[0] not in other]
        own = [file.below() if file.parts[0] == self.assignment else file for file in own]
        upload = from_folder(folder, own, self.stamps)
        if match := NAME_AND_ID.fullmatch(folder):
            # Such an LMS makes a folder for everyone, and gives a time to those who handed in.
            upload = replace(upload, account=Account(FOLDER, folder, match["name"].strip(), match["id"]))
            return [upload] if upload.time or upload.notes or any(file.may_be_work for file in own) else []
        return [] if other and all(file.is_folder for file in own) else [upload]

    def _with_people(self, uploads: Sequence[Upload]) -> list[Upload]:
        """A folder gets the id of the one person whom it names, unless another folder names them too."""
        known, found = {each.student_id for each in self.people}, dict[str, set[str]]()
        for upload in (each for each in uploads if each.account.system == FOLDER):
            folder = upload.account.id
            if len(ids := {folder} & known or self._people_in(folder)) > 1:
                typed = {id_key(each.student_id) for each in identities(upload.files)}
                ids = {each for each in ids if id_key(each) in typed}
            found[upload.account.key] = found.get(upload.account.key) or ids
        given_ids = {each.account.key: each.account.given_id for each in uploads} | undisputed(found)
        return [
            replace(each, account=replace(each.account, given_id=given_ids[each.account.key]))
            for each in uploads
        ]

    def _people_in(self, text: str) -> set[str]:
        """The ids of those whose id and name it holds, or else whose name, or else whose id."""
        parts, index = words(text)[:40], self._index
        runs = ("".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end))
        named = index["name", max((run for run in runs if index.get(("name", run))), key=len, default="")]
        ids = {*re.findall(r"[^\s,()_]+", text), *parts}
        with_id = {student_id for each in ids for student_id in index["id", id_key(each)]}
        return named & with_id or named or with_id

    @cached_property
    def _index(self) -> dict[tuple[str, str], set[str]]:
        index = defaultdict(set)
        for person in self.people:
            ids = (("id", id_key(each)) for each in (person.student_id, person.email, *person.logins))
            for entry in (*ids, *(("name", each) for each in spellings(person.name))):
                index[entry].add(person.student_id)
        return index


def _tops(files: Iterable[ArrivedFile]) -> Tops:
    wanted = (file for file in files if not replace(file, parts=file.parts[:1]).clutter)
    return dict(sorted(grouped(wanted, lambda file: file.parts[0]).items()))


def _inside(top: Sequence[ArrivedFile]) -> list[ArrivedFile]:
    return [file.below() for file in top if len(file.parts) > 1]


def _has_notebook(files: Sequence[ArrivedFile]) -> bool:
    return any(file.is_notebook for file in files)


def _is_folder(name: str, top: Sequence[ArrivedFile]) -> bool:
    return not name.lower().endswith(".zip") and any(file.is_folder or len(file.parts) > 1 for file in top)


def _labelled_uploads(tops: Tops, labels: Mapping[str, Label]) -> list[Upload]:
    attempts: dict[tuple[str, str], list[tuple[Label, ArrivedFile]]] = defaultdict(list)
    for name, label in labels.items():
        for file in tops[name]:
            parts = (label.rest, *file.parts[1:]) if label.rest else file.parts[1:] or ("submission",)
            attempts[label.account.key, label.attempt].append((label, replace(file, parts=parts)))
    return [_labelled_upload(attempts[key]) for key in sorted(attempts)]


def _labelled_upload(labelled: list[tuple[Label, ArrivedFile]]) -> Upload:
    label = max(labelled, key=lambda each: (each[1].is_notebook, bool(each[0].account.prefix)))[0]
    upload = Upload(label.account, tuple(file for _, file in labelled), is_late=label.is_late)
    if not label.account.is_from_lms:
        upload = _with_time(upload, label.attempt, read_time)
        return replace(upload, order=float(f"{upload.time:%Y%m%d%H%M}") if upload.time else None)
    if label.is_ordered_by_date:
        files = (each for each in upload.files if each.is_file)
        dated = [(each.uploaded.timestamp(), each.is_zipped) for each in files if each.uploaded]
        order, is_firm = max(dated, default=(None, False))
        return replace(upload, order=order, is_order_firm=is_firm)
    order = max((each.order for each, _ in labelled if each.order), default=None)
    return replace(upload, order=order, clock=label.attempt, date_line=label.date_line)


def from_folder(
    student_id: str, files: Sequence[ArrivedFile], stamps: StampFormat, timestamp: str | None = None
) -> Upload:
    """A folder that the instructor or nbgrader made, so the timestamp at its top is believed."""
    special = ((TIMESTAMP,), (SECRET,))
    texts = {file.parts[0]: file.text()[:MAX_SECRET_BYTES] for file in files if file.parts in special}
    own = tuple(file for file in files if file.parts not in special)
    upload = Upload(Account(FOLDER, student_id, given_id=student_id), own, secret=texts.get(SECRET, ""))
    timestamp = texts.get(TIMESTAMP) if timestamp is None else timestamp
    return upload if timestamp is None else _with_time(upload, timestamp, stamps.read)


def _with_time(upload: Upload, text: str, read: Callable[[str], datetime]) -> Upload:
    try:
        return replace(upload, time=read(text))
    except ValueError as cause:
        problem = f"The timestamp “{text.strip()[:40]}” {cause}, so no late penalty was applied."
        return replace(upload, notes=(Note(problem, attention=True),))


# Notebooks and zips that lie side by side, as from e-mail or Google Classroom: whose is which.

# What browsers, Colab and students add to a file's name, and which says nothing about whose it is.
MARKS = r"\.(?:ipynb|zip|txt|json)\b|\(\d+\)|的?副本"
WORDS = r"copy of|copy ?\d*|final|v\d+|homework ?\d*|untitled\d*|solutions?|answers?|submission"


@dataclass(frozen=True)
class _LooseFile:
    name: str
    files: Sequence[ArrivedFile]  # Several, if it is a zip.
    typed: Typed
    notebook: str  # The assignment's notebook that it is named after, if any.
    hint: str  # What is left of the file's name: often the student's name or id.

    def fits(self, others: Sequence["_LooseFile"], *, may_all_be_one: bool) -> bool:
        first, hint = others[0], squashed(self.hint)
        if any(mine not in ("", its) for mine, its in zip(self.typed.key, first.typed.key, strict=True)):
            return False
        if not self.notebook or any(other.notebook in ("", self.notebook) for other in others):
            return False
        is_named = hint and hint in (squashed(first.hint), first.typed.key[1], *spellings(first.typed.name))
        return bool(is_named or self.typed.name or (not hint and (self.typed.student_id or may_all_be_one)))


def _loose_uploads(tops: Tops, assignment: str, notebooks: Sequence[str]) -> Iterator[Upload]:
    """Files go together if they give the same name and id. With less, they are never two versions."""
    loose = []
    for name, top in tops.items():
        typed = next(iter(identities(top)), Typed())
        notebook = max((each for each in notebooks if each in name), key=len, default="")
        loose.append(_LooseFile(name, top, typed, notebook, _hint(name, [assignment, *notebooks])))
    students = list(grouped((one for one in loose if all(one.typed)), lambda one: one.typed.key).values())
    others = [each for each in loose if not all(each.typed)]
    claims = Counter((each.typed.key, each.notebook, each.hint) for each in others)
    for one in sorted(others, key=lambda each: not any(each.typed)):
        fitting = [each for each in students if one.fits(each, may_all_be_one=len(tops) <= len(notebooks))]
        if len(fitting) == claims[one.typed.key, one.notebook, one.hint] == 1:
            fitting[0].append(one)
        else:
            students.append([one])
    for first, *rest in students:
        typed, files = first.typed, tuple(file for each in (first, *rest) for file in each.files)
        # Without both, it is known by its content, as another may later send a file with the same name.
        content = digest(f"{file.parts} {file.checksum}" for file in files)[:12]
        key = "/".join(typed.key) if all(typed) else content
        given_id = typed.student_id or typed.name or first.hint or first.name.rpartition(".")[0]
        yield Upload(Account(TYPED if any(typed) else UNSIGNED, key, typed.name, given_id), files)


def _hint(file_name: str, known_names: Sequence[str]) -> str:
    known = "|".join(map(re.escape, sorted(known_names, key=len, reverse=True)))
    noise = rf"{MARKS}|(?<![a-z0-9])(?:{known}|{WORDS})(?![a-z0-9])"
    rest = re.sub(noise, " ", file_name, flags=re.IGNORECASE)
    hint = " ".join(filter(None, (word.strip("_-.") for word in rest.split())))
    return "" if re.fullmatch(r"\d{0,2}", hint) else hint


# The connection to the LMS.


def pull(course: Course, name: str, reader: Reader) -> list[Download]:
    """The whole class and all its attempts, if the assignment is paired with one in the LMS."""
    if not (paired := open_paired(course, name)):
        return []
    service, activity = paired
    members, uploads = service.members(activity), []
    cache = course.kept(".pulled") / digest([service.url])[:8] / name  # A cache, like the kept runs.
    for each in service.hand_ins(activity, members):
        files = tuple(reader.unzipped(_pulled(service, file, each.time, cache) for file in each.files))
        upload = Upload(each.account, files, each.time, is_draft=each.is_draft, members=each.members)
        uploads.append(replace(upload, notes=(Note(each.doubt, attention=True),)) if each.doubt else upload)
    listed = ClassList(service.NAME, tuple(service.with_deadlines(activity, members)))
    return [Download("the LMS", uploads, [], listed, service.penalises(activity), activity.due)]


def _pulled(service: Service, file: RemoteFile, time: datetime, cache: Path) -> ArrivedFile:
    """Each file is downloaded once, so a pull that was stopped goes on where it was."""
    path, parts = cache / digest([file.version, str(file.size)])[:24], tuple(file.name.split("/"))
    try:
        if file.size > MAX_FILE_BYTES:
            raise Refused(f"It is over {MAX_FILE_BYTES // 10**6} MB.")
        if not path.exists():
            if len(content := service.fetch(file)) != file.size:
                raise Refused("It arrived with another size.")
            write_whole(path, content)
    except Refused as cause:
        return ArrivedFile(parts, file.name, problem=f"could not be downloaded ({cause})")
    return replace(_on_disk(path, parts), time=time, uploaded=time)


# Work that came through nbgrader: its exchange, and an ordinary course's own `submitted/`.


def read_nbgrader(course: Course, name: str, reader: Reader, *, collects: bool = True) -> Iterator[Download]:
    """An exchange plug-in can only be read by collecting from it."""
    stamps = StampFormat.of(course)
    if collects or "+" not in name:
        collector = exchange_action(course, "Collect", course.directory(name))
        if type(collector) is default.ExchangeCollect:
            yield _from_inbound(collector, reader, stamps)
        elif collects:
            collector.coursedir.submitted_directory = str(reader.scratch / "collected")
            try:
                collector.start()
            except ExchangeError as error:
                raise CourseError(f"nbgrader could not collect {name}: {error}") from None
            yield Download(EXCHANGE, _from_submitted(collector.coursedir, name, reader, stamps))
    own = Path(course.sources.root, course.sources.submitted_directory).resolve()
    if own != course.real_workdir / "submitted":
        yield Download(str(own), _from_submitted(course.sources, name, reader, stamps))


def _from_submitted(layout: CourseDirectory, name: str, reader: Reader, stamps: StampFormat) -> list[Upload]:
    before, after = Path(layout.format_path(layout.submitted_directory, "\0", name)).as_posix().split("\0")
    return [
        from_folder(each.name, reader.unzipped(files_in(folder)), stamps)
        for each in sorted(Path(before).glob("*"))
        if (folder := Path(f"{each}{after}")).is_dir()
    ]


def _from_inbound(collector: default.ExchangeCollect, reader: Reader, stamps: StampFormat) -> Download:
    """Read in place. nbgrader's copying follows links, skips earlier work, and stops at one bad folder."""
    directory, found = collector.coursedir, Download(EXCHANGE, [])
    inbound = Path(collector.root, directory.course_id, "inbound")
    for folder in sorted(inbound.iterdir()) if directory.course_id and inbound.is_dir() else ():
        student_id, separator, rest = folder.name.partition(f"+{directory.assignment_id}+")
        if not separator:
            continue
        is_folder = folder.is_dir() and not folder.is_symlink()
        if student_id and is_folder and os.access(folder, os.R_OK | os.X_OK):
            # nbgrader names the folder ID+ASSIGNMENT+TIMESTAMP, and may add 12 random characters.
            timestamp = rest[:-13] if rest[-13:-12] == "+" and " " not in rest[-12:] else rest
            upload = from_folder(student_id, reader.unzipped(files_in(folder)), stamps, timestamp)
            found.uploads.append(_with_evidence(upload, folder, checks_owner=collector.check_owner))
        else:
            text = f"{folder.name}: It is on the exchange, but is not a student's folder that can be opened."
            found.unowned.append(Note(text, attention=True))
    return found


def _with_evidence(upload: Upload, folder: Path, *, checks_owner: bool) -> Upload:
    """A student can set a file's time of modification, but not the time at which its status changed."""
    statuses = {}
    for path in (folder, *folder.rglob("*")):
        with suppress(OSError):
            statuses[path] = path.lstat()
    touched = max(each.st_ctime for each in statuses.values())
    modified = max((each.st_mtime for path, each in statuses.items() if not path.is_dir()), default=0)
    # nbgrader lets anyone write into the folder, so a file of another's counts for more than the folder.
    owners = [_user(each.st_uid) for each in statuses.values() if each.st_uid != os.getuid()]
    owner = next((each for each in reversed(owners) if each != upload.account.id), next(iter(owners), ""))
    return replace(
        upload,
        owner=owner if checks_owner else "",
        written=datetime.fromtimestamp(touched if owners else min(modified, touched), UTC),
        touched=datetime.fromtimestamp(touched, UTC),
    )


def _user(number: int) -> str:
    import pwd  # Windows has neither this nor an exchange.

    try:
        return pwd.getpwuid(number).pw_name
    except KeyError:
        return f"#{number}"  # A hub's users often have no account on the instructor's machine.
