"""These fail when nbgrader changes what `internals` relies on. The marking tests hold formgrader's part."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import nbgrader
import pytest
from nbgrader import api
from nbgrader.preprocessors import SaveCells
from sqlalchemy.exc import OperationalError

from autograder.grading.record import internals
from autograder.grading.record.database import open_gradebook
from autograder.grading.record.scores import record_questions
from tests import commands
from tests.small_course import cell

OLD_GRADEBOOK = Path(nbgrader.__file__).parent / "tests" / "apps" / "files" / "gradebook.db"


def schema(path):
    with closing(sqlite3.connect(path)) as database:
        tables = {
            name: database.execute(f"PRAGMA table_info({name})").fetchall()
            for name in api.Base.metadata.tables
        }
        return tables, database.execute("SELECT * FROM alembic_version").fetchall()


def cells_in(gradebook):
    return {
        (type(row), notebook.name, row.name): {**row.to_dict(), "id": None}
        for notebook in gradebook.find_assignment("ps1").notebooks
        for row in (
            *notebook.grade_cells,
            *notebook.solution_cells,
            *notebook.task_cells,
            *notebook.source_cells,
        )
    }


def test_a_new_gradebook_has_the_tables_stamp_and_cells_that_nbgrader_gives_it(small, tmp_path, monkeypatch):
    task = cell("talk", "Give a talk.", points=2, markdown=True)
    task.metadata.nbgrader.update(task=True, grade=False)
    small.edit_source("doubling", lambda notebook: notebook.cells.append(task))
    monkeypatch.setenv("PATH", commands.PATH)
    url = f"sqlite:///{tmp_path / 'theirs.db'}"
    with api.Gradebook(url, "stats") as theirs, open_gradebook(small.course) as ours:
        theirs.add_assignment("ps1")
        for each in small.assignment.templates:
            SaveCells().preprocess(
                each.master, {"nbgrader": {"notebook": each.name, "assignment": "ps1", "db_url": url}}
            )
        record_questions(ours, small.course, small.assignment)
        assert cells_in(ours) == cells_in(theirs) != {}
    assert schema(small.course.database) == schema(tmp_path / "theirs.db")


@pytest.mark.parametrize("was_tried_before", [False, True])
def test_a_gradebook_with_an_old_schema_is_upgraded_in_our_copy_alone(instructor, was_tried_before):
    course = instructor.course
    shutil.copy(OLD_GRADEBOOK, course.root / "gradebook.db")
    if was_tried_before:
        internals.copy_database(OLD_GRADEBOOK, course.database)
        with instructor.gradebook() as gradebook, pytest.raises(OperationalError, match="no such column"):
            gradebook.find_assignment("ps1")
    instructor.small.keep_only_averages()
    instructor.small.hand_in("right")
    instructor.grade()
    assert instructor.row("right", "auto_score") == ("6",)
    assert (
        internals.row_count(course.database, "student") == internals.row_count(OLD_GRADEBOOK, "student") + 1
    )
    assert (course.root / "gradebook.db").read_bytes() == OLD_GRADEBOOK.read_bytes()
