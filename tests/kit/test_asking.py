"""`check` and `hint` when they are given no question's name, and under Validate."""

import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

SET_UP = "from binclass.assignments.hw8.sigmoid import check, hint\ndef sigmoid(x): pass"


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
