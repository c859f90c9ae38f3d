"""Telling what kind of download this is, and giving each of its files to a sender or to the strays."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from autograder.core.model import Stray
from autograder.grading.intake import labelled, loose
from autograder.grading.intake.delivery import UNSIGNED, Delivery, from_folder, refusals
from autograder.grading.intake.entries import Entry
from autograder.grading.intake.stamps import StampFormat
from autograder.grading.intake.typed import identities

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
    labels = labelled.read_labels(groups, names.notebooks)
    result = Sorted(labelled.deliveries(groups, labels))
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
    for delivery in loose.deliveries(lying, names.assignment, names.notebooks):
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
    if labels := labelled.read_labels(groups, names.notebooks):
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
