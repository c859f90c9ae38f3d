import pytest

from binclass.checks import Slip
from binclass.exercises import check_exercise


@pytest.fixture
def checked(capsys):
    """What the check of exercise 1.1 says after this code has run."""

    def run(code):
        names = {}
        exec(code, names)
        check_exercise("Exercise 1.1", eval("lambda: probability_after(0.3, 1.76)", names))
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("body", "outcome", "message"),
    [
        ("return ratio * p / (1 - p + ratio * p)", "passed", ""),
        ("return ...", "not attempted", "Write your answer"),
        ("return ratio * p", "not yet", "An odds ratio multiplies the odds"),
        ("answer = ratio * p / (1 - p + ratio * p)", "not yet", "`return` missing"),
        ("return expit(ratio)", "not yet", "expit"),
        ("return 1 / 0", "not yet", "ZeroDivisionError"),
    ],
)
def test_it_says_what_went_wrong_and_never_the_answer(checked, body, outcome, message):
    said = checked(f"def probability_after(p, ratio):\n    {body}")
    assert f"Exercise 1.1: {outcome}" in said and message in said
    assert "0.429" not in said


def test_a_cell_that_was_not_run_is_not_attempted(checked):
    said = checked("")
    assert "not attempted" in said and "`probability_after` is not defined yet" in said


def test_an_instructors_own_exercise_brings_its_answer(capsys):
    for given in (0, 4):
        check_exercise("Mine", lambda given=given: given, 0, slips=[Slip("doubled", 4, "Do not double.")])
    right, _, wrong = capsys.readouterr().out.partition("Mine: not yet")
    assert "Mine: passed" in right and "Do not double." in wrong


def test_an_unknown_exercise_with_no_answer_is_refused():
    with pytest.raises(ValueError, match="no exercise called 'Mine'"):
        check_exercise("Mine", lambda: 1)
