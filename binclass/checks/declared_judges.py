"""Judges for declared questions: the answer matches the reference solution's, or a formula's."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from binclass.checks.aligning import DoesNotAlign, align
from binclass.checks.answers import WRONG_FORM
from binclass.checks.comparing import Case, Slip, mistake_for, slips_fitting_all
from binclass.checks.declared import DeclaredQuestion, Examples, arguments_of, as_inputs, restored
from binclass.checks.differences import difference
from binclass.checks.equality import CLOSE, Tolerance, Within, matches
from binclass.checks.plain import from_plain, is_sympy, to_plain
from binclass.checks.questions import Data, Judge, Mistake, PrivateInputs, Seen, declare


def matches_reference(
    question: DeclaredQuestion,
    *,
    on: Examples | None = None,
    slips: Sequence[Slip] = (),
    within: Within = CLOSE,
    otherwise: Mistake | None = None,
    weight: float = 1,
) -> "Comparison":
    """Compare with what the reference solution gives, `on` inputs that students do not see.

    It is for a homework's hidden judges: a student's notebook has no reference solution.
    """
    return Comparison(question, None, on, slips, within, otherwise, ()).declared(weight)


def matches_formula(
    question: DeclaredQuestion,
    formula: Any,
    *,
    on: Examples | None = None,
    slips: Sequence[Slip] = (),
    within: Within = CLOSE,
    otherwise: Mistake | None = None,
    weight: float = 1,
    follows: Sequence["Comparison"] = (),
) -> "Comparison":
    """Compare with `formula`: a value, or a function whose parameters name inputs or variables in `uses`.

    `follows` lists earlier `matches_formula` judges. An answer that only repeats the slip that one of them
    has charged, or is off by the same factor, is not charged again.
    """
    if formula is None or any(earlier.formula is None for earlier in follows):
        raise TypeError("`matches_formula` needs a formula, and so does each judge that it follows.")
    return Comparison(question, formula, on, slips, within, otherwise, follows).declared(weight)


@dataclass(frozen=True, eq=False)
class Comparison:
    question: DeclaredQuestion
    formula: Any
    on: Examples | None
    slips: Sequence[Slip]
    within: Within
    otherwise: Mistake | None
    follows: Sequence["Comparison"]

    def declared(self, weight: float) -> "Comparison":
        declare(Judge(self.question, self.decide, weight, self.slip_examples))
        if (examples := self.on) is not None:
            if not self.question.is_function:
                raise TypeError(f"`on` gives inputs to a function, and {self.question.name} asks for none.")
            declare(PrivateInputs(self.question, lambda: as_inputs(examples)))
        return self

    def decide(self, seen: Seen, inputs: Seen, reference: Seen | None, earlier: Mapping[str, Seen]) -> None:
        if self.formula is None and reference is None:
            raise LookupError(
                "`matches_reference` belongs in autograder/assignments. A lab uses `matches_formula`."
            )
        cases = self._cases(vars(seen), vars(inputs), vars(reference or Seen()))
        wrong = [case for case in cases if not matches(case.given, case.right, self.within)]
        if not wrong:
            return
        fitting = slips_fitting_all(cases, self.slips, self.within)
        for before in self.follows:
            its_seen = earlier.get(before.question.name)
            if its_seen and self._repeats(cases, fitting, before, its_seen, is_grading=reference is not None):
                return
        if with_lent := getattr(seen, "with_lent", None):
            # Only what is still wrong with working functions is this answer's own mistake.
            self.decide(
                Seen(results=with_lent["results"], uses=with_lent["uses"]), inputs, reference, earlier
            )
            return
        raise mistake_for(fitting, self._difference(cases, wrong[0]), self.otherwise)

    def slip_examples(self, inputs: Data, reference: Data) -> Iterator[tuple[str, Data]]:
        cases = self._cases(reference, inputs, reference)
        for slip in self.slips:
            results = [to_plain(slip.result(case.right, case.inputs)) for case in cases]
            yield slip.name, reference | {"results": results}

    def _cases(self, seen: Data, inputs: Data, reference: Data) -> list[Case]:
        used = {name: restored(value, is_trusted=False) for name, value in seen["uses"].items()}
        calls = [arguments_of(case) for case in inputs["cases"]] if self.question.is_function else [used]
        if len(seen["results"]) != len(calls):
            raise Mistake(WRONG_FORM, "The check needs one result for each of its examples.")
        if self.formula is None:
            rights = [from_plain(result) for result in reference["results"]]
        else:
            rights = [_evaluated(self.formula, arguments) for arguments in calls]
        return list(map(Case, map(from_plain, seen["results"]), rights, calls))

    def _difference(self, cases: list[Case], wrong: Case) -> str:
        variable = self.question.variable
        within = self.within if isinstance(self.within, Tolerance) else CLOSE
        if not self.question.is_function:
            return difference(wrong.given, wrong.right, variable, within)
        if len(cases) > 1 and all(isinstance(value, float | int) for case in cases for value in case[:2]):
            given, right, _ = zip(*cases, strict=True)
            return difference(given, right, f"[{variable}(...) for each example]", within)
        return difference(wrong.given, wrong.right, f"{variable}(...)", within)

    def _repeats(
        self, cases: list[Case], fitting: list[Slip], before: "Comparison", seen: Seen, *, is_grading: bool
    ) -> bool:
        inputs = as_inputs(before.on) if is_grading and before.on else before.question.examples()
        try:
            its_cases = before._cases(vars(seen), inputs, {})
        except Mistake:
            return False
        charged = {slip.name for slip in slips_fitting_all(its_cases, before.slips, before.within)}
        if charged & {slip.name for slip in fitting}:
            return True
        return len(cases) == len(its_cases) and all(
            before._is_scaled(its_case, factor := _factor(its_case)) and self._is_scaled(case, factor)
            for case, its_case in zip(cases, its_cases, strict=True)
        )

    def _is_scaled(self, case: Case, factor: float) -> bool:
        given, right = _numbers(case)
        return bool(factor) and matches(given / factor, right, self.within)


def _evaluated(formula: Any, arguments: Data) -> Any:
    if inspect.isfunction(formula):
        parameters = inspect.signature(formula).parameters
        return formula(**{name: value for name, value in arguments.items() if name in parameters})
    return formula(*arguments.values()) if callable(formula) and not is_sympy(formula) else formula


def _numbers(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """Both values as arrays of one shape, or else NaN, which matches nothing."""
    try:
        given, right = align(case.given, case.right)
        return given.cells.astype(float), right.cells.astype(float)
    except (DoesNotAlign, TypeError, ValueError):
        return np.array(np.nan), np.array(np.nan)


def _factor(case: Case) -> float:
    """The multiple of the right value that is nearest to the student's."""
    given, right = _numbers(case)
    return float(np.sum(given * right) / np.sum(right**2))
