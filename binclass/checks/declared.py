"""Questions of the common kinds, with no probe to write: a function, a value, a table and a choice.

Each probe returns `results`, with a value for each example, and `uses`, the student's earlier variables.
"""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import KW_ONLY, dataclass
from functools import partial
from types import FrameType
from typing import Any, Unpack, cast

import numpy as np

from binclass.checks.answers import WRONG_FORM, Answers, attempt, result_of
from binclass.checks.comparing import CLOSE, Case, Slip, Within, are_right, fitting_slips, matches, mistake_in
from binclass.checks.judging import profiling
from binclass.checks.labelled import Reader, one_of, table_with
from binclass.checks.plain import Formula, from_plain, is_sympy, to_plain
from binclass.checks.questions import (
    Data,
    Details,
    Judge,
    Mistake,
    NotAttempted,
    PrivateInputs,
    Question,
    Seen,
    Undecided,
    declare,
)
from binclass.checks.replay import CannotReplay, Notebook

# The arguments of one call by name, or of several, or a function that makes them when they are needed.
Examples = Data | Sequence[Data] | Callable[[], Data | Sequence[Data]]
Lent = Mapping[str, Any] | Callable[[Answers], Mapping[str, Any]]


@dataclass(eq=False, kw_only=True)
class DeclaredQuestion(Question):
    variable: str
    is_function: bool = False


def function_question(
    name: str,
    title: str = "",
    *,
    examples: Examples,
    function: str = "",
    lend: Lent | None = None,
    without: Sequence[str] = (),
    call: Callable[..., Any] = result_of,
    measure: Callable[[Any], Data] | None = None,
    **details: Unpack[Details],
) -> DeclaredQuestion:
    """Ask for a function, called `name` unless `function` says otherwise. It is called on each example.

    `lend` gives working versions of the student's earlier functions, and `without` lists modules that it may
    not call. `call(function, name, *arguments)` replaces the plain call, and `measure(function)` returns
    more data for a judge of your own.
    """
    variable = function or name

    def read(answers: Answers, cases: list[Data], lent: Data | None = None) -> Data:
        answer = getattr(answers, variable)

        def results() -> Data:
            values = [call(answer, variable, *_restored(case["arguments"]).values()) for case in cases]
            return _seen(variable, values) | (measure(answer) if measure else {})

        return read_alone(answer, results, _versions(answers, lend, lent), without)

    inputs = partial(as_inputs, examples)
    question = DeclaredQuestion(name, title, read, inputs, variable=variable, is_function=True, **details)
    if without:
        declare(Judge(question, calls_no_library, weight=0))
    return declare(question)


def value_question(
    name: str,
    title: str = "",
    *,
    variable: str = "",
    read: Reader | None = None,
    uses: Iterable[str] | Mapping[str, Reader] = (),
    lend: Lent | None = None,
    **details: Unpack[Details],
) -> DeclaredQuestion:
    """Ask for a variable, called `name` unless `variable` says otherwise. `read` checks its form.

    `uses` names the student's earlier variables that a formula or a slip needs, each with its reader if any.
    `lend` gives working functions. The grader also accepts the value that their code gives with those.
    """
    variable = variable or name
    readers = dict(uses) if isinstance(uses, Mapping) else dict.fromkeys(uses, _as_it_is)

    def read_value(answers: Answers) -> Data:
        value = (read or _as_it_is)(getattr(answers, variable), variable)
        used = {each: _argument(readers[each](getattr(answers, each), each), each) for each in readers}
        return _seen(variable, [value]) | {"uses": used}

    def probe(answers: Answers, lent: Data | None = None) -> Data:
        versions = _versions(answers, lend, lent) if (lend or lent) and Notebook(answers).statements else {}
        return _read_with_lent(read_value, answers, variable, versions) if versions else read_value(answers)

    return declare(DeclaredQuestion(name, title, probe, variable=variable, **details))


def table_question(
    name: str, title: str = "", *, columns: Sequence[str] = (), rows: Sequence[Any] = (), **details: Any
) -> DeclaredQuestion:
    """Ask for a DataFrame. If you list `columns` or `rows`, it must have those, and others are ignored."""
    return value_question(name, title, read=partial(table_with, rows=rows, columns=columns), **details)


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


def _restored(arguments: Iterable[tuple[str, Data]], *, is_trusted: bool = True) -> Data:
    """A fresh copy of one call's arguments. A list of numbers has become an array."""
    restored = {}
    for name, argument in arguments:
        value = from_plain(argument["value"])
        value = value.to_sympy() if isinstance(value, Formula) and is_trusted else value
        restored[name] = np.array(value) if argument["is_array"] else value
    return restored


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
    notebook = Notebook(answers)
    try:
        replay = notebook.replay(
            lambda namespace: read(Answers(namespace)),
            before=lambda _, namespace: namespace.update(versions),
            only=notebook.statements_behind(variable, versions),
        )
    except CannotReplay:
        return read(answers) | {"cannot_replay": True}
    if not replay:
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


# Testing one of a student's functions alone: with working earlier steps, and no library doing its job.

WRAPPER = "a library does the work"
# These functions of SciPy's are compiled, so a call of one shows only as a name in the caller's code.
SPECIAL, COMPILED = "scipy.special", {"expit", "log_expit"}


@contextmanager
def lending(answer: Any, versions: Mapping[str, Any]) -> Iterator[None]:
    """In the block, the function or estimator `answer` finds `versions` in place of the notebook's own."""
    namespace = globals_of(answer)
    own = {name: namespace[name] for name in versions if name in namespace}
    namespace.update({name: versions[name] for name in own})
    try:
        yield
    finally:
        namespace.update(own)


def globals_of(answer: Any) -> dict[str, Any]:
    """The variables that a function, or an estimator's `fit`, can see."""
    return getattr(getattr(answer, "fit", answer), "__globals__", {})


def read_alone(
    answer: Any, read: Callable[[], Data], lend: Mapping[str, Any], without: Sequence[str]
) -> Data:
    """What `read` sees of `answer` while it finds `lend` in place of the student's earlier functions.

    The entry `libraries` lists which of the modules in `without` it called. Earlier steps are not watched.
    """
    namespace = globals_of(answer)
    own = {name: namespace[name] for name in lend if name in namespace}

    def read_with(versions: Mapping[str, Any]) -> Data:
        unwatched = {name: profiling(None)(version) for name, version in versions.items()}
        with lending(answer, unwatched), _modules_called(without) as called:
            seen = read()
        is_special = SPECIAL in without and isinstance(answer, np.ufunc) and not hasattr(np, answer.__name__)
        return seen | {"libraries": [SPECIAL] if is_special else called[:1]}

    try:
        return read_with({name: _fuller(own[name], lend[name]) for name in own})
    except Mistake:
        # It may rely on what only their own earlier functions have: a keyword, or a type of result.
        if own:
            with suppress(Mistake, NotAttempted):
                return read_with(own)
        raise


def calls_no_library(seen: Seen) -> None:
    """A judge of what `read_alone` saw."""
    if seen.libraries:
        hint = f"Your code calls on `{seen.libraries[0]!s:.60}`. Can you write that part in NumPy?"
        raise Mistake(WRAPPER, hint)


def _fuller(own: Any, version: Any) -> Any:
    """The student's function if they have given it more parameters, such as a penalty. Else the version."""
    are_functions = inspect.isfunction(own) and inspect.isfunction(version)
    return own if are_functions and own.__code__.co_argcount > version.__code__.co_argcount else version


@contextmanager
def _modules_called(modules: Sequence[str]) -> Iterator[list[str]]:
    called: list[str] = []
    prefixes = tuple(f"{module}." for module in modules)

    def notice(frame: FrameType, event: str, _: Any) -> None:
        if event != "call" or called:
            return
        is_lambdified = frame.f_code.co_filename.startswith("<lambdifygenerated")
        module = "sympy" if is_lambdified else frame.f_globals.get("__name__") or ""
        # Reading the result uses libraries too, but outside `attempt`.
        callers = (outer.f_code for outer, _ in traceback.walk_stack(frame))
        if f"{module}.".startswith(prefixes) and attempt.__code__ in callers:
            called.append(module.partition("._")[0])
        elif SPECIAL in modules and any(_is_compiled(name, frame) for name in frame.f_code.co_names):
            called.append(SPECIAL)

    with profiling(notice if modules else sys.getprofile()):
        yield called


def _is_compiled(name: str, frame: FrameType) -> bool:
    if name not in frame.f_globals:
        return name in COMPILED
    value = frame.f_globals[name]
    return isinstance(value, np.ufunc) and value.__name__ in COMPILED


# Judges for declared questions: the answer matches the reference solution's, or a formula's.

REFERENCE = object()  # In the place of a formula: what the reference solution gives.


@dataclass(frozen=True, eq=False)
class Comparison:
    """Compare with `formula`: a value, or a function whose parameters name inputs or variables in `uses`.

    `on` has inputs that students do not see. `lend(answers)` gives working versions that they must not read.
    Its module is sent to the probe as text, so that module may import nothing from `autograder`.
    `follows` lists earlier `matches_formula` judges. An answer that only repeats the slip that one of them
    has charged, or is off by the same factor, is not charged again.
    """

    question: DeclaredQuestion
    formula: Any
    _: KW_ONLY
    on: Examples | None = None
    slips: Sequence[Slip] = ()
    within: Within = CLOSE
    otherwise: Mistake | None = None
    weight: float = 1
    lend: Callable[[Answers], Mapping[str, Any]] | None = None
    follows: Sequence["Comparison"] = ()

    def __post_init__(self) -> None:
        if self.formula is None or any(earlier.formula is REFERENCE for earlier in self.follows):
            raise TypeError("`matches_formula` needs a formula, and so does each judge that it follows.")
        if self.on is not None and not self.question.is_function:
            raise TypeError(f"`on` gives inputs to a function, and {self.question.name} asks for none.")
        declare(Judge(self.question, self.decide, self.weight, self.slip_examples))
        if self.on is not None or self.lend:
            declare(PrivateInputs(self.question, self._private_inputs))

    def _private_inputs(self) -> Data:
        inputs = self.question.examples() if self.on is None else as_inputs(self.on)
        if self.lend:
            source = inspect.getsource(sys.modules[self.lend.__module__])
            inputs["lent"] = {"module": source, "function": self.lend.__name__}
        return inputs

    def decide(self, seen: Seen, inputs: Seen, reference: Seen | None, earlier: Mapping[str, Seen]) -> None:
        if self.formula is REFERENCE and reference is None:
            place = "`matches_reference` belongs in autograder/assignments."
            raise LookupError(f"{place} A lab uses `matches_formula`.")
        cases = self._cases(vars(seen), vars(inputs), vars(reference or Seen()))
        name = self.question.variable + "(...)" * self.question.is_function
        if are_right(cases, name, self.within):
            return
        for before in self.follows:
            its_seen = earlier.get(before.question.name)
            if its_seen and self._repeats(cases, before, its_seen, is_grading=reference is not None):
                return
        if with_lent := getattr(seen, "with_lent", None):
            # Only what is still wrong with working functions is this answer's own mistake.
            seen = Seen(results=with_lent["results"], uses=with_lent["uses"])
            return self.decide(seen, inputs, reference, earlier)
        if getattr(seen, "cannot_replay", False):
            raise Undecided("may follow from an earlier mistake", "This system cannot run the code again.")
        raise mistake_in(cases, self.slips, self.otherwise, name=name, within=self.within)

    def slip_examples(self, inputs: Data, reference: Data) -> Iterator[tuple[str, Data]]:
        cases = self._cases(reference, inputs, reference)
        for slip in self.slips:
            results = [to_plain(slip.result(case.right, case.inputs)) for case in cases]
            yield slip.name, reference | {"results": results}

    def _cases(self, seen: Data, inputs: Data, reference: Data) -> list[Case]:
        calls = [_restored(seen["uses"].items(), is_trusted=False)]
        if self.question.is_function:
            calls = [_restored(case["arguments"]) for case in inputs["cases"]]
        if len(seen["results"]) != len(calls):
            raise Mistake(WRONG_FORM, "The check needs one result for each of its examples.")
        if self.formula is REFERENCE:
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
        given, right = case.as_numbers()
        return bool(factor) and matches(given / factor, right, self.within)


matches_formula = Comparison


def matches_reference(question: DeclaredQuestion, **options: Any) -> Comparison:
    """Compare with what the reference solution gives. It takes the options of `matches_formula`.

    It is for a homework's hidden judges: a student's notebook has no reference solution.
    """
    return Comparison(question, REFERENCE, **options)


def _evaluated(formula: Any, arguments: Data) -> Any:
    if inspect.isfunction(formula):
        parameters = inspect.signature(formula).parameters
        return formula(**{name: value for name, value in arguments.items() if name in parameters})
    return formula(*arguments.values()) if callable(formula) and not is_sympy(formula) else formula


def _factor(case: Case) -> float:
    """The multiple of the right value that is nearest to the student's."""
    given, right = case.as_numbers()
    return float(np.sum(given * right) / np.sum(right**2))
