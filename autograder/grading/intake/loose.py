"""Notebooks and zips that lie side by side, as from e-mail or Google Classroom: whose is which."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autograder.base.files import digest
from autograder.base.names import spellings, squashed
from autograder.grading.intake.delivery import TYPED, UNSIGNED, Delivery, Sender
from autograder.grading.intake.entries import Entry
from autograder.grading.intake.typed import Typed, identities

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


def deliveries(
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
    return [_delivery(items) for items in students]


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


def _delivery(items: Sequence[_Item]) -> Delivery:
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
