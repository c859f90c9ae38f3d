"""Reading a student's answers: their variables, their functions, and the many forms of an array."""

import dis
import inspect
import linecache
import os
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from binclass.checks.questions import Mistake, NotAttempted

WRONG_FORM = "answer in the wrong form"
RAISED = "code raises an error"
_DOES_NOTHING = {"RESUME", "NOP", "LOAD_CONST", "RETURN_VALUE", "RETURN_CONST"}


class Answers:
    """The notebook's variables, as attributes. One that is absent, `None` or `...` is not attempted."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace = namespace

    def __getattr__(self, name: str) -> Any:
        value = self._namespace.get(name)
        if value is None or value is Ellipsis:
            raise NotAttempted(f"`{name}` is not defined yet.")
        return value


def attempt(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call the student's code. What it raises is their mistake; any other error in a probe is ours."""
    name = getattr(function, "__name__", "your answer")
    if not callable(function):
        raise Mistake(WRONG_FORM, f"This part needs a function, and got {_kind(function)}.")
    try:
        result = function(*args, **kwargs)
    except NotImplementedError as error:
        if _has_code_below(error):
            hint = "stops at `raise NotImplementedError()`. Delete that line, so that the rest runs."
            raise Mistake("placeholder left in", f"`{name}` {hint}") from None
        raise NotAttempted(f"`{name}` is not written yet.") from None
    except (Mistake, NotAttempted):
        raise
    except (Exception, SystemExit) as error:
        raise Mistake(RAISED, f"Calling `{name}` raised `{type(error).__name__}`: {error!s:.300}") from error
    if result is None and _is_empty(function):
        raise NotAttempted(f"`{name}` is not written yet.")
    return result


def result_of(function: Callable[..., Any], name: str, *args: Any) -> Any:
    """What the student's function `name` returns for one of the check's examples."""
    result = attempt_on_example(function, *args)
    require_returned(result, name)
    return result


def attempt_on_example(function: Callable[..., Any], *args: Any) -> Any:
    """Like `attempt`, on the check's own inputs, where an error can puzzle a student who saw none."""
    try:
        return attempt(function, *args)
    except Mistake as mistake:
        if mistake.name != RAISED:
            raise
        advice = "The check tries it on a small example of its own. Does it use only its arguments?"
        raise Mistake(RAISED, f"{mistake.hint}. {advice}") from mistake.__cause__


def number(value: Any, name: str) -> float:
    """One number, however it is wrapped."""
    values = _floats(value, name)
    if values.size != 1:
        raise Mistake(WRONG_FORM, f"`{name}` should be one number, and has shape {values.shape}.")
    return float(values.item())


def vector(value: Any, name: str) -> NDArray[np.float64]:
    """A list, Series, row, column or `np.matrix`, as a flat array."""
    values = _floats(value, name)
    if sum(length != 1 for length in values.shape) > 1:
        raise Mistake(WRONG_FORM, f"`{name}` should be a vector, and has shape {values.shape}.")
    return values.ravel()


def labels(value: Any, name: str) -> NDArray[np.int64]:
    """A vector of zeros and ones, given as int, float or bool."""
    values = vector(value, name)
    if not np.isin(values, (0, 1)).all():
        raise Mistake("not class labels", f"`{name}` should hold only 0 and 1. Does it hold probabilities?")
    return values.astype(np.int64)


def probabilities(value: Any, name: str) -> NDArray[np.float64]:
    """A vector of numbers from 0 to 1."""
    if isinstance(value, np.ndarray) and value.shape[1:] == (2,):
        hint = f"`{name}` has a column for each class. Which one is the probability of class 1?"
        raise Mistake("both columns kept", hint)
    values = vector(value, name)
    if not (len(values) and ((values >= 0) & (values <= 1)).all()):
        raise Mistake("not probabilities", f"`{name}` should hold numbers from 0 to 1, with none missing.")
    return values


def matrix(value: Any, name: str) -> NDArray[np.float64]:
    """An array, nested lists, a DataFrame or a sparse matrix, with rows and columns."""
    values = _floats(value, name)
    if values.ndim != 2:
        raise Mistake(WRONG_FORM, f"`{name}` should have rows and columns, and has shape {values.shape}.")
    return values


def table(value: Any, name: str) -> pd.DataFrame:
    if not isinstance(value, pd.DataFrame):
        raise Mistake(WRONG_FORM, f"`{name}` should be a DataFrame, and is {_kind(value)}.")
    return value.set_axis(telling_levels(value.columns), axis=1) if value.columns.nlevels > 1 else value


def telling_levels(labels: pd.Index) -> pd.Index:
    """Without a level that has one label throughout, such as the one that `pivot_table` adds."""
    if labels.nlevels == 1 or len(labels) < 2:
        return labels
    constant = [level for level in range(labels.nlevels) if len(labels.unique(level)) == 1]
    return labels.droplevel(constant) if len(constant) < labels.nlevels else labels


def require_returned(value: Any, name: str) -> None:
    if value is None:
        raise Mistake("nothing returned", f"`{name}` gave `None`. Is a `return` missing?")


def _floats(value: Any, name: str) -> NDArray[np.float64]:
    require_returned(value, name)
    try:
        if isinstance(value, pd.Series | pd.DataFrame):
            return value.astype("float64").to_numpy(copy=True)
        return np.array(value.toarray() if sparse.issparse(value) else value, dtype=float)
    except Exception as error:
        hint = f"`{name}` should hold only numbers. It is {_kind(value)}: {error!s:.200}"
        raise Mistake(WRONG_FORM, hint) from error


def _kind(value: Any) -> str:
    return f"of type `{type(value).__name__}`"


def _is_empty(function: Callable[..., Any]) -> bool:
    is_python = inspect.isfunction(function) or inspect.ismethod(function)
    return is_python and all(step.opname in _DOES_NOTHING for step in dis.get_instructions(function))


def _has_code_below(error: NotImplementedError) -> bool:
    """Only in a student's own session. The grader knows the handout, and skips a line that was left over."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    lines = linecache.getlines(place.filename)[(place.lineno or 1) - 1 :]
    code = [line for line in lines if line.strip() and not line.lstrip().startswith("#")][:2]
    indents = [len(line) - len(line.lstrip()) for line in code]
    is_graded = os.environ.get("NBGRADER_EXECUTION") == "autograde"
    return not is_graded and len(code) == 2 and indents[0] == indents[1] and "()" in code[0]
