"""The check of a lecture's exercise, or of a drill. It carries no points."""

from collections.abc import Callable, Iterable
from typing import Any

from binclass.checks import CLOSE, Mistake, NotAttempted, Slip, Tolerance, attempt, require_match
from binclass.checks.judging import Finding, Outcome, Verdict
from binclass.checks.questions import Question
from binclass.checks.visible import show_verdict


def check_exercise(
    title: str,
    answer: Callable[[], Any],
    right: Any,
    *,
    hint: str = "",
    slips: Iterable[Slip] = (),
    within: Tolerance = CLOSE,
) -> None:
    """Show whether `answer()` gives `right`, and how it differs if not. `None` or `...` is not attempted."""

    def your_answer() -> Any:
        try:
            return answer()
        except NameError as error:
            raise NotAttempted(f"`{error.name}` is not defined yet.") from None

    your_answer.__name__ = "your code"  # An error's message shows this name.
    try:
        given = attempt(your_answer)
        if given is None or given is Ellipsis:
            raise NotAttempted("Write your answer in the cell above, and run both cells again.")
        require_match(given, right, slips, Mistake("not the right value", hint), within=within)
        verdict = Verdict(Outcome.PASSED, 1)
    except NotAttempted as absent:
        verdict = Verdict(Outcome.NOT_ATTEMPTED, message=str(absent))
    except Mistake as mistake:
        verdict = Verdict(Outcome.NOT_YET, 0, (Finding(mistake.name, mistake.hint),))
    show_verdict(Question(title, title, dict, dict, (), "", ""), verdict, is_final=True)
