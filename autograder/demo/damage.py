"""What happens to notebooks on their way to the instructor. None of it changes the student's answers."""

import copy
import json
from collections.abc import Callable
from random import Random

import nbformat
from nbformat import NotebookNode

from autograder.core import cells

Damage = Callable[[NotebookNode, Random], None]


def duplicate_answer(notebook: NotebookNode, random: Random) -> None:
    _duplicate(notebook, _pick(notebook, random, cells.is_answer))


def duplicate_test(notebook: NotebookNode, random: Random) -> None:
    _duplicate(notebook, _pick(notebook, random, cells.is_test))


def delete_test(notebook: NotebookNode, random: Random) -> None:
    del notebook.cells[_pick(notebook, random, cells.is_test)]


def delete_given_cell(notebook: NotebookNode, random: Random) -> None:
    del notebook.cells[
        _pick(notebook, random, lambda cell: cells.is_protected(cell) and not cells.is_test(cell))
    ]


def edit_test(notebook: NotebookNode, random: Random) -> None:
    test = notebook.cells[_pick(notebook, random, cells.is_test)]
    test.source = random.choice(
        ["pass", "100.0", "\n".join(f"# {line}" for line in test.source.splitlines())]
    )


def answer_below_placeholder(notebook: NotebookNode, random: Random) -> None:
    index = _pick(notebook, random, lambda cell: cells.is_answer(cell) and cell.cell_type == "code")
    answer = notebook.cells[index]
    notebook.cells.insert(index + 1, _new_cell("code", answer.source, random))
    answer.source = "# YOUR CODE HERE"


def change_cell_type(notebook: NotebookNode, random: Random) -> None:
    cell = notebook.cells[_pick(notebook, random, lambda cell: cells.is_answer(cell) or cells.is_test(cell))]
    cell.update(
        _new_cell(random.choice(["code", "markdown", "raw"]), cell.source, random),
        metadata=cell.metadata,
        id=cell.id,
    )
    if cell.cell_type != "code":
        cell.pop("outputs", None)
        cell.pop("execution_count", None)


def add_own_cell(notebook: NotebookNode, random: Random) -> None:
    index = _pick(notebook, random, cells.is_test) + 1
    source = random.choice(["print('so far so good')", "scratch = [1, 2, 3]", "an_undefined_name", ""])
    notebook.cells.insert(index, _new_cell("code", source, random))


def lose_metadata(notebook: NotebookNode, random: Random) -> None:
    for cell in notebook.cells:
        cell.metadata = {}


def paste_into_new_notebook(notebook: NotebookNode, random: Random) -> None:
    notebook.cells = [_new_cell(cell.cell_type, cell.source, random) for cell in notebook.cells]


def save_in_colab(notebook: NotebookNode, random: Random) -> None:
    leftovers = (
        "from google.colab import drive, files\ndrive.mount('/content/drive')\nuploaded = files.upload()"
    )
    notebook.cells.insert(0, _new_cell("code", leftovers, random))
    for cell in notebook.cells:
        cell.metadata.id = cell.pop("id", cell.metadata.get("id", ""))
    notebook.nbformat_minor = 0
    notebook.metadata = {
        "colab": {"provenance": []},
        "kernelspec": {"name": "python3", "display_name": "Python 3"},
    }


# The first kind needs nbgrader's metadata to find its cell, so it goes before the second.
TO_CELLS: tuple[Damage, ...] = (
    duplicate_answer,
    duplicate_test,
    delete_test,
    delete_given_cell,
    edit_test,
    answer_below_placeholder,
    change_cell_type,
    add_own_cell,
)
TO_NOTEBOOKS: tuple[Damage, ...] = (lose_metadata, paste_into_new_notebook, save_in_colab)


def as_file(notebook: NotebookNode, encoding: str = "utf-8") -> bytes:
    """Written with no validation, as a damaged notebook would fail it."""
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode(encoding)


def _pick(notebook: NotebookNode, random: Random, is_wanted: Callable[[NotebookNode], bool]) -> int:
    return random.choice([index for index, cell in enumerate(notebook.cells) if is_wanted(cell)])


def _duplicate(notebook: NotebookNode, index: int) -> None:
    twin = copy.deepcopy(notebook.cells[index])
    twin.id = f"{twin.get('id', '')}-copy"
    notebook.cells.insert(index + 1, twin)


def _new_cell(cell_type: str, source: str, random: Random) -> NotebookNode:
    cell = {"cell_type": cell_type, "source": source, "metadata": {}, "id": random.randbytes(4).hex()}
    return nbformat.from_dict(
        cell | ({"outputs": [], "execution_count": None} if cell_type == "code" else {})
    )
