"""Comparing simulated students' answers. `test_commands.py` has the whole command."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.term.similarity import READINGS, CellText, Sharing, compare, highlight, own_functions
from benchmarks.simulated.copying import COPIES, OWN_CODE, OWN_PROSE, renamed, reworded, simulated_class
from benchmarks.simulated.honest import PROSE, works_of

WORDS, STRUCTURE, _ = READINGS


def listed(students, material=()):
    pairs = compare(works_of(students), material).pairs
    return {(int(each.first.student.student_id), int(each.second.student.student_id)): each for each in pairs}


def honest(size=20):
    return simulated_class(size, seed=size, copies=0)[0]


def with_passage(students, numbers, passage=OWN_PROSE, cell="worse_error"):
    return [each | {cell: passage} if number in numbers else each for number, each in enumerate(students)]


def forms(reading, source, is_code=True):
    text = CellText(source, is_code)
    return [form for form, _, _ in reading.tokens(text, own_functions([text]))]


@pytest.mark.parametrize("size", [3, 5, 12, 60])
def test_an_honest_class_has_no_pair(size):
    assert listed(honest(size)) == {}


def test_planted_copies_are_listed_with_their_questions_and_nobody_else_is():
    students, planted = simulated_class(40, seed=1, copies=len(COPIES))
    pairs = listed(students)
    assert pairs.keys() <= planted.keys()
    found = {planted[ids]: pair for ids, pair in pairs.items()}
    assert {kind for kind in COPIES if "stock" not in kind} <= found.keys()
    assert found["one original written answer, reworded"].questions == ("worse_error",)
    assert found["one original function, renamed"].questions[0] == "features_answer"
    assert set(found["all prose, reworded"].questions) == PROSE.keys()
    assert planted[next(iter(pairs))] == "everything, unchanged"
    scores = [pair.score for pair in pairs.values()]
    assert scores == sorted(scores, reverse=True) and scores[-1] >= 1


def test_a_copy_is_found_in_a_class_of_three():
    assert listed(with_passage(honest(3), {0, 2})).keys() == {(0, 2)}


def test_four_who_share_an_answer_are_all_paired():
    assert listed(with_passage(honest(), {1, 2, 3, 4})).keys() == {
        (a, b) for a in range(1, 5) for b in range(a + 1, 5)
    }


def test_what_much_of_the_class_has_is_left_out():
    assert listed(with_passage(honest(), range(7))) == {}


@pytest.mark.parametrize(("passage", "cell"), [(OWN_PROSE, "worse_error"), (OWN_CODE, "features_answer")])
def test_what_the_course_gave_is_left_out(passage, cell):
    is_code = cell not in PROSE
    disguised = renamed(passage) if is_code else reworded(passage, Random(0))
    students = with_passage(with_passage(honest(), {0}, passage, cell), {1}, disguised, cell)
    assert listed(students).keys() == {(0, 1)}
    assert listed(students, material=[[CellText(passage, is_code)]]) == {}


def test_two_submissions_with_an_author_in_common_are_no_pair():
    first, *others = works_of(with_passage(honest(), {0, 1}))
    in_group = replace(first, student=replace(first.student, group=("0", "1")))
    assert compare([in_group, *others], []).pairs == []


def test_a_passage_is_found_in_another_question_and_in_a_comment():
    students = with_passage(with_passage(honest(), {0}), {1}, f"# {OWN_PROSE}", "metrics_answer")
    assert set(listed(students)[0, 1].questions) == {"worse_error", "metrics_answer"}


def test_padding_does_not_hide_a_copy():
    students = with_passage(honest(), {0})
    students[1]["worse_error"] = " ".join([*(students[1][cell] for cell in PROSE), OWN_PROSE])
    assert listed(students).keys() == {(0, 1)}


def test_answers_too_short_for_a_phrase_give_no_pair():
    assert listed([{"findings": "Yes."}] * 4) == {}


def test_the_highlight_covers_the_shared_passage_and_keeps_the_text():
    copied = f"Zebras graze quietly. {reworded(OWN_PROSE, Random(0), share=0)}"
    comparison = compare(works_of(with_passage(with_passage(honest(), {0}), {1}, copied)), [])
    (pair,) = comparison.pairs
    (text,) = highlight(pair.second, pair.first, pair.questions, comparison.evidence)["worse_error"]
    assert "".join(passage for passage, _ in text.passages) == copied
    unusual = "".join(passage for passage, sharing in text.passages if sharing is Sharing.UNUSUAL)
    assert "twelve cork jackets" in unusual and "Zebras" not in unusual


def test_names_layout_quotes_and_comments_do_not_change_the_structure():
    first = (
        "def mean(values, skip=0):\n    total = sum(values[skip:], start=.5)\n    return total / size('all')"
    )
    second = 'def avg( xs , n = 0 ):  # mine\n\t"""Doc."""\n'
    second += '\ts = sum(\n xs[n :],\n start = 0.50,\n)\n\treturn (s/size("all"))'
    assert forms(STRUCTURE, first) == forms(STRUCTURE, second)
    assert forms(STRUCTURE, first) != forms(STRUCTURE, first.replace("sum", "max"))
    assert forms(STRUCTURE, "a * a") != forms(STRUCTURE, "a * b")


def test_case_accents_endings_and_markdown_do_not_change_the_words():
    assert forms(WORDS, "The naïve **model** predicts", False) == forms(
        WORDS, "the naive\nModel, predicted", False
    )
    assert forms(WORDS, "模型很好", False) == list("模型很好")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("ab1_.e'\"\\#()=\n f٣²模", max_size=40))
def test_any_text_is_read_as_tokens_in_order(source):
    for reading in READINGS:
        edges = [edge for _, *span in reading.tokens(CellText(source, True), frozenset()) for edge in span]
        assert edges == sorted(edges) and all(0 <= edge <= len(source) for edge in edges)
