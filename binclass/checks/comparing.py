"""The one way to say "the right value, or else one of these slips"."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from binclass.checks.aligning import Grid
from binclass.checks.differences import difference
from binclass.checks.equality import CLOSE, Tolerance, Within, matches
from binclass.checks.formulas import Formula
from binclass.checks.plain import is_sympy
from binclass.checks.questions import Mistake

WRONG_VALUE = "wrong value"
# A number such as 0.85 is near to many things by chance, so it is no evidence of any one slip.
FEWEST_DIGITS = 3


@dataclass(frozen=True, eq=False)
class Slip:
    """A known mistake, and the value that it leads to.

    `value` is that value, or a function that gives it. A parameter that is named after one of the question's
    inputs gets that input, and any other gets the right value. `credit` is the share of the points kept.
    """

    name: str
    value: Any
    hint: str
    _: KW_ONLY
    credit: float = 0.0
    revisit: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and isinstance(self.hint, str) and self.name):
            raise TypeError("Write a slip as Slip(name, value or function, hint).")
        if not 0 <= self.credit <= 1:
            raise ValueError(f"The credit of the slip {self.name!r} is a share of the points, from 0 to 1.")

    def giving(self, value: Any) -> "Slip":
        """The same slip, where it leads to another value."""
        return replace(self, value=value)

    def result(self, right: Any, inputs: Mapping[str, Any] | None = None) -> Any:
        if not callable(self.value) or is_sympy(self.value):
            return self.value
        if isinstance(right, Formula):
            right = right.to_sympy()
        elif isinstance(right, list) and (cells := Grid.of(right).cells).dtype == float:
            right = cells
        with np.errstate(all="ignore"):
            if not inspect.isfunction(self.value):
                return self.value(right)
            inputs, parameters = inputs or {}, inspect.signature(self.value).parameters.values()
            needed = [each.name for each in parameters if each.default is each.empty]
            return self.value(*(inputs.get(name, right) for name in needed))

    def mistake(self) -> Mistake:
        return Mistake(self.name, self.hint, credit=self.credit, revisit=self.revisit)


class Case(NamedTuple):
    """The student's value and the right one, for one set of inputs."""

    given: Any
    right: Any
    inputs: Mapping[str, Any]


def require_match(
    given: Any,
    right: Any,
    slips: Iterable[Slip] = (),
    otherwise: Mistake | None = None,
    *,
    name: str = "",
    within: Within = CLOSE,
    also: Iterable[Any] = (),
) -> None:
    """Return if `given` is right, or is one of `also`, such as what follows from an earlier mistake.

    If not, raise the slip that the evidence picks out. Failing that, raise `otherwise`, with a sentence on
    how the value called `name` differs. `slips` and `also` are read only when they are needed.
    """
    if matches(given, right, within) or any(matches(given, sound, within) for sound in also):
        return
    seen = difference(given, right, name, within if isinstance(within, Tolerance) else CLOSE)
    raise mistake_for(fitting_slips(given, right, slips, within), seen, otherwise)


def mistake_of(test: Callable[..., None], *arguments: Any) -> Mistake | None:
    """What a judge's `test` raises, if anything."""
    try:
        test(*arguments)
    except Mistake as mistake:
        return mistake
    return None


def raise_unless_charged(found: Mistake | None, earlier: Iterable[Mistake | None]) -> None:
    """Let a mistake pass if an earlier answer has already lost points for the same one."""
    if found and not any(before and before.name == found.name for before in earlier):
        raise found


def mistake_for(fitting: Sequence[Slip], seen: str, otherwise: Mistake | None) -> Mistake:
    """The one slip that fits. With none or several, `otherwise`, after the sentence on what was `seen`."""
    if len({slip.name for slip in fitting}) == 1:
        return fitting[0].mistake()
    otherwise = otherwise or Mistake(WRONG_VALUE, "")
    # Whichever of several fitting slips it was, the student keeps what each of them would leave.
    credit = max(otherwise.credit, min((slip.credit for slip in fitting), default=0))
    return Mistake(
        otherwise.name, f"{seen} {otherwise.hint}".strip(), credit=credit, revisit=otherwise.revisit
    )


def fitting_slips(given: Any, right: Any, slips: Iterable[Slip], within: Within = CLOSE) -> list[Slip]:
    """The slips that give this value and not the right one."""
    return slips_fitting_all([Case(given, right, {})], slips, within)


def slips_fitting_all(cases: Sequence[Case], slips: Iterable[Slip], within: Within) -> list[Slip]:
    """The slips that give the student's value in every case. Values of few digits must fit exactly."""
    if sum(_digits(case.given) for case in cases) < FEWEST_DIGITS:
        within = Tolerance(percent=isinstance(within, Tolerance) and within.percent)

    def fits(slip: Slip) -> bool:
        is_wrong = False
        for given, right, inputs in cases:
            value = slip.result(right, inputs)
            if not matches(given, value, within):
                return False
            is_wrong = is_wrong or not matches(value, right, within)
        return is_wrong

    return list(filter(fits, slips))


def _digits(value: Any) -> int:
    """The significant digits of its first distinct numbers, added up."""
    try:
        cells = Grid.of(value).cells
    except Mistake:
        return 0
    if cells.dtype != float:
        return FEWEST_DIGITS
    numbers = np.unique(np.abs(cells[np.isfinite(cells)]))[-FEWEST_DIGITS:]
    return sum(len(f"{number:.8e}".partition("e")[0].replace(".", "").rstrip("0")) for number in numbers)
