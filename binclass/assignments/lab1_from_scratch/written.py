"""A step in which the student writes a function. It is tested with the libraries' earlier steps."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from binclass.assignments.lab1_from_scratch import library
from binclass.assignments.logit_cases import ESTIMATORS, call_for_vector, problem
from binclass.checks import Tolerance, function_question
from binclass.checks.declared import DeclaredQuestion
from binclass.checks.questions import Data
from binclass.checks.steps import ReadyMade

SIX_DIGITS = Tolerance(atol=1e-7)
LIBRARIES = (*ESTIMATORS, "scipy.special", library.__name__)
# Three shapes, none of them the lab's own.
PROBLEMS = [problem(101, 40, 3), problem(102, 25, 2), problem(103, 90, 6)]

ready_made = ReadyMade()


def written_step(name: str, title: str, function: str, **details: Any) -> DeclaredQuestion:
    ready_made.values(name, **{function: library.VERSIONS[function]})
    usual: Data = {"examples": PROBLEMS, "call": call_for_vector, "lend": versions_before(function)}
    return function_question(name, title, function=function, without=LIBRARIES, **usual | details)


def versions_before(function: str) -> Data:
    return dict(takewhile(lambda item: item[0] != function, library.VERSIONS.items()))


def data_of(problems: Sequence[Data], **settings: Any) -> list[Data]:
    """The arguments of a function that finds its own `beta`."""
    return [{"X": each["X"], "y": each["y"], **settings} for each in problems]
