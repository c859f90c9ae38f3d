"""What `check`, `hint` and `ready_made` show in a notebook, and do under Validate."""

import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

SET_UP = "from binclass.assignments.hw8.sigmoid import check, check_all, hint\ndef sigmoid(x): pass"


@pytest.fixture
def run(monkeypatch):
    """Runs a cell, and gives its error and all that it showed."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # The shell replaces it.
    shell = InteractiveShell.instance()
    shell.run_cell(SET_UP).raise_error()

    def run(code):
        with capture_output() as shown:
            error = shell.run_cell(code).error_in_exec
        return error, shown.stdout + "".join(each.data["text/plain"] for each in shown.outputs)

    yield run
    InteractiveShell.clear_instance()


@pytest.mark.parametrize("call", ['hint("sigmoid")', "hint()", "check()", "check(sigmoid)", "check([1])"])
def test_a_student_is_shown_the_right_names(run, call):
    error, shown = run(call)
    assert error is None and f'`{call.partition("(")[0]}("sigmoid_code")` for 3.1' in shown
    assert ("Did you mean" in shown) == ("sigmoid" in call)


@pytest.mark.parametrize("execution", ["autograde", "validate"])
def test_a_test_cell_with_a_wrong_name_does_not_pass(run, monkeypatch, execution):
    monkeypatch.setenv("NBGRADER_EXECUTION", execution)
    monkeypatch.setenv("COURSE_GRADER", "1")
    assert isinstance(run('check("sigmoid")')[0], ValueError)


def test_validate_gets_one_line_for_an_open_question(run, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "validate")
    error, _ = run('check("sigmoid_code")')
    (line,) = error._render_traceback_()
    assert "not attempted" in line and "\n" not in line


def test_a_check_of_form_does_not_say_passed(run):
    shown = run('def sigmoid(z): return z * 0 + 0.5\ncheck("sigmoid_code")\ncheck_all()')[1]
    assert "◇ 3.1 Code the sigmoid: in the right form" in shown
    assert "1 of 10 answers are in the right form" in shown
    assert "passed" not in shown and "✓" not in shown


@pytest.mark.parametrize(("below", "words"), [("", "not attempted"), ("return z", "Delete that line")])
def test_an_answer_below_a_leftover_placeholder_is_not_called_blank(run, below, words):
    run(f"def sigmoid(z):\n    raise NotImplementedError()\n    {below}")
    assert words in run('check("sigmoid_code")')[1]


@pytest.mark.parametrize(
    ("given", "words"),
    [("bin_edges", "You now have `bin_edges`"), ("'bin_edge'", "Did you mean"), ("[1]", "in quotes")],
)
def test_ready_made_forgives_missing_quotes_and_shows_the_right_names(run, given, words):
    run("from binclass.assignments.lab4_scorecard import check, ready_made\ndef bin_edges(x, n_bins): pass")
    error, shown = run(f"ready_made({given})")
    assert error is None and words in shown
