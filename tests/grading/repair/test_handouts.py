"""The source changes after students have their copies."""

import copy
import shutil

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell

from autograder.core import cells
from autograder.core.assignment import keep_handouts, load_handouts
from autograder.core.model import Submission
from autograder.grading.record.database import open_gradebook
from autograder.grading.record.scores import record_questions
from autograder.grading.repair import repair
from tests.grading.repair.conftest import Bench
from tests.small_course import RIGHT, answer, cell, find

ALL = {"mean", "spread", "rows"}
BLANK = {name: text for name, text in RIGHT.items() if name != "why"}
SOURCES = ("kept", "release", "gradebook")


def ask_more(notebook):
    place = notebook.cells.index(find(notebook, "why")) + 1
    notebook.cells[place:place] = [
        cell("median_text", "When is the median better?", markdown=True),
        answer("median", "", "Skew.", points=1, markdown=True),
    ]
    notebook.cells.append(new_markdown_cell("That is all."))


def change(notebook):
    notebook.cells = [each for each in notebook.cells if not cells.grade_id(each).startswith("median")]
    find(notebook, "why_text").source = "Give one case in which the mean says little about a list."
    find(notebook, "spread").source = "assert spread([0, 4]) == 2"
    find(notebook, "table").source = "# Use print.\n" + find(notebook, "table").source


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """The old handout's bench, today's templates, and the handouts as each kind of work folder has them."""
    bench = Bench(tmp_path_factory.mktemp("handouts"))
    small, course = bench.small, bench.small.course
    small.edit_source("averages", ask_more)
    old = small.assignment
    bench.templates = old.templates
    small.edit_source("averages", change)
    today, handouts = small.assignment, {"none": {}}
    for source in SOURCES:
        with open_gradebook(course) as gradebook:
            if source == "kept":
                keep_handouts(gradebook, course, old)
            elif source == "release":
                (course.workdir / "release/ps1").mkdir(parents=True)
                nbformat.write(old.templates[0].released, course.workdir / "release/ps1/averages.ipynb")
            else:
                record_questions(gradebook, course, old)
                shutil.rmtree(course.workdir / "handouts", ignore_errors=True)
            keep_handouts(gradebook, course, today)
        handouts[source] = load_handouts(course, today)
        shutil.rmtree(course.workdir)
    current = copy.copy(bench)
    current.templates = today.templates
    return bench, current, handouts


def outcome(changed, notebook, source, *, backwards=False):
    old, today, handouts = changed
    bench = old if backwards else today
    submission = Submission("s1", old.files({"averages.ipynb": notebook}))
    return bench.run(repair(submission, bench.templates, handouts[source])[0])


@pytest.mark.parametrize("source", [*SOURCES, "none"])
def test_a_removed_question_is_not_the_answer_to_the_one_above(changed, source):
    result = outcome(changed, changed[0].notebook(BLANK | {"median": "With skew."}), source)
    assert (result.passed, result.text("why")) == (ALL, "YOUR ANSWER HERE")
    assert "Edited" not in result.notes
    assert result.needs_attention == (source == "none")
    assert ("No longer in the assignment, and not graded: median." in result.notes) == (source != "none")


@pytest.mark.parametrize("source", ["kept", "release"])
def test_a_copy_without_metadata_is_read_by_its_own_handout(changed, source):
    notebook = changed[0].notebook(RIGHT | {"median": "With skew."})
    notebook.cells.remove(find(notebook, "why"))
    for number, each in enumerate(notebook.cells):
        each.update(metadata={}, id=f"new-{number}")
    result = outcome(changed, notebook, source)
    assert (result.passed, result.text("why")) == (ALL, "YOUR ANSWER HERE")
    assert "Edited" not in result.notes


@pytest.mark.parametrize("source", SOURCES)
def test_what_a_student_added_to_an_old_wording_is_still_found(changed, source):
    notebook = changed[0].notebook({"mean_answer": RIGHT["mean_answer"]})
    find(notebook, "why_text").source += "\n\nOne wild value drags it."
    result = outcome(changed, notebook, source)
    assert result.text("why") == "One wild value drags it."
    assert result.text("table") == find(changed[1].templates[0].released, "table").source


def test_a_question_that_the_student_never_saw_needs_attention_and_takes_no_cell(changed):
    notebook = changed[1].notebook()
    notebook.cells.insert(notebook.cells.index(find(notebook, "why")) + 1, new_markdown_cell("Also, skew."))
    result = outcome(changed, notebook, "kept", backwards=True)
    assert (result.passed, result.text("median"), result.needs_attention) == (ALL, "YOUR ANSWER HERE", True)
    assert result.notes == "Added to the assignment after this copy was handed out: median."


@pytest.mark.parametrize("source", SOURCES)
def test_a_copy_of_todays_handout_needs_no_repair(changed, source):
    result = outcome(changed, changed[1].notebook(), source)
    assert (result.passed, result.notes) == (ALL, "")
