"""`matches_solution`: a check that is written in a test cell, and needs no module.

In the notebook it only reports the value. The grader then gives both reports to `judge_value`.
"""

import copy
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from IPython import get_ipython
from IPython.display import display

from binclass.checks.answers import WRONG_FORM
from binclass.checks.comparing import CLOSE, WRONG_VALUE, Slip, Tolerance, require_match
from binclass.checks.judging import LARGER_THAN_MEANT, SEEN, TOO_LARGE, Observation, Verdict, decide, silently
from binclass.checks.plain import from_plain, to_plain
from binclass.checks.questions import Data, Judge, Mistake, Question
from binclass.checks.visible import GREY, is_being_graded, show_card

VALUES = "text/vnd.binclass.values"
MAX_CHARACTERS = 5_000_000

_reports: list[Data] = []  # Of the cell that is running.


def matches_solution(
    value: Any,
    slips: Iterable[Slip] = (),
    *,
    name: str = "",
    hint: str = "",
    revisit: str = "",
    within: Tolerance = CLOSE,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Have the grader compare this value with the one that the solution gives here.

    Several calls in a cell share its points. `name` is what the feedback calls the value, and `hint` follows
    the sentence on how it differs. `rtol` and `atol` replace those of `within`.
    """
    slips = [slips] if isinstance(slips, Slip) else list(slips)
    if not all(isinstance(slip, Slip) for slip in slips) or not isinstance(within, Tolerance):
        raise TypeError("Write matches_solution(value, slips=[Slip(...)], within=Tolerance(...)).")
    shell = get_ipython()
    if not is_being_graded() or shell is None:
        subject = f"`{name}`" if name else "This value"
        show_card(f"{subject} is compared with the solution's when graded.", [], GREY)
        return
    limits = {key: float(limit) for key, limit in {"rtol": rtol, "atol": atol}.items() if limit is not None}
    wording = {"name": str(name), "hint": str(hint), "revisit": str(revisit)}
    report = _carried(value, name) | wording | {"within": asdict(within) | limits}
    if not _reports:
        # Sent when the cell ends, because the student's code may clear the cell's output before that.
        shell.events.register("post_run_cell", _send)
    _reports.append(report | {"slips": [_worked_out(slip, value) for slip in slips]})


def _carried(value: Any, name: str) -> Data:
    try:
        return {"value": to_plain(value, name or "the answer")}
    except Mistake as mistake:
        return {"mistake": [mistake.name, mistake.hint]}


def _worked_out(slip: Slip, right: Any) -> Data:
    """Only what the solution's run reports is used, so a failure on a student's value costs nothing."""
    wording = {"name": slip.name, "hint": slip.hint, "credit": slip.credit, "revisit": slip.revisit}
    try:
        with silently():
            return wording | {"value": to_plain(slip.result(copy.deepcopy(right)), slip.name)}
    except Exception as error:
        return wording | {"error": f"{type(error).__name__}: {error!s:.300}"}


def _send(_: object = None) -> None:
    get_ipython().events.unregister("post_run_cell", _send)
    text = json.dumps(_reports)
    if len(text) > MAX_CHARACTERS:
        hint = f"The values in this test take over {MAX_CHARACTERS:,} characters."
        report = {"mistake": [TOO_LARGE, f"{hint} Is one larger than you meant?"]}
        text = json.dumps([report] * min(len(_reports), 1000))
    _reports.clear()
    display({VALUES: text}, raw=True)


# In the grader. From a student's report it reads only the values, and all else from the solution's.


def why_unusable(wanted: Sequence[Data]) -> str:
    """Empty if the solution's reports can be compared with."""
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


def judge_value(given: Data, wanted: Data) -> Verdict:
    """One call of `matches_solution`, as if it were alone in its cell."""

    def compare() -> None:
        # The report's own words are never shown: the student's code could put the hidden inputs in them.
        match given:
            case {"mistake": [name, _]} if name == TOO_LARGE:
                raise Mistake(name, f"The value is too large to compare. {LARGER_THAN_MEANT}")
            case {"mistake": _}:
                raise Mistake(WRONG_FORM, "The value should be numbers, text, a table or a SymPy expression.")
        value, right = from_plain(given.get("value")), from_plain(wanted["value"])
        slips = [Slip(**slip | {"value": from_plain(slip["value"])}) for slip in wanted["slips"]]
        otherwise, within = Mistake(WRONG_VALUE, wanted["hint"]), Tolerance(**wanted["within"])
        require_match(value, right, slips, otherwise, name=wanted["name"], within=within)

    question = Question("", revisit=wanted["revisit"])
    return decide(question, [Judge(question, compare)], {"": Observation(SEEN)}, {})
