import json
from collections import Counter

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from autograder.core.notebook_file import typed_in
from autograder.core.variants import VariantList, for_variant
from binclass.checks import Variant, Variants
from binclass.checks.variants import variant_of

NAMES = tuple("abcdefgh")
LISTED = VariantList("hw9", NAMES)


def test_the_rule_that_handouts_rely_on_has_not_changed():
    assert "".join(LISTED.of(number) for number in range(1, 21)) == "habegbfhcdabhacfehfc"


@pytest.mark.parametrize(
    "typed",
    ["b{}", " B {} ", "00b{}", "Ｂ{}", "B-{}", "b{}, c7", "b{} and c7", "b{}、c7", "b{}+c7", "b{}\u200b"],
)
def test_an_id_selects_one_variant_however_it_is_typed(typed):
    assert all(LISTED.of(typed.format(number)) == LISTED.of(f"B{number}") for number in range(30))


def test_ids_in_a_row_are_spread_evenly_and_differently_in_each_assignment():
    ids = [f"CS/2026/{number}" for number in range(4000)]
    counts = Counter(map(LISTED.of, ids))
    assert counts.keys() == set(NAMES) and all(430 < count < 570 for count in counts.values())
    assert 430 < sum(LISTED.of(each) == variant_of("hw10", NAMES, each) for each in ids) < 570
    assert all(LISTED.of(each) == variant_of("hw9", NAMES[::-1], each) for each in ids[:50])


@pytest.mark.parametrize(
    "typed",
    [
        'STUDENT_ID = "0042"',
        "STUDENT_ID = 43",
        'STUDENT_ID = "2024/1234"',
        'STUDENT_ID = ["47", "48"]',
        'STUDENT_ID = "49"\nSTUDENT_ID = STUDENT_ID.strip()',
        "STUDENT_ID: str = '44'  # mine",
        'STUDENT_ID = "1"\nSTUDENT_ID = "45"',
        'NAME, STUDENT_ID = "Ada", "46"',
        'STUDENT_ID = ""',
        "STUDENT_ID = None",
    ],
)
def test_the_grader_reads_the_id_as_the_notebook_does(typed, capsys):
    variants = Variants("binclass.assignments.hw9", [Variant(name, "A task.") for name in NAMES])
    code = [
        typed,
        "variant = variants.mine()",
        'STUDENT_ID = "too late"' * bool(any(map(str.isdigit, typed))),
    ]
    namespace = {"variants": variants}
    exec("\n".join(code), namespace)
    notebook = new_notebook(cells=list(map(new_code_cell, code)))
    read, text = LISTED.typed_in(notebook), json.dumps(notebook)
    assert LISTED.of(typed_in(text).student_id) == LISTED.of(typed_in(text[:-9]).student_id) == read
    assert namespace["variant"].name == (read or "a")
    assert (f"Your variant is `{read}`" if read else "You have no task yet") in capsys.readouterr().out


@pytest.mark.parametrize(
    ("typed", "ids"),
    [
        ("2024/1234", ["2024/1234"]),
        ("B1, CS/2", ["B1", "CS/2"]),
        ("1001 1002", ["1001", "1002"]),
        ("B 17", ["B 17"]),
    ],
)
def test_partners_ids_are_told_apart_and_a_slash_is_part_of_an_id(typed, ids):
    assert (
        list(typed_in(json.dumps(new_notebook(cells=[new_code_cell(f"STUDENT_ID = {typed!r}")]))).ids) == ids
    )


def test_a_slip_in_the_line_above_does_not_lose_the_id():
    notebook = new_notebook(cells=[new_code_cell('NAME = "Ada\nSTUDENT_ID = "42"')])
    assert LISTED.typed_in(notebook) == LISTED.of("42")


@pytest.mark.parametrize("names", [["a"], ["a", "a"], ["a", "../b"]])
def test_a_faulty_list_is_refused(names):
    with pytest.raises(ValueError, match="name"):
        Variants(__name__, [Variant(name, "A task.") for name in names])


CODE = """\
%matplotlib inline
def f():
    match variant.name:
        case "a" | "b":
            # Why.
            x = 1
        case "c": x = "é"
        case _:
            x = 3
    return x"""


@pytest.mark.parametrize(("name", "kept"), [("b", "# Why.\n    x = 1"), ("c", 'x = "é"'), ("d", "x = 3")])
def test_a_model_answer_keeps_one_variants_case(name, kept):
    assert (
        for_variant(new_code_cell(CODE), name).source
        == f"%matplotlib inline\ndef f():\n    {kept}\n    return x"
    )


def test_a_model_answer_keeps_one_variants_paragraph():
    cell = new_markdown_cell("**Variant a.** One\nmore.\n\n**Variant b.** Two.\n\nFor all.")
    assert for_variant(cell, "a").source == "One\nmore.\n\nFor all."


@pytest.mark.parametrize("typed", ["", "42"])
def test_a_check_with_no_id_says_which_variant_it_judges(typed, capsys):
    variants = Variants("binclass.assignments.hw9", [Variant(name, "A task.") for name in NAMES])
    exec("variants.mine()", {"variants": variants, "STUDENT_ID": typed})
    capsys.readouterr()
    variants.warn_of_no_id()
    assert ("this check is for the variant `a`" in capsys.readouterr().out) == (not typed)


@pytest.mark.parametrize("typed", ["", "42"])
def test_model_answers_name_the_variant_that_they_show(typed, capsys):
    variants = Variants("binclass.assignments.hw9", [Variant(name, "A task.") for name in NAMES])
    exec(
        "variants.for_model_answers(); variants.warn_of_no_id()", {"variants": variants, "STUDENT_ID": typed}
    )
    shown = capsys.readouterr().out
    assert f"are for the variant `{LISTED.of(typed) or 'a'}`" in shown and "no task" not in shown
