"""The words in which questions are written: `@probe`, `@judge`, `@private_inputs` and `Mistake`."""

import importlib
import json
import pkgutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, TypedDict, TypeVar, Unpack, overload

Data = dict[str, Any]
Seen = SimpleNamespace
DECLARED = "_declared_checks"
# `course build` writes the titles of the questions and of the lectures' sections here.
ASSIGNMENTS = Path(__file__).parents[1] / "assignments"


class NotAttempted(Exception):
    """The answer is not there yet. That is not the same as wrong."""


class Mistake(Exception):
    """A named error, with a hint that leads to the fix and does not give it away.

    The class report counts mistakes by `name`, so it is the same for every student; `hint` may vary.
    `credit` is the share of the judge's points that the answer keeps.
    """

    value = ""  # The answer in a few characters, by which the class report groups wrong answers.

    def __init__(self, name: str, hint: str, *, credit: float = 0.0, revisit: str = "") -> None:
        super().__init__(f"{name}: {hint}")
        self.name, self.hint, self.credit, self.revisit = name, hint, credit, with_title(revisit)


class Undecided(Mistake):
    """The answer may be right, and a judge cannot tell. It gets no automatic score, and a person marks it."""


def refuse_if(is_wrong: object, name: str, hint: str, *, credit: float = 0.0, revisit: str = "") -> None:
    """Raise this `Mistake` if the condition holds."""
    if is_wrong:
        raise Mistake(name, hint, credit=credit, revisit=revisit)


def mistake_of(test: Callable[..., object], *arguments: Any) -> Mistake | None:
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


def with_title(revisit: str) -> str:
    """“lecture 8, section 3” becomes “lecture 8, section 3 (Explore)”. Any other text stays as it is."""
    title = generated("sections.json").get(revisit) if revisit else None
    return f"{revisit} ({title})" if title else revisit


@cache
def generated(name: str) -> Data:
    path = ASSIGNMENTS / name
    return json.loads(path.read_bytes()) if path.exists() else {}


@dataclass(eq=False)
class Question:
    name: str
    title: str = ""
    read: Callable[..., Data] = dict
    examples: Callable[[], Data] = dict
    after: Iterable["Question"] = ()
    hint: str = ""
    revisit: str = ""
    _: KW_ONLY
    # Early feedback leaves it out, since a student could try each option in turn.
    withheld: bool = False
    # Whether the visible check gives the whole verdict, although a hidden judge gives the points.
    is_checked_whole: bool = False

    def __post_init__(self) -> None:
        self.title = self.title or self.name
        self.after, self.revisit = tuple(self.after), with_title(self.revisit)


class Details(TypedDict, total=False):
    """The fields of a `Question` that an author may give with any kind of question."""

    after: Iterable[Question]
    hint: str
    revisit: str
    withheld: bool
    is_checked_whole: bool


@dataclass(frozen=True)
class Judge:
    question: Question
    decide: Callable[..., str | None]
    weight: float = 1
    # For each declared slip, its name and what the probe would see, given the `inputs` and the `reference`.
    slip_examples: Callable[[Data, Data], Iterable[tuple[str, Data]]] | None = None


@dataclass(frozen=True)
class PrivateInputs:
    question: Question
    make: Callable[[], Data]


Declaration = TypeVar("Declaration", bound=Question | Judge | PrivateInputs)
Probe = Callable[..., Data]


@overload
def probe(title: Probe, /) -> Question: ...
@overload
def probe(
    title: str = "", *, examples: Callable[[], Data] = dict, **details: Unpack[Details]
) -> Callable[[Probe], Question]: ...
def probe(title: Any = "", *, examples: Callable[[], Data] = dict, **details: Any) -> Any:
    """Make a question of `function(answers, **inputs)`, which returns a dict of plain data.

    The function's name is the id of the question's test cell, and its docstring is the hint. The notebook's
    heading is the title. `examples` makes the inputs of the visible check.
    """

    def make(read: Probe) -> Question:
        question = Question(read.__name__, title, read, examples, **details)
        question.hint = question.hint or hint_in(read)
        return declare(question)

    return probe()(title) if callable(title) else make


def hint_in(function: Callable[..., Any]) -> str:
    """Its docstring, with each paragraph on one line."""
    return "\n".join(" ".join(each.split()) for each in (function.__doc__ or "").strip().split("\n\n"))


def judge(question: Question, *, weight: float = 1) -> Callable[[Callable[..., str | None]], Judge]:
    """Make a judge of a function that raises `Mistake` when the answer is wrong.

    Its parameters name what it needs: `seen` (what the probe returned), `inputs` (what the probe was
    given), `reference` (what it returned for the reference solution) and `earlier` (what the probes
    of other questions returned, by name). Judges share the question's points by weight. One of
    weight 0 is a gate: it runs first, and no other judge runs if it objects. A judge may return a
    sentence, which the feedback shows if the question passes.
    """
    return lambda decide: declare(Judge(question, decide, weight))


def private_inputs(question: Question) -> Callable[[Callable[[], Data]], PrivateInputs]:
    """Give the probe other inputs than its examples when grading. They must be seeded."""
    return lambda make: declare(PrivateInputs(question, make))


def declare(item: Declaration) -> Declaration:
    """Add it to the module that is being imported."""
    frame = sys._getframe(1)
    while frame.f_code.co_name != "<module>" and frame.f_back:
        frame = frame.f_back
    frame.f_globals.setdefault(DECLARED, []).append(item)
    return item


@dataclass
class Catalogue:
    """The questions, judges and private inputs that some modules define."""

    questions: dict[str, Question] = field(default_factory=dict)
    judges: list[Judge] = field(default_factory=list)
    private: dict[str, PrivateInputs] = field(default_factory=dict)

    def judges_of(self, name: str) -> list[Judge]:
        return [judge for judge in self.judges if judge.question.name == name]


def catalogue(*modules: ModuleType) -> Catalogue:
    """Gather what these modules and their submodules declare."""
    found = Catalogue()
    for module in dict.fromkeys(inner for outer in modules for inner in _with_submodules(outer)):
        for item in vars(module).get(DECLARED, ()):
            if isinstance(item, Judge):
                found.judges.append(item)
            elif isinstance(item, PrivateInputs):
                found.private[item.question.name] = item
            elif found.questions.setdefault(item.name, item) is not item:
                raise ValueError(f"Two questions are named {item.name}.")
    return found


def _with_submodules(module: ModuleType) -> list[ModuleType]:
    inner = pkgutil.walk_packages(getattr(module, "__path__", []), f"{module.__name__}.")
    return [module, *(importlib.import_module(each.name) for each in inner)]
