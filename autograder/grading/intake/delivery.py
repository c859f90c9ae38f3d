"""One student's files as they arrived, and which of them are kept."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from autograder.base.moments import nbgrader_timestamp
from autograder.base.names import folded, safe_name
from autograder.core.model import Note, Stray
from autograder.grading.intake.entries import Entry
from autograder.grading.intake.stamps import StampFormat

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
