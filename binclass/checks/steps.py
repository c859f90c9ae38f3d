"""A lab's guided steps: ready-made versions, which earn no points, and cells that wait for earlier steps."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from IPython.display import display

from binclass.checks.answers import Answers
from binclass.checks.judging import BORROWED, READY_MADE, Observation, Outcome
from binclass.checks.questions import Data, Question, judge, probe
from binclass.checks.visible import HINT_COLOR, LOOKS, card

Recipe = Callable[..., Any]


class ReadyMade:
    """Call it with a step's name, and it defines that step's variables in the notebook."""

    def __init__(self) -> None:
        self._recipes: dict[str, tuple[Recipe, tuple[str, ...]]] = {}

    def recipe(self, name: str, *variables: str) -> Callable[[Recipe], Recipe]:
        """Register a function that returns these variables. Its parameters name the ones it needs."""

        def register(make: Recipe) -> Recipe:
            self._recipes[name] = (make, variables)
            return make

        return register

    def values(self, name: str, /, **variables: Any) -> None:
        """Register variables that need no working out."""
        values = list(variables.values())
        self.recipe(name, *variables)(lambda: values if len(values) > 1 else values[0])

    def variables_of(self, name: str) -> tuple[str, ...]:
        return self._recipes[name][1]

    def __call__(self, name: str) -> None:
        if name not in self._recipes:
            raise ValueError(f"No step is named {name!r}. Try {', '.join(self._recipes)}.")
        made = self._run(name, sys._getframe(1).f_globals)
        lines = [f"You now have {_listed(made)}, and can go on.", "Remove this line to try your own."]
        display(card("Ready-made", lines, HINT_COLOR), raw=True)

    def _run(self, name: str, namespace: dict[str, Any]) -> list[str]:
        """Build on the student's own earlier steps, and make any that they skipped."""
        make, variables = self._recipes[name]
        needs, made = inspect.signature(make).parameters, []
        for earlier in self._recipes:
            if any(each in needs and _is_missing(namespace, each) for each in self.variables_of(earlier)):
                made += self._run(earlier, namespace)
        result = make(*(namespace[variable] for variable in needs))
        values = dict(zip(variables, result if len(variables) > 1 else [result], strict=True))
        namespace.update(values)
        namespace.setdefault(BORROWED, {})[name] = values
        return [*made, *variables]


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
    """Whether these steps are done. `if ready("odds"):` holds back a given cell that defines variables."""
    return _are_done(steps, sys._getframe(1).f_globals)


def step(title: str, **details: Any) -> Callable[[Callable[..., Data]], Question]:
    """The older name of `probe` in a lab. Its judges can always read `seen.ready_made`."""

    def make(read: Callable[..., Data]) -> Question:
        @wraps(read)
        def read_with_origin(answers: Answers, **inputs: Any) -> Data:
            return read(answers, **inputs) | {READY_MADE: False}

        return probe(title, **details)(read_with_origin)

    return make


# The older name of `judge` in a lab.
judge_step = judge


def _are_done(steps: Sequence[str], namespace: dict[str, Any]) -> bool:
    """Asks the checks that the notebook has imported, and shows which steps are not done."""
    if not steps:
        return True
    checks, observations, waiting = namespace["check"].__self__, dict[str, Observation](), set()
    pending, visited = [checks.as_in_notebook(checks.catalogue.questions[name]) for name in steps], set()
    while pending:
        question = pending.pop()
        visited.add(question.name)
        pending += [earlier for earlier in question.after if earlier.name not in visited]
        has_passed = checks.verdict(question, namespace, observations).outcome == Outcome.PASSED
        if not has_passed and not observations[question.name].data.get(READY_MADE):
            waiting.add(question.title)
    if waiting:
        _show_waiting(
            f"Run it again when you have passed, or taken ready-made: {', '.join(sorted(waiting))}."
        )
    return not waiting


def _show_waiting(reason: str) -> None:
    sign, color = LOOKS[Outcome.WAITING]
    display(card(f"{sign} This cell is {Outcome.WAITING}", [reason], color), raw=True)


def _is_missing(namespace: dict[str, Any], variable: str) -> bool:
    return namespace.get(variable) is None or namespace[variable] is Ellipsis


def _listed(variables: list[str]) -> str:
    return ", ".join(f"`{variable}`" for variable in variables)
