"""An ordinary nbgrader test cell, scored by nbgrader's rule, except that not all of stderr fails it."""

import ast
import re
from collections.abc import Collection, Iterator

from nbformat import NotebookNode
from nbgrader.utils import determine_grade

from autograder.core import cells
from autograder.core.code import statements
from binclass.checks.judging import Finding, Outcome, Verdict

# With the line of code in its first frame, which is where the error was caught.
TRACEBACK = re.compile(r"Traceback \(most recent call last\)(?::\n  File .*\n    (.+))?")
# A warning, a line of `logging`, or a traceback, each with its further lines.
LIBRARY_TEXT = re.compile(
    r"^(?:.*Warning: |(?:DEBUG|INFO|WARNING|ERROR|CRITICAL):[\w.]+:).*(?:\n  .*)*"
    r"|^Traceback .*(?:\n  .*)*\n.*",
    re.MULTILINE,
)
MESSAGE_KEYWORDS = ("msg", "err_msg")


def judge_asserts(
    cell: NotebookNode,
    released: NotebookNode,
    failed_by_reference: Collection[str],
    notebook: NotebookNode | None = None,
) -> Verdict:
    """`notebook` is the one that holds the cell. It tells the student's code from the instructor's."""
    if has_failed(cell, notebook):
        return _failure(cell, released, failed_by_reference)
    if not cells.points(cell):
        return Verdict(Outcome.PASSED, 1)
    results = [output for output in cell.outputs if output.output_type == "execute_result"]
    try:
        points, max_points = determine_grade(NotebookNode(cell, outputs=results))
    except (KeyError, ValueError) as error:
        return Verdict(Outcome.FAULT, message=f"nbgrader cannot score the test's result: {error}")
    if points == max_points:
        return Verdict(Outcome.PASSED, 1)
    return Verdict(
        Outcome.NOT_YET, points / max_points, (Finding("partial credit", "Part of the test passed."),)
    )


def has_failed(cell: NotebookNode, notebook: NotebookNode | None = None) -> bool:
    """Whether the test raised an error, or reported a failure on stderr."""
    if any(output.output_type == "error" for output in cell.outputs):
        return True
    stderr = "".join(output.text for output in cell.outputs if output.get("name") == "stderr")
    code = [each for each in (notebook.cells if notebook and stderr else ()) if each.cell_type == "code"]
    given = "\n".join(each.source for each in (cell, *filter(cells.is_protected, code)))
    students = "\n".join(each.source for each in filter(cells.is_students, code))
    if any(line in given or line not in students for line in TRACEBACK.findall(stderr)):
        return True
    return "sys.stderr" in given and bool(LIBRARY_TEXT.sub("", stderr).strip())


def _failure(cell: NotebookNode, released: NotebookNode, failed_by_reference: Collection[str]) -> Verdict:
    if cells.grade_id(cell) in failed_by_reference:
        return Verdict(Outcome.FAULT, message="The reference solution fails this test too.")
    error = next((output for output in cell.outputs if output.output_type == "error"), None)
    if error is None:
        return Verdict(Outcome.NOT_YET, 0, (Finding("test fails", "The test reported a failure."),))
    if error.ename == "NotImplementedError":
        return Verdict(Outcome.NOT_ATTEMPTED)
    text = error.evalue
    if cell.source != released.source:  # The error's text may quote a hidden test.
        text = _typed_message(cell.source, text)
    name = error.ename if error.ename.isidentifier() and len(error.ename) < 40 else "an error"
    detail = f": {text[:300]}" if text else ""
    return Verdict(Outcome.NOT_YET, 0, (Finding("test fails", f"The test ended in `{name}`{detail}"),))


def _typed_message(source: str, error_text: str) -> str:
    """The message in the error that the author typed for the student, with nothing computed in it."""
    typed = (
        node.value
        for node in _messages(source)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    # A testing library puts the message on a line of its own, or after its own words.
    found = (each for each in typed if re.search(rf"(^| : ){re.escape(each)}$", error_text, re.M))
    return max(found, key=len, default="")


def _messages(source: str) -> Iterator[ast.expr | None]:
    for node in (node for statement in statements(source) or () for node in ast.walk(statement)):
        match node:
            case ast.Assert(msg=ast.JoinedStr(values=[message]) | message):
                yield message
            case ast.Raise(exc=ast.Call(args=[message])):
                yield message
            case ast.keyword(arg=name, value=message) if name in MESSAGE_KEYWORDS:
                yield message
