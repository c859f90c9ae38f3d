"""`matches_solution`: a check that is written in a test cell, and needs no module.

It decides nothing here. It reports the value, and the grader compares that with the solution's report.
"""

import contextlib
import copy
import io
import json
import warnings
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from IPython import get_ipython
from IPython.display import display

from binclass.checks import visible
from binclass.checks.comparing import CLOSE, Slip, Tolerance
from binclass.checks.plain import TOO_LARGE, to_plain
from binclass.checks.questions import Data, Mistake
from binclass.checks.visible import is_being_graded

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
        visible.show_note(
            f"{f'`{name}`' if name else 'This value'} is compared with the solution's when graded."
        )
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
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            return wording | {"value": to_plain(slip.result(copy.deepcopy(right)), slip.name)}
    except Exception as error:
        return wording | {"error": f"{type(error).__name__}: {error!s:.300}"}


def _send(_: object = None) -> None:
    get_ipython().events.unregister("post_run_cell", _send)
    text = json.dumps(_reports)
    if len(text) > MAX_CHARACTERS:
        hint = (
            f"The values in this test take over {MAX_CHARACTERS:,} characters. Is one larger than you meant?"
        )
        text = json.dumps([{"mistake": [TOO_LARGE, hint]}] * min(len(_reports), 1000))
    _reports.clear()
    display({VALUES: text}, raw=True)
