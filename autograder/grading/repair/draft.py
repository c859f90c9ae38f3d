"""A notebook under repair: the student's cells in their order, each tied to the handout or their own."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from nbformat import NotebookNode

from autograder.core import cells
from autograder.core.assignment import Template


@dataclass(eq=False)
class Entry:
    cell_type: str
    source: str
    slot: int | None = None  # Its index in the handout. None for a cell of the student's own.
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)
    handed_out: str | None = None  # Its text in the handout that the student was given.
    removed: NotebookNode | None = None  # The cell of that handout, if today's no longer has it.
    is_unknown: bool = False  # It has a grade id that no known handout has.

    @property
    def is_own(self) -> bool:
        return self.slot is None and self.removed is None and not self.is_unknown


class Draft:
    def __init__(self, template: Template, entries: list[Entry]) -> None:
        self.template = template
        self.handout: list[NotebookNode] = template.released.cells
        self.entries = entries
        self.repairs: dict[str, list[str]] = defaultdict(list)
        self.added_slots: set[int] = set()  # Cells that the student's handout did not have yet.
        self.answered: set[int] = set()
        self.unclear: list[int] = []  # Blank answers beside cells that may belong to another question.

    def report(self, repair: str, slot: int) -> None:
        if self.label(slot) not in self.repairs[repair]:
            self.repairs[repair].append(self.label(slot))

    def label(self, slot: int) -> str:
        return cells.grade_id(self.handout[slot]) or f"cell {slot + 1}"

    def copies(self, slot: int) -> list[Entry]:
        return [entry for entry in self.entries if entry.slot == slot]

    def answer_slots(self) -> Iterator[int]:
        return (slot for slot, cell in enumerate(self.handout) if cells.is_answer(cell))

    def answer_before(self, slot: int) -> int | None:
        """The code answer that a test cell is about."""
        earlier = (each for each in self.answer_slots() if each < slot)
        return max((each for each in earlier if self.handout[each].cell_type == "code"), default=None)

    def is_untouched(self, entry: Entry) -> bool:
        return entry.slot is not None and cells.is_untouched(entry.source, self.original(entry, entry.slot))

    def original(self, entry: Entry, slot: int) -> str:
        """The cell's text when the student received it."""
        return self.handout[slot].source if entry.handed_out is None else entry.handed_out

    def own_cells_beside(self, entry: Entry, direction: int) -> list[Entry]:
        """The student's own cells directly after (+1) or before (-1) this one, in notebook order."""
        found, index = [], self.entries.index(entry) + direction
        while 0 <= index < len(self.entries) and self.entries[index].is_own:
            found.append(self.entries[index])
            index += direction
        return [each for each in found[::direction] if each.source.strip()]

    def put_after(self, anchor: Entry, *moved: Entry) -> None:
        self.entries = [entry for entry in self.entries if entry not in moved]
        index = self.entries.index(anchor) + 1
        self.entries[index:index] = moved
