import base64
import json
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.core import notebook_file
from autograder.core.model import Presence
from autograder.core.notebook_file import UnreadableNotebook
from autograder.demo.students import as_file
from tests.small_course import RIGHT, WRONG

ALL = {"mean", "spread", "rows"}


@pytest.mark.parametrize(
    "name",
    [
        "Copy of averages.ipynb",
        "averages (1).ipynb",
        "final.ipynb",
        "doubling.ipynb",
        "a/b/X.IPYNB",
        "averages.ipynb.txt",
        "work.txt",
        "work",
        "ps1.final",
    ],
)
def test_a_renamed_notebook_is_recognised_by_content(bench, name):
    outcome = bench.run(bench.repair_files({name: bench.notebook()})[0])
    assert (outcome.passed, outcome.needs_attention) == (ALL, False)
    assert "was recognised as averages" in outcome.notes


@pytest.mark.parametrize(
    ("old", "new", "times"),
    [
        ("averages.ipynb", "averages (1).ipynb", {}),
        ("averages-1.ipynb", "averages-2.ipynb", {}),
        ("averages (1).ipynb", "averages.ipynb", {"averages (1).ipynb": 1000, "averages.ipynb": 2000}),
    ],
)
def test_the_latest_of_two_versions_is_graded(bench, old, new, times):
    outcome = bench.run(bench.repair_files({new: bench.notebook(), old: bench.notebook(WRONG)}, times)[0])
    assert (outcome.passed, outcome.needs_attention) == (ALL, False)
    assert "2 versions" in outcome.notes


def test_two_versions_with_nothing_to_order_them_need_attention(bench):
    assert bench.run(
        bench.repair_files({"a.ipynb": bench.notebook(), "b.ipynb": bench.notebook(WRONG)})[0]
    ).needs_attention


UNFINISHED = {name: text for name, text in RIGHT.items() if name != "rows_answer"}


@pytest.mark.parametrize(
    ("older", "later_name", "later", "passed", "doubt"),
    [
        (RIGHT, "averages-Copy1.ipynb", UNFINISHED, ALL, "leaves blank: rows_answer"),
        (
            RIGHT,
            "averages (1).ipynb",
            UNFINISHED | {"why": "Outliers."},
            ALL - {"rows"},
            "answers: rows_answer",
        ),
        (RIGHT, "averages-Copy1.ipynb", WRONG, set(), "not clear"),
        (RIGHT, "old/averages.ipynb", WRONG, set(), "not clear"),
        (WRONG, "mine.ipynb", RIGHT, ALL, "not clear"),
        (WRONG, "final.ipynb", RIGHT, ALL, ""),
        (UNFINISHED, "averages-Copy1.ipynb", RIGHT, ALL, ""),
        (RIGHT, "averages-Copy1.ipynb", RIGHT, ALL, ""),
    ],
)
def test_the_time_of_saving_never_chooses_alone(bench, older, later_name, later, passed, doubt):
    files = {"averages.ipynb": bench.notebook(older), later_name: bench.notebook(later)}
    outcome = bench.run(bench.repair_files(files, {"averages.ipynb": 1000, later_name: 2000})[0])
    assert (outcome.passed, outcome.needs_attention) == (passed, bool(doubt))
    assert doubt in outcome.notes


def test_a_cut_notebook_under_another_name_is_unreadable_and_other_text_is_not(bench):
    with pytest.raises(UnreadableNotebook, match=r"^work\.txt is truncated[^.]*\.$"):
        bench.repair_files({"work.txt": as_file(bench.notebook())[:900], "notes.txt": b'{"cells": 3}'})


def test_an_untouched_handout_that_came_along_is_not_the_latest_version(bench):
    files = {"mine.ipynb": bench.notebook(), "averages (2).ipynb": bench.notebook({})}
    assert bench.run(bench.repair_files(files)[0]).passed == ALL


def test_one_missing_notebook_leaves_the_other_graded(bench):
    averages, doubling = bench.repair_files({"averages.ipynb": bench.notebook()})
    assert bench.run(averages).passed == ALL
    assert (doubling.presence, bench.run(doubling).needs_attention) == (Presence.MISSING, True)


def test_both_notebooks_pasted_into_one_file_are_graded(bench):
    both = bench.notebook()
    both.cells += bench.notebook(which=1).cells
    assert [bench.run(each).passed for each in bench.repair_files({"ps1.ipynb": both})] == [ALL, {"double"}]


TRADITIONAL = "平均數會被極端值拉走，所以許多時候中位數的功能比較好。"
SIMPLIFIED = "平均数会被极端值拉走，所以很多时候中位数是一个比较好的选择。"


def saved_in(bench, encoding, text):
    notebook = bench.notebook(RIGHT | {"why": text})
    picture = base64.b64encode(Random(0).randbytes(200_000)).decode()
    notebook.cells[-1].outputs = [{"output_type": "display_data", "data": {"image/png": picture}}]
    return as_file(notebook, encoding)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8-sig", "平均數會被極端值拉走，café."),
        ("utf-16", "平均數會被極端值拉走，café."),
        ("cp1252", "Une valeur extrême suffit à déplacer la moyenne, c’est très gênant."),
        ("cp950", TRADITIONAL * 3),
        ("gbk", SIMPLIFIED * 3),
    ],
)
def test_other_encodings_are_read(bench, encoding, text):
    outcome = bench.outcome(saved_in(bench, encoding, text))
    assert (outcome.passed, outcome.text("why")) == (ALL, text)
    assert ("code page" in outcome.notes) == outcome.needs_attention == (not encoding.startswith("utf"))


def test_too_little_text_to_tell_the_code_page_costs_no_points_unseen(bench):
    garbled = bench.outcome(saved_in(bench, "gbk", SIMPLIFIED))
    assert (garbled.passed, "may be garbled" in garbled.notes, garbled.needs_attention) == (ALL, True, True)
    # Some letters of cp950 end in the byte of a backslash, so a wrong guess breaks the JSON.
    broken = saved_in(bench, "cp950", TRADITIONAL)
    held, _ = bench.repair_files({"averages.ipynb": broken, "doubling.ipynb": bench.notebook(which=1)})
    assert (held.presence, held.notes[0].attention) == (Presence.UNREADABLE, True)
    assert "averages.ipynb was not saved as UTF-8" in held.notes[0].text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b'{"cells": [{"cell_type": "co', "truncated"),
        (b"%PDF-1.7\n", "is a PDF"),
        (b"<!DOCTYPE html><html>", "HTML page"),
        (b"print('a script')", "not a notebook"),
        (b'{"a": 1}', "has no cells"),
        (b"[" * 100_000, "nested too deeply"),
        (json.dumps({"cells": [{}] * (notebook_file.MAX_CELLS + 1)}).encode(), "over 2,000 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_refused_with_its_cause(bench, content, cause):
    with pytest.raises(UnreadableNotebook, match=cause):
        bench.repair_files({"averages.ipynb": content})


def test_an_oversized_file_is_refused(bench, monkeypatch):
    monkeypatch.setattr(notebook_file, "MAX_BYTES", 100)
    with pytest.raises(UnreadableNotebook, match="is over"):
        bench.repair_files({"averages.ipynb": bench.notebook()})


def test_an_unreadable_notebook_beside_a_good_one_is_not_a_zero(bench):
    _, doubling = bench.repair_files({"averages.ipynb": bench.notebook(), "doubling.ipynb": b""})
    assert doubling.presence is Presence.UNREADABLE


def test_an_unreadable_resubmission_falls_back_on_the_earlier_one_and_says_so(bench):
    outcome = bench.run(
        bench.repair_files({"averages.ipynb": b""}, earlier=[{"averages.ipynb": bench.notebook()}])[0]
    )
    assert (outcome.passed, outcome.needs_attention) == (ALL, True)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text(max_size=8)
    | st.sampled_from(["code", "mean", "why"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["nbgrader", "grade_id", "id", "image/png"]), inner)
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.integers(0, 15),
    st.sampled_from(["cell_type", "source", "metadata", "id", "attachments", "outputs"]),
    JSON,
)
def test_any_value_in_any_field_of_a_cell_gives_a_valid_notebook_and_no_points(bench, index, field, value):
    notebook = bench.notebook(WRONG)
    notebook.cells[index][field] = value
    assert bench.outcome(notebook).passed == set()
