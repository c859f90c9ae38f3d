"""An ordinary nbgrader test cell, scored by nbgrader's rule. Only a warning is forgiven."""

from collections.abc import Collection

from nbformat import NotebookNode
from nbgrader.utils import determine_grade

from autograder.core import cells
from binclass.checks.judging import Finding, Outcome, Verdict


def judge_asserts(
    cell: NotebookNode, released: NotebookNode, failed_by_reference: Collection[str]
) -> Verdict:
    errors = [output for output in cell.outputs if output.output_type == "error"]
    if errors and cells.grade_id(cell) in failed_by_reference:
        return Verdict(Outcome.FAULT, message="The reference solution fails this test too.")
    if errors and errors[0].ename == "NotImplementedError":
        return Verdict(Outcome.NOT_ATTEMPTED)
    if errors:
        # An error's text may quote a hidden test.
        is_hidden = cell.source != released.source
        detail = "" if is_hidden or not errors[0].evalue else f": {errors[0].evalue[:300]}"
        name = errors[0].ename if errors[0].ename.isidentifier() and len(errors[0].ename) < 40 else "an error"
        return Verdict(Outcome.NOT_YET, 0, (Finding("test fails", f"The test ended in `{name}`{detail}"),))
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
