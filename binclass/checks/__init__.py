"""A question is a probe, which reads the student's answer, and judges, which say what is wrong with it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from binclass.checks.answers import (
        WRONG_FORM,
        Answers,
        attempt,
        attempt_on_example,
        labels,
        matrix,
        number,
        probabilities,
        result_of,
        table,
        vector,
    )
    from binclass.checks.comparing import (
        CLOSE,
        ESTIMATE,
        RATE,
        ROUNDED,
        Slip,
        Tolerance,
        difference,
        matches,
        mistake_of,
        raise_unless_charged,
        require_match,
    )
    from binclass.checks.declared import (
        choice_question,
        function_question,
        matches_formula,
        matches_reference,
        table_question,
        value_question,
    )
    from binclass.checks.judging import same
    from binclass.checks.labelled import (
        by_label,
        columns_of,
        each_labelled,
        labelled_numbers,
        labelled_table,
        one_of,
        table_with,
    )
    from binclass.checks.measures import area_under_roc, count_outcomes
    from binclass.checks.questions import (
        Data,
        Mistake,
        NotAttempted,
        Question,
        Seen,
        Undecided,
        judge,
        private_inputs,
        probe,
        refuse_if,
    )
    from binclass.checks.solution import matches_solution
    from binclass.checks.steps import ReadyMade
    from binclass.checks.variants import Variant, Variants
    from binclass.checks.visible import visible_checks

__all__ = [
    "CLOSE",
    "ESTIMATE",
    "RATE",
    "ROUNDED",
    "WRONG_FORM",
    "Answers",
    "Data",
    "Mistake",
    "NotAttempted",
    "Question",
    "ReadyMade",
    "Seen",
    "Slip",
    "Tolerance",
    "Undecided",
    "Variant",
    "Variants",
    "area_under_roc",
    "attempt",
    "attempt_on_example",
    "by_label",
    "choice_question",
    "columns_of",
    "count_outcomes",
    "difference",
    "each_labelled",
    "function_question",
    "judge",
    "labelled_numbers",
    "labelled_table",
    "labels",
    "matches",
    "matches_formula",
    "matches_reference",
    "matches_solution",
    "matrix",
    "mistake_of",
    "number",
    "one_of",
    "private_inputs",
    "probabilities",
    "probe",
    "raise_unless_charged",
    "refuse_if",
    "require_match",
    "result_of",
    "same",
    "table",
    "table_question",
    "table_with",
    "value_question",
    "vector",
    "visible_checks",
]
_HOMES = (
    "questions",
    "judging",
    "answers",
    "comparing",
    "declared",
    "labelled",
    "measures",
    "solution",
    "steps",
    "variants",
    "visible",
)


def __getattr__(name: str) -> Any:
    """Each name is imported when it is first used, because a command that only reads grades needs no pandas.

    Proofs need SymPy too, so they are not in `__all__`. Import those two by name.
    """
    if name in ("proof_holds", "proof_question"):
        return getattr(import_module("binclass.chains.declaring"), name)
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"{__name__}.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
