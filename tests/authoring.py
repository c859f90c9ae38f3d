"""Writing small assignments, as an author does, and simulated students' answers to them."""

import io
import shutil
import subprocess
import tarfile

import nbformat
import pytest

from autograder.core.assignment import Assignment
from autograder.demo.damage import as_file
from tests.paths import ROOT
from tests.small_course import KERNEL, filled

RELEASED = "0dc69bb"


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


def unpack_released(folder):
    """The first released version, from the history."""
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"the history with the commit {RELEASED} is not here")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(files.extractfile(member).read())
    return folder
