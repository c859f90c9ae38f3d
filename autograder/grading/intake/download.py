"""From a zip, a folder or the connection to the LMS, to the files that came from each account."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from autograder import lms
from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole
from autograder.base.names import id_key, spellings, squashed, words
from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.model import FOLDER, TYPED, UNSIGNED, Account, Note, Person
from autograder.core.notebook_file import Typed
from autograder.grading.intake.entries import (
    MAX_FILE_BYTES,
    ArrivedFile,
    Download,
    Reader,
    StampFormat,
    Upload,
    from_folder,
    identities,
    on_disk,
    refusals,
    stamp_format,
    with_time,
)
from autograder.lms.class_list import ClassList, Label, read_time
from autograder.lms.connection import open_paired
from autograder.lms.service import Refused, RemoteFile, Service

EXCHANGE = "the exchange"
PULLED = ".pulled"  # Among the kept runs, as it too can be made again.
KINDS = {FOLDER: "a folder per student", TYPED: "loose notebooks", UNSIGNED: "loose notebooks"}
WRAPPERS = ("submitted", "submissions")
NO_OWNER = "is in no student's folder, and nothing in it or in its name says whose it is"
Tops = Mapping[str, Sequence[ArrivedFile]]  # The files in a folder, by the first part of their path.


@dataclass(frozen=True)
class Names:
    """What the names in a download may stand for."""

    assignment: str
    notebooks: Sequence[str]
    other_assignments: Collection[str]
    stamps: StampFormat | None = None
    people: Sequence[Person] = ()

    @cached_property
    def _index(self) -> dict[tuple[str, str], set[Person]]:
        index = defaultdict(set)
        for person in self.people:
            for each in (person.student_id, person.email, *getattr(person, "logins", ())):
                index["id", id_key(each)].add(person)
            for each in spellings(person.name):
                index["name", each].add(person)
        return index

    def people_in(self, text: str) -> set[Person]:
        """Those whose id and name it holds, or else whose name, or else whose id."""
        parts = words(text)[:40]
        runs = ("".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end))
        by_name = [(len(run), self._index["name", run]) for run in runs if ("name", run) in self._index]
        named = max(by_name, key=lambda each: each[0], default=(0, set()))[1]
        ids = {*re.findall(r"[^\s,()_]+", text), *parts}
        with_id = {person for each in ids for person in self._index.get(("id", id_key(each)), ())}
        return named & with_id or named or with_id


def read_download(
    course: Course, assignment: Assignment, path: Path, reader: Reader, people: Sequence[Person] = ()
) -> Download:
    """`people` are looked for in the names of folders that no known LMS has made."""
    if not path.exists():
        raise CourseError(f"{path} does not exist.")
    path = path.resolve()
    if path in (course.root, course.real_workdir):
        raise CourseError(
            f"{path} is the course's own folder. Give the download, or the folder with the students' work."
        )
    others = set(course.assignments()) - {assignment.name}
    notebooks = [template.name for template in assignment.templates]
    names = Names(assignment.name, notebooks, others, stamp_format(course), people)
    files = reader.download(path, skip=course.real_workdir)
    found = _sort([file for file in files if file.parts[0] != ".."], names)
    found.unowned += refusals(file for file in files if file.parts[0] == "..")
    if clutter := sorted({file.clutter for file in files} - {""}):
        found.unowned.append(
            Note(f"{', '.join(clutter)}: Computers and editors add these. They are not graded.")
        )
    if all(file.is_folder for upload in found.uploads for file in upload.files):
        example = "".join(f" It has {note.text}" for note in found.unowned[:1])
        raise CourseError(f"{path} holds no work for {assignment.name}.{example}")
    _refuse_other_assignment(course, names, found, path)
    return found


def pull(course: Course, name: str, reader: Reader) -> Download | None:
    """The whole class and all its attempts. None unless the assignment is paired with one in the LMS."""
    if not (paired := open_paired(course, name)):
        return None
    service, activity = paired
    members = service.members(activity)
    hand_ins = service.hand_ins(activity, members)
    cache = course.kept(PULLED) / digest([service.url])[:8] / name
    uploads = [
        Upload(
            each.account,
            tuple(reader.unzipped([_pulled(service, file, each.time, cache) for file in each.files])),
            each.time,
            is_draft=each.is_draft,
            members=each.members,
            notes=(Note(each.doubt, attention=True),) if each.doubt else (),
        )
        for each in hand_ins
    ]
    deadlines = service.deadlines(activity, members, hand_ins)
    listed = tuple(
        replace(each, due=due.isoformat() if due else "")
        for each, due in zip(members, deadlines, strict=True)
    )
    return Download(uploads, [], ClassList(service.NAME, listed), service.penalises(activity))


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
    return replace(on_disk(path, parts), time=time, uploaded=time)


def describe(source: str, found: Download) -> list[str]:
    accounts = {upload.account.key: upload.account for upload in found.uploads}.values()
    kinds = Counter(KINDS.get(account.system, f"a {account.system} download") for account in accounts)
    counts = {kind: f"{count} student{'s' * (count != 1)}" for kind, count in kinds.items()}
    if found.class_list:
        handed_in = len({upload.account.key for upload in found.uploads if not upload.is_draft})
        listed = found.class_list
        return [
            f"Read {listed.system}: a class of {len(listed.members)}, with {handed_in} submissions.",
            *listed.remarks,
        ]
    if source == EXCHANGE:
        return [f"Read the exchange: {count}." for count in counts.values()]
    return [f"Read {Path(source).name} as {kind}: {count}." for kind, count in counts.items()]


def _refuse_other_assignment(course: Course, names: Names, found: Download, path: Path) -> None:
    """Stored work is never dropped, so another assignment's download is refused before it is stored."""
    found_names = [file.parts[-1] for upload in found.uploads for file in upload.files if file.is_notebook]
    if any(notebook in file for notebook in names.notebooks for file in found_names):
        return
    for other in sorted(names.other_assignments):
        theirs = {notebook.name for notebook in course.source(other).glob("*.ipynb")}
        if len(found.uploads) > 1 and 2 * sum(file in theirs for file in found_names) > len(found_names):
            raise CourseError(
                f"{path} holds {other}, not {names.assignment}. Did you mean `course grade {other}`?"
            )


def _sort(files: Iterable[ArrivedFile], names: Names) -> Download:
    """Gives each file to an account, or lists it as unowned."""
    tops = _tops(files)
    labels = lms.read_labels(tops, names.notebooks) or _dated_labels(tops)
    result = Download(_labelled_uploads(tops, labels))
    others = {name: each for name, each in tops.items() if name not in labels}
    wrappers = _wrappers(others, names, is_alone=not labels)
    lying, unowned, inner = {}, [], []
    for name, top in others.items():
        has_notebook = any(file.is_notebook for file in top)
        if name in wrappers:
            inner.append(_sort(_inside(top), names))
        elif _is_folder(name, top) and (has_notebook or not (labels or wrappers or name.startswith("."))):
            _add_folder(result, name, _inside(top), names)
        elif has_notebook:
            lying[name] = top
        else:
            unowned += top
    result.uploads = _with_people(result.uploads, names)
    for each in inner:
        result.uploads += each.uploads
        result.unowned += each.unowned
    is_loose = not result.uploads
    for upload in _loose_uploads(lying, names.assignment, names.notebooks):
        if is_loose or upload.account.system != UNSIGNED:
            result.uploads.append(upload)
        else:
            unowned += upload.files
    result.unowned += refusals(
        replace(file, problem=file.problem or NO_OWNER)
        for file in unowned
        if not (file.is_folder or file.clutter)
    )
    return result


def _wrappers(tops: Tops, names: Names, *, is_alone: bool) -> set[str]:
    """The folders and zips that hold a class, not one student."""
    insides = {
        name: _inside(top)
        for name, top in tops.items()
        if any(file.is_notebook and len(file.parts) > 1 for file in top)
    }
    counts = {
        name: 0 if names.people_in(name) and name not in WRAPPERS else _count_accounts(inside, names)
        for name, inside in insides.items()
    }
    # One student's oddly named files must not outweigh the plain folders beside them.
    if max(counts.values(), default=0) > 1 + list(counts.values()).count(0):
        return {name for name, count in counts.items() if count}
    if not is_alone or len(insides) != 1:
        return set()
    [(name, inside)] = insides.items()
    notebooks = [file for file in inside if file.is_notebook]
    folders = {file.parts[0] if len(file.parts) > 1 else "" for file in notebooks}
    if name.lower().removesuffix(".zip") in WRAPPERS or counts[name]:
        return {name}
    if folders & set(names.other_assignments) or (names.assignment in folders and len(folders) > 1):
        return set()
    if len(folders) == 1 and "" not in folders and not names.people_in(name):
        # A class may lie several folders down, but ID/ASSIGNMENT/ is one student's.
        return {name} if _wrappers(_tops(inside), replace(names, assignment=""), is_alone=True) else set()
    is_repeated = len(notebooks) > min(len(names.notebooks), len({file.parts[-1] for file in notebooks}))
    has_students = "" not in folders and len(folders) > 1 and is_repeated
    typed = [each.key for each in identities(notebooks) if all(each)]
    has_people = min(len({name for name, _ in typed}), len({student_id for _, student_id in typed})) > 1
    return {name} if has_students or has_people or name.lower() == names.assignment.lower() else set()


def _count_accounts(files: Sequence[ArrivedFile], names: Names) -> int:
    """How many students the names show here, or in the only folder here."""
    tops = _tops(files)
    if labels := lms.read_labels(tops, names.notebooks) or _dated_labels(tops):
        return len({label.account.id for label in labels.values()})
    work = {name: top for name, top in tops.items() if any(file.is_notebook for file in top)}
    folders = [name for name, top in work.items() if _is_folder(name, top)]
    people = {person for name in work for person in names.people_in(_hint(name, names.notebooks))}
    # One file with a student's name may well lie in that student's folder.
    if count := sum(bool(NAME_AND_ID.fullmatch(name)) for name in folders) or (
        len(people) if folders or len(people) > 1 else 0
    ):
        return count
    return _count_accounts(_inside(*work.values()), names) if len(work) == 1 else 0


def _tops(files: Iterable[ArrivedFile]) -> dict[str, list[ArrivedFile]]:
    tops = defaultdict(list)
    for file in files:
        if not replace(file, parts=file.parts[:1]).clutter:
            tops[file.parts[0]].append(file)
    return dict(sorted(tops.items()))


def _inside(top: Sequence[ArrivedFile]) -> list[ArrivedFile]:
    return [file.below() for file in top if len(file.parts) > 1]


def _is_folder(name: str, top: Sequence[ArrivedFile]) -> bool:
    return not name.lower().endswith(".zip") and any(file.is_folder or len(file.parts) > 1 for file in top)


# Files and folders whose names say whose they are.

# "1001-555 - Ada Lin - Dec 1, 2026 1105 AM", perhaps with " - " and the file's own name after it.
DATED = re.compile(
    r"(?P<who>.+?) - (?P<day>(?:[^-]{0,30}20[0-9]{2}[^-]{0,15}?|20[0-9-]{8})) "
    r"(?P<hour>[0-9]{1,2})[_.h]?(?P<minute>[0-9]{2})(?P<half> ?[AaPp]\.?[Mm]\.?)?(?: - (?P<rest>.+))?"
)
NAME_AND_ID = re.compile(r"(?P<name>[^()]+,[^()]+)\((?P<id>[^()\s]+)\)")  # "Lin, Ada(S1)"


def _dated_labels(tops: Tops) -> dict[str, Label]:
    """Only if most of the work is named so, as a student must not choose their own time."""
    labels = {
        name: Label(
            Account(FOLDER, match["who"], match["who"].rpartition(" - ")[2], match["who"]),
            match["rest"] or "",
            attempt=f"{match['day']} {match['hour']}:{match['minute']}{match['half'] or ''}",
        )
        for name in tops
        if (match := DATED.fullmatch(name))
    }
    work = [name for name, top in tops.items() if any(file.is_notebook for file in top)]
    return labels if 2 * sum(name in labels for name in work) > len(work) else {}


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
        upload = with_time(upload, label.attempt, read_time)
        return replace(upload, order=float(f"{upload.time:%Y%m%d%H%M}") if upload.time else None)
    if label.is_ordered_by_date:
        dated = [
            (each.uploaded.timestamp(), each.is_zipped)
            for each in upload.files
            if each.uploaded and each.is_file
        ]
        order, is_firm = max(dated, default=(None, False))
        return replace(upload, order=order, is_order_firm=is_firm)
    order = max((each.order for each, _ in labelled if each.order), default=None)
    return replace(upload, order=order, clock=label.attempt, date_line=label.date_line)


def _add_folder(result: Download, folder: str, files: Sequence[ArrivedFile], names: Names) -> None:
    """In nbgrader's layout, a student's folder has a subfolder for each assignment."""
    other = {file.parts[0] for file in files if len(file.parts) > 1} & set(names.other_assignments)
    result.unowned += [Note(f"*/{name}/: It is work for {name}.") for name in sorted(other)]
    own = [
        file.below() if file.parts[0] == names.assignment else file
        for file in files
        if file.parts[0] not in other
    ]
    upload = from_folder(folder, own, stamps=names.stamps)
    if match := NAME_AND_ID.fullmatch(folder):
        # Such an LMS makes a folder for everyone, and gives a time to those who handed in.
        if upload.time or upload.notes or any(file.may_be_work for file in own):
            result.uploads.append(
                replace(upload, account=Account(FOLDER, folder, match["name"].strip(), match["id"]))
            )
    elif not other or any(not file.is_folder for file in own):
        result.uploads.append(upload)


def _with_people(uploads: list[Upload], names: Names) -> list[Upload]:
    """A folder gets the id of the one person whom it names, unless another folder names them too."""
    found: dict[str, set[Person]] = {}
    for upload in (each for each in uploads if each.account.system == FOLDER):
        folder = upload.account.id
        people = {each for each in names.people if each.student_id == folder} or names.people_in(folder)
        if len(people) > 1:
            typed = {id_key(each.student_id) for each in identities(upload.files)}
            people = {person for person in people if id_key(person.student_id) in typed}
        found[folder] = found.get(folder) or people
    claims = Counter(person for people in found.values() for person in people)

    def with_person(upload: Upload) -> Upload:
        people = found.get(upload.account.id, set()) if upload.account.system == FOLDER else set()
        if len(people) != 1 or claims[person := next(iter(people))] > 1:
            return upload
        return replace(upload, account=replace(upload.account, given_id=person.student_id))

    return [with_person(upload) for upload in uploads]


# Notebooks and zips that lie side by side, as from e-mail or Google Classroom: whose is which.

# What browsers, Colab and students add to a file's name, and which says nothing about whose it is.
MARKS = r"\.(?:ipynb|zip|txt|json)\b|\(\d+\)|的?副本"
WORDS = r"copy of|copy ?\d*|final|v\d+|homework ?\d*|untitled\d*|solutions?|answers?|submission"


@dataclass(frozen=True)
class _Item:
    name: str
    files: Sequence[ArrivedFile]
    typed: Typed
    key: tuple[str, str]  # The typed name and id, for comparing.
    notebook: str  # The assignment's notebook that it is named after, if any.
    hint: str  # What is left of the file's name: often the student's name or id.


def _loose_uploads(tops: Tops, assignment: str, notebooks: Sequence[str]) -> list[Upload]:
    """Files go together if they give the same name and id. With less, they are never two versions."""
    signed: dict[tuple[str, str], list[_Item]] = defaultdict(list)
    others: list[_Item] = []
    for name, files in tops.items():
        typed = next(iter(identities(files)), Typed())
        notebook = max((each for each in notebooks if each in name), key=len, default="")
        item = _Item(name, files, typed, typed.key, notebook, _hint(name, [assignment, *notebooks]))
        (signed[item.key] if all(typed) else others).append(item)
    students = list(signed.values())
    is_one_students = len(tops) <= len(notebooks)
    for item in sorted(others, key=lambda item: not any(item.typed)):
        fitting = [items for items in students if _fits(item, items, is_one_students)]
        if len(fitting) == 1 and not any(_is_rival(item, other) for other in others):
            fitting[0].append(item)
        else:
            students.append([item])
    return [_loose_upload(items) for items in students]


def _fits(item: _Item, items: Sequence[_Item], is_one_students: bool) -> bool:
    first = items[0]
    if any(mine not in ("", theirs) for mine, theirs in zip(item.key, first.key, strict=True)):
        return False
    if not item.notebook or any(other.notebook in ("", item.notebook) for other in items):
        return False
    hint = squashed(item.hint)
    is_named = hint and hint in (squashed(first.hint), first.key[1], *spellings(first.typed.name))
    return bool(is_named or item.typed.name or (not hint and (item.typed.student_id or is_one_students)))


def _is_rival(item: _Item, other: _Item) -> bool:
    """Another file with as good a claim to the same place."""
    return other is not item and (other.key, other.notebook, other.hint) == (
        item.key,
        item.notebook,
        item.hint,
    )


def _loose_upload(items: Sequence[_Item]) -> Upload:
    files = tuple(file for item in items for file in item.files)
    first, typed = items[0], items[0].typed
    if all(typed):
        return Upload(Account(TYPED, "/".join(first.key), typed.name, typed.student_id), files)
    # Known by its content, as another student may later send a file with the same name.
    content = digest(f"{file.parts} {file.checksum}" for file in files)[:12]
    given_id = typed.student_id or typed.name or first.hint or first.name.rpartition(".")[0]
    return Upload(Account(TYPED if any(typed) else UNSIGNED, content, typed.name, given_id), files)


def _hint(file_name: str, known_names: Sequence[str]) -> str:
    known = "|".join(map(re.escape, sorted(known_names, key=len, reverse=True)))
    noise = rf"{MARKS}|(?<![a-z0-9])(?:{known}|{WORDS})(?![a-z0-9])"
    rest = re.sub(noise, " ", file_name, flags=re.IGNORECASE)
    hint = " ".join(filter(None, (word.strip("_-.") for word in rest.split())))
    return "" if re.fullmatch(r"\d{0,2}", hint) else hint
