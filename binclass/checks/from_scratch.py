"""Testing one of a student's functions alone: with working earlier steps, and no library doing its job."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

import numpy as np

from binclass.checks.answers import attempt
from binclass.checks.judging import profiling
from binclass.checks.questions import Data, Mistake, NotAttempted, Seen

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
        unwatched = {name: _unwatched(version) for name, version in versions.items()}
        with lending(answer, unwatched), _modules_called(without) as called:
            seen = read()
        is_special = SPECIAL in without and isinstance(answer, np.ufunc) and not hasattr(np, answer.__name__)
        return seen | {"libraries": [SPECIAL] if is_special else called[:1]}

    try:
        return read_with(
            {name: own[name] if _does_more(own[name], lend[name]) else lend[name] for name in own}
        )
    except Mistake:
        # It may rely on what only their own earlier functions have: a keyword, or a type of result.
        if own:
            with suppress(Mistake, NotAttempted):
                return read_with(own)
        raise


def calls_no_library(seen: Seen) -> None:
    """A judge of what `read_alone` saw."""
    if seen.libraries:
        raise Mistake(
            WRAPPER, f"Your code calls on `{seen.libraries[0]!s:.60}`. Can you write that part in NumPy?"
        )


def _does_more(own: Any, version: Any) -> bool:
    """Whether the student has given their function more parameters, such as a penalty."""
    are_functions = inspect.isfunction(own) and inspect.isfunction(version)
    return are_functions and own.__code__.co_argcount > version.__code__.co_argcount


@contextmanager
def _modules_called(modules: Sequence[str]) -> Iterator[list[str]]:
    called: list[str] = []
    prefixes = tuple(f"{module}." for module in modules)

    def notice(frame: FrameType, event: str, _: Any) -> None:
        if event != "call" or called:
            return
        is_lambdified = frame.f_code.co_filename.startswith("<lambdifygenerated")
        module = "sympy" if is_lambdified else frame.f_globals.get("__name__") or ""
        if f"{module}.".startswith(prefixes) and _is_in_students_call(frame):
            called.append(module.partition("._")[0])
        elif SPECIAL in modules and any(_is_compiled(name, frame) for name in frame.f_code.co_names):
            called.append(SPECIAL)

    with profiling(notice if modules else sys.getprofile()):
        yield called


def _is_in_students_call(frame: FrameType) -> bool:
    """Reading the result uses libraries too, but outside `attempt`."""
    return any(outer.f_code is attempt.__code__ for outer, _ in traceback.walk_stack(frame))


def _is_compiled(name: str, frame: FrameType) -> bool:
    if name not in frame.f_globals:
        return name in COMPILED
    value = frame.f_globals[name]
    return isinstance(value, np.ufunc) and value.__name__ in COMPILED


def _unwatched(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        with profiling(None):
            return function(*args, **kwargs)

    return call
