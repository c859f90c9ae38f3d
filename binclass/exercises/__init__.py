"""The check of a lecture's exercise. It carries no points."""

import tomllib
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from binclass.checks import CLOSE, ROUNDED, Mistake, NotAttempted, Slip, Tolerance, attempt, require_match
from binclass.checks.answers import require_returned
from binclass.checks.judging import Finding, Outcome, Verdict
from binclass.checks.questions import Question
from binclass.checks.visible import show_verdict

ANSWERS = tomllib.loads(Path(__file__).with_name("answers.toml").read_text(encoding="utf-8"))
YOUR_CODE = "your code"


def check_exercise(
    title: str,
    answer: Callable[[], Any],
    right: Any = None,
    *,
    hint: str = "",
    slips: Iterable[Slip] = (),
    within: Tolerance = CLOSE,
) -> None:
    """Show whether `answer()` gives `right`, and how it differs if not. `...` is not attempted.

    The course's own exercises leave out `right` and the rest, which answers.toml has under the title.
    """
    if right is None and title not in ANSWERS:
        raise ValueError(f"The course has no exercise called {title!r}. For your own, give the right value.")
    if right is None:
        entry = ANSWERS[title]
        right, hint = entry["right"], entry.get("hint", "")
        slips = [Slip(**slip) for slip in entry.get("slips", ())]
        within = ROUNDED if entry.get("rounded") else Tolerance(atol=entry.get("atol", CLOSE.atol))
    try:
        require_match(_given_by(answer), right, slips, Mistake("not the right value", hint), within=within)
        verdict = Verdict(Outcome.PASSED, 1)
    except NotAttempted as absent:
        verdict = Verdict(Outcome.NOT_ATTEMPTED, message=str(absent))
    except Mistake as mistake:
        verdict = Verdict(Outcome.NOT_YET, 0, (Finding(mistake.name, mistake.hint),))
    show_verdict(Question(title), verdict, is_final=True)


def _given_by(answer: Callable[[], Any]) -> Any:
    def call() -> Any:
        try:
            return answer()
        except NameError as error:
            # A name that the check cell lacks means a cell that was not run. One further in is a mistake.
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            if frame.f_code is getattr(answer, "__code__", None):
                raise NotAttempted(f"`{error.name}` is not defined yet. Run the cells above first.") from None
            raise

    call.__name__ = YOUR_CODE  # An error's message shows this name.
    given = attempt(call)
    if given is Ellipsis:
        raise NotAttempted("Write your answer in the cell above, and run both cells again.")
    require_returned(given, YOUR_CODE)
    return given
