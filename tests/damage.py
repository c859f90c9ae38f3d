"""More that happens to notebooks on their way to the instructor. None of it changes the student's answers."""

from autograder.core import cells
from autograder.demo.students import (
    Simulation,
    delete_test,
    duplicate_answer,
    duplicate_test,
    new_cell,
    paste_into_new_notebook,
    pick_cell,
    save_in_colab,
)


def delete_given_cell(notebook, random):
    del notebook.cells[
        pick_cell(notebook, random, lambda cell: cells.is_protected(cell) and not cells.is_test(cell))
    ]


def edit_test(notebook, random):
    test = notebook.cells[pick_cell(notebook, random, cells.is_test)]
    test.source = random.choice(
        ["pass", "100.0", "\n".join(f"# {line}" for line in test.source.splitlines())]
    )


def answer_below_placeholder(notebook, random):
    index = pick_cell(notebook, random, lambda cell: cells.is_answer(cell) and cell.cell_type == "code")
    answer = notebook.cells[index]
    notebook.cells.insert(index + 1, new_cell("code", answer.source, random))
    answer.source = "# YOUR CODE HERE"


def change_cell_type(notebook, random):
    cell = notebook.cells[
        pick_cell(notebook, random, lambda cell: cells.is_answer(cell) or cells.is_test(cell))
    ]
    cell.update(
        new_cell(random.choice(["code", "markdown", "raw"]), cell.source, random),
        metadata=cell.metadata,
        id=cell.id,
    )
    if cell.cell_type != "code":
        cell.pop("outputs", None)
        cell.pop("execution_count", None)


def add_own_cell(notebook, random):
    index = pick_cell(notebook, random, cells.is_test) + 1
    source = random.choice(["print('so far so good')", "scratch = [1, 2, 3]", "an_undefined_name", ""])
    notebook.cells.insert(index, new_cell("code", source, random))


def lose_metadata(notebook, random):
    for cell in notebook.cells:
        cell.metadata = {}


# The first kind needs nbgrader's metadata to find its cell, so it goes before the second.
TO_CELLS = (
    duplicate_answer,
    duplicate_test,
    delete_test,
    delete_given_cell,
    edit_test,
    answer_below_placeholder,
    change_cell_type,
    add_own_cell,
)
TO_NOTEBOOKS = (lose_metadata, paste_into_new_notebook, save_in_colab)


def habits(*labels):
    """The installed simulation's approaches with these labels."""
    return Simulation.load().approaches(*labels)
