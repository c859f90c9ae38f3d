"""The words in which questions are written: `@probe`, `@judge`, `@private_inputs` and `Mistake`."""

import importlib
import pkgutil
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from dataclasses import dataclass, field
from types import ModuleType, SimpleNamespace
from typing import Any

Data = dict[str, Any]
Seen = SimpleNamespace
DECLARED = "_declared_checks"


class NotAttempted(Exception):
    """The answer is not there yet. That is not the same as wrong."""


class Mistake(Exception):
    """A named error, with a hint that leads to the fix and does not give it away.

    The class report counts mistakes by `name`, so it is the same for every student; `hint` may vary.
    `credit` is the share of the judge's points that the answer keeps.
    """

    def __init__(self, name: str, hint: str, *, credit: float = 0.0, revisit: str = "") -> None:
        super().__init__(f"{name}: {hint}")
        self.name, self.hint, self.credit, self.revisit = name, hint, credit, revisit


@dataclass(frozen=True)
class Question:
    name: str
    title: str
    read: Callable[..., Data]
    examples: Callable[[], Data]
    after: tuple["Question", ...]
    hint: str
    revisit: str


@dataclass(frozen=True)
class Judge:
    question: Question
    decide: Callable[..., None]
    weight: float
    # For each declared slip, its name and what the probe would see, given the `inputs` and the `reference`.
    slip_examples: Callable[[Data, Data], Iterable[tuple[str, Data]]] | None = None


@dataclass(frozen=True)
class PrivateInputs:
    question: Question
    make: Callable[[], Data]


def probe(
    title: str,
    *,
    examples: Callable[[], Data] = dict,
    after: Iterable[Question] = (),
    hint: str = "",
    revisit: str = "",
) -> Callable[[Callable[..., Data]], Question]:
    """Make a question of `function(answers, **inputs)`, which returns a dict of plain data.

    The function's name is the id of the question's test cell. `title` starts with its number.
    `examples` makes the inputs of the visible check, and `revisit` names a lecture section.
    """
    return lambda read: Question(read.__name__, title, read, examples, tuple(after), hint, revisit)


def judge(question: Question, *, weight: float = 1) -> Callable[[Callable[..., None]], Judge]:
    """Make a judge of a function that raises `Mistake` when the answer is wrong.

    Its parameters name what it needs: `seen` (what the probe returned), `inputs` (what the probe was
    given), `reference` (what it returned for the reference solution) and `earlier` (what the probes
    of other questions returned, by name). Judges share the question's points by weight. One of
    weight 0 is a gate: it runs first, and no other judge runs if it objects.
    """
    return lambda decide: Judge(question, decide, weight)


def private_inputs(question: Question) -> Callable[[Callable[[], Data]], PrivateInputs]:
    """Give the probe other inputs than its examples when grading. They must be seeded."""
    return lambda make: PrivateInputs(question, make)


def declare(*items: Question | Judge | PrivateInputs) -> None:
    """Add these to the module that is being imported, so that they count without a variable to hold them."""
    frame = sys._getframe(1)
    while frame.f_code.co_name != "<module>" and frame.f_back:
        frame = frame.f_back
    frame.f_globals.setdefault(DECLARED, []).extend(items)


@dataclass
class Catalogue:
    """The questions, judges and private inputs that some modules define."""

    questions: dict[str, Question] = field(default_factory=dict)
    judges: list[Judge] = field(default_factory=list)
    private: dict[str, PrivateInputs] = field(default_factory=dict)

    def judges_of(self, name: str) -> list[Judge]:
        return [judge for judge in self.judges if judge.question.name == name]


def catalogue(*modules: ModuleType) -> Catalogue:
    """Gather what these modules and their submodules define, with questions in order of number.

    A variable may hold one of them, or any nesting of lists, dicts and other containers of them.
    """
    found = Catalogue()
    for module in (inner for outer in modules for inner in _with_submodules(outer)):
        variables = {name: value for name, value in vars(module).items() if not name.startswith("__")}
        for value in _contents(variables, {}):
            if isinstance(value, Question):
                # A question that is only imported here may belong to another notebook.
                is_own = value.read.__module__ == module.__name__ or value in variables.get(DECLARED, ())
                if is_own and found.questions.setdefault(value.name, value) is not value:
                    raise ValueError(f"Two questions are named {value.name}.")
            elif isinstance(value, PrivateInputs):
                found.private[value.question.name] = value
            elif isinstance(value, Judge) and value not in found.judges:
                found.judges.append(value)
    found.questions = dict(sorted(found.questions.items(), key=lambda item: _numbering(item[1].title)))
    return found


def _contents(value: Any, visited: dict[int, Any]) -> Iterator[Any]:
    if not isinstance(
        value, Mapping | MappingView | SimpleNamespace | list | tuple | set | frozenset | deque
    ):
        yield value
    elif id(value) not in visited:
        visited[id(value)] = value
        inner: Any = vars(value) if isinstance(value, SimpleNamespace) else value
        for each in list(inner.values() if isinstance(inner, Mapping) else inner):
            yield from _contents(each, visited)


def _with_submodules(module: ModuleType) -> Iterator[ModuleType]:
    yield module
    for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
        yield from _with_submodules(importlib.import_module(f"{module.__name__}.{inner.name}"))


def _numbering(title: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", title.partition(" ")[0])]
