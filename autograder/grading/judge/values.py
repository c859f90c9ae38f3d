"""A test cell that calls `matches_solution`: the student's values against the solution's.

Names, tolerances and slips come from the solution's report. From the student's, only the values are read.
"""

import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nbformat import NotebookNode

from autograder.grading.run.outputs import VALUES
from binclass.checks.answers import WRONG_FORM
from binclass.checks.judging import Finding, Outcome, Verdict
from binclass.checks.questions import Data, Mistake

NOT_READ = "The values of this test did not reach the grader."


def reports_in(cell: NotebookNode) -> list[Data] | None:
    """One for each call that was made. None if the cell reported nothing that can be read."""
    texts = [output.data[VALUES] for output in cell.get("outputs", ()) if VALUES in output.get("data", {})]
    try:
        reports = json.loads(texts[-1])
    except (IndexError, TypeError, ValueError, RecursionError):
        return None
    return reports if isinstance(reports, list) and all(isinstance(each, dict) for each in reports) else None


def remove_reports(notebook: NotebookNode) -> None:
    for cell in notebook.cells:
        if cell.get("outputs"):
            cell.outputs = [output for output in cell.outputs if VALUES not in output.get("data", {})]


def why_unusable(wanted: Sequence[Data]) -> str:
    """Empty if the solution's report can be compared with."""
    if not wanted:
        return "The reference solution reported no value in this test."
    for report in wanted:
        if "mistake" in report:
            return f"The reference solution's value cannot be compared. {report['mistake'][1]}"
        if report["value"] is None:
            return "The reference solution's value is `None`, which a blank answer gives too."
        for slip in report["slips"]:
            if "error" in slip:
                return f"The slip “{slip['name']}” fails on the solution's value: {slip['error']}"
    return ""


def judge_values(cell: NotebookNode, wanted: Sequence[Data], asserts: Verdict) -> Verdict:
    """`asserts` is the verdict on the rest of the cell, by nbgrader's rule."""
    if cause := why_unusable(wanted):
        return Verdict(Outcome.FAULT, message=cause)
    given, has_stopped = reports_in(cell), any(each.output_type == "error" for each in cell.outputs)
    if asserts.outcome == Outcome.FAULT or (has_stopped and not given):
        return asserts
    if given is None:
        return Verdict(Outcome.FAULT, message=NOT_READ)
    if len(given) != len(wanted) and not has_stopped:
        hint = f"The test compares {len(wanted)} values of the solution's, and got {len(given)} of yours."
        return Verdict(Outcome.NOT_YET, 0, (Finding("wrong number of values", hint),))
    verdicts = [judge_value(*pair) for pair in zip(given, wanted, strict=False)]
    if faults := [each for each in verdicts if each.outcome == Outcome.FAULT]:
        return faults[0]
    share = sum(each.share for each in verdicts) / len(wanted)
    # Where only comparisons were still to come, an error costs those alone.
    keeps_earlier = has_stopped and len(given) < len(wanted) and not _asserts_after_first_value(cell.source)
    if asserts.outcome == Outcome.NOT_ATTEMPTED:
        asserts = replace(asserts, findings=(Finding("answer missing", "Part of it is not written yet."),))
    findings = tuple(dict.fromkeys(finding for each in (*verdicts, asserts) for finding in each.findings))
    if asserts.outcome == Outcome.PASSED and not findings:
        return asserts
    share *= 1 if keeps_earlier else asserts.share
    return replace(asserts, outcome=Outcome.NOT_YET, share=share, findings=findings)


def judge_value(given: Data, wanted: Data) -> Verdict:
    """One call, as if it were alone in its cell."""
    # Imported late, because an older kit has none of these.
    from binclass.checks import Slip, Tolerance, require_match
    from binclass.checks.comparing import WRONG_VALUE
    from binclass.checks.plain import from_plain

    try:
        with warnings.catch_warnings(action="ignore"):
            require_match(
                from_plain(_value_in(given)),
                from_plain(wanted["value"]),
                [Slip(**slip | {"value": from_plain(slip["value"])}) for slip in wanted["slips"]],
                Mistake(WRONG_VALUE, wanted["hint"]),
                name=wanted["name"],
                within=Tolerance(**wanted["within"]),
            )
    except Mistake as mistake:
        finding = Finding(mistake.name, mistake.hint, mistake.revisit or wanted["revisit"])
        return Verdict(Outcome.NOT_YET, mistake.credit, (finding,))
    except Exception as error:
        return Verdict(Outcome.FAULT, message=f"{type(error).__name__}: {error!s:.300}")
    return Verdict(Outcome.PASSED, 1.0)


def _value_in(report: Data) -> Any:
    """The report's own words are never shown: the student's code could put the hidden inputs in them."""
    match report:
        case {"mistake": ["answer too large" as name, _]}:
            raise Mistake(name, "The value is too large to compare. Is an array far larger than you meant?")
        case {"mistake": _}:
            raise Mistake(WRONG_FORM, "The value should be numbers, text, a table or a SymPy expression.")
    return report.get("value")


def _asserts_after_first_value(source: str) -> bool:
    before, _, after = source.partition("matches_solution(")
    in_loop = any(line.lstrip().startswith(("for ", "while ", "def ")) for line in before.splitlines())
    return any(word in (source if in_loop or not after else after) for word in ("assert", "raise"))
