"""The verdict on an ordinary nbgrader test, from what it did in a real run."""

import pytest

from autograder.core import cells
from autograder.grading.judge.notebook import judge_asserts
from tests.grading.run.notebooks import Check, job, limited

IMPORTS = "import logging, sys, traceback, unittest, warnings"
CATCHES = "try:\n    assert f() == 1\nexcept Exception:\n    traceback.print_exc()"
COMPLAINS = "if f() != 1:\n    print('f is wrong', file=sys.stderr)"


def verdict(runner, answer, test, *, points=1, is_hidden=False, **limits):
    asked = job(IMPORTS, answer, Check("x", test))
    _, own, cell = asked.notebook.cells
    own.metadata[cells.OWN], cell.metadata.nbgrader.points = True, points
    notebook = limited(runner, **limits).run(asked).notebook
    return judge_asserts(notebook.cells[2], notebook, is_hidden=is_hidden)


@pytest.mark.parametrize(
    ("noise", "test"),
    [
        ("warnings.warn('old')", COMPLAINS),
        ("logging.warning('careful')", COMPLAINS),
        ("print('x', file=sys.stderr)", CATCHES),
        ("try: 1 / 0\n    except Exception: logging.exception('trying another way')", COMPLAINS),
    ],
)
def test_what_a_right_answer_writes_to_stderr_costs_nothing(fast, noise, test):
    assert verdict(fast, f"def f():\n    {noise}\n    return 1", test).share == 1


@pytest.mark.parametrize(
    ("answer", "test"),
    [
        ("def f(): return 2", CATCHES),
        ("def f(): return 1 / 0", CATCHES),
        ("def f():\n    try: 1 / 0\n    except Exception: logging.exception('oh')", COMPLAINS),
        ("def f(): return 2", CATCHES.replace("traceback.print_exc()", "logging.exception('wrong')")),
        ("def f(): return 2  # assert f() == 1", CATCHES),
        ("def f(): print('x' * 999); warnings.warn('y' * 999)", CATCHES),
        ("f = traceback.print_exc = lambda: 2", CATCHES),
        ("def f(): return 2\nsys.stderr = sys.stdout", COMPLAINS),
        ("def f(): return 2", "unittest.TextTestRunner().run(unittest.FunctionTestCase(lambda: f()[0]));"),
    ],
)
def test_a_failure_that_the_test_prints_fails_it(fast, answer, test):
    assert verdict(fast, answer, test, text_characters=900).points(1) == 0


def test_a_test_worth_nothing_may_end_in_a_number(fast):
    assert verdict(fast, "x = 7", "x", points=0).outcome == "passed"
    assert verdict(fast, "x = 7", "assert x == 8", points=0).outcome == "not yet"


@pytest.mark.parametrize(
    ("test", "shown"),
    [
        ("assert x == 7, 'First'\nassert x == 314, 'Is it' ' rounded?'", ": Is it rounded?"),
        ("assert x == 314, f'No braces'", ": No braces"),
        ("if x != 314: raise AssertionError('Too small')", ": Too small"),
        ("unittest.TestCase().assertEqual(x, 314, msg='Too small')", ": Too small"),
        ("assert x == 314, f'Expected {314}'", ""),
        ("assert x == 314, 'Expected %d' % 314", ""),
        ("assert x == 314, 314", ""),
    ],
)
def test_a_hidden_test_shows_a_message_that_was_typed_and_none_that_was_computed(fast, test, shown):
    (finding,) = verdict(fast, "x = 7", test, is_hidden=True).findings
    assert finding.hint == f"The test ended in `AssertionError`{shown}"
