"""A lab's guided steps: ready-made versions, which earn no points, and cells that wait for earlier steps."""

import builtins
import dis
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import wraps
from types import CodeType
from typing import Any, TypeVar, cast

from IPython import get_ipython

from binclass.checks.declared import Comparison, DeclaredQuestion, function_question, matches_formula
from binclass.checks.judging import BORROWED, READY_MADE, READY_MADE_CODE, Observation, Outcome
from binclass.checks.questions import Data, hint_in
from binclass.checks.visible import LOOKS, show_card, show_names

JUDGES_OPTIONS = ("slips", "within", "otherwise", "weight")
Recipe = TypeVar("Recipe", bound=Callable[..., Any])


@dataclass(eq=False, kw_only=True)
class FunctionStep(DeclaredQuestion):
    """A question that asks for a function. Calling it calls the ready-made version."""

    comparison: Comparison

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.comparison.formula(*arguments, **keywords)


class ReadyMade:
    """Call it with a step's name, and it defines that step's variables in the notebook.

    A ready-made version earns no points, also when the notebook imports it.
    """

    def __init__(self) -> None:
        self._recipes: dict[str, list[tuple[Callable[..., Any], tuple[str, ...]]]] = defaultdict(list)
        self.functions: Data = {}  # Of the steps so far, by the name that the student gives each.

    def step(
        self, name: str = "", *, follows: Sequence[FunctionStep] = (), **details: Any
    ) -> Callable[[Callable[..., Any]], FunctionStep]:
        """Make a whole step of a function: its question, its judge's formula and its ready-made version.

        Its docstring is the hint. The student's function is tested with the ready-made earlier steps.
        `details` are those of `function_question`, such as `examples`, and of its judge, such as `slips`.
        """
        options = {key: details.pop(key) for key in JUDGES_OPTIONS if key in details}

        def make(formula: Callable[..., Any]) -> FunctionStep:
            function, earlier = formula.__name__, [each.comparison for each in follows]
            usual: Data = {"hint": hint_in(formula), "lend": dict(self.functions)}
            question = function_question(name or function, function=function, **usual | details)
            comparison = matches_formula(question, formula, follows=earlier, **options)
            self.functions[function] = formula
            self.values(question.name, **{function: formula})
            return FunctionStep(**vars(question), comparison=comparison)

        return make

    def recipe(self, name: str, *variables: str) -> Callable[[Recipe], Recipe]:
        """Register a function that returns these variables. Its parameters name the ones it needs."""

        def register(make: Recipe) -> Recipe:
            @wraps(make)
            def noted(*arguments: Any, **keywords: Any) -> Any:
                result, caller = make(*arguments, **keywords), sys._getframe(1).f_globals
                if caller.get("__name__") == "__main__":
                    _note_borrowed(caller, name, variables, result)
                return result

            self._recipes[name].append((make, variables))
            return cast(Recipe, noted)

        return register

    def values(self, name: str, /, **variables: Any) -> None:
        """Register variables that need no working out."""
        values = list(variables.values())
        self.recipe(name, *variables)(lambda: values if len(values) > 1 else values[0])
        READY_MADE_CODE[name].update(each.__code__ for each in values if inspect.isfunction(each))

    def variables_of(self, name: str) -> tuple[str, ...]:
        return tuple(variable for _, variables in self._recipes[name] for variable in variables)

    def __call__(self, name: object = "") -> None:
        namespace = sys._getframe(1).f_globals
        # The quotes may be missing, and the name may be that of the step's variable.
        word = name if isinstance(name, str) else getattr(name, "__name__", "")
        steps = [each for each in self._recipes if each == word]
        steps += [each for each in self._recipes if word in self.variables_of(each)]
        if steps:
            made = self._run(steps[0], namespace)
            lines = [f"You now have {_listed(made)}, and can go on.", "Remove this line to try your own."]
            show_card("Ready-made", lines)
        elif get_ipython() and (checks := getattr(namespace.get("check"), "__self__", None)):
            show_names("ready_made", name, [each for each in checks.questions if each.name in self._recipes])
        else:
            raise ValueError(f"No step is named {name!r}. Try {', '.join(self._recipes)}.")

    def _run(self, name: str, namespace: Data) -> list[str]:
        """Build on the student's own earlier steps, and make any that they skipped."""
        made = []
        for make, variables in self._recipes[name]:
            needs = inspect.signature(make).parameters
            for earlier in self._recipes:
                if any(each in needs and _is_missing(namespace, each) for each in self.variables_of(earlier)):
                    made += self._run(earlier, namespace)
            result = make(*(namespace[variable] for variable in needs))
            namespace.update(_note_borrowed(namespace, name, variables, result))
        return [*made, *self.variables_of(name)]


def _note_borrowed(namespace: Data, step: str, variables: tuple[str, ...], result: Any) -> Data:
    """Remember that a recipe gave this result, and return it by variable."""
    values = dict(zip(variables, result if len(variables) > 1 else [result], strict=True))
    namespace.setdefault(BORROWED, {}).setdefault(step, {}).update(values)
    return values


def when_ready(draw: Callable[..., None], *steps: str) -> None:
    """Call `draw` with the notebook's variables that its parameters name, or say what it waits for.

    It also waits until these steps, and those that they build on, have passed or are ready-made.
    """
    namespace, needs = sys._getframe(1).f_globals, inspect.signature(draw).parameters
    if missing := [variable for variable in needs if _is_missing(namespace, variable)]:
        _show_waiting(f"Run it again when you have {_listed(missing)}.")
    elif _are_done(steps, namespace):
        try:
            draw(*(namespace[variable] for variable in needs))
        except Exception as error:
            _show_waiting(f"Do the checks above pass? It met `{type(error).__name__}`: {error!s:.200}")


def ready(*steps: str) -> bool:
    """Whether these steps are done. `if ready("odds"):` holds back a given cell that defines variables.

    It also waits for all that the statement reads: another step's function, or an earlier cell's variable.
    """
    frame = sys._getframe(1)
    namespace, code = frame.f_globals, list(_instructions(frame.f_code))
    read = {each.argval for each in code if each.opname in ("LOAD_NAME", "LOAD_GLOBAL")}
    read -= {each.argval for each in code if each.opname in ("STORE_NAME", "STORE_GLOBAL")}
    questions = namespace["check"].__self__.questions
    used = [each.name for each in questions if getattr(each, "variable", None) in read]
    if not _are_done([*steps, *used], namespace):
        return False
    if missing := sorted(read - namespace.keys() - vars(builtins).keys()):
        _show_waiting(f"It needs {_listed(missing)}. Run the cells above again, in order, and then this one.")
    return not missing


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        yield from _instructions(inner) if isinstance(inner, CodeType) else ()


def _are_done(steps: Sequence[str], namespace: dict[str, Any]) -> bool:
    """Asks the checks that the notebook has imported, and shows which steps are not done."""
    if not steps:
        return True
    checks, observations = namespace["check"].__self__, dict[str, Observation]()
    needed = [checks.question(name) for name in steps]
    for question in needed:
        needed += [each for each in question.after if each.name not in (other.name for other in needed)]
    waiting = {
        each.title
        for each in needed
        if checks.verdict(each, namespace, observations).outcome != Outcome.PASSED
        if not observations[each.name].data.get(READY_MADE)
    }
    if titles := ", ".join(sorted(waiting)):
        _show_waiting(f"Run it again when you have passed, or taken ready-made: {titles}.")
    return not waiting


def _show_waiting(reason: str) -> None:
    sign, color = LOOKS[Outcome.WAITING]
    show_card(f"{sign} This cell is {Outcome.WAITING}", [reason], color)


def _is_missing(namespace: dict[str, Any], variable: str) -> bool:
    return namespace.get(variable) is None or namespace[variable] is Ellipsis


def _listed(variables: list[str]) -> str:
    return ", ".join(f"`{variable}`" for variable in variables)
