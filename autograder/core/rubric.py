"""What a mark is given by, and what it rests on. docs/reference/marking.md describes a rubric's format."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from nbformat import NotebookNode
from traitlets.config import Config

from autograder.base.files import digest
from autograder.core import cells
from autograder.core.code import statements
from autograder.core.variants import stamp_of

ITEM = re.compile(
    r"(?:[-*+] +|\d+[.)] +)?\**(?P<points>[-+−]?\d*[.,]?\d+) +(?:points?|pts?|marks?)"
    r"\**:\**\s*(?P<text>\S.*)",
    re.IGNORECASE,
)
BULLET = re.compile(r"[-*+] +")
RESTS_ON = re.compile(r"^[ \t#*]*Rests on:\**(.*)$", re.MULTILINE | re.IGNORECASE)
COMMENT_SIGN = re.compile(r"^[ \t]*# ?", re.MULTILINE)


@dataclass(frozen=True)
class RubricItem:
    points: float  # Negative for a deduction.
    text: str  # The student reads it.
    key: str = ""  # Stays the same when a marker changes the text or the points.


@dataclass(frozen=True)
class Rubric:
    items: tuple[RubricItem, ...] = ()
    guidance: str = ""  # Markdown, for markers only.
    rests_on: tuple[str, ...] = ()  # The grade ids of the earlier cells that the marker needs to see.


@dataclass(frozen=True)
class MarkDetails:
    """What is known of a mark besides its points."""

    marker: str = ""
    earned: tuple[RubricItem, ...] = ()
    missed: tuple[RubricItem, ...] = ()
    adjustment: float = 0.0  # What the marker added to the points of the items.
    come_back: bool = False  # The marker wants to look at it again.
    new_items: tuple[RubricItem, ...] = ()  # Added since it was marked. It waits to be judged on them.


def split(source: str, config: Config | None = None) -> tuple[str, str]:
    """The model answer without nbgrader's delimiters, and the rubric with its heading.

    A rubric runs to the end of its solution region. All of a mark scheme region is rubric.
    """
    from nbgrader.preprocessors import ClearMarkScheme, ClearSolutions

    solution, scheme = ClearSolutions(config=config or Config()), ClearMarkScheme(config=config or Config())
    of_solution = (solution.begin_solution_delimeter, solution.end_solution_delimeter)
    answer: list[str] = []
    rubric: list[str] = []
    current = answer
    for line in source.splitlines(keepends=True):
        if scheme.begin_mark_scheme_delimeter in line:
            current = rubric
        elif scheme.end_mark_scheme_delimeter in line or any(each in line for each in of_solution):
            current = answer
        else:
            current = rubric if cells.RUBRIC.match(line) else current
            current.append(line)
    return "".join(answer).rstrip(), "".join(rubric)


def without_rubric(cell: NotebookNode, config: Config | None = None) -> NotebookNode:
    return NotebookNode(cell, source=split(cell.source, config)[0], outputs=[])


def rubric_of(cell: NotebookNode, config: Config | None = None) -> Rubric:
    text = cells.RUBRIC.sub("", split(cell.source, config)[1])
    return parse(COMMENT_SIGN.sub("", text) if cell.cell_type == "code" else text)


def parse(markdown: str) -> Rubric:
    items: list[tuple[float, str]] = []
    guidance: list[str] = []
    is_in_item = False
    for line in RESTS_ON.sub("", markdown).splitlines():
        if item := ITEM.fullmatch(line.strip()):
            items.append((float(item["points"].replace(",", ".").replace("−", "-")), item["text"]))
            is_in_item = True
        elif is_in_item and line.strip() and line[0].isspace():
            items[-1] = (items[-1][0], f"{items[-1][1]} {line.strip()}")
        else:
            guidance.append(line)
            is_in_item = False
    keyed = tuple(RubricItem(points, text, f"s{number}") for number, (points, text) in enumerate(items, 1))
    names = (name.strip(".") for line in RESTS_ON.findall(markdown) for name in re.split(r"[\s,`]+", line))
    rests_on = tuple(name for name in names if name not in ("", "and"))
    return Rubric(keyed, "\n".join(guidance).strip(), rests_on)


def as_source(rubric: Rubric, cell_type: str) -> str:
    """The rubric as an author writes it in a cell of this type."""
    items = [
        f"- {item.points:g} point{'' if abs(item.points) == 1 else 's'}: {item.text}" for item in rubric.items
    ]
    evidence = ["Rests on: " + ", ".join(f"`{name}`" for name in rubric.rests_on)] if rubric.rests_on else []
    if cell_type == "code":
        return "\n# ".join(["# Rubric:", *rubric.guidance.splitlines(), *items, *evidence])
    return "\n\n".join(filter(None, [f"**Rubric.** {rubric.guidance}".strip(), "\n".join(items), *evidence]))


def reachable(items: Iterable[RubricItem]) -> float:
    return round(sum(item.points for item in items if item.points > 0), 4)


def shortfall(items: Iterable[RubricItem], max_points: float) -> float:
    """How far the items that earn points fall short of the question's. 0 if there are no such items."""
    most = reachable(items)
    return round(max(0, max_points - most), 4) if most else 0


def ticked_points(items: Sequence[RubricItem], ticked: Collection[str], max_points: float) -> float:
    """An answer that misses no item has the question's points, even if the items add up to less."""
    is_complete = all(item.key in ticked for item in items if item.points > 0)
    earned = sum(item.points for item in items if item.key in ticked)
    return round(earned + is_complete * shortfall(items, max_points), 4)


def problems(notebook: NotebookNode, config: Config | None = None) -> list[str]:
    """What is wrong with the rubrics of a source notebook, each as a sentence."""
    found: list[str] = []
    earlier: list[str] = []
    for cell in notebook.cells:
        if cells.is_manual(cell):
            faults = _problems(rubric_of(cell, config), cells.points(cell), earlier)
            found += [f"The rubric of {cells.grade_id(cell)} {fault}." for fault in faults]
        earlier.append(cells.grade_id(cell))
    return found


def _problems(rubric: Rubric, points: float, earlier: Sequence[str]) -> Iterable[str]:
    # More than the points is allowed: items can be alternatives, and the sum is capped.
    if missing := shortfall(rubric.items, points):
        yield f"has items that add up to {points - missing:g}, but the question has {points:g} points"
    for line in rubric.guidance.splitlines():
        if rubric.items and BULLET.match(line):
            yield f"has a list entry with no points, “{line}”. Write it as “- 1 point: …”"
    for name in rubric.rests_on:
        if name not in earlier:
            yield f"rests on {name}, but no earlier cell has that id"


# What a mark rests on, so that a regrade can tell whether the marked work has changed.
# Only what the student handed in counts, never an output, so a new version of a library reopens no mark.

CELL_DIGEST_CHARACTERS = 8


@dataclass(frozen=True)
class Basis:
    """The student's cells that one mark rests on."""

    answer: list[NotebookNode]
    earlier: list[NotebookNode]  # Those that the rubric names, and the code that they or the answer need.


def basis_of(notebook: NotebookNode, question: str, rests_on: Sequence[str] = ()) -> Basis:
    work = cells.work_by_question(notebook)
    places = {id(cell): place for place, cell in enumerate(notebook.cells)}
    own = {places[id(cell)] for cell in work.get(question, ())}
    named = {places[id(cell)] for group in cells.cells_named(notebook, rests_on).values() for cell in group}
    earlier = (notebook.cells[place] for place in sorted(depended_on(notebook.cells, own | named) - own))
    return Basis(work.get(question, []), list(filter(cells.is_students, earlier)))


def depended_on(notebook: Sequence[NotebookNode], starts: Collection[int]) -> set[int]:
    """The positions of the starting cells, and of every cell that their code depends on."""
    from binclass.checks.replay import behind  # The kit is slow to import.

    code = [
        (place, statement)
        for place, cell in enumerate(notebook)
        if cell["cell_type"] == "code"
        for statement in statements(cell["source"]) or ()
    ]
    first = {at for at, (place, _) in enumerate(code) if place in starts}
    return {*starts, *(code[at][0] for at in behind([statement for _, statement in code], starts=first))}


def answer_digests(notebook: NotebookNode, source: NotebookNode | None = None) -> Mapping[str, str]:
    """By question, four fields: its answer, the cells it rests on, the other cells, and its pictures.

    `source` has the rubrics. Format 1 has the first field only. Compare two digests with `has_changed`.
    """
    everything = _cell_digests(filter(cells.is_students, notebook.cells))
    questions = filter(cells.is_manual, source.cells if source else ())
    rests_on = {cells.grade_id(cell): rubric_of(cell).rests_on for cell in questions}
    digests = {}
    for name in map(cells.grade_id, filter(cells.is_scored, notebook.cells)):
        basis = basis_of(notebook, name, rests_on.get(name, ()))
        earlier = _cell_digests(basis.earlier)
        pasted = filter(None, (cell.get("attachments") for cell in basis.answer))
        fields = (
            digest(filter(None, [stamp_of(notebook), *map(_text, basis.answer)])),
            " ".join(sorted(earlier)),
            " ".join(sorted(everything - earlier)),
            digest(json.dumps(each, sort_keys=True) for each in pasted)[:CELL_DIGEST_CHARACTERS],
        )
        digests[name] = "|".join(fields)
    return digests


def has_changed(before: str, after: str) -> bool:
    """A cell counts only if its text has changed, so an edit to the rubric's `Rests on` reopens no mark."""
    old, new = ([set(field.split()) for field in each.split("|")] for each in (before, after))
    if old[0] != new[0] or min(len(old), len(new)) == 1:
        return old[0] != new[0]
    is_same_code = old[1] <= new[1] | new[2] and new[1] <= old[1] | old[2]
    return not is_same_code or (len(old) == len(new) and old[3:] != new[3:])


def completed(recorded: str, from_notebook: str) -> str:
    """A digest of format 1, with the cells of the notebook that it was made from. That had no pictures."""
    is_its_notebook = from_notebook.startswith(f"{recorded}|")
    return from_notebook.rpartition("|")[0] if is_its_notebook else recorded


def _text(cell: NotebookNode) -> str:
    return " ".join(cell.source.split())


def _cell_digests(some: Iterable[NotebookNode]) -> set[str]:
    return {digest([text])[:CELL_DIGEST_CHARACTERS] for text in map(_text, some) if text}
