"""From a download, a folder or the exchange to each sender's files."""

import os
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC
from pathlib import Path
from typing import Any

from nbgrader.api import Gradebook, MissingEntry
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory, default

from autograder.base.errors import CourseError
from autograder.base.files import digest
from autograder.base.moments import nbgrader_timestamp
from autograder.base.names import spellings, squashed
from autograder.core.assignment import Assignment
from autograder.core.course import QUIET, Course
from autograder.core.model import Note, Stray
from autograder.grading.intake.entries import (
    FOLDER,
    TYPED,
    UNSIGNED,
    Delivery,
    Entry,
    Facts,
    Reader,
    Sender,
    StampFormat,
    Typed,
    files_in,
    from_folder,
    identities,
    refusals,
    stamp_format,
)
from autograder.lms import blackboard, canvas, moodle
from autograder.lms.sheets import Label

# The files and folders in a download that an LMS has labelled with their sender.

Groups = Mapping[str, Sequence[Entry]]  # By the first part of their path.


def read_labels(groups: Groups, notebooks: Sequence[str]) -> dict[str, Label]:
    receipts = {
        name: entries[0].text()
        for name, entries in groups.items()
        if (label := blackboard.read_label(name)) and label.rest == blackboard.RECEIPT
    }
    title = blackboard.read_title(receipts, list(groups))
    labels = {
        name: label
        for name in groups
        if (label := moodle.read_label(name) or blackboard.read_label(name, title))
    }
    if (
        len({label.name for label in labels.values()}) == 1
        and len({label.account for label in labels.values()}) > 2
    ):
        labels = {name: replace(label, name="") for name, label in labels.items()}  # Blind, in any language.
    return labels or _canvas_labels(groups, notebooks)


def labelled_deliveries(groups: Groups, labels: Mapping[str, Label]) -> list[Delivery]:
    attempts: dict[tuple[str, str, str], list[tuple[Label, Entry]]] = defaultdict(list)
    for name, label in labels.items():
        for entry in groups[name]:
            parts = (label.rest, *entry.parts[1:]) if label.rest else entry.parts[1:] or ("submission",)
            attempts[label.lms, label.account, label.attempt].append((label, replace(entry, parts=parts)))
    return [_labelled_delivery(attempts[key]) for key in sorted(attempts)]


def _labelled_delivery(files: list[tuple[Label, Entry]]) -> Delivery:
    label = max(files, key=lambda file: (file[1].is_notebook, bool(file[0].prefix)))[0]
    entries = tuple(entry for _, entry in files)
    name = label.name
    facts = Facts(
        order=max((each.order for each, _ in files if each.order), default=None),
        is_late=label.is_late,
        clock=label.attempt,
    )
    if label.lms == moodle.NAME:
        # Moodle's zip dates a file by its upload or by the download. Either way, a later date is later work.
        dated = [
            (entry.uploaded.timestamp(), entry.is_zipped)
            for entry in entries
            if entry.uploaded and entry.is_file
        ]
        order, is_firm = max(dated, default=(None, False))
        facts = replace(facts, order=order, is_order_firm=is_firm)
    for entry in entries:
        if (
            label.lms == blackboard.NAME
            and entry.source.endswith(f"_attempt_{label.attempt}.txt")
            and entry.parts == (blackboard.RECEIPT,)
        ):
            name, _, date_line = blackboard.read_receipt(entry.text())
            facts = replace(facts, date_line=date_line)
    return Delivery(Sender(label.lms, label.account, name, label.account, label.prefix), entries, facts)


def _canvas_labels(groups: Groups, notebooks: Sequence[str]) -> dict[str, Label]:
    """Canvas's names are only words and numbers, so `ada_812345_2_titanic.ipynb` needs ruling out."""
    labels = {
        name: label
        for name in groups
        if (label := canvas.read_label(name))
        and ("." in label.rest or groups[name][0].is_notebook)
        and not (f"{label.order}_{label.rest}".startswith(tuple(notebooks)))
    }
    # An attachment id is one file's. It comes twice only where the members of a group each have a copy.
    uploads = {
        (label.order, label.rest, tuple(entry.checksum for entry in groups[name]))
        for name, label in labels.items()
        if label.order
    }
    accounts = {(label.account, label.name) for label in labels.values()}
    with_notebooks = [name for name, entries in groups.items() if any(entry.is_notebook for entry in entries)]
    is_canvas = (
        len({order for order, _, _ in uploads}) == len(uploads)
        and len(dict(accounts)) == len(accounts)
        and 2 * sum(name in labels for name in with_notebooks) >= len(with_notebooks)
    )
    return labels if is_canvas else {}


# Notebooks and zips that lie side by side, as from e-mail or Google Classroom: whose is which.

# What browsers, Colab and students add to a file's name, and which says nothing about whose it is.
MARKS = r"\.(?:ipynb|zip|txt|json)\b|\(\d+\)|的?副本"
WORDS = r"copy of|copy ?\d*|final|v\d+|homework ?\d*|untitled\d*|solutions?|answers?|submission"


@dataclass(frozen=True)
class _Item:
    name: str
    entries: Sequence[Entry]
    typed: Typed
    key: tuple[str, str]  # The typed name and id, for comparing.
    notebook: str  # The assignment's notebook that it is named after, if any.
    hint: str  # What is left of the file's name: often the student's name or id.


def loose_deliveries(
    groups: Mapping[str, Sequence[Entry]], assignment: str, notebooks: Sequence[str]
) -> list[Delivery]:
    """Files go together if they give the same name and id. With less, they are never two versions."""
    signed: dict[tuple[str, str], list[_Item]] = defaultdict(list)
    others: list[_Item] = []
    for name, entries in groups.items():
        typed = next(iter(identities(entries)), Typed())
        notebook = max((each for each in notebooks if each in name), key=len, default="")
        item = _Item(name, entries, typed, typed.key, notebook, _hint(name, [assignment, *notebooks]))
        (signed[item.key] if all(typed) else others).append(item)
    students = list(signed.values())
    is_one_students = len(groups) <= len(notebooks)
    for item in sorted(others, key=lambda item: not any(item.typed)):
        fitting = [items for items in students if _fits(item, items, is_one_students)]
        if len(fitting) == 1 and not any(_is_rival(item, other) for other in others):
            fitting[0].append(item)
        else:
            students.append([item])
    return [_loose_delivery(items) for items in students]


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


def _loose_delivery(items: Sequence[_Item]) -> Delivery:
    entries = tuple(entry for item in items for entry in item.entries)
    first, typed = items[0], items[0].typed
    if all(typed):
        return Delivery(Sender(TYPED, "/".join(first.key), typed.name, typed.student_id), entries)
    # Known by its content, as another student may later send a file with the same name.
    content = digest(f"{entry.parts} {entry.checksum}" for entry in entries)[:12]
    given_id = typed.student_id or typed.name or first.hint or first.name.rpartition(".")[0]
    return Delivery(Sender(TYPED if any(typed) else UNSIGNED, content, typed.name, given_id), entries)


def _hint(file_name: str, known_names: Sequence[str]) -> str:
    known = "|".join(map(re.escape, sorted(known_names, key=len, reverse=True)))
    noise = rf"{MARKS}|(?<![a-z0-9])(?:{known}|{WORDS})(?![a-z0-9])"
    rest = re.sub(noise, " ", file_name, flags=re.IGNORECASE)
    hint = " ".join(filter(None, (word.strip("_-.") for word in rest.split())))
    return "" if re.fullmatch(r"\d{0,2}", hint) else hint


# Telling what kind of download this is, and giving each of its files to a sender or to the strays.

WRAPPERS = ("submitted", "submissions")
NO_SENDER = "is in no student's folder, and nothing in it or in its name says whose it is"


@dataclass(frozen=True)
class Names:
    assignment: str
    notebooks: Sequence[str]
    other_assignments: Collection[str]
    stamps: StampFormat | None = None


@dataclass
class Sorted:
    deliveries: list[Delivery] = field(default_factory=list)
    strays: list[Stray] = field(default_factory=list)


def sort_download(entries: Sequence[Entry], names: Names) -> Sorted:
    outside = [entry for entry in entries if entry.parts[0] == ".."]
    result = _sort([entry for entry in entries if entry.parts[0] != ".."], names)
    result.strays += refusals(outside)
    if clutter := Counter(entry.clutter for entry in entries if entry.clutter):
        result.strays.append(
            Stray(", ".join(sorted(clutter)), "Computers and editors add these. They are not graded.")
        )
    return result


def _sort(entries: Iterable[Entry], names: Names) -> Sorted:
    groups = _grouped(entries)
    labels = read_labels(groups, names.notebooks)
    result = Sorted(labelled_deliveries(groups, labels))
    others = {name: each for name, each in groups.items() if name not in labels}
    wrappers = _wrappers(others, names, is_alone=not labels)
    lying, unowned = {}, []
    for name, group in others.items():
        has_notebook = any(entry.is_notebook for entry in group)
        if name in wrappers:
            inner = _sort(_inside(group), names)
            result.deliveries += inner.deliveries
            result.strays += inner.strays
        elif _is_folder(name, group) and (has_notebook or not (labels or wrappers or name.startswith("."))):
            _add_folder(result, name, _inside(group), names)
        elif has_notebook:
            lying[name] = group
        else:
            unowned += group
    is_loose = not result.deliveries
    for delivery in loose_deliveries(lying, names.assignment, names.notebooks):
        if is_loose or delivery.sender.kind != UNSIGNED:
            result.deliveries.append(delivery)
        else:
            unowned += delivery.entries
    result.strays += refusals(
        replace(entry, problem=entry.problem or NO_SENDER)
        for entry in unowned
        if not (entry.is_folder or entry.clutter)
    )
    return result


def _add_folder(result: Sorted, student_id: str, entries: Sequence[Entry], names: Names) -> None:
    """In nbgrader's layout, a student's folder has a subfolder for each assignment."""
    tops = {entry.parts[0] for entry in entries if len(entry.parts) > 1}
    other = tops.intersection(names.other_assignments)
    result.strays += [Stray(f"*/{name}/", f"It is work for {name}.") for name in sorted(other)]
    own = [
        entry.below() if entry.parts[0] == names.assignment else entry
        for entry in entries
        if entry.parts[0] not in other
    ]
    if not other or any(not entry.is_folder for entry in own):
        result.deliveries.append(from_folder(student_id, own, stamps=names.stamps))


def _wrappers(groups: dict[str, list[Entry]], names: Names, *, is_alone: bool) -> set[str]:
    """The folders and zips that hold a class, not one student."""
    insides = {
        name: _inside(group)
        for name, group in groups.items()
        if any(entry.is_notebook and len(entry.parts) > 1 for entry in group)
    }
    senders = {name: _senders(inside, names) for name, inside in insides.items()}
    # One student's oddly named files must not outweigh the plain folders beside them.
    if max(senders.values(), default=0) > 1 + list(senders.values()).count(0):
        return {name for name, count in senders.items() if count}
    if not is_alone or len(insides) != 1:
        return set()
    [(name, inside)] = insides.items()
    notebooks = [entry for entry in inside if entry.is_notebook]
    folders = {entry.parts[0] if len(entry.parts) > 1 else "" for entry in notebooks}
    if name.lower().removesuffix(".zip") in WRAPPERS or senders[name]:
        return {name}
    if folders & {names.assignment, *names.other_assignments}:
        return set()
    is_repeated = len(notebooks) > min(len(names.notebooks), len({entry.parts[-1] for entry in notebooks}))
    has_students = "" not in folders and len(folders) > 1 and is_repeated
    typed = [each.key for each in identities(notebooks) if all(each)]
    has_people = min(len({name for name, _ in typed}), len({student_id for _, student_id in typed})) > 1
    return {name} if has_students or has_people or name.lower() == names.assignment.lower() else set()


def _senders(entries: Sequence[Entry], names: Names) -> int:
    """How many senders an LMS has labelled here, or in the only folder here."""
    groups = _grouped(entries)
    if labels := read_labels(groups, names.notebooks):
        return len({label.account for label in labels.values()})
    folders = [group for group in groups.values() if any(entry.is_notebook for entry in group)]
    return _senders(_inside(folders[0]), names) if len(folders) == 1 else 0


def _grouped(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        if not replace(entry, parts=entry.parts[:1]).clutter:
            groups[entry.parts[0]].append(entry)
    return dict(sorted(groups.items()))


def _inside(group: Sequence[Entry]) -> list[Entry]:
    return [entry.below() for entry in group if len(entry.parts) > 1]


def _is_folder(name: str, group: Sequence[Entry]) -> bool:
    return not name.lower().endswith(".zip") and any(
        entry.is_folder or len(entry.parts) > 1 for entry in group
    )


# Work that came through nbgrader: its exchange, and an ordinary course's own `submitted/`.


def waiting_work(course: Course, assignment: str) -> list[Delivery]:
    """What can be seen without collecting. An exchange plug-in can only be read by collecting from it."""
    with tempfile.TemporaryDirectory() as scratch, closing(Reader(Path(scratch))) as reader:
        found = list(from_own_submitted(course, assignment, reader).values())
        if type(_collector(course, assignment)) is default.ExchangeCollect:
            found.append(from_exchange(course, assignment, reader))
    return [delivery for each in found for delivery in each.deliveries]


def from_own_submitted(course: Course, assignment: str, reader: Reader) -> dict[str, Sorted]:
    """By its path, if the course has such a folder outside the work folder."""
    own = Path(course.sources.root, course.sources.submitted_directory).resolve()
    is_ours = own == course.real_workdir / "submitted"
    return (
        {}
        if is_ours
        else {str(own): from_submitted(course.sources, assignment, reader, stamp_format(course))}
    )


def _collector(course: Course, assignment: str) -> Any:
    authenticator = Authenticator(config=course.config, log=QUIET)
    return ExchangeFactory(config=course.config).Collect(
        coursedir=course.directory(assignment), authenticator=authenticator, config=course.config, log=QUIET
    )


def from_exchange(course: Course, assignment: str, reader: Reader) -> Sorted:
    collector = _collector(course, assignment)
    directory = collector.coursedir
    directory.submitted_directory = str(reader.scratch / "collected")
    try:
        if type(collector) is default.ExchangeCollect:
            return _from_inbound(collector, reader, stamp_format(course))
        collector.start()
    except ExchangeError as error:
        raise CourseError(f"nbgrader could not collect {assignment}: {error}") from None
    return from_submitted(directory, assignment, reader, stamp_format(course))


def from_submitted(
    directory: CourseDirectory, assignment: str, reader: Reader, stamps: StampFormat | None = None
) -> Sorted:
    before, after = (
        Path(directory.format_path(directory.submitted_directory, "\0", assignment)).as_posix().split("\0")
    )
    folders = {each.name: Path(f"{each}{after}") for each in sorted(Path(before).glob("*"))}
    return Sorted(
        [
            from_folder(name, reader.unzipped(files_in(folder)), stamps=stamps)
            for name, folder in folders.items()
            if folder.is_dir()
        ]
    )


def _from_inbound(collector: default.ExchangeCollect, reader: Reader, stamps: StampFormat) -> Sorted:
    """Read in place. nbgrader's copying follows links, skips earlier work, and stops at one bad folder."""
    directory, result = collector.coursedir, Sorted()
    inbound = Path(collector.root, directory.course_id, "inbound")
    if not directory.course_id or not inbound.is_dir():
        return result
    for name in sorted(os.listdir(inbound)):
        student_id, separator, rest = name.partition(f"+{directory.assignment_id}+")
        folder = inbound / name
        if not separator:
            continue
        if (
            not student_id
            or folder.is_symlink()
            or not folder.is_dir()
            or not os.access(folder, os.R_OK | os.X_OK)
        ):
            result.strays.append(
                Stray(name, "It is on the exchange, but is not a student's folder that can be opened.")
            )
            continue
        # nbgrader names the folder ID+ASSIGNMENT+TIMESTAMP, and may add 12 random characters.
        timestamp = rest[:-13] if rest[-13:-12] == "+" and " " not in rest[-12:] else rest
        delivery = from_folder(student_id, reader.unzipped(files_in(folder)), timestamp, stamps)
        result.deliveries.append(_checked_for_owner(delivery, folder) if collector.check_owner else delivery)
    if collector.before_duedate:
        result.deliveries = _on_time_if_any(result.deliveries, directory)
    return result


def _on_time_if_any(deliveries: list[Delivery], directory: CourseDirectory) -> list[Delivery]:
    """nbgrader's rule for `before_duedate`. Its own code would read an abbreviation such as CST as UTC."""
    due = None
    with Gradebook(directory.db_url, directory.course_id) as gradebook, suppress(MissingEntry):
        due = gradebook.find_assignment(directory.assignment_id).duedate
    if due is None:
        return deliveries
    limit = nbgrader_timestamp(due.replace(tzinfo=UTC))
    punctual = {each.sender.key for each in deliveries if "" < each.facts.timestamp <= limit}
    return [each for each in deliveries if each.facts.timestamp <= limit or each.sender.key not in punctual]


def _checked_for_owner(delivery: Delivery, folder: Path) -> Delivery:
    if not hasattr(os, "getuid") or folder.stat().st_uid == os.getuid():
        return delivery
    try:
        owner = folder.owner()
    except KeyError:
        return delivery  # A hub's users often have no account on the instructor's machine.
    if owner == delivery.sender.account:
        return delivery
    note = Note(
        f"It was put on the exchange by the user {owner}, not by {delivery.sender.account}.", attention=True
    )
    return replace(delivery, notes=(*delivery.notes, note))


# Where this run's submissions come from, and whether they can be for this assignment.

EXCHANGE = "the exchange"
KINDS = {FOLDER: "a folder per student", TYPED: "loose notebooks", UNSIGNED: "loose notebooks"}


def read_sources(
    course: Course, assignment: Assignment, path: Path | None, reader: Reader
) -> dict[str, Sorted]:
    if path is None:
        sources = from_own_submitted(course, assignment.name, reader)
        return sources | {EXCHANGE: from_exchange(course, assignment.name, reader)}
    if not path.exists():
        raise CourseError(f"{path} does not exist.")
    path = path.resolve()
    if path.is_relative_to(course.real_workdir / "submitted"):
        return {}  # It is read on every run.
    if path in (course.root, course.real_workdir):
        raise CourseError(
            f"{path} is the course's own folder. Give the download, or the folder with the students' work."
        )
    others = set(course.assignments()) - {assignment.name}
    names = Names(
        assignment.name, [template.name for template in assignment.templates], others, stamp_format(course)
    )
    found = sort_download(reader.download(path, skip=course.real_workdir), names)
    if not any(not entry.is_folder for delivery in found.deliveries for entry in delivery.entries):
        example = "".join(f" It has {stray.name}: {stray.reason}" for stray in found.strays[:1])
        raise CourseError(f"{path} holds no work for {assignment.name}.{example}")
    _refuse_other_assignment(course, names, found, path)
    return {str(path): found}


def describe(source: str, found: Sorted) -> list[str]:
    senders = {delivery.sender.key: delivery.sender for delivery in found.deliveries}.values()
    kinds = Counter(KINDS.get(sender.kind, f"a {sender.kind} download") for sender in senders)
    counts = {kind: f"{count} student{'s' * (count != 1)}" for kind, count in kinds.items()}
    if source == EXCHANGE:
        return [f"Read the exchange: {count}." for count in counts.values()]
    return [f"Read {Path(source).name} as {kind}: {count}." for kind, count in counts.items()]


def _refuse_other_assignment(course: Course, names: Names, found: Sorted, path: Path) -> None:
    """Stored work is never dropped, so another assignment's download is refused before it is stored."""
    files = [
        entry.parts[-1] for delivery in found.deliveries for entry in delivery.entries if entry.is_notebook
    ]
    if any(notebook in file for notebook in names.notebooks for file in files):
        return
    for other in sorted(names.other_assignments):
        theirs = {notebook.name for notebook in course.source(other).glob("*.ipynb")}
        if len(found.deliveries) > 1 and 2 * sum(file in theirs for file in files) > len(files):
            raise CourseError(
                f"{path} holds {other}, not {names.assignment}. Did you mean `course grade {other}`?"
            )
