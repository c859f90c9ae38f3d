"""What a mark rests on, so that a regrade can tell whether the marked work has changed.

Only what the student handed in counts, never an output, so a new version of a library reopens no mark.
"""

import ast
import base64
import json
import mimetypes
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode

from autograder.base.files import digest
from autograder.core import cells
from autograder.core.code import defined_by, statements
from autograder.core.rubric import rubric_of
from autograder.core.variants import stamp_of

# Which earlier cells some code depends on, found from the names that each cell uses and changes.

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
IMPORTS = (ast.Import, ast.ImportFrom)
# A call whose result is thrown away is taken to change its object or its arguments, except for these.
ONLY_SHOWS = {"print", "display", "head", "tail", "info", "describe", "value_counts", "round", "plot", "hist"}
# A library's function, such as plt.show, is taken to change nothing, except for these.
CHANGES_A_LIBRARY = re.compile(r"seed|shuffle|use|rc|update|set(_\w+)?")


@dataclass(frozen=True)
class _Names:
    needs: frozenset[str]  # Read before the cell itself has set them.
    needs_later: frozenset[str]  # Read by its functions, whenever they are called.
    replaces: frozenset[str]  # Set whatever they held before.
    changes: frozenset[str]


def depended_on(cells: Sequence[NotebookNode], starts: Collection[int]) -> set[int]:
    """The positions of the starting cells, and of every cell that their code depends on."""
    code = {place: cell["source"] for place, cell in enumerate(cells) if cell["cell_type"] == "code"}
    libraries = frozenset(name for source in code.values() for name in _imported(source))
    found, last = set(starts), max(starts, default=-1)
    needed_later: set[str] = set()
    while True:
        needed, known = set(needed_later), len(needed_later)
        for place in sorted((place for place in code if place <= last), reverse=True):
            names = _names(code[place], libraries)
            if place in starts or names.changes & needed:
                found.add(place)
                needed = (needed - names.replaces) | names.needs
                needed_later |= names.needs_later
        if len(needed_later) == known:
            return found


@lru_cache(maxsize=1024)
def _imported(source: str) -> set[str]:
    imports = (each for each in statements(source) or () if isinstance(each, IMPORTS))
    return {name for each in imports for name in defined_by(each)}


@lru_cache(maxsize=1024)
def _names(source: str, libraries: frozenset[str]) -> _Names:
    needs, needs_later, replaces, changes = set[str](), set[str](), set[str](), set[str]()
    for statement in statements(source) or ():
        reads = _read_by(statement)
        needs |= reads - replaces
        changes |= defined_by(statement)
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            needs_later |= reads
        else:
            changes.update(_changed_in_place(statement, libraries))
        if isinstance(statement, (ast.Assign, ast.ClassDef, *FUNCTIONS, *IMPORTS)):
            replaces |= defined_by(statement)
    return _Names(*map(frozenset, (needs, needs_later, replaces, changes)))


def _read_by(statement: ast.stmt) -> set[str]:
    reads, local = set[str](), set[str]()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            reads.add(node.id)
        elif isinstance(node, ast.AugAssign):
            reads.add(_root(node.target))
        elif isinstance(node, ast.arg):
            local.add(node.arg)
        elif isinstance(node, ast.For | ast.comprehension):
            local.update(each.id for each in ast.walk(node.target) if isinstance(each, ast.Name))
        elif isinstance(node, ast.Name) and isinstance(statement, FUNCTIONS):
            local.add(node.id)
    return reads - local - {""}


def _changed_in_place(statement: ast.stmt, libraries: frozenset[str]) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield _root(node)
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            owner = _root(call.func)
            name = call.func.attr if isinstance(call.func, ast.Attribute) else owner
            if CHANGES_A_LIBRARY.fullmatch(name) if owner in libraries else name not in ONLY_SHOWS:
                yield from [owner] if name != owner else []
                yield from (each.id for each in call.args if isinstance(each, ast.Name))


def _root(node: ast.expr) -> str:
    """`table` in `table.loc[rows].age`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


CELL_DIGEST_CHARACTERS = 8


@dataclass(frozen=True)
class Basis:
    """The student's cells that one mark rests on."""

    answer: list[NotebookNode]
    earlier: list[NotebookNode]  # Those that the rubric names, and the code that they or the answer need.


def basis_of(notebook: NotebookNode, question: str, rests_on: Sequence[str] = ()) -> Basis:
    return _basis(notebook, cells.work_by_question(notebook), question, rests_on)


def _basis(
    notebook: NotebookNode, work: Mapping[str, list[NotebookNode]], question: str, rests_on: Sequence[str]
) -> Basis:
    places = {id(cell): place for place, cell in enumerate(notebook.cells)}
    own = {places[id(cell)] for cell in work.get(question, ())}
    named = {places[id(cell)] for group in cells.cells_named(notebook, rests_on).values() for cell in group}
    earlier = (notebook.cells[place] for place in sorted(depended_on(notebook.cells, own | named) - own))
    return Basis(work.get(question, []), list(filter(cells.is_students, earlier)))


def answer_digests(notebook: NotebookNode, source: NotebookNode | None = None) -> Mapping[str, str]:
    """By question, four fields: its answer, the cells it rests on, the other cells, and its pictures.

    `source` has the rubrics. Format 1 has the first field only. Compare two digests with `has_changed`.
    """
    everything = _cell_digests(filter(cells.is_students, notebook.cells))
    questions = filter(cells.is_manual, source.cells if source else ())
    rests_on = {cells.grade_id(cell): rubric_of(cell).rests_on for cell in questions}
    digests, work = {}, cells.work_by_question(notebook)
    for name in map(cells.grade_id, filter(cells.is_scored, notebook.cells)):
        basis = _basis(notebook, work, name, rests_on.get(name, ()))
        earlier = _cell_digests(basis.earlier)
        pictures = [
            json.dumps(cell.attachments, sort_keys=True) for cell in basis.answer if cell.get("attachments")
        ]
        fields = (
            digest(filter(None, [stamp_of(notebook), *map(_text, basis.answer)])),
            " ".join(sorted(earlier)),
            " ".join(sorted(everything - earlier)),
            digest(pictures)[:CELL_DIGEST_CHARACTERS],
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


# Pictures that a student handed in beside a notebook, put inside it so that every page can show them.

PICTURE_TYPES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp")
MAX_BYTES = 20_000_000  # For one notebook.
ADDRESS = re.compile(
    r"\]\( ?<([^<>\n]{1,300})>"  # ![text](<my plot.png>)
    r"|\]\( ?((?:[^\s()]|\(\w{0,9}\)){1,300})"  # ![text](plot(1).png)
    r"""|\bsrc=["']([^"'<>\n]{1,300})"""  # <img src="plot.png">
    r"|^\[[^\]\n]{1,300}\]: *(\S{1,300})",  # [name]: plot.png
    re.MULTILINE,
)


def attach_pictures(notebook: NotebookNode, files: Mapping[str, Path]) -> None:
    """Each picture that the student's text names becomes an attachment of that cell, under that address."""
    pictures = {name: path for name, path in files.items() if mimetypes.guess_type(name)[0] in PICTURE_TYPES}
    # An LMS drops folders, and an address may be a path on the student's own computer.
    by_file_name = {_file_name(name): name for name in pictures}
    room = MAX_BYTES
    for cell in notebook.cells:
        if not (pictures and cell.cell_type == "markdown" and cells.is_students(cell)):
            continue
        for address in dict.fromkeys(unquote("".join(each)) for each in ADDRESS.findall(cell.source)):
            name = address.removeprefix("./")
            name = name if name in pictures else by_file_name.get(_file_name(address), "")
            is_pasted = address.removeprefix("attachment:") in cell.get("attachments", {})
            if name and not is_pasted and (size := pictures[name].stat().st_size) <= room:
                room -= size
                content = base64.b64encode(pictures[name].read_bytes()).decode()
                bundle = {mimetypes.guess_type(name)[0]: content}
                cell.attachments = {**cell.get("attachments", {}), address: bundle}


def _file_name(address: str) -> str:
    return re.split(r"[/\\:]", address)[-1].casefold()
