"""Questions of the common kinds, with no probe to write: a function, a value, a table and a choice.

Each probe returns `results`, with a value for each example, and `uses`, the student's earlier variables.
"""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from binclass.checks.answers import WRONG_FORM, Answers, result_of
from binclass.checks.comparing import (
    CLOSE,
    Case,
    Slip,
    Within,
    as_numbers,
    fitting_slips,
    matches,
    mistake_in,
)
from binclass.checks.expressions import Formula
from binclass.checks.from_scratch import calls_no_library, read_alone
from binclass.checks.labelled import Reader, one_of, table_with
from binclass.checks.plain import from_plain, is_sympy, to_plain
from binclass.checks.questions import (
    Data,
    Judge,
    Mistake,
    NotAttempted,
    PrivateInputs,
    Question,
    Seen,
    Undecided,
    declare,
    judge,
)
from binclass.checks.replay import CannotReplay, Notebook

# The arguments of one call by name, or of several, or a function that makes them when they are needed.
Examples = Data | Sequence[Data] | Callable[[], Data | Sequence[Data]]
Lent = Mapping[str, Any] | Callable[[Answers], Mapping[str, Any]]


@dataclass(frozen=True)
class DeclaredQuestion(Question):
    variable: str
    is_function: bool


def function_question(
    name: str,
    title: str = "",
    *,
    examples: Examples,
    function: str = "",
    lend: Lent | None = None,
    without: Sequence[str] = (),
    call: Callable[..., Any] | None = None,
    measure: Callable[[Any], Data] | None = None,
    is_checked_whole: bool = False,
    after: Iterable[Question] = (),
    hint: str = "",
    revisit: str = "",
) -> DeclaredQuestion:
    """Ask for a function, called `name` unless `function` says otherwise. It is called on each example.

    `lend` gives working versions of the student's earlier functions, and `without` lists modules that it may
    not call. `call(function, name, *arguments)` replaces the plain call, and `measure(function)` returns
    more data for a judge of your own. `is_checked_whole` says that the visible check tests its values.
    """
    variable = function or name

    def read(answers: Answers, cases: list[Data], lent: Data | None = None) -> Data:
        answer = getattr(answers, variable)

        def results() -> Data:
            values = [(call or result_of)(answer, variable, *arguments_of(case).values()) for case in cases]
            return _seen(variable, values) | (measure(answer) if measure else {})

        return read_alone(answer, results, _versions(answers, lend, lent), without)

    question = DeclaredQuestion(
        name,
        title or name,
        read,
        lambda: as_inputs(examples),
        tuple(after),
        hint,
        revisit,
        variable,
        True,
        is_checked_whole=is_checked_whole,
    )
    declare(question)
    if without:
        judge(question, weight=0)(calls_no_library)
    return question


def value_question(
    name: str,
    title: str = "",
    *,
    variable: str = "",
    read: Reader | None = None,
    uses: Iterable[str] | Mapping[str, Reader] = (),
    lend: Lent | None = None,
    after: Iterable[Question] = (),
    hint: str = "",
    revisit: str = "",
    withheld: bool = False,
) -> DeclaredQuestion:
    """Ask for a variable, called `name` unless `variable` says otherwise. `read` checks its form.

    `uses` names the student's earlier variables that a formula or a slip needs, each with its reader if any.
    `lend` gives working functions. The grader also accepts the value that their code gives with those.
    """
    variable = variable or name
    readers = dict(uses) if isinstance(uses, Mapping) else dict.fromkeys(uses, _as_it_is)

    def read_value(answers: Answers) -> Data:
        value = (read or _as_it_is)(getattr(answers, variable), variable)
        used = {
            each: _argument(reader(getattr(answers, each), each), each) for each, reader in readers.items()
        }
        return _seen(variable, [value]) | {"uses": used}

    def probe(answers: Answers, lent: Data | None = None) -> Data:
        notebook = Notebook(answers)
        versions = _versions(answers, lend, lent) if (lend or lent) and notebook.statements else {}
        return _read_with_lent(read_value, answers, variable, versions) if versions else read_value(answers)

    question = DeclaredQuestion(
        name, title or name, probe, dict, tuple(after), hint, revisit, variable, False, is_withheld=withheld
    )
    declare(question)
    return question


def table_question(
    name: str, title: str = "", *, columns: Sequence[str] = (), rows: Sequence[Any] = (), **details: Any
) -> DeclaredQuestion:
    """Ask for a DataFrame. If you list `columns` or `rows`, it must have those, and others are ignored."""

    def read(value: Any, variable: str) -> Any:
        return table_with(value, variable, rows, columns)

    return value_question(name, title, read=read, **details)


def choice_question(
    name: str, title: str = "", *, options: Sequence[str], several: bool = False, **details: Any
) -> DeclaredQuestion:
    """Ask for one of these strings or, with `several`, for a list of those that apply."""

    def read(value: Any, variable: str) -> str | set[str]:
        if not several:
            return one_of(value, variable, options)
        chosen = value if isinstance(value, list | tuple | set) else [value]
        return {one_of(each, variable, options) for each in chosen}

    return value_question(name, title, withheld=True, read=read, **details)


def as_inputs(examples: Examples) -> Data:
    """The examples as the JSON data that a function question's probe is given."""
    made = examples() if callable(examples) else examples
    cases = [made] if isinstance(made, Mapping) else made
    if not cases or not all(isinstance(case, Mapping) for case in cases):
        raise TypeError('Give the examples as {"argument": value, ...}, or as a list of such dicts.')
    # Pairs, since the order of the arguments must survive any JSON writer.
    return {"cases": [{"arguments": [[key, _argument(case[key], key)] for key in case]} for case in cases]}


def arguments_of(case: Data) -> Data:
    """A fresh copy of one call's arguments. A list of numbers has become an array."""
    return {key: restored(argument) for key, argument in case["arguments"]}


def restored(argument: Data, *, is_trusted: bool = True) -> Any:
    value = from_plain(argument["value"])
    if isinstance(value, Formula) and is_trusted:
        return value.to_sympy()
    return np.array(value) if argument["is_array"] else value


def _versions(answers: Answers, lend: Lent | None, lent: Data | None) -> Mapping[str, Any]:
    """What the question lends, or what a hidden judge lends: that comes as code, with the private inputs."""
    if lent:
        exec(lent["module"], module := {"__name__": "lent"})
        lend = cast(Lent, module[lent["function"]])
    return lend(answers) if callable(lend) else lend or {}


def _read_with_lent(
    read: Callable[[Answers], Data], answers: Answers, variable: str, versions: Mapping[str, Any]
) -> Data:
    """Adds `with_lent`: what `read` sees once the variable's code has run with the lent functions."""

    def read_if_there(namespace: Data) -> Data:
        with suppress(Mistake, NotAttempted):
            return read(Answers(namespace))
        return {}

    notebook = Notebook(answers)
    try:
        replay = notebook.replay(
            read_if_there,
            before=lambda _, namespace: namespace.update(versions),
            only=notebook.statements_behind(variable, versions),
        )
    except CannotReplay:
        return read(answers) | {"cannot_replay": True}
    if not (replay and replay.seen):
        return read(answers)
    with suppress(Mistake, NotAttempted):
        return read(answers) | {"with_lent": replay.seen}
    return replay.seen


def _argument(value: Any, name: str) -> Data:
    plain = entry = to_plain(value, name)
    while isinstance(entry, list) and entry:
        entry = entry[0]
    is_array = isinstance(value, np.ndarray) or (isinstance(value, list) and isinstance(entry, int | float))
    return {"value": plain, "is_array": is_array}


def _seen(variable: str, values: list[Any]) -> Data:
    return {"results": [to_plain(value, variable) for value in values], "uses": {}}


def _as_it_is(value: Any, _: str) -> Any:
    return value


# Judges for declared questions: the answer matches the reference solution's, or a formula's.


def matches_reference(
    question: DeclaredQuestion,
    *,
    on: Examples | None = None,
    slips: Sequence[Slip] = (),
    within: Within = CLOSE,
    otherwise: Mistake | None = None,
    weight: float = 1,
    lend: Callable[[Answers], Mapping[str, Any]] | None = None,
) -> "Comparison":
    """Compare with what the reference solution gives, `on` inputs that students do not see.

    It is for a homework's hidden judges: a student's notebook has no reference solution.
    `lend(answers)` gives working versions that students must not read. Its module is sent to the probe as
    text, so that module may import nothing from `autograder`.
    """
    return Comparison(question, None, on, slips, within, otherwise, ()).declared(weight, lend)


def matches_formula(
    question: DeclaredQuestion,
    formula: Any,
    *,
    on: Examples | None = None,
    slips: Sequence[Slip] = (),
    within: Within = CLOSE,
    otherwise: Mistake | None = None,
    weight: float = 1,
    lend: Callable[[Answers], Mapping[str, Any]] | None = None,
    follows: Sequence["Comparison"] = (),
) -> "Comparison":
    """Compare with `formula`: a value, or a function whose parameters name inputs or variables in `uses`.

    `follows` lists earlier `matches_formula` judges. An answer that only repeats the slip that one of them
    has charged, or is off by the same factor, is not charged again.
    """
    if formula is None or any(earlier.formula is None for earlier in follows):
        raise TypeError("`matches_formula` needs a formula, and so does each judge that it follows.")
    return Comparison(question, formula, on, slips, within, otherwise, follows).declared(weight, lend)


@dataclass(frozen=True, eq=False)
class Comparison:
    question: DeclaredQuestion
    formula: Any
    on: Examples | None
    slips: Sequence[Slip]
    within: Within
    otherwise: Mistake | None
    follows: Sequence["Comparison"]

    def declared(self, weight: float, lend: Callable[..., Any] | None) -> "Comparison":
        if self.on is not None and not self.question.is_function:
            raise TypeError(f"`on` gives inputs to a function, and {self.question.name} asks for none.")

        def inputs() -> Data:
            cases = self.question.examples() if self.on is None else as_inputs(self.on)
            if lend is None:
                return cases
            source = inspect.getsource(sys.modules[lend.__module__])
            return cases | {"lent": {"module": source, "function": lend.__name__}}

        declare(Judge(self.question, self.decide, weight, self.slip_examples))
        if self.on is not None or lend:
            declare(PrivateInputs(self.question, inputs))
        return self

    def decide(self, seen: Seen, inputs: Seen, reference: Seen | None, earlier: Mapping[str, Seen]) -> None:
        if self.formula is None and reference is None:
            raise LookupError(
                "`matches_reference` belongs in autograder/assignments. A lab uses `matches_formula`."
            )
        cases = self._cases(vars(seen), vars(inputs), vars(reference or Seen()))
        if all(matches(case.given, case.right, self.within) for case in cases):
            return
        for before in self.follows:
            its_seen = earlier.get(before.question.name)
            if its_seen and self._repeats(cases, before, its_seen, is_grading=reference is not None):
                return
        if with_lent := getattr(seen, "with_lent", None):
            # Only what is still wrong with working functions is this answer's own mistake.
            self.decide(
                Seen(results=with_lent["results"], uses=with_lent["uses"]), inputs, reference, earlier
            )
            return
        if getattr(seen, "cannot_replay", False):
            raise Undecided("may follow from an earlier mistake", "This system cannot run the code again.")
        name = self.question.variable + "(...)" * self.question.is_function
        raise mistake_in(cases, self.slips, self.otherwise, name=name, within=self.within)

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

    def _repeats(self, cases: list[Case], before: "Comparison", seen: Seen, *, is_grading: bool) -> bool:
        inputs = as_inputs(before.on) if is_grading and before.on else before.question.examples()
        try:
            its_cases = before._cases(vars(seen), inputs, {})
        except Mistake:
            return False
        charged = {slip.name for slip in fitting_slips(its_cases, before.slips, before.within)}
        if charged & {slip.name for slip in fitting_slips(cases, self.slips, self.within)}:
            return True
        return len(cases) == len(its_cases) and all(
            before._is_scaled(its_case, factor := _factor(its_case)) and self._is_scaled(case, factor)
            for case, its_case in zip(cases, its_cases, strict=True)
        )

    def _is_scaled(self, case: Case, factor: float) -> bool:
        given, right = as_numbers(case)
        return bool(factor) and matches(given / factor, right, self.within)


def _evaluated(formula: Any, arguments: Data) -> Any:
    if inspect.isfunction(formula):
        parameters = inspect.signature(formula).parameters
        return formula(**{name: value for name, value in arguments.items() if name in parameters})
    return formula(*arguments.values()) if callable(formula) and not is_sympy(formula) else formula


def _factor(case: Case) -> float:
    """The multiple of the right value that is nearest to the student's."""
    given, right = as_numbers(case)
    return float(np.sum(given * right) / np.sum(right**2))
