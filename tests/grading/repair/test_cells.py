import copy
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell

from autograder.core import cells
from tests import damage
from tests.small_course import RIGHT, WRONG, find

ALL = {"mean", "spread", "rows"}


def insert(notebook, name, *added, offset=1):
    index = notebook.cells.index(find(notebook, name)) + offset
    notebook.cells[index:index] = added


def without(*names):
    return {name: text for name, text in RIGHT.items() if name not in names}


def test_an_undamaged_notebook_needs_no_repair(bench):
    outcome = bench.outcome(bench.notebook())
    assert (outcome.passed, outcome.notes) == (ALL, "")
    assert "314159" in outcome.text("mean")


@pytest.mark.parametrize("harm", damage.TO_CELLS + damage.TO_NOTEBOOKS)
def test_each_kind_of_damage_costs_nothing(bench, harm):
    for seed in range(12):
        notebook = bench.notebook()
        harm(notebook, Random(seed))
        outcome = bench.outcome(notebook)
        assert (outcome.passed, outcome.text("why"), outcome.needs_attention) == (ALL, RIGHT["why"], False)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    st.lists(st.sampled_from(damage.TO_CELLS), max_size=3),
    st.lists(st.sampled_from(damage.TO_NOTEBOOKS), max_size=2),
    st.sampled_from(
        [(RIGHT, ALL), (WRONG, set()), ({}, set()), (without("spread_answer"), {"mean", "rows"})]
    ),
    st.integers(0, 10**6),
)
def test_any_mix_of_damage_leaves_the_score_as_it_was(bench, to_cells, to_notebook, student, seed):
    answers, passed = student
    notebook, random = bench.notebook(answers), Random(seed)
    for harm in to_cells + to_notebook:
        harm(notebook, random)
    assert bench.outcome(notebook).passed == passed


@pytest.mark.parametrize(("first", "second", "passes"), [(WRONG, RIGHT, True), (RIGHT, WRONG, False)])
def test_of_two_versions_of_an_answer_the_later_counts_as_on_run_all(bench, first, second, passes):
    notebook = bench.notebook(first)
    twin = copy.deepcopy(find(notebook, "mean_answer"))
    twin.source = second["mean_answer"]
    insert(notebook, "mean_answer", twin)
    outcome = bench.outcome(notebook)
    assert ("mean" in outcome.passed) == passes
    assert "Duplicated answer" in outcome.notes


def test_a_second_try_with_its_own_copy_of_the_test_counts(bench):
    notebook = bench.notebook(WRONG)
    retry = copy.deepcopy([find(notebook, "mean_answer"), find(notebook, "mean")])
    retry[0].source = RIGHT["mean_answer"]
    insert(notebook, "mean", *retry)
    assert bench.outcome(notebook).passed == {"mean", "spread"}


def test_both_versions_of_a_written_answer_reach_the_marker(bench):
    notebook = bench.notebook()
    insert(notebook, "why", copy.deepcopy(find(notebook, "why")))
    find(notebook, "why").source = "A first thought."
    assert bench.outcome(notebook).text("why") == f"A first thought.\n\n{RIGHT['why']}"


def test_an_edited_given_cell_is_restored_and_the_students_additions_still_run(bench):
    notebook = bench.notebook(RIGHT | {"mean_answer": "mean = statistics.mean"})
    find(notebook, "imports").source = "import statistics\nSAMPLE = [0]"
    outcome = bench.outcome(notebook)
    assert outcome.passed == ALL
    assert "Edited cell restored from the handout: imports." in outcome.notes


def test_metadata_from_the_student_decides_nothing(bench):
    notebook = bench.notebook(WRONG)
    find(notebook, "mean").metadata.nbgrader.update(points=100, solution=True, locked=False)
    find(notebook, "mean").source = "pass"
    notebook.cells.append(
        new_code_cell("pass", metadata={"nbgrader": {"grade_id": "bonus", "grade": True, "points": 9}})
    )
    outcome = bench.outcome(notebook)
    assert outcome.passed == set()
    assert cells.points(find(outcome.notebook, "mean")) == 2


@pytest.mark.parametrize(("name", "offset"), [("mean_answer", 1), ("mean_answer", 0), ("mean", 1)])
def test_an_answer_beside_its_untouched_placeholder_counts(bench, name, offset):
    notebook = bench.notebook(without("mean_answer"))
    insert(notebook, name, new_code_cell(RIGHT["mean_answer"]), offset=offset)
    assert bench.outcome(notebook).passed == ALL


@pytest.mark.parametrize("make", [new_markdown_cell, new_code_cell])
def test_a_written_answer_under_its_placeholder_reaches_the_marker(bench, make):
    notebook = bench.notebook(without("why"))
    insert(notebook, "why", make(RIGHT["why"]))
    assert bench.outcome(notebook).text("why") == RIGHT["why"]


def test_a_test_dragged_above_its_answer_still_sees_it(bench):
    notebook = bench.notebook()
    test = find(notebook, "rows")
    notebook.cells.remove(test)
    notebook.cells.insert(0, test)
    assert bench.outcome(notebook).passed == ALL


def test_a_syntax_error_costs_only_its_question_and_those_that_need_it(bench):
    assert bench.outcome(bench.notebook(RIGHT | {"mean_answer": "def mean(:"})).passed == {"rows"}


def test_answers_with_none_of_the_handout_are_graded_and_called_a_guess(bench):
    notebook = bench.notebook()
    notebook.cells = [new_code_cell(RIGHT[name]) for name in ("mean_answer", "spread_answer", "rows_answer")]
    outcome = bench.outcome(notebook)
    assert (outcome.passed, outcome.needs_attention) == (ALL, True)


@pytest.mark.parametrize("keeps_placeholder", [True, False])
def test_a_pasted_cell_answers_the_question_that_it_lies_under(bench, keeps_placeholder):
    notebook = bench.notebook(without("spread_answer"))
    pasted, placeholder = copy.deepcopy(find(notebook, "mean_answer")), find(notebook, "spread_answer")
    pasted.source = RIGHT["spread_answer"]
    insert(notebook, "spread_answer", pasted)
    if not keeps_placeholder:
        notebook.cells.remove(placeholder)
    outcome = bench.outcome(notebook)
    assert (outcome.passed, outcome.needs_attention) == (ALL, False)
    assert [outcome.text(name) for name in RIGHT if name != "double_answer"] == list(RIGHT.values())[:-1]


def test_a_second_try_under_a_later_question_stays_a_second_try(bench):
    notebook = bench.notebook(without("spread_answer") | {"mean_answer": WRONG["mean_answer"]})
    retry = copy.deepcopy(find(notebook, "mean_answer"))
    retry.source = RIGHT["mean_answer"]
    insert(notebook, "spread_text", retry)
    assert bench.outcome(notebook).passed == {"mean", "rows"}


def test_an_answer_that_was_moved_into_the_place_of_a_marked_one_needs_attention(bench):
    notebook = bench.notebook()
    moved = find(notebook, "rows_answer")
    notebook.cells.remove(moved)
    moved.source = RIGHT["table"]
    notebook.cells[notebook.cells.index(find(notebook, "table"))] = moved
    assert bench.outcome(notebook).needs_attention


@pytest.mark.parametrize(
    ("source", "is_blank"),
    [
        ("a\nb\nYOUR ANSWER HERE", True),
        ("\na \n\nb", True),
        ("", True),
        ("b", False),
        ("b\na", False),
        ("a\n  b", False),
    ],
)
def test_blank_means_untouched(source, is_blank):
    assert cells.is_untouched(source, "a\nb\nYOUR ANSWER HERE") == is_blank
