"""Simulated students' copies of an assignment, made by editing the reference solution."""

import copy
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

import nbformat
from nbformat import NotebookNode
from pydantic import TypeAdapter

from autograder import assignments
from autograder.base.errors import CourseError
from autograder.base.text_files import read_settings
from autograder.core import cells, rubric
from autograder.core.assignment import Assignment, Template
from autograder.core.variants import for_variant

# One way to answer, given as a few edits to the reference solution.

# An answer cell's new source, or the replacements to make in it.
Edit = str | Mapping[str, str]


@dataclass(frozen=True)
class Approach:
    label: str
    edits: Mapping[str, Edit]  # By the answer cell's grade id.
    mistakes: Mapping[str, str] = field(default_factory=dict)  # By question. Empty for a right answer.


def edited(notebook: NotebookNode, approaches: Iterable[Approach]) -> NotebookNode:
    notebook = copy.deepcopy(notebook)
    by_id = {cells.grade_id(cell): cell for cell in notebook.cells}
    for approach in approaches:
        for name, edit in approach.edits.items():
            if isinstance(edit, str):
                by_id[name].source = edit
                continue
            for old, new in edit.items():
                if old not in by_id[name].source:
                    raise LookupError(f"“{approach.label}” replaces {old!r}, which is not in cell {name}.")
                by_id[name].source = by_id[name].source.replace(old, new)
    return notebook


# What happens to notebooks on their way to the instructor. None of it changes the student's answers.

Damage = Callable[[NotebookNode, Random], None]


def duplicate_answer(notebook: NotebookNode, random: Random) -> None:
    _duplicate(notebook, pick_cell(notebook, random, cells.is_answer))


def duplicate_test(notebook: NotebookNode, random: Random) -> None:
    _duplicate(notebook, pick_cell(notebook, random, cells.is_test))


def delete_test(notebook: NotebookNode, random: Random) -> None:
    del notebook.cells[pick_cell(notebook, random, cells.is_test)]


def paste_into_new_notebook(notebook: NotebookNode, random: Random) -> None:
    notebook.cells = [new_cell(cell.cell_type, cell.source, random) for cell in notebook.cells]


def save_in_colab(notebook: NotebookNode, random: Random) -> None:
    leftovers = (
        "from google.colab import drive, files\ndrive.mount('/content/drive')\nuploaded = files.upload()"
    )
    notebook.cells.insert(0, new_cell("code", leftovers, random))
    for cell in notebook.cells:
        cell.metadata.id = cell.pop("id", cell.metadata.get("id", ""))
    notebook.nbformat_minor = 0
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook.metadata = {"colab": {"provenance": []}, "kernelspec": kernel}


def as_file(notebook: NotebookNode, encoding: str = "utf-8") -> bytes:
    """Written with no validation, as a damaged notebook would fail it."""
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode(encoding)


def pick_cell(notebook: NotebookNode, random: Random, is_wanted: Callable[[NotebookNode], bool]) -> int:
    return random.choice([index for index, cell in enumerate(notebook.cells) if is_wanted(cell)])


def _duplicate(notebook: NotebookNode, index: int) -> None:
    twin = copy.deepcopy(notebook.cells[index])
    twin.id = f"{twin.get('id', '')}-copy"
    notebook.cells.insert(index + 1, twin)


def new_cell(cell_type: str, source: str, random: Random) -> NotebookNode:
    cell = {"cell_type": cell_type, "source": source, "metadata": {}, "id": random.randbytes(4).hex()}
    results: dict[str, object] = {"outputs": [], "execution_count": None} if cell_type == "code" else {}
    return nbformat.from_dict(cell | results)


# By question, groups of sentences. A written answer takes one from each group.
Sentences = Mapping[str, Sequence[Sequence[str]]]
OWN_WORDS = (
    "A simulated answer, to give the marker something to read: $p = 1/(1 + e^{-z})$ rises with the score."
)


@dataclass(frozen=True)
class SimulatedStudent:
    student_id: str
    name: str
    approaches: tuple[Approach, ...] = ()
    codes: bool = True
    writes: bool = True  # Attempts the answers that a person marks.
    sentences: Sentences = field(default_factory=dict)
    typed_id: str | None = None  # By default, their own.
    variant: str = ""  # The one that their answers are for, if the assignment has any.
    copies: str = ""  # In the demo, the id whose variant that is.
    harms: tuple[Damage, ...] = ()
    file_names: tuple[str, ...] | None = None  # By default, the handout's.
    is_pdf: bool = False

    def files(self, assignment: Assignment, seed: int = 0) -> dict[str, bytes]:
        """Their notebooks as they arrive."""
        notebooks, files = self.notebooks(assignment), {}
        names = notebooks if self.file_names is None else self.file_names
        for name, notebook in zip(names, notebooks.values(), strict=False):
            for harm in self.harms:
                harm(notebook, Random(seed))
            files[name] = b"%PDF-1.7\n" if self.is_pdf else as_file(notebook)
        return files

    def notebooks(self, assignment: Assignment) -> dict[str, NotebookNode]:
        return {f"{template.name}.ipynb": self._notebook(template) for template in assignment.templates}

    def _notebook(self, template: Template) -> NotebookNode:
        names = {cells.grade_id(cell) for cell in template.source.cells}
        solved = edited(template.source, [each for each in self.approaches if each.edits.keys() <= names])
        answers = {cells.grade_id(cell): for_variant(cell, self.variant).source for cell in solved.cells}
        notebook = copy.deepcopy(template.released)
        for cell in notebook.cells:
            if cell.id == "identity":
                typed_id = self.student_id if self.typed_id is None else self.typed_id
                cell.source = f'NAME = "{self.name}"\nSTUDENT_ID = "{typed_id}"'
            elif cells.is_answer(cell) and (self.writes if cells.is_manual(cell) else self.codes):
                code = rubric.split(answers[cells.grade_id(cell)])[0]
                cell.source = code if cell.cell_type == "code" else self.written_answer(cells.grade_id(cell))
        return notebook

    def written_answer(self, question: str) -> str:
        random = Random(f"{self.student_id} {question}")
        chosen = (random.choice(group) for group in self.sentences.get(question, [[OWN_WORDS]]))
        return " ".join(filter(None, chosen)).replace(" \n", "\n")


# An assignment's simulated answers, from `autograder/assignments/NAME_simulated.toml`.

SUFFIX = "_simulated.toml"
HARMS = {
    each.__name__: each
    for each in (duplicate_answer, duplicate_test, delete_test, paste_into_new_notebook, save_in_colab)
}
INSTALLED = Path(assignments.__file__).parent


@dataclass(frozen=True)
class Simulation:
    assignment: str
    right: tuple[Approach, ...]
    wrong: tuple[Approach, ...]
    cast: tuple[SimulatedStudent, ...]  # The demo's class.
    written: Sentences = field(default_factory=dict)
    followed_by: str = ""  # The second assignment of the demo's term.

    @classmethod
    def load(cls, root: Path | None = None, assignment: str = "") -> "Simulation":
        """The course's own, or else the installed one. With no name, the first that there is."""
        files = _files(root)
        name = assignment or next(iter(files))
        if name not in files:
            raise CourseError(f"{name} has no simulated answers in autograder/assignments/{name}{SUFFIX}.")
        tables = read_settings(files[name], dict[str, Any])
        for kind in ("right", "wrong"):
            labelled = tables.get(kind, {}).items()
            tables[kind] = [Approach(label, edits, edits.pop("mistakes", {})) for label, edits in labelled]
        by_label = {each.label: each for each in tables["right"] + tables["wrong"]}
        for number, (label, traits) in enumerate(tables["cast"].items(), 1):
            traits.update(student_id=f"sim{number:02}", name=f"Simulated {label}")
            traits["approaches"] = [by_label[each] for each in traits.pop("habits", ())]
            traits["harms"] = [HARMS[each] for each in traits.get("harms", ())]
        tables["cast"] = [each | {"sentences": tables.get("written", {})} for each in tables["cast"].values()]
        return TypeAdapter(cls).validate_python(tables | {"assignment": name})

    @staticmethod
    def names(root: Path | None) -> list[str]:
        """The assignments that have one."""
        return list(_files(root))

    def approaches(self, *labels: str) -> tuple[Approach, ...]:
        by_label = {approach.label: approach for approach in self.right + self.wrong}
        return tuple(by_label[label] for label in labels)


def _files(root: Path | None) -> dict[str, Path]:
    """By assignment. The course's own take the place of the installed ones."""
    folders = [INSTALLED, *([root / "autograder" / "assignments"] if root else [])]
    paths = (path for folder in folders for path in sorted(folder.glob(f"*{SUFFIX}")))
    return {path.name.removesuffix(SUFFIX): path for path in paths}
