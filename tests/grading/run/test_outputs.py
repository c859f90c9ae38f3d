"""Whatever a kernel sends, the outputs are valid, can be saved, and are of a bounded size."""

import json

import nbformat
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.grading.run import Limits
from autograder.grading.run.supervisor import OutputKeeper

TEXT = st.sampled_from(["", "a", "stdout", "stderr", "\ud800", "x" * 700])
ANYTHING = st.recursive(
    TEXT | st.sampled_from([None, True, 1, float("nan")]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
TYPES = st.sampled_from(["text/plain", "image/png", "application/json", "application/x+json", "\ud800"])
CONTENT = st.fixed_dictionaries(
    {
        **dict.fromkeys(["name", "text", "ename", "evalue"], TEXT),
        **dict.fromkeys(["traceback", "metadata", "wait"], ANYTHING),
        "data": st.dictionaries(TYPES, ANYTHING, max_size=2),
        "transient": st.sampled_from([None, {"display_id": "a"}, {"display_id": []}]),
    }
)
KINDS = st.sampled_from(
    ["stream", "error", "display_data", "execute_result", "update_display_data", "clear_output", "other", []]
)


def record(messages, **limits):
    keeper = OutputKeeper(Limits(**limits), str)
    keeper.begin(1)
    for message in messages:
        keeper.add(*message)
    return keeper.finish()


def assert_valid(outputs):
    cell = nbformat.v4.new_code_cell(outputs=nbformat.from_dict(outputs))
    nbformat.validate(nbformat.v4.new_notebook(cells=[cell]))
    json.dumps(outputs, allow_nan=False, ensure_ascii=False).encode()


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(st.lists(st.tuples(KINDS, CONTENT | ANYTHING), max_size=5))
def test_any_messages_give_valid_outputs(messages):
    assert_valid(record(messages, text_characters=500, output_bytes=2000))


def test_deep_nesting_is_dropped():
    deep = json.loads("[" * 500 + "]" * 500)
    shown = {"data": {"application/json": deep, "text/plain": "a"}, "metadata": {"a": deep}}
    assert record([("display_data", shown)]) == [
        {"output_type": "display_data", "data": {"text/plain": "a"}, "metadata": {}}
    ]


def test_past_the_limit_an_error_and_a_result_are_still_kept():
    picture = ("display_data", {"data": {"image/png": "x" * 1000}, "transient": {"display_id": "a"}})
    error = ("error", {"ename": "E", "evalue": "x" * 1000, "traceback": []})
    result = ("execute_result", {"data": {"text/plain": "0.5", "text/html": "x" * 1000}})
    outputs = record([picture] * 50 + [error, result] * 50, output_bytes=5000)
    assert len(json.dumps(outputs)) < 10_000
    assert {"error", "execute_result"} <= {output["output_type"] for output in outputs}
