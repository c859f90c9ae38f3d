"""The example of docs/reference/variants.md as a course, and simulated students' answers to it."""

import re
from itertools import count

from autograder.core.assignment import Assignment
from autograder.core.course import Course
from autograder.core.variants import VariantList
from autograder.demo.students import as_file
from tests.authoring import copy_kit, write_files, write_notebook
from tests.paths import ROOT
from tests.small_course import cell, filled, hidden, sources

VARIANTS = VariantList("hw10", ("monthly", "quarterly", "continuous"))
GROWTH = {
    "monthly": "(1 + rate / 12) ** 12",
    "quarterly": "(1 + rate / 4) ** 4",
    "continuous": "__import__('math').exp(rate)",
    "simple": "1 + rate",
}
IN_THE_CELL = "from binclass.checks import matches_solution\nmatches_solution(growth(0.2))"


def id_with(variant, stem):
    return next(f"{stem}{each}" for each in count(1) if VARIANTS.of(f"{stem}{each}") == variant)


def create(folder):
    root, page = copy_kit(folder / "course"), (ROOT / "docs" / "reference" / "variants.md").read_text()
    write_files(root, dict(re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL)))
    task, solution, written = re.findall(r"```(?:python|markdown)\n(.*?)```", page, re.DOTALL)[1:4]
    write_notebook(
        root / "solutions" / "hw10" / "hw10.ipynb",
        sources()["averages"][1],
        cell("task", task),
        cell("growth_answer", solution, solution=True),
        cell("growth", 'check("growth")', points=4),
        cell("in_the_cell", hidden(IN_THE_CELL), points=2),
        cell("why", written, points=2, solution=True, markdown=True),
    )
    return Course.load(root, folder / "work")


def hand_in(course, folder, typed_id, answered):
    answers = {"growth_answer": f"def growth(rate):\n    return {GROWTH[answered]}", "why": "It compounds."}
    notebook = filled(Assignment.load(course, "hw10").templates[0], answers)
    notebook.cells[0].source = f'NAME = ""\nSTUDENT_ID = "{typed_id}"'
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "hw10.ipynb").write_bytes(as_file(notebook))
