import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_notebook

from autograder.core import cells, rubric
from autograder.core.rubric import Rubric, RubricItem, answer_digests, depended_on, has_changed
from tests.paths import ROOT
from tests.small_course import answer, cell

WORDS = st.lists(st.sampled_from(["A", "1 point:", "$p_i$", "#", "-", "é", "`x`"]), min_size=1).map(" ".join)


def question(text, **more):
    return answer("why", "", text, **{"points": 2, "markdown": True} | more)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-40, 40), WORDS), max_size=4), st.sampled_from(["code", "markdown"]))
def test_a_rubric_that_is_copied_into_the_source_reads_the_same(pairs, cell_type):
    items = tuple(RubricItem(points / 4, text, f"s{n}") for n, (points, text) in enumerate(pairs, 1))
    written = Rubric(items, "Be kind.\nBe fair.", ("a", "b-2"))
    source = question(f"model\n{rubric.as_source(written, cell_type)}", markdown=cell_type == "markdown")
    assert (rubric.split(source.source)[0], rubric.rubric_of(source)) == ("model", written)


def test_items_as_people_write_them():
    found = rubric.parse("2 points for style.\n* **0,5 pts:** Long\n  line.\n1 Mark: Bare.\n- −1 point: Off.")
    assert found.guidance == "2 points for style."
    assert [(item.points, item.text) for item in found.items] == [
        (0.5, "Long line."),
        (1, "Bare."),
        (-1, "Off."),
    ]


def test_a_mark_scheme_is_a_rubric():
    task = cell(
        "task", "Do it.\n=== BEGIN MARK SCHEME ===\n- 1 point: Done.\n=== END MARK SCHEME ===", markdown=True
    )
    assert rubric.split(task.source) == ("Do it.", "- 1 point: Done.\n")


def test_an_authors_slips_are_named():
    notebook = new_notebook(cells=[question("**Rubric.**\n- 1 point: A.\n- one: B.\nRests on: later")])
    found = rubric.problems(notebook)
    assert all(cause in each for cause, each in zip(("up to 1", "no points", "on later"), found, strict=True))


@pytest.mark.parametrize("path", sorted(ROOT.glob("solutions/*/*.ipynb")), ids=lambda path: path.stem)
def test_every_rubric_in_the_course_is_a_list_that_adds_up(path):
    notebook = nbformat.read(path, as_version=4)
    assert rubric.problems(notebook) == []
    for each in filter(cells.is_manual, notebook.cells):
        assert rubric.reachable(rubric.rubric_of(each).items) == cells.points(each)


@pytest.mark.parametrize(
    ("sources", "needed"),
    [
        (["a = 1", "b = a", "c = 2", "show(b)"], {0, 1}),
        (["ax = 1", "ax = 2\nax.plot()"], set()),
        (["t = 1", "t['x'] = 2", "t.dropna(inplace=True)", "print(t)\nt.head()", "show(t)"], {0, 1, 2}),
        (["import plt", "plt.show()", "plt.style.use('x')", "plt.plot()"], {0, 2}),
        (["def f(x):\n    return k", "x = 0", "k = 2", "f(1)"], {0, 2}),
        (["a = 1", "if b:\n    a = 2", "a += 1", "%time\na"], {0, 1, 2}),
    ],
)
def test_the_cells_that_code_depends_on(sources, needed):
    last = len(sources) - 1
    assert depended_on([*map(new_code_cell, sources)], {last}) == {*needed, last}


def test_a_digest_ignores_outputs_and_rests_on_lines_but_not_pictures():
    def digest(rests_on="", **fields):
        work = [cell("a", "a = 1", solution=True), question("Words.")]
        work[1].update(fields)
        source = new_notebook(cells=[question(f"**Rubric.**\nRests on: {rests_on}")])
        return answer_digests(nbformat.NotebookNode(cells=work), source)["why"]

    assert not has_changed(digest(), digest("a")) and not has_changed(digest("a"), digest(outputs=[1]))
    assert has_changed(digest(), digest(attachments={"a.png": {"image/png": "AAAA"}}))
