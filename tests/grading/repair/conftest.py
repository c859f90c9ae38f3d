import contextlib
import io
import os
from dataclasses import dataclass
from datetime import UTC, datetime

import nbformat
import pytest

from autograder.core import cells
from autograder.core.model import Submission, SubmittedFile
from autograder.demo.students import as_file
from autograder.grading.repair import repair
from tests.small_course import RIGHT, SmallCourse, filled, find


@dataclass
class Outcome:
    notebook: nbformat.NotebookNode
    notes: str
    needs_attention: bool
    passed: set

    def text(self, name):
        return find(self.notebook, name).source


class Bench:
    """Repairs files of the small course, and runs the result in this process."""

    def __init__(self, folder):
        self.folder, self.small = folder, SmallCourse.create(folder)
        self.templates = self.small.assignment.templates

    def notebook(self, answers=RIGHT, which=0):
        return filled(self.templates[which], answers)

    def files(self, contents, times=None):
        found = []
        for name, content in contents.items():
            path = self.folder / os.urandom(6).hex()
            path.write_bytes(content if isinstance(content, bytes) else as_file(content))
            time = (times or {}).get(name)
            found.append(SubmittedFile(name, path, time and datetime.fromtimestamp(time, UTC)))
        return tuple(found)

    def repair_files(self, contents, times=None, earlier=()):
        submission = Submission("s1", self.files(contents, times), earlier=tuple(map(self.files, earlier)))
        return repair(submission, self.templates)

    def outcome(self, notebook):
        files = {"averages.ipynb": notebook, "doubling.ipynb": self.notebook(which=1)}
        return self.run(self.repair_files(files)[0])

    def run(self, repaired):
        nbformat.validate(repaired.notebook)
        graded = [cells.grade_id(cell) for cell in repaired.notebook.cells if cells.grade_id(cell)]
        master = next(each.master for each in self.templates if each.name == repaired.name)
        assert sorted(graded) == sorted(filter(None, map(cells.grade_id, master.cells)))
        namespace, passed = {}, set()
        with contextlib.chdir(self.small.course.source("ps1")), contextlib.redirect_stdout(io.StringIO()):
            for cell in repaired.notebook.cells:
                with contextlib.suppress(Exception):
                    exec(cell.source if cell.cell_type == "code" else "", namespace)
                    passed |= {cells.grade_id(cell)} if cells.is_test(cell) else set()
        notes = " ".join(note.text for note in repaired.notes)
        return Outcome(repaired.notebook, notes, any(note.attention for note in repaired.notes), passed)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("repair"))
