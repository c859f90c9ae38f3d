"""The names and ids that are typed into a submission's notebooks."""

from collections.abc import Iterable

from autograder.core.typed import Typed, typed_in
from autograder.grading.intake.entries import Entry


def identities(entries: Iterable[Entry]) -> list[Typed]:
    """The different things that these files' notebooks say, the fullest first."""
    found: dict[tuple[str, str], Typed] = {}
    for entry in entries:
        if entry.is_notebook and any(typed := typed_in(entry.text())):
            found.setdefault(typed.key, typed)
    return sorted(found.values(), key=lambda typed: (not typed.student_id, not typed.name))
