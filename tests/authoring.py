"""Writing small assignments, as an author does, and simulated students' answers to them."""

import shutil

import nbformat

from autograder.core.assignment import Assignment
from autograder.demo.students import as_file
from tests.paths import ROOT
from tests.small_course import KERNEL, filled


def write_notebook(path, *cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=list(cells), metadata=KERNEL), path)


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")


def copy_kit(root, origin=ROOT):
    """A course with the kit and the settings, and no assignment of its own."""
    shutil.copytree(origin / "binclass", root / "binclass")
    for name in {"nbgrader_config.py", "autotests.yml"} & {path.name for path in origin.iterdir()}:
        shutil.copy(origin / name, root)
    return root


def hand_in(course, name, folder, students):
    """`students` gives each one's answers, by cell id. They go where plain nbgrader looks, too."""
    for template in Assignment.load(course, name).templates:
        for student, answers in students.items():
            (folder / student / name).mkdir(parents=True, exist_ok=True)
            (folder / student / name / f"{template.name}.ipynb").write_bytes(
                as_file(filled(template, answers))
            )
    return folder
